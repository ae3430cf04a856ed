package linalg_test

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/devices/discover"
	"github.com/tandemrt/tandem/devices/opencl"
	"github.com/tandemrt/tandem/internal/testenv"
	"github.com/tandemrt/tandem/linalg"
)

func open(t testing.TB, options ...tandem.Option) *tandem.Runtime {
	t.Helper()
	rt, err := tandem.Open(append([]tandem.Option{tandem.Home(""), tandem.CPUs(2), tandem.Devices("none")}, options...)...)
	must(t, err)
	t.Cleanup(func() {
		if err := rt.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
	})
	return rt
}

func library(name string) discover.Library {
	all := linalg.Libraries()
	return all[slices.IndexFunc(all, func(l discover.Library) bool { return l.Name == name })]
}

func need(t testing.TB, name string) {
	t.Helper()
	if l := library(name); l.Found == "" {
		testenv.Missing(t, "this test needs %s: %s", name, l.Missing)
	}
}

func everything(t *testing.T, rt *tandem.Runtime, device string) {
	operations[float32](t, rt, device)
	operations[float64](t, rt, device)
	t.Run("tiled/float32", func(t *testing.T) { tiled[float32](t, rt) })
	t.Run("tiled/float64", func(t *testing.T) { tiled[float64](t, rt) })
}

func wantNote(t *testing.T, rt *tandem.Runtime, text string, want bool) {
	t.Helper()
	if notes := strings.Join(rt.Notes(), "\n"); strings.Contains(notes, text) != want {
		t.Errorf("a note on %q is wanted: %v, but the notes are:\n%s", text, want, notes)
	}
}

func TestOpenBLAS(t *testing.T) {
	need(t, "OpenBLAS")
	rt := open(t)
	everything(t, rt, "cpu")
	wantNote(t, rt, "gonum", false)
}

func TestGonum(t *testing.T) {
	if testenv.Subprocess(t, "TANDEM_BLAS=none") {
		rt := open(t)
		everything(t, rt, "cpu")
		wantNote(t, rt, "uses gonum", true)
	}
}

// watchful fails the test if a kernel that should have many work-items has one.
type watchful struct {
	devices.Device
	t *testing.T
}

func (w watchful) Build(p *devices.Program) (devices.Kernel, error) {
	if p.Rank == 0 && !regexp.MustCompile("^(potrf|getrf|total)").MatchString(p.Name) {
		w.t.Errorf("the work-items of %s run one after another", p.Name)
	}
	return w.Device.Build(p)
}

func TestTestDevice(t *testing.T) {
	gpu := devicetest.New(devicetest.Config{})
	rt := open(t, tandem.Use(watchful{gpu, t}))
	everything(t, rt, "test:0")
	wantNote(t, rt, "own kernels", true)
	if gpu.Stats().Launches == 0 {
		t.Error("nothing ran on the device")
	}
}

func openOpenCL(t *testing.T, id string, shareHost bool) *tandem.Runtime {
	d, err := opencl.Open(id, opencl.Config{CacheDir: testenv.CacheDir(t), ShareHost: shareHost})
	must(t, err)
	if !d.Info().Float64 {
		must(t, d.Close())
		t.Skipf("%s has no float64", id)
	}
	return open(t, tandem.Use(d))
}

// oneCompile has PoCL compile each kernel once, and not for each shape of launch.
const oneCompile = "POCL_WORK_GROUP_SPECIALIZATION=0"

func TestOpenCLKernels(t *testing.T) {
	t.Parallel()
	if testenv.Subprocess(t, "TANDEM_CLBLAST=none", oneCompile) {
		id := testenv.OpenCL(t)
		rt := openOpenCL(t, id, false)
		everything(t, rt, id)
		wantNote(t, rt, "TANDEM_CLBLAST is none", true)
	}
}

func TestCLBlast(t *testing.T) {
	t.Parallel()
	need(t, "CLBlast")
	if testenv.Subprocess(t, oneCompile) {
		id := testenv.OpenCL(t)
		rt := openOpenCL(t, id, false)
		if os.Getenv("TANDEM_TEST_LONG") != "" {
			everything(t, rt, id)
		} else { // each routine takes seconds to compile, for each type
			operations[float64](t, rt, id, "gemm", "syrk", "trsm")
			operations[float32](t, rt, id, "axpy", "dot")
		}
		wantNote(t, rt, "own kernels", false)
	}
}

func TestOpenCLInTheHostsMemory(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"TANDEM_CLBLAST=none", "TANDEM_CLBLAST="} {
		t.Run(setting, func(t *testing.T) {
			if !testenv.Subprocess(t, setting, oneCompile) {
				return
			}
			id := testenv.OpenCLCPU(t)
			rt := openOpenCL(t, id, true)
			operations[float32](t, rt, id, "axpy", "dot")
			if library("CLBlast").Found == "" {
				operations[float32](t, rt, id, "pivots")
			}
		})
	}
}

func TestCUDA(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, setting, note string }{
		{"cuBLAS and cuSOLVER", "", ""},
		{"cuBLAS alone", "TANDEM_CUSOLVER=none", "without cuSOLVER"},
		{"own kernels", "TANDEM_CUBLAS=none", "TANDEM_CUBLAS is none"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if !testenv.Subprocess(t, append(testenv.CUDAEnv(t), c.setting)...) {
				return
			}
			d, err := cuda.Open("cuda:0", cuda.Config{CacheDir: testenv.CacheDir(t)})
			must(t, err)
			rt := open(t, tandem.Use(d))
			everything(t, rt, "cuda:0")
			wantNote(t, rt, cmp.Or(c.note, "cuda:0"), c.note != "")
		})
	}
}

func TestCuSOLVERWithoutRoomForItsCopy(t *testing.T) {
	t.Parallel()
	const n = 64
	if !testenv.StandIn(t, fmt.Sprint("STANDIN_MEMORY=", 8*n*n*3/2)) {
		return
	}
	rt, elems := open(t, tandem.Devices("cuda:0")), make([]float64, n*n)
	for i := range n {
		elems[i*n+i] = 9
	}
	a := array.From(elems, n, n)
	must(t, rt.Run(t.Context(), linalg.Potrf(a).On("cuda:0")))
	if last, err := a.At(t.Context(), n-1, n-1); err != nil || last != 3 {
		t.Errorf("the last pivot is %v, %v", last, err)
	}
}
