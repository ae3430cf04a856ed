// Package sim runs tasks in virtual time, on a machine that is only described. The
// order of the tasks, their copies and their placement are decided by the code of
// the live runtime; this package models the workers, the links, the disk and the clock. The caller
// supplies the tasks and their times. Programs reach it through package tandem.
package sim

import (
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/sched"
)

// Machine describes hardware. Its slices are by device.
type Machine struct {
	// Devices lists the CPU, whose Units are its workers, and then the accelerators,
	// whose MemoryBytes are what they may hold.
	Devices []devices.Info
	// Links is by source and then destination. The CPU stands for the host's memory.
	Links [][]Link
	// Bus is the bytes a second that the links on it share, or 0 for no limit.
	Bus float64
	// CopyLoad is the fraction of their speed that kernels lose while any copy is in flight.
	CopyLoad []float64
	// Submit is what each task costs the program, and Wake how long a sleeping
	// worker takes to start.
	Submit, Wake time.Duration
	// Skip is what a step costs the program of a rank that it does not concern.
	Skip time.Duration
	// Disk takes what exceeds Options.HostLimit. The zero value stands for DefaultDisk.
	Disk Disk
	// Power is nil if it is not known.
	Power []Power
}

// Link carries one copy at a time from one memory to another. The zero Link is none.
type Link struct {
	Latency time.Duration
	// Bandwidth is in bytes a second.
	Bandwidth float64
	// BusCrossings is how many times each byte loads the bus.
	BusCrossings int
}

// Disk is the storage behind the host's memory. Transfers that are in flight together share it equally.
type Disk struct {
	Latency time.Duration
	// Read and Write are in bytes a second.
	Read, Write float64
}

// DefaultDisk is an ordinary NVMe drive.
var DefaultDisk = Disk{Latency: 100 * time.Microsecond, Read: 2e9, Write: 1e9}

// Power is what a device draws, in watts, with none and with all of its workers busy.
type Power struct{ Idle, Busy float64 }

// NewLinks returns the links of so many devices, with none set.
func NewLinks(devices int) [][]Link {
	links := make([][]Link, devices)
	for from := range links {
		links[from] = make([]Link, devices)
	}
	return links
}

// Workers returns how many tasks a device runs at once.
func (m *Machine) Workers(device int) int {
	if device == sched.CPU {
		return m.Devices[device].Units
	}
	return 1
}

// Joules returns what keeping one of a device's workers busy for some seconds adds
// to its idle draw.
func (m *Machine) Joules(device int, seconds float64) float64 {
	if m.Power == nil {
		return 0
	}
	p := m.Power[device]
	return (p.Busy - p.Idle) / float64(m.Workers(device)) * seconds
}

// Energy returns the joules that a device uses in a run in which its workers are busy
// for so long in all. It is 0 unless the power is known.
func (m *Machine) Energy(device int, took, busy time.Duration) float64 {
	if m.Power == nil {
		return 0
	}
	return m.Power[device].Idle*took.Seconds() + m.Joules(device, busy.Seconds())
}

// alone returns the bandwidth of a link while no other is in use.
func (m *Machine) alone(l Link) float64 {
	if m.Bus > 0 && l.BusCrossings > 0 {
		return min(l.Bandwidth, m.Bus/float64(l.BusCrossings))
	}
	return l.Bandwidth
}

// CopySeconds returns the time of a copy while no other is in flight.
func (m *Machine) CopySeconds(from, to int, bytes float64) float64 {
	l := m.Links[from][to]
	return l.Latency.Seconds() + bytes/m.alone(l)
}

// MaxTime is the time at which the clock stops, far from overflow. It is eighteen years.
const MaxTime = time.Duration(1 << 59)

// Duration converts seconds.
func Duration(seconds float64) time.Duration {
	return time.Duration(min(seconds*float64(time.Second), float64(MaxTime)))
}
