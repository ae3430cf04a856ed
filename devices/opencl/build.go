package opencl

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/kernelcache"
	"github.com/tandemrt/tandem/devices/internal/launch"
	"github.com/tandemrt/tandem/internal/loader"
)

// preamble stops products from being fused with sums, which no option does.
const preamble = "#pragma OPENCL FP_CONTRACT OFF\n#line 1\n"

// unit is what to compile, and which of its kernels to take.
type unit struct{ source, entry, options string }

// compiled is a source as built for one device.
type compiled struct {
	program, kernel handle
	words           int // the kernel's parameters
	maxGroup        int
	localBytes      int      // what the source declares
	args            []uint64 // as last set, if known; guarded by Device.submit

	// warm holds, for each shape of work-group, the func() error that readies it.
	warm sync.Map
	// lastSize is that of the latest launch whose work-group the driver chose.
	lastSize atomic.Pointer[shape]
}

// warmUp calls empty, which launches no work, once for each shape of work-group. Drivers finish
// compiling at the first launch. That must happen under loader.Guard and must not be timed, and
// a real launch could hold the guard, and so the driver's signal handlers, for hours.
func (c *compiled) warmUp(group shape, empty func() error) error {
	once, ok := c.warm.Load(group)
	if !ok {
		once, _ = c.warm.LoadOrStore(group, sync.OnceValue(func() (err error) {
			if loader.Guard(func() { err = empty() }); err != nil {
				c.warm.Delete(group)
			}
			return err
		}))
	}
	return once.(func() error)()
}

// warmUpGroups returns the grid of an empty launch.
func (d *Device) warmUpGroups(group shape) shape {
	if d.isPoCL() {
		return shape{poclLargeGrid/group[0] + 1, 1, 1}
	}
	return shape{1, 1, 1}
}

func (c *compiled) release(cl *api) error {
	return errors.Join(cl.release(clReleaseKernel, c.kernel), cl.release(clReleaseProgram, c.program))
}

// Build implements devices.Device.
func (d *Device) Build(p *devices.Program) (k devices.Kernel, err error) {
	if p.Foreign != nil {
		k, err = d.buildForeign(p)
	} else {
		k, err = launch.WithResiduals(d, p, 4, d.build)
	}
	return launch.Built(k, err, p, &d.info)
}

func (d *Device) options() string {
	// Some drivers print a count of warnings on standard error.
	const always = "-cl-std=CL1.2 -w"
	if d.roundsDivision {
		return always + " -cl-fp32-correctly-rounded-divide-sqrt"
	}
	return always
}

// compileOnce is compile for a unit that the device may have built already.
func (d *Device) compileOnce(u unit) (*compiled, error) {
	return d.compiled.Do(u.entry+"\x00"+u.options+"\x00"+u.source, func() (c *compiled, err error) {
		u.source = preamble + u.source
		loader.Guard(func() { c, err = d.compile(u) })
		return c, err
	})
}

var includeLine = regexp.MustCompile(`(?m)^\s*#\s*include\b`)

// compile builds a source, from its cached binary if there is one. A source that includes
// files is not cached, since the key could not tell when they change.
func (d *Device) compile(u unit) (*compiled, error) {
	key := kernelcache.Key(u.source, u.options, d.info.Name, d.info.Driver, d.platform.version)
	cached := d.config.CacheDir != "" && !includeLine.MatchString(u.source)
	if _, binary, ok := d.cache.Get(key); cached && ok && len(binary) > 0 {
		// A driver may refuse a binary for reasons of its own; the source still serves.
		if program, err := d.programOfBinary(binary); err == nil {
			if c, err := d.link(program, u); err == nil {
				return c, nil
			}
		}
	}
	program, err := d.programOfSource(u.source)
	if err != nil {
		return nil, err
	}
	c, err := d.link(program, u)
	if err != nil || !cached {
		return c, err
	}
	binary, err := d.binaryOf(c.program)
	if err == nil && len(binary) > 0 {
		_, err = d.cache.Put(key, binary)
	}
	if err != nil {
		d.config.note(fmt.Sprintf("%s: a compiled kernel is not kept for the next run: %v", d.info.ID, err))
	}
	return c, nil
}

func (d *Device) programOfSource(source string) (handle, error) {
	text := loader.CString(source)
	return d.cl.create(clCreateProgramWithSource, d.context, 1, uintptr(unsafe.Pointer(&text)), 0)
}

func (d *Device) programOfBinary(binary []byte) (handle, error) {
	first, size := &binary[0], len(binary)
	return d.cl.create(clCreateProgramWithBinary, d.context, 1, uintptr(unsafe.Pointer(&d.id)),
		uintptr(unsafe.Pointer(&size)), uintptr(unsafe.Pointer(&first)), 0)
}

func (d *Device) binaryOf(program handle) ([]byte, error) {
	size, err := query[uintptr](d.cl, clGetProgramInfo, program, clProgramBinarySizes)
	if err != nil || size == 0 {
		return nil, err
	}
	binary := make([]byte, size)
	first := &binary[0]
	err = d.cl.call(clGetProgramInfo, program, clProgramBinaries, unsafe.Sizeof(first), uintptr(unsafe.Pointer(&first)), 0)
	runtime.KeepAlive(binary)
	return binary, err
}

// link takes a program that was just created, and makes its kernel.
func (d *Device) link(program handle, u unit) (*compiled, error) {
	c := &compiled{program: program}
	if err := d.makeKernel(c, u); err != nil {
		return nil, errors.Join(err, c.release(d.cl))
	}
	return c, nil
}

func (d *Device) makeKernel(c *compiled, u unit) error {
	err := d.cl.call(clBuildProgram, c.program, 1, uintptr(unsafe.Pointer(&d.id)), uintptr(unsafe.Pointer(loader.CString(u.options))), 0, 0)
	if err != nil {
		log, noLog := queryText(d.cl, clGetProgramBuildInfo, c.program, d.id, clProgramBuildLog)
		return errors.Join(fmt.Errorf("%w\n%s", err, log), noLog)
	}
	if c.kernel, err = d.cl.create(clCreateKernel, c.program, uintptr(unsafe.Pointer(loader.CString(u.entry)))); err != nil {
		return fmt.Errorf("find %s: %w", u.entry, err)
	}
	words, err := query[uint32](d.cl, clGetKernelInfo, c.kernel, clKernelNumArgs)
	if err != nil {
		return err
	}
	// A kernel that needs many registers allows smaller groups than the device does.
	maxGroup, err := query[uintptr](d.cl, clGetKernelWorkGroupInfo, c.kernel, d.id, clKernelWorkGroupSize)
	// Once arguments are set, the answer counts their local memory too. 0 serves if there is none.
	localBytes, _ := query[uint64](d.cl, clGetKernelWorkGroupInfo, c.kernel, d.id, clKernelLocalMemSize)
	c.words, c.maxGroup, c.localBytes = int(words), int(maxGroup), int(localBytes)
	return err
}
