package endtoend_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/internal/testenv"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

func TestACutFallsWhereItIsAsked(t *testing.T) {
	OnEachMachine(t, func(t *testing.T, rt *tandem.Runtime) {
		for _, cut := range []int64{384, 17, 0, 1000} {
			out := array.New[int32](1000)
			r := Measure(t, rt, k.Count(out).Split(float64(cut)/1000))
			WantElements(t, out, UpTo(1000))
			if r.Devices[1].Items != cut || r.Devices[0].Items != 1000-cut {
				t.Errorf("cut at %d: %+v", cut, r.Devices)
			}
		}
	})
}

func TestNothingIsWrittenPastTheEnd(t *testing.T) {
	OnEachMachine(t, func(t *testing.T, rt *tandem.Runtime) {
		const guard = -7
		for _, share := range []float64{0.5, 1} {
			fenced := array.From(slices.Repeat([]int32{guard}, 1100))
			step := k.Count(fenced.Slice(array.Span(0, 1000))).Group(256)
			Must(t, rt.Run(t.Context(), tandem.Seq(step, step).Split(share)))
			WantElements(t, fenced, append(UpTo(1000), slices.Repeat([]int32{guard}, 100)...))
		}
	})
}

func TestWhatAKernelLeavesAloneKeepsItsValue(t *testing.T) {
	OnEachMachine(t, func(t *testing.T, rt *tandem.Runtime) {
		for _, share := range []float64{0, 0.4, 1} {
			out := array.From(slices.Repeat([]int32{7}, 8))
			Must(t, rt.Run(t.Context(), k.SetEven(out, 1).Split(share)))
			WantElements(t, out, []int32{1, 7, 1, 7, 1, 7, 1, 7})
		}
	})
}

func TestDependentItemsRunInOrderAndThePlanSaysWhy(t *testing.T) {
	const n = 100_000
	OnEachMachine(t, func(t *testing.T, rt *tandem.Runtime) {
		out, same, crossed := array.New[int32](n), array.New[int32](n), array.From(UpTo(n+1))
		for _, c := range []struct {
			step  tandem.Step
			why   string
			array *array.Array[int32]
			want  []int32
		}{
			{k.LastWins(out), "out[0]", out.Slice(array.Span(0, 2)), []int32{n - 1, 0}},
			{k.Follow(same, same), "follow is not split", same, UpTo(n)},
			{k.Shifted(crossed.Slice(array.Span(1, n+1)), crossed.Slice(array.Span(0, n)), 0), "out and in overlap", crossed, make([]int32, n+1)},
		} {
			r := Measure(t, rt, c.step.Split(0.5))
			WantElements(t, c.array, c.want)
			if !HasNote(r.Plan.Notes, c.why) || r.Devices[0].Tasks != 1 || r.Devices[1].Tasks != 0 {
				t.Errorf("want one task on the CPU and a note with %q; got %+v and %q", c.why, r.Devices, r.Plan.Notes)
			}
		}
	})
}

func TestOneArrayAsTwoArgumentsMaySplit(t *testing.T) {
	OnEachMachine(t, func(t *testing.T, rt *tandem.Runtime) {
		a := array.From(UpTo(100))
		if r := Measure(t, rt, k.AddInto(a, a).Split(0.5)); r.Devices[1].Items != 50 {
			t.Errorf("%+v", r.Devices)
		}
		WantElements(t, a, Tabulate(100, func(i int) int32 { return int32(4 * i) }))
	})
}

func TestEmptyAndTinyRanges(t *testing.T) {
	rt := Open(t, FakeGPUs(t, 2))
	for _, place := range []func(tandem.Step) tandem.Step{
		func(s tandem.Step) tandem.Step { return s },
		func(s tandem.Step) tandem.Step { return s.Split(0.3, 0.3) },
		func(s tandem.Step) tandem.Step { return s.Strategy(tandem.OnlyGPU) },
	} {
		none, one, flat := array.New[int32](0), array.From([]int32{5}), array.New[int32](1, 0)
		for _, s := range []tandem.Step{k.Count(none), k.AddInto(one, one), k.Mix(flat, flat, 2), tandem.Fill(flat, 1), tandem.Sync(none), {}} {
			Measure(t, rt, place(s))
		}
		WantElements(t, one, []int32{20})
		WantElements(t, flat, nil)
	}
}

func TestABoxInsideAWiderArrayTravelsExactly(t *testing.T) {
	OnEachMachine(t, func(t *testing.T, rt *tandem.Runtime) {
		wide := array.From(UpTo(9*12), 9, 12)
		box := wide.Slice(array.Span(2, 7), array.Span(3, 10))
		r := Measure(t, rt, tandem.Seq(k.Mix(box, box, 2), tandem.Sync(wide)).Split(1))
		WantElements(t, wide, Tabulate(9*12, func(at int) int32 {
			if i, j := at/12-2, at%12-3; 0 <= i && i < 5 && 0 <= j && j < 7 {
				return int32(3*at + i - j)
			}
			return int32(at)
		}))
		want := int64(5 * 7 * 4)
		if rt.Devices()[1].SharesHost {
			want = 0
		}
		if d := r.Devices[1]; d.BytesIn != want || d.BytesOut != want {
			t.Errorf("moved %+v, want %d bytes each way", d, want)
		}
	})
}

func TestADeviceGetsOnlyWhatItsPartReads(t *testing.T) {
	gpu := FakeGPU(t, devicetest.Config{})
	rt := Open(t, tandem.Use(gpu))
	x, y, phi := array.New[float32](1000), array.New[float32](1000), array.New[float32](1000)
	Must(t, rt.Run(t.Context(), k.Saxpy(y, x, 2).Split(0.25)))
	if s := gpu.Stats(); s.BytesIn != 2*250*4 || s.BytesOut != 0 || s.PeakBytes != 2*250*4 {
		t.Errorf("a quarter of saxpy: %+v", s)
	}
	// Every item reads all of x, of which a quarter is there, and none reads phi.
	Must(t, rt.Run(t.Context(), k.Potential(phi, x).Split(0.25)))
	if s := gpu.Stats(); s.BytesIn != (2*250+750)*4 || s.LiveBytes != (250+1000+250)*4 {
		t.Errorf("then a quarter of potential: %+v", s)
	}
	Read(t, y.Slice(array.Span(200, 300)))
	if s := gpu.Stats(); s.BytesOut != 50*4 {
		t.Errorf("then a read across the cut: %+v", s)
	}
}

func TestASteadyStencilMovesOnlyTheRowsBesideTheCut(t *testing.T) {
	const n, rounds = 64, 20
	start := Tabulate(n*n, func(i int) float32 { return float32(i*i%17) / 3 })
	run := func(rt *tandem.Runtime, shares ...float64) (*tandem.Result, []float32) {
		u, v := array.Own(slices.Clone(start), n, n), array.Own(slices.Clone(start), n, n)
		step := tandem.Repeat(rounds/2, k.Heat(v, u), k.Heat(u, v)).Split(shares...)
		Must(t, rt.Run(t.Context(), step))
		return Measure(t, rt, step), Read(t, u)
	}
	_, want := run(Open(t, tandem.Serial()))
	OnEachMachine(t, func(t *testing.T, rt *tandem.Runtime) {
		r, got := run(rt, 0.4)
		if !slices.Equal(got, want) {
			t.Error("the split run differs from the serial one")
		}
		if d, halo := r.Devices[1], int64(rounds*(n-2)*4); !rt.Devices()[1].SharesHost && (d.BytesIn != halo || d.BytesOut > halo) {
			t.Errorf("moved %+v, want %d bytes each way", d, halo)
		}
	})
}

func TestThreeDimensionsAndNoIndex(t *testing.T) {
	OnEachMachine(t, func(t *testing.T, rt *tandem.Runtime) {
		cube, sum := array.New[int32](4, 5, 6), array.New[int32]()
		inner := cube.Slice(array.Span(1, 4), array.Span(1, 3), array.Span(2, 5))
		Must(t, rt.Run(t.Context(), k.Number(inner).Split(0.5)))
		Must(t, rt.Run(t.Context(), k.Total(sum, cube).Strategy(tandem.OnlyGPU)))
		WantElements(t, inner, Tabulate(18, func(at int) int32 { return int32(at/6*100 + at/3%2*10 + at%3) }))
		WantElements(t, sum, []int32{6*300 + 9*10 + 6*3})
		Must(t, rt.Run(t.Context(), k.Second(sum, array.From(UpTo(3))).Strategy(tandem.OnlyGPU)))
		WantElements(t, sum, []int32{1})
	})
}

func TestInterleavedPartsAreStillRight(t *testing.T) {
	const rows, cols = 700, 900
	OnEachMachine(t, func(t *testing.T, rt *tandem.Runtime) {
		m := array.New[int32](rows, cols)
		Must(t, rt.Run(t.Context(), k.FlatColumns(m, rows, cols).Over(cols).Split(0.2)))
		WantElements(t, m, Tabulate(rows*cols, func(at int) int32 { return int32(at/cols + at%cols) }))
	})
}

func TestFillAndCopyTakeAnyElement(t *testing.T) {
	type point struct{ x, y, z float32 }
	OnEachMachine(t, func(t *testing.T, rt *tandem.Runtime) {
		floats, copied, points := array.New[float64](3, 3), array.New[float64](3), array.New[point](3)
		shift := array.From(UpTo(5))
		Must(t, rt.Run(t.Context(), tandem.Seq(
			tandem.Fill(floats.Slice(array.Span(1, 3)), -1.5), tandem.Copy(copied, floats.Slice(array.All, array.Index(1))),
			tandem.Fill(points.Slice(array.Index(0)), point{1, 2, 3}), tandem.Copy(points.Slice(array.Index(2)), points.Slice(array.Index(0))),
			tandem.Copy(shift.Slice(array.Span(1, 5)), shift.Slice(array.Span(0, 4))),
		).Split(0.5)))
		WantElements(t, copied, []float64{0, -1.5, -1.5})
		WantElements(t, points, []point{{1, 2, 3}, {}, {1, 2, 3}})
		WantElements(t, shift, []int32{0, 0, 1, 2, 3})
	})
}

func TestADroppedSliceSurvivesItsCopy(t *testing.T) {
	const n = 1 << 18
	slow := func(t *testing.T) *tandem.Runtime {
		return Open(t, tandem.Use(FakeGPU(t, devicetest.Config{Delay: func(devicetest.Op) time.Duration { return 5 * time.Millisecond }})))
	}
	for name, opener := range map[string]func(*testing.T) *tandem.Runtime{"late": slow, "opencl": Machines[1].Open} {
		t.Run(name, func(t *testing.T) {
			rt, out := opener(t), array.New[int32](n)
			task := rt.Submit(t.Context(), k.AddInto(out, array.From(UpTo(n))).Split(1))
			for range 3 {
				runtime.GC()
				runtime.KeepAlive(slices.Repeat([]int32{-1}, n))
			}
			Must(t, task.Wait(t.Context()))
			WantElements(t, out, UpTo(n))
		})
	}
}

func TestHostAccessWaitsOnlyForWhatItNeeds(t *testing.T) {
	release := make(chan struct{})
	rt := Open(t, tandem.Use(FakeGPU(t, devicetest.Config{Fail: func(op devicetest.Op, _ int) error {
		if op == devicetest.Run {
			<-release
		}
		return nil
	}})))
	ctx, out := t.Context(), array.New[int32](100)
	task := rt.Submit(ctx, k.Count(out).Split(0.5))
	WantElements(t, out.Slice(array.Span(50, 100)), UpTo(100)[50:])
	Must(t, out.Set(ctx, -1, 99))

	brief, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
	defer cancel()
	if err := out.Write(brief, make([]int32, 100)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a write behind a stuck kernel returned %v", err)
	}
	close(release)
	Must(t, task.Wait(ctx))
	WantElements(t, out, append(UpTo(99), -1))
}

func TestLoopsAndHostSteps(t *testing.T) {
	OnEachMachine(t, func(t *testing.T, rt *tandem.Runtime) {
		x, rounds := array.From([]float32{0, 0}), 0
		ones := array.From([]float32{1, 1})
		reached := func(limit int) tandem.Step {
			return tandem.Until(limit, func(int) tandem.Step { return k.Saxpy(x, ones, 1) }, func(ctx context.Context, _ int) (bool, error) {
				rounds++
				v, err := x.At(ctx, 0)
				return v >= 5, err
			})
		}
		if r := Measure(t, rt, reached(2).Split(0.5)); !HasNote(r.Notes, "limit of 2") {
			t.Errorf("notes: %q", r.Notes)
		}
		r := Measure(t, rt, tandem.Seq(
			reached(1_000_000_000),
			tandem.Host(func(ctx context.Context) error { return ones.Set(ctx, 10, 0) }),
			tandem.Later(k.Saxpy(x, ones, 0), func(ctx context.Context) (tandem.Step, error) {
				v, err := x.At(ctx, 1)
				return k.Saxpy(x, ones, v), err
			}),
			tandem.For(1, 4, func(i int) tandem.Step { return k.Saxpy(x, ones, float32(i)) }),
		).Split(0.5))
		WantElements(t, x, []float32{5 + 50 + 60, 5 + 5 + 6})
		if rounds != 5 || len(r.Notes) != 0 {
			t.Errorf("%d rounds, notes %q", rounds, r.Notes)
		}
	})
}

func TestAReadThatInferenceFollowsIsNotNarrowedByAWrongDeclaration(t *testing.T) {
	source, err := tandem.ParseKernels(tandem.SourceFile{Name: "k.go", Text: `package k
//tandem:kernel
func previous(i int, y, x []int) {
	if i > 0 {
		y[i] = x[i-1]
	}
}`})
	Must(t, err)
	previous, err := source.Kernel("previous")
	Must(t, err)
	x, y := array.From(Tabulate(500, func(i int) int { return i + 1 })), array.New[int](500)
	rt := Open(t, append(Compiled(t), tandem.Devices(testenv.OpenCL(t)))...)
	Measure(t, rt, previous.Access("x", "read [id0]").Call(tandem.ArrayArg(y), tandem.ArrayArg(x)).Split(0.4))
	WantElements(t, y, Tabulate(500, func(i int) int { return i }))
}
