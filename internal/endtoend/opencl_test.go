package endtoend_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices/opencl"
	"github.com/tandemrt/tandem/internal/testenv"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

const ownKernels = `
__kernel void shift(__global int *y, __global const int *x, int by) {
	size_t i = get_global_id(0);
	y[i] += x[i] + by * (int)i;
}
__kernel void group_sums(__global float *sums, __global const float *x, __local float *shared) {
	size_t at = get_local_id(1) * get_local_size(0) + get_local_id(0);
	shared[at] = x[get_global_id(1) * get_global_size(0) + get_global_id(0)];
	barrier(CLK_LOCAL_MEM_FENCE);
	if (at > 0) return;
	float sum = 0;
	for (size_t i = 0; i < get_local_size(0) * get_local_size(1); i++) sum += shared[i];
	sums[get_group_id(1) * get_num_groups(0) + get_group_id(0)] = sum;
}`

type shiftArgs struct {
	y tandem.InOut[int32]
	x tandem.In[int32]
}

func launchShift(a shiftArgs) tandem.OpenCLLaunch {
	return tandem.OpenCLLaunch{Global: []int{a.y.Len()}, Args: []tandem.LaunchArg{a.y, a.x, tandem.ScalarArg[int32](1000)}}
}

func shiftBy(source, entry string, launch func(shiftArgs) tandem.OpenCLLaunch) *tandem.Codelet[shiftArgs] {
	return tandem.NewCodelet[shiftArgs]("shift", nil).WithOpenCL("own", source, entry, launch)
}

func openOwnOpenCL(t *testing.T, id string, config opencl.Config) *tandem.Runtime {
	d, err := opencl.Open(id, config)
	Must(t, err)
	return Open(t, tandem.Use(d))
}

func countingTo[T int32 | float32](n int) []T {
	elems := make([]T, n)
	for i := range elems {
		elems[i] = T(i)
	}
	return elems
}

func TestOpenCLCodeletSeesViewsPacked(t *testing.T) {
	all, span, index := array.All, array.Span, array.Index
	for name, shares := range map[string]bool{"own memory": false, "host's memory": true} {
		t.Run(name, func(t *testing.T) {
			id := testenv.OpenCL(t)
			if shares {
				id = testenv.OpenCLCPU(t)
			}
			rt, ctx := openOwnOpenCL(t, id, opencl.Config{CacheDir: testenv.CacheDir(t), ShareHost: shares}), t.Context()
			shift := shiftBy(ownKernels, "shift", launchShift)
			for _, ranges := range [][]array.Range{
				{}, {span(0, 2)}, {span(1, 3)}, {span(1, 3), span(2, 5), span(1, 4)}, {index(2), span(1, 4), span(2, 6)},
				{all, span(1, 5), index(3)}, {span(1, 4), index(4), index(5)}, {index(1), index(1), index(1)}, {span(2, 2)},
			} {
				const size = 4 * 5 * 6
				y, x := array.From(countingTo[int32](size), 4, 5, 6), array.From(countingTo[int32](size), 4, 5, 6)
				positions, err := x.Slice(ranges...).Read(ctx)
				Must(t, err)
				want := countingTo[int32](size)
				for i, at := range positions {
					want[at] += at + 1000*int32(i)
				}
				// The prefetch makes the views parts of larger buffers.
				Must(t, rt.Run(ctx, tandem.Prefetch(id, y, x)))
				Must(t, rt.Run(ctx, shift.Call(shiftArgs{tandem.Write(y.Slice(ranges...)), tandem.Read(x.Slice(ranges...))})))
				got, err := y.Read(ctx)
				if Must(t, err); !slices.Equal(got, want) {
					t.Errorf("on the view %v, got\n%v, want\n%v", ranges, got, want)
				}
			}
		})
	}
}

func TestOpenCLCodeletWithWorkGroups(t *testing.T) {
	type args struct {
		sums tandem.Out[float32]
		x    tandem.In[float32]
	}
	groupSums := tandem.NewCodelet[args]("sums", nil).WithOpenCL("own", ownKernels, "group_sums", func(a args) tandem.OpenCLLaunch {
		return tandem.OpenCLLaunch{Global: []int{6, 4}, Local: []int{3, 2}, Args: []tandem.LaunchArg{a.sums, a.x, tandem.LocalArg(6 * 4)}}
	})
	// The second runtime loads the binary that the first has kept.
	config := opencl.Config{CacheDir: testenv.CacheDir(t)}
	for range 2 {
		rt, sums := openOwnOpenCL(t, testenv.OpenCL(t), config), array.New[float32](2, 2)
		Must(t, rt.Run(t.Context(), groupSums.Call(args{tandem.Overwrite(sums), tandem.Read(array.From(countingTo[float32](24), 4, 6))})))
		got, err := sums.Read(t.Context())
		if Must(t, err); !slices.Equal(got, []float32{24, 42, 96, 114}) {
			t.Errorf("the sums are %v", got)
		}
	}
}

func TestOpenCLCodeletMistakes(t *testing.T) {
	rt := openOwnOpenCL(t, testenv.OpenCL(t), opencl.Config{CacheDir: testenv.CacheDir(t)})
	changed := func(change func(*tandem.OpenCLLaunch)) *tandem.Codelet[shiftArgs] {
		return shiftBy(ownKernels, "shift", func(a shiftArgs) tandem.OpenCLLaunch {
			l := launchShift(a)
			change(&l)
			return l
		})
	}
	for want, c := range map[string]*tandem.Codelet[shiftArgs]{
		"undeclared_name":                    shiftBy("__kernel void shift(__global int *y) { y[0] = undeclared_name; }", "shift", launchShift),
		"find absent":                        shiftBy(ownKernels, "absent", launchShift),
		"takes 3 arguments, but was given 2": changed(func(l *tandem.OpenCLLaunch) { l.Args = l.Args[:2] }),
		"is a scalar, but the kernel takes":  changed(func(l *tandem.OpenCLLaunch) { l.Args[1] = tandem.ScalarArg[int32](8) }),
		"float32, but the kernel takes int":  changed(func(l *tandem.OpenCLLaunch) { l.Args[2] = tandem.ScalarArg[float32](1) }),
		"0 bytes of local memory":            changed(func(l *tandem.OpenCLLaunch) { l.Args[2] = tandem.LocalArg(0) }),
		"one of the codelet's own":           changed(func(l *tandem.OpenCLLaunch) { l.Args[1] = tandem.ArrayArg(array.New[int32](1)) }),
		"is nil":                             changed(func(l *tandem.OpenCLLaunch) { l.Args[2] = nil }),
		"is not set":                         changed(func(l *tandem.OpenCLLaunch) { l.Args[1] = tandem.In[int32]{} }),
		"one to three counts":                changed(func(l *tandem.OpenCLLaunch) { l.Global = nil }),
		"does not divide":                    changed(func(l *tandem.OpenCLLaunch) { l.Local = []int{3} }),
		"is too large":                       changed(func(l *tandem.OpenCLLaunch) { l.Global, l.Local = []int{1 << 20}, []int{1 << 20} }),
	} {
		err := rt.Run(t.Context(), c.Call(shiftArgs{tandem.Write(array.New[int32](4)), tandem.Read(array.New[int32](4))}))
		if !errors.Is(err, tandem.ErrInvalid) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "shift") {
			t.Errorf("got %v, want an ErrInvalid with the codelet's name and %q", err, want)
		}
	}

	stranger := array.New[int32](4)
	c := changed(func(l *tandem.OpenCLLaunch) { l.Args[1] = tandem.Read(stranger) })
	err := rt.Run(t.Context(), c.Call(shiftArgs{tandem.Write(array.New[int32](4)), tandem.Read(array.New[int32](4))}))
	if err == nil || !strings.Contains(err.Error(), "does not declare") {
		t.Errorf("an array that is not the task's gave %v", err)
	}
}

func TestOpenCLCodeletSeesAChangedHeader(t *testing.T) {
	header, config := filepath.Join(t.TempDir(), "value.h"), opencl.Config{CacheDir: t.TempDir()}
	source := fmt.Sprintf("#include %q\n__kernel void shift(__global int *y, __global const int *x, int by) { y[0] = VALUE; }", header)
	for _, value := range []int32{3, 4} {
		Must(t, os.WriteFile(header, fmt.Appendf(nil, "#define VALUE %d\n", value), 0o600))
		rt, y := openOwnOpenCL(t, testenv.OpenCL(t), config), array.New[int32](1)
		Must(t, rt.Run(t.Context(), shiftBy(source, "shift", launchShift).Call(shiftArgs{tandem.Write(y), tandem.Read(array.New[int32](1))})))
		if got, err := y.At(t.Context(), 0); err != nil || got != value {
			t.Errorf("the header says %d, and the kernel %d: %v", value, got, err)
		}
	}
}

func TestOpenCLCodeletRefusesOverlap(t *testing.T) {
	shift, y := shiftBy(ownKernels, "shift", launchShift), array.New[int32](8)
	call := func(from int) error {
		return shift.Call(shiftArgs{tandem.Write(y.Slice(array.Span(from, from+4))), tandem.Read(y.Slice(array.Span(0, 4)))}).Err()
	}
	WantError(t, call(3), "overlaps another argument")
	Must(t, call(4))
}
