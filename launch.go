package tandem

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/devices/opencl"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/run"
	"github.com/tandemrt/tandem/internal/translate/clsource"
	"github.com/tandemrt/tandem/taskrt"
)

// OpenCLLaunch is how one task launches an OpenCL kernel.
type OpenCLLaunch struct {
	// Global counts the work-items in one to three dimensions, in the order of
	// get_global_id. If a count is 0, nothing runs.
	Global []int
	// Local is the shape of a work-group, which must divide Global. If it is nil,
	// the driver chooses.
	Local []int
	// Args has one argument for each parameter of the kernel.
	Args []LaunchArg
}

// CUDALaunch is how one task launches a CUDA kernel.
type CUDALaunch struct {
	// Grid counts the blocks, and Block the threads of each, in one to three dimensions
	// from x. If a count of Grid is 0, nothing runs.
	Grid, Block []int
	// SharedBytes is each block's dynamic shared memory.
	SharedBytes int
	// Args has one argument for each parameter of the kernel.
	Args []LaunchArg
}

// LaunchArg is an argument of a codelet's kernel in OpenCL C or CUDA: an [In], [Out] or
// [InOut] among the codelet's arguments, a [Value], a [Column], a [ScalarArg] or a [LocalArg].
// A device's int is int32, and its long is int64.
type LaunchArg interface {
	launchValue(a *taskrt.Activation) (launchValue, error)
}

type launchValue = program.VerbatimArg

// WithOpenCL adds an implementation for OpenCL accelerators: the kernel named entry
// in an OpenCL C source. It is built when the codelet is first submitted to a
// runtime, and a failure to build is that call's error. launch says how to run it
// for one task.
//
// The kernel sees each array packed, in row-major order, from index 0. A view that the
// device holds in another way is copied, and copied back if it is written. A call in
// which a written array overlaps another argument is therefore refused.
func (c *Codelet[A]) WithOpenCL(name, source, entry string, launch func(args A) OpenCLLaunch) *Codelet[A] {
	return withVerbatim[*opencl.Device](c, name, program.NewVerbatim(clsource.OpenCL, source, entry), func(args A) (program.VerbatimLaunch, []LaunchArg, error) {
		l := launch(args)
		sizes, err := program.OpenCLRange(l.Global, l.Local)
		return sizes, l.Args, err
	})
}

// WithCUDA is [Codelet.WithOpenCL] for CUDA accelerators and a kernel in CUDA C++.
// entry needs no extern "C", and may be an instance of a template.
func (c *Codelet[A]) WithCUDA(name, source, entry string, launch func(args A) CUDALaunch) *Codelet[A] {
	return withCUDA(c, name, program.NewVerbatim(clsource.CUDA, source, entry), launch)
}

// WithPTX is WithCUDA for a kernel that is already compiled, and so needs no NVRTC.
// Only the number and the sizes of its arguments are checked.
func (c *Codelet[A]) WithPTX(name, ptx, entry string, launch func(args A) CUDALaunch) *Codelet[A] {
	return withCUDA(c, name, program.NewVerbatim(clsource.PTX, ptx, entry), launch)
}

func withCUDA[A any](c *Codelet[A], name string, k *program.Verbatim, launch func(A) CUDALaunch) *Codelet[A] {
	return withVerbatim[*cuda.Device](c, name, k, func(args A) (program.VerbatimLaunch, []LaunchArg, error) {
		l := launch(args)
		sizes, err := program.CUDAGrid(l.Grid, l.Block, l.SharedBytes)
		return sizes, l.Args, err
	})
}

// withVerbatim adds an implementation that runs k on the devices of driver D.
func withVerbatim[D devices.Device, A any](c *Codelet[A], name string, k *program.Verbatim, launch func(A) (program.VerbatimLaunch, []LaunchArg, error)) *Codelet[A] {
	return c.with(run.Implementation{
		Name: name, Packs: true,
		RunsOn: func(rt *run.Runtime, device int, _ unsafe.Pointer) (bool, error) {
			d, ok := rt.Drivers()[device].(D)
			if !ok {
				return false, nil
			}
			err := k.Compile(d)
			if rt.Engine().ReportError(device, err); errors.Is(err, devices.ErrUnsupported) || errors.Is(err, devices.ErrLost) {
				rt.Note(fmt.Sprintf("codelet %s does without its implementation %q: %v", c.codelet.Name(), name, err))
				return false, nil
			}
			return err == nil, err
		},
		Run: func(t *run.Task, a *taskrt.Activation, args unsafe.Pointer) error {
			a.Unwritten = true
			l, given, err := launch(*(*A)(args))
			if err == nil {
				l.Args, err = launchValues(given, a)
			}
			if err == nil {
				err = k.Run(t.Runtime().Drivers()[a.Device()], l)
			}
			return run.LaunchFailure(a.Device(), err)
		},
	})
}

func launchValues(args []LaunchArg, a *taskrt.Activation) (values []launchValue, err error) {
	values = make([]launchValue, len(args))
	for i, arg := range args {
		if arg == nil {
			return nil, invalid.Errorf("argument %d of the kernel is nil", i)
		}
		if values[i], err = arg.launchValue(a); err != nil {
			return nil, fmt.Errorf("argument %d of the kernel: %w", i, err)
		}
	}
	return values, nil
}

func (a Arg) launchValue(*taskrt.Activation) (launchValue, error) {
	if a.arg.Local {
		return launchValue{LocalBytes: int(a.arg.Bits)}, nil
	}
	size := clsource.Field{Kind: a.arg.Kind}.Bytes()
	if size == 0 || a.arg.View != nil {
		return launchValue{}, invalid.Errorf("it must be a number, local memory, or one of the codelet's own In, Out and InOut")
	}
	return launchValue{Scalar: binary.LittleEndian.AppendUint64(nil, a.arg.Bits)[:size], Kind: a.arg.Kind}, nil
}

func (o operand[T]) launchValue(a *taskrt.Activation) (launchValue, error) {
	at, err := locateElements(a, o.use)
	if err != nil {
		return launchValue{}, err
	}
	return arrayValue(at, reflect.TypeFor[T](), o.use.Mode), nil
}

func arrayValue(at devices.Arg, elem reflect.Type, mode data.Mode) launchValue {
	return launchValue{
		Array: &devices.Array{Arg: at, ElemBytes: int(elem.Size()), Read: mode != data.Overwrite, Written: mode.Writes()},
		Kind:  elem.Kind(),
	}
}
