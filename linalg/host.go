package linalg

import (
	"math"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/linalg/internal/blas"
)

// host is the processor of tasks on the CPU, which all share it.
type host[T Float] struct{ routines blas.Routines[T] }

func newHost[T Float]() *host[T] {
	library, err := blas.OpenBLAS()
	if err != nil {
		return &host[T]{blas.Gonum[T]()}
	}
	return &host[T]{blas.Of[T](library)}
}

// elements is a view in the host's memory. A vector is one row.
type elements[T Float] struct {
	elems                            []T
	rows, cols, rowStride, colStride int
}

func elementsOf[T Float](a *array.Array[T]) elements[T] {
	elems, stride := tandem.Read(a).Strided()
	rows, cols := shapeOf(a)
	if a.Rank() == 1 {
		return elements[T]{elems, 1, rows, 0, stride[0]}
	}
	return elements[T]{elems, rows, cols, stride[0], stride[1]}
}

func (e elements[T]) at(i, j int) *T { return &e.elems[i*e.rowStride+j*e.colStride] }

// addressable reports whether BLAS can work on the elements where they are. Only a
// plane across the last dimension of a three-dimensional array is not.
func (e elements[T]) addressable() bool { return e.colStride == 1 || e.cols == 1 }

// matrix returns the elements for BLAS: in place, or else a copy.
func (e elements[T]) matrix() blas.Matrix[T] {
	if e.addressable() {
		return blas.Matrix[T]{Elems: e.elems, Rows: e.rows, Cols: e.cols, Stride: max(e.rowStride, e.cols)}
	}
	m := blas.Matrix[T]{Elems: make([]T, e.rows*e.cols), Rows: e.rows, Cols: e.cols, Stride: e.cols}
	for i := range e.rows {
		for j := range e.cols {
			m.Row(i)[j] = *e.at(i, j)
		}
	}
	return m
}

func (e elements[T]) scatter(m blas.Matrix[T]) {
	for i := range e.rows {
		for j, x := range m.Row(i) {
			*e.at(i, j) = x
		}
	}
}

func matrixOf[T Float](a *array.Array[T]) blas.Matrix[T] { return elementsOf(a).matrix() }

// update calls change on a matrix that is not empty, and writes it back if it had to be copied.
func update[T Float](a *array.Array[T], change func(blas.Matrix[T])) {
	if a.Len() == 0 {
		return
	}
	e := elementsOf(a)
	m := e.matrix()
	if change(m); !e.addressable() {
		e.scatter(m)
	}
}

// scale is what remains of gemm or syrk when there is no product to add.
func scale[T Float](c blas.Matrix[T], beta T, lower bool) {
	for i := 0; i < c.Rows && beta != 1; i++ {
		row := c.Row(i)[:blas.Pick(lower, i+1, c.Cols)]
		for j := range row {
			row[j] = blas.Pick(beta == 0, 0, beta*row[j])
		}
	}
}

func (h *host[T]) Gemm(c, a, b *array.Array[T], alpha, beta T, transA, transB bool) {
	update(c, func(c blas.Matrix[T]) {
		if a.Len() == 0 || alpha == 0 {
			scale(c, beta, false)
			return
		}
		h.routines.Gemm(c, matrixOf(a), matrixOf(b), alpha, beta, transA, transB)
	})
}

func (h *host[T]) Syrk(c, a *array.Array[T], alpha, beta T) {
	update(c, func(c blas.Matrix[T]) {
		if a.Len() == 0 || alpha == 0 {
			scale(c, beta, true)
			return
		}
		h.routines.Syrk(c, matrixOf(a), alpha, beta)
	})
}

func (h *host[T]) Trsm(b, a *array.Array[T], how Solve) {
	update(b, func(b blas.Matrix[T]) { h.routines.Trsm(b, matrixOf(a), blas.Solve(how)) })
}

// BLAS counts in 32 bits, and its float32 sums lose digits in proportion to their length.
// OpenBLAS spreads adjacent elements over 16 or more sums.
const maxBLASRun, maxFloat32Dot, maxVectorisedDot = 1 << 30, 256, 4096

// eachRunPair calls f with the matching runs of elements of two views of one shape, up to maxRun at a time.
func eachRunPair[T Float](a, b *array.Array[T], maxRun int, f func(x, y blas.Vector[T])) {
	x, y := elementsOf(a), elementsOf(b)
	if data.ViewOf(a).Contiguous() && data.ViewOf(b).Contiguous() {
		x, y = elements[T]{x.elems, 1, a.Len(), 0, 1}, elements[T]{y.elems, 1, b.Len(), 0, 1}
	}
	run := func(e elements[T], i, j int) blas.Vector[T] {
		return blas.Vector[T]{Elems: e.elems[i*e.rowStride+j*e.colStride:], Len: min(maxRun, e.cols-j), Stride: e.colStride}
	}
	for i := range x.rows {
		for j := 0; j < x.cols; j += maxRun {
			f(run(x, i, j), run(y, i, j))
		}
	}
}

func (h *host[T]) Axpy(y, x *array.Array[T], alpha T) {
	eachRunPair(y, x, maxBLASRun, func(y, x blas.Vector[T]) { h.routines.Axpy(y, x, alpha) })
}

func (h *host[T]) Dot(sum, x, y, _ *array.Array[T]) {
	maxRun, total := maxFloat32Dot, 0.0
	if blas.Is64[T]() {
		maxRun = maxBLASRun
	} else if _, err := blas.OpenBLAS(); err == nil && elementsOf(x).colStride == 1 && elementsOf(y).colStride == 1 {
		maxRun = maxVectorisedDot
	}
	eachRunPair(x, y, maxRun, func(x, y blas.Vector[T]) { total += float64(h.routines.Dot(x, y)) })
	*elementsOf(sum).at(0, 0) += T(total)
}

func (*host[T]) Assign(dst, src *array.Array[T], unitLower bool) {
	update(dst, func(dst blas.Matrix[T]) {
		src := matrixOf(src)
		for i := range dst.Rows {
			row := dst.Row(i)
			if copy(row, src.Row(i)); unitLower {
				clear(row[i:])
				row[i] = 1
			}
		}
	})
}

func (*host[T]) Factor(*array.Array[T], bool) bool { return false }

func (*host[T]) SmallPotrf(a *array.Array[T]) {
	update(a, func(a blas.Matrix[T]) {
		for i := range a.Rows {
			row := a.Row(i)
			for j := range i + 1 {
				x, other := row[j], a.Row(j)
				for k := range j {
					x -= row[k] * other[k]
				}
				if j < i {
					row[j] = x / other[j]
				} else {
					row[j] = T(math.Sqrt(float64(x)))
				}
			}
		}
	})
}

func (*host[T]) SmallGetrf(a *array.Array[T]) {
	update(a, func(a blas.Matrix[T]) {
		for i := range a.Rows {
			row := a.Row(i)
			for k := range i {
				above := a.Row(k)
				row[k] /= above[k]
				for j := k + 1; j < a.Cols; j++ {
					row[j] -= row[k] * above[j]
				}
			}
		}
	})
}

func (*host[T]) Elements(a *array.Array[T]) elements[T] { return elementsOf(a) }

func (*host[T]) Diagonal(a *array.Array[T]) []T { return elementsOf(a).diagonal() }

func (e elements[T]) diagonal() []T {
	diagonal := make([]T, min(e.rows, e.cols))
	for i := range diagonal {
		diagonal[i] = *e.at(i, i)
	}
	return diagonal
}
