package analyze

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tandemrt/tandem/partition"
)

// search looks for the best layouts of a whole program or, with the others as they
// are, of some of its phases.
type search struct {
	*planner
	*workload
	// around has a layout for each phase, or nil for those that are sought.
	around []*partition.Layout

	// alone has each accelerator's line, copies included. It is made on demand.
	alone []partition.Cost
}

func (s *search) choiceWith(l *partition.Layout) *Choice {
	layouts := slices.Clone(s.around)
	for i := range layouts {
		layouts[i] = cmp.Or(layouts[i], l)
	}
	return choiceOf(layouts...)
}

func (s *search) try(l *partition.Layout) *option {
	o := s.simulate(s.choiceWith(l))
	o.layout = l
	return o
}

func better(a, b *option) *option {
	if a == nil || b != nil && b.score < a.score {
		return b
	}
	return a
}

// lines returns each device's time as a line in its share. The bytes that a share
// needs are found by simulating the first accelerator with two.
func (s *search) lines() []partition.Cost {
	if s.alone != nil {
		return s.alone
	}
	s.alone = slices.Clone(s.costs)
	first := 1 + slices.IndexFunc(s.costs[1:], func(c partition.Cost) bool { return c.Fixed < never })
	if first == 0 {
		return s.alone
	}
	var copying [2]float64
	for i, share := range []float64{0.5, 1} {
		shares := make([]float64, s.m.accelerators())
		shares[first-1] = share
		if o := s.try(&partition.Layout{Shares: shares, Exact: true}); o.result != nil {
			copying[i] = o.result.Devices[first].Copying.Seconds()
		}
	}
	slope := max(0, 2*(copying[1]-copying[0]))
	copies := partition.Cost{Fixed: max(0, copying[1]-slope), Whole: min(slope, copying[1])}
	for d := 1; d < len(s.alone); d++ {
		if scale := s.linkSeconds(d) / s.linkSeconds(first); scale > 0 && !math.IsInf(scale, 0) {
			s.alone[d] = s.alone[d].Plus(partition.Cost{Fixed: scale * copies.Fixed, Whole: scale * copies.Whole})
		}
	}
	if s.plan.RGC == 0 && s.costs[cpu].Fixed < never {
		kernels := s.costs[first].At(1)
		shares, _ := partition.Solve(s.alone)
		s.plan.RGC, s.plan.RGD, s.plan.Beta = s.costs[cpu].At(1)/kernels, copying[1]/kernels, shares[first]
	}
	return s.alone
}

func (s *search) linkSeconds(device int) float64 {
	if s.m.Devices[device].SharesHost {
		return 0
	}
	const bytes = 16 << 20
	return s.hardware.CopySeconds(cpu, device, bytes) + s.hardware.CopySeconds(device, cpu, bytes)
}

// solve returns the accelerators' shares when the fastest few of them are used, with
// or without the CPU. Fixed costs leave nobody out: simulations will tell.
func solve(costs []partition.Cost, accelerators int, withCPU bool) []float64 {
	order := make([]int, len(costs)-1)
	for i := range order {
		order[i] = i + 1
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(costs[a].At(1), costs[b].At(1)) })
	lines := make([]partition.Cost, len(costs))
	for d, c := range costs {
		used := d == cpu && withCPU || slices.Contains(order[:accelerators], d)
		if lines[d] = c; !used {
			lines[d].Fixed = never
		}
	}
	shares, _ := partition.Solve(lines)
	if c := partition.CPUShare(shares[1:]); withCPU && (c == 0 || c == 1) {
		for d, c := range lines {
			if c.Fixed < never {
				lines[d] = partition.Cost{Whole: c.At(1)}
			}
		}
		shares, _ = partition.Solve(lines)
	}
	return shares[1:]
}

// onAccelerators finds shares for the accelerators without the CPU.
func (s *search) onAccelerators() *option {
	var best *option
	// More of them may lose, by sharing a bus or trading halos.
	for n := s.m.accelerators(); n > 0 && (best == nil || s.affords(2)); n /= 2 {
		o := s.try(layoutOf(OnlyGPU, solve(s.lines(), n, false)))
		if n > 1 {
			o = s.vary(o, func(l *partition.Layout) { l.Shares = solve(s.costs, n, false) })
		}
		if best != nil && o.score > 1.1*best.score {
			break
		}
		best = better(best, o)
	}
	return s.balance(s.slice(best))
}

// vary returns the better of an option and a change of its layout.
func (s *search) vary(best *option, change func(*partition.Layout)) *option {
	l := *best.layout
	if change(&l); !s.affords(1) || l.Varied == nil && l.Slices == best.layout.Slices && nearly(l.Shares, best.layout.Shares) {
		return best
	}
	return better(best, s.try(&l))
}

func nearly(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(x, y float64) bool { return math.Abs(x-y) <= 0.005*min(x, 1-x) })
}

// beside finds shares for the CPU and the accelerators, given the best for those alone.
func (s *search) beside(onGPU *option) *option {
	n := s.m.accelerators()
	best := s.try(&partition.Layout{Shares: solve(s.lines(), n, true)})
	if onGPU.result != nil {
		// Both sides end together if each one's time is in proportion to its share.
		alone := onGPU.result.Time.Seconds()
		best = s.vary(best, func(l *partition.Layout) {
			l.Shares, l.Slices = withCPUShare(onGPU.layout.Shares, alone/(alone+s.costs[cpu].At(1))), onGPU.layout.Slices
		})
	}
	// In a loop, copies that are made once count for less.
	best = s.vary(best, func(l *partition.Layout) { l.Shares = solve(s.costs, n, true) })
	best = s.slide(best, best.layout.Shares, func(l *partition.Layout, shares []float64) { l.Shares = shares })
	if best.layout.Slices == 0 {
		best = s.slice(best)
	}
	return s.balance(best)
}

// slice tries to overlap the accelerators' copies with their kernels.
func (s *search) slice(best *option) *option {
	const minOverlap, maxSlices = 0.04, 48
	sharing := len(slices.DeleteFunc(slices.Clone(best.layout.Shares), func(share float64) bool { return share == 0 }))
	for count := 4; count <= 16 && (count == 4 || count*sharing <= maxSlices); count *= 4 {
		if best.result == nil || !s.affords(3) || !slices.ContainsFunc(best.result.Devices[1:], func(u usage) bool {
			return min(u.Copying, u.Busy+u.Copying/2).Seconds() > minOverlap*best.result.Time.Seconds()
		}) {
			break
		}
		l := *best.layout
		l.Slices = count
		o := s.try(&l)
		if o.score > best.score*(1-minGain) {
			break
		}
		best = o
	}
	return best
}

// balance evens out the accelerators that have a share, by how long each was occupied.
func (s *search) balance(best *option) *option {
	for i := 0; i < 2 && best.result != nil && s.m.accelerators() > 1 && partition.CPUShare(best.layout.Shares) < 1; i++ {
		best = s.vary(best, func(l *partition.Layout) {
			if evened := s.evened(l.Shares, best.result); partition.CPUShare(evened) < 1 {
				l.Shares = withCPUShare(evened, partition.CPUShare(l.Shares))
			}
		})
	}
	return best
}

// withCPUShare scales the accelerators' shares so that they leave so much to the CPU.
func withCPUShare(shares []float64, left float64) []float64 {
	scaled, taken := slices.Clone(shares), 1-partition.CPUShare(shares)
	for i := range scaled {
		scaled[i] *= (1 - left) / taken
	}
	return scaled
}

// slide moves the cut between the CPU and the accelerators while that helps, in ever
// smaller steps of the logarithm of the ratio of their shares.
func (s *search) slide(best *option, shares []float64, set func(*partition.Layout, []float64)) *option {
	left := partition.CPUShare(shares)
	if left == 0 || left == 1 {
		return best
	}
	const widest, finest, farthest = 0.32, 0.04, 7
	at, direction := math.Log(left/(1-left)), 1.0
	for step := widest; step >= finest && s.affords(1); {
		moved := false
		for try := 0; try < 2 && s.affords(1); try++ {
			to, l := at+direction*step, *best.layout
			set(&l, withCPUShare(shares, 1/(1+math.Exp(-to))))
			if o := s.try(&l); o.score < best.score*(1-1e-4) && math.Abs(to) < farthest {
				best, at, moved = o, to, true
				break
			}
			direction = -direction
		}
		if !moved || step < widest {
			step /= 2
		}
	}
	return best
}

// varied gives kernels shares of their own, starting from those that suit each by itself
// or from those that suit all. The coarse changes come first, as the effort may run out.
func (s *search) varied(unified *option) *option {
	const maxKernels = 8
	kernels := slices.DeleteFunc(slices.Clone(s.kernels), func(k *kernelWork) bool { return k.costs == nil })
	slices.SortStableFunc(kernels, func(a, b *kernelWork) int { return cmp.Compare(b.seconds, a.seconds) })
	own, alike := *unified.layout, *unified.layout
	own.Varied, alike.Varied = map[string][]float64{}, map[string][]float64{}
	for _, k := range kernels {
		shares, _ := partition.Solve(k.costs)
		own.Varied[k.name], alike.Varied[k.name] = shares[1:], unified.layout.SharesOf(k.name)
	}
	best := *unified
	best.Candidate, best.layout, best.choice = Candidate{Forecast: unified.Forecast}, &alike, s.choiceWith(&alike)
	best.choice.Extents = unified.choice.Extents
	o := better(&best, s.try(&own))
	setter := func(k *kernelWork) func(*partition.Layout, []float64) {
		return func(l *partition.Layout, shares []float64) {
			l.Varied = maps.Clone(l.Varied)
			l.Varied[k.name] = shares
		}
	}
	kernels = kernels[:min(len(kernels), maxKernels)]
	for _, k := range slices.Backward(kernels) {
		o = s.vary(o, func(l *partition.Layout) { setter(k)(l, make([]float64, s.m.accelerators())) })
		if partition.CPUShare(alike.Shares) < 1 {
			o = s.vary(o, func(l *partition.Layout) { setter(k)(l, withCPUShare(alike.Shares, 0)) })
		}
	}
	for _, k := range kernels {
		o = s.slide(o, o.layout.Varied[k.name], setter(k))
	}
	return o
}

// belowBounds says which side would get too few items to fill it, if any does.
func (s *search) belowBounds(shares []float64) string {
	if s.largest == nil {
		return "no call can be split"
	}
	first := s.m.Devices[1+slices.Index(shares, slices.Max(shares))]
	bounds := partition.Bounds{MinGPU: first.Units * first.GroupSize, MinCPU: s.m.Devices[cpu].Units * partition.VectorLanes, Group: first.GroupSize}
	switch partition.Decide(1-partition.CPUShare(shares), s.largest.Over.Size(), bounds).Choice {
	case partition.OnlyCPU:
		return fmt.Sprintf("%s would get under the %d items that fill it", first.ID, bounds.MinGPU)
	case partition.OnlyGPU:
		return fmt.Sprintf("the CPU would get under the %d items that fill it", bounds.MinCPU)
	default:
		return ""
	}
}
