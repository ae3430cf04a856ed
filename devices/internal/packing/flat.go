package packing

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/boxcopy"
	"github.com/tandemrt/tandem/internal/region"
)

// Flat calls work, which must wait for what it starts, with the arguments of a foreign
// launch as the kernel can take them: each array packed and aligned, though perhaps
// with a negative Offset. Where that takes a copy, it holds only what the launch
// touches, and only what the launch may write is copied back.
func Flat(d devices.Device, p *devices.Foreign, l *devices.Launch, work func([]devices.Arg) error) (err error) {
	args, copied := slices.Clone(l.Args), make([]bool, len(l.Args))
	var back []devices.Copy
	for i := range l.Args {
		a, elem := &l.Args[i], l.Foreign.Args[i].ElemBytes
		if a.Buffer == nil && a.Host == nil || copied[i] || suits(a, elem, p.Params[i], p.Verbatim) {
			continue
		}
		// The kernel must see its writes through every argument that is the same array.
		var aliases []int
		var needed, written region.Set
		for j := range l.Args {
			if same(a, &l.Args[j]) {
				n, w := l.Foreign.Args[j].Regions()
				aliases, needed, written = append(aliases, j), needed.Union(region.SetFrom(n)), written.Union(region.SetFrom(w))
			}
		}
		touched := needed.Hull().Hull(written.Hull())
		if touched.Empty() {
			continue
		}
		var flat devices.Arg
		if flat, err = allocate(d, a.Shape, elem, touched, a.Buffer != nil || p.Verbatim); err != nil {
			return fmt.Errorf("pack an array: %w", err)
		}
		if flat.Buffer != nil {
			defer func() { err = errors.Join(err, flat.Buffer.Free()) }()
		}
		for _, box := range needed {
			if err := move(d, copyOf(&flat, a, elem, box)); err != nil {
				return fmt.Errorf("pack an array: %w", err)
			}
		}
		for _, box := range written {
			back = append(back, copyOf(a, &flat, elem, box))
		}
		for _, j := range aliases {
			args[j], copied[j] = flat, true
		}
	}
	if err := work(args); err != nil {
		return err
	}
	return writeBack(d, back)
}

func writeBack(d devices.Device, copies []devices.Copy) error {
	for _, c := range copies {
		if err := move(d, c); err != nil {
			return fmt.Errorf("write back a packed array: %w", err)
		}
	}
	return nil
}

// minConstantBytes is the size of __constant buffer that every device takes.
const minConstantBytes = 64 << 10

// suits reports whether a kernel can take an array where it is.
func suits(a *devices.Arg, elem int, p devices.ForeignParam, verbatim bool) bool {
	if verbatim && (a.Buffer == nil || a.Offset != 0) {
		return false
	}
	if b, ok := a.Buffer.(interface{ Bytes() int }); ok && p.Constant && b.Bytes() > minConstantBytes && region.Whole(a.Shape).Size()*elem <= minConstantBytes {
		return false
	}
	return packed(a) && (address(a.Host)+a.Offset*elem)%max(1, p.Align) == 0
}

func address(host []byte) int { return int(uintptr(unsafe.Pointer(unsafe.SliceData(host)))) }

func same(a, b *devices.Arg) bool {
	return a.Buffer == b.Buffer && address(a.Host) == address(b.Host) && a.Offset == b.Offset && a.Shape == b.Shape && a.Stride == b.Stride
}

// Trim narrows an array on the host to the bytes that a launch touches.
func Trim(a *devices.Arg, foreign devices.ForeignArg) {
	needed, written := foreign.Regions()
	from, to := span(a, region.SetFrom(slices.Concat(needed, written)).Hull())
	a.Host, a.Offset = a.Host[from*foreign.ElemBytes:to*foreign.ElemBytes], a.Offset-from
}

// span returns the positions in an argument's memory between which a box lies.
func span(a *devices.Arg, box region.Box) (from, to int) {
	from, to = a.Offset, a.Offset+1
	for d, stride := range a.Stride {
		from, to = from+box.Lo[d]*stride, to+(box.Hi[d]-1)*stride
	}
	return from, to
}

// maxAlign is the alignment of the largest vector, a double16.
const maxAlign = 128

// allocate returns packed memory for a box of an array, in a buffer or on the host.
func allocate(d devices.Device, shape [region.MaxRank]int, elem int, box region.Box, inBuffer bool) (flat devices.Arg, err error) {
	flat = devices.Arg{Shape: shape, Stride: region.Strides(shape)}
	from, to := span(&flat, box)
	flat.Offset = -(from &^ (maxAlign - 1))
	bytes := (to + flat.Offset) * elem
	if inBuffer {
		flat.Buffer, err = d.Alloc(bytes)
		return flat, err
	}
	host := make([]byte, bytes+maxAlign)
	flat.Host = host[-address(host)&(maxAlign-1):][:bytes]
	return flat, nil
}

// copyOf returns the copy of a box of an array from one layout to another.
func copyOf(dst, src *devices.Arg, elem int, box region.Box) devices.Copy {
	shape, run := box.Shape(), 1
	var outer []int // the dimensions that the run leaves, the fastest first
	for d := region.MaxRank - 1; d >= 0; d-- {
		if shape[d] == 1 || outer == nil && dst.Stride[d] == run && src.Stride[d] == run {
			run *= shape[d]
		} else {
			outer = append(outer, d)
		}
	}
	// There are at most two, as only an array of fewer dimensions has a fastest one
	// whose elements are apart.
	counts := [...]int{1, 1}
	side := func(a *devices.Arg) devices.Layout {
		pitch := [...]int{run, 0}
		for i, d := range outer {
			counts[i], pitch[i] = shape[d], a.Stride[d]
		}
		from, _ := span(a, box)
		return devices.Layout{Memory: a.Memory, Offset: from * elem, RowPitch: pitch[0] * elem, PlanePitch: max(pitch[1], counts[0]*pitch[0]) * elem}
	}
	c := devices.Copy{Dst: side(dst), Src: side(src), RowBytes: run * elem}
	c.Rows, c.Planes = counts[0], counts[1]
	return c
}

func move(d devices.Device, c devices.Copy) error {
	if c.Dst.Buffer == nil && c.Src.Buffer == nil {
		boxcopy.OnHost(c)
		return nil
	}
	return d.Copy(c)
}
