package taskrt

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tandemrt/tandem/internal/data"
)

// This file withdraws the tasks of a cancelled step that have not begun. They keep their
// dependencies, and spoil only the arrays that the step has begun to change. The others are
// readable once the caller has the error. Until then, a step that needs them is withdrawn too.

// attempt is what the tasks of one step share.
type attempt struct {
	// withdrawal is nil until the step is withdrawn. It is set under mu, and changed is constant from then on.
	withdrawal atomic.Pointer[failure]
	mu         sync.Mutex
	// changed has the arrays that the step has begun to change, by serial number, with their
	// data.Datum.Addresses. It keeps none of them alive.
	changed map[uint64][2]int
	// waiters counts those who wait for the step, and so are sure to be given its error.
	waiters atomic.Int32
	// lease is nil unless the step has borrowed slices to return. prefetches is set if it
	// copies one to a device outside a worker's task. Only its submitter uses these.
	lease      *lease
	prefetches bool
}

// begin records that the step, which may be nil, changes what uses write, unless it returns why
// the step was withdrawn. Only the first task to change an array takes the lock.
func (a *attempt) begin(uses []data.Use) *failure {
	if a == nil {
		return nil
	}
	for i := range uses {
		if u := &uses[i]; u.Writes() && !u.Empty() && u.View.Datum.Binding().Order.(*arrayState).changedBy.Load() != a {
			return a.change(uses[i:])
		}
	}
	return a.withdrawal.Load()
}

func (a *attempt) change(uses []data.Use) *failure {
	a.mu.Lock()
	defer a.mu.Unlock()
	if f := a.withdrawal.Load(); f != nil {
		return f
	}
	if a.changed == nil {
		a.changed = map[uint64][2]int{}
	}
	for i := range uses {
		if d := uses[i].View.Datum; uses[i].Writes() && !uses[i].Empty() {
			from, to := d.Addresses()
			a.changed[d.Serial] = [2]int{from, to}
			if b := d.Binding(); b != nil {
				b.Order.(*arrayState).changedBy.Store(a)
			}
		}
	}
	return nil
}

// hasChanged reports whether a withdrawn step has begun to change d, or an alias of it.
func (a *attempt) hasChanged(d *data.Datum) bool {
	_, found := a.changed[d.Serial]
	if from, to := d.Addresses(); !found && from < to {
		for _, other := range a.changed {
			found = found || other[0] < to && from < other[1]
		}
	}
	return found
}

func (a *attempt) hasChangedAny() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.changed) > 0
}

// step returns the attempt of t. A task outside any batch gets one only when it needs it.
func (t *Task) step() *attempt {
	if t.attempt.Load() == nil {
		t.attempt.CompareAndSwap(nil, new(attempt))
	}
	return t.attempt.Load()
}

// withdraw withdraws the step of t by f, unless that has happened, and returns the failure that
// did. It returns nil for a step that ranks share: they would need messages to agree on what
// it has changed.
func (t *Task) withdraw(f *failure) *failure {
	if t.scope.parent == nil && t.scope.engine.config.Ranks != nil {
		return nil
	}
	a := t.step()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.withdrawal.Load() == nil {
		f.step, f.spoiled = a, new(sync.Map)
		if a.withdrawal.Store(f); !t.internal {
			t.scope.report(f)
		}
	}
	return a.withdrawal.Load()
}

func (f *failure) isWithdrawal() bool { return f.spoiled != nil }

// given reports whether somebody has the error, or is about to.
func (f *failure) given() bool {
	return f.delivered.Load() || f.step != nil && f.step.waiters.Load() > 0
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

// on returns what f, the failure of a task that was to write d, means for d. f may be nil.
// A withdrawal that has spoiled d is a lasting failure there.
func (f *failure) on(d *data.Datum) *failure {
	if f != nil && f.isWithdrawal() {
		if lasting, found := f.spoiled.Load(d.Serial); found {
			return lasting.(*failure)
		}
	}
	return f
}

// spoil makes a withdrawal last on d, and returns f.on(d).
func (f *failure) spoil(d *data.Datum) *failure {
	lasting, _ := f.spoiled.LoadOrStore(d.Serial, &failure{err: f.err, joined: map[*failure]struct{}{f: {}}})
	return lasting.(*failure)
}

// spoils reports whether elements with this failure, which may be nil, give an error.
func (f *failure) spoils() bool { return f != nil && (!f.isWithdrawal() || !f.given()) }

// useSet is a set of a task's uses, by index. Its last bit stands for all further ones.
type useSet uint8

func useBit(i int) useSet { return 1 << min(i, 7) }

// borrows is set in Task.marks if the task uses a borrowed slice. The bits below it are the
// useSet of those that may be spoiled, and must stay so if the task does not run.
const borrows = 1 << 8

// inherit gives t what it must share of a predecessor's failure, which may be nil. The predecessor
// was to write the elements of the uses in via.
func (t *Task) inherit(f *failure, carries bool, via useSet) {
	if f == nil {
		return
	}
	if t.kind == workerTask {
		for i, u := range t.job.Uses() {
			if own := f.on(u.View.Datum); via&useBit(i) != 0 && !own.isWithdrawal() {
				if t.marks.Or(uint32(useBit(i))); u.NeedsOldValues() {
					t.fail(own)
				}
			}
		}
	} else if r := t.peek(); r != nil && r.datum != nil {
		f = f.on(r.datum)
	}
	if carries && (f.spoils() || t.kind == batchTask) {
		t.fail(f)
	}
}

// cancel fails t, which is not to run, and withdraws its step. cause, if not nil, is the
// withdrawal of a step that t depends on.
func (t *Task) cancel(err error, cause *failure) {
	own := &failure{err: err}
	if cause != nil {
		own.joined = map[*failure]struct{}{cause: {}}
	}
	f := t.withdraw(own)
	if f == nil {
		t.scope.blame(t, err)
		return
	}
	for i, u := range t.job.Uses() {
		if d := u.View.Datum; u.Writes() && f.on(d) == f && (useSet(t.marks.Load())&useBit(i) != 0 || f.step.hasChanged(d)) {
			f.spoil(d)
		}
	}
	t.failure.Store(f)
}

// skipped reports whether a predecessor's failure keeps a job from running.
func (t *Task) skipped() bool {
	f := t.failure.Load()
	if _, folds := t.job.(*reduction); folds && f != nil && f.isWithdrawal() {
		return false // it has the results of the tasks that did run, and only passes the withdrawal on
	}
	switch cause := t.withdrawnPrerequisite(); {
	case cause != nil:
		t.cancel(cause.err, cause)
	case f == nil:
		return false
	case f.isWithdrawal():
		t.cancel(f.err, f)
	default:
		t.cancelled(nil)
	}
	return true
}

// withdrawnPrerequisite returns the withdrawal of a step that t explicitly comes after, or nil.
func (t *Task) withdrawnPrerequisite() *failure {
	if !t.special {
		return nil
	}
	for _, pred := range t.peek().required {
		if pred != nil && pred.failure.Load() != nil && pred.step().withdrawal.Load() != nil {
			return pred.step().withdrawal.Load()
		}
	}
	return nil
}

func (t *Task) notRun() error { return fmt.Errorf("%s was not run: %w", t.job.Name(), t.ctx.Err()) }

// cancelled reports whether a task that the runner has taken must not start.
func (r *runner) cancelled(t *Task) bool {
	switch {
	case t.marks.Load()&borrows != 0:
	case t.batched:
		return t.cancelled(t.job.Uses())
	default:
		return t.cancelled(nil) // its step has no other task to withdraw
	}
	// The task is published before its context is checked, so that quiesce cannot miss it.
	publish := func(t *Task) {
		r.mu.Lock()
		r.task = t
		r.mu.Unlock()
	}
	publish(t)
	cancelled := t.cancelled(t.job.Uses())
	if cancelled {
		publish(nil)
	}
	return cancelled
}

// cancelled cancels t if its context is done or its step withdrawn. Otherwise t may change what uses write.
func (t *Task) cancelled(uses []data.Use) bool {
	if t.ctx.Err() != nil {
		t.cancel(t.notRun(), nil)
		return true
	}
	f := t.attempt.Load().begin(uses)
	if f != nil {
		t.cancel(f.err, f)
	}
	return f != nil
}
