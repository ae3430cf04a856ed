package partition

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/cache"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/suggest"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/sched"
)

const cpu = sched.CPU

// Machine is the devices among which calls are divided. Goroutines may share it.
type Machine struct {
	// Devices lists the CPU, whose Units are its workers, then the accelerators.
	// MemoryBytes is what each may hold.
	Devices []devices.Info
	// HostBytes is what arrays may take of the host's memory, or 0 for all.
	HostBytes int64
	Serial    bool
	Models    profile.Models
	// OnePolicy is set if the user named the scheduling policy, which then places all free tasks.
	OnePolicy bool
	// Cache must not be nil.
	Cache *Cache
}

// Cache keeps what was worked out from kernels' code. The zero value is ready to use.
type Cache struct {
	scales    profile.Scales
	wrappings cache.Shared[profile.CallKey, wrapping]
}

// Scale returns the measure of a call's parts.
func (m *Machine) Scale(b *program.Bound) profile.Scale { return m.Cache.scales.Of(b, m.Models) }

// Bind returns the analysis of a call under a step's settings.
func (m *Machine) Bind(c *program.Call, s program.Settings) (*program.Bound, error) {
	return c.BindAlong(m.Serial, s)
}

// Workers returns how many tasks a device runs at once.
func (m *Machine) Workers(device int) int {
	if device == cpu {
		return m.Devices[cpu].Units
	}
	return 1
}

// DeviceSet has a bit for each device.
type DeviceSet uint64

// CPUOnly is the set of the CPU.
const CPUOnly DeviceSet = 1 << cpu

// Has reports whether a device is in the set.
func (s DeviceSet) Has(device int) bool { return s>>device&1 != 0 }

// Find returns the number of the device with an id, or an error that names the nearest id.
func (m *Machine) Find(id string) (int, error) {
	if d := slices.IndexFunc(m.Devices, func(d devices.Info) bool { return d.ID == id }); d >= 0 {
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

// seconds predicts some of a call's work on one worker of a device.
func (m *Machine) seconds(b *program.Bound, device int, work float64) float64 {
	speed, _ := m.Models.Speed(b, device)
	return speed.Seconds(work)
}

// fastest returns the device of a set that runs a whole call soonest.
func (m *Machine) fastest(b *program.Bound, among DeviceSet) int {
	best, shortest := cpu, math.Inf(1)
	for d := range m.Devices {
		if among.Has(d) {
			if seconds := m.seconds(b, d, b.Work); seconds < shortest {
				best, shortest = d, seconds
			}
		}
	}
	return best
}

// Seconds returns how long a call would take all devices whose speeds are known, or 0 if none is.
func (m *Machine) Seconds(b *program.Bound) float64 {
	rate := 0.0
	for d := range m.Devices {
		if speed, known := m.Models.Speed(b, d); known && m.Models.Runs(b, d) == nil {
			rate += float64(m.Workers(d)) / max(speed.Seconds(b.Work), 1e-12)
		}
	}
	if rate == 0 {
		return 0
	}
	return 1 / rate
}
