package run

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/discover"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/host"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/mpi"
	"github.com/tandemrt/tandem/internal/spill"
	"github.com/tandemrt/tandem/taskrt"
	"github.com/tandemrt/tandem/taskrt/cluster"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// Config has what the options of package tandem set. A field's zero value is its default.
type Config struct {
	Devices                  discover.Config
	DeviceMemory, HostMemory int64
	Spill                    string
	DirectIO, KeepHostCopies bool
	Alone                    bool
	// Transport is nil in a job of one rank.
	Transport cluster.Transport
	Policy    analyze.Policy
	Seed      uint64
	Objective analyze.Objective
	Limits    *taskrt.Throttle
	Monitor   devices.Monitor
	Logger    *slog.Logger
	// Simulation is nil unless an option was given that only a platform takes.
	Simulation *Simulation
}

// Simulation has the options that only a platform takes.
type Simulation struct {
	Noise, ModelError float64
	Slowdowns         map[string]float64
	Nodes             int
	Network           sim.Network
}

// Simulated returns the Simulation, which it makes if need be.
func (c *Config) Simulated() *Simulation {
	c.Simulation = cmp.Or(c.Simulation, new(Simulation))
	return c.Simulation
}

// Log returns the Logger, or one that discards.
func (c *Config) Log() *slog.Logger { return cmp.Or(c.Logger, slog.New(slog.DiscardHandler)) }

// Folder returns one in the home, or "" if nothing is kept.
func (c *Config) Folder(name string) string {
	if c.Devices.Home == "" {
		return ""
	}
	return filepath.Join(c.Devices.Home, name)
}

// Budget returns what the runtime may take of an accelerator's memory. Drivers
// need some of it themselves.
func (c *Config) Budget(info devices.Info) int64 {
	if c.DeviceMemory > 0 {
		return min(c.DeviceMemory, cmp.Or(info.MemoryBytes, c.DeviceMemory))
	}
	return info.MemoryBytes - info.MemoryBytes/10
}

// Throttle by default keeps the pending tasks within a core's cache, yet leaves a
// policy many to choose from.
func (c *Config) Throttle(workers int) taskrt.Throttle {
	if c.Limits != nil {
		return *c.Limits
	}
	return taskrt.Throttle{Tasks: max(4096, 256*workers), Bytes: host.Memory() / 2}
}

// ChoosePolicy returns the one for a machine with so many accelerators.
func (c *Config) ChoosePolicy(accelerators int) (analyze.Policy, error) {
	switch spec := os.Getenv("TANDEM_SCHED"); {
	case c.Policy.Given:
		return c.Policy, nil
	case spec != "":
		p, err := analyze.ParsePolicy(spec)
		if err != nil {
			err = fmt.Errorf("TANDEM_SCHED: %w", err)
		}
		return p, err
	default:
		return analyze.DefaultPolicy(accelerators), nil
	}
}

// join sets the Transport if a launcher has started several ranks.
func (c *Config) join() error {
	if c.Transport != nil || c.Alone || c.Devices.Serial {
		return nil
	}
	world, err := mpi.Join(c.Devices.CPUs)
	if errors.Is(err, mpi.ErrJoined) {
		return invalid.Errorf("%w, so one runtime must serve the whole job: open any other with tandem.Alone()", err)
	}
	if world != nil {
		c.Transport, err = world, nil
	}
	return err
}

// openDevices returns the CPU and then the accelerators.
func (c *Config) openDevices(note func(string)) ([]devices.Device, error) {
	choice := c.Devices
	choice.Note = note
	if world, ok := c.Transport.(*mpi.World); ok {
		choice.Share = func(cards []string) (int, []string, error) {
			share := world.Share()
			if share.Note != "" {
				note(share.Note)
			}
			own, err := world.ShareCards(cards)
			return share.Cores, own, err
		}
	}
	return discover.Open(choice)
}

func (c *Config) openHost() (options data.HostOptions, err error) {
	options = data.HostOptions{Limit: c.HostMemory, Partial: c.Transport != nil}
	if options.Limit == 0 && c.Spill == "" {
		if c.DirectIO {
			err = invalid.Errorf("direct I/O is for what is spilled: give a limit of the host's memory, or a spill folder")
		}
		return options, err
	}
	if options.Limit = cmp.Or(options.Limit, host.Memory()/4*3); options.Limit == 0 {
		return options, invalid.Errorf("the size of this machine's memory is not known: give a limit of the host's memory")
	}
	dir := cmp.Or(c.Spill, c.Folder("spill"), os.TempDir())
	if err = os.MkdirAll(dir, 0o700); err != nil {
		err = fmt.Errorf("cannot make the spill folder: %w", err)
	} else {
		options.Disk, err = spill.Open(dir, c.DirectIO)
	}
	if err != nil && c.Spill == "" {
		return options, invalid.Errorf("%w; name a folder with --spill, or tandem.Spill in Go", err)
	} else if err != nil {
		return options, invalid.Errorf("%w", err)
	}
	return options, nil
}
