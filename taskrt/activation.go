package taskrt

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/sched"
)

// Activation is a task while it runs. It is valid until the job's Run returns.
type Activation struct {
	// Unwritten is for the job to set while it has surely changed nothing. Only then
	// does an error that wraps devices.ErrNotStarted speak for the whole task.
	Unwritten bool

	begun bool // the job's Run was called
	// undo has the old elements of what it changes under KeepHostCopies, and prior has them otherwise.
	undo   []undoCopy
	prior  []data.PriorReplica
	runner *runner
	task   *Task
	device *device
	uses   []data.Use    // the job's, with private arrays for reductions and scratch space
	blocks []*data.Block // nil if all is on the host and nowhere else
	paged  bool          // some of uses are placed in blocks of the host
}

// Context returns the task's context. What is submitted with it is a child of
// the task, and a wait with it frees the worker.
func (a *Activation) Context() context.Context { return (*taskContext)(a.task) }

// Job returns what is running.
func (a *Activation) Job() Job { return a.task.job }

// Device returns the number of the device that runs the task.
func (a *Activation) Device() int { return a.device.index }

// HasPrivate reports whether View may differ from the job's own uses.
func (a *Activation) HasPrivate() bool { return a.task.special || a.paged }

// HasChildren reports whether the task has submitted others.
func (a *Activation) HasChildren() bool {
	a.task.mu.Lock()
	defer a.task.mu.Unlock()
	return a.task.extras != nil && a.task.extras.children != nil
}

// Waited returns how long the task has left its worker to others.
func (a *Activation) Waited() time.Duration {
	a.runner.mu.Lock()
	defer a.runner.mu.Unlock()
	return a.runner.waited
}

// Arg returns where the elements of the job's i-th use are.
func (a *Activation) Arg(i int) devices.Arg {
	v := a.uses[i].View
	switch {
	case a.uses[i].Empty():
		return devices.Arg{Shape: v.Shape, Stride: v.Stride}
	case a.device.memory == data.HostMemory:
		return v.OnHost()
	}
	return a.blocks[i].Arg(v)
}

// Place returns where the elements of a use are that lies within the job's own.
func (a *Activation) Place(u data.Use) (devices.Arg, error) {
	v := u.View
	if u.Empty() {
		return devices.Arg{Shape: v.Shape, Stride: v.Stride}, nil
	}
	for _, r := range u.Regions(nil) {
		if !declares(a.uses, v.Datum, r) {
			return devices.Arg{}, fmt.Errorf("it uses %s of a %v in a way that the task does not declare", r.Box.Format(v.Datum.Rank), v.Datum)
		}
	}
	if a.device.memory == data.HostMemory && !v.Datum.Paged() {
		return v.OnHost(), nil
	}
	for i, b := range a.blocks {
		if b != nil && b.Datum == v.Datum && a.uses[i].Extent().Overlaps(u.Extent()) && b.Box.Contains(u.Extent()) {
			return b.Arg(v), nil
		}
	}
	return devices.Arg{}, fmt.Errorf("it uses a view of a %v that is not inside one of the task's arguments", v.Datum)
}

// Placed returns uses that lie within the job's own, with views that OnHost can find.
func (a *Activation) Placed(uses []data.Use) []data.Use { return data.PlaceWithin(uses, a.uses) }

// View returns the view that stands for the job's i-th use.
func (a *Activation) View(i int) *data.View { return a.uses[i].View }

// forEach calls f(0) to f(n-1) as child tasks on the CPU, and waits for them.
func (a *Activation) forEach(n int, f func(ctx context.Context, i int) error) error {
	ctx, e := a.Context(), a.runner.engine
	if n == 1 {
		return f(ctx, 0)
	}
	batch := e.NewBatch(ctx)
	for i := range n {
		e.Submit(ctx, &forEachJob{a.task.job.Name(), i, f}, &Options{Priority: int(a.task.priority), Policy: a.task.policy, Batch: batch})
	}
	// Even if cancelled, the children must end before the caller's data goes.
	return batch.Seal(nil).Wait(context.WithoutCancel(ctx))
}

type forEachJob struct {
	name  string
	index int
	run   func(context.Context, int) error
}

func (s *forEachJob) Name() string              { return s.name }
func (*forEachJob) Uses() []data.Use            { return nil }
func (*forEachJob) CanRun(device int) bool      { return device == sched.CPU }
func (*forEachJob) Cost(int) (sched.Cost, bool) { return sched.Cost{}, true }
func (s *forEachJob) Run(a *Activation) error   { return s.run(a.Context(), s.index) }

// taskContext is a task as a context, which thus costs no allocation.
type taskContext Task

func (c *taskContext) Deadline() (time.Time, bool) { return c.ctx.Deadline() }
func (c *taskContext) Done() <-chan struct{}       { return c.ctx.Done() }
func (c *taskContext) Err() error                  { return c.ctx.Err() }

// Value answers the task's engine, as a key, with the task.
func (c *taskContext) Value(key any) any {
	if e, ok := key.(*Engine); ok && e == c.scope.engine || key == (anyEngine{}) {
		return (*Task)(c)
	}
	return c.ctx.Value(key)
}

// Running returns the activation of the task whose context ctx is, or nil.
func Running(ctx context.Context) *Activation {
	if t, _ := ctx.Value(anyEngine{}).(*Task); t != nil {
		if r := t.runner.Load(); r != nil {
			return &r.activation
		}
	}
	return nil
}

type anyEngine struct{}

func (e *Engine) taskOf(ctx context.Context) *Task {
	t, _ := ctx.Value(e).(*Task)
	return t
}

// run reports whether the task has ended. If not, it was given to another worker.
func (r *runner) run(t *Task) (ended bool) {
	if r.readAhead != nil {
		r.awaitReadAhead()
	}
	if r.cancelled(t) {
		return true
	}
	r.activation = Activation{runner: r, task: t, device: r.slot.worker.device, uses: t.job.Uses()}
	r.mu.Lock()
	r.task, r.waited = t, 0
	r.mu.Unlock()
	t.runner.Store(r)
	moved := r.conclude(t, r.execute(t))
	if moved == nil {
		return true
	}
	r.clock.now = 0
	r.member.ended(&r.clock, t)
	t.step().change(t.job.Uses()) // it may yet be cancelled
	t.mu.Lock()
	t.job = moved
	t.mu.Unlock()
	t.push()
	return false
}

func (r *runner) execute(t *Task) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = panicked(t.job.Name(), cause)
		}
	}()
	e, a := r.engine, &r.activation
	if t.special {
		a.takePrivateCopies(func(private *data.View, prepare func([]byte)) { prepare(private.Datum.Host()) })
	}
	if a.device.driver != nil {
		err = a.prepare()
	}
	if err == nil && (a.device.memory != data.HostMemory || !onHostOnly(e, a.uses)) {
		err = e.acquireFor(a)
	}
	if a.begun = err == nil; err != nil {
		return fmt.Errorf("%s on %s: %w", t.job.Name(), a.device.id, err)
	}
	if a.device.driver != nil {
		a.device.kernelMu.Lock()
		defer a.device.kernelMu.Unlock()
		a.device.busyUntil.Store(math.MaxInt64)
		defer func() { a.device.busyUntil.Store(int64(e.now())) }()
	}
	return r.runJob(t)
}

func (a *Activation) takePrivateCopies(fresh func(private *data.View, prepare func([]byte))) {
	sources := a.task.peek().privates
	if sources == nil {
		return
	}
	a.uses = slices.Clone(a.uses)
	for i, source := range sources {
		if source == nil {
			continue
		}
		var prepare func([]byte)
		if a.uses[i], prepare = source.take(a.device.index); prepare != nil {
			fresh(a.uses[i].View, prepare)
		}
	}
}

func (a *Activation) returnPrivateCopies(extra *extras) {
	for i := 0; extra != nil && i < len(extra.privates); i++ {
		if source := extra.privates[i]; source != nil && !a.uses[i].Mode.Private() {
			source.giveBack(a.device.index, a.uses[i].View)
		}
	}
}

// conclude does all that comes between the return of a job and the end of its task.
// If the task is to go on elsewhere instead, it returns the job for that.
func (r *runner) conclude(t *Task, err error) (moved Job) {
	e, a := r.engine, &r.activation
	t.mu.Lock()
	extra := t.extras
	if extra != nil && extra.children != nil {
		t.mu.Unlock()
		if failed := extra.children.end(); failed != nil && err == nil {
			// A recursion is named once, however deep it was.
			if err = failed; !errors.Is(failed, taskName(t.job.Name())) {
				err = fmt.Errorf("%s: %w", t.job.Name(), failed)
			}
		}
		t.mu.Lock()
	}
	t.runner.Store(nil)
	t.mu.Unlock()
	if a.device.driver != nil {
		moved, err = a.finishOnDevice(err, extra != nil && extra.children != nil)
	}
	if a.blocks != nil {
		err = e.releaseFor(a, err, moved != nil)
	}
	if moved != nil {
		if err = a.restore(); err != nil {
			moved = nil
		}
	}
	a.returnPrivateCopies(extra)
	*a = Activation{}
	r.mu.Lock()
	if r.waits > 0 { // in a goroutine that the task left behind
		r.waits = 0
		r.reclaimSlot()
	}
	r.task = nil
	r.mu.Unlock()
	if err != nil && t.scope.parent != nil {
		err = &childError{err, taskName(t.job.Name())}
	}
	if err != nil {
		t.scope.blame(t, err)
	}
	return moved
}

// childError records which child task an error came from, and already names.
type childError struct {
	error
	name taskName
}

func (e *childError) Unwrap() error        { return e.error }
func (e *childError) Is(target error) bool { return target == e.name }

// taskName is the target by which errors.Is finds a childError.
type taskName string

func (n taskName) Error() string { return string(n) }

// PanicError is the error of a task that panicked.
type PanicError struct {
	Name  string
	Value any
	Stack []byte
}

func panicked(name string, value any) error { return &PanicError{name, value, debug.Stack()} }

// Error implements error.
func (p *PanicError) Error() string { return fmt.Sprintf("%s panicked: %v", p.Name, p.Value) }

// Unwrap returns the value of the panic if that is an error.
func (p *PanicError) Unwrap() error {
	err, _ := p.Value.(error)
	return err
}
