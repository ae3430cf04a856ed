package apps_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/apps"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/testenv"
	"github.com/tandemrt/tandem/internal/translate/gen"
)

// small holds sizes that no vector, work-group or tile divides.
var small = map[string]string{
	"cholesky": "n=131 tile=24", "lu": "n=131 tile=24", "qr": "n=131 tile=40", "taskstencil": "n=131 tile=24 steps=5",
	"sort": "n=1031 grain=20", "nqueens": "n=8",
	"cg": "n=19", "kmeans": "n=131 dimensions=3 k=5 steps=4",
	"fdtd": "n=131 steps=20", "fft": "n=37 bits=6", "softmax": "n=131 classes=19", "stream": "n=1031 syncs=1",
}

// calls holds the class of each app that is made of kernels that can be split.
var calls = map[string]string{
	"blackscholes": "SK-One", "mandelbrot": "SK-One", "matmul": "SK-One", "saxpy": "SK-One",
	"fft": "SK-Loop", "heat": "SK-Loop", "hotspot": "SK-Loop", "nbody": "SK-Loop", "spmv": "SK-Loop",
	"softmax": "MK-Seq",
	"bfs":     "MK-Loop", "cg": "MK-Loop", "fdtd": "MK-Loop", "kmeans": "MK-Loop", "stream": "MK-Loop",
	"imagepipe": "MK-DAG",
}

func run(t *testing.T, name string, adjust func(tandem.Step) tandem.Step, options ...tandem.Option) *apps.App {
	t.Helper()
	return runWith(t, name, cmp.Or(small[name], "n=131"), adjust, options...)
}

func runWith(t *testing.T, name, params string, adjust func(tandem.Step) tandem.Step, options ...tandem.Option) *apps.App {
	t.Helper()
	rt, err := tandem.Open(append([]tandem.Option{tandem.Home(t.TempDir())}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	app, err := apps.Load(t.Context(), name, apps.Options{Set: paramsOf(params), Seed: 7})
	if err == nil {
		err = rt.Run(t.Context(), adjust(app.Step()))
	}
	if err := errors.Join(err, rt.Close()); err != nil {
		t.Fatalf("%s with %s: %v", name, params, err)
	}
	return app
}

func paramsOf(params string) map[string]string {
	set := map[string]string{}
	for param := range strings.FieldsSeq(params) {
		key, value, _ := strings.Cut(param, "=")
		set[key] = value
	}
	return set
}

var goAlone = []tandem.Option{tandem.Devices("none"), tandem.Compiler("none")}

func asIs(step tandem.Step) tandem.Step { return step }

func verify(t *testing.T, app *apps.App) {
	t.Helper()
	if verdict, err := app.Verify(t.Context()); err != nil || verdict.Serial || verdict.Tolerance > 1e-4 {
		t.Fatalf("got verdict %+v, %v", verdict, err)
	}
}

func TestBundledAppsMatchTheirReferences(t *testing.T) {
	for name := range calls {
		t.Run(name+"/compiled", func(t *testing.T) {
			testenv.Compiler(t)
			verify(t, run(t, name, asIs, tandem.Devices("none")))
		})
		t.Run(name+"/split", func(t *testing.T) {
			home := tandem.Home(t.TempDir())
			for _, share := range []float64{0.4, 1} {
				split := func(step tandem.Step) tandem.Step { return step.Split(share) }
				verify(t, run(t, name, split, home, tandem.Devices(testenv.OpenCL(t)), tandem.Compiler("none")))
			}
		})
	}
}

func TestAppsOfCallsAtTinySizes(t *testing.T) {
	for name := range calls {
		for n := range 4 {
			t.Run(fmt.Sprint(name, "/", n), func(t *testing.T) {
				verify(t, runWith(t, name, fmt.Sprintf("%s n=%d", small[name], n), asIs, goAlone...))
			})
		}
	}
}

func TestAppsHaveTheirClasses(t *testing.T) {
	rt, err := tandem.Open(append(goAlone, tandem.Home(t.TempDir()))...)
	if err != nil {
		t.Fatal(err)
	}
	for name, class := range calls {
		app, err := apps.Load(t.Context(), name, apps.Options{Set: map[string]string{"n": "8"}})
		if err != nil {
			t.Fatal(err)
		}
		if plan, err := rt.Plan(t.Context(), app.Step()); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if string(plan.Class) != class {
			t.Errorf("%s is of class %s, not %s", name, plan.Class, class)
		}
	}
	if err := rt.Close(); err != nil {
		t.Fatal(err)
	}
}

func TestTaskAppsAtAwkwardSizes(t *testing.T) {
	tiled := []string{"n=0 tile=4", "n=1 tile=8", "n=5 tile=1", "n=20 tile=64", "n=48 tile=16", "n=49 tile=16", "n=101 tile=35"}
	for name, sizes := range map[string][]string{
		"cholesky": tiled, "lu": tiled, "qr": tiled, "taskstencil": tiled,
		"sort":    {"n=0", "n=1", "n=2 grain=1", "n=100 grain=1", "n=1000 grain=63"},
		"nqueens": {"n=0", "n=1", "n=3", "n=6 depth=9", "n=8 depth=0", "n=9"},
	} {
		for _, params := range sizes {
			t.Run(name+"/"+params, func(t *testing.T) {
				verify(t, runWith(t, name, params, asIs, goAlone...))
				verify(t, runWith(t, name, params, asIs, tandem.Serial(), tandem.Compiler("none")))
			})
		}
	}
}

func TestReferencesRejectOneWrongElement(t *testing.T) {
	for _, name := range apps.Names() {
		t.Run(name, func(t *testing.T) {
			app := run(t, name, asIs, goAlone...)
			verify(t, app)
			for _, output := range app.Outputs() {
				switch a := output.(type) {
				case *array.Array[float32]:
					corrupt(t, app, a, a.Len()/2, func(v float32) float32 { return v*1.001 + float32(math.Copysign(0.001, float64(v))) })
					corrupt(t, app, a, a.Len()/2, func(float32) float32 { return float32(math.NaN()) })
				case *array.Array[float64]:
					n := a.Shape()[0]
					places := []int{0, n, n*n/2 - 30, n * (n - 1), n*n - 2, n*n - 1}
					if name != "cholesky" {
						places = append(places, n-1)
					}
					for _, p := range places {
						corrupt(t, app, a, p, func(v float64) float64 { return v + 1e-6 })
						corrupt(t, app, a, p, func(float64) float64 { return math.NaN() })
					}
				case *array.Array[int32]:
					corrupt(t, app, a, a.Len()/2, func(v int32) int32 { return v + 1 })
					corrupt(t, app, a, 0, func(int32) int32 { return math.MaxInt32 })
				case *array.Array[int64]:
					corrupt(t, app, a, 0, func(v int64) int64 { return v + 1 })
				default:
					t.Errorf("the test cannot corrupt a %T", a)
				}
			}
		})
	}
}

// corrupt expects the check to fail while element p is changed, and then only.
func corrupt[T any](t *testing.T, app *apps.App, a *array.Array[T], p int, change func(T) T) {
	t.Helper()
	index := []int{p}
	if a.Rank() == 2 {
		index = []int{p / a.Shape()[1], p % a.Shape()[1]}
	} else {
		a = a.Reshape(a.Len())
	}
	right, err := a.At(t.Context(), index...)
	if err := errors.Join(err, a.Set(t.Context(), change(right), index...)); err != nil {
		t.Fatal(err)
	}
	if _, err := app.Verify(t.Context()); err == nil {
		t.Errorf("%v passed for %v at element %d", change(right), right, p)
	}
	if err := a.Set(t.Context(), right, index...); err != nil {
		t.Fatal(err)
	}
	verify(t, app)
}

func TestTheOrderOfSortIsChecked(t *testing.T) {
	app := run(t, "sort", asIs, goAlone...)
	err := app.Outputs()["x"].(*array.Array[int32]).Update(t.Context(), func(x []int32) error {
		x[7], x[8] = x[8], x[7]
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := app.Verify(t.Context()); err == nil || !strings.Contains(err.Error(), "element 8 of x") {
		t.Errorf("got error %v", err)
	}
}

func TestSerialVerification(t *testing.T) {
	dir := t.TempDir()
	text := "params: {n: 1}\narrays: {x: {type: int32, shape: [n]}}\nrun:\n- fill(x, 4)\noutputs: [x]"
	if err := os.WriteFile(filepath.Join(dir, "app.yaml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	app, home := run(t, dir, asIs, tandem.Devices("none")), tandem.Home(t.TempDir())
	if verdict, err := app.Verify(t.Context(), home); err != nil || verdict != (apps.Verdict{Serial: true}) {
		t.Errorf("got verdict %+v, %v", verdict, err)
	}
	if err := app.Outputs()["x"].(*array.Array[int32]).Set(t.Context(), 5, 17); err != nil {
		t.Fatal(err)
	}
	_, err := app.Verify(t.Context(), home)
	if err == nil || errors.Is(err, tandem.ErrInvalid) || !strings.Contains(err.Error(), "x: 1 of 131 elements differ; the first is at [17], with 5 for 4") {
		t.Errorf("got error %v", err)
	}
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	const generated = "tandem_gen.go"
	for _, name := range slices.AppendSeq([]string{"taskstencil"}, maps.Keys(calls)) {
		got, errGot := os.ReadFile(filepath.Join(name, generated))
		want, errWant := gen.Source(name)
		if err := errors.Join(errGot, errWant); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s/%s is out of date (%v); run go generate ./apps/...", name, generated, err)
		}
	}
}
