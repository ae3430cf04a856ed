package cfamily

import (
	"fmt"

	"github.com/tandemrt/tandem/internal/host"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/lanes"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

// Facts is what a program may rely on.
type Facts struct {
	Serial  bool // the work-items, or the groups, run one after another
	Racy    bool // so do the items of a group
	Overlap bool // a written array may share memory with another
	Params  []ParamFacts
	// Anywhere holds the outcomes of the sites over all work-items, and Interior
	// over those of the fast path. Interior is nil if there is no such path.
	Anywhere, Interior []ir.Outcome
	// Width and Batch suit an accelerator's groups to the range, where they reduce: a
	// group has so many threads along a row, each of which runs so many items.
	Width, Batch int
	// Unroll, of the form, is all that accelerators heed.
	lanes.Form
	Sizes Sizes
}

// ParamFacts is what a program may rely on about one parameter.
type ParamFacts struct {
	Strided bool // the last stride may not be 1
	Columns bool // an accelerator may hold each field apart, as devices.Arg describes
	Sharing Sharing
	// Summation is Plain unless the array has float32 sums that may be long.
	Summation Summation
	// Fixed is set for a scalar that always has these Bits.
	Fixed bool
	Bits  uint64
	// Broadcast is set for a small array of which all items read the same elements at once.
	Broadcast bool
}

// Sharing tells who else may update an element that a work-item updates.
type Sharing uint8

// The ways of sharing.
const (
	Nobody Sharing = iota
	// Launch is the other items of the launch, which has a private copy of the array.
	Launch
	Anybody
)

// Summation tells how the CPU keeps the float32 sums in an array accurate. Accelerators have one
// way for all that are not Plain: see residuals.go.
type Summation uint8

// The ways to sum.
const (
	// Plain adds each term to its element.
	Plain Summation = iota
	// Widened has a launch sum into a float64 copy of the array, and add that at its end.
	Widened
	// Guarded costs nothing for elements that are not touched. An element takes the first few terms of a
	// launch in place, and the others go to a float64 sum that the launch adds at its end.
	Guarded
)

// Sizes is what the C may rely on about the sizes of a call. The zero value knows nothing.
type Sizes struct {
	Vectors host.Vectors
	// IdleRim is set if the work-items outside the interior do nothing.
	IdleRim bool
	// Limit, if not 0, bounds the indices and the lengths of all arrays.
	Limit int64
	// Range describes the loops over the work-items, and Loops the kernel's own, in the order of ir.Walk.
	Range [region.MaxRank]ir.Trips
	Loops []ir.Trips
	// Row, if it is not empty, is the whole of the interior along the last index.
	Row    [2]int
	Params []ParamSizes
}

// ParamSizes is Sizes for one parameter.
type ParamSizes struct {
	// Limit, if not 0, bounds the magnitude of an integer, and Value is its value if Known.
	Limit           int64
	Negative, Known bool
	Value           int
	// Shape holds the lengths that are known, and 0 for the others.
	Shape [region.MaxRank]int
	// RowStride, if not 0, is the likely stride of the dimension before the last.
	RowStride int
}

func (s Sizes) of(param *ir.Param) ParamSizes {
	if s.Params == nil {
		return ParamSizes{}
	}
	return s.Params[param.Position]
}

// Key returns a string that is equal for equal facts about one kernel.
func (f Facts) Key() string { return fmt.Sprint(f, f.Interior == nil) }

func (f Facts) sharing(array *ir.Param) Sharing {
	if array.Local() {
		return Nobody
	}
	return f.Params[array.Position].Sharing
}

func (f Facts) summation(array *ir.Param) Summation {
	if array.Local() {
		return Plain
	}
	return f.Params[array.Position].Summation
}

// specialize returns the kernel's body where its sites have some outcomes.
func (p *printer) specialize(outcomes []ir.Outcome, how opt.Unrolling) []ir.Stmt {
	var settings []ir.Stmt
	fixed := map[*ir.Var]ir.Expr{}
	for i, param := range p.kernel.Params {
		facts := p.facts.Params[i]
		if sizes := p.sizes.of(param); sizes.Known {
			facts.Fixed, facts.Bits = true, uint64(sizes.Value)
		}
		if facts.Fixed {
			v := p.NewVar(param.Name, param.T)
			settings, fixed[param.Var] = append(settings, &ir.Assign{Var: v, Value: ir.Wrap(v.T, facts.Bits)}), v
		}
	}
	body := ir.Substitute(opt.Specialize(p.sized(), outcomes), fixed)
	return opt.Optimize(&p.Names, append(settings, body...), how)
}

// sized returns the kernel's body with what is known of its loops and lengths.
func (p *printer) sized() []ir.Stmt {
	loops := p.sizes.Loops
	length := func(e ir.Expr) ir.Expr {
		if n, ok := e.(*ir.Len); ok && p.sizes.of(n.Array).Shape[n.Dim] > 0 {
			return ir.IntConst(p.sizes.of(n.Array).Shape[n.Dim])
		}
		return e
	}
	var visit func(list []ir.Stmt) []ir.Stmt
	visit = func(list []ir.Stmt) (out []ir.Stmt) {
		for _, s := range list {
			s = ir.MapExprs(s, length)
			if loop, ok := s.(*ir.Count); ok {
				loop.Trips, loops = loops[0], loops[1:]
			}
			out = append(out, ir.MapLists(s, visit))
		}
		return out
	}
	if loops == nil {
		return p.kernel.Body
	}
	return visit(p.kernel.Body)
}
