package corpus

import (
	"math"
	"math/bits"

	"github.com/tandemrt/tandem/array"
)

// Each kernel here writes one row of results for each operation.

//tandem:kernel
func signedBytes(i int, out array.Grid[int8], x, y []int8) {
	a, b := x[i], y[i]
	out.Set(0, i, (a+b)/3-a*b>>1)
	out.Set(1, i, -a^(a&^b)|^b&5)
	out.Set(2, i, a<<(b&15)+a>>uint8(b))
	out.Set(3, i, min(a, b, 7)-max(a, -100)%-7+a/-1)
	if b != 0 {
		out.Set(4, i, a/b+a%b)
	}
}

//tandem:kernel
func unsignedShorts(i int, out array.Grid[uint16], x, y []uint16) {
	a, b := x[i], y[i]
	out.Set(0, i, a*b/3+(a-b)>>2)
	out.Set(1, i, -a>>1+^b/5)
	out.Set(2, i, a<<b|a<<15>>(b%20))
	out.Set(3, i, a/(b|1)+a%(b|1))
	out.Set(4, i, bits.RotateLeft16(a, int(int16(b)))+uint16(bits.LeadingZeros16(a)<<8+bits.TrailingZeros16(b)))
}

//tandem:kernel
func signedWords(i int, out array.Grid[int32], x, y []int32) {
	a, b := x[i], y[i]
	out.Set(0, i, a*b+a-math.MinInt32)
	out.Set(1, i, a<<(b&63)^a>>(b&63)^1<<uint32(b))
	if a+1 > a && -b != b {
		out.Set(2, i, 1)
	}
	if b != 0 {
		out.Set(3, i, a/b)
		out.Set(4, i, a%b)
	}
}

//tandem:kernel
func longs(i int, out array.Grid[int64], x []int, y []uint) {
	a, b := x[i], y[i]
	out.Set(0, i, int64(a*int(b)-math.MinInt64+a>>b+a<<(b&127)))
	out.Set(1, i, int64(b/3+b%(uint(a)|1)+b>>63+math.MaxUint64*b))
	if d := int(b); d != 0 {
		out.Set(2, i, int64(a/d^a%d))
	}
	out.Set(3, i, int64(int8(a))+int64(uint16(a))+int64(int32(b))+int64(uint64(uint32(a))))
	out.Set(4, i, int64(bits.OnesCount(b)+bits.Len64(uint64(a))<<8+bits.TrailingZeros(b)<<16+bits.LeadingZeros32(uint32(b))<<24)^
		int64(bits.RotateLeft(b, a)))
}

//tandem:kernel
func singles(i int, out array.Grid[float32], x, y []float32) {
	a, b := x[i], y[i]
	out.Set(0, i, float32(a*b)+a/b-0.1)
	out.Set(1, i, min(a, b))
	out.Set(2, i, max(-a, b))
	out.Set(3, i, float32(math.Min(float64(a), float64(b))))
	out.Set(4, i, float32(math.Max(float64(a), 0)))
	out.Set(5, i, float32(math.Floor(float64(a)))+float32(math.Round(float64(b))))
	out.Set(6, i, float32(math.Copysign(float64(sqrt(a)), float64(b))))
	out.Set(7, i, math.Float32frombits(math.Float32bits(a)&^0xff))
	if math.IsNaN(float64(a)) || math.IsInf(float64(b), -1) || a >= b {
		out.Set(8, i, float32(math.Inf(-1)))
	}
}

//tandem:kernel
func doubles(i int, out array.Grid[float64], x, y []float64) {
	a, b := x[i], y[i]
	out.Set(0, i, float64(a*b)-math.Sqrt(a)/b+math.Pi)
	out.Set(1, i, min(a, b, 2))
	out.Set(2, i, math.Max(a, b))
	out.Set(3, i, math.Ceil(a)-math.Trunc(b))
	out.Set(4, i, math.RoundToEven(a))
	out.Set(5, i, math.Mod(a, b))
	out.Set(6, i, math.FMA(a, b, -1))
	out.Set(7, i, float64(float32(math.Sqrt(math.Abs(a)+float64(float32(b))))))
	if a == a && math.Signbit(a) != math.IsInf(b, 0) { //nolint:staticcheck // a NaN is not equal to itself
		out.Set(8, i, math.NaN())
	}
}

//tandem:kernel
func toFloats(i int, out array.Grid[float32], x []int, y []uint) {
	out.Set(0, i, float32(x[i]))
	out.Set(1, i, float32(y[i]))
	out.Set(2, i, float32(int32(x[i]))+float32(uint8(y[i])))
	out.Set(3, i, float32(uint32(y[i])))
}

//tandem:kernel
func toIntegers(i int, out array.Grid[int64], x []float32, y []float64) {
	out.Set(0, i, int64(int8(x[i])))
	out.Set(1, i, int64(int32(x[i])))
	out.Set(2, i, int64(x[i]))
	out.Set(3, i, int64(uint64(x[i])))
	out.Set(4, i, int64(uint16(y[i])))
	out.Set(5, i, int64(uint32(y[i])))
	out.Set(6, i, int64(int(y[i])))
}

//tandem:kernel
func scalars(i int, out []float64, flag bool, a int8, b uint16, c int32, d uint64, e float32, f float64) {
	if a++; flag {
		i, out[i] = 0, float64(a)+float64(b)+float64(c)+float64(d)+float64(e)+f
	}
	_ = i
}

//tandem:kernel
func expLog32(i int, exp, log, x []float32) {
	exp[i], log[i] = float32(math.Exp(float64(x[i]))), float32(math.Log(float64(x[i])))
}

//tandem:kernel
func expLog64(i int, exp, log, x []float64) { exp[i], log[i] = math.Exp(x[i]), math.Log(x[i]) }

//tandem:kernel
func library32(i int, out array.Grid[float32], x []float32) {
	a := x[i]
	out.Set(0, i, float32(math.Sin(float64(a))))
	out.Set(1, i, float32(math.Cos(float64(a))))
	out.Set(2, i, float32(math.Tanh(float64(a))))
	out.Set(3, i, float32(math.Pow(float64(a), 2.5)))
	out.Set(4, i, float32(math.Atan2(float64(a), -1)))
	out.Set(5, i, float32(math.Erf(float64(a))))
}

//tandem:kernel
func library64(i int, out array.Grid[float64], x []float64) {
	a := x[i]
	for row := range out.Rows() {
		out.Set(row, i, libraryFunction(row, a))
	}
}

func libraryFunction(which int, a float64) float64 {
	switch which {
	case 0:
		return math.Sin(a) + math.Cos(a) + math.Tan(a)
	case 1:
		return math.Asin(a) + 2*math.Acos(a) + math.Atan(a) + math.Atan2(a, 2)
	case 2:
		return math.Sinh(a) + math.Cosh(a) + math.Tanh(a)
	case 3:
		return math.Asinh(a) + math.Acosh(2+a) + math.Atanh(a)
	case 4:
		return math.Exp2(a) + math.Expm1(a) + math.Pow(a, 0.3)
	case 5:
		return math.Log2(2+a) + math.Log10(2+a) + math.Log1p(a)
	}
	return math.Cbrt(a) + math.Hypot(a, 3) + math.Erf(a) + 2*math.Erfc(a)
}
