package data

import (
	"iter"

	"github.com/tandemrt/tandem/internal/region"
)

// packed is a box of a datum in row-major order, in the host's memory.
type packed struct {
	box   region.Box
	bytes []byte
	elem  int
}

// Within returns the layout of a box in a memory that holds bounds, packed.
func Within(bounds, box region.Box) Layout {
	l := Layout{Shape: box.Shape(), Stride: region.Strides(bounds.Shape())}
	for d := range l.Stride {
		l.Offset += (box.Lo[d] - bounds.Lo[d]) * l.Stride[d]
	}
	return l
}

// contiguous returns the memory of a box, or nil if the box is not contiguous.
func (p packed) contiguous(box region.Box) []byte {
	if l := Within(p.box, box); l.Contiguous() {
		return p.bytes[l.Offset*p.elem:][:l.Len()*p.elem]
	}
	return nil
}

// copyFrom copies a box that both have.
func (p packed) copyFrom(src packed, box region.Box) {
	to, from := Within(p.box, box), Within(src.box, box)
	for i, run := 0, min(to.Run(), from.Run()); i < to.Len(); i += run {
		copy(p.bytes[to.Nth(i)*p.elem:][:run*p.elem], src.bytes[from.Nth(i)*p.elem:])
	}
}

// chunks cuts a box into parts of at most maxElems elements, consecutive in row-major order.
func chunks(box region.Box, maxElems int) iter.Seq[region.Box] {
	return func(yield func(region.Box) bool) { eachChunk(box, 0, max(1, maxElems), yield) }
}

func eachChunk(box region.Box, d, maxElems int, yield func(region.Box) bool) bool {
	if box.Size() <= maxElems {
		return yield(box)
	}
	step := max(1, maxElems/(box.Size()/box.Shape()[d]))
	for from := box.Lo[d]; from < box.Hi[d]; from += step {
		if !eachChunk(box.With(d, from, min(from+step, box.Hi[d])), d+1, maxElems, yield) {
			return false
		}
	}
	return true
}
