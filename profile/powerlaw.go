package profile

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// powerLaw is the curve constant + scale·(bytes/largest)^exponent.
type powerLaw struct {
	constant, scale, exponent float64
	smallest, largest         float64
}

// furthest is how many times beyond what was measured a curve is believed.
const furthest = 4

func (c powerLaw) at(f Footprint) float64 {
	return c.constant + c.scale*math.Pow(float64(f.Bytes)/c.largest, c.exponent)
}

func (c powerLaw) covers(f Footprint) bool {
	bytes, beyond := float64(f.Bytes), min(furthest, c.largest/c.smallest)
	return bytes >= c.smallest/beyond && bytes <= c.largest*beyond
}

func (c powerLaw) String() string {
	return fmt.Sprintf("%.3g s + %.3g s × bytes^%.2f", c.constant/1e9, c.scale/1e9/math.Pow(c.largest, c.exponent), c.exponent)
}

// fitPowerLaw searches for the exponent; given that, the rest is a straight line.
func fitPowerLaw(points []point) curve {
	n := len(points)
	sizes, times, weights, powers := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
	var total float64
	for i, p := range points {
		sizes[i], times[i], weights[i] = float64(p.Bytes), p.time, 1/(p.time*p.time)
		total += weights[i]
	}
	for i := range weights {
		weights[i] *= float64(n) / total // gonum takes weights for counts
	}
	smallest, largest := slices.Min(sizes), slices.Max(sizes)
	if smallest > 0.9*largest || len(slices.Compact(slices.Sorted(slices.Values(sizes)))) < 3 {
		return nil
	}
	logs := make([]float64, n)
	for i, size := range sizes {
		logs[i] = math.Log(size / largest)
	}
	with := func(exponent float64) (c powerLaw, squares float64) {
		c = powerLaw{exponent: exponent, smallest: smallest, largest: largest}
		for i := range powers {
			powers[i] = math.Exp(exponent * logs[i])
		}
		c.constant, c.scale = stat.LinearRegression(powers, times, weights, false)
		if c.constant < 0 {
			c.constant, c.scale = stat.LinearRegression(powers, times, weights, true)
		} else if !(c.scale > 0) {
			c.constant, c.scale = stat.Mean(times, weights), 0
		}
		for i, power := range powers {
			miss := (c.constant+c.scale*power)/times[i] - 1
			squares += miss * miss
		}
		return c, squares
	}
	best, least := with(1)
	try := func(exponent float64) {
		if c, squares := with(exponent); squares < least {
			best, least = c, squares
		}
	}
	// A coarse scan first, as the error may have several valleys.
	const coarse, steepest, finest = 0.25, 4, 1e-3
	for exponent := coarse; exponent <= steepest; exponent += coarse {
		try(exponent)
	}
	for step := coarse / 2; step > finest; step /= 2 {
		centre := best.exponent
		try(centre - step)
		try(centre + step)
	}
	return best
}
