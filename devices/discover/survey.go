package discover

import (
	"slices"
	"strings"
	"sync"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/devices/opencl"
	"github.com/tandemrt/tandem/internal/mpi"
)

// Inventory is what a machine has to offer.
type Inventory struct {
	Devices   []Listed
	Libraries []Library
}

// Listed is one device of an Inventory, however many drivers it has.
type Listed struct {
	devices.Info
	// Also holds the ids that other drivers give the same card.
	Also []string `json:"also,omitempty"`
	// Reading is nil unless a Monitor knows the card.
	Reading *devices.Reading `json:"reading,omitempty"`
}

// Library is a program or a library that Tandem uses if it is there.
type Library struct {
	Name string `json:"name"`
	// Found describes it. If that is empty, Missing says why, and how to get it.
	Found   string `json:"found,omitempty"`
	Missing string `json:"missing,omitempty"`
}

// NewLibrary returns a library that was found, or is missing if err is not nil.
func NewLibrary(name, found string, err error) Library {
	if err != nil {
		return Library{Name: name, Missing: err.Error()}
	}
	return Library{Name: name, Found: found}
}

// List returns every device and library, whether or not Open would use it. monitor may be nil.
func List(c Config, monitor devices.Monitor) (Inventory, error) {
	c.Note = nil
	processor := c.openCPU(c.CPUs)
	compiler, compilerErr := processor.Compiler()
	var mu sync.Mutex
	var broken []Library
	l := listDevices(opencl.List, func(note string) {
		mu.Lock()
		defer mu.Unlock()
		if driver := (Library{Name: "OpenCL driver", Missing: note}); !slices.Contains(broken, driver) {
			broken = append(broken, driver)
		}
	})
	nvrtc, nvrtcErr := cuda.Compiler()
	mpis, mpiErr := mpi.Installed()
	inventory := Inventory{Devices: []Listed{{Info: processor.Info()}}, Libraries: append([]Library{
		NewLibrary("C compiler", compiler, compilerErr), NewLibrary("OpenCL", driversOf(l.viaOpenCL), l.openCLErr),
		NewLibrary("CUDA", driversOf(l.viaCUDA), l.cudaErr), NewLibrary("NVRTC", nvrtc, nvrtcErr), NewLibrary("MPI", mpis, mpiErr),
	}, broken...)}
	for _, card := range l.cards() {
		inventory.Devices = append(inventory.Devices, card.listed(monitor))
	}
	return inventory, processor.Close()
}

func driversOf(infos []devices.Info) string {
	var drivers []string
	for _, info := range infos {
		if !slices.Contains(drivers, info.Driver) {
			drivers = append(drivers, info.Driver)
		}
	}
	return strings.Join(drivers, "; ")
}

func (c card) listed(monitor devices.Monitor) Listed {
	d := Listed{Info: c[0]}
	for _, other := range c[1:] {
		d.Also = append(d.Also, other.ID)
	}
	if monitor != nil && d.Card != (devices.Card{}) {
		if reading, err := monitor.Read(d.Card); err == nil {
			d.Reading = &reading
		}
	}
	return d
}
