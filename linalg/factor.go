package linalg

import (
	"errors"
	"fmt"
	"math"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
)

var (
	// ErrNotPositiveDefinite matches the failure of Potrf and Cholesky.
	ErrNotPositiveDefinite = errors.New("the matrix is not positive definite")
	// ErrPivot matches the failure of Getrf and LU.
	ErrPivot = errors.New("the matrix cannot be factored without pivoting")
)

// smallSide is the side up to which a square is factored element by element.
// Larger ones are halved, which leaves nearly all the work to the products.
const smallSide = 16

// half divides a side above smallSide at a multiple of it.
func half(side int) int { return (side + smallSide - 1) / smallSide / 2 * smallSide }

// Potrf replaces the lower triangle of a symmetric matrix by its Cholesky factor
// L, for which a = L·Lᵀ. The rest of a is ignored, and stays as it is. If a is not
// positive definite, or not finite, the task fails with ErrNotPositiveDefinite and
// names the tile and the column.
func Potrf[T Float](a *array.Array[T]) tandem.Step {
	check := checker[T]{op: "potrf"}
	n := check.square("a", a)
	if check.err != nil || n == 0 {
		return tandem.Fail(check.err, a)
	}
	return codeletsOf[T]().potrf.Call(potrfArgs[T]{tandem.Write(a), count(n, n, n) / 3})
}

type potrfArgs[T Float] struct {
	a     tandem.InOut[T]
	flops float64
}

func (f potrfArgs[T]) Terms() [4]float64 { return [4]float64{f.flops} }

func (f potrfArgs[T]) Run(p processor[T]) error {
	a := f.a.Array()
	if !p.Factor(a, true) {
		potrf(p, a)
	}
	if column, _, found := badPivot(p, a); found {
		return fmt.Errorf("%w: it fails at column %d of %v", ErrNotPositiveDefinite, column, data.ViewOf(a))
	}
	return nil
}

func potrf[T Float](p processor[T], a *array.Array[T]) {
	n, _ := shapeOf(a)
	if n <= smallSide {
		p.SmallPotrf(a)
		return
	}
	h := half(n)
	first, below, rest := part(a, 0, h, 0, h), part(a, h, n, 0, h), part(a, h, n, h, n)
	potrf(p, first)
	p.Trsm(below, first, Solve{Right: true, Transpose: true})
	p.Syrk(rest, below, -1, 1)
	potrf(p, rest)
}

// badPivot finds the first element on a factor's diagonal that is zero or not
// finite. Looking afterwards is the same on every device, and costs one transfer.
func badPivot[T Float](p processor[T], a *array.Array[T]) (column int, pivot T, found bool) {
	for j, x := range p.Diagonal(a) {
		if x == 0 || math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) {
			return j, x, true
		}
	}
	return 0, 0, false
}

// Getrf replaces a matrix of any shape by L and U, for which a = L·U. The ones on
// the diagonal of L are not stored. It does not pivot, which is safe if a is
// diagonally dominant, or symmetric and positive definite. At a pivot that is zero,
// not finite, or so small that it costs over half of the digits, the task fails with
// ErrPivot and names the tile and the column.
func Getrf[T Float](a *array.Array[T]) tandem.Step { return getrfStep(a, nil) }

func getrfStep[T Float](a *array.Array[T], original *originalDiagonal[T]) tandem.Step {
	check := checker[T]{op: "getrf"}
	m, n := check.matrix("a", a)
	if check.err != nil || a.Len() == 0 {
		return tandem.Fail(check.err, a)
	}
	k := min(m, n)
	return codeletsOf[T]().getrf.Call(getrfArgs[T]{tandem.Write(a), count(m, n, k) - count(k, k, k)/3, original})
}

type getrfArgs[T Float] struct {
	a        tandem.InOut[T]
	flops    float64
	original *originalDiagonal[T]
}

func (f getrfArgs[T]) Terms() [4]float64 { return [4]float64{f.flops} }

func (f getrfArgs[T]) Run(p processor[T]) error {
	a := f.a.Array()
	original := f.original.of(p, a)
	if !p.Factor(a, false) {
		getrf(p, a)
	}
	if column, pivot, found := badPivot(p, a); found {
		return fmt.Errorf("%w: the pivot is %v at column %d of %v", ErrPivot, pivot, column, data.ViewOf(a))
	}
	return checkGrowth(p, original, a, a, a)
}

func getrf[T Float](p processor[T], a *array.Array[T]) {
	m, n := shapeOf(a)
	h := min(m, n)
	switch {
	case m == n && n <= smallSide:
		p.SmallGetrf(a)
		return
	case m == n:
		h = half(n)
	}
	first, right, below, rest := part(a, 0, h, 0, h), part(a, 0, h, h, n), part(a, h, m, 0, h), part(a, h, m, h, n)
	getrf(p, first)
	p.Trsm(right, first, Solve{Unit: true})
	p.Trsm(below, first, Solve{Right: true, Upper: true})
	if rest.Len() > 0 {
		p.Gemm(rest, below, right, -1, 1, false, false)
		getrf(p, rest)
	}
}
