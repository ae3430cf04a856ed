package tandem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/profile/platform"
	"github.com/tandemrt/tandem/sched"
)

// Platform describes the runtime's machine: its links, its rates, and the costs of the
// kernels and codelets of some programs. It runs each of those on each side and on both,
// and puts its arrays back as Compare does.
func (rt *Runtime) Platform(ctx context.Context, programs ...Step) (*Platform, error) {
	name, _ := os.Hostname() // which may be left empty
	p := &platform.Platform{Name: cmp.Or(name, "measured"), Kernels: map[string]*platform.Kernel{}, Rates: make([]platform.Rates, len(rt.devices))}
	if err := rt.measureRates(ctx, p.Rates); err != nil {
		if ctx.Err() != nil {
			return nil, err
		}
		rt.notes.add(fmt.Sprintf("the platform has no rates: %v", err))
	}
	for _, s := range programs {
		r, _, err := rt.request(ctx, s.step)
		if err == nil {
			err = rt.calibrate(ctx, r, sampling{})
		}
		if err == nil {
			err = rt.exportProgram(ctx, p, unforced(s), r.Outline)
		}
		if err != nil {
			return nil, err
		}
	}
	p.Machine = rt.models.Hardware()
	return &Platform{p}, nil
}

// exportProgram times a program as whole runs find it, which samples may miss by the caches.
// Tasks have no other way to be timed.
func (rt *Runtime) exportProgram(ctx context.Context, p *platform.Platform, s Step, o *program.Outline) error {
	var calls []*program.Bound
	var tasks []*taskJob
	for _, item := range o.Items {
		switch n := item.Node.(type) {
		case *program.Call:
			calls = append(calls, n.Bind(rt.machine.Serial))
		case *taskJob:
			tasks = append(tasks, n)
		}
	}
	var ways []Strategy
	if !slices.ContainsFunc(calls, func(b *program.Bound) bool { return b.Kernel.Sketch }) {
		ways = slices.DeleteFunc(rt.machine.Fitting(o), func(s Strategy) bool { return s != OnlyCPU && s != OnlyGPU && s != SPUnified })
	}
	var kept keeper
	for _, way := range ways {
		if _, err := rt.exercise(ctx, s.Strategy(way), &kept); err != nil {
			return err
		}
	}
	for _, b := range calls {
		rt.exportCall(p, b)
	}
	var costs []*platform.Cost
	for _, task := range tasks {
		added, err := rt.exportTask(p, task)
		if costs = append(costs, added...); err != nil {
			return err
		}
	}
	if len(costs) == 0 || len(ways) < 2 {
		return nil
	}
	// The models of tasks do not tell crowded runs from others, so all get the program's mean.
	p.Machine = rt.models.Hardware()
	uncrowded, err := (&Platform{p}).Simulate(ctx, s.Strategy(DPPerf))
	if err != nil {
		return ctx.Err() // the costs hold without it
	}
	crowded, err := rt.exercise(ctx, s.Strategy(DPPerf), &kept)
	for _, cost := range costs {
		cost.Crowding = max(0, crowded.Seconds()/busyTime(uncrowded).Seconds()-1)
	}
	return err
}

// exercise runs a step, and a short one several times. It returns the mean of busyTime.
func (rt *Runtime) exercise(ctx context.Context, s Step, kept *keeper) (busy time.Duration, err error) {
	const enough, mostRuns = 500 * time.Millisecond, 5
	runs := time.Duration(0)
	for start := time.Now(); time.Since(start) < enough && runs < mostRuns; runs++ {
		r, err := rt.measure(ctx, s, kept)
		if err := errors.Join(err, kept.restore(ctx)); err != nil {
			return 0, err
		}
		busy += busyTime(r)
	}
	return busy / runs, nil
}

func busyTime(r *Result) (sum time.Duration) {
	for _, d := range r.Devices {
		sum += d.Busy
	}
	return max(sum, 1)
}

// sizeOf returns a kernel's costs for calls of about so many operations.
func sizeOf(p *platform.Platform, name string, ops float64) *platform.Size {
	k := p.Kernels[name]
	if k == nil {
		k = new(platform.Kernel)
		p.Kernels[name] = k
	}
	const alike = 1.2
	at := slices.IndexFunc(k.Sizes, func(s platform.Size) bool { return s.Ops == 0 || ops == 0 || max(s.Ops, ops) < alike*min(s.Ops, ops) })
	if at < 0 {
		at, k.Sizes = len(k.Sizes), append(k.Sizes, platform.Size{Ops: ops, Costs: make([]*platform.Cost, len(p.Rates))})
	}
	return &k.Sizes[at]
}

// exportCall takes every size of call that is known.
func (rt *Runtime) exportCall(p *platform.Platform, b *program.Bound) {
	for d := range rt.devices {
		if b.Program == nil || b.InOrder && d != sched.CPU {
			return
		}
		built, err := rt.models.build(b, d)
		if err != nil {
			continue
		}
		for ops, speed := range built.speeds.All() {
			sizeOf(p, b.Kernel.Name, ops).Costs[d] = &platform.Cost{Fixed: speed.Fixed, PerOp: speed.PerWork, Crowding: speed.Crowding}
			p.Kernels[b.Kernel.Name].Along, _ = rt.models.Shape(b)
		}
	}
}

// exportTask returns the costs that it has added.
func (rt *Runtime) exportTask(p *platform.Platform, call *taskJob) (added []*platform.Cost, err error) {
	v, err := call.codelet.on(rt, call.args)
	if err != nil {
		return nil, err
	}
	job := &taskJob{args: call.args, binding: &binding{codelet: call.codelet, loose: call.loose, variant: v}}
	if v.nests.Load() {
		rt.notes.add(fmt.Sprintf("the platform has no cost for %s: its tasks submit others, which cannot be simulated", job.Name()))
		return nil, nil
	}
	for d := range rt.devices {
		took, ok := job.timed(d)
		if !ok {
			continue
		}
		size := sizeOf(p, job.Name(), job.Ops())
		switch items := platform.Items(job.Uses()); {
		case size.Costs[d] != nil:
			continue
		case job.Ops() == 0 && items > 0:
			size.Costs[d] = &platform.Cost{PerItem: took.Seconds() / items}
		default:
			size.Costs[d] = &platform.Cost{Fixed: took.Seconds() * max(size.Ops, 1) / max(job.Ops(), 1)}
		}
		added = append(added, size.Costs[d])
	}
	return added, nil
}

const rateKernels = `package rates

//tandem:kernel
func rateOfOperations(i int, x []float32) {
	a, b := x[i], x[i]+1
	for k := 0; k < 256; k++ {
		a, b = a*0.999+0.001, b*0.998+0.002
	}
	x[i] = a + b
}

//tandem:kernel
func rateOfBytes(i int, x []float32) { x[i] += 1 }
`

// measureRates times one kernel that only computes, and one that only moves bytes.
func (rt *Runtime) measureRates(ctx context.Context, rates []platform.Rates) error {
	source, err := ParseKernels(SourceFile{Name: "rates.go", Text: rateKernels})
	if err != nil {
		return err
	}
	measure := func(name string, n int, use func(device int, b *program.Bound, speed profile.Speed)) error {
		kernel, err := source.Kernel(name)
		if err != nil {
			return err
		}
		x := array.New[float32](n)
		defer x.Free()
		step := kernel.Call(ArrayArg(x))
		if _, err := rt.Profile(ctx, step, 1); err != nil {
			return err
		}
		b := step.step.Node.(*program.Call).Bind(rt.machine.Serial)
		for d := range rates {
			if speed, known := rt.models.Speed(b, d); known {
				use(d, b, speed)
			}
		}
		return nil
	}
	const elements = 48 << 20 // beyond most caches
	if err := measure("rateOfOperations", 1<<19, func(d int, _ *program.Bound, s profile.Speed) {
		rates[d].Ops, rates[d].Launch = 1/s.PerWork, s.Fixed
	}); err != nil {
		return err
	}
	return measure("rateOfBytes", elements, func(d int, b *program.Bound, s profile.Speed) {
		if rates[d].Ops == 0 {
			return
		}
		if rates[d].Bandwidth = 2 * 4 * elements / (s.PerWork * b.Work); d == sched.CPU {
			rates[d].Bandwidth *= float64(rt.machine.Devices[d].Units)
		}
	})
}
