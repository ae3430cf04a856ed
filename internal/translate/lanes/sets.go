package lanes

import (
	"cmp"
	"go/token"
	"maps"
	"math/bits"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

// This file cuts a loop into sets of lanes.

// vectoriser rewrites one loop, whose rounds are independent but for what it lists.
type vectoriser struct {
	*nest
	loop *ir.Count
	body []ir.Stmt
	// base is the counter in a set's first lane, and lane counts the lanes.
	base, lane *ir.Var
	sums       []ir.Accumulator
	// totals holds, where each lane has its own accumulators, those into which they are folded.
	// start and finish are the code that sets and folds the lanes' own.
	totals        map[*ir.Var]*ir.Var
	start, finish []ir.Stmt
	ordered       map[*ir.Param]bool // arrays of which two rounds may change one element
	serial        []ir.Label         // of the blocks that the rounds run in turn
	// carried holds the variables that those blocks hand on, and partials those to which
	// the rounds contribute in any order. Neither gets a value for each lane.
	carried  ir.VarSet
	partials []ir.Partial
	// inner is set if the loop is one of the kernel's own. The declared arrays then belong to all lanes.
	inner bool
	// apart holds the counters of the loops that each lane should run by itself.
	apart ir.VarSet
}

// isPrivate reports whether each lane has an array of its own.
func (v *vectoriser) isPrivate(array *ir.Param) bool { return !v.inner && isPrivate(array) }

func (n *nest) bareVectoriser(loop *ir.Count, body []ir.Stmt) *vectoriser {
	return &vectoriser{nest: n, loop: loop, body: body, base: n.NewVar("base", ir.Int), lane: n.NewVar("lane", ir.Int), ordered: map[*ir.Param]bool{}}
}

// newVectoriser takes a loop over work-items.
func (n *nest) newVectoriser(loop *ir.Count, body []ir.Stmt) *vectoriser {
	v := n.bareVectoriser(loop, nil)
	body, v.sums = n.Accumulate(body, n.Private, true, loop.Var)
	maps.Copy(n.reorderable, v.results())
	independent := independentArrays(around(loop, body...), n.Overlap)
	v.body = ir.Rewrite(body, func(s ir.Stmt) []ir.Stmt {
		u, ok := s.(*ir.Update)
		if ok && !n.Atomic(u.Array) && independent(u.Array) { // as are the sums of columns, within one row
			return n.Expand(u)
		} else if ok {
			v.ordered[u.Array] = true
		}
		if ok && !n.Atomic(u.Array) {
			// As one statement, so that no other lane comes between its load and its store.
			v.serial = append(v.serial, n.NewLabel())
			return []ir.Stmt{&ir.Block{Label: v.serial[len(v.serial)-1], Body: n.Expand(u)}}
		}
		return []ir.Stmt{s}
	})
	return v
}

// results returns the variables that outlive the loop.
func (v *vectoriser) results() ir.VarSet {
	set := ir.VarSet{}
	maps.Copy(set, v.carried)
	for _, sum := range v.sums {
		for _, variable := range sum.Vars {
			set[variable] = true
		}
	}
	for _, partial := range v.partials {
		set[partial.Var] = true
	}
	return set
}

// confinedIn is ir.Confined for a body, which does not show the reads of its results.
func (v *vectoriser) confinedIn(body []ir.Stmt) ir.VarSet {
	confined := ir.Confined(body)
	for result := range v.results() {
		delete(confined, result)
	}
	return confined
}

// summed puts some code between the start of the accumulators and their use.
func (v *vectoriser) summed(code ...ir.Stmt) []ir.Stmt {
	var start, finish []ir.Stmt
	for _, sum := range v.sums {
		update := []ir.Stmt{sum.Update}
		if !v.Atomic(sum.Array) {
			update = v.Expand(sum.Update)
		}
		start, finish = append(start, sum.Start()...), append(finish, ir.When(sum.Exists(), update...))
	}
	return slices.Concat(ir.Rename(start, v.totals), v.start, code, v.finish, ir.Rename(finish, v.totals))
}

// inTurn returns the scalar loop, from some round on.
func (v *vectoriser) inTurn(from ir.Expr) *ir.Count {
	loop := around(v.loop, ir.Rename(v.Relabel(v.body), v.totals)...)
	loop.From, loop.Role = from, ir.InTurn
	return loop
}

// isOrdered reports whether a list has something that the rounds must do in turn.
func (v *vectoriser) isOrdered(list []ir.Stmt) bool {
	return ir.Has(list, func(s ir.Stmt) bool {
		e, _ := ir.Touched(s)
		block, _ := s.(*ir.Block)
		return e != nil && v.ordered[e.Array] || block != nil && slices.Contains(v.serial, block.Label)
	})
}

// isEffect reports whether s itself changes what outlives a round.
func (v *vectoriser) isEffect(results ir.VarSet) func(ir.Stmt) bool {
	return func(s ir.Stmt) bool {
		e, writes := ir.Touched(s)
		return writes && !v.isPrivate(e.Array) || results[ir.Target(s)]
	}
}

// isIdempotent reports whether a round may run twice.
func (v *vectoriser) isIdempotent(body []ir.Stmt) bool {
	written := writtenBy(body)
	return !v.Overlap && len(v.results()) == 0 && !ir.Has(body, func(s ir.Stmt) bool {
		e, _ := ir.Touched(s)
		_, stores := s.(*ir.Store)
		return e != nil && !stores && written[e.Array] && !v.isPrivate(e.Array)
	})
}

// isPredictable reports whether a round can neither fault nor loop for ever, whatever it
// loads, and stores only outside its innermost loops. It may then run again without its stores.
func (v *vectoriser) isPredictable(body []ir.Stmt) bool {
	loaded, isEffect := ir.Dependent(body, ir.VarSet{}, ir.IsLoad), v.isEffect(nil)
	return len(v.results())+len(v.ordered) == 0 && ir.Has(body, ir.IsLoop) && !ir.Has(body, func(s ir.Stmt) bool {
		_, checks := s.(*ir.Check)
		_, counts := s.(*ir.Count)
		return checks || ir.IsLoop(s) && (!counts || loaded.ReadBy(s)) || isInnermost(s) && ir.Has(ir.Lists(s)[0], isEffect)
	})
}

// onlyIf puts a condition on the stores of a list that outlive a round.
func onlyIf(cond ir.Expr, list []ir.Stmt) []ir.Stmt {
	return ir.Rewrite(list, func(s ir.Stmt) []ir.Stmt {
		if store, ok := s.(*ir.Store); ok && !isPrivate(store.Array) {
			s = ir.When(cond, s)
		}
		return []ir.Stmt{s}
	})
}

const (
	// stripLanes is the length of a set whose lanes live in the first cache, and not in
	// registers. columnLanes makes runs of memory that are long enough to be prefetched.
	stripLanes, columnLanes = 256, 2048
	// maxStripBytes bounds the declared arrays of such a set.
	maxStripBytes = 16 << 10
	// Bodies of up to lightBody and mediumBody operations need four and two vectors to hide their latency.
	lightBody, mediumBody = 10, 18
)

// inSets returns the loop over work-items in the kind of sets that suits its body.
func (v *vectoriser) inSets(outer []*ir.Count) []ir.Stmt {
	loops := ir.Has(v.body, ir.IsLoop)
	strip := min(stripLanes, maxStripBytes/max(1, privateBytes(v.body)))
	if v.Lanes == 0 && len(v.sums) == 0 && strip >= shortTrips {
		if code := v.segments(strip); code != nil {
			return code
		}
		if v.walksColumns(outer) && privateBytes(v.body) == 0 {
			return v.strips(v.narrow(v.unrolled(v.body), nil), columnLanes, v.NewVar("count", ir.Int))
		}
		if _, fixed := v.loop.Limit.(*ir.Const); !loops && !fixed && (!v.isIdempotent(v.body) || ir.Contains[*ir.Check](v.body)) {
			return v.strips(v.narrow(v.storesLast(v.body), nil), strip, v.NewVar("count", ir.Int))
		}
	}
	body := v.narrow(v.checkedFirst(v.body), v.results())
	vector := v.carriedLanes(body)
	lanes := max(v.fullLanes(body), vector*v.vectorsInStep(body))
	if v.hasRows(body) {
		lanes = min(vector, v.Vectors.Bytes/4) // each is a stream from memory
	}
	lanes = cmp.Or(v.Lanes, lanes)
	return v.cascade(lanes, vector, func(int) []ir.Stmt { return body })
}

// vectorsInStep returns how many vectors hide the latency of the costliest loop.
func (v *vectoriser) vectorsInStep(body []ir.Stmt) int {
	vectors, maxCost := 1, 0
	if len(v.sums) > 0 {
		vectors = 2
	}
	ir.Walk(body, func(s ir.Stmt) {
		if !isInnermost(s) {
			return
		}
		round := operationsOf(ir.Lists(s)[0])
		if round*typicalTrips(s) <= maxCost {
			return
		}
		switch maxCost = round * typicalTrips(s); {
		case len(ir.Escapes(ir.Lists(s)[0])) > 0:
			vectors = 2
		case round <= lightBody:
			vectors = 4
		case round <= mediumBody:
			vectors = 2
		default:
			vectors = 1
		}
	})
	return vectors * max(1, 32/v.Vectors.Bytes)
}

// operationsOf leaves out the arithmetic of a load's address, which compilers mostly hoist.
func operationsOf(list []ir.Stmt) (count int) {
	ir.Walk(list, func(s ir.Stmt) {
		if ir.IsLoad(s) {
			count++
		} else {
			count += ir.Cost(s)
		}
	})
	return count
}

// cascade runs the loop in wide sets of lanes, what those leave in narrow ones, and the rest
// one at a time. body returns the code for a number of lanes.
func (v *vectoriser) cascade(wide, narrow int, body func(lanes int) []ir.Stmt) []ir.Stmt {
	if typical := typicalTrips(v.loop); typical < 2*wide {
		shortest := 1 << (bits.Len(uint(max(typical, 2))) - 1)
		wide, narrow = min(wide, shortest), min(narrow, shortest)
	}
	v.totals = map[*ir.Var]*ir.Var{}
	for _, variable := range v.results().Sorted() {
		v.totals[variable] = v.NewVar(variable.Name, variable.T)
	}
	next := v.NewVar("next", ir.Int) // the first round that has not run
	sets, complete := v.fixedSets(body(wide), wide, next)
	code := append([]ir.Stmt{&ir.Assign{Var: next, Value: v.loop.From}}, sets...)
	v.verdict.Lanes = wide
	var rest []ir.Stmt
	if length, fixed := ir.Apply(v.loop.Limit, token.SUB, v.loop.From).(*ir.Const); fixed && !complete && !ir.Has(v.body, ir.IsLoop) {
		for lanes := wide / 2; lanes > 1 && !v.isIdempotent(v.body); lanes /= 2 {
			if int(length.Bits)&lanes != 0 {
				sets, _ := v.fixedSets(v.Separate(v.Relabel(body(lanes))), lanes, next)
				rest = append(rest, sets...)
			}
		}
	} else if !complete && narrow < wide {
		rest, complete = v.fixedSets(v.Separate(v.Relabel(body(narrow))), narrow, next)
	}
	if !complete {
		rest = append(rest, v.inTurn(next))
	}
	if rest != nil {
		tail := ir.When(ir.Apply(next, token.LSS, v.loop.Limit), rest...)
		code, v.rare[tail] = append(code, tail), true
	}
	return code
}

// fixedSets runs sets from next on, and advances next. complete is set if they leave no round.
func (v *vectoriser) fixedSets(body []ir.Stmt, count int, next *ir.Var) (code []ir.Stmt, complete bool) {
	lanes := ir.IntConst(count)
	sets := &ir.Count{Var: v.base, Op: token.LEQ, From: next, Limit: ir.Apply(v.loop.Limit, token.SUB, lanes), Step: lanes, Role: ir.Sets}
	sets.Trips.Typical = (typicalTrips(v.loop) + count - 1) / count
	length, constant := ir.Apply(v.loop.Limit, token.SUB, v.loop.From).(*ir.Const)
	body = v.inStep(body, count)
	switch {
	case constant && int(length.Bits)%count == 0:
		complete = true
	case v.plan(body, nil).diverges: // the lanes have masks anyway
		past := v.NewLabel()
		body = []ir.Stmt{&ir.Block{Label: past, Body: slices.Concat([]ir.Stmt{ir.When(ir.Apply(v.loop.Var, token.GEQ, v.loop.Limit), &ir.Exit{Label: past})}, body)}}
		sets.Op, sets.Limit, complete, v.verdict.Masked = token.LSS, v.loop.Limit, true, true
	case v.isIdempotent(body):
		sets.Op, sets.Limit, sets.Role, sets.Aligned = token.LSS, v.loop.Limit, ir.Overlapping, v.alignment(body)
	case v.isPredictable(body):
		sets.Op, sets.Limit, sets.Role = token.LSS, v.loop.Limit, ir.Overlapping
		body = onlyIf(ir.Apply(v.loop.Var, token.GEQ, next), body)
	}
	s := v.newSpreader(v.plan(v.transposed(body, count), nil), count)
	sets.Body = append(v.innerLoops(s.list(s.out), false), &ir.Assign{Var: next, Value: ir.Apply(v.base, token.ADD, lanes)})
	start, finish := s.accumulators()
	code, v.start, v.finish = append(s.zeroes(), sets), append(v.start, start...), append(v.finish, finish...)
	if sets.Role == ir.Overlapping {
		code = []ir.Stmt{ir.When(ir.Apply(ir.Apply(v.loop.Limit, token.SUB, next), token.GEQ, lanes), code...)}
	}
	kept := []*ir.Var{next}
	for _, array := range ir.Locals(finish) {
		kept = append(kept, array.Var)
	}
	return opt.Simplify(code, kept...), complete
}

// alignment returns the element of the first lane's first store, if the body is one pass over rows.
func (v *vectoriser) alignment(body []ir.Stmt) (first *ir.Element) {
	along, assigned := slopesOf(body, v.loop.Var), ir.Assigned(body)
	for _, s := range body {
		store, ok := s.(*ir.Store)
		if ok && !store.Array.Local() && along.element(&store.Element) == 1 && !slices.ContainsFunc(store.Operands(), assigned.In) && !ir.Has(body, ir.IsLoop) {
			first, _ = ir.Touched(ir.Substitute([]ir.Stmt{s}, map[*ir.Var]ir.Expr{v.loop.Var: v.base})[0])
			return first
		}
	}
	return nil
}

// strips runs the loop in sets of up to so many lanes. count holds the number in one set,
// and the body may lower it. The result is nil if that cannot be done for all lanes at once.
func (v *vectoriser) strips(body []ir.Stmt, lanes int, count *ir.Var) []ir.Stmt {
	p := v.plan(body, count)
	if p.varying[count] {
		return nil
	}
	typical := typicalTrips(v.loop)
	s := v.newSpreader(p, lanes)
	s.typical, v.verdict.Masked = min(lanes, typical), p.diverges
	length := ir.Apply(v.loop.Limit, token.SUB, v.base)
	if len(s.arrays)+len(s.widened) > 0 {
		length = ir.Minimum.Combine(length, ir.IntConst(lanes))
	} else {
		s.typical = typical
	}
	sets := &ir.Count{Var: v.base, Op: token.LSS, From: v.loop.From, Limit: v.loop.Limit, Step: count, Role: ir.Sets}
	sets.Trips.Typical = (typical + s.typical - 1) / max(1, s.typical)
	sets.Body = append([]ir.Stmt{&ir.Assign{Var: count, Value: length}}, s.list(p.out)...)
	if v.inner {
		return []ir.Stmt{sets} // Simplify would drop its stores to declared arrays, whose loads lie outside it
	}
	return opt.Simplify([]ir.Stmt{sets}, v.results().Sorted()...)
}

// storesLast takes a store out of its branch, and ends the open group before it, if the branch
// loads other elements of that array. The next vector's loads would wait for such a store.
func (v *vectoriser) storesLast(body []ir.Stmt) (out []ir.Stmt) {
	for _, s := range body {
		branch, ok := s.(*ir.If)
		if !ok || len(branch.Then) == 0 || len(branch.Else) > 0 || len(ir.Escapes(branch.Then)) > 0 {
			out = append(out, s)
			continue
		}
		rest := branch.Then[:len(branch.Then)-1]
		store, ok := branch.Then[len(rest)].(*ir.Store)
		if !ok || !loadsBeside(rest, store) || slices.ContainsFunc(store.Operands(), ir.Assigned(rest).In) {
			out = append(out, s)
			continue
		}
		cond, value := v.NewVar("cond", ir.Bool), v.NewVar(store.Array.Name, store.Value.Type())
		out = append(out, &ir.Assign{Var: cond, Value: branch.Cond}, &ir.Assign{Var: value, Value: &ir.Const{T: value.T}},
			ir.When(cond, append(slices.Clip(rest), &ir.Assign{Var: value, Value: store.Value})...), ir.When(cond, &ir.Store{Element: store.Element, Value: value}))
	}
	return out
}

// loadsBeside reports whether a list loads from the array of a store, at another place in a row.
func loadsBeside(list []ir.Stmt, store *ir.Store) bool {
	last := len(store.Index) - 1
	return !store.Array.Local() && ir.Touches(list, func(e *ir.Element, writes bool) bool {
		return !writes && e.Array == store.Array && !ir.Equal(e.Index[last], store.Index[last])
	})
}

// walksColumns reports whether the work-items go down the columns of a matrix that no
// other row of work-items reads. Memory then serves them best in long runs.
func (v *vectoriser) walksColumns(outer []*ir.Count) bool {
	across := slopesOf(v.body, v.loop.Var)
	return ir.Has(v.body, func(s ir.Stmt) bool {
		loop, ok := s.(*ir.Count)
		if !ok || !isInnermost(s) || typicalTrips(s) <= 2*shortTrips || across.dependent.ReadBy(s) || len(ir.Escapes(loop.Body)) > 0 {
			return false
		}
		down := slopesOf(loop.Body, loop.Var)
		return ir.Touches(loop.Body, func(e *ir.Element, _ bool) bool {
			return across.element(e) == 1 && down.element(e) == strided && !e.Array.Local() &&
				!slices.ContainsFunc(outer, func(rows *ir.Count) bool { return slopesOf(v.body, rows.Var).element(e) == 0 })
		})
	}) && !v.hasRows(v.body)
}

// unrolled writes out several rounds of the light innermost loops, so that a lane's sum is
// loaded and stored once for all of them.
func (v *vectoriser) unrolled(body []ir.Stmt) []ir.Stmt {
	const copies = 4
	confined := ir.Confined(body)
	return v.Separate(ir.Rewrite(body, func(s ir.Stmt) []ir.Stmt {
		loop, ok := s.(*ir.Count)
		if !ok || !isSimple(loop) || !confined[loop.Var] || operationsOf(loop.Body) > mediumBody || v.isOrdered(loop.Body) {
			return []ir.Stmt{s}
		}
		return v.stripMine(loop, copies, func(first ir.Expr) (rounds []ir.Stmt) {
			for k := range copies {
				rounds = append(rounds, ir.Substitute(v.Relabel(loop.Body), map[*ir.Var]ir.Expr{loop.Var: ir.Apply(first, token.ADD, ir.IntConst(k))})...)
			}
			return rounds
		})
	}))
}

// isSimple reports whether a loop of the kernel's own counts up by 1, with no loop in it and no way out.
func isSimple(loop *ir.Count) bool {
	return countsUp(loop) && isInnermost(loop) && len(ir.Escapes(loop.Body)) == 0
}

func countsUp(loop *ir.Count) bool {
	return loop.Role == ir.Plain && loop.Var.T == ir.Int && loop.Op == token.LSS && ir.Equal(loop.Step, ir.IntConst(1))
}

// stripMine runs a simple loop so many rounds at a time, and the rest as it was.
func (n *nest) stripMine(loop *ir.Count, rounds int, strip func(first ir.Expr) []ir.Stmt) []ir.Stmt {
	first, end := n.NewVar(loop.Var.Name, ir.Int), n.NewVar("end", ir.Int)
	limit := ir.Maximum.Combine(loop.From, loop.Limit)
	left := ir.Apply(ir.Apply(limit, token.SUB, loop.From), token.AND, ir.IntConst(rounds-1))
	whole := &ir.Count{Var: first, Op: token.LSS, From: loop.From, Limit: end, Step: ir.IntConst(rounds), Body: strip(first)}
	rest := around(loop, loop.Body...)
	whole.Trips = ir.Trips{Max: (loop.Trips.Max + rounds - 1) / rounds, Typical: max(1, typicalTrips(loop)/rounds)}
	rest.From, rest.Trips = end, ir.Trips{Max: rounds, Typical: rounds / 2}
	return []ir.Stmt{&ir.Assign{Var: end, Value: ir.Apply(limit, token.SUB, left)}, whole, rest}
}
