package opencl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/bufferpool"
	"github.com/tandemrt/tandem/devices/internal/launch"
)

type shape = launch.Shape

// kernel is a program as built for one device.
type kernel struct {
	device   *Device
	program  *devices.Program
	compiled *compiled
	rule     launch.Rule
	isBuffer []bool // by word
	// inGlobal is nil, or builds the program without constant memory.
	inGlobal func() (*kernel, error)
}

func (d *Device) build(p *devices.Program) (*kernel, error) {
	source := p.Text(devices.OpenCL)
	switch {
	case d.closed.Load():
		return nil, errClosed
	case source == "":
		return nil, fmt.Errorf("%w: it has no OpenCL form", devices.ErrUnsupported)
	case p.Float64 && !d.info.Float64:
		return nil, fmt.Errorf("%w: the device has no float64; compute in float32, or leave the kernel to the CPU", devices.ErrUnsupported)
	case p.ConstantBytes > d.constantBytes:
		return nil, fmt.Errorf("%w: its tables take %d bytes, and the device has %d of constant memory; pass them as arrays, or leave the kernel to the CPU",
			devices.ErrUnsupported, p.ConstantBytes, d.constantBytes)
	case p.Atomics64 && !strings.Contains(d.extensions, "cl_khr_int64_base_atomics"):
		return nil, fmt.Errorf("%w: the device has no atomics on 64 bits, which reductions need too; use 32, or leave the kernel to the CPU", devices.ErrUnsupported)
	}
	// A driver may refuse even to compile a group that is too large, in its own words.
	if _, err := d.ruleFor(p, d.maxGroup); err != nil {
		return nil, err
	}
	inGlobal := sync.OnceValues(func() (*kernel, error) { return d.buildSource(p, "#define CONSTANT __global const\n"+source) })
	if !slices.ContainsFunc(p.Params, func(p devices.Param) bool { return p.Constant }) {
		return d.buildSource(p, source)
	} else if d.info.SharesHost {
		return inGlobal()
	}
	k, err := d.buildSource(p, source)
	if err == nil {
		k.inGlobal = inGlobal
	}
	return k, err
}

func (d *Device) ruleFor(p *devices.Program, maxGroup int) (launch.Rule, error) {
	return launch.NewRule(d.info.Kind, d.maxGroupSides, p.Rank, maxGroup).For(p, d.info.LocalBytes)
}

func (d *Device) buildSource(p *devices.Program, source string) (*kernel, error) {
	c, err := d.compileOnce(unit{source, devices.Entry, d.options()})
	if err != nil {
		return nil, err
	}
	k := &kernel{device: d, program: p, compiled: c}
	if k.isBuffer, err = launch.BufferWords(p, c.words); err != nil {
		return nil, err
	}
	k.rule, err = d.ruleFor(p, c.maxGroup)
	return k, err
}

// fitsConstant reports whether constant memory holds the buffers that the program
// would put there. A small view may lie in a large one.
func (k *kernel) fitsConstant(args []devices.Arg) bool {
	bytes := 0
	for i, param := range k.program.Params {
		if b, ok := args[i].Buffer.(*bufferpool.Buffer); ok && param.Constant {
			bytes += b.Bytes()
		}
	}
	return 2*bytes <= k.device.constantBytes // a reused buffer may be larger than was asked for
}

func (*kernel) Via() string { return devices.ViaOpenCL }

func (k *kernel) Run(l *devices.Launch) (time.Duration, error) {
	started := false
	elapsed, err := k.run(l, &started)
	return elapsed, launch.RunError(k.device.diagnose(err), k.program.Name, k.device.info.ID, started)
}

func (k *kernel) run(l *devices.Launch, started *bool) (elapsed time.Duration, err error) {
	d := k.device
	if d.closed.Load() {
		return 0, errClosed
	}
	if err := launch.Check(k.program, l); err != nil {
		return 0, err
	}
	if k.inGlobal != nil && !k.fitsConstant(l.Args) {
		if k, err = k.inGlobal(); err != nil {
			return 0, err
		}
	}
	grids := k.rule.Grids(l.Range)
	if err := k.warmUp(grids[0].Group); err != nil {
		return 0, err
	}
	err = d.withPlaces(d.info.SharesHost, k.program.Params, l.Args, func(places []launch.Place) (err error) {
		elapsed, err = k.execute(launch.Words(k.compiled.words, k.program.Params, l.Args, places), grids, started)
		return err
	})
	return elapsed, err
}

// withPlaces calls run with the buffer of each array: one over the host's memory if
// inPlace is set, and else the device's own.
func (d *Device) withPlaces(inPlace bool, params []devices.Param, args []devices.Arg, run func([]launch.Place) error) error {
	if inPlace {
		return d.overHost(params, args, run)
	}
	places, err := launch.InBuffers(&d.pool, params, args)
	if err != nil {
		return err
	}
	defer d.locks.lock(args...)()
	return run(places)
}

// warmUp launches an empty range, if the kernel has not yet run with the work-group.
func (k *kernel) warmUp(group shape) error {
	return k.compiled.warmUp(group, func() error {
		empty := launch.Grid{Group: group, Groups: shape{1, 1, 1}}
		if k.program.Rank > 0 {
			empty.Groups = k.device.warmUpGroups(group)
		}
		_, err := k.execute(make([]uint64, k.compiled.words), []launch.Grid{empty}, new(bool))
		return err
	})
}

// execute launches grids and waits for them. It sets started if the driver took any.
func (k *kernel) execute(words []uint64, grids []launch.Grid, started *bool) (time.Duration, error) {
	d := k.device
	record, err := d.records.Take(d.newRecord)
	if err != nil {
		return 0, err
	}
	words[launch.FaultWord] = uint64(record.memory)
	launches, readBack, err := k.submit(words, grids, record)
	*started = len(launches) > 0

	// Whatever was enqueued must end before the caller may reuse its memory. The last
	// command comes first, so that the thread sleeps only once.
	if readBack != 0 {
		err = errors.Join(err, d.finish(readBack, nil))
	}
	var elapsed time.Duration
	for _, event := range launches {
		took, failure := d.timeOf(event)
		elapsed += took
		err = errors.Join(err, failure, d.cl.release(clReleaseEvent, event))
	}
	if err == nil && k.program.MayFault {
		err = record.fault()
	}
	if err == nil {
		d.records.Put(record)
	} else if leak := d.releaseRecord(record); leak != nil {
		err = errors.Join(err, leak)
	}
	return elapsed, err
}

// submit enqueues the launches and, right behind them, the reading of their fault
// record, which thus never waits for another goroutine's kernel. Even after an
// error it returns the events of what it did enqueue.
func (k *kernel) submit(words []uint64, grids []launch.Grid, r record) (launches []handle, readBack handle, err error) {
	d, rank := k.device, k.program.Rank
	d.submit.Lock()
	defer d.submit.Unlock()
	for _, g := range grids {
		g.SetRange(words)
		global := g.Groups.Times(g.Group)
		if err := k.setArgs(words); err != nil {
			return launches, 0, err
		}
		event, err := d.enqueue(clEnqueueNDRangeKernel, d.kernels, k.compiled.kernel, uintptr(max(rank, 1)), 0,
			uintptr(unsafe.Pointer(&global)), uintptr(unsafe.Pointer(&g.Group)))
		if err != nil {
			return launches, 0, err
		}
		launches = append(launches, event)
	}
	if k.program.MayFault {
		readBack, err = d.enqueue(clEnqueueReadBuffer, d.kernels, r.memory, 0, 0, recordBytes, r.host.address)
	}
	return launches, readBack, err
}

// setArgs skips the numbers that the kernel already has, which in a loop is most.
// A buffer is always set, since a new one may have the handle of an old one.
func (k *kernel) setArgs(words []uint64) error {
	c := k.compiled
	known := c.args
	c.args = nil
	for i := range words {
		if known != nil && known[i] == words[i] && !k.isBuffer[i] {
			continue
		}
		if err := k.device.cl.call(clSetKernelArg, c.kernel, uintptr(i), 8, uintptr(unsafe.Pointer(&words[i]))); err != nil {
			return fmt.Errorf("parameter %d: %w", i, err)
		}
	}
	c.args = append(known[:0], words...)
	return nil
}

// timeOf waits for a launch, and returns how long the device spent on it.
func (d *Device) timeOf(event handle) (time.Duration, error) {
	if err := d.cl.wait(event); err != nil {
		return 0, err
	}
	start, err := query[uint64](d.cl, clGetEventProfilingInfo, event, clProfilingCommandStart)
	if err != nil {
		return 0, err
	}
	end, err := query[uint64](d.cl, clGetEventProfilingInfo, event, clProfilingCommandEnd)
	return max(time.Duration(end-start), 0), err
}
