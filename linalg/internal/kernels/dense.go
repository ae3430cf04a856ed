package kernels

import (
	"math"

	"github.com/tandemrt/tandem/array"
)

func at[T float32 | float64](a array.Grid[T], i, j int, transpose bool) T {
	if transpose {
		return a.At(j, i)
	}
	return a.At(i, j)
}

// gemm adds up depth products for each element. With lower, it is syrk.
//
//tandem:kernel
func gemm[T float32 | float64](i, j int, c, a, b array.Grid[T], alpha, beta T, depth int, transA, transB, lower bool) {
	if lower && j > i {
		return
	}
	var sum T
	for k := range depth {
		sum += at(a, i, k, transA) * at(b, k, j, transB)
	}
	sum *= alpha
	if beta != 0 {
		sum += beta * c.At(i, j)
	}
	c.Set(i, j, sum)
}

// solveRows sets row i of b to itself times op(a)⁻¹, by substitution.
//
//tandem:kernel
func solveRows[T float32 | float64](i int, b, a array.Grid[T], backward, transpose, unit bool) {
	n := b.Cols()
	for step := range n {
		j, from, to := step, 0, step
		if backward {
			j, from, to = n-1-step, n-step, n
		}
		x := b.At(i, j)
		for k := from; k < to; k++ {
			x -= b.At(i, k) * at(a, k, j, transpose)
		}
		if !unit {
			x /= a.At(j, j)
		}
		b.Set(i, j, x)
	}
}

// solveColumns sets column j of b to op(a)⁻¹ times itself.
//
//tandem:kernel
func solveColumns[T float32 | float64](j int, b, a array.Grid[T], backward, transpose, unit bool) {
	n := b.Rows()
	for step := range n {
		i, from, to := step, 0, step
		if backward {
			i, from, to = n-1-step, n-step, n
		}
		x := b.At(i, j)
		for k := from; k < to; k++ {
			x -= at(a, i, k, transpose) * b.At(k, j)
		}
		if !unit {
			x /= a.At(i, i)
		}
		b.Set(i, j, x)
	}
}

// potrf is one work-item, and so for small squares alone.
//
//tandem:kernel
func potrf[T float32 | float64](a array.Grid[T]) {
	for i := range a.Rows() {
		for j := range i + 1 {
			x := a.At(i, j)
			for k := range j {
				x -= a.At(i, k) * a.At(j, k)
			}
			if j < i {
				a.Set(i, j, x/a.At(j, j))
			} else {
				a.Set(i, j, T(math.Sqrt(float64(x))))
			}
		}
	}
}

// getrf is one work-item, and so for small squares alone.
//
//tandem:kernel
func getrf[T float32 | float64](a array.Grid[T]) {
	for i := range a.Rows() {
		for j := range a.Cols() {
			x := a.At(i, j)
			for k := range min(i, j) {
				x -= a.At(i, k) * a.At(k, j)
			}
			if j < i {
				x /= a.At(j, j)
			}
			a.Set(i, j, x)
		}
	}
}

//tandem:kernel
func assign[T float32 | float64](i, j int, dst, src array.Grid[T], unitLower bool) {
	x := src.At(i, j)
	if unitLower && j > i {
		x = 0
	} else if unitLower && j == i {
		x = 1
	}
	dst.Set(i, j, x)
}

//tandem:kernel
func axpyVector[T float32 | float64](i int, y, x []T, alpha T) { y[i] += alpha * x[i] }

//tandem:kernel
func axpyMatrix[T float32 | float64](i, j int, y, x array.Grid[T], alpha T) {
	y.Set(i, j, y.At(i, j)+alpha*x.At(i, j))
}

// added adds a term to a sum by Kahan's method, so that a long sum keeps its digits.
func added[T float32 | float64](sum, lost, term T) (next, nextLost T) {
	term += lost
	next = sum + term
	if lost = term - (next - sum); lost*0 != 0 { // an infinite sum must not become a NaN
		lost = 0
	}
	return next, lost
}

// dotVector deals the products out in turn, so that neighbours read adjacent elements.
//
//tandem:kernel
func dotVector[T float32 | float64](lane int, lanes, x, y []T) {
	var sum, lost T
	for i := lane; i < len(x); i += len(lanes) {
		sum, lost = added(sum, lost, x[i]*y[i])
	}
	lanes[lane] = sum
}

//tandem:kernel
func dotMatrix[T float32 | float64](lane int, lanes []T, x, y array.Grid[T]) {
	var sum, lost T
	for at := lane; at < x.Rows()*x.Cols(); at += len(lanes) {
		i, j := at/x.Cols(), at%x.Cols()
		sum, lost = added(sum, lost, x.At(i, j)*y.At(i, j))
	}
	lanes[lane] = sum
}

//tandem:kernel
func total[T float32 | float64](sum, lanes []T) {
	var total, lost T
	for _, x := range lanes {
		total, lost = added(total, lost, x)
	}
	sum[0] += total
}
