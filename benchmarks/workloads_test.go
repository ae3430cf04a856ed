package benchmarks

import (
	"math/rand/v2"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/apps/blackscholes"
	"github.com/tandemrt/tandem/apps/heat"
	"github.com/tandemrt/tandem/apps/nbody"
	"github.com/tandemrt/tandem/apps/saxpy"
	"github.com/tandemrt/tandem/array"
)

// workload is one job as a step and as a plain loop, each with its own data.
type workload struct {
	step   tandem.Step
	arrays []*array.Array[float32]
	loops  []func()
	// units counts options, pairs or cells.
	units int
}

// vectors returns random elements twice: as arrays, and as slices for the loop.
func (w *workload) vectors(count int, lo, hi float32, shape ...int) (arrays []*array.Array[float32], plain [][]float32) {
	r := rand.New(rand.NewPCG(uint64(len(w.arrays)), 0))
	for range count {
		elems := make([]float32, array.New[float32](shape...).Len())
		for i := range elems {
			elems[i] = lo + (hi-lo)*r.Float32()
		}
		arrays, plain = append(arrays, array.Own(append([]float32(nil), elems...), shape...)), append(plain, elems)
	}
	w.arrays = append(w.arrays, arrays...)
	return arrays, plain
}

func saxpyWork(n int) *workload {
	w := &workload{units: n}
	a, _ := w.vectors(2, 0, 1, n)
	w.step = tandem.Seq(saxpy.Saxpy(a[0], a[1], 2), tandem.Sync(a[0]))
	return w
}

func blackScholesWork(n int) *workload {
	w := &workload{units: n}
	spot, s := w.vectors(1, 5, 30, n)
	strike, k := w.vectors(1, 1, 100, n)
	years, t := w.vectors(1, 0.25, 10, n)
	out, o := w.vectors(2, 0, 1, n)
	w.step = tandem.Seq(blackscholes.Price(out[0], out[1], spot[0], strike[0], years[0], 0.02, 0.3), tandem.Sync(out[0], out[1]))
	w.loops = []func(){func() { blackScholesLoop(o[0], o[1], s[0], k[0], t[0], 0.02, 0.3) }}
	return w
}

// nbodyWork takes two steps.
func nbodyWork(n int) *workload {
	w := &workload{units: 2 * n * n}
	a, p := w.vectors(9, -1, 1, n)
	mass, m := w.vectors(1, 0.5/float32(n), 1.5/float32(n), n)
	w.step = tandem.Seq(
		nbody.Advance(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], mass[0], 0.01, 0.1),
		nbody.Advance(a[6], a[7], a[8], a[3], a[4], a[5], a[0], a[1], a[2], mass[0], 0.01, 0.1),
		tandem.Sync(a[3], a[4], a[5], a[6], a[7], a[8]))
	w.loops = []func(){func() {
		nbodyLoop(p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7], p[8], m[0], 0.01, 0.1)
		nbodyLoop(p[6], p[7], p[8], p[3], p[4], p[5], p[0], p[1], p[2], m[0], 0.01, 0.1)
	}}
	return w
}

func heatWork(n, rounds int) *workload {
	w := &workload{units: rounds * n * n}
	a, p := w.vectors(2, 0, 1, n, n)
	w.step = tandem.Seq(tandem.Repeat(rounds/2, heat.Heat(a[1], a[0]), heat.Heat(a[0], a[1])), tandem.Sync(a[0]))
	for _, loop := range []func(dst, src []float32, n int){heatLoop, heatRowsLoop} {
		w.loops = append(w.loops, func() {
			for range rounds / 2 {
				loop(p[1], p[0], n)
				loop(p[0], p[1], n)
			}
		})
	}
	return w
}

type namedWork struct {
	name string
	make func() *workload
}
