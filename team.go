package tandem

import (
	"context"
	"errors"
	"sync"
	"unsafe"

	"github.com/tandemrt/tandem/internal/run"
	"github.com/tandemrt/tandem/taskrt"
)

// WithTeam adds an implementation for a group of CPU workers, each of which calls
// f. The group is as large as Step.Workers says, or else all of the task's pool,
// and comes from as few NUMA nodes as it can.
func (c *Codelet[A]) WithTeam(name string, f func(ctx context.Context, member Member, args A) error) *Codelet[A] {
	return c.with(run.Implementation{Name: name, Run: func(t *run.Task, a *taskrt.Activation, args unsafe.Pointer) error {
		b := new(barrier)
		b.changed.L = &b.mu
		err := a.Gang(t.Width(), func(rank, size int) error {
			defer b.leave()
			if err := f(a.Context(), Member{rank, size, b}, *(*A)(args)); !errors.Is(err, errTeamBroken) {
				return err
			}
			return nil // the member that left may have a better error
		})
		if err == nil && b.broken {
			err = errTeamBroken
		}
		return err
	}})
}

// WithThreads is WithTeam for a function that brings its own threads, as a
// threaded library does. It is called once, while that many workers stand aside.
func (c *Codelet[A]) WithThreads(name string, f func(ctx context.Context, threads int, args A) error) *Codelet[A] {
	return c.with(run.Implementation{Name: name, Run: func(t *run.Task, a *taskrt.Activation, args unsafe.Pointer) error {
		ended := make(chan struct{})
		return a.Gang(t.Width(), func(rank, size int) error {
			if rank > 0 {
				<-ended
				return nil
			}
			defer close(ended)
			return f(a.Context(), size, *(*A)(args))
		})
	}})
}

// Member is one worker of the team that runs a task.
type Member struct {
	// Index numbers the members from 0 to Size-1.
	Index, Size int

	barrier *barrier
}

// Share returns the member's part of n indices.
func (m Member) Share(n int) (from, to int) {
	edge := func(i int) int { return n/m.Size*i + min(i, n%m.Size) }
	return edge(m.Index), edge(m.Index + 1)
}

var errTeamBroken = errors.New("a member of the team returned while others waited for it at a barrier")

// Barrier returns when all members have called it. If one has returned instead,
// it gives an error, which the caller should return.
func (m Member) Barrier() error {
	b := m.barrier
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.arrived++; b.arrived == m.Size && !b.left {
		b.arrived = 0
		b.round++
		b.changed.Broadcast()
		return nil
	}
	for round := b.round; round == b.round; b.changed.Wait() {
		if b.left {
			b.broken = true
			return errTeamBroken
		}
	}
	return nil
}

type barrier struct {
	mu             sync.Mutex
	changed        sync.Cond
	arrived, round int
	left, broken   bool
}

func (b *barrier) leave() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.left = true
	b.changed.Broadcast()
}
