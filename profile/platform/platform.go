// Package platform reads and writes the files that describe a machine, and answers
// the planner's questions from them. docs/simulation.md has the format.
package platform

import (
	"github.com/tandemrt/tandem/internal/format/yamlfile"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// Platform is a machine, and what kernels cost on it. It is immutable.
type Platform struct {
	Name    string
	Machine sim.Machine
	// Nodes counts such machines, which Network, unless it is zero, joins.
	Nodes   int
	Network sim.Network
	// Rates is by device.
	Rates   []Rates
	Kernels map[string]*Kernel

	// costsAt is where a missing cost belongs.
	costsAt yamlfile.Place
}

// Rates give an estimate for a kernel with no listed cost. Those that are 0 are not given.
type Rates struct {
	// Ops and Ops64 are operations a second on one worker, the second for code that uses float64.
	Ops, Ops64 float64
	// Bandwidth is the bytes a second that all workers share. Calls that touch no more
	// than Cache bytes are not held to it.
	Bandwidth, Cache float64
	// Launch is in seconds.
	Launch float64
}

// Kernel is what a kernel costs.
type Kernel struct {
	Sizes []Size
	// Along is the spread of its cost along a call's range, if HasAlong is set.
	Along    *profile.Shape
	HasAlong bool

	place yamlfile.Place
}

// Size has the costs of the calls that are nearest in size to Ops.
type Size struct {
	// Ops is 0 if the costs are for any call, as they stand.
	Ops float64
	// Costs is by device, and nil where there is none.
	Costs []*Cost
}

// Cost is in seconds on one worker.
type Cost struct {
	Fixed, PerItem, PerOp float64
	// Interference is as in a profile.Speed.
	Interference float64
}
