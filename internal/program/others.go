package program

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/access"
	"github.com/tandemrt/tandem/internal/translate/clsource"
)

// other is a second implementation of a foreign kernel.
type other struct {
	kernel *Kernel
	// from maps each of its parameters to one of the first kernel's, or to allLocal.
	from []int
}

// allLocal marks CUDA's dynamic shared memory, which gets the sum of all local memory.
const allLocal = -1

// Or returns the kernel with a second implementation. Build chooses one for each device.
func (k *Kernel) Or(second *Kernel) (*Kernel, error) {
	f, ok := k.Code.(*foreign)
	if g, isForeign := second.Code.(*foreign); !ok || second.Sketch || isForeign && g.others != nil {
		return nil, invalid.Errorf("%s cannot stand in for %s: the first must be in OpenCL C, CUDA C or PTX, and the second one kernel with a source", second.Name, k.Name)
	}
	from, err := match(k, second)
	if err != nil {
		return nil, invalid.Errorf("%s(%s) cannot stand in for %s(%s): %w", second.Name, second.signature(), k.Name, k.signature(), err)
	}
	with, code := *k, *f
	code.others = append(slices.Clip(f.others), other{second, from})
	with.Code, with.Hash, with.OpenEnded = &code, k.Hash+second.Hash, k.OpenEnded || second.OpenEnded
	return &with, nil
}

// HasTypesOf reports whether another implementation takes arrays of the same numbers.
func (k *Kernel) HasTypesOf(second *Kernel) bool {
	from, err := match(k, second)
	for i, at := range from {
		if p := second.Params[i]; p.Rank > 0 && k.Params[at].Kind != reflect.Struct && !sameElements(p.Kind, k.Params[at].Kind) {
			return false
		}
	}
	return err == nil
}

// match pairs parameters by their names, or failing that by their order.
func match(first, second *Kernel) (from []int, err error) {
	var inOrder []int
	for i, p := range first.Params {
		if !p.Local {
			inOrder = append(inOrder, i)
		}
	}
	named := func(p Param) int {
		return slices.IndexFunc(first.Params, func(q Param) bool { return q.Name == p.Name && q.Local == p.Local })
	}
	byName := !slices.ContainsFunc(second.Params, func(p Param) bool { return !p.Local && named(p) < 0 })
	const rule = "each parameter must have the name of one of the other's, or else they must be the same in number and order, apart from local memory"
	for _, p := range second.Params {
		i := named(p)
		switch {
		case p.Local && (i < 0 || second.Code.(*foreign).source.Language != clsource.OpenCL):
			if i = allLocal; len(inOrder) == len(first.Params) && !slices.ContainsFunc(first.Params, func(q Param) bool { return q.Local }) {
				return nil, fmt.Errorf("no argument gives the size of %s", p.Name)
			}
		case p.Local || byName:
		case len(inOrder) == 0:
			return nil, errors.New(rule)
		default:
			i, inOrder = inOrder[0], inOrder[1:]
		}
		if i != allLocal && (first.Params[i].Rank > 0) != (p.Rank > 0) {
			return nil, fmt.Errorf("%s is %s in one, and %s in the other", p.Name, p.describe(), first.Params[i].describe())
		}
		from = append(from, i)
	}
	if !byName && len(inOrder) > 0 {
		return nil, errors.New(rule)
	}
	return from, nil
}

func (o other) seesGroups() bool {
	f, ok := o.kernel.Code.(*foreign)
	return ok && f.source.SeesGroups
}

func (o other) unsplittable() string {
	if f, ok := o.kernel.Code.(*foreign); ok {
		return f.source.Unsplittable
	}
	return ""
}

// call returns the implementation's own call for one of the kernel.
func (o other) call(first *Call) (*Call, error) {
	args := make([]Arg, len(o.from))
	for i, from := range o.from {
		if from == allLocal {
			args[i].Local = true
			for _, a := range first.Args {
				if a.Local {
					args[i].Bits += a.Bits
				}
			}
			continue
		}
		// An int in C may be any integer in Go that holds the value.
		a, kind := first.Args[from], o.kernel.Params[i].Kind
		if v, ok := a.number(); ok && converters[sized(kind)] != nil && v.IsFloat() == (kind >= reflect.Float32) {
			var err error
			if a, _, err = converters[sized(kind)](v, kind); err != nil {
				return nil, invalid.Errorf("%s: argument %s: %w", o.kernel.Name, o.kernel.Params[i].Name, err)
			}
		}
		args[i] = a
	}
	c, err := NewCall(o.kernel, args)
	if err != nil {
		return nil, err
	}
	c.tables = nil // its analysis is kept with that of the first
	if _, ok := o.kernel.Code.(*foreign); ok {
		for i, from := range o.from {
			if from != allLocal {
				c.Declared[i] = first.Declared[from]
			}
		}
	} else {
		o.keepOldValues(first)
	}
	over, group := o.permute(first.Over.Hi), o.permute(first.Group)
	if c, err = c.WithOver(over[:first.Rank]); err == nil && group[0] > 0 {
		c, err = c.WithGroup(group[:first.Rank])
	}
	if err != nil {
		return nil, err
	}
	return c, c.RangeErr
}

// keepOldValues takes "overwrite" as "write" for each array that an implementation in Go
// reads, since a device would otherwise not be given the old values.
func (o other) keepOldValues(first *Call) {
	for i, from := range o.from {
		for _, r := range first.Declared[from].Regions {
			if r.Mode == access.Overwrite && o.kernel.Params[i].Read {
				r.Mode = access.Write
			}
		}
	}
}

// permute puts a point in the implementation's order. A Go kernel's last index is its fastest
// and OpenCL's first, so it may name its indices id1, id0 to have them in that order.
func (o other) permute(p [region.MaxRank]int) [region.MaxRank]int {
	permuted, ids := p, []string{"id0", "id1", "id2"}[:len(o.kernel.Indices)]
	for d, name := range o.kernel.Indices {
		from := slices.Index(ids, name)
		if from < 0 {
			return p
		}
		permuted[d] = p[from]
	}
	return permuted
}

// launch turns a launch of the kernel into one of the implementation.
func (o other) launch(b *Bound, first *devices.Launch) *devices.Launch {
	var arrays []devices.Arg
	for i, a := range b.Args {
		if a.View != nil {
			placed := first.Args[o.from[i]]
			if placed.Shape != a.View.Shape { // it takes the array as a slice
				placed.Shape, placed.Stride = a.View.Shape, region.Strides(a.View.Shape)
			}
			arrays = append(arrays, placed)
		}
	}
	return b.Launch(region.Box{Lo: o.permute(first.Range.Lo), Hi: o.permute(first.Range.Hi)}, func(use int) devices.Arg { return arrays[use] })
}

// Build builds for a device the implementation of a program that suits it best: for the
// CPU one in Go, and for an accelerator one in its own language. If none does, the error
// wraps devices.ErrUnsupported.
func Build(d devices.Device, p *devices.Program) (devices.Kernel, error) {
	if p.Foreign == nil {
		return d.Build(p)
	}
	all := Implementations(p)
	onCPU := d.Info().IsHost()
	var errs []error
	for _, inGo := range []bool{onCPU, !onCPU} {
		for _, impl := range all {
			if (impl.Program.Foreign == nil) != inGo {
				continue
			}
			k, err := impl.Build(d)
			if !errors.Is(err, devices.ErrUnsupported) {
				return k, err
			}
			errs = append(errs, err)
		}
	}
	return nil, errors.Join(errs...)
}

// Implementation is one of the forms of a program.
type Implementation struct {
	Program *devices.Program
	other   int // or -1
}

// Implementations lists the forms of a program, its own first.
func Implementations(p *devices.Program) []Implementation {
	all := []Implementation{{p, -1}}
	if p.Foreign != nil {
		for i, o := range p.Foreign.Others {
			all = append(all, Implementation{o, i})
		}
	}
	return all
}

// Build returns a kernel that takes the launches of the program.
func (impl Implementation) Build(d devices.Device) (devices.Kernel, error) {
	p, onCPU := impl.Program, d.Info().IsHost()
	if onCPU && p.Foreign != nil && p.Foreign.Dialect == devices.CUDA {
		return nil, fmt.Errorf("%w: it is written for CUDA, so the cpu needs an implementation in Go or OpenCL C beside it", devices.ErrUnsupported)
	}
	k, err := d.Build(p)
	if onCPU && p.Foreign != nil && errors.Is(err, devices.ErrUnsupported) {
		err = fmt.Errorf("%w; an implementation in Go beside it would also serve the cpu", err)
	}
	if err != nil || impl.other < 0 {
		return k, err
	}
	return alternateKernel{k, impl.other}, nil
}

type alternateKernel struct {
	devices.Kernel
	other int
}

func (s alternateKernel) Run(l *devices.Launch) (time.Duration, error) {
	return s.Kernel.Run(l.Foreign.As(s.other))
}
