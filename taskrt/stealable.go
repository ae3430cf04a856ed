package taskrt

import (
	"context"
	"sync/atomic"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/sched"
)

// Stealable is embedded in a job, and lets another process run that job. Its task
// waits in a policy's queue like any other, and belongs to whoever takes it first.
type Stealable struct {
	// Own is the job to run if a worker is first.
	Own    Job
	Lender Lender

	task    *Task
	instead Job
	// A task that was lent goes on after two events: a worker has found it, and Resume.
	events atomic.Int32
}

// Lender decides whether a worker or a thief gets a Stealable.
type Lender interface {
	// Offer is called when the task is ready.
	Offer()
	// Withdraw is called when a worker has found the task, and reports whether it may run it.
	Withdraw() bool
}

func (l *Stealable) stealable() *Stealable { return l }

func (t *Task) stealable() *Stealable {
	if t.scope.parent != nil {
		if job, ok := t.job.(interface{ stealable() *Stealable }); ok {
			return job.stealable()
		}
	}
	return nil
}

func (t *Task) offer() {
	if l := t.stealable(); l != nil {
		if l.task == nil { // else it is offered again, and its lender may be reading this
			l.task = t
		}
		l.Lender.Offer()
	}
}

// keeps reports whether a task that a policy returned should run here, and was not stolen.
func (p *membership) keeps(now *clock, t *Task) bool {
	l := t.stealable()
	if l == nil {
		return true
	}
	if l.Lender.Withdraw() {
		t.replaceJob(l.Own)
		return true
	}
	p.ended(now, t)
	l.countEvent()
	return false
}

func (t *Task) replaceJob(job Job) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.job = job
}

// Resume ends a theft with the job that a worker is to run instead, which must have the same uses.
// With nil, the task is queued and offered again.
func (l *Stealable) Resume(instead Job) {
	l.instead = instead
	l.countEvent()
}

func (l *Stealable) countEvent() {
	if l.events.Add(1) < 2 {
		return
	}
	if l.events.Store(0); l.instead != nil {
		l.task.replaceJob(l.instead)
	}
	l.task.push()
}

// Context returns the one with which the task was submitted.
func (l *Stealable) Context() context.Context { return l.task.ctx }

// Read visits, on the host, some of what the task may read. It must come before Resume.
func (l *Stealable) Read(v *data.View, visit data.Visitor) error {
	s := l.task.scope
	held, release, err := s.engine.holdAs(s, data.Request{Uses: []data.Use{{View: v}}}, false)
	if err != nil {
		return err
	}
	return show(held, release, visit)
}

// Depth returns the nesting depth of the tasks that ctx submits.
func (e *Engine) Depth(ctx context.Context) (depth int) {
	for t := e.taskOf(ctx); t != nil; t = t.scope.parent {
		depth++
	}
	return depth
}

// OnIdle has f called whenever a worker of the engine's own pool finds no task.
func (e *Engine) OnIdle(f func()) { e.mainPool.onIdle.Store(&f) }

// HasSleeper reports whether a worker has given up looking for a task.
func (e *Engine) HasSleeper() bool { return e.devices[sched.CPU].sleepers.Load() > 0 }
