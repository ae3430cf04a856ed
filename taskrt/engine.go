// Package taskrt decides when a task runs. It infers dependencies from the array regions that
// tasks use, runs ready tasks on the workers of a machine, stages their data in each device's
// memory, and recovers from failed devices.
//
// It leaves the choice of a worker to package sched, the cutting of a call into tasks to package
// partition, and the choice of a strategy to package analyze. Programs use it through package
// tandem, and its own API may change.
//
// The code that decides reads no clock and calls no device: dependencies (order.go, groups.go,
// arbiter.go) and [Staging]. A [Driver] carries the decisions out. An engine from [Start] does
// that with goroutines and devices, and package sim drives a [Stepper] in virtual time.
package taskrt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
)

// Config describes an engine.
type Config struct {
	// Cores has an entry for each CPU worker, and at least one.
	Cores []Core
	// Accelerators become devices 1 and up. The caller closes them after the engine.
	Accelerators []Accelerator
	// Policies are those of the engine's own pool.
	Policies Policies
	Seed     uint64
	Throttle Throttle
	// IdleWatts is that of sched.Machine.
	IdleWatts float64
	// Accessed, if not nil, is told of each access that the program makes on the host.
	Accessed func(data.Use)
	// KeepHostCopies makes each task on an accelerator copy what it writes to the host.
	KeepHostCopies bool
	// Links records the times of copies, and predicts them.
	Links Links
	// Host says which arrays the host holds in parts, and how much of them.
	Host data.HostOptions
	// Ranks is nil unless the engine is one of a job's several.
	Ranks Ranks
	// Note, if not nil, receives warnings for the user.
	Note func(string)
	// Bus, if not nil, predicts how much a copy uses of the time of a bus that links share.
	Bus func(from, to, bytes int) time.Duration
}

// Core describes a CPU worker.
type Core struct {
	Node int
	// Pin, if not nil, keeps the calling goroutine on the node until undo is called.
	Pin func() (undo func())
}

// Accelerator is a device and its description. MemoryBytes is what it may hold.
type Accelerator struct {
	devices.Info
	Device devices.Device
}

// Links models the copies from one device's memory to another's, where the CPU
// stands for the host.
type Links interface {
	// Direct reports whether two accelerators can copy without the host.
	Direct(from, to int) bool
	Observe(from, to, bytes int, took time.Duration)
	Predict(from, to, bytes int) time.Duration
}

// Driver carries out what an engine decides. An engine from Start has its own,
// which uses goroutines, devices and the clock.
type Driver interface {
	Now() time.Duration
	// Wake makes a slot that found no task look again.
	Wake(slot int)
	// Stage runs a staging for a job that has not started, and drops its error. If done is nil
	// it is a prefetch, whose steps never wait. Otherwise Stage returns at once, and done follows.
	Stage(job Job, s Staging, done func())
	// Alarm has the planners advanced at a time.
	Alarm(at time.Duration)
}

// live is an Engine as its own driver.
type live Engine

func (l *live) Now() time.Duration { return time.Since(l.epoch) }

// Engine runs tasks. Goroutines may share it. Whoever starts it must Close it.
type Engine struct {
	config      Config
	driver      Driver
	epoch       time.Time
	reportEvery int64
	devices     []*device
	workers     []*worker
	slots       []*slot
	holders     []*device // by memory
	directory   *data.Directory
	traffic     *data.Traffic
	mainPool    *Pool
	stopping    atomic.Bool
	tracing     tracing
	planners    planners

	_    [cacheLine]byte
	root scope
	_    [cacheLine]byte

	// blocked counts the goroutines that wait for tasks.
	blocked atomic.Int32
	_       [cacheLine]byte

	heldBytes gauge
	ticker    idleTicker
	losses    losses
	paging    paging
	scratch   scratchPool
	actors    actors
	arrays    sync.Map // of *arrayState
	poolsMu   sync.Mutex
	gangMu    sync.Mutex
	freeMu    sync.Mutex
	running   sync.WaitGroup // every goroutine that the engine starts
}

const cacheLine = 64

// Start starts the workers.
func Start(config Config) *Engine {
	e := newEngine(config)
	e.driver, e.epoch = (*live)(e), time.Now()
	e.initTicker()
	for _, s := range e.slots {
		e.startRunner(s)
	}
	return e
}

func newEngine(config Config) *Engine {
	e := &Engine{config: config}
	e.root.engine = e
	e.devices = []*device{{id: "cpu"}}
	e.holders = []*device{e.devices[0]}
	e.paging.disk = &device{id: "disk", memory: data.Backing}
	for _, core := range config.Cores {
		e.addWorker(e.devices[0], core, 1)
	}
	var limits []data.Limits
	for _, a := range config.Accelerators {
		d := &device{index: len(e.devices), id: a.ID, driver: a.Device}
		if !a.SharesHost {
			limits = append(limits, data.Limits{Total: a.MemoryBytes, Buffer: a.MaxBufferBytes})
			d.memory, e.holders = len(limits), append(e.holders, d)
		}
		e.devices = append(e.devices, d)
		e.addWorker(d, Core{}, tasksInFlight)
	}
	e.directory, e.traffic = data.NewDirectory(config.Host, limits, e.sources), data.NewTraffic(len(e.holders))
	e.reportEvery = config.Throttle.reportEvery(len(e.workers))
	e.mainPool = &Pool{engine: e, policies: config.Policies}
	e.mainPool.setWorkers(e.workers)
	return e
}

// sources lists the memories that can copy straight into one, the quickest first.
func (e *Engine) sources(to int) (sources []int) {
	const typicalBytes = 4 << 20
	for from := range e.holders {
		if from != to && e.linked(from, to) {
			sources = append(sources, from)
		}
	}
	took := func(from int) time.Duration {
		return e.config.Links.Predict(e.holders[from].index, e.holders[to].index, typicalBytes)
	}
	slices.SortStableFunc(sources, func(a, b int) int { return cmp.Compare(took(a), took(b)) })
	return sources
}

func (e *Engine) linked(from, to int) bool {
	return from == data.HostMemory || to == data.HostMemory || e.config.Links.Direct(e.holders[from].index, e.holders[to].index)
}

func (e *Engine) now() time.Duration { return e.driver.Now() }

// Submit adds a job to the program, or as a child if ctx is a task's context. The context cancels
// the task until it starts. Submit does not consult the throttle; Admit does.
func (e *Engine) Submit(ctx context.Context, job Job, o *Options) *Task {
	s := e.scopeOf(ctx)
	t := s.newTask(ctx, workerTask)
	t.job, t.pool, t.priority, t.policy = job, o.Pool, int32(max(math.MinInt32, min(o.Priority, math.MaxInt32))), o.Policy
	t.part, t.batched, t.internal = o.Part, o.Batch != nil, !o.OfStep && s.parent == nil
	if t.pool == nil {
		if t.pool = e.mainPool; s.parent != nil {
			t.pool = s.parent.pool
		}
	}
	if o.Then != nil {
		t.set(func(r *extras) { r.then = o.Then })
	}
	if o.Batch != nil {
		o.Batch.include(t)
	} else if o.Awaited {
		t.step().waiters.Add(1)
	}
	if len(o.After) > 0 {
		t.set(func(r *extras) { r.required = o.After })
	}
	err := s.after(t, o.After)
	if err == nil {
		t.planned = s.parent == nil && t.wantedByPlanner(o.After)
		err = s.enter(t, job.Uses(), nil)
	}
	if err != nil {
		s.refuse(t, fmt.Errorf("%s: %w", job.Name(), err), data.Written(job.Uses()))
		t.start()
	}
	return t
}

// after adds the explicit dependencies of t.
func (s *scope) after(t *Task, preds []*Task) error {
	for _, pred := range preds {
		if pred != nil && pred.scope != s && !pred.done.Load() {
			if pred.scope.engine != s.engine {
				return invalid.Errorf("it cannot come after an unfinished task of another runtime")
			}
			if err := deadlock(s.parent.ancestors(nil), pred); err != nil {
				return err
			}
		}
		t.follow(pred, true)
	}
	return nil
}

// start is scope.release for a task that has no regions to order.
func (t *Task) start() {
	if t.waiting.Add(-1) == 0 {
		t.scope.engine.start(t)
	}
}

// Wait waits for all tasks of the program, or for the children of the task whose context ctx is.
// It returns the errors that have not been reported yet.
func (e *Engine) Wait(ctx context.Context) error {
	s := e.scopeOf(ctx)
	if err := s.drain(ctx); err != nil {
		return err
	}
	return s.undelivered(true)
}

// Close waits for all tasks, brings all arrays to the host and unbinds them,
// and stops the workers. It returns the errors that have not been reported yet, but for cancellations.
// It must be called once, and only where CanClose allows.
func (e *Engine) Close() error {
	ctx := context.Background()
	err := e.root.shut(ctx)
	for tr := range e.arrays.Range {
		e.retire(tr.(*arrayState), true)
	}
	err = errors.Join(err, e.root.drain(ctx), e.root.undelivered(false))
	e.stopping.Store(true)
	for _, w := range e.workers {
		w.wakeAll()
	}
	e.running.Wait()
	e.ticker.timer.Stop()
	e.scratch.discard(e)
	e.directory.Close()
	return err
}

// CanClose returns an error where Close would wait for its own caller.
func (e *Engine) CanClose() error {
	if e.actors.current() != nil {
		return errors.New("deadlock: a runtime cannot be closed from inside one of its tasks or host accesses")
	}
	return nil
}

// start dispatches a task that has become ready outside a worker. If it needs no worker it ends at
// once, and its successors are dispatched too.
func (e *Engine) start(t *Task) {
	var ready []*Task
	for {
		switch e.disposition(t) {
		case toEnd:
			if ready = e.end(t, ready); t.counted {
				t.scope.pending.subtract(1)
			}
		case toRun:
			t.push()
		}
		if len(ready) == 0 {
			return
		}
		t, ready = ready[0], ready[1:]
	}
}

type disposition int

const (
	toEnd disposition = iota
	toRun
	handedOver
)

// disposition says what to do with a task whose predecessors have ended.
func (e *Engine) disposition(t *Task) disposition {
	switch {
	case t.kind == signalTask:
		t.peek().ready()
		return handedOver
	case t.kind != workerTask || t.skipped():
		if t.planned {
			t.forget()
		}
		return toEnd
	}
	if t.commutes {
		if r := t.peek(); !t.scope.arbiter.admit(t, r) {
			return handedOver
		}
	}
	return toRun
}

// end finishes t, except for its scope's count of pending tasks, and appends the tasks that
// this makes ready.
func (e *Engine) end(t *Task, ready []*Task) []*Task {
	if t.special {
		r := t.peek()
		if t.commutes {
			for _, next := range t.scope.arbiter.leave(r) {
				next.push()
			}
		}
		if r.then != nil {
			e.runCallback(t, r.then)
		}
		e.heldBytes.subtract(r.bytes)
	}
	return t.finish(ready)
}

func (e *Engine) runCallback(t *Task, then func(error)) {
	defer func() {
		if cause := recover(); cause != nil {
			t.scope.blame(t, panicked("a task's callback", cause))
		}
	}()
	var err error
	if f := t.failure.Load(); f != nil {
		err = f.err
	}
	then(err)
}

// Await waits for a task as Wait does, but leaves its error to be delivered later.
func (e *Engine) Await(ctx context.Context, t *Task) {
	if !t.done.Load() {
		_ = e.block(ctx, t, t.Done()) // a later Wait gets the same error
	}
}
