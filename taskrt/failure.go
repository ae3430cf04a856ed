package taskrt

import (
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
	// withdrawn is the step that it kept from running at all, or nil: see cancel.go.
	withdrawn *attempt
	// spoiled has the serial numbers of the arrays that it has spoiled. If it is nil, any may be.
	spoiled *sync.Map
}

// newFailure returns a failure that starts at t.
func newFailure(t *Task, err error) *failure {
	f := &failure{err: err}
	if t.job != nil {
		f.spoiled = new(sync.Map)
		f.spoil(t)
	}
	return f
}

// spoil records that f spoils the outputs of t, which has not ended.
func (f *failure) spoil(t *Task) {
	if f.spoiled != nil {
		for _, d := range t.outputs() {
			f.spoiled.Store(d.Serial, nil)
		}
	}
}

func (f *failure) hasSpoiledOutputOf(t *Task) bool {
	return f.spoiled == nil || t.kind == workerTask && slices.ContainsFunc(t.outputs(), func(d *data.Datum) bool {
		_, found := f.spoiled.Load(d.Serial)
		return found
	})
}

// outputs returns the arrays that t may write.
func (t *Task) outputs() (written []*data.Datum) {
	if t.job != nil {
		for _, v := range data.Written(t.job.Uses()) {
			written = append(written, v.Datum)
		}
	} else if r := t.peek(); r != nil && r.datum != nil {
		written = append(written, r.datum)
	}
	return written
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
			t.failure.Store(&failure{err: f.err, joined: map[*failure]struct{}{}, spoiled: new(sync.Map)})
		}
		t.failure.Load().joined[f] = struct{}{}
	default:
		for old := t.failure.Load(); old == nil || old.withdrawn != nil && f.withdrawn == nil; old = t.failure.Load() {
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
// gets it by waiting. A cancellation by the program is not reported.
func (s *scope) blame(t *Task, err error) { s.blameWith(t, newFailure(t, err)) }

func (s *scope) blameWith(t *Task, f *failure) {
	t.fail(f)
	t.failure.Load().spoil(t) // which may be an earlier failure
	if cause := t.ctx.Err(); cause == nil || !errors.Is(f.err, cause) || s.parent != nil {
		s.report(f)
	}
}

// refuse fails t for work that was never submitted. A caller that does not wait for t must not
// mistake old values for results, so the work's outputs return the error too. They are intact, so
// that stops once the error has been delivered.
func (s *scope) refuse(t *Task, err error, written []*data.View) {
	var f *failure
	if cause := t.ctx.Err(); cause != nil && errors.Is(err, cause) || t.step().withdrawal() != nil {
		f = t.withdraw(&failure{err: err})
	}
	if f == nil {
		f = &failure{err: err}
	}
	s.blameWith(t, f)
	s.mu.Lock()
	defer s.unlock()
	maps.DeleteFunc(s.withheld, func(_ *data.Datum, f *failure) bool { return f.given() })
	for _, v := range written {
		// An array that this scope cannot use, it cannot read either.
		if _, retiring, err := s.resolve(t, []data.Use{{View: v}}, nil, nil); err == nil && retiring == nil {
			if s.withheld == nil {
				s.withheld = map[*data.Datum]*failure{}
			}
			s.withheld[v.Datum] = f
		}
	}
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
		s.failures = slices.DeleteFunc(s.failures, func(f *failure) bool { return f.delivered.Load() })
		s.failures = slices.Grow(s.failures, len(s.failures))
	}
	s.failures = append(s.failures, f)
}

// undelivered returns the failures that have not been reported yet.
func (s *scope) undelivered() error {
	s.failuresMu.Lock()
	defer s.failuresMu.Unlock()
	const maxShown = 8
	var errs []error
	unshown := 0
	for _, f := range s.failures {
		switch {
		case f.given() || f.delivered.Swap(true):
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
