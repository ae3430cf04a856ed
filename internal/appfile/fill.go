package appfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/format/csv"
	"github.com/tandemrt/tandem/internal/format/npy"
	"github.com/tandemrt/tandem/internal/host"
	"github.com/tandemrt/tandem/internal/units"
)

// This file decides when arrays get their first values.

// fillTables fills the small arrays at once where the others are not, since plans depend on tables of offsets.
func (a *App) fillTables(ctx context.Context, options Options) error {
	for _, d := range a.arrays {
		if (options.ShapesOnly || options.Unfilled && !options.Lazy && d.npy == nil) && d.fill != nil && data.ViewOf(d.buffer.array()).Datum.IsTable() {
			if err := d.fill(ctx); err != nil {
				return err
			}
			d.fill = nil
		}
	}
	return nil
}

// prepareArrays gives sources to the arrays that are to have them, and fills the others
// unless that is left to Fill.
func (a *App) prepareArrays(ctx context.Context, options Options) error {
	for _, d := range a.arrays {
		var source data.Source
		switch {
		case d.npy != nil && (options.Lazy || options.Unfilled || d.backing != nil):
			source, _ = d.buffer.source(d.npy) // or else it is read whole
		case d.init != nil && options.Lazy:
			source = d.init.source()
		}
		if source != nil {
			data.ViewOf(d.buffer.array()).SetSource(source)
			d.fill = nil
		}
	}
	if options.Unfilled {
		return nil
	}
	if err := a.checkMemory(host.Memory(), options); err != nil {
		return err
	}
	return a.fillArrays(ctx)
}

// checkMemory refuses arrays that cannot all be on the host, where the alternative is a process
// that the system kills without a word. Ranks are taken to have equal shares.
func (a *App) checkMemory(limit int64, options Options) error {
	var total float64
	what := "the arrays"
	if options.Lazy {
		what = fmt.Sprintf("the arrays of this machine's ranks (%d of %d)", options.Neighbours, max(options.Neighbours, options.Ranks))
	}
	for _, d := range a.arrays {
		if d.fill == nil && a.sketch != nil {
			continue // a program that cannot run never allocates its zeros
		}
		copies := 1.0
		switch {
		case options.Lazy && d.fill != nil: // it is read whole by each rank
			copies = float64(options.Neighbours)
		case options.Lazy && options.Ranks == 0:
			continue
		case options.Lazy:
			copies = float64(options.Neighbours) / float64(options.Ranks)
		}
		if total += copies * float64(d.bytes); limit > 0 && total > float64(limit) {
			const gb = 1e9
			return d.Errorf("%v, with which %s need %.4g GB of memory; this machine has %.4g GB, so they need tandem run --host-memory", d, what, total/gb, float64(limit)/gb)
		}
	}
	return nil
}

// Fill fills the arrays of an app that was loaded Unfilled, within a runtime's limit.
func (a *App) Fill(ctx context.Context, rt *tandem.Runtime) error {
	if usage := rt.Stats().Host; usage != nil {
		if err := a.checkBlocks(usage.Limit); err != nil {
			return err
		}
	}
	for _, m := range a.matrices {
		data.RowsOf(m.AnySparse).Share()
	}
	if a.matrices != nil {
		debug.FreeOSMemory() // what reading them took is outside the limit
	}
	for _, d := range a.arrays {
		if err := rt.Adopt(ctx, d.buffer.array()); err != nil {
			return err
		}
	}
	return a.fillArrays(ctx)
}

// checkBlocks refuses a matrix that could not be converted within a limit. That has been done
// by now, as the shapes of its arrays depend on it, but a run must not seem to keep the limit.
func (a *App) checkBlocks(limit int64) error {
	for _, m := range a.matrices {
		if int64(m.converting) > limit {
			return m.parts[0].Errorf("block converts matrix %s in memory, which takes %s, and the host's limit is %s; raise that, or save %[1]s_rowptr, %[1]s_col and %[1]s_val as outputs of a run without it, and make the matrix of those",
				m.name, units.Size.Format(float64(m.converting)), units.Size.Format(float64(limit)))
		}
	}
	return nil
}

func (a *App) fillArrays(ctx context.Context) error {
	for _, d := range a.arrays {
		if d.fill == nil {
			continue
		}
		if err := d.fill(ctx); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return err
		}
		d.fill = nil
	}
	return nil
}

func (t typed[T]) source(f *npy.File) (data.Source, error) { return npy.Source[T](f, t.a.Shape()) }

// read takes a file a stretch at a time where it can, as the array may not fit in memory.
func (t typed[T]) read(ctx context.Context, s stored) error {
	v := data.ViewOf(t.a)
	take := func(next func([]T) error) error {
		return v.Stream(ctx, data.Overwrite, false, func(host []byte, l *data.Layout) error { return data.EachRun(host, l, next) })
	}
	err := npy.ErrUnordered
	switch {
	case s.table != nil && v.Datum.Paged():
		err = withText(ctx, s.path, func(r io.Reader) error { return csv.Stream(s.table, r, take) })
	case s.member != nil && v.Datum.Paged():
		err = npy.StreamMember(*s.member, take)
	}
	if errors.Is(err, npy.ErrUnordered) {
		err = t.a.Update(ctx, func(elems []T) error { return readStored(ctx, s, elems) })
	}
	if errors.Is(err, data.ErrOverLimit) {
		return fmt.Errorf("%s can only be read whole, unlike a .npy file in row-major order: %w", s.path, err)
	}
	return err
}
