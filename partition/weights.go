package partition

import (
	"slices"
	"time"
)

// RankWeights turns the times that all ranks have told one another into the weights of a cut.
// Every rank has the same times, and so the same weights.
type RankWeights struct {
	// Weights sum to 1. The slice is replaced, never changed.
	Weights []float64
	// Moves counts its replacements.
	Moves int

	rebalancer Rebalancer
	// predicted is the seconds that each rank would need for all the calls seen so far.
	predicted []float64
	// observed is the time of all windows so far.
	observed time.Duration
}

// NewRankWeights returns even weights.
func NewRankWeights(ranks int) *RankWeights {
	// The messages of a window cost under a hundredth of this.
	const minWindow = 20 * time.Millisecond
	return &RankWeights{
		Weights: slices.Repeat([]float64{1 / float64(ranks)}, ranks), predicted: make([]float64, ranks),
		rebalancer: Rebalancer{MinWindow: minWindow},
	}
}

// Calls returns how many the next window should have. The ranks hear of a window when the next
// has been submitted, so with one they would wait for each other at every call.
func (w *RankWeights) Calls() int { return 2 * w.rebalancer.Rounds() }

// Predict takes the seconds that each rank expects for all of some new calls.
func (w *RankWeights) Predict(seconds []float64) {
	// Samples of one kernel on equal cores differ by about a tenth, and short ones by far more.
	const minGain, minSecondsSaved = 0.15, 100e-6
	speeds, sum, slowest := make([]float64, len(seconds)), 0.0, 0.0
	for rank, s := range seconds {
		w.predicted[rank] += s
		speeds[rank] = 1 / max(w.predicted[rank], 1e-12)
		sum, slowest = sum+speeds[rank], max(slowest, w.Weights[rank]/speeds[rank])
	}
	// Real work says more than a sample, unless the new calls outweigh it.
	if gain, longest := 1-1/sum/slowest, slices.Max(seconds); gain > minGain && gain*longest > minSecondsSaved && longest > w.observed.Seconds() {
		w.adopt(speeds)
		w.rebalancer.Forget()
	}
}

// Observe takes each rank's work in a window, and the seconds that it was busy. The program is
// taken to go on for as long again as it has so far.
func (w *RankWeights) Observe(work, seconds []float64) {
	took := time.Duration(slices.Max(seconds) * float64(time.Second))
	w.observed += took
	ratios, fastest := make([]float64, len(work)), 0.0
	for rank := range ratios {
		if work[rank] > 0 {
			ratios[rank] = seconds[rank] / work[rank] * w.Weights[rank]
		}
		if ratios[rank] > 0 && (fastest == 0 || ratios[rank] < fastest) {
			fastest = ratios[rank]
		}
	}
	for rank := 0; rank < len(ratios) && fastest > 0; rank++ {
		ratios[rank] /= fastest
	}
	if slowdowns := w.rebalancer.Observe(took, ratios, w.observed); slowdowns != nil {
		speeds := make([]float64, len(work))
		for rank := range speeds {
			speeds[rank] = w.Weights[rank] / slowdowns[rank]
		}
		w.adopt(speeds)
		w.rebalancer.Moved(0)
	}
}

// adopt leaves every rank a little, so that its speed stays known.
func (w *RankWeights) adopt(speeds []float64) {
	floor, sum := slices.Max(speeds)/1000, 0.0
	for rank := range speeds {
		speeds[rank] = max(speeds[rank], floor)
		sum += speeds[rank]
	}
	for rank := range speeds {
		speeds[rank] /= sum
	}
	w.Weights = speeds
	w.Moves++
}
