package analyze

import (
	"cmp"
	"errors"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/invalid"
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

// Comparer runs a program in many ways.
type Comparer struct {
	Machine *Machine
	// Run runs a step once, and is told whether that is forced.
	Run func(s program.Step, forced bool) (plan *Plan, took time.Duration, joules float64, err error)
	// The sweep has so many Steps, and is refined so many times around its best.
	Steps, Refinements int
	// Rounds is how often each contender runs. Its median counts.
	Rounds int
	Log    *slog.Logger

	// Of the runs that contenders get in all, so many are done.
	done, turns int
}

// Compare runs a program as planned, under every strategy that fits it, and with a sweep of splits.
func (a *Comparer) Compare(s program.Step) (*Comparison, error) {
	r, err := a.Machine.Request(s)
	if err != nil {
		return nil, err
	}
	fitting, c := a.Machine.Fitting(r.Outline), new(Comparison)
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
		ratios = slices.Repeat([]float64{1 / float64(len(a.Machine.Devices)-1)}, len(a.Machine.Devices)-1)
		if len(ratios) > 1 {
			if alone, _, _, err := a.Run(s.Forced(string(OnlyGPU), nil), true); err == nil {
				for i := range ratios {
					ratios[i] = alone.Shares[i].Fraction
				}
			}
		}
		for i := 1; i < a.Steps; i++ {
			all = append(all, split(float64(i)/float64(a.Steps)))
		}
	}
	sweep := slices.IndexFunc(all, func(c Contender) bool { return c.Split != nil })
	if a.turns = a.Rounds * len(all); sweep > 0 {
		a.turns += a.Rounds * 2 * a.Refinements
	}
	if c.Plan, err = a.runAll(s, all); err != nil {
		return nil, err
	}
	for i, step := 0, 0.5/float64(a.Steps); i < a.Refinements && sweep > 0; i, step = i+1, step/2 {
		best := total(slices.MinFunc(all[sweep:], a.order).Split)
		near := []Contender{split(best - step), split(best + step)}
		if _, err := a.runAll(s, near); err != nil {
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

func (a *Comparer) order(x, y Contender) int {
	score := func(c Contender) float64 {
		switch {
		case c.Failed != "":
			return math.Inf(1)
		case a.Machine.Objective == Energy && c.Joules > 0:
			return c.Joules
		default:
			return c.Time.Seconds()
		}
	}
	return cmp.Compare(score(x), score(y))
}

// runAll runs contenders in turn and fills in how they did. It returns the last plan of one
// that is not forced.
func (a *Comparer) runAll(s program.Step, all []Contender) (plan *Plan, err error) {
	runs := make([][]Contender, len(all))
	for round := range a.Rounds {
		for i, c := range all {
			step, forced := s, c.Strategy != Auto || c.Split != nil
			if forced {
				step = s.Forced(string(c.Strategy), c.Split)
			}
			a.Log.Info("comparing", "done", a.done, "total", a.turns, "strategy", string(c.Strategy), "split", c.Split)
			a.done++
			// One that is far behind the choice needs no second look.
			if round > 0 && forced && (runs[i][0].Failed != "" || all[0].Split == nil && runs[i][0].Time > 2*runs[0][0].Time) {
				continue
			}
			switch its, took, joules, err := a.Run(step, forced); {
			case err == nil:
				if c.Strategy, c.Shares, c.Time, c.Joules = its.Strategy, its.Shares, took, joules; !forced {
					plan = its
				}
			case forced && (errors.Is(err, invalid.Err) || errors.Is(err, devices.ErrOutOfMemory)):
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
