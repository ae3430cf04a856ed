package profile

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Footprint is what the time of a task depends on, besides its code and device.
type Footprint struct {
	// Shapes is a hash of the shapes of the arguments.
	Shapes uint64 `json:"shapes"`
	// Bytes is their total size.
	Bytes int64 `json:"bytes"`
	// Terms are the user's: numbers in which the time is linear, such as m·n·k.
	// If all are zero, the time is taken to follow a power of Bytes.
	Terms [4]float64 `json:"terms,omitzero"`
}

func (f *Footprint) hasTerms() bool { return f.Terms != [4]float64{} }

func (f *Footprint) valid() bool {
	return f.Bytes >= 0 && !slices.ContainsFunc(f.Terms[:], func(t float64) bool { return math.IsNaN(t) || math.IsInf(t, 0) })
}

// Timings is the model of a whole task on a device. It learns from real runs: a
// history for each footprint, and regressions over those for footprints that
// have none. Goroutines may share it.
type Timings struct {
	table atomic.Pointer[historyTable]
	// anchors holds the calibrated sources, by Bytes. It is replaced, never changed.
	anchors atomic.Pointer[[]*history]
	fits    atomic.Pointer[fits]
	// stale asks the next prediction that needs the fits to make them again.
	stale atomic.Bool

	_ [64]byte // keeps observers off the line that predictions read

	mu        sync.Mutex
	histories []*history
	// tick counts the samples.
	tick int64
	// trustedSince is the tick of the last sample that proved the model wrong.
	// Only histories seen since are sources, which speak for other footprints.
	trustedSince int64
	// news counts the histories that are new or have moved since the last fit.
	news  int
	dirty bool
}

// timings returns the model of the task with a name and a digest on a device.
// Keep it: finding it takes the store's lock.
func (s *Store) timings(name, code, device string) *Timings {
	return open[Timings](s, Key{Kind: "timings", Name: name, Code: code, Device: device})
}

func (m *Timings) find(f *Footprint) (h *history) {
	if table := m.table.Load(); table != nil {
		_, h = table.slot(f)
	}
	return h
}

// Predict returns the time of a run, or false if the model needs samples first.
// It never waits, and for a footprint that is calibrated it allocates nothing.
func (m *Timings) Predict(f Footprint) (time.Duration, bool) {
	if h := m.find(&f); h != nil {
		if estimate := h.estimate.Load(); estimate > 0 {
			setFlag(&h.asked, true)
			return time.Duration(estimate), !h.doubted.Load()
		}
	}
	if m.stale.Load() && m.mu.TryLock() {
		m.refit()
		m.mu.Unlock()
	}
	return m.carryOver(&f)
}

// Mean is Predict for an account of what has run: any timing will do, if there is no better.
func (m *Timings) Mean(f Footprint) (time.Duration, bool) {
	if took, known := m.Predict(f); known {
		return took, true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if h := m.find(&f); h != nil && len(h.recent) > 0 {
		mean, _ := h.moments()
		return time.Duration(mean), true
	}
	return 0, false
}

const (
	// alwaysTimed is a run of which timing and observing take about a hundredth.
	alwaysTimed = 32 * time.Microsecond
	// rarestTiming keeps the model of the shortest tasks following drift.
	rarestTiming = 128
)

// Due reports whether a run is worth timing. All are, but those of short tasks
// that are well known: the shorter, the more rarely.
func (m *Timings) Due(f Footprint) bool {
	h := m.find(&f)
	if h == nil || !h.settled.Load() {
		return true
	}
	estimate := time.Duration(h.estimate.Load())
	return estimate >= alwaysTimed || rand.N(alwaysTimed) < max(estimate, alwaysTimed/rarestTiming)
}

// longestRun keeps sums of timings far from overflow.
const longestRun = 365 * 24 * time.Hour

// Observe records a run. It never waits: of samples that come at the same
// moment, it may keep only one.
func (m *Timings) Observe(f Footprint, took time.Duration) {
	if took < 0 || !f.valid() || !m.mu.TryLock() {
		return
	}
	defer m.mu.Unlock()
	took = min(max(took, 1), longestRun)
	m.tick++
	m.dirty = true

	h := m.find(&f)
	if h == nil {
		h = &history{footprint: f}
		m.keep(h)
	}
	wrong := false
	if h.count < calibrating {
		expected, known := m.carryOver(&f)
		wrong = known && took < expected/surprise
	}
	if overturned := h.add(took); overturned || wrong {
		m.distrust()
	}
	h.seen = m.tick
	m.announce(h)
}

// keep adds a history. If there are too many, those least recently seen go.
func (m *Timings) keep(h *history) {
	if len(m.histories) == maxFootprints {
		slices.SortFunc(m.histories, func(a, b *history) int { return cmp.Compare(a.seen, b.seen) })
		m.histories = slices.Delete(m.histories, 0, maxFootprints/4)
		m.index()
	} else if m.table.Load() == nil {
		m.index()
	}
	m.histories = append(m.histories, h)
	slot, _ := m.table.Load().slot(&h.footprint)
	slot.Store(h)
}

// index makes the table and the anchors from the histories.
func (m *Timings) index() {
	table := new(historyTable)
	var anchors []*history
	for _, h := range m.histories {
		slot, _ := table.slot(&h.footprint)
		slot.Store(h)
		if h.anchored = h.count >= calibrating && h.seen >= m.trustedSince; h.anchored {
			anchors = append(anchors, h)
		}
	}
	slices.SortFunc(anchors, func(a, b *history) int { return byBytes(a, b.footprint.Bytes) })
	m.table.Store(table)
	m.anchors.Store(&anchors)
}

func byBytes(h *history, bytes int64) int { return cmp.Compare(h.footprint.Bytes, bytes) }

// distrust stops what was measured so far from speaking for other footprints,
// until it is measured again.
func (m *Timings) distrust() {
	m.trustedSince = m.tick
	for _, h := range m.histories {
		h.anchored, h.announced = false, 0
	}
	m.anchors.Store(new([]*history))
	m.fits.Store(nil)
}

// announce passes a history's new sample on to the predictions.
func (m *Timings) announce(h *history) {
	mean := h.publish()
	const noticeable = 0.1
	news := math.Abs(mean-h.announced) > noticeable*mean
	if h.count >= calibrating && !h.anchored {
		h.anchored, news = true, true
		anchors := *m.anchors.Load()
		at, _ := slices.BinarySearchFunc(anchors, h.footprint.Bytes, byBytes)
		m.anchors.Store(new(slices.Concat(anchors[:at], []*history{h}, anchors[at:])))
	}
	if !news {
		return
	}
	h.announced = mean
	// A fit costs more the more it rests on, and one more point changes it less.
	m.news++
	if last := m.fits.Load(); last == nil || m.news > last.sources/4 {
		setFlag(&m.stale, true)
	}
}

func (m *Timings) refit() {
	var points []point
	for _, h := range m.histories {
		if h.seen >= m.trustedSince {
			mean, _ := h.moments()
			points = append(points, point{h.footprint, mean, h.count >= calibrating})
		}
	}
	m.fits.Store(fitAll(points))
	m.news = 0
	m.stale.Store(false)
}
