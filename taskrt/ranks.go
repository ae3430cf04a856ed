package taskrt

import (
	"context"
	"time"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
)

// This file is what package cluster needs of an engine that is one rank of several.

// Ranks connects an engine to the other ranks of its job.
type Ranks interface {
	// Poll makes progress on messages, and reports whether a task waits for one. Workers call it
	// between tasks and when idle, so that no thread has to.
	Poll() (awaiting bool)
	// Access takes the place of the program's host accesses. here carries one out on this rank.
	Access(ctx context.Context, a data.HostAccess, here func(data.HostAccess) error) error
	// Detach is called before the program detaches an array.
	Detach(ctx context.Context, d *data.Datum) error
	// Abandon is called before an array is let go. With keep set, that is left to Close.
	Abandon(d *data.Datum) (keep bool)
}

// pollTime is how long an idle worker looks for a message that is awaited. It covers the
// usual lag between two ranks in a loop; after it, a sleeping thread finds the message later.
const pollTime = time.Millisecond

func (e *Engine) poll() (awaiting bool) { return e.config.Ranks != nil && e.config.Ranks.Poll() }

// HostTask is a task that takes no worker, such as a send or a receive.
type HostTask struct {
	// Use may have no view.
	Use   data.Use
	After []*Task
	Batch *Batch
	// Gated makes it wait for a call of Open as well.
	Gated bool
	// Bytes count against the throttle until it ends.
	Bytes int64
	// Visit gets the elements, if there is a use. If it is nil, they are discarded.
	Visit data.Visitor
	// Then is called with the error when it has ended or been skipped.
	Then func(error)
}

// SubmitHostTask adds one to the program.
func (e *Engine) SubmitHostTask(task *HostTask) *Task {
	s := &e.root
	t := s.newTask(context.Background(), signalTask)
	var uses []data.Use
	if task.Use.View != nil {
		uses = []data.Use{task.Use}
	}
	run := func() {
		if t.failure.Load() == nil {
			if err := e.runHostTask(task); err != nil {
				s.blame(t, err)
			}
		}
		e.endSignalled(t)
	}
	t.set(func(r *extras) {
		r.then, r.bytes, r.ready = task.Then, task.Bytes, run
		// The goroutine that made it ready runs it, unless it may have to wait for a copy. With every core
		// in a kernel, a new goroutine might wait for milliseconds.
		if uses != nil && (len(e.devices) > 1 || e.config.Host.Limit > 0) {
			r.ready = func() { e.running.Go(run) }
		}
	})
	e.heldBytes.add(task.Bytes)
	if task.Gated {
		t.waiting.Add(1)
	}
	if task.Batch != nil {
		task.Batch.include(t)
	}
	err := s.after(t, task.After)
	if err == nil {
		err = s.enter(t, uses, nil)
	}
	if err != nil {
		t.kind = joinTask
		s.refuse(t, err, nil)
		t.start()
	}
	return t
}

func (e *Engine) runHostTask(task *HostTask) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // as in the user's operator
			err = panicked("the handling of a message", cause)
		}
	}()
	switch {
	case task.Visit == nil:
		e.discard(task.Use.View)
		return nil
	case task.Use.View == nil:
		return task.Visit(nil, nil)
	}
	view, release, err := e.hold(&e.root, task.Use, false)
	if err != nil {
		return err
	}
	return show(view, release, task.Visit)
}

// Open lets a gated HostTask go on, or with an error makes it fail.
func (t *Task) Open(err error) {
	if err != nil {
		t.fail(&failure{err: err})
	}
	t.start()
}

// WakePoller wakes a CPU worker, if all sleep, so that it polls.
func (e *Engine) WakePoller() {
	if int(e.devices[0].sleepers.Load()) == len(e.config.Cores) {
		e.workers[0].wakeOne()
	}
}

// Spoil makes the elements of a use give an error, without failing the program.
func (e *Engine) Spoil(use data.Use, err error) {
	t := e.root.newTask(context.Background(), joinTask)
	t.fail(&failure{err: err})
	_ = e.root.enter(t, []data.Use{use}, nil) // an array that cannot be used gives an error already
}

// Share binds an array that all ranks are to use.
func (e *Engine) Share(v *data.View) error {
	if err := e.Adopt(context.Background(), v); err != nil {
		return err
	}
	if b := v.Datum.Binding(); b != nil && b.Order.(*arrayState).nested {
		return invalid.Errorf("the %v was first used inside a task, so the other ranks do not have its values: make it an argument of that task", v.Datum)
	}
	return nil
}

// RanksOf returns the Ranks of the engine to which an array is bound, or nil.
func RanksOf(d *data.Datum) Ranks {
	if b := d.Binding(); b != nil {
		if o, ok := b.Owner.(*owner); ok {
			return o.config.Ranks
		}
	}
	return nil
}
