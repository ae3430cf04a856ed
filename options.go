package tandem

import (
	"log/slog"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/host"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// Option changes a setting of Open.
type Option func(*config) error

type config struct {
	preferOpenCL   bool
	cpus           int // 0 for the default
	ids            []string
	supplied       []devices.Device
	deviceMemory   int64
	host           hostConfig
	home           string
	compiler       string
	serial         bool
	alone          bool
	transport      cluster.Transport // nil in a job of one rank
	policy         policy
	seed           uint64
	objective      Objective
	simulation     simulationConfig
	limits         *Limits
	keepHostCopies bool
	monitor        devices.Monitor // may be nil
	logger         *slog.Logger    // may be nil
}

func configure(options []Option) (*config, error) {
	c := &config{home: host.Home()}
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
	return func(c *config) error {
		if c.cpus = n; n < 1 || n > maxCPUs {
			return invalid.Errorf("there cannot be %d CPU workers: give 1 to %d", n, maxCPUs)
		}
		return nil
	}
}

// Devices chooses the accelerators: "auto", the default, for all real GPUs;
// "none"; or ids such as "opencl:0". An OpenCL device that is the CPU acts as an
// accelerator with its own memory, on the cores that the CPU workers leave.
func Devices(ids ...string) Option {
	return func(c *config) error {
		c.ids = ids
		return nil
	}
}

// PreferOpenCL makes the default choice of devices open NVIDIA's cards through OpenCL where
// it can, and not through CUDA. It is for programs with kernels in OpenCL C alone.
func PreferOpenCL() Option {
	return func(c *config) error {
		c.preferOpenCL = true
		return nil
	}
}

// Use adds accelerators of the caller's own, after those that Devices names; it
// makes "none" the default there. Once Open succeeds, the runtime closes them.
func Use(accelerators ...devices.Device) Option {
	return func(c *config) error {
		c.supplied = append(c.supplied, accelerators...)
		return nil
	}
}

// DeviceMemory caps what each accelerator may hold. The default is nine tenths
// of its memory.
func DeviceMemory(bytes int64) Option {
	return func(c *config) error {
		if c.deviceMemory = bytes; bytes < 1 {
			return invalid.Errorf("a device's memory cannot be capped at %d bytes", bytes)
		}
		return nil
	}
}

// Home sets the folder of models and compiled kernels. The default is
// $TANDEM_HOME, or else "tandem" in the user's cache folder. With "", nothing is kept.
func Home(dir string) Option {
	return func(c *config) error {
		c.home = dir
		return nil
	}
}

// Compiler sets the C compiler for the CPU's kernels. With "none", the CPU runs
// their generated Go loops. The default is $TANDEM_CC, or else the first found
// of $CC, cc, gcc and clang.
func Compiler(command string) Option {
	return func(c *config) error {
		c.compiler = command
		return nil
	}
}

// Serial is for debugging, and for a result to compare others with. There is one
// CPU worker and no accelerator, each step has run when Submit returns, and a
// kernel's items run in row-major order, by its Go loop if it has one.
// Relaxed kernels round every operation, as the others do.
func Serial() Option {
	return func(c *config) error {
		c.serial = true
		return nil
	}
}

// budget returns what the runtime may take of an accelerator's memory. Drivers
// need some of it themselves.
func (c *config) budget(info devices.Info) int64 {
	if c.deviceMemory > 0 && (info.MemoryBytes == 0 || c.deviceMemory < info.MemoryBytes) {
		return c.deviceMemory
	}
	if c.deviceMemory > 0 {
		return info.MemoryBytes
	}
	return info.MemoryBytes - info.MemoryBytes/10
}
