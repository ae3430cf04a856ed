package opencl

import (
	"os"
	"reflect"
	"slices"
	"sync"

	"github.com/ebitengine/purego"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/staging"
	"github.com/tandemrt/tandem/internal/loader"
)

// LimitMemory makes the device take itself for a small one.
func (d *Device) LimitMemory(bytes int64) { d.info.MemoryBytes, d.info.MaxBufferBytes = bytes, bytes }

// StageAll sends every copy to or from the host through slots of the given size.
func (d *Device) StageAll(slotBytes int) {
	d.staging.Sizes = staging.Sizes{FromBytes: 1, SlotBytes: slotBytes, Lanes: 3}
}

// Stage sends every copy to or from the host through the usual slots, or none.
func (d *Device) Stage(all bool) {
	d.staging.Sizes = staging.Usual()
	if d.staging.FromBytes = 1; !all {
		d.staging.FromBytes = 0
	}
}

// PoseAsSmallGPU makes the process take each device for a GPU that has neither
// float64 nor memory of its own.
func PoseAsSmallGPU() {
	for i := range installed().found {
		h := &installed().found[i]
		h.unified, h.info.Kind, h.info.Float64 = true, devices.GPU, false
	}
}

// PoseAsUnknownDriver hides from the process whose drivers it has.
func PoseAsUnknownDriver() {
	for i := range installed().found {
		h := &installed().found[i]
		h.platform.name, h.info.Vendor = "unknown", "unknown"
	}
}

// SearchIn replaces the process's search for drivers, which must not have run yet.
func SearchIn(dispatcher bool, registry string, unregistered ...string) {
	where := places{registry: registry}
	if dispatcher {
		where.dispatchers = systemPlaces().dispatchers
	}
	for _, name := range unregistered {
		where.unregistered = append(where.unregistered, []string{"libtandem-absent.so", name})
	}
	installed = sync.OnceValue(func() inventory { return listHardware(where) })
}

// SearchWithoutDispatcher is SearchIn for a machine that lacks only that library.
func SearchWithoutDispatcher() {
	where := systemPlaces()
	where.dispatchers = nil
	installed = sync.OnceValue(func() inventory { return listHardware(where) })
}

// Interceptor stands in for an OpenCL call, which it may pass on to the driver.
type Interceptor func(name string, args []uintptr, driver func() uintptr) uintptr

// Intercept routes the calls of all devices opened from now on through a function.
// It cannot be undone, so it is for a subprocess.
func Intercept(through Interceptor) {
	done := map[*platform]bool{}
	for _, h := range installed().found {
		if !done[h.platform] {
			done[h.platform] = true
			h.platform.intercept(through)
		}
	}
}

func (a *api) intercept(through Interceptor) {
	word := reflect.TypeFor[uintptr]()
	for f, original := range a.addresses {
		if slices.Contains([]function{clSetKernelArg, clWaitForEvents, clGetEventProfilingInfo}, function(f)) {
			continue // these make no object, and would take most of a long test's time
		}
		signature := reflect.FuncOf(slices.Repeat([]reflect.Type{word}, functions[f].params), []reflect.Type{word}, false)
		a.addresses[f] = loader.Func(purego.NewCallback(reflect.MakeFunc(signature, func(values []reflect.Value) []reflect.Value {
			args := make([]uintptr, len(values))
			for i, v := range values {
				args[i] = uintptr(v.Uint())
			}
			return []reflect.Value{reflect.ValueOf(through(functions[f].name, args, func() uintptr { return original.Call(args...) }))}
		}).Interface()))
	}
}

// MayHaveGPU reports whether GPUs has reason to load drivers.
func MayHaveGPU() bool { return mayHaveGPU(os.DirFS("/dev")) }
