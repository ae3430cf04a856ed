package taskrt

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tandemrt/tandem/internal/data"
)

// This file holds paged arrays in the host's memory for tasks and host accesses.

// paging tracks who holds the blocks of paged arrays.
type paging struct {
	disk    *device  // stands for data.Backing
	runners sync.Map // of *runner, under a limit
	// callbacks counts the host accesses that are running a user's callback.
	callbacks atomic.Int32
	exceeded  sync.Once
	early     readAheadQueue
}

func (e *Engine) holder(memory int) *device {
	if memory == data.Backing {
		return e.paging.disk
	}
	return e.holders[memory]
}

// parked counts the holders that may be waiting for other tasks.
func (p *paging) parked() int {
	n := int(p.callbacks.Load())
	for key := range p.runners.Range {
		r := key.(*runner)
		if !r.mu.TryLock() { // as while it waits to get its slot back
			n++
			continue
		}
		if r.waits > 0 || r.leadsGang.Load() {
			n++
		}
		r.mu.Unlock()
	}
	return n
}

func (e *Engine) noteExceeded() {
	e.paging.exceeded.Do(func() {
		e.note(fmt.Sprintf("the host's limit of %d bytes was exceeded: private arrays, and tasks or callbacks that were waiting for others, held all of it", e.config.Host.Limit))
	})
}

// within ties a child's uses to the blocks in which its ancestors have the elements.
func (s *scope) within(uses []data.Use) []data.Use {
	if s.parent == nil {
		return uses
	}
	return data.PlaceWithin(s.parent.scope.within(uses), s.declared)
}

// acquireFor stages the data of a running task.
func (e *Engine) acquireFor(a *Activation) error {
	s, paging := e.newStaging(a.device, a.uses, forTask), a.device.memory == data.HostMemory && e.directory.Paging()
	if s.pinPrior = a.device.driver != nil && !e.config.KeepHostCopies; paging {
		s.request.Uses = a.task.scope.within(a.uses)
	}
	if err := e.stage(&s); err != nil {
		return err
	}
	if a.blocks, a.prior = s.blocks, s.prior; !paging {
		return nil
	}
	if placed := data.Place(a.uses, a.blocks); placed != nil {
		if a.uses, a.paged = placed, true; e.config.Host.Limit > 0 {
			e.paging.runners.Store(a.runner, nil)
		}
	}
	return nil
}

// releaseFor undoes acquireFor. It takes the task's error, and returns the one to report.
func (e *Engine) releaseFor(a *Activation, err error, moves bool) error {
	if t := a.task; t.scope.parent != nil && (a.device.memory != data.HostMemory || a.paged) && err == nil && !moves {
		if err = e.returnToParent(t.scope, t.job.Uses()); err != nil {
			err = fmt.Errorf("%s: %w", t.job.Name(), err)
		}
	}
	if a.paged && e.config.Host.Limit > 0 {
		e.paging.runners.Delete(a.runner)
	}
	e.releaseBlocks(a.device, a.blocks)
	return err
}

// hold puts a use in place on the host, for an access in s whose dependencies are met, and returns
// the view by which OnHost finds it until release. foreign is as in data.HostAccess.
func (e *Engine) hold(s *scope, use data.Use, foreign bool) (_ *data.View, release func() error, err error) {
	return e.holdAs(s, data.Request{Uses: []data.Use{use}}, foreign)
}

func (e *Engine) holdAs(s *scope, r data.Request, foreign bool) (_ *data.View, release func() error, err error) {
	uses, cpu := r.Uses, e.devices[0]
	if onHostOnly(e, uses) {
		return uses[0].View, func() error { return nil }, nil
	}
	staging := e.newStaging(cpu, s.within(uses), forTask)
	staging.request.Transient = r.Transient
	if err := e.stage(&staging); err != nil {
		return nil, nil, err
	}
	blocks := staging.blocks
	placed := data.Place(uses, blocks)
	if placed == nil {
		e.releaseBlocks(cpu, blocks)
		return uses[0].View, func() error { return nil }, nil
	}
	if foreign {
		e.paging.callbacks.Add(1)
	}
	return placed[0].View, func() error {
		defer e.releaseBlocks(cpu, blocks)
		if foreign {
			e.paging.callbacks.Add(-1)
		}
		return e.returnToParent(s, uses)
	}, nil
}

// Lend calls visit on a goroutine of its own once a use's dependencies are met, with its elements
// on the host or else with an error. The batch, if not nil, waits for it and gets its error.
func (e *Engine) Lend(ctx context.Context, use data.Use, batch *Batch, visit func(host []byte, l *data.Layout, failed error) error) {
	e.inBackground(ctx, use, batch, func(t *Task) error {
		if f := t.failure.Load(); f != nil {
			return visit(nil, nil, f.err)
		}
		view, release, err := e.hold(t.scope, use, true)
		if err != nil {
			return visit(nil, nil, err)
		}
		return show(view, release, func(host []byte, l *data.Layout) error { return visit(host, l, nil) })
	})
}

// Discard resets a box of a paged array to its initial values once its dependencies are met, and
// frees the blocks that held nothing else. The batch, if not nil, waits for it.
func (e *Engine) Discard(ctx context.Context, v *data.View, batch *Batch) {
	e.inBackground(ctx, data.Use{View: v, Mode: data.Overwrite}, batch, func(*Task) error {
		e.discard(v)
		return nil
	})
}

func (e *Engine) discard(v *data.View) {
	s := e.newStaging(e.devices[0], []data.Use{{View: v}}, forDiscard)
	_ = e.stage(&s) // it cannot fail
}

// Adopt binds an array, as its first use would.
func (e *Engine) Adopt(ctx context.Context, v *data.View) error {
	s := e.scopeOf(ctx)
	return s.enter(s.newTask(ctx, joinTask), []data.Use{{View: v, Part: new(data.Part)}}, nil)
}

// HostBytes returns what paged and private arrays take of the host's memory now, and the
// most that they ever took.
func (e *Engine) HostBytes() (held, peak int64) { return e.directory.HostBytes() }

// Host returns the options with which the engine was started.
func (e *Engine) Host() data.HostOptions { return e.config.Host }

// save leaves all of a paged array in its store. What the disk does not take stays in memory.
func (e *Engine) save(b *data.Binding) error {
	if e.transferAll(e.directory.Save(b, false)) == nil {
		return nil
	}
	return e.transferAll(e.directory.Save(b, true))
}
