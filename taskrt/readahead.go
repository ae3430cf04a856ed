package taskrt

import (
	"slices"
	"sync"

	"github.com/tandemrt/tandem/internal/data"
)

// While the host cannot hold all arrays, its workers take a few tasks from the policy early, and
// page in their data meanwhile. That works with any policy, and reads only what will run next.

// readAheadQueue holds those tasks, for any worker of the same pool.
type readAheadQueue struct {
	mu    sync.Mutex
	tasks []*readAhead // the oldest first
	bytes int64
}

type readAhead struct {
	*Task
	member *membership // under which it was taken
	bytes  int64
	// done is closed when its blocks are in place, or there is no room for them yet.
	done chan struct{}
	// blocks count as wanted, which keeps them from eviction, until consume.
	blocks []*data.Block
}

// earlyPerWorker rides out a task that needs all of its arguments from the disk.
const earlyPerWorker = 3

// popEarly is pop for a worker that uses the host's memory under a limit. The task must not start,
// or be cancelled, before r.readAhead is done: its copies are valid only while the task is ready.
func (r *runner) popEarly() *Task {
	e, early := r.engine, &r.engine.paging.early
	early.mu.Lock()
	mine := func(t *readAhead) bool {
		replaced := t.member.pool.current.Load() != t.member.poolState
		return (t.member.poolState == r.member.poolState || replaced) && t.member.workers[t.member.index].device == r.slot.worker.device
	}
	for !e.directory.AllFit() {
		full := len(early.tasks) > earlyPerWorker*len(r.member.workers) || early.bytes > e.config.Host.Limit/2
		if full && slices.ContainsFunc(early.tasks, mine) {
			break
		}
		t := r.member.pop(&r.clock, r.nextPolicy)
		if t == nil {
			break
		}
		taken := e.startReadAhead(t, r.member)
		early.tasks, early.bytes = append(early.tasks, taken), early.bytes+taken.bytes
	}
	var next *readAhead
	for _, t := range early.tasks {
		if mine(t) && (next == nil || t.arrived() && (!next.arrived() || t.priority > next.priority)) {
			next = t
		}
	}
	if next == nil {
		early.mu.Unlock()
		return r.member.pop(&r.clock, r.nextPolicy)
	}
	early.tasks, early.bytes = slices.DeleteFunc(early.tasks, func(t *readAhead) bool { return t == next }), early.bytes-next.bytes
	more := slices.ContainsFunc(early.tasks, mine)
	early.mu.Unlock()
	if d := r.slot.worker.device; more && d.sleepers.Load() > 0 {
		for _, w := range r.member.workers {
			if w.device == d && w != r.slot.worker && w.wakeOne() {
				break
			}
		}
	}
	r.member, r.readAhead = next.member, next
	return next.Task
}

func (t *readAhead) arrived() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

func (t *readAhead) consume() { t.scope.engine.directory.Want(t.blocks, -1) }

// awaitReadAhead blocks until the task that pop returned may start.
func (r *runner) awaitReadAhead() {
	<-r.readAhead.done
	r.readAhead.consume()
	r.readAhead, r.clock.now = nil, 0
}

func (e *Engine) startReadAhead(t *Task, at *membership) *readAhead {
	early := &readAhead{Task: t, member: at, done: closedChannel}
	uses := slices.DeleteFunc(slices.Clone(t.job.Uses()), func(u data.Use) bool { return u.Mode.Private() || !u.View.Datum.Paged() })
	if len(uses) == 0 || t.scope.parent != nil { // a child mostly uses what its parent holds
		return early
	}
	early.bytes, _ = data.Footprint(uses)
	early.done = make(chan struct{})
	s := e.newStaging(e.devices[0], uses, forReadAhead)
	s.readAhead = early
	e.driver.Stage(t.job, s, func() { close(early.done) })
	return early
}
