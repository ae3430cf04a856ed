package data

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
)

// Layout places elements in a memory: element (i, j, k) is at
// Offset + i*Stride[0] + j*Stride[1] + k*Stride[2].
type Layout struct {
	Offset        int
	Shape, Stride [region.MaxRank]int
}

// Len returns the number of elements.
func (l *Layout) Len() int { return l.Shape[0] * l.Shape[1] * l.Shape[2] }

// At returns the position of an element.
func (l *Layout) At(index [region.MaxRank]int) int {
	return l.Offset + index[0]*l.Stride[0] + index[1]*l.Stride[1] + index[2]*l.Stride[2]
}

// Run returns the length of the contiguous runs into which the elements fall, in
// row-major order.
func (l *Layout) Run() int {
	run := 1
	for d := region.MaxRank - 1; d >= 0 && (l.Shape[d] == 1 || l.Stride[d] == run); d-- {
		run *= l.Shape[d]
	}
	return run
}

// Contiguous reports whether the elements are adjacent in memory.
func (l *Layout) Contiguous() bool { return l.Len() == 0 || l.Run() == l.Len() }

// Runs calls f with the position and length of each contiguous run, in row-major order.
func (l *Layout) Runs(f func(at, n int)) {
	for i, run := 0, l.Run(); i < l.Len(); i += run {
		f(l.Nth(i), run)
	}
}

// Index returns the index of the n-th element in row-major order.
func (l *Layout) Index(n int) [region.MaxRank]int {
	row := n / l.Shape[2]
	return [...]int{row / l.Shape[1], row % l.Shape[1], n % l.Shape[2]}
}

// Nth returns the position of the n-th element in row-major order.
func (l *Layout) Nth(n int) int { return l.At(l.Index(n)) }

// EachRun is Runs with the elements themselves. It stops at an error.
func EachRun[T any](host []byte, l *Layout, f func(run []T) error) (err error) {
	elems := Elements[T](host)
	for i, run := 0, l.Run(); i < l.Len() && err == nil; i += run {
		err = f(elems[l.Nth(i):][:run:run])
	}
	return err
}

// Gather copies the elements from host to the start of packed, and returns their bytes.
func (l *Layout) Gather(packed, host []byte, elemBytes int) (done int) {
	l.Runs(func(at, n int) {
		copy(packed[done:done+n*elemBytes], host[at*elemBytes:])
		done += n * elemBytes
	})
	return done
}

// Scatter is the inverse of Gather.
func (l *Layout) Scatter(host, packed []byte, elemBytes int) (done int) {
	l.Runs(func(at, n int) {
		copy(host[at*elemBytes:], packed[done:done+n*elemBytes])
		done += n * elemBytes
	})
	return done
}

// View is a window on a datum. It is immutable, except for its hints.
type View struct {
	Datum *Datum
	// Box is the smallest box of the datum that holds the view.
	Box region.Box
	// Hint lets the datum's owner cache its lookup of Box.
	Hint any
	// found is the directory's hint, and guarded by its lock.
	found pieceHint
	// reshaped views have no axes: only Layout relates them to the datum.
	reshaped bool
	// Err tells why the view could not be made; if so, all else is zero.
	Err    error
	Rank   int
	Layout      // in the host's copy
	Tile   bool // the view is one of a regular division
	// TileIndex is set for a view that Array.Tile made.
	TileIndex *[region.MaxRank]int

	// axis gives the datum's dimension for each of the view's, or noAxis.
	axis   [region.MaxRank]int8
	anchor *anchor
	// block holds the view's elements on the host, if it comes from one that Place made.
	block *Block
}

const noAxis = -1

func (d *Datum) whole() View {
	v := View{Datum: d, Box: d.Box(), Rank: d.Rank, anchor: new(anchor)}
	v.Shape, v.Stride = d.Shape, region.Strides(d.Shape)
	for a := range v.axis {
		v.axis[a] = int8(a)
	}
	return v
}

// Whole returns a view of all of v's array.
func (v *View) Whole() *View {
	whole := v.Datum.whole()
	whole.anchor = v.anchor
	return &whole
}

// Handle lets a public type carry a View that only this module can reach.
type Handle struct{ v View }

func (h *Handle) view() *View { return &h.v }

// Viewer is a type that embeds a Handle.
type Viewer interface{ view() *View }

// ViewOf returns the view that x carries.
func ViewOf(x Viewer) *View { return x.view() }

// Cut selects [From, To) of a dimension, and drops the dimension if Drop is set.
type Cut struct {
	From, To int
	Drop     bool
}

// Slice returns the part of v that the cuts, one for each dimension, select.
// They must be in range.
func (v *View) Slice(cuts []Cut) View {
	part := region.Whole(v.Shape)
	w := View{Datum: v.Datum, reshaped: v.reshaped, anchor: v.anchor, block: v.block, axis: [...]int8{noAxis, noAxis, noAxis}}
	w.Shape, w.Stride = region.Pad(nil), region.Pad(nil)
	for d, c := range cuts {
		part = part.With(d, c.From, c.To)
		if !c.Drop {
			w.Shape[w.Rank], w.Stride[w.Rank], w.axis[w.Rank] = c.To-c.From, v.Stride[d], v.axis[d]
			w.Rank++
		}
	}
	if part.Empty() {
		return w
	}
	w.Offset = v.At(part.Lo)
	if v.reshaped {
		boxes, _ := v.Locate(part)
		w.Box = boxes.Hull()
	} else {
		w.Box = v.shift(part)
	}
	return w
}

// Reshape returns v's elements, which must be contiguous, in another shape.
func (v *View) Reshape(shape []int) View {
	if v.Err != nil {
		return View{Err: v.Err}
	}
	n, err := countElements(shape, v.Datum.ElemBytes)
	switch {
	case err != nil:
		return View{Err: err}
	case n != v.Len():
		return View{Err: invalid.Errorf("cannot reshape %v to %v: they have %d and %d elements", v.Shape[:v.Rank], shape, v.Len(), n)}
	case slices.Equal(shape, v.Shape[:v.Rank]):
		return v.Clone()
	case !v.Contiguous():
		return View{Err: invalid.Errorf("cannot reshape a view of shape %v whose elements are not adjacent: Assign it to a new array first", v.Shape[:v.Rank])}
	}
	w := View{Datum: v.Datum, Box: v.Box, Rank: len(shape), reshaped: true, anchor: v.anchor, block: v.block}
	w.Layout = Layout{v.Offset, region.Pad(shape), region.Strides(region.Pad(shape))}
	return w
}

// Clone returns v without its hints, which other goroutines may be writing.
func (v *View) Clone() View {
	return View{Datum: v.Datum, Box: v.Box, Err: v.Err, Rank: v.Rank, Layout: v.Layout, Tile: v.Tile, TileIndex: v.TileIndex, axis: v.axis, reshaped: v.reshaped, anchor: v.anchor, block: v.block}
}

// String describes the view, as in "tile (1, 0), [4:8, 0:4] of the float64[8 8] array".
func (v *View) String() string {
	if v.Err != nil {
		return v.Err.Error()
	}
	text := "the " + v.Datum.String()
	if v.Box != v.Datum.Box() {
		text = v.Box.Format(v.Datum.Rank) + " of " + text
	}
	if v.TileIndex != nil {
		index := strings.Trim(strings.ReplaceAll(fmt.Sprint(v.TileIndex[:v.Rank]), " ", ", "), "[]")
		text = "tile (" + index + "), " + text
	}
	return text
}

// Same reports whether v and w name the same elements by the same indices.
func (v *View) Same(w *View) bool { return v.Datum == w.Datum && v.Layout == w.Layout }

// IsBox reports whether the view's elements are exactly those of Box.
func (v *View) IsBox() bool { return !v.reshaped || v.Len() == v.Box.Size() }

// Locate returns the datum's elements that a box of the view stands for. If
// exact is false, the set also holds elements that lie between them.
func (v *View) Locate(part region.Box) (set region.Set, exact bool) {
	if part.Empty() {
		return nil, true
	}
	if !v.reshaped {
		return region.Set{v.shift(part)}, true
	}
	last := [region.MaxRank]int{part.Hi[0] - 1, part.Hi[1] - 1, part.Hi[2] - 1}
	from, to := v.At(part.Lo), v.At(last)+1
	return region.Flat(v.Datum.Shape, from, to), to-from == part.Size()
}

func (v *View) shift(part region.Box) region.Box {
	b := v.Box
	for d, a := range v.axis {
		if a != noAxis {
			b.Lo[a], b.Hi[a] = v.Box.Lo[a]+part.Lo[d], v.Box.Lo[a]+part.Hi[d]
		}
	}
	return b
}

// Extent returns the smallest box that a memory must hold, packed, for the view
// to reach the elements in b by strides.
func (v *View) Extent(b region.Box) region.Box {
	if v.reshaped && !b.Empty() {
		return v.Datum.Box().With(0, b.Lo[0], b.Hi[0])
	}
	return b
}

// OnHost describes the view, in the host's copy, to a kernel. A view of a paged datum
// must come from Place.
func (v *View) OnHost() devices.Arg {
	if v.block != nil {
		return v.Within(v.block.Storage(), v.block.Box)
	}
	if v.Box.Empty() && v.Datum.Paged() {
		return devices.Arg{Shape: v.Shape, Stride: v.Stride}
	}
	return devices.Arg{Memory: devices.Memory{Host: v.Datum.Host()}, Offset: v.Offset, Shape: v.Shape, Stride: v.Stride}
}

// Within describes the view, in a memory that holds bounds, to a kernel.
func (v *View) Within(m devices.Memory, bounds region.Box) devices.Arg {
	l := v.In(bounds)
	return devices.Arg{Memory: m, Offset: l.Offset, Shape: l.Shape, Stride: l.Stride}
}

// In returns the view's layout in a memory that holds bounds, packed.
func (v *View) In(bounds region.Box) Layout { return v.laidOut(bounds, region.Strides(bounds.Shape())) }

func (v *View) laidOut(bounds region.Box, stride [region.MaxRank]int) Layout {
	l := v.Layout
	if v.reshaped {
		l.Offset -= bounds.Lo[0] * stride[0]
		return l
	}
	l.Offset = 0
	for d, a := range v.axis {
		l.Offset += (v.Box.Lo[d] - bounds.Lo[d]) * stride[d]
		if a != noAxis {
			l.Stride[d] = stride[a]
		}
	}
	return l
}
