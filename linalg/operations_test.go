package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/linalg"
)

// operations tests each operation on one device.
func operations[T linalg.Float](t *testing.T, rt *tandem.Runtime, device string, only ...string) {
	for _, op := range []struct {
		name string
		test func(bench[T])
	}{
		{"gemm", gemm[T]}, {"syrk", syrk[T]}, {"trsm", trsm[T]}, {"axpy", axpy[T]}, {"dot", dot[T]},
		{"potrf", potrf[T]}, {"getrf", getrf[T]}, {"pivots", pivots[T]}, {"geqrt", geqrt[T]}, {"tpqrt", tpqrt[T]},
	} {
		if len(only) > 0 && !slices.Contains(only, op.name) {
			continue
		}
		t.Run(fmt.Sprintf("%s/%T", op.name, T(0)), func(t *testing.T) {
			for layout := range layouts {
				op.test(bench[T]{t, rt, device, layout})
			}
		})
	}
}

func nans(rows, cols int) dense { return constant(rows, cols, math.NaN()) }

func gemm[T linalg.Float](b bench[T]) {
	for _, size := range [][3]int{{1, 1, 1}, {7, 1, 5}, {1, 6, 3}, {67, 70, 19}, {5, 3, 0}, {0, 3, 2}} {
		m, n, k := size[0], size[1], size[2]
		for flags := range 4 {
			transA, transB := flags&1 != 0, flags&2 != 0
			x, y, old := random(m, k, 1), random(k, n, 2), random(m, n, 3)
			left, right := b.hold(x.transposed(transA)).Array, b.hold(y.transposed(transB)).Array
			c, fresh := b.hold(old), b.hold(nans(m, n))
			b.run(linalg.Gemm(c.Array, left, right, -1.5, 0.5, transA, transB))
			b.near(fmt.Sprint("gemm ", transA, transB), b.read(c), combine(-1.5, x.times(y), 0.5, old))
			b.run(linalg.Gemm(fresh.Array, left, right, 1, 0, transA, transB))
			b.near("gemm over NaNs", b.read(fresh), x.times(y))
		}
	}
	old := random(3, 4, 1)
	c := b.hold(old)
	b.run(linalg.Gemm(c.Array, b.hold(nans(3, 2)).Array, b.hold(nans(2, 4)).Array, 0, 2, false, false))
	b.near("gemm with alpha 0", b.read(c), combine(2, old, 0, old))
}

func syrk[T linalg.Float](b bench[T]) {
	for _, size := range [][2]int{{1, 1}, {9, 1}, {37, 21}, {4, 0}, {0, 2}} {
		n, k := size[0], size[1]
		x, old := random(n, k, 1), random(n, n, 2)
		a, c, fresh, product := b.hold(x).Array, b.hold(old), b.hold(nans(n, n)), x.times(x.transposed(true))
		b.run(linalg.Syrk(c.Array, a, -1.5, 0.5))
		b.near("syrk", b.read(c), combine(-1.5, product, 0.5, old).where(lower, old))
		b.run(linalg.Syrk(fresh.Array, a, 1, 0))
		b.near("syrk over NaNs", b.read(fresh), product.where(lower, nans(n, n)))
	}
}

func trsm[T linalg.Float](b bench[T]) {
	for _, size := range [][2]int{{1, 1}, {5, 1}, {37, 7}, {3, 0}} {
		for flags := range 16 {
			how := linalg.Solve{Right: flags&1 != 0, Upper: flags&2 != 0, Transpose: flags&4 != 0, Unit: flags&8 != 0}
			side, triangle := size[0], lower
			if how.Upper {
				triangle = upper
			}
			full := dominant(side, side)
			full = combine(1.0/32, full, 0, full)
			op := full.only(triangle)
			if how.Unit {
				op = op.unit()
			}
			op = op.transposed(how.Transpose)
			old := random(side, size[1], 1).transposed(how.Right)
			x := b.hold(old)
			b.run(linalg.Trsm(x.Array, b.hold(full.where(triangle, nans(side, side))).Array, how))
			if how.Right {
				b.near(fmt.Sprintf("trsm %+v", how), b.read(x).times(op), old)
			} else {
				b.near(fmt.Sprintf("trsm %+v", how), op.times(b.read(x)), old)
			}
		}
	}
}

var vectorSizes = [][2]int{{1, 1}, {13, 7}, {5001, 1}, {0, 2}}

func column[T linalg.Float](h held[T]) *array.Array[T] { return h.Slice(array.All, array.Index(0)) }

func axpy[T linalg.Float](b bench[T]) {
	for _, size := range vectorSizes {
		u, v := random(size[0], size[1], 1), random(size[0], size[1], 2)
		x, y := b.hold(u), b.hold(v)
		b.run(linalg.Axpy(y.Array, x.Array, 2.5))
		want := combine(2.5, u, 1, v)
		b.near("axpy", b.read(y), want)
		b.run(linalg.Axpy(column(y), column(x), -2.5))
		b.near("axpy on a column", b.read(y), v.where(func(_, j int) bool { return j == 0 }, want))
	}
}

func dot[T linalg.Float](b bench[T]) {
	for _, size := range vectorSizes {
		// Small integers add up exactly in any order.
		u := fill(size[0], size[1], func(i, j int) float64 { return float64((i+j)%5 + 1) })
		v := fill(size[0], size[1], func(i, j int) float64 { return float64(i%3 + j + 1) })
		x, y, sum := b.hold(u), b.hold(v), b.hold(constant(1, 1, 10))
		scalar := sum.Slice(array.Index(0), array.Index(0))
		b.run(tandem.Seq(linalg.Dot(sum.Array, x.Array, y.Array), linalg.Dot(sum.Array, y.Array, x.Array), linalg.Dot(scalar, column(x), column(y))))
		want := 10.0
		for i := range u.elems {
			want += 2 * u.elems[i] * v.elems[i]
		}
		for i := range u.rows {
			want += u.at(i, 0) * v.at(i, 0)
		}
		if got := b.read(sum).at(0, 0); got != want {
			b.Errorf("dot of %v, layout %d: got %v, want %v", size, b.layout, got, want)
		}
	}
}

func (b bench[T]) checkCholesky(got, original dense) {
	b.Helper()
	l := got.only(lower)
	b.near("L·Lᵀ", l.times(l.transposed(true)), original)
	b.near("above the factor", got, got.where(lower, nans(got.rows, got.cols)))
}

func potrf[T linalg.Float](b bench[T]) {
	for _, n := range []int{0, 1, 16, 53} {
		original := positiveDefinite(n)
		a := b.hold(original.where(lower, nans(n, n)))
		b.run(linalg.Potrf(a.Array))
		b.checkCholesky(b.read(a), original)
	}
}

func (b bench[T]) checkLU(got, original dense) {
	b.Helper()
	k := min(got.rows, got.cols)
	b.near("L·U", got.part(0, got.rows, 0, k).only(lower).unit().times(got.part(0, k, 0, got.cols).only(upper)), original)
}

func getrf[T linalg.Float](b bench[T]) {
	for _, size := range [][2]int{{1, 1}, {53, 53}, {21, 5}, {18, 25}, {0, 3}} {
		original := dominant(size[0], size[1])
		a := b.hold(original)
		b.run(linalg.Getrf(a.Array))
		b.checkLU(b.read(a), original)
	}
}

func pivots[T linalg.Float](b bench[T]) {
	const n, side, bad = 70, 40, 61
	for _, c := range []struct {
		factor func(*array.Array[T]) tandem.Step
		want   error
		pivots []float64
	}{
		{linalg.Cholesky[T], linalg.ErrNotPositiveDefinite, []float64{-1, 0, math.NaN(), math.Inf(1)}},
		{linalg.LU[T], linalg.ErrPivot, []float64{0, math.NaN(), math.Inf(-1)}},
	} {
		for _, pivot := range c.pivots {
			d := constant(n, n, 0).unit()
			d.elems[bad*n+bad] = pivot
			err := b.rt.Run(b.Context(), c.factor(b.hold(d).Tiled(side, side)).On(b.device))
			if !errors.Is(err, c.want) || !strings.Contains(err.Error(), "column 21 of tile (1, 1)") {
				b.Errorf("a pivot of %v gave: %v", pivot, err)
			}
		}
	}
	// The first pivot does its harm within its tile, and the second only outside.
	for small, with := range map[int]int{3: 5, side - 1: bad} {
		d := identity(n)
		d.elems[small*n+small], d.elems[small*n+with], d.elems[with*n+small], d.elems[n*n-1] = 1e-10, 1, 1, 1e30
		for _, s := range []tandem.Step{linalg.Getrf(b.hold(d).Array), linalg.LU(b.hold(d).Tiled(side, side)), ownLU(b.hold(d).Array, side)} {
			if err := b.rt.Run(b.Context(), s.On(b.device)); !errors.Is(err, linalg.ErrPivot) || !strings.Contains(err.Error(), fmt.Sprintf("column %d of", small)) {
				b.Errorf("a small pivot at %d gave: %v", small, err)
			}
		}
	}
}

// ownLU is the graph that a user would write for two rows and columns of blocks.
func ownLU[T linalg.Float](a *array.Array[T], side int) tandem.Step {
	first, rest := array.Span(0, side), array.Span(side, a.Shape()[0])
	pivots, right, below, corner := a.Slice(first, first), a.Slice(first, rest), a.Slice(rest, first), a.Slice(rest, rest)
	return tandem.Seq(
		linalg.Getrf(pivots), linalg.Trsm(right, pivots, linalg.Solve{Unit: true}), linalg.Trsm(below, pivots, linalg.Solve{Right: true, Upper: true}),
		linalg.Gemm(corner, below, right, -1, 1, false, false), linalg.Getrf(corner))
}

// checkQR takes R and Qᵀ as applied to the identity.
func (b bench[T]) checkQR(qT, r, original dense) {
	b.Helper()
	b.near("Qᵀ·Q", qT.times(qT.transposed(true)), identity(qT.rows))
	b.near("Q·R", qT.transposed(true).times(r), original)
}

func identity(n int) dense { return constant(n, n, 0).unit() }

func geqrt[T linalg.Float](b bench[T]) {
	huge := 0x1p900
	if _, single := any(T(0)).(float32); single {
		huge = 0x1p100
	}
	for _, c := range []struct {
		m, n, block int
		scale       float64
	}{{1, 1, 1, 1}, {23, 23, 8, 1}, {29, 10, 4, huge}, {10, 21, 3, 1 / huge}, {6, 5, 32, 1}, {5, 4, 2, 0}, {0, 3, 2, 1}} {
		original := random(c.m, c.n, 1)
		original = combine(c.scale, original, 0, original)
		a, t, q := b.hold(original), b.hold(nans(c.block, c.n+2)), b.hold(identity(c.m))
		must(b, b.rt.Run(b.Context(), linalg.Geqrt(a.Array, t.Array)))
		b.run(linalg.Gemqrt(q.Array, a.Array, t.Array))
		b.checkQR(b.read(q), b.read(a).only(upper), original)
		b.near("beyond the reflectors", b.read(t).part(0, c.block, c.n, c.n+2), nans(c.block, 2))
	}
}

func tpqrt[T linalg.Float](b bench[T]) {
	for _, c := range []struct{ rows, m, n, block int }{{1, 1, 1, 1}, {19, 19, 19, 8}, {13, 4, 13, 5}, {12, 15, 7, 32}, {3, 0, 3, 2}} {
		triangle, below := random(c.rows, c.n, 1).only(upper), random(c.m, c.n, 2)
		r, a, t := b.hold(triangle.where(upper, nans(c.rows, c.n))), b.hold(below), b.hold(nans(c.block, c.n))
		all := c.rows + c.m
		c1, c2 := b.hold(identity(all).part(0, c.rows, 0, all)), b.hold(identity(all).part(c.rows, all, 0, all))
		must(b, b.rt.Run(b.Context(), linalg.Tpqrt(r.Array, a.Array, t.Array)))
		b.run(linalg.Tpmqrt(c1.Array, c2.Array, a.Array, t.Array))
		got := b.read(r)
		b.checkQR(b.read(c1).over(b.read(c2)), got.only(upper).over(constant(c.m, c.n, 0)), triangle.over(below))
		b.near("below the triangle", got, got.where(upper, nans(c.rows, c.n)))
	}
}

// tiled tests the tiled algorithms, with tasks wherever the runtime puts them.
func tiled[T linalg.Float](t *testing.T, rt *tandem.Runtime) {
	const side, block = 20, 6
	b := bench[T]{t, rt, "cpu", inside}
	for _, n := range []int{0, 7, 67} {
		a := b.hold(positiveDefinite(n).where(lower, nans(n, n)))
		must(t, rt.Run(t.Context(), linalg.Cholesky(a.Tiled(side, side))))
		b.checkCholesky(b.read(a), positiveDefinite(n))
		a = b.hold(dominant(n, n))
		must(t, rt.Run(t.Context(), linalg.LU(a.Tiled(side, side))))
		b.checkLU(b.read(a), dominant(n, n))
	}
	for _, size := range [][2]int{{67, 67}, {70, 29}, {29, 70}, {5, 45}, {45, 5}, {0, 4}} {
		m, n := size[0], size[1]
		original := random(m, n, 1)
		a, factors := b.hold(original), array.New[T]((m+side-1)/side*block, n).Tiled(block, side)
		must(t, rt.Run(t.Context(), linalg.QR(a.Tiled(side, side), factors)))
		r := b.read(a).only(upper)
		b.near("Rᵀ·R", r.transposed(true).times(r), original.transposed(true).times(original))
	}
}
