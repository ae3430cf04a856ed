package taskrt_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
	"github.com/tandemrt/tandem/sched"
)

func TestAPoolHasItsOwnWorkersAndPolicy(t *testing.T) {
	ctx, rt, g := t.Context(), Open(t, tandem.CPUs(3), FakeGPUs(t, 1)), newGate()
	pool, err := rt.NewPool("prio", 1)
	Must(t, err)
	rt.Submit(ctx, Do(g.body).In(pool))
	<-g.started
	queued := rt.Submit(ctx, Do(Nothing).In(pool))
	Must(t, rt.Run(ctx, Do(Nothing)))
	if !pending(queued) {
		t.Error("a worker from outside the pool ran its task")
	}
	Must(t, pool.Resize(2))
	Must(t, queued.Wait(ctx))
	close(g.open)

	a := array.New[int32](100_000)
	if r := Measure(t, rt, k.Count(a).In(pool).Strategy(tandem.DPPerf)); r.Plan.Scheduler != "prio" || r.Devices[1].Tasks != 0 {
		t.Errorf("%+v, %+v", r.Plan, r.Devices)
	}
	Must(t, pool.Resize(0, "test:0"))
	if r := Measure(t, rt, k.AddInto(a, a).In(pool)); r.Devices[0].Tasks != 0 {
		t.Errorf("%+v", r.Devices)
	}
	_, err = rt.NewPool("", 0, "test:0")
	WantError(t, err, "test:0 is in another pool")
	WantError(t, pool.Resize(4), "3 are to be had")
	WantError(t, Open(t).Run(ctx, Do(Nothing).In(pool)), "another runtime")
}

func TestPoolsMayBeResizedWhileTheyRun(t *testing.T) {
	const steps = 1500
	ctx, rt := t.Context(), Open(t, tandem.CPUs(4), FakeGPUs(t, 1))
	var wg sync.WaitGroup
	for _, policy := range []string{"dmdas", "heteroprio"} {
		pool, err := rt.NewPool(policy, 1)
		Must(t, err)
		wg.Go(func() {
			cells, one := array.New[int32](10).Tiled(1), array.From([]int32{1})
			for i := range steps {
				rt.Submit(ctx, total.Call(foldArgs{tandem.Write(cells.Tile(i % 10)), tandem.Read(one)}).In(pool))
				if i%20 == 0 && policy == "dmdas" {
					_ = pool.Resize(i/20%3, []string{"test:0"}[:i/20%2]...) // the other may have the workers
				} else if i%30 == 0 {
					_ = pool.Resize(i / 30 % 4)
				}
			}
			pool.Close()
			if got, err := array.Reduce(ctx, cells, int32(0), func(a, b int32) int32 { return a + b }); got != steps || err != nil {
				t.Errorf("%s: got %d, %v", policy, got, err)
			}
		})
	}
	wg.Wait()
}

func TestAPoolLendsItsCores(t *testing.T) {
	ctx, rt := t.Context(), Open(t, tandem.CPUs(3))
	pool, err := rt.NewPool("", 2)
	Must(t, err)
	var queued *tandem.Task
	Must(t, pool.Lend(ctx, func(cores int) error {
		if queued = rt.Submit(ctx, Do(Nothing).In(pool)); cores != 2 || !pending(queued) {
			t.Errorf("a task ran while %d cores were lent", cores)
		}
		return rt.Run(ctx, Do(Nothing))
	}))
	Must(t, queued.Wait(ctx))
}

// The third task is queued behind one of two that should take 30 ms. The other ends at once,
// and its core falls asleep before anything is late.
func TestASleepingCoreTakesOverFromOneThatOverruns(t *testing.T) {
	t.Parallel()
	for ends := range 2 {
		ctx, rt := t.Context(), Open(t, tandem.Scheduler("dmda"))
		for range 6 {
			Must(t, rt.Run(ctx, Do(func(context.Context) error { time.Sleep(30 * time.Millisecond); return nil })))
		}
		gates := []gate{newGate(), newGate()}
		for _, g := range gates {
			rt.Submit(ctx, Do(g.body))
			<-g.started
		}
		third := rt.Submit(ctx, Do(Nothing))
		close(gates[ends].open)
		select {
		case <-third.Done():
		case <-time.After(time.Minute):
			t.Error("a task waits while a core sleeps")
		}
		close(gates[1-ends].open)
	}
}

func TestSubmissionIsThrottled(t *testing.T) {
	for name, test := range map[string]struct {
		options []tandem.Option
		want    int32
	}{
		"by default":  {nil, 4096},
		"by count":    {[]tandem.Option{tandem.Throttle(tandem.Limits{Tasks: 10})}, 10},
		"by memory":   {[]tandem.Option{tandem.Throttle(tandem.Limits{Bytes: 2000})}, 5},
		"by the user": {[]tandem.Option{tandem.Throttle(tandem.Limits{Hold: func(l tandem.Load) bool { return l.Tasks >= 7 }})}, 7},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, rt, g, chain := t.Context(), Open(t, test.options...), newGate(), array.New[int32](1)
			var submitted atomic.Int32
			var wg sync.WaitGroup
			wg.Go(func() {
				for body := g.body; submitted.Load() < 3*test.want; body = Nothing {
					rt.Submit(ctx, Do(body, tandem.Write(chain), tandem.Write(array.New[int32](100))))
					submitted.Add(1)
				}
			})
			for submitted.Load() < test.want {
				time.Sleep(time.Millisecond)
			}
			if time.Sleep(20 * time.Millisecond); submitted.Load() != test.want {
				t.Errorf("%d tasks were let in, want %d", submitted.Load(), test.want)
			}
			close(g.open)
			wg.Wait()
		})
	}
}

func TestASerialRuntimeRunsEachTaskAsItIsSubmitted(t *testing.T) {
	rt, log := Open(t, tandem.Serial()), ""
	note := func(name string) tandem.Step { return Do(func(context.Context) error { log += name; return nil }) }
	rt.Submit(t.Context(), tandem.Seq(note("a"), note("b").Priority(9), Do(func(ctx context.Context) error {
		rt.Submit(ctx, note("c"))
		log += "d"
		return nil
	})))
	if rt.Submit(t.Context(), note("e")); log != "abcde" {
		t.Errorf("got %q", log)
	}
}

func TestOpenSubmitAndCloseWithWorkInFlight(t *testing.T) {
	policies := sched.Names()
	for round := range Cases(200) {
		rt := Open(t, FakeGPUs(t, 1), tandem.Scheduler(policies[round%len(policies)]))
		elems, one := make([]int32, 8), array.From([]int32{1})
		cells := array.From(elems).Tiled(1)
		for i := range 40 {
			rt.Submit(t.Context(), total.Call(foldArgs{tandem.Reduce(cells.Tile(i%8), Sum), tandem.Read(one)}))
		}
		if Must(t, rt.Close()); fmt.Sprint(elems) != "[5 5 5 5 5 5 5 5]" {
			t.Fatalf("round %d left %v", round, elems)
		}
	}
}

func TestSubmissionsFromManyGoroutines(t *testing.T) {
	const goroutines, rounds = 64, 20
	OnEachMachine(t, func(t *testing.T, rt *tandem.Runtime) {
		ctx, all, shared, one := t.Context(), rt.Devices(), array.New[int32](2).Tiled(1), array.From([]int32{1})
		var wg sync.WaitGroup
		for g := range goroutines {
			wg.Go(func() {
				own := array.New[int32](1)
				for i := range rounds {
					for _, a := range []*Ints{own, shared.Tile(g % 2)} {
						rt.Submit(ctx, total.Call(foldArgs{tandem.Write(a), tandem.Read(one)}).On(all[(g+i)%2].ID))
					}
					rt.Submit(ctx, Do(Nothing, tandem.Write(shared.Tile(g%2)), tandem.Write(shared.Tile(1-g%2))))
				}
				if got, err := own.At(ctx, 0); got != rounds || err != nil {
					t.Errorf("got %d, %v", got, err)
				}
			})
		}
		wg.Wait()
		WantElements(t, shared, []int32{goroutines * rounds / 2, goroutines * rounds / 2})
	})
}
