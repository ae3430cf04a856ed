package taskrt_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/devicetest"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

// gate is a task's body that reports its start and then waits to be let go.
type gate struct{ started, open chan struct{} }

func newGate() gate { return gate{make(chan struct{}), make(chan struct{})} }

func (g gate) body(context.Context) error {
	close(g.started)
	<-g.open
	return nil
}

func pending(task *tandem.Task) bool {
	select {
	case <-task.Done():
		return false
	case <-time.After(5 * time.Millisecond):
		return true
	}
}

func TestOrderFollowsFromOverlappingSections(t *testing.T) {
	ctx, rt, a, g := t.Context(), Open(t), array.New[int32](100), newGate()
	section := func(from, to int) *Ints { return a.Slice(array.Span(from, to)) }
	reading := func(a *Ints) tandem.Step {
		return Doer.Call(DoArgs{Body: func(context.Context, DoArgs) error { return nil }, Reads: []In{tandem.Read(a)}})
	}
	rt.Submit(ctx, Doer.Call(DoArgs{
		Body:  func(ctx context.Context, _ DoArgs) error { return g.body(ctx) },
		Reads: []In{tandem.Read(section(0, 30))}, Writes: []InOut{tandem.Write(section(30, 60))},
	}))
	Must(t, rt.Run(ctx, reading(section(10, 30))))
	Must(t, rt.Run(ctx, Do(Nothing, tandem.Write(section(60, 100)))))
	Must(t, section(60, 100).Wait(ctx))
	afterWrite, afterRead := rt.Submit(ctx, reading(section(59, 61))), rt.Submit(ctx, Do(Nothing, tandem.Write(section(0, 1))))
	if !pending(afterWrite) || !pending(afterRead) {
		t.Error("a task overtook one that it conflicts with")
	}
	close(g.open)
	Must(t, a.Wait(ctx))
	if pending(afterWrite) || pending(afterRead) {
		t.Error("the wait for the array ended before its tasks")
	}
}

func TestExplicitOrderPrioritiesAndCallbacks(t *testing.T) {
	ctx, rt, g := t.Context(), Open(t, tandem.CPUs(1)), newGate()
	var log []string
	logged := func(name string) tandem.Step {
		return Do(Nothing).Then(func(err error) { log = append(log, fmt.Sprint(name, ":", err)) })
	}
	rt.Submit(ctx, Do(g.body))
	<-g.started
	low := rt.Submit(ctx, logged("low").Priority(-1))
	rt.Submit(ctx, logged("after low").Priority(9).After(low))
	rt.Submit(ctx, logged("high").Priority(5))
	broken := rt.Submit(ctx, Do(func(context.Context) error { return errors.New("no") }).Priority(-2))
	last := rt.Submit(ctx, tandem.Seq(logged("skipped"), k.Count(array.New[int32](4))).After(broken).
		Then(func(err error) { log = append(log, fmt.Sprint("both:", err)) }))
	close(g.open)
	WantError(t, last.Wait(ctx), "do: no")
	if want := []string{"high:<nil>", "low:<nil>", "after low:<nil>", "skipped:do: no", "both:do: no"}; !slices.Equal(log, want) {
		t.Errorf("got %q, want %q", log, want)
	}
}

func TestErrorsAndPanicsReachWhoeverWaits(t *testing.T) {
	ctx, rt, cause := t.Context(), Open(t), errors.New("the cause")
	for want, body := range map[string]func(context.Context) error{
		"do: the cause":             func(context.Context) error { return cause },
		"do panicked: the cause":    func(context.Context) error { panic(cause) },
		"do: it ended its goroutin": func(context.Context) error { runtime.Goexit(); return nil },
	} {
		a, b, apart := array.New[int32](1), array.New[int32](1), array.New[int32](3)
		failed := rt.Submit(ctx, Do(body, tandem.Write(a)))
		skipped := rt.Submit(ctx, Add.Call(AddArgs{Sum: tandem.Write(b), X: tandem.Read(a)}))
		Must(t, rt.Run(ctx, k.Count(apart)))
		_, err := b.Read(ctx)
		WantError(t, err, want)
		WantError(t, failed.Wait(ctx), want)
		WantError(t, skipped.Wait(ctx), want)
		WantError(t, b.Wait(ctx), want)
	}
	rt.Submit(ctx, Do(func(context.Context) error { return cause }))
	if err := rt.Wait(ctx); !errors.Is(err, cause) {
		t.Errorf("Wait returned %v", err)
	}
	Must(t, rt.Wait(ctx))
	WantError(t, rt.Run(ctx, Do(Nothing).Then(func(error) { panic("late") })), "callback panicked: late")
}

func TestCancellingSkipsWhatHasNotStarted(t *testing.T) {
	rt, a, g := Open(t), array.New[int32](1), newGate()
	ctx, cancel := context.WithCancel(t.Context())
	var ran atomic.Int32
	running := rt.Submit(ctx, Do(g.body, tandem.Write(a)))
	var last *tandem.Task
	for range 1000 {
		last = rt.Submit(ctx, Do(func(context.Context) error { ran.Add(1); return nil }, tandem.Write(a)))
	}
	<-g.started
	cancel()
	if err := last.Wait(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("a wait behind a running task returned %v", err)
	}
	close(g.open)
	Must(t, running.Wait(t.Context()))
	if _, err := a.Read(t.Context()); err != nil || ran.Load() != 0 {
		t.Errorf("%d tasks ran, and reading gave %v", ran.Load(), err)
	}
}

func TestMistakesInCodeletsAreErrors(t *testing.T) {
	ctx, rt, a := t.Context(), Open(t, FakeGPUs(t, 1)), array.New[int32](4)
	stray := array.New[int32](4)
	Must(t, rt.Run(ctx, k.Count(stray)))
	byKernel := func(build func(AddArgs) tandem.Step) tandem.Step {
		return tandem.NewCodelet[AddArgs]("bad", nil).WithKernels("k", build).Call(AddArgs{Sum: tandem.Write(array.New[int32](4)), X: tandem.Read(a)})
	}
	for want, step := range map[string]tandem.Step{
		"is not set":                      Add.Call(AddArgs{}),
		"range 0:9":                       Add.Call(AddArgs{Sum: tandem.Write(a), X: tandem.Read(a.Slice(array.Span(0, 9)))}),
		"would go unseen":                 tandem.NewCodelet("hidden", func(context.Context, *AddArgs) error { return nil }).Call(nil),
		"no implementation for any":       tandem.NewCodelet[int]("none", nil).Call(1),
		"no implementation for test:0":    Do(Nothing).On("test:0"),
		`two implementations named "go"`:  Add.WithGo("go", AddInGo).Call(AddArgs{}),
		"needs an operator":               Do(Nothing, tandem.Reduce(a, nil)),
		"use Grid or Strided":             tandem.NewCodelet("add", AddInGo).Call(AddArgs{Sum: tandem.Write(array.New[int32](2, 4).Slice(array.All, array.Span(0, 2))), X: tandem.Read(a)}).On("cpu"),
		"that the task does not declare":  byKernel(func(a AddArgs) tandem.Step { return k.Count(a.X.Array()) }),
		"may hold only their calls":       byKernel(func(AddArgs) tandem.Step { return Do(Nothing) }),
		"does not declare that it may wr": Do(func(ctx context.Context) error { return rt.Run(ctx, k.Count(stray)) }),
	} {
		WantError(t, rt.Run(ctx, step), want)
	}
	_, err := tandem.Open(tandem.Scheduler("dmdaz"))
	WantError(t, err, `did you mean "dmda`)
	_, err = tandem.Open(tandem.Devices("nome"))
	WantError(t, err, `did you mean "none"`)
	t.Setenv("TANDEM_SCHED", "eagre")
	_, err = tandem.Open(tandem.Devices("none"))
	WantError(t, err, "TANDEM_SCHED", `"eager"`)
}

func TestTheQuickestImplementationWins(t *testing.T) {
	var slow, quick atomic.Int32
	c := tandem.NewCodelet("two", func(context.Context, struct{}) error {
		slow.Add(1)
		time.Sleep(3 * time.Millisecond)
		return nil
	}).WithDevice("quick", func(d devices.Device) bool { return d.Info().Kind == devices.CPU }, func(context.Context, devices.Device, struct{}) error {
		quick.Add(1)
		return nil
	})
	Must(t, Open(t).Run(t.Context(), tandem.Repeat(500, c.Call(struct{}{}))))
	if slow.Load() == 0 || slow.Load() > 50 || slow.Load()+quick.Load() != 500 {
		t.Errorf("the slow one ran %d times, the quick one %d", slow.Load(), quick.Load())
	}
}

func TestPinningPrefetchAndScratch(t *testing.T) {
	gpu := FakeGPU(t, devicetest.Config{})
	ctx, rt, x, y := t.Context(), Open(t, tandem.Use(gpu)), array.Own(UpTo(100)), array.New[int32](100)
	_, err := rt.ProfileLinks(ctx)
	Must(t, err)
	before := gpu.Stats()
	Must(t, rt.Run(ctx, tandem.Prefetch("test:0", x, y)))
	if s := gpu.Stats(); s.BytesIn != before.BytesIn+800 {
		t.Errorf("after the prefetch: %+v", s)
	}
	type args struct {
		AddArgs
		temp Out
	}
	viaScratch := tandem.NewCodelet[args]("scratch", nil).WithKernels("k", func(a args) tandem.Step {
		return tandem.Seq(tandem.Copy(a.temp.Array(), a.X.Array()), k.AddInto(a.Sum.Array(), a.temp.Array()))
	})
	step := viaScratch.Call(args{AddArgs{Sum: tandem.Write(y), X: tandem.Read(x)}, tandem.Scratch[int32](100)})
	Must(t, rt.Run(ctx, tandem.Repeat(3, step).On("test:0")))
	if s := gpu.Stats(); s.BytesIn != before.BytesIn+800 || s.Launches != 6 || s.Allocs != before.Allocs+3 {
		t.Errorf("three tasks should share one scratch buffer and copy nothing: %+v", s)
	}
	Must(t, rt.Run(ctx, step.On("cpu")))
	WantElements(t, y, Tabulate(100, func(i int) int32 { return int32(40 * i) }))
}

type foldArgs struct {
	into InOut
	x    In
}

var total = tandem.NewCodelet("total", func(_ context.Context, a foldArgs) error {
	for _, x := range a.x.Elements() {
		a.into.Elements()[0] += x
	}
	return nil
}).WithKernels("kernel", func(a foldArgs) tandem.Step { return k.Total(a.into.Array(), a.x.Array()) })

func TestSumsOfOnesAreExact(t *testing.T) {
	OnEachMachine(t, func(t *testing.T, rt *tandem.Runtime) {
		all := rt.Devices()
		for _, n := range []int{0, 1, 255, 4096, 4097} {
			result := array.From([]int32{1000})
			for i, block := range array.From(slices.Repeat([]int32{1}, n)).Blocks(0, 7) {
				rt.Submit(t.Context(), total.Call(foldArgs{tandem.Reduce(result, Sum), tandem.Read(block)}).On(all[i%2].ID))
			}
			WantElements(t, result, []int32{int32(1000 + n)})
		}
	})
}

func TestAMinimumIgnoresADeviceThatGetsNothing(t *testing.T) {
	minimum := tandem.NewOperator("min", int32(1<<31-1), func(a, b int32) int32 { return min(a, b) })
	least := tandem.NewCodelet("least", func(_ context.Context, a foldArgs) error {
		a.into.Elements()[0] = slices.Min(append(a.x.Elements(), a.into.Elements()[0]))
		return nil
	})
	rt, result := Open(t, tandem.CPUs(3), FakeGPUs(t, 2)), array.From([]int32{9})
	for _, block := range array.From([]int32{7}).Blocks(0, 3) {
		rt.Submit(t.Context(), least.Call(foldArgs{tandem.Reduce(result, minimum), tandem.Read(block)}))
	}
	WantElements(t, result, []int32{7})
}

func TestReducingTasksRunAtOnceAndFoldAsATree(t *testing.T) {
	const workers = 8
	// Each element holds the depth of its folds, and 256 for each contribution.
	depth := tandem.NewOperator("depth", int32(0), func(a, b int32) int32 { return a&^255 + b&^255 + max(a&255, b&255) + 1 })
	ctx, rt, result := t.Context(), Open(t, tandem.CPUs(workers)), array.New[int32](2, 2)
	column := result.Slice(array.All, array.Index(1))
	var together sync.WaitGroup
	together.Add(workers)
	for range workers {
		rt.Submit(ctx, Doer.Call(DoArgs{Writes: []InOut{tandem.Reduce(column, depth)}, Body: func(_ context.Context, a DoArgs) error {
			together.Done()
			together.Wait()
			a.Writes[0].Elements()[1] += 256
			return nil
		}}))
	}
	const levels = 3 + 1 // the last is into the old value
	WantElements(t, result, []int32{0, levels, 0, workers*256 + levels})
}

func TestAFailedContributionSpoilsTheReduction(t *testing.T) {
	ctx, rt, result := t.Context(), Open(t), array.New[int32](1)
	rt.Submit(ctx, Do(Nothing, tandem.Reduce(result, Sum)))
	rt.Submit(ctx, Do(func(context.Context) error { return errors.New("no") }, tandem.Reduce(result, Sum)))
	_, err := result.Read(ctx)
	WantError(t, err, "do: no")
}

func TestCommutingTasksWaitOnlyForEachOthersTurns(t *testing.T) {
	ctx, rt := t.Context(), Open(t, tandem.CPUs(3))
	a, b, late := array.New[int32](2), array.New[int32](1), array.New[int32](1)
	input, turn := newGate(), newGate()
	rt.Submit(ctx, Do(input.body, tandem.Write(late)))
	notReady := rt.Submit(ctx, Do(Nothing, tandem.Commute(a), tandem.Write(late)))
	rt.Submit(ctx, Do(turn.body, tandem.Commute(a.Slice(array.Index(0)))))
	<-turn.started // it overtook the one whose input is not ready

	both := rt.Submit(ctx, Do(Nothing, tandem.Commute(b), tandem.Commute(a)))
	Must(t, rt.Run(ctx, Do(Nothing, tandem.Commute(b)))) // which both does not hold while it waits
	Must(t, rt.Run(ctx, Do(Nothing, tandem.Commute(a.Slice(array.Index(1))))))
	after := rt.Submit(ctx, Do(Nothing, tandem.Write(a)))
	if !pending(both) {
		t.Error("two tasks had a turn at one element at once")
	}
	close(turn.open)
	Must(t, both.Wait(ctx))
	if !pending(after) || !pending(notReady) {
		t.Error("a plain write overtook the group")
	}
	close(input.open)
	Must(t, after.Wait(ctx))
}

func TestOneTaskMayUseAnArrayInSeveralModes(t *testing.T) {
	rt, a := Open(t), array.New[int32](2)
	modes := []func(*Ints) InOut{tandem.Commute[int32], tandem.Write[int32], func(a *Ints) InOut { return tandem.Reduce(a, Sum) }}
	var want int32
	for i := range 3 * 3 * 3 * 2 {
		first, second, earlier := modes[i%3], modes[i/3%3], modes[i/9%3]
		rt.Submit(t.Context(), Do(Nothing, earlier(a)))
		rt.Submit(t.Context(), Doer.Call(DoArgs{
			Writes: []InOut{first(a.Slice(array.Span(0, 1))), second(a.Slice(array.Span(i/27, 2)))},
			Body:   func(_ context.Context, a DoArgs) error { a.Writes[0].Elements()[0]++; return nil },
		}))
		want++
	}
	WantElements(t, a, []int32{want, 0})
}

func TestCommutingInOppositeOrdersNeverDeadlocks(t *testing.T) {
	const forks, meals = 5, 400
	rt, table := Open(t, tandem.CPUs(4)), array.New[int32](forks).Tiled(1)
	for i := range forks * meals {
		rt.Submit(t.Context(), Doer.Call(DoArgs{
			Writes: []InOut{tandem.Commute(table.Tile(i % forks)), tandem.Commute(table.Tile((i + 1) % forks))},
			Body: func(_ context.Context, a DoArgs) error {
				a.Writes[0].Elements()[0]++
				a.Writes[1].Elements()[0]++
				return nil
			},
		}).Priority(i%3))
	}
	WantElements(t, table, slices.Repeat([]int32{2 * meals}, forks))
}

func TestDividedViewsWorkBesideTheWholeArray(t *testing.T) {
	ctx, rt, a := t.Context(), Open(t, FakeGPUs(t, 1)), array.New[int32](6, 6)
	mark := func(cycle array.Cycle[int32], value int32, then func(context.Context) error) tandem.Step {
		return Doer.Call(DoArgs{Writes: tandem.Each(tandem.Write, cycle), Body: func(ctx context.Context, a DoArgs) error {
			for _, block := range a.Writes {
				for i, g := 0, block.Grid(); i < g.Rows(); i++ {
					for j := range g.Row(i) {
						g.Row(i)[j] += value
					}
				}
			}
			return then(ctx)
		}})
	}
	rt.Submit(ctx, tandem.Fill(a, 10).Split(1))
	g, rows := newGate(), a.Cyclic(0, 2, 2)
	rt.Submit(ctx, mark(rows[0].Cyclic(1, 1, 3)[2], 1, g.body))
	Must(t, rt.Run(ctx, mark(rows[1], 2, Nothing))) // its blocks lie between the other's
	close(g.open)
	block := a.Blocks(0, 3)[1].Blocks(1, 2)[0]
	halo, origin := a.Halo(block, 1)
	WantElements(t, halo, []int32{10, 10, 11, 10, 12, 12, 12, 12, 12, 12, 12, 12, 10, 10, 11, 10})
	if got, err := rows[1].Read(ctx); err != nil || !slices.Equal(got, slices.Repeat([]int32{12}, 12)) || !slices.Equal(origin, []int{1, 0}) {
		t.Errorf("got %v, %v and the origin %v", got, err, origin)
	}
	outside, _ := block.Halo(a, 1)
	WantError(t, errors.Join(outside.Err(), a.Blocks(2, 1)[0].Err(), a.Cyclic(0, 0, 1)[0][0].Err()), "no halo", "no dimension 2", "divided by 0")
}

func TestASlowFirstImpressionIsCorrected(t *testing.T) {
	var runs atomic.Int32
	quickLater := func(context.Context, devices.Device, struct{}) error {
		if runs.Add(1) <= 6 {
			time.Sleep(40 * time.Millisecond)
		}
		return nil
	}
	c := tandem.NewCodelet("work", func(context.Context, struct{}) error {
		for start := time.Now(); time.Since(start) < 100*time.Microsecond; {
			runtime.Gosched()
		}
		return nil
	}).WithDevice("device", func(d devices.Device) bool { return !d.Info().SharesHost }, quickLater)
	rt := Open(t, FakeGPUs(t, 1))
	for tasks := 0; runs.Load() < 500; tasks++ {
		if Must(t, rt.Run(t.Context(), c.Call(struct{}{}))); tasks > 200_000 {
			t.Fatalf("the device ran only %d of %d tasks", runs.Load(), tasks)
		}
	}
}
