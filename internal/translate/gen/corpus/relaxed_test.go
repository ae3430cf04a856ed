package corpus

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/translate"
)

// rootBound is the error of x / Sqrt(y) in a relaxed kernel, in ulp, that the manual states.
const rootBound = 4

const relaxedSource = `package p

import "math"

func square[T float32 | float64](x T) T { return x * x }

//tandem:kernel
//tandem:relaxed
func residuals[T float32 | float64](i int, above, below, x, squares []T) {
	above[i], below[i] = square(x[i])-squares[i], squares[i]-x[i]*x[i]
}

//tandem:kernel
func exactResiduals(i int, above, below, x, squares []float32) {
	above[i], below[i] = square(x[i])-squares[i], squares[i]-x[i]*x[i]
}

//tandem:kernel
//tandem:relaxed
func roots[T float32 | float64](i int, inverse, quotient, x, y []T) {
	root := T(math.Sqrt(float64(y[i])))
	inverse[i], quotient[i] = T(1/math.Sqrt(float64(y[i]))), x[i]/root
}

//tandem:kernel
//tandem:relaxed
func expLog32(i int, exp, log, x []float32) {
	exp[i], log[i] = float32(math.Exp(float64(x[i]))), float32(math.Log(float64(x[i])))
}

//tandem:kernel
//tandem:relaxed
func expLog64(i int, exp, log, x []float64) { exp[i], log[i] = math.Exp(x[i]), math.Log(x[i]) }
`

func loaded(t testing.TB, source string) *translate.Package {
	t.Helper()
	pkg, err := translate.Load(translate.File{Name: "kernels.go", Text: source})
	if err != nil {
		t.Fatal(err)
	}
	return pkg
}

// onCompiledTargets leaves out the Go loop, which a kernel has only once it is generated.
func onCompiledTargets(t *testing.T, source string, test func(*testing.T, target)) {
	pkg := loaded(t, source)
	onEveryTarget(t, func(t *testing.T, on target) {
		if on.pkg = pkg; on.via != "go" {
			test(t, on)
		}
	})
}

func elemsOf[T any](arg any) []T { return arg.(tensor).elems.Interface().([]T) }

func TestRelaxedKernelsAloneFuse(t *testing.T) {
	const n = 50
	x, squares := uniform[float32](1, 2, n), make([]float32, n)
	for i, v := range elemsOf[float32](x) {
		squares[i] = v * v
	}
	onCompiledTargets(t, relaxedSource, func(t *testing.T, on target) {
		for _, name := range []string{"residuals float32", "exactResiduals"} {
			got, err := on.run(t, sample{name: name, over: []int{n}, args: []any{output[float32](n), output[float32](n), x, shaped(squares)}}, 1)
			must(t, err)
			fused := 0
			for i, v := range elemsOf[float32](x) {
				lost, above, below := float32(float64(v)*float64(v)-float64(squares[i])), elemsOf[float32](got[0])[i], elemsOf[float32](got[1])[i]
				if above != 0 && above != lost || below != -above {
					t.Fatalf("%s(%v) = %v, %v, where the product loses %v", name, v, above, below, lost)
				} else if above != 0 {
					fused++
				}
			}
			// Other devices fuse only if their hardware does.
			if name == "exactResiduals" && fused > 0 || name != "exactResiduals" && on.via == "cuda" && fused == 0 {
				t.Errorf("%s fused %d of %d", name, fused, n)
			}
		}
	})
}

func TestRelaxedSourcesHaveTheFastForms(t *testing.T) {
	pkg := loaded(t, relaxedSource)
	args := []any{output[float32](4), output[float32](4), output[float32](4), output[float32](4)}
	for _, test := range []struct {
		name, text string
		dialect    devices.Dialect
		want       int
	}{
		{"residuals float32", "= go_fused_float(", devices.OpenCL, 2},
		{"exactResiduals", "fused", devices.C, 0},
		{"roots float32", "rsqrt(", devices.OpenCL, 2},
		{"roots float32", "rsqrtf(", devices.CUDA, 2},
		{"roots float32", "(double)", devices.C, 0},
	} {
		source := sample{name: test.name, over: []int{4}, args: args}.bind(t, pkg, 1).Program().Source(test.dialect)
		if got := strings.Count(source, test.text); got != test.want {
			t.Errorf("%s has %q %d times, not %d:\n%s", test.name, test.text, got, test.want, source)
		}
	}
}

func TestRelaxedIsPartOfTheHash(t *testing.T) {
	relaxed, err := loaded(t, relaxedSource).Kernel("roots")
	must(t, err)
	exact, err := loaded(t, strings.ReplaceAll(relaxedSource, "//tandem:relaxed\n", "")).Kernel("roots")
	if must(t, err); relaxed.Hash == exact.Hash {
		t.Error("the hashes are equal")
	}
}

func TestRelaxedRootsKeepTheirBound(t *testing.T) {
	onCompiledTargets(t, relaxedSource, func(t *testing.T, on target) {
		if !on.device.Info().ExactFloat32 {
			t.Skip("the device flushes subnormal numbers")
		}
		checkRoots[float32](t, on, "roots float32", 0x1p-23, math.SmallestNonzeroFloat32)
		checkRoots[float64](t, on, "roots float64", 0x1p-52, math.SmallestNonzeroFloat64)
	})
}

func checkRoots[T float32 | float64](t *testing.T, on target, name string, epsilon, tiniest float64) {
	edgesX, edgesY := pairs[T, T](edgeFloats)
	x, y, random := elemsOf[T](edgesX), elemsOf[T](edgesY), rand.New(rand.NewPCG(3, 4))
	for range 300 {
		x, y = append(x, T(random.NormFloat64())), append(y, T(math.Ldexp(random.Float64(), random.IntN(200)-100)))
	}
	got, err := on.run(t, sample{name: name, over: []int{len(x)}, args: []any{output[T](len(x)), output[T](len(x)), shaped(x), shaped(y)}}, 1)
	must(t, err)
	for i := range x {
		for arg, numerator := range []T{1, x[i]} {
			g, w := float64(elemsOf[T](got[arg])[i]), float64(T(float64(numerator)/math.Sqrt(float64(y[i]))))
			_, exponent := math.Frexp(w)
			if near := w != 0 && math.Abs(g-w) <= rootBound*max(math.Ldexp(epsilon, exponent-1), tiniest); !near && math.Float64bits(g) != math.Float64bits(w) && !(math.IsNaN(g) && math.IsNaN(w)) {
				t.Errorf("%s: %v / Sqrt(%v) = %v, want %v", name, numerator, y[i], g, w)
			}
		}
	}
}
