package taskrt

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/cache"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/sched"
)

// device is the CPU or an accelerator.
type device struct {
	index  int
	id     string
	memory int
	driver devices.Device // nil for the CPU

	_        [cacheLine]byte
	sleepers atomic.Int32 // slots
	_        [cacheLine]byte

	// kernelMu keeps an accelerator to one kernel, while its other task copies.
	kernelMu sync.Mutex
	// busyUntil is when its last kernel ended, or 0 if it has run none.
	busyUntil atomic.Int64
	// allocMu is held from reserving blocks until they have their buffers.
	allocMu  sync.Mutex
	released broadcast // of blocks
	// evicting counts the stagings that are making room in its memory.
	evicting          atomic.Int32
	bytesIn, bytesOut atomic.Int64
}

// tasksInFlight lets an accelerator fetch for one task while it runs another.
const tasksInFlight = 2

// AcceleratorsIdleFor returns how long ago the last of their kernels ended.
func (e *Engine) AcceleratorsIdleFor() time.Duration {
	idle := time.Duration(math.MaxInt64)
	for _, d := range e.devices {
		if until := time.Duration(d.busyUntil.Load()); until > 0 {
			idle = min(idle, e.now()-until)
		}
	}
	return idle
}

// worker is a CPU core or an accelerator, as a policy sees it.
type worker struct {
	number int
	device *device
	core   Core
	member atomic.Pointer[membership]
	slots  []*slot
}

// slot is a worker's capacity to run one task. One goroutine holds it at a time. A task that waits
// hands it to a new goroutine, and later reclaims it.
type slot struct {
	engine  *Engine
	number  int
	worker  *worker
	asleep  atomic.Bool
	wakeups chan struct{}

	hasMail atomic.Bool
	mailMu  sync.Mutex
	mail    []mail

	// unreported counts the program's tasks that ended here since the last report.
	unreported int64
	tasks      atomic.Int64 // that have run here
	busy       stopwatch
	labels     cache.Map[string, context.Context] // for profilers, by kernel
	_          [cacheLine]byte
}

// mail is work for one particular slot, which takes precedence over tasks. It returns
// false if it gave the slot away.
type mail func(*runner) (keepsSlot bool)

func (e *Engine) addWorker(d *device, core Core, slots int) {
	w := &worker{number: len(e.workers), device: d, core: core}
	for range slots {
		s := &slot{engine: e, number: len(e.slots), worker: w, wakeups: make(chan struct{}, 1)}
		w.slots, e.slots = append(w.slots, s), append(e.slots, s)
	}
	e.workers = append(e.workers, w)
}

func (w *worker) wakeOne() bool {
	for _, s := range w.slots {
		if s.wake() {
			return true
		}
	}
	return false
}

func (w *worker) wakeAll() {
	for _, s := range w.slots {
		s.wake()
	}
}

func (s *slot) wake() bool {
	if !s.asleep.Load() || !s.asleep.CompareAndSwap(true, false) {
		return false
	}
	s.worker.device.sleepers.Add(-1)
	s.engine.driver.Wake(s.number)
	return true
}

func (l *live) Wake(slot int) {
	l.slots[slot].wakeups <- struct{}{}
	// Go keeps the goroutine that was readied last for this thread, and other
	// threads wait some 60 µs before they take it. Make that an empty goroutine.
	go func() {}()
}

// announceSleep lets wake reach the slot.
func (s *slot) announceSleep() {
	s.worker.device.sleepers.Add(1)
	s.asleep.Store(true)
}

func (s *slot) send(m mail) {
	s.mailMu.Lock()
	s.mail = append(s.mail, m)
	s.hasMail.Store(true)
	s.mailMu.Unlock()
	s.wake()
}

func (s *slot) receive() mail {
	s.mailMu.Lock()
	defer s.mailMu.Unlock()
	m := s.mail[0]
	s.mail[0], s.mail = nil, s.mail[1:]
	s.hasMail.Store(len(s.mail) > 0)
	return m
}

func (s *slot) report(e *Engine) {
	if s.unreported > 0 {
		e.root.pending.subtract(s.unreported)
		s.unreported = 0
	}
}

// runner is a goroutine that runs tasks.
type runner struct {
	engine *Engine
	slot   *slot
	actor  actor
	unpin  func()

	clock clock
	// ran counts the tasks since busySince, when the runner last found work.
	ran        int
	busySince  time.Duration
	member     *membership // under which the present task was taken
	nextPolicy PolicySlot
	activation Activation
	readAhead  *readAhead // of the task that pop returned, or nil
	ready      []*Task
	labelled   string // the kernel in its pprof labels

	leadsGang atomic.Bool

	// mu guards the rest, which other goroutines of the task use when they wait.
	mu     sync.Mutex
	task   *Task
	waits  int // if above 0, another goroutine has the slot
	waited time.Duration
	span   openSpan
}

func (e *Engine) startRunner(s *slot) {
	e.running.Go(func() {
		r := &runner{engine: e, slot: s, clock: clock{engine: e}}
		r.actor.runner = r
		defer e.actors.leave(e.actors.enter(&r.actor))
		r.pin()
		r.relabel("")
		if s.worker.device.index == sched.CPU {
			s.busy.start(e.now())
		}
		defer r.release()
		defer r.surviveGoexit()
		r.work()
	})
}

func (r *runner) pin() {
	if pin := r.slot.worker.core.Pin; pin != nil {
		r.unpin = pin()
	}
}

func (r *runner) release() {
	if r.unpin != nil {
		r.unpin()
		r.unpin = nil
	}
}

// surviveGoexit ends the task of a goroutine that is exiting in the middle of it.
func (r *runner) surviveGoexit() {
	if t := r.task; t != nil {
		r.conclude(t, fmt.Errorf("%s: it ended its goroutine", t.job.Name()))
		r.complete(t).send()
		r.engine.startRunner(r.slot)
	}
}

func (r *runner) work() {
	// deferred is the wake-up for the first task that the last one made ready. It is
	// not needed if this worker takes that very task next, as along a chain.
	var deferred wakeup
	var deferredFor *Task
	for {
		if r.slot.hasMail.Load() {
			deferred.send()
			deferred = wakeup{}
			r.slot.report(r.engine)
			if !r.slot.receive()(r) {
				return
			}
			r.clock.now = 0
			continue
		}
		t := r.pop()
		if t != deferredFor {
			deferred.send()
		}
		deferred, deferredFor = wakeup{}, nil
		if t == nil {
			if t = r.idle(); t == nil {
				if r.engine.stopping.Load() {
					r.slot.busy.stop(r.engine.now())
					return
				}
				continue
			}
		}
		if r.run(t) {
			deferred = r.complete(t)
			deferredFor = deferred.task
			r.engine.poll()
		}
	}
}

func (r *runner) pop() *Task {
	r.member = r.slot.worker.member.Load()
	if r.engine.config.Host.Limit > 0 && r.slot.worker.device.memory == data.HostMemory {
		return r.popEarly()
	}
	return r.member.pop(&r.clock, r.nextPolicy)
}

// complete ends a task that this runner took, and places those that were waiting
// for it. It returns the wake-up for the first of them, unsent.
func (r *runner) complete(t *Task) (first wakeup) {
	e := r.engine
	r.clock.now = 0
	r.ran++
	r.member.ended(&r.clock, t)
	r.nextPolicy = t.policy + 1
	ready, planned := r.end(t, r.ready), t.planned
	for i := 0; i < len(ready); i++ {
		// A worker takes the newest of the tasks that it released, so its own part goes last.
		if t.part != 0 && ready[i].part == t.part && i+1 < len(ready) {
			ready[i], ready[i+1] = ready[i+1], ready[i]
		}
		switch next := ready[i]; e.disposition(next) {
		case toEnd:
			ready = r.end(next, ready)
		case toRun:
			planned = planned || next.planned
			if c := next.pool.place(&r.clock, next, r.slot.worker.member.Load()); first.state == nil {
				first = c
			} else {
				c.send()
			}
		}
	}
	if planned {
		e.advance(false)
	}
	clear(ready)
	r.ready = ready[:0]
	return first
}

func (r *runner) end(t *Task, ready []*Task) []*Task {
	ready = r.engine.end(t, ready)
	switch {
	case !t.counted:
	case t.scope.parent != nil:
		t.scope.pending.subtract(1)
	default:
		if r.slot.unreported++; r.slot.unreported >= r.engine.reportEvery {
			r.slot.report(r.engine)
		}
	}
	return ready
}

const (
	// SpinTime is how long a worker looks for work before it sleeps: a few times
	// what waking it would cost.
	SpinTime = 50 * time.Microsecond
	// A worker that has caught up with a program whose tasks are shorter than tinyTaskTime pauses for
	// pauseTime. Taking each task as soon as it appears costs both cores several cache misses, which
	// nearly doubled the time per task.
	tinyTaskTime, pauseTime = 2 * time.Microsecond, 20 * time.Microsecond
)

// spin looks for a task for a while.
func (r *runner) spin(now time.Duration) *Task {
	e := r.engine
	began, pauseUntil, until := now, now, now+SpinTime
	if now-r.busySince < time.Duration(r.ran)*tinyTaskTime {
		pauseUntil += pauseTime
	}
	r.busySince = now
	for now < until && !r.slot.hasMail.Load() {
		if r.unpin == nil { // a pinned goroutine yields at the cost of a thread switch
			runtime.Gosched()
		}
		for now = e.now(); now < pauseUntil && e.blocked.Load() == 0; {
			now = e.now()
		}
		if e.poll() {
			until = began + pollTime
		}
		r.clock.now, r.busySince, r.ran = now, now, 0
		if t := r.pop(); t != nil {
			return t
		}
	}
	return nil
}

// idle waits for a task. It returns nil if it was woken for something else.
func (r *runner) idle() *Task {
	e, s := r.engine, r.slot
	s.report(e)
	r.label("")
	if s.worker.device.index == sched.CPU {
		now := e.now()
		s.busy.stop(now)
		defer func() { s.busy.start(r.busySince) }()
		if t := r.spin(now); t != nil {
			return t
		}
	}
	// Announce, look again, then sleep: whoever pushes a task after the second look sees the announcement.
	s.announceSleep()
	t := r.pop()
	if t != nil || s.hasMail.Load() || e.stopping.Load() {
		if s.asleep.CompareAndSwap(true, false) {
			s.worker.device.sleepers.Add(-1)
			return t
		}
		if t != nil {
			// The wake-up may have been meant for another task than t.
			for _, w := range r.member.workers {
				if w.device == s.worker.device && w.wakeOne() {
					break
				}
			}
		}
	}
	s.armTicker()
	<-s.wakeups
	s.armTicker()
	r.clock.now, r.busySince, r.ran = 0, e.now(), 0
	return t
}
