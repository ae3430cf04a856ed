package run

import (
	"errors"
	"fmt"
	"sync"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/trace"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// This file builds kernels once for each device, and answers the planner from their models.

type kernelKey struct {
	program *devices.Program
	device  int
}

// kernel returns a call's program on a device. The first to ask builds it.
func (rt *Runtime) kernel(b *program.Bound, device int) (*profile.Kernel, error) {
	if info := &rt.machine.Devices[device]; b.HostOnly != "" && device != sched.CPU && !info.SharesHost {
		err := fmt.Errorf("kernel %s on %s: %w: %s", b.Kernel.Name, info.ID, devices.ErrUnsupported, b.HostOnly)
		rt.Note(err.Error() + "; its work goes to another device")
		return nil, err
	}
	key := kernelKey{b.Program, device}
	get, ok := rt.kernels.Load(key)
	if !ok {
		k, p, work := b.Kernel, b.Program, b.Work // and not the call's arrays
		get, _ = rt.kernels.LoadOrStore(key, sync.OnceValues(func() (*profile.Kernel, error) { return rt.build(k, p, work, device) }))
	}
	return get.(func() (*profile.Kernel, error))()
}

func (rt *Runtime) build(k *program.Kernel, p *devices.Program, work float64, device int) (*profile.Kernel, error) {
	if k.Sketch {
		return nil, invalid.Errorf("%s is a sketch: it has no source, so it can be planned but not run", k.Name)
	}
	id := rt.machine.Devices[device].ID
	rt.log.Info("compiling", "kernel", k.Name, "device", id, trace.Preparing.Attr())
	var built devices.Kernel
	err := rt.WhileOpen(func() (err error) {
		built, err = program.Build(rt.devices[device], p)
		return err
	})
	if err == nil {
		return rt.profiler.Kernel(built, k, p, work, device), nil
	}
	if rt.engine.ReportError(device, err); rt.blamesDevice(p, device, err) {
		err = fmt.Errorf("%w: %w", devices.ErrUnsupported, err)
	}
	err = fmt.Errorf("kernel %s on %s: %w", k.Name, id, err)
	if errors.Is(err, devices.ErrUnsupported) && len(rt.devices) > 1 {
		rt.Note(err.Error() + "; its work goes to another device")
	}
	return nil, err
}

// models is a runtime as profile.Models.
type models struct{ rt *Runtime }

func (m models) Hardware() sim.Machine                         { return m.rt.profiler.Hardware() }
func (m models) Shape(b *program.Bound) (*profile.Shape, bool) { return m.rt.profiler.Shape(b) }
func (m models) Valid(d *data.Datum, device int) region.Set    { return m.rt.engine.Valid(d, device) }

// Runs lets a sketch pass, as it may be planned.
func (m models) Runs(b *program.Bound, device int) error {
	if b.Program == nil {
		return nil
	}
	if err := m.rt.unusable(device); err != nil {
		return err
	}
	_, err := m.rt.kernel(b, device)
	return err
}

func (m models) Speed(b *program.Bound, device int) (profile.Speed, bool) {
	if b.Program == nil {
		return profile.Speed{}, false
	}
	k, _ := m.rt.kernel(b, device) // Runs tells of the error
	return m.rt.profiler.Speed(k, b, device)
}

func (m models) Converged(b *program.Bound, device int) bool {
	if b.Program == nil {
		return false
	}
	k, err := m.rt.kernel(b, device)
	return err == nil && k.Speeds.Converged(b.Work)
}

func (m models) Estimate(t program.Task, device int) (profile.Estimate, error) {
	job, err := m.rt.jobFor(t.(*Task), "", analyze.Undecided.Layout(0), 0, nil)
	if err != nil || !job.CanRun(device) {
		return profile.Estimate{}, err
	}
	cost, known := job.Cost(device)
	if job.variant.nests.Load() {
		cost, known = sched.Cost{}, false
	}
	return profile.Estimate{Able: true, Known: known, Seconds: cost.Time.Seconds()}, nil
}
