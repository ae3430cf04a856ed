package endtoend_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/discover"
	"github.com/tandemrt/tandem/devices/opencl"
	"github.com/tandemrt/tandem/internal/testenv"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

// language is a way to write the kernels of these tests, which are in OpenCL C's spelling.
type language struct {
	load    func(tandem.KernelFile) *tandem.Kernel
	prelude string
	cuda    bool
}

var (
	inOpenCL = language{load: tandem.OpenCL}
	inCUDA   = language{load: tandem.CUDA, cuda: true, prelude: `
#define kernel __global__
#define helper __device__ __noinline__
#define global
#define constant const
#define PICK(v, d, beyond) ((d) == 0 ? (long)v.x : (d) == 1 ? (long)v.y : (d) == 2 ? (long)v.z : beyond)
#define get_local_id(d) PICK(threadIdx, d, 0)
#define get_local_size(d) PICK(blockDim, d, 1)
#define get_group_id(d) PICK(blockIdx, d, 0)
#define get_num_groups(d) PICK(gridDim, d, 1)
#define get_global_id(d) (get_group_id(d) * get_local_size(d) + get_local_id(d))
#define get_global_size(d) (get_num_groups(d) * get_local_size(d))
#define get_global_offset(d) 0
#define get_work_dim() 3
#define barrier(flags) __syncthreads()
#define atomic_add atomicAdd
#define atomic_min atomicMin
#define atomic_max atomicMax
`}
)

// wild holds the kernels of the tests, in one file as such kernels often are.
const wild = `
#ifndef __CUDACC__
#define helper
#endif
typedef struct { float x, y; } Point;
typedef struct { char tag; double weight; short steps[2]; } Settings;

helper int fact(int which, int d);
helper int column(void) { return get_global_id(0); }

kernel void ids(global int *out) {
	global int *mine = out + 29 * ((column() * get_global_size(1) + get_global_id(1)) * get_global_size(2) + get_global_id(2));
	for (int k = 0; k < 28; k++) mine[k] = fact(k / 4, k % 4);
	mine[28] = get_work_dim();
}

helper int fact(int which, int d) {
	switch (which) {
	case 0: return get_global_id(d);
	case 1: return get_global_size(d);
	case 2: return get_group_id(d);
	case 3: return get_num_groups(d);
	case 4: return get_local_id(d);
	case 5: return d < 3 ? get_local_size(d) : 1; // drivers differ beyond that
	}
	return get_global_offset(d);
}

kernel void smooth(global int *dst, global int *src, int rows, int cols) {
	int j = get_global_id(0), i = get_global_id(1);
	if (i < rows && j < cols) dst[i*cols + j] = 2 * src[i*cols + j] + (i > 0 ? src[(i-1)*cols + j] : 0) + (j+1 < cols ? src[i*cols + j+1] : 0);
}

kernel void fold(global int *counts, global int *least, global int *most, constant int *x, global int *unused) {
	int v = x[get_global_id(0)];
	atomic_add(&counts[v % 4], 1);
	atomic_min(least, v);
	atomic_max(most, v);
}

kernel void records(global float4 *out, global const Point points[], Settings s, float2 shift) {
	int i = get_global_id(0);
	out[i].x = points[i].x + shift.x, out[i].y = points[i].y + shift.y;
	out[i].z = s.tag * s.weight, out[i].w = s.steps[1] - s.steps[0];
}

kernel void quads(global float *dst, global float *src) { ((global float4 *)dst)[get_global_id(0)] = ((global float4 *)src)[get_global_id(0)]; }

#ifdef __CUDACC__
kernel void sums(int *out, int *x, int n) {
	extern __shared__ int part[];
#else
kernel void sums(global int *out, global int *x, int n, local int *part) {
#endif
	int l = get_local_id(0), i = get_group_id(0) * get_local_size(0) + l;
	part[l] = i < n ? x[i] : 0;
	for (int s = get_local_size(0) / 2; s > 0; s /= 2) {
		barrier(CLK_LOCAL_MEM_FENCE);
		if (l < s) part[l] += part[l + s];
	}
	if (l == 0) out[get_group_id(0)] = part[0];
}
`

func (l language) kernel(entry string, access ...string) *tandem.Kernel {
	return declare(l.load(tandem.KernelFile{Text: l.prelude + wild, Entry: entry}), access...)
}

// declare takes pairs of a parameter and its access.
func declare(k *tandem.Kernel, access ...string) *tandem.Kernel {
	for pair := range slices.Chunk(access, 2) {
		k = k.Access(pair[0], pair[1])
	}
	return k
}

func openOn(t *testing.T, ids ...string) *tandem.Runtime {
	return Open(t, tandem.Home(testenv.CacheDir(t)), tandem.Devices(ids...))
}

func call(k *tandem.Kernel, args ...any) tandem.Step {
	converted := make([]tandem.Arg, len(args))
	for i, a := range args {
		switch a := a.(type) {
		case array.Any:
			converted[i] = tandem.ArrayArg(a)
		case int:
			converted[i] = tandem.ScalarArg(a)
		case float64:
			converted[i] = tandem.ScalarArg(a)
		default:
			converted[i] = a.(tandem.Arg)
		}
	}
	return k.Call(converted...)
}

// spread runs steps in some ways, and checks that the accelerators got their shares.
type spread struct {
	language
	rt     *tandem.Runtime
	splits [][]float64 // nil stands for dynamic scheduling
}

func (s spread) each(t *testing.T, test func(run func(tandem.Step))) {
	t.Helper()
	for _, split := range s.splits {
		test(func(step tandem.Step) {
			t.Helper()
			if split == nil {
				Must(t, s.rt.Run(t.Context(), step.Strategy(tandem.DPDep)))
				return
			}
			r := Measure(t, s.rt, step.Split(split...))
			if split[0] == 0.5 && len(slices.DeleteFunc(r.Devices, func(d tandem.Usage) bool { return d.Items == 0 })) < 2 && !s.alone() {
				t.Errorf("the call was not split: %v", r.Plan.Notes)
			}
		})
	}
}

// alone is true if only one device can run the kernels.
func (s spread) alone() bool {
	if s.cuda {
		return len(s.rt.Devices()) < 3
	}
	d, err := opencl.OpenCPU(opencl.Config{})
	return err != nil || d.Close() != nil
}

var foreignTests = map[string]func(*testing.T, spread){
	"work-item functions": testWorkItemFunctions, "views": testPackedViews, "reductions": testDeclaredReductions,
	"structs": testStructsAndVectors, "casts": testCastsKeepTheirAlignment, "local memory": testLocalMemory,
}

func (s spread) testAll(t *testing.T) {
	for name, test := range foreignTests {
		t.Run(name, func(t *testing.T) { test(t, s) })
	}
}

func TestOpenCLKernelsSplitAsIfWhole(t *testing.T) {
	for _, id := range testenv.OpenCLAll(t) {
		t.Run(id, func(t *testing.T) {
			spread{inOpenCL, openOn(t, id), [][]float64{{0}, {0.5}, {0.27}, {1}, nil}}.testAll(t)
		})
	}
}

func TestOpenCLKernelsUnderOclgrind(t *testing.T) {
	SkipIfShort(t)
	if id := testenv.Oclgrind(t); id != "" {
		spread{inOpenCL, Open(t, tandem.Devices(id)), [][]float64{{0.4}}}.testAll(t)
	}
}

func TestCUDAKernelsSplitAsIfWhole(t *testing.T) {
	if testenv.CUDA(t) == "" {
		return
	}
	ids := cudaCards(t)
	s := spread{inCUDA, openOn(t, ids...), [][]float64{{1}, nil}}
	if len(ids) == 2 {
		s.splits = [][]float64{{0.5, 0.5}, {0.27, 0.73}, nil}
	}
	s.testAll(t)
}

func cudaCards(t *testing.T) (ids []string) {
	inventory, err := discover.List(discover.Config{}, nil)
	Must(t, err)
	for _, d := range inventory.Devices {
		if d.ID == "cuda:0" || d.ID == "cuda:1" {
			ids = append(ids, d.ID)
		}
	}
	return ids
}

func testWorkItemFunctions(t *testing.T, s spread) {
	over, group := [4]int{8, 6, 4, 1}, [4]int{2, 3, 1, 1}
	var want []int32
	for p := range 8 * 6 * 4 {
		id := [4]int{p / 24, p / 4 % 6, p % 4}
		for k := range 28 {
			d := k % 4
			want = append(want, int32([]int{id[d], over[d], id[d] / group[d], over[d] / group[d], id[d] % group[d], group[d], 0}[k/4]))
		}
		want = append(want, 3)
	}
	const item = "29*((id0*6 + id1)*4 + id2)"
	ids := s.kernel("ids", "out", "overwrite ["+item+" : "+item+"+29]")
	s.each(t, func(run func(tandem.Step)) {
		for axis := range 3 {
			out := array.New[int32](8, 6, 4*29)
			run(call(ids, out).Over(over[:3]...).Group(group[:3]...).Along(axis))
			WantElements(t, out, want)
		}
	})
}

func testPackedViews(t *testing.T, s spread) {
	const side, rows, cols = 40, 21, 13
	smooth := s.kernel("smooth", "dst", "overwrite [id1, id0]", "src", "read [id1-1:id1+1, id0], read [id1, id0+1]")
	want := UpTo(side * side)
	for p := range rows * cols {
		i, j := p/cols, p%cols
		from := int32((i+1)*side + j + 20)
		want[(i+5)*side+j+2] = 2*from + int32(min(i, 1))*(from-side) + int32(min(cols-1-j, 1))*(from+1)
	}
	s.each(t, func(run func(tandem.Step)) {
		for axis := range 2 {
			a := array.From(UpTo(side*side), side, side)
			dst, src := a.Slice(array.Span(5, 5+rows), array.Span(2, 2+cols)), a.Slice(array.Span(1, 1+rows), array.Span(20, 20+cols))
			run(call(smooth, dst, src, rows, cols).Over(16, 24).Along(axis))
			WantElements(t, a, want)

			// The same, with views that are contiguous, and in groups.
			to, from := array.New[int32](rows+2, cols).Slice(array.Span(2, rows+2)), array.From(Read(t, src), rows, cols)
			run(call(smooth, to, from, rows, cols).Over(16, 24).Group(4, 4).Along(axis))
			WantElements(t, to, Read(t, dst))
		}
	})
}

func testDeclaredReductions(t *testing.T, s spread) {
	fold := s.kernel("fold", "counts", "reduce sum", "least", "reduce min", "most", "reduce max", "x", "read [id0]", "unused", "none")
	s.each(t, func(run func(tandem.Step)) {
		counts, bounds, x := array.From([]int32{1, 2, 3, 4}), array.From([]int32{50, 50}), array.From(UpTo(1031)).Slice(array.Span(7, 1031))
		run(tandem.Repeat(2, call(fold, counts, bounds.Slice(array.Span(0, 1)), bounds.Slice(array.Span(1, 2)), x, x).Over(1024)))
		WantElements(t, counts, []int32{513, 514, 515, 516})
		WantElements(t, bounds, []int32{7, 1030})
	})
}

func testStructsAndVectors(t *testing.T, s spread) {
	type point struct{ X, Y float32 }
	const n = 512
	records := s.kernel("records", "out", "overwrite [id0, :]", "points", "read [id0]")
	number := tandem.ScalarArg[float64]
	settings := tandem.StructArg(tandem.ScalarArg(-3), number(0.5), tandem.ScalarArg(10), tandem.ScalarArg(int16(17)))
	want := Tabulate(4*n, func(p int) float32 { return []float32{float32(p/4 + 1), float32(2 - p/4), -1.5, 7}[p%4] })
	s.each(t, func(run func(tandem.Step)) {
		for _, points := range []array.Any{
			array.From(Tabulate(n, func(i int) point { return point{float32(i), float32(-i)} })),
			array.From(Tabulate(2*n, func(p int) float32 { return float32(p / 2 * (1 - p%2*2)) }), n, 2),
		} {
			out := array.New[float32](n, 4)
			run(call(records, out, points, settings, tandem.StructArg(number(1), number(2))).Over(n))
			WantElements(t, out, want)
		}
	})
}

func testCastsKeepTheirAlignment(t *testing.T, s spread) {
	const n = 2048
	quads := s.kernel("quads", "dst", "overwrite [4*id0 : 4*id0+4]", "src", "read [4*id0-1 : 4*id0+4]")
	ramp := Tabulate(n+3, func(i int) float32 { return float32(i) })
	s.each(t, func(run func(tandem.Step)) {
		dst := array.New[float32](n + 2)
		run(call(quads, dst.Slice(array.Span(1, n+1)), array.From(slices.Clone(ramp)).Slice(array.Span(3, n+3))).Over(n / 4))
		WantElements(t, dst, slices.Concat([]float32{0}, ramp[3:], []float32{0}))
	})
}

func testLocalMemory(t *testing.T, s spread) {
	const n, groups = 1000, 32
	want := make([]int32, groups)
	for i := range n {
		want[i/32] += int32(i)
	}
	sums := s.kernel("sums", "out", "overwrite [group0]", "x", "read [id0]")
	s.each(t, func(run func(tandem.Step)) {
		out := array.New[int32](groups)
		run(call(sums, out, array.From(UpTo(n)), n, tandem.LocalArg(32*4)).Over(groups * 32).Group(32))
		WantElements(t, out, want)
	})
}

func TestStoresIntoAReductionCountInEachCall(t *testing.T) {
	rt, out := openOn(t, testenv.OpenCL(t)), array.New[int32](2)
	sums := call(inOpenCL.kernel("sums", "out", "reduce sum", "x", "read [id0]"), out, array.From(UpTo(64)), 64, tandem.LocalArg(32*4))
	Must(t, rt.Run(t.Context(), tandem.Repeat(3, sums.Over(64).Group(32)).Split(0.5)))
	WantElements(t, out, []int32{3 * 496, 3 * 1520})
}

func TestUndeclaredKernelRunsWholeAndThePlanSaysWhatToDeclare(t *testing.T) {
	rt := openOn(t, testenv.OpenCL(t))
	for _, c := range []struct {
		access []string
		note   string
	}{
		{nil, `any work-item may write all of dst, src; declare under access`},
		{[]string{"dst", "write [id1*cols + id0]", "src", "read"}, "give an entry for each dimension"},
	} {
		for _, strategy := range []tandem.Strategy{tandem.Auto, tandem.OnlyGPU, tandem.DPPerf} {
			dst := array.New[int32](2, 3)
			step := call(inOpenCL.kernel("smooth", c.access...), dst, array.From(UpTo(6), 2, 3), 2, 3).Over(4, 4)
			r := Measure(t, rt, step.Strategy(strategy))
			if cpu, gpu := r.Devices[0], r.Devices[1]; cpu.Tasks+gpu.Tasks != 1 || strategy == tandem.OnlyGPU && gpu.Items != 16 || !HasNote(r.Plan.Notes, c.note) {
				t.Errorf("%s: the devices did %+v, with the notes %q", strategy, r.Devices, r.Plan.Notes)
			}
			WantElements(t, dst, []int32{1, 4, 4, 10, 14, 12})
		}
	}
}

func TestOneArrayUnderTwoNamesIsNotSplit(t *testing.T) {
	rt, a := openOn(t, testenv.OpenCL(t)), array.New[int32](64, 64)
	plan, err := rt.Plan(t.Context(), call(inOpenCL.kernel("smooth", "dst", "write [id1, id0]", "src", "read [id1-1:id1+1, id0:id0+2]"), a, a, 64, 64).Over(64, 64))
	Must(t, err)
	if !HasNote(plan.Notes, "dst and src are the same array") {
		t.Errorf("the notes are %q", plan.Notes)
	}
}

const standIns = `package k

import "github.com/tandemrt/tandem/array"

//tandem:kernel
func byName(id1, id0 int, src, dst array.Grid[int32]) { dst.Set(id1, id0, -src.At(id1, id0)) }

//tandem:kernel
func inOrder[T float32 | int32](j, i int, to, from []T, height, width int) { to[i*width+j] = -from[i*width+j] }

//tandem:kernel
func short(j, i int, to, from []int32) {}

//tandem:kernel
func histogram(i int, counts, x []int32) { counts[x[i]%4]++ }

//tandem:kernel
func near[T float64 | int32](i int, dst, x []T, hop []int32) { dst[i] = x[i+int(hop[i])] }

//tandem:kernel
func pairs(i int, dst, hop []int32) { dst[2*i+int(hop[i])] = int32(i) }

//tandem:kernel
//tandem:independent
func scatter(i int, dst, to []int32) { dst[to[i]] = int32(i) }
`

func goKernel(t *testing.T, name string, access ...string) *tandem.Kernel {
	t.Helper()
	source, err := tandem.ParseKernels(tandem.SourceFile{Name: "k.go", Text: standIns})
	Must(t, err)
	k, err := source.Kernel(name)
	Must(t, err)
	return declare(k, access...)
}

// The Go kernels negate, so that the result shows which implementation ran where.
func TestTheCPUPrefersAnImplementationInGo(t *testing.T) {
	rt := Open(t, append(Compiled(t), tandem.Devices(testenv.OpenCL(t)))...)
	for _, name := range []string{"byName", "inOrder"} {
		k := inOpenCL.kernel("smooth", "dst", "write [id1, id0]", "src", "read [id1-1:id1+1, id0:id0+2]").Or(goKernel(t, name))
		dst := array.New[int32](2, 3)
		Must(t, rt.Run(t.Context(), call(k, dst, array.From(UpTo(6), 2, 3), 2, 3).Over(3, 2).Split(0.5)))
		WantElements(t, dst, []int32{1, 4, 4, -3, -4, -5})
	}
	WantError(t, inOpenCL.kernel("smooth").Or(goKernel(t, "short")).Err(), "short(to, from) cannot stand in for smooth(dst, src, rows, cols)")
}

func TestThePlanSaysThatTheCPUCannotRunCUDA(t *testing.T) {
	id := testenv.CUDA(t)
	if id == "" {
		return
	}
	dst := array.New[int32](2, 3)
	step := call(inCUDA.kernel("smooth", "dst", "write [id1, id0]", "src", "read"), dst, array.From(UpTo(6), 2, 3), 2, 3).Over(3, 2)
	rt := openOn(t, id)
	r := Measure(t, rt, step)
	if !HasNote(r.Plan.Notes, "needs an implementation in Go or OpenCL C") || r.Devices[1].Items != 6 {
		t.Errorf("the devices did %+v, with the notes %q", r.Devices, r.Plan.Notes)
	}
	WantElements(t, dst, []int32{1, 4, 4, 10, 14, 12})
}

func TestAccessCannotMakeAGoKernelWrong(t *testing.T) {
	const n = 4096
	rt := Open(t, append(Compiled(t), tandem.Devices(testenv.OpenCL(t)))...)
	split := func(s tandem.Step) *tandem.Plan { return Measure(t, rt, s.Over(n).Split(0.5)).Plan }
	all := func(v int32) *array.Array[int32] { return array.From(slices.Repeat([]int32{v}, n)) }

	dst := array.New[int32](n)
	split(call(goKernel(t, "near", "x", "read [id0]"), dst, array.From(UpTo(2*n)), all(n)))
	WantElements(t, dst, UpTo(2 * n)[n:])

	for _, access := range []string{"reduce max", "overwrite [id0]"} {
		counts := array.From([]int32{1, 2, 3, 4})
		plan := split(call(goKernel(t, "histogram", "counts", access), counts, array.From(UpTo(n))))
		WantElements(t, counts, []int32{1025, 1026, 1027, 1028})
		if notes := strings.Join(plan.Notes, "\n"); !strings.Contains(notes, "//tandem:reduce") {
			t.Errorf("the notes are %q", notes)
		}
	}

	dst = array.From(UpTo(2 * n))
	split(call(goKernel(t, "pairs", "dst", "overwrite [2*id0 : 2*id0+2]"), dst, all(0)))
	WantElements(t, dst, Tabulate(2*n, func(p int) int32 { return int32(p / (2 - p%2)) }))
}

func TestSourcesComeFromAnFS(t *testing.T) {
	files := fstest.MapFS{
		"cl/k.cl":     {Data: []byte("#include \"near.h\"\r\n#include <far.h>\r\n// kernel void old(int a) {}\r\nkernel void k(global T *a) { a[get_global_id(0)] = NEAR + FAR + ONE + TWO; }")},
		"cl/near.h":   {Data: []byte("#define NEAR 1000\ntypedef unsigned int T;")},
		"other/far.h": {Data: []byte("#define FAR 200")},
	}
	k := tandem.OpenCL(tandem.KernelFile{
		FS: files, Path: "cl/k.cl", Include: []string{"other"}, Defines: map[string]string{"ONE": "30"}, Options: []string{"-D TWO=4 -cl-mad-enable"},
	})
	a := array.New[uint32](3)
	Must(t, openOn(t, testenv.OpenCL(t)).Run(t.Context(), call(k, a)))
	WantElements(t, a, []uint32{1234, 1234, 1234})
}

func TestMistakesInCallsOfForeignKernels(t *testing.T) {
	ints, floats := array.New[int32](8, 8), array.New[float32](8, 3)
	smooth, sums := inOpenCL.kernel("smooth"), inOpenCL.kernel("sums", "out", "write [group0]")
	pair := tandem.StructArg(tandem.ScalarArg(1), tandem.ScalarArg(2))
	corner := func(at int) *array.Array[int32] { return ints.Slice(array.Span(at, at+4), array.Span(at, at+4)) }
	fixed := tandem.OpenCL(tandem.KernelFile{Text: "kernel __attribute__((reqd_work_group_size(4, 2, 1))) void fixed() {}"})
	for want, step := range map[string]tandem.Step{
		"smooth takes 4 arguments (dst, src, rows, cols), but got 2": call(smooth, ints, ints),
		"argument src: want elements of int (int32), got float32":    call(smooth, ints, floats, 1, 1),
		"argument rows: want a int32, got the float64 1.5":           call(smooth, ints, ints, 1.5, 1),
		"argument cols: 4294967296 does not fit in int32":            call(smooth, ints, ints, 1, 1<<32),
		"argument cols: want a int32, got an array":                  call(smooth, ints, ints, 1, ints),
		"argument dst: want an array, got local memory":              call(smooth, tandem.LocalArg(4), ints, 1, 1),
		"argument part: want local memory":                           call(sums, ints, ints, 1, 1),
		"local memory needs a positive size":                         call(sums, ints, ints, 1, tandem.LocalArg(0)),
		"counts work-groups, so the call must give their shape":      call(sums, ints, ints, 1, tandem.LocalArg(4)).Over(8),
		"must say what it runs over":                                 call(smooth, ints, ints, 1, 1),
		"[8 6], which is not whole work-groups of [4 4]":             call(smooth, ints, ints, 1, 1).Group(4, 4).Over(8, 6),
		"[4] is no group for it":                                     call(smooth, ints, ints, 1, 1).Over(8, 8).Group(4),
		"a range has one to three dimensions":                        call(smooth, ints, ints, 1, 1).Over(1, 1, 1, 1),
		"requires work-groups of [4 2], but the call gives [2 2]":    call(fixed).Over(8, 8).Group(2, 2),
		"a float4 takes the room of 4 elements":                      call(inOpenCL.kernel("records"), floats, floats, pair, pair),
		"want a Settings, which is 4 numbers, but got 2":             call(inOpenCL.kernel("records"), array.New[float32](4), array.New[float32](2), pair, pair),
		"want elements of Point":                                     call(inOpenCL.kernel("records"), array.New[float32](4), array.New[[2]int32](2), pair, pair),
		"dst and src overlap and one is written":                     call(smooth, corner(0), corner(2), 4, 4).Over(4, 4),
		"dst is reduced into, so it must not overlap src":            call(declare(smooth, "dst", "reduce sum"), ints, ints, 1, 1),
		"has 3 entries, but the array has shape [8 8]":               call(declare(smooth, "dst", "write [id0, id1, id2]"), ints, ints, 1, 1),
		`unknown array parameter "dest"; did you mean "dst"?`:        call(declare(smooth, "dest", "write")),
		"rows is a int32, and access is declared of arrays alone":    call(declare(smooth, "rows", "read")),
		`"read" and "reduce max" exclude each other`:                 call(declare(smooth, "dst", "read, reduce max")),
		`unknown name "col"; did you mean "cols"?`:                   call(declare(smooth, "dst", "write [id0*col]")),
		`unknown kernel "smoth"; did you mean "smooth"?`:             call(inOpenCL.kernel("smoth")),
		"there is no file missing.cl":                                call(tandem.OpenCL(tandem.KernelFile{Path: "missing.cl"})),
	} {
		if err := step.Err(); !errors.Is(err, tandem.ErrInvalid) {
			t.Errorf("got %v, want invalid input: %s", err, want)
		} else {
			WantError(t, err, want)
		}
	}
}

func TestWhatNoDeviceCanRunFailsBeforeAnythingRuns(t *testing.T) {
	rt, sums := openOn(t, testenv.OpenCL(t)), inOpenCL.kernel("sums")
	broken := tandem.OpenCL(tandem.KernelFile{Path: "broken.cl", Text: "kernel void k(global int *a) {\n\n a[0] = misspelt; }"})
	for _, c := range []struct {
		step func(a array.Any) tandem.Step
		want []string
	}{
		{func(a array.Any) tandem.Step {
			return call(sums, a, a, 1, tandem.LocalArg(4)).Over(1 << 20).Group(1 << 20)
		}, []string{"sums", "[1048576] is too large"}},
		{func(a array.Any) tandem.Step { return call(sums, a, a, 1, tandem.LocalArg(1<<30)).Group(1) }, []string{"sums", "1073741824 bytes of local memory"}},
		{func(a array.Any) tandem.Step { return call(broken, a) }, []string{"broken.cl:3", "misspelt"}},
	} {
		for _, strategy := range []tandem.Strategy{tandem.Auto, tandem.OnlyGPU} {
			started := false
			first := tandem.Host(func(context.Context) error { started = true; return nil })
			err := rt.Run(t.Context(), tandem.Seq(first, c.step(array.New[int32](4))).Strategy(strategy))
			if WantError(t, err, c.want...); started || !errors.Is(err, tandem.ErrInvalid) {
				t.Errorf("%s: %v came late, or is not invalid input", strategy, err)
			}
		}
	}
}

// withoutFloat64 refuses programs as a driver does whose device has no double precision.
type withoutFloat64 struct{ devices.Device }

func (d withoutFloat64) Build(p *devices.Program) (devices.Kernel, error) {
	if p.Float64 {
		return nil, fmt.Errorf("%w: the device has no float64", devices.ErrUnsupported)
	}
	return d.Device.Build(p)
}

func TestOnlyAKernelThatUsesDoubleLeavesADeviceWithoutIt(t *testing.T) {
	d, err := opencl.Open(testenv.OpenCLCPU(t), opencl.Config{CacheDir: testenv.CacheDir(t)})
	Must(t, err)
	rt := Open(t, tandem.Home(testenv.CacheDir(t)), tandem.Use(withoutFloat64{d}))
	const text = "kernel void narrow(global float *a) { a[0] = 2; }\nkernel void wide(global float *a) { a[0] = (double)a[0] + 2; }"
	for entry, items := range map[string]int64{"narrow": 1, "wide": 0} {
		a := array.New[float32](1)
		if r := Measure(t, rt, call(tandem.OpenCL(tandem.KernelFile{Text: text, Entry: entry}), a).Split(1)); r.Devices[1].Items != items {
			t.Errorf("%s: the devices did %+v", entry, r.Devices)
		}
		WantElements(t, a, []float32{2})
	}
	if !HasNote(rt.Notes(), "no float64") {
		t.Errorf("the notes are %q", rt.Notes())
	}
}

// Only the end of the array is ever touched, so it takes little real memory.
func TestOpenCLOnAnArrayOver2GiB(t *testing.T) {
	SkipIfShort(t)
	const n, edge = 1<<31 + 512, 256
	far := tandem.OpenCL(tandem.KernelFile{Text: "kernel void far(global uchar *a, long from) { a[from + get_global_id(0)] = from >> 24; }"})
	for _, id := range testenv.OpenCLAll(t) {
		a := array.New[uint8](n)
		Must(t, openOn(t, id).Run(t.Context(), call(far.Access("a", "write [from + id0]"), a, n-edge).Over(edge).Split(0.5)))
		WantElements(t, a.Slice(array.Span(n-edge-1, n)), append([]uint8{0}, slices.Repeat([]uint8{128}, edge)...))
		a.Free()
	}
}
