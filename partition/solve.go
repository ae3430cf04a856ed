package partition

import (
	"cmp"
	"math"
	"slices"
)

// Cost predicts the seconds that a device needs for a share s > 0 of the items:
// Fixed + s × Whole. Fixed holds launches, latencies and the transfers that any
// share needs; Whole holds the kernel and the transfers that grow with the share.
type Cost struct{ Fixed, Whole float64 }

// At returns the seconds for a share. A device with no share costs nothing.
func (c Cost) At(share float64) float64 {
	if share <= 0 {
		return 0
	}
	return c.Fixed + share*c.Whole
}

// Plus returns the cost of both.
func (c Cost) Plus(other Cost) Cost { return Cost{c.Fixed + other.Fixed, c.Whole + other.Whole} }

// Solve returns the shares, which add up to 1, with which the last device ends
// soonest, and that time. The devices that get a share end together. For one CPU
// and one GPU it reduces to Beta.
func Solve(costs []Cost) (shares []float64, seconds float64) {
	order := make([]int, len(costs))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(costs[a].Fixed, costs[b].Fixed) })

	// A cost of nothing an item would divide by zero; a picosecond does as well.
	rate := func(device int) float64 { return 1 / max(costs[device].Whole, 1e-12) }

	// A device helps if it can start before the others would end.
	seconds = math.Inf(1)
	var rates, headStarts float64
	used := 0
	for _, device := range order {
		if costs[device].Fixed >= seconds {
			break
		}
		rates += rate(device)
		headStarts += costs[device].Fixed * rate(device)
		seconds = (1 + headStarts) / rates
		used++
	}

	shares = make([]float64, len(costs))
	if used == 0 {
		return shares, seconds
	}
	// The fastest device takes what is left, as its own share is the one most
	// sensitive to rounding.
	fastest := slices.MaxFunc(order[:used], func(a, b int) int { return cmp.Compare(rate(a), rate(b)) })
	left := 1.0
	for _, device := range order[:used] {
		if device != fastest {
			shares[device] = min(left, max(0, seconds-costs[device].Fixed)*rate(device))
			left -= shares[device]
		}
	}
	shares[fastest] = left
	return shares, seconds
}

// Cut divides n indices among accelerators with the given shares, in order, and
// returns where each one's indices end; those after the last end are the CPU's.
// Each end is rounded up to a multiple of that accelerator's group.
func Cut(n int, shares []float64, groups []int) []int {
	ends := make([]int, len(shares))
	end, total := 0, 0.0
	for i, share := range shares {
		if total += share; share > 0 {
			end = max(end, roundUp(items(total, n), groups[i], n))
		}
		ends[i] = end
	}
	return ends
}
