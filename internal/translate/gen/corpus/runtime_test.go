package corpus

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/internal/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, options ...tandem.Option) *tandem.Runtime {
	rt, err := tandem.Open(append([]tandem.Option{tandem.Home(testenv.CacheDir(t)), tandem.CPUs(2), tandem.Devices("none")}, options...)...)
	must(t, err)
	t.Cleanup(func() { must(t, rt.Close()) })
	return rt
}

func parsed(t *testing.T, source string) *tandem.Kernel {
	const head = "package p\nimport \"github.com/tandemrt/tandem/kernel\"\n//tandem:kernel\n"
	pkg, err := tandem.ParseKernels(tandem.SourceFile{Name: "k.go", Text: head + source})
	must(t, err)
	k, err := pkg.Kernel("k")
	must(t, err)
	return k
}

// from returns an array with a copy of a sample's argument.
func from[T any](arg any) *array.Array[T] {
	a := arg.(tensor)
	return array.From(slices.Clone(a.elems.Interface().([]T))).Reshape(a.shape...)
}

func holds[T comparable](t *testing.T, a *array.Array[T], want any) {
	t.Helper()
	got, err := a.Read(t.Context())
	if must(t, err); !slices.Equal(got, want.(tensor).elems.Interface().([]T)) {
		t.Errorf("got %v, want %v", got, want.(tensor).elems)
	}
}

// The runtime gives each part of a reduction a private copy, and must not do so for other atomics.
func TestConstructorsUnderASplit(t *testing.T) {
	for name, options := range map[string]func(*testing.T) []tandem.Option{
		"Go loops": func(*testing.T) []tandem.Option {
			return []tandem.Option{tandem.Compiler("none"), tandem.Use(devicetest.New(devicetest.Config{}))}
		},
		"C and OpenCL": func(t *testing.T) []tandem.Option {
			testenv.Compiler(t)
			return []tandem.Option{tandem.Devices(testenv.OpenCL(t))}
		},
	} {
		t.Run(name, func(t *testing.T) {
			rt := open(t, options(t)...)
			run := func(name string, step func(args []any) tandem.Step) (want []any) {
				s := sampleNamed(name)
				r, err := rt.Measure(t.Context(), step(s.args).Split(0.4))
				if must(t, err); r.Devices[0].Items == 0 || r.Devices[1].Items == 0 {
					t.Errorf("%s was not split: %+v", name, r.Devices)
				}
				return s.runOriginal()
			}
			var f, g *array.Array[float32]
			var words, winners *array.Array[int32]
			var best *array.Array[candidate]
			var parity *array.Array[uint32]
			var ps *array.Array[particle]
			var wide *array.Array[float64]

			want := run("statistics", func(a []any) tandem.Step {
				f, g, words = from[float32](a[1]), from[float32](a[2]), from[int32](a[3])
				return Statistics(from[float32](a[0]), f, g, words, from[int](a[4]))
			})
			holds(t, f, want[1])
			holds(t, g, want[2])
			holds(t, words, want[3])

			want = run("nearest", func(a []any) tandem.Step {
				best, parity = from[candidate](a[1]), from[uint32](a[2])
				return Nearest(from[float32](a[0]), best, parity)
			})
			holds(t, best, want[1])
			holds(t, parity, want[2])

			want = run("atomics", func(a []any) tandem.Step {
				words, f, wide, winners = from[int32](a[1]), from[float32](a[3]), from[float64](a[4]), from[int32](a[5])
				return Atomics(from[int32](a[0]), words, from[uint64](a[2]), f, wide, winners)
			})
			holds(t, words, want[1])
			holds(t, f, want[3])
			holds(t, wide, want[4])
			holds(t, winners, want[5])

			want = run("particles", func(a []any) tandem.Step {
				ps = from[particle](a[0])
				return Particles(ps, from[vec[float32]](a[1]), a[2].(vec[float32]))
			})
			holds(t, ps, want[0])

			want = run("dot", func(a []any) tandem.Step {
				words = from[int32](a[2])
				return Dot(from[int32](a[0]), from[int32](a[1]), words)
			})
			holds(t, words, want[2])

			want = run("generic float64", func(a []any) tandem.Step {
				wide = from[float64](a[0])
				return Generic(wide, from[float64](a[1]), -50)
			})
			holds(t, wide, want[0])
		})
	}
}

func TestAReductionIntoItsOwnInputRunsInOrder(t *testing.T) {
	x := array.From([]int32{1, 2, 3, 4})
	must(t, open(t, tandem.Compiler("none")).Run(t.Context(), Dot(x, x, x.Slice(array.Span(3, 4)))))
	holds(t, x, shaped([]int32{1, 2, 3, 34}))
}

func TestWrongArgumentsAreRefused(t *testing.T) {
	bytes, floats := tandem.ArrayArg(array.New[uint8](4)), tandem.ArrayArg(array.New[float32](4))
	for want, step := range map[string]tandem.Step{
		"no choice of the types of generic suits": genericKernel.Call(bytes, bytes, tandem.ScalarArg(uint8(1))),
		"[float32 float32 float32] or":            genericKernel.Call(floats, floats, tandem.ScalarArg(1.0)),
		"takes 3 arguments":                       genericKernel.Call(floats),
		"want elements of struct{distance float32; index int}": nearestKernel.Call(floats, tandem.ArrayArg(array.New[vec[float32]](1)),
			tandem.ArrayArg(array.New[uint32](3))),
		"whose last has the 4 fields": fixedArraysKernel.Call(tandem.ArrayArg(array.New[int32](4, 3)), tandem.ArrayArg(array.New[int32](4))),
	} {
		if err := step.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestGroupsThatADeviceCannotRunMove(t *testing.T) {
	testenv.Compiler(t)
	id := testenv.OpenCL(t)
	for want, group := range map[string]struct{ items, floats int }{"is too large": {1 << 16, 4}, "bytes of local memory": {4, 1 << 18}} {
		k := parsed(t, fmt.Sprintf(`//tandem:group %d
func k(g kernel.Group, y []float32) {
	var a, b, c [%d]float32
	for it := range g.Items() { if l := it.Local[0]; l < 4 { a[l], b[l], c[l] = 1, 2, float32(l) } }
	for it := range g.Items() { if l := it.Local[0]; l < 4 { y[l] = a[3-l] + b[3-l] + c[3-l] } }
}`, group.items, group.floats))
		rt, y := open(t, tandem.Devices(id)), array.New[float32](4)
		step := k.Call(tandem.ArrayArg(y))
		err := rt.Run(t.Context(), step.Strategy(tandem.OnlyGPU))
		if must(t, err); !strings.Contains(strings.Join(rt.Notes(), "\n"), want) {
			t.Errorf("the notes are %q, and none says %q", rt.Notes(), want)
		}
		holds(t, y, shaped([]float32{6, 5, 4, 3}))
	}
}

func TestConstantMemoryOnlyWhereItFits(t *testing.T) {
	rt := open(t, tandem.Devices(testenv.OpenCL(t)))
	k := parsed(t, "func k(i int, y, w []int32) { for _, v := range w { y[i] += v * int32(i) } }")
	for _, room := range []int{3, 1 << 20} {
		y, w := array.New[int32](3), array.From(slices.Repeat([]int32{2}, room))
		whole := parsed(t, "func k(i int, w []int32) { w[i]++ }").Call(tandem.ArrayArg(w)) // gives the device one buffer for all of w
		step := tandem.Seq(whole, k.Call(tandem.ArrayArg(y), tandem.ArrayArg(w.Slice(array.Span(0, 3)))))
		must(t, rt.Run(t.Context(), step.On(rt.Devices()[1].ID)))
		holds(t, y, shaped([]int32{0, 9, 18}))
	}
	if source := sampleNamed("nbody").bind(t, nil, 1).Program().Text(devices.OpenCL); !strings.Contains(source, "CONSTANT float *restrict mass") {
		t.Errorf("the masses are not in constant memory:\n%s", source)
	}
}

func TestConstantsAreCompiledIn(t *testing.T) {
	s := sampleNamed("specialised")
	program := s.bind(t, nil, 1).Program()
	_, body, _ := strings.Cut(program.Text(devices.OpenCL), devices.Entry)
	if strings.Contains(body, "for (") || strings.Count(body, "if (") != 1 || strings.Count(body, "= x_") != 5 {
		t.Errorf("a loop or a branch is left:\n%s", body)
	}
	for _, via := range []string{"c", "opencl"} {
		if n := len(sampleNamed("nbody").bind(t, nil, 1).Program().Variants(via)); n < 3 {
			t.Errorf("there are %d variants via %s", n, via)
		}
	}
}

func TestVariantsGiveTheSameResults(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, on target) {
		for _, name := range []string{"mandelbrot", "statistics"} {
			s := sampleNamed(name)
			for _, variant := range s.bind(t, nil, 1).Program().Variants(on.via) {
				if on.variant = variant; on.via != "c" || strings.HasSuffix(variant.Variant, "64 lanes") || strings.Contains(variant.Variant, "8") {
					t.Run(name+" "+variant.Variant, func(t *testing.T) { on.matches(t, s, 1) })
				}
			}
		}
	})
}

func TestIndicesBeyond32Bits(t *testing.T) {
	const far = 1<<32 + 1<<31 + 5
	onEveryTarget(t, func(t *testing.T, on target) {
		// Only the end of the array is in memory, as in a part of a split call.
		s := sample{name: "positions", loop: positionsLoop, over: []int{far + 40}, args: []any{tensor{shape: []int{far + 40}}}}
		call, built := on.prepare(t, s, 1)
		got := shaped(make([]int, 40))
		arg := devices.Arg{Offset: -far, Shape: [3]int{far + 40, 1, 1}, Stride: [3]int{1, 1, 1}}
		fetch := on.send(t, got.bytes(), &arg)
		_, err := built.Run(&devices.Launch{Range: devices.Box(s.box().With(0, far, far+40)), Interior: devices.Box(call.Interior()), Args: []devices.Arg{arg}})
		must(t, err)
		fetch()
		for i, v := range got.elems.Interface().([]int) {
			if v != far+i {
				t.Fatalf("item %d stored %d", far+i, v)
			}
		}
	})
}

func TestACallOfOver31BitsOfItems(t *testing.T) {
	testenv.Compiler(t)
	const n = 1<<31 + 100
	k := parsed(t, "//tandem:reduce last: max\nfunc k(i int, big []uint8, last []int) { last[0] = max(last[0], i); if i >= len(big)-2 { big[i] = 7 } }")
	big, last := array.New[uint8](n), array.New[int](1) // only one of its pages is ever touched
	must(t, open(t).Run(t.Context(), k.Call(tandem.ArrayArg(big), tandem.ArrayArg(last))))
	holds(t, last, shaped([]int{n - 1}))
	holds(t, big.Slice(array.Span(n-3, n)), shaped([]uint8{0, 7, 7}))
}
