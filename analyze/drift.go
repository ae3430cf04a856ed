package analyze

import (
	"math"
	"slices"
	"time"
)

// Drift tells when the devices of a running loop have strayed from the speeds that it
// was planned for. The zero value is ready to use.
type Drift struct {
	latest, confirmed []float64
	// unrest rises by one with each new plan, and falls with each lap that needs none.
	unrest float64
	// planning is what the last new plan took.
	planning time.Duration
}

const (
	// shortestLap outlasts the usual stall of a busy machine.
	shortestLap = 4 * time.Millisecond
	// leastMove is what a new plan and the new buffers cost at the least.
	leastMove = 2 * time.Millisecond
)

// Lap returns for how long the devices should be watched at a time. Speeds that keep
// changing are noise, which longer laps average out.
func (d *Drift) Lap() time.Duration {
	return time.Duration(float64(shortestLap) * math.Exp2(d.unrest))
}

// Observe takes each device's time over the planned one, for a lap, or 0 if it ran
// nothing. It reports whether to plan again, given the seconds that the loop has to go.
func (d *Drift) Observe(ratios []float64, left float64) bool {
	if d.latest == nil {
		d.latest, d.confirmed = slices.Repeat([]float64{1}, len(ratios)), slices.Repeat([]float64{1}, len(ratios))
	}
	for device, ratio := range ratios {
		if ratio > 0 {
			// Only what shows twice in a row counts, and the lesser of the two.
			earlier := d.latest[device]
			d.latest[device], d.confirmed[device] = ratio, max(min(ratio, earlier), min(max(ratio, earlier), 1))
		}
	}
	const slight, calming = 0.05, 0.125
	d.unrest = max(0, d.unrest-calming)
	// Two equal sides that are evened out end sooner by half of their difference. Many
	// changes are soon undone, so that must repay the move several times.
	imbalance := 1 - slices.Min(d.confirmed)/slices.Max(d.confirmed)
	return imbalance > slight && imbalance/2*left > 4*max(leastMove, d.planning).Seconds()
}

// Slowdown returns how many times as long as planned a device is now taken to need.
func (d *Drift) Slowdown(device int) float64 { return d.confirmed[device] }

// Forget drops what was seen of the speeds, which the plan no longer rests on.
func (d *Drift) Forget() { d.latest, d.confirmed = nil, nil }

// Replanned is told how long a new plan took.
func (d *Drift) Replanned(took time.Duration) {
	const mostUnrest = 8
	d.planning, d.unrest = took, min(d.unrest+1, mostUnrest)
}
