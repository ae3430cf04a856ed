package linalg

import (
	"math"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/linalg/internal/blas"
)

// checkReflectors fails unless v and t are what one Geqrt left, or one Tpqrt if stacked is set.
// What QR leaves has the same shapes, so only the contents tell: t must be zero below each
// reflector's factor tau, and tau·‖v‖² must be 2, or the reflector would not be orthogonal.
func checkReflectors[T Float](p processor[T], v, t *array.Array[T], stacked bool) error {
	if view := data.ViewOf(v); view.TileIndex != nil && view.Shape[0] < view.Datum.Box().Hi[0] {
		return nil // a graph that goes tile by tile need not pay for downloads
	}
	vectors, factors := p.Elements(v), p.Elements(t)
	if factors.rows == 0 {
		return nil // the device has failed
	}
	squares := make([]float64, blas.Pick(stacked, vectors.cols, min(vectors.rows, vectors.cols)))
	for i := range vectors.rows {
		for j := range blas.Pick(stacked, len(squares), min(i, len(squares))) {
			x := float64(*vectors.at(i, j))
			squares[j] += x * x
		}
	}
	// This allows for the errors that --verify adds to the operands.
	tolerance := blas.Pick(blas.Is64[T](), 0x1p-42, 0x1p-13) + float64(vectors.rows)*0x1p-50
	for j, square := range squares {
		tau := float64(*factors.at(j%factors.rows, j))
		wrong := math.Abs(tau*(1+square)-2) > tolerance && (tau != 0 || square != 0)
		for i := j%factors.rows + 1; i < factors.rows; i++ {
			wrong = wrong || math.Abs(float64(*factors.at(i, j))) > 0
		}
		if wrong {
			return invalid.Errorf("column %d of v and t is not a reflector of one factorisation. QR leaves separate ones in each row of tiles: "+
				"apply them tile by tile with Gemqrt and Tpmqrt, or give QR the matrix with the right-hand sides as further columns", j)
		}
	}
	return nil
}
