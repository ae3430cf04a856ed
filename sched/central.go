package sched

import (
	"sync"
	"time"
)

// central is eager and prio: one queue for all workers.
type central struct {
	*topology
	byPriority bool

	_      [cacheLine]byte
	mu     sync.Mutex
	mask   deviceMask
	pushed uint64
	queue  queue
	_      [cacheLine]byte
}

func newEager(m Machine) Policy { return &central{topology: newTopology(m)} }
func newPrio(m Machine) Policy  { return &central{topology: newTopology(m), byPriority: true} }

func (p *central) Push(_ time.Duration, t Task, _ int) int {
	c, priority := p.classOf(t), 0
	if p.byPriority {
		priority = t.Priority()
	}
	c.prefetchIfSure(t)
	p.mu.Lock()
	p.pushed++
	p.queue.push(c, priority, ranked{t, p.pushed})
	p.mask.set(p.queue.deviceBits)
	p.mu.Unlock()
	return Any
}

func (p *central) Pop(_ time.Duration, worker int) (t Task) {
	d := p.deviceOf[worker]
	if !p.mask.hasWork(d) {
		return nil
	}
	p.mu.Lock()
	if l := p.queue.first(d, oldest); l != nil {
		t = p.queue.take(l, oldest)
		p.mask.set(p.queue.deviceBits)
	}
	p.mu.Unlock()
	return t
}
