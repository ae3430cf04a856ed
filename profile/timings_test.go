package profile

import (
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	us = time.Microsecond
	ms = time.Millisecond
)

func sized(bytes int64) Footprint { return Footprint{Shapes: uint64(bytes) * 31, Bytes: bytes} }

func observe(m *Timings, f Footprint, took time.Duration, times int) {
	for range times {
		m.Observe(f, took)
	}
}

func expectPrediction(t *testing.T, m *Timings, f Footprint, want time.Duration, tolerance float64) {
	t.Helper()
	if got, known := m.Predict(f); !known || !within(float64(got), float64(want), tolerance) {
		t.Errorf("Predict(%+v) = %v, %v; want %v", f, got, known, want)
	}
}

func expectNoPrediction(t *testing.T, m *Timings, f Footprint) {
	t.Helper()
	if got, known := m.Predict(f); known {
		t.Errorf("Predict(%+v) = %v, want none", f, got)
	}
}

// noisy returns a function that disturbs a time by up to 3%.
func noisy() func(time.Duration) time.Duration {
	r := rand.New(rand.NewPCG(1, 2))
	return func(d time.Duration) time.Duration { return time.Duration(float64(d) * (0.97 + 0.06*r.Float64())) }
}

func TestHistoryDropsTheFirstSampleAndNeedsThreeMore(t *testing.T) {
	m, f := new(Timings), sized(1000)
	for _, took := range []time.Duration{14 * ms, 9 * ms, 10 * ms, 11 * ms} {
		expectNoPrediction(t, m, f)
		m.Observe(f, took)
	}
	expectPrediction(t, m, f, 10*ms, 0)
}

func TestShapesOfOneSizeAreKeptApart(t *testing.T) {
	m, tall, wide := new(Timings), Footprint{Shapes: 1, Bytes: 800}, Footprint{Shapes: 2, Bytes: 800}
	observe(m, tall, 30*ms, 4)
	observe(m, wide, ms, 4)
	expectPrediction(t, m, tall, 30*ms, 0)
	expectPrediction(t, m, wide, ms, 0)
}

func TestHistoryResistsOutliers(t *testing.T) {
	m, f, noise := new(Timings), sized(1000), noisy()
	for i := range 100 {
		switch {
		case i%4 == 2:
			m.Observe(f, 400*ms)
		case i == 49:
			m.Observe(f, us)
			continue // it is in doubt until the next sample
		default:
			m.Observe(f, noise(ms))
		}
		if i >= 3 {
			expectPrediction(t, m, f, ms, 0.03)
		}
	}
}

func TestHistoryAveragesTasksThatVary(t *testing.T) {
	m, f := new(Timings), sized(1000)
	for i := range 65 {
		m.Observe(f, time.Duration(1+i*7%16)*ms)
	}
	expectPrediction(t, m, f, 8500*us, 0.01)
}

func TestHistoryFollowsDrift(t *testing.T) {
	m, f, took := new(Timings), sized(1000), ms
	for range 300 {
		took += took / 200
		m.Observe(f, took)
	}
	expectPrediction(t, m, f, took, 0.05)
	observe(m, f, 3*took, 10)
	expectPrediction(t, m, f, 3*took, 0.01)
}

func TestOneFastRunCorrectsTimingsThatWere400TimesTooSlow(t *testing.T) {
	for _, probe := range []Footprint{sized(4_000_000), sized(4_000_008)} {
		m := new(Timings)
		observe(m, sized(4_000_000), 400*ms, 20)
		m.Observe(probe, ms)
		// A scheduler sends samples only for as long as there is no prediction.
		for range 3 {
			if _, known := m.Predict(probe); !known && m.Due(probe) {
				m.Observe(probe, ms)
			}
		}
		expectPrediction(t, m, probe, ms, 0)
		expectPrediction(t, m, sized(4_000_016), ms, 0.001)
	}
}

func TestOneSizeCarriesOverToThoseNearby(t *testing.T) {
	m := new(Timings)
	observe(m, sized(4_000_000), 10*ms, 4)
	expectPrediction(t, m, sized(4_000_008), 10*ms, 0.001)
	expectPrediction(t, m, sized(3_600_000), 9*ms, 0.001)
	expectNoPrediction(t, m, sized(8_000_000))

	withTerm := func(n float64) Footprint { return Footprint{Bytes: 64, Terms: [4]float64{n}} }
	observe(m, withTerm(4_000_000), ms, 4)
	expectPrediction(t, m, withTerm(4_000_008), ms, 0.001)
	expectNoPrediction(t, m, withTerm(8_000_000))
	expectNoPrediction(t, m, sized(64))
}

func cubic(bytes int64) time.Duration {
	return 50*us + time.Duration(0.01*math.Pow(float64(bytes), 1.5))
}

func TestPowerLawWithAConstant(t *testing.T) {
	m, noise := new(Timings), noisy()
	for bytes := int64(1 << 12); bytes <= 1<<22; bytes *= 4 {
		for range 6 {
			m.Observe(sized(bytes), noise(cubic(bytes)))
		}
	}
	for _, bytes := range []int64{2000, 35_000, 600_000, 1 << 23} {
		expectPrediction(t, m, sized(bytes), cubic(bytes), 0.05)
	}
	expectNoPrediction(t, m, sized(1<<26))

	for bytes := int64(1 << 12); bytes <= 1<<22; bytes *= 4 {
		observe(m, sized(bytes), 2*cubic(bytes), remembered)
	}
	expectPrediction(t, m, sized(600_000), 2*cubic(600_000), 0.02)
}

func TestPowerLawFromSizesSeenOnceResistsAnOutlier(t *testing.T) {
	for _, factor := range []float64{400, 3, 0.15} {
		for spoiled := range 9 {
			m, noise := new(Timings), noisy()
			for i := range 9 {
				took := noise(cubic(1 << (13 + i)))
				if i == spoiled {
					took = time.Duration(float64(took) * factor)
				}
				m.Observe(sized(1<<(13+i)), took)
			}
			expectPrediction(t, m, sized(200_000), cubic(200_000), 0.15)
		}
	}
}

func TestAPoorFitIsNotUsed(t *testing.T) {
	m := new(Timings)
	for i := range 12 {
		observe(m, sized(1000<<i), ms<<(i%3), 4)
	}
	expectNoPrediction(t, m, sized(45_000))
	if fit := m.summary().Fit; !strings.Contains(fit, "too poor") {
		t.Errorf("the fit is given as %q", fit)
	}
}

func TestRegressionOnTerms(t *testing.T) {
	// The third term rises in step with the second, and the fourth never changes.
	at := func(m, n, k float64) (Footprint, time.Duration) {
		return Footprint{Bytes: 64, Terms: [4]float64{m * n * k, m * n, 2 * m * n, 1}}, time.Duration(20e3 + 0.1*m*n*k + 5*m*n)
	}
	m, noise := new(Timings), noisy()
	for i := range 12 {
		f, took := at(float64(int(32)<<(i%4)), 256, float64(int(8)<<(2*(i%3))))
		if i == 7 {
			took *= 400
		}
		m.Observe(f, noise(took))
	}
	f, want := at(300, 300, 200)
	expectPrediction(t, m, f, want, 0.05)
	f.Terms[3] = 2
	expectNoPrediction(t, m, f)
	f, _ = at(1e4, 1e4, 1e4)
	expectNoPrediction(t, m, f)
}

func TestFootprintsAreBounded(t *testing.T) {
	m, favourite := new(Timings), Footprint{Shapes: 1, Bytes: 7}
	for i := range int64(5000) {
		m.Observe(sized(100_000+50*i), cubic(100_000+50*i))
		if i%100 == 0 {
			m.Observe(favourite, time.Second)
		}
	}
	if kept := len(m.summary().Rows); kept > maxFootprints {
		t.Errorf("%d footprints are kept", kept)
	}
	expectPrediction(t, m, favourite, time.Second, 0)
	expectPrediction(t, m, sized(340_001), cubic(340_001), 0.02)
}

func TestImpossibleSamplesAreIgnored(t *testing.T) {
	m := new(Timings)
	for _, f := range []Footprint{{Bytes: -1}, {Terms: [4]float64{math.NaN()}}, {Terms: [4]float64{math.Inf(1)}}} {
		observe(m, f, ms, 5)
		expectNoPrediction(t, m, f)
	}
	observe(m, sized(1), -ms, 5)
	if rows := m.summary().Rows; len(rows) > 0 {
		t.Errorf("kept %+v", rows)
	}
	observe(m, Footprint{}, 0, 5) // a coarse clock gives these
	expectPrediction(t, m, Footprint{}, 1, 0)
}

func TestOnlyShortKnownTasksGoUntimed(t *testing.T) {
	m, f := new(Timings), sized(8)
	due := func() (n int) {
		for range 12800 {
			if m.Due(f) {
				n++
			}
		}
		return n
	}
	for _, step := range []struct {
		took               time.Duration
		times, least, most int
	}{{100, 0, 12800, 12800}, {100, 5, 12800, 12800}, {100, 20, 30, 220}, {8 * us, 20, 2800, 3600}, {ms, 20, 12800, 12800}} {
		observe(m, f, step.took, step.times)
		if got := due(); got < step.least || got > step.most {
			t.Errorf("%+v: %d of 12800 runs are due", step, got)
		}
	}
}

func TestTheTaskPathNeitherWaitsNorAllocates(t *testing.T) {
	m, f := new(Timings), sized(8)
	observe(m, f, us, 20)
	if n := testing.AllocsPerRun(100, func() { m.Predict(f); m.Due(f); m.Observe(f, us) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.Observe(f, us)
	expectPrediction(t, m, f, us, 0)
	expectNoPrediction(t, m, sized(800))
}

func TestTimingsAreSharedByGoroutines(t *testing.T) {
	s := NewStore(t.TempDir(), quiet(t))
	m := s.timings("k", "1", "cpu")
	var all sync.WaitGroup
	for worker := range int64(4) {
		all.Go(func() {
			for i := range int64(3000) {
				f := sized(100_000 + 500*((i/5*(1+worker))%900))
				if got, known := m.Predict(f); known && !within(float64(got), float64(cubic(f.Bytes)), 0.15) {
					t.Errorf("Predict(%v) = %v", f.Bytes, got)
				}
				if m.Due(f) {
					m.Observe(f, cubic(f.Bytes))
				}
				if i%1000 == 0 {
					save(t, s)
				}
			}
		})
	}
	all.Wait()
}

func benchTimings(b *testing.B, call func(*Timings, Footprint)) {
	m, f := new(Timings), sized(8)
	observe(m, f, 100, 20)
	b.ReportAllocs()
	for b.Loop() {
		call(m, f)
	}
}

func BenchmarkPredict(b *testing.B) { benchTimings(b, func(m *Timings, f Footprint) { m.Predict(f) }) }
func BenchmarkDue(b *testing.B)     { benchTimings(b, func(m *Timings, f Footprint) { m.Due(f) }) }
func BenchmarkObserve(b *testing.B) {
	benchTimings(b, func(m *Timings, f Footprint) { m.Observe(f, 100) })
}

func BenchmarkEveryFootprintNew(b *testing.B) {
	m := new(Timings)
	for b.Loop() {
		f := sized(1000 + rand.Int64N(1e7))
		m.Predict(f)
		m.Observe(f, time.Duration(f.Bytes))
	}
}
