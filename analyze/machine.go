package analyze

import (
	"sync"

	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

const cpu = sched.CPU

// Machine is what a program is planned for. Goroutines may share it.
type Machine struct {
	partition.Machine
	// Window is the most unfinished tasks, or 0.
	Window    int
	Objective Objective
	// KeepHostCopies is that of taskrt.Config.
	KeepHostCopies bool

	policy Policy
}

func (m *Machine) accelerators() int { return len(m.Devices) - 1 }

// With returns the machine with other models.
func (m Machine) With(models profile.Models) *Machine {
	m.Models = models
	return &m
}

// guesser is Models that may not have timed a call.
type guesser interface {
	// Guesses reports whether a speed comes from a count of the call's operations alone.
	Guesses(call *program.Bound) bool
}

// Policy places whole tasks, and the chunks of dp-perf.
type Policy struct {
	Name    string
	Factory sched.Factory
	// Given is set if the user named it. No other is then tried.
	Given bool
}

// ParsePolicy returns the policy that a user names.
func ParsePolicy(spec string) (Policy, error) {
	factory, err := sched.Parse(spec)
	return Policy{spec, factory, true}, err
}

// DefaultPolicy returns the one for a machine with so many accelerators.
func DefaultPolicy(accelerators int) Policy {
	if accelerators > 0 {
		return builtinPolicy("dmdas")
	}
	return builtinPolicy("lws")
}

func builtinPolicy(name string) Policy {
	factory, err := sched.Parse(name)
	if err != nil {
		panic(err)
	}
	return Policy{Name: name, Factory: factory}
}

var builtinPolicies = sync.OnceValue(func() [taskrt.PolicySlots]Policy {
	return [...]Policy{partition.StaticPolicy: builtinPolicy("lws"), partition.DepPolicy: builtinPolicy("dep"), partition.LookaheadPolicy: builtinPolicy("lookahead")}
})

func (p Policy) bySlot() [taskrt.PolicySlots]Policy {
	bySlot := builtinPolicies()
	bySlot[partition.PerfPolicy] = p
	return bySlot
}

// Factories returns the policies of an engine's slots, with p as the runtime's own.
func (p Policy) Factories() (factories taskrt.Policies) {
	for slot, p := range p.bySlot() {
		factories[slot] = p.Factory
	}
	return factories
}

// SetPolicy must be called before the machine is used.
func (m *Machine) SetPolicy(p Policy) { m.policy, m.OnePolicy = p, p.Given }
