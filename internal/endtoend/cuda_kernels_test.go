package endtoend_test

import (
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/internal/testenv"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

// wholeProgram is CUDA C as it is often found, with its host code.
const wholeProgram = `#include <stdio.h>
#include <stdint.h>
#include <iostream>
#include "cuda_runtime.h"
using namespace std;

#define CHECK(call) if ((call) != cudaSuccess) exit(1)
float *onHost;

namespace shapes {
struct Cursor {
	int step;
	__device__ int at() const { return blockIdx.x * blockDim.x + threadIdx.x; }
};
template <typename T, int Scale>
__global__ void __launch_bounds__(128) mark(T *__restrict__ out, int32_t n = 0) {
	Cursor c;
#if __CUDA_ARCH__ >= 500
	if (c.at() < n) out[c.at()] = Scale * c.at() + gridDim.x;
#endif
}
}

extern "C" __global__ void plain(long long *out, unsigned n, long long base) {
	unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) out[i] = base + 10 * i + gridDim.x;
}

__global__ void assembled(long long *out, int n) {
	unsigned block;
	asm("mov.u32 %0, %%ctaid.x;" : "=r"(block));
	unsigned i = block * blockDim.x + threadIdx.x;
	if (i < n) out[i] = 10 * i + gridDim.x;
}

int main() {
	CHECK(cudaMalloc(&onHost, 4));
	shapes::mark<float, 1><<<1, 1>>>(onHost);
	cout << "done" << endl;
}
`

const forPTX = `__global__ void plain(long long *out, unsigned n, long long base) {
	unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) out[i] = base + 10 * i + gridDim.x;
}`

func TestCUDASourcesAndPTX(t *testing.T) {
	if testenv.CUDA(t) == "" {
		return
	}
	const n, blocks = 250, 8
	binary, err := cuda.Compile(cuda.Source{Text: forPTX, Entry: "plain"}, 75)
	Must(t, err)
	ids := cudaCards(t)
	rt, shares := openOn(t, ids...), []float64{0.5, 0.5}[:len(ids)]
	for _, c := range []struct {
		text, entry, param string
		args               []any
		split              bool
	}{
		{wholeProgram, "shapes::mark<long long, 10>", "out", []any{n}, true},
		{wholeProgram, "plain", "out", []any{n, 0}, true},
		{wholeProgram, "assembled", "out", []any{n}, false},
		{binary.PTX, "plain", "param_0", []any{1<<32 - 1, 0}, true},
	} {
		k, out := tandem.CUDA(tandem.KernelFile{Text: c.text, Entry: c.entry}).Access(c.param, "write [id0]"), array.New[int64](32*blocks)
		step := call(k, append([]any{out}, c.args...)...).Group(32)
		// With one card, the parts are the chunks of a dynamic run, or else those that a check tries.
		r := Measure(t, rt, step.Split(shares...))
		if split := r.Devices[1].Items == 16*blocks; len(ids) > 1 && split != c.split || HasNote(r.Plan.Notes, "inline assembly") == c.split {
			t.Errorf("%s: the devices did %+v, with the notes %q", c.entry, r.Devices, r.Plan.Notes)
		}
		WantElements(t, out.Slice(array.Span(0, n)), Tabulate(n, func(i int) int64 { return int64(10*i + blocks) }))
		_, err := rt.Check(t.Context(), step)
		Must(t, err)
	}
}

func TestEachDeviceTakesItsOwnLanguageBesideCUDA(t *testing.T) {
	id := testenv.CUDA(t)
	if id == "" {
		return
	}
	testenv.OpenCLCPU(t)
	sums := inOpenCL.kernel("sums", "out", "overwrite [group0]", "x", "read [id0]").Or(inCUDA.kernel("sums"))
	out := array.New[int32](2)
	r := Measure(t, openOn(t, id), call(sums, out, array.From(UpTo(64)), 64, tandem.LocalArg(32*4)).Over(64).Group(32).Split(0.5))
	if r.Devices[0].Items != 32 || r.Devices[1].Items != 32 {
		t.Errorf("the devices did %+v", r.Devices)
	}
	WantElements(t, out, []int32{496, 1520})
}
