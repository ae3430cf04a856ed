package tandem

import (
	"log/slog"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/host"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/run"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

// Option changes a setting of Open.
type Option func(*run.Config) error

func configure(options []Option) (*run.Config, error) {
	c := new(run.Config)
	c.Devices.Home = host.Home()
	for _, option := range options {
		if err := option(c); err != nil {
			return nil, err
		}
	}
	return c, nil
}

const maxCPUs = 4096

// CPUs sets the number of CPU workers. The default is what the affinity mask and
// the control group allow, less one for each accelerator.
func CPUs(n int) Option {
	return func(c *run.Config) error {
		if c.Devices.CPUs = n; n < 1 || n > maxCPUs {
			return invalid.Errorf("there cannot be %d CPU workers: give 1 to %d", n, maxCPUs)
		}
		return nil
	}
}

// Devices chooses the accelerators: "auto", the default, for all real GPUs;
// "none"; or ids such as "opencl:0". An OpenCL device that is the CPU acts as an
// accelerator with its own memory, on the cores that the CPU workers leave.
func Devices(ids ...string) Option {
	return func(c *run.Config) error {
		c.Devices.IDs = ids
		return nil
	}
}

// PreferOpenCL makes the default choice of devices open NVIDIA's cards through OpenCL where
// it can, and not through CUDA. It is for programs with kernels in OpenCL C alone.
func PreferOpenCL() Option {
	return func(c *run.Config) error {
		c.Devices.PreferOpenCL = true
		return nil
	}
}

// Use adds accelerators of the caller's own, after those that Devices names; it
// makes "none" the default there. Once Open succeeds, the runtime closes them.
func Use(accelerators ...devices.Device) Option {
	return func(c *run.Config) error {
		c.Devices.Supplied = append(c.Devices.Supplied, accelerators...)
		return nil
	}
}

// DeviceMemory caps what each accelerator may hold. The default is nine tenths
// of its memory.
func DeviceMemory(bytes int64) Option {
	return func(c *run.Config) error {
		if c.DeviceMemory = bytes; bytes < 1 {
			return invalid.Errorf("a device's memory cannot be capped at %d bytes", bytes)
		}
		return nil
	}
}

// Home sets the folder of models and compiled kernels. The default is
// $TANDEM_HOME, or else "tandem" in the user's cache folder. With "", nothing is kept.
func Home(dir string) Option {
	return func(c *run.Config) error {
		c.Devices.Home = dir
		return nil
	}
}

// Compiler sets the C compiler for the CPU's kernels. With "none", the CPU runs
// their generated Go loops. The default is $TANDEM_CC, or else the first found
// of $CC, cc, gcc and clang.
func Compiler(command string) Option {
	return func(c *run.Config) error {
		c.Devices.Compiler = command
		return nil
	}
}

// Serial is for debugging, and for a result to compare others with. There is one
// CPU worker and no accelerator, each step has run when Submit returns, and a
// kernel's items run in row-major order, by its Go loop if it has one.
// Relaxed kernels round every operation, as the others do.
func Serial() Option {
	return func(c *run.Config) error {
		c.Devices.Serial = true
		return nil
	}
}

// Monitor gives the runtime a way to read its cards' sensors, such as that of package
// devices/nvml. With one, a card that other processes are using gets a smaller
// share, and runs report their energy. The caller closes it, after the runtime.
func Monitor(m devices.Monitor) Option {
	return func(c *run.Config) error {
		c.Monitor = m
		return nil
	}
}

// Objective is what plans and the policies of the dm family try to save.
type Objective = analyze.Objective

// The objectives.
const (
	Time   = analyze.Time
	Energy = analyze.Energy
)

// Minimize sets the objective. The default is Time. For Energy, a card's power comes from
// the Monitor, and that of the CPU is assumed.
func Minimize(o Objective) Option {
	return func(c *run.Config) (err error) {
		c.Objective, err = analyze.ParseObjective(string(o))
		return err
	}
}

// Scheduler sets the policy that places tasks, and the chunks of dynamic runs, by
// a name such as "dmda" or "dmdas:beta=2" (see package sched). The default is
// $TANDEM_SCHED, or else lws on the CPU alone, and beside an accelerator dmdas unless
// lookahead is predicted to do better.
func Scheduler(name string) Option {
	return func(c *run.Config) (err error) {
		c.Policy, err = analyze.ParsePolicy(name)
		return err
	}
}

// SchedulerWith is Scheduler for a policy of the caller's own.
func SchedulerWith(name string, factory sched.Factory) Option {
	return func(c *run.Config) error {
		if c.Policy = (analyze.Policy{Name: name, Factory: factory, Given: true}); factory == nil {
			return invalid.Errorf("the policy %s is nil", name)
		}
		return nil
	}
}

// Seed sets the seed of the policies that draw random numbers, and of a simulation's noise.
func Seed(seed uint64) Option {
	return func(c *run.Config) error {
		c.Seed = seed
		return nil
	}
}

type (
	// Limits bound how far a program may run ahead of the workers, by Tasks, Bytes or a Hold
	// function. [taskrt.Throttle] documents them.
	Limits = taskrt.Throttle
	// Load is what Limits bound.
	Load = taskrt.Load
)

// Throttle replaces the limits at which Submit waits. The default is 4096 tasks,
// or 256 a worker if that is more, and half of the machine's memory. With the
// zero Limits, Submit never waits for the load to fall.
func Throttle(limits Limits) Option {
	return func(c *run.Config) error {
		if c.Limits = &limits; limits.Tasks < 0 || limits.Bytes < 0 {
			return invalid.Errorf("the limits of %d tasks and %d bytes cannot be negative", limits.Tasks, limits.Bytes)
		}
		return nil
	}
}

// HostMemory caps what the runtime's arrays take of the host's memory. The rest is kept in
// the folder of Spill. Slices that arrays borrow are the caller's, and do not count.
func HostMemory(bytes int64) Option {
	return func(c *run.Config) error {
		if c.HostMemory = bytes; bytes < 1 {
			return invalid.Errorf("the host's memory cannot be capped at %d bytes", bytes)
		}
		return nil
	}
}

// Spill names the folder, which it makes if need be, for what does not fit in HostMemory.
// Nothing is left there, however the process ends. The default is "spill" in Home.
// Without HostMemory, it sets that to three quarters of the machine's.
func Spill(dir string) Option {
	return func(c *run.Config) error {
		if c.Spill = dir; dir == "" {
			return invalid.Errorf("the spill folder has no name")
		}
		return nil
	}
}

// DirectIO keeps what goes to the folder of Spill out of the system's file cache.
func DirectIO() Option {
	return func(c *run.Config) error {
		c.DirectIO = true
		return nil
	}
}

// Logger has a runtime or a platform tell what it is doing. Its Notes are
// warnings; devices, compiling, timing, and the start of a measured run are at Info; every
// plan is at Debug. No task logs anything. By default nothing is logged.
func Logger(l *slog.Logger) Option {
	return func(c *run.Config) error {
		c.Logger = l
		return nil
	}
}

// KeepHostCopies has each task on an accelerator copy its results to the host before it
// ends. No failure of a device can then lose data, and the work always goes on
// elsewhere. Plans count the cost of those copies.
func KeepHostCopies() Option {
	return func(c *run.Config) error {
		c.KeepHostCopies = true
		return nil
	}
}

// Alone keeps a runtime to its own process, even if a launcher such as mpirun has
// started several. Without it, Open joins them, and all must then submit the same steps.
func Alone() Option {
	return func(c *run.Config) error {
		c.Alone = true
		return nil
	}
}
