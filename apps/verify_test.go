package apps_test

import (
	"cmp"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/apps"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/internal/testenv"
	"github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

const relaxedKernels = `package k

//tandem:kernel
//tandem:relaxed
//tandem:reduce long, cancelled: sum
func sums(i int, x, long, cancelled []float32) {
	long[0] += 0.1
	cancelled[0] += float32(1-i%2*2) * x[i/2] * 1.1
}

// The exact result is 0, and a fused one the error of the product.
//
//tandem:kernel
//tandem:relaxed
func residual(i int, r, x []float32, counts []int32) {
	r[i] = x[i]*x[i] - r[i]
	for z := x[i]; counts[i] < 60 && z < 0.999; z = z*4 - 4*z*z {
		counts[i]++
	}
}

//tandem:kernel
func square(i int, r, exact, x []float32) { r[i], exact[i] = x[i]*x[i], x[i] }
`

const relaxedApp = `
params: {n: 1}
arrays:
  x: {type: float32, shape: [n], init: random}
  long: {type: float32, shape: [1]}
  cancelled: {type: float32, shape: [1]}
  r: {type: float32, shape: [2000]}
  exact: {type: float32, shape: [2000]}
  counts: {type: int32, shape: [2000]}
kernels: {sums: {go: k.go}, residual: {go: k.go}, square: {go: k.go}}
run: ["sums(x, long, cancelled)", "square(r, exact, x)", "residual(r, x, counts)"]
outputs: [long, cancelled, r, exact, counts]
`

func writeApp(t *testing.T, files map[string]string) (dir string) {
	dir = t.TempDir()
	for name, text := range files {
		tandemtest.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700))
	}
	return dir
}

func passes(t *testing.T, app *apps.App) apps.Verdict {
	t.Helper()
	verdict, err := app.Verify(t.Context(), tandem.Home(testenv.CacheDir(t)))
	tandemtest.Must(t, err)
	return verdict
}

func fails(t *testing.T, app *apps.App, output string) {
	t.Helper()
	_, err := app.Verify(t.Context(), tandem.Home(testenv.CacheDir(t)))
	tandemtest.WantError(t, err, "against a serial run failed: "+output)
}

// catches plants one wrong element in an output, and takes it out again.
func catches[T any](t *testing.T, app *apps.App, output string, at int, spoil func(T) T) {
	t.Helper()
	a := app.Outputs()[output].(*array.Array[T])
	right, err := a.At(t.Context(), at)
	tandemtest.Must(t, errors.Join(err, a.Set(t.Context(), spoil(right), at)))
	fails(t, app, output+": 1 of ")
	tandemtest.Must(t, a.Set(t.Context(), right, at))
}

func plus[T int32 | float32 | float64](change T) func(T) T { return func(x T) T { return x + change } }

func times[T float32 | float64](factor T) func(T) T { return func(x T) T { return x * factor } }

func nextUp(x float32) float32 { return math.Nextafter32(x, math.MaxFloat32) }

func compiledOnCPU(t *testing.T) []tandem.Option {
	return append(tandemtest.Compiled(t), tandem.Devices("none"), tandem.CPUs(3))
}

func TestVerifyingAllowsForRelaxedKernels(t *testing.T) {
	app := runWith(t, writeApp(t, map[string]string{"app.yaml": relaxedApp, "k.go": relaxedKernels}), "n=20000", asIs, compiledOnCPU(t)...)
	if verdict := passes(t, app); !verdict.Relaxed || verdict.Tolerance == 0 {
		t.Fatalf("got verdict %+v", verdict)
	}
	// The magnitudes of the terms that cancel sum to 11,000.
	for name, wrong := range map[string]float32{"long": 0.2, "cancelled": 1, "r": 1e-4} {
		catches(t, app, name, 0, plus(wrong))
	}
	catches(t, app, "exact", 0, nextUp)
}

const mixedKernels = `package k

import (
	"math"
	"sync/atomic"
)

//tandem:kernel
func step(i int, y, x []float32) { y[i] += x[i]*x[i] + 1 }

//tandem:kernel
func waves(i int, w, y, x []float32) { w[i] = y[i] * (float32(math.Sin(float64(x[i]))) - x[i]/2) }

//tandem:kernel
//tandem:reduce sums, counts: sum
func bin(i int, x, y, sums, counts []float32) {
	sums[int(x[i]*4)] += y[i%1000]
	sums[4] += float32(1-i%2*2) * x[i/2]
	sums[5] += y[i]
	counts[int(x[i]*4)]++
}

//tandem:kernel
func odd(i int, special []float64, ranks []int32, x []float32) {
	special[i] = math.Tan(float64(x[i])) / float64(i%3) * float64(i%2)
	ranks[i] = int32(x[i] * 1000)
}

//tandem:kernel
func compact(i int, x []float32, kept, count []int32) {
	if x[i] < 0.5 {
		kept[atomic.AddInt32(&count[0], 1)-1] = int32(i)
	}
}
`

const mixedApp = `
params: {n: 1}
arrays:
  x: {type: float32, shape: [n], init: random}
  y: {type: float32, shape: [n], init: "4 + (i==n-1)*1e30"}
  w: {type: float32, shape: [n]}
  sums: {type: float32, shape: [6]}
  counts: {type: float32, shape: [4]}
  special: {type: float64, shape: [n]}
  ranks: {type: int32, shape: [n]}
  kept: {type: int32, shape: [n]}
  count: {type: int32, shape: [1]}
kernels: {step: {go: k.go}, waves: {go: k.go}, bin: {go: k.go}, odd: {go: k.go}, compact: {go: k.go}}
run:
  - step(y, x)
  - {call: "waves(w, y, x)", on: DEVICE}
  - bin(x, y, sums, counts)
  - odd(special, ranks, x)
  - compact(x, kept, count)
outputs: [y, w, sums, counts, special, ranks, kept, count]
`

func mixed(t *testing.T, device string) string {
	return writeApp(t, map[string]string{"app.yaml": strings.Replace(mixedApp, "DEVICE", `"`+device+`"`, 1), "k.go": mixedKernels})
}

func half(s tandem.Step) tandem.Step { return s.Split(0.5) }

func TestEachElementHasItsOwnTolerance(t *testing.T) {
	app := runWith(t, mixed(t, "cpu"), "n=6000", asIs, compiledOnCPU(t)...)
	passes(t, app)
	catches(t, app, "y", 5, nextUp) // beside 1e30
	catches(t, app, "w", 5, times[float32](1.0001))
	catches(t, app, "sums", 1, times[float32](1.0001))
	catches(t, app, "sums", 4, plus[float32](0.5))
	catches(t, app, "counts", 2, plus[float32](1))
	catches(t, app, "ranks", 7, plus[int32](1))
	catches(t, app, "count", 0, plus[int32](-1))
	catches(t, app, "special", 1, times(1+1e-12))
	catches(t, app, "special", 1, plus(math.NaN()))
	catches(t, app, "special", 3, times(-1.0))                        // +Inf
	catches(t, app, "special", 6, func(float64) float64 { return 0 }) // NaN
}

func TestVerifyingPassesSplitsAndPlacedCalls(t *testing.T) {
	id := testenv.OpenCL(t)
	passes(t, runWith(t, mixed(t, id), "n=6000", half, append(compiledOnCPU(t), tandem.Devices(id))...))
}

const exactApp = `
params: {n: 1}
arrays: {x: {type: float32, shape: [n], init: random}, y: {type: float32, shape: [n], init: "(i==n-1)*1e30"}}
kernels: {step: {go: k.go}}
run: ["step(y, x)"]
outputs: [y]
`

func TestVerifyingCatchesAMiscompilation(t *testing.T) {
	testenv.Compiler(t)
	// The wrapper makes each float 1 in the source 1.0000001, which is the next one.
	dir := writeApp(t, map[string]string{"app.yaml": exactApp, "k.go": mixedKernels, "cc": `#!/bin/sh
for arg; do
	case $arg in *.c) sed 's/0x1p+00f/0x1.000002p+00f/g' "$arg" >"$arg.new" && mv "$arg.new" "$arg" ;; esac
done
exec cc "$@"
`})
	testenv.Program(t, "sh", "dash")
	t.Setenv("TANDEM_CC", filepath.Join(dir, "cc"))
	fails(t, runWith(t, dir, "n=100", asIs, tandem.Devices("none")), "y")
}

// dropping is a device that leaves out the first work-item of each launch.
type dropping struct{ devices.Device }

func (d dropping) Build(p *devices.Program) (devices.Kernel, error) {
	k, err := d.Device.Build(p)
	return droppingKernel{k}, err
}

type droppingKernel struct{ devices.Kernel }

func (k droppingKernel) Run(l *devices.Launch) (time.Duration, error) {
	rest := *l
	rest.Range.Lo[0]++
	return k.Kernel.Run(&rest)
}

func TestVerifyingCatchesAFaultyDevice(t *testing.T) {
	dir, gpu := writeApp(t, map[string]string{"app.yaml": exactApp, "k.go": mixedKernels}), devicetest.New(devicetest.Config{CacheDir: testenv.CacheDir(t)})
	fails(t, runWith(t, dir, "n=1000", half, append(compiledOnCPU(t), tandem.Use(dropping{gpu}))...), "y")
}

// By their paths, the bundled apps are interpreted as any other is. cg's count of rounds depends on its sums.
func TestVerifyingBundledAppsAsFiles(t *testing.T) {
	for _, name := range []string{"cg", "kmeans", "softmax", "fft", "cholesky"} {
		t.Run(name, func(t *testing.T) {
			app := runWith(t, "./"+name, cmp.Or(small[name], "n=24"), asIs, compiledOnCPU(t)...)
			if verdict := passes(t, app); !verdict.Serial || verdict.Unstable > 0 {
				t.Errorf("got verdict %+v", verdict)
			}
		})
	}
}

// The loop ends when the sum first reaches 1, which after ten rounds hangs on its last bit.
func TestVerifyingAllowsForARoundMoreOrLess(t *testing.T) {
	dir := writeApp(t, map[string]string{"app.yaml": `
params: {n: 1}
arrays: {total: {type: float64, shape: [1]}, rounds: {type: int32, shape: [1]}}
kernels: {add: {go: k.go}}
run:
  - {repeat: 50, until: "total[0] >= 1", do: [{call: "add(total, rounds, 0.1/n)", over: [n]}]}
outputs: [rounds]
`, "k.go": `package k
//tandem:kernel
//tandem:reduce total, rounds: sum
func add(i int, total []float64, rounds []int32, term float64) {
	if total[0] += term; i == 0 {
		rounds[0]++
	}
}`})
	app := runWith(t, dir, "n=1000", asIs, compiledOnCPU(t)...)
	for _, rounds := range []int32{10, 11} {
		tandemtest.Must(t, app.Outputs()["rounds"].(*array.Array[int32]).Set(t.Context(), rounds, 0))
		passes(t, app)
	}
	catches(t, app, "rounds", 0, plus[int32](4))
}

func TestVerifyingHoldsALongDotToItsBound(t *testing.T) {
	dir := writeApp(t, map[string]string{"app.yaml": `
params: {n: 1}
arrays: {x: {type: float32, shape: [n], init: "0.1"}, sum: {type: float32, shape: [1]}}
run: ["dot(sum, x, x)"]
outputs: [sum]
`})
	app := runWith(t, dir, "n=100000", asIs, compiledOnCPU(t)...)
	catches(t, app, "sum", 0, times[float32](1.0001))
}

func TestAGoImplementationThatReadsOverrulesOverwrite(t *testing.T) {
	id := testenv.OpenCLCPU(t)
	dir := writeApp(t, map[string]string{"app.yaml": `
params: {n: 1}
arrays: {y: {type: int32, shape: [n], init: 4}}
kernels: {add: {opencl: k.cl, go: k.go, access: {y: "overwrite [id0]"}}}
run: [{call: "add(y)", on: "` + id + `"}]
outputs: [y]
`, "k.cl": "__kernel void add(__global int *y) { y[get_global_id(0)]++; }",
		"k.go": "package k\n//tandem:kernel\nfunc add(i int, y []int32) { y[i]++ }"})
	passes(t, runWith(t, dir, "n=64", asIs, append(compiledOnCPU(t), tandem.Devices(id))...))
}

func TestVerifyingOpenCLC(t *testing.T) {
	id := testenv.OpenCLCPU(t)
	dir := writeApp(t, map[string]string{"app.yaml": `
params: {n: 1}
arrays: {x: {type: float32, shape: [n], init: "1.1 + (i==0)*1e15"}, y: {type: float32, shape: [n], init: "1.21 + i/8"}}
kernels: {less: {opencl: k.cl, go: k.go}}
run: [{call: "less(y, x)", on: "` + id + `"}]
outputs: [y, x]
`, "k.cl": "__kernel void less(__global float *y, __global const float *x) { int i = get_global_id(0); y[i] = fma(x[i], x[i], -y[i]); }",
		"k.go": "package k\n//tandem:kernel\nfunc less(i int, y, x []float32) { y[i] = x[i]*x[i] - y[i] }"})
	app := runWith(t, dir, "n=64", asIs, append(compiledOnCPU(t), tandem.Devices(id))...)
	if verdict := passes(t, app); verdict.Tolerance == 0 {
		t.Error("fusing changed nothing")
	}
	catches(t, app, "y", 9, times[float32](1.001))
	catches(t, app, "x", 9, nextUp)
}
