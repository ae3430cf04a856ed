package profile

import (
	"slices"
	"testing"

	"github.com/tandemrt/tandem/internal/program"
)

// stored is Models of one kernel on one device.
type stored struct {
	Models
	speeds *Speeds
}

func (s stored) Speed(b *program.Bound, _ int) (Speed, bool) { return s.speeds.For(b.Work) }
func (s stored) Converged(b *program.Bound, _ int) bool      { return s.speeds.Converged(b.Work) }

// loopOn has a stored model that so many launches of a second have confirmed.
type loopOn struct {
	LoopSpeeds
	model stored
	call  *program.Bound
}

func newLoop(confirmed int) *loopOn {
	l := &loopOn{model: stored{speeds: new(Speeds)}, call: &program.Bound{Call: &program.Call{Kernel: new(program.Kernel)}, Work: 1000}}
	l.model.speeds.Set(1000, Speed{PerWork: 1e-3})
	for range confirmed {
		l.model.speeds.Observe(1000, 1000, 1, 0)
	}
	return l
}

// launch does what Profiler.Launch does with a time.
func (l *loopOn) launch(count int, seconds float64) {
	for range count {
		if l.Watch(l.model, l.call, 0).Add(1000, seconds, 0) {
			l.model.speeds.Observe(1000, 1000, seconds, 0)
		}
	}
}

func (l *loopOn) seconds(m Models) float64 {
	speed, _ := m.Speed(l.call, 0)
	return speed.Seconds(1000)
}

func TestASlowdownChangesTheLoopsSpeedAndHardlyTheStoredOne(t *testing.T) {
	l := newLoop(20)
	l.launch(50, 4)
	if ratios := l.Ratios(2); !slices.Equal(ratios, []float64{4, 0}) {
		t.Errorf("the ratios are %v", ratios)
	}
	l.Slow([]float64{4, 1})
	l.launch(500, 4)
	if own, kept := l.seconds(l.Over(l.model)), l.seconds(l.model); own != 4 || kept > 1.1 || !l.model.Converged(l.call, 0) || l.Ratios(1)[0] != 1 {
		t.Errorf("the loop takes a launch for %v s, and the store for %v s", own, kept)
	}
	larger := *l.call
	larger.Work *= 2
	if speed, _ := l.Over(l.model).Speed(&larger, 0); speed.Seconds(1000) < 4 {
		t.Errorf("a call that the loop has not made yet is not slowed: %+v", speed)
	}
}

func TestALoopCorrectsAStoredSpeedThatWasWrong(t *testing.T) {
	for name, c := range map[string]struct {
		confirmed int
		seconds   float64
	}{"a first measurement": {0, 4}, "too slow": {20, 0.25}, "a little too fast": {20, 1.3}} {
		l := newLoop(c.confirmed)
		if l.launch(100, c.seconds); !within(l.seconds(l.model), c.seconds, 0.01) {
			t.Errorf("%s: the store takes a launch for %v s", name, l.seconds(l.model))
		}
	}
}
