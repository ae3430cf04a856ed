package taskrt

import (
	"context"

	"github.com/tandemrt/tandem/internal/data"
)

// Throttle bounds how far the program may run ahead of the workers. A submitter
// that reaches a bound waits until the load is half of it. Submissions from
// inside a task or a host access never wait: the load may be waiting for them.
type Throttle struct {
	// Tasks bounds the unfinished tasks. Zero is no bound.
	Tasks int
	// Bytes bounds the arrays that unfinished tasks keep alive: those that they
	// were the first to use, and those freed behind them. Zero is no bound.
	Bytes int64
	// Hold, if not nil, keeps a submitter waiting while it returns true and any
	// task is unfinished. It is asked again whenever a task ends.
	Hold func(Load) bool
}

// Load is what Throttle bounds.
type Load struct {
	Tasks int
	Bytes int64
}

// Admit waits until the throttle lets the program submit.
func (e *Engine) Admit(ctx context.Context) error {
	limits, tasks := &e.config.Throttle, &e.root.pending
	overTasks := limits.Tasks > 0 && tasks.value.Load() >= int64(limits.Tasks)
	overBytes := limits.Bytes > 0 && e.heldBytes.value.Load() >= limits.Bytes
	if !overTasks && !overBytes && limits.Hold == nil || e.taskOf(ctx) != nil {
		return nil
	}
	for {
		var fell <-chan struct{}
		if overTasks {
			fell = tasks.fallsTo(int64(limits.Tasks / 2))
		}
		if fell == nil && overBytes {
			fell = e.heldBytes.fallsTo(limits.Bytes / 2)
		}
		for fell == nil {
			n := tasks.value.Load()
			if n == 0 || limits.Hold == nil || !limits.Hold(Load{int(n), e.heldBytes.value.Load()}) {
				return nil
			}
			fell = tasks.fallsTo(n - 1)
		}
		if e.actors.current() != nil {
			return nil
		}
		if err := e.sleep(ctx, fell); err != nil {
			return err
		}
		// The load has fallen, even if a quicker submitter has raised it since. Waiting for another fall
		// could lose that race each time. Only a Hold wakes others early.
		if limits.Hold == nil && overTasks {
			overTasks = false
		} else if limits.Hold == nil {
			overBytes = false
		}
	}
}

// charge counts a datum against the throttle until t, which is being submitted, ends.
func (e *Engine) charge(t *Task, d *data.Datum) {
	bytes := int64(d.Box().Size()) * int64(d.ElemBytes)
	t.set(func(r *extras) { r.bytes += bytes })
	e.heldBytes.add(bytes)
}

// reportEvery returns how many tasks a worker may end before it reports them to the throttle.
// Reporting in batches keeps workers off the submitter's cache line.
func (t Throttle) reportEvery(workers int) int64 {
	const limit = 32
	switch {
	case t.Hold != nil:
		return 1
	case t.Tasks == 0:
		return limit
	}
	return int64(max(1, min(limit, t.Tasks/(8*workers))))
}
