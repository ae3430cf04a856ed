// Package cpu runs kernels on the host's processor, in the host's memory.
//
// A program runs in the first of three ways that is open to it: as C, which the
// system's compiler vectorises; as its Go loop; or on a fallback device, such as
// an OpenCL driver for the CPU. The package starts no workers: a kernel runs on
// the goroutine that calls it.
package cpu

import (
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/kernelcache"
)

// Config sets up the device. Its zero value works, and keeps nothing on disk.
type Config struct {
	// Workers is how many goroutines will run kernels, for Info.Units.
	// Zero stands for Available().
	Workers int
	// CacheDir is the folder in which compiled kernels are kept between runs.
	CacheDir string
	// Compiler is the command of a C compiler that takes GCC's flags, or "none".
	// If empty, it is $TANDEM_CC, or else the first found of $CC, cc, gcc and clang.
	Compiler string
	// PreferLoop runs a program's Go loop even where its C could be compiled.
	PreferLoop bool
	// Fallback opens a device that shares the host's memory, for programs that
	// can run in no other way. It is called at most once, when the first such
	// program is built. Close closes the device that it returned.
	Fallback func() (devices.Device, error)
	// Note is told of fallbacks that cost speed, perhaps from several goroutines.
	Note func(string)
}

// Device is the host's processor. Goroutines may share it.
type Device struct {
	config    Config
	info      func() devices.Info
	toolchain *toolchain

	loopNote, fallbackNote sync.Once

	openFallback sync.Once
	fallback     devices.Device
	fallbackErr  error
}

// Open returns the device. It examines nothing until it is used.
func Open(config Config) *Device {
	if config.Note == nil {
		config.Note = func(string) {}
	}
	d := &Device{config: config, toolchain: newToolchain(config)}
	d.info = sync.OnceValue(d.describe)
	return d
}

// Info implements devices.Device.
func (d *Device) Info() devices.Info { return d.info() }

// cutItems keeps two workers' float32 elements out of one cache line, and fills
// the widest vector.
const cutItems = 16

func (d *Device) describe() devices.Info {
	host := thisHost()
	info := devices.Info{
		ID: "cpu", Name: host.name, Vendor: host.vendor, Driver: runtime.Version(), Kind: devices.CPU,
		Units: d.config.Workers, GroupSize: cutItems,
		MemoryBytes: host.memoryBytes, MaxBufferBytes: host.memoryBytes,
		SharesHost: true, Float64: true, ExactFloat32: true,
	}
	if info.Units <= 0 {
		info.Units = Available()
	}
	if cc, err := d.toolchain.compiler(); err == nil && !d.config.PreferLoop {
		info.Driver = cc.name
	}
	return info
}

// Compiler returns the path and version of the C compiler in use. If there is
// none that works, the error says why, and how to get one.
func (d *Device) Compiler() (string, error) {
	if err := d.toolchain.check(); err != nil {
		return "", err
	}
	cc, err := d.toolchain.compiler()
	if err != nil {
		return "", err
	}
	return cc.describe(), nil
}

var errNoBuffers = fmt.Errorf("buffers on the cpu are %w: it works in the host's memory", devices.ErrUnsupported)

// Alloc implements devices.Device. It fails, since the CPU has no buffers.
func (d *Device) Alloc(int) (devices.Buffer, error) { return nil, errNoBuffers }

// Copy implements devices.Device. It fails, since the CPU has no buffers.
func (d *Device) Copy(devices.Copy) error { return errNoBuffers }

// Build implements devices.Device.
func (d *Device) Build(p *devices.Program) (devices.Kernel, error) {
	if p.Loop != nil && d.config.PreferLoop {
		return loopKernel{p}, nil
	}
	source := p.Text(devices.C)
	if source == "" {
		if p.Loop != nil {
			return loopKernel{p}, nil
		}
		kernel, err := d.buildOnFallback(p)
		if errors.Is(err, devices.ErrUnsupported) {
			err = fmt.Errorf("kernel %s has no C or Go form, so it needs an OpenCL driver to run on the cpu: %w", p.Name, err)
		}
		return kernel, err
	}

	entry, err := d.toolchain.build(source)
	if err == nil {
		return &compiledKernel{p, entry}, nil
	}
	var missing error
	if d.toolchain.ctx.Err() == nil {
		missing = d.toolchain.check()
	}
	if missing == nil {
		return nil, fmt.Errorf("build kernel %s for the cpu: %w", p.Name, err)
	}
	if p.Loop != nil {
		d.loopNote.Do(func() {
			d.config.Note(fmt.Sprintf("CPU kernels run as Go loops, several times slower than compiled ones: %v", missing))
		})
		return loopKernel{p}, nil
	}
	if errors.Is(missing, kernelcache.ErrNoFolder) { // which an OpenCL driver for the CPU needs too
		return nil, unsupported{missing}
	}
	kernel, err := d.buildOnFallback(p)
	if errors.Is(err, devices.ErrUnsupported) {
		return nil, fmt.Errorf("kernel %s needs a C compiler or an OpenCL driver, and neither can be used\n  C: %w\n  OpenCL: %w",
			p.Name, missing, err)
	}
	if err == nil {
		d.fallbackNote.Do(func() {
			d.config.Note(fmt.Sprintf("CPU kernels run on %s, which is often slower than compiled C: %v", d.fallback.Info().Driver, missing))
		})
	}
	return kernel, err
}

func (d *Device) buildOnFallback(p *devices.Program) (devices.Kernel, error) {
	d.openFallback.Do(func() {
		if d.config.Fallback == nil {
			d.fallbackErr = errors.New("no driver is set up; install PoCL (apt install pocl-opencl-icd) and open it as the CPU's fallback")
			return
		}
		device, err := d.config.Fallback()
		if err != nil {
			d.fallbackErr = err
			return
		}
		d.fallback = device
		if info := device.Info(); !info.SharesHost {
			d.fallbackErr = fmt.Errorf("%s cannot work in the host's memory", info.ID)
		}
	})
	if d.fallbackErr != nil {
		return nil, unsupported{d.fallbackErr}
	}
	return d.fallback.Build(p)
}

// unsupported makes an error match devices.ErrUnsupported, and keeps its text.
type unsupported struct{ error }

func (u unsupported) Unwrap() []error { return []error{u.error, devices.ErrUnsupported} }

// StopCompilers kills the C compilers that are running. Those builds fail, as do all later
// ones that are not cached, so that the device can be closed at once.
func (d *Device) StopCompilers() { d.toolchain.stop() }

// Close implements devices.Device.
func (d *Device) Close() error {
	err := d.toolchain.close()
	if d.fallback != nil {
		err = errors.Join(err, d.fallback.Close())
		d.fallback, d.fallbackErr = nil, errors.New("the cpu device is closed")
	}
	return err
}
