package cfamily

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

var cuda = &dialect{
	header: `typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;
#define INLINE static __device__ inline
`,
	restrict: "__restrict__",
	entry:    `extern "C" __global__ void`,
	thread: func(dim int) string {
		return fmt.Sprintf("((i64)blockIdx.%[1]c * blockDim.%[1]c + threadIdx.%[1]c)", "xyz"[dim])
	},
	inGroup:       func(dim int) string { return fmt.Sprintf("(i64)threadIdx.%c", "xyz"[dim]) },
	group:         func(dim int) string { return fmt.Sprintf("(i64)blockIdx.%c", "xyz"[dim]) },
	shared:        "__shared__ ",
	table:         "static __device__ const ", // __constant__ would serve one address at a time
	barrier:       "__syncthreads()",
	globalBarrier: "__syncthreads()",
	fence:         "__threadfence()",
	required:      func(x, y, z int) string { return fmt.Sprintf(" __launch_bounds__(%d)", min(x*y*z, 1024)) },
	unroll:        "#pragma unroll",
	atomic:        cudaAtomic,
	residual:      ir.Float64, // thousands of threads may add to one before the first has emptied it
	rsqrt:         true,
	long:          "LL",
	math: func(name string, t ir.Type, _ int) (string, string) {
		if t == ir.Float32 {
			name += "f"
		}
		return name, ""
	},
	functions: map[string]string{
		"to_bits float":    "u32 @(float x) { return __float_as_uint(x); }",
		"to_bits double":   "u64 @(double x) { return (u64)__double_as_longlong(x); }",
		"from_bits float":  "float @(u32 x) { return __uint_as_float(x); }",
		"from_bits double": "double @(u64 x) { return __longlong_as_double((i64)x); }",
		"OnesCount":        "i64 @(u64 x) { return __popcll(x); }",
		"leading_zeros":    "i64 @(u64 x) { return __clzll((i64)x); }",
		"stop": `void @(i64 *fault, i64 cause, i64 param, i64 dim, i64 index) {
	if (atomicCAS((u32 *)fault, 0U, (u32)cause) == 0) { fault[1] = param; fault[2] = dim; fault[3] = index; }
}`,
	},
}

func cudaAtomic(op ir.Op, t ir.Type, _ bool) string {
	name := map[ir.Op]string{
		ir.Add: "Add", ir.Minimum: "Min", ir.Maximum: "Max", ir.And: "And", ir.Or: "Or", ir.Swap: "Exch", ir.CompareSwap: "CAS", ir.Get: "Add",
	}[op]
	switch {
	case t.IsFloat() && op != ir.Add:
		return ""
	case t.IsInteger() && op != ir.Minimum && op != ir.Maximum:
		t = unsignedFor(t) // the others exist for no signed type of 64 bits
	}
	operands := cmp.Or(map[ir.Op]string{ir.Get: "(@)0", ir.CompareSwap: "(@)%s, (@)%s"}[op], "(@)%s")
	return strings.ReplaceAll("atomic"+name+"((@ *)%s, "+operands+")", "@", typeName(t))
}

// CUDA prints a kernel in the dialect devices.CUDA, or returns "" if it has no such form.
func CUDA(k *ir.Kernel, f Facts) string { return newAccelerated(cuda, k, f).print("") }
