package analyze

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// brief rounds a time to three figures.
func brief(d time.Duration) time.Duration {
	return d.Round(time.Duration(math.Pow(10, math.Floor(math.Log10(float64(max(d, 100))))-2)))
}

func (s *search) cost(o *option) string {
	if s.m.Objective == Energy {
		return fmt.Sprintf("%.3g J", o.Joules)
	}
	return brief(o.Predicted).String()
}

// reason says why an option beat its rivals.
func (s *search) reason(best *option, rivals, all []*option) (reason string) {
	var next, blamed *option
	for _, o := range rivals {
		// Two ways to use all devices are no contrast, if one side alone is among the rivals.
		if next == nil || o.oneSided() == next.oneSided() && o.score < next.score || o.oneSided() && !next.oneSided() {
			next = o
		}
	}
	switch {
	case s.tasks && !s.calls && best.Strategy == DPPerf:
		if reason = "the program is made of whole tasks, which a scheduler places as they become ready"; next != nil {
			reason += fmt.Sprintf("; %s should take %s, against %s for %s", best.Scheduler, s.cost(best), s.cost(next), next.Scheduler)
		}
		return reason
	case next == nil || !next.oneSided() && best.oneSided():
		blamed = all[slices.IndexFunc(all, func(o *option) bool { return o != best })]
		reason = blamed.Skipped
	case !best.oneSided():
		return fmt.Sprintf("together the devices should take %s, against %s for %s", s.cost(best), s.cost(next), next.Strategy)
	case best.Strategy == OnlyCPU && s.plan.RGC > 1 && s.m.Objective != Energy:
		reason = fmt.Sprintf("the accelerator's kernels are %.3g times as fast, but with its copies it should take %s, against %s", s.plan.RGC, s.cost(next), s.cost(best))
	default:
		reason = fmt.Sprintf("it should take %s, against %s for %s", s.cost(best), s.cost(next), next.Strategy)
	}
	switch split := all[slices.IndexFunc(all, func(o *option) bool { return o.Strategy.splits() })]; {
	case split.Skipped == "":
		reason += fmt.Sprintf("; a split would gain under %.0f%%", 100*minGain)
	case split != blamed && (split.skippedWith == nil || split.skippedWith != blamed):
		reason += "; in a split, " + split.Skipped
	}
	return reason
}

func (o *option) oneSided() bool { return o.Strategy == OnlyCPU || o.Strategy == OnlyGPU }

func (p *planner) describe(chosen *option, options []*option) {
	p.plan.Forecast = chosen.Forecast
	if p.plan.Phases == nil {
		p.plan.Phase = p.phase(chosen, p.whole)
	}
	if p.whole.pinned {
		Note(p.plan, "calls that were given their devices stay there, whatever the strategy")
		if !p.whole.free && !p.whole.tasks {
			p.describePinned(chosen.result)
			options = nil
		}
	}
	for _, o := range options {
		c := o.Candidate
		if o == chosen {
			c.Skipped = ""
		} else if c.Skipped != "" {
			c.Forecast = Forecast{}
		}
		p.plan.Candidates = append(p.plan.Candidates, c)
	}
	if chosen.untimed != "" {
		Note(p.plan, "%s has not been timed on every device that can run it, so the prediction may be far off", chosen.untimed)
		chosen.choice.untimedNote = len(p.plan.Notes)
	}
	for d, u := range chosen.result.Devices {
		if u.Evictions > 0 {
			Note(p.plan, "%s cannot hold all of its data, so some passes through it", p.m.Devices[d].ID)
		}
	}
}

// describePinned names the strategy that the user's own placing amounts to.
func (p *planner) describePinned(r *sim.Result) {
	shares, items := make([]float64, p.m.accelerators()), 0.0
	for _, u := range r.Devices {
		items += max(u.Items, u.Tasks)
	}
	for i := range shares {
		shares[i] = max(r.Devices[i+1].Items, r.Devices[i+1].Tasks) / max(items, 1)
	}
	p.plan.Shares, p.plan.Scheduler, p.plan.Reason = p.shares(shares), "", "the devices were given"
	switch left := partition.CPUShare(shares); {
	case left == 1:
		p.plan.Strategy = OnlyCPU
	case left == 0:
		p.plan.Strategy = OnlyGPU
	case p.plan.Class.singleKernel():
		p.plan.Strategy = SPSingle
	default:
		p.plan.Strategy = SPVaried
	}
}

func (p *planner) phase(o *option, of *workload) Phase {
	l := o.layout
	phase := Phase{Strategy: o.Strategy, Scheduler: o.Scheduler, Slices: max(1, l.Slices)}
	for _, k := range of.kernels {
		if !k.builtin {
			phase.Kernels = append(phase.Kernels, k.name)
		}
	}
	if o.Strategy.Dynamic() {
		return phase
	}
	mean, total := make([]float64, p.m.accelerators()), 0.0
	for _, k := range of.kernels {
		if shares, ok := l.Varied[k.name]; ok {
			if phase.Varied == nil {
				phase.Varied = map[string][]Share{}
			}
			phase.Varied[k.name], total = p.shares(shares), total+k.seconds
			for i, share := range shares {
				mean[i] += (share - mean[i]) * k.seconds / max(total, 1e-30)
			}
		}
	}
	if phase.Varied == nil {
		copy(mean, l.Shares)
	}
	phase.Shares = p.shares(mean)
	return phase
}

func (p *planner) shares(accelerators []float64) (shares []Share) {
	for i, share := range accelerators {
		shares = append(shares, Share{p.m.Devices[i+1].ID, share})
	}
	return append(shares, Share{p.m.Devices[cpu].ID, partition.CPUShare(accelerators)})
}
