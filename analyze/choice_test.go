package analyze_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
	"github.com/tandemrt/tandem/partition"
)

// These tests plan for platforms, on which the right answer can be worked out by hand.

func planOn(t *testing.T, p *tandem.Platform, s tandem.Step) *tandem.Plan {
	t.Helper()
	plan, err := p.Plan(t.Context(), s)
	Must(t, err)
	return plan
}

func TestTheRatiosAndBetaAreGlindas(t *testing.T) {
	a, b := array.New[int32](Million), array.New[int32](Million)
	p := planOn(t, Pair(t, SlowLink, "shifted: {cpu: 1us/item, gpu: 0.25us/item}"), k.Shifted(a, b, 0))
	beta, _ := partition.Beta(partition.Ratios{RGC: 4, RGD: 0.8}, partition.PartialTransfer)
	if p.Strategy != tandem.SPSingle || !Near(p.RGC, 4) || !Near(p.RGD, 0.8) || !Near(p.Beta, beta) {
		t.Errorf("want β = %v: %+v", beta, p)
	}
	// Glinda's copies do not overlap the kernel. Ours do, which lets the GPU take more.
	if p.Slices < 2 || p.Shares[0].Fraction < beta+0.05 || p.Predicted.Seconds() > 0.75*(1-beta) {
		t.Errorf("%+v", p)
	}
}

func TestTheChoiceOfHardware(t *testing.T) {
	a, b, few := array.New[int32](Million), array.New[int32](Million), array.New[int32](300)
	once := k.Shifted(a, b, 0)
	costs := func(gpu string) string {
		return fmt.Sprintf("shifted: &c {cpu: 1us/item, gpu: %s}, count: *c, lastWins: *c", gpu)
	}
	const crawling, quick = "to_gpu: 0.02MB/s, to_host: 0.02MB/s", "to_gpu: 1TB/s, to_host: 1TB/s"
	for name, test := range map[string]struct {
		platform *tandem.Platform
		step     tandem.Step
		want     tandem.Strategy
		reason   string
	}{
		"no accelerator":           {PlatformOf(t, "cpu: {workers: 2}\ncosts: {shifted: {cpu: 1s}}"), once, tandem.OnlyCPU, "no accelerator"},
		"a slow link":              {Pair(t, crawling, costs("20ns/item")), once, tandem.OnlyCPU, "with its copies"},
		"which a loop repays":      {Pair(t, crawling, costs("100ns/item")), tandem.Repeat(Million, once), tandem.SPSingle, "for only-gpu"},
		"a slow launch":            {Pair(t, quick, costs("2s + 20ns/item")), once, tandem.OnlyCPU, "for only-gpu"},
		"far quicker":              {Pair(t, quick, costs("5ns/item")), once, tandem.OnlyGPU, "under 2%"},
		"too few items to share":   {Pair(t, quick, costs("0.5us/item")), k.Count(few), tandem.OnlyGPU, "256 items"},
		"dependent items":          {Pair(t, quick, costs("5ns/item")), k.LastWins(a), tandem.OnlyCPU, "no call would run"},
		"several kernels together": {Pair(t, quick, costs("0.5us/item")), tandem.Seq(k.Count(b), once), tandem.SPUnified, "together"},
		"no cost for the CPU":      {Pair(t, quick, "shifted: {gpu: 1s}"), once, tandem.OnlyGPU, "CPU can run no call"},
	} {
		if p := planOn(t, test.platform, test.step); p.Strategy != test.want || !strings.Contains(p.Reason, test.reason) {
			t.Errorf("%s: want %s because of %q: %+v", name, test.want, test.reason, p)
		}
	}
}

func TestUnequalAcceleratorsGetUnequalShares(t *testing.T) {
	p := planOn(t, PlatformOf(t, `
cpu: {workers: 2}
gpus: [{name: big, memory: shared}, {name: small, memory: shared}]
costs: {count: {cpu: 2us/item, big: 0.2us/item, small: 0.25us/item}}`), k.Count(array.New[int32](Million)))
	if !Near(p.Shares[0].Fraction, 0.5) || !Near(p.Shares[1].Fraction, 0.4) || !Near(p.Predicted.Seconds(), 0.1) {
		t.Errorf("%+v", p)
	}
}

func TestEachKernelMayHaveItsOwnSplit(t *testing.T) {
	a := array.New[int32](Million)
	p := planOn(t, Pair(t, "memory: shared", "count: {cpu: 1us/item, gpu: 9us/item}, setEven: {cpu: 9us/item, gpu: 1us/item}"),
		tandem.Repeat(10, k.Count(a), tandem.Host(func(context.Context) error { return nil }), k.SetEven(a, 1), tandem.Host(func(context.Context) error { return nil })))
	if p.Strategy != tandem.SPVaried || !Near(p.Varied["setEven"][0].Fraction, 0.9) || !Near(p.Predicted.Seconds(), 18) || p.HostSyncs != 20 {
		t.Errorf("%+v", p)
	}
}

func TestEachPhaseMayHaveItsOwnStrategy(t *testing.T) {
	a := array.New[int32](Million)
	platform := Pair(t, SlowLink, "addInto: {cpu: 50ns/item, gpu: 0.1ns/item}")
	onHost := tandem.Seq(k.AddInto(a, a), tandem.Sync(a), tandem.Fill(a, 1).On("cpu"))
	// The same kernel: its data stays on the GPU in one loop, and must travel each round in the other.
	program := tandem.Seq(tandem.Repeat(100, k.AddInto(a, a)), tandem.Repeat(100, onHost))
	p := planOn(t, platform, program)
	if len(p.Phases) != 2 || p.Phases[0].Strategy != tandem.OnlyGPU || p.Phases[1].Strategy == tandem.OnlyGPU {
		t.Fatalf("%+v", p)
	}
	if r := Simulate(t, platform, program); !Near(r.Time.Seconds(), p.Predicted.Seconds()) {
		t.Errorf("it took %v, where %v was predicted", r.Time, p.Predicted)
	}
}

func TestUnevenWorkIsCutByWork(t *testing.T) {
	// The first tenth of the items has half of the cost.
	platform := Pair(t, "memory: shared", "count: {cpu: 1us/item, gpu: 1us/item, along: [9, 1, 1, 1, 1, 1, 1, 1, 1, 1]}")
	r := Simulate(t, platform, k.Count(array.New[int32](Million)).Strategy(tandem.SPSingle))
	if !Near(r.Time.Seconds(), 0.5) || !Near(float64(r.Devices[1].Items), Million/10) {
		t.Errorf("%v, %+v", r.Time, r.Devices)
	}
}

func TestATriangularLoopIsCutByWork(t *testing.T) {
	source, err := tandem.ParseKernels(tandem.SourceFile{Name: "k.go", Text: `package k
//tandem:kernel
func prefix(i int, out, in []float32) {
	for j := 0; j < i; j++ {
		out[i] += in[j]
	}
}`})
	Must(t, err)
	prefix, err := source.Kernel("prefix")
	Must(t, err)
	const n = 100_000
	step := prefix.Call(tandem.ArrayArg(array.New[float32](n)), tandem.ArrayArg(array.New[float32](n)))
	r := Simulate(t, Pair(t, "memory: shared", "prefix: {cpu: 1ns/op, gpu: 1ns/op}"), step.Strategy(tandem.SPSingle))
	if !Near(float64(r.Devices[1].Items), n/math.Sqrt2) {
		t.Errorf("%+v", r.Devices)
	}
}

func TestDataThatDoesNotFitIsStreamed(t *testing.T) {
	r := Simulate(t, Pair(t, "memory: 1MB, "+SlowLink, "addInto: {cpu: 1ms/item, gpu: 0.2us/item}"), k.AddInto(array.New[int32](Million), array.New[int32](Million)))
	// Two arrays go in while the kernel runs and one comes out.
	if r.Plan.Strategy != tandem.OnlyGPU || r.Devices[1].Tasks < 24 || r.Time.Seconds() > 0.33 || !HasNote(r.Plan.Notes, "cannot hold all") {
		t.Errorf("%v, %+v, %+v", r.Time, r.Devices, r.Plan)
	}
}

func TestAMillionRoundsAreNotUnrolled(t *testing.T) {
	a, built := array.New[int32](Million), 0
	p := planOn(t, Pair(t, SlowLink, "setEven: {cpu: 1us/item, gpu: 1us/item}"), tandem.For(0, Million, func(i int) tandem.Step {
		built++
		return k.SetEven(a, int32(i))
	}))
	if built > 20 || !Near(p.Predicted.Seconds(), Million/2) {
		t.Errorf("%d rounds were built for %+v", built, p)
	}
}

func TestSavingEnergyMayLeaveADeviceIdle(t *testing.T) {
	platform := PlatformOf(t, `
cpu: {workers: 1, idle_power: 1W, busy_power: 100W}
gpus: [{memory: shared, idle_power: 1W, busy_power: 10W}]
costs: {count: &c {cpu: 1us/item, gpu: 1us/item}, task: {cpu: 1s, gpu: 1s}}`)
	tiles := array.New[int32](10).Tiled(1)
	for name, step := range map[string]tandem.Step{
		"a call": k.Count(array.New[int32](10 * Million)),
		"tasks":  tandem.For(0, 10, func(i int) tandem.Step { return WriteSketch("task", tiles.Tile(i)) }),
	} {
		quick, frugal := Simulate(t, platform, step), Simulate(t, platform, step, tandem.Minimize(tandem.Energy))
		if !Near(quick.Time.Seconds(), 5) || !Near(quick.Joules, 550) || !Near(frugal.Time.Seconds(), 10) || !Near(frugal.Joules, 110) {
			t.Errorf("%s: %v and %v J, against %v and %v J", name, quick.Time, quick.Joules, frugal.Time, frugal.Joules)
		}
	}
	_, err := Pair(t, SlowLink, "").Plan(t.Context(), tandem.Seq(), tandem.Minimize(tandem.Energy))
	WantError(t, err, "idle_power")
}

func TestAStrategyThatDoesNotFitListsThoseThatDo(t *testing.T) {
	a := array.New[int32](100)
	platform := Pair(t, SlowLink, "count: &c {cpu: 1s}, setEven: *c, task: *c")
	for strategy, test := range map[tandem.Strategy]struct {
		step tandem.Step
		want string
	}{
		tandem.SPSingle:  {tandem.Seq(k.Count(a), k.SetEven(a, 1)), "auto, only-cpu, only-gpu, sp-unified, sp-varied, dp-dep, dp-perf"},
		tandem.SPVaried:  {k.Count(a), "auto, only-cpu, only-gpu, sp-single, sp-unified, dp-dep, dp-perf"},
		tandem.SPUnified: {WriteSketch("task", a), "auto, only-cpu, only-gpu, dp-dep, dp-perf"},
	} {
		_, err := platform.Plan(t.Context(), test.step.Strategy(strategy))
		WantError(t, err, string(strategy), "those that fit are "+test.want)
	}
}

func TestTheOracleFindsWhatAMisledPlannerMisses(t *testing.T) {
	platform := Pair(t, "memory: shared", "count: {cpu: 1us/item, gpu: 1us/item}")
	c, err := platform.Compare(t.Context(), k.Count(array.New[int32](Million)), tandem.Slowdown("gpu:0", 4))
	Must(t, err)
	tried := func(s tandem.Strategy) bool {
		return slices.ContainsFunc(c.Forced, func(c tandem.Contender) bool { return c.Strategy == s && c.Split == nil })
	}
	if !Near(c.Chosen.Time.Seconds(), 2) || !Near(c.Best.Time.Seconds(), 0.8) || !Near(c.Best.Split[0], 0.2) || !tried(tandem.DPDep) || !tried(tandem.OnlyGPU) {
		t.Errorf("%+v", c)
	}
}

func TestOneSideOfAStencilMayGetARoundAhead(t *testing.T) {
	// Each side takes 1 s a round, give or take 30%. In step, a round would take 1.17 s.
	p := PlatformOf(t, "cpu: {workers: 1}\ngpus: [{to_gpu: 1000GB/s, to_host: 1000GB/s}]\ncosts: {heat: {cpu: 2us/item, gpu: 2us/item}}")
	u, v := array.New[float32](1000, 1000), array.New[float32](1000, 1000)
	const rounds = 1000
	r, err := p.Simulate(t.Context(), tandem.Repeat(rounds/2, k.Heat(v, u), k.Heat(u, v)).Split(0.5), tandem.Noise(0.3))
	if Must(t, err); r.Time.Seconds() > 1.12*rounds {
		t.Errorf("%d rounds took %v", rounds, r.Time)
	}
}
