package scatter

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/internal/testenv"
	"github.com/tandemrt/tandem/internal/testkernels/tandemtest"
	"github.com/tandemrt/tandem/linalg"
)

// sumBound is the manual's bound for float32, as a share of the magnitudes of the terms.
const sumBound = 4e-5

// wantSum holds a result against the exact sum of an old value and so many rounds of some terms.
func wantSum(t *testing.T, what string, got, old float32, rounds int, terms ...float32) {
	t.Helper()
	exact, magnitude := new(big.Float).SetPrec(400).SetFloat64(float64(old)), math.Abs(float64(old))
	for _, term := range terms {
		times := new(big.Float).SetPrec(400).SetInt64(int64(rounds))
		exact.Add(exact, times.Mul(times, big.NewFloat(float64(term))))
		magnitude += float64(rounds) * math.Abs(float64(term))
	}
	if want, _ := exact.Float64(); got != float32(want) && !(math.Abs(float64(got)-want) <= sumBound*magnitude) {
		t.Errorf("%s is %v, but the exact sum is %v", what, got, want)
	}
}

func filled(n int, value float32) *array.Array[float32] {
	return array.From(slices.Repeat([]float32{value}, n))
}

// checkSums has counts at which plain additions would be off by 0.1% or more, or would not move at all.
func checkSums(t *testing.T, rt *tandem.Runtime, place func(tandem.Step) tandem.Step) {
	// The sizes go from a copy in float64 for each launch to updates in place through logs.
	checkSumsOf(t, rt, place, 300_000, 3, 5_000, 1<<19)
}

func checkSumsOf(t *testing.T, rt *tandem.Runtime, place func(tandem.Step) tandem.Step, items int, sizes ...int) {
	inf := float32(math.Inf(1))
	for _, c := range []struct{ old, weight float32 }{{0, 0.1}, {1 << 24, 1}, {0, 1e-42}, {1, inf}} {
		for _, n := range sizes {
			if c.weight < 1e-30 && n > 3 {
				continue // subnormal numbers are slow
			}
			cell, weight := []int32{0, int32(n - 1), 0}, array.From([]float32{c.weight})
			bins, atomic, total, pairs := filled(n, c.old), filled(n, c.old), filled(n, c.old), array.From(slices.Repeat([]pair{{sum: [2]float32{c.old, c.old}}}, n))
			must(t, rt.Run(t.Context(), place(Weigh(array.From(cell), weight, bins, atomic, total, pairs).Over(items))))
			for at, terms := range map[int]int{0: items * 2 / 3, 1: 0, n - 1: items / 3} {
				what, p := fmt.Sprintf("with %v, element %d of %d", c, at, n), tandemtest.Read(t, pairs)[at]
				wantSum(t, what+" of bins", tandemtest.Read(t, bins)[at], c.old, terms, slices.Repeat([]float32{c.weight}, min(terms, 1))...)
				wantSum(t, what+" of atomic", tandemtest.Read(t, atomic)[at], c.old, terms, slices.Repeat([]float32{c.weight}, min(terms, 1))...)
				wantSum(t, what+" of pairs", p.sum[1], c.old, terms/2, slices.Repeat([]float32{c.weight}, min(terms, 1))...)
				if int(p.count) != terms {
					t.Errorf("%s has the count %d, want %d", what, p.count, terms)
				}
			}
			wantSum(t, fmt.Sprintf("with %v, the total in %d", c, n), tandemtest.Read(t, total)[n-1], c.old, items, c.weight)
		}
	}
	weights := []float32{0.1, 0.7}
	for _, shape := range [][2]int{{items, 4}, {4, items}} {
		rows, columns := filled(shape[0], 5), array.New[float32](shape[1], 2).Slice(array.Span(0, shape[1]), array.Span(1, 2))
		must(t, rt.Run(t.Context(), place(Margins(array.From(slices.Clone(weights)), rows, columns).Over(shape[:]...))))
		wantSum(t, fmt.Sprint("a row of ", shape), tandemtest.Read(t, rows)[3], 5, shape[1]/2, weights...)
		wantSum(t, fmt.Sprint("a column of ", shape), tandemtest.Read(t, columns)[3], 0, shape[0]/2, weights...)
	}
	bins, all := filled(2, 0), array.New[extent](1)
	must(t, rt.Run(t.Context(), place(Measure(array.From(slices.Clone(weights)), bins, all).Over(items))))
	wantSum(t, "a bin with an operator of its own", tandemtest.Read(t, bins)[0], 0, items/2, weights[0])
	wantSum(t, "a field with an operator of its own", tandemtest.Read(t, all)[0].sum, 0, items/2, weights...)
	if largest := tandemtest.Read(t, all)[0].largest; largest != weights[1] {
		t.Errorf("the largest term is %v", largest)
	}
	own, total := filled(2, 0), filled(1, 0)
	must(t, rt.Run(t.Context(), place(Series(own, array.From(slices.Clone(weights)), total, items).Over(2))))
	wantSum(t, "an item's own series", tandemtest.Read(t, own)[1], 0, items/2, weights...)
	wantSum(t, "the sum of the series", tandemtest.Read(t, total)[0], 0, items, weights...)
}

func asIs(s tandem.Step) tandem.Step { return s }

func TestLongFloat32SumsKeepTheirBound(t *testing.T) {
	split := func(s tandem.Step) tandem.Step { return s.Split(0.5) }
	for name, check := range map[string]func(*testing.T){
		"Go loops": func(t *testing.T) { checkSums(t, open(t, tandem.Compiler("none")), asIs) },
		"serial":   func(t *testing.T) { checkSums(t, open(t, tandem.Serial(), tandem.CPUs(1)), asIs) },
		"C": func(t *testing.T) {
			testenv.Compiler(t)
			checkSums(t, open(t, tandem.CPUs(1)), asIs)
			checkSums(t, open(t), asIs)
			checkSums(t, open(t, tandem.Use(devicetest.New(devicetest.Config{}))), split)
		},
		"clang": func(t *testing.T) {
			checkSums(t, open(t, tandem.Compiler(testenv.Program(t, "clang", "clang"))), asIs)
		},
		"OpenCL": func(t *testing.T) {
			checkSums(t, open(t, tandem.Devices(testenv.OpenCL(t)), tandem.Compiler("none")), func(s tandem.Step) tandem.Step { return s.Split(1) })
		},
		"OpenCL in place": func(t *testing.T) {
			checkSums(t, tandemtest.Machines[2].Open(t), split)
		},
		"ranks": func(t *testing.T) {
			tandemtest.OnRanks(t, 3, func(t *testing.T, rt *tandem.Runtime) { checkSums(t, rt, asIs) }, tandem.Compiler("none"))
		},
	} {
		t.Run(name, check)
	}
}

// Simulators are slow, but from 2^24 on even a few terms would be lost.
func TestLongFloat32SumsOnCUDAAndOclgrind(t *testing.T) {
	for name, find := range map[string]func(*testing.T) string{"CUDA": testenv.CUDA, "Oclgrind": testenv.Oclgrind} {
		t.Run(name, func(t *testing.T) {
			if id := find(t); id != "" {
				checkSumsOf(t, open(t, tandem.Devices(id), tandem.Compiler("none")), func(s tandem.Step) tandem.Step { return s.On(id) }, 1200, 3)
			}
		})
	}
}

func TestALongDotProductKeepsItsDigits(t *testing.T) {
	const n = 1 << 23
	x, rt := filled(n, 0.3), tandemtest.Open(t, tandemtest.FakeGPUs(t, 1))
	for _, device := range []string{"cpu", "test:0"} {
		sum := filled(1, 0)
		must(t, rt.Run(t.Context(), linalg.Dot(sum, x, x).On(device)))
		wantSum(t, "the product on "+device, tandemtest.Read(t, sum)[0], 0, n, 0.3*0.3)
	}
}

func TestASumOverManyTasksKeepsTheBound(t *testing.T) {
	type args struct{ Sum tandem.InOut[float32] }
	const tasks = 70_000
	add := tandem.NewCodelet("add", func(_ context.Context, a args) error {
		a.Sum.Elements()[0] += 0.1
		return nil
	})
	sum, op := filled(1, 0), tandem.NewOperator("sum", 0, func(a, b float32) float32 { return a + b })
	must(t, open(t, tandem.CPUs(1)).Run(t.Context(), tandem.Repeat(tasks, add.Call(args{tandem.Reduce(sum, op)}))))
	wantSum(t, "the sum", tandemtest.Read(t, sum)[0], 0, tasks, 0.1)
}

func TestLargeLocalArraysRunOrMove(t *testing.T) {
	testenv.Compiler(t)
	id := testenv.OpenCL(t)
	for arrays, fits := range map[int]bool{1: true, 40: false} {
		var names, body string
		for a := range arrays {
			names, body = fmt.Sprint(names, ", t", a), body+fmt.Sprintf("t%d[(i*7)%%32768] = 1\ny[i] += t%[1]d[(i*int(y[i]+7-%[1]d))%%32768]\n", a)
		}
		pkg, err := tandem.ParseKernels(tandem.SourceFile{Name: "k.go", Text: "package p\n//tandem:kernel\nfunc k(i int, y []float64) {\nvar " + names[2:] + " [32768]float64\n" + body + "}"})
		must(t, err)
		k, err := pkg.Kernel("k")
		must(t, err)
		rt, y := open(t, tandem.Devices(id)), array.New[float64](128)
		must(t, rt.Run(t.Context(), k.Call(tandem.ArrayArg(y))))
		holds(t, y, slices.Repeat([]float64{float64(arrays)}, 128))
		if err := rt.Run(t.Context(), k.Call(tandem.ArrayArg(array.New[float64](128))).On(id)); fits {
			must(t, err)
		} else {
			tandemtest.WantError(t, err, "the arrays of a work-item take 10485760 bytes")
		}
	}
}
