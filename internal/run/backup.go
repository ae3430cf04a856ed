package run

import (
	"context"
	"errors"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
)

// Backup saves each array that a run is about to change, so that the run can be made
// again. The zero value is ready to use.
type Backup struct {
	arrays map[*data.Datum]*keptArray
}

type keptArray struct {
	whole *data.View
	bytes []byte // nil if it is only read
}

// keep takes nil for no array.
func (b *Backup) keep(ctx context.Context, v *data.View, written bool) error {
	if v == nil {
		return nil
	}
	a := b.arrays[v.Datum]
	if a == nil {
		if b.arrays == nil {
			b.arrays = map[*data.Datum]*keptArray{}
		}
		a = &keptArray{whole: v.Whole()}
		b.arrays[v.Datum] = a
	}
	if !written || a.bytes != nil {
		return nil
	}
	bytes := make([]byte, a.whole.Len()*v.Datum.ElemBytes)
	if err := a.whole.CopyOut(ctx, bytes); err != nil {
		return err
	}
	a.bytes = bytes
	return nil
}

// keepCall does nothing for the nil Backup.
func (b *Backup) keepCall(ctx context.Context, c *program.Call) (err error) {
	for i := 0; i < len(c.Args) && b != nil && err == nil; i++ {
		err = b.keep(ctx, c.Args[i].View, c.Kernel.Params[i].Written)
	}
	return err
}

func (b *Backup) keepUses(ctx context.Context, uses []data.Use) error {
	for i, u := range uses {
		if u.Mode != data.Scratch {
			if err := b.keep(ctx, u.View, len(data.Written(uses[i:i+1])) > 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// Restore puts the arrays back, on the host alone.
func (b *Backup) Restore(ctx context.Context) (err error) {
	ctx = context.WithoutCancel(ctx)
	for d, a := range b.arrays {
		switch {
		case d.Freed():
			delete(b.arrays, d)
		case a.bytes != nil:
			err = errors.Join(err, a.whole.CopyIn(ctx, a.bytes))
		case !d.Paged(): // a write that only drops the devices' copies
			err = errors.Join(err, a.whole.Lend(ctx, data.Write, false, func([]byte, *data.Layout) error { return nil }))
		}
	}
	return err
}
