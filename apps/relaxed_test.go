package apps_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/testenv"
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

func TestVerifyingAllowsForRelaxedKernels(t *testing.T) {
	testenv.Compiler(t)
	dir, home := t.TempDir(), tandem.Home(t.TempDir())
	for name, text := range map[string]string{"app.yaml": relaxedApp, "k.go": relaxedKernels} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	app := runWith(t, dir, "n=400000", asIs, tandem.Devices("none"))
	if verdict, err := app.Verify(t.Context(), home); err != nil || !verdict.Relaxed || verdict.Tolerance <= 1e-4 {
		t.Fatalf("got verdict %+v, %v", verdict, err)
	}
	// The exact run's long sum is 0.4% off. The magnitudes of the terms that cancel sum to 220,000.
	for name, wrong := range map[string]float32{"long": 100, "cancelled": 30, "r": 1e-4, "exact": 1e-3} {
		add := func(change float32) {
			if err := app.Outputs()[name].(*array.Array[float32]).Update(t.Context(), func(x []float32) error { x[0] += change; return nil }); err != nil {
				t.Fatal(err)
			}
		}
		add(wrong)
		if _, err := app.Verify(t.Context(), home); err == nil || !strings.Contains(err.Error(), "relaxed kernels explain: "+name) {
			t.Errorf("with %s wrong by %g: got error %v", name, wrong, err)
		}
		add(-wrong)
	}
}
