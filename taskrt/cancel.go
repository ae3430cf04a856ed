package taskrt

import (
	"fmt"
	"sync/atomic"
)

// This file withdraws a step that is cancelled before any of it has run. Its tasks stay in
// the order, but their failure spoils nothing once somebody has been given it. Until then,
// a step that needs their results is withdrawn in turn, so it too changes nothing.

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
// A task's children are part of something that has begun, and ranks could not agree on it.
func (t *Task) withdraw(f *failure) *failure {
	if t.scope.parent != nil || t.scope.engine.config.Ranks != nil {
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
	overSpoiled             // and those may be spoiled, which they must stay if it does not run
	borrows                 // it uses a borrowed slice
)

// inherit gives t what it must share of a predecessor's failure, which may be nil.
func (t *Task) inherit(f *failure, carries bool) {
	switch {
	case f == nil:
	case carries && (f.spoils() || t.kind == batchTask):
		t.fail(f)
	case f.withdrawn == nil && t.marks.Load()&overwrites != 0:
		t.marks.Or(overSpoiled)
	}
}

// cancel fails t, which is not to run, without spoiling anything if that can be. cause, if
// not nil, is the withdrawal that t gives way to.
func (t *Task) cancel(err error, cause *failure) {
	f := &failure{err: err}
	if cause != nil {
		f.joined = map[*failure]struct{}{cause: {}}
	}
	if f = t.withdraw(f); f != nil && t.marks.Load()&overSpoiled == 0 {
		t.failure.Store(f)
	} else if cause != nil {
		t.failure.Store(&failure{err: err})
	} else {
		t.scope.blame(t, err)
	}
}

// skipped reports whether the failure of a predecessor keeps a job from running.
func (t *Task) skipped() bool {
	if t.special {
		for _, pred := range t.peek().required {
			if pred == nil {
				continue
			}
			if f := pred.failure.Load(); f != nil && f.withdrawn != nil {
				t.fail(&failure{err: f.err})
			}
		}
	}
	f := t.failure.Load()
	if f == nil || f.withdrawn == nil {
		return f != nil
	}
	// A fold has the results of tasks that did run. It only passes the withdrawal on.
	if _, folds := t.job.(*reduction); folds {
		return false
	}
	t.cancel(f.err, f)
	return true
}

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
	if err := t.ctx.Err(); err != nil {
		t.cancel(fmt.Errorf("%s was not run: %w", t.job.Name(), err), nil)
		return true
	}
	f := t.attempt.Load().begin()
	if f != nil {
		t.cancel(f.err, f)
	}
	return f != nil
}
