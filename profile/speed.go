package profile

import (
	"iter"
	"math"
	"slices"
)

// Speed predicts the seconds that a launch of a kernel takes on one worker.
// Work is the translator's count of operations, so that a speed that was
// measured on some of the items holds for any share of them.
type Speed struct {
	Fixed   float64 `json:"fixed_s"`
	PerWork float64 `json:"per_work_s"`
	// Interference is the fraction by which a launch takes longer while the other side, the
	// CPU or the accelerators, computes too.
	Interference float64 `json:"crowding,omitempty"`
	// Jitter is the fraction by which a launch is off its predicted time, in the mean.
	Jitter float64 `json:"jitter,omitempty"`
}

// Seconds returns the time of a launch.
func (s Speed) Seconds(work float64) float64 { return s.Fixed + work*s.PerWork }

// Stretch returns the factor on the time of a launch of which a fraction overlaps the other side's.
func (s Speed) Stretch(overlapped float64) float64 { return 1 + s.Interference*overlapped }

// Awaited returns the factor on the time of a launch that must end together with one on
// another device. The later of two normal times comes 0.7 mean deviations after their mean.
func (s Speed) Awaited() float64 { return 1 + 0.7*s.Jitter }

// Times returns the speed of a device that takes so many times as long.
func (s Speed) Times(factor float64) Speed {
	s.Fixed, s.PerWork = s.Fixed*factor, s.PerWork*factor
	return s
}

// Speeds is the model of a range kernel on a device. It has a speed for each
// size of call, since caches and idle lanes make large and small calls differ.
// Goroutines may share it.
type Speeds struct{ guarded[sizedSpeeds] }

type sizedSpeeds []sizedSpeed

type sizedSpeed struct {
	CallWork float64 `json:"call_work"`
	Speed
	Samples int `json:"samples"`
	// Unused counts the plans that consulted the speed since the device last ran
	// such a call.
	Unused int `json:"unused"`
}

func (all sizedSpeeds) check() error {
	if slices.ContainsFunc(all, func(s sizedSpeed) bool {
		return !(s.CallWork > 0 && s.Fixed >= 0 && s.PerWork > 0 && s.Interference >= 0 && s.Jitter >= 0)
	}) {
		return errImpossible
	}
	return nil
}

// speeds returns the model of the kernel with a name and a digest on a device.
func (s *Store) speeds(name, code, device string) *Speeds {
	return open[Speeds](s, Key{Kind: "speed", Name: name, Code: code, Device: device})
}

// reach is the factor by which a call's work may differ from that of a speed.
const reach = 2.5

func (m *Speeds) nearest(callWork float64) *sizedSpeed {
	var best *sizedSpeed
	least := math.Log(reach)
	for i := range m.state {
		if distance := math.Abs(math.Log(callWork / m.state[i].CallWork)); distance <= least {
			best, least = &m.state[i], distance
		}
	}
	return best
}

// For returns the speed in calls of about the given work, if it is known.
func (m *Speeds) For(callWork float64) (Speed, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.nearest(callWork); s != nil {
		return s.Speed, true
	}
	return Speed{}, false
}

// Converged reports whether several real launches have corrected the speed.
func (m *Speeds) Converged(callWork float64) bool {
	const several = 8
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.nearest(callWork)
	return s != nil && s.Samples >= several
}

// All yields the work of each size of call that is known, and its speed.
func (m *Speeds) All() iter.Seq2[float64, Speed] {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := slices.Clone(m.state)
	return func(yield func(float64, Speed) bool) {
		for _, s := range all {
			if !yield(s.CallWork, s.Speed) {
				return
			}
		}
	}
}

// Age records that a plan rests on the speed, and reports whether it is time
// to measure it again. A device that was once measured too slow gets no work
// that would correct its model, so a speed that real runs do not confirm is
// measured again after 4 plans, after 16, and so on.
func (m *Speeds) Age(callWork float64) (resample bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.nearest(callWork)
	if s == nil {
		return true
	}
	// Interference that keeps the planner from a split would never be corrected, so it fades.
	const kept = 0.98
	s.Unused, s.Interference = s.Unused+1, s.Interference*kept
	m.dirty = true
	n := s.Unused
	for n >= 16 && n%4 == 0 {
		n /= 4
	}
	return n == 4
}

// Set records the result of a profiling run.
func (m *Speeds) Set(callWork float64, speed Speed) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dirty = true
	if s := m.nearest(callWork); s != nil {
		s.CallWork, s.Speed, s.Samples = callWork, speed, 1
		return
	}
	m.state = append(m.state, sizedSpeed{CallWork: callWork, Speed: speed, Samples: 1})
}

// Observe corrects the model by a launch that did some of a call's work for real, and
// of which a fraction overlapped the other side's.
func (m *Speeds) Observe(callWork, work, seconds, overlapped float64) {
	if !(work > 0 && seconds > 0) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dirty = true
	s := m.nearest(callWork)
	if s == nil {
		m.state = append(m.state, sizedSpeed{CallWork: callWork, Speed: Speed{PerWork: seconds / work}, Samples: 1})
		return
	}
	s.Samples, s.Unused = min(s.Samples+1, math.MaxInt32), 0
	before := s.Stretch(overlapped)
	ratio := seconds / (s.Seconds(work) * before)
	factor := correction(ratio, seconds, s.Samples)
	// A greater error is an outlier, or a change of speed.
	const maxJitter, remembered = 0.25, 16
	s.Jitter += (min(math.Abs(math.Log(ratio)), maxJitter) - s.Jitter) / remembered
	// Most of the error of such a launch is put down to that. Launches of the other
	// kind put right what was not.
	const blamed, maxInterference = 0.75, 2
	s.Interference = min(max(s.Stretch(1)*math.Pow(factor, blamed*overlapped)-1, 0), maxInterference)
	s.Speed = s.Times(factor * before / s.Stretch(overlapped))
}

// correction returns the factor by which to scale a model whose n-th sample was
// ratio times its prediction. The first samples weigh alike. Later ones follow drift over
// eight samples, or a quarter of a second if that is longer. One slow sample can do only so much, because a
// busy machine delays a run far more often than anything hastens it.
func correction(ratio, seconds float64, n int) float64 {
	const samples, span, slowest = 8, 0.25, 2
	return math.Pow(min(ratio, slowest), max(1/float64(n), min(1.0/samples, seconds/span)))
}
