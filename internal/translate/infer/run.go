package infer

import (
	"slices"

	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/affine"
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
	seeking bool    // the work-items of the interior may run the present statement
	round   *round  // nil outside the loops over a group's items
}

// round is one execution of a loop over a group's items.
type round struct {
	first    affine.Symbol // those before it are the same for all the items
	counters []affine.Form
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
	kind := affine.Ranged
	if !load.Array.Local() && load.Var.T.IsInteger() {
		if values := r.args[load.Array.Position].Values; values != nil {
			entries, kind, ok = affine.Between(values[0], values[1]), affine.Arbitrary, true
		}
	}
	if !ok {
		return value{}
	}
	var index []affine.Term
	for _, e := range load.Operands() {
		index = append(index, r.integer(s, e).Terms...)
	}
	return value{known: true, form: s.Entry(kind, entries, index)}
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
		// A work-item that entered the statement, and cannot have left by an exit, reaches its end.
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
		if b := s.Bounds(f); b.Lo <= 0 && b.Hi >= 0 {
			r.Outcomes[c.Site] |= ir.MayBeTrue
		}
		return s
	case ir.NotNegative:
		return r.require(s, c, f, affine.Form{}, affine.NonNegative)
	}
	from, limit, below := affine.Form{}, r.integer(s, c.Limit), affine.Positive.Negated()
	if c.Want == ir.UpTo {
		below = affine.NonPositive
	}
	if c.From != nil {
		from = r.integer(s, c.From)
	}
	s = r.require(r.require(s, c, f, from, affine.NonNegative), c, f, limit, below)
	// An index that was not understood now has the shape of its region.
	if v, ok := c.Value.(*ir.Var); ok && s != nil && c.Want == ir.InRegion && s.Irregular(f) && !s.Irregular(from) {
		if width := s.Difference(limit, from); width.Bounded() && width.Hi > 0 {
			if shaped, ok := from.Plus(1, s.Fresh(affine.Between(0, width.Hi-1))); ok {
				s.vars[r.slots[v.ID]].form = shaped
				return s.keep(shaped, s.Bounds(f))
			}
		}
	}
	return s
}

// require keeps the executions in which f - g is in allowed. The others fail a
// check, and go no further.
func (r *run) require(s *state, c *ir.Check, f, g affine.Form, allowed affine.Span) *state {
	if s == nil {
		return nil
	}
	d, ok := f.Plus(-1, g)
	if ok && s.Bounds(d).Within(allowed) {
		return s
	}
	if r.Outcomes[c.Site] |= ir.MayBeTrue; !ok {
		return s
	}
	if r.seeking {
		r.shrinkInterior(s.whereWithin(d, allowed, r.interior))
	}
	return s.keep(d, allowed)
}

func (r *run) branch(s *state, b *ir.If) *state {
	c := r.condition(s, b.Cond)
	yes, no := s.where(c, true, s.certain), s.where(c, false, s.certain)
	then, otherwise := s.clone().assume(c, true), s.clone().assume(c, false)
	seeking, interiorGoes := r.seeking, ir.MayBeTrue|ir.MayBeFalse
	if then != nil && otherwise != nil {
		interiorGoes = r.seekDecided(s, c)
	}
	take := func(s *state, way ir.Outcome, certain region.Set, body []ir.Stmt) *state {
		if s == nil {
			return nil
		}
		r.Outcomes[b.Site] |= way
		r.seeking, s.certain = seeking && interiorGoes&way != 0, certain
		return r.list(s, body)
	}
	then, otherwise = take(then, ir.MayBeTrue, yes, b.Then), take(otherwise, ir.MayBeFalse, no, b.Else)
	r.seeking = seeking
	return then.merge(otherwise, c)
}

// seekDecided shrinks the interior so that c goes one way in it, if that costs only a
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
	return r.seeking && slices.ContainsFunc(s.where(c, truth, region.SetOf(r.interior)), r.shrinkInterior)
}

// shrinkInterior makes b the candidate interior if it keeps the middle and most of each side. A
// rim runs unvectorised, so a wide one costs more than a masked branch would.
// The fixed allowance makes a stencil decide alike at all sizes, which saves
// compiling it again.
func (r *run) shrinkInterior(b region.Box) bool {
	const allowance = 32
	for d, n := range r.Items.Shape() {
		middle := r.Items.Lo[d] + n/2
		if middle < b.Lo[d] || middle >= b.Hi[d] || n-b.Shape()[d] > max(allowance, n/4) {
			return false
		}
	}
	r.interior = b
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
			s.vars[slot] = value{known: true, form: s.Fresh(s.Bounds(before[slot].form).Hull(affine.Point(0)))}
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
	step := s.Bounds(r.integer(s, c.Step))
	body, info := r.forget(s, c).clone(), r.loops[c]
	body.certain = nil
	sign := int64(1)
	if c.Down() {
		sign = -1
	}
	// last is the furthest value with which the body may run.
	last, ok := limit, true
	if c.Strict() {
		last, ok = limit.Plus(-sign, affine.Constant(1))
	}
	mayWrap := (!c.Strict() || step != affine.Point(1)) && !s.Bounds(last).Plus(step.Scaled(sign)).Fits(valuesOf(c.Var.T))
	if c.Role == ir.Items && r.round == nil {
		r.round = &round{first: s.Next()}
		defer func() { r.round = nil }()
	}
	var counter affine.Form
	trips := float64(nominalTrips)
	if !ok || mayWrap || !step.Single() || step.Lo <= 0 {
		counter = body.unknown(c.Var.T)
	} else {
		distance := s.Difference(last, from).Scaled(sign)
		if distance.Bounded() {
			count := func(distance int64) int64 { return max(affine.FloorDiv(distance, step.Lo)+1, 0) }
			r.trips[c] = tripCount{affine.Between(count(distance.Lo), count(distance.Hi)), info.measured || distance.Single()}
		}
		if distance.Hi < 0 {
			s.certain = nil
			return s
		}
		if average := float64(max(distance.Lo, 0)/step.Lo+distance.Hi/step.Lo)/2 + 1; distance.Bounded() && (info.measured || average < trips) {
			trips = average
		}
		sweeps := distance.Single() && !info.escapes
		counter = body.counter(from, last, sign*step.Lo, distance, sweeps)
		if sweeps {
			body.certain = s.certain
		}
	}
	body.vars[r.slots[c.Var.ID]] = value{known: true, form: counter}
	if c.Role == ir.Items {
		r.round.counters = append(r.round.counters, counter)
	}
	r.iterate(body.assume(compare(c.Op, counter, limit), true), c.Body, trips)
	s.certain = nil // compound works out which work-items pass the loop
	return s
}

// counter returns the counter of a loop that goes from one value, by a step of
// either sign, over a distance to another at most.
func (s *state) counter(from, last affine.Form, step int64, distance affine.Span, sweeps bool) affine.Form {
	rounds := affine.Between(0, distance.Hi).Divided(affine.Abs(step))
	whole := affine.Between(s.Bounds(from).Lo, s.Bounds(last).Hi)
	if step < 0 {
		whole = affine.Between(s.Bounds(last).Lo, s.Bounds(from).Hi)
	}
	if distance.Single() || affine.Abs(step) > 1 {
		k := affine.Ranged
		if sweeps {
			k = affine.Swept
		}
		if f, ok := from.Plus(step, s.FreshOf(k, rounds)); ok {
			return f
		}
		return s.Fresh(whole)
	}
	f := s.Near(from, rounds.Scaled(step), whole)
	if travelled, ok := f.Plus(-1, from); ok && len(travelled.Terms) > 1 {
		s.Remember(travelled, affine.NonNegative.Scaled(step))
	}
	return f
}
