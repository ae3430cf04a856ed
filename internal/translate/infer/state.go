package infer

import (
	"slices"

	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// maxFacts keeps long kernels from taking quadratic time. To forget is always sound.
const maxFacts = 48

// symbols describes each symbol of one analysis.
type symbols struct {
	ranges []span // as made, before any condition narrowed them
	kinds  []kind
	// lookups holds, for an entry of a table, the index from which it was loaded.
	lookups []lookup
}

type lookup struct {
	entry symbol
	index []term // of all its dimensions
}

// kind tells where a symbol comes from.
type kind uint8

const (
	ranged kind = iota
	// swept is an index, or a counter that takes every value of its range whenever its loop is reached.
	swept
	// arbitrary is any value of its type, such as one that is loaded from a parameter.
	arbitrary
	// wraps counts the periods by which an index has been moved back into its range. It has few values.
	wraps
)

func (all *symbols) has(f form, k kind) bool {
	return slices.ContainsFunc(f.terms, func(t term) bool { return all.kinds[t.symbol] == k })
}

// obscure reports whether f has a term that is neither an index nor a plain counter.
func (all *symbols) obscure(f form) bool { return all.has(f, ranged) || all.has(f, arbitrary) }

// value is what is known of a variable. The zero value knows nothing.
type value struct {
	known bool
	form  form  // of an integer
	cond  *cond // of a bool
}

// fact bounds a form of several terms more tightly than their ranges do.
type fact struct {
	form form
	span span
	// If divisor is not 0, form is dividend - divisor*quotient.
	divisor            int64
	dividend, quotient form
}

// state holds what is true of every execution that reaches some point of a
// kernel. A nil state is a point that none reaches.
type state struct {
	symbols *symbols
	vars    []value // by Analyzer.slots
	ranges  []span  // by symbol; later symbols have not been narrowed
	facts   []*fact
	// certain holds work-items that do reach the point, unless they fault, and
	// do so in every iteration of the loops around it.
	certain region.Set
}

func (s *state) clone() *state {
	return &state{s.symbols, slices.Clone(s.vars), slices.Clone(s.ranges), slices.Clip(s.facts), s.certain}
}

// probe is clone for a state whose variables will not be looked at.
func (s *state) probe() *state {
	return &state{symbols: s.symbols, ranges: slices.Clone(s.ranges), facts: slices.Clip(s.facts)}
}

func (s *state) rangeOf(x symbol) span {
	if int(x) < len(s.ranges) {
		return s.ranges[x]
	}
	return s.symbols.ranges[x]
}

// items returns a box around the work-items that reach the point.
func (s *state) items() (b region.Box) {
	for d := range region.MaxRank {
		b.Lo[d], b.Hi[d] = int(s.ranges[d].lo), int(s.ranges[d].hi+1)
	}
	return b
}

func (s *state) setItems(b region.Box) {
	for d := range region.MaxRank {
		s.ranges[d] = span{clamp(int64(b.Lo[d])), clamp(int64(b.Hi[d]) - 1)}
	}
}

// fresh returns an integer of which only a range is known.
func (s *state) fresh(r span) form { return s.freshOf(ranged, r) }

func (s *state) freshOf(k kind, r span) form {
	if r.single() {
		return form{constant: r.lo}
	}
	all := s.symbols
	all.ranges, all.kinds = append(all.ranges, r), append(all.kinds, k)
	return formOf(symbol(len(all.ranges) - 1))
}

func (s *state) unknown(t ir.Type) form { return s.freshOf(arbitrary, valuesOf(t)) }

// near returns an integer known to be in whole, and to exceed base by something
// in offset. Of those two descriptions, the tighter one shapes the form.
func (s *state) near(base form, offset, whole span) form {
	if len(base.terms) > 0 && offset.bounded() && offset.width() < whole.width() {
		if f, ok := base.plus(1, s.fresh(offset)); ok {
			s.remember(&fact{form: f, span: whole})
			return f
		}
	}
	return s.fresh(whole)
}

func (s *state) remember(f *fact) {
	if len(s.facts) < maxFacts {
		s.facts = append(s.facts, f)
	}
}

// bounds returns the values that f may have.
func (s *state) bounds(f form) span { return s.boundsBy(f, region.MaxRank) }

// boundsBy combines up to so many facts, as the coordinates of a flat index need.
func (s *state) boundsBy(f form, facts int) span {
	b := s.sum(f, -1)
	if len(f.terms) < 2 || facts == 0 {
		return b
	}
	for _, known := range s.facts {
		var tried int64
		for _, t := range known.form.terms {
			if coef := f.coef(t.symbol); coef != 0 && coef%t.coef == 0 && coef/t.coef != tried {
				tried = coef / t.coef
				if rest, ok := f.plus(-tried, known.form); ok {
					further := facts - 1
					if len(rest.terms) > len(f.terms)-len(known.form.terms) {
						further = 0
					}
					b = b.meet(known.span.scaled(tried).plus(s.boundsBy(rest, further)))
				}
			}
		}
	}
	return b
}

// sum bounds f, less the term of one symbol, by the ranges of its symbols alone.
func (s *state) sum(f form, without symbol) span {
	b := point(f.constant)
	for _, t := range f.terms {
		if t.symbol != without {
			b = b.plus(s.rangeOf(t.symbol).scaled(t.coef))
		}
	}
	return b
}

// difference bounds f - g.
func (s *state) difference(f, g form) span {
	if d, ok := f.plus(-1, g); ok {
		return s.bounds(d)
	}
	return everything
}

// narrow keeps the executions in which f is in allowed, whose ends are exact.
// It changes s, and returns it, or nil if there are none.
func (s *state) narrow(f form, allowed span) *state {
	if s == nil {
		return nil
	}
	b := s.bounds(f)
	if b.meet(allowed).empty() {
		return nil
	}
	if b.within(allowed) {
		return s
	}
	if !s.tighten(f, allowed) {
		return nil
	}
	if len(f.terms) > 1 {
		s.remember(&fact{form: f, span: b.meet(allowed)})
	}
	return s
}

// tighten narrows the ranges of the symbols of f, and reports whether any values are left.
func (s *state) tighten(f form, allowed span) bool {
	s.ranges = append(s.ranges, s.symbols.ranges[len(s.ranges):]...)
	for _, t := range f.terms {
		r := &s.ranges[t.symbol]
		if *r = r.meet(allowed.minus(s.sum(f, t.symbol)).divided(t.coef)); r.empty() {
			return false
		}
	}
	return true
}

// merge returns what holds where two paths meet, and consumes both states. If
// the paths are the branches of a condition, choice is true on that of s.
func (s *state) merge(t *state, choice *cond) *state {
	if s == nil {
		return t
	}
	if t == nil {
		return s
	}
	m := s.clone()
	m.widen(t)
	m.certain = s.certain.Union(t.certain)
	for i, a := range s.vars {
		switch b := t.vars[i]; {
		case !a.known || !b.known:
			m.vars[i] = value{}
		case a.cond != b.cond && choice != nil:
			m.vars[i].cond = or(and(choice, a.cond), and(not(choice), b.cond))
		case a.cond != b.cond:
			m.vars[i] = value{}
		case !a.form.equal(b.form):
			whole := s.bounds(a.form).hull(t.bounds(b.form))
			if f, ok := m.wrapped(s, t, a.form, b.form, whole); ok {
				m.vars[i].form = f
				continue
			}
			base := a.form.onIndices()
			if len(base.terms) == 0 {
				base = b.form.onIndices()
			}
			offset := s.difference(a.form, base).hull(t.difference(b.form, base))
			m.vars[i].form = m.near(base, offset, whole)
		}
	}
	return m
}

// widen makes the ranges and the facts of s hold for t as well.
func (s *state) widen(t *state) {
	for x := range s.ranges {
		s.ranges[x] = s.ranges[x].hull(t.rangeOf(symbol(x)))
	}
	shared := 0
	for shared < min(len(s.facts), len(t.facts)) && s.facts[shared] == t.facts[shared] {
		shared++
	}
	s.facts = s.facts[:shared:shared]
}
