package linalg

import (
	"fmt"
	"math"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
)

// checker keeps the first thing that is wrong with the arguments of an operation.
type checker[T Float] struct {
	op  string
	err error
}

func (c *checker[T]) failf(format string, args ...any) {
	if c.err == nil {
		c.err = invalid.Errorf("%s: %s", c.op, fmt.Sprintf(format, args...))
	}
}

// usable reports whether a, and every argument before it, can be looked at.
func (c *checker[T]) usable(name string, a *array.Array[T]) bool {
	if err := a.Err(); err != nil && c.err == nil {
		c.err = fmt.Errorf("%s: %s: %w", c.op, name, err)
	}
	return c.err == nil
}

// matrix returns the shape of an argument that must be a matrix.
func (c *checker[T]) matrix(name string, a *array.Array[T]) (rows, cols int) {
	if !c.usable(name, a) {
		return 0, 0
	}
	v := data.ViewOf(a)
	if v.Rank != 2 {
		c.failf("%s must be a matrix, but has shape %v", name, a.Shape())
	} else if max(v.Shape[0], v.Shape[1], v.Stride[0]) > math.MaxInt32 {
		c.failf("%s is part of an array with over %d rows or columns, which BLAS cannot address: Assign it to a smaller array", name, math.MaxInt32)
	}
	return shapeOf(a)
}

// square returns the side of an argument that must be a square matrix.
func (c *checker[T]) square(name string, a *array.Array[T]) int {
	rows, cols := c.matrix(name, a)
	if rows != cols {
		c.failf("%s must be square, but is %d×%d", name, rows, cols)
	}
	return rows
}

// disjoint requires that an argument which is written shares no element with others.
func (c *checker[T]) disjoint(name string, written *array.Array[T], others ...*array.Array[T]) {
	if c.err != nil {
		return
	}
	w := data.ViewOf(written)
	for _, other := range others {
		v := data.ViewOf(other)
		if v.Datum == w.Datum && v.Box.Overlaps(w.Box) && (data.Use{View: w, Mode: data.Write}).Conflicts(data.Use{View: v}) {
			c.failf("%s is written, but overlaps another argument: Assign that one to a new array first", name)
		}
	}
}

func shapeOf[T Float](a *array.Array[T]) (rows, cols int) {
	v := data.ViewOf(a)
	return v.Shape[0], v.Shape[1]
}

// part returns rows [i0, i1) and columns [j0, j1) of a matrix.
func part[T Float](a *array.Array[T], i0, i1, j0, j1 int) *array.Array[T] {
	return a.Slice(array.Span(i0, i1), array.Span(j0, j1))
}
