package lanes

import (
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/infer"
	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

// nest builds one shape of some loops.
type nest struct {
	*ir.Names
	Options
	loops []*ir.Count // the last gets the lanes
	// reorderable holds the variables that collect a declared reduction.
	reorderable ir.VarSet
	// rare holds the statements that only faults and short rows reach.
	rare map[ir.Stmt]bool
	// enclose puts the whole nest between the start of its accumulators and their use.
	enclose func(...ir.Stmt) []ir.Stmt
	verdict Verdict
}

// reorder moves last the loop along which the fewest accesses jump through memory.
func reorder(loops []*ir.Count, body []ir.Stmt) []*ir.Count {
	jumps := func(loop *ir.Count) (count float64) {
		along := slopesOf(body, loop.Var)
		weighted(body, 1, func(s ir.Stmt, times float64) {
			if e, _ := ir.Touched(s); e != nil && !along.element(e).interleaved() && !e.Array.Local() {
				count += times
			}
		})
		return count
	}
	last := len(loops) - 1
	for d := range last {
		// The chunks of a call are cut for the order that its author gave.
		if 2*jumps(loops[d]) < jumps(loops[last]) && typicalTrips(loops[d]) >= shortTrips {
			return moved(loops, d, last)
		}
	}
	return loops
}

func moved(loops []*ir.Count, from, to int) []*ir.Count {
	return slices.Insert(slices.Delete(slices.Clone(loops), from, from+1), to, loops[from])
}

// weighted visits the statements of a list, with a guess at how often each runs.
func weighted(list []ir.Stmt, times float64, visit func(s ir.Stmt, times float64)) {
	for _, s := range list {
		visit(s, times)
		for _, inner := range ir.Lists(s) {
			if ir.IsLoop(s) {
				weighted(inner, times*float64(typicalTrips(s)), visit)
			} else {
				weighted(inner, times, visit)
			}
		}
	}
}

// around returns a copy of a loop with another body.
func around(loop *ir.Count, body ...ir.Stmt) *ir.Count {
	outer := *loop
	outer.Body = body
	return &outer
}

// build returns the code of a shape, or nil if the body does not allow it.
func (n *nest) build(shape Shape, body []ir.Stmt) (code []ir.Stmt) {
	n.rare, n.enclose = map[ir.Stmt]bool{}, func(code ...ir.Stmt) []ir.Stmt { return code }
	outer, last := n.loops[:len(n.loops)-1], n.loops[len(n.loops)-1]
	var bounds []ir.Stmt
	if t := triangleOf(body, last.Var); t != nil && shape != Blocked && n.transposesAlong(t.body) < 0 {
		last, bounds = n.held(t.trim(last, t.edge))
		n.loops, body = append(slices.Clip(outer), last), t.body
	}
	if shape != Scalar && !n.InOrder {
		along := slopesOf(body, last.Var)
		body = opt.Speculate(n.Names, body, n.Specialised, func(e *ir.Element) bool {
			return shape == Inner || along.element(e).interleaved() || ir.Has(body, ir.IsLoop)
		})
	}
	switch {
	case shape == Scalar || shape == Inner:
		v := n.newVectoriser(last, body)
		if shape == Scalar && ir.Has(body, ir.IsLoop) {
			v.body = markDifferences(opt.Narrow(n.Names, v.body, infer.RangesOf(v.body, n.Limit), v.results(), false))
			if ir.Has(v.body, func(s ir.Stmt) bool { return ir.HasRole(s, ir.Differences) }) {
				n.verdict = Verdict{Vectorised: true, Form: "along its sums of absolute differences"}
			}
		} else if shape == Inner {
			if v.body = n.innerLoops(n.narrow(v.body, v.results()), true); !ir.Has(v.body, isLanes) {
				return nil
			}
			n.verdict = Verdict{Vectorised: true, Form: "along its inner loops"}
		}
		code = n.accumulated(v, outer, v.inTurn(last.From))
	case n.InOrder || privateBytes(body) > maxLaneBytes:
		return nil
	case shape == Blocked:
		outer, code = n.blocked(body)
	default:
		outer, code = n.items(body)
	}
	if code == nil || shape >= Items && !ir.Has(code, isLanes) {
		return nil
	}
	code = append(bounds, code...)
	for _, loop := range slices.Backward(outer) {
		code = []ir.Stmt{around(loop, code...)}
	}
	return n.enclose(code...)
}

// accumulated returns the code of a row of work-items with its accumulators. Those that all rows
// share go around the outer loops.
func (n *nest) accumulated(v *vectoriser, outer []*ir.Count, code ...ir.Stmt) []ir.Stmt {
	rows := ir.VarSet{}
	for _, loop := range outer {
		rows[loop.Var] = true
	}
	if slices.ContainsFunc(v.sums, func(sum ir.Accumulator) bool { return slices.ContainsFunc(sum.Index, rows.In) }) {
		return v.summed(code...)
	}
	n.enclose = v.summed
	return code
}

func (n *nest) narrow(body []ir.Stmt, kept ir.VarSet) []ir.Stmt {
	return opt.Narrow(n.Names, body, infer.RangesOf(body, n.Limit), kept, true)
}

func isPrivate(array *ir.Param) bool { return array.Local() && !array.Shared && array.Table == nil }

// maxLaneBytes bounds the declared arrays of one work-item, which every lane gets.
const maxLaneBytes = 8 << 10

func privateBytes(body []ir.Stmt) (bytes int) {
	for _, array := range ir.Locals(body) {
		if isPrivate(array) {
			bytes += array.Len * array.Elem.Size
		}
	}
	return bytes
}

// items returns the code that runs adjacent work-items in step, and the loops that go around it.
func (n *nest) items(body []ir.Stmt) (outer []*ir.Count, code []ir.Stmt) {
	outer, last := n.loops[:len(n.loops)-1], n.loops[len(n.loops)-1]
	if d := n.transposesAlong(body); d >= 0 {
		// A few columns are walked down all rows, so that each line of the cache is used up.
		loops := moved(n.loops, d, len(outer)-1)
		outer, body = loops[:len(outer)-1], []ir.Stmt{around(loops[len(outer)-1], body...)}
	}
	v := n.newVectoriser(last, body)
	code = n.accumulated(v, outer, v.inSets(outer)...)
	n.verdict.Vectorised = true
	if n.verdict.Form = "along " + last.Var.Name; n.verdict.Lanes > 0 {
		n.verdict.Form += fmt.Sprintf(", %d items in step", n.verdict.Lanes)
	}
	if ir.Has(code, isTransposing) {
		n.verdict.Form += ", on transposed tiles of their rows"
	}
	return outer, code
}

// transposesAlong returns an outer loop along which an access is adjacent that jumps
// along the last, in a body that does little else; or -1.
func (n *nest) transposesAlong(body []ir.Stmt) int {
	if ir.Has(body, ir.IsLoop) || ir.Contains[*ir.Update](body) {
		return -1
	}
	across := slopesOf(body, n.loops[len(n.loops)-1].Var)
	return slices.IndexFunc(n.loops[:len(n.loops)-1], func(loop *ir.Count) bool {
		along := slopesOf(body, loop.Var)
		return ir.Touches(body, func(e *ir.Element, _ bool) bool { return across.element(e) == strided && along.element(e) == 1 })
	})
}

// fullLanes returns the lanes that fill a vector with the narrowest numbers of a list. With
// fewer, compilers use short vectors for the wider numbers too.
func (n *nest) fullLanes(list []ir.Stmt) int {
	bits := 64
	ir.Walk(list, func(s ir.Stmt) {
		if e, _ := ir.Touched(s); e != nil {
			bits = min(bits, e.Layout().T.Bits())
		} else if v := ir.Target(s); v != nil && v.T != ir.Bool {
			bits = min(bits, v.T.Bits())
		} else if _, branches := s.(*ir.If); branches || v != nil {
			bits = min(bits, 32)
		}
	})
	return 8 * n.Vectors.Bytes / bits
}

// carriedLanes returns the lanes that fill a vector with the widest numbers that the loops
// of a list hand from round to round; or fullLanes if there are none.
func (n *nest) carriedLanes(list []ir.Stmt) int {
	bits := 0
	ir.Walk(list, func(s ir.Stmt) {
		if isInnermost(s) {
			for _, v := range carriedBy(s) {
				bits = max(bits, v.T.Bits(), 16)
			}
		}
	})
	if bits == 0 {
		return n.fullLanes(list)
	}
	return 8 * n.Vectors.Bytes / bits
}

func isInnermost(s ir.Stmt) bool { return ir.IsLoop(s) && !ir.Has(ir.Lists(s)[0], ir.IsLoop) }

// carriedBy returns the variables that a loop hands from one round to the next.
func carriedBy(loop ir.Stmt) []*ir.Var {
	body := ir.Lists(loop)[0]
	exposed := ir.Exposed(body)
	return slices.DeleteFunc(ir.Assigned(body).Sorted(), func(v *ir.Var) bool { return !exposed[v] })
}
