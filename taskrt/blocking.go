package taskrt

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// actor is a goroutine that other tasks may be waiting for: a runner, or one inside a host
// access. When it waits, it must not wait for itself, nor keep a worker idle.
type actor struct {
	runner   *runner // or nil
	accesses []*Task
}

// actors finds the actor of the calling goroutine. A context would do that more
// cheaply, but a callback may well wait with a context that is not its task's.
type actors struct {
	byGoroutine sync.Map // of uint64 to *actor
	accesses    atomic.Int32
}

func (as *actors) enter(a *actor) (id uint64) {
	id = goroutineID()
	as.byGoroutine.Store(id, a)
	return id
}

func (as *actors) leave(id uint64) { as.byGoroutine.Delete(id) }

func (as *actors) current() *actor {
	a, _ := as.byGoroutine.Load(goroutineID())
	found, _ := a.(*actor)
	return found
}

// hold records that the calling goroutine is inside a host access, until it
// calls the result.
func (as *actors) hold(access *Task) (release func()) {
	id := goroutineID()
	entry, known := as.byGoroutine.LoadOrStore(id, new(actor))
	a := entry.(*actor)
	a.accesses = append(a.accesses, access)
	as.accesses.Add(1)
	return func() {
		as.accesses.Add(-1)
		if a.accesses = a.accesses[:len(a.accesses)-1]; !known {
			as.leave(id)
		}
	}
}

// goroutineID takes microseconds, so it is called only before a wait.
func goroutineID() uint64 {
	var buffer [32]byte
	header := bytes.TrimPrefix(buffer[:runtime.Stack(buffer[:], false)], []byte("goroutine "))
	digits, _, _ := bytes.Cut(header, []byte(" "))
	id, err := strconv.ParseUint(string(digits), 10, 64)
	if err != nil {
		panic("taskrt: cannot read the goroutine's number from " + string(buffer[:]))
	}
	return id
}

// waiter describes a goroutine that is about to wait.
type waiter struct {
	held   []*Task // cannot end before the wait does
	runner *runner // whose slot it keeps idle, or nil
	task   *Task   // the runner's
	own    bool    // the goroutine is known to be the runner's
}

func (e *Engine) waiterOf(ctx context.Context) (w waiter) {
	if t := e.taskOf(ctx); t != nil {
		if r := t.runner.Load(); r != nil {
			w = waiter{held: t.ancestors(nil), runner: r, task: t}
			if e.actors.accesses.Load() == 0 && !r.leadsGang.Load() && r.slot.worker.core.Pin == nil {
				return w
			}
		}
	}
	if a := e.actors.current(); a != nil {
		w.held = append(w.held, a.accesses...)
		if r := a.runner; r != nil {
			w.runner, w.task, w.own = r, r.task, true
			w.held = r.task.ancestors(w.held)
		}
	}
	return w
}

// ancestors appends t, which may be nil, and the tasks whose descendant it is.
func (t *Task) ancestors(dst []*Task) []*Task {
	for ; t != nil; t = t.scope.parent {
		dst = append(dst, t)
	}
	return dst
}

// block waits until signal, which depends on target, is closed.
func (e *Engine) block(ctx context.Context, target *Task, signal <-chan struct{}) error {
	w := e.waiterOf(ctx)
	// A child can follow only its siblings, so there is nothing to search for.
	ownChild := w.task != nil && target.scope.parent == w.task && e.actors.accesses.Load() == 0
	if !ownChild {
		if err := deadlock(w.held, target); err != nil {
			return err
		}
	}
	return e.wait(ctx, w, signal)
}

// blockOnScope waits until signal, which depends on all tasks of s, is closed.
func (e *Engine) blockOnScope(ctx context.Context, s *scope, signal <-chan struct{}) error {
	w := e.waiterOf(ctx)
	for _, t := range w.held {
		if t.scope == s {
			return fmt.Errorf("deadlock: %s waits for all tasks, itself among them; inside a task, wait with the task's own context", t.describe())
		}
	}
	return e.wait(ctx, w, signal)
}

// deadlock returns an error if target cannot end before one of held does.
func deadlock(held []*Task, target *Task) error {
	if len(held) == 0 {
		return nil
	}
	seen := map[*Task]bool{}
	for _, origin := range held {
		for stack := []edge{{to: origin}}; len(stack) > 0; {
			t := stack[len(stack)-1].to
			if stack = stack[:len(stack)-1]; t == target {
				return fmt.Errorf("deadlock: %s waits for %s, which cannot end before it does", origin.describe(), target.describe())
			}
			if !seen[t] {
				seen[t] = true
				stack = t.successors(stack)
			}
		}
	}
	return nil
}

func (t *Task) describe() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.job != nil:
		return "task " + t.job.Name()
	case t.kind == signalTask && t.extras != nil && t.extras.datum != nil:
		return "a host access to the " + t.extras.datum.String()
	default:
		return "a step"
	}
}

func (e *Engine) wait(ctx context.Context, w waiter, signal <-chan struct{}) error {
	if r := w.runner; r != nil && r.yieldSlot(w.task) {
		if w.own {
			r.release() // a pinned goroutine would keep a thread while it waits
			defer r.pin()
		}
		defer r.resume(w.task, time.Now())
	}
	return e.sleep(ctx, signal)
}

func (e *Engine) sleep(ctx context.Context, signal <-chan struct{}) error {
	e.advance(true)
	e.blocked.Add(1)
	defer e.blocked.Add(-1)
	select {
	case <-signal:
		return nil
	case <-ctx.Done():
		select {
		case <-signal:
			return nil
		default:
			return ctx.Err()
		}
	}
}

// yieldSlot leaves the slot to another goroutine, unless t is no longer running.
func (r *runner) yieldSlot(t *Task) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.task != t {
		return false
	}
	if r.waits++; r.waits == 1 {
		r.pauseSpan()
		r.engine.startRunner(r.slot)
	}
	return true
}

// resume takes the slot back. If since is set, the time from then on was not the task's own.
func (r *runner) resume(t *Task, since time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.task == t && r.waits > 0 {
		if r.waits--; r.waits == 0 {
			r.reclaimSlot()
			r.resumeSpan()
			if !since.IsZero() {
				r.waited += time.Since(since)
			}
		}
	}
}

// reclaimSlot returns when the slot's holder has ended its task and left.
func (r *runner) reclaimSlot() {
	vacated := make(chan struct{})
	r.slot.send(func(*runner) bool {
		close(vacated)
		return false
	})
	<-vacated
}
