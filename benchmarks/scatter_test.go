package benchmarks

import (
	"math/rand/v2"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/testkernels/scatter"
)

// scatterWork makes a step and its plain loop, which have arrays of their own.
type scatterWork func() (step tandem.Step, loop func())

func depositWork[T any](items, n int, step func(*array.Array[int32], *array.Array[T]) tandem.Step, loop func([]int32, []T)) scatterWork {
	return func() (tandem.Step, func()) {
		r, cell, out := rand.New(rand.NewPCG(1, 2)), make([]int32, items), make([]T, n)
		for i := range cell {
			cell[i] = r.Int32N(int32(n))
		}
		return step(array.Own(append([]int32(nil), cell...)), array.Own(make([]T, n))), func() { loop(cell, out) }
	}
}

// cloudWork has its particles at random, or else in the order of the grid's cells.
func cloudWork(particles, n int, sorted bool) scatterWork {
	return func() (tandem.Step, func()) {
		r, rho := rand.New(rand.NewPCG(1, 2)), make([]float32, n*n*n)
		var at [3][]float32
		var arrays [3]*array.Array[float32]
		for d, cells := range [...]int{(n - 1) * (n - 1), n - 1, 1} {
			for p := range particles {
				cell := r.IntN(n - 1)
				if sorted {
					cell = p * (n - 1) * (n - 1) * (n - 1) / particles / cells % (n - 1)
				}
				at[d] = append(at[d], float32(cell)+0.99*r.Float32())
			}
			arrays[d] = array.Own(append([]float32(nil), at[d]...))
		}
		return scatter.Cloud(arrays[0], arrays[1], arrays[2], array.Own(make([]float32, len(rho))), n), func() { scatter.CloudLoop(at[0], at[1], at[2], rho, n) }
	}
}

func BenchmarkScattersAgainstAGoLoop(b *testing.B) {
	const calls = 10
	for _, c := range []struct {
		name string
		make scatterWork
	}{
		{"sparse", depositWork(100_000, 1<<24, scatter.Deposit, scatter.DepositLoop)},
		{"sparse-atomic", depositWork(100_000, 1<<24, scatter.DepositAtomically, scatter.DepositLoop)},
		{"large", depositWork(4<<20, 1<<24, scatter.Deposit, scatter.DepositLoop)},
		{"dense-atomic", depositWork(4<<20, 1<<20, scatter.DepositAtomically, scatter.DepositLoop)},
		{"cloud-in-cell", cloudWork(4<<20, 128, false)},
		{"cloud-in-cell-sorted", cloudWork(4<<20, 128, true)},
		{"histogram", depositWork(4<<20, 256, scatter.Deposit, scatter.DepositLoop)},
		{"own-operator", depositWork(2<<20, 1<<20, scatter.DepthTest, scatter.DepthTestLoop)},
	} {
		b.Run(c.name, func(b *testing.B) {
			on := func(workers int) contender {
				step, _ := c.make()
				return running(b, openCompiled(b, tandem.CPUs(workers)), tandem.Repeat(calls, step))
			}
			_, loop := c.make()
			all := inTurn(b, timed(func() {
				for range calls {
					loop()
				}
			}), on(1), on(2))
			all.report(b, "loop-ms", func(t []float64) float64 { return t[0] * 1e3 / calls })
			all.report(b, "one-worker-speedup", func(t []float64) float64 { return t[0] / t[1] })
			all.report(b, "two-worker-speedup", func(t []float64) float64 { return t[0] / t[2] })
		})
	}
}
