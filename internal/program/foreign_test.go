package program_test

import (
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/devices/opencl"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/testenv"
	"github.com/tandemrt/tandem/internal/translate/clsource"
)

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func bind(t *testing.T, language clsource.Language, text, access string, a array.Any, over, group []int) *program.Bound {
	t.Helper()
	k := must(program.ForeignKernel(must(clsource.Load(clsource.Source{Language: language, Text: text, Read: os.ReadFile}))(t)))(t)
	c := must(program.NewCall(must(k.Declare("a", access))(t), []program.Arg{{View: data.ViewOf(a)}}))(t)
	if c = must(c.WithOver(over))(t); group != nil {
		c = must(c.WithGroup(group))(t)
	}
	return must(c, c.RangeErr)(t).Bind(false)
}

// runLast runs the last items of a range that is far too long to run, and checks the
// four numbers that the very last leaves.
func runLast(t *testing.T, d devices.Device, language clsource.Language, text string) {
	const items, group = 1<<33 + 64, 32
	defer func() { must(0, d.Close())(t) }()
	b := bind(t, language, text, "write", array.New[int64](4), []int{items}, []int{group})
	buffer, got := must(d.Alloc(32))(t), make([]int64, 4)
	on := devices.Arg{Memory: devices.Memory{Buffer: buffer}, Shape: [3]int{4, 1, 1}, Stride: [3]int{1, 1, 1}}
	must(must(program.Build(d, b.Program))(t).Run(b.Launch(b.Over.With(0, items-3*group, items), func(int) devices.Arg { return on })))(t)
	must(0, d.Copy(devices.Copy{
		Dst: devices.Layout{Memory: devices.Memory{Host: data.Bytes(got)}, RowPitch: 32, PlanePitch: 32},
		Src: devices.Layout{Memory: on.Memory, RowPitch: 32, PlanePitch: 32}, RowBytes: 32, Rows: 1, Planes: 1,
	}))(t)
	must(0, buffer.Free())(t)
	if want := []int64{items - 1, items, items/group - 1, items / group}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOpenCLItemsBeyond32Bits(t *testing.T) {
	for _, id := range testenv.OpenCLAll(t) {
		runLast(t, must(opencl.Open(id, opencl.Config{CacheDir: testenv.CacheDir(t)}))(t), clsource.OpenCL, `kernel void k(global long *a) {
			if (get_global_id(0) + 1 == get_global_size(0)) a[0] = get_global_id(0), a[1] = get_global_size(0), a[2] = get_group_id(0), a[3] = get_num_groups(0);
		}`)
	}
}

func TestCUDAItemsBeyond32Bits(t *testing.T) {
	if id := testenv.CUDA(t); id != "" {
		runLast(t, must(cuda.Open(id, cuda.Config{CacheDir: testenv.CacheDir(t)}))(t), clsource.CUDA, `__global__ void k(long long *a) {
			long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x, n = (long long)gridDim.x * blockDim.x;
			if (i + 1 == n) a[0] = i, a[1] = n, a[2] = blockIdx.x, a[3] = gridDim.x;
		}`)
	}
}

func TestTheBestAxisCutsAcrossRows(t *testing.T) {
	matrix := array.New[float32](64, 64)
	for _, c := range []struct {
		access string
		a      array.Any
		want   []int
	}{
		{"write [id1, id0]", matrix, []int{1, 0}},
		{"write [id0, id1]", matrix, []int{0, 1}},
		{"write [id0*64 + id1]", array.New[float32](64 * 64), []int{0, 1}},
		{"write [id1, id0], read [:, id0]", matrix, []int{0}},
		{"write", matrix, nil},
	} {
		if got := bind(t, clsource.OpenCL, "kernel void k(global float *a) {}", c.access, c.a, []int{64, 64}, nil).Axes(); !slices.Equal(got, c.want) {
			t.Errorf("%s is cut along %v, want %v", c.access, got, c.want)
		}
	}
}

func TestOnlyASketchWithRegionsCanBeSplit(t *testing.T) {
	x := data.ViewOf(array.New[float32](100))
	for access, want := range map[string]data.Region{
		"overwrite":         {Box: x.Box, Mode: data.Overwrite},
		"overwrite [id0]":   {Box: x.Box.With(0, 0, 10), Mode: data.Overwrite},
		"read [id0:id0+3]":  {Box: x.Box.With(0, 0, 12), Mode: data.Read},
		"overwrite [2*id0]": {Box: x.Box.With(0, 0, 19), Mode: data.Write},
	} {
		k := must(program.NewSketch("s", []program.Param{{Name: "a", Kind: reflect.Float32, Rank: 1}}).Declare("a", access))(t)
		b := must(program.NewCall(k, []program.Arg{{View: x}}))(t).Bind(false)
		if got := b.Uses(b.Over.With(0, 0, 10))[0].Regions(nil); b.Program != nil || b.Splittable() != (want.Box != x.Box) || !slices.Equal(got, []data.Region{want}) {
			t.Errorf("%s uses %v, and is whole because %q", access, got, b.Unsplittable)
		}
	}
}
