// Package packing gives libraries and hand-written kernels their arrays in the
// layout that they can take.
package packing

import (
	"errors"
	"fmt"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/region"
)

// With calls work, which must wait for what it starts, with each array in a buffer,
// or in none if it is empty. Then it writes back the copies that it had to make.
func With(d devices.Device, arrays []devices.Array, work func([]devices.Arg) error) (err error) {
	places := make([]devices.Arg, len(arrays))
	var back []devices.Copy
	for i := range arrays {
		a := &arrays[i]
		whole := region.Whole(a.Shape)
		places[i] = devices.Arg{Shape: a.Shape, Stride: region.Strides(a.Shape)}
		if whole.Empty() {
			continue
		}
		if a.Buffer != nil && (a.Strided || packed(&a.Arg) && a.Offset == 0) {
			places[i] = a.Arg
			continue
		}
		if places[i], err = allocate(d, a.Shape, a.ElemBytes, whole, true); err != nil {
			return fmt.Errorf("pack an array: %w", err)
		}
		defer func() { err = errors.Join(err, places[i].Buffer.Free()) }()
		if a.Read {
			if err := d.Copy(copyOf(&places[i], &a.Arg, a.ElemBytes, whole)); err != nil {
				return fmt.Errorf("pack an array: %w", err)
			}
		}
		if a.Written {
			back = append(back, copyOf(&a.Arg, &places[i], a.ElemBytes, whole))
		}
	}
	if err := work(places); err != nil {
		return err
	}
	return writeBack(d, back)
}

// packed reports whether an array's elements are adjacent, in row-major order.
func packed(a *devices.Arg) bool {
	for d, stride := range region.Strides(a.Shape) {
		if a.Shape[d] > 1 && a.Stride[d] != stride {
			return false
		}
	}
	return true
}
