package profile

import (
	"sync"
	"time"
)

// overlapTracker tells for how much of a launch the other side computed too: an accelerator
// beside the CPU, or the CPU beside an accelerator. They may share caches, memory or
// power, and so slow each other. The nil tracker is for a machine with only the CPU.
type overlapTracker struct {
	mu    sync.Mutex
	sides [2]struct {
		running int
		// busy is the time, up to since, for which any launch ran.
		busy  time.Duration
		since time.Time
	}
}

// launchStart is a launch that has begun.
type launchStart struct {
	at     time.Time
	side   int
	others time.Duration
}

func (o *overlapTracker) begin(device int) launchStart {
	side := min(device, 1)
	return launchStart{time.Now(), side, o.count(side, 1)}
}

// end returns the time of a launch, and the fraction of it in which the other side computed.
func (o *overlapTracker) end(start launchStart) (elapsed time.Duration, overlapped float64) {
	others := o.count(start.side, -1) - start.others
	elapsed = time.Since(start.at)
	return elapsed, min(1, float64(others)/float64(max(elapsed, 1)))
}

// count changes the number of a side's launches, and returns the other's busy time.
func (o *overlapTracker) count(side, change int) time.Duration {
	if o == nil {
		return 0
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	now := time.Now()
	for i := range o.sides {
		if each := &o.sides[i]; each.running > 0 {
			each.busy += now.Sub(each.since)
		}
		o.sides[i].since = now
	}
	o.sides[side].running += change
	return o.sides[1-side].busy
}
