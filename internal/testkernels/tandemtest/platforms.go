package tandemtest

import (
	"math"
	"strconv"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
)

// PlatformOf parses a platform file.
func PlatformOf(t testing.TB, text string) *tandem.Platform {
	t.Helper()
	p, err := tandem.ParsePlatform("p.yaml", []byte(text))
	Must(t, err)
	return p
}

// Simulate simulates a step that must succeed.
func Simulate(t testing.TB, p *tandem.Platform, s tandem.Step, options ...tandem.Option) *tandem.Result {
	t.Helper()
	r, err := p.Simulate(t.Context(), s, options...)
	Must(t, err)
	return r
}

// WriteSketch writes its first array and reads the rest.
func WriteSketch(name string, arrays ...array.Any) tandem.Step {
	params, args := make([]tandem.Param, len(arrays)), make([]tandem.Arg, len(arrays))
	for i, a := range arrays {
		params[i], args[i] = tandem.Param{Name: strconv.Itoa(i), Written: i == 0}, tandem.ArrayArg(a)
	}
	return tandem.Sketch(name, params...).Call(args...)
}

// CholeskySketch returns the task graph of a tiled Cholesky factorisation.
func CholeskySketch(tiles int) tandem.Step {
	a := array.New[float32](960*tiles, 960*tiles).Tiled(960, 960)
	return tandem.For(0, tiles, func(k int) tandem.Step {
		return tandem.Seq(WriteSketch("potrf", a.Tile(k, k)).Priority(2*tiles-2*k),
			tandem.For(k+1, tiles, func(m int) tandem.Step {
				return WriteSketch("trsm", a.Tile(m, k), a.Tile(k, k)).Priority(2*tiles - 2*k - m)
			}),
			tandem.For(k+1, tiles, func(n int) tandem.Step {
				return tandem.Seq(WriteSketch("syrk", a.Tile(n, n), a.Tile(n, k)).Priority(2*tiles-2*k-n),
					tandem.For(n+1, tiles, func(m int) tandem.Step {
						return WriteSketch("gemm", a.Tile(m, n), a.Tile(m, k), a.Tile(n, k)).Priority(2*tiles - 2*k - m - n)
					}))
			}))
	})
}

// Mirage returns the bundled platform of that name.
func Mirage(t testing.TB) *tandem.Platform {
	p, err := tandem.LoadPlatform("mirage")
	Must(t, err)
	return p
}

// Million is the length of the arrays whose copies take round times.
const Million = 1_000_000

// Pair is one CPU worker and some GPUs, with no overheads. An array of a million
// elements takes 0.1 s to copy at 40MB/s.
func Pair(t *testing.T, gpu, costs string) *tandem.Platform {
	return PlatformOf(t, "cpu: {workers: 1}\noverhead: {task: 0, wake: 0}\ngpus: [{units: 4, group: 64, "+gpu+"}]\ncosts: {"+costs+"}")
}

// SlowLink copies a million int32 values in 0.1 s.
const SlowLink = "to_gpu: 40MB/s, to_host: 40MB/s"

// Near reports whether got is within 1% of want.
func Near(got, want float64) bool { return math.Abs(got-want) <= 0.01*math.Abs(want) }
