package cuda_test

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/testenv"
	"github.com/tandemrt/tandem/internal/translate/clsource"
)

func bytesOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), len(values)*int(unsafe.Sizeof(values[0])))
}

type arg = program.VerbatimArg

func scalar[T any](value T) arg {
	return arg{Scalar: bytesOf([]T{value}), Kind: reflect.TypeFor[T]().Kind()}
}

// vector passes a slice, which is copied to the card and back.
func vector[T any](values []T) arg {
	at := devices.Arg{Memory: devices.Memory{Host: bytesOf(values)}, Shape: [3]int{len(values), 1, 1}, Stride: [3]int{1, 1, 1}}
	return arg{Array: &devices.Array{Arg: at, ElemBytes: int(unsafe.Sizeof(values[0])), Read: true, Written: true}, Kind: reflect.TypeFor[T]().Kind()}
}

func inCUDA(text, entry string) *program.Verbatim {
	return program.NewVerbatim(clsource.CUDA, text, entry)
}

func inPTX(text, entry string) *program.Verbatim {
	return program.NewVerbatim(clsource.PTX, text, entry)
}

// withOptions is a card that compiles with more options.
type withOptions struct {
	*cuda.Device
	options []string
}

func (d withOptions) Build(p *devices.Program) (devices.Kernel, error) {
	p.Foreign.Options = d.options
	return d.Device.Build(p)
}

func launch(d devices.Device, k *program.Verbatim, blocks, threads, sharedBytes int, args ...arg) error {
	l, err := program.CUDAGrid([]int{blocks}, []int{threads}, sharedBytes)
	if l.Args = args; err != nil {
		return err
	}
	return k.Run(d, l)
}

func wantError(t *testing.T, err, kind error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q that matches %v", err, part, kind)
		}
	}
}

const ownKernels = `
#include <cuda_runtime.h>
#include <stdint.h>
#include <math.h>
struct Step { double by; int8_t sign; };
template <class T> __global__ void __launch_bounds__(128) shift(T *__restrict__ y, Step step, short n) {
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) y[i] += step.sign * step.by * i;
}
__global__ void sums(int *total, const int *x, int last) {
	extern __shared__ int reversed[];
	__shared__ int of_warps[32];
	reversed[last - threadIdx.x] = x[blockIdx.x * blockDim.x + threadIdx.x];
	__syncthreads();
	int sum = reversed[last - blockDim.x + 1 + threadIdx.x] * threadIdx.x;
	for (int by = 16; by > 0; by /= 2) sum += __shfl_down_sync(~0u, sum, by);
	if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = sum;
	if (__syncthreads_count(threadIdx.x % 2) == blockDim.x / 2 && threadIdx.x < blockDim.x / 32) atomicAdd(total, of_warps[threadIdx.x]);
}
extern "C" __global__ void fuse(float *x) { x[0] = x[0] * x[1] + x[2]; }
__global__ void functions(double *x, float *y) {
	double a = x[0];
	float b = y[0];
	x[0] = sin(a), x[1] = pow(a, 0.3), x[2] = log(a), x[3] = atan2(a, 1e21), x[4] = erf(1 / log(a)), x[5] = -INFINITY;
	y[0] = cosf(b), y[1] = powf(b, 0.3f), y[2] = expf(-logf(b)), y[3] = tanhf(1e5f / b), y[4] = fmodf(b, 7), y[5] = M_PI;
}
`

func TestOwnKernels(t *testing.T) {
	onCard(t, func(d *cuda.Device) {
		type step struct {
			by   float64
			sign int8
		}
		shift, y := inCUDA(ownKernels, "shift<float>"), []float32{1, 1, 1, 1}
		args := []arg{vector(y), scalar(step{0.5, -1}), scalar[int16](3)}
		if must(t, launch(d, shift, 2, 2, 0, args...)); !slices.Equal(y, []float32{1, 0.5, 0, 1}) {
			t.Errorf("got %v", y)
		}
		wantError(t, launch(d, shift, 1, 129, 0, args...), invalid.Err, "allows this kernel 128 items")

		for _, sharedBytes := range []int{60 << 10, 512} {
			x, total, want := make([]int32, 3*128), []int32{0}, int32(0)
			for i := range int32(len(x)) {
				x[i], want = i, want+i*(127-i%128)
			}
			must(t, launch(d, inCUDA(ownKernels, "sums"), 3, 128, sharedBytes, vector(total), vector(x), scalar(int32(sharedBytes/4-1))))
			if total[0] != want {
				t.Errorf("with %d bytes of shared memory, the sum is %d, want %d", sharedBytes, total[0], want)
			}
		}

		for option, want := range map[string]float32{"-DUNUSED": 0, "--fmad=true": 0x1p-24} {
			x := []float32{1 + 0x1p-12, 1 + 0x1p-12, -(1 + 0x1p-11)}
			if must(t, launch(withOptions{d, []string{option}}, inCUDA(ownKernels, "fuse"), 1, 1, 0, vector(x))); x[0] != want {
				t.Errorf("with %s, got %g, want %g", option, x[0], want)
			}
		}
	})
}

// TestMathsLibrary also tries the stand-in on the most intricate PTX that there is.
func TestMathsLibrary(t *testing.T) {
	onCard(t, func(d *cuda.Device) {
		const a, b = 1e22, 123456
		x, y := []float64{a, 5: 0}, []float32{b, 5: 0}
		must(t, launch(d, inCUDA(ownKernels, "functions"), 1, 1, 0, vector(x), vector(y)))
		for i, want := range []float64{math.Sin(a), math.Pow(a, 0.3), math.Log(a), math.Atan2(a, 1e21), math.Erf(1 / math.Log(a)), math.Inf(-1)} {
			if x[i] != want && !(math.Abs(x[i]/want-1) < 1e-14) {
				t.Errorf("double %d is %v, want %v", i, x[i], want)
			}
		}
		for i, want := range []float64{math.Cos(b), math.Pow(b, 0.3), 1.0 / b, math.Tanh(1e5 / b), math.Mod(b, 7), math.Pi} {
			if !(math.Abs(float64(y[i])/want-1) < 2e-6) {
				t.Errorf("float %d is %v, want %v", i, y[i], want)
			}
		}
	})
}

const ownPTX = `// .entry other(.param .u8 c)
.version 7.0
.target sm_75
.address_size 64
.visible .entry store(.param .u64 .ptr .global .align 4 to, /* a, b */ .param .u32 value) {
	.reg .b64 %a;
	.reg .b32 %v;
	ld.param.u64 %a, [to];
	ld.param.u32 %v, [value];
	st.global.u32 [%a+400], %v;
	ret;
}`

func TestPTX(t *testing.T) {
	onCard(t, func(d *cuda.Device) {
		store, x := inPTX(ownPTX, "store"), make([]int32, 101)
		if must(t, launch(d, store, 1, 1, 0, vector(x), scalar[int32](77))); x[100] != 77 {
			t.Errorf("got %d", x[100])
		}
		wantError(t, launch(d, store, 1, 1, 0, vector(x), scalar(7.0)), invalid.Err, "argument 1 has 8 bytes, but its parameter has 4")
		wantError(t, launch(d, store, 1, 1, 0, vector(x)), invalid.Err, "takes 2 arguments, but was given 1")

		freed := vector(x)
		freed.Array.Memory = upload(t, d, bytesOf(x))
		must(t, freed.Array.Buffer.Free())
		wantError(t, launch(d, store, 1, 1, 0, freed, scalar[int32](7)), nil, "argument 0", "after it was freed")

		wantError(t, inPTX(ownPTX, "stor").Compile(d), invalid.Err, `did you mean "store"`)
		wantError(t, inPTX(strings.Replace(ownPTX, "ret;", "retire;", 1), "store").Compile(d), invalid.Err, "CUDA_ERROR_INVALID_PTX", "line 11")
	})
}

// A kernel that could not be split still runs as it is, and its arguments are checked.
func TestAKernelWithStateOfItsOwn(t *testing.T) {
	onCard(t, func(d *cuda.Device) {
		count, x := inCUDA(`__device__ int calls; __global__ void count(int *x, int by) { *x = calls += by; }`, "count"), []int32{0}
		for range 2 {
			must(t, launch(d, count, 1, 1, 0, vector(x), scalar[int32](3)))
		}
		if x[0] != 6 {
			t.Errorf("got %d", x[0])
		}
		wantError(t, launch(d, count, 1, 1, 0, vector(x), scalar[float32](3)), invalid.Err, "takes int")
	})
}

func TestMistakes(t *testing.T) {
	onCard(t, func(d *cuda.Device) {
		for source, want := range map[[2]string]string{
			{"__global__ void k() {\n\tundeclared();\n}", "k"}: `(2): error: identifier "undeclared" is undefined`,
			{ownKernels, "summs"}:                              "summs",
			{"__device__ void k() {}", "k"}:                    "k",
			{"__global__ void k() {}\x00 garbage", "k"}:        "zero byte",
		} {
			err := inCUDA(source[0], source[1]).Compile(d)
			if wantError(t, err, invalid.Err, want); err != nil && (strings.Contains(err.Error(), "tandem_") || errors.Is(err, devices.ErrUnsupported)) {
				t.Errorf("the error is not of the source alone: %v", err)
			}
		}
		sums, total := inCUDA(ownKernels, "sums"), []int32{5}
		sound, one := []arg{vector([]uint32{0}), vector(total), scalar[int32](0)}, []int{1}
		for want, c := range map[string]struct {
			grid, block []int
			shared      int
			args        []arg
		}{
			"takes 3 arguments, but was given 2":                 {one, one, 4, sound[:2]},
			"1 is a scalar, but the kernel takes an array":       {one, one, 4, []arg{sound[0], scalar[int64](1), sound[2]}},
			"2 is an array, but the kernel takes a scalar":       {one, one, 4, []arg{sound[0], sound[0], sound[0]}},
			"a scalar of type float32, but the kernel takes int": {one, one, 4, []arg{sound[0], sound[0], scalar[float32](1)}},
			"an array of type float64, but the kernel takes int": {one, one, 4, []arg{sound[0], vector([]float64{0}), sound[2]}},
			"a work-group of shape [32 33] is too large":         {one, []int{32, 33}, 4, sound},
			"a grid cannot have [1 65536 1] blocks":              {[]int{1, 65536}, one, 4, sound},
			"asks for 1048576 bytes of local memory":             {one, one, 1 << 20, sound},
		} {
			l, err := program.CUDAGrid(c.grid, c.block, c.shared)
			must(t, err)
			l.Args = c.args
			wantError(t, sums.Run(d, l), invalid.Err, want, "sums")
		}
		wantError(t, launch(d, sums, 1, 0, 4, sound...), invalid.Err, "the block's positive")
		if must(t, launch(d, sums, 0, 32, 4, vector(total), sound[1], sound[2])); total[0] != 5 {
			t.Errorf("an empty grid left %d", total[0])
		}
	})
}

func TestCache(t *testing.T) {
	onCard(t, func(first *cuda.Device) {
		cache, includes := t.TempDir(), t.TempDir()
		var notes []string
		result := func(text string, options ...string) int32 {
			d, x := open(t, first.Info().ID, cuda.Config{CacheDir: cache, Note: func(note string) { notes = append(notes, note) }}), []int32{0}
			must(t, launch(withOptions{d, options}, inCUDA(text+"\n__global__ void k(int *x) { *x = VALUE; }", "k"), 1, 1, 0, vector(x)))
			return x[0]
		}
		files := func() []string {
			found, _ := filepath.Glob(filepath.Join(cache, "*.cuda")) // the pattern is valid
			return found
		}
		if result("", "-DVALUE=1") != 1 || result("", "-DVALUE=2") != 2 || len(files()) != 2 {
			t.Fatalf("two options gave the wrong results, or the files %v", files())
		}
		for _, file := range files() {
			must(t, os.Truncate(file, 10))
		}
		if result("", "-DVALUE=1") != 1 || len(notes) != 1 || !strings.Contains(notes[0], "damaged") {
			t.Errorf("after damage, the notes are %q", notes)
		}
		for _, value := range "34" {
			must(t, os.WriteFile(filepath.Join(includes, "value.h"), []byte("#define VALUE "+string(value)+"\n"), 0o600))
			if got := result(`#include "value.h"`, "-I"+includes); got != value-'0' {
				t.Errorf("the header says %c, and the kernel %d", value, got)
			}
		}
	})
}

func TestCompileWithoutACard(t *testing.T) {
	testenv.NVRTC(t)
	source := cuda.Source{Text: ownKernels, Entry: "shift<unsigned char>"}
	for capability, target := range map[int]string{75: "sm_75", 90: "sm_90", 99: "sm_90"} {
		b, err := cuda.Compile(source, capability)
		must(t, err)
		if !strings.Contains(b.PTX, ".target "+target) || (len(b.Cubin) > 0) != (capability != 99) {
			t.Errorf("for %d there are %d bytes of machine code, and the PTX is not for %s", capability, len(b.Cubin), target)
		}
		if want := []int{8, 16, 2}; !slices.Equal(b.ParamBytes, want) {
			t.Errorf("the parameters have %v bytes, want %v", b.ParamBytes, want)
		}
	}
	_, err := cuda.Compile(source, 30)
	wantError(t, err, devices.ErrUnsupported, "compute capability 3.0", "install an older one")
}
