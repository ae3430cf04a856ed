package cfamily

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// functions holds, by name, the support functions that give Go's meaning to an
// operation in every dialect. In a definition, @ is its own name and @name that
// of another function, for the same type. $T is that type, $W its width, $B the
// unsigned type of that width ($N in OpenCL's spelling), $U the one in which its
// arithmetic wraps, and $INF the bits of infinity.
var functions = map[string]string{
	"quotient":    "$T @($T a, $T b) { return b == -1 ? ($T)(0 - ($U)a) : a / b; }",
	"modulo":      "$T @($T a, $T b) { return b == -1 ? 0 : a % b; }",
	"shift_left":  "$T @($T a, u64 n) { return n < $W ? ($T)(($U)a << n) : 0; }",
	"shift_right": "$T @($T a, u64 n) { return n < $W ? a >> n : a >> ($W - 1) >> 1; }",
	"min_int":     "$T @($T a, $T b) { return a < b ? a : b; }",
	"max_int":     "$T @($T a, $T b) { return a > b ? a : b; }",

	// In a relaxed kernel, fused takes the place of multiply_add. It rounds once if the device
	// is as fast at that. They are macros, since gcc inlines in quadratic time.
	"multiply_add": "#define @(a, b, c) ((a) * (b) + (c))",
	"fused": `#if defined __FP_FAST_FMA || defined __FMA__ || defined __ARM_FEATURE_FMA || defined __CUDA_ARCH__
#define @ @FMA
#else
#define @(a, b, c) ((a) * (b) + (c))
#endif`,

	// pick chooses by a mask, which no compiler turns back into a branch.
	"pick": "$T @(i32 c, $T a, $T b) { $B m = 0 - ($B)c; return @from_bits((@to_bits(a) & m) | (@to_bits(b) & ~m)); }",
	// A NaN wins, and -0 is less than 0.
	"min": "$T @($T a, $T b) { return @pick(a == b, @from_bits(@to_bits(a) | @to_bits(b)), @pick((a < b) | (a != a), a, b)); }",
	"max": "$T @($T a, $T b) { return @pick(a == b, @from_bits(@to_bits(a) & @to_bits(b)), @pick((a > b) | (a != a), a, b)); }",
	// In package math, an infinity wins even over a NaN.
	"Min": "$T @($T a, $T b) { return @pick(@IsInf(a, -1) | @IsInf(b, -1), @Inf(-1), @min(a, b)); }",
	"Max": "$T @($T a, $T b) { return @pick(@IsInf(a, 1) | @IsInf(b, 1), @Inf(1), @max(a, b)); }",

	"Inf":     "$T @(i64 sign) { $T x = @from_bits($INF); return sign >= 0 ? x : -x; }",
	"NaN":     "$T @(void) { return @from_bits($INF | $INF >> 1); }",
	"IsNaN":   "i32 @($T x) { return x != x; }",
	"IsInf":   "i32 @($T x, i64 sign) { return ((sign >= 0) & (x == @Inf(1))) | ((sign <= 0) & (x == @Inf(-1))); }",
	"Signbit": "i32 @($T x) { return (i32)(@to_bits(x) >> ($W - 1)); }",

	"RotateLeft":    "$T @($T x, i64 k) { u32 n = (u32)k & ($W - 1); return ($T)(($U)x << n | ($U)x >> (($W - n) & ($W - 1))); }",
	"Len":           "i64 @($T x) { return 64 - @leading_zeros(x); }",
	"LeadingZeros":  "i64 @($T x) { return $W - @Len(x); }",
	"TrailingZeros": "i64 @($T x) { return @OnesCount(($T)(~($U)x & (($U)x - 1))); }",
}

// renamed holds the functions that are not called as in package math, in lower case.
var renamed = map[string]string{
	"Abs": "fabs", "Gamma": "tgamma", "Mod": "fmod", "RoundToEven": "rint",
	"Float32bits": "to_bits", "Float64bits": "to_bits", "Float32frombits": "from_bits", "Float64frombits": "from_bits",
}

var reference = regexp.MustCompile(`@\w*`)

// function returns what to call for an operation on a type, and adds what that
// needs to the program.
func (p *printer) function(name string, t ir.Type) string {
	if name == "multiply_add" && p.kernel.Relaxed {
		name = "fused"
	}
	spelling := cmp.Or(renamed[name], name)
	own, linkage := "go_"+spelling+"_"+typeName(t), "INLINE "
	if series[name] != "" && p.sharesSeries {
		own, linkage = own+"_shared", sharedLinkage
	}
	if p.defined[own] {
		return own
	}
	definition := cmp.Or(p.functions[spelling+" "+typeName(t)], p.functions[spelling], functions[spelling])
	if text := series[name]; text != "" {
		definition = ir.FillSeries(text, t, p.literal, "@multiply_add(%s, %s, %s)")
	}
	if definition == "" {
		call, declaration := p.math(strings.ToLower(spelling), t, len(ir.Lookup("math", name).Params))
		p.define(call, declaration)
		return call
	}
	definition = strings.NewReplacer(
		"$T", typeName(t), "$W", fmt.Sprint(t.Bits()), "$B", fmt.Sprint("u", t.Bits()), "$U", typeName(unsignedFor(t)),
		"$N", map[int]string{32: "uint", 64: "ulong"}[t.Bits()], "$INF", p.bitsOf(t, math.Inf(1)),
	).Replace(definition)
	definition = reference.ReplaceAllStringFunc(definition, func(other string) string {
		if other == "@" {
			return own
		}
		return p.function(other[1:], t)
	})
	if definition[0] != '#' {
		definition = linkage + definition
	}
	p.define(own, definition)
	return own
}

func (p *printer) define(name, definition string) {
	if !p.defined[name] && definition != "" {
		p.defined[name] = true
		p.support.WriteString(definition + "\n")
	}
}

// saturate returns the function that converts a float to an integer. C leaves
// the result undefined outside the integer's range.
func (p *printer) saturate(from, to ir.Type) string {
	name := "go_" + typeName(to) + "_of_" + typeName(from)
	least, greatest := to.Limits()
	if to.Bits() < 32 { // by way of 32 bits, as vectors do
		choose := "%[3]s ? %[1]s : %[2]s"
		if p.inLanes { // where gcc would thread the branches through the conversion
			name, choose = name+"_in_lanes", p.function("blend", from)+"(%s, %s, %s)"
		}
		lo, hi := p.float(from, float64(least)), p.float(from, float64(greatest))
		p.define(name, fmt.Sprintf("INLINE %[1]s %[2]s(%[3]s x) { %[3]s y = %s; y = %s; return (%[1]s)((i32)y & -(i32)(x == x)); }",
			typeName(to), name, typeName(from), fmt.Sprintf(choose, "x", lo, "x > "+lo), fmt.Sprintf(choose, "y", hi, "y < "+hi)))
		return name
	}
	if to.IsSigned() { // one test then serves nearly all numbers
		p.define(name, fmt.Sprintf("INLINE %[1]s %[2]s(%[3]s x) { return %[4]s(x) < %[5]s ? (%[1]s)x : x != x ? 0 : x < 0 ? %[6]s : %[7]s; }",
			typeName(to), name, typeName(from), p.function("Abs", from), p.float(from, -float64(least)),
			p.literal(&ir.Const{T: to, Bits: uint64(least)}), p.literal(&ir.Const{T: to, Bits: greatest})))
		return name
	}
	// If the greatest value rounds up, every float below it is still in range.
	p.define(name, fmt.Sprintf("INLINE %[1]s %[2]s(%[3]s x) { return x >= %[4]s ? %[5]s : x > 0 ? (%[1]s)x : 0; }",
		typeName(to), name, typeName(from),
		p.float(from, float64(greatest)), p.literal(&ir.Const{T: to, Bits: greatest})))
	return name
}

func (d *dialect) float(t ir.Type, v float64) string { return d.literal(ir.FloatConst(t, v)) }

// bitsOf returns the encoding of a float, as a literal.
func (d *dialect) bitsOf(t ir.Type, v float64) string {
	text := fmt.Sprintf("%#xU", ir.FloatConst(t, v).Bits)
	if t.Bits() == 64 {
		text += d.long
	}
	return text
}
