package analyze

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/lower"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/taskrt/sim"
)

const (
	// minGain is the part of the time that a less plain way must save. Predictions
	// are no better than that.
	minGain = 0.02
	// The planner may take planningShare of a program's time, counted at simulatedTask
	// seconds for each task that it simulates, so that its results repeat.
	planningShare, simulatedTask = 0.02, 10e-6
	// These bound those tasks, however long the program: a graph must be seen whole.
	maxEffort, maxGraphEffort = 30_000, 200_000
)

type usage = sim.Usage

// option is a simulated way to run the program.
type option struct {
	Candidate
	layout *partition.Layout // of the phases that were sought
	choice *Choice
	// result is nil if it cannot run. score is then infinite.
	result *sim.Result
	// score is in seconds or joules.
	score   float64
	untimed string
	// skippedWith, if not nil, is an option that was skipped for the same cause.
	skippedWith *option
}

func skipped(strategy Strategy, why string) *option {
	return &option{Candidate: Candidate{Strategy: strategy, Skipped: why}, score: math.Inf(1)}
}

// skippedLike returns an option for another strategy that is skipped for the same cause.
func (o *option) skippedLike(strategy Strategy) *option {
	like := skipped(strategy, o.Skipped)
	like.skippedWith = o
	return like
}

func (o *option) skip(why string) { o.Skipped = cmp.Or(o.Skipped, why) }

type planner struct {
	Request
	m        *Machine
	guesser  guesser // or nil
	hardware sim.Machine
	plan     *Plan
	whole    *workload
	// items are the outline's, or all of the program's if they are few enough.
	items []program.Item
	// detail is that of static layouts.
	detail partition.Detail
	// effort is the number of tasks that may still be simulated, and latest that of the
	// last static simulation.
	effort, latest int
	// unknown says what is not known of an accelerator, if anything.
	unknown string
	unsure  bool
	err     error
}

// Choice is a plan, and what the lowering needs to carry it out.
type Choice struct {
	// Plan is nil if the choice took no model.
	Plan *Plan
	lower.Mapping

	// untimedNote counts the plan's notes up to the one that tells of a missing model, or is 0.
	untimedNote int
}

func choiceOf(layouts ...*partition.Layout) *Choice {
	return &Choice{Mapping: lower.Mapping{Layouts: layouts}}
}

// Choose plans a request by simulating the candidates.
func (r Request) Choose() (*Choice, error) {
	m := r.Machine
	guesser, _ := m.Models.(guesser)
	if m.accelerators() > 1 && r.Incumbent == nil {
		m = m.pooled()
	}
	p := &planner{Request: r, m: m, guesser: guesser, hardware: m.Models.Hardware(), items: r.Outline.Items, plan: &Plan{Class: Classify(r.Outline)}}
	p.hardware.Devices = m.Devices
	if err := p.prepare(); err != nil {
		return nil, err
	}
	p.noteCalls()
	s := &search{planner: p, workload: p.whole, around: []*partition.Layout{nil}}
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
	chosen.choice.Plan, chosen.choice.Unsure, chosen.choice.Pipeline = p.plan, p.unsure, p.pipeline(chosen)
	return chosen.choice, nil
}

// pipeline returns that of an option's mapping: how long its data takes to arrive, over the time of its kernels.
func (p *planner) pipeline(o *option) float64 {
	if !slices.ContainsFunc(o.choice.Layouts, func(l *partition.Layout) bool { return l.Slices > 1 }) {
		return 0
	}
	var copying, computing, all float64
	for d := 1; d < len(p.m.Devices); d++ {
		if bytes := float64(o.choice.Extents.Bytes(d)); bytes > 0 && !p.m.Devices[d].SharesHost {
			copying, computing, all = max(copying, p.hardware.CopySeconds(cpu, d, bytes)), max(computing, o.result.Devices[d].Busy.Seconds()), all+bytes
		}
	}
	if p.hardware.Bus > 0 {
		copying = max(copying, all/p.hardware.Bus)
	}
	return min(1, copying/max(computing, 1e-9))
}

// prepare sets how closely the planner looks, by how long the program is.
func (p *planner) prepare() (err error) {
	if p.whole, err = p.measure(p.items); err != nil {
		return err
	}
	seconds := p.whole.seconds / float64(max(1, p.m.accelerators()))
	limit := float64(maxEffort)
	if p.whole.tasks && !p.whole.calls {
		limit = maxGraphEffort
	}
	p.effort = max(p.Effort, int(min(planningShare*seconds/simulatedTask, limit)))
	if noChoice := p.m.accelerators() == 0 || p.Split != nil || p.Strategy.Dynamic() && p.m.OnePolicy; noChoice {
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
		p.detail = partition.Thinned
	default:
		p.detail = partition.Lumped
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
	dynamic := slices.ContainsFunc(choice.Layouts, func(l *partition.Layout) bool { return l.Dynamic })
	o := &option{choice: choice, score: math.Inf(1)}
	level := p.detail
	if dynamic {
		level = partition.Exact
	}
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
	if home && p.m.accelerators() > 0 {
		items = append(slices.Clip(items), fetchResults(items))
	}
	r := &simSink{m: p.m, ranks: []*sim.Simulation{p.m.newSimulation(level, sim.Options{})}}
	err := (&lower.Lowering{Sink: r, Mapping: &choice.Mapping, Detail: level}).Sample(items)
	var result *sim.Result
	if err == nil {
		result, err = r.ranks[0].Close()
	}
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

// fetchResults returns an item that brings to the host all arrays that some items write.
func fetchResults(items []program.Item) program.Item {
	steps := make([]program.Step, len(items))
	for i := range items {
		steps[i] = items[i].Step
	}
	written := program.Written(steps...)
	for i, v := range written {
		written[i] = v.Datum.Whole(data.Read).View
	}
	return program.Item{Step: program.Step{Node: program.Sync(written)}, Weight: 1}
}

func firstOf(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()[0]
	}
	return err
}
