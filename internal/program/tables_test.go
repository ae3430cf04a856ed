package program_test

import (
	"context"
	"slices"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/internal/testenv"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

const torusKernels = `package torus

import "github.com/tandemrt/tandem/array"

//tandem:kernel
func gather(i, j int, dst, src array.Grid[int32], dx []int32) {
	n, sum := src.Rows(), int32(0)
	for q := range dx {
		sum += src.At((i+int(dx[q])+n)%n, j)
	}
	dst.Set(i, j, sum)
}

//tandem:kernel
func triple(q int, dx []int32) { dx[q] *= 3 }
`

const torusSide = 64

// torus is a grid, its table of two offsets, and what plain Go makes of the same steps.
type torus struct {
	*testing.T
	rt   *tandem.Runtime
	u    *array.Array[int32]
	dx   *array.Array[int32]
	want []int32
	// pair applies the stencil twice, and triple makes a step that changes the table.
	pair   tandem.Step
	triple func() tandem.Step
}

func newTorus(t *testing.T, rt *tandem.Runtime) *torus {
	const n = torusSide
	source, err := tandem.ParseKernels(tandem.SourceFile{Name: "torus.go", Text: torusKernels})
	Must(t, err)
	call := func(name string, arrays ...*array.Array[int32]) tandem.Step {
		k, err := source.Kernel(name)
		Must(t, err)
		return k.Call(Tabulate(len(arrays), func(i int) tandem.Arg { return tandem.ArrayArg(arrays[i]) })...)
	}
	u, v, dx := array.New[int32](n, n), array.New[int32](n, n), array.New[int32](2)
	Must(t, u.Write(t.Context(), UpTo(n*n)))
	return &torus{t, rt, u, dx, UpTo(n * n), tandem.Seq(call("gather", v, u, dx), call("gather", u, v, dx)), func() tandem.Step { return call("triple", dx) }}
}

// run checks a step that runs pair once with each of the tables.
func (t *torus) run(step tandem.Step, tables ...[2]int) {
	const n = torusSide
	t.Helper()
	Must(t, t.rt.Run(t.Context(), step))
	for i := range 2 * len(tables) {
		old, d := t.want, tables[i/2]
		t.want = Tabulate(n*n, func(at int) int32 { return old[(at+(n+d[0])*n)%(n*n)] + old[(at+(n+d[1])*n)%(n*n)] })
	}
	if !slices.Equal(Read(t, t.u), t.want) {
		t.Fatalf("the offsets %v give another result", tables)
	}
}

func TestOnlyTheHaloOfATableOfOffsetsTravels(t *testing.T) {
	device := devicetest.New(devicetest.Config{CacheDir: testenv.CacheDir(t)})
	grid := newTorus(t, Open(t, append(Compiled(t), tandem.Use(device))...))
	wantRows := func(d [2]int, rows int64) {
		t.Helper()
		received := func(pairs int) int64 {
			before := device.Stats().BytesIn
			grid.run(tandem.Repeat(pairs, grid.pair).Split(0.25), slices.Repeat([][2]int{d}, pairs)...)
			return device.Stats().BytesIn - before
		}
		received(1)
		if got := (received(3) - received(1)) / 4; got != rows*4*torusSide {
			t.Errorf("with the offsets %v the device gets %d bytes a call, want %d rows", d, got, rows)
		}
	}
	Must(t, grid.dx.Write(t.Context(), []int32{-1, 1}))
	wantRows([2]int{-1, 1}, 2)
	Must(t, grid.dx.Write(t.Context(), []int32{-2, 3}))
	wantRows([2]int{-2, 3}, 5)
	grid.run(grid.triple())
	wantRows([2]int{-6, 9}, torusSide*3/4)
}

func TestATableOfOffsetsMayChangeWithinAProgram(t *testing.T) {
	check := func(t *testing.T, rt *tandem.Runtime, shares ...float64) {
		grid := newTorus(t, rt)
		loop := func(change tandem.Step) tandem.Step {
			if shares == nil {
				return tandem.Repeat(2, grid.pair, change)
			}
			return tandem.Repeat(2, grid.pair, change).Split(shares...)
		}
		Must(t, grid.dx.Write(t.Context(), []int32{-2, 3}))
		grid.run(loop(tandem.Host(func(ctx context.Context) error {
			return grid.dx.Update(ctx, func(d []int32) error { d[1]++; return nil })
		})), [2]int{-2, 3}, [2]int{-2, 4})
		// The step that changes the table is made only after the first call has been submitted.
		grid.run(loop(tandem.Later(tandem.Step{}, func(context.Context) (tandem.Step, error) { return grid.triple(), nil })), [2]int{-2, 5}, [2]int{-6, 15})
	}
	t.Run("beside a device", func(t *testing.T) {
		check(t, Open(t, append(Compiled(t), tandem.Use(devicetest.New(devicetest.Config{CacheDir: testenv.CacheDir(t)})))...), 0.25)
	})
	t.Run("under a host limit", func(t *testing.T) {
		check(t, Open(t, append(Compiled(t), tandem.HostMemory(7*torusSide*torusSide), tandem.Spill(t.TempDir()))...))
	})
	t.Run("on ranks", func(t *testing.T) {
		OnRanks(t, 3, func(t *testing.T, rt *tandem.Runtime) { check(t, rt) }, Compiled(t)...)
	})
}
