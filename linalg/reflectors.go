package linalg

import (
	"iter"
	"math"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/linalg/internal/blas"
)

// reflectors is a block of Householder reflectors, whose product is I − V·t·Vᵀ.
type reflectors[T Float] struct {
	// V is a square stacked on tail. The square has ones on its diagonal, and below
	// that the elements of head, or zeros if head is nil.
	head, tail *array.Array[T]
	// t is upper triangular, and holds its zeros, so that a plain product applies it.
	t *array.Array[T]
}

func (r reflectors[T]) count() int {
	n, _ := shapeOf(r.t)
	return n
}

// blocksOfTile yields the blocks that Geqrt keeps in v and t, each with its first column.
func blocksOfTile[T Float](v, t *array.Array[T]) iter.Seq2[int, reflectors[T]] {
	return func(yield func(int, reflectors[T]) bool) {
		m, n := shapeOf(v)
		size, _ := shapeOf(t)
		for from, k := 0, min(m, n); from < k; from += size {
			to := min(from+size, k)
			if !yield(from, reflectors[T]{part(v, from, to, from, to), part(v, to, m, from, to), part(t, 0, to-from, from, to)}) {
				return
			}
		}
	}
}

// blocksOfStack is blocksOfTile for Tpqrt.
func blocksOfStack[T Float](v, t *array.Array[T]) iter.Seq2[int, reflectors[T]] {
	return func(yield func(int, reflectors[T]) bool) {
		m, k := shapeOf(v)
		size, _ := shapeOf(t)
		for from := 0; from < k; from += size {
			to := min(from+size, k)
			if !yield(from, reflectors[T]{nil, part(v, 0, m, from, to), part(t, 0, to-from, from, to)}) {
				return
			}
		}
	}
}

// apply multiplies top, stacked on bottom, by the transpose of the block's product.
func (r reflectors[T]) apply(p processor[T], top, bottom, work *array.Array[T]) {
	k, n := shapeOf(top)
	if n == 0 {
		return
	}
	projected, scaled, square := part(work, 0, k, 0, n), part(work, k, 2*k, 0, n), part(work, 2*k, 3*k, 0, k)
	if r.head == nil {
		p.Assign(projected, top, false)
	} else {
		p.Assign(square, r.head, true)
		p.Gemm(projected, square, top, 1, 0, true, false)
	}
	p.Gemm(projected, r.tail, bottom, 1, 1, true, false)
	p.Gemm(scaled, r.t, projected, 1, 0, true, false)
	p.Gemm(bottom, r.tail, scaled, -1, 1, false, false)
	if r.head == nil {
		p.Axpy(top, scaled, -1)
	} else {
		p.Gemm(top, square, scaled, -1, 1, false, false)
	}
}

// panel factors the square top, stacked on r.tail, and so fills in r. If r has no
// head, only the upper triangle of top takes part; otherwise top is that head.
func (h *host[T]) panel(top *array.Array[T], r reflectors[T]) {
	k, upper, lower, t := r.count(), elementsOf(top), elementsOf(r.tail), elementsOf(r.t)
	// Reflectors work on columns, so these are gathered as the rows of a packed matrix.
	length := k + lower.rows
	columns := blas.Matrix[T]{Elems: make([]T, k*length), Rows: k, Cols: length, Stride: length}
	each := func(visit func(original, gathered *T)) {
		for i := range k {
			for j := blas.Pick(r.head == nil, i, 0); j < k; j++ {
				visit(upper.at(i, j), &columns.Elems[j*length+i])
			}
		}
		for i := range lower.rows {
			for j := range k {
				visit(lower.at(i, j), &columns.Elems[j*length+k+i])
			}
		}
	}
	each(func(original, gathered *T) { *gathered = *original })
	products, factor := make([]T, k), blas.Matrix[T]{Elems: make([]T, k*k), Rows: k, Cols: k, Stride: k}
	for j := range k {
		v := columns.Row(j)[j:]
		beta, tau := householder(v)
		// The products with earlier vectors extend t, and those with later columns update them.
		h.routines.Gemv(products, columns.From(0, j), v)
		if j+1 < k {
			h.routines.Ger(columns.From(j+1, j), products[j+1:], v, -tau)
		}
		v[0] = beta
		for i := range j {
			var sum T
			for l, x := range factor.Row(i)[i:j] {
				sum += x * products[i+l]
			}
			factor.Row(i)[j] = -tau * sum
		}
		factor.Row(j)[j] = tau
	}
	each(func(original, gathered *T) { *original = *gathered })
	t.scatter(factor)
}

// householder replaces x by the vector v, whose first element is 1, for which
// I − tau·v·vᵀ takes x to beta times the first unit vector.
func householder[T Float](x []T) (beta, tau T) {
	first, rest := float64(x[0]), x[1:]
	x[0] = 1
	var largest T
	for _, e := range rest {
		largest = max(largest, e, -e)
	}
	if largest == 0 {
		return T(first), 0
	}
	// Scaling by a power of two is exact, and keeps the squares within range.
	const maxExponent = 1023
	_, exponent := math.Frexp(max(float64(largest), math.Abs(first)))
	scale := math.Ldexp(1, min(-exponent, maxExponent))
	first *= scale
	squares := first * first
	for _, e := range rest {
		scaled := float64(e) * scale
		squares += scaled * scaled
	}
	norm := -math.Copysign(math.Sqrt(squares), first)
	inverse := 1 / (first - norm)
	for i, e := range rest {
		rest[i] = T(float64(e) * scale * inverse)
	}
	return T(norm / scale), T((norm - first) / norm)
}
