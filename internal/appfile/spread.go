package appfile

import (
	"context"
	"math"
)

// Spread is the range of each element of an output over some perturbed runs, which tells
// how far relaxed kernels may move it. The zero value has seen no run.
type Spread struct {
	low, high []float64 // of the finite values; low > high if there is none
	// jumps counts, for each run, the elements that lay far outside the range of the earlier ones.
	jumps []int
}

const (
	// MaxPerturbedRuns is how many runs make a Spread complete.
	MaxPerturbedRuns = 8
	// spreadMargin widens the range of a few runs to one that another run hardly leaves.
	spreadMargin = 4
	// Beyond jumpMargin, a run has taken another branch.
	jumpMargin = 32
)

// Add widens the spread by the output of a perturbed run. exact is that of the exact run.
func (s *Spread) Add(ctx context.Context, perturbed, exact Output) error {
	return perturbed.buffer.widen(ctx, s, exact.buffer)
}

func (t typed[T]) widen(ctx context.Context, s *Spread, exact buffer) error {
	return t.viewBeside(ctx, exact, func(values, want []T) error {
		for len(s.low) < len(want) {
			s.low, s.high = append(s.low, math.Inf(1)), append(s.high, math.Inf(-1))
		}
		jumps, base := 0, newTolerance(want)
		for p, value := range values {
			v, w := float64(value), float64(want[p])
			if _, within := s.allows(p, v, w, jumpMargin, base.of(w)); !within && !same(value, want[p]) && !base.allows(v, w) {
				jumps++
			}
			if isFinite(v) {
				s.low[p], s.high[p] = min(s.low[p], v), max(s.high[p], v)
			}
		}
		s.jumps = append(s.jumps, jumps)
		return nil
	})
}

// allows reports whether element p may be got where the exact run has want, and how far
// from want it may be. The middle of the range is free of the bias that a long sum has in
// any one order, so got may lie anywhere between the two. Partial sums have a smaller bias,
// perhaps to the other side.
func (s *Spread) allows(p int, got, want, margin, base float64) (distance float64, within bool) {
	if p >= len(s.low) || s.low[p] > s.high[p] || !isFinite(want) || s.low[p] == want && s.high[p] == want {
		return 0, false
	}
	half := s.high[p]/2 - s.low[p]/2
	middle := s.low[p] + half
	beyond, slack := middle+(middle-want)/4, margin*half+base
	return math.Abs(beyond-want) + slack, min(want, beyond)-slack <= got && got <= max(want, beyond)+slack
}

// unstable returns how many elements may lie outside a complete spread: as many as
// jumped in its last two runs, since rounding alone decides a branch for those.
func (s *Spread) unstable() int {
	if len(s.jumps) < MaxPerturbedRuns {
		return 0
	}
	return s.jumps[len(s.jumps)-1] + s.jumps[len(s.jumps)-2]
}
