package analyze

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/suggest"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/taskrt"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// cpu is the number of the CPU among a machine's devices.
const cpu = 0

// Machine is what a program is planned for. Goroutines may share it.
type Machine struct {
	// Devices lists the CPU, whose Units are its workers, then the accelerators.
	// MemoryBytes is what each may hold.
	Devices []devices.Info
	// HostBytes is what arrays may take of the host's memory, or 0 for all.
	HostBytes int64
	// KeepHostCopies is that of taskrt.Config.
	KeepHostCopies bool
	Serial         bool
	Models         Models
	// Schedulers are the policies of the engine's lanes.
	Schedulers Schedulers
	// Window is the most unfinished tasks, or 0.
	Window    int
	Objective Objective
	// Shapes keeps what was worked out about the costs along ranges.
	Shapes *Shapes
}

// Models answers the planner's questions about a machine.
type Models interface {
	// Runs returns why a device cannot run a call, or nil.
	Runs(call *program.Bound, device int) error
	// Speed is for one of the device's workers. If it is not known, it is a guess.
	Speed(call *program.Bound, device int) (speed profile.Speed, known bool)
	// Settled reports whether that speed rests on more than a first measurement.
	Settled(call *program.Bound, device int) bool
	// Shape returns what timings have shown of a call whose items' costs depend on data.
	Shape(call *program.Bound) (shape *profile.Shape, known bool)
	// Estimate returns an error if no device can run the task.
	Estimate(task program.Task, device int) (Estimate, error)
	// Hardware describes the links and the power. Its Devices do not count.
	Hardware() sim.Machine
	// Valid returns what a device's memory holds of an array now.
	Valid(d *data.Datum, device int) region.Set
}

// Guesser is Models that may not have timed a call.
type Guesser interface {
	// Guesses reports whether a speed comes from a count of the call's operations alone.
	Guesses(call *program.Bound) bool
}

// Estimate is what a task would take on a device.
type Estimate struct {
	Able, Known bool
	Seconds     float64
	// Crowding is as in a profile.Speed.
	Crowding float64
}

// Schedulers describes the lanes of an engine.
type Schedulers struct {
	Policies taskrt.Policies
	Names    [taskrt.Lanes]string
	// Given is set if the user named the policy of PerfLane. No other is then used.
	Given bool
}

// The lanes.
const (
	// StaticLane has the parts of static splits, which need only be shared out
	// among the CPU's workers.
	StaticLane taskrt.Lane = iota
	// PerfLane has tasks, and the chunks of dp-perf.
	PerfLane
	// DepLane has those of dp-dep.
	DepLane
	// RivalLane has those of dp-perf where its policy is predicted to do better.
	RivalLane
)

// DeviceSet has a bit for each device.
type DeviceSet uint64

// CPUOnly is the set of the CPU.
const CPUOnly DeviceSet = 1 << cpu

// Has reports whether a device is in the set.
func (s DeviceSet) Has(device int) bool { return s>>device&1 != 0 }

// Index returns the number of the device with an id, or -1.
func (m *Machine) Index(id string) int {
	return slices.IndexFunc(m.Devices, func(d devices.Info) bool { return d.ID == id })
}

// Find is Index with an error that names the nearest id.
func (m *Machine) Find(id string) (int, error) {
	if d := m.Index(id); d >= 0 {
		return d, nil
	}
	ids := make([]string, len(m.Devices))
	for i, d := range m.Devices {
		ids[i] = d.ID
	}
	if strings.EqualFold(id, "gpu") && len(ids) > 1 { // which is nearest to "cpu"
		return cpu, invalid.Errorf("unknown device %q: name one of %s", id, strings.Join(ids[1:], ", "))
	}
	return cpu, invalid.Errorf("%w", suggest.Unknown("device", id, ids))
}

func (m *Machine) accelerators() int { return len(m.Devices) - 1 }

// Able returns the devices that can run a call and may be given it. If there is
// none, the error is the CPU's.
func (m *Machine) Able(b *program.Bound) (able DeviceSet, err error) {
	for d := range m.Devices {
		if b.InOrder && able != 0 {
			break // one work-item at a time is for an accelerator only as a last resort
		}
		if err := m.Models.Runs(b, d); err == nil {
			able |= 1 << d
		} else if !errors.Is(err, devices.ErrUnsupported) {
			return 0, err
		}
	}
	if able == 0 {
		return 0, invalid.Errorf("%w", m.Models.Runs(b, cpu))
	}
	return able, nil
}

// Guess is the speed of a kernel that was never timed: that of scalar code on one core.
var Guess = profile.Speed{PerWork: 0.3e-9}

// leastLaunch is the seconds under which no accelerator returns from a launch.
const leastLaunch = 10e-6

// Trivial reports whether a call is too short to be worth timing, or sharing.
func Trivial(b *program.Bound) bool { return Guess.Seconds(b.Work) <= leastLaunch }

// seconds predicts some of a call's work on one worker of a device.
func (m *Machine) seconds(b *program.Bound, device int, work float64) float64 {
	speed, _ := m.Models.Speed(b, device)
	return speed.Seconds(work)
}

// quickest returns the device of a set that runs a whole call soonest.
func (m *Machine) quickest(b *program.Bound, among DeviceSet) int {
	best, least := cpu, math.Inf(1)
	for d := range m.Devices {
		if among.Has(d) {
			if seconds := m.seconds(b, d, b.Work); seconds < least {
				best, least = d, seconds
			}
		}
	}
	return best
}
