package platform

import (
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/cache"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/suggest"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// Models implements profile.Models from a platform. It is for one goroutine.
type Models struct {
	*Platform
	// Error is the standard deviation of the logarithm of what each kernel's time on
	// each device, and each link's, is multiplied by. Seed selects the factors.
	Error float64
	Seed  uint64

	// A call is asked about many times in a row, and one that took an estimate again later.
	call      *program.Bound
	speeds    []deviceSpeed // by device
	sketched  []deviceSpeed // scratch
	estimated cache.Map[*program.Bound, []deviceSpeed]
}

type deviceSpeed struct {
	speed profile.Speed
	able  bool
}

// demand is what a call or a task asks of a device.
type demand struct {
	Name string
	// Ops is 0 if it is not known.
	Ops, Items float64
	Float64    bool
	// Uses is called only for an estimate.
	Uses func() []data.Use
	// Workers is how many of the CPU's share the work, and the bandwidth.
	Workers int
	// Whole is set for a task, whose Items do not say how wide it is.
	Builtin, Whole bool
}

// callDemand returns that of a call.
func callDemand(b *program.Bound, workers int) demand {
	d := demand{Name: b.Kernel.Name, Items: float64(b.Over.Size()), Builtin: b.Kernel.Builtin, Workers: workers}
	if b.Program != nil {
		d.Ops, d.Float64, d.Uses = b.Work, b.Program.Float64, sync.OnceValue(func() []data.Use { return b.Uses(b.Over) })
	}
	if b.InOrder {
		d.Items, d.Workers = 1, 1
	}
	return d
}

// Bytes returns what the work moves to and from memory if each element is fetched once.
func (d *demand) Bytes() (traffic, footprint float64) {
	for _, u := range d.Uses() {
		for _, r := range u.Regions(nil) {
			bytes := float64(r.Box.Size()) * float64(u.View.Datum.ElemBytes)
			if traffic, footprint = traffic+bytes, footprint+bytes; r.Mode == data.Write {
				traffic += bytes
			}
		}
	}
	return traffic, footprint
}

// cost returns the seconds on one worker: those of any part, and those of the whole on top.
func (m *Models) cost(d *demand, k *Kernel, device int) (fixed, whole float64, able bool) {
	if c, ops := k.nearest(d.Ops, device); c != nil {
		fixed, whole = c.Fixed, c.PerItem*d.Items+c.PerOp*d.Ops
		switch {
		case c.PerOp > 0 && d.Ops == 0:
			whole += c.PerOp * ops
		case ops > 0 && d.Ops > 0 && whole == 0:
			fixed, whole = 0, fixed*d.Ops/ops
		}
	} else if fixed, whole, able = m.estimate(d, device); !able {
		return 0, 0, false
	}
	wrong := m.errorFactor(d.Name, device)
	return fixed * wrong, whole * wrong, true
}

func (k *Kernel) nearest(ops float64, device int) (best *Cost, itsOps float64) {
	nearest := math.Inf(1)
	for i := 0; k != nil && i < len(k.Sizes); i++ {
		s := &k.Sizes[i]
		if distance := max(s.Ops, ops, 1) / max(min(s.Ops, ops), 1); s.Costs[device] != nil && distance < nearest {
			best, itsOps, nearest = s.Costs[device], s.Ops, distance
		}
	}
	return best, itsOps
}

func (k *Kernel) interference(ops float64, device int) float64 {
	if c, _ := k.nearest(ops, device); c != nil {
		return c.Interference
	}
	return 0
}

// estimate is the longer of the times of the operations and of the bytes.
func (m *Models) estimate(d *demand, device int) (fixed, whole float64, able bool) {
	rates, info := m.Rates[device], &m.Machine.Devices[device]
	if rates.Ops == 0 && d.Builtin {
		// A fill or a copy seldom matters, and should not keep a file from being used.
		if rates.Ops, rates.Bandwidth = 1e11, 20e9; device != sched.CPU {
			rates.Ops, rates.Bandwidth = 1e13, 200e9
		}
	}
	if rates.Ops == 0 || d.Uses == nil || d.Ops == 0 && !d.Builtin {
		return 0, 0, false
	}
	if d.Float64 && rates.Ops64 > 0 {
		rates.Ops = rates.Ops64
	}
	fixed, whole = rates.Launch, d.Ops/rates.Ops
	if device == sched.CPU {
		// One core alone gets more than its share, but not all.
		rates.Bandwidth /= max(float64(d.Workers), min(4, float64(info.Units)))
	} else if d.Items > 0 && !d.Whole {
		// No launch ends before its first item, which has one lane of the device.
		fixed += whole / d.Items * float64(info.Units*info.GroupSize)
	}
	if traffic, footprint := d.Bytes(); rates.Bandwidth > 0 && footprint > rates.Cache {
		whole = max(whole, traffic/rates.Bandwidth)
	}
	return fixed, whole, true
}

func (m *Models) errorFactor(name string, device int) float64 {
	if m.Error == 0 {
		return 1
	}
	h := fnv.New64a()
	_, _ = fmt.Fprint(h, name, " ", device) // a hash takes all
	return math.Exp(m.Error * rand.New(rand.NewPCG(m.Seed, h.Sum64())).NormFloat64())
}

func (m *Models) speedOn(b *program.Bound, device int) *deviceSpeed {
	switch {
	case m.call == b:
	case b.Program == nil:
		m.call, m.speeds = b, m.appendSpeeds(m.sketched[:0], b)
		m.sketched = m.speeds
	default:
		m.call, m.estimated.Max = b, 4096
		if m.speeds, _ = m.estimated.Get(b); m.speeds == nil {
			m.speeds = m.appendSpeeds(nil, b)
			m.estimated.Put(b, m.speeds)
		}
	}
	return &m.speeds[device]
}

func (m *Models) appendSpeeds(speeds []deviceSpeed, b *program.Bound) []deviceSpeed {
	d, k := callDemand(b, m.Machine.Devices[sched.CPU].Units), m.Kernels[b.Kernel.Name]
	for device := range m.Machine.Devices {
		fixed, whole, able := m.cost(&d, k, device)
		speeds = append(speeds, deviceSpeed{profile.Speed{Fixed: fixed, PerWork: whole / b.Work, Interference: k.interference(d.Ops, device)}, able})
	}
	return speeds
}

// Guesses reports whether a speed comes from a count of the call's operations alone.
func (m *Models) Guesses(b *program.Bound) bool { return m.Kernels[b.Kernel.Name] == nil }

// Converged implements profile.Models.
func (m *Models) Converged(*program.Bound, int) bool { return m.Error == 0 }

// Runs implements profile.Models.
func (m *Models) Runs(b *program.Bound, device int) error {
	switch {
	case m.speedOn(b, device).able:
		return nil
	case slices.ContainsFunc(m.speeds, func(q deviceSpeed) bool { return q.able }):
		return unlisted{b.Kernel.Name, m.Machine.Devices[device].ID}
	default:
		return unrunnable{m.unrunnable(b.Kernel.Name, b.Program != nil)}
	}
}

type unlisted struct{ kernel, device string }

func (u unlisted) Error() string {
	return "the platform has no cost for " + u.kernel + " on " + u.device
}
func (unlisted) Unwrap() error { return devices.ErrUnsupported }

type unrunnable struct{ error }

func (u unrunnable) Unwrap() []error { return []error{u.error, devices.ErrUnsupported} }

func (m *Models) unrunnableTask(d demand) error {
	err := m.unrunnable(d.Name, d.Ops > 0)
	if d.Ops == 0 && m.Kernels[d.Name] == nil {
		return fmt.Errorf("%w, or count its operations with WithTerms", err)
	}
	return err
}

func (m *Models) unrunnable(name string, countable bool) error {
	place, remedy := m.costsAt, ""
	if k := m.Kernels[name]; k != nil {
		place = k.place
	}
	if countable {
		remedy = ", or give the devices a rate to estimate it from"
	}
	if near, isClose := suggest.Nearest(name, slices.Sorted(maps.Keys(m.Kernels))); isClose && near != name {
		remedy += fmt.Sprintf(" (the costs have %q)", near)
	}
	return place.Errorf("no device can run %s: list its time under costs, as in %[1]s: {cpu: 2ms}%s", name, remedy)
}

// Speed implements profile.Models.
func (m *Models) Speed(b *program.Bound, device int) (profile.Speed, bool) {
	return m.speedOn(b, device).speed, true
}

// Shape implements profile.Models.
func (m *Models) Shape(b *program.Bound) (*profile.Shape, bool) {
	if k := m.Kernels[b.Kernel.Name]; k != nil && k.HasAlong {
		return k.Along, true
	}
	return nil, b.Kernel.OpenEnded // of which nothing can be found out without the data
}

// items returns what stands for the items of a task: the elements of its arrays.
func items(uses []data.Use) (sum float64) {
	for _, u := range uses {
		sum += float64(u.View.Len())
	}
	return sum
}

// Estimate implements profile.Models.
func (m *Models) Estimate(t program.Task, device int) (profile.Estimate, error) {
	uses := t.Uses()
	d := demand{Name: t.Name(), Ops: t.Ops(), Items: items(uses), Builtin: t.Builtin(), Whole: true, Workers: m.Machine.Devices[sched.CPU].Units}
	d.Float64 = slices.ContainsFunc(uses, func(u data.Use) bool { return u.View.Datum.ElemBytes == 8 })
	on := func(device int) (float64, bool) {
		if d.Uses = nil; device == sched.CPU || t.Portable() {
			d.Uses = t.Uses
		}
		fixed, whole, able := m.cost(&d, m.Kernels[d.Name], device)
		return fixed + whole, able
	}
	seconds, able := on(device)
	for other := 0; !able; other++ {
		if other == len(m.Machine.Devices) {
			return profile.Estimate{}, m.unrunnableTask(d)
		}
		if _, elsewhere := on(other); elsewhere {
			break
		}
	}
	return profile.Estimate{Able: able, Known: true, Seconds: seconds, Interference: m.Kernels[d.Name].interference(d.Ops, device)}, nil
}

// Hardware implements profile.Models.
func (m *Models) Hardware() sim.Machine {
	hardware := m.Machine
	if m.Error > 0 {
		hardware.Links = sim.NewLinks(len(hardware.Devices))
		hardware.Bus /= m.errorFactor("the bus", 0)
		for from, links := range m.Machine.Links {
			for to, l := range links {
				l.Bandwidth /= m.errorFactor("a link", from*len(links)+to)
				hardware.Links[from][to] = l
			}
		}
	}
	return hardware
}

// Valid implements profile.Models. All data starts on the host.
func (*Models) Valid(d *data.Datum, device int) region.Set {
	if device != sched.CPU {
		return nil
	}
	return region.SetOf(d.Box())
}
