package gen

import (
	"fmt"
	"strings"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// series holds Exp and Log, as ir.FillSeries describes them. Each product is
// converted, so that Go does not fuse it.
var series = map[string]string{
	"Exp": `// @ is math.Exp as devices compute it.
func @(x $T) $T {
	x = min(max(x, $LEAST), $GREATEST)
	rounded := $T(x*$LOG2E) + $ROUNDER
	k := rounded - $ROUNDER
	r := (x - $T(k*$LN2HIGH)) - $T(k*$LN2LOW)
	y := 1 + (r + $T(r*r*$EXPSERIES))
	e := $BITS(rounded) - $ZEROEXP + 2*$EXPBIAS
	return $T(y * $FROM(e>>1<<$MANTISSA) * $FROM((e-e>>1)<<$MANTISSA))
}`,
	"Log": `// @ is math.Log as devices compute it.
func @(x $T) $T {
	if !(x > 0) || math.IsInf(float64(x), 1) {
		return $T(math.Log(float64(x)))
	}
	bias := $T($EXPBIAS)
	if x < $NORMAL {
		x, bias = x*$SCALE, bias+$MANTISSA
	}
	u := $BITS(x) + ($BITS(1) - $ROOT)
	e := u >> $MANTISSA
	k, f := $T(e)-bias, $FROM(u-e<<$MANTISSA+$ROOT)-1
	s := f / (2 + f)
	z := s * s
	return $T(k*$LN2HIGH) + (f - ($T(s*(f-$T(z*$LOGSERIES))) - $T(k*$LN2LOW)))
}`,
}

// series returns the function that computes Exp or Log in a type.
func (f *file) series(name string, t ir.Type) string {
	own, math := fmt.Sprint("tandem", name, t.Bits()), fmt.Sprint(f.use("math"), ".Float", t.Bits())
	text := ir.FillSeries(series[name], t, (*ir.Const).String, "(%[3]s + "+t.String()+"(%[1]s*%[2]s))")
	return f.need(own, strings.NewReplacer("@", own, "$T", t.String(), "$BITS", math+"bits", "$FROM", math+"frombits").Replace(text))
}
