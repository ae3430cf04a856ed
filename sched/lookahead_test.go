package sched_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices/devicetest"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

func sirocco(t testing.TB) *tandem.Platform {
	p, err := tandem.LoadPlatform("sirocco")
	Must(t, err)
	return p
}

func TestLookaheadBeatsDmdas(t *testing.T) {
	SkipIfShort(t)
	graph := CholeskySketch(10)
	host := tandem.Host(func(context.Context) error { return nil })
	for name, c := range map[string]struct {
		step    tandem.Step
		options []tandem.Option
		limit   float64
	}{
		"with true models":        {graph, nil, 0.8},
		"with noise":              {graph, []tandem.Option{tandem.Noise(0.1)}, 0.85},
		"with slow cores":         {graph, []tandem.Option{tandem.Slowdown("cpu", 3)}, 0.85},
		"with a slow accelerator": {graph, []tandem.Option{tandem.Slowdown(sirocco(t).Devices()[1].ID, 5)}, 0.85},
		"short of memory":         {graph, []tandem.Option{tandem.DeviceMemory(80e6)}, 1},
		"through a small window":  {graph, []tandem.Option{tandem.Throttle(tandem.Limits{Tasks: 100})}, 0.95},
		"with a wait in between":  {tandem.Seq(graph, host, graph), nil, 0.8},
	} {
		planned := Simulate(t, sirocco(t), c.step, append(c.options, tandem.Scheduler("lookahead"))...)
		usual := Simulate(t, sirocco(t), c.step, append(c.options, tandem.Scheduler("dmdas"))...)
		if ratio := planned.Time.Seconds() / usual.Time.Seconds(); ratio > c.limit || usual.Planning != 0 {
			t.Errorf("%s: %v against %v, which spent %v on plans", name, planned.Time, usual.Time, usual.Planning)
		}
	}
}

const briefTasks = `
cpu: {workers: 4}
gpus: [{memory: 1GB, to_gpu: 1TB/s, to_host: 1TB/s}]
costs: {potrf: {cpu: 5us}, trsm: {cpu: 9us, gpu: 4us}, syrk: {cpu: 9us, gpu: 2us}, gemm: {cpu: 18us, gpu: 3us}}
`

func TestLookaheadIsDmdasWhereItCannotAffordAPlan(t *testing.T) {
	for spec, p := range map[string]*tandem.Platform{"lookahead": PlatformOf(t, briefTasks), "lookahead:effort=0": Mirage(t)} {
		got, want := Simulate(t, p, CholeskySketch(8), tandem.Scheduler(spec)), Simulate(t, p, CholeskySketch(8), tandem.Scheduler("dmdas"))
		if got.Time != want.Time || got.Planning != 0 {
			t.Errorf("%s took %v and planned for %v; dmdas took %v", spec, got.Time, got.Planning, want.Time)
		}
	}
}

func TestTheAnalyzerPicksLookaheadWhereItWins(t *testing.T) {
	SkipIfShort(t)
	a := array.New[float32](960, 960)
	for name, c := range map[string]struct {
		platform *tandem.Platform
		step     tandem.Step
		want     string
	}{
		"a graph":                 {sirocco(t), CholeskySketch(10), "lookahead"},
		"too large to simulate":   {sirocco(t), CholeskySketch(32), "lookahead"},
		"a chain":                 {sirocco(t), tandem.Seq(WriteSketch("gemm", a), WriteSketch("syrk", a)), "dmdas"},
		"brief tasks":             {PlatformOf(t, briefTasks), CholeskySketch(10), "dmdas"},
		"very many of brief ones": {PlatformOf(t, briefTasks), CholeskySketch(32), "dmdas"},
	} {
		plan, err := c.platform.Plan(t.Context(), c.step)
		if Must(t, err); plan.Scheduler != c.want {
			t.Errorf("%s: got %s, as %s", name, plan.Scheduler, plan.Reason)
		}
	}
	chosen, usual := Simulate(t, sirocco(t), CholeskySketch(10)), Simulate(t, sirocco(t), CholeskySketch(10), tandem.Scheduler("dmdas"))
	if chosen.Time > usual.Time*8/10 {
		t.Errorf("the choice took %v, and dmdas %v", chosen.Time, usual.Time)
	}
}

type blendArgs struct {
	dst    InOut
	src    tandem.In[int32]
	factor int32
}

// blend is k.Mix as a task.
var blend = tandem.NewCodelet("blend", func(_ context.Context, a blendArgs) error {
	dst, src := a.dst.Grid(), a.src.Grid()
	for i := range dst.Rows() {
		for j := range dst.Row(i) {
			dst.Row(i)[j] = dst.Row(i)[j]*a.factor + src.Row(i)[j] + int32(i-j)
		}
	}
	return nil
}).WithKernels("kernel", func(a blendArgs) tandem.Step { return k.Mix(a.dst.Array(), a.src.Array(), a.factor) })

// randomGraph returns tasks of one shape, so that they soon have a model, on views that overlap.
func randomGraph(p *RandomProgram) (tandem.Step, func()) {
	const size = 4
	var steps []tandem.Step
	var serial []func()
	for range 24 {
		d, s, factor := p.Window(size, size), p.Window(size, size), p.Int32N(5)
		if &d.Plain[len(d.Plain)-1] == &s.Plain[len(s.Plain)-1] {
			continue // they are of one array
		}
		steps = append(steps, blend.Call(blendArgs{tandem.Write(d.View), tandem.Read(s.View), factor}))
		serial = append(serial, func() { d.Each(func(i, j int) { *d.At(i, j) = *d.At(i, j)*factor + *s.At(i, j) + int32(i-j) }) })
	}
	return tandem.Seq(steps...), func() {
		for _, do := range serial {
			do()
		}
	}
}

// calibrate runs random graphs until the policy plans them, which it can once it has models.
func calibrate(t *testing.T, rt *tandem.Runtime) {
	t.Helper()
	p := NewRandomProgram(t, rt, 0)
	for range 20 {
		for _, d := range rt.Devices() {
			step, _ := randomGraph(p)
			Must(t, rt.Run(t.Context(), step.On(d.ID)))
		}
		step, _ := randomGraph(p)
		r, err := rt.Measure(t.Context(), step)
		if Must(t, err); r.Planning > 0 {
			return
		}
	}
	t.Fatal("no plan was made")
}

func TestPlannedGraphsGiveTheSerialResult(t *testing.T) {
	// The speed of this device jumps, so that its model is always wrong.
	var slow atomic.Bool
	fickle := devicetest.Config{ID: "test:2", Peers: true, Delay: func(op devicetest.Op) time.Duration {
		if rand.IntN(40) == 0 {
			slow.Store(!slow.Load())
		}
		if op == devicetest.Run && slow.Load() {
			return 200 * time.Microsecond
		}
		return 0
	}}
	for name, options := range map[string][]tandem.Option{
		"roomy":           nil,
		"short of memory": {tandem.DeviceMemory(Side * Side * 4), tandem.Throttle(tandem.Limits{Tasks: 16})},
	} {
		t.Run(name, func(t *testing.T) {
			rt := Open(t, append(options, tandem.CPUs(1), tandem.Scheduler(EagerPlanner), tandem.Use(Jittery(t, "test:0"), Jittery(t, "test:1"), FakeGPU(t, fickle)))...)
			calibrate(t, rt)
			for seed := range uint64(Cases(3)) {
				t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { runGraphs(NewRandomProgram(t, rt, seed), func() {}) })
			}
		})
	}
}

// runGraphs binds a third of the graphs to an accelerator: such short tasks would all stay on the CPU.
func runGraphs(p *RandomProgram, between func()) {
	for all := p.Rt.Devices(); p.IntN(12) > 0; {
		step, serial := randomGraph(p)
		if p.IntN(3) == 0 {
			step = step.On(all[1+p.IntN(len(all)-1)].ID)
		}
		p.Rt.Submit(p.T.Context(), step)
		between()
		if serial(); p.IntN(4) == 0 {
			p.HostAccess()
		}
	}
	Must(p.T, p.Rt.Wait(p.T.Context()))
	for _, w := range p.Wholes {
		WantElements(p.T, w.View, w.Plain)
		w.View.Free()
	}
}

func TestAPlanSurvivesAFailingDevice(t *testing.T) {
	injected, right, failed := errors.New("injected"), 0, 0
	var countdown atomic.Int64
	var inKernel atomic.Bool
	rt := Open(t, tandem.Scheduler(EagerPlanner), tandem.Use(Jittery(t, "test:0"), FakeGPU(t, devicetest.Config{ID: "test:1", Fail: func(op devicetest.Op, _ int) error {
		if (op == devicetest.Run) == inKernel.Load() && countdown.Add(-1) == 0 {
			return injected
		}
		return nil
	}})))
	calibrate(t, rt)
	for seed := range uint64(20) {
		p := NewRandomProgram(t, rt, seed)
		var steps []tandem.Step
		for _, device := range []string{"test:0", "test:1", "cpu"} {
			step, serial := randomGraph(p)
			steps = append(steps, step.On(device))
			serial()
		}
		inKernel.Store(seed%2 == 0)
		countdown.Store(int64(1 + seed/2))
		err := rt.Run(t.Context(), tandem.Seq(steps...))
		countdown.Store(0)
		if err != nil && !errors.Is(err, injected) {
			t.Fatalf("seed %d: %v", seed, err)
		}
		// Whatever can be read must be right.
		for _, w := range p.Wholes {
			if _, readErr := w.View.Read(t.Context()); readErr == nil {
				WantElements(t, w.View, w.Plain)
				right++
			} else if failed++; err == nil {
				t.Errorf("seed %d: the run hid %v", seed, readErr)
			}
			w.View.Free()
		}
	}
	if right == 0 || failed == 0 {
		t.Errorf("%d arrays were right, and %d spoiled", right, failed)
	}
}

func TestAPoolMayChangeUnderAPlan(t *testing.T) {
	rt := Open(t, tandem.CPUs(3), tandem.Scheduler(EagerPlanner), tandem.Use(Jittery(t, "test:0"), Jittery(t, "test:1")))
	calibrate(t, rt)
	pool, err := rt.NewPool("", 1)
	Must(t, err)
	for seed := range uint64(4) {
		p := NewRandomProgram(t, rt, seed)
		runGraphs(p, func() { Must(t, pool.Resize(1+p.IntN(2))) })
	}
}

// The first task waits for the last, which the plan has behind all the others.
func TestAPlanHoldsNoTaskBackForEver(t *testing.T) {
	rt := Open(t, tandem.Scheduler(EagerPlanner))
	type args struct{ wait, signal chan struct{} }
	meet := tandem.NewCodelet("meet", func(_ context.Context, a args) error {
		if a.signal != nil {
			close(a.signal)
		}
		if a.wait != nil {
			<-a.wait
		}
		return nil
	})
	idle := tandem.Repeat(50, meet.Call(args{}))
	Must(t, rt.Run(t.Context(), idle))
	met := make(chan struct{})
	rt.Submit(t.Context(), meet.Call(args{wait: met}))
	rt.Submit(t.Context(), idle)
	<-rt.Submit(t.Context(), meet.Call(args{signal: met})).Done() // a wait that the runtime does not see
}
