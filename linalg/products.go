package linalg

import (
	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/linalg/internal/blas"
)

// Gemm sets c to alpha·op(a)·op(b) + beta·c, where op transposes its matrix if
// the flag is set. If beta is 0, the old elements of c do not matter, even NaNs.
//
// As the update of an LU factorisation, c -= a·b within one matrix, it fails with ErrPivot
// where Getrf would.
func Gemm[T Float](c, a, b *array.Array[T], alpha, beta T, transA, transB bool) tandem.Step {
	return gemmStep(c, a, b, alpha, beta, transA, transB, nil)
}

func gemmStep[T Float](c, a, b *array.Array[T], alpha, beta T, transA, transB bool, original *originalDiagonal[T]) tandem.Step {
	check := checker[T]{op: "gemm"}
	m, n := check.matrix("c", c)
	aRows, aCols := check.matrix("a", a)
	bRows, bCols := check.matrix("b", b)
	if transA {
		aRows, aCols = aCols, aRows
	}
	if transB {
		bRows, bCols = bCols, bRows
	}
	if aRows != m || bCols != n || aCols != bRows {
		check.failf("c is %d×%d, and cannot hold the product of op(a), which is %d×%d, and op(b), which is %d×%d", m, n, aRows, aCols, bRows, bCols)
	}
	if check.disjoint("c", c, a, b); check.err != nil || c.Len() == 0 {
		return tandem.Fail(check.err, c)
	}
	g := gemmArgs[T]{tandem.Write(c), tandem.Read(a), tandem.Read(b), alpha, beta, transA, transB, count(2, m, n, aCols), nil}
	if alpha == -1 && beta == 1 && !transA && !transB && aCols > 0 {
		if i, j, side := eliminatedDiagonal(c, a, b); side > 0 {
			g.pivots = &pivotCheck[T]{i, j, side, original}
		}
	}
	return codeletsOf[T]().gemm.Call(g)
}

type gemmArgs[T Float] struct {
	c              tandem.InOut[T]
	a, b           tandem.In[T]
	alpha, beta    T
	transA, transB bool
	flops          float64
	pivots         *pivotCheck[T] // nil unless the product is an update of LU that crosses the diagonal
}

// pivotCheck places the square of c that lies on the diagonal.
type pivotCheck[T Float] struct {
	i, j, side int
	original   *originalDiagonal[T]
}

func (g gemmArgs[T]) Run(p processor[T]) error {
	c, a, b, at := g.c.Array(), g.a.Array(), g.b.Array(), g.pivots
	if at == nil {
		p.Gemm(c, a, b, g.alpha, g.beta, g.transA, g.transB)
		return nil
	}
	square := part(c, at.i, at.i+at.side, at.j, at.j+at.side)
	original := at.original.of(p, square)
	p.Gemm(c, a, b, -1, 1, false, false)
	return checkGrowth(p, original, square, a.Slice(array.Span(at.i, at.i+at.side)), b.Slice(array.All, array.Span(at.j, at.j+at.side)))
}

func (g gemmArgs[T]) Terms() [4]float64 { return termsBy(g.transA, g.transB, g.flops) }

// termsBy gives each setting of two flags a term of its own.
func termsBy(first, second bool, flops float64) (terms [4]float64) {
	terms[blas.Pick(first, 2, 0)+blas.Pick(second, 1, 0)] = flops
	return terms
}

// Syrk sets the lower triangle of c to that of alpha·a·aᵀ + beta·c, and leaves
// the rest as it is. If beta is 0, the old triangle does not matter.
func Syrk[T Float](c, a *array.Array[T], alpha, beta T) tandem.Step {
	check := checker[T]{op: "syrk"}
	n := check.square("c", c)
	rows, k := check.matrix("a", a)
	if rows != n {
		check.failf("a must have as many rows as c, %d, but is %d×%d", n, rows, k)
	}
	if check.disjoint("c", c, a); check.err != nil || n == 0 {
		return tandem.Fail(check.err, c)
	}
	return codeletsOf[T]().syrk.Call(syrkArgs[T]{tandem.Write(c), tandem.Read(a), alpha, beta, count(n, n+1, k)})
}

type syrkArgs[T Float] struct {
	c           tandem.InOut[T]
	a           tandem.In[T]
	alpha, beta T
	flops       float64
}

func (s syrkArgs[T]) Run(p processor[T]) error {
	p.Syrk(s.c.Array(), s.a.Array(), s.alpha, s.beta)
	return nil
}

func (s syrkArgs[T]) Terms() [4]float64 { return [4]float64{s.flops} }

// Solve says which triangular system Trsm solves. The zero Solve is L⁻¹·b.
type Solve struct {
	// Right puts the inverse on the right of b.
	Right bool
	// Upper takes the upper triangle of a, and not the lower.
	Upper bool
	// Transpose makes op(a) the transpose of that triangle.
	Transpose bool
	// Unit takes ones for the diagonal, whatever it holds.
	Unit bool
}

// Trsm sets b to op(a)⁻¹·b, or to b·op(a)⁻¹, for one triangle of a square a. As in
// BLAS, a zero on the diagonal is no error: it gives infinities or NaNs.
func Trsm[T Float](b, a *array.Array[T], how Solve) tandem.Step {
	check := checker[T]{op: "trsm"}
	m, n := check.matrix("b", b)
	side := check.square("a", a)
	if want := blas.Pick(how.Right, n, m); side != want {
		check.failf("b is %d×%d, so a must be %d×%[3]d on its %s, but is %d×%[5]d", m, n, want, blas.Pick(how.Right, "right", "left"), side)
	}
	if check.disjoint("b", b, a); check.err != nil || b.Len() == 0 {
		return tandem.Fail(check.err, b)
	}
	return codeletsOf[T]().trsm.Call(trsmArgs[T]{tandem.Write(b), tandem.Read(a), how, count(m, n, side)})
}

type trsmArgs[T Float] struct {
	b     tandem.InOut[T]
	a     tandem.In[T]
	how   Solve
	flops float64
}

func (t trsmArgs[T]) Run(p processor[T]) error {
	p.Trsm(t.b.Array(), t.a.Array(), t.how)
	return nil
}

func (t trsmArgs[T]) Terms() [4]float64 { return termsBy(t.how.Right, t.how.Transpose, t.flops) }
