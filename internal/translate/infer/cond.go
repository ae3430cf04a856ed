package infer

import (
	"go/token"

	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/affine"
)

// maxCondSize bounds the work of using a condition, whose parts may be shared.
const maxCondSize = 96

type condKind int

const (
	opaque      condKind = iota // nothing is known
	atMostZero                  // form <= 0
	conjunction                 // x && y
	negation                    // !x
)

// cond is what is known of a bool. It is immutable.
type cond struct {
	kind condKind
	form affine.Form
	x, y *cond
	size int
}

var (
	maybe  = &cond{}
	always = &cond{kind: atMostZero}
	never  = &cond{kind: negation, x: always}
)

func truthOf(b bool) *cond {
	if b {
		return always
	}
	return never
}

func not(c *cond) *cond {
	switch {
	case c.kind == opaque:
		return c
	case c.kind == negation:
		return c.x
	case c == always:
		return never
	}
	return &cond{kind: negation, x: c, size: c.size}
}

func and(x, y *cond) *cond {
	switch {
	case x == never || y == always:
		return x
	case y == never || x == always:
		return y
	case x == maybe && y == maybe || x.size+y.size > maxCondSize:
		return maybe
	}
	return &cond{kind: conjunction, x: x, y: y, size: x.size + y.size + 1}
}

func or(x, y *cond) *cond { return not(and(not(x), not(y))) }

func compare(op token.Token, x, y affine.Form) *cond {
	switch op {
	case token.GTR:
		return not(compare(token.LEQ, x, y))
	case token.GEQ:
		return compare(token.LEQ, y, x)
	case token.LSS:
		return not(compare(token.LEQ, y, x))
	case token.EQL:
		return and(compare(token.LEQ, x, y), compare(token.LEQ, y, x))
	case token.NEQ:
		return not(compare(token.EQL, x, y))
	}
	d, ok := x.Plus(-1, y)
	switch {
	case !ok:
		return maybe
	case len(d.Terms) == 0:
		return truthOf(d.Constant <= 0)
	}
	return &cond{kind: atMostZero, form: d, size: 1}
}

func side(truth bool) affine.Span {
	if truth {
		return affine.NonPositive
	}
	return affine.Positive
}

// assume keeps the executions in which c has the given truth. It changes s,
// and returns it, or nil if there are none.
func (s *state) assume(c *cond, truth bool) *state {
	switch {
	case s == nil || c.kind == opaque:
		return s
	case c.kind == atMostZero:
		return s.keep(c.form, side(truth))
	case c.kind == negation:
		return s.assume(c.x, !truth)
	case truth:
		return s.assume(c.x, true).assume(c.y, true)
	}
	first, second := s.probe().assume(c.x, false), s.probe().assume(c.y, false)
	switch {
	case first == nil && second == nil:
		return nil
	case first == nil:
		first = second
	case second != nil:
		first.Widen(&second.Domain)
	}
	s.Domain = first.Domain
	return s
}

// where returns work-items, out of some, for which c has the given truth in
// every execution that reaches the point.
func (s *state) where(c *cond, truth bool, items region.Set) region.Set {
	switch {
	case len(items) == 0 || c.kind == opaque:
		return nil
	case c.kind == negation:
		return s.where(c.x, !truth, items)
	case c.kind == conjunction && truth:
		return s.where(c.y, true, s.where(c.x, true, items))
	case c.kind == conjunction:
		return few(s.where(c.x, false, items).Union(s.where(c.y, false, items)))
	}
	var found region.Set
	for _, b := range items {
		if b = s.whereWithin(c.form, side(truth), b); !b.Empty() {
			found = append(found, b)
		}
	}
	return found
}

// maxBoxes bounds the boxes of a set, and so the time to work with it.
const maxBoxes = 16

// few returns at most maxBoxes of the boxes.
func few(s region.Set) region.Set { return s[:min(len(s), maxBoxes)] }

// whereWithin returns a part of b, cut along one dimension at most, in which f
// is always in allowed.
func (s *state) whereWithin(f affine.Form, allowed affine.Span, b region.Box) (best region.Box) {
	defer s.setItems(s.items())
	holds := func(b region.Box) bool {
		s.setItems(b)
		return s.Bounds(f).Within(allowed)
	}
	if holds(b) {
		return b
	}
	for _, t := range onIndices(f).Terms {
		s.setItems(b)
		rest, limits := s.SumExcept(f, t.Symbol), allowed
		if limits.Lo > -affine.Inf {
			limits = affine.Between(limits.Lo-rest.Lo, limits.Hi)
		}
		if limits.Hi < affine.Inf {
			limits = affine.Between(limits.Lo, limits.Hi-rest.Hi)
		}
		r := limits.Divided(t.Coef).Meet(s.RangeOf(t.Symbol))
		if cut := b.With(int(t.Symbol), int(r.Lo), int(r.Hi+1)); !r.Empty() && cut.Size() > best.Size() && holds(cut) {
			best = cut
		}
	}
	return best
}
