package sched

import (
	"math"
	"sync"
	"time"
)

// chains is dep. Tasks leave in the order in which they became ready, and each
// stays on the device that released it, unless that has more than it can start
// while another has nothing.
type chains struct {
	*topology

	_      [cacheLine]byte
	mu     sync.Mutex
	mask   deviceMask
	pushed uint64
	free   queue   // tasks that start a chain
	bound  []queue // by device index
	_      [cacheLine]byte
}

func newChains(m Machine) Policy {
	top := newTopology(m)
	return &chains{topology: top, bound: make([]queue, len(top.devices))}
}

func (p *chains) Push(_ time.Duration, t Task, from int) (wake int) {
	c, priority := p.classOf(t), t.Priority()
	home := p.home(t, c, from)
	c.prefetchIfSure(t)
	into := &p.free
	if home != nil {
		into = &p.bound[home.index]
	}
	p.mu.Lock()
	p.pushed++
	into.push(c, priority, ranked{t, p.pushed})
	wake = Any
	if home != nil && len(home.workers) == 1 && !p.overloaded(home) {
		wake = home.workers[0]
	}
	p.updateMask()
	p.mu.Unlock()
	return wake
}

// home returns the device of the task's chain, or nil if it starts one.
func (p *chains) home(t Task, c *class, from int) (home *device) {
	if len(c.devices) == 1 {
		return c.devices[0]
	}
	if from != None && c.able[p.deviceOf[from].index] {
		return p.deviceOf[from]
	}
	// A task whose predecessor ended before it was submitted has no releaser, but
	// its inputs show where the chain is. Those on the host show nothing, since
	// all data starts there.
	lowest := int64(math.MaxInt64)
	for _, d := range c.devices {
		if bytes := t.Missing(d.id).Bytes; bytes < lowest {
			home, lowest = d, bytes
		} else if bytes == lowest {
			home = nil
		}
	}
	if home != nil && home.id == CPU {
		return nil
	}
	return home
}

func (p *chains) overloaded(d *device) bool { return p.bound[d.index].size > len(d.workers) }

func (p *chains) updateMask() {
	deviceBits := p.free.deviceBits
	for _, d := range p.devices {
		if q := &p.bound[d.index]; p.overloaded(d) {
			deviceBits |= q.deviceBits
		} else if q.size > 0 {
			deviceBits |= d.bit()
		}
	}
	p.mask.set(deviceBits)
}

func (p *chains) Pop(_ time.Duration, worker int) (t Task) {
	d := p.deviceOf[worker]
	if !p.mask.hasWork(d) {
		return nil
	}
	p.mu.Lock()
	var best *classQueue
	var source *queue
	consider := func(q *queue) {
		if l := q.first(d, oldest); l.precedes(best, oldest) {
			best, source = l, q
		}
	}
	consider(&p.bound[d.index])
	consider(&p.free)
	if best == nil {
		for _, other := range p.devices {
			if p.overloaded(other) {
				consider(&p.bound[other.index])
			}
		}
	}
	if best != nil {
		t = source.take(best, oldest)
		p.updateMask()
	}
	p.mu.Unlock()
	return t
}
