package taskrt

import (
	"context"
	"slices"
	"sync"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
)

// This file orders arrays that wrap the same memory. Before one is used, a fence follows the
// pending uses of the others and evicts their copies from the devices.

// takeovers serializes takeovers, so that fences form no cycle even across scopes and
// engines. It is taken before any scope's lock.
var takeovers sync.Mutex

// needsTakeover reports whether a use is of an array that s orders, and whose memory was last used through another.
func (s *scope) needsTakeover(u data.Use) bool {
	if !u.View.Datum.Borrowed || u.Empty() {
		return false
	}
	b := u.View.Datum.Binding()
	return b != nil && !b.Exclusive() && b.Order.(*arrayState).home.Load() == s
}

// takeOverAll takes over the memory of a task's resolved uses. It releases s.mu meanwhile,
// and so resolves them again.
func (s *scope) takeOverAll(t *Task, uses []data.Use, expected *data.Binding, maps []*histories) error {
	// The built-in copy on the host handles overlapping arguments itself.
	if job, ok := t.job.(interface{ Builtin() bool }); !ok || !job.Builtin() {
		if err := data.CheckAliases(uses); err != nil {
			return err
		}
	}
	for {
		var bindings []*data.Binding
		for _, u := range uses {
			if b := u.View.Datum.Binding(); b != nil && u.View.Datum.Borrowed && !u.Empty() && b.Order.(*arrayState).home.Load() == s && !slices.Contains(bindings, b) {
				bindings = append(bindings, b)
			}
		}
		s.unlock()
		takeovers.Lock()
		var err error
		for i := 0; i < len(bindings) && err == nil; i++ {
			err = s.takeOver(bindings[i], bindings)
		}
		s.mu.Lock()
		takeovers.Unlock()
		if err != nil {
			return err
		}
		_, retiring, err := s.resolve(t, uses, expected, maps[:0])
		if retiring != nil {
			s.unlock()
			err = s.engine.block(t.ctx, retiring, retiring.Done())
			s.mu.Lock()
		}
		rebound := func(u data.Use) bool { return s.needsTakeover(u) && !slices.Contains(bindings, u.View.Datum.Binding()) }
		if err != nil || retiring == nil && !slices.ContainsFunc(uses, rebound) {
			return err
		}
	}
}

// takeOver makes the next use of b follow the pending uses of its aliases. The same task uses the siblings.
func (s *scope) takeOver(b *data.Binding, siblings []*data.Binding) (err error) {
	// Aliases that other scopes go on using must remain visible to those scopes.
	previous := b.TakeOver(func(other *data.Binding) bool {
		home := other.Order.(*arrayState).home.Load()
		return slices.Contains(siblings, other) || home != s && home.parent != nil || s.holdsTurn(b.Datum, other)
	})
	for _, other := range previous {
		if s.holdsTurn(b.Datum, other) {
			continue
		}
		gate := s.newTask(context.Background(), joinTask)
		if cycle := deadlock(s.parent.ancestors(nil), fence(other, other.Datum.Overlap(b.Datum), gate)); cycle != nil {
			err = cycle
			other.TakeOver(func(*data.Binding) bool { return true }) // b stays unordered, and so must not be exclusive
			continue
		}
		s.mu.Lock()
		if tr := b.Order.(*arrayState); tr.retired == nil && !s.closed {
			s.invalidate(tr, b.Datum.Overlap(other.Datum), gate)
		}
		s.unlock()
	}
	return err
}

// holdsTurn reports whether s is inside a task that was given memory of d, and the alias is used
// outside that task. The task's own place in the order then covers d, and the elements are on the host.
func (s *scope) holdsTurn(d *data.Datum, alias *data.Binding) bool {
	for home := alias.Order.(*arrayState).home.Load(); s.parent != nil && s != home; s = s.parent.scope {
		if slices.ContainsFunc(s.declared, func(u data.Use) bool { return u.View.Datum.Overlap(d) != nil }) {
			return true
		}
	}
	return false
}

// fence returns a task that follows all pending uses of some elements, and leaves them on the
// host alone. It shares the failures that the caller has not been told of. When it ends it
// starts gate, which may be nil and may belong to another engine.
func fence(b *data.Binding, boxes region.Set, gate *Task) *Task {
	tr := b.Order.(*arrayState)
	s := tr.lockHome()
	defer s.unlock()
	var t *Task
	if tr.retired != nil || s.closed {
		t = s.newTask(context.Background(), joinTask)
		t.follow(tr.retired, false)
	} else {
		t = s.newHostCopy(b.Datum.Use(boxes, data.Write), true)
		for _, box := range boxes {
			for _, p := range s.isolate(tr.histories, box, data.Await) {
				h := &p.Value
				t.follow(h.writer, !h.writer.reported())
				for _, reader := range h.readers {
					t.follow(reader, false)
				}
				h.prune()
				h.readers = append(h.readers, t)
			}
		}
	}
	if gate != nil && gate.scope.engine == s.engine {
		gate.follow(t, true)
		gate.start()
	} else if gate != nil {
		t.set(func(r *extras) {
			r.then = func(error) {
				gate.fail(t.failure.Load())
				gate.start()
			}
		})
	}
	s.release(t)
	return t
}

// invalidate has later uses of some elements wait until gate, which may be nil, has ended and
// the devices' copies are evicted. The caller holds s.mu.
func (s *scope) invalidate(tr *arrayState, boxes region.Set, gate *Task) {
	for _, box := range boxes {
		// A task for each piece keeps the failure of one from spreading to the others.
		for _, p := range s.isolate(tr.histories, box, data.Write) {
			t := s.newHostCopy(tr.binding.Datum.Use(region.Set{p.Box}, data.Write), true)
			t.follow(gate, true)
			s.record(t, &p.Value, data.Write, 0)
			s.release(t)
		}
	}
}

// Yield implements data.Owner.
func (o *owner) Yield(ctx context.Context, b *data.Binding, to *data.Datum) error {
	if a := Running(ctx); a != nil && a.runner.engine.scopeOf(ctx).holdsTurn(to, b) {
		return nil
	}
	t := fence(b, b.Datum.Overlap(to), nil)
	if err := (*Engine)(o).block(ctx, t, t.Done()); err != nil {
		return err
	}
	if f := t.failure.Load(); f.spoils() {
		return f.deliver()
	}
	return nil
}
