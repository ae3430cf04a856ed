package sched

import (
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/sched/internal/listsched"
)

// dispatcher carries out a plan: it starts the copies, and offers the tasks to the
// workers. Its owner locks it.
type dispatcher struct {
	runtime Runtime
	queues  []deviceQueue // by device index
	// channels has those that any plan has used, and channelAt the same by number.
	channels  []*resource
	channelAt map[int32]*resource
	steps     []step
	// span is the plan's, and lag how much later than planned the last task ended.
	span listsched.Span
	lag  time.Duration
}

// deviceQueue is a device's part of a plan.
type deviceQueue struct {
	resource
	device *device
	// offers holds the tasks that count as begun, until workers take them.
	offers  ring[Task]
	offered atomic.Int32
	// lastEnd is when a task last ended here.
	lastEnd time.Duration
	// drift compares the tasks' times with those in the present plan.
	drift meanRatio
}

func (d *dispatcher) attach(rt Runtime, devices []*device) {
	d.runtime, d.channelAt = rt, map[int32]*resource{}
	for i, dev := range devices {
		p := &d.queues[i]
		if p.device, p.width, p.capacity = dev, len(dev.workers), len(dev.workers); dev.id != CPU {
			p.capacity++ // so that its next kernel starts at once
		}
	}
}

func (d *dispatcher) describe() listsched.Machine {
	m := listsched.Machine{Memories: d.runtime.Memories(), Link: func(from, to, bytes int) (l listsched.Link, exists bool) {
		l.Time, l.Bus, exists = d.runtime.Link(from, to, bytes)
		return l, exists
	}}
	for i := range d.queues {
		m.Devices = append(m.Devices, listsched.Device{Workers: d.queues[i].width, Memory: d.runtime.Memory(d.queues[i].device.id), Cores: d.queues[i].device.id == CPU})
	}
	return m
}

func (d *dispatcher) each(f func(*resource)) {
	for i := range d.queues {
		f(&d.queues[i].resource)
	}
	for _, c := range d.channels {
		f(c)
	}
}

// abandon drops the steps that have not begun, and appends the tasks among them that are ready.
func (d *dispatcher) abandon(unplanned []*node) []*node {
	for i := range d.steps {
		s := &d.steps[i]
		if s.next, s.after = nil, nil; s.node != nil && s.node.state != begun {
			if s.node.step = nil; s.node.state == ready {
				unplanned = append(unplanned, s.node)
			}
		}
	}
	d.steps = nil
	d.each(func(r *resource) { r.planned, r.available, r.head, r.held = nil, nil, 0, false })
	return unplanned
}

// adopt follows abandon.
func (d *dispatcher) adopt(now time.Duration, s *snapshot, plan *listsched.Plan) {
	d.steps, d.span, d.lag = make([]step, len(plan.Slots)+len(plan.Copies)), listsched.Span{Start: now, End: now + plan.End}, 0
	tasks, copies := d.steps[:len(plan.Slots)], d.steps[len(plan.Slots):]
	for i, slot := range plan.Slots {
		d.adoptTask(&tasks[i], s.nodes[i], slot)
	}
	for i, c := range plan.Copies {
		inputs := s.nodes[c.Reader].inputs
		input := inputs[slices.IndexFunc(inputs, func(r reading) bool { return r.value == s.values[c.Value] })]
		r := d.channel(c.Channel)
		copies[i] = step{input: input.Input, resource: r, start: now + c.Start, length: c.End - c.Start, from: c.From, to: c.To}
		r.planned = append(r.planned, &copies[i])
	}
	link(d.steps, func(edge func(from, to int32, counted bool)) {
		first := int32(len(tasks))
		for i, t := range s.graph.Tasks {
			for _, before := range t.After {
				edge(before, int32(i), false) // the runtime tells when all have ended
			}
		}
		for _, w := range plan.Waits {
			edge(first+w.Copy, w.Task, true)
		}
		for i, c := range plan.Copies {
			if writer := s.graph.Values[c.Value].Writer; c.After != listsched.None {
				edge(first+c.After, first+int32(i), true)
			} else if writer != listsched.None {
				edge(writer, first+int32(i), true)
			}
		}
	})
	d.each(func(r *resource) { r.arrange(d.span) })
	for i := range d.queues {
		d.queues[i].drift = meanRatio{}
	}
}

func (d *dispatcher) adoptTask(s *step, n *node, slot listsched.Slot) {
	r, start := &d.queues[slot.Device].resource, d.span.Start+slot.Start
	*s = step{node: n, resource: r, start: start, length: slot.End - slot.Start}
	switch n.state {
	case begun:
		*s = *n.step
		s.start, r.running[slices.Index(r.running, n.step)] = d.span.Start+slot.End-s.length, s
	case delegated:
		s.resource, s.state, s.due = nil, begun, start+s.length
	case pending:
		s.waiting = 1
		fallthrough
	default:
		n.device, r.planned = slot.Device, append(r.planned, s)
	}
	n.step = s
}

// link gives steps their edges, in one allocation. It calls edges twice.
func link(steps []step, edges func(edge func(from, to int32, counted bool))) {
	degrees, total := make([]struct{ in, out int32 }, len(steps)), 0
	edges(func(from, to int32, counted bool) {
		degrees[to].in, total = degrees[to].in+1, total+1
		if counted {
			degrees[from].out, total = degrees[from].out+1, total+1
		}
	})
	space := make([]*step, total)
	for i, n := range degrees {
		steps[i].after, steps[i].next, space = space[:0:n.in], space[n.in:n.in:n.in+n.out], space[n.in+n.out:]
	}
	edges(func(from, to int32, counted bool) {
		a, b := &steps[from], &steps[to]
		if b.after = append(b.after, a); counted {
			a.next = append(a.next, b)
			b.waiting++
		}
	})
}

func (d *dispatcher) channel(number int32) *resource {
	c := d.channelAt[number]
	if c == nil {
		c = &resource{width: 1, capacity: 1}
		if c.shared = number == listsched.Bus; c.shared {
			c.capacity++
		}
		d.channelAt[number], d.channels = c, append(d.channels, c)
	}
	return c
}

// endUnlessInFlight ends a copy that is not on its way. If it failed or found no room, its readers
// fetch the value themselves.
func (s *step) endUnlessInFlight() bool {
	if _, arriving := s.input.Locate(); arriving>>s.to&1 != 0 {
		return false
	}
	s.end()
	return true
}

// dispatch begins all that should begin now, and returns when to call it again at the latest.
func (d *dispatcher) dispatch(now time.Duration) (again time.Duration) {
	for _, c := range d.channels {
		for i := len(c.running) - 1; i >= 0; i-- {
			c.running[i].endUnlessInFlight()
		}
	}
	for anyEnded := true; anyEnded; {
		again, anyEnded = listsched.Never, false
		for _, c := range d.channels {
			s, at := c.next(now)
			for ; s != nil; s, at = c.next(now) {
				s.input.Copy(int(s.from), int(s.to))
				anyEnded = s.endUnlessInFlight() || anyEnded
			}
			again = min(again, at)
		}
	}
	for i := range d.queues {
		again = min(again, d.serve(now, &d.queues[i]))
	}
	return again
}

func (d *dispatcher) serve(now time.Duration, p *deviceQueue) (again time.Duration) {
	// While an offer waits and the device is at capacity, the workers are truly busy.
	for p.offers.size == 0 || len(p.running) < p.capacity {
		s, at := p.next(now)
		if s == nil {
			return at
		}
		s.node.state, s.node.since = begun, now
		p.offers.push(s.node.task)
		p.offered.Add(1)
		d.wakeOne(p.device)
	}
	return listsched.Never
}

func (d *dispatcher) wakeOne(dev *device) {
	for _, worker := range dev.workers {
		if d.runtime.Wake(worker) {
			return
		}
	}
}

func (p *deviceQueue) take() Task {
	if p.offers.size == 0 {
		return nil
	}
	p.offered.Add(-1)
	return p.offers.remove(0)
}

// ended is told of a task that had begun, and returns how long it took.
func (d *dispatcher) ended(now time.Duration, n *node) (took time.Duration) {
	p, s := &d.queues[n.device], n.step
	if took = now - n.since; p.width == 1 {
		took = now - max(n.since, p.lastEnd)
	}
	p.lastEnd, d.lag = now, now-(s.start+s.length)
	p.drift.add(took, s.length)
	return took
}

// A plan is diverged once a device's tasks take maxDrift more or less than it says, or they
// end later by one part in lagShare of its length.
const maxDrift, lagShare = 0.1, 10

// diverged reports whether the plan no longer describes what happens.
func (d *dispatcher) diverged() bool {
	if d.steps == nil {
		return false
	}
	for i := range d.queues {
		if math.Abs(d.queues[i].drift.withPrior(1)-1) > maxDrift {
			return true
		}
	}
	return d.lag > (d.span.End-d.span.Start)/lagShare
}
