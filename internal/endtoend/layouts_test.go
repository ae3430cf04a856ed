package endtoend_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/internal/testenv"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
	"github.com/tandemrt/tandem/linalg"
)

type body struct {
	Alive bool
	Mass  float64
	V     [3]float32
	Age   int16
}

func bodyAt(i int) body {
	return body{i%3 > 0, float64(i), [3]float32{float32(i), float32(2 * i), -1}, int16(i)}
}

const bodyKernels = `package k

import "github.com/tandemrt/tandem/array"

type body struct {
	Alive bool
	Mass  float64
	V     [3]float32
	Age   int16
}

//tandem:kernel
//tandem:reduce total: sum
func age(i int, dst, src []body, total []float64) {
	b := src[i]
	if i > 0 && b.Alive {
		b.V[i%3] += float32(src[i-1].Mass)
	}
	b.Age++
	dst[i] = b
	total[0] += b.Mass
}

type pair struct{ x, y float32 }

//tandem:kernel
func turn(i int, p []pair) { p[i].x, p[i].y = -p[i].y, p[i].x }

//tandem:kernel
func shear(i int, p array.Grid[float32]) { p.Set(i, 1, p.At(i, 1)+p.At(i, 0)) }

//tandem:kernel
func double(i int, flat []float32) { flat[i] *= 2 }
`

func bodyKernel(t *testing.T, name string, arrays ...array.Any) tandem.Step {
	source, err := tandem.ParseKernels(tandem.SourceFile{Name: "k.go", Text: bodyKernels})
	Must(t, err)
	kernel, err := source.Kernel(name)
	Must(t, err)
	return kernel.Call(Tabulate(len(arrays), func(i int) tandem.Arg { return tandem.ArrayArg(arrays[i]) })...)
}

func TestGoKernelsTakeArraysInColumns(t *testing.T) {
	t.Parallel()
	testColumns(t, Open(t, append(Compiled(t), tandem.Devices(testenv.OpenCL(t)))...))
}

func TestColumnsOnCUDA(t *testing.T) {
	t.Parallel()
	if testenv.StandIn(t) {
		testColumns(t, Open(t, append(Compiled(t), tandem.Devices("cuda:0"))...))
	}
}

func testColumns(t *testing.T, rt *tandem.Runtime) {
	const n = 37
	results := func(bodies array.Layout[body], numbers array.Layout[float32], share float64) ([]body, []float32, *tandem.Result) {
		u, v, total := bodies.From(Tabulate(n, bodyAt)), bodies.New(n), array.New[float64](1)
		p := numbers.From(Tabulate(2*n, func(i int) float32 { return float32(i) }), n, 2)
		r := Measure(t, rt, tandem.Seq(
			tandem.Repeat(2, bodyKernel(t, "age", v, u, total), bodyKernel(t, "age", u, v, total)),
			bodyKernel(t, "turn", p).Over(n), bodyKernel(t, "shear", p.Slice(array.Span(5, n), array.All)).Over(n-5),
			tandem.Fill(p.Slice(array.Span(1, 4), array.Index(1)), 7), bodyKernel(t, "double", p).Over(2*n)).Split(share))
		WantElements(t, total, []float64{4 * n * (n - 1) / 2})
		return Read(t, u), Read(t, p), r
	}
	wantBodies, wantNumbers, _ := results(array.Layout[body]{}, array.Layout[float32]{}, 0)
	for _, share := range []float64{0.6, 1} {
		bodies, numbers, r := results(array.Layout[body]{}.InColumns(), array.Layout[float32]{}.InColumns(), share)
		if !slices.Equal(bodies, wantBodies) || !slices.Equal(numbers, wantNumbers) {
			t.Errorf("with a share of %v, got\n%v\n%v, want\n%v\n%v", share, bodies, numbers, wantBodies, wantNumbers)
		}
		if share == 1 && (r.Devices[0].Items != 2*n || !HasNote(rt.Notes(), "flat is in columns there")) {
			t.Errorf("only the flat kernel should run on the CPU: %+v, %q", r.Devices, rt.Notes())
		}
	}
}

func TestOwnOpenCLTakesColumns(t *testing.T) {
	const source = `__kernel void push(__global float *v, __global const double *mass) { v[get_global_id(0)] += mass[get_global_id(0)]; }`
	push := tandem.NewCodelet[tandem.InOut[body]]("push", nil).WithOpenCL("cl", source, "push", func(b tandem.InOut[body]) tandem.OpenCLLaunch {
		return tandem.OpenCLLaunch{Global: []int{b.Len()}, Args: []tandem.LaunchArg{b.Column("V[1]"), b.Column("Mass")}}
	})
	for _, m := range Machines[1:] {
		rt := m.Open(t)
		for _, layout := range []array.Layout[body]{{}, array.Layout[body]{}.InColumns()} {
			a, want := layout.From(Tabulate(9, bodyAt)), Tabulate(9, bodyAt)
			Must(t, rt.Run(t.Context(), tandem.Seq(push.Call(tandem.Write(a)), push.Call(tandem.Write(a.Slice(array.Span(2, 5)))))))
			for i := range want {
				if want[i].V[1] += float32(i); 2 <= i && i < 5 {
					want[i].V[1] += float32(i)
				}
			}
			WantElements(t, a, want)
		}
	}
}

// A device holds a polar number as its two Cartesian parts, in single precision.
type (
	polar     struct{ Radius, Angle float64 }
	cartesian struct{ X, Y float32 }
)

var asCartesian = array.Converted(func(dst []cartesian, src []polar) {
	for i, p := range src {
		dst[i] = cartesian{float32(p.Radius * math.Cos(p.Angle)), float32(p.Radius * math.Sin(p.Angle))}
	}
}, func(dst []polar, src []cartesian) {
	for i, c := range src {
		dst[i] = polar{math.Hypot(float64(c.X), float64(c.Y)), math.Atan2(float64(c.Y), float64(c.X))}
	}
})

// copyXToY copies one column over the other, as a library would.
var copyXToY = tandem.NewCodelet[tandem.InOut[polar]]("copyXToY", nil).WithDevice("copy", func(d devices.Device) bool { return d.Info().ID != "cpu" },
	func(ctx context.Context, d devices.Device, p tandem.InOut[polar]) error {
		x, errX := p.Column("X").OnDevice(ctx)
		y, errY := p.Column("Y").OnDevice(ctx)
		if err := errors.Join(errX, errY); err != nil {
			return err
		}
		side := func(a devices.Arg) devices.Layout {
			return devices.Layout{Memory: a.Memory, Offset: 4 * a.Offset, RowPitch: 4 * a.Stride[0], PlanePitch: 4 * a.Stride[0] * a.Shape[0]}
		}
		return d.Copy(devices.Copy{Dst: side(y), Src: side(x), RowBytes: 4 * x.Shape[1], Rows: x.Shape[0], Planes: 1})
	})

func TestOwnConversionsRunAsElementsMove(t *testing.T) {
	first, second := FakeGPU(t, devicetest.Config{Peers: true}), FakeGPU(t, devicetest.Config{ID: "test:1", Peers: true})
	rt := Open(t, tandem.Use(first, second))
	_, err := rt.ProfileLinks(t.Context())
	Must(t, err)
	before := first.Stats().BytesIn
	a := asCartesian.InColumns().From(Tabulate(20, func(i int) polar { return polar{float64(i), 0} }), 4, 5)
	window := a.Slice(array.Span(1, 3), array.Span(1, 4))
	Must(t, rt.Run(t.Context(), tandem.Seq(tandem.Prefetch("test:0", a), copyXToY.Call(tandem.Write(window)).On("test:0"), tandem.Prefetch("test:1", a),
		copyXToY.Call(tandem.Write(window)).On("test:1"))))
	for i, got := range Read(t, a) {
		want := polar{float64(i), 0}
		if row, col := i/5, i%5; 1 <= row && row < 3 && 1 <= col && col < 4 {
			want = polar{float64(i) * math.Sqrt2, math.Pi / 4}
		}
		if math.Abs(got.Radius-want.Radius)+math.Abs(got.Angle-want.Angle) > 1e-12 {
			t.Errorf("element %d is %v, want %v", i, got, want)
		}
	}
	if moved := first.Stats().BytesIn - before; moved != 20*8 || second.Stats().BytesFromPeers == 0 {
		t.Errorf("%d bytes went to the first device, and %d on to the second", moved, second.Stats().BytesFromPeers)
	}
	WantError(t, rt.Run(t.Context(), copyXToY.Call(tandem.Write(asCartesian.New(1, 1)))), `unknown column "X"`)
}

func TestWorkThatCannotFollowALayoutGoesToTheCPU(t *testing.T) {
	negate := func(dst, src []float64) {
		for i, x := range src {
			dst[i] = -x
		}
	}
	rt, negated := Open(t, FakeGPUs(t, 1)), array.Converted(negate, negate)
	x, y := negated.New(3), array.From([]float64{1, 2, 3})
	Must(t, rt.Run(t.Context(), tandem.Seq(tandem.Fill(x, 10), linalg.Axpy(y, x, 1)).Strategy(tandem.OnlyGPU)))
	if WantElements(t, y, []float64{11, 12, 13}); !HasNote(rt.Notes(), "is converted there") || !HasNote(rt.Notes(), "in a layout of its own") {
		t.Errorf("the notes are %q", rt.Notes())
	}
	broken := array.Converted(func(_, _ []float64) { panic("oops") }, negate)
	WantError(t, rt.Run(t.Context(), tandem.Prefetch("test:0", broken.New(1))), "its conversion panicked: oops")
	WantError(t, array.Converted(func([]string, []float64) {}, func([]float64, []string) {}).New(1).Err(), "no pointers")
	WantError(t, array.Layout[[300]int8]{}.InColumns().New(1).Err(), "over 256 columns")
}
