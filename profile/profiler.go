package profile

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/cache"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/sched"
)

// Config describes the devices that a Profiler times. Its slices have the CPU first.
type Config struct {
	Drivers []devices.Device
	// Devices has, as MemoryBytes, what each may hold.
	Devices []devices.Info
	// HostBytes is what arrays may take of the host's memory, or 0 for all.
	HostBytes int64
	Store     *Store
	// Variants is the folder that keeps which variant of a program was fastest, or "".
	Variants string
	// Monitor may be nil. With SaveEnergy set, costs include joules.
	Monitor    devices.Monitor
	SaveEnergy bool
	Log        *slog.Logger
	Note       func(string)
	// WhileOpen calls f, which uses the drivers, or returns an error if they are closed.
	WhileOpen func(f func() error) error
}

// Profiler times kernels and links, and predicts from what it has seen. Goroutines may share it.
type Profiler struct {
	config  Config
	links   []*linkModel // by device; nil where the memory is the host's
	peers   []uint64     // by device, a bit for each that it can copy from
	overlap *overlapTracker
	// shapes belong to the data as much as to the kernel, so they are not stored with the models.
	shapes cache.Shared[shapeKey, *Shape]
	sensors
}

// New returns a profiler, which has timed nothing yet.
func New(c Config) *Profiler {
	p := &Profiler{config: c, links: make([]*linkModel, len(c.Devices)), peers: make([]uint64, len(c.Devices))}
	if len(c.Devices) > 1 {
		p.overlap = new(overlapTracker)
	}
	for d, info := range c.Devices {
		if info.SharesHost {
			continue
		}
		p.links[d] = c.Store.link(identity(info))
		for from, other := range c.Drivers {
			if peer, ok := c.Drivers[d].(devices.Peer); ok && from != d && from != sched.CPU && peer.Reaches(other) {
				p.peers[d] |= 1 << from
			}
		}
	}
	p.startSensors()
	return p
}

// identity names all about a device that its timings depend on.
func identity(info devices.Info) string {
	return fmt.Sprintf("%s: %s, %s, %d units", info.ID, info.Name, info.Driver, info.Units)
}

// Save writes the models that have changed. A failure is only noted.
func (p *Profiler) Save() {
	if err := p.config.Store.Save(); err != nil {
		p.config.Note(err.Error())
	}
}

// Timings returns the model of one implementation of a codelet on a device.
func (p *Profiler) Timings(codelet, argType, implementation string, device int) *Timings {
	return p.config.Store.timings(codelet, argType, identity(p.config.Devices[device])+", "+implementation)
}

// Kernel is a program that is built for a device, with its model.
type Kernel struct {
	devices.Kernel
	Speeds *Speeds
	device int
	// cores is set if the CPU runs it on an OpenCL driver, whose launches take turns and
	// each use so many cores.
	cores int
}

// Kernel gives a model to a built program, and has its variants timed as it runs. work is that of its first call.
func (p *Profiler) Kernel(built devices.Kernel, of *program.Kernel, source *devices.Program, work float64, device int) *Kernel {
	info, way := p.config.Devices[device], built.Via()
	k := &Kernel{device: device}
	if device == sched.CPU && way == devices.ViaOpenCL {
		k.cores = info.Units
	}
	if source.Rank == 0 {
		way += " in order"
	}
	k.Speeds = p.config.Store.speeds(of.Name, of.Hash, identity(info)+", "+way)
	k.Kernel = tuned(source, built, tuning{
		Dir: p.config.Variants, Kernel: of.Name, Key: of.Hash + identity(info) + way, Work: work,
		Build: func(variant *devices.Program) (kernel devices.Kernel, err error) {
			err = p.config.WhileOpen(func() error {
				kernel, err = p.config.Drivers[device].Build(variant)
				return err
			})
			return kernel, err
		},
	})
	return k
}

const (
	// usualLaunch is about the seconds from a launch until its end is seen, on a GPU or on PoCL.
	usualLaunch = 25e-6
	// openCLLaunch is about what a launch in the host's memory costs beside its kernel.
	openCLLaunch = 30 * time.Microsecond
)

// Speed is that of Models. k is nil if the call's program could not be built.
func (p *Profiler) Speed(k *Kernel, b *program.Bound, device int) (Speed, bool) {
	if k != nil {
		if speed, known := k.Speeds.For(b.Work); known {
			return speed.Times(p.slowdown(device)), true
		}
	}
	guess := Guess
	if device != sched.CPU {
		guess.Fixed = usualLaunch
	}
	return guess, false
}

// onOneWorker returns how long a launch would have taken one of the device's workers.
func (k *Kernel) onOneWorker(elapsed, busy time.Duration) time.Duration {
	if k.cores <= 1 {
		return elapsed
	}
	return min(elapsed, busy+openCLLaunch) * time.Duration(k.cores)
}

// Launch calls run, which does so much of a call's work, and corrects the kernel's model by its time.
// stats, if not nil, is told first, and may withhold the launch from the model.
func (p *Profiler) Launch(k *Kernel, callWork, work float64, stats *LaunchStats, run func() (time.Duration, error)) (busy time.Duration, err error) {
	began := p.overlap.begin(k.device)
	busy, err = run()
	elapsed, overlapped := p.overlap.end(began)
	if seconds := k.onOneWorker(elapsed, busy).Seconds(); err == nil && stats.Add(work, seconds, overlapped) {
		k.Speeds.Observe(callWork, work, seconds/p.slowdown(k.device), overlapped)
	}
	return busy, err
}
