package partition

import (
	"math"
	"slices"
	"time"
)

// Rebalancer says when to move a cut whose sides no longer have the speeds that it was made for.
// The sides are devices or ranks. It watches a loop in windows of some rounds, and is told their
// times: it reads no clock, so all ranks and a simulation decide alike. The zero value is ready to use.
type Rebalancer struct {
	// MinWindow, if longer than the default, is for how long the sides are watched at a time.
	MinWindow time.Duration

	rounds            int
	latest, confirmed []float64
	// previous has the ratios of the last window.
	previous []float64
	// backoff doubles the windows with each move, and falls with each window that needs none:
	// speeds that keep changing are noise, which longer windows average out.
	backoff float64
	// planning is what the last move took to plan.
	planning time.Duration
}

const (
	// defaultWindow outlasts the usual stall of a busy machine.
	defaultWindow = 4 * time.Millisecond
	// minMoveCost is what a new plan and the new buffers take at the least.
	minMoveCost = 2 * time.Millisecond
	// maxWindowRounds bounds the wait for the next look, should the rounds grow longer.
	maxWindowRounds = 1024
)

// Rounds returns how many the next window should have.
func (r *Rebalancer) Rounds() int { return max(1, r.rounds) }

// Observe takes a window: how long it took, and each side's time over the planned one, or 0 if it
// ran nothing. Given the time that the loop has to go, it returns nil if the cut should stay.
// Otherwise it returns how many times as long as planned each side is now taken to need.
func (r *Rebalancer) Observe(took time.Duration, ratios []float64, left time.Duration) (slowdowns []float64) {
	window := time.Duration(float64(max(r.MinWindow, defaultWindow)) * math.Exp2(r.backoff))
	if r.rounds = r.Rounds(); took < window {
		r.rounds = min(r.rounds+(r.rounds+1)/2, maxWindowRounds)
	} else if took > 3*window {
		r.rounds -= r.rounds / 3
	}
	if r.latest == nil {
		r.latest, r.confirmed = slices.Repeat([]float64{1}, len(ratios)), slices.Repeat([]float64{1}, len(ratios))
	}
	// A side that runs ahead has a window's launches counted with the one before. To judge
	// without it could take all of its work away, and then its speed would never be seen again.
	missing := false
	for side, ratio := range ratios {
		missing = missing || ratio == 0 && r.previous != nil && r.previous[side] > 0
		if ratio > 0 {
			// Only what shows twice in a row counts, and the lesser of the two.
			earlier := r.latest[side]
			r.latest[side], r.confirmed[side] = ratio, max(min(ratio, earlier), min(max(ratio, earlier), 1))
		}
	}
	const tolerance, recovery = 0.05, 0.125
	r.backoff, r.previous = max(0, r.backoff-recovery), slices.Clone(ratios)
	// Two equal sides that are evened out end sooner by half of their difference. Many
	// changes are soon undone, so that must repay the move several times.
	imbalance := 1 - slices.Min(r.confirmed)/slices.Max(r.confirmed)
	if missing || imbalance <= tolerance || imbalance/2*left.Seconds() <= 4*max(minMoveCost, r.planning).Seconds() {
		return nil
	}
	return r.confirmed
}

// Forget drops what was seen of the speeds, which the cut no longer rests on.
func (r *Rebalancer) Forget() { r.latest, r.confirmed, r.previous = nil, nil, nil }

// Moved is told that the slowdowns of Observe were acted on, and how long that took.
func (r *Rebalancer) Moved(planning time.Duration) {
	const maxBackoff = 8
	r.Forget()
	r.planning, r.backoff = planning, min(r.backoff+1, maxBackoff)
}
