// Package lanes rewrites the loops over a kernel's work-items into a form that C
// compilers vectorise.
//
// They do so reliably only for an innermost loop with no exit and no order among
// its rounds. So a set of adjacent work-items runs in step: the kernel's own loops
// go outside, and the code between them goes into loops over the lanes. Where
// work-items part ways, those that have left a block wait until it ends. The rounds
// of an inner loop can be the lanes in the same way.
//
// No form changes the order in which a work-item adds floats, unless the kernel is
// relaxed. Each form is built and costed, and the cheapest is used.
package lanes

import (
	"cmp"
	"slices"

	"github.com/tandemrt/tandem/internal/host"
	"github.com/tandemrt/tandem/internal/translate/infer"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// Shape is what gets the lanes.
type Shape int

// The shapes.
const (
	Cheapest Shape = iota
	// Scalar runs one work-item at a time, as it is written. The compiler may still vectorise its loops.
	Scalar
	// Inner runs one work-item at a time, and its innermost loops in vectors.
	Inner
	// Items runs adjacent work-items in step.
	Items
	// Blocked runs those of several rows in step, which then share what they load.
	Blocked
)

func (s Shape) String() string {
	return [...]string{"usual", "scalar", "inner loops in vectors", "items in step", "rows in blocks"}[s]
}

// Form is a choice that changes only speed. The zero value leaves all to the cost model.
type Form struct {
	Shape Shape
	// Lanes, if not 0, is how many work-items run in step.
	Lanes int
	// Unroll, if not 0, is how many rounds of an innermost loop are written out.
	Unroll int
}

// Options describes the surroundings of a nest of loops.
type Options struct {
	Form
	Vectors host.Vectors
	// Private reports whether the loops have a reduced array to themselves, and Atomic
	// whether other threads may update an array meanwhile.
	Private, Atomic func(*ir.Param) bool
	Limit           infer.Limits
	// RowStride returns the elements from one row of an array to the next, or 0 if that is not known.
	RowStride func(*ir.Param) int
	// InOrder is set if the work-items depend on each other, and Overlap if a written
	// array may share memory with another.
	InOrder, Overlap bool
	// Relaxed allows sums of floats in any order.
	Relaxed bool
	// Specialised is set if the body is a whole work-item, and inference has seen each of its
	// branches go both ways.
	Specialised bool
}

// Verdict tells what became of a nest of loops.
type Verdict struct {
	Vectorised bool
	// Lanes is 0 unless a fixed number of work-items run in step.
	Lanes int
	// Masked is set if they run a loop whose length differs among them.
	Masked bool
	// Form describes what is vectorised.
	Form string
	// Obstacle may be empty. Partly is set if it keeps a part of a vectorised body scalar.
	Obstacle Obstacle
	Partly   bool
	// Close holds the other shapes that may well be faster, and Far the rest.
	Close, Far []Shape
	// packs is set if rows share a panel, which slices of a launch would be too thin to repay.
	packs bool
	// unknownWidth is set if sets of lanes end at the multiples of a divisor, which may be tiny.
	unknownWidth bool
}

const (
	// closeCosts is the factor by which the cost model has been seen to misjudge two shapes.
	closeCosts = 3
	// vectorRisk keeps the scalar shape unless another promises more than its costs that the model leaves out.
	vectorRisk = 1.2
)

// Vectorise returns code that runs a body in some loops: the outermost first, each counting
// up by 1, and none empty. No update is left in it, but those of atomic arrays. The body is
// given twice in opt.Canonical's form: with its short loops unrolled, which suits work-items
// in step, and with them left for the rounds to get the lanes.
func Vectorise(names *ir.Names, loops []*ir.Count, body, rolled []ir.Stmt, o Options) ([]ir.Stmt, Verdict) {
	type candidate struct {
		shape   Shape
		code    []ir.Stmt
		verdict Verdict
		cost    float64
	}
	if !o.InOrder {
		loops = reorder(loops, body)
	}
	shapes := []Shape{Scalar, Inner, Items, Blocked}
	if o.Shape != Cheapest {
		shapes = slices.Compact([]Shape{o.Shape, Scalar})
	}
	var all []candidate
	for _, shape := range shapes {
		n := &nest{Names: names, Options: o, loops: loops, reorderable: ir.VarSet{}}
		code := n.build(shape, map[bool][]ir.Stmt{false: rolled, true: body}[shape >= Items])
		if code == nil {
			continue
		} else if o.Shape != Cheapest {
			return code, n.verdict
		}
		cost := n.cost(code)
		if shape != Scalar {
			cost *= vectorRisk
		}
		if shape == Items && n.transposesAlong(body) >= 0 {
			cost /= closeCosts // the others would miss the cache
		}
		all = append(all, candidate{shape, code, n.verdict, cost})
	}
	slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Compare(a.cost, b.cost) })
	best, along := all[0], slopesOf(body, loops[len(loops)-1].Var)
	gathers := ir.Touches(body, func(e *ir.Element, _ bool) bool { return along.element(e) == irregular })
	regular := isRegular(along, body)
	for _, other := range all[1:] {
		// Only data tells how many lanes idle in a masked loop.
		near := (other.cost < closeCosts*best.cost || best.verdict.Masked && gathers) && !regular
		if (near || best.verdict.unknownWidth && other.shape == Scalar) && !best.verdict.packs {
			best.verdict.Close = append(best.verdict.Close, other.shape)
		} else {
			best.verdict.Far = append(best.verdict.Far, other.shape)
		}
	}
	obstacle, serial := diagnose(along, body, o.Relaxed)
	best.verdict.Obstacle, best.verdict.Partly = obstacle, best.verdict.Partly && serial
	return best.code, best.verdict
}

// isRegular reports whether work-items in step would only walk adjacent elements, with no
// loop, check or update. There is then nothing for timing to decide.
func isRegular(along slopes, body []ir.Stmt) bool {
	return !ir.Has(body, ir.IsLoop) && !ir.Contains[*ir.Check](body) && !ir.Contains[*ir.Update](body) &&
		!ir.Touches(body, func(e *ir.Element, _ bool) bool { return !along.element(e).adjacent() })
}
