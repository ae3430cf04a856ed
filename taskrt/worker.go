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
	sleepers atomic.Int32 // seats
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

// worker is what a policy gives tasks to.
type worker struct {
	number int
	device *device
	core   Core
	post   atomic.Pointer[post]
	seats  []*seat
}

// seat is the right to run one task at a time as a worker. One goroutine holds
// it. A task that waits leaves it to a new goroutine, and asks for it back.
type seat struct {
	engine *Engine
	number int
	worker *worker
	asleep atomic.Bool
	alarm  chan struct{}

	hasMail atomic.Bool
	mailMu  sync.Mutex
	mail    []mail

	// unreported counts the program's tasks that ended here since the last report.
	unreported int64
	tasks      atomic.Int64 // that have run here
	busy       stopwatch
	labels     map[string]context.Context // for profilers, by kernel
	_          [cacheLine]byte
}

// mail is work for one particular seat, which comes before any task. It returns
// false if it gave the seat away.
type mail func(*runner) (seated bool)

func (e *Engine) addWorker(d *device, core Core, seats int) {
	w := &worker{number: len(e.workers), device: d, core: core}
	for range seats {
		s := &seat{engine: e, number: len(e.seats), worker: w, alarm: make(chan struct{}, 1)}
		w.seats, e.seats = append(w.seats, s), append(e.seats, s)
	}
	e.workers = append(e.workers, w)
}

func (w *worker) wakeOne() bool {
	for _, s := range w.seats {
		if s.wake() {
			return true
		}
	}
	return false
}

func (w *worker) wakeAll() {
	for _, s := range w.seats {
		s.wake()
	}
}

func (s *seat) wake() bool {
	if !s.asleep.Load() || !s.asleep.CompareAndSwap(true, false) {
		return false
	}
	s.worker.device.sleepers.Add(-1)
	s.engine.driver.Wake(s.number)
	return true
}

func (l *live) Wake(seat int) {
	l.seats[seat].alarm <- struct{}{}
	// Go keeps the goroutine that was readied last for this thread, and other
	// threads wait some 60 µs before they take it. Let that be an empty one.
	go func() {}()
}

// announceSleep lets wake reach the seat.
func (s *seat) announceSleep() {
	s.worker.device.sleepers.Add(1)
	s.asleep.Store(true)
}

func (s *seat) send(m mail) {
	s.mailMu.Lock()
	s.mail = append(s.mail, m)
	s.hasMail.Store(true)
	s.mailMu.Unlock()
	s.wake()
}

func (s *seat) receive() mail {
	s.mailMu.Lock()
	defer s.mailMu.Unlock()
	m := s.mail[0]
	s.mail[0], s.mail = nil, s.mail[1:]
	s.hasMail.Store(len(s.mail) > 0)
	return m
}

func (s *seat) report(e *Engine) {
	if s.unreported > 0 {
		e.root.pending.subtract(s.unreported)
		s.unreported = 0
	}
}

// runner is a goroutine that runs tasks.
type runner struct {
	engine *Engine
	seat   *seat
	actor  actor
	unpin  func()

	clock clock
	// ran counts the tasks since busySince, when the runner last found work.
	ran        int
	busySince  time.Duration
	post       *post // under which the present task was taken
	nextLane   Lane
	activation Activation
	readAhead  *readAhead // of the task that pop returned, or nil
	ready      []*Task
	labelled   string // the kernel that profilers are told of

	leadsGang atomic.Bool

	// mu guards the rest, which other goroutines of the task use when they wait.
	mu     sync.Mutex
	task   *Task
	waits  int // if above 0, another goroutine has the seat
	waited time.Duration
	span   openSpan
}

func (e *Engine) occupy(s *seat) {
	e.running.Go(func() {
		r := &runner{engine: e, seat: s, clock: clock{engine: e}}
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
	if pin := r.seat.worker.core.Pin; pin != nil {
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
		r.pass(t).send()
		r.engine.occupy(r.seat)
	}
}

func (r *runner) work() {
	// owed is the wake-up for the first task that the last one made ready. It is
	// not needed if this worker takes that very task next, as along a chain.
	var owed call
	var owedFor *Task
	for {
		if r.seat.hasMail.Load() {
			owed.send()
			owed = call{}
			r.seat.report(r.engine)
			if !r.seat.receive()(r) {
				return
			}
			r.clock.now = 0
			continue
		}
		t := r.pop()
		if t != owedFor {
			owed.send()
		}
		owed, owedFor = call{}, nil
		if t == nil {
			if t = r.idle(); t == nil {
				if r.engine.stopping.Load() {
					r.seat.busy.stop(r.engine.now())
					return
				}
				continue
			}
		}
		if r.run(t) {
			owed = r.pass(t)
			owedFor = owed.task
			r.engine.poll()
		}
	}
}

func (r *runner) pop() *Task {
	r.post = r.seat.worker.post.Load()
	if r.engine.config.Host.Limit > 0 && r.seat.worker.device.memory == data.HostMemory {
		return r.popEarly()
	}
	return r.post.pop(&r.clock, r.nextLane)
}

// pass ends a task that this runner took, and places those that were waiting
// for it. It returns the wake-up for the first of them, unsent.
func (r *runner) pass(t *Task) (first call) {
	e := r.engine
	r.clock.now = 0
	r.ran++
	r.post.ended(&r.clock, t)
	r.nextLane = t.lane + 1
	ready, foreseen := r.end(t, r.ready), t.foreseen
	for i := 0; i < len(ready); i++ {
		// A worker takes the newest of the tasks that it released, so its own part goes last.
		if t.part != 0 && ready[i].part == t.part && i+1 < len(ready) {
			ready[i], ready[i+1] = ready[i+1], ready[i]
		}
		switch next := ready[i]; e.fate(next) {
		case toEnd:
			ready = r.end(next, ready)
		case toRun:
			foreseen = foreseen || next.foreseen
			if c := next.pool.place(&r.clock, next, r.seat.worker.post.Load()); first.lineup == nil {
				first = c
			} else {
				c.send()
			}
		}
	}
	if foreseen {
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
		if r.seat.unreported++; r.seat.unreported >= r.engine.reportEvery {
			r.seat.report(r.engine)
		}
	}
	return ready
}

const (
	// SpinTime is how long a worker looks for work before it sleeps: a few times
	// what waking it would cost.
	SpinTime = 50 * time.Microsecond
	// A worker whose tasks are shorter than tinyTask, and who has caught up with
	// the program, lets it get ahead for napTime. Taking each task the moment that
	// it is there costs both cores several cache misses, which nearly doubled the time a task.
	tinyTask, napTime = 2 * time.Microsecond, 20 * time.Microsecond
)

// spin looks for a task for a while.
func (r *runner) spin(now time.Duration) *Task {
	e := r.engine
	began, napUntil, until := now, now, now+SpinTime
	if now-r.busySince < time.Duration(r.ran)*tinyTask {
		napUntil += napTime
	}
	r.busySince = now
	for now < until && !r.seat.hasMail.Load() {
		if r.unpin == nil { // a pinned goroutine yields at the cost of a thread switch
			runtime.Gosched()
		}
		for now = e.now(); now < napUntil && e.blocked.Load() == 0; {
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

// idle waits for a task. It returns nil if there is other news.
func (r *runner) idle() *Task {
	e, s := r.engine, r.seat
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
	// Announce, look again, then sleep: whoever brings news after the second
	// look sees the announcement.
	s.announceSleep()
	t := r.pop()
	if t != nil || s.hasMail.Load() || e.stopping.Load() {
		if s.asleep.CompareAndSwap(true, false) {
			s.worker.device.sleepers.Add(-1)
			return t
		}
		if t != nil {
			// The wake-up may have been meant for another task than t.
			for _, w := range r.post.workers {
				if w.device == s.worker.device && w.wakeOne() {
					break
				}
			}
		}
	}
	s.expectRound()
	<-s.alarm
	s.expectRound()
	r.clock.now, r.busySince, r.ran = 0, e.now(), 0
	return t
}
