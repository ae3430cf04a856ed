package analyze

import (
	"slices"
	"sync"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/profile"
)

// Strips is the number of stretches of a range whose costs make up a shape.
const Strips = 64

// Shapes remembers what follows from kernels' code: the costs of a triangular loop, and
// the halos that wrap. The zero value is ready to use, and goroutines may share it.
type Shapes struct {
	costs     callCache[*profile.Shape]
	wrappings callCache[wrapping]
}

// callCache holds an answer for each kind of call. It is for answers that affect only speed.
type callCache[T any] struct {
	mu    sync.Mutex
	known map[callKey]T
}

type callKey struct {
	program *devices.Program
	over    region.Box
	axis    int
	work    float64
	group   int
	matrix  uint64
}

func (c *callCache[T]) of(b *program.Bound, find func(*program.Bound) T) T {
	const maxKept = 1024
	key := callKey{b.Program, b.Over, b.Axis(), b.Work, b.Group[b.Axis()], 0}
	if b.Rows != nil {
		key.matrix = b.Rows.Fixed.Datum.Serial
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	answer, ok := c.known[key]
	if !ok {
		if c.known == nil || len(c.known) == maxKept {
			c.known = map[callKey]T{}
		}
		answer = find(b)
		c.known[key] = answer
	}
	return answer
}

// sparseShape follows a matrix closely, since a few rows may hold most of its entries.
func sparseShape(b *program.Bound) *profile.Shape {
	const mostStrips = 4096
	n := b.Over.Hi[0]
	costs := make([]float64, min(n, mostStrips))
	for i := range costs {
		from, to := i*n/len(costs), (i+1)*n/len(costs)
		costs[i] = b.RowWeight(from, to)
	}
	return profile.NewShape(costs)
}

// countedShape asks for the operations of single rows.
func countedShape(b *program.Bound) *profile.Shape {
	if b.Rows != nil && b.Axis() == 0 {
		return sparseShape(b)
	}
	axis := b.Axis()
	n := b.Over.Hi[axis]
	row := func(i, of int) float64 {
		at := (2*i + 1) * (n / (2 * of))
		return b.WorkOf(b.Over.With(axis, at, at+1))
	}
	if n < 2*Strips || row(0, 3) == row(1, 3) && row(1, 3) == row(2, 3) {
		return nil
	}
	costs := make([]float64, Strips)
	for i := range costs {
		costs[i] = row(i, Strips)
	}
	return profile.NewShape(costs)
}

// Scale measures the parts of a call in work.
type Scale struct {
	call  *program.Bound
	shape *profile.Shape
}

// Scale returns the measure of a call, by the shape of its costs along its axis.
func (m *Machine) Scale(b *program.Bound) Scale {
	if len(b.Axes()) == 0 || Trivial(b) {
		return Scale{call: b}
	}
	shape, known := m.Models.Shape(b)
	if !known && !b.Kernel.Sketch || b.Rows != nil {
		shape = m.Shapes.costs.of(b, countedShape)
	}
	return Scale{b, shape}
}

// Even reports whether all items cost about the same.
func (s Scale) Even() bool { return s.shape == nil }

// Work returns the part of the call's operations that some of its items stand for.
func (s Scale) Work(items region.Box) float64 {
	b := s.call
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
	axis := s.call.Axis()
	n := float64(s.call.Over.Hi[axis])
	return float64(items.Lo[axis]) / n, float64(items.Hi[axis]) / n
}

// fraction returns how much of a box's length along the axis holds a fraction of its work.
func (s Scale) fraction(items region.Box, work float64) float64 {
	if s.shape == nil || work <= 0 || work >= 1 {
		return work
	}
	from, to := s.span(items)
	before := s.shape.Cost(from)
	return (s.shape.Items(before+work*(s.shape.Cost(to)-before)) - from) / (to - from)
}

// streamedRows is streamed for the rows of a sparse matrix, of which no slice stands for
// the others. It returns nil if some rows fit in no way.
func (d *division) streamedRows(p part) []region.Box {
	const mostSlices = 1 << 14
	most := min(p.items.Shape()[0], mostSlices)
	for _, sets := range []int64{3, 1} {
		for count := 1; count < most; {
			count = min(most, count+1+count/4)
			cuts := d.cutAlong(0, p.items, count)
			if !slices.ContainsFunc(cuts, func(cut region.Box) bool { return !d.fits(p.device, d.call.Uses(cut), sets) }) {
				return cuts
			}
		}
	}
	return nil
}
