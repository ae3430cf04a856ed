package cluster_test

import (
	"context"
	"slices"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/testenv"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

// fillOwn has each rank submit only the writes to its own tiles.
func fillOwn(ctx context.Context, rt *tandem.Runtime, a *Ints, value int32) {
	for i := range a.Tiles()[0] {
		if rt.Owner(a.Tile(i)) == rt.Rank() {
			rt.Submit(ctx, tandem.Fill(a.Tile(i), value))
		}
	}
}

func TestSkippedWritesAreSeen(t *testing.T) {
	t.Parallel()
	OnRanks(t, 3, func(t *testing.T, rt *tandem.Runtime) {
		ctx, a, round := t.Context(), dealt(t, rt, 6, 2), int32(0)
		want := func() []int32 { return slices.Repeat([]int32{round}, a.Len()) }
		byTask := func() {
			sum := array.New[int32](a.Len())
			Must(t, rt.Run(ctx, plus(sum, a).OnRank(1)))
			WantElements(t, sum, want())
		}
		after := func(s tandem.Step) func() { return func() { rt.Submit(ctx, s); byTask() } }
		whole := func() { WantElements(t, a, want()) }
		onOne := func() {
			got, err := a.Read(tandem.OnRank(ctx, 1))
			if Must(t, err); rt.Rank() == 1 && !slices.Equal(got, want()) {
				t.Errorf("round %d: rank 1 read %v", round, got)
			}
		}
		nested := func() { Must(t, a.View(ctx, func([]int32) error { whole(); return nil })) }
		updating := func() {
			Must(t, a.Update(ctx, func(elems []int32) error { slices.Reverse(elems); return nil }))
			whole()
		}
		Read(t, a) // which leaves copies, as no owner has been asked for
		for _, look := range []func(){
			whole, whole, byTask, onOne, byTask, nested, byTask, updating, after(tandem.Broadcast(a)), after(tandem.Gather(1, a)),
			after(tandem.Distribute(a, tandem.Block())), func() { Must(t, rt.Close()); whole() },
		} {
			round++
			fillOwn(ctx, rt, a, round)
			look()
		}
	})
}

func TestATaskOnAnOutdatedCopyFailsTheNextRead(t *testing.T) {
	for name, ownerSkips := range map[string]bool{"that the owner submits": false, "that the owner skips": true} {
		t.Run(name, func(t *testing.T) {
			wantJobToFail(t, func(ctx context.Context, rt *tandem.Runtime, a *Ints) {
				rt.Submit(ctx, tandem.Broadcast(a.Tile(0)))
				if rt.Owner(a.Tile(0)) == rt.Rank() {
					rt.Submit(ctx, tandem.Fill(a.Tile(0), 1))
				}
				if !ownerSkips || rt.Rank() == 1 {
					rt.Submit(ctx, plus(a.Tile(1), a.Tile(0)))
				}
				_, err := a.Tile(1).Read(ctx)
				WantError(t, err, "skipped a task")
			}, true, "skipped a task")
		})
	}
}

func TestAllRanksMustAskForAnOwnerOrNone(t *testing.T) {
	wantJobToFail(t, func(ctx context.Context, rt *tandem.Runtime, a *Ints) {
		if rt.Rank() == 0 {
			rt.Owner(a)
		}
		_, _ = a.Read(ctx)
	}, true, "only one has called Owner")
}

func TestTheFirstRankWarnsOfWhatOnlyCloseFinds(t *testing.T) {
	t.Parallel()
	transports, closed := testenv.Loopbacks(t, 2), make(chan error)
	for rank, transport := range transports {
		go func() {
			rt, err := tandem.Open(Transport(transport), tandem.Home(""), tandem.CPUs(1), tandem.Devices("none"))
			if err == nil {
				rt.Submit(t.Context(), tandem.Repeat(1+rank, Do(func(context.Context) error { return nil })))
				err = rt.Close()
			}
			closed <- err
		}()
	}
	WantError(t, <-closed, "different programs")
	WantError(t, <-closed, "different programs")
	if WantError(t, transports[0].Warning, "different programs"); transports[1].Warning != nil {
		t.Errorf("rank 1 warned too: %v", transports[1].Warning)
	}
}
