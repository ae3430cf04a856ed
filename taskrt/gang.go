package taskrt

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tandemrt/tandem/sched"
)

// Gang takes up to size CPU workers of the task's pool, its own among them,
// from as few NUMA nodes as it can. Once all are free, it calls member on each,
// with its rank and their number, and returns when all calls have.
func (a *Activation) Gang(size int, member func(rank, size int) error) error {
	r, t := a.runner, a.task
	e := r.engine
	team := chooseTeam(r.slot.worker, r.member.workers, size)
	if len(team) == 1 {
		return member(0, 1)
	}
	r.leadsGang.Store(true)
	defer r.leadsGang.Store(false)
	var gathered, ended sync.WaitGroup
	gathered.Add(len(team))
	ended.Add(len(team))
	errs := make([]error, len(team))

	// Every slot gets gangs in one order, so two never wait for each other.
	e.gangMu.Lock()
	for rank, w := range team {
		w.slots[0].send(func(host *runner) bool {
			gathered.Done()
			gathered.Wait()
			host.serve(t, &errs[rank], ended.Done, func() error { return member(rank, len(team)) })
			return true
		})
	}
	e.gangMu.Unlock()

	r.yieldSlot(t)
	ended.Wait()
	r.resume(t, time.Time{})
	return errors.Join(errs...)
}

// serve runs one member of t's gang.
func (r *runner) serve(t *Task, result *error, done func(), member func() error) {
	name := t.job.Name()
	r.mu.Lock()
	r.task = t
	r.mu.Unlock()
	r.label(name)
	r.beginSpan(t, name)
	returned := false
	defer func() {
		r.endSpan()
		r.mu.Lock()
		r.task = nil
		r.mu.Unlock()
		if cause := recover(); cause != nil {
			*result = panicked(name, cause)
		} else if !returned {
			*result = errors.New(name + ": it ended its goroutine")
			r.engine.startRunner(r.slot)
		}
		done()
	}()
	*result, returned = member(), true
}

// chooseTeam prefers the leader's node, then whole nodes, then sleeping workers.
func chooseTeam(leader *worker, workers []*worker, size int) []*worker {
	type candidate struct {
		*worker
		distance, busy int
	}
	var others []candidate
	for _, w := range workers {
		if w == leader || w.device.index != sched.CPU {
			continue
		}
		c := candidate{worker: w}
		if w.core.Node != leader.core.Node {
			c.distance = 1 + w.core.Node
		}
		if !w.slots[0].asleep.Load() {
			c.busy = 1
		}
		others = append(others, c)
	}
	slices.SortStableFunc(others, func(a, b candidate) int { return cmp.Or(a.distance-b.distance, a.busy-b.busy) })
	team := []*worker{leader}
	for _, c := range others[:max(0, min(len(others), size-1))] {
		team = append(team, c.worker)
	}
	return team
}
