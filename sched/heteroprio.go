package sched

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Heteroprio holds the settings of heteroprio, which keeps a bucket for each kind
// of task and lets each device go through the buckets in an order of its own. The
// zero value finds the orders itself. Its New is a Factory:
//
//	sched.Heteroprio{CPU: []string{"small"}, Locality: true}.New
type Heteroprio struct {
	// CPU and GPU list kinds, the first choice first, for cores and for
	// accelerators. Kinds that are not listed follow, as Heuristic orders them.
	CPU, GPU  []string
	Heuristic Heuristic
	// Locality makes a device prefer the tasks whose inputs it holds.
	Locality bool
	// NoSlowdown lets a slow device take a task however few are left.
	NoSlowdown bool
	// NoProbes believes the models: a device that seems far slower is never tried.
	NoProbes bool
}

// New makes the policy.
func (s Heteroprio) New(m Machine) Policy {
	top := newTopology(m)
	s.CPU, s.GPU = slices.Clone(s.CPU), slices.Clone(s.GPU)
	s.Locality = s.Locality && len(top.devices) > 1
	p := &heteroprio{topology: top, settings: s, prober: newProber(m, top), states: make([]deviceState, len(top.devices))}
	p.ranking.orders = make([][]*bucket, len(top.devices))
	return p
}

type heteroprio struct {
	*topology
	settings Heteroprio
	prober   *prober
	buckets  registry[bucketKey, bucket]
	states   []deviceState // by device index

	_       [cacheLine]byte
	ranking ranking
	_       [cacheLine]byte
	// mu guards the device states and the buckets' tasks. It comes after ranking.mu.
	mu sync.Mutex
	_  [cacheLine]byte
}

// Kinds returns those that the settings name, so that a runtime can find a misspelt one.
func (p *heteroprio) Kinds() []string { return slices.Concat(p.settings.CPU, p.settings.GPU) }

// deviceState is one device's view of the buckets.
type deviceState struct {
	// offers counts the open buckets and the reserved tasks.
	offers atomic.Int32
	order  []*bucket
	// reserved holds tasks that the device is to run as samples for its model.
	reserved ring[Task]
	_        [cacheLine]byte
}

type bucketKey struct {
	kind  string
	class *class
}

type bucket struct {
	bucketKey
	stats  stats
	pushed atomic.Int64

	size   int
	locals []localQueue // by device index
}

// localQueue is a device's part of a bucket.
type localQueue struct {
	// tasks are those whose inputs are nearest to the device. Without locality,
	// all are in the first device's queue.
	tasks bucketQueue[Task]
	// backlog is how many tasks the bucket must hold for the device to take one.
	backlog float64
	open    bool
	taken   atomic.Int64
}

func (p *heteroprio) Push(_ time.Duration, t Task, from int) int {
	c, priority := p.classOf(t), t.Priority()
	key := bucketKey{t.Kind(), c}
	b := p.buckets.obtain(key, func() *bucket { return p.newBucket(key) })
	sampled := sampleDue(b.pushed.Add(1))

	var estimateSpace [usualDevices]estimate
	estimates, calibrated := estimateSpace[:0], false
	if len(c.devices) > 1 || sampled {
		estimates, calibrated = appendEstimates(estimates, t, c)
	}
	if sampled {
		p.sample(b, t, estimates)
	}
	c.prefetchIfSure(t)
	if len(c.devices) > 1 && p.reserve(t, from, estimates, calibrated) {
		return Any
	}
	var backlogSpace [usualDevices]float64
	backlogs := backlogSpace[:0]
	for _, q := range estimates {
		backlogs = append(backlogs, p.backlog(q, estimates))
	}
	nearest := p.nearest(t, c, from)

	p.mu.Lock()
	for i, backlog := range backlogs {
		// A push wakes the devices that may take its task, so a device without a backlog must stay so
		// until the bucket is empty.
		if s := &b.locals[estimates[i].device.index]; s.backlog > 0 || b.size == 0 {
			s.backlog = backlog
		}
	}
	b.locals[nearest].tasks.push(priority, t)
	p.resize(b, +1)
	p.mu.Unlock()
	return Any
}

// backlog returns how many such tasks the faster devices would end while this one
// ran one: StarPU's slowdown factor times the number of fast workers.
func (p *heteroprio) backlog(own estimate, all []estimate) (tasks float64) {
	// Like devices never measure quite alike, and must not wait for each other.
	const alike = 1.25
	if p.settings.NoSlowdown || !own.known {
		return 0
	}
	for _, other := range all {
		if slowdown := float64(own.Time) / float64(other.Time); other.known && slowdown > alike {
			tasks += float64(slowdown * float64(len(other.device.workers)))
		}
	}
	return tasks
}

// reserve sets the task aside for a device whose model needs a sample, if any does.
func (p *heteroprio) reserve(t Task, from int, estimates []estimate, calibrated bool) bool {
	if calibrated {
		if p.settings.NoProbes || p.settings.NoSlowdown {
			return false
		}
		fastest := 0
		for i, q := range estimates {
			if q.Time < estimates[fastest].Time {
				fastest = i
			}
		}
		probed := p.prober.divert(t, from, estimates, fastest)
		return probed != fastest && p.setAside(t, estimates[probed].device)
	}
	// While no device is known, any run gives a useful sample.
	if slices.ContainsFunc(estimates, func(q estimate) bool { return q.known }) {
		for _, q := range estimates {
			if !q.known && p.setAside(t, q.device) {
				return true
			}
		}
	}
	return false
}

func (p *heteroprio) setAside(t Task, d *device) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	deviceState := &p.states[d.index]
	if deviceState.reserved.size >= maxSamples {
		return false
	}
	deviceState.reserved.push(t)
	deviceState.offers.Add(1)
	return true
}

// nearest returns the index of the local queue for a task. The releasing worker's device wins ties.
func (p *heteroprio) nearest(t Task, c *class, from int) int {
	if !p.settings.Locality {
		return 0
	}
	best := c.devices[0]
	if len(c.devices) > 1 {
		lowest := t.Missing(best.id)
		for _, d := range c.devices[1:] {
			m := t.Missing(d.id)
			order := cmp.Or(cmp.Compare(m.Time, lowest.Time), cmp.Compare(m.Bytes, lowest.Bytes))
			if order < 0 || order == 0 && from != None && p.deviceOf[from] == d {
				best, lowest = d, m
			}
		}
	}
	return best.index
}

// resize counts a task in or out, and opens or closes the bucket to each device.
func (p *heteroprio) resize(b *bucket, change int) {
	b.size += change
	for _, d := range b.class.devices {
		s := &b.locals[d.index]
		switch open := b.size > 0 && float64(b.size) >= s.backlog; {
		case open && !s.open:
			s.open = true
			p.states[d.index].offers.Add(1)
		case !open && s.open:
			s.open = false
			p.states[d.index].offers.Add(-1)
		}
	}
}

func (p *heteroprio) Pop(_ time.Duration, worker int) (t Task) {
	d := p.deviceOf[worker]
	deviceState := &p.states[d.index]
	if deviceState.offers.Load() == 0 {
		return nil
	}
	p.mu.Lock()
	if deviceState.reserved.size > 0 {
		t = deviceState.reserved.remove(0)
		deviceState.offers.Add(-1)
	} else if b := p.choose(d); b != nil {
		tasks := b.queueFor(d)
		t = tasks.remove(newest.of(tasks.top().size))
		p.resize(b, -1)
		if len(p.devices) > 1 {
			b.locals[d.index].taken.Add(1)
		}
	}
	p.mu.Unlock()
	return t
}

// choose returns the device's first open bucket. With locality, an accelerator
// first goes through its own local queues, as a copy costs it most.
func (p *heteroprio) choose(d *device) (first *bucket) {
	for _, b := range p.states[d.index].order {
		s := &b.locals[d.index]
		if !s.open {
			continue
		}
		if !p.settings.Locality || d.id == CPU || s.tasks.size > 0 {
			return b
		}
		first = cmp.Or(first, b)
	}
	return first
}

// queueFor returns the device's own tasks, or else those of the fullest local queue.
func (b *bucket) queueFor(d *device) *bucketQueue[Task] {
	best := &b.locals[d.index].tasks
	if best.size == 0 {
		for i := range b.locals {
			if tasks := &b.locals[i].tasks; tasks.size > best.size {
				best = tasks
			}
		}
	}
	return best
}
