package data

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"

	"github.com/tandemrt/tandem/internal/region"
)

// Visitor receives host memory, and the layout of some elements in it.
type Visitor func(host []byte, l *Layout) error

// HostAccess is an access by the calling goroutine, outside any task.
type HostAccess struct {
	Use
	// Foreign is set if Visit runs user code, which may itself wait for tasks.
	Foreign bool
	// Streamed is set if Visit may be called once for each chunk of the elements.
	Streamed bool
	Visit    Visitor
	// Transient is set if the elements will not be used again soon.
	Transient bool
}

// Lend calls visit with v's elements, at a moment when they are valid on the host and no
// task's use of them conflicts with mode. foreign is as in HostAccess.
func (v *View) Lend(ctx context.Context, mode Mode, foreign bool, visit Visitor) error {
	return v.access(ctx, HostAccess{Use: Use{View: v, Mode: mode}, Foreign: foreign, Visit: visit})
}

// Stream is Lend for elements that need not fit in memory. It may call visit several
// times, with consecutive chunks in row-major order.
func (v *View) Stream(ctx context.Context, mode Mode, foreign bool, visit Visitor) error {
	return v.access(ctx, HostAccess{Use: Use{View: v, Mode: mode}, Foreign: foreign, Streamed: true, Visit: visit})
}

// Await waits for all earlier uses of v's elements.
func (v *View) Await(ctx context.Context) error { return v.Lend(ctx, Await, false, nil) }

// CopyOut copies v's elements to packed, in row-major order.
func (v *View) CopyOut(ctx context.Context, packed []byte) error {
	return v.Stream(ctx, Read, false, func(host []byte, l *Layout) error {
		packed = packed[l.Gather(packed, host, v.Datum.ElemBytes):]
		return nil
	})
}

// CopyIn is the inverse of CopyOut.
func (v *View) CopyIn(ctx context.Context, packed []byte) error {
	return v.Stream(ctx, Overwrite, false, func(host []byte, l *Layout) error {
		packed = packed[l.Scatter(host, packed, v.Datum.ElemBytes):]
		return nil
	})
}

func (v *View) access(ctx context.Context, a HostAccess) error {
	if v.Err != nil {
		return v.Err
	}
	defer runtime.KeepAlive(v)
	d := v.Datum
	if a.Mode.Writes() && d.IsTable() {
		defer d.lockTable()()
	}
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		if d.Freed() {
			return ErrFreed
		}
		b := d.Binding()
		if b == nil {
			return d.accessUnbound(ctx, a)
		}
		if err := b.Owner.Access(ctx, b, a); !errors.Is(err, ErrUnbound) {
			return err
		}
	}
}

func chunkBytes(limit int64) int64 {
	const maxChunkBytes = 4 << 20
	if limit > 0 {
		return min(maxChunkBytes, limit/8)
	}
	return maxChunkBytes
}

// Stretches cuts a box of the datum into chunks that suit a host limit, as Parts cuts a view.
func (d *Datum) Stretches(box region.Box, limit int64) iter.Seq[region.Box] {
	return chunks(box, int(chunkBytes(limit))/d.ElemBytes)
}

// Parts returns the chunks in which to make the access, given the host's limit (0 for none).
func (a *HostAccess) Parts(limit int64) iter.Seq[Use] {
	v, bytes := a.View, chunkBytes(limit)
	return func(yield func(Use) bool) {
		if !a.Streamed || !v.Datum.Paged() || int64(v.Len()*v.Datum.ElemBytes) <= bytes {
			yield(a.Use)
			return
		}
		for part := range chunks(region.Whole(v.Shape), int(bytes)/v.Datum.ElemBytes) {
			if !yield(Use{View: new(v.Slice(cutsOf(part)[:v.Rank])), Mode: a.Mode}) {
				return
			}
		}
	}
}

func cutsOf(box region.Box) []Cut {
	cuts := make([]Cut, region.MaxRank)
	for d := range cuts {
		cuts[d] = Cut{From: box.Lo[d], To: box.Hi[d]}
	}
	return cuts
}

// Show calls visit with the view's elements, which must be in place on the host.
func (v *View) Show(visit Visitor) error {
	arg := v.OnHost()
	return visit(arg.Host, &Layout{arg.Offset, arg.Shape, arg.Stride})
}

type observerKey struct{}

// WithObserver returns a context that tells f of the uses that are made with it.
func WithObserver(ctx context.Context, f func([]Use)) context.Context {
	return context.WithValue(ctx, observerKey{}, func(uses []Use) {
		f(uses)
		Observe(ctx, uses...)
	})
}

// Observe tells the context's observers of some uses.
func Observe(ctx context.Context, uses ...Use) {
	if f, ok := ctx.Value(observerKey{}).(func([]Use)); ok {
		f(slices.Clone(uses)) // so that the caller's need not escape
	}
}

func (d *Datum) accessUnbound(ctx context.Context, a HostAccess) error {
	Observe(ctx, a.Use)
	for _, alias := range d.Aliases() {
		if err := alias.Owner.Yield(ctx, alias, d); err != nil {
			return err
		}
	}
	s := d.store.Load()
	if s == nil && a.Mode != Await {
		if err := d.CheckSize(); err != nil {
			return err
		}
	}
	if err := d.lend(a.Use); err != nil || a.Mode == Await {
		return err
	}
	if a.Mode.Writes() {
		defer func() {
			d.mu.Lock()
			d.lent--
			d.mu.Unlock()
		}()
	}
	if s == nil || a.Empty() {
		return a.View.Show(a.Visit)
	}
	var buffer []byte
	for use := range a.Parts(0) {
		bounds := use.Extent()
		bytes := bounds.Size() * d.ElemBytes
		if err := d.checkBytes(int64(bytes)); err != nil {
			return err
		} else if bytes > len(buffer) {
			buffer = allocate(bytes)
		}
		if err := s.lend(packed{bounds, buffer[:bytes], d.ElemBytes}, use, a.Visit); err != nil {
			return err
		}
	}
	return nil
}

// lend visits a use in a buffer that has room for it.
func (s *store) lend(buffer packed, use Use, visit Visitor) error {
	regions := use.Regions(nil)
	for _, r := range regions {
		if r.Mode == Overwrite {
			continue
		}
		if err := s.read(buffer, r.Box); err != nil {
			return err
		}
	}
	failure := visit(buffer.bytes, new(use.View.In(buffer.box)))
	for i := 0; i < len(regions) && use.Mode.Writes(); i++ {
		s.changed.Store(true)
		if err := s.write(buffer, regions[i].Box); err != nil {
			return errors.Join(failure, err)
		}
	}
	return failure
}

// lend refuses to read spoiled elements, and clears the error of those that are overwritten.
func (d *Datum) lend(use Use) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.spoiled) > 0 {
		for _, r := range use.Regions(nil) {
			box := region.SetOf(r.Box)
			for i, s := range d.spoiled {
				if r.Mode == Overwrite {
					d.spoiled[i].Region = s.Region.Minus(box)
				} else if s.Region.Overlaps(box) {
					return s.Err
				}
			}
		}
		d.spoiled = slices.DeleteFunc(d.spoiled, func(s Spoiled) bool { return len(s.Region) == 0 })
	}
	if use.Mode.Writes() {
		d.lent++
	}
	return nil
}
