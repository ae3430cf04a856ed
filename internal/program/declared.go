package program

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/suggest"
	"github.com/tandemrt/tandem/internal/translate/access"
)

// Let returns the kernel with a name for a number, which regions may use.
func (k *Kernel) Let(name string, value Arg) (*Kernel, error) {
	v, ok := value.number()
	if !ok || !expr.IsName(name) {
		return nil, invalid.Errorf("%s: Let takes a name and a number", k.Name)
	}
	with := *k
	with.constants = map[string]expr.Value{}
	maps.Copy(with.constants, k.constants)
	with.constants[name] = v
	return &with, nil
}

// number returns the value of a scalar.
func (a Arg) number() (v expr.Value, ok bool) {
	switch {
	case a.Kind == reflect.Float32:
		return expr.Float(float64(math.Float32frombits(uint32(a.Bits)))), true
	case a.Kind == reflect.Float64:
		return expr.Float(math.Float64frombits(a.Bits)), true
	case reflect.Uint <= a.Kind && a.Kind <= reflect.Uint64:
		return expr.Uint(a.Bits), true
	}
	return expr.Int(int64(a.Bits)), reflect.Bool <= a.Kind && a.Kind <= reflect.Int64
}

// Declare returns the kernel with what one work-item may do with an array, in the place
// of what was declared of it before.
func (k *Kernel) Declare(param string, texts ...string) (*Kernel, error) {
	with, err := k.declare(param, texts)
	if err != nil {
		return nil, invalid.Errorf("%s: %w", k.Name, err)
	}
	return with, nil
}

func (k *Kernel) declare(param string, texts []string) (*Kernel, error) {
	with := *k
	with.Params, with.Declared = slices.Clone(k.Params), make([][]access.Clause, len(k.Params))
	copy(with.Declared, k.Declared)
	i := slices.IndexFunc(k.Params, func(p Param) bool { return p.Name == param })
	if f, ok := k.Code.(*foreign); ok && i >= 0 {
		f.takeForPointer(&with, i)
	}
	if i < 0 {
		var arrays []string
		for _, p := range k.Params {
			if p.Rank > 0 {
				arrays = append(arrays, p.Name)
			}
		}
		return nil, suggest.Unknown("array parameter", param, arrays)
	}
	p := &with.Params[i]
	if p.Rank == 0 {
		return nil, fmt.Errorf("%s is %s, and access is declared of arrays alone", param, p.describe())
	}
	clauses, err := parseClauses(texts, with.names(nil))
	if err != nil {
		return nil, fmt.Errorf("the access of %s: %w", param, err)
	}
	with.Declared[i] = clauses
	writes := slices.ContainsFunc(clauses, func(c access.Clause) bool { return c.Mode.Writes() })
	switch k.Code.(type) {
	case *foreign, sketch:
		p.Written, p.Read = writes, slices.ContainsFunc(clauses, func(c access.Clause) bool { return c.Mode == access.Read || c.Mode == access.Write })
	}
	if p.Written && !writes {
		return nil, fmt.Errorf("it writes %s, so its mode must be write", param)
	}
	if k.Sketch && slices.ContainsFunc(clauses, access.Clause.HasRegion) {
		with.Rank = AnyRank
	}
	return &with, nil
}

func parseClauses(texts []string, names access.Names) (clauses []access.Clause, err error) {
	for _, text := range access.Split(texts...) {
		c, err := access.Parse(text)
		if err == nil {
			err = c.Check(names)
		}
		if err != nil {
			return nil, err
		}
		clauses = append(clauses, c)
	}
	if len(clauses) == 0 {
		return nil, fmt.Errorf("a mode is missing, such as read or write")
	}
	return clauses, access.CheckList(clauses)
}

// names gives the scalar parameters the values of the arguments, if there are any.
func (k *Kernel) names(args []Arg) access.Names {
	scope := expr.NewScope()
	for name, v := range k.constants {
		scope = scope.Constant(name, v)
	}
	for i, p := range k.Params {
		a := Arg{Kind: p.Kind, Bits: 1}
		if args != nil {
			a = args[i]
		}
		if v, ok := a.number(); ok && p.Rank == 0 {
			scope = scope.Constant(p.Name, v)
		}
	}
	return access.NewNames(scope)
}

// hintAtDirectives tells whoever expects a declaration to split a Go kernel what does.
// Nothing would catch a false one as the kernel runs, so its analysis heeds none.
func (c *Call) hintAtDirectives(a Analysis) Analysis {
	if a.Unsplittable != "" && goCodeOf(c.Kernel.Code) != nil && c.Kernel.Declared != nil {
		a.Unsplittable += "; access does not split a Go kernel, but //tandem:region and //tandem:reduce do"
	}
	return a
}

// Declaration is what a call is declared to do with one array.
type Declaration struct {
	// View is the array as it was given, in whose coordinates the regions are.
	View    *data.View
	Regions []*access.Region
	// Given is clear if nothing was declared, and Regions are what that stands for.
	Given    bool
	operator *data.Operator // in the mode Reduce
}

// Narrows reports whether the declaration says more than that the array is read or written.
func (d *Declaration) Narrows() bool {
	return !slices.ContainsFunc(d.Regions, func(r *access.Region) bool {
		return !r.HasRegion() && (r.Mode == access.Read || r.Mode == access.Write)
	})
}

var readWhole, writeWhole = []access.Clause{{Mode: access.Read, Text: "read"}}, []access.Clause{{Mode: access.Write, Text: "write"}}

// clauses returns what is declared of an array, or else what holds without.
func (k *Kernel) clauses(param int) []access.Clause {
	switch {
	case k.Declared != nil && k.Declared[param] != nil:
		return k.Declared[param]
	case k.Params[param].Written:
		return writeWhole
	}
	return readWhole
}

func (k *Kernel) needsDeclarations() bool {
	if k.Rank == AnyRank || !k.Sketch {
		return k.Rank == AnyRank || k.Declared != nil
	}
	for i := range k.Params {
		if _, ok := k.wholeMode(i); !ok {
			return true
		}
	}
	return false
}

func (c *Call) bindDeclarations() error {
	k, given := c.Kernel, c.args
	var names access.Names
	if k.Declared != nil {
		names = k.names(c.Args)
	}
	c.Declared = make([]Declaration, len(given))
	for i, a := range given {
		if a.View == nil {
			continue
		}
		d, clauses := &c.Declared[i], k.clauses(i)
		d.View, d.Given = a.View, k.Declared != nil && k.Declared[i] != nil
		array := access.Array{Rank: a.View.Rank, Shape: a.View.Shape, Record: k.Params[i].RecordBytes / a.View.Datum.ElemBytes}
		for _, clause := range clauses {
			r, err := clause.Bind(names, array)
			if err != nil {
				return fmt.Errorf("the access of %s: %w", k.Params[i].Name, err)
			}
			d.Regions = append(d.Regions, r)
		}
		if name := clauses[0].Operator; name != "" {
			if d.operator = Operator(name, a.View.Datum.Elem.Kind()); d.operator == nil {
				return fmt.Errorf("%s holds %v, and only numbers can be reduced", k.Params[i].Name, a.View.Datum.Elem)
			}
		}
	}
	for i, d := range c.Declared {
		for j, other := range c.Declared {
			if d.operator != nil && j != i && other.View != nil && other.Regions[0].Mode != access.None && (data.Use{View: d.View, Mode: data.Write}).Conflicts(data.Use{View: other.View}) {
				return fmt.Errorf("%s is reduced into, so it must not overlap %s", k.Params[i].Name, k.Params[j].Name)
			}
		}
	}
	return nil
}

// sets returns supersets of what some items read and write, and a subset of what they overwrite.
func (d *Declaration) sets(items region.Box, group [region.MaxRank]int) (read, write, surely region.Set) {
	for _, r := range d.Regions {
		set, exact := r.Elements(items, group)
		switch {
		case r.Mode == access.Reduce:
			set = region.SetOf(region.Whole(d.View.Shape))
			fallthrough
		case r.Mode == access.Write:
			read, write = read.Union(set), write.Union(set)
		case r.Mode == access.Read:
			read = read.Union(set)
		case exact:
			write, surely = write.Union(set), surely.Union(set)
		default:
			write = write.Union(set)
		}
	}
	return read, write, surely
}

func (d *Declaration) use(items region.Box, group [region.MaxRank]int) data.Use {
	if d.operator != nil {
		return Reduction(d.View, d.operator)
	}
	read, write, surely := d.sets(items, group)
	return data.Use{View: d.View, Part: data.NewPart(d.View, read, write, surely)}
}

// impliedRank returns the number of dimensions that the regions name, and at least 1.
func (k *Kernel) impliedRank() int {
	rank := 1
	for _, c := range slices.Concat(k.Declared...) {
		rank = max(rank, c.Rank())
	}
	return rank
}

// checkGroupIDs refuses regions that count groups, in a call that has none.
func (c *Call) checkGroupIDs() error {
	if c.Rank == 0 || c.Group[0] != 0 {
		return nil
	}
	for _, clause := range slices.Concat(c.Kernel.Declared...) {
		if clause.UsesGroups() {
			return invalid.Errorf("%s: the region in %q counts work-groups, so the call must give their shape (Group in Go, group: in an app file)", c.Kernel.Name, clause.Text)
		}
	}
	return nil
}
