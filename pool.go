package tandem

import (
	"context"
	"errors"
	"math"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/run"
	"github.com/tandemrt/tandem/sched"
)

// Pool is a scheduling context: some of a runtime's workers, with a policy of
// their own, which run the steps that are given to it by Step.In. Steps in
// different pools are still ordered by their data. A task that no worker of its
// pool can run, as when a pool has none, runs in another rather than wait.
// Goroutines may share a Pool.
type Pool struct {
	rt    *Runtime
	inner *run.Pool
}

// NewPool takes CPU workers and accelerators from the runtime's own pool. The
// policy is named as for Scheduler; "" stands for the runtime's.
func (rt *Runtime) NewPool(scheduler string, cpus int, accelerators ...string) (*Pool, error) {
	inner, err := rt.run().NewPool(scheduler)
	if err != nil {
		return nil, err
	}
	pool := &Pool{rt, inner}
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
		if indices[i], err = p.rt.run().Machine().Find(id); err != nil {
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
