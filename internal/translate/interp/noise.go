package interp

import (
	"go/token"
	"math"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// This file makes the errors of a perturbed run. Each stands for one that a device may make.

// Margin is the factor by which the range of some perturbed results must be widened to hold all the right ones.
const Margin = 4

// The errors of single operations, in units of roundoff, which are half an ulp at the least.
const (
	// libraryError serves the 16 ulp of a device's functions, and relaxedError what a relaxed
	// kernel fuses or approximates.
	libraryError, relaxedError = 32, 16
	// sumDrift is the share of its terms' magnitudes by which a sum in any order drifts.
	sumDrift = 160
)

// Roundoff returns the largest relative error of rounding to a float type.
func Roundoff(t ir.Type) float64 {
	if t == ir.Float32 {
		return 0x1p-24
	}
	return 0x1p-53
}

func hash(x uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15 // 2^64 over the golden ratio
	x = (x + odd) * odd
	x = (x ^ x>>32) * odd
	return x ^ x>>29
}

// Error returns a random number of a magnitude from 1/2 to 1. An even seed gives the opposite of the one before.
func Error(seed, key uint64) float64 {
	random := hash(hash((seed+1)/2) + key)
	return math.Copysign(0.5+float64(random>>11)*0x1p-54, 0.5-float64((random^seed)&1))
}

// noise is the random numbers of one work-item.
type noise struct{ seed, state uint64 }

func (n *noise) start(item [3]uint64) { n.state = hash(hash(hash(item[0])+item[1]) + item[2]) }

func (n *noise) next() float64 {
	n.state++
	return Error(n.seed, n.state)
}

// permute returns the work-item that comes at some place in a perturbed order. The first run is the
// reverse of the exact one, and the others also start elsewhere.
func (n *noise) permute(place, count int) int {
	if n.seed%2 == 1 {
		place = count - 1 - place
	}
	return (place + count*int(n.seed/2)/5) % count
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// shifted adds an error to x, unless the error is not finite.
func shifted(x, by float64) float64 {
	if by == 0 || !isFinite(by) {
		return x
	}
	return x + by
}

// blur returns x with a relative error of up to so many roundoffs. A tiny x has that of the least normal number.
func (n *noise) blur(x float64, t ir.Type, roundoffs float64) float64 {
	size := math.Abs(x)
	if t == ir.Float32 && x != 0 {
		size = max(size, 0x1p-126)
	} else if x != 0 {
		size = max(size, 0x1p-1022)
	}
	return shifted(x, n.next()*roundoffs*Roundoff(t)*size)
}

// perturbs notes an operation whose bits are not promised, and reports whether it is to get an error.
func (m *machine) perturbs() bool {
	m.rounding.Matters.Store(true)
	return m.noise.seed != 0
}

// addsTo reports whether e is a variable, plus or minus any terms.
func addsTo(e ir.Expr, v *ir.Var) bool {
	if b, ok := e.(*ir.Binary); ok {
		return (b.Op == token.ADD || b.Op == token.SUB) && addsTo(b.X, v) || b.Op == token.ADD && addsTo(b.Y, v)
	}
	return e == ir.Expr(v)
}

// perturbedBinary compiles an operation on floats with its error, or returns nil if it has none.
func (m *machine) perturbedBinary(dst *uint64, e *ir.Binary, running *ir.Var) *uint64 {
	t, n, relaxed := e.T, &m.noise, m.kernel.Relaxed || m.inOperator
	var f func(x, y float64) float64
	switch sums := e.Op == token.ADD || e.Op == token.SUB; {
	case sums && (m.inOperator || relaxed && m.inLoop && addsTo(e, running)):
		// Rounding at random removes the bias of the one order, and the drift covers cancellation.
		sign, drift := map[token.Token]float64{token.ADD: 1, token.SUB: -1}[e.Op], Error(n.seed, uint64(len(m.code)))*sumDrift*Roundoff(t)
		f = func(x, y float64) float64 {
			sum, lost := twoSum(x, sign*y)
			ulp := f64(of64(sum)&(0x7ff<<52)) * 2 * Roundoff(t)
			dither := n.next()
			return shifted(sum, lost+(dither-math.Copysign(0.5, dither))*ulp+drift*min(math.Abs(x), math.Abs(y)))
		}
	case e.Op == token.MUL && relaxed:
		toBits, toFloat := bitsOf(t), floatOf(t)
		f = func(x, y float64) float64 {
			if product := toFloat(toBits(x * y)); math.FMA(x, y, -product) != 0 { // or fusing changes nothing
				return n.blur(x*y, t, relaxedError)
			}
			return x * y
		}
	case e.Op == token.QUO && (relaxed || t == ir.Float32 && m.rounding.InexactDivision):
		f = func(x, y float64) float64 { return n.blur(x/y, t, relaxedError) }
	}
	if f == nil || !m.perturbs() {
		return nil
	}
	toFloat, toBits := floatOf(t), bitsOf(t)
	return m.apply(dst, m.into(nil, e.X, running), m.into(nil, e.Y, running), func(x, y uint64) uint64 { return toBits(f(toFloat(x), toFloat(y))) })
}

// fromLibrary lists the functions that come from a device's own library.
var fromLibrary = strings.Fields("Exp2 Expm1 Log2 Log10 Log1p Pow Cbrt Hypot Erf Erfc Gamma Atan2 Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh")

// perturbedFunction returns the function of a call, with its error if it has one.
func (m *machine) perturbedFunction(e *ir.Call, f func(x, y float64) float64) func(x, y float64) float64 {
	name, t, n := e.Func.Name, e.T, &m.noise
	inexact := m.rounding.InexactDivision && t == ir.Float32
	switch {
	case slices.Contains(fromLibrary, name) && m.perturbs():
		return func(x, y float64) float64 {
			// Package math has errors too, which amount to rounding the argument in float64.
			result := f(x, y)
			moved := shifted(result, f(n.blur(x, ir.Float64, 2), y)-result)
			return n.blur(moved, t, libraryError)
		}
	case name == "Sqrt" && m.kernel.Relaxed && m.perturbs():
		// A root of a float32 that is computed in float64 may be computed in float32.
		if ir.Narrowed(e.Args[0]) != nil {
			t = ir.Float32
		}
	case (name == "Exp" && m.kernel.Relaxed || name == "Log" && (m.kernel.Relaxed || inexact) || name == "Sqrt" && inexact) && m.perturbs():
	default:
		return f
	}
	return func(x, y float64) float64 { return n.blur(f(x, y), t, relaxedError) }
}
