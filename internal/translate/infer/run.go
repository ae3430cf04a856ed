package infer

import (
	"slices"

	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// nominalTrips stands, in a count of work, for the length of a loop that only
// running it would tell.
const nominalTrips = 16

// run is one pass over a kernel.
type run struct {
	*Analyzer
	*Result
	pending []exit  // whose blocks have not ended yet
	repeats float64 // how often one work-item runs the present statement
	seeking bool    // the work-items of calm may run the present statement
	round   *round  // nil outside the loops over a group's items
}

// round is one execution of a loop over a group's items.
type round struct {
	first    symbol // those before it are the same for all the items
	counters []form
}

type exit struct {
	label ir.Label
	state *state
}

// list interprets statements. It consumes s and returns the state at their end.
func (r *run) list(s *state, list []ir.Stmt) *state {
	for _, stmt := range list {
		if s == nil {
			break
		}
		r.Work += r.costs[stmt] * r.repeats * volume(s.items())
		s = r.stmt(s, stmt)
	}
	return s
}

func (r *run) stmt(s *state, stmt ir.Stmt) *state {
	switch stmt := stmt.(type) {
	case *ir.Assign:
		s.vars[r.slots[stmt.Var.ID]] = r.evaluate(s, stmt.Value)
	case *ir.Load:
		r.access(s, stmt)
		s.vars[r.slots[stmt.Var.ID]] = r.loaded(s, stmt)
	case *ir.Store:
		r.evaluate(s, stmt.Value)
		r.access(s, stmt)
	case *ir.Update:
		for _, v := range stmt.Values {
			r.evaluate(s, v)
		}
		if r.access(s, stmt); stmt.Old != nil {
			s.vars[r.slots[stmt.Old.ID]] = value{}
		}
	case *ir.Check:
		return r.check(s, stmt)
	case *ir.Exit:
		r.pending = append(r.pending, exit{stmt.Label, s})
		return nil
	default:
		return r.compound(s, stmt)
	}
	return s
}

// loaded returns what is known of a value that is loaded.
func (r *run) loaded(s *state, load *ir.Load) value {
	entries, ok := r.tables[load.Array]
	if !load.Array.Local() && load.Var.T.IsInteger() {
		if values := r.args[load.Array.Position].Values; values != nil {
			entries, ok = span{clamp(values[0]), clamp(values[1])}, true
		}
	}
	if !ok {
		return value{}
	}
	entry := s.fresh(entries)
	for _, t := range entry.terms {
		l := lookup{entry: t.symbol}
		for _, index := range load.Operands() {
			l.index = append(l.index, r.integer(s, index).terms...)
		}
		s.symbols.lookups = append(s.symbols.lookups, l)
	}
	return value{known: true, form: entry}
}

func (r *run) compound(s *state, stmt ir.Stmt) *state {
	certain, earlier := s.certain, len(r.pending)
	switch stmt := stmt.(type) {
	case *ir.If:
		s = r.branch(s, stmt)
	case *ir.Count:
		s = r.count(s, stmt)
	case *ir.Loop:
		s.certain = nil
		r.iterate(r.forget(s, stmt), stmt.Body, nominalTrips)
		return nil
	case *ir.Block:
		s = r.list(s, stmt.Body)
		r.pending = slices.DeleteFunc(r.pending, func(e exit) bool {
			if e.label == stmt.Label {
				s = s.merge(e.state, nil)
			}
			return e.label == stmt.Label
		})
	}
	if s != nil {
		// Whoever came in, and cannot have left another way, comes out.
		for _, e := range r.pending[earlier:] {
			certain = few(certain.Minus(region.SetOf(e.state.items())))
		}
		s.certain = few(certain.Union(s.certain))
	}
	return s
}

func (r *run) check(s *state, c *ir.Check) *state {
	f := r.integer(s, c.Value)
	switch c.Want {
	case ir.NotZero:
		if b := s.bounds(f); b.lo <= 0 && b.hi >= 0 {
			r.Outcomes[c.Site] |= ir.MayBeTrue
		}
		return s
	case ir.NotNegative:
		return r.require(s, c, f, form{}, nonNegative)
	}
	from, limit, below := form{}, r.integer(s, c.Limit), positive.negated()
	if c.Want == ir.UpTo {
		below = nonPositive
	}
	if c.From != nil {
		from = r.integer(s, c.From)
	}
	s = r.require(r.require(s, c, f, from, nonNegative), c, f, limit, below)
	// An index that was not understood now has the shape of its region.
	if v, ok := c.Value.(*ir.Var); ok && s != nil && c.Want == ir.InRegion && s.symbols.obscure(f) && !s.symbols.obscure(from) {
		if width := s.difference(limit, from); width.bounded() && width.hi > 0 {
			if shaped, ok := from.plus(1, s.fresh(span{0, width.hi - 1})); ok {
				s.vars[r.slots[v.ID]].form = shaped
				return s.narrow(shaped, s.bounds(f))
			}
		}
	}
	return s
}

// require keeps the executions in which f - g is in allowed. The others fail a
// check, and go no further.
func (r *run) require(s *state, c *ir.Check, f, g form, allowed span) *state {
	if s == nil {
		return nil
	}
	d, ok := f.plus(-1, g)
	if ok && s.bounds(d).within(allowed) {
		return s
	}
	if r.Outcomes[c.Site] |= ir.MayBeTrue; !ok {
		return s
	}
	if r.seeking {
		r.shrinkCalm(s.whereWithin(d, allowed, r.calm))
	}
	return s.narrow(d, allowed)
}

func (r *run) branch(s *state, b *ir.If) *state {
	c := r.condition(s, b.Cond)
	yes, no := s.where(c, true, s.certain), s.where(c, false, s.certain)
	then, otherwise := s.clone().assume(c, true), s.clone().assume(c, false)
	seeking, calmGoes := r.seeking, ir.MayBeTrue|ir.MayBeFalse
	if then != nil && otherwise != nil {
		calmGoes = r.seekDecided(s, c)
	}
	take := func(s *state, way ir.Outcome, certain region.Set, body []ir.Stmt) *state {
		if s == nil {
			return nil
		}
		r.Outcomes[b.Site] |= way
		r.seeking, s.certain = seeking && calmGoes&way != 0, certain
		return r.list(s, body)
	}
	then, otherwise = take(then, ir.MayBeTrue, yes, b.Then), take(otherwise, ir.MayBeFalse, no, b.Else)
	r.seeking = seeking
	return then.merge(otherwise, c)
}

// seekDecided shrinks calm so that c goes one way in it, if that costs only a
// rim, and returns the ways in which c may then go.
func (r *run) seekDecided(s *state, c *cond) ir.Outcome {
	switch {
	case r.seek(s, c, true):
		return ir.MayBeTrue
	case r.seek(s, c, false):
		return ir.MayBeFalse
	}
	return ir.MayBeTrue | ir.MayBeFalse
}

// seek is seekDecided for one way, and reports whether it succeeded.
func (r *run) seek(s *state, c *cond, truth bool) bool {
	return r.seeking && slices.ContainsFunc(s.where(c, truth, region.SetOf(r.calm)), r.shrinkCalm)
}

// shrinkCalm takes b as calm if it keeps the middle and most of each side. A
// rim runs unvectorised, so a wide one costs more than a masked branch would.
// The fixed allowance makes a stencil decide alike at all sizes, which saves
// compiling it again.
func (r *run) shrinkCalm(b region.Box) bool {
	const allowance = 32
	for d, n := range r.Items.Shape() {
		middle := r.Items.Lo[d] + n/2
		if middle < b.Lo[d] || middle >= b.Hi[d] || n-b.Shape()[d] > max(allowance, n/4) {
			return false
		}
	}
	r.calm = b
	return true
}

// forget drops what is known of the variables that a loop assigns.
func (r *run) forget(s *state, loop ir.Stmt) *state {
	before := slices.Clone(s.vars)
	for _, slot := range r.loops[loop].assigned {
		s.vars[slot] = value{}
	}
	for _, slot := range r.loops[loop].shrinking {
		if before[slot].known {
			s.vars[slot] = value{known: true, form: s.fresh(s.bounds(before[slot].form).hull(point(0)))}
		}
	}
	return s
}

func (r *run) iterate(s *state, body []ir.Stmt, trips float64) {
	outer := r.repeats
	r.repeats *= trips
	r.list(s, body)
	r.repeats = outer
}

func (r *run) count(s *state, c *ir.Count) *state {
	from, limit := r.integer(s, c.From), r.integer(s, c.Limit)
	step := s.bounds(r.integer(s, c.Step))
	body, info := r.forget(s, c).clone(), r.loops[c]
	body.certain = nil
	sign := int64(1)
	if c.Down() {
		sign = -1
	}
	// last is the furthest value with which the body may run.
	last, ok := limit, true
	if c.Strict() {
		last, ok = limit.plus(-sign, form{constant: 1})
	}
	mayWrap := (!c.Strict() || step != point(1)) && !s.bounds(last).plus(step.scaled(sign)).fits(c.Var.T)
	if c.Role == ir.Items && r.round == nil {
		r.round = &round{first: symbol(len(s.symbols.ranges))}
		defer func() { r.round = nil }()
	}
	var counter form
	trips := float64(nominalTrips)
	if !ok || mayWrap || !step.single() || step.lo <= 0 {
		counter = body.unknown(c.Var.T)
	} else {
		distance := s.difference(last, from).scaled(sign)
		if distance.bounded() {
			count := func(distance int64) int64 { return max(floorDiv(distance, step.lo)+1, 0) }
			r.trips[c] = tripCount{span{count(distance.lo), count(distance.hi)}, info.measured || distance.single()}
		}
		if distance.hi < 0 {
			s.certain = nil
			return s
		}
		if average := float64(max(distance.lo, 0)/step.lo+distance.hi/step.lo)/2 + 1; distance.bounded() && (info.measured || average < trips) {
			trips = average
		}
		sweeps := distance.single() && !info.escapes
		counter = body.counter(from, last, sign*step.lo, distance, sweeps)
		if sweeps {
			body.certain = s.certain
		}
	}
	body.vars[r.slots[c.Var.ID]] = value{known: true, form: counter}
	if c.Role == ir.Items {
		r.round.counters = append(r.round.counters, counter)
	}
	r.iterate(body.assume(compare(c.Op, counter, limit), true), c.Body, trips)
	s.certain = nil // compound works out who comes through
	return s
}

// counter returns the counter of a loop that goes from one value, by a step of
// either sign, over a distance to another at most.
func (s *state) counter(from, last form, step int64, distance span, sweeps bool) form {
	rounds := span{0, distance.hi}.divided(abs(step))
	whole := span{s.bounds(from).lo, s.bounds(last).hi}
	if step < 0 {
		whole = span{s.bounds(last).lo, s.bounds(from).hi}
	}
	if distance.single() || abs(step) > 1 {
		k := ranged
		if sweeps {
			k = swept
		}
		if f, ok := from.plus(step, s.freshOf(k, rounds)); ok {
			return f
		}
		return s.fresh(whole)
	}
	f := s.near(from, rounds.scaled(step), whole)
	if travelled, ok := f.plus(-1, from); ok && len(travelled.terms) > 1 {
		s.remember(&fact{form: travelled, span: nonNegative.scaled(step)})
	}
	return f
}
