package taskrt_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

// occupied returns a runtime whose only worker is busy until the result is called.
func occupied(t *testing.T, options ...tandem.Option) (rt *tandem.Runtime, release func()) {
	rt, g := Open(t, append(options, tandem.CPUs(1))...), newGate()
	rt.Submit(t.Context(), Do(g.body))
	<-g.started
	return rt, func() { close(g.open) }
}

var incrementer = tandem.NewCodelet("increment", func(_ context.Context, a InOut) error {
	for i := range a.Elements() {
		a.Elements()[i]++
	}
	return nil
})

func increment(a *array.Array[int32]) tandem.Step { return incrementer.Call(tandem.Write(a)) }

func wantCancelled(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
}

func TestAStepThatIsCancelledBeforeItRunsChangesNothing(t *testing.T) {
	sum := tandem.NewOperator("sum", 0, func(a, b int32) int32 { return a + b })
	for name, change := range map[string]func(*array.Array[int32]) tandem.Step{
		"a task":       increment,
		"a call":       func(a *array.Array[int32]) tandem.Step { return k.Count(a) },
		"an overwrite": func(a *array.Array[int32]) tandem.Step { return tandem.Fill(a, 9) },
		"a reduction":  func(a *array.Array[int32]) tandem.Step { return Do(Nothing, tandem.Reduce(a, sum)) },
		"a commuter":   func(a *array.Array[int32]) tandem.Step { return Do(Nothing, tandem.Commute(a)) },
		"a loop":       func(a *array.Array[int32]) tandem.Step { return tandem.Repeat(3, tandem.Fill(a, 9), increment(a)) },
	} {
		t.Run(name, func(t *testing.T) {
			rt, release := occupied(t)
			a := array.From([]int32{3, 4})
			ctx, cancel := context.WithCancel(t.Context())
			slow, queued := rt.Submit(ctx, change(a)), rt.Submit(t.Context(), increment(a))
			cancel()
			wantCancelled(t, slow.Wait(ctx))
			later := rt.Submit(t.Context(), increment(a))
			release()
			Must(t, errors.Join(queued.Wait(t.Context()), later.Wait(t.Context())))
			WantElements(t, a, []int32{5, 6})

			// Nor does it come back when the array leaves the runtime.
			wantCancelled(t, rt.Run(ctx, change(a)))
			Must(t, rt.Close())
			WantElements(t, a, []int32{5, 6})
		})
	}
}

func TestAStepThatIsCancelledAtTheThrottleChangesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	rt, release := occupied(t, tandem.Throttle(tandem.Limits{Hold: func(l tandem.Load) bool {
		if l.Tasks == 3 && ctx.Err() == nil {
			cancel()
			return true
		}
		return false
	}}))
	a := array.From([]int32{3, 4})
	wantCancelled(t, rt.Run(ctx, tandem.Repeat(5, increment(a))))
	later := rt.Submit(t.Context(), increment(a))
	release()
	Must(t, later.Wait(t.Context()))
	WantElements(t, a, []int32{4, 5})
}

func TestOldValuesDoNotPassForACancelledStepsResults(t *testing.T) {
	rt, release := occupied(t)
	a, b, c, spoiled := array.From([]int32{3, 4}), array.From([]int32{5, 6}), array.New[int32](2), array.New[int32](2)
	ctx, cancel := context.WithCancel(t.Context())
	failed := rt.Submit(t.Context(), Do(func(context.Context) error { return errors.New("broken") }, tandem.Write(spoiled)))
	unnoticed := rt.Submit(ctx, increment(a))
	rt.Submit(t.Context(), Add.Call(AddArgs{Sum: tandem.Write(b), X: tandem.Read(a)}))
	mending := rt.Submit(ctx, tandem.Fill(spoiled, 1))
	cancel()
	release()
	WantError(t, failed.Wait(t.Context()), "broken")
	wantCancelled(t, mending.Wait(t.Context()))
	_, err := b.Read(t.Context())
	wantCancelled(t, err)
	WantElements(t, a, []int32{3, 4})
	WantElements(t, b, []int32{5, 6})
	wantCancelled(t, rt.Run(t.Context(), increment(c).After(unnoticed)))
	for range 2 {
		_, err = spoiled.Read(t.Context())
		wantCancelled(t, err)
	}
}

func TestACancelledChainOfStepsLeavesSharedStateAlone(t *testing.T) {
	for name, wrap := range map[string]func(...tandem.Step) tandem.Step{"tasks": func(s ...tandem.Step) tandem.Step { return s[0] }, "programs": tandem.Seq} {
		t.Run(name, func(t *testing.T) {
			// The first step never begins. The second comes after it, with a context that stays alive.
			rt, release := occupied(t)
			state, temp := array.Own([]int32{3, 4}), array.New[int32](2)
			ctx, cancel := context.WithCancel(t.Context())
			first := rt.Submit(ctx, wrap(increment(temp)))
			second := rt.Submit(t.Context(), wrap(increment(state)).After(first))
			cancel()
			release()
			wantCancelled(t, second.Wait(t.Context()))
			WantElements(t, state, []int32{3, 4})

			// The first is cancelled halfway, and spoils the input of the others, which never begin.
			ctx, cancel = context.WithCancel(t.Context())
			g := newGate()
			first = rt.Submit(ctx, tandem.Seq(Do(g.body, tandem.Write(temp)), increment(temp)))
			second = rt.Submit(ctx, wrap(Add.Call(AddArgs{Sum: tandem.Write(state), X: tandem.Read(temp)})))
			third := rt.Submit(ctx, wrap(increment(state)).After(first))
			fourth := rt.Submit(ctx, wrap(increment(temp)))
			<-g.started
			cancel()
			close(g.open)
			for _, task := range []*tandem.Task{first, second, third, fourth} {
				wantCancelled(t, task.Wait(t.Context()))
			}
			WantElements(t, state, []int32{3, 4})
			_, err := temp.Read(t.Context())
			wantCancelled(t, err)
		})
	}
}

func TestAChildThatIsCancelledBeforeItRunsChangesNothing(t *testing.T) {
	rt, a := Open(t, tandem.CPUs(1)), array.Own([]int32{3, 4})
	parent := func(noticed bool) tandem.Step {
		return Do(func(ctx context.Context) error {
			short, cancel := context.WithCancel(ctx)
			child := rt.Submit(short, increment(a)) // it waits for the only worker
			if cancel(); !noticed {
				return nil
			}
			wantCancelled(t, child.Wait(short))
			return rt.Run(ctx, increment(a))
		}, tandem.Write(a))
	}
	Must(t, rt.Run(t.Context(), parent(true)))
	WantElements(t, a, []int32{4, 5})
	wantCancelled(t, rt.Run(t.Context(), parent(false)))
}

func TestAStepThatIsCancelledHalfwaySpoils(t *testing.T) {
	rt, a := Open(t), array.New[int32](2)
	ctx, cancel := context.WithCancel(t.Context())
	submitted := make(chan struct{})
	task := rt.Submit(ctx, tandem.Seq(Do(func(context.Context) error { <-submitted; cancel(); return nil }, tandem.Write(a)), increment(a)))
	close(submitted)
	wantCancelled(t, task.Wait(t.Context()))
	_, err := a.Read(t.Context())
	wantCancelled(t, err)
}

func TestACancelledStepSpoilsOnlyTheArraysThatItHasBegunToChange(t *testing.T) {
	type arrays = *array.Array[int32]
	sum := tandem.NewOperator("sum", 0, func(a, b int32) int32 { return a + b })
	for name, rest := range map[string]func(shared, private arrays) tandem.Step{
		"a call":       func(s, p arrays) tandem.Step { return tandem.Seq(increment(p), k.AddInto(s, p)) },
		"both":         func(s, p arrays) tandem.Step { return Do(Nothing, tandem.Write(p), tandem.Write(s)) },
		"an overwrite": func(s, p arrays) tandem.Step { return tandem.Seq(increment(p), tandem.Copy(s, p)) },
		"reductions":   func(s, p arrays) tandem.Step { return Do(Nothing, tandem.Reduce(p, sum), tandem.Reduce(s, sum)) },
		"commuters":    func(s, p arrays) tandem.Step { return Do(Nothing, tandem.Commute(p), tandem.Commute(s)) },
	} {
		for _, stops := range []error{nil, context.Canceled} {
			t.Run(fmt.Sprint(name, " after ", stops), func(t *testing.T) {
				rt, g := Open(t, tandem.CPUs(1)), newGate()
				shared, private := array.Own([]int32{3, 4}), array.New[int32](2)
				ctx, cancel := context.WithCancel(t.Context())
				slow := Do(func(ctx context.Context) error { return errors.Join(g.body(ctx), stops) }, tandem.Write(private))
				request := rt.Submit(ctx, tandem.Seq(slow, rest(shared, private)))
				queued := rt.Submit(t.Context(), increment(shared))
				<-g.started
				cancel()
				wantCancelled(t, request.Wait(ctx))
				spoiled := rt.Submit(t.Context(), k.AddInto(array.New[int32](2), private))
				retry := rt.Submit(t.Context(), tandem.Seq(tandem.Fill(private, 10), k.AddInto(shared, private)))
				close(g.open)
				wantCancelled(t, spoiled.Wait(t.Context()))
				Must(t, errors.Join(queued.Wait(t.Context()), retry.Wait(t.Context()), rt.Wait(t.Context())))
				WantElements(t, shared, []int32{22, 25})
			})
		}
	}
}

func TestWhatAHostCallbackOrAnAliasHasChangedIsSpoiled(t *testing.T) {
	rt := Open(t, tandem.CPUs(1))
	memory := []int32{3, 4}
	untouched, written, stepped, alias := array.From([]int32{3, 4}), array.New[int32](2), array.New[int32](2), array.From(memory)
	ctx, cancel := context.WithCancel(t.Context())
	wantCancelled(t, rt.Run(ctx, tandem.Seq(increment(array.From(memory)), tandem.Host(func(ctx context.Context) error {
		defer cancel()
		_, err := untouched.Read(ctx)
		return errors.Join(err, written.Set(ctx, 1, 0), rt.Run(ctx, increment(stepped)))
	}), increment(untouched), increment(written), increment(stepped), increment(alias))))
	Must(t, rt.Wait(t.Context()))
	WantElements(t, untouched, []int32{3, 4})
	for range 2 {
		for name, a := range map[string]*array.Array[int32]{"written": written, "stepped": stepped, "alias": alias} {
			if _, err := a.Read(t.Context()); !errors.Is(err, context.Canceled) {
				t.Errorf("%s: got %v, want a cancellation", name, err)
			}
		}
		Must(t, rt.Close())
	}
}

func TestALoopThatIsCancelledBetweenRoundsSpoilsWhatItHasChanged(t *testing.T) {
	rt, a, untouched := Open(t), array.New[int32](2), array.Own([]int32{3, 4})
	ctx, cancel := context.WithCancel(t.Context())
	loop := tandem.Repeat(5, increment(a), tandem.Host(func(context.Context) error { cancel(); return nil }))
	wantCancelled(t, rt.Run(ctx, tandem.Seq(loop, increment(untouched))))
	WantElements(t, untouched, []int32{3, 4})
	_, err := a.Read(t.Context())
	wantCancelled(t, err)
}

func TestWaitGivesTheErrorOfACancelledStepOnce(t *testing.T) {
	rt, release := occupied(t)
	a := array.Own([]int32{3, 4})
	ctx, cancel := context.WithCancel(t.Context())
	rt.Submit(ctx, increment(a))
	cancel()
	release()
	wantCancelled(t, rt.Wait(t.Context()))
	Must(t, errors.Join(rt.Wait(t.Context()), rt.Run(t.Context(), increment(a))))
	WantElements(t, a, []int32{4, 5})

	// So it does for a task that stops halfway.
	ctx, cancel = context.WithCancel(t.Context())
	rt.Submit(ctx, Do(func(ctx context.Context) error { cancel(); return ctx.Err() }))
	wantCancelled(t, rt.Wait(t.Context()))
	Must(t, rt.Wait(t.Context()))
}

func TestACancellationNeverLeavesAHalfChangedArrayReadable(t *testing.T) {
	rt := Open(t, tandem.CPUs(3))
	for range 1000 {
		a, gate := array.New[int32](2), array.New[int32](2)
		ctx, cancel := context.WithCancel(t.Context())
		submitted := make(chan struct{})
		half := func(i int) tandem.Step {
			return Add.Call(AddArgs{Sum: tandem.Write(a.Slice(array.Span(i, i+1))), X: tandem.Read(gate.Slice(array.Span(0, 1)))})
		}
		task := rt.Submit(ctx, tandem.Seq(Do(func(context.Context) error { <-submitted; return nil }, tandem.Write(gate)), increment(gate),
			half(0), Do(func(context.Context) error { cancel(); return nil }, tandem.Write(gate.Slice(array.Span(1, 2)))), half(1)))
		close(submitted)
		_ = task.Wait(t.Context()) // it may have ended first
		if got, err := a.Read(t.Context()); err == nil && got[0] != got[1] {
			t.Fatalf("read %v", got)
		}
	}
}

func TestCancelledRequestsLeaveTheOthersAlone(t *testing.T) {
	rt, a := Open(t), array.New[int32](2)
	var ran atomic.Int32
	request := tandem.NewCodelet("request", func(_ context.Context, a InOut) error {
		ran.Add(1)
		a.Elements()[0]++
		return nil
	}).Call(tandem.Write(a))
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for i := range 300 {
				ctx, cancel := context.WithCancel(t.Context())
				if i%3 > 0 {
					go cancel()
				}
				step := [...]tandem.Step{request, tandem.Seq(request)}[i%2]
				if err := rt.Run(ctx, step); err != nil && i%3 == 0 {
					t.Error(err)
				}
				cancel()
			}
		})
	}
	clients.Wait()
	Must(t, rt.Wait(t.Context()))
	WantElements(t, a, []int32{ran.Load(), 0})
}
