package analyze

import (
	"cmp"

	"github.com/tandemrt/tandem/taskrt"
)

// Layout says where the work of a phase of a program goes. The zero Layout gives
// calls to the CPU, and whole tasks to the policy. It is immutable.
type Layout struct {
	Strategy Strategy
	// Shares has the fraction of a call's work that each accelerator takes.
	Shares []float64
	// Varied has, by name, the kernels with shares of their own.
	Varied map[string][]float64
	// Exact shares are the user's: of the items, and not rounded to work-groups.
	Exact bool
	// Slices, if above 1, is how many tasks an accelerator's part makes, so that the
	// copies of one overlap the kernel of another.
	Slices int
	// Rival is set if the policy is that of RivalLane.
	Rival bool
}

func (l *Layout) sharesOf(kernel string) []float64 {
	if shares, ok := l.Varied[kernel]; ok {
		return shares
	}
	return l.Shares
}

func cpuShare(shares []float64) float64 {
	left := 1.0
	for _, share := range shares {
		left -= share
	}
	if left < 1e-9 {
		return 0
	}
	return left
}

// Allowed returns the devices that a whole task may be given, of those that can run it.
func (l *Layout) Allowed(able DeviceSet) DeviceSet {
	switch l.Strategy {
	case OnlyCPU:
		return cmp.Or(able&CPUOnly, able)
	case OnlyGPU:
		return cmp.Or(able&^CPUOnly, able)
	default:
		return able
	}
}

// Lane returns where the tasks go that a layout leaves to a policy.
func (s *Schedulers) Lane(l *Layout) taskrt.Lane {
	switch {
	case s.Given:
		return PerfLane
	case l.Strategy == DPDep:
		return DepLane
	case l.Rival:
		return RivalLane
	default:
		return PerfLane
	}
}

// Choice is a plan, and what the runtime needs to carry it out.
type Choice struct {
	// Plan is nil if the choice took no model.
	Plan *Plan
	// Layouts is by phase. The last serves all later ones.
	Layouts []*Layout
	Rooms   Rooms
	// Unsure is set if the speed of some call on some device is not known.
	Unsure bool
}

// Always returns the choice of one layout for a whole program.
func Always(l *Layout) *Choice { return &Choice{Layouts: []*Layout{l}} }

// Layout returns that of a phase.
func (c *Choice) Layout(phase int) *Layout { return c.Layouts[min(phase, len(c.Layouts)-1)] }
