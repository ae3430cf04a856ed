package cuda

import (
	"errors"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/bufferpool"
	"github.com/tandemrt/tandem/devices/internal/launch"
	"github.com/tandemrt/tandem/devices/internal/packing"
	"github.com/tandemrt/tandem/internal/invalid"
)

// foreignKernel is a user's CUDA C or PTX as built for one device.
type foreignKernel struct {
	function *function
	program  *devices.Program
	rule     launch.ForeignRule
}

func (d *Device) buildForeign(p *devices.Program) (*foreignKernel, error) {
	f := p.Foreign
	if f.Dialect != devices.CUDA {
		return nil, fmt.Errorf("%w: it is in OpenCL C, and the card is open through CUDA; name the card by its OpenCL id, which \"tandem devices\" lists", devices.ErrUnsupported)
	}
	text, err := f.Text(d.capability)
	if err != nil {
		return nil, err
	}
	k := &foreignKernel{program: p}
	switch k.function, err = d.function(Source{Text: text, Entry: f.Entry, PTX: f.PTX, Options: f.Options}); {
	case errors.Is(err, devices.ErrLost), errors.Is(err, bufferpool.ErrClosed):
		return nil, err
	case err != nil && !f.PTX && d.Compiles() != nil: // the machine is at fault, and not the source
		return nil, d.Compiles()
	case err != nil:
		return nil, invalid.Errorf("%w", err)
	}
	limits := launch.Limits{Sides: d.maxBlock, Items: k.function.maxThreads, LocalBytes: d.maxSharedBytes - k.function.staticBytes}
	k.rule, err = launch.NewForeignRule(p, devices.GPU, limits)
	return k, err
}

func (*foreignKernel) Via() string { return devices.ViaCUDA }

func (k *foreignKernel) Run(l *devices.Launch) (time.Duration, error) {
	started := false
	elapsed, err := k.run(l, &started)
	return elapsed, launch.RunError(err, k.program.Name, k.function.device.info.ID, started)
}

func (k *foreignKernel) run(l *devices.Launch, started *bool) (elapsed time.Duration, err error) {
	d := k.function.device
	if d.closed.Load() {
		return 0, bufferpool.ErrClosed
	}
	grids, err := k.rule.Grids(l)
	if err != nil {
		return 0, err
	}
	err = packing.Flat(d, k.program.Foreign, l, func(args []devices.Arg) error {
		for _, g := range grids {
			if g.Groups.Exceeds(d.maxGrid) {
				return invalid.Errorf("a grid cannot have %v blocks: the most is %v", g.Groups, d.maxGrid)
			}
			params, err := k.params(g, l.Foreign.Args, args)
			if err == nil {
				err = d.do(func() error {
					took, err := d.timed(false, func(handle) error {
						return k.function.enqueue(g.Groups, g.Group, k.program.LocalBytes, params, started)
					})
					elapsed += took
					return err
				})
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return elapsed, err
}

// params returns a launch's arguments as cuLaunchKernel takes them. It checks their number
// and sizes, which the driver does not.
func (k *foreignKernel) params(g launch.ForeignGrid, foreign []devices.ForeignArg, args []devices.Arg) (params []unsafe.Pointer, err error) {
	var sizes []int
	add := func(p unsafe.Pointer, size int) { params, sizes = append(params, p), append(sizes, size) }
	if !k.program.Foreign.Verbatim {
		for _, n := range slices.Concat(g.FirstGroup[:], g.AllGroups[:]) {
			add(unsafe.Pointer(new(uint32(n))), 4)
		}
	}
	for i, a := range foreign {
		if k.program.Params[i].Rank > 0 {
			address, err := k.function.device.address(args[i].Buffer, args[i].Offset*a.ElemBytes)
			if err != nil {
				return nil, fmt.Errorf("argument %d: %w", i, err)
			}
			add(unsafe.Pointer(&address), 8)
		} else if len(a.Value) > 0 { // dynamic shared memory is not an argument
			add(unsafe.Pointer(&a.Value[0]), len(a.Value))
		}
	}
	want := k.function.paramBytes
	if len(sizes) != len(want) {
		return nil, invalid.Errorf("it takes %d arguments, but was given %d", len(want), len(sizes))
	}
	for i, size := range sizes {
		if size != want[i] {
			return nil, invalid.Errorf("argument %d has %d bytes, but its parameter has %d", i, size, want[i])
		}
	}
	return params, nil
}
