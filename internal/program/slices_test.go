package program

import (
	"math"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/region"
)

// timedItems is a kernel that only reports how long its items would take.
type timedItems func(item [3]int) time.Duration

func (timedItems) Via() string { return "c" }

func (k timedItems) Run(l *devices.Launch) (took time.Duration, _ error) {
	for i := l.Range.Lo[0]; i < l.Range.Hi[0]; i++ {
		for j := l.Range.Lo[1]; j < l.Range.Hi[1]; j++ {
			for m := l.Range.Lo[2]; m < l.Range.Hi[2]; m++ {
				took += k([3]int{i, j, m})
			}
		}
	}
	return took, nil
}

func TestSlicesKeepTheOrderOfTheItems(t *testing.T) {
	box := region.Box{Lo: [3]int{1, 2, 3}, Hi: [3]int{8, 13, 40}}
	for _, each := range []time.Duration{0, time.Microsecond, 100 * time.Microsecond, time.Millisecond, time.Second} {
		for _, step := range []int{1, vectorItems} {
			next, shape := 0, box.Shape()
			s := slicer{last: 2, step: step, kernel: timedItems(func(item [3]int) time.Duration {
				if want := [3]int{1 + next/shape[2]/shape[1], 2 + next/shape[2]%shape[1], 3 + next%shape[2]}; item != want {
					t.Fatalf("items of %v: ran %v in place of %v", each, item, want)
				}
				next++
				return each
			})}
			if err := s.run(box, 0); err != nil || next != box.Size() || s.busy != each*time.Duration(next) {
				t.Errorf("items of %v: ran %d of %d in %v: %v", each, next, box.Size(), s.busy, err)
			}
		}
	}
}

func TestSlicesEndSoonAfterACancellation(t *testing.T) {
	for _, each := range []time.Duration{10 * time.Microsecond, 3 * time.Millisecond, time.Second} {
		var stop atomic.Bool
		var now time.Duration
		const cancelledAt = 2 * time.Second
		s := slicer{launch: devices.Launch{Stop: &stop}, step: 1, kernel: timedItems(func([3]int) time.Duration {
			if now += each; now >= cancelledAt {
				stop.Store(true)
			}
			return each
		})}
		err := s.run(region.Whole([3]int{math.MaxInt32, 1, 1}), 0)
		if err == nil || now-cancelledAt > 50*time.Millisecond {
			t.Errorf("items of %v: stopped after %v: %v", each, now, err)
		}
	}
}
