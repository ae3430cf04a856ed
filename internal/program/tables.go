package program

import (
	"math"
	"reflect"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/numeric"
)

// This file is about calls that take the offsets of their indices from a small array, as
// in src.At((i+dx[q]+n)%n, j). The least and the greatest offset then bound the halo.

// Current returns the call, specialised for the values that its tables hold now. It returns
// the same pointer while their bounds stay the same, so what is derived from a call's regions
// must be cached under this result.
func (c *Call) Current() *Call {
	var values []*[2]int64
	for _, param := range c.tables {
		// An array with an element for each work-item is data, whose every change would cost an analysis.
		if v := c.Args[param].View; v.Shape[0] < slices.Max(c.Over.Hi[:]) {
			if elems := v.TableValues(); elems != nil {
				if values == nil {
					values = make([]*[2]int64, len(c.Args))
				}
				values[param] = limitsOf[sized(c.Kernel.Params[param].Kind)](elems)
			}
		}
	}
	for _, known := range [...]*Call{c, c.current.Load()} {
		if known != nil && slices.EqualFunc(values, known.values, func(a, b *[2]int64) bool { return a == b || a != nil && b != nil && *a == *b }) {
			return known
		}
	}
	with := c.clone()
	with.values = values
	c.current.Store(with)
	return with
}

var limitsOf = map[reflect.Kind]func(packed []byte) *[2]int64{
	reflect.Int8: limits[int8], reflect.Int16: limits[int16], reflect.Int32: limits[int32], reflect.Int64: limits[int64],
	reflect.Uint8: limits[uint8], reflect.Uint16: limits[uint16], reflect.Uint32: limits[uint32], reflect.Uint64: limits[uint64],
}

// limits returns the least and the greatest of some integers, or nil if an int64 cannot hold them.
func limits[T numeric.Number](packed []byte) *[2]int64 {
	elems := data.Elements[T](packed)
	if hi := slices.Max(elems); float64(hi) < math.MaxInt64 {
		return &[2]int64{int64(slices.Min(elems)), int64(hi)}
	}
	return nil
}
