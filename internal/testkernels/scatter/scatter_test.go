package scatter

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, options ...tandem.Option) *tandem.Runtime {
	rt, err := tandem.Open(append([]tandem.Option{tandem.Home(testenv.CacheDir(t)), tandem.CPUs(4), tandem.Devices("none")}, options...)...)
	must(t, err)
	t.Cleanup(func() { must(t, rt.Close()) })
	return rt
}

// trial is a step, and the check of its results against as many rounds of the Go loop.
type trial struct {
	step  tandem.Step
	check func(t *testing.T, rounds int)
}

func holds[T comparable](t *testing.T, a *array.Array[T], want []T) {
	t.Helper()
	got, err := a.Read(t.Context())
	must(t, err)
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("element %d is %v, want %v", i, got[i], want[i])
		}
	}
}

// into returns the trial of a kernel with one output, which starts with a value that is no identity.
func into[T comparable](n int, start T, step func(*array.Array[T]) tandem.Step, loop func([]T)) trial {
	want := slices.Repeat([]T{start}, n)
	a := array.From(slices.Clone(want))
	return trial{step(a), func(t *testing.T, rounds int) {
		for range rounds {
			loop(want)
		}
		holds(t, a, want)
	}}
}

func surveyTrial(cell []int32, n int) trial {
	const cols = 8
	rows := len(cell) / cols
	low, high, stats, total := make([]int32, 2*n), make([]float64, n), make([]moments, n), []int64{5}
	Low, High, Stats, Total := array.New[int32](n, 2), array.New[float64](n), array.New[moments](n), array.From([]int64{5})
	return trial{Survey(array.From(cell).Reshape(rows, cols), Low, High, Stats, Total), func(t *testing.T, rounds int) {
		for k := range rounds * len(cell) {
			survey(k/cols%rows, k%cols, array.NewGrid(cell, rows, cols, cols), array.NewGrid(low, n, 2, 2), high, stats, total)
		}
		holds(t, Low, low)
		holds(t, High, high)
		holds(t, Stats, stats)
		holds(t, Total, total)
	}}
}

// trials scatter into n elements. All their sums are exact, so no order changes them.
var trials = map[string]func(cell []int32, n int) trial{
	"reduce": func(cell []int32, n int) trial {
		return into(n, 3, func(a *array.Array[float32]) tandem.Step { return Deposit(array.From(cell), a) }, func(a []float32) { DepositLoop(cell, a) })
	},
	"atomic": func(cell []int32, n int) trial {
		return into(n, 3, func(a *array.Array[float32]) tandem.Step { return DepositAtomically(array.From(cell), a) }, func(a []float32) { DepositLoop(cell, a) })
	},
	"own operator": func(cell []int32, n int) trial {
		return into(n, Hit{50, -1}, func(a *array.Array[Hit]) tandem.Step { return DepthTest(array.From(cell), a) }, func(a []Hit) { DepthTestLoop(cell, a) })
	},
	"one element": func(cell []int32, n int) trial {
		return into(n, 3, func(a *array.Array[int64]) tandem.Step { return Record(array.From(cell), a, n/2) }, func(a []int64) {
			for i := range cell {
				record(i, cell, a, n/2)
			}
		})
	},
	"several": surveyTrial,
}

// cells sends half of the items to a few elements, at which the workers are sure to meet.
func cells(r *rand.Rand, items, n int) []int32 {
	cell := make([]int32, items)
	for i := range cell {
		if cell[i] = r.Int32N(int32(n)); r.IntN(2) == 0 {
			cell[i] %= 5
		}
	}
	return cell
}

func TestScattersEqualTheirGoLoops(t *testing.T) {
	compiled := func(options ...tandem.Option) func(*testing.T) []tandem.Option {
		return func(t *testing.T) []tandem.Option {
			testenv.Compiler(t)
			return options
		}
	}
	for name, c := range map[string]struct {
		options func(*testing.T) []tandem.Option
		place   func(tandem.Step) tandem.Step
	}{
		"one worker":   {options: compiled(tandem.CPUs(1))},
		"four workers": {options: compiled()},
		"Go loops":     {options: func(*testing.T) []tandem.Option { return []tandem.Option{tandem.Compiler("none")} }},
		"split":        {compiled(tandem.Use(devicetest.New(devicetest.Config{}))), func(s tandem.Step) tandem.Step { return s.Split(0.3) }},
		"scheduled":    {compiled(tandem.Use(devicetest.New(devicetest.Config{}))), func(s tandem.Step) tandem.Step { return s.Strategy(tandem.DPPerf) }},
		"accelerator":  {compiled(tandem.Use(devicetest.New(devicetest.Config{}))), func(s tandem.Step) tandem.Step { return s.On("test:0") }},
	} {
		t.Run(name, func(t *testing.T) {
			rt, r := open(t, c.options(t)...), rand.New(rand.NewPCG(1, 2))
			for _, kernel := range slices.Sorted(maps.Keys(trials)) {
				// From far more elements than items, to far more items than elements.
				for _, size := range [][2]int{{40_000, 200_000}, {60_000, 30_000}, {120_000, 12_000}, {8_000, 50}} {
					items, n := size[0]+8*r.IntN(100), size[1]+r.IntN(100)
					t.Run(fmt.Sprint(kernel, " ", items, " into ", n), func(t *testing.T) {
						const rounds = 2
						trial := trials[kernel](cells(r, items, n), n)
						step := tandem.Repeat(rounds, trial.step)
						if c.place != nil {
							step = c.place(step)
						}
						must(t, rt.Run(t.Context(), step))
						trial.check(t, rounds)
					})
				}
			}
		})
	}
}

func TestAFaultSpoilsTheArrayAndLeavesNoLockHeld(t *testing.T) {
	testenv.Compiler(t)
	const n = 1 << 19
	rt, cell := open(t), cells(rand.New(rand.NewPCG(3, 4)), 100_000, n)
	bad, rho := slices.Clone(cell), array.New[float32](n)
	bad[70_000] = n + 7
	err := rt.Run(t.Context(), Deposit(array.From(bad), rho))
	if fault, ok := errors.AsType[*devices.Fault](err); !ok || fault.Index != n+7 || !strings.Contains(err.Error(), "rho") {
		t.Errorf("got %v, want the index out of range", err)
	}
	if _, err := rho.Read(t.Context()); err == nil {
		t.Error("the array can be read after the fault")
	}
	trial := trials["reduce"](cell, n)
	must(t, rt.Run(t.Context(), trial.step))
	trial.check(t, 1)
}

func TestAScatterStreamsItsInputThroughALimitedHost(t *testing.T) {
	testenv.Compiler(t)
	const n = 1 << 20
	rt := open(t, tandem.HostMemory(6<<20), tandem.Spill(t.TempDir()))
	cell, want := cells(rand.New(rand.NewPCG(9, 10)), 600_000, n), make([]float32, n)
	paged, rho := array.New[int32](len(cell)), array.New[float32](n)
	must(t, rt.Run(t.Context(), tandem.Seq(tandem.Fill(paged, 0), tandem.Fill(rho, 0))))
	must(t, paged.Write(t.Context(), cell))
	must(t, rt.Run(t.Context(), Deposit(paged, rho)))
	DepositLoop(cell, want)
	holds(t, rho, want)
}

// An app file gives records as numbers, and a fold must not cut through one.
func TestRecordsOfNumbersAreFoldedWhole(t *testing.T) {
	testenv.Compiler(t)
	pkg, err := tandem.ParseKernels(tandem.SourceFile{Name: "k.go", Text: `package p
type entry struct{ key, a, b int32 }
func larger(x, y entry) entry { if y.key > x.key { return y }; return x }
func none() entry { return entry{-1, 0, 0} }
//tandem:kernel
//tandem:reduce best: larger from none
func k(i, j int, best []entry) { best[i] = larger(best[i], entry{int32(j), int32(i), int32(-j)}) }`})
	must(t, err)
	k, err := pkg.Kernel("k")
	must(t, err)
	const rows, cols = 3000, 2000
	best, want := array.New[int32](rows, 3), []int32(nil)
	for i := range int32(rows) {
		want = append(want, cols-1, i, 1-cols)
	}
	must(t, open(t).Run(t.Context(), k.Call(tandem.ArrayArg(best)).Over(rows, cols)))
	holds(t, best, want)
}

// A part that an accelerator would have run in place moves to the CPU's workers.
func TestAScatterSurvivesItsDevice(t *testing.T) {
	for _, n := range []int{10_000, 400_000} {
		failing := devicetest.New(devicetest.Config{Fail: func(op devicetest.Op, _ int) error {
			if op == devicetest.Run {
				return devices.ErrFailed
			}
			return nil
		}})
		trial := trials["reduce"](cells(rand.New(rand.NewPCG(5, 6)), 200_000, n), n)
		must(t, open(t, tandem.Use(failing), tandem.Compiler("none")).Run(t.Context(), trial.step.Split(1)))
		trial.check(t, 1)
	}
}

// A sparse scatter needs no copy, and a dense one on two workers needs one for all its calls.
func TestALoopOfScattersAllocatesFewCopies(t *testing.T) {
	testenv.Compiler(t)
	for _, c := range []struct{ items, n, tooMany int }{{100_000, 1 << 23, 1}, {2 << 20, 1 << 19, 4}} {
		rt, rho := open(t, tandem.CPUs(2)), array.From(make([]float32, c.n))
		step := Deposit(array.From(cells(rand.New(rand.NewPCG(7, 8)), c.items, c.n)), rho)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		must(t, rt.Run(t.Context(), tandem.Repeat(10, step)))
		if runtime.ReadMemStats(&after); int(after.TotalAlloc-before.TotalAlloc) >= c.tooMany*4*c.n {
			t.Errorf("%d items allocated %d bytes for an array of %d", c.items, after.TotalAlloc-before.TotalAlloc, 4*c.n)
		}
	}
}
