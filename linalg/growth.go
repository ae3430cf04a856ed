package linalg

import (
	"fmt"
	"math"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/linalg/internal/blas"
)

// This file finds a small pivot that has made an LU factorisation inaccurate.
//
// Pivot k subtracts l(i,k)·u(k,i) from the diagonal element a(i,i), with a rounding error in
// proportion. Its growth is the ratio of the two, which no scaling of rows or columns changes,
// and which is about 1 at most if the matrix is diagonally dominant or positive definite.
// Growth off the diagonal reaches the diagonal through later pivots, so it is not measured.

// originalDiagonal is the diagonal of a tile before its first update. The tasks that write
// the tile share it, and the tile's dependencies order them. If nil, each task looks for itself.
type originalDiagonal[T Float] struct{ elems []T }

// of returns the diagonal that c had at first. Call it before c is updated.
func (o *originalDiagonal[T]) of(p processor[T], c *array.Array[T]) []T {
	if o == nil {
		return p.Diagonal(c)
	}
	if o.elems == nil {
		o.elems = p.Diagonal(c)
	}
	return o.elems
}

// checkGrowth fails if subtracting l·u has cost an element of the diagonal of c over half of
// its digits. If l is c, that holds both factors.
func checkGrowth[T Float](p processor[T], original []T, c, l, u *array.Array[T]) error {
	limit := 1 / math.Sqrt(blas.Pick(blas.Is64[T](), 0x1p-52, 0x1p-23))
	updated, left := p.Diagonal(c), p.Elements(l)
	above := left
	if l != c {
		above = p.Elements(u)
	}
	for i := range min(left.rows, above.cols) { // none, if the device has failed
		for k := range blas.Pick(l == c, i, left.cols) {
			multiplier := math.Abs(float64(*left.at(i, k)))
			term := multiplier * math.Abs(float64(*above.at(k, i)))
			growth := term / math.Abs(float64(original[i]))
			if original[i] == 0 {
				// A zero has no digits to lose and gives no scale, but what fills it may cancel.
				growth = max(multiplier, term/math.Abs(float64(updated[i])))
			}
			if growth > limit && term != 0 {
				return fmt.Errorf("%w: the pivot at column %d of %v is so small that elements grow %.0e times, which spoils the result; use QR",
					ErrPivot, k, data.ViewOf(l), growth)
			}
		}
	}
	return nil
}

// eliminatedDiagonal recognises c -= a·b as a step of an LU factorisation: all are blocks of one
// matrix, with a left of c and b above it. The diagonal through the pivots, which lie above a
// and left of b, then crosses c in n elements from (i, j) on. Otherwise n is at most 0.
func eliminatedDiagonal[T Float](c, a, b *array.Array[T]) (i, j, n int) {
	v, left, above := data.ViewOf(c), data.ViewOf(a), data.ViewOf(b)
	if left.Datum != v.Datum || above.Datum != v.Datum || left.Stride != v.Stride || above.Stride != v.Stride {
		return 0, 0, 0
	}
	pitch, right, down := v.Stride[0], v.Offset-left.Offset, v.Offset-above.Offset
	if right <= 0 || right >= pitch || down <= 0 || down%pitch != 0 {
		return 0, 0, 0
	}
	shift := right/v.Stride[1] - down/pitch
	i, j = max(0, shift), max(0, -shift)
	return i, j, min(v.Shape[0]-i, v.Shape[1]-j)
}
