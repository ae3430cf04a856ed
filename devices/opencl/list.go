package opencl

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/launch"
	"github.com/tandemrt/tandem/internal/loader"
)

// List describes the devices of every platform, as "opencl:0" and so on. If
// there are none, the error says what to install. A driver that is broken is
// left out, with a note.
//
// A device is described whole and with its own memory: only Open confines it to
// some cores, or finds out that it can share the host's.
func List(config Config) ([]devices.Info, error) {
	found, err := installed().usable(config)
	var infos []devices.Info
	for _, h := range found {
		infos = append(infos, h.info)
	}
	return infos, err
}

// GPUs is List without the devices that are not real GPUs. On a machine that
// plainly has none, it returns nothing, at once and without loading a driver.
// An error means that there may be a GPU, but that no driver works.
func GPUs(config Config) ([]devices.Info, error) {
	if runtime.GOOS == "linux" && !mayHaveGPU(os.DirFS("/dev")) {
		return nil, nil
	}
	infos, err := List(config)
	return slices.DeleteFunc(infos, func(info devices.Info) bool { return info.Kind != devices.GPU }), err
}

// mayHaveGPU looks among Linux's device files for one that a GPU driver needs.
func mayHaveGPU(dev fs.FS) bool {
	has := func(dir string, prefixes ...string) bool {
		entries, _ := fs.ReadDir(dev, dir) // a driver could not open what cannot be listed
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(e.Name(), prefix) })
		})
	}
	return has(".", "nvidia", "nvhost", "kfd", "dxg", "mali", "kgsl", "galcore", "pvr") || has("dri", "renderD")
}

// hardware is a device as its platform lists it.
type hardware struct {
	platform *platform
	id       handle
	info     devices.Info

	unified        bool // the driver claims that it shares the host's memory
	roundsDivision bool
	maxGroup       int
	maxGroupSides  [3]int
	constantBytes  int
	extensions     string
	noPoCLCache    error
}

// inventory is what a search found.
type inventory struct {
	found       []hardware
	problems    []error
	noPoCLCache error
}

// installed searches once in a process, as ICD loaders do, since drivers cannot
// be started from two threads at a time.
var installed = sync.OnceValue(func() inventory { return listHardware(systemPlaces()) })

func listHardware(where places) (all inventory) {
	all.noPoCLCache = withPoCLCache(func() { loader.Guard(func() { all = findPlatforms(where).inventory() }) })
	for i := range all.found {
		all.found[i].noPoCLCache = all.noPoCLCache
	}
	return all
}

func (s search) inventory() inventory {
	var found []hardware
	for _, p := range s.platforms {
		ids, err := p.deviceIDs()
		s.report(p.name, err)
		for _, id := range ids {
			h, err := p.describe(id)
			if s.report(p.name, err); err == nil {
				h.info.ID = fmt.Sprintf("opencl:%d", len(found))
				found = append(found, h)
			}
		}
	}
	return inventory{found: found, problems: s.problems}
}

// usable returns the devices and notes the problems, or else an error.
func (all inventory) usable(config Config) ([]hardware, error) {
	if len(all.found) == 0 {
		cause := errors.New("no OpenCL device was found; " + driverRemedy())
		if all.noPoCLCache != nil {
			cause = fmt.Errorf("no OpenCL device was found, and PoCL cannot start: %w", all.noPoCLCache)
		}
		return nil, errors.Join(append([]error{cause}, all.problems...)...)
	}
	for _, problem := range all.problems {
		config.note(problem.Error())
	}
	return all.found, nil
}

func driverRemedy() string {
	if runtime.GOOS != "linux" {
		return "install the driver from the maker of your GPU or CPU"
	}
	remedy := "install the driver from the maker of your GPU, or PoCL for the CPU (apt install pocl-opencl-icd)"
	if chosen := os.Getenv("OCL_ICD_VENDORS"); chosen != "" {
		remedy += fmt.Sprintf("; OCL_ICD_VENDORS limits the search to %s", chosen)
	}
	return remedy
}

func (p *platform) deviceIDs() ([]handle, error) {
	var n uint32
	err := p.call(clGetDeviceIDs, p.id, clDeviceTypeAll, 0, 0, uintptr(unsafe.Pointer(&n)))
	if errors.Is(err, clDeviceNotFound) {
		return nil, nil
	}
	if err != nil || n == 0 {
		return nil, err
	}
	ids := make([]handle, n)
	if err := p.call(clGetDeviceIDs, p.id, clDeviceTypeAll, uintptr(n), uintptr(unsafe.Pointer(&ids[0])), 0); err != nil {
		return nil, err
	}
	return ids, nil
}

// properties reads those of a device, and keeps the first error.
type properties struct {
	api    *api
	device handle
	err    error
}

func (r *properties) keep(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *properties) text(property uintptr) string {
	text, err := queryText(r.api, clGetDeviceInfo, r.device, property)
	r.keep(err)
	return text
}

func number[T uint32 | uint64 | uintptr](r *properties, property uintptr) T {
	value, err := query[T](r.api, clGetDeviceInfo, r.device, property)
	r.keep(err)
	return value
}

func (p *platform) describe(id handle) (hardware, error) {
	r := &properties{api: &p.api, device: id}
	single := number[uint64](r, clDeviceSingleFPConfig)
	// A device without these two may refuse the question.
	double, _ := query[uint64](&p.api, clGetDeviceInfo, id, clDeviceDoubleFPConfig)
	unified, _ := query[uint32](&p.api, clGetDeviceInfo, id, clDeviceHostUnifiedMemory)
	h := hardware{
		platform: p, id: id,
		unified:        unified != 0,
		roundsDivision: single&clFPCorrectlyRoundedDivideSqrt != 0,
		maxGroup:       int(number[uintptr](r, clDeviceMaxWorkGroupSize)),
		maxGroupSides:  [3]int{1, 1, 1},
		constantBytes:  int(number[uint64](r, clDeviceMaxConstantBufferSize)),
		extensions:     r.text(clDeviceExtensions),
	}
	sides, err := queryList[uintptr](&p.api, clGetDeviceInfo, id, clDeviceMaxWorkItemSizes)
	r.keep(err)
	for d, side := range sides[:min(len(sides), 3)] {
		h.maxGroupSides[d] = int(side)
	}
	h.info = devices.Info{
		Name:           r.text(clDeviceName),
		Vendor:         r.text(clDeviceVendor),
		Driver:         p.name + " " + r.text(clDriverVersion),
		Kind:           kindOf(number[uint64](r, clDeviceType)),
		Card:           p.identify(id),
		Units:          int(number[uint32](r, clDeviceMaxComputeUnits)),
		LocalBytes:     int(number[uint64](r, clDeviceLocalMemSize)),
		MemoryBytes:    int64(number[uint64](r, clDeviceGlobalMemSize)),
		MaxBufferBytes: int64(number[uint64](r, clDeviceMaxMemAllocSize)),
		Float64:        double != 0,
		ExactFloat32:   h.roundsDivision && single&clFPDenorm != 0,
	}
	h.info.GroupSize = launch.NewRule(h.info.Kind, h.maxGroupSides, 1, h.maxGroup).Preferred().Items()

	version := r.text(clDeviceVersion)
	ready := number[uint32](r, clDeviceAvailable) != 0 && number[uint32](r, clDeviceCompilerAvailable) != 0
	switch {
	case r.err != nil:
		return hardware{}, r.err
	case strings.HasPrefix(version, "OpenCL 1.0"), strings.HasPrefix(version, "OpenCL 1.1"):
		return hardware{}, fmt.Errorf("%s has %s, and 1.2 is needed", h.info.Name, version)
	case !ready:
		return hardware{}, fmt.Errorf("%s, or its compiler, is not available", h.info.Name)
	}
	return h, nil
}

// identify asks for cl_khr_device_uuid and cl_khr_pci_bus_info, which a driver may lack.
func (p *platform) identify(id handle) (card devices.Card) {
	if uuid, err := queryList[byte](&p.api, clGetDeviceInfo, id, clDeviceUUIDKHR); err == nil && len(uuid) == 16 {
		card.UUID = devices.FormatUUID([16]byte(uuid))
	}
	if pci, err := queryList[uint32](&p.api, clGetDeviceInfo, id, clDevicePCIBusInfoKHR); err == nil && len(pci) == 4 {
		card.PCI = devices.FormatPCI(int(pci[0]), int(pci[1]), int(pci[2]))
	}
	return card
}

func kindOf(types uint64) devices.Kind {
	switch types & (clDeviceTypeCPU | clDeviceTypeGPU) {
	case clDeviceTypeCPU:
		return devices.CPU
	case clDeviceTypeGPU:
		return devices.GPU
	default: // a simulator claims to be both
		return devices.Other
	}
}
