package taskrt

import (
	"slices"
	"sync"

	"github.com/tandemrt/tandem/internal/data"
)

// While the host cannot hold all arrays, its workers take a few tasks early and have their
// data read meanwhile. That needs nothing of a policy, and reads just what it will run next.

// earlyTasks holds those tasks, for any worker of the same pool.
type earlyTasks struct {
	mu    sync.Mutex
	tasks []*earlyTask // the oldest first
	bytes int64
}

type earlyTask struct {
	*Task
	post  *post // under which it was taken
	bytes int64
	// arrived is closed when its blocks are in place, or cannot be put there yet.
	arrived chan struct{}
	blocks  []*data.Block
}

// earlyPerWorker rides out a task that needs all of its arguments from the disk.
const earlyPerWorker = 3

// popEarly is pop for a worker that uses the host's memory under a limit.
func (r *runner) popEarly() *Task {
	e, early := r.engine, &r.engine.paging.early
	early.mu.Lock()
	mine := func(t *earlyTask) bool {
		replaced := t.post.pool.current.Load() != t.post.lineup
		return (t.post.lineup == r.post.lineup || replaced) && t.post.workers[t.post.index].device == r.seat.worker.device
	}
	for !e.directory.Spacious() {
		full := len(early.tasks) > earlyPerWorker*len(r.post.workers) || early.bytes > e.config.Host.Limit/2
		if full && slices.ContainsFunc(early.tasks, mine) {
			break
		}
		t := r.post.pop(&r.clock, r.nextLane)
		if t == nil {
			break
		}
		taken := e.readAhead(t, r.post)
		early.tasks, early.bytes = append(early.tasks, taken), early.bytes+taken.bytes
	}
	var next *earlyTask
	for _, t := range early.tasks {
		if mine(t) && (next == nil || t.hasArrived() && (!next.hasArrived() || t.priority > next.priority)) {
			next = t
		}
	}
	if next == nil {
		early.mu.Unlock()
		return r.post.pop(&r.clock, r.nextLane)
	}
	early.tasks, early.bytes = slices.DeleteFunc(early.tasks, func(t *earlyTask) bool { return t == next }), early.bytes-next.bytes
	more := slices.ContainsFunc(early.tasks, mine)
	early.mu.Unlock()
	if d := r.seat.worker.device; more && d.sleepers.Load() > 0 {
		for _, w := range r.post.workers {
			if w.device == d && w != r.seat.worker && w.wakeOne() {
				break
			}
		}
	}
	<-next.arrived
	e.directory.Want(next.blocks, -1)
	r.post, r.clock.now = next.post, 0
	return next.Task
}

func (t *earlyTask) hasArrived() bool {
	select {
	case <-t.arrived:
		return true
	default:
		return false
	}
}

// readAhead starts to bring a task's data. Whatever goes wrong is left for the task to meet.
func (e *Engine) readAhead(t *Task, at *post) *earlyTask {
	early := &earlyTask{Task: t, post: at, arrived: closedChannel}
	uses := slices.DeleteFunc(slices.Clone(t.job.Uses()), func(u data.Use) bool { return u.Mode.Private() || !u.View.Datum.Paged() })
	if len(uses) == 0 || t.scope.parent != nil { // a child mostly uses what its parent holds
		return early
	}
	early.bytes, _ = data.Footprint(uses)
	early.arrived = make(chan struct{})
	e.running.Go(func() {
		defer close(early.arrived)
		blocks, err := e.reserveOnHost(data.Request{Uses: uses, Early: true})
		if err != nil {
			return
		}
		early.blocks = blocks
		e.directory.Want(blocks, 1)
		_ = e.carryOut(e.directory.Fetch(uses, blocks))
		e.releaseBlocks(e.devices[0], blocks)
	})
	return early
}
