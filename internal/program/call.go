package program

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// Arg is an argument of a call: an array if View is set, local memory if Local is,
// and else a scalar.
type Arg struct {
	View  *data.View
	Kind  reflect.Kind
	Bits  uint64 // as in devices.Arg; of local memory, its bytes
	Local bool
	// foreign is apart, since each call copies its arguments and few need it.
	foreign *foreignValue
}

// foreignValue is a scalar of a kernel in OpenCL C or CUDA C.
type foreignValue struct {
	fields []Arg  // the numbers of a vector or a struct, as they were given
	packed []byte // as the kernel takes it
}

// StructArg returns the vector or struct with the given numbers.
func StructArg(fields []Arg) Arg {
	return Arg{Kind: reflect.Struct, foreign: &foreignValue{fields: fields}}
}

// Packed returns the bytes of a foreign kernel's scalar, or else nil.
func (a Arg) Packed() []byte {
	if a.foreign == nil {
		return nil
	}
	return a.foreign.packed
}

func (a Arg) describe() string {
	p := Param{Kind: a.Kind, Local: a.Local}
	if a.View != nil {
		p.Rank = 1
	}
	return p.describe()
}

func (p Param) describe() string {
	switch {
	case p.Local:
		return "local memory"
	case p.Rank > 0:
		return "an array"
	}
	return fmt.Sprintf("a %v", p.Kind)
}

// Call is a kernel with its arguments and its range of work-items.
type Call struct {
	Kernel *Kernel
	Args   []Arg
	// Rank is the number of the range's dimensions.
	Rank int
	// Over is the range. It means nothing if RangeErr is set.
	Over region.Box
	// RangeErr is set while the range is neither given nor implied, or does not suit the kernel.
	RangeErr error
	// Group, if not 0, is what cuts along each dimension must be multiples of.
	Group [region.MaxRank]int
	// Declared has an entry for each argument, unless all regions are inferred.
	Declared []Declaration
	// Trusted, if not nil, marks the parameters through which writes are known to be
	// safe, so that inference need not show it.
	Trusted []bool
	// Rows, if not nil, is the sparse matrix whose rows the first index runs over.
	Rows *data.Rows

	// These are as the user gave them.
	args        []Arg
	over, group []int
	others      []*Call // of a foreign kernel's other implementations

	// tables lists the parameters whose values may bound regions, and values has those bounds by parameter, or is nil.
	tables  []int
	values  []*[2]int64
	current atomic.Pointer[Call] // the last result of Current

	parallel, serial atomic.Pointer[Bound]
}

// NewCall checks the arguments against the kernel's parameters.
func NewCall(k *Kernel, args []Arg) (*Call, error) {
	if len(args) != len(k.Params) {
		return nil, invalid.Errorf("%s takes %d arguments (%s), but got %d", k.Name, len(k.Params), k.signature(), len(args))
	}
	data.MergeAliases(len(args), func(i int) **data.View { return &args[i].View })
	c := &Call{Kernel: k, Args: slices.Clone(args), args: args}
	for i, p := range k.Params {
		if err := k.fit(i, &c.Args[i]); err != nil {
			return nil, invalid.Errorf("%s: argument %s: %w", k.Name, p.Name, err)
		}
		if v := c.Args[i].View; v != nil && p.Written {
			v.Datum.MarkComputed()
		}
	}
	if code, ok := k.Code.(*goCode); ok {
		c.tables = code.tables()
	}
	if k.needsDeclarations() {
		if err := c.bindDeclarations(); err != nil {
			return nil, invalid.Errorf("%s: %w", k.Name, err)
		}
	}
	c.RangeErr = c.resolveRange()
	return c, nil
}

// Of returns the same call of another kernel.
func (c *Call) Of(k *Kernel) (*Call, error) {
	with, err := c.remade(k, c.args, nil)
	if err != nil {
		return nil, err
	}
	return with, with.RangeErr
}

// remade returns a new call over the range that c was given.
func (c *Call) remade(k *Kernel, args []Arg, rows *data.Rows) (*Call, error) {
	with, err := NewCall(k, args)
	if err == nil {
		with.over, with.group, with.Rows = c.over, c.group, rows
		with.RangeErr = with.resolveRange()
	}
	return with, err
}

// resolveRange works out the range and the group from what was given.
func (c *Call) resolveRange() error {
	k := c.Kernel
	c.Rank, c.Over, c.Group = k.Rank, region.Whole(region.Pad(c.over)), [region.MaxRank]int{}
	switch {
	case c.over != nil:
		c.Rank = len(c.over)
	case k.Rank == AnyRank && k.Sketch:
		c.Rank = k.impliedRank()
	case k.Rank == AnyRank && k.impliedRank() > 1:
		return invalid.Errorf("the regions of %s name several dimensions, %s", k.Name, sayOver)
	case k.Rank == AnyRank:
		c.Rank = 1
	}
	if c.over == nil && c.Rank > 0 {
		over, err := c.defaultRange()
		if err != nil {
			return err
		}
		c.Over = over
	}
	if c.group != nil {
		if c.Group = region.Pad(c.group); len(c.group) != c.Rank {
			return c.badGroup(c.group)
		}
	}
	if f, ok := k.Code.(*foreign); ok {
		return cmp.Or(f.settle(c), c.checkRows())
	}
	return cmp.Or(c.checkGroupIDs(), c.checkRows())
}

// Written returns the arguments that are given for arrays which the kernel writes.
func (k *Kernel) Written(args []Arg) (views []*data.View) {
	for i, a := range args {
		if i >= len(k.Params) || k.Params[i].Written {
			views = append(views, a.View)
		}
	}
	return views
}

func (k *Kernel) signature() (names string) {
	for i, p := range k.Params {
		if i > 0 {
			names += ", "
		}
		names += p.Name
	}
	return names
}

func (k *Kernel) fit(param int, a *Arg) error {
	switch p, v := k.Params[param], a.View; {
	case v != nil && v.Err != nil:
		return v.Err
	case p.Local && !a.Local:
		return fmt.Errorf("want local memory (LocalArg in Go, local(bytes) in an app file), got %s", a.describe())
	case (p.Rank > 0) != (v != nil), a.Local && !p.Local, a.Kind == reflect.Struct && k.Rank != AnyRank:
		return fmt.Errorf("want %s, got %s", p.describe(), a.describe())
	}
	return k.Code.Fit(param, a)
}

// sameElements lets int stand for int64, as it is 64 bits wide in a kernel and
// an app file has no other name for it.
func sameElements(a, b reflect.Kind) bool { return sized(a) == sized(b) }

func sized(k reflect.Kind) reflect.Kind { return reflect.Kind(ir.Type(k).Sized()) }

func (c *Call) clone() *Call {
	return &Call{
		Kernel: c.Kernel, Args: c.Args, Rank: c.Rank, Over: c.Over, RangeErr: c.RangeErr, Group: c.Group, Declared: c.Declared, Rows: c.Rows,
		args: c.args, over: c.over, group: c.group, others: c.others, tables: c.tables, values: c.values,
	}
}

func (k *Kernel) takesRank(rank int) bool {
	return rank == k.Rank || (k.Rank == AnyRank || k.Sketch) && 1 <= rank && rank <= region.MaxRank
}

// WithOver returns the call with another range.
func (c *Call) WithOver(shape []int) (*Call, error) {
	if k := c.Kernel; (k.Rank == AnyRank || k.Sketch) && !k.takesRank(len(shape)) {
		return nil, invalid.Errorf("%s cannot run over %v: a range has one to three dimensions", k.Name, shape)
	} else if !k.takesRank(len(shape)) {
		return nil, invalid.Errorf("%s has a %d-dimensional index, so it cannot run over %v", k.Name, k.Rank, shape)
	}
	items := 1
	for _, n := range shape {
		if n < 0 || n > math.MaxInt/2/items {
			return nil, invalid.Errorf("%s cannot run over %v: a length is negative or too large", c.Kernel.Name, shape)
		}
		items *= max(n, 1)
	}
	c = c.clone()
	c.over = slices.Clone(shape)
	c.RangeErr = c.resolveRange()
	return c, nil
}

// WithGroup returns the call with its items in groups that no cut divides.
func (c *Call) WithGroup(shape []int) (*Call, error) {
	if !c.Kernel.takesRank(len(shape)) || slices.ContainsFunc(shape, func(n int) bool { return n < 1 || n > math.MaxInt32 }) {
		return nil, c.badGroup(shape)
	}
	c = c.clone()
	c.group = slices.Clone(shape)
	c.RangeErr = c.resolveRange()
	return c, nil
}

func (c *Call) badGroup(shape []int) error {
	return invalid.Errorf("%s has a %d-dimensional index, so %v is no group for it: it needs a positive length for each dimension", c.Kernel.Name, c.Rank, shape)
}
