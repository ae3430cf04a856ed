package linalg

import (
	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/linalg/internal/blas"
	"github.com/tandemrt/tandem/linalg/internal/kernels"
)

// Spmv sets y to alpha·a·x + beta·y, for a sparse matrix and two vectors. Unlike the dense
// operations it is a kernel's call, which is split by rows so as to balance the entries.
func Spmv[T Float](y *array.Array[T], a *array.Sparse[T], x *array.Array[T], alpha, beta T) tandem.Step {
	check := checker[T]{op: "spmv"}
	if check.sparseProduct(1, "y", y, a, "x", x); check.err != nil {
		return tandem.Fail(check.err, y)
	}
	rowptr, col, val := a.Arrays()
	if shape := val.Shape(); len(shape) > 1 {
		return kernels.SpmvBlocks(y, rowptr, col, val, x, alpha, beta, alpha != 0, beta != 0, hasLongRow(a), shape[1], shape[2]).ByRows(a)
	}
	return kernels.Spmv(y, rowptr, col, val, x, alpha, beta, alpha != 0, beta != 0, hasLongRow(a)).ByRows(a)
}

// Spmm is Spmv for two dense matrices: it sets c to alpha·a·b + beta·c.
func Spmm[T Float](c *array.Array[T], a *array.Sparse[T], b *array.Array[T], alpha, beta T) tandem.Step {
	check := checker[T]{op: "spmm"}
	if check.sparseProduct(2, "c", c, a, "b", b); check.err != nil {
		return tandem.Fail(check.err, c)
	}
	rowptr, col, val := a.Arrays()
	if shape := val.Shape(); len(shape) > 1 {
		return kernels.SpmmBlocks(c, rowptr, col, val, b, alpha, beta, alpha != 0, beta != 0, hasLongRow(a), shape[1], shape[2]).ByRows(a)
	}
	return kernels.Spmm(c, rowptr, col, val, b, alpha, beta, alpha != 0, beta != 0, hasLongRow(a)).ByRows(a)
}

// hasLongRow reports whether a plain sum of some row would lose too many digits.
func hasLongRow[T Float](a *array.Sparse[T]) bool {
	rows := data.RowsOf(a)
	return !blas.Is64[T]() && rows.MaxEntries*rows.Val.Shape[2] > kernels.MaxPlainTerms
}

// sparseProduct checks dst = a·src, where dst and src have the given rank.
func (c *checker[T]) sparseProduct(rank int, dstName string, dst *array.Array[T], a *array.Sparse[T], srcName string, src *array.Array[T]) {
	if data.RowsOf(a) == nil {
		c.failf("the sparse matrix is nil or was not made by array.NewSparse")
	}
	if !c.usable(dstName, dst) || !c.usable(srcName, src) {
		return
	}
	rows, cols := a.Shape()
	v, w := data.ViewOf(dst), data.ViewOf(src)
	if v.Rank != rank || w.Rank != rank || v.Shape[0] != rows || w.Shape[0] != cols || v.Shape[1] != w.Shape[1] {
		more := [...]string{1: "", 2: ", k"}[rank]
		c.failf("the matrix is %d×%d, so %s and %s need the shapes [%[1]d%[5]s] and [%[2]d%[5]s], but have %v and %v", rows, cols, dstName, srcName, more, dst.Shape(), src.Shape())
	}
	_, _, val := a.Arrays()
	c.disjoint(dstName, dst, src, val)
}
