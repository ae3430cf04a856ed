package blas

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
)

// Gonum returns the routines that are written in Go.
func Gonum[T Float]() Routines[T] {
	var g gonum.Implementation
	return Pick[any](Is64[T](),
		&inGo[float64]{g.Dgemm, g.Dsyrk, g.Dtrsm, g.Dgemv, g.Dger, g.Daxpy, g.Ddot},
		&inGo[float32]{g.Sgemm, g.Ssyrk, g.Strsm, g.Sgemv, g.Sger, g.Saxpy, func(n int, x []float32, incX int, y []float32, incY int) float32 {
			// Without assembly, as on arm64, Sdot has one float32 accumulator, and loses digits.
			return float32(g.Dsdot(n, x, incX, y, incY))
		}},
	).(Routines[T])
}

type inGo[T Float] struct {
	gemm func(transA, transB blas.Transpose, m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int)
	syrk func(part blas.Uplo, trans blas.Transpose, n, k int, alpha T, a []T, lda int, beta T, c []T, ldc int)
	trsm func(side blas.Side, part blas.Uplo, trans blas.Transpose, diag blas.Diag, m, n int, alpha T, a []T, lda int, b []T, ldb int)
	gemv func(trans blas.Transpose, m, n int, alpha T, a []T, lda int, x []T, incX int, beta T, y []T, incY int)
	ger  func(m, n int, alpha T, x []T, incX int, y []T, incY int, a []T, lda int)
	axpy func(n int, alpha T, x []T, incX int, y []T, incY int)
	dot  func(n int, x []T, incX int, y []T, incY int) T
}

func transpose(set bool) blas.Transpose { return Pick(set, blas.Trans, blas.NoTrans) }

// gonumBlock is the side of the blocks of c that gonum gives to goroutines of its
// own, if there are several. A task must keep to its worker's core.
const gonumBlock = 64

func (g *inGo[T]) Gemm(c, a, b Matrix[T], alpha, beta T, transA, transB bool) {
	k := Pick(transA, a.Rows, a.Cols)
	for i := 0; i < c.Rows; i += gonumBlock {
		for j := 0; j < c.Cols; j += gonumBlock {
			g.gemm(transpose(transA), transpose(transB), min(gonumBlock, c.Rows-i), min(gonumBlock, c.Cols-j), k, alpha,
				a.Elems[Pick(transA, i, i*a.Stride):], a.Stride, b.Elems[Pick(transB, j*b.Stride, j):], b.Stride,
				beta, c.From(i, j).Elems, c.Stride)
		}
	}
}

func (g *inGo[T]) Syrk(c, a Matrix[T], alpha, beta T) {
	g.syrk(blas.Lower, blas.NoTrans, c.Rows, a.Cols, alpha, a.Elems, a.Stride, beta, c.Elems, c.Stride)
}

func (g *inGo[T]) Trsm(b, a Matrix[T], how Solve) {
	g.trsm(Pick(how.Right, blas.Right, blas.Left), Pick(how.Upper, blas.Upper, blas.Lower), transpose(how.Transpose),
		Pick(how.Unit, blas.Unit, blas.NonUnit), b.Rows, b.Cols, 1, a.Elems, a.Stride, b.Elems, b.Stride)
}

func (g *inGo[T]) Gemv(y []T, a Matrix[T], x []T) {
	g.gemv(blas.NoTrans, a.Rows, a.Cols, 1, a.Elems, a.Stride, x, 1, 0, y, 1)
}

func (g *inGo[T]) Ger(a Matrix[T], x, y []T, alpha T) {
	g.ger(a.Rows, a.Cols, alpha, x, 1, y, 1, a.Elems, a.Stride)
}

func (g *inGo[T]) Axpy(y, x Vector[T], alpha T) {
	g.axpy(y.Len, alpha, x.Elems, x.Stride, y.Elems, y.Stride)
}

func (g *inGo[T]) Dot(x, y Vector[T]) T { return g.dot(x.Len, x.Elems, x.Stride, y.Elems, y.Stride) }
