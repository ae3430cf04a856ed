package tandem

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

// Pool is a scheduling context: some of a runtime's workers, with a policy of
// their own, which run the steps that are given to it by Step.In. Steps in
// different pools are still ordered by their data. A task that no worker of its
// pool can run, as when a pool has none, runs in another rather than wait.
// Goroutines may share a Pool.
type Pool struct {
	rt     *Runtime
	inner  *taskrt.Pool
	policy policy
}

// NewPool takes CPU workers and accelerators from the runtime's own pool. The
// policy is named as for Scheduler; "" stands for the runtime's.
func (rt *Runtime) NewPool(scheduler string, cpus int, accelerators ...string) (*Pool, error) {
	p := rt.policy
	if scheduler != "" {
		var err error
		if p, err = namedPolicy(scheduler); err != nil {
			return nil, err
		}
	}
	pool := &Pool{rt, rt.engine.NewPool(rt.kinds.watch(p).schedulers().Policies), p}
	if err := pool.Resize(cpus, accelerators...); err != nil {
		return nil, err
	}
	return pool, nil
}

// Resize takes workers from the runtime's own pool, or gives them back, so that
// p has the given ones. It may be called while tasks run: a worker ends the task
// that it has before it moves.
func (p *Pool) Resize(cpus int, accelerators ...string) error {
	indices := make([]int, len(accelerators))
	for i, id := range accelerators {
		var err error
		if indices[i], err = p.rt.machine.Find(id); err != nil {
			return err
		}
		if indices[i] == sched.CPU {
			return invalid.Errorf("cpu is no accelerator: give the number of its workers")
		}
	}
	return p.inner.Resize(cpus, indices)
}

// Close gives the pool's workers, and the tasks that it still has, to the runtime's own.
func (p *Pool) Close() { p.inner.Close() }

var lend = NewCodelet[func(int) error]("lend", nil).WithThreads("caller", func(_ context.Context, cores int, f func(int) error) error {
	return f(cores)
})

// Lend calls f while the pool's CPU workers stand aside, so that other code can
// have their cores. It first waits for the tasks that they are running.
func (p *Pool) Lend(ctx context.Context, f func(cores int) error) error {
	if cpus, _ := p.inner.Size(); cpus == 0 {
		return errors.New("the pool has no CPU worker to lend")
	}
	task := p.rt.Submit(ctx, lend.Call(f).Priority(math.MaxInt32).In(p))
	return task.Wait(context.WithoutCancel(ctx)) // f must not outlive the call
}

// machine returns the runtime's machine as far as the pool has it.
func (p *Pool) machine() *analyze.Machine {
	m := p.rt.machine
	cpus, accelerators := p.inner.Size()
	var has analyze.DeviceSet
	if cpus > 0 || len(accelerators) == 0 {
		has = analyze.CPUOnly
	}
	for _, d := range accelerators {
		has |= 1 << d
	}
	m.Devices = p.rt.Devices()
	m.Devices[sched.CPU].Units = max(1, cpus)
	m.Models, m.Schedulers = poolModels{m.Models, has}, p.policy.schedulers()
	return &m
}

func (rt *Runtime) machineOf(pool *Pool) *analyze.Machine {
	if pool == nil {
		return &rt.machine
	}
	return pool.machine()
}

type poolModels struct {
	analyze.Models
	has analyze.DeviceSet
}

func (m poolModels) Runs(call *program.Bound, device int) error {
	if !m.has.Has(device) && (device != sched.CPU || !call.InOrder) {
		return fmt.Errorf("%w: the device is not in the step's pool", devices.ErrUnsupported)
	}
	return m.Models.Runs(call, device)
}
