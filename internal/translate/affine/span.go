package affine

import (
	"cmp"
	"math/bits"
	"slices"
)

// Inf bounds every number that the analysis holds, so that a sum of two cannot
// overflow. As the outer end of a span it means no bound at all.
const Inf = 1 << 61

// Span is the integers from Lo to Hi, both included. Arithmetic on spans
// returns a superset of the true result.
type Span struct{ Lo, Hi int64 }

// Spans without a bound at one end, or at both.
var (
	Everything  = Span{-Inf, Inf}
	Positive    = Span{1, Inf}
	NonNegative = Span{0, Inf}
	NonPositive = Span{-Inf, 0}
)

// Between returns the span from lo to hi, within ±Inf.
func Between(lo, hi int64) Span { return Span{clamp(lo), clamp(hi)} }

// Point returns the span of one integer.
func Point(v int64) Span { return Between(v, v) }

func clamp(v int64) int64 { return min(max(v, -Inf), Inf) }

func finite(v int64) bool { return -Inf < v && v < Inf }

// Abs returns the magnitude of v.
func Abs(v int64) int64 { return max(v, -v) }

// Product is a*b, clamped.
func Product(a, b int64) int64 {
	high, low := bits.Mul64(uint64(Abs(a)), uint64(Abs(b)))
	if high != 0 || low > Inf {
		low = Inf
	}
	if (a < 0) != (b < 0) {
		return -int64(low)
	}
	return int64(low)
}

// Empty reports whether s holds no integer.
func (s Span) Empty() bool { return s.Lo > s.Hi }

// Bounded reports whether both ends are finite.
func (s Span) Bounded() bool { return finite(s.Lo) && finite(s.Hi) }

// Single reports whether s is one known integer.
func (s Span) Single() bool { return s.Lo == s.Hi && finite(s.Lo) }

// Within reports whether t holds all of s.
func (s Span) Within(t Span) bool { return t.Lo <= s.Lo && s.Hi <= t.Hi }

// Meet returns the intersection.
func (s Span) Meet(t Span) Span { return Span{max(s.Lo, t.Lo), min(s.Hi, t.Hi)} }

// Hull returns the smallest span that holds both.
func (s Span) Hull(t Span) Span { return Span{min(s.Lo, t.Lo), max(s.Hi, t.Hi)} }

// Width returns Hi - Lo.
func (s Span) Width() int64 { return s.Hi - s.Lo }

// Minus bounds a difference.
func (s Span) Minus(t Span) Span { return s.Plus(t.Negated()) }

// Negated bounds a negation.
func (s Span) Negated() Span { return Span{-s.Hi, -s.Lo} }

// Fits reports whether an operation with a result in s does not wrap, in a type that has the given values.
func (s Span) Fits(values Span) bool { return s.Bounded() && s.Within(values) }

// Plus bounds a sum.
func (s Span) Plus(t Span) Span {
	sum := Span{clamp(s.Lo + t.Lo), clamp(s.Hi + t.Hi)}
	if s.Lo == -Inf || t.Lo == -Inf {
		sum.Lo = -Inf
	}
	if s.Hi == Inf || t.Hi == Inf {
		sum.Hi = Inf
	}
	return sum
}

// Scaled bounds a multiple.
func (s Span) Scaled(c int64) Span {
	if c < 0 {
		s, c = s.Negated(), -c
	}
	return Span{Product(s.Lo, c), Product(s.Hi, c)}
}

func (s Span) times(t Span) Span { return s.Scaled(t.Lo).Hull(s.Scaled(t.Hi)) }

// Divided returns the x for which c*x is in s. c is not 0.
func (s Span) Divided(c int64) Span {
	if c < 0 {
		s, c = s.Negated(), -c
	}
	x := Span{-FloorDiv(-s.Lo, c), FloorDiv(s.Hi, c)}
	if s.Lo == -Inf {
		x.Lo = -Inf
	}
	if s.Hi == Inf {
		x.Hi = Inf
	}
	return x
}

// Joined returns the same integers as spans that are in order, apart and not empty.
func Joined(spans []Span) (out []Span) {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Lo, b.Lo) })
	for _, s := range spans {
		if last := len(out) - 1; !s.Empty() && last >= 0 && s.Lo <= out[last].Hi+1 {
			out[last] = out[last].Hull(s)
		} else if !s.Empty() {
			out = append(out, s)
		}
	}
	return out
}

// FloorDiv is a/b, rounded down. b is positive.
func FloorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}
