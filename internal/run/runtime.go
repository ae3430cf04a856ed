// Package run is a live runtime. It opens the devices, builds kernels, has programs planned and
// lowered, and turns their pieces into the engine's jobs. Package tandem is its public face.
package run

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/host"
	"github.com/tandemrt/tandem/internal/lower"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// Runtime owns the workers, the devices and what is known of them. Goroutines may share it.
// It has no exported field, since tandem.Runtime is defined as this type.
type Runtime struct {
	engine   *taskrt.Engine
	ranks    *ranks           // nil in a job of one rank
	devices  []devices.Device // the CPU, then the accelerators
	machine  analyze.Machine
	policy   analyze.Policy
	profiler *profile.Profiler
	kernels  sync.Map // of kernelKey to func() (*profile.Kernel, error)
	kinds    ListedKinds
	loops    analyze.LoopDetector
	log      *slog.Logger
	notes    notes
	// recording is set while RecordBounds lasts.
	recording atomic.Pointer[recording]
	// measuring counts the measured runs, whose tasks' children join their accounts.
	measuring atomic.Int32

	// open is held for reading by calls that use the devices outside tasks.
	open    sync.RWMutex
	closed  atomic.Bool
	closeMu sync.Mutex

	interruption interruption
}

// Open finds the devices and starts the workers. Under a launcher, it joins the job's other processes.
func Open(c *Config) (*Runtime, error) {
	if err := c.join(); err != nil {
		return nil, err
	}
	rt, err := open(c)
	if c.Transport == nil {
		return rt, err
	}
	if err != nil {
		return nil, cluster.FailToStart(c.Transport, err)
	}
	rt.ranks.stealing.start(rt)
	if err := rt.ranks.node.Start(rt.engine, c.Throttle(0).Bytes); err != nil {
		return nil, cmp.Or(rt.Close(), err)
	}
	return rt, nil
}

func open(c *Config) (*Runtime, error) {
	memory, err := c.openHost()
	if err != nil {
		return nil, err
	}
	rt := &Runtime{log: c.Log(), notes: notes{log: c.Logger}}
	if rt.devices, err = c.openDevices(rt.Note); err != nil {
		return nil, err
	}
	if rt.policy, err = c.ChoosePolicy(len(rt.devices) - 1); err != nil {
		return nil, errors.Join(err, closeAll(rt.devices[:len(rt.devices)-len(c.Devices.Supplied)]))
	}
	m, policy := &rt.machine, rt.kinds.Watch(rt.policy)
	m.Machine = partition.Machine{HostBytes: memory.Limit, Serial: c.Devices.Serial, Models: models{rt}, Cache: new(partition.Cache)}
	m.SetPolicy(policy)
	config := taskrt.Config{Policies: policy.Factories(), Seed: c.Seed, Host: memory, Note: rt.Note, KeepHostCopies: c.KeepHostCopies}
	for i, d := range rt.devices {
		info := d.Info()
		if i == sched.CPU {
			config.Cores = placeWorkers(host.Nodes(), info.Units)
		} else {
			info.MemoryBytes = c.Budget(info)
			config.Accelerators = append(config.Accelerators, taskrt.Accelerator{Info: info, Device: rt.interruption.watch(d)})
			config.Accessed = rt.loops.Accessed
		}
		m.Devices = append(m.Devices, info)
	}
	rt.profiler = profile.New(profile.Config{
		Drivers: rt.devices, Devices: m.Devices, HostBytes: memory.Limit, Store: profile.NewStore(c.Folder("models"), rt.Note), Variants: c.Folder("variants"),
		Monitor: c.Monitor, SaveEnergy: c.Objective == analyze.Energy, Log: rt.log, Note: rt.Note, WhileOpen: rt.WhileOpen,
	})
	config.Throttle, config.Links, config.IdleWatts = c.Throttle(len(config.Cores)), rt.profiler, rt.profiler.IdleWatts()
	m.Window, m.Objective, m.KeepHostCopies = config.Throttle.Tasks, c.Objective, c.KeepHostCopies
	if c.Transport != nil {
		node := cluster.NewNode(c.Transport)
		rt.ranks, config.Ranks = &ranks{node: node, balance: lower.NewBalance(node.Ranks()), accounts: make([]account, len(rt.devices))}, node
	}
	rt.engine = taskrt.Start(config)
	for _, info := range m.Devices {
		rt.log.Info("opened", "device", info.ID, "name", info.Name, "units", info.Units)
	}
	return rt, nil
}

// placeWorkers keeps each worker on a NUMA node. With one node, the system's own
// placement is as good, and a goroutine that is free to move wakes sooner.
func placeWorkers(nodes []host.Node, workers int) []taskrt.Core {
	cores := make([]taskrt.Core, workers)
	if len(nodes) > 1 {
		for w, node := range host.Spread(nodes, workers) {
			cores[w] = taskrt.Core{Node: node.ID, Pin: node.Pin}
		}
	}
	return cores
}

// Close is that of tandem.Runtime.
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
			failure := r.node.Finish()
			return errors.Join(cmp.Or(failure, rt.engine.Close()), r.node.Close())
		}
		return rt.engine.Close()
	})
	rt.loops.Forget()
	rt.profiler.Save()
	return errors.Join(err, rt.kinds.Check(true))
}

// WhileOpen calls f, which uses the devices, unless the runtime is closed.
func (rt *Runtime) WhileOpen(f func() error) error {
	rt.open.RLock()
	defer rt.open.RUnlock()
	if rt.closed.Load() {
		return taskrt.ErrClosed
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

// Engine returns what runs the tasks.
func (rt *Runtime) Engine() *taskrt.Engine { return rt.engine }

// Machine returns what programs are planned for. It must not be changed.
func (rt *Runtime) Machine() *analyze.Machine { return &rt.machine }

// Profiler returns what times the devices.
func (rt *Runtime) Profiler() *profile.Profiler { return rt.profiler }

// Drivers returns the CPU, and then the accelerators. The slice must not be changed.
func (rt *Runtime) Drivers() []devices.Device { return rt.devices }

// Log returns the logger, which is never nil.
func (rt *Runtime) Log() *slog.Logger { return rt.log }

// Of returns the runtime that runs the codelet whose context ctx is, or nil.
func Of(ctx context.Context) *Runtime {
	if t := taskOf(ctx); t != nil {
		return t.Runtime()
	}
	return nil
}

func taskOf(ctx context.Context) (t *Task) {
	if a := taskrt.Running(ctx); a != nil {
		t, _ = a.Job().(*Task)
	}
	return t
}

// notes is what the runtime has had to do without, or do another way.
type notes struct {
	mu  sync.Mutex
	all []string
	log *slog.Logger // may be nil
	// told has the keys that first has been given.
	told sync.Map
}

// first reports whether a subject is new, for notes of which one like the others is enough.
func (n *notes) first(subject ...string) bool {
	var key [3]string
	copy(key[:], subject)
	_, told := n.told.LoadOrStore(key, true)
	return !told
}

// Note adds to the Notes, unless they say so already.
func (rt *Runtime) Note(note string) {
	n := &rt.notes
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

// Notes returns those so far.
func (rt *Runtime) Notes() []string {
	rt.notes.mu.Lock()
	defer rt.notes.mu.Unlock()
	return slices.Clone(rt.notes.all)
}
