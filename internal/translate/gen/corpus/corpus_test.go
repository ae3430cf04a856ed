package corpus

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem/devices"
)

type number interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// uniform returns an array of values from [lo, hi), the same on every run.
func uniform[T number](lo, hi float64, shape ...int) tensor {
	n := 1
	for _, side := range shape {
		n *= side
	}
	random := rand.New(rand.NewPCG(math.Float64bits(lo), math.Float64bits(hi)))
	elems := make([]T, n)
	for i := range elems {
		elems[i] = T(lo + (hi-lo)*random.Float64())
	}
	return shaped(elems, shape...)
}

// output is filled, so that an element left alone differs from one set to zero.
func output[T number](shape ...int) tensor { return uniform[T](1, 99, shape...) }

// pairs returns two arrays that between them hold every pair of some values.
func pairs[X, Y, V number](values []V) (x, y tensor) {
	var xs []X
	var ys []Y
	for _, a := range values {
		for _, b := range values {
			xs, ys = append(xs, X(a)), append(ys, Y(b))
		}
	}
	return shaped(xs), shaped(ys)
}

var (
	edgeIntegers = []int64{
		0, 1, -1, 2, 7, -9, 15, 16, 31, 32, 63, 64, 127, -128, 0x7fff, -0x8000, 1<<24 + 1,
		math.MaxInt32, math.MinInt32, 0x123456789abcdef, math.MaxInt64, math.MinInt64,
	}
	edgeFloats = []float64{
		0, math.Copysign(0, -1), 1, -1, 0.5, -0.5, 2.5, -3.5, 0.1, 1e-40, 5e-324, 1e30, -1e300, 0x1p23 + 1,
		math.Inf(1), math.Inf(-1), math.NaN(),
	}
)

func onPairs[T, X, Y, V number](name string, original any, loop func(*devices.Launch) error, rows int, values []V) sample {
	x, y := pairs[X, Y](values)
	return sample{name: name, original: original, loop: loop, over: x.shape, args: []any{output[T](rows, x.shape[0]), x, y}}
}

func samples() []sample {
	const n = 75 // each of two parts has whole sets of lanes, and some items over
	f32 := func(lo, hi float64) tensor { return uniform[float32](lo, hi, n) }
	permutation := make([]uint32, n)
	for i := range permutation {
		permutation[i] = uint32(i * 7 % n)
	}
	return append(languageSamples(), []sample{
		{"saxpy", saxpy, saxpyLoop, []int{n}, []any{f32(-1, 1), f32(-5, 5), float32(0.3)}, 0, true},
		{"heat", heat, heatLoop, []int{9, 37}, []any{output[float32](9, 37), uniform[float32](0, 1, 9, 37)}, 0, false},
		{"heat without an interior", heat, heatLoop, []int{2, 5}, []any{output[float32](2, 5), uniform[float32](0, 1, 2, 5)}, 0, false},
		{"blur", blur, blurLoop, []int{5, 4, 21}, []any{output[float64](5, 4, 21), uniform[float64](0, 1, 5, 4, 21)}, 0, false},
		{"nbody", nbody, nbodyLoop, []int{n}, []any{f32(0, 1), f32(0, 2), f32(0, 3), f32(-1, 1), f32(-2, 2), f32(-3, 3), f32(1, 2), float32(0.01)}, 0, true},
		{"blackScholes", blackScholes, blackScholesLoop, []int{n}, []any{f32(0, 1), f32(5, 30), f32(1, 100), f32(0.25, 10), float32(0.02), float32(0.3)}, 1e-5, true},
		{"matmul", matmul, matmulLoop, []int{4, 40}, []any{output[float64](4 * 37), uniform[float64](-1, 1, 4*6), uniform[float64](-2, 2, 6*37), 37, 6}, 0, true},
		{"mandelbrot", mandelbrot, mandelbrotLoop, []int{7, 19}, []any{output[uint8](7, 19), uint8(20)}, 0, true},
		{"sparse", sparse, sparseLoop, []int{4}, []any{output[float32](4), shaped([]int32{0, 9, 9, 40, n}), uniform[int32](0, n, n), f32(0, 1), f32(1, 2)}, 0, true},
		{"scatter", scatter, scatterLoop, []int{n}, []any{output[int16](n), uniform[int16](-999, 999, n), shaped(permutation)}, 0, false},
		{"wavefront", wavefront, wavefrontLoop, []int{6, 40}, []any{output[int](6, 40)}, 0, false},
		{"total", total, totalLoop, nil, []any{output[float64](2), f32(-1, 1)}, 0, false},

		onPairs[int8, int8, int8]("signedBytes", signedBytes, signedBytesLoop, 5, edgeIntegers),
		onPairs[uint16, uint16, uint16]("unsignedShorts", unsignedShorts, unsignedShortsLoop, 5, edgeIntegers),
		onPairs[int32, int32, int32]("signedWords", signedWords, signedWordsLoop, 5, edgeIntegers),
		onPairs[int64, int, uint]("longs", longs, longsLoop, 5, edgeIntegers),
		onPairs[float32, int, uint]("toFloats", toFloats, toFloatsLoop, 4, edgeIntegers),
		onPairs[float32, float32, float32]("singles", singles, singlesLoop, 9, edgeFloats),
		onPairs[float64, float64, float64]("doubles", doubles, doublesLoop, 9, edgeFloats),
		{"toIntegers", toIntegers, toIntegersLoop, []int{n}, []any{output[int64](7, n), f32(-0.9, 127.9), uniform[float64](-0.9, 65535.9, n)}, 0, false},
		{"scalars", scalars, scalarsLoop, []int{n}, []any{output[float64](n), true, int8(127), uint16(65535), int32(-7), uint64(1 << 40), float32(0.1), -0.7}, 0, false},
		{"expLog32", expLog32, expLog32Loop, []int{n}, []any{f32(0, 1), f32(0, 2), f32(0, 9)}, 0x1p-22, false},
		{"expLog64", expLog64, expLog64Loop, []int{n}, []any{output[float64](n), output[float64](n), uniform[float64](0, 9, n)}, 0x1p-51, false},
		{"library32", library32, library32Loop, []int{n}, []any{output[float32](6, n), f32(0, 6)}, 16 * 0x1p-23, false},
		{"library64", library64, library64Loop, []int{n}, []any{output[float64](7, n), uniform[float64](0.01, 0.99, n)}, 16 * 0x1p-52, false},

		{"switches", switches, switchesLoop, []int{n}, []any{output[int32](n), uniform[int32](-5, 25, n)}, 0, false},
		{"loops", loops, loopsLoop, []int{n}, []any{output[int](n), uniform[int32](0, 50, 6), 12}, 0, false},
		{"inStep", inStep, inStepLoop, []int{n}, []any{output[int32](5, n), uniform[int32](-99, 99, n), 5, true}, 0, false},
		{"order", order, orderLoop, []int{n}, []any{output[int](3, n), uniform[int](-60, 60, n)}, 0, false},
		{"names", names, namesLoop, []int{n}, []any{f32(0, 1), f32(0, 2), float32(0.5), float32(9), 0, uint8(200)}, 0, false},
		{"faults", faults, faultsLoop, []int{n}, []any{output[int](n), output[int](2, 3), 1, 2}, 0, false},
	}...)
}

func sampleNamed(name string) sample {
	all := samples()
	return all[slices.IndexFunc(all, func(s sample) bool { return s.name == name })]
}

// compare counts any two NaNs as equal. With no tolerance, -0 differs from 0.
func compare(t *testing.T, got, want []any, tolerance float64) {
	t.Helper()
	for i, arg := range want {
		a, ok := arg.(tensor)
		for n := 0; ok && n < a.elems.Len(); n++ {
			g, w := got[i].(tensor).elems.Index(n), a.elems.Index(n)
			same := g.Equal(w)
			if w.CanFloat() {
				g, w := g.Float(), w.Float()
				same = math.Float64bits(g) == math.Float64bits(w) || math.IsNaN(g) && math.IsNaN(w) || math.Abs(g-w) < tolerance*max(1, math.Abs(w))
			}
			if row := a.shape[len(a.shape)-1]; !same {
				t.Errorf("argument %d, row %d, column %d: got %v, want %v", i, n/row, n%row, g, w)
				break
			}
		}
	}
}

//go:noinline
func multiplyAdd(a, b, c float64) float64 { return a*b + c }

// goFuses reports whether this build of Go fuses a product with a sum.
func goFuses() bool { return multiplyAdd(1.0/3, 3, -1) != 0 }

// want returns the result of the Go source with every operation rounded.
func (s sample) want(t *testing.T) []any {
	if !s.fuses || !goFuses() {
		return s.runOriginal()
	}
	args, err := goLoop(t).run(t, s, 1)
	if err != nil {
		t.Fatal(err)
	}
	return args
}

func (on target) matches(t *testing.T, s sample, spacing int) {
	t.Helper()
	if s.name == "wideBits" && strings.Contains(on.device.Info().Name, "Oclgrind") {
		t.Skip("Oclgrind's compiler turns a reversal of bits into an instruction that its simulator lacks")
	}
	got, err := on.run(t, s, spacing)
	if err != nil {
		t.Fatal(err)
	}
	if !on.device.Info().ExactFloat32 && slices.Contains([]string{"nbody", "mandelbrot", "singles", "doubles"}, s.name) {
		t.Skip("the device does not round float32 division and square roots correctly, or flushes subnormal numbers")
	}
	compare(t, got, s.want(t), s.tolerance)
}

func TestKernelsMeanTheirGoSource(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, on target) {
		for _, s := range samples() {
			t.Run(s.name, func(t *testing.T) { on.matches(t, s, 1) })
		}
		for _, name := range []string{"heat", "inStep"} {
			t.Run(name+" strided", func(t *testing.T) { on.matches(t, sampleNamed(name), 3) })
		}
	})
}

func TestEveryKernelHasASample(t *testing.T) {
	pkg, err := load()
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range pkg.Names() {
		if !slices.ContainsFunc(samples(), func(s sample) bool { return strings.Fields(s.name)[0] == name }) {
			t.Errorf("no sample runs %s", name)
		}
	}
}

func TestFloatsSaturateToIntegers(t *testing.T) {
	s := sampleNamed("toIntegers")
	x := []float64{math.NaN(), math.Inf(1), math.Inf(-1), -1.5, 0x1p31, 0x1p63, -300, 0x1p32}
	narrow := make([]float32, len(x))
	for i, v := range x {
		narrow[i] = float32(v)
	}
	s.over, s.args = []int{len(x)}, []any{output[int64](7, len(x)), shaped(narrow), shaped(x)}
	const most32, most64, least64 = math.MaxInt32, math.MaxInt64, math.MinInt64
	want := shaped([]int64{
		0, 127, -128, -1, 127, 127, -128, 127,
		0, most32, math.MinInt32, -1, most32, most32, -300, most32,
		0, most64, least64, -1, 1 << 31, most64, -300, 1 << 32,
		0, -1, 0, 0, 1 << 31, least64, 0, 1 << 32,
		0, 65535, 0, 0, 65535, 65535, 0, 65535,
		0, 1<<32 - 1, 0, 0, 1 << 31, 1<<32 - 1, 0, 1<<32 - 1,
		0, most64, least64, -1, 1 << 31, most64, -300, 1 << 32,
	}, 7, len(x))
	onEveryTarget(t, func(t *testing.T, on target) {
		got, err := on.run(t, s, 1)
		if err != nil {
			t.Fatal(err)
		}
		compare(t, got, []any{want}, 0)
	})
}

func TestFaultsStopTheWorkItem(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, on target) {
		for _, test := range []struct {
			mode, far int
			want      devices.Fault
		}{
			{0, 70, devices.Fault{Cause: devices.IndexOutOfRange, Index: 75}},
			{0, -6, devices.Fault{Cause: devices.IndexOutOfRange, Index: -1}},
			{0, 1 << 32, devices.Fault{Cause: devices.IndexOutOfRange, Index: 1<<32 + 5}},
			{1, 3, devices.Fault{Cause: devices.IndexOutOfRange, Param: 1, Dim: 1, Index: 3}},
			{2, 0, devices.Fault{Cause: devices.DivideByZero}},
			{3, -1, devices.Fault{Cause: devices.NegativeShift}},
			{4, 0, devices.Fault{Cause: devices.IndexOutOfRange, Param: 1, Index: 2}},
		} {
			t.Run(fmt.Sprint(test.mode, test.far), func(t *testing.T) {
				s := sampleNamed("faults")
				s.args[2], s.args[3] = test.mode, test.far
				_, err := on.run(t, s, 1)
				if fault, ok := errors.AsType[*devices.Fault](err); !ok || *fault != test.want {
					t.Errorf("got %#v, want %#v", err, test.want)
				}
			})
		}
	})
}
