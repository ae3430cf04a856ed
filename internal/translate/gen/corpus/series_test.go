package corpus

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/tandemrt/tandem/internal/testenv"
)

// seriesBound is the error of Exp and Log, in ulp, that the manual states.
const seriesBound = 1.5

func seriesInputs(n int, expLimit float64, anyFloat func(*rand.Rand) float64) []float64 {
	x := append([]float64{88.72283, 88.72284, -103.9, -104, 709.78, 709.79, -745.1, -745.2, math.MaxFloat32, math.MaxFloat64}, edgeFloats...)
	random := rand.New(rand.NewPCG(1, 2))
	for len(x) < n {
		near := 2*random.Float64() - 1
		x = append(x, anyFloat(random), near*expLimit, 1+near, 1+near/1000)
	}
	return x
}

func seriesSample[T float32 | float64](name string, inputs []float64) sample {
	x := make([]T, len(inputs))
	for i, v := range inputs {
		x[i] = T(v)
	}
	s := sampleNamed(name)
	s.over, s.args = []int{len(x)}, []any{output[T](len(x)), output[T](len(x)), shaped(x)}
	return s
}

func seriesSamples() []sample {
	return []sample{
		seriesSample[float32]("expLog32", seriesInputs(200_000, 105, func(r *rand.Rand) float64 { return float64(math.Float32frombits(r.Uint32() >> (1 + 8*r.IntN(2)))) })),
		seriesSample[float64]("expLog64", seriesInputs(4000, 746, func(r *rand.Rand) float64 { return math.Float64frombits(r.Uint64() >> (1 + 11*r.IntN(2))) })),
	}
}

func precise(x float64) *big.Float { return big.NewFloat(x).SetPrec(128) }

// preciseExp sums the series of x/1024, and squares the sum ten times.
func preciseExp(x float64) *big.Float {
	sum, term, small := precise(1), precise(1), precise(x/1024)
	for n := 1.0; n < 32; n++ {
		sum.Add(sum, term.Quo(term.Mul(term, small), precise(n)))
	}
	for range 10 {
		sum.Mul(sum, sum)
	}
	return sum
}

// seriesErrors returns how far results are from the true exp and log, in their
// ulp. Go's own functions are good enough to judge float32, but not float64.
func seriesErrors(x, exp, log float64, single bool) (expError, logError float64) {
	mantissa, least, round := 53, -1074, func(v float64) float64 { return v }
	if single {
		mantissa, least, round = 24, -149, func(v float64) float64 { return float64(float32(v)) }
	}
	inUlp := func(off *big.Float, result float64) float64 {
		_, exponent := math.Frexp(result)
		if result == 0 {
			exponent = least
		}
		ulps, _ := off.SetMantExp(off, -max(exponent-mantissa, least)).Float64()
		return math.Abs(ulps)
	}
	exactly := func(got, want float64) float64 {
		if got == want || math.IsNaN(got) && math.IsNaN(want) {
			return 0
		}
		return math.Inf(1)
	}
	ordinary := func(v float64) bool { return v-v == 0 } //nolint:staticcheck // false for a NaN or an infinity
	switch {
	case !(math.Abs(x) < 750):
		expError = exactly(exp, round(math.Exp(x)))
	case single && ordinary(exp):
		expError = inUlp(precise(exp-math.Exp(x)), exp)
	case ordinary(exp):
		expError = inUlp(new(big.Float).Sub(precise(exp), preciseExp(x)), exp)
	default:
		want, _ := preciseExp(x).Float64()
		expError = exactly(exp, round(want))
	}
	switch {
	case !ordinary(log) || !ordinary(x) || x <= 0:
		logError = exactly(log, math.Log(x))
	case single:
		logError = inUlp(precise(log-math.Log(x)), log)
	default: // to first order, log - ln x is e^log/x - 1
		ratio := new(big.Float).Quo(preciseExp(log), precise(x))
		logError = inUlp(ratio.Sub(ratio, precise(1)), log)
	}
	return expError, logError
}

func TestExpAndLogAreAccurate(t *testing.T) {
	testenv.Compiler(t)
	on := compiler(t, "")
	t.Run("exact", on.checkSeries)
	on.pkg = loaded(t, relaxedSource)
	t.Run("relaxed", on.checkSeries)
}

func (on target) checkSeries(t *testing.T) {
	for _, s := range seriesSamples() {
		got, err := on.run(t, s, 1)
		if err != nil {
			t.Fatal(err)
		}
		var worstExp, worstLog float64
		for i := range s.over[0] {
			at := func(arg int) float64 { return got[arg].(tensor).elems.Index(i).Float() }
			expError, logError := seriesErrors(at(2), at(0), at(1), s.name == "expLog32")
			if !(expError <= seriesBound && logError <= seriesBound) {
				t.Fatalf("%s(%g) = %g, %g: off by %.2f and %.2f ulp", s.name, at(2), at(0), at(1), expError, logError)
			}
			worstExp, worstLog = max(worstExp, expError), max(worstLog, logError)
		}
		t.Logf("%s: at worst %.2f and %.2f ulp", s.name, worstExp, worstLog)
	}
}

func TestExpAndLogAreTheSameEverywhere(t *testing.T) {
	testenv.Compiler(t)
	for _, other := range []target{goLoop(t), openCL(t, testenv.OpenCL(t))} {
		if !other.device.Info().ExactFloat32 {
			t.Skip("the device does not round float32 division correctly, or flushes subnormal numbers")
		}
		for _, s := range seriesSamples() {
			want, err := compiler(t, "").run(t, s, 1)
			must(t, err)
			got, err := other.run(t, s, 1)
			must(t, err)
			compare(t, got, want, 0)
		}
	}
}
