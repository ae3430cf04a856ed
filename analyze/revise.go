package analyze

import (
	"maps"

	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// revise is for a loop whose devices no longer have the speeds that it was planned for.
// It runs beside that loop, so it simulates only the few layouts that may be better.
func (s *search) revise() (chosen *option, options []*option) {
	l := s.Incumbent
	chosen = s.named(s.try(l))
	if s.largest == nil || chosen.result == nil || s.costs[cpu].Fixed >= never {
		return chosen, nil
	}
	moved, accelerators := *l, s.m.accelerators()
	if chosen.Strategy.splits() && l.Shares != nil {
		moved.Shares, moved.Varied = s.evened(l.Shares, chosen.result), maps.Clone(l.Varied)
		for kernel, shares := range l.Varied {
			moved.Varied[kernel] = s.evened(shares, chosen.result)
		}
	} else {
		moved.Only, moved.Shares = 0, solve(s.costs, accelerators, true)
	}
	layouts := []*partition.Layout{&moved}
	if s.Strategy == Auto {
		onGPU := layoutOf(OnlyGPU, solve(s.costs, accelerators, false))
		onGPU.Slices = l.Slices
		layouts = append(layouts, layoutOf(OnlyCPU, nil), onGPU)
	}
	bar := (1 - minGain) * chosen.score
	for _, other := range layouts {
		if s.m.Objective != Energy && s.kernelSeconds(other.Shares) >= bar && other.Varied == nil {
			continue
		}
		o := s.named(s.try(other))
		if s.Strategy == Auto && o.Strategy.splits() {
			o.skip(s.belowBounds(other.Shares))
		}
		if options = append(options, o); o.Skipped == "" && o.score < min(bar, chosen.score) {
			chosen = o
		}
	}
	return chosen, options
}

// evened scales each device's share by how soon it was done in a simulation.
func (s *search) evened(shares []float64, r *sim.Result) []float64 {
	all, total := append([]float64{partition.CPUShare(shares)}, shares...), 0.0
	for d, u := range r.Devices {
		occupied := u.Busy.Seconds() / float64(s.m.Workers(d))
		if d != cpu {
			occupied += u.Copying.Seconds()
		}
		if all[d] > 0 && occupied > 0 {
			all[d] /= occupied
		} else {
			all[d] = 0
		}
		total += all[d]
	}
	if total == 0 {
		return shares
	}
	for d := range all {
		all[d] /= total
	}
	return all[1:]
}

// kernelSeconds is a time that shares cannot beat.
func (s *search) kernelSeconds(shares []float64) float64 {
	seconds := s.costs[cpu].At(partition.CPUShare(shares))
	for i, share := range shares {
		seconds = max(seconds, s.costs[i+1].At(share))
	}
	return seconds
}
