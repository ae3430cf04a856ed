package linalg

import (
	"math"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
)

// Axpy adds alpha·x to y. They have one shape, of any rank; with three dimensions,
// the elements of each must be adjacent in memory.
func Axpy[T Float](y, x *array.Array[T], alpha T) tandem.Step {
	check := checker[T]{op: "axpy"}
	x, y = check.sameShape(x, y)
	if check.disjoint("y", y, x); check.err != nil || y.Len() == 0 {
		return tandem.Fail(check.err, y)
	}
	return codeletsOf[T]().axpy.Call(axpyArgs[T]{tandem.Write(y), tandem.Read(x), alpha})
}

type axpyArgs[T Float] struct {
	y     tandem.InOut[T]
	x     tandem.In[T]
	alpha T
}

func (a axpyArgs[T]) Run(p processor[T]) error {
	if a.alpha != 0 { // as BLAS has it, even if x holds NaNs
		p.Axpy(a.y.Array(), a.x.Array(), a.alpha)
	}
	return nil
}

func (a axpyArgs[T]) Terms() [4]float64 { return termsBy(false, a.alpha == 0, count(2, a.y.Len())) }

// maxPartialSums is how many partial sums an accelerator makes of a dot product.
const maxPartialSums = 4096

// Dot adds the sum of the products of the elements of x and y, which are as for
// Axpy, to the one element of sum. It is a reduction, so that Dots into one sum
// can run at once.
func Dot[T Float](sum, x, y *array.Array[T]) tandem.Step {
	check := checker[T]{op: "dot"}
	if check.usable("sum", sum) && sum.Len() != 1 {
		check.failf("sum must have one element, but has shape %v", sum.Shape())
	}
	x, y = check.sameShape(x, y)
	if check.disjoint("sum", sum, x, y); check.err != nil || x.Len() == 0 {
		return tandem.Fail(check.err, sum)
	}
	c := codeletsOf[T]()
	return c.dot.Call(dotArgs[T]{tandem.Reduce(sum, c.sum), tandem.Read(x), tandem.Read(y), tandem.Scratch[T](min(x.Len(), maxPartialSums))})
}

type dotArgs[T Float] struct {
	sum  tandem.InOut[T]
	x, y tandem.In[T]
	work tandem.Out[T]
}

func (d dotArgs[T]) Run(p processor[T]) error {
	p.Dot(d.sum.Array(), d.x.Array(), d.y.Array(), d.work.Array())
	return nil
}

func (d dotArgs[T]) Terms() [4]float64 { return [4]float64{count(2, d.x.Len())} }

// sameShape returns two arguments of one shape as two vectors or two matrices.
func (c *checker[T]) sameShape(x, y *array.Array[T]) (_, _ *array.Array[T]) {
	if !c.usable("x", x) || !c.usable("y", y) {
		return x, y
	}
	v, w := data.ViewOf(x), data.ViewOf(y)
	switch {
	case v.Rank != w.Rank || v.Shape != w.Shape:
		c.failf("x and y must have one shape, but have %v and %v", x.Shape(), y.Shape())
	case v.Rank != 1 && v.Rank != 2:
		x, y = x.Reshape(x.Len()), y.Reshape(y.Len())
		c.usable("x", x)
		c.usable("y", y)
	case max(v.Stride[v.Rank-1], w.Stride[v.Rank-1]) > math.MaxInt32:
		c.failf("the elements of x or y are over %d apart, which BLAS cannot address: Assign it to a new array", math.MaxInt32)
	}
	return x, y
}
