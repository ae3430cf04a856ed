package taskrt

import (
	"context"

	"github.com/tandemrt/tandem/internal/data"
)

// Batch joins many tasks into one handle. It belongs to one goroutine, which must seal it.
type Batch struct {
	task  *Task
	outer *Batch
	then  func(error)
}

// NewBatch returns an empty batch.
func (e *Engine) NewBatch(ctx context.Context) *Batch {
	return &Batch{task: e.scopeOf(ctx).newTask(ctx, batchTask)}
}

// Nest returns a batch that b includes once it is sealed. then, if not nil, is as
// in Options.
func (b *Batch) Nest(then func(error)) *Batch {
	return &Batch{task: b.task.sibling(), outer: b, then: then}
}

// sibling returns a new batch's task of the same step.
func (t *Task) sibling() *Task {
	next := t.scope.newTask(t.ctx, batchTask)
	next.attempt.Store(t.step())
	return next
}

func (b *Batch) include(t *Task) {
	t.attempt.Store(b.task.step())
	b.task.follow(t, true)
}

// SetAwaited promises that whoever seals the batch waits for it next.
func (b *Batch) SetAwaited() { b.task.step().waiters.Add(1) }

// Begin returns the context for a part of the step that runs outside any task, or why that must not run.
func (b *Batch) Begin() (context.Context, error) {
	t := b.task
	if f := t.beginOnHost(); f != nil {
		return nil, f.err
	}
	t.scope.mu.Lock()
	defer t.scope.mu.Unlock()
	t.scope.hosts = true
	// What is written with the context, the step has changed. It has no task that could be withdrawn meanwhile.
	return data.WithObserver(t.ctx, func(uses []data.Use) { t.step().change(uses) }), nil
}

// After makes the batch wait for tasks from elsewhere.
func (b *Batch) After(tasks []*Task) error { return b.task.scope.after(b.task, tasks) }

// Err returns the first error so far in the batch or those around it.
func (b *Batch) Err() error {
	for ; b != nil; b = b.outer {
		if f := b.task.failure.Load(); f != nil {
			return f.err
		}
	}
	return nil
}

// Wait waits for what the batch and those around it hold so far.
func (b *Batch) Wait(ctx context.Context) error {
	for ; b != nil; b = b.outer {
		earlier := b.task
		b.task = earlier.sibling()
		b.include(earlier)
		earlier.start()
		// The error goes to the step itself, so a withdrawal does not count as reported.
		if !earlier.Ended() {
			if err := earlier.scope.engine.block(ctx, earlier, earlier.Done()); err != nil {
				return err
			}
		}
		if f := earlier.step().withdrawal.Load(); f != nil {
			return f.err
		}
		if err := earlier.failure.Load().deliver(); err != nil {
			return err
		}
	}
	return nil
}

// Seal returns a task that ends when all in the batch have, with the first of
// their errors. If err cut the submissions short, it counts among those, and
// written lists the arrays that the rest were to write.
func (b *Batch) Seal(err error, written ...*data.View) *Task {
	t := b.task
	if b.outer != nil {
		b.outer.include(t)
	}
	if err != nil {
		t.scope.refuse(t, err, written)
	}
	if b.then != nil {
		t.set(func(r *extras) { r.then = b.then })
	}
	t.start()
	return t
}
