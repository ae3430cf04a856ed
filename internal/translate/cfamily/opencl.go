package cfamily

import (
	"cmp"
	"fmt"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

var openCL = &dialect{
	header: `#pragma OPENCL FP_CONTRACT OFF
typedef char i8; typedef short i16; typedef int i32; typedef long i64;
typedef uchar u8; typedef ushort u16; typedef uint u32; typedef ulong u64;
#undef INLINE
#define INLINE static inline
#ifndef CONSTANT
#define CONSTANT __constant
#endif
`,
	doubles:       "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n",
	global:        "__global ",
	restrict:      "restrict",
	entry:         "__kernel void",
	thread:        func(dim int) string { return fmt.Sprintf("(i64)get_global_id(%d)", dim) },
	inGroup:       func(dim int) string { return fmt.Sprintf("(i64)get_local_id(%d)", dim) },
	group:         func(dim int) string { return fmt.Sprintf("(i64)get_group_id(%d)", dim) },
	shared:        "__local ",
	constant:      "CONSTANT ",
	table:         "__constant ",
	barrier:       "barrier(CLK_LOCAL_MEM_FENCE)",
	globalBarrier: "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
	fence:         "mem_fence(CLK_GLOBAL_MEM_FENCE)",
	required: func(x, y, z int) string {
		return fmt.Sprintf(" __attribute__((reqd_work_group_size(%d, %d, %d)))", x, y, z)
	},
	unroll:   "#pragma unroll",
	atomic:   openCLAtomic,
	residual: ir.Float32,
	rsqrt:    true,
	long:     "L",
	math:     func(name string, _ ir.Type, _ int) (string, string) { return name, "" },
	functions: map[string]string{
		"to_bits":       "$B @($T x) { return as_$N(x); }",
		"from_bits":     "$T @($B x) { return as_$T(x); }",
		"OnesCount":     "i64 @(u64 x) { return popcount(x); }",
		"leading_zeros": "i64 @(u64 x) { return clz(x); }",
		"RotateLeft":    "$T @($T x, i64 k) { return rotate(x, ($T)(k & ($W - 1))); }",
		"fused":         "$T @($T a, $T b, $T c) {\n#pragma OPENCL FP_CONTRACT ON\n\treturn a * b + c;\n}",
		// The first work-item to claim the record fills it, so that it is not a
		// mixture. The claim is on the low half: 64-bit atomics are optional.
		"stop": `void @(__global i64 *fault, i64 cause, i64 param, i64 dim, i64 index) {
	if (atomic_cmpxchg((volatile __global int *)fault, 0, (int)cause) == 0) { fault[1] = param; fault[2] = dim; fault[3] = index; }
}`,
	},
}

// openCLAtomic keeps, for 64 bits, to the extension that more devices have.
func openCLAtomic(op ir.Op, t ir.Type, shared bool) string {
	name, operands := map[ir.Op]string{
		ir.Add: "add", ir.Minimum: "min", ir.Maximum: "max", ir.And: "and", ir.Or: "or", ir.Swap: "xchg", ir.CompareSwap: "cmpxchg", ir.Get: "add",
	}[op], map[ir.Op]string{ir.Get: "0", ir.CompareSwap: "%s, %s"}[op]
	if t.IsFloat() || t.Bits() == 64 && ir.Minimum <= op && op <= ir.Or {
		return ""
	}
	prefix, space := map[int]string{32: "atomic_", 64: "atom_"}[t.Bits()], map[bool]string{false: "__global", true: "__local"}[shared]
	return fmt.Sprintf("%s%s((volatile %s %s *)%%s, %s)", prefix, name, space, typeName(t), cmp.Or(operands, "%s"))
}

// OpenCL prints a kernel in the dialect devices.OpenCL, or returns "" if it has no such form.
func OpenCL(k *ir.Kernel, f Facts) string {
	a := newAccelerated(openCL, k, f)
	if a.needs.Atomics64 {
		return a.print("#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n")
	}
	return a.print("")
}
