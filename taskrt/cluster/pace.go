package cluster

import "slices"

// Pace turns the times that all ranks have told one another into the weights of a cut.
// Every rank has the same times, and so the same weights. It reads no clock.
type Pace struct {
	// Weights sum to 1. The slice is replaced, never changed.
	Weights []float64
	// Moves counts its replacements.
	Moves int

	// predicted is the seconds that each rank would need for all the calls seen so far.
	predicted []float64
	// work and seconds are each rank's in recent laps, of which the older count less.
	work, seconds []float64
}

// NewPace returns even weights.
func NewPace(ranks int) *Pace {
	return &Pace{
		Weights: slices.Repeat([]float64{1 / float64(ranks)}, ranks), predicted: make([]float64, ranks),
		work: make([]float64, ranks), seconds: make([]float64, ranks),
	}
}

const (
	// Samples of one kernel on equal cores differ by about a tenth, and short ones by far more.
	leastPredictedGain, leastPredictedLoss = 0.15, 100e-6
	// A new cut moves rows and may need new memory, which must be repaid soon.
	leastGain, leastSecondsLost = 0.08, 0.01
	fading                      = 0.75
)

// Predict takes the seconds that each rank expects for all of a new call.
func (p *Pace) Predict(seconds []float64) {
	speeds := make([]float64, len(seconds))
	for rank, s := range seconds {
		p.predicted[rank] += s
		speeds[rank] = 1 / max(p.predicted[rank], 1e-12)
	}
	// Real work says more than a sample, unless the new call outweighs it.
	if gain := p.gain(speeds); gain > leastPredictedGain && gain*slices.Max(seconds) > leastPredictedLoss && slices.Max(seconds) > slices.Max(p.seconds) {
		p.adopt(speeds)
	}
}

// Observe takes each rank's work in a lap, and the seconds that it was busy.
func (p *Pace) Observe(work, seconds []float64) {
	speeds := make([]float64, len(work))
	for rank := range speeds {
		p.work[rank], p.seconds[rank] = float64(fading*p.work[rank])+work[rank], float64(fading*p.seconds[rank])+seconds[rank]
		if p.work[rank] == 0 || p.seconds[rank] == 0 {
			return
		}
		speeds[rank] = p.work[rank] / p.seconds[rank]
	}
	if gain := p.gain(speeds); gain > leastGain && gain*slices.Max(p.seconds) > leastSecondsLost {
		p.adopt(speeds)
	}
}

// gain returns the fraction of the time that weights in proportion to speeds would save.
func (p *Pace) gain(speeds []float64) float64 {
	var sum, slowest float64
	for rank, speed := range speeds {
		sum, slowest = sum+speed, max(slowest, p.Weights[rank]/speed)
	}
	return 1 - 1/sum/slowest
}

// adopt leaves every rank a little, so that its speed stays known.
func (p *Pace) adopt(speeds []float64) {
	least, sum := slices.Max(speeds)/1000, 0.0
	for rank := range speeds {
		speeds[rank] = max(speeds[rank], least)
		sum += speeds[rank]
	}
	for rank := range speeds {
		speeds[rank] /= sum
	}
	p.Weights = speeds
	p.Moves++
}
