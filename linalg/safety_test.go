package linalg_test

import (
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/testenv"
	"github.com/tandemrt/tandem/linalg"
)

func TestScalingNeitherMakesNorHidesASmallPivot(t *testing.T) {
	rt := open(t)
	check := func(name string, d dense, want error) {
		t.Helper()
		fresh := func() *array.Array[float64] { return array.From(slices.Clone(d.elems), d.rows, d.cols) }
		for i, s := range []tandem.Step{linalg.Getrf(fresh()), linalg.LU(fresh().Tiled(1, 1)), linalg.LU(fresh().Tiled(5, 5)), ownLU(fresh(), 1)} {
			if err := rt.Run(t.Context(), s); !errors.Is(err, want) {
				t.Errorf("%s, way %d: got %v, want %v", name, i, err, want)
			}
		}
	}
	for name, c := range map[string]struct {
		dense
		want error
	}{
		"dominant":            {dominant(11, 11), nil},
		"positive definite":   {fill(8, 8, func(i, j int) float64 { return 1 / float64(i+j+1) }), nil},
		"a small pivot":       {dense{2, 2, []float64{1e-20, 1, 1, 1}}, linalg.ErrPivot},
		"growth off diagonal": {dense{3, 3, []float64{1e-17, 0, 1, 1, 1, 1, 0, 1, 2}}, linalg.ErrPivot},
	} {
		for seed := range uint64(4) {
			by := random(2, c.rows, seed)
			check(name, fill(c.rows, c.cols, func(i, j int) float64 { return c.at(i, j) * math.Pow(1e30, by.at(0, i)+by.at(1, j)) }), c.want)
		}
	}
	check("a saddle point", dense{2, 2, []float64{2, 1, 1, 0}}, nil)
	check("a small pivot before a zero", dense{2, 2, []float64{1e-20, 1, 1, 0}}, linalg.ErrPivot)
	signs := identity(40).where(upper, constant(40, 40, -1))
	check("Wilkinson's matrix, which grows a little at each pivot", signs.where(func(_, j int) bool { return j < 39 }, constant(40, 40, 1)), linalg.ErrPivot)
}

func TestLongFloat32SumsKeepTheirDigits(t *testing.T) {
	const n = 1 << 18
	rt, ctx := open(t), t.Context()
	filled := func(shape ...int) *array.Array[float32] {
		a := array.New[float32](shape...)
		must(t, rt.Run(ctx, tandem.Fill(a, 0.1)))
		return a
	}
	sum := array.New[float32](1, 1)
	vector, strided := sum.Reshape(1), filled(n, 2).Slice(array.All, array.Index(0))
	steps := []tandem.Step{linalg.Dot(sum, filled(n), filled(n)), linalg.Dot(sum, strided, strided)}
	for _, val := range []*array.Array[float32]{filled(n), filled(n/2, 1, 2)} {
		entries := val.Shape()[0]
		a, err := array.NewSparse(ctx, 1, 2, array.From([]int32{0, int32(entries)}), array.New[int32](entries), val)
		must(t, err)
		steps = append(steps, linalg.Spmv(vector, a, filled(2), 1, 0), linalg.Spmm(sum, a, filled(2, 1), 1, 0))
	}
	for i, s := range steps {
		must(t, rt.Run(ctx, tandem.Seq(tandem.Fill(sum, 0), s)))
		if got, err := sum.At(ctx, 0, 0); err != nil || math.Abs(float64(got)/(0.01*n)-1) > 2e-5 {
			t.Errorf("step %d: got %v, %v", i, got, err)
		}
	}
}

func TestATiledQRIsNoSingleOne(t *testing.T) {
	rt, ctx := open(t), t.Context()
	line := func() (a, b *array.Array[float64]) { // b = 1 + 2x
		return array.From([]float64{1, 0, 1, 1, 1, 2, 1, 3}, 4, 2), array.From([]float64{1, 3, 5, 7}, 4, 1)
	}
	a, b := line()
	factors := array.New[float64](4, 2)
	top := array.Span(0, 2)
	refused := func(name string, v, f *array.Array[float64]) {
		t.Helper()
		for _, s := range []tandem.Step{linalg.Gemqrt(array.New[float64](4, 1), v, f), linalg.Tpmqrt(array.New[float64](2, 1), array.New[float64](4, 1), v, f)} {
			if err := rt.Run(ctx, s); !errors.Is(err, tandem.ErrInvalid) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
	light := array.From([]float64{1, 0, 1, 1, 1e-9, 2e-9, 1e-9, 3e-9}, 4, 2)
	must(t, rt.Run(ctx, linalg.QR(light.Tiled(2, 2), factors.Tiled(2, 2))))
	refused("with rows of little weight", light, factors)
	v, f := array.New[float64](4, 2), array.New[float64](4, 2)
	must(t, rt.Run(ctx, tandem.Seq(linalg.QR(a.Tiled(2, 2), factors.Tiled(2, 2)), tandem.Copy(v, a), tandem.Copy(f, factors))))
	refused("in place", a, factors)
	refused("copied", v, f)
	refused("with the top of t", v, f.Slice(top))
	refused("as one tile", v.Tiled(4, 2).Tile(0, 0), f)

	// The same arrays may then hold a single one.
	again, _ := line()
	must(t, rt.Run(ctx, tandem.Seq(tandem.Copy(a, again), linalg.Geqrt(a, factors), linalg.Gemqrt(b, a, factors), linalg.Trsm(b.Slice(top), a.Slice(top), linalg.Solve{Upper: true}))))
	if x, err := b.Read(ctx); err != nil || math.Abs(x[0]-1)+math.Abs(x[1]-2) > 1e-12 {
		t.Errorf("got %v, %v", x, err)
	}
}

// serialBLAS stands for a serial OpenBLAS. Its dgemm ends the process if two calls overlap.
const serialBLAS = `
#include <stdlib.h>
#include <unistd.h>
const char *openblas_get_config(void) { return "OpenBLAS SINGLE_THREADED"; }
int openblas_get_parallel(void) { return 0; }
void openblas_set_num_threads(int n) {}
#define UNUSED(name) void s##name(void) {} void d##name(void) {}
UNUSED(syrk_) UNUSED(trsm_) UNUSED(gemv_) UNUSED(ger_) UNUSED(axpy_)
void cblas_sdot(void) {} void cblas_ddot(void) {} void sgemm_(void) {}
void dgemm_(void) {
	static _Atomic int inside;
	if (inside++) _exit(3);
	usleep(5000);
	inside--;
}`

func TestWorkersTakeTurnsInASerialOpenBLAS(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the stand-in is built for Linux")
	}
	dir := t.TempDir()
	source, lib := filepath.Join(dir, "blas.c"), filepath.Join(dir, "blas.so")
	must(t, os.WriteFile(source, []byte(serialBLAS), 0o600))
	must(t, exec.CommandContext(t.Context(), testenv.Program(t, "cc", "gcc"), "-shared", "-fPIC", "-o", lib, source).Run())
	if !testenv.Subprocess(t, "TANDEM_BLAS="+lib) {
		return
	}
	rt, a := open(t, tandem.CPUs(4)), array.New[float64](2, 2)
	must(t, rt.Run(t.Context(), tandem.For(0, 16, func(int) tandem.Step { return linalg.Gemm(array.New[float64](2, 2), a, a, 1, 0, false, false) })))
	wantNote(t, rt, "serial build", true)
}
