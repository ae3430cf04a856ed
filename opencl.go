package tandem

import (
	"github.com/tandemrt/tandem/devices/opencl"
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

// WithOpenCL adds an implementation for OpenCL accelerators: the kernel named entry
// in an OpenCL C source. It is built when the codelet is first submitted to a
// runtime, and a failure to build is that call's error. launch says how to run it
// for one task.
//
// The kernel sees each array packed, in row-major order, from index 0. Where a
// view is not held so, it gets a copy, which is written back if it may change; so
// a call in which a written array overlaps another argument is refused.
func (c *Codelet[A]) WithOpenCL(name, source, entry string, launch func(args A) OpenCLLaunch) *Codelet[A] {
	compile := func(d *opencl.Device) (*opencl.Function, error) { return d.Compile(source, entry) }
	return withSource(c, name, compile, func(f *opencl.Function, args A, a *taskrt.Activation) error {
		l := launch(args)
		values, err := launchValues(l.Args, a, func(v launchValue) (opencl.Value, error) {
			return opencl.Value{Array: v.Array, Scalar: v.Scalar, LocalBytes: v.LocalBytes, Type: v.Type}, nil
		})
		if err != nil {
			return err
		}
		return f.Launch(l.Global, l.Local, values)
	})
}
