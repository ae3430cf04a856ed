package profile

import (
	"math"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// remembered is how many of a footprint's latest samples make its estimate.
	// A lasting change shows after half as many.
	remembered = 16
	// calibrating is how many samples an estimate needs, the dropped first included.
	calibrating = 4
	// surprise is how many times faster than expected a run must be to cast
	// doubt on a model. Slow runs cast none: a busy machine makes many.
	surprise = 8
)

// history is the timings of one footprint. Footprint never changes, and the
// rest, but for the atomic fields, is guarded by the lock of its Timings.
type history struct {
	footprint Footprint
	// estimate is in nanoseconds, and 0 while calibrating.
	estimate atomic.Int64
	// doubted withholds the estimate, so that a scheduler sends another sample.
	doubted atomic.Bool
	// settled says that the estimate is worth only an occasional check.
	settled atomic.Bool
	asked   atomic.Bool

	_ [64]byte // keeps observers off the line that predictions read

	count  int64
	recent []time.Duration // the oldest first
	// seen is the tick of the latest sample.
	seen int64
	// unused counts the processes that asked for the estimate and did not test it.
	unused int
	// accounted says that this process has had its effect on unused.
	accounted bool
	// suspect is what the latest sample fell below, if it was a surprise.
	suspect time.Duration
	// announced is the mean that the regressions were last told of.
	announced float64
	anchored  bool
}

// add records a sample, and reports whether it proved the earlier ones wrong.
func (h *history) add(took time.Duration) (overturned bool) {
	suspect := h.suspect
	h.suspect = 0
	switch {
	case h.count == 1:
		// The first run pays for cold caches and late compiling. It stands in
		// until now because some footprints never come again.
		h.recent = h.recent[:0]
	case took < suspect:
		h.recent = slices.Delete(h.recent, 0, len(h.recent)-1)
		h.count, overturned = 2, true
	case h.count >= calibrating:
		if bar := slices.Min(h.recent) / surprise; took < bar {
			h.suspect = bar
		}
	}
	if len(h.recent) == remembered {
		h.recent = slices.Delete(h.recent, 0, 1)
	}
	h.recent = append(h.recent, took)
	h.count++
	if !h.accounted {
		h.unused, h.accounted = 0, true
	}
	setFlag(&h.doubted, h.suspect > 0)
	setFlag(&h.settled, h.suspect == 0 && len(h.recent) == remembered)
	return overturned
}

// publish makes the estimate that of the samples, and returns their mean.
func (h *history) publish() (mean float64) {
	mean, _ = h.moments()
	var estimate int64
	if h.count >= calibrating {
		estimate = int64(math.Round(mean))
	}
	h.estimate.Store(estimate)
	return mean
}

// moments returns the mean and the standard deviation in nanoseconds of the
// samples that are not outliers. The median says which those are, since one
// outlier would drag a mean along.
func (h *history) moments() (mean, deviation float64) {
	var sampleSpace, distanceSpace [remembered]time.Duration
	samples, distances := append(sampleSpace[:0], h.recent...), distanceSpace[:0]
	centre := lowerMedian(samples)
	for _, s := range samples {
		distances = append(distances, (s - centre).Abs())
	}
	// 4.5 median distances are three deviations of a normal distribution.
	band := max(0.5*float64(centre), 4.5*float64(lowerMedian(distances)))
	var n, sum, squares float64
	for _, s := range samples {
		if d := float64(s - centre); math.Abs(d) <= band {
			n, sum, squares = n+1, sum+d, squares+d*d
		}
	}
	return float64(centre) + sum/n, math.Sqrt(max(0, squares-sum*sum/n) / max(1, n-1))
}

func lowerMedian(values []time.Duration) time.Duration {
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

// setFlag spares the readers' caches a write that changes nothing.
func setFlag(flag *atomic.Bool, to bool) {
	if flag.Load() != to {
		flag.Store(to)
	}
}

// maxFootprints bounds the histories of one model.
const (
	maxFootprints = 1 << (tableBits - 1)
	tableBits     = 10
)

// historyTable is a hash table that is read without a lock. It is at most half
// full, and nothing leaves it: to forget is to make a new table.
type historyTable [1 << tableBits]atomic.Pointer[history]

// slot returns where the footprint is, or else where it would go.
func (t *historyTable) slot(f *Footprint) (*atomic.Pointer[history], *history) {
	const odd = 0x9e3779b97f4a7c15
	hash := f.Shapes ^ uint64(f.Bytes)*odd
	for _, term := range &f.Terms {
		if term != 0 { // which also makes both zeros hash alike
			hash = (hash ^ hash>>32 ^ math.Float64bits(term)) * odd
		}
	}
	for i := (hash ^ hash>>32) * odd >> (64 - tableBits); ; i++ {
		slot := &t[i%uint64(len(t))]
		if h := slot.Load(); h == nil || h.footprint == *f {
			return slot, h
		}
	}
}
