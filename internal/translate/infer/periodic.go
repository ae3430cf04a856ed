package infer

import (
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// quotients returns the outcome of x%y or x&y, and shrinks calm so that an index
// which runs along a row does not wrap in it. Each distinct outcome costs a
// compilation, so it names quotients only for what looks like a periodic index.
func (r *run) quotients(s *state, e *ir.Binary, x, y form) ir.Outcome {
	const undecided = ir.MayBeTrue | ir.MayBeFalse
	bx, by := s.bounds(x), s.bounds(y)
	onIndices, masks, period := len(x.onIndices().terms) > 0, e.Op == token.AND, by.lo
	if masks {
		period++
	}
	switch {
	case len(x.terms) == 0 || bx.empty() || !bx.bounded() || !by.single() || period < 2 || bx.width()/2 > period,
		masks && (period&(period-1) != 0 || !onIndices),
		!masks && bx.lo <= -period,
		onIndices && s.symbols.has(x, arbitrary): // the vectoriser tests such an offset as the code runs
		return undecided
	}
	quotient := func(x int64) int64 {
		if masks {
			return floorDiv(x, period)
		}
		return x / period
	}
	lo, hi := quotient(bx.lo), quotient(bx.hi)
	if !onIndices { // a ring buffer, whose start moves from call to call
		lo, hi = 0, max(hi, 1)
	}
	outcome := ir.Quotients(lo, hi)
	// A wrap across rows costs one subtraction a row, which is less than a rim does.
	if along := symbol(max(len(r.Result.kernel.Indices)-1, 0)); outcome != undecided && lo < hi && x.coef(along) != 0 {
		q := quotient(bx.lo + bx.width()/2)
		stays := compare(token.LSS, x, form{constant: product(q+1, period)})
		if q > lo {
			stays = and(stays, compare(token.GEQ, x, form{constant: q * period}))
		}
		r.seek(s, stays, true)
	}
	return outcome
}

// signedRemainder returns x%c, where x is above -c but may be negative.
func (s *state) signedRemainder(x form, c int64) form {
	b := s.bounds(x)
	whole := span{b.lo, min(b.hi, c-1)}
	if b.hi < c {
		return x
	}
	if f, ok := x.plus(-c, s.quotient(span{0, b.hi / c})); ok && len(s.facts) < maxFacts {
		s.remember(&fact{form: f, span: whole})
		return f
	}
	return s.fresh(whole)
}

// maxWraps bounds the values of a symbol that wraps, and maxCases the combinations of
// them that are tried for one index.
const maxWraps, maxCases = 4, 64

// quotient returns the quotient of a division, which is in r.
func (s *state) quotient(r span) form {
	if r.width() < maxWraps {
		return s.freshOf(wraps, r)
	}
	return s.fresh(r)
}

// wrapped returns the value where the paths of x and y meet in s, if it is f on one and
// g on the other, and those differ by whole periods, as after "if k < 0 { k += n }".
func (s *state) wrapped(x, y *state, f, g form, whole span) (form, bool) {
	for range 2 {
		excess, period := x.periods(f, g)
		if period > 1 && len(g.terms) > 0 && whole.bounded() && whole.width()/2 < period && len(s.facts) < maxFacts {
			if count := excess.hull(point(0)).divided(period); count.width() < maxWraps {
				if sum, ok := g.plus(period, s.freshOf(wraps, count)); ok {
					s.remember(&fact{form: sum, span: whole})
					return sum, true
				}
			}
		}
		x, y, f, g = y, x, g, f
	}
	return form{}, false
}

// periods bounds f - g, and returns a number of which that is always a multiple, or 0.
func (s *state) periods(f, g form) (excess span, period int64) {
	d, ok := f.plus(-1, g)
	if excess = s.bounds(d); !ok || !excess.bounded() {
		return excess, 0
	} else if excess.single() {
		return excess, abs(excess.lo)
	}
	rest := s.bounds(d.without(func(t term) bool {
		if s.symbols.kinds[t.symbol] == wraps {
			period = gcd(period, abs(t.coef))
		}
		return s.symbols.kinds[t.symbol] == wraps
	}))
	if !rest.single() {
		return excess, 0
	}
	return excess, gcd(period, abs(rest.lo))
}

// stretches returns the values that f may have within limits, in order. There are several
// stretches where f wraps: a halo at one end of an array, and the rest at the other.
func (s *state) stretches(f form, limits span) []span {
	found, cases, trial := []span(nil), 1, s.probe()
	trial.ranges = append(trial.ranges, s.symbols.ranges[len(trial.ranges):]...)
	var open []symbol
	for _, t := range f.terms {
		if values := int(s.rangeOf(t.symbol).width() + 1); s.symbols.kinds[t.symbol] == wraps && abs(t.coef) > 1 && cases*values <= maxCases {
			open, cases = append(open, t.symbol), cases*values
		}
	}
	for c := range cases {
		for _, x := range open {
			r := s.rangeOf(x)
			trial.ranges[x], c = point(r.lo+int64(c)%(r.width()+1)), c/int(r.width()+1)
		}
		found = append(found, trial.bounds(f).meet(limits))
	}
	return joined(found)
}

// unwrapped returns an index as it is for the work-item in the middle, where it does not wrap.
func (s *state) unwrapped(f form, items region.Box) form {
	middle := s.probe()
	for d := range region.MaxRank {
		middle.ranges[d] = point(int64(items.Lo[d] + items.Shape()[d]/2))
	}
	if slices.ContainsFunc(s.facts, func(known *fact) bool { return !middle.tighten(known.form, known.span) }) {
		return f
	}
	for _, t := range f.terms {
		if r := middle.rangeOf(t.symbol); s.symbols.kinds[t.symbol] == wraps && r.single() {
			if g, ok := f.plus(-t.coef, form{-r.lo, formOf(t.symbol).terms}); ok {
				f = g
			}
		}
	}
	return f
}
