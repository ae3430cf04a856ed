package analyze

import (
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/profile"
)

// Request is a program, and what its user has asked for.
type Request struct {
	Machine *Machine
	Outline *program.Outline
	// Strategy is Auto unless one is forced, and Split nil unless shares are.
	Strategy Strategy
	Split    []float64
	// Resident is set if results need not end on the host.
	Resident bool
	// OneLayout is set if all phases must have one layout.
	OneLayout bool
	// Effort is the least number of tasks that the planner may simulate.
	Effort int
	// Incumbent, if not nil, is the layout of a loop that is running. It is kept unless
	// one of the few that are near it is clearly better.
	Incumbent *partition.Layout
}

// ExplainedEffort is the Effort of a plan that somebody will read. Few plans need it all, which
// takes about 0.1 s.
const ExplainedEffort = 10_000

// NewRequest checks a program against the machine.
func (m *Machine) NewRequest(o *program.Outline) (r Request, err error) {
	r = Request{Machine: m, Outline: o, Strategy: Auto}
	if s := o.Step; s.Placement != nil {
		if r.Split = s.Split; s.Strategy != "" {
			if r.Strategy, err = ParseStrategy(s.Strategy); err != nil {
				return r, err
			}
		}
	}
	return r, m.check(r)
}

// Request is NewRequest for a step.
func (m *Machine) Request(s program.Step) (Request, error) {
	o, err := program.NewOutline(s)
	if err != nil {
		return Request{}, err
	}
	return m.NewRequest(o)
}

// Steerable reports whether a run is free to move its cuts.
func (r *Request) Steerable() bool {
	return r.Machine.accelerators() > 0 && r.Split == nil && (r.Strategy == Auto || r.Strategy.splits())
}

// Undecided gives calls to the CPU, and whole tasks to the policy.
var Undecided = choiceOf(new(partition.Layout))

// TrivialChoice returns the choice if that takes no model: it is forced, there is no
// accelerator, or the program is too small to need one. Otherwise it returns nil.
func (r *Request) TrivialChoice() *Choice {
	switch m := r.Machine; {
	case r.Split != nil:
		return choiceOf(&partition.Layout{Shares: r.Split, Exact: true})
	case r.Strategy == OnlyGPU && m.accelerators() == 1:
		return choiceOf(layoutOf(OnlyGPU, []float64{1}))
	case r.Strategy == OnlyCPU, r.Strategy.Dynamic():
		return choiceOf(layoutOf(r.Strategy, nil))
	case m.accelerators() == 0, r.Strategy == Auto && m.tooSmall(r.Outline):
		return Undecided
	}
	return nil
}

func (m *Machine) tooSmall(o *program.Outline) bool {
	const fewTasks = 32
	tasks := 0.0
	return !slices.ContainsFunc(o.Items, func(item program.Item) bool {
		switch n := item.Node.(type) {
		case *program.Call:
			return !item.Pinned() && !profile.Trivial(n.Bind(m.Serial))
		case program.Task:
			tasks += item.Weight
		}
		return tasks > fewTasks && !m.OnePolicy
	})
}

func (m *Machine) check(r Request) error {
	for _, item := range r.Outline.Items {
		if err := m.checkItem(item); err != nil {
			return err
		}
	}
	if r.Strategy != Auto && r.Strategy != OnlyCPU {
		if why := m.misfit(r.Outline, r.Strategy); why != "" {
			return invalid.Errorf("the strategy %s %s; those that fit are %s", r.Strategy, why, strings.Join(names(m.Fitting(r.Outline)), ", "))
		}
	}
	switch {
	case r.Split == nil:
		return nil
	case m.accelerators() == 0:
		return invalid.Errorf("a split %s", noAccelerator)
	case r.Strategy != Auto && !r.Strategy.splits():
		return invalid.Errorf("a split cannot be given with the strategy %s", r.Strategy)
	case len(r.Split) != m.accelerators():
		return invalid.Errorf("the split %v needs one share for each accelerator, which makes %d", r.Split, m.accelerators())
	}
	sum := 0.0
	for _, share := range r.Split {
		if sum += share; !(share >= 0 && sum <= 1+1e-9) {
			return invalid.Errorf("the split %v is impossible: shares are not negative and add up to 1 at most", r.Split)
		}
	}
	return nil
}

// checkItem finds, before anything runs, what would stop a run half way.
func (m *Machine) checkItem(item program.Item) error {
	if item.On() != "" {
		if _, err := m.Find(item.On()); err != nil {
			return err
		}
	}
	c, ok := item.Node.(*program.Call)
	if !ok || c.Over.Empty() {
		return nil
	}
	b, err := m.Bind(c, item.Settings)
	switch {
	case err != nil:
	case item.Pinned():
		err = m.CheckPinned(b, item.Settings)
	case m.Models.Runs(b, cpu) != nil:
		_, err = m.Able(b)
	}
	return err
}

const noAccelerator = `needs an accelerator, and none is in use: name one with --devices or tandem.Devices ("tandem devices" lists them)`

// Fitting lists the strategies that may be forced on a program.
func (m *Machine) Fitting(o *program.Outline) []Strategy {
	return slices.DeleteFunc(slices.Clone(strategies), func(s Strategy) bool { return m.misfit(o, s) != "" })
}

func (m *Machine) misfit(o *program.Outline, s Strategy) string {
	ranged := func(item program.Item) bool {
		c, ok := item.Node.(*program.Call)
		return ok && (!c.Kernel.Sketch || c.Bind(m.Serial).Splittable())
	}
	switch {
	case s == SPSingle && !Classify(o).singleKernel():
		return "is for one kernel, but the program is " + string(Classify(o))
	case s == SPVaried && Classify(o).singleKernel():
		return "is for several kernels, but the program is " + string(Classify(o))
	case s.splits() && len(o.Items) > 0 && !slices.ContainsFunc(o.Items, ranged):
		return "cuts the ranges of calls, but the program is made of whole tasks"
	case (s.splits() || s == OnlyGPU) && m.accelerators() == 0:
		return noAccelerator
	}
	return ""
}
