package ir

import "math"

// InGo returns the Go function that computes f for results of a type. Exp and Log are those of series.go.
func (f *Func) InGo(t Type) any {
	switch {
	case f.Name == "Exp" && t == Float32:
		return newSeries(t, func(x float32) uint64 { return uint64(math.Float32bits(x)) }, func(b uint64) float32 { return math.Float32frombits(uint32(b)) }).exp
	case f.Name == "Log" && t == Float32:
		return newSeries(t, func(x float32) uint64 { return uint64(math.Float32bits(x)) }, func(b uint64) float32 { return math.Float32frombits(uint32(b)) }).log
	case f.Name == "Exp":
		return newSeries(t, math.Float64bits, math.Float64frombits).exp
	case f.Name == "Log":
		return newSeries(t, math.Float64bits, math.Float64frombits).log
	}
	return f.inGo.Interface()
}

// series computes in F. Each product is converted, so that Go does not fuse it.
type series[F float32 | float64] struct {
	format
	bits       func(F) uint64
	from       func(uint64) F
	exps, logs []F // the coefficients, the highest first
}

func newSeries[F float32 | float64](t Type, bits func(F) uint64, from func(uint64) F) *series[F] {
	s := &series[F]{format: formats[t], bits: bits, from: from}
	for n := s.expTerms; n >= 2; n-- {
		s.exps = append(s.exps, F(1/math.Gamma(float64(n+1))))
	}
	for n := s.logTerms; n >= 1; n-- {
		s.logs = append(s.logs, F(2/float64(2*n+1)))
	}
	return s
}

//nolint:unconvert // the conversions keep Go from fusing
func horner[F float32 | float64](x F, coefficients []F) F {
	sum := coefficients[0]
	for _, c := range coefficients[1:] {
		sum = c + F(x*sum)
	}
	return sum
}

//nolint:unconvert // the conversions keep Go from fusing
func (s *series[F]) exp(argument float64) float64 {
	x, rounder := min(max(F(argument), F(s.expMin)), F(s.expMax)), F(uint64(3)<<(s.mantissa-1))
	rounded := F(x*math.Log2E) + rounder
	k := rounded - rounder
	r := (x - F(k*F(s.ln2High))) - F(k*F(s.ln2Low))
	y := 1 + (r + F(r*r*horner(r, s.exps)))
	e := s.bits(rounded) - s.bits(rounder) + uint64(2*s.bias)
	return float64(y * s.from(e>>1<<s.mantissa) * s.from((e-e>>1)<<s.mantissa))
}

//nolint:unconvert // the conversions keep Go from fusing
func (s *series[F]) log(argument float64) float64 {
	x, bias := F(argument), F(s.bias)
	if x <= 0 || math.IsNaN(argument) || math.IsInf(argument, 1) {
		return math.Log(argument)
	}
	if x < s.from(1<<s.mantissa) {
		x, bias = x*F(uint64(1)<<s.mantissa), bias+F(s.mantissa)
	}
	root := s.bits(math.Sqrt2 / 2)
	u := s.bits(x) + (s.bits(1) - root)
	e := u >> s.mantissa
	k, f := F(e)-bias, s.from(u-e<<s.mantissa+root)-1
	q := f / (2 + f)
	z := q * q
	return float64(F(k*F(s.ln2High)) + (f - (F(q*(f-F(z*horner(z, s.logs)))) - F(k*F(s.ln2Low)))))
}
