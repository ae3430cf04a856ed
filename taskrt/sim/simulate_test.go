package sim_test

import (
	"context"
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/testenv"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
	"github.com/tandemrt/tandem/sched"
)

func TestSimulatedTimesAreThoseOfTheModel(t *testing.T) {
	// Each array takes a second over a link.
	const base = "cpu: {workers: 2}\noverhead: {task: 0, wake: 0}\ncosts: {f: {cpu: 3s, gpu: 2s}}\n" +
		"gpus: [{name: g, count: 2, to_gpu: 1MB/s, to_host: 1MB/s, latency: 0.1s, memory: 3MB}]\n"
	a, b, c, d := array.New[byte](Million), array.New[byte](Million), array.New[byte](Million), array.New[byte](Million)
	f := func(on string, arrays ...array.Any) tandem.Step { return WriteSketch("f", arrays...).On(on) }
	for name, test := range map[string]struct {
		more    string
		steps   []tandem.Step
		seconds float64
	}{
		"workers run side by side":       {"", []tandem.Step{f("cpu", a), f("cpu", b), f("cpu", c)}, 6},
		"a chain waits":                  {"", []tandem.Step{f("cpu", a), f("cpu", b, a)}, 6},
		"copies have a latency":          {"", []tandem.Step{f("g:0", a), tandem.Sync(a)}, 1.1 + 2 + 1.1},
		"data stays where it is":         {"", []tandem.Step{f("g:0", a), f("g:0", a)}, 1.1 + 4},
		"copies overlap kernels":         {"", []tandem.Step{f("g:0", a), f("g:0", b)}, 1.1 + 4},
		"links are apart":                {"", []tandem.Step{f("g:0", a), f("g:1", b)}, 1.1 + 2},
		"unless they share a bus":        {"bus: 1MB/s", []tandem.Step{f("g:0", a), f("g:1", b)}, 2.1 + 2},
		"GPUs trade through the host":    {"", []tandem.Step{f("g:0", a), f("g:1", a)}, 1.1 + 2 + 2.2 + 2},
		"or directly":                    {"peer: {bandwidth: 2MB/s}", []tandem.Step{f("g:0", a), f("g:1", a)}, 1.1 + 2 + 0.5 + 2},
		"which may load the bus twice":   {"bus: 1MB/s\npeer: {bandwidth: 2MB/s, bus: twice}", []tandem.Step{f("g:0", a), f("g:1", a)}, 1.1 + 2 + 2 + 2},
		"a full memory writes back":      {"", []tandem.Step{f("g:0", a), f("g:0", b, a), f("g:0", c, b), f("g:0", d, c)}, 4*(1.1+2) + 1.1},
		"the host waits for all earlier": {"", []tandem.Step{f("cpu", a), tandem.Host(func(context.Context) error { panic("called") }), f("cpu", b)}, 6},
	} {
		r := Simulate(t, PlatformOf(t, base+test.more), tandem.Seq(test.steps...))
		if math.Abs(r.Time.Seconds()-test.seconds) > 1e-3 || r.Bounds.Mixed > r.Time {
			t.Errorf("%s: got %v with a bound of %v, want %v s", name, r.Time, r.Bounds.Mixed, test.seconds)
		}
	}
	loaded := PlatformOf(t, strings.Replace(base, "workers: 2", "workers: 2, copy_load: 0.5", 1))
	if r := Simulate(t, loaded, tandem.Seq(f("cpu", a), tandem.Prefetch("g:0", b))); !Near(r.Time.Seconds(), 3.5) {
		t.Errorf("with copies that slow the CPU: %v", r.Time)
	}
	// The GPU's kernel lasts from 1.1 s to 3.1 s, in which the CPU gets 1 s of its 3 done.
	crowded := PlatformOf(t, strings.Replace(base, "cpu: 3s", "crowding: {cpu: 1}, cpu: 3s", 1))
	if r := Simulate(t, crowded, tandem.Seq(f("cpu", a), f("g:0", b))); !Near(r.Time.Seconds(), 4) {
		t.Errorf("with a GPU that slows the CPU: %v", r.Time)
	}
	_, err := PlatformOf(t, base).Simulate(t.Context(), f("g:0", a, b, c, d))
	if WantError(t, err, "4000000 bytes", "3000000"); !errors.Is(err, tandem.ErrInvalid) {
		t.Errorf("%v is not bad input", err)
	}
}

func TestASimulationMovesWhatALiveRunDoes(t *testing.T) {
	program := func() tandem.Step {
		u, v := array.New[float32](64, 64), array.New[float32](64, 64)
		return tandem.Seq(tandem.Repeat(10, k.Heat(v, u), k.Heat(u, v)), tandem.Sync(u)).Split(0.25, 0.5)
	}
	live := Measure(t, Open(t, tandem.CPUs(1), FakeGPUs(t, 2)), program())
	virtual := Simulate(t, PlatformOf(t, "cpu: {workers: 1}\ngpus: [{count: 2, to_gpu: 1GB/s, to_host: 1GB/s}]\ncosts: {heat: {cpu: 1us, gpu: 1us}}"), program())
	for d, want := range live.Devices {
		if got := virtual.Devices[d]; got.Items != want.Items || got.BytesIn != want.BytesIn || got.BytesOut != want.BytesOut {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestEveryPolicyIsSimulatedRepeatablyAndAboveTheBound(t *testing.T) {
	for _, policy := range sched.Names() {
		run := func(seed uint64) *tandem.Result {
			r := Simulate(t, Mirage(t), CholeskySketch(7), tandem.Scheduler(policy), tandem.Noise(0.05), tandem.Seed(seed), tandem.DeviceMemory(40e6))
			r.Setup, r.Planning = 0, 0
			return r
		}
		r, tasks := run(1), int64(0)
		for _, u := range r.Devices {
			tasks += u.Tasks
		}
		if !reflect.DeepEqual(r, run(1)) || r.Time == run(2).Time || r.Time < r.Bounds.Mixed || tasks != 84 || r.Plan.Scheduler != policy {
			t.Errorf("%s: %+v", policy, r)
		}
	}
}

// sizes is a policy that samples the live heap.
type sizes struct {
	sched.Policy
	pushes *int
	heap   *[]uint64
}

func (s sizes) Push(now time.Duration, t sched.Task, from int) int {
	if *s.pushes++; *s.pushes%20_000 == 0 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		*s.heap = append(*s.heap, stats.HeapAlloc)
	}
	return s.Policy.Push(now, t, from)
}

func TestASimulationAllocatesNoArrayAndForgetsEndedTasks(t *testing.T) {
	SkipIfShort(t)
	tiles := array.New[float64](1 << 40).Tiled(1 << 37)
	step := tandem.For(0, 80_000, func(i int) tandem.Step { return WriteSketch("f", tiles.Tile(i%8), tiles.Tile((i+3)%8)) })
	var heap []uint64
	lws, err := sched.Parse("lws")
	Must(t, err)
	Simulate(t, PlatformOf(t, "cpu: {workers: 2}\ncosts: {f: {cpu: 1ms}}"), step,
		tandem.SchedulerWith("sizes", func(m sched.Machine) sched.Policy { return sizes{lws(m), new(0), &heap} }))
	if n := len(heap); n < 4 || heap[n-1] > heap[n-3]+2<<20 {
		t.Errorf("the heap grew: %v", heap)
	}
}

func TestBounds(t *testing.T) {
	platform := PlatformOf(t, "cpu: {workers: 2}\ngpus: [{memory: shared}]\ncosts: {f: {cpu: 4s, gpu: 1s}, g: {cpu: 1s, gpu: 2s}}")
	tiles := array.New[byte](32).Tiled(1)
	many := func(name string, from, to int, tile func(int) int) tandem.Step {
		return tandem.For(from, to, func(i int) tandem.Step { return WriteSketch(name, tiles.Tile(tile(i))) })
	}
	apart, same := func(i int) int { return i }, func(int) int { return 31 }
	for name, test := range map[string]struct {
		step              tandem.Step
		area, path, mixed float64
	}{
		"independent tasks":  {many("f", 0, 12, apart), 8, 1, 8},
		"a chain":            {many("f", 0, 12, same), 8, 12, 12},
		"each on its better": {tandem.Seq(many("f", 0, 4, apart), many("g", 4, 12, apart)), 4, 1, 4},
		// The chain needs the GPU, which the area would rather give to the others.
		"both at once": {tandem.Seq(many("g", 0, 6, same), many("g", 0, 12, apart)), 7.2, 6, 7.2},
	} {
		b := Simulate(t, platform, test.step).Bounds
		if !Near(b.Area.Seconds(), test.area) || !Near(b.CriticalPath.Seconds(), test.path) || !Near(b.Mixed.Seconds(), test.mixed) {
			t.Errorf("%s: %+v", name, b)
		}
	}
	// Here the area gives the CPUs what the critical path cannot spare.
	if b := Simulate(t, Mirage(t), CholeskySketch(8)).Bounds; b.Mixed.Seconds() < 1.005*max(b.Area, b.CriticalPath).Seconds() {
		t.Errorf("%+v", b)
	}
}

func TestLPSolveAgreesWithTheBound(t *testing.T) {
	solver, err := exec.LookPath("lp_solve")
	if err != nil {
		testenv.Missing(t, "%v", err)
	}
	b, text := Simulate(t, Mirage(t), CholeskySketch(8)).Bounds, new(strings.Builder)
	Must(t, b.WriteLP(text))
	cmd := exec.CommandContext(t.Context(), solver, "-S3")
	cmd.Stdin = strings.NewReader(text.String())
	out, err := cmd.CombinedOutput()
	found := regexp.MustCompile(`objective function: (\S+)`).FindSubmatch(out)
	if err != nil || found == nil {
		t.Fatalf("%v: %s", err, out)
	}
	if ms, _ := strconv.ParseFloat(string(found[1]), 64); math.Abs(ms/1e3/b.Mixed.Seconds()-1) > 1e-6 {
		t.Errorf("lp_solve has %v ms, and we have %v", ms, b.Mixed)
	}
}

func TestBoundsOfALiveRun(t *testing.T) {
	rt, tiles := Open(t, tandem.CPUs(4)), array.New[int32](4).Tiled(1)
	nap := tandem.NewCodelet("nap", func(context.Context, struct{ a InOut }) error { time.Sleep(time.Millisecond); return nil })
	stop := rt.RecordBounds()
	Must(t, rt.Run(t.Context(), tandem.For(0, 12, func(i int) tandem.Step {
		return nap.Call(struct{ a InOut }{tandem.Write(tiles.Tile(i % 2))})
	})))
	b, err := stop()
	Must(t, err)
	// There are two chains of six, on four workers.
	if b.CriticalPath < 6*time.Millisecond || !Near(b.CriticalPath.Seconds(), 2*b.Area.Seconds()) {
		t.Errorf("%+v", b)
	}
}

func TestAnExportedPlatformReadsBackAndLeavesTheArraysAlone(t *testing.T) {
	SkipIfShort(t)
	rt, path := Open(t, FakeGPUs(t, 1)), filepath.Join(t.TempDir(), "here.yaml")
	a, m := array.From(UpTo(50_000)), array.New[int32](4, 4)
	step := tandem.Seq(k.AddInto(a, a), Raise.Call(RaiseArgs{Dst: tandem.Write(m), By: 1}))
	exported, err := rt.Platform(t.Context(), step)
	Must(t, err)
	Must(t, exported.Save(path))
	WantElements(t, a, UpTo(50_000))
	loaded, err := tandem.LoadPlatform(path)
	Must(t, err)
	for _, side := range []tandem.Strategy{tandem.OnlyCPU, tandem.OnlyGPU} {
		want, got := Simulate(t, exported, step.Strategy(side)), Simulate(t, loaded, step.Strategy(side))
		if text, _ := os.ReadFile(path); math.Abs(got.Time.Seconds()/want.Time.Seconds()-1) > 0.1 || (got.Devices[0].Tasks == 0) != (side == tandem.OnlyGPU) {
			t.Errorf("%s: got %+v, want %+v from\n%s", side, got, want, text)
		}
	}
}

func TestEveryBundledPlatformCanEstimateAKernel(t *testing.T) {
	for _, name := range tandem.Platforms() {
		p, err := tandem.LoadPlatform(name)
		Must(t, err)
		x := array.New[float32](1 << 16)
		if r := Simulate(t, p, k.Potential(array.New[float32](1<<16), x)); r.Plan.Strategy == tandem.OnlyCPU || p.Name() != name {
			t.Errorf("%s: %+v", name, r.Plan)
		}
	}
	_, err := tandem.LoadPlatform("mirrage")
	WantError(t, err, `did you mean "mirage"`)
	_, err = PlatformOf(t, "cpu: {workers: 1}\n\ncosts:\n  f: {cpu: 1s}").Simulate(t.Context(), k.Count(array.New[int32](9)))
	WantError(t, err, "p.yaml:4", "no device can run count")
	_, err = PlatformOf(t, "cpu: {workers: 1}\ncosts: {cound: {cpu: 1ms}}").Simulate(t.Context(), k.Count(array.New[int32](8)))
	WantError(t, err, `the costs have "cound"`)
}

func TestALoopWhoseRangeGrowsUploadsEachElementOnce(t *testing.T) {
	const n, rounds = 20_000_000, 400
	x, y := array.New[float32](n), array.New[float32](n)
	loop := tandem.For(1, rounds+1, func(i int) tandem.Step {
		part := array.Span(0, i*(n/rounds))
		return k.Saxpy(y.Slice(part), x.Slice(part), 2)
	})
	laptop, err := tandem.LoadPlatform("laptop")
	Must(t, err)
	r := Simulate(t, laptop, tandem.Seq(loop, tandem.Sync(y)).Strategy(tandem.OnlyGPU))
	if r.Devices[1].BytesIn != 2*4*n || math.Abs(r.Plan.Predicted.Seconds()/r.Time.Seconds()-1) > 0.1 {
		t.Errorf("%v, predicted as %v: %+v", r.Time, r.Plan.Predicted, r.Devices)
	}
}
