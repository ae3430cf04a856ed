package linalg_test

import (
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/testenv"
	"github.com/tandemrt/tandem/linalg"
)

func TestBadScalingIsNoSmallPivot(t *testing.T) {
	const n = 23
	rt, base := open(t), positiveDefinite(n)
	scale := func(i int) float64 { return math.Pow(10, float64(i*7%n*3)) }
	for name, by := range map[string]func(i, j int) float64{
		"rows":    func(i, _ int) float64 { return scale(i) },
		"columns": func(_, j int) float64 { return scale(j) },
		"both":    func(i, j int) float64 { return scale(i) * scale(j) },
	} {
		scaled := func() *array.Array[float64] {
			return array.From(fill(n, n, func(i, j int) float64 { return base.at(i, j) * by(i, j) }).elems, n, n)
		}
		if err := rt.Run(t.Context(), tandem.Seq(linalg.Getrf(scaled()), linalg.LU(scaled().Tiled(5, 5)))); err != nil {
			t.Errorf("with scaled %s: %v", name, err)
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
	must(t, rt.Run(ctx, linalg.QR(a.Tiled(2, 2), factors.Tiled(2, 2))))
	for _, s := range []tandem.Step{linalg.Gemqrt(b, a, factors), linalg.Tpmqrt(array.New[float64](2, 1), b, a, factors.Slice(array.Span(0, 2)))} {
		if err := rt.Run(ctx, s); !errors.Is(err, tandem.ErrInvalid) {
			t.Errorf("got %v", err)
		}
	}

	// The same arrays may then hold a single one.
	again, _ := line()
	top := array.Span(0, 2)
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
