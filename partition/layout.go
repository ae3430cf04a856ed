package partition

import (
	"cmp"

	"github.com/tandemrt/tandem/taskrt"
)

// Layout says where the work of a phase of a program goes. The zero Layout gives
// calls to the CPU, and whole tasks to the policy. It is immutable.
type Layout struct {
	// Shares has the fraction of a call's work that each accelerator takes.
	Shares []float64
	// Varied has, by name, the kernels with shares of their own.
	Varied map[string][]float64
	// Exact shares are the user's: of the items, and not rounded to work-groups.
	Exact bool
	// Slices, if above 1, is how many tasks an accelerator's part makes, so that the
	// copies of one overlap the kernel of another.
	Slices int
	// Dynamic leaves the chunks of calls to the policy too, in place of shares.
	Dynamic bool
	// Only, if not empty, has the devices for whole tasks, as far as those can run them.
	Only DeviceSet
	// Policy selects the policy. StaticPolicy stands for PerfPolicy.
	Policy taskrt.PolicySlot
}

// The policy slots of the engine.
const (
	// StaticPolicy has the parts of static splits, which need only be shared out among the CPU's workers.
	StaticPolicy taskrt.PolicySlot = iota
	// PerfPolicy has the runtime's own policy.
	PerfPolicy
	// DepPolicy has the policy dep.
	DepPolicy
	// LookaheadPolicy has the policy lookahead.
	LookaheadPolicy
)

// SharesOf returns the accelerators' shares of a kernel's calls.
func (l *Layout) SharesOf(kernel string) []float64 {
	if shares, ok := l.Varied[kernel]; ok {
		return shares
	}
	return l.Shares
}

// CPUShare returns what the accelerators' shares leave.
func CPUShare(shares []float64) float64 {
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
func (l *Layout) Allowed(able DeviceSet) DeviceSet { return cmp.Or(able&l.Only, able) }

// PolicySlot returns the slot of the tasks that are left to a policy, given a machine's OnePolicy.
func (l *Layout) PolicySlot(onePolicy bool) taskrt.PolicySlot {
	if onePolicy {
		return PerfPolicy
	}
	return max(l.Policy, PerfPolicy)
}
