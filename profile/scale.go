package profile

import (
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/cache"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
)

// strips is the number of stretches of a range whose costs make up a shape.
const strips = 64

// CallKey is equal for calls that are cut alike. It is for cached answers that affect only speed.
type CallKey struct {
	program     *devices.Program
	over        region.Box
	axis, group int
	work        float64
	matrix      uint64
}

// KeyOf returns the key of a call.
func KeyOf(b *program.Bound) CallKey {
	key := CallKey{program: b.Program, over: b.Over, axis: b.Axis(), group: b.Group[b.Axis()], work: b.Work}
	if b.Rows != nil {
		key.matrix = b.Rows.Fixed.Datum.Serial
	}
	return key
}

// Scales remembers the shapes that follow from kernels' code, such as that of a triangular
// loop. The zero value is ready to use, and goroutines may share it.
type Scales struct {
	counted cache.Shared[CallKey, *Shape]
}

// Of returns the measure of a call, by the shape of its costs along its axis.
func (s *Scales) Of(b *program.Bound, models Models) Scale {
	if len(b.Axes()) == 0 || Trivial(b) {
		return Scale{Call: b}
	}
	shape, known := models.Shape(b)
	if !known && !b.Kernel.Sketch || b.Rows != nil {
		shape = s.counted.Of(KeyOf(b), func() *Shape { return countedShape(b) })
	}
	return Scale{b, shape}
}

// sparseShape follows a matrix closely, since a few rows may hold most of its entries.
func sparseShape(b *program.Bound) *Shape {
	const maxStrips = 4096
	n := b.Over.Hi[0]
	costs := make([]float64, min(n, maxStrips))
	for i := range costs {
		from, to := i*n/len(costs), (i+1)*n/len(costs)
		costs[i] = b.RowWeight(from, to)
	}
	return NewShape(costs)
}

// countedShape asks for the operations of single rows.
func countedShape(b *program.Bound) *Shape {
	if b.Rows != nil && b.Axis() == 0 {
		return sparseShape(b)
	}
	axis := b.Axis()
	n := b.Over.Hi[axis]
	row := func(i, of int) float64 {
		at := (2*i + 1) * (n / (2 * of))
		return b.WorkOf(b.Over.With(axis, at, at+1))
	}
	if n < 2*strips || row(0, 3) == row(1, 3) && row(1, 3) == row(2, 3) {
		return nil
	}
	costs := make([]float64, strips)
	for i := range costs {
		costs[i] = row(i, strips)
	}
	return NewShape(costs)
}

// Scale measures the parts of a call in work. With only its Call set, all items cost the same.
type Scale struct {
	Call  *program.Bound
	shape *Shape
}

// Even reports whether all items cost about the same.
func (s Scale) Even() bool { return s.shape == nil }

// Work returns the part of the call's operations that some of its items stand for.
func (s Scale) Work(items region.Box) float64 {
	b := s.Call
	if items == b.Over {
		return b.Work
	}
	work := b.Work * float64(items.Size()) / float64(b.Over.Size())
	if s.shape == nil {
		return work
	}
	from, to := s.span(items)
	return work * (s.shape.Cost(to) - s.shape.Cost(from)) / (to - from)
}

func (s Scale) span(items region.Box) (from, to float64) {
	axis := s.Call.Axis()
	n := float64(s.Call.Over.Hi[axis])
	return float64(items.Lo[axis]) / n, float64(items.Hi[axis]) / n
}

// Fraction returns how much of a box's length along the axis holds a fraction of its work.
func (s Scale) Fraction(items region.Box, work float64) float64 {
	if s.shape == nil || work <= 0 || work >= 1 {
		return work
	}
	from, to := s.span(items)
	before := s.shape.Cost(from)
	return (s.shape.Items(before+work*(s.shape.Cost(to)-before)) - from) / (to - from)
}
