package taskrt_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices/devicetest"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
	"github.com/tandemrt/tandem/linalg"
)

const gpu = "test:0"

func wantSlice[T comparable](t *testing.T, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("the slice holds %v, want %v", got, want)
	}
}

func TestEveryWaitReturnsBorrowedSlices(t *testing.T) {
	ctx := t.Context()
	for name, run := range map[string]func(rt *tandem.Runtime, s tandem.Step, y *Ints, check func()) error{
		"Run":       func(rt *tandem.Runtime, s tandem.Step, _ *Ints, _ func()) error { return rt.Run(ctx, s) },
		"Task.Wait": func(rt *tandem.Runtime, s tandem.Step, _ *Ints, _ func()) error { return rt.Submit(ctx, s).Wait(ctx) },
		"Runtime.Wait": func(rt *tandem.Runtime, s tandem.Step, _ *Ints, _ func()) error {
			rt.Submit(ctx, s)
			return rt.Wait(ctx)
		},
		"Done": func(rt *tandem.Runtime, s tandem.Step, _ *Ints, _ func()) error {
			<-rt.Submit(ctx, s).Done()
			return ctx.Err()
		},
		"Measure": func(rt *tandem.Runtime, s tandem.Step, _ *Ints, _ func()) error {
			_, err := rt.Measure(ctx, s)
			return err
		},
		"Array.Wait": func(rt *tandem.Runtime, s tandem.Step, y *Ints, check func()) error {
			task := rt.Submit(ctx, s)
			err := y.Wait(ctx)
			check()
			return errors.Join(err, task.Wait(ctx))
		},
		"Then": func(rt *tandem.Runtime, s tandem.Step, _ *Ints, check func()) error {
			return rt.Run(ctx, s.Then(func(error) { check() }))
		},
		"Host": func(rt *tandem.Runtime, s tandem.Step, _ *Ints, check func()) error {
			return rt.Run(ctx, tandem.Seq(s, tandem.Host(func(context.Context) error { check(); return nil })))
		},
	} {
		t.Run(name, func(t *testing.T) {
			rt, y, x := Open(t, FakeGPUs(t, 1)), make([]int32, 2), make([]int32, 2)
			ys, xs := array.From(y), array.From(x)
			for round := range int32(3) {
				for _, step := range []tandem.Step{k.AddInto(ys, xs), Add.Call(AddArgs{Sum: tandem.Write(ys), X: tandem.Read(xs)})} {
					y[0], y[1], x[0], x[1] = round, 1, 10*round, 2
					check := func() {
						if y[0] != 13*round || y[1] != 5 {
							t.Errorf("round %d: the slice holds %v", round, y)
						}
					}
					Must(t, run(rt, step.On(gpu), ys, check))
					check()
				}
			}
		})
	}
}

func TestBorrowedDataStaysOnADeviceWithinAStepAndOwnedDataBetweenSteps(t *testing.T) {
	const n, bytes = 1000, 4000
	rt := Open(t, FakeGPUs(t, 1))
	moved := func(y, x *Ints) [2]int64 {
		d := Measure(t, rt, tandem.Repeat(20, k.AddInto(y, x)).On(gpu)).Devices[1]
		return [2]int64{d.BytesIn, d.BytesOut}
	}
	y, x := array.From(UpTo(n)), array.From(UpTo(n))
	for range 2 {
		if got := moved(y, x); got != [2]int64{2 * bytes, bytes} {
			t.Errorf("a loop on borrowed slices moved %v bytes in and out", got)
		}
	}
	y, x = array.Own(UpTo(n)), array.Own(UpTo(n))
	if first, second := moved(y, x), moved(y, x); first != [2]int64{2 * bytes, 0} || second != [2]int64{} {
		t.Errorf("loops on owned slices moved %v and %v bytes in and out", first, second)
	}
}

func TestAReductionIsInTheSliceWhenRunReturns(t *testing.T) {
	rt, total := Open(t), []int32{5}
	for range 50 {
		before := total[0]
		Must(t, rt.Run(t.Context(), Doer.Call(DoArgs{Writes: []InOut{tandem.Reduce(array.From(total), Sum)}, Body: func(_ context.Context, a DoArgs) error {
			a.Writes[0].Elements()[0] += 2
			return nil
		}})))
		wantSlice(t, total, before+2)
	}
}

func TestMemoryMayBeWrappedAgain(t *testing.T) {
	ctx, rt, other := t.Context(), Open(t, FakeGPUs(t, 1)), Open(t, FakeGPUs(t, 1))
	z, ones := []int32{0, 0, 0, 0}, []int32{1, 1, 1}
	step := func(from int) tandem.Step { return k.AddInto(array.From(z[from:from+3]), array.From(ones)).On(gpu) }
	rt.Submit(ctx, tandem.Seq(step(0), step(1)))
	other.Submit(ctx, step(0))
	WantElements(t, array.From(z), []int32{4, 13, 13, 1})
	Must(t, errors.Join(rt.Wait(ctx), other.Wait(ctx)))

	// In one call, the items see each other's writes as they would in a Go loop.
	Must(t, rt.Run(ctx, k.Follow(array.From(z[1:]), array.From(z[1:])).On(gpu)))
	wantSlice(t, z, 4, 13, 14, 15)
	Must(t, rt.Run(ctx, k.AddInto(array.From(z[1:]), array.From(z[:3])).On(gpu)))
	wantSlice(t, z, 4, 43, 85, 130)
	WantError(t, rt.Run(ctx, Add.Call(AddArgs{Sum: tandem.Write(array.From(z[1:])), X: tandem.Read(array.From(z[:3]))})), "same memory")

	// A task may wrap what it was given, or what other tasks read too.
	for range 4 {
		rt.Submit(ctx, Doer.Call(DoArgs{Writes: []InOut{tandem.Write(array.From(z[:3]))}, Body: func(ctx context.Context, a DoArgs) error {
			mine := a.Writes[0].Elements()
			clear(mine)
			return rt.Run(ctx, k.AddInto(array.From(mine), array.From(ones)).On(gpu))
		}}))
	}
	Must(t, rt.Wait(ctx))
	wantSlice(t, z, 1, 1, 1, 130)
}

func TestATaskMayTakeInterleavedPartsOfOneMatrix(t *testing.T) {
	m := mat.NewDense(2, 2, []float64{1, 2, 3, 4})
	column := func(j int) *array.Array[float64] { return array.FromVecDense(m.ColView(j).(*mat.VecDense)) }
	Must(t, Open(t, FakeGPUs(t, 1)).Run(t.Context(), tandem.Seq(k.Halve(column(1)), tandem.Copy(column(0), column(1))).On(gpu)))
	wantSlice(t, m.RawMatrix().Data, 1, 1, 2, 2)
}

func TestAFailureReachesAnAliasOnlyUntilItIsReported(t *testing.T) {
	ctx, rt, z := t.Context(), Open(t, FakeGPUs(t, 1)), []int32{1}
	broken := func() tandem.Step {
		return Do(func(context.Context) error { return errors.New("broken") }, tandem.Write(array.From(z)))
	}
	double := func() tandem.Step { return k.AddInto(array.From(z), array.Own([]int32{0})).On(gpu) }
	first := rt.Submit(ctx, broken())
	WantError(t, rt.Run(ctx, double()), "broken")
	WantError(t, first.Wait(ctx), "broken")
	z[0] = 2
	Must(t, rt.Run(ctx, double()))
	wantSlice(t, z, 6)
}

func TestGoroutinesMayShareAnInputSlice(t *testing.T) {
	rt, x := Open(t, FakeGPUs(t, 2)), UpTo(3)
	shared := array.From(x)
	for round := range int32(5) {
		x[2] = round
		var clients sync.WaitGroup
		for client := range 4 {
			clients.Go(func() {
				for i := range 10 {
					y, in := []int32{1, 1, 1}, []*Ints{shared, array.From(x)}[i%2]
					err := rt.Run(t.Context(), k.AddInto(array.From(y), in).On([]string{gpu, "test:1"}[client%2]))
					if err != nil || y[2] != 3+round {
						t.Errorf("round %d: got %v, %v", round, y, err)
					}
				}
			})
		}
		clients.Wait()
	}
}

func TestTheGarbageCollectorLeavesSlicesAlone(t *testing.T) {
	device := FakeGPU(t, devicetest.Config{ID: gpu})
	rt, y := Open(t, tandem.Use(device)), make([]int32, 2)
	Must(t, rt.Run(t.Context(), k.Count(array.From(y)).On(gpu)))
	if n := device.Stats().LiveBuffers; n != 0 {
		t.Errorf("%d buffers outlived the step", n)
	}
	y[1] = 7
	runtime.GC()
	Must(t, rt.Close())
	wantSlice(t, y, 0, 7)
}

func TestACancelledStepReturnsItsSlicesWithoutWaitingForOthers(t *testing.T) {
	rt, state := Open(t, FakeGPUs(t, 1)), array.New[int32](2)
	slow, started := make(chan struct{}), make(chan struct{})
	rt.Submit(t.Context(), Do(func(context.Context) error { <-slow; return nil }, tandem.Write(state)))
	ctx, cancel := context.WithCancel(t.Context())
	y, z := make([]int32, 2), make([]int32, 2)
	ys := array.From(y)
	running := Doer.Call(DoArgs{Reads: []In{tandem.Read(ys)}, Writes: []InOut{tandem.Write(array.From(z))}, Body: func(ctx context.Context, a DoArgs) error {
		close(started)
		<-ctx.Done()
		a.Writes[0].Elements()[0] = 9
		return nil
	}})
	task := rt.Submit(ctx, tandem.Seq(k.Count(ys).On(gpu), running, k.AddInto(state, ys).On(gpu)))
	<-started
	cancel()
	wantCancelled(t, task.Wait(ctx))
	wantSlice(t, slices.Concat(y, z), 0, 1, 9, 0)

	y[1] = 5
	out := make([]int32, 2)
	Must(t, rt.Run(t.Context(), k.AddInto(array.From(out), ys).On(gpu)))
	wantSlice(t, out, 0, 5)
	close(slow)
}

func TestResultsThatADeviceDeliversTooLateNeverReachTheSlice(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	recovered := make(chan struct{})
	rt := Open(t, tandem.Use(FakeGPU(t, devicetest.Config{ID: gpu, Delay: func(op devicetest.Op) time.Duration {
		if op == devicetest.Run {
			cancel()
			<-recovered
		}
		return 0
	}})))
	y := make([]int32, 2)
	ys := array.From(y)
	wantCancelled(t, rt.Run(ctx, Add.Call(AddArgs{Sum: tandem.Write(ys), X: tandem.Read(array.From([]int32{1, 2}))}).On(gpu)))
	y[1] = 7
	close(recovered)
	_, err := ys.Read(t.Context())
	wantCancelled(t, err)
	Must(t, rt.Close())
	wantSlice(t, y, 0, 7)
}

func TestAMatrixFollowsItsBorrowedRowPointers(t *testing.T) {
	ctx, rt := t.Context(), Open(t, FakeGPUs(t, 1))
	rowptr, val, y := []int32{0, 1, 3}, []float32{1, 2, 4}, make([]float32, 2)
	a, err := array.NewSparse(ctx, 2, 3, array.From(rowptr), array.From(UpTo(3)), array.From(val))
	Must(t, err)
	step := linalg.Spmv(array.From(y), a, array.From([]float32{1, 1, 1}), 1, 0).Split(0.5)
	Must(t, rt.Run(ctx, step))
	wantSlice(t, y, 1, 6)
	rowptr[1], val[2] = 2, 8
	Must(t, rt.Run(ctx, step))
	wantSlice(t, y, 3, 8)
	rowptr[1] = 4
	WantError(t, rt.Run(ctx, step), "never fall")
	pointers, _, _ := a.Arrays()
	Must(t, rt.Run(ctx, tandem.Fill(pointers.Slice(array.Span(1, 2)), 0).On(gpu)))
	Must(t, rt.Run(ctx, step))
	wantSlice(t, y, 0, 11)
}

func TestRanksCompareOnlyTheValuesThatAStepNeeds(t *testing.T) {
	OnRanks(t, 3, func(t *testing.T, rt *tandem.Runtime) {
		y := make([]int32, 30)
		ys := array.From(y)
		for range 5 { // each finds the slice still being written
			rt.Submit(t.Context(), k.AddInto(ys, array.From(UpTo(30))))
			rt.Submit(t.Context(), increment(ys))
		}
		Must(t, rt.Wait(t.Context()))
		wantSlice(t, y, Tabulate(30, func(i int) int32 { return 121 * int32(i+1) })...)
		y[3] = int32(rt.Rank())
		Must(t, rt.Run(t.Context(), tandem.Seq(tandem.Fill(ys, 1), increment(ys))))
		wantSlice(t, y, Tabulate(30, func(int) int32 { return 2 })...)
	})
}

func TestRanksReturnWholeSlices(t *testing.T) {
	OnRanks(t, 3, func(t *testing.T, rt *tandem.Runtime) {
		y, x := make([]int32, 30), UpTo(30)
		ys := array.From(y)
		Must(t, rt.Run(t.Context(), k.AddInto(ys, array.From(x))))
		wantSlice(t, y, x...)
		clear(y)
		Must(t, rt.Run(t.Context(), k.AddInto(ys, array.From(x))))
		Must(t, rt.Run(t.Context(), k.AddInto(array.From(y), array.From(x))))
		wantSlice(t, y, Tabulate(30, func(i int) int32 { return 4 * int32(i) })...)
	})
}
