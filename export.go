package tandem

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/run"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/profile/platform"
	"github.com/tandemrt/tandem/sched"
)

// Platform describes the runtime's machine: its links, its rates, and the costs of the
// kernels and codelets of some programs. It runs each of those on each side and on both,
// and puts its arrays back as Compare does.
func (rt *Runtime) Platform(ctx context.Context, programs ...Step) (*Platform, error) {
	name, _ := os.Hostname() // which may be left empty
	p := &platform.Platform{Name: cmp.Or(name, "measured"), Kernels: map[string]*platform.Kernel{}, Rates: make([]platform.Rates, len(rt.Devices()))}
	if err := rt.measureRates(ctx, p.Rates); err != nil {
		if ctx.Err() != nil {
			return nil, err
		}
		rt.run().Note(fmt.Sprintf("the platform has no rates: %v", err))
	}
	for _, s := range programs {
		r, err := rt.run().Request(ctx, s.step)
		if err == nil {
			err = rt.run().Calibrate(ctx, r, run.Sampling{})
		}
		if err == nil {
			err = rt.exportProgram(ctx, p, Step{s.step.Forced("", nil)}, r.Outline)
		}
		if err != nil {
			return nil, err
		}
	}
	p.Machine = rt.run().Profiler().Hardware()
	return &Platform{p}, nil
}

// exportProgram times a program as whole runs find it, which samples may miss by the caches.
// Tasks have no other way to be timed.
func (rt *Runtime) exportProgram(ctx context.Context, p *platform.Platform, s Step, o *program.Outline) error {
	var ways []Strategy
	if !slices.ContainsFunc(o.Items, func(item program.Item) bool {
		c, ok := item.Node.(*program.Call)
		return ok && c.Kernel.Sketch
	}) {
		ways = slices.DeleteFunc(rt.run().Machine().Fitting(o), func(s Strategy) bool { return s != OnlyCPU && s != OnlyGPU && s != SPUnified })
	}
	var backup run.Backup
	for _, way := range ways {
		if _, err := rt.exercise(ctx, s.Strategy(way), &backup); err != nil {
			return err
		}
	}
	costs, err := rt.run().ExportCosts(p, o)
	if len(costs) == 0 || len(ways) < 2 {
		return err
	}
	// The models of tasks do not tell the runs beside the other side from the rest, so all get the program's mean.
	p.Machine = rt.run().Profiler().Hardware()
	alone, err := (&Platform{p}).Simulate(ctx, s.Strategy(DPPerf))
	if err != nil {
		return ctx.Err() // the costs hold without it
	}
	together, err := rt.exercise(ctx, s.Strategy(DPPerf), &backup)
	for _, cost := range costs {
		cost.Interference = max(0, together.Seconds()/busyTime(alone).Seconds()-1)
	}
	return err
}

// exercise runs a step, and a short one several times. It returns the mean of busyTime.
func (rt *Runtime) exercise(ctx context.Context, s Step, backup *run.Backup) (busy time.Duration, err error) {
	const enough, maxRuns = 500 * time.Millisecond, 5
	runs := time.Duration(0)
	for start := time.Now(); time.Since(start) < enough && runs < maxRuns; runs++ {
		r, err := rt.measureAndRestore(ctx, s, backup)
		if err != nil {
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
		b := step.step.Node.(*program.Call).Bind(rt.run().Machine().Serial)
		for d := range rates {
			if speed, known := rt.run().Machine().Models.Speed(b, d); known {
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
			rates[d].Bandwidth *= float64(rt.run().Machine().Devices[d].Units)
		}
	})
}
