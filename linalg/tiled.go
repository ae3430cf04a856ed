package linalg

import (
	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/linalg/internal/blas"
)

// The priorities of the tiled algorithms put first what the next round waits for.
const (
	nextPanel = 1
	onPivot   = 2
)

func urgentIf(next bool) int { return blas.Pick(next, nextPanel, 0) }

// tiles returns the numbers of tiles of a matrix whose tiles must be square, but
// for those at its edges.
func (c *checker[T]) tiles(a *array.Array[T]) (down, across int) {
	if c.matrix("a", a); c.err != nil {
		return 0, 0
	}
	counts := a.Tiles()
	if counts == nil {
		c.failf("a has no tiles: give it a tile size with Tiled")
	}
	if counts == nil || a.Len() == 0 {
		return 0, 0
	}
	if rows, cols := shapeOf(a.Tile(0, 0)); counts[0] > 1 && rows < cols || counts[1] > 1 && cols < rows {
		c.failf("the tiles of a must be square, but are %d×%d", rows, cols)
	}
	return counts[0], counts[1]
}

// Cholesky is Potrf for a matrix with square tiles, as a graph of tasks on them.
func Cholesky[T Float](a *array.Array[T]) tandem.Step {
	check := checker[T]{op: "cholesky"}
	check.square("a", a)
	n, _ := check.tiles(a)
	if check.err != nil {
		return tandem.Fail(check.err, a)
	}
	return tandem.For(0, n, func(k int) tandem.Step {
		return tandem.Seq(
			Potrf(a.Tile(k, k)).Priority(onPivot),
			tandem.For(k+1, n, func(i int) tandem.Step {
				return Trsm(a.Tile(i, k), a.Tile(k, k), Solve{Right: true, Transpose: true}).Priority(nextPanel)
			}),
			tandem.For(k+1, n, func(i int) tandem.Step {
				return tandem.Seq(
					Syrk(a.Tile(i, i), a.Tile(i, k), -1, 1).Priority(urgentIf(i == k+1)),
					tandem.For(k+1, i, func(j int) tandem.Step {
						return Gemm(a.Tile(i, j), a.Tile(i, k), a.Tile(j, k), -1, 1, false, true).Priority(urgentIf(j == k+1))
					}))
			}))
	})
}

// LU is Getrf for a square matrix with square tiles, as a graph of tasks on them.
func LU[T Float](a *array.Array[T]) tandem.Step {
	check := checker[T]{op: "lu"}
	check.square("a", a)
	n, _ := check.tiles(a)
	if check.err != nil {
		return tandem.Fail(check.err, a)
	}
	// Each run has its own diagonals, so they are made in the body of a loop.
	return tandem.For(0, min(n, 1), func(int) tandem.Step {
		originals := make([]originalDiagonal[T], n)
		return tandem.For(0, n, func(k int) tandem.Step { return eliminate(a, k, originals) })
	})
}

// eliminate is round k of LU. originals has an element for each tile on the diagonal.
func eliminate[T Float](a *array.Array[T], k int, originals []originalDiagonal[T]) tandem.Step {
	n := len(originals)
	return tandem.Seq(
		getrfStep(a.Tile(k, k), &originals[k]).Priority(onPivot),
		tandem.For(k+1, n, func(i int) tandem.Step {
			return tandem.Seq(
				Trsm(a.Tile(k, i), a.Tile(k, k), Solve{Unit: true}),
				Trsm(a.Tile(i, k), a.Tile(k, k), Solve{Right: true, Upper: true}),
			).Priority(nextPanel)
		}),
		tandem.For(k+1, n, func(i int) tandem.Step {
			return tandem.For(k+1, n, func(j int) tandem.Step {
				return gemmStep(a.Tile(i, j), a.Tile(i, k), a.Tile(k, j), -1, 1, false, false, &originals[i]).Priority(urgentIf(i == k+1 || j == k+1))
			})
		}))
}

// QR factors a matrix of any shape with square tiles as Q·R. R replaces the upper
// triangle. Q is kept in the rest of a and in t: tile (k, k) holds what Geqrt left,
// and each tile below it what Tpqrt left.
//
// t has a tile for each of a's. If a has n columns and tiles of side b, in d rows,
// t is array.New(d*block, n).Tiled(block, b) for a block such as 32.
func QR[T Float](a, t *array.Array[T]) tandem.Step {
	check := checker[T]{op: "qr"}
	m, n := check.tiles(a)
	check.matrix("t", t)
	if check.disjoint("a", a, t); check.err != nil || m == 0 {
		return tandem.Fail(check.err, a, t)
	}
	if counts := t.Tiles(); counts == nil || counts[0] != m || counts[1] != n {
		check.failf("t must have as many tiles as a, %v, but has %v", a.Tiles(), counts)
		return tandem.Fail(check.err, a, t)
	}
	for k := range min(m, n) {
		rows, cols := shapeOf(a.Tile(k, k))
		check.blocks(t.Tile(k, k), min(rows, cols))
	}
	if check.err != nil {
		return tandem.Fail(check.err, a, t)
	}
	return tandem.For(0, min(m, n), func(k int) tandem.Step {
		return tandem.Seq(
			Geqrt(a.Tile(k, k), t.Tile(k, k)).Priority(onPivot),
			tandem.For(k+1, n, func(j int) tandem.Step {
				return Gemqrt(a.Tile(k, j), a.Tile(k, k), t.Tile(k, k)).Priority(nextPanel)
			}),
			tandem.For(k+1, m, func(i int) tandem.Step {
				return tandem.Seq(
					Tpqrt(a.Tile(k, k), a.Tile(i, k), t.Tile(i, k)).Priority(onPivot),
					tandem.For(k+1, n, func(j int) tandem.Step {
						return Tpmqrt(a.Tile(k, j), a.Tile(i, j), a.Tile(i, k), t.Tile(i, k)).Priority(urgentIf(j == k+1))
					}))
			}))
	})
}
