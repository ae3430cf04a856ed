package linalg

import (
	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/linalg/internal/blas"
)

// Geqrt factors an m×n matrix as Q·R. R replaces the upper triangle of a, and Q is
// kept as min(m, n) Householder reflectors: their vectors below the diagonal of a,
// and in t what is needed to apply them in blocks.
//
// t needs a column for each reflector, and may have more. Its number of rows is
// the size of those blocks, such as 32. The layout is that of LAPACK's geqrt.
func Geqrt[T Float](a, t *array.Array[T]) tandem.Step {
	check := checker[T]{op: "geqrt"}
	m, n := check.matrix("a", a)
	k := min(m, n)
	block := check.blocks(t, k)
	if check.disjoint("a", a, t); check.err != nil || k == 0 {
		return tandem.Fail(check.err, a, t)
	}
	flops := 2 * (count(m, n, k) - count(k, k, k)/3)
	return codeletsOf[T]().geqrt.Call(geqrtArgs[T]{tandem.Write(a), tandem.Write(t), scratchFor[T](block, n), flops, count(m, k, block)})
}

// Gemqrt sets c to Qᵀ·c, for the Q that Geqrt left in v and t. c has as many rows as v.
func Gemqrt[T Float](c, v, t *array.Array[T]) tandem.Step {
	check := checker[T]{op: "gemqrt"}
	m, n := check.matrix("c", c)
	rows, cols := check.matrix("v", v)
	if rows != m {
		check.failf("c must have as many rows as v, %d, but is %d×%d", rows, m, n)
	}
	k := min(rows, cols)
	block := check.blocks(t, k)
	if check.disjoint("c", c, v, t); check.err != nil || k == 0 || n == 0 {
		return tandem.Fail(check.err, c)
	}
	return codeletsOf[T]().gemqrt.Call(gemqrtArgs[T]{tandem.Write(c), tandem.Read(v), tandem.Read(t), scratchFor[T](block, n), count(2, n, k, 2*m-k+2*block)})
}

// Tpqrt factors an n×n upper triangle, stacked on an m×n matrix a, as Q·R. The
// triangle is in r, which has n columns and at least n rows, and whose other
// elements are ignored and stay as they are. R replaces it, and the vectors of
// the n reflectors replace a. t is as for Geqrt.
func Tpqrt[T Float](r, a, t *array.Array[T]) tandem.Step {
	check := checker[T]{op: "tpqrt"}
	rows, cols := check.matrix("r", r)
	m, n := check.matrix("a", a)
	if cols != n || rows < n {
		check.failf("a is %d×%d, so r must have %[2]d columns and at least as many rows, but is %d×%d", m, n, rows, cols)
	}
	block := check.blocks(t, n)
	check.disjoint("r", r, a, t)
	if check.disjoint("a", a, t); check.err != nil || n == 0 {
		return tandem.Fail(check.err, r, a, t)
	}
	return codeletsOf[T]().tpqrt.Call(tpqrtArgs[T]{tandem.Write(r), tandem.Write(a), tandem.Write(t), scratchFor[T](block, n), count(2, m, n, n), count(m+block, n, block)})
}

// Tpmqrt multiplies c1, stacked on c2, by Qᵀ, for the Q that Tpqrt left in v and t.
// If v is m×k, c2 has m rows and c1 at least k, of which the first k take part.
func Tpmqrt[T Float](c1, c2, v, t *array.Array[T]) tandem.Step {
	check := checker[T]{op: "tpmqrt"}
	rows1, cols1 := check.matrix("c1", c1)
	rows2, n := check.matrix("c2", c2)
	m, k := check.matrix("v", v)
	if rows1 < k || rows2 != m || cols1 != n {
		check.failf("v is %d×%d, so c1 must have at least %[2]d rows and c2 exactly %[1]d, of one length, but they are %[3]d×%d and %d×%d", m, k, rows1, cols1, rows2, n)
	}
	block := check.blocks(t, k)
	check.disjoint("c1", c1, c2, v, t)
	if check.disjoint("c2", c2, v, t); check.err != nil || k == 0 || n == 0 {
		return tandem.Fail(check.err, c1, c2)
	}
	return codeletsOf[T]().tpmqrt.Call(tpmqrtArgs[T]{tandem.Write(c1), tandem.Write(c2), tandem.Read(v), tandem.Read(t), scratchFor[T](block, n), count(2, n, k, 2*m+block)})
}

// blocks returns how many reflectors make a block, given the argument t.
func (c *checker[T]) blocks(t *array.Array[T], reflectors int) int {
	rows, cols := c.matrix("t", t)
	if reflectors > 0 && (rows == 0 || cols < reflectors) {
		c.failf("t must have a row or more, and a column for each of %d reflectors, but is %d×%d", reflectors, rows, cols)
	}
	return min(rows, reflectors)
}

// scratchFor returns the room that reflectors.apply needs for n columns.
func scratchFor[T Float](block, n int) tandem.Out[T] {
	return tandem.Scratch[T](3*block, max(block, n))
}

// clearColumns zeroes the first n columns of t, as checkReflectors expects of the rows that no block fills.
func clearColumns[T Float](t *array.Array[T], n int) {
	update(t.Slice(array.All, array.Span(0, n)), func(t blas.Matrix[T]) { scale(t, 0, false) })
}

type geqrtArgs[T Float] struct {
	a, t              tandem.InOut[T]
	work              tandem.Out[T]
	flops, panelFlops float64
}

func (g geqrtArgs[T]) Terms() [4]float64 { return [4]float64{g.flops, g.panelFlops} }

func (h *host[T]) geqrt(g geqrtArgs[T]) error {
	a, work := g.a.Array(), g.work.Array()
	m, n := shapeOf(a)
	clearColumns(g.t.Array(), min(m, n))
	for from, r := range blocksOfTile(a, g.t.Array()) {
		to := from + r.count()
		h.panel(r.head, r)
		r.apply(h, part(a, from, to, to, n), part(a, to, m, to, n), work)
	}
	return nil
}

type gemqrtArgs[T Float] struct {
	c     tandem.InOut[T]
	v, t  tandem.In[T]
	work  tandem.Out[T]
	flops float64
}

func (g gemqrtArgs[T]) Terms() [4]float64 { return [4]float64{g.flops} }

func (g gemqrtArgs[T]) Run(p processor[T]) error {
	if err := checkReflectors(p, g.v.Array(), g.t.Array(), false); err != nil {
		return err
	}
	c, work := g.c.Array(), g.work.Array()
	m, n := shapeOf(c)
	for from, r := range blocksOfTile(g.v.Array(), g.t.Array()) {
		to := from + r.count()
		r.apply(p, part(c, from, to, 0, n), part(c, to, m, 0, n), work)
	}
	return nil
}

type tpqrtArgs[T Float] struct {
	r, a, t           tandem.InOut[T]
	work              tandem.Out[T]
	flops, panelFlops float64
}

func (g tpqrtArgs[T]) Terms() [4]float64 { return [4]float64{g.flops, g.panelFlops} }

func (h *host[T]) tpqrt(g tpqrtArgs[T]) error {
	top, a, work := g.r.Array(), g.a.Array(), g.work.Array()
	m, n := shapeOf(a)
	clearColumns(g.t.Array(), n)
	for from, r := range blocksOfStack(a, g.t.Array()) {
		to := from + r.count()
		h.panel(part(top, from, to, from, to), r)
		r.apply(h, part(top, from, to, to, n), part(a, 0, m, to, n), work)
	}
	return nil
}

type tpmqrtArgs[T Float] struct {
	c1, c2 tandem.InOut[T]
	v, t   tandem.In[T]
	work   tandem.Out[T]
	flops  float64
}

func (g tpmqrtArgs[T]) Terms() [4]float64 { return [4]float64{g.flops} }

func (g tpmqrtArgs[T]) Run(p processor[T]) error {
	if err := checkReflectors(p, g.v.Array(), g.t.Array(), true); err != nil {
		return err
	}
	c1, c2, work := g.c1.Array(), g.c2.Array(), g.work.Array()
	_, n := shapeOf(c1)
	for from, r := range blocksOfStack(g.v.Array(), g.t.Array()) {
		r.apply(p, part(c1, from, from+r.count(), 0, n), c2, work)
	}
	return nil
}
