// Package discover finds a machine's devices and opens them. It knows that CUDA and OpenCL may
// list the same card, which driver to prefer, and how many cores the CPU workers get. Programs
// reach it through the options of tandem.Open.
package discover

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cpu"
	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/devices/opencl"
	"github.com/tandemrt/tandem/internal/invalid"
)

// Config says which devices to open, and how. The zero value opens the CPU and every GPU,
// and keeps nothing on disk.
type Config struct {
	// IDs is "auto", "none", or ids of accelerators. If it is empty it means "auto", or
	// "none" if there are Supplied devices.
	IDs []string
	// Supplied are open accelerators, which follow those of IDs.
	Supplied []devices.Device
	// PreferOpenCL makes "auto" open NVIDIA's cards through OpenCL where it can.
	PreferOpenCL bool
	// Serial opens one CPU worker that prefers Go loops, and no accelerator.
	Serial bool
	// CPUs is the number of CPU workers, or 0 for the available cores less one for each accelerator.
	CPUs int
	// Compiler is the C compiler, as in cpu.Config.
	Compiler string
	// Home is the folder under which compiled kernels are kept.
	Home string
	// Share, if not nil, divides the machine among the processes of a job. It gets the names of
	// the cards that "auto" found, and returns this process's number of cores and its cards.
	Share func(cards []string) (cores int, own []string, err error)
	// Note, if not nil, is told of whatever costs speed or a device.
	Note func(string)
}

func (c Config) note(text string) {
	if c.Note != nil {
		c.Note(text)
	}
}

func (c Config) cacheDir() string {
	if c.Home == "" {
		return ""
	}
	return filepath.Join(c.Home, "kernels")
}

// Open returns the CPU and then the accelerators. The caller closes them. After an error,
// only the Supplied devices are still open.
func Open(c Config) ([]devices.Device, error) {
	if c.Serial {
		if len(c.Supplied) > 0 {
			return nil, invalid.Errorf("a serial runtime has no accelerators, so it cannot use %s", c.Supplied[0].Info().ID)
		}
		return []devices.Device{c.openCPU(1)}, nil
	}
	cards, automatic, err := c.chooseCards()
	if err != nil {
		return nil, err
	}
	cores := cpu.Available()
	if c.Share != nil {
		if cores, cards, err = c.shareCards(cards, automatic); err != nil {
			return nil, err
		}
	}
	opened, err := c.openCards(cards, automatic, cores)
	accelerators := slices.Concat(opened, c.Supplied)
	if err == nil {
		err = c.check(accelerators)
	}
	if err != nil {
		for _, d := range opened {
			err = errors.Join(err, d.Close())
		}
		return nil, err
	}
	return slices.Insert(accelerators, 0, devices.Device(c.openCPU(c.workers(cores, len(accelerators))))), nil
}

// OpenDevice opens one device by itself, as for the checks of package devicetest. The caller closes it.
func OpenDevice(id string, c Config) (devices.Device, error) {
	if id == devices.HostID {
		return c.openCPU(c.CPUs), nil
	}
	return c.openAccelerator(id, 0, true)
}

func (c Config) workers(cores, accelerators int) int {
	if c.CPUs > 0 {
		return c.CPUs
	}
	return max(1, cores-accelerators)
}

// openCards skips a card that fails to open if the choice was automatic. Otherwise it
// returns the error, with the devices that it has opened.
func (c Config) openCards(cards []card, automatic bool, cores int) (opened []devices.Device, err error) {
	// Accelerators that run on the CPU divide the cores that the workers leave.
	onCPU := 0
	for _, card := range cards {
		if card[0].Kind == devices.CPU {
			onCPU++
		}
	}
	spare := max(1, (cores-c.workers(cores, len(cards)+len(c.Supplied)))/max(1, onCPU))
	open := func(id string) (devices.Device, error) { return c.openAccelerator(id, spare, automatic) }
	for _, card := range cards {
		var d devices.Device
		if automatic {
			d = card.openFirst(open, c.note)
		} else if d, err = open(card[0].ID); err != nil {
			return opened, err
		}
		if d != nil {
			opened = append(opened, d)
		}
	}
	return opened, nil
}

// openAccelerator refuses a CUDA card that can run only PTX if mustCompile is set.
func (c Config) openAccelerator(id string, cpuCores int, mustCompile bool) (devices.Device, error) {
	if !isCUDA(id) {
		return asDevice(opencl.Open(id, opencl.Config{CacheDir: c.cacheDir(), CPUCores: cpuCores, Note: c.note}))
	}
	d, err := cuda.Open(id, cuda.Config{CacheDir: c.cacheDir(), Note: c.note})
	if err != nil {
		return nil, err
	}
	if err := d.Compiles(); err != nil && mustCompile {
		return nil, errors.Join(err, d.Close())
	} else if err != nil {
		c.note(fmt.Sprintf("%s runs only PTX: %v", id, err))
	}
	return d, nil
}

func (c Config) openCPU(workers int) *cpu.Device {
	return cpu.Open(cpu.Config{
		Workers: workers, CacheDir: c.cacheDir(), Compiler: c.Compiler, PreferLoop: c.Serial, Note: c.note,
		Fallback: func() (devices.Device, error) {
			return asDevice(opencl.OpenCPU(opencl.Config{CacheDir: c.cacheDir(), CPUCores: workers, Note: c.note}))
		},
	})
}

// asDevice keeps a nil pointer out of the interface.
func asDevice(d *opencl.Device, err error) (devices.Device, error) {
	if err != nil {
		return nil, err
	}
	return d, nil
}

// maxAccelerators lets a set of devices be the bits of a word.
const maxAccelerators = 63

func (c Config) check(accelerators []devices.Device) error {
	if len(accelerators) > maxAccelerators {
		return invalid.Errorf("there are %d accelerators, and a runtime takes at most %d", len(accelerators), maxAccelerators)
	}
	ids := []string{devices.HostID}
	for _, d := range accelerators {
		info := d.Info()
		if slices.Contains(ids, info.ID) {
			return invalid.Errorf("two devices have the id %q", info.ID)
		}
		if ids = append(ids, info.ID); !info.ExactFloat32 {
			c.note(info.ID + " does not round float32 division, square roots or subnormal numbers as the CPU does, so its results may differ in the last bits")
		}
	}
	return nil
}
