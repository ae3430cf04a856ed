package cfamily

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

var c11 = &dialect{
	header: `#include <stdint.h>
typedef int8_t i8; typedef int16_t i16; typedef int32_t i32; typedef int64_t i64;
typedef uint8_t u8; typedef uint16_t u16; typedef uint32_t u32; typedef uint64_t u64;
#define INLINE static inline __attribute__((always_inline))
#define ALIGNED __attribute__((aligned(64)))
#define QUOTED(text) #text
#ifdef __clang__
// It would unroll a short loop before it came to vectorise it. This adds 0, but only just before that.
#define LANES(count) (count + 1024 * __builtin_constant_p(*words))
#define IN_TURN _Pragma("clang loop vectorize(disable)")
#define NO_JAM
#else
#define LANES(count) count
#define IN_TURN
// Unrolling a loop and fusing the loops over the lanes inside it would leave those scalar.
#define NO_JAM __asm__ volatile("" :);
#endif
#define SYMBOL(prefix, name) QUOTED(prefix) #name
`,
	restrict: "restrict",
	long:     "LL",
	unroll:   "#pragma GCC unroll",
	atomic: func(op ir.Op, t ir.Type, _ bool) string {
		if t.IsFloat() {
			return ""
		}
		return strings.ReplaceAll(map[ir.Op]string{
			ir.Add: "__atomic_fetch_add(@, %s, __ATOMIC_SEQ_CST)", ir.And: "__atomic_fetch_and(@, %s, __ATOMIC_SEQ_CST)",
			ir.Or: "__atomic_fetch_or(@, %s, __ATOMIC_SEQ_CST)", ir.Swap: "__atomic_exchange_n(@, %s, __ATOMIC_SEQ_CST)",
			ir.Get: "__atomic_load_n(@, __ATOMIC_SEQ_CST)", ir.CompareSwap: "__sync_val_compare_and_swap(@, %s, %s)",
		}[op], "@", "("+typeName(t)+" *)%s")
	},
	wraps: true,
	math:  libm,
	functions: map[string]string{
		"to_bits":   "$B @($T x) { union { $T f; $B u; } v = {.f = x}; return v.u; }",
		"from_bits": "$T @($B x) { union { $T f; $B u; } v = {.u = x}; return v.f; }",
		// Each selection is one instruction. They differ only for two zeros, or a NaN.
		"min": "$T @($T a, $T b) { return @from_bits(@to_bits(a < b ? a : b) | @to_bits(b < a ? b : a)); }",
		"max": "$T @($T a, $T b) { return @from_bits((@to_bits(a > b ? a : b) & @to_bits(b > a ? b : a)) | (0 - ($B)__builtin_isunordered(a, b))); }",
		// An index that wraps mostly does not.
		"modulo":     "$T @($T a, $T b) { return b > 0 && ($U)a < ($U)b ? a : b == -1 ? 0 : a % b; }",
		"abs_int":    "$T @($T a) { return $W == 64 ? ($T)__builtin_llabs(a) : ($T)__builtin_abs((int)a); }",
		"select_int": "$T @($T a, $T b, i32 c) { return c ? a : b; }",
		"select":     "$T @($T a, $T b, i32 c) { return c ? a : b; }",
		// Clang keeps a selection as it is.
		"blend":         "$T @($T a, $T b, i32 c) {\n#ifdef __clang__\n\treturn c ? a : b;\n#else\n\treturn @pick(c, a, b);\n#endif\n}",
		"OnesCount":     "i64 @(u64 x) { return __builtin_popcountll(x); }",
		"leading_zeros": "i64 @(u64 x) { return x ? __builtin_clzll(x) : 64; }",
		"stop":          "void @(i64 *fault, i64 cause, i64 param, i64 dim, i64 index) { fault[0] = cause; fault[1] = param; fault[2] = dim; fault[3] = index; }",
	},
}

// libm declares its functions itself: math.h would offer their vector forms
// only under -ffast-math.
func libm(name string, t ir.Type, arity int) (call, declaration string) {
	call = name
	if t == ir.Float32 {
		call += "f"
	}
	if slices.Contains(strings.Fields("fabs ceil floor round rint trunc sqrt copysign fmod fma remainder tgamma"), name) {
		return "__builtin_" + call, ""
	}
	since := 35 // the version of glibc 2 that gave it a vector form on x86-64
	if name == "sin" || name == "cos" || name == "pow" {
		since = 22
	}
	// Under its own name, gcc would join sin and cos into a call with no vector form.
	return "go_" + call, fmt.Sprintf(`#if defined TANDEM_LIBMVEC && defined __x86_64__ && __GLIBC__ == 2 && __GLIBC_MINOR__ >= %d
#pragma omp declare simd notinbranch
#endif
__attribute__((const)) %[2]s go_%[3]s(%[4]s) __asm__(SYMBOL(__USER_LABEL_PREFIX__, %[3]s));`,
		since, typeName(t), call, strings.Join(slices.Repeat([]string{typeName(t)}, arity), ", "))
}
