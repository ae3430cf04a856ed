package array

import (
	"context"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
)

// Type lets tasks work on values other than arrays, such as trees or maps.
// It must be safe for concurrent use.
type Type[T any] interface {
	// Size returns how many bytes Pack needs for v.
	Size(v T) int
	// Pack writes v to dst, which is zero and as long as Size says.
	Pack(dst []byte, v T)
	// Unpack is the inverse of Pack. src may extend past the value, so the packed form
	// must encode its own length. The result may refer to src.
	Unpack(src []byte) (T, error)
	// Footprint is the key of the performance model: it is equal for values on which
	// a task takes about equally long.
	Footprint(v T) uint64
}

// Object is a value of a Type. It is kept packed, and so is ordered, moved, spilled,
// sent and saved as an array is.
type Object[T any] struct{ bytes *Array[byte] }

// NewObject returns an object that holds v. Its capacity is room bytes, or the size of v
// if that is larger. A copy to or from a device always moves the full capacity.
func NewObject[T any](t Type[T], v T, room int) *Object[T] {
	if t == nil {
		return &Object[T]{failed[byte](invalid.Errorf("an object needs a Type"))}
	}
	o := &Object[T]{New[byte](max(room, t.Size(v), 1))}
	if o.bytes.Err() == nil {
		o.bytes.window().Datum.Object = &data.Object{Type: t}
		if err := o.Set(context.Background(), v); err != nil {
			o.bytes = failed[byte](err)
		}
	}
	return o
}

// Bytes returns the packed form, for whatever takes an array: Err, Named, Detach, Free,
// tandem.Sync, a checkpoint, a kernel.
func (o *Object[T]) Bytes() *Array[byte] {
	if o == nil {
		return nil
	}
	return o.bytes
}

// Get returns a copy of the value, after the tasks that write it.
func (o *Object[T]) Get(ctx context.Context) (T, error) {
	packed, err := o.Bytes().Read(ctx)
	if err != nil {
		var zero T
		return zero, err
	}
	return data.Unpack[T](o.bytes.window().Datum, packed)
}

// Set replaces the value, after the tasks that use it.
func (o *Object[T]) Set(ctx context.Context, v T) error {
	if err := o.Bytes().Err(); err != nil {
		return err
	}
	packed, err := data.Pack(o.bytes.window().Datum, v)
	if err != nil {
		return err
	}
	return o.bytes.Write(ctx, packed)
}
