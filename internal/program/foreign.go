package program

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/cache"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/access"
	"github.com/tandemrt/tandem/internal/translate/clsource"
)

// foreign is the Code of a kernel in OpenCL C, CUDA C or PTX. All that is known of what
// it touches is what its user declares.
type foreign struct {
	source *clsource.Kernel
	// pointers marks the 64-bit integers of PTX that were declared to be arrays.
	pointers map[int]bool
	others   []other
	// programs holds those of the kernel's calls, which differ in their groups and local memory.
	programs *programCache
}

type programCache = cache.Shared[string, *devices.Program]

// ForeignKernel returns a kernel that was read from a source.
func ForeignKernel(source *clsource.Kernel) (*Kernel, error) {
	text, err := source.Text(clsource.Variant{})
	k := &Kernel{
		Name: source.Name, Rank: AnyRank, Hash: fmt.Sprintf("%x", sha256.Sum256(fmt.Append([]byte(text), source.Entry, source.Options))),
		OpenEnded: source.OpenEnded, Atomic: source.Atomic, Code: &foreign{source: source, programs: new(programCache)},
	}
	for _, p := range source.Params {
		param := Param{Name: p.Name, Kind: reflect.Struct, Local: p.Space == clsource.Local}
		if len(p.Type.Fields) == 1 && !param.Local {
			param.Kind = p.Type.Fields[0].Kind
		}
		if p.Space == clsource.Global || p.Space == clsource.Constant {
			param.Rank, param.Read, param.Written, param.RecordBytes = 1, true, !p.ReadOnly, p.Type.Size
		}
		k.Params = append(k.Params, param)
	}
	return k, err
}

// takeForPointer treats a 64-bit parameter of PTX as an array. PTX does not say which it is.
func (f *foreign) takeForPointer(k *Kernel, param int) {
	if p := &k.Params[param]; f.source.Language == clsource.PTX && p.Rank == 0 && p.Kind == reflect.Int64 {
		with := foreign{f.source, map[int]bool{param: true}, f.others, new(programCache)}
		for i := range f.pointers {
			with.pointers[i] = true
		}
		p.Rank, k.Code = 1, &with
	}
}

// maxGroupItems is the size of work-group that every device takes.
const maxGroupItems = 256

// settle completes a call's work-group, and checks the call as a whole.
func (f *foreign) settle(c *Call) (err error) {
	name, required := c.Kernel.Name, f.source.Group
	switch {
	case required != [region.MaxRank]int{} && c.Group[0] != 0 && c.Group != required:
		return invalid.Errorf("the source of %s requires work-groups of %v, but the call gives %v", name, required[:c.Rank], c.Group[:c.Rank])
	case required != [region.MaxRank]int{}:
		c.Group = required
	}
	if err := c.checkGroupIDs(); err != nil {
		return err
	}
	if c.Group[0] == 0 && (f.source.SeesGroups || slices.ContainsFunc(f.others, other.seesGroups)) {
		c.Group = dividingGroup(c.Over.Hi, c.Rank)
	}
	for d, n := range c.Group {
		if n > 0 && c.Over.Hi[d]%n != 0 {
			return invalid.Errorf("%s runs over %v, which is not whole work-groups of %v: round the range up, and have the kernel skip the rest", name, c.Over.Hi[:max(c.Rank, d+1)], c.Group[:max(c.Rank, d+1)])
		}
	}
	// Views that need packing would no longer overlap in their copies.
	for i, d := range c.Declared {
		for j, e := range c.Declared[:i] {
			if v, w := d.View, e.View; v != nil && w != nil && v.Datum == w.Datum && !v.Same(w) && (!v.Contiguous() || !w.Contiguous()) &&
				d.use(c.Over, c.Group).Conflicts(e.use(c.Over, c.Group)) {
				return invalid.Errorf("%s: %s and %s overlap and one is written, but the kernel gets each packed: copy one to an array of its own", name, c.Kernel.Params[j].Name, c.Kernel.Params[i].Name)
			}
		}
	}
	c.others = make([]*Call, len(f.others))
	for i := 0; i < len(f.others) && err == nil; i++ {
		c.others[i], err = f.others[i].call(c)
	}
	return err
}

// dividingGroup returns a work-group that divides the range. All devices must use the same one,
// so the choice cannot be left to their drivers.
func dividingGroup(over [region.MaxRank]int, rank int) (group [region.MaxRank]int) {
	left := maxGroupItems
	for d, n := range over {
		group[d] = left
		if d+1 < rank || d == 2 {
			group[d] = min(left, 64)
		}
		for n%group[d] != 0 {
			group[d]--
		}
		left /= group[d]
	}
	return group
}

func (f *foreign) Bind(c *Call, serial bool) Analysis {
	parts := &foreignParts{call: c, code: f, flat: make([]*data.View, len(c.Args)), perItem: float64(f.source.Size)}
	for i, d := range c.Declared {
		if v := d.View; v != nil && v.Rank > 1 && v.Contiguous() && d.operator == nil {
			flat := v.Reshape([]int{v.Len()})
			flat.Tile, parts.flat[i] = v.Tile, &flat
		}
		for _, r := range d.Regions {
			if r.HasRegion() && !c.Over.Empty() {
				parts.perItem += float64(r.PerItem(c.Over, c.Group))
			}
		}
	}
	a := c.separate(c.Group)
	if f.source.Unsplittable != "" {
		a.Unsplittable = f.source.Unsplittable
	}
	var others []*devices.Program
	for i, call := range c.others {
		b := call.Bind(serial)
		if parts.others, others = append(parts.others, b), append(others, b.Program); f.others[i].unsplittable() != "" {
			a.Unsplittable = f.others[i].unsplittable()
		}
	}
	if a.Parts, a.Program = parts, f.program(c, others); a.Unsplittable == "" {
		a.Order = c.order(parts.Use)
	}
	return a
}

func (f *foreign) program(c *Call, others []*devices.Program) *devices.Program {
	key := fmt.Append(nil, c.Rank, c.Group)
	for _, a := range c.Args {
		if a.Local {
			key = fmt.Append(key, " ", a.Bits)
		}
	}
	for _, p := range others {
		key = fmt.Appendf(key, " %p", p)
	}
	return f.programs.Of(string(key), func() *devices.Program { return f.newProgram(c, others) })
}

func (f *foreign) newProgram(c *Call, others []*devices.Program) *devices.Program {
	s, guarded := f.source, c.Group[0] == 0
	p := &devices.Program{Name: c.Kernel.Name, Rank: c.Rank, Float64: s.Float64, PrivateBytes: s.PrivateBytes, Foreign: &devices.Foreign{
		Dialect: dialectOf(s.Language), PTX: s.Language == clsource.PTX, Entry: s.Entry, Options: s.Options, Group: c.Group,
		Idles: s.Idles || guarded, OneGrid: s.Unsplittable != "", Others: others,
		Text: func(capability int) (string, error) {
			return s.Text(clsource.Variant{Guarded: guarded, Capability: capability})
		},
	}}
	for i, param := range s.Params {
		more := devices.ForeignParam{Align: max(param.Type.Align, s.Align), Constant: param.Space == clsource.Constant, ValueBytes: len(c.Args[i].Packed())}
		if c.Args[i].Local {
			more.LocalBytes = int(min(c.Args[i].Bits, maxLocalBytes))
		}
		p.LocalBytes += more.LocalBytes
		p.Params, p.Foreign.Params = append(p.Params, devices.Param{Name: param.Name, Rank: c.Kernel.Params[i].Rank}), append(p.Foreign.Params, more)
	}
	return p
}

// maxLocalBytes is beyond any device's local memory, and keeps a sum of sizes from overflowing.
const maxLocalBytes = 1 << 40

func dialectOf(l clsource.Language) devices.Dialect {
	if l == clsource.OpenCL {
		return devices.OpenCL
	}
	return devices.CUDA
}

type foreignParts struct {
	call   *Call
	code   *foreign
	others []*Bound
	// flat stands for the views that are contiguous. A memory holds such a view by whole
	// rows, which is how the kernel's pointer needs them.
	flat    []*data.View
	perItem float64
}

func (p *foreignParts) Work(part region.Box) float64 { return float64(part.Size()) * max(1, p.perItem) }

func (p *foreignParts) Use(param int, part region.Box) data.Use {
	u := p.call.Declared[param].use(part, p.call.Group)
	if v := u.View; p.flat[param] != nil {
		u.View = p.flat[param]
	} else if u.Mode != data.Reduce && v.Rank > 1 && !u.Empty() {
		rows, _ := v.Locate(region.Whole(v.Shape))
		u.Part.AllocExtent = rows.Hull().With(0, u.Extent().Lo[0], u.Extent().Hi[0])
	}
	return u
}

func (p *foreignParts) Complete(l *devices.Launch) {
	c := p.call
	l.Foreign = &devices.ForeignLaunch{Whole: c.Over.Hi, Args: make([]devices.ForeignArg, len(c.Args))}
	l.Foreign.As = func(other int) *devices.Launch { return p.code.others[other].launch(p.others[other], l) }
	for i := range c.Declared {
		d := &c.Declared[i]
		if d.View == nil {
			l.Foreign.Args[i].Value = c.Args[i].Packed()
			continue
		}
		if p.flat[i] != nil {
			l.Args[i].Shape, l.Args[i].Stride = d.View.Shape, region.Strides(d.View.Shape)
		}
		l.Foreign.Args[i] = devices.ForeignArg{ElemBytes: d.View.Datum.ElemBytes, Regions: func() (needed, written []devices.Box) {
			read, write, _ := d.sets(region.Box(l.Range), c.Group)
			return boxesOf(read.Union(write)), boxesOf(write)
		}}
	}
}

func boxesOf(s region.Set) []devices.Box {
	boxes := make([]devices.Box, len(s))
	for i, b := range s {
		boxes[i] = devices.Box(b)
	}
	return boxes
}

// Undeclared returns the call without its regions, so that it gives the right result even
// if they are wrong. A kernel that infers none then runs whole, and may write any array.
func (c *Call) Undeclared() *Call {
	if c.Kernel.Declared == nil && c.Rows == nil {
		return c
	}
	k := *c.Kernel
	k.Params, k.Declared = slices.Clone(k.Params), make([][]access.Clause, len(k.Params))
	for i, clauses := range c.Kernel.Declared {
		if f, ok := k.Code.(*foreign); ok && clauses != nil {
			k.Params[i].Read, k.Params[i].Written = true, !f.source.Params[i].ReadOnly
		}
		if clauses != nil && clauses[0].Mode == access.Reduce {
			k.Declared[i] = clauses
		}
	}
	if plain, err := c.Of(&k); err == nil {
		return plain
	}
	return c // its arrays overlap in a way that only its regions allow
}
