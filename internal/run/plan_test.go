package run_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/run"
	"github.com/tandemrt/tandem/internal/testenv"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

func TestPlanningAndProfilingChangeNoData(t *testing.T) {
	OnEachMachine(t, func(t *testing.T, rt *tandem.Runtime) {
		start := Tabulate(50_000, func(i int) float32 { return float32(i % 9) })
		x, y := array.From(slices.Clone(start)), array.From(slices.Clone(start))
		step := tandem.Repeat(3, k.Saxpy(y, x, 2), k.Saxpy(x, y, 2))
		_, err := rt.Plan(t.Context(), step)
		Must(t, err)
		for _, fraction := range []float64{0, 0.1, 1} {
			plan, err := rt.Profile(t.Context(), step, fraction)
			Must(t, err)
			if !(plan.RGC > 0) || math.IsInf(plan.RGC, 0) || (plan.RGD > 0) == rt.Devices()[1].SharesHost || plan.Predicted <= 0 {
				t.Errorf("fraction %v: %+v", fraction, plan)
			}
		}
		WantElements(t, x, start)
		WantElements(t, y, start)
	})
}

func TestModelsAreKeptBetweenRuntimes(t *testing.T) {
	home := t.TempDir()
	launches := func(n int) int {
		gpu := FakeGPU(t, devicetest.Config{})
		rt := Open(t, tandem.Use(gpu), tandem.Home(home))
		_, err := rt.Plan(t.Context(), k.Count(array.New[int32](n)))
		Must(t, err)
		Must(t, rt.Close())
		return gpu.Stats().Calls - 1 // the build
	}
	if cold, warm := launches(400_000), launches(400_008); cold == 0 || warm != 0 {
		t.Errorf("profiling took %d calls of the device at first, and then %d", cold, warm)
	}
}

func TestProfilingSkipsALoopThatMightNotEndOnTheDataSoFar(t *testing.T) {
	const n = 100_000
	rt, next, out := Open(t, FakeGPUs(t, 1)), array.New[int32](n), array.New[int32](n)
	r := Measure(t, rt, tandem.Seq(tandem.Fill(next, -1), k.Chase(out, next)))
	WantElements(t, out, UpTo(n))
	if !HasNote(r.Plan.Notes, "timed on the first of the work") || r.Devices[0].Items+r.Devices[1].Items != 2*n {
		t.Errorf("%+v, %+v", r.Plan, r.Devices)
	}
}

func TestASlowDeviceIsLeftIdle(t *testing.T) {
	gpu := FakeGPU(t, devicetest.Config{Delay: func(op devicetest.Op) time.Duration {
		if op == devicetest.Run {
			return 100 * time.Millisecond
		}
		return 0
	}})
	out := array.New[int32](20_000)
	r := Measure(t, Open(t, tandem.Use(gpu)), k.Count(out))
	if r.Plan.Strategy != tandem.OnlyCPU || r.Devices[1] != (tandem.Usage{ID: "test:0"}) {
		t.Errorf("%+v, %+v", r.Plan, r.Devices)
	}
	WantElements(t, out, UpTo(20_000))
}

func TestASmallGainIsNotWorthAnUnsteadySplit(t *testing.T) {
	for _, c := range []struct {
		gpuSeconds, jitter float64
		want               tandem.Strategy
	}{{900, 0, tandem.SPSingle}, {900, 0.2, tandem.OnlyCPU}, {100, 0.2, tandem.SPSingle}} {
		rt, call := Open(t, tandem.CPUs(1), FakeGPUs(t, 1)), k.Potential(array.New[float32](1<<16), array.New[float32](1<<16))
		Must(t, errors.Join((*run.Runtime)(rt).Assume(program.Unwrap(call), 0, 100, c.jitter), (*run.Runtime)(rt).Assume(program.Unwrap(call), 1, c.gpuSeconds, c.jitter)))
		plan, err := rt.Plan(t.Context(), call)
		if Must(t, err); plan.Strategy != c.want {
			t.Errorf("%+v: %v", c, plan)
		}
	}
}

// The slower device must get a few chunks of each call, so the quicker one gets very many.
func TestUnequalDevicesMakeADynamicLoopTooCostlyToSimulate(t *testing.T) {
	for gpuSeconds, tooCostly := range map[float64]bool{0.01: false, 0.1: true} {
		rt, call := Open(t, tandem.CPUs(1), FakeGPUs(t, 1)), k.Potential(array.New[float32](1<<16), array.New[float32](1<<16))
		Must(t, errors.Join((*run.Runtime)(rt).Assume(program.Unwrap(call), 0, 0.01, 0), (*run.Runtime)(rt).Assume(program.Unwrap(call), 1, gpuSeconds, 0)))
		plan, err := rt.Plan(t.Context(), tandem.Repeat(400, call))
		Must(t, err)
		dynamic := plan.Candidates[slices.IndexFunc(plan.Candidates, func(c tandem.Candidate) bool { return c.Strategy == tandem.DPPerf })]
		if strings.Contains(dynamic.Skipped, "repay simulating") != tooCostly {
			t.Errorf("with a call of %v s on the GPU: %+v", gpuSeconds, dynamic)
		}
	}
}

func TestKernelsFromSourceNeedACompilerOrADriver(t *testing.T) {
	source, err := tandem.ParseKernels(tandem.SourceFile{Name: "k.go", Text: "package k\n//tandem:kernel\nfunc twice(i int, a []int32) { a[i] *= 2 }\n"})
	Must(t, err)
	twice, err := source.Kernel("twice")
	Must(t, err)
	for name, opener := range map[string]func(*testing.T) *tandem.Runtime{
		"compiler": func(t *testing.T) *tandem.Runtime { return Open(t, Compiled(t)...) },
		"driver":   func(t *testing.T) *tandem.Runtime { return Open(t, tandem.Devices(testenv.OpenCL(t))) },
	} {
		t.Run(name, func(t *testing.T) {
			a := array.From(UpTo(3))
			Must(t, opener(t).Run(t.Context(), twice.Call(tandem.ArrayArg(a))))
			WantElements(t, a, []int32{0, 2, 4})
		})
	}
}

func TestALoopsBodyMustNotKeepState(t *testing.T) {
	rt, u, v := Open(t), array.New[int32](8), array.New[int32](8)
	by := 0
	for name, body := range map[string]func(int) tandem.Step{
		"swap":  func(int) tandem.Step { u, v = v, u; return k.AddInto(u, v) },
		"count": func(int) tandem.Step { by++; return k.SetEven(u, int32(by)) },
		"chain": func(int) tandem.Step { u, v = array.New[int32](8), u; return k.AddInto(u, v) },
	} {
		if err := rt.Run(t.Context(), tandem.For(0, 3, body)); !errors.Is(err, tandem.ErrInvalid) || !strings.Contains(err.Error(), "two different steps") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	sum := array.New[int32](8)
	Must(t, rt.Run(t.Context(), tandem.For(0, 2, func(int) tandem.Step {
		fresh := array.New[int32](8)
		return tandem.Seq(k.Count(fresh), k.AddInto(sum, fresh))
	})))
	WantElements(t, sum, Tabulate(8, func(i int) int32 { return int32(4 * i) }))
}

func TestAResultTellsItsRoundsAndPlan(t *testing.T) {
	x := array.New[float64](4)
	until := func(last int) tandem.Step {
		return tandem.Until(9, func(int) tandem.Step { return k.Halve(x) }, func(_ context.Context, round int) (bool, error) { return round == last, nil })
	}
	r := Measure(t, Open(t, FakeGPUs(t, 1)), tandem.Seq(until(2), tandem.Repeat(2, until(0)), until(20)).Split(0.25))
	if !slices.Equal(r.Rounds, []int{3, 9}) || !strings.Contains(r.String(), " for SK-Loop as sp-single (") || !strings.Contains(r.String(), "cpu 75%") {
		t.Errorf("got the rounds %v in %v", r.Rounds, r)
	}
}

func TestOnlyGPUTellsOfTasksForTheCPU(t *testing.T) {
	inGo := tandem.NewCodelet("plain", func(context.Context, struct{}) error { return nil })
	plan, err := Open(t, FakeGPUs(t, 1)).Plan(t.Context(), tandem.Seq(k.Count(array.New[int32](64)), inGo.Call(struct{}{})).Strategy(tandem.OnlyGPU))
	if Must(t, err); !HasNote(plan.Notes, "plain runs on the CPU") {
		t.Errorf("got the notes %q", plan.Notes)
	}
}

func TestOpenRefusesTheOptionsOfASimulation(t *testing.T) {
	_, err := tandem.Open(tandem.Nodes(4))
	WantError(t, err, "not for Open")
}

// The call is made anew each time, and so is checked and bound again.
func BenchmarkARepeatedSmallCall(b *testing.B) {
	for _, n := range []int{100, 20_000} {
		rt, x, y := Open(b, tandem.CPUs(1), FakeGPUs(b, 1)), array.New[float32](n), array.New[float32](n)
		b.Run(fmt.Sprint("plan/", n), func(b *testing.B) {
			for b.Loop() {
				if err := (*run.Runtime)(rt).Decide(b.Context(), program.Unwrap(k.Saxpy(y, x, 2))); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
