// Package tandem runs a numerical program on all of a machine's CPUs and GPUs
// at once.
//
// A kernel is a Go function marked //tandem:kernel, for which "tandem gen"
// writes a constructor that takes arrays (see package array) and returns a
// [Step]. Steps combine into programs with [Seq], [Repeat], [For] and [Until].
// A [Runtime] works out what each part of a step touches, measures the devices,
// and runs the step wherever it expects it to end first:
//
//	rt, err := tandem.Open()
//	defer rt.Close()
//	err = rt.Run(ctx, tandem.Repeat(50, Heat(v, u), Heat(u, v)))
//	result, err := u.Read(ctx)
//
// However it is spread over the devices, a program gives the result of running
// its steps, and their work-items, one after another.
//
// Some types, such as [Plan], are aliases. Their fields are listed where they are declared:
//
//	go doc github.com/tandemrt/tandem/analyze Plan
package tandem

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/host"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

var (
	// ErrInvalid matches the errors that come from bad input, as opposed to a
	// run that failed.
	ErrInvalid = invalid.Err
	// ErrClosed reports the use of a runtime after Close.
	ErrClosed = taskrt.ErrClosed
)

// Runtime owns the workers, the devices and what is known of them. Goroutines
// may share it, and a process may have several. Whoever opens it closes it.
type Runtime struct {
	engine  *taskrt.Engine
	ranks   *ranks           // nil in a job of one rank
	devices []devices.Device // the CPU, then the accelerators
	machine analyze.Machine
	models  *models
	sensors *sensors
	policy  policy
	kinds   listedKinds
	inOrder sync.Map // the kernels and causes that noteInOrder has told of
	habits  habits
	notes   notes
	log     *slog.Logger
	// moves has the kernels and devices of which noteMove has told.
	moves sync.Map
	// recording is set while RecordBounds lasts.
	recording atomic.Pointer[recording]
	// measuring counts the calls of Measure, whose tasks' children join their accounts.
	measuring atomic.Int32

	// open is held for reading by calls that use the devices outside tasks.
	open    sync.RWMutex
	closed  atomic.Bool
	closeMu sync.Mutex

	interruption interruption
}

// Open finds the devices and starts the workers. Under a launcher such as mpirun, it joins
// the job's other processes: see docs/clusters.md.
func Open(options ...Option) (*Runtime, error) {
	c, err := configure(options)
	if err != nil {
		return nil, err
	}
	if !reflect.ValueOf(c.simulation).IsZero() {
		return nil, invalid.Errorf("Noise, ModelError, Slowdown, Nodes and Network are for a Platform's methods, and not for Open")
	}
	if c.transport == nil && !c.alone && !c.serial {
		if c.transport, err = c.join(); err != nil {
			return nil, err
		}
	}
	rt, err := c.open()
	if c.transport == nil {
		return rt, err
	}
	if err != nil {
		return nil, cluster.Decline(c.transport, err)
	}
	rt.ranks.stealing.start(rt)
	if err := rt.ranks.node.Start(rt.engine, c.throttle(0).Bytes); err != nil {
		return nil, cmp.Or(rt.Close(), err)
	}
	return rt, nil
}

func (c *config) open() (*Runtime, error) {
	c.host.Partial = c.transport != nil
	memory, err := c.openHost()
	if err != nil {
		return nil, err
	}
	rt := &Runtime{log: c.log(), notes: notes{log: c.logger}}
	if rt.devices, err = c.openDevices(rt.notes.add); err != nil {
		return nil, err
	}
	if rt.policy, err = c.choosePolicy(len(rt.devices) - 1); err != nil {
		return nil, errors.Join(err, closeAll(rt.devices[:len(rt.devices)-len(c.supplied)]))
	}
	rt.machine = analyze.Machine{HostBytes: memory.Limit, KeepHostCopies: c.keepHostCopies, Serial: c.serial, Schedulers: rt.kinds.watch(rt.policy).schedulers(), Objective: c.objective, Shapes: new(analyze.Shapes)}
	config := taskrt.Config{Policies: rt.machine.Schedulers.Policies, Seed: c.seed, Host: memory, Note: rt.notes.add, KeepHostCopies: c.keepHostCopies}
	for i, d := range rt.devices {
		info := d.Info()
		if i == sched.CPU {
			config.Cores = placeWorkers(host.Nodes(), info.Units)
		} else {
			info.MemoryBytes = c.budget(info)
			config.Accelerators = append(config.Accelerators, taskrt.Accelerator{Info: info, Device: rt.interruption.watch(d)})
			config.Accessed = rt.habits.accessed
		}
		rt.machine.Devices = append(rt.machine.Devices, info)
	}
	rt.models = newModels(rt, profile.NewStore(c.folder("models"), rt.notes.add))
	rt.models.variants = c.folder("variants")
	rt.sensors = newSensors(rt, c.monitor)
	config.Throttle, config.Links, config.IdleWatts = c.throttle(len(config.Cores)), rt.models, rt.sensors.idleWatts()
	rt.machine.Models, rt.machine.Window = rt.models, config.Throttle.Tasks
	if c.transport != nil {
		rt.ranks = &ranks{node: cluster.NewNode(c.transport), accounts: make([]account, len(rt.devices)), lapped: make([]int64, len(rt.devices))}
		config.Ranks = rt.ranks.node
	}
	rt.engine = taskrt.Start(config)
	rt.logDevices()
	return rt, nil
}

func (c *config) folder(name string) string {
	if c.home == "" {
		return ""
	}
	return filepath.Join(c.home, name)
}

// Close waits for all work, brings every array back to the host, saves the
// models and releases the devices. It returns the errors that no Run, Wait or
// array access has returned. The arrays stay usable, as plain memory. If an
// accelerator hangs, Close returns an error that names it.
func (rt *Runtime) Close() error {
	if err := rt.engine.CanClose(); err != nil {
		return err
	}
	rt.closeMu.Lock()
	defer rt.closeMu.Unlock()
	if rt.closed.Load() {
		return nil
	}
	err := rt.shutDown(func() error {
		if r := rt.ranks; r != nil {
			failure := r.node.Leave()
			return errors.Join(cmp.Or(failure, rt.engine.Close()), r.node.Close())
		}
		return rt.engine.Close()
	})
	rt.habits.dropRecord()
	rt.models.save()
	return errors.Join(err, rt.kinds.check(true))
}

// whileOpen calls f, which uses the devices, unless the runtime is closed.
func (rt *Runtime) whileOpen(f func() error) error {
	rt.open.RLock()
	defer rt.open.RUnlock()
	if rt.closed.Load() {
		return ErrClosed
	}
	return f()
}

func closeAll(all []devices.Device) error {
	var errs []error
	for _, d := range all {
		errs = append(errs, d.Close())
	}
	return errors.Join(errs...)
}

// Devices describes the CPU, whose Units are its workers, and then the
// accelerators in use, whose MemoryBytes are what the runtime may take.
func (rt *Runtime) Devices() []devices.Info { return slices.Clone(rt.machine.Devices) }

// Notes returns what the runtime has had to do without or do another way: a
// missing compiler or driver, a kernel that a device cannot run, a damaged file.
func (rt *Runtime) Notes() []string { return rt.notes.list() }

// RuntimeOf returns the runtime that runs the codelet whose context ctx is, for it
// to submit children to. For any other context it returns nil.
func RuntimeOf(ctx context.Context) *Runtime {
	if j := jobOf(ctx); j != nil {
		return j.variant.rt
	}
	return nil
}

func jobOf(ctx context.Context) (j *taskJob) {
	if a := taskrt.Running(ctx); a != nil {
		j, _ = a.Job().(*taskJob)
	}
	return j
}

// Note adds to the Notes of RuntimeOf(ctx). A codelet calls it when it must do
// without something, such as a library.
func Note(ctx context.Context, note string) {
	if rt := RuntimeOf(ctx); rt != nil {
		rt.notes.add(note)
	}
}

type notes struct {
	mu  sync.Mutex
	all []string
	log *slog.Logger // may be nil
}

func (n *notes) add(note string) {
	n.mu.Lock()
	fresh := !slices.Contains(n.all, note)
	if fresh {
		n.all = append(n.all, note)
	}
	n.mu.Unlock()
	if fresh && n.log != nil {
		n.log.Warn(note)
	}
}

func (n *notes) list() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.all)
}
