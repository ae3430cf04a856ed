package data

import (
	"fmt"
	"sync/atomic"

	"github.com/tandemrt/tandem/internal/invalid"
)

// Object describes a datum of bytes that holds a packed value of a user's type.
type Object struct {
	// Type is the user's array.Type.
	Type any
	// Footprint is that of the value that was last packed.
	Footprint atomic.Uint64
}

type valueType[T any] interface {
	Size(T) int
	Pack([]byte, T)
	Unpack([]byte) (T, error)
	Footprint(T) uint64
}

// Pack returns the contents of an object's datum for a value. It allocates them, since
// the value may refer to the old contents.
func Pack[T any](d *Datum, v T) ([]byte, error) {
	t := d.Object.Type.(valueType[T])
	size := t.Size(v)
	if size < 0 || size > d.Shape[0] {
		return nil, invalid.Errorf("a %T takes %d bytes, which its %v cannot hold: give NewObject more room", v, size, d)
	}
	packed := allocate(d.Shape[0])
	t.Pack(packed[:size:size], v)
	d.Object.Footprint.Store(t.Footprint(v))
	return packed, nil
}

// Unpack is the inverse of Pack.
func Unpack[T any](d *Datum, packed []byte) (T, error) {
	v, err := d.Object.Type.(valueType[T]).Unpack(packed)
	if err != nil {
		err = fmt.Errorf("unpacking a %T from the %v: %w", v, d, err)
	}
	return v, err
}
