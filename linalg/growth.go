package linalg

import (
	"context"
	"fmt"
	"math"
	"sync"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/linalg/internal/blas"
)

// This file finds a small pivot that has made an LU factorisation inaccurate.
//
// Pivot k subtracts l(i,k)·u(k,j) from element (i, j), with a rounding error in proportion.
// Its growth is how far that exceeds both r(i) and c(j), the largest magnitudes in that row
// and that column of the original. Large multipliers alone would not tell: a matrix that is
// diagonally dominant or positive definite has them if it is badly scaled, but has no growth.

// weighted holds the largest of some magnitudes x: as they are, over √scale, and over scale.
// From those of a column of L and a row of U, three products bound the growth.
type weighted [3]float64

// include ignores a NaN, which reaches a pivot anyway.
func (w *weighted) include(x, inverseRoot float64) {
	for i := range w {
		if x > w[i] {
			w[i] = x
		}
		x *= inverseRoot
	}
}

type pivotTerms struct{ L, U weighted }

func (t pivotTerms) growth() float64 { return min(t.L[2]*t.U[0], t.L[1]*t.U[1], t.L[0]*t.U[2]) }

func (t pivotTerms) max(other pivotTerms) pivotTerms {
	for i := range t.L {
		t.L[i], t.U[i] = max(t.L[i], other.L[i]), max(t.U[i], other.U[i])
	}
	return t
}

// raiseScales raises r and c to the largest magnitudes in the rows and the columns of a.
func raiseScales[T Float](r, c []float64, a elements[T]) {
	for i := range a.rows {
		for j := range a.cols {
			x := math.Abs(float64(*a.at(i, j)))
			if x > r[i] {
				r[i] = x
			}
			if x > c[j] {
				c[j] = x
			}
		}
	}
}

// raiseTerms updates terms from a block of the factors, whose rows and columns had the scales r and c.
// Its element (i, j) is of U if j-i is at least diagonal, and else of L.
func raiseTerms[T Float](terms []pivotTerms, r, c []float64, a elements[T], diagonal int) {
	inverseRoots := make([]float64, len(c))
	for j, scale := range c {
		inverseRoots[j] = 1 / math.Sqrt(scale)
	}
	for i := range a.rows {
		firstOfU, inverseRoot := min(max(0, i+diagonal), a.cols), 1/math.Sqrt(r[i])
		for j := range firstOfU {
			terms[j].L.include(math.Abs(float64(*a.at(i, j))), inverseRoot)
		}
		for j := firstOfU; j < a.cols; j++ {
			terms[i].U.include(math.Abs(float64(*a.at(i, j))), inverseRoots[j])
		}
	}
}

// checkGrowth fails if a pivot on the diagonal of a has cost over half of the digits.
func checkGrowth[T Float](terms []pivotTerms, a *array.Array[T]) error {
	limit := 1 / math.Sqrt(blas.Pick(blas.Is64[T](), 0x1p-52, 0x1p-23))
	for k, t := range terms {
		if t.growth() > limit {
			return fmt.Errorf("%w: the pivot at column %d of %v is so small that elements grow %.0e times, which spoils the result; use QR",
				ErrPivot, k, data.ViewOf(a), t.growth())
		}
	}
	return nil
}

type scalesArgs[T Float] struct {
	r, c tandem.InOut[float64]
	a    tandem.In[T]
}

type termsArgs[T Float] struct {
	terms    tandem.InOut[pivotTerms]
	r, c     tandem.In[float64]
	a        tandem.In[T]
	diagonal int
}

type checkArgs[T Float] struct {
	a     tandem.InOut[T] // so that a failure spoils it
	terms tandem.In[pivotTerms]
}

// growthCodelets check a tiled LU, where a pivot's column and row lie in many tiles.
type growthCodelets[T Float] struct {
	scales *tandem.Codelet[scalesArgs[T]]
	terms  *tandem.Codelet[termsArgs[T]]
	check  *tandem.Codelet[checkArgs[T]]
}

func newGrowthCodelets[T Float]() growthCodelets[T] {
	return growthCodelets[T]{
		tandem.NewCodelet("lu-scales", func(_ context.Context, s scalesArgs[T]) error {
			raiseScales(s.r.Elements(), s.c.Elements(), elementsOf(s.a.Array()))
			return nil
		}).WithTerms(func(s scalesArgs[T]) [4]float64 { return [4]float64{count(2, s.a.Len())} }),
		tandem.NewCodelet("lu-growth", func(_ context.Context, t termsArgs[T]) error {
			raiseTerms(t.terms.Elements(), t.r.Elements(), t.c.Elements(), elementsOf(t.a.Array()), t.diagonal)
			return nil
		}).WithTerms(func(t termsArgs[T]) [4]float64 { return [4]float64{count(5, t.a.Len())} }),
		tandem.NewCodelet("lu-check", func(_ context.Context, v checkArgs[T]) error {
			return checkGrowth(v.terms.Elements(), v.a.Array())
		}).WithTerms(func(v checkArgs[T]) [4]float64 { return [4]float64{count(5, v.terms.Len())} }),
	}
}

var (
	maxScale = sync.OnceValue(func() *tandem.Operator[float64] {
		return tandem.NewOperator("max", 0, func(a, b float64) float64 { return max(a, b) })
	})
	maxTerms = sync.OnceValue(func() *tandem.Operator[pivotTerms] { return tandem.NewOperator("max", pivotTerms{}, pivotTerms.max) })
)

// growthCheck is the check of one run of LU. Its tasks only read tiles and reduce, so
// across ranks each runs where its tile is.
type growthCheck[T Float] struct {
	growthCodelets[T]
	a     *array.Array[T]
	r, c  *array.Array[float64]
	found *array.Array[pivotTerms]
}

func newGrowthCheck[T Float](a *array.Array[T]) growthCheck[T] {
	n, _ := shapeOf(a)
	side, _ := shapeOf(a.Tile(0, 0))
	return growthCheck[T]{codeletsOf[T]().growth, a, array.New[float64](n).Tiled(side), array.New[float64](n).Tiled(side), array.New[pivotTerms](n).Tiled(side)}
}

// before returns the step that must see tile (i, j) as it was at first.
func (g growthCheck[T]) before(i, j int) tandem.Step {
	return g.scales.Call(scalesArgs[T]{tandem.Reduce(g.r.Tile(i), maxScale()), tandem.Reduce(g.c.Tile(j), maxScale()), tandem.Read(g.a.Tile(i, j))}).On("cpu")
}

// after returns the step that checks the pivots of tile (k, k), once its row and column of tiles are final.
func (g growthCheck[T]) after(k int) tandem.Step {
	scan := func(i, j int) tandem.Step {
		diagonal := (i - j) * g.r.Tile(0).Len()
		return g.terms.Call(termsArgs[T]{tandem.Reduce(g.found.Tile(k), maxTerms()), tandem.Read(g.r.Tile(i)), tandem.Read(g.c.Tile(j)), tandem.Read(g.a.Tile(i, j)), diagonal})
	}
	return tandem.Seq(
		scan(k, k),
		tandem.For(k+1, g.a.Tiles()[0], func(i int) tandem.Step { return tandem.Seq(scan(i, k), scan(k, i)) }),
		g.check.Call(checkArgs[T]{tandem.Write(g.a.Tile(k, k)), tandem.Read(g.found.Tile(k))}),
	).On("cpu")
}
