package infer

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// inf bounds every number that the analysis holds, so that a sum of two cannot
// overflow. As the outer end of a span it means no bound at all.
const inf = 1 << 61

// span is the integers from lo to hi, both included. Arithmetic on spans
// returns a superset of the true result.
type span struct{ lo, hi int64 }

var (
	everything  = span{-inf, inf}
	positive    = span{1, inf}
	nonNegative = span{0, inf}
	nonPositive = span{-inf, 0}
)

func point(v int64) span { return span{clamp(v), clamp(v)} }

func clamp(v int64) int64 { return min(max(v, -inf), inf) }

func finite(v int64) bool { return -inf < v && v < inf }

func abs(v int64) int64 { return max(v, -v) }

// product is a*b, clamped.
func product(a, b int64) int64 {
	high, low := bits.Mul64(uint64(abs(a)), uint64(abs(b)))
	if high != 0 || low > inf {
		low = inf
	}
	if (a < 0) != (b < 0) {
		return -int64(low)
	}
	return int64(low)
}

func valuesOf(t ir.Type) span {
	least, greatest := t.Limits()
	return span{clamp(least), int64(min(greatest, inf))}
}

func (s span) empty() bool        { return s.lo > s.hi }
func (s span) bounded() bool      { return finite(s.lo) && finite(s.hi) }
func (s span) single() bool       { return s.lo == s.hi && finite(s.lo) }
func (s span) within(t span) bool { return t.lo <= s.lo && s.hi <= t.hi }
func (s span) meet(t span) span   { return span{max(s.lo, t.lo), min(s.hi, t.hi)} }
func (s span) hull(t span) span   { return span{min(s.lo, t.lo), max(s.hi, t.hi)} }
func (s span) negated() span      { return span{-s.hi, -s.lo} }
func (s span) minus(t span) span  { return s.plus(t.negated()) }
func (s span) width() int64       { return s.hi - s.lo }

// fits reports whether an operation of type t with a result in s does not wrap.
func (s span) fits(t ir.Type) bool { return s.bounded() && s.within(valuesOf(t)) }

func (s span) plus(t span) span {
	sum := span{clamp(s.lo + t.lo), clamp(s.hi + t.hi)}
	if s.lo == -inf || t.lo == -inf {
		sum.lo = -inf
	}
	if s.hi == inf || t.hi == inf {
		sum.hi = inf
	}
	return sum
}

func (s span) scaled(c int64) span {
	if c < 0 {
		s, c = s.negated(), -c
	}
	return span{product(s.lo, c), product(s.hi, c)}
}

func (s span) times(t span) span { return s.scaled(t.lo).hull(s.scaled(t.hi)) }

// divided returns the x for which c*x is in s. c is not 0.
func (s span) divided(c int64) span {
	if c < 0 {
		s, c = s.negated(), -c
	}
	x := span{-floorDiv(-s.lo, c), floorDiv(s.hi, c)}
	if s.lo == -inf {
		x.lo = -inf
	}
	if s.hi == inf {
		x.hi = inf
	}
	return x
}

// joined returns the same integers as spans that are in order, apart and not empty.
func joined(spans []span) (out []span) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.lo, b.lo) })
	for _, s := range spans {
		if last := len(out) - 1; !s.empty() && last >= 0 && s.lo <= out[last].hi+1 {
			out[last] = out[last].hull(s)
		} else if !s.empty() {
			out = append(out, s)
		}
	}
	return out
}

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}
