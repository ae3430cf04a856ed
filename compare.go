package tandem

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/program"
)

// Comparison holds the planner's choice against every other way to run a program.
type Comparison struct {
	// Plan and Chosen are of the program as it was given.
	Plan   *Plan
	Chosen Contender
	// Forced has each strategy that fits, and then a sweep of splits.
	Forced []Contender
	// Best is the best of all, by the objective.
	Best Contender
}

// Contender is one way to run a program, and how it did.
type Contender struct {
	Strategy Strategy
	// Split is nil, or else what to give Step.Split.
	Split []float64
	// Shares are those of its plan.
	Shares []Share
	Time   time.Duration
	Joules float64
	// Failed says why it could not run, if so.
	Failed string
}

// arena runs contenders.
type arena struct {
	machine *analyze.Machine
	// run is told whether the step is forced.
	run func(s Step, forced bool) (*Result, error)
	// The sweep has so many steps, and is refined so many times around its best.
	steps, refinements int
	// rounds is how often each contender runs. Its median counts.
	rounds int
	log    *slog.Logger
	// Of the turns that contenders get in all, so many are done.
	done, turns int
}

// Compare runs a program many times: as planned, under every strategy that fits it, and
// with a sweep of splits. That is also the search for the best shares. Each run starts with
// all arrays on the host and as they are now, and so they are left; but what a Host or a
// callback does by itself, it does each time. It needs memory for a copy of what is written.
func (rt *Runtime) Compare(ctx context.Context, s Step) (*Comparison, error) {
	r, _, err := rt.request(ctx, s.step)
	if err != nil {
		return nil, err
	}
	var kept keeper
	run := func(s Step, _ bool) (*Result, error) {
		result, err := rt.measure(ctx, s, &kept)
		return result, errors.Join(err, kept.restore(ctx))
	}
	// The first run compiles, touches the pages and saves the arrays.
	if _, err := run(s, false); err != nil {
		return nil, err
	}
	return (&arena{machine: r.machine, run: run, steps: 10, refinements: 1, rounds: 3, log: rt.log}).compare(s)
}

// Compare is that of a Runtime, simulated. The forced ways are planned with the true costs
// and far more care, so that their best is an oracle.
func (p *Platform) Compare(ctx context.Context, s Step, options ...Option) (*Comparison, error) {
	v, err := p.open(options)
	if err != nil {
		return nil, err
	}
	const oracleEffort = 30_000
	run := func(s Step, forced bool) (*Result, error) {
		m, effort := &v.believed, explainedEffort
		if forced {
			if m, effort = &v.truth, oracleEffort; s.step.Split != nil {
				effort = 0 // there is nothing to choose
			}
		}
		choice, err := choiceOn(m, s, effort)
		if err != nil {
			return nil, err
		}
		return v.run(ctx, s, choice)
	}
	return (&arena{machine: &v.truth, run: run, steps: 20, refinements: 3, rounds: 1, log: v.log}).compare(s)
}

func (a *arena) compare(s Step) (*Comparison, error) {
	r, _, err := newRequest(a.machine, s.step, nil)
	if err != nil {
		return nil, err
	}
	fitting, c := a.machine.Fitting(r.Outline), new(Comparison)
	all := []Contender{{Strategy: Auto}}
	for _, strategy := range fitting[1:] {
		if strategy != SPUnified || !slices.Contains(fitting, SPSingle) {
			all = append(all, Contender{Strategy: strategy})
		}
	}
	// A sweep moves the cut between the CPU and the accelerators, which share as they do alone.
	var ratios []float64
	split := func(share float64) Contender {
		shares := slices.Clone(ratios)
		for i := range shares {
			shares[i] *= math.Round(share*1e6) / 1e6
		}
		return Contender{Strategy: Auto, Split: shares}
	}
	if slices.Contains(fitting, SPUnified) {
		ratios = slices.Repeat([]float64{1 / float64(len(a.machine.Devices)-1)}, len(a.machine.Devices)-1)
		if len(ratios) > 1 {
			if alone, err := a.run(unforced(s).Strategy(OnlyGPU), true); err == nil {
				for i := range ratios {
					ratios[i] = alone.Plan.Shares[i].Fraction
				}
			}
		}
		for i := 1; i < a.steps; i++ {
			all = append(all, split(float64(i)/float64(a.steps)))
		}
	}
	sweep := slices.IndexFunc(all, func(c Contender) bool { return c.Split != nil })
	if a.turns = a.rounds * len(all); sweep > 0 {
		a.turns += a.rounds * 2 * a.refinements
	}
	if c.Plan, err = a.race(s, all); err != nil {
		return nil, err
	}
	for i, step := 0, 0.5/float64(a.steps); i < a.refinements && sweep > 0; i, step = i+1, step/2 {
		best := total(slices.MinFunc(all[sweep:], a.order).Split)
		near := []Contender{split(best - step), split(best + step)}
		if _, err := a.race(s, near); err != nil {
			return nil, err
		}
		all = append(all, near...)
		slices.SortStableFunc(all[sweep:], func(x, y Contender) int { return cmp.Compare(total(x.Split), total(y.Split)) })
	}
	c.Chosen, c.Forced, c.Best = all[0], all[1:], slices.MinFunc(all, a.order)
	return c, nil
}

func total(shares []float64) (sum float64) {
	for _, share := range shares {
		sum += share
	}
	return sum
}

func unforced(s Step) Step {
	if s.step.Placement == nil {
		return s
	}
	return s.place(func(p *program.Placement) { p.Strategy, p.Split = "", nil })
}

func (a *arena) order(x, y Contender) int {
	score := func(c Contender) float64 {
		switch {
		case c.Failed != "":
			return math.Inf(1)
		case a.machine.Objective == Energy && c.Joules > 0:
			return c.Joules
		default:
			return c.Time.Seconds()
		}
	}
	return cmp.Compare(score(x), score(y))
}

// race runs contenders in turn and fills in how they did. It returns the last plan of one
// that is not forced.
func (a *arena) race(s Step, all []Contender) (plan *Plan, err error) {
	runs := make([][]Contender, len(all))
	for round := range a.rounds {
		for i, c := range all {
			step, forced := s, c.Strategy != Auto || c.Split != nil
			if forced {
				step = unforced(s).Strategy(c.Strategy).place(func(p *program.Placement) { p.Split = c.Split })
			}
			a.log.Info("comparing", "done", a.done, "total", a.turns, "strategy", string(c.Strategy), "split", c.Split)
			a.done++
			// One that is far behind the choice needs no second look.
			if round > 0 && forced && (runs[i][0].Failed != "" || all[0].Split == nil && runs[i][0].Time > 2*runs[0][0].Time) {
				continue
			}
			switch r, err := a.run(step, forced); {
			case err == nil:
				if c.Strategy, c.Shares, c.Time, c.Joules = r.Plan.Strategy, r.Plan.Shares, r.Time, r.Joules; !forced {
					plan = r.Plan
				}
			case forced && (errors.Is(err, ErrInvalid) || errors.Is(err, devices.ErrOutOfMemory)):
				c.Failed = err.Error()
			default:
				return nil, err
			}
			runs[i] = append(runs[i], c)
		}
	}
	for i := range all {
		slices.SortFunc(runs[i], a.order)
		all[i] = runs[i][len(runs[i])/2]
	}
	return plan, nil
}
