package tandem

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// models holds a runtime's built kernels and what is known of their speed, and
// answers the planner and the engine from them.
type models struct {
	rt     *Runtime
	store  *profile.Store
	links  []*profile.LinkModel // by device; nil where the memory is the host's
	peers  []analyze.DeviceSet  // by device, those that it can copy from
	shapes sampledShapes
	sides  *sides
	// variants is the folder that keeps which variant of a program was fastest.
	variants string
	builds   sync.Map // of buildKey to func() (*build, error)
}

type buildKey struct {
	program *devices.Program
	device  int
}

// build is a program on a device.
type build struct {
	kernel devices.Kernel
	speeds *profile.Speeds
	// cores is set if the CPU runs it on an OpenCL driver, whose launches take turns and
	// each use so many cores.
	cores int
}

// openCLLaunch is about what a launch in the host's memory costs beside its kernel.
const openCLLaunch = 30 * time.Microsecond

// onOneWorker returns how long a launch would have taken one of the device's workers.
func (b *build) onOneWorker(elapsed, busy time.Duration) time.Duration {
	if b.cores <= 1 {
		return elapsed
	}
	return min(elapsed, busy+openCLLaunch) * time.Duration(b.cores)
}

func newModels(rt *Runtime, store *profile.Store) *models {
	m := &models{rt: rt, store: store, links: make([]*profile.LinkModel, len(rt.devices)), peers: make([]analyze.DeviceSet, len(rt.devices))}
	if len(rt.devices) > 1 {
		m.sides = new(sides)
	}
	for d, info := range rt.machine.Devices {
		if info.SharesHost {
			continue
		}
		m.links[d] = store.Link(identity(info))
		for from, other := range rt.devices {
			if peer, ok := rt.devices[d].(devices.Peer); ok && from != d && from != sched.CPU && peer.Reaches(other) {
				m.peers[d] |= 1 << from
			}
		}
	}
	return m
}

// identity names all about a device that its timings depend on.
func identity(info devices.Info) string {
	return fmt.Sprintf("%s: %s, %s, %d units", info.ID, info.Name, info.Driver, info.Units)
}

func (m *models) save() {
	if err := m.store.Save(); err != nil {
		m.rt.notes.add(err.Error())
	}
}

func (m *models) build(b *program.Bound, device int) (*build, error) {
	if err := m.rt.checkLayouts(b, device); err != nil {
		return nil, err
	}
	key := buildKey{b.Program, device}
	get, ok := m.builds.Load(key)
	if !ok {
		k, p, work := b.Kernel, b.Program, b.Work
		get, _ = m.builds.LoadOrStore(key, sync.OnceValues(func() (*build, error) { return m.compile(k, p, work, device) }))
	}
	return get.(func() (*build, error))()
}

func (m *models) compile(k *program.Kernel, p *devices.Program, work float64, device int) (*build, error) {
	if k.Sketch {
		return nil, invalid.Errorf("%s is a sketch: it has no source, so it can be planned but not run", k.Name)
	}
	info, built := m.rt.machine.Devices[device], new(build)
	m.rt.log.Info("compiling", "kernel", k.Name, "device", info.ID)
	err := m.rt.whileOpen(func() (err error) {
		built.kernel, err = program.Build(m.rt.devices[device], p)
		return err
	})
	if err != nil {
		if m.rt.engine.Hear(device, err); m.rt.blamesDevice(p, device, err) {
			err = fmt.Errorf("%w: %w", devices.ErrUnsupported, err)
		}
		err = fmt.Errorf("kernel %s on %s: %w", k.Name, info.ID, err)
		if errors.Is(err, devices.ErrUnsupported) && len(m.rt.devices) > 1 {
			m.rt.notes.add(err.Error() + "; its work goes to another device")
		}
		return nil, err
	}
	way := built.kernel.Via()
	if device == sched.CPU && way == devices.ViaOpenCL {
		built.cores = info.Units
	}
	if p.Rank == 0 {
		way += " in order"
	}
	built.speeds = m.store.Speeds(k.Name, k.Hash, identity(info)+", "+way)
	built.kernel = program.Tuned(p, built.kernel, program.Tuning{
		Dir: m.variants, Kernel: k.Name, Key: k.Hash + identity(info) + way, Work: work,
		Build: func(variant *devices.Program) (kernel devices.Kernel, err error) {
			err = m.rt.whileOpen(func() error {
				kernel, err = m.rt.devices[device].Build(variant)
				return err
			})
			return kernel, err
		},
	})
	return built, nil
}

// Runs implements analyze.Models. A sketch passes, as it may be planned.
func (m *models) Runs(b *program.Bound, device int) error {
	if b.Program == nil {
		return nil
	}
	if err := m.rt.unusable(device); err != nil {
		return err
	}
	_, err := m.build(b, device)
	return err
}

// Speed implements analyze.Models.
func (m *models) Speed(b *program.Bound, device int) (profile.Speed, bool) {
	if b.Program == nil {
		return profile.Speed{}, false
	}
	if built, err := m.build(b, device); err == nil {
		if speed, known := built.speeds.For(b.Work); known {
			return speed.Times(m.rt.sensors.slowdown(device)), true
		}
	}
	guess := analyze.Guess
	if device != sched.CPU {
		guess.Fixed = usualLaunch
	}
	return guess, false
}

// usualLaunch is about the seconds from a launch until its end is seen, on a GPU or on PoCL.
const usualLaunch = 25e-6

// Settled implements analyze.Models.
func (m *models) Settled(b *program.Bound, device int) bool {
	if b.Program == nil {
		return false
	}
	built, err := m.build(b, device)
	return err == nil && built.speeds.Settled(b.Work)
}

// Shape implements analyze.Models.
func (m *models) Shape(b *program.Bound) (*profile.Shape, bool) {
	if !b.Kernel.OpenEnded {
		return nil, false
	}
	return m.shapes.find(b)
}

// Estimate implements analyze.Models.
func (m *models) Estimate(t program.Task, device int) (analyze.Estimate, error) {
	job, err := m.rt.jobFor(t.(*taskJob), "", analyze.Undecided.Layout(0), 0, nil)
	if err != nil || !job.CanRun(device) {
		return analyze.Estimate{}, err
	}
	cost, known := job.Cost(device)
	if job.variant.nests.Load() {
		cost, known = sched.Cost{}, false
	}
	return analyze.Estimate{Able: true, Known: known, Seconds: cost.Time.Seconds()}, nil
}

// link is zero for a device that shares the host's memory, or was not measured.
func (m *models) link(device int) (link profile.Link) {
	if model := m.links[device]; model != nil {
		link, _ = model.Get()
	}
	return link
}

const (
	// copyLoad stands for the cores and the memory bandwidth that staging takes. Beside
	// an H100, 15 workers on Black-Scholes lost half as long as the card's copies lasted.
	copyLoad = 0.5
	// These are about what it takes to submit a part of a call, and to wake a worker.
	submitTime, wakeTime = 2 * time.Microsecond, 10 * time.Microsecond
)

// Hardware implements analyze.Models.
func (m *models) Hardware() sim.Machine {
	all := m.rt.machine.Devices
	hardware := sim.Machine{Devices: all, Links: sim.NewLinks(len(all)), CopyLoad: make([]float64, len(all)), Submit: submitTime, Wake: wakeTime, Power: m.rt.sensors.power}
	for from := range all {
		switch {
		case all[from].SharesHost:
		case all[from].Kind == devices.CPU:
			hardware.CopyLoad[from] = 1 // it copies on the cores that run its kernels
		default:
			hardware.CopyLoad[sched.CPU] = copyLoad
		}
		for to := range all {
			if from != to && (from == sched.CPU || to == sched.CPU || m.Direct(from, to)) {
				way := m.way(from, to)
				hardware.Links[from][to] = sim.Link{Latency: sim.Duration(way.Fixed), Bandwidth: 1 / max(way.PerWork, 1e-15)}
			}
		}
	}
	return hardware
}

// way takes a copy between two accelerators to be as slow as the slower of their links.
func (m *models) way(from, to int) profile.Speed {
	out, in := m.link(from), m.link(to)
	return profile.Speed{Fixed: max(out.ToHost.Fixed+out.Delay, in.ToDevice.Fixed+in.Delay), PerWork: max(out.ToHost.PerWork, in.ToDevice.PerWork)}
}

// Valid implements analyze.Models.
func (m *models) Valid(d *data.Datum, device int) region.Set { return m.rt.engine.Valid(d, device) }

// Direct implements taskrt.Links.
func (m *models) Direct(from, to int) bool { return m.peers[to].Has(from) }

// Observe implements taskrt.Links.
func (m *models) Observe(from, to, bytes int, took time.Duration) {
	if from == sched.CPU || to == sched.CPU {
		m.links[from+to].Observe(from == sched.CPU, bytes, took.Seconds())
	}
}

// Predict implements taskrt.Links.
func (m *models) Predict(from, to, bytes int) time.Duration {
	return sim.Duration(m.way(from, to).Seconds(float64(bytes)))
}
