package analyze

import (
	"slices"

	"github.com/tandemrt/tandem/partition"
)

// This file lists the candidates for a program or a phase, and picks one.

// named gives an option the name of its layout.
func (s *search) named(o *option) *option {
	switch l := o.layout; {
	case l.Dynamic && l.Policy == partition.DepPolicy:
		o.Strategy = DPDep
	case l.Dynamic:
		o.Strategy = DPPerf
	case l.Only == partition.CPUOnly:
		o.Strategy = OnlyCPU
	case l.Only != 0:
		o.Strategy = OnlyGPU
	case l.Varied != nil || s.Strategy == SPVaried:
		o.Strategy = SPVaried
	default:
		o.Strategy = s.splitStrategy()
	}
	if s.tasks || o.layout.Dynamic {
		o.Scheduler = s.m.policy.bySlot()[o.layout.PolicySlot(s.m.OnePolicy)].Name
	}
	return o
}

// singleKernel is by the class for a whole program, and by the count for a phase.
func (s *search) singleKernel() bool {
	if s.workload == s.whole {
		return s.plan.Class.singleKernel()
	}
	return len(slices.DeleteFunc(slices.Clone(s.kernels), func(k *kernelWork) bool { return k.builtin })) <= 1
}

func (s *search) splitStrategy() Strategy {
	if s.singleKernel() && s.Strategy != SPUnified {
		return SPSingle
	}
	return SPUnified
}

// sides returns the CPU alone and the accelerators alone.
func (s *search) sides() (onCPU, onGPU *option) {
	onCPU = s.named(s.try(layoutOf(OnlyCPU, nil)))
	if s.m.accelerators() == 0 {
		return onCPU, skipped(OnlyGPU, "there is no accelerator")
	}
	if s.largest != nil {
		onGPU = s.hedge(s.spending(0.35, s.onAccelerators))
	} else {
		onGPU = s.try(layoutOf(OnlyGPU, slices.Repeat([]float64{1 / float64(s.m.accelerators())}, s.m.accelerators())))
	}
	s.named(onGPU)
	if r := onCPU.result; r != nil && r.Devices[cpu].Tasks == 0 && onGPU.result != nil && onGPU.result.Devices[cpu].Tasks == 0 && len(s.kernels) > 0 {
		onCPU.skip("the CPU can run no call")
	} else if onGPU.skip(s.unknown); onGPU.result != nil && !slices.ContainsFunc(onGPU.result.Devices[1:], func(u usage) bool { return u.Tasks > 0 }) {
		onGPU.skip("no call would run on an accelerator")
	}
	return onCPU, onGPU
}

// options returns the candidates, from the plainest on.
func (s *search) options() []*option {
	if s.tasks && !s.calls {
		graph := s.dynamic(DPPerf)
		if s.m.accelerators() == 0 || s.effort < 2*len(s.items) {
			return graph
		}
		onCPU, onGPU := s.sides()
		return append([]*option{onCPU, onGPU}, graph...)
	}
	onCPU, onGPU := s.sides()
	options, split := []*option{onCPU, onGPU}, s.splitStrategy()
	if onGPU.Skipped != "" && onGPU.result != nil || s.m.accelerators() == 0 {
		return append(options, onGPU.skippedLike(split))
	}
	unified := skipped(split, "no call can be split")
	if s.largest != nil && s.costs[cpu].Fixed < never {
		unified = s.named(s.hedge(s.spending(0.6, func() *option { return s.beside(onGPU) })))
		unified.skip(s.belowBounds(unified.layout.Shares))
	} else if s.largest != nil {
		unified.Skipped = "the CPU can run no call that can be split"
	}
	options = append(options, unified)
	const tooCostly = "the program would not repay simulating it"
	switch {
	case s.singleKernel() || unified.layout == nil:
	case s.affords(2):
		options = append(options, s.named(s.hedge(s.spending(0.8, func() *option { return s.varied(unified) }))))
	default:
		options = append(options, skipped(SPVaried, tooCostly))
	}
	for _, strategy := range []Strategy{DPPerf, DPDep} {
		if unified.Skipped != "" && unified.result != nil && !s.tasks && s.plan.Class != MKDAG {
			options = append(options, unified.skippedLike(strategy))
		} else if s.affordsDynamic() {
			for _, o := range s.dynamic(strategy) {
				if o.result != nil && !s.tasks && !slices.ContainsFunc(o.result.Devices[1:], func(u usage) bool { return u.Tasks > 0 }) {
					o.skip("it would leave the accelerators idle")
				}
				options = append(options, o)
			}
		} else {
			options = append(options, skipped(strategy, tooCostly))
		}
	}
	return options
}

// affordsDynamic reports whether a dynamic strategy may be simulated. Of calls, that takes
// every round, in as many chunks as the devices' speeds ask for.
func (s *search) affordsDynamic() bool {
	if s.tasks {
		return s.effort >= s.chunks
	}
	return float64(s.effort) >= s.whole.dynamicTasks && s.unrolled(s.whole.dynamicTasks) != nil
}

// dynamic returns an option for each policy that may serve a strategy.
func (s *search) dynamic(strategy Strategy) []*option {
	usual := s.named(s.try(layoutOf(strategy, nil)))
	if strategy != DPPerf || !s.tasks || s.m.accelerators() == 0 || s.m.OnePolicy || usual.untimed != "" || s.m.Objective == Energy {
		return []*option{usual}
	}
	leaves := leavesOf(s.items)
	if leaves == float64(len(s.items)) && s.effort >= len(s.items) {
		return []*option{usual, s.named(s.try(&partition.Layout{Dynamic: true, Policy: partition.LookaheadPolicy}))}
	}
	// A sample cannot tell the two apart. Lookahead has won wherever it had time to plan,
	// and elsewhere does as the usual one.
	if !s.calls && usual.Predicted.Seconds() >= leaves*plannedTask {
		usual.layout.Policy = partition.LookaheadPolicy
	}
	return []*option{s.named(usual)}
}

// plannedTask is the seconds that a run must take for each task, for planning to pay.
const plannedTask = 100e-6

// best returns the option to take, and says why.
func (s *search) best(options []*option) *option {
	usable := slices.DeleteFunc(slices.Clone(options), func(o *option) bool { return o.Skipped != "" })
	graph := slices.IndexFunc(usable, func(o *option) bool { return o.Strategy == DPPerf })
	switch {
	case len(usable) == 0:
		return options[0]
	case s.tasks && !s.calls && graph >= 0:
		usable = usable[graph:]
	case s.tasks && usable[0].untimed != "":
		// Times that leave the tasks out cannot bind them to one side.
		defer func() { usable[0].layout.Only = 0 }()
	}
	for i, o := range usable {
		gain := minGain
		if o.Strategy == OnlyGPU {
			gain = 0
		} else if o.Strategy.Dynamic() && !s.tasks {
			gain = 3 * minGain // the course of a dynamic run is far less sure
		}
		if o.score < (1-gain)*usable[0].score {
			usable[0], usable[i] = o, usable[0]
		}
	}
	s.plan.Reason = s.reason(usable[0], usable[1:], options)
	return usable[0]
}

func (s *search) forced() (chosen *option, options []*option) {
	s.plan.Reason = "the strategy was given"
	var onCPU, onGPU *option
	if s.calls || !s.Strategy.Dynamic() { // a graph is long to simulate, only for contrast
		onCPU, onGPU = s.sides()
		options = []*option{onCPU, onGPU}
	}
	switch {
	case s.Split != nil:
		s.plan.Reason = "the split was given"
		chosen = s.named(s.try(&partition.Layout{Shares: s.Split, Exact: true}))
	case s.Strategy == OnlyCPU:
		return onCPU, options
	case s.Strategy == OnlyGPU:
		return onGPU, options
	case s.Strategy.Dynamic():
		all := s.dynamic(s.Strategy)
		if chosen = all[0]; all[len(all)-1].score < (1-minGain)*chosen.score {
			chosen = all[len(all)-1]
		}
		return chosen, append(options, all...)
	case s.Strategy == SPVaried:
		chosen = s.named(s.hedge(s.varied(s.spending(0.4, func() *option { return s.beside(onGPU) }))))
	default:
		chosen = s.named(s.hedge(s.beside(onGPU)))
	}
	return chosen, append(options, chosen)
}
