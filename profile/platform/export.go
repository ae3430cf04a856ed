package platform

import (
	"slices"

	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/profile"
)

// This file enters a live machine's models into a platform.

// sizeOf returns a kernel's costs for calls of about so many operations.
func (p *Platform) sizeOf(name string, ops float64) *Size {
	k := p.Kernels[name]
	if k == nil {
		k = new(Kernel)
		p.Kernels[name] = k
	}
	const alike = 1.2
	at := slices.IndexFunc(k.Sizes, func(s Size) bool { return s.Ops == 0 || ops == 0 || max(s.Ops, ops) < alike*min(s.Ops, ops) })
	if at < 0 {
		at, k.Sizes = len(k.Sizes), append(k.Sizes, Size{Ops: ops, Costs: make([]*Cost, len(p.Rates))})
	}
	return &k.Sizes[at]
}

// AddSpeeds enters a kernel's cost on a device, for every size of call that is known.
func (p *Platform) AddSpeeds(kernel string, device int, speeds *profile.Speeds, shape *profile.Shape) {
	for ops, speed := range speeds.All() {
		p.sizeOf(kernel, ops).Costs[device] = &Cost{Fixed: speed.Fixed, PerOp: speed.PerWork, Interference: speed.Interference}
		p.Kernels[kernel].Along = shape
	}
}

// AddTask enters a task's time on a device, and returns the new cost, or none if there was one.
func (p *Platform) AddTask(t program.Task, device int, seconds float64) []*Cost {
	size := p.sizeOf(t.Name(), t.Ops())
	switch items := items(t.Uses()); {
	case size.Costs[device] != nil:
		return nil
	case t.Ops() == 0 && items > 0:
		size.Costs[device] = &Cost{PerItem: seconds / items}
	default:
		size.Costs[device] = &Cost{Fixed: seconds * max(size.Ops, 1) / max(t.Ops(), 1)}
	}
	return []*Cost{size.Costs[device]}
}
