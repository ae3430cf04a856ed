// Package lanes rewrites a loop over independent work-items into a form that C
// compilers vectorise.
//
// They do so reliably only for an innermost loop with no exit and no order among
// its rounds. So a set of adjacent work-items runs in step: the kernel's own loops
// go outside, and the code between them goes into loops over the lanes. Where
// work-items part ways, those that have left a block wait until it ends.
package lanes

import (
	"cmp"
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

// Options describes the surroundings of a loop.
type Options struct {
	// Lanes is how many work-items run in step, or 0 to let the kernel's shape decide.
	Lanes int
	// Unroll, if not 0, is how many rounds of a short loop pass before the lanes are polled.
	Unroll int
	// Private reports whether the loop has a reduced array to itself, and Atomic
	// whether other threads may update an array meanwhile.
	Private, Atomic func(*ir.Param) bool
	// InOrder is set if the rounds depend on each other.
	InOrder bool
}

// Verdict tells the user what became of a loop.
type Verdict struct {
	Vectorised bool
	// Lanes is 0 unless a fixed number of work-items run in step.
	Lanes int
	// Masked is set if they run a loop whose length differs among them.
	Masked bool
	// Obstacle says what stays scalar, and what to change.
	Obstacle string
}

const (
	// usualLanes is two AVX2 vectors of float32, or one of AVX-512. With AVX2, n-body
	// took 5% longer with 8 lanes and 18% longer with 32.
	usualLanes = 16
	// chainLanes hides the latency of a loop that carries its values from round to round.
	chainLanes = 32
	// usualPolling is how many rounds of a short loop pass before the lanes are polled.
	usualPolling = 4
	// mostLaneBytes bounds the declared arrays of one work-item, which every lane gets.
	mostLaneBytes = 2048
)

// Vectorise returns code that does what a loop does, which counts up by 1. No
// update is left in it, but those of atomic arrays.
func Vectorise(names *ir.Names, loop *ir.Count, o Options) ([]ir.Stmt, Verdict) {
	body, sums := names.Accumulate(loop.Body, o.Private, loop.Var)
	v := &vectoriser{Names: names, loop: loop, sums: sums, pollEvery: cmp.Or(o.Unroll, usualPolling), ordered: map[*ir.Param]bool{}}
	var start, finish []ir.Stmt
	for _, sum := range sums {
		start, finish = append(start, sum.Start()...), append(finish, ir.When(sum.Exists(), names.Expand(sum.Update)...))
	}
	v.body = ir.Rewrite(body, func(s ir.Stmt) []ir.Stmt {
		u, ok := s.(*ir.Update)
		if ok {
			v.ordered[u.Array] = true
		}
		if ok && !o.Atomic(u.Array) {
			// As one statement, so that no other lane comes between its load and its store.
			v.updates = append(v.updates, names.NewLabel())
			return []ir.Stmt{&ir.Block{Label: v.updates[len(v.updates)-1], Body: names.Expand(u)}}
		}
		return []ir.Stmt{s}
	})
	code := []ir.Stmt{v.plainLoop(loop.From, ir.Plain)}
	if !o.InOrder {
		code = v.vectorise(o.Lanes, code)
	}
	return slices.Concat(start, code, finish), v.verdict
}

// vectoriser rewrites one loop.
type vectoriser struct {
	*ir.Names
	loop      *ir.Count
	body      []ir.Stmt
	sums      []ir.Accumulator
	ordered   map[*ir.Param]bool // arrays of which two rounds may change one element
	updates   []ir.Label         // of the blocks that do so
	pollEvery int
	verdict   Verdict
}

func (v *vectoriser) plainLoop(from ir.Expr, role ir.Role) *ir.Count {
	loop := ir.Range(v.loop.Var, v.loop.Limit, role, v.Relabel(v.body)...)
	loop.From = from
	return loop
}

func (v *vectoriser) isOrdered(list []ir.Stmt) bool {
	return ir.Touches(list, func(e *ir.Element, _ bool) bool { return v.ordered[e.Array] })
}

// broadcastsUnderMask reports whether only some rounds load from a place that is the same for all.
func (v *vectoriser) broadcastsUnderMask() bool {
	varying := ir.Influenced(v.body, ir.VarSet{v.loop.Var: true}, func(ir.Stmt) bool { return false })
	return ir.Has(v.body, func(s ir.Stmt) bool {
		return varying.ReadBy(s) && ir.Touches([]ir.Stmt{s}, func(e *ir.Element, writes bool) bool {
			return !writes && !slices.ContainsFunc(e.Operands(), varying.In)
		})
	})
}

func isPrivate(array *ir.Param) bool { return array.Local() && !array.Shared && array.Table == nil }

func (v *vectoriser) vectorise(lanes int, plain []ir.Stmt) []ir.Stmt {
	bytes := 0
	for _, array := range ir.Locals(v.body) {
		if isPrivate(array) {
			bytes += array.Len * array.Elem.Size
		}
	}
	switch {
	case bytes > mostLaneBytes:
		v.verdict.Obstacle = "its fixed arrays are too large to give one to each lane: shrink them"
		return plain
	case bytes == 0 && len(v.sums)+len(v.ordered) == 0 && !ir.Has(v.body, ir.IsLoop) && !ir.Contains[*ir.Check](v.body) && !v.broadcastsUnderMask():
		v.verdict.Vectorised = true
		return []ir.Stmt{v.plainLoop(v.loop.From, ir.Lanes)}
	}
	body := recompute(v.body, v.loop.Var)
	p := v.plan(body)
	if v.verdict.Obstacle = p.obstacle; !p.pays() {
		return plain
	}
	if lanes == 0 {
		if lanes = usualLanes; p.diverges || len(v.sums) > 0 && !p.lifts {
			lanes = chainLanes
		}
	}
	fits := false
	if length, ok := ir.Apply(v.loop.Limit, token.SUB, v.loop.From).(*ir.Const); ok {
		lanes = min(lanes, int(length.Bits))
		fits = int(length.Bits)%lanes == 0
	}
	v.verdict.Vectorised, v.verdict.Lanes, v.verdict.Masked = true, lanes, p.diverges
	base := v.NewVar("base", ir.Int)
	sets := &ir.Count{Var: base, Op: token.LSS, From: v.loop.From, Limit: v.loop.Limit, Step: ir.IntConst(lanes)}
	var tail []ir.Stmt
	switch {
	case fits:
	case p.diverges: // the lanes have masks anyway
		past := v.NewLabel()
		p = v.plan([]ir.Stmt{&ir.Block{Label: past, Body: slices.Concat([]ir.Stmt{ir.When(ir.Apply(v.loop.Var, token.GEQ, v.loop.Limit), &ir.Exit{Label: past})}, body)}})
	default:
		sets.Op, sets.Limit = token.LEQ, ir.Apply(v.loop.Limit, token.SUB, ir.IntConst(lanes))
		tail = []ir.Stmt{v.plainLoop(base, ir.Plain)}
	}
	s := v.newSpreader(p, base, lanes)
	sets.Body = s.list(p.out)
	start, finish := s.accumulators()
	var kept []*ir.Var
	for _, sum := range v.sums {
		kept = append(kept, sum.Vars...)
	}
	return opt.Simplify(slices.Concat(s.zeroes(), start, []ir.Stmt{sets}, finish, tail), kept...)
}

// maxRecomputed bounds the nodes of an expression that stands in for a variable.
const maxRecomputed = 24

// recompute replaces the integers that follow from the index by their definitions.
// Read back from an array, an index would hide that the lanes touch adjacent elements.
func recompute(body []ir.Stmt, index *ir.Var) []ir.Stmt {
	confined := findConfined(body)
	var replace func(list []ir.Stmt) []ir.Stmt
	replace = func(list []ir.Stmt) (out []ir.Stmt) {
		for len(list) > 0 {
			s, rest := list[0], list[1:]
			if a, ok := s.(*ir.Assign); ok && a.Var.T.IsInteger() && confined[a.Var] && (ir.VarSet{index: true}).In(a.Value) {
				size, later := 0, ir.Assigned(rest)
				ir.WalkExpr(a.Value, func(ir.Expr) { size++ })
				if size <= maxRecomputed && !later[a.Var] && !later.In(a.Value) && !(ir.VarSet{a.Var: true}).In(a.Value) {
					list = ir.Substitute(rest, map[*ir.Var]ir.Expr{a.Var: a.Value})
					continue
				}
			}
			out, list = append(out, ir.MapLists(s, replace)), rest
		}
		return out
	}
	return replace(body)
}

// findConfined returns the variables of which every read sees an assignment that
// stands earlier in its own list, or in one around it, and sees no other. All the
// lanes that read such a variable have run the same assignment.
func findConfined(body []ir.Stmt) ir.VarSet {
	confined := ir.Assigned(body)
	depthOf := map[*ir.Var]int{} // of the list in which the variable is set
	var visit func(list []ir.Stmt, depth int)
	visit = func(list []ir.Stmt, depth int) {
		var own []*ir.Var
		for _, s := range list {
			ir.WalkOperands(s, func(e ir.Expr) {
				if v, ok := e.(*ir.Var); ok && depthOf[v] == 0 {
					delete(confined, v)
				}
			})
			v := ir.Target(s)
			if v != nil && depthOf[v] == 0 {
				depthOf[v], own = depth, append(own, v)
			} else if v != nil && (depthOf[v] != depth || ir.IsLoop(s)) {
				delete(confined, v)
			}
			ir.MapLists(s, func(inner []ir.Stmt) []ir.Stmt {
				visit(inner, depth+1)
				return nil
			})
			if v != nil && ir.IsLoop(s) && confined[v] { // lanes may leave a loop at different counts
				depthOf[v] = 0
			}
		}
		for _, v := range own {
			depthOf[v] = 0
		}
	}
	visit(body, 1)
	return confined
}
