package cfamily

import "github.com/tandemrt/tandem/internal/translate/ir"

// series holds Exp and Log, as ir.FillSeries describes them, with no branch.
var series = map[string]string{
	"Exp": `$T @($T x) {
	x = @pick(x > $GREATEST, $GREATEST, @pick(x < $LEAST, $LEAST, x));
	$T rounded = @multiply_add(x, $LOG2E, $ROUNDER), k = rounded - $ROUNDER;
	$T r = @multiply_add(-k, $LN2LOW, @multiply_add(-k, $LN2HIGH, x));
	$T y = $ONE + @multiply_add(r * r, $EXPSERIES, r);
	$B e = @to_bits(rounded) - $ZEROEXP + 2 * $EXPBIAS, first = e >> 1;
	return y * @from_bits(first << $MANTISSA) * @from_bits((e - first) << $MANTISSA);
}`,
	"Log": `$T @($T x) {
	i32 subnormal = x < $NORMAL;
	$B u = @to_bits(@pick(subnormal, x * $SCALE, x)) + (@to_bits($ONE) - $ROOT), e = u >> $MANTISSA;
	$T k = @from_bits(@to_bits($SCALE) | e) - @pick(subnormal, $SCALE + ($EXPBIAS + $MANTISSA), $SCALE + $EXPBIAS);
	$T f = @from_bits(u - (e << $MANTISSA) + $ROOT) - $ONE;
	$T s = f / (2 + f), z = s * s;
	$T y = @multiply_add(k, $LN2HIGH, f - @multiply_add(s, @multiply_add(-z, $LOGSERIES, f), -(k * $LN2LOW)));
	return @pick((x > 0) & (x < @Inf(1)), y, @pick(x == 0, @Inf(-1), @pick(x < 0, @NaN(), x)));
}`,
}

// maxInlinedSeries bounds the calls of Exp and Log that a C function, or a loop over lanes, inlines.
const maxInlinedSeries = 48

// sharedLinkage has gcc compile a function once for each width of vectors. Clang makes
// no such clones, but it inlines in about linear time.
const sharedLinkage = `#if !defined __clang__ && __GNUC__ >= 9 && (defined __x86_64__ || defined __aarch64__)
#pragma omp declare simd notinbranch
static __attribute__((noinline, const))
#else
INLINE
#endif
`

// sharesSeries reports whether some C has so many calls of Exp and Log that gcc would take
// long to inline them. With 80, scalar code took it 1.9 s and vector code 0.3 s.
func sharesSeries(list []ir.Stmt) bool { return countSeries(list) > maxInlinedSeries }

// enterLoop lets a loop over lanes decide for itself, and returns what undoes that. gcc
// vectorises no call under a branch, and may move one there.
func (p *printer) enterLoop(loop *ir.Count) (leave func()) {
	outer := p.sharesSeries
	if outer && loop.Role == ir.Lanes {
		p.sharesSeries = sharesSeries(loop.Body) && !ir.Contains[*ir.If](loop.Body)
	}
	return func() { p.sharesSeries = outer }
}

func countSeries(list []ir.Stmt) (calls int) {
	ir.WalkExprs(list, func(e ir.Expr) {
		if call, ok := e.(*ir.Call); ok && series[call.Func.Name] != "" {
			calls++
		}
	})
	return calls
}
