package infer

import (
	"go/token"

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
	if f, ok := x.plus(-c, s.fresh(span{0, b.hi / c})); ok && len(s.facts) < maxFacts {
		s.remember(&fact{form: f, span: whole})
		return f
	}
	return s.fresh(whole)
}
