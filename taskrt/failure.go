package taskrt

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tandemrt/tandem/internal/data"
)

// failure is the error of a task, shared with the dependent tasks that it causes to be skipped.
type failure struct {
	err       error
	delivered atomic.Bool
	// joined holds the failures of a join's members, which are delivered along with it.
	// It is guarded by the join's lock until the join ends.
	joined map[*failure]struct{}
	// step is the step that it cancelled, or nil.
	step *attempt
	// spoiled is nil unless it is that step's withdrawal: see cancel.go. It maps the serial
	// number of each array that stays spoiled to a *failure.
	spoiled *sync.Map
}

func (f *failure) deliver() error {
	if f == nil {
		return nil
	}
	if !f.delivered.Swap(true) {
		for member := range f.joined {
			_ = member.deliver() // f has the first of their errors
		}
	}
	return f.err
}

// fail records f, which may be nil, unless t has failed already by more than a withdrawal.
func (t *Task) fail(f *failure) {
	switch {
	case f == nil:
	case t.kind == batchTask:
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.failure.Load() == nil {
			t.failure.Store(&failure{err: f.err, joined: map[*failure]struct{}{}})
		}
		t.failure.Load().joined[f] = struct{}{}
	default:
		for old := t.failure.Load(); old == nil || old.isWithdrawal() && !f.isWithdrawal(); old = t.failure.Load() {
			t.failure.CompareAndSwap(old, f)
		}
	}
}

// failedTask returns an ended task that failed with err.
func failedTask(err error) *Task {
	t := new(Task)
	t.failure.Store(&failure{err: err})
	t.done.Store(true)
	return t
}

// blame makes err the failure of t, to be reported by the scope unless someone
// gets it by waiting.
func (s *scope) blame(t *Task, err error) {
	f := s.newFailure(t, err)
	if t.fail(f); f.step == nil || !t.internal {
		s.report(f)
	}
}

// newFailure returns a failure that starts at t. A wait for a cancelled step returns early,
// and so counts as being given the errors with which its tasks stop.
func (s *scope) newFailure(t *Task, err error) *failure {
	if s.parent == nil && t.causedByContext(err) {
		return &failure{err: err, step: t.step()}
	}
	return &failure{err: err}
}

func (t *Task) causedByContext(err error) bool {
	return t.ctx.Err() != nil && errors.Is(err, t.ctx.Err())
}

// refuse fails t for work that was never submitted. A caller that does not wait for t must not
// mistake old values for results, so the work's outputs return the error too. That stops once the
// error has been delivered, except for those that a cancelled step has begun to change.
func (s *scope) refuse(t *Task, err error, written []*data.View) {
	var f *failure
	if t.causedByContext(err) || t.step().withdrawal.Load() != nil {
		f = t.withdraw(&failure{err: err})
	}
	if f == nil {
		f = s.newFailure(t, err)
		s.report(f)
	}
	t.fail(f)
	s.mu.Lock()
	defer s.unlock()
	maps.DeleteFunc(s.withheld, func(_ *data.Datum, f *failure) bool { return f.given() })
	for _, v := range written {
		// An array that this scope cannot use, it cannot read either.
		switch m, retiring, err := s.resolve(t, []data.Use{{View: v}}, nil, nil); {
		case err != nil || retiring != nil:
		case f.isWithdrawal() && f.step.hasChanged(v.Datum):
			s.spoil(m[0], data.Use{View: v, Mode: data.Write}, f.spoil(v.Datum))
		case s.withheld == nil:
			s.withheld = map[*data.Datum]*failure{v.Datum: f}
		default:
			s.withheld[v.Datum] = f
		}
	}
}

// spoil makes f the failure of a write, after the uses so far. The caller holds s.mu.
func (s *scope) spoil(m *histories, write data.Use, f *failure) {
	t := s.newTask(context.Background(), joinTask)
	t.fail(f)
	s.order(t, m, &write, 0)
	s.release(t)
}

// admit is the last check of a task whose uses are resolved, unless err is set, and prepares
// its borrowed arrays. The caller holds s.mu.
func (s *scope) admit(t *Task, uses []data.Use, expected *data.Binding, maps []*histories, err error) error {
	if err == nil {
		err = s.borrow(t, uses, expected, maps)
	}
	f := s.withholding(uses)
	if f != nil && err == nil && expected != nil {
		return f.deliver() // a host access stays out of the order, and so spoils nothing
	}
	if err == nil && s.hosts {
		data.Observe(t.ctx, uses...)
	}
	t.fail(f)
	return err
}

// withholding returns the refusal, if any, that keeps the uses from their elements.
func (s *scope) withholding(uses []data.Use) *failure {
	for i := 0; i < len(uses) && len(s.withheld) > 0; i++ {
		switch d, f := uses[i].View.Datum, s.withheld[uses[i].View.Datum]; {
		case f == nil:
		case f.given():
			delete(s.withheld, d)
		case uses[i].NeedsOldValues():
			return f
		}
	}
	return nil
}

func (s *scope) report(f *failure) {
	s.failuresMu.Lock()
	defer s.failuresMu.Unlock()
	if len(s.failures) == cap(s.failures) {
		s.failures = slices.DeleteFunc(s.failures, (*failure).given)
		s.failures = slices.Grow(s.failures, len(s.failures))
	}
	s.failures = append(s.failures, f)
}

// undelivered returns the failures that have not been reported yet, with or without cancellations.
func (s *scope) undelivered(cancellations bool) error {
	s.failuresMu.Lock()
	defer s.failuresMu.Unlock()
	const maxShown = 8
	var errs []error
	unshown := 0
	for _, f := range s.failures {
		switch {
		case f.given() || f.step != nil && !cancellations || f.delivered.Swap(true):
		case len(errs) == maxShown:
			unshown++
		case !slices.ContainsFunc(errs, func(err error) bool { return err.Error() == f.err.Error() }):
			errs = append(errs, f.err)
		}
	}
	if unshown > 0 {
		errs = append(errs, fmt.Errorf("and %d more tasks failed", unshown))
	}
	s.failures = nil
	return errors.Join(errs...)
}
