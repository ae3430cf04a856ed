package taskrt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
)

// This file returns borrowed slices to the caller at the end of each step: results are written
// back, and the devices' copies are evicted. Without an accelerator that has its own memory,
// only reductions need any work.

// lease is a step's data.Lease. The lock of its scope guards it.
type lease struct {
	*data.Lease
	scope   *scope
	ctx     context.Context
	attempt *attempt
	reduces bool
	// writeBacks are entered once all of the step has been submitted, which sets sealed.
	writeBacks []*Task
	sealed     bool
}

// borrow prepares the borrowed arrays among a task's resolved uses. The caller holds s.mu.
func (s *scope) borrow(t *Task, uses []data.Use, expected *data.Binding, maps []*histories) error {
	if !data.Borrows(uses) {
		return nil
	}
	t.marks.Or(borrows)
	if slices.ContainsFunc(uses, s.needsTakeover) {
		if err := s.takeOverAll(t, uses, expected, maps); err != nil {
			return err
		}
	}
	for i := 0; i < len(uses) && expected == nil; i++ {
		uses[i].MarkUsed()
	}
	if a := t.attempt.Load(); t.kind == workerTask || a != nil && a.prefetches {
		s.extendLease(t, uses)
	}
	return nil
}

// extendLease adds the uses of t to the lease of its step.
func (s *scope) extendLease(t *Task, uses []data.Use) {
	var l *lease
	unattached, clean := t.attempt.Load() == nil, true
	var scratch [1]data.Region
	for i := range uses {
		u := &uses[i]
		if !u.View.Datum.Borrowed || len(s.engine.holders) == 1 && u.Mode != data.Reduce || u.Empty() {
			continue
		}
		tr := u.View.Datum.Binding().Order.(*arrayState)
		if tr.home.Load() != s {
			continue // an ancestor's lease includes it
		}
		l = t.lease()
		l.reduces = l.reduces || u.Mode == data.Reduce
		for _, r := range u.Regions(scratch[:]) {
			dirty := r.Mode == data.Reduce || r.Mode.Writes() && t.mayLeaveHost()
			s.invalidate(tr, l.Add(u.View, r.Box, dirty), nil)
			clean = clean && !dirty
		}
	}
	// A lone task with nothing to write back closes its own lease, and needs no EndStep.
	if l != nil && unattached && clean {
		l.sealed, l.attempt.lease = true, nil
		t.set(func(r *extras) { r.then = l.closeBefore(r.then) })
	}
}

func (t *Task) lease() *lease {
	a := t.step()
	if a.lease == nil {
		a.lease = &lease{scope: t.scope, ctx: t.ctx, attempt: a}
		a.lease.Lease = t.scope.engine.directory.NewLease(a.lease)
	}
	return a.lease
}

// mayLeaveHost reports whether t may run in a memory other than the host's.
func (t *Task) mayLeaveHost() bool {
	return t.kind == workerTask && slices.ContainsFunc(t.scope.engine.holders[1:], func(d *device) bool { return t.job.CanRun(d.index) })
}

// newHostCopy returns a task that brings a use to the host, whether or not its predecessors
// failed. With carry set it shares their failure. The caller holds s.mu, and orders and releases the task.
func (s *scope) newHostCopy(use data.Use, carry bool) *Task {
	e, t, d := s.engine, s.newTask(context.Background(), signalTask), use.View.Datum
	run := func() {
		if !carry {
			t.failure.Store(nil)
		}
		if err := e.syncToHost(use); err != nil {
			s.blame(t, fmt.Errorf("writing the %v back to its slice: %w", d, err))
		}
		e.endSignalled(t)
	}
	t.set(func(r *extras) {
		r.datum, r.ready = d, func() {
			if d.OnHostOnly() {
				run()
			} else {
				e.running.Go(run)
			}
		}
	})
	s.count(t)
	return t
}

// writeBack has the dirty regions copied to the host, each once it is written. The caller holds the scope's lock.
func (l *lease) writeBack() {
	s := l.scope
	l.sealed = true
	for _, a := range l.Arrays() {
		tr, d := a.Binding.Order.(*arrayState), a.Binding.Datum
		if tr.retired != nil {
			l.writeBacks = append(l.writeBacks, tr.retired)
			continue
		}
		for _, box := range a.Dirty() {
			// The fold of a reduction belongs to no step, so this is where its failure shows.
			use := d.Use(region.Set{box}, data.Read)
			t := s.newHostCopy(use, l.reduces)
			s.order(t, tr.histories, &use, 0)
			s.release(t)
			l.writeBacks = append(l.writeBacks, t)
		}
	}
}

// close evicts the lease's regions from the devices. What could not be written back is
// spoiled by cause: a later copy would overwrite the caller's changes.
func (l *lease) close(cause error) {
	s := l.scope
	defer s.engine.freeGarbage()
	s.mu.Lock()
	defer s.unlock()
	l.writeBacks = nil
	for _, a := range l.Close() {
		for {
			lost, busy := s.engine.directory.EvictUnleased(a)
			if tr := a.Binding.Order.(*arrayState); len(lost) > 0 && tr.home.Load() == s && tr.retired == nil {
				s.spoil(tr.histories, a.Binding.Datum.Use(lost, data.Write), &failure{err: cmp.Or(cause, errNotWrittenBack)})
			}
			if busy == nil {
				break
			}
			s.unlock()
			s.engine.awaitAll(busy)
			s.mu.Lock()
		}
	}
}

// closeBefore returns a task's callback that closes l and then calls then. Either may be nil.
func (l *lease) closeBefore(then func(error)) func(error) {
	if l == nil {
		return then
	}
	return func(err error) {
		if l.close(err); then != nil {
			then(err)
		}
	}
}

var errNotWrittenBack = errors.New("the elements were not written back to their slice")

// HasBorrowed reports whether the engine has ever used a borrowed slice.
func (e *Engine) HasBorrowed() bool { return e.directory.HasBorrowed() }

// Extend returns a batch of the same step that includes t.
func (t *Task) Extend() *Batch {
	b := &Batch{task: t.sibling()}
	b.task.follow(t, true)
	return b
}

// EndStep must be given the handle of each step that may write a borrowed slice, once all of it
// has been submitted. It returns a handle that ends when the step's borrowed slices are the caller's again. then, if not
// nil, is called just before that, with the step's error.
func (e *Engine) EndStep(step *Task, then func(error)) *Task {
	var l *lease
	if a := step.attempt.Load(); a != nil {
		l = a.lease
	}
	if l == nil && then == nil {
		return step
	}
	s, t := step.scope, step.Extend().task
	t.set(func(r *extras) { r.then = l.closeBefore(then) })
	var used []data.Use
	s.mu.Lock()
	if l != nil {
		l.writeBack()
		for _, w := range l.writeBacks {
			t.follow(w, true)
		}
		for i := 0; i < len(l.Arrays()) && e.config.Accessed != nil && s.parent == nil; i++ {
			used = append(used, l.Arrays()[i].Binding.Datum.Use(l.Arrays()[i].Boxes(), data.Write))
		}
	}
	s.count(t)
	s.release(t)
	s.unlock()
	// To the planner of a loop around Run, a returned slice is as if the host had changed it.
	for _, u := range used {
		e.config.Accessed(u)
	}
	return t
}

// beginOnHost is called when the tasks of t's step so far have succeeded, and the caller's code
// is to run next. It returns the step's slices.
func (t *Task) beginOnHost() *failure {
	a := t.step()
	data.NewEpoch()
	if f := a.withdrawal.Load(); f != nil || a.lease == nil {
		return f
	}
	sofar := t.sibling()
	sofar.start()
	handle := t.scope.engine.EndStep(sofar, nil)
	a.lease = nil
	if err := handle.WaitStep(t.ctx); err != nil {
		return &failure{err: err}
	}
	return nil
}

// WaitStep is Wait for a handle from EndStep. If the step's context is done, it returns only
// once the step can no longer touch a borrowed slice.
func (t *Task) WaitStep(ctx context.Context) error {
	if t.done.Load() {
		return t.failure.Load().deliver()
	}
	// This does not call Wait, because block walks the stack, at 0.5 µs for each frame.
	a := t.step()
	a.waiters.Add(1)
	err := t.scope.engine.block(ctx, t, t.Done())
	switch {
	case err == nil:
		return t.failure.Load().deliver()
	case t.ctx.Err() == nil: // the step may yet run, so this error is not its own
		a.waiters.Add(-1)
	case ctx.Err() != nil:
		t.scope.quiesce(ctx, func(_ context.Context, step *attempt) bool { return step == a })
	}
	return err
}

// WaitSteps is WaitStep for all steps in the flow of the context, and otherwise like Wait.
func (e *Engine) WaitSteps(ctx context.Context) error {
	err := e.Wait(ctx)
	if err != nil && ctx.Err() != nil {
		e.scopeOf(ctx).quiesce(ctx, func(stepCtx context.Context, _ *attempt) bool { return stepCtx.Err() != nil })
	}
	return err
}

// deviceGrace is how long a cancelled step waits for results from an accelerator, which may hang.
const deviceGrace = time.Second

// quiesce returns when the chosen steps, which are cancelled, are done with borrowed slices.
// It does not wait for their queued tasks, which will not run.
func (s *scope) quiesce(ctx context.Context, chosen func(context.Context, *attempt) bool) {
	e := s.engine
	patient := context.WithoutCancel(ctx)
	limited, cancel := context.WithTimeout(patient, deviceGrace)
	defer cancel()
	for _, value := range e.actors.byGoroutine.Range {
		r := value.(*actor).runner
		if r == nil {
			continue
		}
		r.mu.Lock()
		t := r.task
		r.mu.Unlock()
		switch {
		case t == nil || t.scope != s || t.marks.Load()&borrows == 0 || !chosen(t.ctx, t.attempt.Load()):
		case r.slot.worker.device.memory == data.HostMemory:
			e.Await(patient, t)
		default:
			e.Await(limited, t)
		}
	}
	for _, open := range e.directory.Leases() {
		l := open.Step.(*lease)
		if l.scope != s || !chosen(l.ctx, l.attempt) {
			continue
		}
		s.mu.Lock()
		writeBacks, sealed, limit := l.writeBacks, l.sealed, limited
		if changed := l.attempt.hasChangedAny(); l.reduces && changed {
			limit = patient // a fold writes the slice itself, so it cannot be abandoned
		} else if !changed || l.OnHost() {
			writeBacks = nil
		}
		s.mu.Unlock()
		for _, t := range writeBacks {
			e.Await(limit, t)
		}
		if sealed {
			l.close(l.ctx.Err())
		}
	}
}
