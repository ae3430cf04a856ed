package tandem

import (
	"errors"
	"slices"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cpu"
	"github.com/tandemrt/tandem/devices/opencl"
	"github.com/tandemrt/tandem/internal/host"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/mpi"
	"github.com/tandemrt/tandem/taskrt"
)

// openDevices returns the CPU and then the accelerators.
func (c *config) openDevices(note func(string)) ([]devices.Device, error) {
	if c.serial {
		if len(c.supplied) > 0 {
			return nil, invalid.Errorf("a serial runtime has no accelerators, so it cannot use %s", c.supplied[0].Info().ID)
		}
		return []devices.Device{c.openCPU(1, note)}, nil
	}
	clConfig := opencl.Config{CacheDir: c.folder("kernels"), Note: note}
	wanted, optional, err := c.chooseCards(note)
	if err != nil {
		return nil, err
	}
	cores, workers := cpu.Available(), c.cpus
	if world, ok := c.transport.(*mpi.World); ok {
		if cores, wanted, err = shareMachine(world, wanted, optional, note); err != nil {
			return nil, err
		}
	}
	if workers == 0 {
		workers = max(1, cores-len(wanted)-len(c.supplied))
	}
	onCPU := 0
	for _, card := range wanted {
		if card[0].Kind == devices.CPU {
			onCPU++
		}
	}
	clConfig.CPUCores = max(1, (cores-workers)/max(1, onCPU))

	var accelerators []devices.Device
	open := func(id string) (devices.Device, error) { return openAccelerator(id, clConfig, optional) }
	for _, card := range wanted {
		if !optional {
			d, err := open(card[0].ID)
			if err != nil {
				return nil, errors.Join(err, closeAll(accelerators))
			}
			accelerators = append(accelerators, d)
		} else if d := card.openFirst(open, note); d != nil {
			accelerators = append(accelerators, d)
		}
	}
	opened := len(accelerators)
	accelerators = append(accelerators, c.supplied...)
	if err := checkAccelerators(accelerators, note); err != nil {
		return nil, errors.Join(err, closeAll(accelerators[:opened]))
	}
	if c.cpus == 0 {
		workers = max(1, cores-len(accelerators))
	}
	return append([]devices.Device{c.openCPU(workers, note)}, accelerators...), nil
}

func (c *config) openCPU(workers int, note func(string)) *cpu.Device {
	cache := c.folder("kernels")
	return cpu.Open(cpu.Config{
		Workers: workers, CacheDir: cache, Compiler: c.compiler, PreferLoop: c.serial, Note: note,
		Fallback: func() (devices.Device, error) {
			d, err := opencl.OpenCPU(opencl.Config{CacheDir: cache, CPUCores: workers, Note: note})
			if err != nil {
				return nil, err
			}
			return d, nil
		},
	})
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

// mostAccelerators lets a set of devices be the bits of a word.
const mostAccelerators = 63

func checkAccelerators(accelerators []devices.Device, note func(string)) error {
	if len(accelerators) > mostAccelerators {
		return invalid.Errorf("there are %d accelerators, and a runtime takes at most %d", len(accelerators), mostAccelerators)
	}
	ids := []string{"cpu"}
	for _, d := range accelerators {
		info := d.Info()
		if slices.Contains(ids, info.ID) {
			return invalid.Errorf("two devices have the id %q", info.ID)
		}
		if ids = append(ids, info.ID); !info.ExactFloat32 {
			note(info.ID + " does not round float32 division, square roots or subnormal numbers as the CPU does, so its results may differ in the last bits")
		}
	}
	return nil
}
