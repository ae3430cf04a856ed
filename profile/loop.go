package profile

import (
	"math"
	"sync"

	"github.com/tandemrt/tandem/internal/program"
)

// LaunchStats sums the launches of calls of one size on one device. Goroutines may share it.
// The zero value is for launches that a Sampler times: it keeps all of them from the model.
type LaunchStats struct {
	// planned is the speed on which the cut rests, and modelled that of the stored model.
	planned, modelled Speed
	converged         bool

	mu            sync.Mutex
	launches      int
	work, seconds float64
	// launchWork is the mean work of a launch, when last there were any.
	launchWork float64
	// slowSeen is set once the model has had a launch beyond transientSlowdown.
	slowSeen bool
}

// transientSlowdown is the factor over a converged model from which a loop's launches are put
// down to a disturbance, such as another process. Sides that share caches slow each other by less.
const transientSlowdown = 1.5

// Add counts a launch, of which a fraction overlapped the other side's, and reports whether it
// should correct the stored model too. A slowdown reaches that as one launch, not as all, so
// that one which passes does no harm and one which lasts is learnt over several runs.
func (s *LaunchStats) Add(work, seconds, overlapped float64) (correctsModel bool) {
	if s == nil {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.launches, s.work, s.seconds = s.launches+1, s.work+work, s.seconds+seconds/s.planned.Stretch(overlapped)
	if s.converged && seconds > transientSlowdown*s.modelled.Seconds(work)*s.modelled.Stretch(overlapped) {
		first := !s.slowSeen
		s.slowSeen = true
		return first
	}
	return s.planned != Speed{}
}

// Take returns the sums, and starts new ones.
func (s *LaunchStats) Take() (launches int, work, seconds float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	launches, work, seconds = s.launches, s.work, s.seconds
	s.launches, s.work, s.seconds = 0, 0, 0
	if launches > 0 {
		s.launchWork = work / float64(launches)
	}
	return launches, work, seconds
}

// slowed returns new stats for launches that take factor times as long as planned. Lost time is
// charged to the work: as a fixed cost, no smaller share would seem to save it.
func (s *LaunchStats) slowed(factor float64) *LaunchStats {
	s.mu.Lock()
	defer s.mu.Unlock()
	speed := s.planned.Times(factor)
	if factor > 1 && s.launchWork > 0 {
		speed.Fixed, speed.PerWork = s.planned.Fixed, speed.PerWork+(factor-1)*s.planned.Fixed/s.launchWork
	}
	return &LaunchStats{planned: speed, modelled: s.modelled, converged: s.converged, slowSeen: s.slowSeen}
}

// LoopSpeeds holds the speeds that a running loop has shown, apart from the stored models.
// The zero value is ready to use. It is for one goroutine.
type LoopSpeeds struct {
	stats map[sizedCall]*LaunchStats
	// order has the keys of stats, so that sums come out the same in every run.
	order []sizedCall
	// slowdown has, by device, the product of the factors that Slow was given.
	slowdown []float64
}

// sizedCall stands for a kernel's calls of about one size on one device.
type sizedCall struct {
	kernel       *program.Kernel
	inOrder      bool
	size, device int
}

func sizedCallOf(b *program.Bound, device int) sizedCall {
	return sizedCall{b.Kernel, b.InOrder, math.Ilogb(b.Work), device}
}

// Watch returns the stats for a call's launches on a device, or nil if its speed is not known.
func (l *LoopSpeeds) Watch(m Models, b *program.Bound, device int) *LaunchStats {
	key := sizedCallOf(b, device)
	if s := l.stats[key]; s != nil {
		return s
	}
	modelled, known := m.Speed(b, device)
	if !known {
		return nil
	}
	if l.stats == nil {
		l.stats = map[sizedCall]*LaunchStats{}
	}
	s := &LaunchStats{planned: l.unwatched(modelled, device), modelled: modelled, converged: m.Converged(b, device)}
	l.stats[key], l.order = s, append(l.order, key)
	return s
}

// unwatched returns the speed of a call that the loop has not made yet.
func (l *LoopSpeeds) unwatched(modelled Speed, device int) Speed {
	if l.slowdown != nil && l.slowdown[device] > transientSlowdown {
		return modelled.Times(l.slowdown[device])
	}
	return modelled
}

// Ratios returns each device's time over the planned one since the last call, or 0 if it ran nothing.
func (l *LoopSpeeds) Ratios(devices int) []float64 {
	took, planned := make([]float64, devices), make([]float64, devices)
	for _, key := range l.order {
		s := l.stats[key]
		launches, work, seconds := s.Take()
		took[key.device] += seconds
		planned[key.device] += float64(launches)*s.planned.Fixed + work*s.planned.PerWork
	}
	for d := range took {
		took[d] /= max(planned[d], 1e-12)
	}
	return took
}

// Slow takes each device to need so many times as long as planned. Launches that were
// submitted before no longer count.
func (l *LoopSpeeds) Slow(factors []float64) {
	for key, s := range l.stats {
		l.stats[key] = s.slowed(factors[key.device])
	}
	for d, factor := range factors {
		if d == len(l.slowdown) {
			l.slowdown = append(l.slowdown, 1)
		}
		l.slowdown[d] *= factor
	}
}

// Over returns models with the loop's speeds in place of their own.
func (l *LoopSpeeds) Over(m Models) Models { return loopModels{m, l} }

type loopModels struct {
	Models
	loop *LoopSpeeds
}

func (m loopModels) Speed(b *program.Bound, device int) (Speed, bool) {
	if s := m.loop.stats[sizedCallOf(b, device)]; s != nil {
		return s.planned, true
	}
	speed, known := m.Models.Speed(b, device)
	return m.loop.unwatched(speed, device), known
}
