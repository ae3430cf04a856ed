package profile

import (
	"math"
	"slices"
	"time"
)

// nearby is the factor within which one footprint may stand in for another.
const nearby = 1.25

// carryOver predicts a footprint from others. A measured neighbour gives the
// level and the fit only the slope, since a fit smooths over the steps that
// caches make.
func (m *Timings) carryOver(f *Footprint) (time.Duration, bool) {
	fits := m.fits.Load()
	nanoseconds, fitted := fits.predict(f)
	if h, ratio := m.neighbour(f); h != nil {
		if there, ok := fits.predict(&h.footprint); ok && fitted {
			ratio = nanoseconds / there
		}
		nanoseconds = float64(h.estimate.Load()) * ratio
	}
	if !(nanoseconds > 0) {
		return 0, false
	}
	return time.Duration(math.Ceil(min(nanoseconds, float64(longestRun)))), true
}

// neighbour returns the anchor nearest to f, if one is nearby, and how many
// times larger f is.
func (m *Timings) neighbour(f *Footprint) (nearest *history, ratio float64) {
	anchors := m.anchors.Load()
	if anchors == nil {
		return nil, 0
	}
	least := nearby
	from, _ := slices.BinarySearchFunc(*anchors, int64(float64(f.Bytes)/nearby), byBytes)
	for _, h := range (*anchors)[from:] {
		if float64(h.footprint.Bytes) > float64(f.Bytes)*nearby {
			break
		}
		if r := sizeRatio(f, &h.footprint); apart(r) <= least && !h.doubted.Load() {
			nearest, ratio, least = h, r, apart(r)
		}
	}
	return nearest, ratio
}

// sizeRatio returns a over b in the quantity in which they differ most.
func sizeRatio(a, b *Footprint) float64 {
	ratio := 1.0
	compare := func(x, y float64) {
		if x != y && apart(x/y) > apart(ratio) {
			ratio = x / y
		}
	}
	compare(float64(a.Bytes), float64(b.Bytes))
	for i := range a.Terms {
		compare(a.Terms[i], b.Terms[i])
	}
	return ratio
}

// apart returns the factor, from 1 up, between two numbers with a ratio.
func apart(ratio float64) float64 {
	if !(ratio > 0) {
		return math.Inf(1)
	}
	return max(ratio, 1/ratio)
}
