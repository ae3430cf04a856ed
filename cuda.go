package tandem

import (
	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/taskrt"
)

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

// WithCUDA is [Codelet.WithOpenCL] for CUDA accelerators and a kernel in CUDA C++.
// entry needs no extern "C", and may be an instance of a template.
func (c *Codelet[A]) WithCUDA(name, source, entry string, launch func(args A) CUDALaunch) *Codelet[A] {
	return withCUDA(c, name, cuda.Source{Text: source, Entry: entry}, launch)
}

// WithPTX is WithCUDA for a kernel that is already compiled, and so needs no NVRTC.
// Of its arguments, only the number and the sizes are checked.
func (c *Codelet[A]) WithPTX(name, ptx, entry string, launch func(args A) CUDALaunch) *Codelet[A] {
	return withCUDA(c, name, cuda.Source{Text: ptx, Entry: entry, PTX: true}, launch)
}

func withCUDA[A any](c *Codelet[A], name string, source cuda.Source, launch func(A) CUDALaunch) *Codelet[A] {
	compile := func(d *cuda.Device) (*cuda.Function, error) { return d.Compile(source) }
	return withSource(c, name, compile, func(f *cuda.Function, args A, a *taskrt.Activation) error { return launch(args).run(f, a) })
}

func (l CUDALaunch) run(f *cuda.Function, a *taskrt.Activation) error {
	grid, block := [3]int{1, 1, 1}, [3]int{1, 1, 1}
	if min(len(l.Grid), len(l.Block)) < 1 || max(len(l.Grid), len(l.Block)) > len(grid) {
		return invalid.Errorf("the grid and the block must each be one to three counts, but are %v and %v", l.Grid, l.Block)
	}
	copy(grid[:], l.Grid)
	copy(block[:], l.Block)
	values, err := launchValues(l.Args, a, func(v launchValue) (cuda.Value, error) {
		if v.Array == nil && v.Scalar == nil {
			return cuda.Value{}, invalid.Errorf("CUDA takes no local memory as an argument: set SharedBytes")
		}
		return cuda.Value{Array: v.Array, Scalar: v.Scalar, Type: v.Type}, nil
	})
	if err == nil {
		_, err = f.Launch(grid, block, l.SharedBytes, values)
	}
	return err
}
