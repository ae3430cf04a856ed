package analyze

import (
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/partition"
)

// stage is a heavy phase of a program, with the light ones before it.
type stage struct {
	*workload
	from, to int // phases
}

// stages divides the program. Work that is too light to have a layout of its own, such as
// a fill, goes with what follows it.
func (p *planner) stages() (stages []stage) {
	const minShare = 0.02
	var starts []int // in items
	start := 0
	for end := 1; end <= len(p.items); end++ {
		if end < len(p.items) && p.items[end].Phase == p.items[end-1].Phase {
			continue
		}
		if l, err := p.measure(p.items[start:end]); err == nil && l.seconds >= minShare*p.whole.seconds && (l.calls || l.tasks) {
			starts, start = append(starts, start), end
		}
	}
	for i, start := range starts {
		items := p.items[start:]
		if i+1 < len(starts) {
			items = p.items[start:starts[i+1]]
		}
		l, _ := p.measure(items) // as above
		s := stage{workload: l, to: items[len(items)-1].Phase + 1}
		if i > 0 {
			s.from = stages[i-1].to
		}
		stages = append(stages, s)
	}
	return stages
}

// byPhase lets each stage of a program change its layout, if the whole then gains.
func (p *planner) byPhase(whole *option) *option {
	const maxStages = 8
	if p.OneLayout || whole.result == nil || p.m.accelerators() == 0 || p.unknown != "" || whole.untimed != "" || !p.affords(16) ||
		!slices.ContainsFunc(p.items, func(item program.Item) bool { return item.Phase != p.items[0].Phase }) {
		return whole
	}
	stages := p.stages()
	if len(stages) < 2 || len(stages) > maxStages {
		return whole
	}
	best, reason := whole, p.plan.Reason
	layouts := slices.Repeat([]*partition.Layout{whole.layout}, stages[len(stages)-1].to)
	chosen := slices.Repeat([]*option{whole}, len(stages))
	for i, st := range stages {
		if !p.affords(8) {
			break
		}
		s := &search{planner: p, workload: st.workload, around: slices.Clone(layouts)}
		clear(s.around[st.from:st.to])
		if o := s.best(s.options()); o.Skipped == "" && o.score < (1-minGain)*best.score {
			best, chosen[i], layouts = o, o, o.choice.Layouts
		}
	}
	if p.plan.Reason = reason; best == whole {
		return whole
	}
	longest := 0
	for i, st := range stages {
		if p.plan.Phases = append(p.plan.Phases, p.phase(chosen[i], st.workload)); st.seconds > stages[longest].seconds {
			longest = i
		}
	}
	s := search{planner: p}
	p.plan.Phase = p.plan.Phases[longest]
	p.plan.Reason = fmt.Sprintf("with a strategy for each phase it should take %s, against %s for %s throughout", s.cost(best), s.cost(whole), whole.Strategy)
	return best
}
