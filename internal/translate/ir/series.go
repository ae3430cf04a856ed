package ir

import (
	"fmt"
	"math"
	"strings"
)

// Exp and Log are our own, built from operations that round alike everywhere
// and with no table. So they vectorise without a vector library, and give the
// same bits on every device.
//
// Exp writes x as k ln 2 + r with |r| <= ln 2 / 2, and sums the Taylor series of r.
// Adding a large number rounds to k and leaves it in the low bits. 2^k is applied in
// two halves, so that overflow and subnormals come out right.
//
// Log writes x as 2^k (1+f) with 1+f between the roots of 1/2 and 2. With
// s = f/(2+f), ln(1+f) = 2 atanh s = f - s(f - R), where R = 2s²/3 + 2s⁴/5 + ...

// format describes a float type for the series.
type format struct {
	mantissa, bias int
	// Outside these arguments, exp is 0 or infinite.
	expMin, expMax float64
	// The terms after which each series errs by under a tenth of an ulp.
	expTerms, logTerms int
	// ln2High is ln 2 with so few bits that its product with any exponent is exact.
	ln2High, ln2Low float64
}

var formats = map[Type]format{
	Float32: {23, 127, -105, 89, 7, 4, 0x1.62ep-1, math.Ln2 - 0x1.62ep-1},
	Float64: {52, 1023, -746, 710, 13, 10, 0x1.62e42fefp-1, math.Ln2 - 0x1.62e42fefp-1},
}

// FillSeries puts the constants of Exp and Log for a type into a language's text for
// them. literal spells a number, and multiplyAdd is the format of a*b + c.
func FillSeries(text string, t Type, literal func(*Const) string, multiplyAdd string) string {
	f, bits := formats[t], map[Type]Type{Float32: Uint32, Float64: Uint64}[t]
	float := func(v float64) string { return literal(FloatConst(t, v)) }
	bitsOf := func(v float64) string { return literal(&Const{bits, FloatConst(t, v).Bits}) }
	horner := func(x string, from, to int, coef func(n float64) float64) string {
		sum := float(coef(float64(to)))
		for n := to - 1; n >= from; n-- {
			sum = fmt.Sprintf(multiplyAdd, x, sum, float(coef(float64(n))))
		}
		return sum
	}
	rounder := math.Ldexp(1.5, f.mantissa)
	return strings.NewReplacer(
		"$EXPSERIES", horner("r", 2, f.expTerms, func(n float64) float64 { return 1 / math.Gamma(n+1) }),
		"$LOGSERIES", horner("z", 1, f.logTerms, func(n float64) float64 { return 2 / (2*n + 1) }),
		"$GREATEST", float(f.expMax), "$LEAST", float(f.expMin), "$LOG2E", float(math.Log2E),
		"$ROUNDER", float(rounder), "$ZEROEXP", bitsOf(rounder), "$ROOT", bitsOf(math.Sqrt2/2),
		"$NORMAL", float(math.Ldexp(1, 1-f.bias)), "$SCALE", float(math.Ldexp(1, f.mantissa)), // from which on floats are 1 apart
		"$ONE", float(1), "$LN2HIGH", float(f.ln2High), "$LN2LOW", float(f.ln2Low),
		"$MANTISSA", fmt.Sprint(f.mantissa), "$EXPBIAS", fmt.Sprint(f.bias),
	).Replace(text)
}
