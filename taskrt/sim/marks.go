package sim

import (
	"container/heap"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
)

// This file lets the program wait for some of its tasks and look at the result, as one that
// rebalances a loop does.

// Mark is the end of all tasks that were submitted before it. Its fields are set once Await has returned.
type Mark struct {
	At time.Duration
	// Busy has each device's time in those tasks, summed over its workers.
	Busy []time.Duration

	// pending counts the unfinished tasks since the mark before, that mark, and the closing of this one.
	pending int
	next    *Mark
	ended   atomic.Bool
}

// Ended reports whether the time has reached the mark.
func (m *Mark) Ended() bool { return m.ended.Load() }

func (s *Simulation) newMark(pending int) *Mark {
	return &Mark{Busy: make([]time.Duration, len(s.devices)), pending: pending}
}

// Mark returns the end of what has been submitted so far.
func (s *Simulation) Mark() *Mark {
	m, next := s.open, s.newMark(2)
	s.open = next
	s.enqueue(command{other: func() {
		m.next = next
		s.release(m)
	}})
	return m
}

func (s *Simulation) release(m *Mark) {
	for ; m != nil; m = m.next {
		if m.pending--; m.pending > 0 {
			return
		}
		for d, busy := range m.Busy {
			m.next.Busy[d] += busy
		}
		m.At = s.now
		m.ended.Store(true)
	}
}

// jobEnded is called when a job has run on a device.
func (s *Simulation) jobEnded(j *job, device int) {
	seconds := s.seconds(j, device) * float64(j.Width)
	for i := 0; i < j.Parts && j.Launched != nil; i++ {
		j.Launched(device, seconds/float64(j.Parts))
	}
	j.mark.Busy[device] += Duration(seconds)
	s.release(j.mark)
}

// Await returns when a mark has ended, or a failure keeps it from that.
func (s *Simulation) Await(m *Mark) {
	s.enqueue(command{other: func() {
		if m.Ended() {
			return
		}
		s.stepper.Advance(true)
		for !m.Ended() && s.due(never) && !s.queue.abandoned.Load() {
			s.advance()
		}
		s.program = s.now + s.machine.Wake
	}})
	s.queue.drain()
}

// Valid returns what a device holds of an array, as of the last Await.
func (s *Simulation) Valid(d *data.Datum, device int) region.Set {
	return s.stepper.Directory().Valid(s.stepper.Shadow(d.Whole(data.Read)).View.Datum.Binding(), s.stepper.Memory(device))
}

// Await is that of a Simulation, for a mark of each rank. Every rank's program then goes on when it
// has heard of the last, whose time is returned.
func (c *Cluster) Await(marks []*Mark) (at time.Duration) {
	c.awaited = marks
	for c.awaiting() && c.waiting[0].at != never {
		c.resumeFirst()
	}
	c.awaited = nil
	for _, m := range marks {
		at = max(at, m.At)
	}
	for _, n := range c.nodes {
		if n.starved {
			n.at = n.now
		}
		n.hold(command{other: func() { n.program = max(n.program, at+c.network.Latency) }})
	}
	heap.Init(&c.waiting)
	return at
}

func (c *Cluster) awaiting() bool {
	for len(c.awaited) > 0 && c.awaited[0].Ended() {
		c.awaited = c.awaited[1:]
	}
	return len(c.awaited) > 0
}

// idle lets the events of a rank whose program waits happen, for as long as no other's may come
// first. It returns the time of the next.
func (n *node) idle() time.Duration {
	c := n.cluster
	n.stepper.Advance(true)
	for c.awaiting() && n.events.due(never) {
		if at := n.events.heap[0].at; at-c.network.Latency > c.waiting[0].at {
			return at
		}
		n.advance()
	}
	return never
}
