package taskrt_test

import (
	"context"
	"errors"
	"runtime/pprof"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
	"github.com/tandemrt/tandem/sched"
)

func TestDivideAndConquerOnAnyPolicy(t *testing.T) {
	for _, policy := range sched.Names() {
		for _, workers := range []int{1, 3} {
			rt := Open(t, tandem.CPUs(workers), tandem.Scheduler(policy), tandem.Throttle(tandem.Limits{Tasks: 2}))
			var fib func(n int, result *Ints) tandem.Step
			fib = func(n int, result *Ints) tandem.Step {
				return Doer.Call(DoArgs{Writes: []InOut{tandem.Write(result)}, Body: func(ctx context.Context, a DoArgs) error {
					if n < 2 {
						a.Writes[0].Elements()[0] = int32(n)
						return nil
					}
					other := array.New[int32](1)
					tandem.RuntimeOf(ctx).Submit(ctx, fib(n-1, result))
					rt.Submit(ctx, fib(n-2, other))
					Must(t, rt.Wait(ctx))
					second, err := other.At(ctx, 0)
					a.Writes[0].Elements()[0] += second
					return err
				}})
			}
			result := array.New[int32](1)
			if r := Measure(t, rt, fib(12, result)); r.Devices[0].Tasks != 465 {
				t.Errorf("the account has %d of the 465 tasks", r.Devices[0].Tasks)
			}
			WantElements(t, result, []int32{144})
		}
	}
}

func TestDeepNestingTakesNoThreads(t *testing.T) {
	const depth = 2000
	rt, threads := Open(t), pprof.Lookup("threadcreate")
	before := threads.Count()
	var nest func(level int) tandem.Step
	nest = func(level int) tandem.Step {
		return Do(func(ctx context.Context) error {
			if level < depth {
				return rt.Run(ctx, nest(level+1))
			}
			return errors.New("from the bottom")
		})
	}
	if err := rt.Run(t.Context(), nest(0)); err == nil || err.Error() != "do: from the bottom" || threads.Count() > before+20 {
		t.Errorf("%d new threads, and the error %.100v", threads.Count()-before, err)
	}
}

func TestATaskEndsAfterItsChildrenAndSharesTheirFailure(t *testing.T) {
	ctx, rt, a, g := t.Context(), Open(t), array.New[int32](1), newGate()
	parent := rt.Submit(ctx, Do(func(ctx context.Context) error {
		rt.Submit(ctx, Do(g.body))
		rt.Submit(ctx, Do(func(context.Context) error { return errors.New("unnoticed") }))
		return nil
	}))
	if <-g.started; !pending(parent) {
		t.Error("the parent ended first")
	}
	close(g.open)
	WantError(t, parent.Wait(ctx), "unnoticed")

	failing := func(context.Context) error { return errors.New("handled") }
	Must(t, rt.Run(ctx, Do(func(ctx context.Context) error {
		WantError(t, rt.Run(ctx, Do(failing, tandem.Write(a))), "handled")
		return a.Set(ctx, 5, 0)
	}, tandem.Write(a))))
	WantElements(t, a, []int32{5})
	WantError(t, rt.Run(ctx, Do(func(ctx context.Context) error {
		_ = rt.Run(ctx, Do(failing, tandem.Write(a))) // which leaves it spoiled
		return nil
	}, tandem.Write(a))), "handled")
}

func TestAParentSeesWhatItsChildrenDidOnADevice(t *testing.T) {
	rt, a := Open(t, FakeGPUs(t, 1)), array.New[int32](4)
	Must(t, rt.Run(t.Context(), Doer.Call(DoArgs{Writes: []InOut{tandem.Write(a)}, Body: func(ctx context.Context, args DoArgs) error {
		for range 2 {
			args.Writes[0].Elements()[1]++
			if err := rt.Run(ctx, k.AddInto(a, a).Split(1)); err != nil {
				return err
			}
		}
		args.Writes[0].Elements()[1]++
		return nil
	}})))
	WantElements(t, a, []int32{0, 21, 0, 0})
}

func TestAWaitThatCouldNeverEndIsAnError(t *testing.T) {
	outer, rt := t.Context(), Open(t, tandem.CPUs(1))
	for name, test := range map[string]struct {
		wait func(a *Ints) error
		want string
	}{
		"a read":            {func(a *Ints) error { _, err := a.Read(outer); return err }, "host access to the int32[2] array"},
		"a kernel":          {func(a *Ints) error { return rt.Run(outer, k.Count(a)) }, "waits for"},
		"all tasks":         {func(*Ints) error { return rt.Wait(outer) }, "waits for all tasks"},
		"closing":           {func(*Ints) error { return rt.Close() }, "cannot be closed"},
		"an unrelated task": {func(*Ints) error { return rt.Run(outer, k.Count(array.New[int32](2))) }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			a := array.New[int32](2)
			var inTask, inAccess error
			Must(t, rt.Run(outer, Do(func(context.Context) error { inTask = test.wait(a); return nil }, tandem.Write(a))))
			Must(t, a.Update(outer, func([]int32) error { inAccess = test.wait(a); return nil }))
			for _, err := range []error{inTask, inAccess} {
				if test.want == "" {
					Must(t, err)
				} else {
					WantError(t, err, "deadlock", test.want)
				}
			}
		})
	}
}

func TestAWaitInAnotherGoroutineFreesTheWorker(t *testing.T) {
	rt, a := Open(t, tandem.CPUs(1)), array.New[int32](8)
	Must(t, rt.Run(t.Context(), Do(func(ctx context.Context) error {
		var wg sync.WaitGroup
		errs := make([]error, 4)
		for i, block := range a.Blocks(0, 4) {
			wg.Go(func() { errs[i] = rt.Run(ctx, k.Count(block)) })
		}
		wg.Wait()
		return errors.Join(errs...)
	}, tandem.Write(a))))
	WantElements(t, a, slices.Repeat([]int32{0, 1}, 4))
}

var prefixSums = tandem.NewCodelet[InOut]("prefix", nil).WithTeam("team", func(_ context.Context, m tandem.Member, a InOut) error {
	elems := a.Elements()
	from, to := m.Share(len(elems))
	for i := from + 1; i < to; i++ {
		elems[i] += elems[i-1]
	}
	for turn := 1; turn < m.Size; turn++ {
		if err := m.Barrier(); err != nil {
			return err
		}
		for i := from; i < to && turn == m.Index; i++ {
			elems[i] += elems[from-1]
		}
	}
	return nil
})

func TestTeamsOfSeveralSizesShareTheWorkers(t *testing.T) {
	rt := Open(t, tandem.CPUs(4))
	arrays := Tabulate(60, func(int) *Ints { return array.From(slices.Repeat([]int32{1}, 50)) })
	for i, a := range arrays {
		rt.Submit(t.Context(), prefixSums.Call(tandem.Write(a)).Workers(1+i%5))
		rt.Submit(t.Context(), Do(Nothing))
	}
	for _, a := range arrays {
		WantElements(t, a, UpTo(51)[1:])
	}
}

func TestAMemberThatLeavesBreaksTheBarrier(t *testing.T) {
	rt := Open(t, tandem.CPUs(3))
	for want, leave := range map[string]func() error{
		"team: no": func() error { return errors.New("no") }, "panicked: no": func() error { panic("no") }, "at a barrier": func() error { return nil },
	} {
		WantError(t, rt.Run(t.Context(), tandem.NewCodelet[int]("team", nil).WithTeam("t", func(_ context.Context, m tandem.Member, _ int) error {
			if m.Index == 1 {
				return leave()
			}
			return m.Barrier()
		}).Call(0)), want)
	}
}

func TestWorkersStandAsideForATasksOwnThreads(t *testing.T) {
	ctx, rt, g := t.Context(), Open(t, tandem.CPUs(3)), newGate()
	var got atomic.Int32
	threaded := tandem.NewCodelet[int]("threaded", nil).WithThreads("t", func(ctx context.Context, threads, _ int) error {
		got.Store(int32(threads))
		return errors.Join(g.body(ctx), rt.Run(ctx, Do(Nothing)))
	})
	task := rt.Submit(ctx, threaded.Call(0))
	if <-g.started; !pending(rt.Submit(ctx, Do(Nothing))) || got.Load() != 3 {
		t.Errorf("a task ran beside one with %d threads", got.Load())
	}
	close(g.open)
	Must(t, task.Wait(ctx))
}

func TestAParentIsNamedWhateverTheTextOfItsChildsError(t *testing.T) {
	leaf := tandem.NewCodelet("leaf", func(context.Context, int) error { return errors.New("root: not found") })
	root := tandem.NewCodelet("root", func(ctx context.Context, _ int) error {
		tandem.RuntimeOf(ctx).Submit(ctx, leaf.Call(0))
		return nil
	})
	WantError(t, Open(t).Run(t.Context(), root.Call(0)), "root: leaf: root: not found")
}
