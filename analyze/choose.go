package analyze

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/taskrt/sim"
)

const (
	// leastGain is the part of the time that a less plain way must save. Predictions
	// are no better than that.
	leastGain = 0.02
	// The planner may take planningShare of a program's time, counted at simulatedTask
	// seconds for each task that it simulates, so that its results repeat.
	planningShare, simulatedTask = 0.02, 10e-6
	// These bound those tasks, however long the program: a graph must be seen whole.
	mostEffort, mostGraphEffort = 30_000, 200_000
)

type usage = sim.Usage

// option is a simulated way to run the program.
type option struct {
	Candidate
	layout *Layout // of the phases that were sought
	choice *Choice
	// result is nil if it cannot run. score is then infinite.
	result *sim.Result
	// score is in seconds or joules.
	score   float64
	untimed string
}

func skipped(strategy Strategy, why string) *option {
	return &option{Candidate: Candidate{Strategy: strategy, Skipped: why}, score: math.Inf(1)}
}

func (o *option) skip(why string) { o.Skipped = cmp.Or(o.Skipped, why) }

type planner struct {
	Request
	m        *Machine
	guesser  Guesser // or nil
	hardware sim.Machine
	plan     *Plan
	whole    *load
	// items are the outline's, or all of the program's if they are few enough.
	items []program.Item
	// detail is that of static layouts.
	detail detail
	// effort is the number of tasks that may still be simulated, and latest that of the
	// last static simulation.
	effort, latest int
	// unknown says what is not known of an accelerator, if anything.
	unknown string
	unsure  bool
	err     error
}

// Choose plans a request that has passed Settle.
func (m *Machine) Choose(r Request) (*Choice, error) {
	guesser, _ := m.Models.(Guesser)
	if m.accelerators() > 1 && r.Incumbent == nil {
		m = m.pooled()
	}
	p := &planner{Request: r, m: m, guesser: guesser, hardware: m.Models.Hardware(), items: r.Outline.Items, plan: &Plan{Class: Classify(r.Outline)}}
	p.hardware.Devices = m.Devices
	if err := p.prepare(); err != nil {
		return nil, err
	}
	p.remark()
	s := &search{planner: p, load: p.whole, around: []*Layout{nil}}
	var options []*option
	var chosen *option
	switch {
	case r.Incumbent != nil:
		chosen, options = s.revise()
	case r.Strategy == Auto && r.Split == nil:
		options = s.options()
		chosen = p.byPhase(s.best(options))
	default:
		chosen, options = s.forced()
	}
	switch {
	case p.err != nil:
		return nil, p.err
	case chosen.result == nil:
		return nil, invalid.Errorf("the strategy %s cannot be used: %s", chosen.Strategy, chosen.Skipped)
	}
	p.describe(chosen, options)
	chosen.choice.Plan, chosen.choice.Unsure = p.plan, p.unsure
	return chosen.choice, nil
}

// prepare sets how closely the planner looks, by how long the program is.
func (p *planner) prepare() (err error) {
	if p.whole, err = p.measure(p.items); err != nil {
		return err
	}
	seconds := p.whole.seconds / float64(max(1, p.m.accelerators()))
	most := float64(mostEffort)
	if p.whole.tasks && !p.whole.calls {
		most = mostGraphEffort
	}
	p.effort = max(p.Effort, int(min(planningShare*seconds/simulatedTask, most)))
	if noChoice := p.m.accelerators() == 0 || p.Split != nil || p.Strategy.Dynamic() && p.m.Schedulers.Given; noChoice {
		p.effort = p.Effort
	}
	// Weights do for a line of calls, but they distort a graph.
	if p.whole.tasks {
		if all := p.unrolled(leavesOf(p.items)); all != nil {
			p.items = all
		} else {
			Note(p.plan, "the graph is predicted from a sample of its tasks, which may be far off")
		}
		if p.Split != nil || p.Strategy.splits() {
			Note(p.plan, "whole tasks are not split: the policy places them, whatever the shares")
		}
	}
	const usualSimulations = 40
	affordable, busy := p.effort/min(usualSimulations, 1+usualSimulations*p.m.accelerators()), len(p.items)*p.m.Devices[cpu].Units
	switch {
	// Lumped, tasks and calls that leave most workers idle would take turns.
	case p.whole.chunks <= affordable || p.whole.tasks || 2*p.whole.chunks <= busy:
	case busy <= affordable:
		p.detail = thinned
	default:
		p.detail = lumped
	}
	return nil
}

// leavesOf returns the number of items that a sample stands for.
func leavesOf(items []program.Item) (leaves float64) {
	for _, item := range items {
		leaves += item.Weight
	}
	return leaves
}

// unrolled returns all of the program's items, or nil if it is sampled and simulating so
// many tasks would take more than the effort.
func (p *planner) unrolled(tasks float64) (all []program.Item) {
	leaves := leavesOf(p.items)
	switch {
	case leaves == float64(len(p.items)):
		return p.items
	case tasks > float64(p.effort):
		return nil
	}
	// Any other error is met by the run itself.
	if err := program.Unroll(p.Outline.Step, func(item program.Item) error {
		if all = append(all, item); float64(len(all)) > 2*leaves {
			return errors.New("the sample was not like the rest")
		}
		return nil
	}); err != nil {
		return nil
	}
	return all
}

// affords reports whether so many more simulations like the last may be made.
func (p *planner) affords(simulations int) bool {
	return p.effort >= simulations*p.latest && p.err == nil
}

// spending calls f with a part of the effort that is left, so that later steps get theirs.
func (p *planner) spending(part float64, f func() *option) *option {
	kept := int((1 - part) * float64(max(0, p.effort)))
	p.effort -= kept
	defer func() { p.effort += kept }()
	return f()
}

func (p *planner) simulate(choice *Choice) *option {
	dynamic := slices.ContainsFunc(choice.Layouts, func(l *Layout) bool { return l.Strategy.Dynamic() })
	o := &option{choice: choice, score: math.Inf(1)}
	level := p.detail
	if dynamic {
		level = exact
	}
	r := p.m.newRehearsal(o.choice, level, sim.Options{})
	// A program that ends with a Sync has said which results it wants.
	home := !p.Resident
	if n := len(p.items); n > 0 {
		if _, synced := p.items[n-1].Node.(program.Sync); synced {
			home = false
		}
	}
	items := p.items
	if dynamic && !p.whole.tasks {
		// Where chunks go in one round says little of the next, so weights mislead.
		if all := p.unrolled(p.whole.dynamicTasks); all != nil {
			items = all
		} else {
			Note(p.plan, "the time of a dynamic run is predicted from a few rounds, and may be far off")
		}
	}
	result, err := r.sample(items, home)
	if p.effort -= r.tasks; !dynamic {
		p.latest = r.tasks
	}
	switch {
	case errors.Is(err, devices.ErrOutOfMemory):
		o.Skipped = "the data does not fit: " + firstOf(err).Error()
	case err != nil:
		p.err = cmp.Or(p.err, err)
	default:
		o.result, o.untimed, o.score = result, r.untimed, result.Time.Seconds()
		for d, u := range result.Devices {
			o.Bytes, o.Joules = o.Bytes+int64(u.BytesIn), o.Joules+p.hardware.Energy(d, result.Time, u.Busy)
		}
		if r.timed {
			o.Predicted = result.Time
		}
		if p.m.Objective == Energy {
			o.score = o.Joules
		}
	}
	return o
}

func firstOf(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()[0]
	}
	return err
}
