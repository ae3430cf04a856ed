package taskrt

import (
	"slices"
	"sync"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
)

// arbiter keeps commuting tasks from using the same elements at once. A task
// takes all its grants or none, so it can neither deadlock nor block others while it waits. The
// arbiter neither waits nor starts anything.
type arbiter struct {
	mu    sync.Mutex
	taken map[*data.Datum][]*grant
}

// grant is a task's exclusive access to a box, and the tasks that wait for it to end.
type grant struct {
	datum   *data.Datum
	box     region.Box
	waiters []*Task // by falling priority
}

// admit reports whether t got its grants. If not, a later leave returns it.
func (a *arbiter) admit(t *Task, r *extras) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.try(t, r)
}

func (a *arbiter) try(t *Task, r *extras) bool {
	var wanted []*grant
	for _, u := range t.job.Uses() {
		if u.Mode != data.Commute {
			continue
		}
		for _, want := range u.Regions(nil) {
			for _, held := range a.taken[u.View.Datum] {
				if held.box.Overlaps(want.Box) {
					at := len(held.waiters)
					for at > 0 && held.waiters[at-1].priority < t.priority {
						at--
					}
					held.waiters = slices.Insert(held.waiters, at, t)
					return false
				}
			}
			wanted = append(wanted, &grant{datum: u.View.Datum, box: want.Box})
		}
	}
	if a.taken == nil {
		a.taken = map[*data.Datum][]*grant{}
	}
	for _, w := range wanted {
		a.taken[w.datum] = append(a.taken[w.datum], w)
	}
	r.grants = wanted
	return true
}

// leave ends a task's grants, and returns the waiters that now got theirs.
func (a *arbiter) leave(r *extras) (admitted []*Task) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, ended := range r.grants {
		a.taken[ended.datum] = slices.DeleteFunc(a.taken[ended.datum], func(held *grant) bool { return held == ended })
		if len(a.taken[ended.datum]) == 0 {
			delete(a.taken, ended.datum)
		}
	}
	for _, ended := range r.grants {
		for i, t := range ended.waiters {
			waiter := t.peek()
			if !a.try(t, waiter) {
				continue
			}
			admitted = append(admitted, t)
			// If the same box is taken again, the others need not try: they
			// would all fail, at a cost that grows with their number.
			if next := slices.IndexFunc(waiter.grants, func(w *grant) bool { return w.datum == ended.datum && w.box == ended.box }); next >= 0 {
				waiter.grants[next].waiters = ended.waiters[i+1:]
				break
			}
		}
	}
	return admitted
}
