package run_test

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/run"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

// watched is a device whose launches a test sees, and may slow down.
type watched struct {
	*devicetest.Device
	launch func(items devices.Box)
}

type watchedKernel struct {
	devices.Kernel
	launch func(items devices.Box)
}

func (d watched) Build(p *devices.Program) (devices.Kernel, error) {
	built, err := d.Device.Build(p)
	return watchedKernel{built, d.launch}, err
}

func (w watchedKernel) Run(l *devices.Launch) (time.Duration, error) {
	w.launch(l.Range)
	return w.Kernel.Run(l)
}

// When a cut moves is tested in virtual time. Here the two sides are alike, but the plan takes the card for 20 times as fast.
func TestALiveLoopMovesItsCutWhenThePlanIsWrong(t *testing.T) {
	const side, rounds = 256, 1000
	rt, a := Open(t, tandem.CPUs(1), FakeGPUs(t, 1)), array.New[int32](side, side)
	call := k.Raise(a, 1)
	for device, seconds := range []float64{10, 0.5} {
		Must(t, (*run.Runtime)(rt).Assume(program.Unwrap(call), device, seconds, 0))
	}
	r := Measure(t, rt, tandem.Repeat(rounds, call).Strategy(tandem.SPSingle))
	if !HasNote(r.Notes, "the cut moved") || r.Devices[0].Items < side*side*rounds/10 || r.Devices[0].Items+r.Devices[1].Items != side*side*rounds {
		t.Errorf("%+v", r)
	}
	WantElements(t, a, Tabulate(side*side, func(p int) int32 { return int32(rounds * (p/side + p%side + 1)) }))
}

func TestALongFirstRunLearnsFromItsOwnWork(t *testing.T) {
	const n = 4096
	var launched atomic.Int64
	gpu := watched{FakeGPU(t, devicetest.Config{}), func(items devices.Box) { launched.Add(int64(items.Size())) }}
	rt, a := Open(t, tandem.Use(gpu)), array.From(UpTo(n*64))
	// The loop is planned for its limit, and is in fact short.
	const rounds = 12
	ran := 0
	r := Measure(t, rt, tandem.Repeat(1000, tandem.Until(100, func(int) tandem.Step {
		if ran >= rounds {
			return tandem.Seq()
		}
		return k.AddInto(a, a)
	}, func(context.Context, int) (bool, error) { ran++; return ran >= rounds, nil })))
	if r.Devices[1].Items == 0 || r.Devices[1].Items != launched.Load() || !HasNote(r.Plan.Notes, "timed on the first of the work") {
		t.Errorf("%d items were launched: %+v, %+v", launched.Load(), r.Devices, r.Plan)
	}
	WantPowerOfFour(t, a, rounds)
}

func TestTheCPUWorksWhileASlowDeviceIsTimed(t *testing.T) {
	var worked bool
	// On a busy machine the CPU may have done its part before the launch begins.
	for attempt := 0; attempt < 10 && !worked; attempt++ {
		var rt *tandem.Runtime
		var first sync.Once
		gpu := watched{FakeGPU(t, devicetest.Config{}), func(devices.Box) {
			first.Do(func() {
				before := rt.Stats().Devices[0].Tasks
				for wait := 0; wait < 200 && !worked; wait++ {
					time.Sleep(time.Millisecond)
					worked = rt.Stats().Devices[0].Tasks > before
				}
			})
		}}
		rt = Open(t, tandem.CPUs(1), tandem.Use(gpu))
		a, rounds := array.From(UpTo(1<<18)), 0
		// The loop is planned for its limit, and has one round.
		Must(t, rt.Run(t.Context(), tandem.Repeat(100, tandem.Until(100, func(int) tandem.Step {
			if rounds > 0 {
				return tandem.Seq()
			}
			return k.AddInto(a, a)
		}, func(context.Context, int) (bool, error) { rounds++; return true, nil }))))
		WantPowerOfFour(t, a, 1)
	}
	if !worked {
		t.Error("the CPU stayed idle")
	}
}

func TestTheCostsAlongARangeAreSampled(t *testing.T) {
	// Item i follows links until one is negative: the last tenth have far to go.
	const n, long = 6400, 2000
	next := Tabulate(n, func(i int) int32 {
		if i < n-n/10 {
			return -1
		}
		return int32(n)
	})
	for i := range long {
		next = append(next, int32(n+i+1))
	}
	next[len(next)-1] = -1
	out := array.New[int32](n)
	r := Measure(t, Open(t, tandem.CPUs(1), FakeGPUs(t, 1)), k.Chase(out, array.From(next)).Strategy(tandem.SPSingle))
	if !HasNote(r.Plan.Notes, "differ in cost") || r.Devices[1].Items < n-n/8 {
		t.Errorf("%+v, %+v", r.Devices, r.Plan)
	}
	WantElements(t, out, Tabulate(n, func(i int) int32 { return int32(i + min(1, i/(n-n/10))*(n+long-1-i)) }))
}

func TestTheUserMayCutByHand(t *testing.T) {
	var boxes []devices.Box
	rt := Open(t, tandem.Use(watched{FakeGPU(t, devicetest.Config{}), func(items devices.Box) { boxes = append(boxes, items) }}))
	m := array.New[int32](10, 20)
	step := k.Raise(m, 1)
	Must(t, rt.Run(t.Context(), step.Along(1).Split(0.25)))
	byHand := step.Parts(tandem.Part{Device: "test:0", From: 3, To: 10}, tandem.Part{Device: "cpu", To: 3})
	Must(t, rt.Run(t.Context(), byHand))
	if want := []devices.Box{{Hi: [3]int{10, 5, 1}}, {Lo: [3]int{3}, Hi: [3]int{10, 20, 1}}}; !slices.Equal(boxes, want) {
		t.Errorf("got %v, want %v", boxes, want)
	}
	if plan, err := rt.Plan(t.Context(), byHand); err != nil || plan.Strategy != tandem.SPSingle || plan.Shares[0].Fraction != 0.7 {
		t.Errorf("%v, %+v", err, plan)
	}
	for want, wrong := range map[string]tandem.Step{
		"they end at 4":             step.Parts(tandem.Part{Device: "cpu", To: 4}),
		"after [0, 6) comes [5, 10": step.Parts(tandem.Part{Device: "cpu", To: 6}, tandem.Part{Device: "test:0", From: 5, To: 10}),
		`did you mean "test:0"`:     step.Parts(tandem.Part{Device: "test:1", To: 10}),
		"along dimension 2":         step.Along(2),
		"cannot be cut into parts":  k.LastWins(m.Reshape(200)).Parts(tandem.Part{Device: "cpu", To: 6}, tandem.Part{Device: "test:0", From: 6, To: 200}),
	} {
		WantError(t, rt.Run(t.Context(), tandem.Seq(step, wrong)), want)
	}
	WantElements(t, m, Tabulate(200, func(p int) int32 { return int32(2 * (p/20 + p%20 + 1)) }))
}

func TestCompareTriesEveryWayAndRestoresTheArrays(t *testing.T) {
	a := array.From(UpTo(5000))
	unforeseen := array.From(UpTo(5000))
	later := tandem.Later(k.AddInto(a, a), func(context.Context) (tandem.Step, error) { return k.AddInto(unforeseen, a), nil })
	c, err := Open(t, FakeGPUs(t, 1)).Compare(t.Context(), tandem.Repeat(3, k.AddInto(a, a), later))
	Must(t, err)
	if len(c.Forced) != 5+11 || slices.ContainsFunc(c.Forced, func(other tandem.Contender) bool { return other.Time < c.Best.Time }) {
		t.Errorf("%+v", c)
	}
	WantElements(t, a, UpTo(5000))
	WantElements(t, unforeseen, UpTo(5000))
}

func TestAnArrayLargerThanADevicesBufferRunsInParts(t *testing.T) {
	for _, strategy := range []tandem.Strategy{tandem.OnlyGPU, tandem.DPDep} {
		gpu, a := FakeGPU(t, devicetest.Config{MemoryBytes: 80_000, MaxBufferBytes: 40_000}), array.From(UpTo(30_000))
		Must(t, Open(t, tandem.Use(gpu)).Run(t.Context(), tandem.Repeat(2, k.AddInto(a, a)).Strategy(strategy)))
		if WantPowerOfFour(t, a, 2); strategy == tandem.OnlyGPU && gpu.Stats().Launches < 6 {
			t.Errorf("%+v", gpu.Stats())
		}
	}
}

func TestPeersCopyWithoutTheHost(t *testing.T) {
	first, second := FakeGPU(t, devicetest.Config{Peers: true}), FakeGPU(t, devicetest.Config{ID: "test:1", Peers: true})
	a := array.New[int32](100)
	Must(t, Open(t, tandem.Use(first, second)).Run(t.Context(), tandem.Seq(k.Count(a).On("test:0"), k.AddInto(a, a).On("test:1"))))
	if first.Stats().BytesOut != 0 || second.Stats().BytesFromPeers != 400 {
		t.Errorf("%+v, %+v", first.Stats(), second.Stats())
	}
	WantPowerOfFour(t, a, 1)
}

// busyCard is a monitor of a card that another process keeps busy.
type busyCard struct{ others float64 }

func (b busyCard) Read(devices.Card) (devices.Reading, error) {
	return devices.Reading{OthersLoad: b.others, Watts: 100, LimitWatts: 300}, nil
}

func (busyCard) Energy(devices.Card) (float64, error) { return 0, devices.ErrUnsupported }

func TestACardThatOthersUseGetsLessAndItsEnergyIsReported(t *testing.T) {
	home, a := t.TempDir(), array.New[int32](Million)
	with := func(others float64) *tandem.Runtime {
		gpu := FakeGPU(t, devicetest.Config{Card: devices.Card{PCI: "0000:01:00"}})
		return Open(t, tandem.Home(home), tandem.Use(gpu), tandem.Monitor(busyCard{others}))
	}
	step := tandem.Repeat(20, k.AddInto(a, a))
	alone := with(0)
	free, err := alone.Profile(t.Context(), step, 0)
	Must(t, err)
	r := Measure(t, with(1), step.Strategy(tandem.OnlyGPU))
	// The samples are real timings, and on a loaded machine may leave a device with no share at all.
	less := r.Plan.Beta < free.Beta || r.Plan.Beta == free.Beta && (free.Beta == 0 || free.Beta == 1)
	if math.Abs(r.Plan.RGC/free.RGC-0.5) > 0.01 || !less || !HasNote(r.Plan.Notes, "100% busy") {
		t.Errorf("RGC %v and beta %v, against %v and %v; notes %q", r.Plan.RGC, r.Plan.Beta, free.RGC, free.Beta, r.Plan.Notes)
	}
	if !Near(r.Joules, 100*r.Time.Seconds()) || r.Devices[0].Joules != 0 {
		t.Errorf("%+v", r)
	}
}
