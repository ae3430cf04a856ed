package taskrt

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/sched"
)

// Job is the work of a task. One job may be submitted many times.
type Job interface {
	Name() string
	Uses() []data.Use
	CanRun(device int) bool
	// Cost predicts a run on a device.
	Cost(device int) (cost sched.Cost, known bool)
	// Run does the work, with the elements of the uses in place.
	Run(*Activation) error
}

// Options say how a job is to be run. The zero value is ready to use.
type Options struct {
	// Priority is clamped to 32 bits.
	Priority int
	Policy   PolicySlot
	// Part, if not 0, numbers the parts of a call. A worker goes on with the next call's
	// part of the same number if it can, since that data is likeliest to be in its cache.
	Part uint16
	// Pool holds the workers that may run the task. The default is the pool of
	// the submitting task, or else the engine's own.
	Pool *Pool
	// After lists tasks that must succeed first.
	After []*Task
	// Then is called with the task's error when it has ended or been skipped,
	// before anything that waits for it goes on.
	Then func(error)
	// Batch, if not nil, is made to wait for the task.
	Batch *Batch
	// Awaited promises that the submitter of a task outside any batch waits for it next.
	Awaited bool
	// OfStep says that the program submitted the task, and so must learn of its cancellation.
	OfStep bool
}

type taskKind uint8

const (
	workerTask taskKind = iota // has a job
	joinTask                   // ends as soon as it is ready
	batchTask                  // is a joinTask that reports the errors of its members
	signalTask                 // calls extras.ready, whose receiver carries it out
)

// Task is a submitted job, and the handle by which to wait for
// it. Goroutines may share it.
type Task struct {
	job   Job
	ctx   context.Context
	scope *scope
	pool  *Pool

	// waiting counts unfinished predecessors, plus one during submission.
	waiting atomic.Int32
	done    atomic.Bool
	// failure is set by a predecessor that failed, or by the task itself.
	failure atomic.Pointer[failure]
	runner  atomic.Pointer[runner]
	attempt atomic.Pointer[attempt]
	marks   atomic.Uint32
	via     [inlineSuccessors]useSet // of the inline edges, and guarded by mu

	// mu guards the successors and extras, and is held when done is set.
	mu       sync.Mutex
	inline   [inlineSuccessors]*Task
	extras   *extras
	priority int32
	preds    atomic.Int32
	id       uint32 // in a trace, or 0
	part     uint16
	inlined  uint8
	carries  uint8 // bit i is set if inline[i] needs this task's results
	kind     taskKind
	policy   PolicySlot
	counted  bool // in scope.pending
	special  bool // submission set something in extras
	commutes bool
	batched  bool
	internal bool // a job of the runtime's own, whose cancellation is no news
	planned  bool // a sched.Planner has been told of it
}

// inlineSuccessors covers a three-point stencil: three readers and the next writer.
const inlineSuccessors = 4

// extras holds the fields that few tasks need, to keep Task small.
type extras struct {
	successors []edge
	ended      chan struct{} // made by the first to wait
	children   *scope

	// The rest is set during submission.
	ready    func()      // of a signalTask
	datum    *data.Datum // of a signalTask, or the last task of a group
	after    []*Task     // explicit dependencies, until a planner has seen them
	required []*Task     // explicit dependencies
	then     func(error)
	privates []privateSource // by use
	grants   []*grant        // guarded by the arbiter
	bytes    int64           // charged to the throttle
}

type edge struct {
	to *Task
	// carries is set if to needs the results, and so must share a failure.
	// Other edges only keep order.
	carries bool
	// via has the uses of to whose elements the predecessor is to write.
	via useSet
}

// extra returns t.extras, which it creates if need be. The caller holds t.mu.
func (t *Task) extra() *extras {
	if t.extras == nil {
		t.extras = new(extras)
	}
	return t.extras
}

// set changes the extras of a task that is being submitted.
func (t *Task) set(change func(*extras)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.special = true
	change(t.extra())
}

// peek returns t.extras, which may be nil.
func (t *Task) peek() *extras {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.extras
}

// follow makes t wait for pred, which may be nil.
func (t *Task) follow(pred *Task, carries bool) { t.followWriter(pred, carries, 0) }

// followWriter is follow for the task that is to write the elements of some of t's uses.
func (t *Task) followWriter(pred *Task, carries bool, via useSet) {
	if pred == nil || pred == t {
		return
	}
	if t.id != 0 {
		t.traceEdge(pred, carries)
	}
	if pred.done.Load() || !pred.link(t, carries, via) {
		t.inherit(pred.failure.Load(), carries, via)
	}
}

// link adds a successor, unless t has ended.
func (t *Task) link(next *Task, carries bool, via useSet) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.done.Load() {
		return false
	}
	// A task's edges from one predecessor come one after another.
	if t.extras != nil && len(t.extras.successors) > 0 {
		if last := &t.extras.successors[len(t.extras.successors)-1]; last.to == next {
			last.carries, last.via = last.carries || carries, last.via|via
			return true
		}
	} else if t.inlined > 0 && t.inline[t.inlined-1] == next {
		t.markInline(carries, via)
		return true
	}
	next.waiting.Add(1)
	next.preds.Add(1)
	if t.inlined < inlineSuccessors {
		t.inline[t.inlined] = next
		t.inlined++
		t.markInline(carries, via)
	} else {
		r := t.extra()
		r.successors = append(r.successors, edge{next, carries, via})
	}
	return true
}

func (t *Task) markInline(carries bool, via useSet) {
	t.via[t.inlined-1] |= via
	if carries {
		t.carries |= 1 << (t.inlined - 1)
	}
}

// successors appends the edges out of t to dst.
func (t *Task) successors(dst []edge) []edge {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.appendSuccessors(dst)
}

func (t *Task) appendSuccessors(dst []edge) []edge {
	for i, next := range t.inline[:t.inlined] {
		dst = append(dst, edge{next, t.carries>>i&1 != 0, t.via[i]})
	}
	if t.extras != nil {
		dst = append(dst, t.extras.successors...)
	}
	return dst
}

// finish marks t as ended and appends the tasks that this makes ready. An ended
// task refers to no other, so that a handle keeps little memory alive.
func (t *Task) finish(ready []*Task) []*Task {
	var scratch [inlineSuccessors]edge
	t.mu.Lock()
	edges := t.appendSuccessors(scratch[:0])
	var ended chan struct{}
	if t.extras != nil {
		ended = t.extras.ended
	}
	t.inline, t.inlined, t.extras, t.job = [inlineSuccessors]*Task{}, 0, nil, nil
	t.done.Store(true)
	t.mu.Unlock()

	f := t.failure.Load()
	for _, e := range edges {
		e.to.inherit(f, e.carries, e.via)
		if e.to.waiting.Add(-1) == 0 {
			ready = append(ready, e.to)
		}
	}
	if ended != nil {
		close(ended)
	}
	return ready
}

// succeeded reports whether t is nil or ended well, so that no task needs to follow it.
func (t *Task) succeeded() bool { return t == nil || t.done.Load() && t.failure.Load() == nil }

var closedChannel = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// Done returns a channel that is closed when the task has ended or been skipped.
func (t *Task) Done() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.done.Load() {
		return closedChannel
	}
	r := t.extra()
	if r.ended == nil {
		r.ended = make(chan struct{})
	}
	return r.ended
}

// Ended reports whether the task has ended or been skipped.
func (t *Task) Ended() bool { return t.done.Load() }

// Wait returns the task's error once it has ended, or the context's. A task
// that was skipped has the error of the one whose results it needed.
func (t *Task) Wait(ctx context.Context) error {
	if !t.done.Load() {
		waiters := &t.step().waiters
		waiters.Add(1)
		if err := t.scope.engine.block(ctx, t, t.Done()); err != nil {
			if t.ctx.Err() == nil { // the step may still run, so this is not its error
				waiters.Add(-1)
			}
			return err
		}
	}
	return t.failure.Load().deliver()
}
