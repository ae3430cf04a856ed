package taskrt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
)

// owner is an Engine as arrays see it. A host access is a task like any other
// in the order, but the goroutine that asked for it carries it out.
type owner Engine

// Access implements data.Owner.
func (o *owner) Access(ctx context.Context, b *data.Binding, a data.HostAccess) error {
	e := (*Engine)(o)
	if ranks := e.config.Ranks; ranks != nil && e.taskOf(ctx) == nil {
		return ranks.Access(ctx, a, func(a data.HostAccess) error { return e.access(ctx, b, a) })
	}
	return e.access(ctx, b, a)
}

func (e *Engine) access(ctx context.Context, b *data.Binding, a data.HostAccess) error {
	use := a.Use
	s := e.scopeOf(ctx)
	if tell := e.config.Accessed; tell != nil && s.parent == nil && use.Mode != data.Await {
		tell(use)
	}
	t := s.newTask(ctx, signalTask)
	turn := make(chan struct{})
	var decided atomic.Bool // when the task becomes ready, or the caller gives up
	t.set(func(r *extras) {
		r.datum = b.Datum
		r.ready = func() {
			if decided.CompareAndSwap(false, true) {
				close(turn)
			} else {
				e.running.Go(func() { e.endSignalled(t) })
			}
		}
	})
	// An overwrite enters as a write, and clears earlier failures only when it happens, so that a
	// cancelled one changes nothing.
	entered := use
	if use.Mode == data.Overwrite {
		entered.Mode = data.Write
	}
	uses := []data.Use{entered}
	// The caller may use a slice directly after a wait for its array. The read keeps later
	// writers back while the elements are copied to the host.
	returnsSlice := use.Mode == data.Await && a.Foreign && b.Datum.Borrowed && len(e.holders) > 1
	if returnsSlice {
		uses = append(uses, data.Use{View: use.View})
	}
	if err := s.enter(t, uses, b); err != nil {
		return err
	}
	if !decided.Load() {
		if err := e.block(ctx, t, turn); err != nil && decided.CompareAndSwap(false, true) {
			return err
		}
	}
	defer e.endSignalled(t)
	if use.Mode != data.Overwrite || !use.View.IsBox() {
		if f := t.failure.Load(); f.spoils() {
			return f.deliver()
		}
	}
	if returnsSlice {
		return e.syncToHost(data.Use{View: use.View, Mode: data.Write})
	} else if use.Mode == data.Await {
		return nil
	}
	if a.Foreign {
		defer e.actors.hold(t)()
	}
	begun := false
	for part := range a.Parts(e.config.Host.Limit) {
		view, release, err := e.holdAs(s, data.Request{Uses: []data.Use{part}, Transient: a.Transient || part.View != use.View}, a.Foreign)
		if err != nil {
			if begun && use.Mode.Writes() {
				t.fail(&failure{err: err})
			}
			return err
		}
		t.failure.Store(nil)
		if err := show(view, release, a.Visit); err != nil {
			return err
		}
		begun = true
	}
	return nil
}

// Directory implements data.Owner.
func (o *owner) Directory() *data.Directory { return o.directory }

// show visits what hold returned, and releases it even if visit panics.
func show(view *data.View, release func() error, visit data.Visitor) (err error) {
	defer func() { err = cmp.Or(err, release()) }()
	return view.Show(visit)
}

// Fetch brings what a use reads to a device once it is written, and takes no worker to do
// so. For the host, a paged array may stay on the disk. The batch, if not nil, waits for it.
func (e *Engine) Fetch(ctx context.Context, device int, use data.Use, batch *Batch) {
	d := e.devices[device]
	if d.memory != data.HostMemory && batch != nil && use.View.Datum.Borrowed {
		batch.task.step().prefetches = true
	}
	e.inBackground(ctx, use, batch, func(t *Task) error {
		if t.failure.Load() != nil {
			return nil
		}
		s := e.newStaging(d, []data.Use{use}, forSync)
		if err := e.stage(&s); err != nil {
			return fmt.Errorf("bringing %v to %s: %w", use.View, d.id, err)
		}
		return nil
	})
}

// inBackground runs work on a new goroutine once a use's dependencies are met.
func (e *Engine) inBackground(ctx context.Context, use data.Use, batch *Batch, work func(*Task) error) {
	e.signal(ctx, []data.Use{use}, batch, func(t *Task) {
		e.running.Go(func() {
			defer e.endSignalled(t)
			if err := work(t); err != nil {
				t.scope.blame(t, err)
			}
		})
	})
}

// signal submits one use as a task that takes no worker. ready must see to it that the task ends.
func (e *Engine) signal(ctx context.Context, uses []data.Use, batch *Batch, ready func(*Task)) {
	s := e.scopeOf(ctx)
	t := s.newTask(ctx, signalTask)
	t.set(func(r *extras) { r.datum, r.ready = uses[0].View.Datum, func() { ready(t) } })
	if batch != nil {
		batch.include(t)
	}
	if err := s.enter(t, uses, nil); err != nil {
		t.kind = joinTask
		s.refuse(t, err, nil)
		t.start()
	}
}

func (e *Engine) endSignalled(t *Task) {
	for _, next := range e.end(t, nil) {
		e.start(next)
	}
	t.scope.pending.subtract(1)
}

// Detach implements data.Owner.
func (o *owner) Detach(ctx context.Context, b *data.Binding) error {
	e := (*Engine)(o)
	if b.Order.(*arrayState).private() {
		return errors.New("an array that the runtime lends to a task cannot be detached")
	}
	if ranks := e.config.Ranks; ranks != nil {
		if err := ranks.Detach(ctx, b.Datum); err != nil {
			return err
		}
	}
	t := e.retire(b.Order.(*arrayState), true)
	return e.block(ctx, t, t.Done())
}

// Abandon implements data.Owner.
func (o *owner) Abandon(b *data.Binding) {
	if tr := b.Order.(*arrayState); !tr.private() && (o.config.Ranks == nil || !o.config.Ranks.Abandon(b.Datum)) {
		(*Engine)(o).retire(tr, false)
	}
}

// lockHome locks and returns the scope that orders the array.
func (tr *arrayState) lockHome() *scope {
	s := tr.home.Load()
	for s.mu.Lock(); tr.home.Load() != s; s.mu.Lock() {
		s.mu.Unlock()
		s = tr.home.Load()
	}
	return s
}

// retire returns the task that ends a binding after all its uses so far.
func (e *Engine) retire(tr *arrayState, keep bool) *Task {
	s := tr.lockHome()
	defer s.unlock()
	if tr.retired != nil {
		return tr.retired
	}
	d := tr.binding.Datum
	t := s.newTask(context.Background(), signalTask)
	tr.retired = t
	delete(s.withheld, d)
	pieces := s.isolate(tr.histories, d.Box(), data.Overwrite)
	writes := lastWrites(tr.histories, d.Box())
	for _, p := range pieces {
		s.record(t, &p.Value, data.Overwrite, 0)
		*p = piece{} // views may keep it as a hint
	}
	tr.histories = nil
	t.set(func(r *extras) {
		r.datum = d
		r.ready = func() {
			e.running.Go(func() {
				e.unbind(tr, writes, keep)
				e.endSignalled(t)
			})
		}
	})
	e.charge(t, d)
	s.count(t)
	s.release(t)
	return t
}

func (e *Engine) unbind(tr *arrayState, writes []lastWrite, keep bool) {
	b := tr.binding
	var spoiled []data.Spoiled
	var causes []*failure
	for _, w := range writes {
		if f := w.writer.failure.Load().on(b.Datum); f.spoils() {
			i := slices.Index(causes, f)
			if i < 0 {
				i, causes, spoiled = len(causes), append(causes, f), append(spoiled, data.Spoiled{Err: f.err})
			}
			spoiled[i].Region = append(spoiled[i].Region, w.box)
		}
	}
	if keep && !b.Datum.Freed() {
		if err := e.keep(b); err != nil {
			err = fmt.Errorf("a part of the %v is lost: %w", b.Datum, err)
			lost := region.SetOf(b.Datum.Box()).Minus(e.directory.Valid(b, data.HostMemory))
			spoiled = append(spoiled, data.Spoiled{Region: lost, Err: err})
			e.root.report(&failure{err: err})
		}
	}
	e.forget(b)
	e.arrays.Delete(tr)
	b.End(spoiled)
}

// keep puts all of an array where it will be found once it is unbound.
func (e *Engine) keep(b *data.Binding) error {
	if b.Datum.Paged() {
		return e.save(b)
	}
	return e.syncToHost(b.Datum.Whole(data.Read))
}
