package taskrt

import (
	"fmt"
	"sync/atomic"
)

// This file withdraws a step that is cancelled before any of it has run. Its tasks keep their
// dependencies, but their failure stops spoiling their outputs once the caller has the error.
// Until then, a step that needs those outputs is withdrawn too, and so changes nothing either.

// attempt is what the tasks of one step share.
type attempt struct {
	// outcome is nil until it becomes begun, or else the failure that withdrew the step.
	outcome atomic.Pointer[failure]
	// waiters counts those who wait for the step, and so are sure to be given its error.
	waiters atomic.Int32
	// lease is nil unless the step has borrowed slices to return. prefetches is set if it
	// copies one to a device outside a worker's task. Only its submitter uses these.
	lease      *lease
	prefetches bool
}

var begun = new(failure)

// begin records that some of the step runs, unless it returns why the step was withdrawn.
func (a *attempt) begin() *failure {
	if a == nil {
		return nil
	}
	if a.outcome.Load() == nil {
		a.outcome.CompareAndSwap(nil, begun)
	}
	return a.withdrawal()
}

func (a *attempt) withdrawal() *failure {
	if f := a.outcome.Load(); f != begun {
		return f
	}
	return nil
}

// step returns the attempt of t. A task outside any batch gets one only when it needs it.
func (t *Task) step() *attempt {
	if t.attempt.Load() == nil {
		t.attempt.CompareAndSwap(nil, new(attempt))
	}
	return t.attempt.Load()
}

// withdraw tries to withdraw the step of t by f, and returns the failure that did so, or nil.
// A step that ranks share is never withdrawn: they would need a message per step to agree
// that none has begun it.
func (t *Task) withdraw(f *failure) *failure {
	if t.scope.parent == nil && t.scope.engine.config.Ranks != nil {
		return nil
	}
	f.withdrawn = t.step()
	f.withdrawn.outcome.CompareAndSwap(nil, f)
	return f.withdrawn.withdrawal()
}

// given reports whether somebody has the error, or is about to.
func (f *failure) given() bool {
	return f.delivered.Load() || f.withdrawn != nil && f.withdrawn.waiters.Load() > 0
}

// reported reports whether t, which may be nil, belongs to a step whose error the caller has been given.
func (t *Task) reported() bool {
	if t == nil {
		return false
	}
	if f := t.failure.Load(); f != nil && f.given() {
		return true
	}
	a := t.attempt.Load()
	return a != nil && a.waiters.Load() > 0 && t.ctx.Err() != nil
}

// spoils reports whether what a task with this failure, which may be nil, was to write gives an error.
func (f *failure) spoils() bool { return f != nil && (f.withdrawn == nil || !f.given()) }

// The bits of Task.marks.
const (
	overwrites  = 1 << iota // it does not need the old values of something that it writes
	overSpoiled             // something that it writes may be spoiled, and must stay so if it does not run
	borrows                 // it uses a borrowed slice
)

// inherit gives t what it must share of a predecessor's failure, which may be nil.
func (t *Task) inherit(f *failure, carries bool) {
	if f == nil {
		return
	}
	if carries && (f.spoils() || t.kind == batchTask) {
		t.fail(f)
		if t.kind == signalTask {
			f.spoil(t)
		}
	}
	if f.withdrawn == nil && (carries || t.marks.Load()&overwrites != 0) && f.hasSpoiledOutputOf(t) {
		t.marks.Or(overSpoiled)
	}
}

// cancel fails t, which is not to run, and spoils nothing if its step can still be withdrawn.
// cause, if not nil, is the withdrawal of a step that t depends on.
func (t *Task) cancel(err error, cause *failure) {
	own := &failure{err: err}
	if cause != nil {
		own.joined = map[*failure]struct{}{cause: {}}
	}
	switch f := t.withdraw(own); {
	case f != nil && t.marks.Load()&overSpoiled == 0:
		if t.failure.Store(f); f == own && t.scope.parent != nil {
			t.scope.report(f) // the parent fails unless it takes the error
		}
	case cause != nil:
		t.failure.Store(newFailure(t, err))
	default:
		t.scope.blame(t, err)
	}
}

// skipped reports whether a predecessor's failure keeps a job from running.
func (t *Task) skipped() bool {
	f := t.failure.Load()
	if _, folds := t.job.(*reduction); folds && f != nil && f.withdrawn != nil {
		return false // it has the results of the tasks that did run, and only passes the withdrawal on
	}
	if cause := t.withdrawnPrerequisite(); cause != nil {
		t.cancel(cause.err, cause)
		return true
	}
	switch {
	case f == nil:
		return false
	case f.withdrawn != nil:
		t.cancel(f.err, f)
	case t.ctx.Err() != nil:
		t.cancel(t.notRun(), nil)
	}
	t.failure.Load().spoil(t)
	return true
}

// withdrawnPrerequisite returns the withdrawal of a step that t explicitly comes after, or nil.
func (t *Task) withdrawnPrerequisite() *failure {
	if !t.special {
		return nil
	}
	for _, pred := range t.peek().required {
		if pred != nil && pred.failure.Load() != nil && pred.step().withdrawal() != nil {
			return pred.step().withdrawal()
		}
	}
	return nil
}

func (t *Task) notRun() error { return fmt.Errorf("%s was not run: %w", t.job.Name(), t.ctx.Err()) }

// cancelled reports whether a task that the runner has taken must not start.
func (r *runner) cancelled(t *Task) bool {
	if t.marks.Load()&borrows == 0 {
		return t.cancelled()
	}
	// The task is published before its context is checked, so that quiesce cannot miss it.
	publish := func(t *Task) {
		r.mu.Lock()
		r.task = t
		r.mu.Unlock()
	}
	publish(t)
	cancelled := t.cancelled()
	if cancelled {
		publish(nil)
	}
	return cancelled
}

func (t *Task) cancelled() bool {
	if t.ctx.Err() != nil {
		t.cancel(t.notRun(), nil)
		return true
	}
	f := t.attempt.Load().begin()
	if f != nil {
		t.cancel(f.err, f)
	}
	return f != nil
}
