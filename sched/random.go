package sched

import (
	"sync"
	"time"
)

// random gives each task to an able worker, drawn by nominal speed. Tasks never move afterwards.
type random struct {
	*topology
	rng   rng
	fifos []fifo
}

type fifo struct {
	mu    sync.Mutex
	mask  deviceMask
	tasks ring[Task]
	_     [cacheLine]byte
}

func newRandom(m Machine) Policy {
	return &random{newTopology(m), newRNG(m), make([]fifo, len(m.Workers))}
}

func (p *random) Push(_ time.Duration, t Task, from int) int {
	worker := p.draw(p.classOf(t), from)
	d, in := p.deviceOf[worker], &p.fifos[worker]
	t.Prefetch(d.id)
	in.mu.Lock()
	in.tasks.push(t)
	in.mask.set(d.bit())
	in.mu.Unlock()
	return worker
}

func (p *random) draw(c *class, from int) (worker int) {
	weight := func(d *device) int { return len(d.workers) * d.nominalSpeed() }
	total := 0
	for _, d := range c.devices {
		total += weight(d)
	}
	draw, i := p.rng.intN(from, total), 0
	for ; draw >= weight(c.devices[i]); i++ {
		draw -= weight(c.devices[i])
	}
	d := c.devices[i]
	return d.workers[draw/d.nominalSpeed()]
}

func (p *random) Pop(_ time.Duration, worker int) (t Task) {
	in := &p.fifos[worker]
	if !in.mask.hasWork(p.deviceOf[worker]) {
		return nil
	}
	in.mu.Lock()
	if in.tasks.size > 0 {
		t = in.tasks.remove(0)
	}
	if in.tasks.size == 0 {
		in.mask.set(0)
	}
	in.mu.Unlock()
	return t
}
