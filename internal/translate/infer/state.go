package infer

import (
	"slices"

	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/affine"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// value is what is known of a variable. The zero value knows nothing.
type value struct {
	known bool
	form  affine.Form // of an integer
	cond  *cond       // of a bool
}

// state holds what is true of every execution that reaches some point of a
// kernel. A nil state is a point that none reaches.
type state struct {
	// The domain's first MaxRank symbols are the work-item's indices. A symbol that is
	// made inside a loop is the value of the present iteration.
	affine.Domain
	vars []value // by Analyzer.slots
	// certain holds work-items that do reach the point, unless they fault, and
	// do so in every iteration of the loops around it.
	certain region.Set
}

func (s *state) clone() *state { return &state{s.Fork(), slices.Clone(s.vars), s.certain} }

// probe is clone for a state whose variables will not be looked at.
func (s *state) probe() *state { return &state{Domain: s.Fork()} }

func (s *state) unknown(t ir.Type) affine.Form { return s.FreshOf(affine.Arbitrary, valuesOf(t)) }

func valuesOf(t ir.Type) affine.Span {
	least, greatest := t.Limits()
	return affine.Between(least, int64(min(greatest, affine.Inf)))
}

// onIndices returns the part of f that depends on the work-item's indices.
func onIndices(f affine.Form) affine.Form {
	n := 0
	for n < len(f.Terms) && f.Terms[n].Symbol < region.MaxRank {
		n++
	}
	return affine.Form{Terms: f.Terms[:n]}
}

// keep keeps the executions in which f is in allowed. It changes s, and returns it, or nil if there are none.
func (s *state) keep(f affine.Form, allowed affine.Span) *state {
	if s == nil || !s.Narrow(f, allowed) {
		return nil
	}
	return s
}

// items returns a box around the work-items that reach the point.
func (s *state) items() (b region.Box) {
	for d := range region.MaxRank {
		r := s.RangeOf(affine.Symbol(d))
		b.Lo[d], b.Hi[d] = int(r.Lo), int(r.Hi+1)
	}
	return b
}

func (s *state) setItems(b region.Box) {
	for d := range region.MaxRank {
		s.SetRange(affine.Symbol(d), sideOf(b, d))
	}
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
	m.Widen(&t.Domain)
	m.certain = s.certain.Union(t.certain)
	for i, a := range s.vars {
		switch b := t.vars[i]; {
		case !a.known || !b.known:
			m.vars[i] = value{}
		case a.cond != b.cond && choice != nil:
			m.vars[i].cond = or(and(choice, a.cond), and(not(choice), b.cond))
		case a.cond != b.cond:
			m.vars[i] = value{}
		case !a.form.Equal(b.form):
			whole := s.Bounds(a.form).Hull(t.Bounds(b.form))
			if f, ok := m.wrapped(s, t, a.form, b.form, whole); ok {
				m.vars[i].form = f
				continue
			}
			base := onIndices(a.form)
			if len(base.Terms) == 0 {
				base = onIndices(b.form)
			}
			offset := s.Difference(a.form, base).Hull(t.Difference(b.form, base))
			m.vars[i].form = m.Near(base, offset, whole)
		}
	}
	return m
}
