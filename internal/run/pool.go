package run

import (
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

// Pool is some of a runtime's workers, with a policy of their own.
type Pool struct {
	*taskrt.Pool
	rt     *Runtime
	policy analyze.Policy
}

// NewPool returns one with no worker. The policy's name may be "" for the runtime's.
func (rt *Runtime) NewPool(scheduler string) (*Pool, error) {
	p := rt.policy
	if scheduler != "" {
		var err error
		if p, err = analyze.ParsePolicy(scheduler); err != nil {
			return nil, err
		}
	}
	return &Pool{rt.engine.NewPool(rt.kinds.Watch(p).Factories()), rt, p}, nil
}

var errForeignPool = invalid.Errorf("the step's pool belongs to another runtime")

// policyOf takes nil for the runtime's own pool.
func (rt *Runtime) policyOf(pool program.Pool) (*analyze.Policy, error) {
	if pool == nil {
		return &rt.policy, nil
	}
	if p := pool.(*Pool); p.rt == rt {
		return &p.policy, nil
	}
	return nil, errForeignPool
}

// machineOf returns the runtime's machine as far as a pool has it.
func (rt *Runtime) machineOf(pool program.Pool) (*analyze.Machine, error) {
	policy, err := rt.policyOf(pool)
	if pool == nil || err != nil {
		return &rt.machine, err
	}
	cpus, accelerators := pool.Size()
	var has partition.DeviceSet
	if cpus > 0 || len(accelerators) == 0 {
		has = partition.CPUOnly
	}
	for _, d := range accelerators {
		has |= 1 << d
	}
	m := rt.machine.With(poolModels{rt.machine.Models, has})
	m.Devices = slices.Clone(m.Devices)
	m.Devices[sched.CPU].Units = max(1, cpus)
	m.SetPolicy(*policy)
	return m, nil
}

type poolModels struct {
	profile.Models
	has partition.DeviceSet
}

func (m poolModels) Runs(call *program.Bound, device int) error {
	if !m.has.Has(device) && (device != sched.CPU || !call.InOrder) {
		return fmt.Errorf("%w: the device is not in the step's pool", devices.ErrUnsupported)
	}
	return m.Models.Runs(call, device)
}
