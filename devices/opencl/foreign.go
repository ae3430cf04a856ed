package opencl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/launch"
	"github.com/tandemrt/tandem/devices/internal/packing"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/loader"
)

// foreignKernel is a user's OpenCL C as built for one device.
type foreignKernel struct {
	device   *Device
	compiled *compiled
	program  *devices.Program
	rule     launch.ForeignRule
}

func (d *Device) buildForeign(p *devices.Program) (*foreignKernel, error) {
	switch {
	case d.closed.Load():
		return nil, errClosed
	case p.Foreign.Dialect != devices.OpenCL:
		return nil, fmt.Errorf("%w: it is written for CUDA", devices.ErrUnsupported)
	case p.Float64 && !d.info.Float64:
		return nil, fmt.Errorf("%w: the kernel uses double, and the device has no float64", devices.ErrUnsupported)
	}
	c, err := d.compileForeign(p.Foreign)
	if err != nil {
		return nil, err
	}
	k := &foreignKernel{device: d, compiled: c, program: p}
	limits := launch.Limits{Sides: d.maxGroupSides, Items: c.maxGroup, LocalBytes: math.MaxInt}
	if d.info.LocalBytes > 0 {
		limits.LocalBytes = d.info.LocalBytes - c.localBytes
	}
	if k.rule, err = launch.NewForeignRule(p, d.info.Kind, limits); err != nil {
		return nil, err
	}
	return k, k.warmUp(k.rule.Preferred())
}

func (d *Device) compileForeign(f *devices.Foreign) (*compiled, error) {
	source, err := f.Text(0)
	if err != nil {
		return nil, err
	}
	options := strings.Fields(d.options())
	if strings.Contains(strings.Join(f.Options, " "), "-cl-std=") {
		options = slices.DeleteFunc(options, func(option string) bool { return strings.HasPrefix(option, "-cl-std=") })
	}
	c, err := d.compileOnce(unit{source, f.Entry, strings.Join(append(options, f.Options...), " ")})
	if err = d.diagnose(err); err == nil || errors.Is(err, devices.ErrLost) {
		return c, err
	}
	if !d.info.Float64 && strings.Contains(source, "double") {
		err = fmt.Errorf("float64 is %w: %w", devices.ErrUnsupported, err)
	}
	return nil, invalid.Errorf("%w", err)
}

func (*foreignKernel) Via() string { return devices.ViaOpenCL }

func (k *foreignKernel) Run(l *devices.Launch) (time.Duration, error) {
	started := false
	elapsed, err := k.run(l, &started)
	return elapsed, launch.RunError(k.device.diagnose(err), k.program.Name, k.device.info.ID, started)
}

func (k *foreignKernel) run(l *devices.Launch, started *bool) (elapsed time.Duration, err error) {
	d := k.device
	if d.closed.Load() {
		return 0, errClosed
	}
	grids, err := k.rule.Grids(l)
	if err == nil {
		err = k.warmUp(grids[0].Group)
	}
	if err != nil {
		return 0, err
	}
	// A verbatim kernel takes no offsets, so it cannot use buffers of whole pages of the host.
	inPlace := d.info.SharesHost && !k.program.Foreign.Verbatim
	if inPlace {
		d.packing.Lock()
		defer d.packing.Unlock()
	}
	err = packing.Flat(d, k.program.Foreign, l, func(args []devices.Arg) error {
		for i := range args {
			if int64(len(args[i].Host)) > d.info.MaxBufferBytes/2 { // too large for a buffer over it
				packing.Trim(&args[i], l.Foreign.Args[i])
			}
		}
		return d.withPlaces(inPlace, k.program.Params, args, func(places []launch.Place) (err error) {
			for i := 0; i < len(grids) && err == nil; i++ {
				var took time.Duration
				k.guardIfNew(grids[i], func() { took, err = k.execute(grids[i], k.program.Rank, l.Foreign.Args, args, places, started) })
				elapsed += took
			}
			return err
		})
	})
	return elapsed, err
}

// argument is what clSetKernelArg takes. value is nil for local memory.
type argument struct {
	size  int
	value []byte
}

// execute runs one grid. Each place's Skip is in bytes, as a foreign Param has no ElemBytes.
func (k *foreignKernel) execute(g launch.ForeignGrid, rank int, foreign []devices.ForeignArg, args []devices.Arg, places []launch.Place, started *bool) (time.Duration, error) {
	f := k.program.Foreign
	list, words := make([]argument, 0, k.compiled.words), make([]byte, 0, 8*k.compiled.words)
	addWord := func(n int) {
		words = binary.NativeEndian.AppendUint64(words, uint64(n))
		list = append(list, argument{8, words[len(words)-8:]})
	}
	if !f.Verbatim {
		for _, n := range slices.Concat(g.First[:], g.FirstGroup[:], g.Size[:], g.AllGroups[:], g.Count[:]) {
			addWord(n)
		}
	}
	for i, p := range k.program.Params {
		if p.Rank == 0 {
			list = append(list, argument{len(foreign[i].Value) + f.Params[i].LocalBytes, foreign[i].Value})
			continue
		}
		if !f.Verbatim {
			addWord(places[i].Skip + args[i].Offset*foreign[i].ElemBytes)
		}
		addWord(int(places[i].Memory))
	}
	event, err := k.submit(g, rank, list)
	if err != nil {
		return 0, err
	}
	*started = true
	elapsed, err := k.device.timeOf(event)
	return elapsed, errors.Join(err, k.device.cl.release(clReleaseEvent, event))
}

func (k *foreignKernel) submit(g launch.ForeignGrid, rank int, args []argument) (handle, error) {
	d, kernel := k.device, k.compiled.kernel
	if len(args) != k.compiled.words {
		return 0, invalid.Errorf("it takes %d arguments, but was given %d", k.compiled.words, len(args))
	}
	d.submit.Lock()
	defer d.submit.Unlock()
	for i, a := range args {
		var value *byte
		if len(a.value) > 0 {
			value = &a.value[0]
		}
		if err := d.cl.call(clSetKernelArg, kernel, uintptr(i), uintptr(a.size), uintptr(unsafe.Pointer(value))); err != nil {
			return 0, errors.Join(invalid.Errorf("argument %d does not suit its parameter", i), err)
		}
	}
	global, local := g.Groups.Times(g.Group), &g.Group
	if g.Group == (shape{}) {
		global, local = g.Count, nil
	}
	return d.enqueue(clEnqueueNDRangeKernel, d.kernels, kernel, uintptr(rank), 0, uintptr(unsafe.Pointer(&global)), uintptr(unsafe.Pointer(local)))
}

// warmUp is kernel.warmUp for a foreign kernel that can be told to do nothing.
func (k *foreignKernel) warmUp(group shape) error {
	if !k.program.Foreign.Idles {
		return nil
	}
	return k.compiled.warmUp(group, func() error {
		n := len(k.program.Params)
		foreign := make([]devices.ForeignArg, n)
		for i, p := range k.program.Foreign.Params {
			foreign[i].Value = make([]byte, p.ValueBytes)
		}
		empty := launch.ForeignGrid{Group: group, Groups: k.device.warmUpGroups(group)}
		_, err := k.execute(empty, len(group), foreign, make([]devices.Arg, n), make([]launch.Place, n), new(bool))
		return err
	})
}

// guardIfNew runs a launch under loader.Guard if the driver may compile during it. That
// happens for each new shape of work-group of a kernel that cannot be warmed up.
func (k *foreignKernel) guardIfNew(g launch.ForeignGrid, execute func()) {
	type variant struct {
		group shape
		large bool
	}
	seen := true
	switch {
	case g.Group == shape{}: // the driver derives the group from the size
		last := k.compiled.lastSize.Swap(&g.Count)
		seen = last != nil && *last == g.Count
	case !k.program.Foreign.Idles:
		_, seen = k.compiled.warm.LoadOrStore(variant{g.Group, slices.Max(g.Count[:]) >= poclLargeGrid-1}, nil)
	}
	if seen {
		execute()
	} else {
		loader.Guard(execute)
	}
}
