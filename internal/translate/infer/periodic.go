package infer

import (
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/affine"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// quotients returns the outcome of x%y or x&y, and shrinks the interior so that an index
// which runs along a row does not wrap in it. Each distinct outcome costs a
// compilation, so it names quotients only for what looks like a periodic index.
func (r *run) quotients(s *state, e *ir.Binary, x, y affine.Form) ir.Outcome {
	const undecided = ir.MayBeTrue | ir.MayBeFalse
	bx, by := s.Bounds(x), s.Bounds(y)
	indexed, masks, period := len(onIndices(x).Terms) > 0, e.Op == token.AND, by.Lo
	if masks {
		period++
	}
	switch {
	case len(x.Terms) == 0 || bx.Empty() || !bx.Bounded() || !by.Single() || period < 2 || bx.Width()/2 > period,
		masks && (period&(period-1) != 0 || !indexed),
		!masks && bx.Lo <= -period,
		indexed && s.Has(x, affine.Arbitrary): // the vectoriser tests such an offset as the code runs
		return undecided
	}
	quotient := func(x int64) int64 {
		if masks {
			return affine.FloorDiv(x, period)
		}
		return x / period
	}
	lo, hi := quotient(bx.Lo), quotient(bx.Hi)
	if !indexed { // a ring buffer, whose start moves from call to call
		lo, hi = 0, max(hi, 1)
	}
	outcome := ir.Quotients(lo, hi)
	// A wrap across rows costs one subtraction a row, which is less than a rim does.
	if along := affine.Symbol(max(len(r.Result.kernel.Indices)-1, 0)); outcome != undecided && lo < hi && x.Coef(along) != 0 {
		q := quotient(bx.Lo + bx.Width()/2)
		stays := compare(token.LSS, x, affine.Constant(affine.Product(q+1, period)))
		if q > lo {
			stays = and(stays, compare(token.GEQ, x, affine.Constant(q*period)))
		}
		r.seek(s, stays, true)
	}
	return outcome
}

// maxCases bounds the combinations of wraps that are tried for one index.
const maxCases = 64

// wrapped returns the value where the paths of x and y meet in s, if it is f on one and
// g on the other, and those differ by whole periods, as after "if k < 0 { k += n }".
func (s *state) wrapped(x, y *state, f, g affine.Form, whole affine.Span) (affine.Form, bool) {
	for range 2 {
		excess, period := x.periods(f, g)
		if period > 1 && len(g.Terms) > 0 && whole.Bounded() && whole.Width()/2 < period {
			if count := excess.Hull(affine.Point(0)).Divided(period); count.Width() < affine.MaxWraps {
				if sum, ok := g.Plus(period, s.FreshOf(affine.Wraps, count)); ok && s.Remember(sum, whole) {
					return sum, true
				}
			}
		}
		x, y, f, g = y, x, g, f
	}
	return affine.Form{}, false
}

// periods bounds f - g, and returns a number of which that is always a multiple, or 0.
func (s *state) periods(f, g affine.Form) (excess affine.Span, period int64) {
	d, ok := f.Plus(-1, g)
	if excess = s.Bounds(d); !ok || !excess.Bounded() {
		return excess, 0
	} else if excess.Single() {
		return excess, affine.Abs(excess.Lo)
	}
	rest := s.Bounds(d.Without(func(t affine.Term) bool {
		if s.KindOf(t.Symbol) == affine.Wraps {
			period = affine.GCD(period, affine.Abs(t.Coef))
		}
		return s.KindOf(t.Symbol) == affine.Wraps
	}))
	if !rest.Single() {
		return excess, 0
	}
	return excess, affine.GCD(period, affine.Abs(rest.Lo))
}

// intervals returns the values that f may have within limits, in order. There are several
// intervals where f wraps: a halo at one end of an array, and the rest at the other.
func (s *state) intervals(f affine.Form, limits affine.Span) []affine.Span {
	found, cases, trial := []affine.Span(nil), 1, s.probe()
	var open []affine.Symbol
	for _, t := range f.Terms {
		if values := int(s.RangeOf(t.Symbol).Width() + 1); s.KindOf(t.Symbol) == affine.Wraps && affine.Abs(t.Coef) > 1 && cases*values <= maxCases {
			open, cases = append(open, t.Symbol), cases*values
		}
	}
	for c := range cases {
		for _, x := range open {
			r := s.RangeOf(x)
			trial.SetRange(x, affine.Point(r.Lo+int64(c)%(r.Width()+1)))
			c /= int(r.Width() + 1)
		}
		found = append(found, trial.Bounds(f).Meet(limits))
	}
	return affine.Joined(found)
}

// unwrapped returns an index as it is for the work-item in the middle, where it does not wrap.
func (s *state) unwrapped(f affine.Form, items region.Box) affine.Form {
	middle := s.probe()
	for d := range region.MaxRank {
		middle.SetRange(affine.Symbol(d), affine.Point(int64(items.Lo[d]+items.Shape()[d]/2)))
	}
	if slices.ContainsFunc(s.Facts, func(known *affine.Fact) bool { return !middle.Tighten(known.Form, known.Span) }) {
		return f
	}
	for _, t := range f.Terms {
		if r := middle.RangeOf(t.Symbol); s.KindOf(t.Symbol) == affine.Wraps && r.Single() {
			if g, ok := f.Plus(-t.Coef, affine.Form{Constant: -r.Lo, Terms: affine.FormOf(t.Symbol).Terms}); ok {
				f = g
			}
		}
	}
	return f
}
