package sched

import (
	"sync/atomic"
	"time"
)

// estimate is what a task would cost on a device.
type estimate struct {
	device *device
	Cost
	known bool
}

// usualDevices is how many estimates fit on the stack: a CPU and eight GPUs.
const usualDevices = 9

// minTaskTime is about what the runtime spends on a task. Without this floor,
// tasks that are said to take no time would all pile up on one worker.
const minTaskTime = 200 * time.Nanosecond

func estimateOn(t Task, d *device) estimate {
	cost, known := t.Cost(d.id)
	if !known {
		cost = Cost{}
	}
	cost.Time = max(cost.Time, minTaskTime)
	return estimate{d, cost, known}
}

// appendEstimates asks each able device once, and reports whether all models know.
func appendEstimates(estimates []estimate, t Task, c *class) (_ []estimate, calibrated bool) {
	calibrated = true
	for _, d := range c.devices {
		q := estimateOn(t, d)
		estimates, calibrated = append(estimates, q), calibrated && q.known
	}
	return estimates, calibrated
}

// prober gives a task now and then to a device that seems far too slow for it.
// A model learns only from runs, so one bad first sample would otherwise never be corrected.
type prober struct {
	rng     rng
	devices int
	kinds   registry[string, []skipCount] // by device index
}

// skipCount counts how often one device was passed over for one kind of task.
type skipCount struct {
	// skips counts the tasks that went elsewhere since the device last had one.
	skips  atomic.Int64
	probes atomic.Int32
}

const (
	// farSlower is the ratio of times from which a device may never be chosen.
	farSlower = 4
	// minSkips keeps probes out of small graphs, whose end one would delay.
	minSkips = 256
	// Of tasks shorter than shortTask, one in shortStride is counted, with that weight, so that cores
	// seldom contend for the counter.
	shortTask   = 20 * time.Microsecond
	shortStride = 16
)

func newProber(m Machine, top *topology) *prober {
	return &prober{rng: newRNG(m), devices: len(top.devices)}
}

// divert takes the index of the winning estimate, and returns that of the one to use.
// A device that is r times slower is probed after r tasks, when the others have
// done as much work as the probe is expected to take; then after twice as many,
// and so on.
func (p *prober) divert(t Task, from int, estimates []estimate, winner int) int {
	fastest, slowest := estimates[0].Time, estimates[0].Time
	for _, q := range estimates[1:] {
		fastest, slowest = min(fastest, q.Time), max(slowest, q.Time)
	}
	if slowest/farSlower < fastest {
		return winner
	}
	var weight int64 = 1
	if estimates[winner].Time < shortTask {
		if weight = shortStride; p.rng.intN(from, shortStride) != 0 {
			return winner
		}
	}
	counts := *p.kinds.obtain(t.Kind(), func() *[]skipCount { return new(make([]skipCount, p.devices)) })
	for i, q := range estimates {
		ratio, count := int64(q.Time/fastest), &counts[q.device.index]
		switch {
		case ratio < farSlower:
		case i == winner:
			count.skips.Store(0)
		default:
			skips := count.skips.Add(weight)
			if skips>>count.probes.Load() >= max(ratio, minSkips) && count.skips.CompareAndSwap(skips, 0) {
				count.probes.Add(1)
				return i
			}
		}
	}
	return winner
}
