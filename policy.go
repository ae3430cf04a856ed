package tandem

import (
	"fmt"
	"os"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/host"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

// policy is how a pool places the tasks of dynamic runs.
type policy struct {
	name    string
	factory sched.Factory
	// chosen is set if the user named it.
	chosen bool
}

func namedPolicy(spec string) (policy, error) {
	factory, err := sched.Parse(spec)
	return policy{spec, factory, true}, err
}

func builtinPolicy(name string) policy {
	p, err := namedPolicy(name)
	if err != nil {
		panic(err)
	}
	p.chosen = false
	return p
}

func (c *config) choosePolicy(accelerators int) (policy, error) {
	switch spec := os.Getenv("TANDEM_SCHED"); {
	case c.policy.chosen:
		return c.policy, nil
	case spec != "":
		p, err := namedPolicy(spec)
		if err != nil {
			err = fmt.Errorf("TANDEM_SCHED: %w", err)
		}
		return p, err
	case accelerators > 0:
		return builtinPolicy("dmdas"), nil
	default:
		return builtinPolicy("lws"), nil
	}
}

func (p policy) schedulers() analyze.Schedulers {
	s := analyze.Schedulers{Given: p.chosen}
	for lane, p := range [...]policy{
		analyze.StaticLane: builtinPolicy("lws"), analyze.PerfLane: p, analyze.DepLane: builtinPolicy("dep"), analyze.RivalLane: builtinPolicy("lookahead"),
	} {
		s.Policies[lane], s.Names[lane] = p.factory, p.name
	}
	return s
}

// Scheduler sets the policy that places tasks, and the chunks of dynamic runs, by
// a name such as "dmda" or "dmdas:beta=2" (see package sched). The default is
// $TANDEM_SCHED, or else lws on the CPU alone, and beside an accelerator dmdas unless
// lookahead is predicted to do better.
func Scheduler(name string) Option {
	return func(c *config) (err error) {
		c.policy, err = namedPolicy(name)
		return err
	}
}

// SchedulerWith is Scheduler for a policy of the caller's own.
func SchedulerWith(name string, factory sched.Factory) Option {
	return func(c *config) error {
		if c.policy = (policy{name, factory, true}); factory == nil {
			return invalid.Errorf("the policy %s is nil", name)
		}
		return nil
	}
}

// Seed sets the seed of the policies that draw random numbers, and of a simulation's noise.
func Seed(seed uint64) Option {
	return func(c *config) error {
		c.seed = seed
		return nil
	}
}

type (
	// Limits bound how far a program may run ahead of the workers, by Tasks, Bytes or a Hold
	// function. [taskrt.Throttle] documents them.
	Limits = taskrt.Throttle
	// Load is what Limits bound.
	Load = taskrt.Load
)

// throttle by default keeps the pending tasks within a core's cache, yet leaves a
// policy many to choose from.
func (c *config) throttle(workers int) Limits {
	if c.limits != nil {
		return *c.limits
	}
	return Limits{Tasks: max(4096, 256*workers), Bytes: host.Memory() / 2}
}

// Throttle replaces the limits at which Submit waits. The default is 4096 tasks,
// or 256 a worker if that is more, and half of the machine's memory. With the
// zero Limits, Submit never waits for the load to fall.
func Throttle(limits Limits) Option {
	return func(c *config) error {
		if c.limits = &limits; limits.Tasks < 0 || limits.Bytes < 0 {
			return invalid.Errorf("the limits of %d tasks and %d bytes cannot be negative", limits.Tasks, limits.Bytes)
		}
		return nil
	}
}
