package steal_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/testenv"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

// rendezvous holds the leaves of a recursion until so many ranks have one, so that it ends only by stealing.
type rendezvous struct {
	missing atomic.Int32
	seen    [8]atomic.Bool
	open    chan struct{}
}

func newRendezvous(ranks int) *rendezvous {
	g := &rendezvous{open: make(chan struct{})}
	g.missing.Store(int32(ranks))
	return g
}

func (g *rendezvous) pass(ctx context.Context) error {
	if !g.seen[tandem.RuntimeOf(ctx).Rank()].Swap(true) && g.missing.Add(-1) == 0 {
		close(g.open)
	}
	return g.await()
}

func (g *rendezvous) await() error {
	select {
	case <-g.open:
		time.Sleep(200 * time.Microsecond) // so that there is time for more thefts
		return nil
	case <-time.After(time.Minute):
		return errors.New("some rank stole nothing")
	}
}

type rowsArgs struct {
	First  int16
	Twice  tandem.InOut[int32]
	Terms  []tandem.In[int32]
	Sums   tandem.Out[float64]
	Total  tandem.InOut[int64]
	Visits tandem.InOut[int32]
	Spare  tandem.Out[int8]
}

func TestStolenTasksGiveTheSerialResult(t *testing.T) {
	t.Parallel()
	const rows, cols = 64, 3
	sum := tandem.NewOperator("product", 1, func(a, b int64) int64 { return a * b % 1_000_003 })
	for _, ranks := range []int{1, 2, 5} {
		g := newRendezvous(ranks)
		var halve *tandem.Codelet[rowsArgs]
		call := func(first int, twice, a, b *array.Array[int32], sums *array.Array[float64], total *array.Array[int64], visits *array.Array[int32]) tandem.Step {
			return halve.Call(rowsArgs{
				int16(first), tandem.Write(twice), tandem.Each(tandem.Read, []*array.Array[int32]{a, b}), tandem.Overwrite(sums),
				tandem.Reduce(total, sum), tandem.Commute(visits), tandem.Scratch[int8](5),
			})
		}
		halve = tandem.NewCodelet("halve", func(ctx context.Context, a rowsArgs) error {
			if n := a.Sums.Len(); n > 1 {
				rt := tandem.RuntimeOf(ctx)
				for i := range 2 {
					half := func(x *array.Array[int32]) *array.Array[int32] { return x.Blocks(0, 2)[i] }
					rt.Submit(ctx, call(int(a.First)+i*n/2, half(a.Twice.Array()), half(a.Terms[0].Array()), half(a.Terms[1].Array()),
						a.Sums.Array().Blocks(0, 2)[i], a.Total.Array(), half(a.Visits.Array())))
				}
				return rt.Wait(ctx)
			}
			for j := range cols {
				a.Twice.Grid().Set(0, j, 2*a.Twice.Grid().At(0, j))
			}
			a.Sums.Elements()[0] = float64(a.Terms[0].Elements()[0] + a.Terms[1].Elements()[0])
			a.Total.Elements()[0] = a.Total.Elements()[0] * int64(a.First+2) % 1_000_003
			a.Visits.Elements()[0] += int32(len(a.Spare.Elements()))
			return g.pass(ctx)
		})
		program := func(t *testing.T, rt *tandem.Runtime) {
			wide, a, b := make([]int32, rows*2*cols), make([]int32, rows), make([]int32, rows)
			wantWide, wantSums, wantTotal := make([]int32, len(wide)), make([]float64, rows), int64(7)
			for i := range wide {
				if wide[i], wantWide[i] = int32(i), int32(i); i%(2*cols) >= cols {
					wantWide[i] *= 2
				}
			}
			for i := range rows {
				a[i], b[i], wantSums[i], wantTotal = int32(i), int32(100*i), float64(101*i), wantTotal*int64(i+2)%1_000_003
			}
			matrix, sums, total, visits := array.From(wide, rows, 2*cols), array.New[float64](rows), array.From([]int64{7}), array.New[int32](rows)
			r, err := rt.Measure(t.Context(), tandem.Seq(halve.Stealable(), call(0, matrix.Blocks(1, 2)[1], array.From(a), array.From(b), sums, total, visits)))
			Must(t, err)
			if !slices.Equal(Read(t, matrix), wantWide) || !slices.Equal(Read(t, sums), wantSums) || Read(t, total)[0] != wantTotal ||
				!slices.Equal(Read(t, visits), slices.Repeat([]int32{5}, rows)) {
				t.Error("the result is wrong")
			}
			if r.Devices[0].Tasks != 2*rows-1 {
				t.Errorf("%d tasks ran", r.Devices[0].Tasks)
			}
		}
		if ranks == 1 {
			program(t, Open(t))
		} else {
			OnRanks(t, ranks, program)
		}
	}
}

// fan submits a step for each of n leaves.
func fan(n int, uses *array.Array[float32], leaf func(part *array.Array[float32]) tandem.Step) tandem.Step {
	return tandem.NewCodelet("fan", func(ctx context.Context, all tandem.InOut[float32]) error {
		for _, part := range all.Array().Blocks(0, n) {
			tandem.RuntimeOf(ctx).Submit(ctx, leaf(part))
		}
		return nil
	}).Call(tandem.Write(uses)).OnRank(0)
}

// Rank 1 can run the leaves only on its accelerator, and rank 2 not at all.
func TestAThiefUsesItsOwnDevices(t *testing.T) {
	t.Parallel()
	g := newRendezvous(2)
	EachRank(t, 3, func(t *testing.T, rank int, join tandem.Option) {
		options := []tandem.Option{join, tandem.CPUs(1)}
		if rank == 1 {
			options = append(options, FakeGPUs(t, 1))
		}
		rt := Open(t, options...)
		able := func(d devices.Device) bool { return rank == 0 || d.Info().ID != "cpu" }
		leaf := tandem.NewCodelet[tandem.InOut[float32]]("leaf", nil).WithDevice("any", able, func(ctx context.Context, _ devices.Device, x tandem.InOut[float32]) error {
			return errors.Join(g.pass(ctx), tandem.RunKernels(ctx, k.Saxpy(x.Array(), x.Array(), 2)))
		})
		x := array.From(slices.Repeat([]float32{1}, 64))
		r, err := rt.Measure(t.Context(), tandem.Seq(leaf.Stealable(), fan(32, x, func(part *array.Array[float32]) tandem.Step { return leaf.Call(tandem.Write(part)) })))
		Must(t, err)
		if got := Read(t, x); !slices.Equal(got, slices.Repeat([]float32{3}, 64)) {
			t.Errorf("got %v", got)
		}
		if r.Ranks[1].Devices[0].Tasks != 0 || r.Ranks[1].Devices[1].Tasks == 0 || r.Ranks[2].Devices[0].Tasks != 0 {
			t.Errorf("the ranks did %+v", r.Ranks)
		}
		if thief := r.Ranks[1]; thief.Messages == 0 || min(thief.BytesSent, thief.BytesReceived) < 2*4*thief.Devices[1].Tasks {
			t.Errorf("the thief's traffic is %+v", thief)
		}
	})
}

func TestAStolenTasksErrorNamesItsThief(t *testing.T) {
	t.Parallel()
	g := newRendezvous(2)
	EachRank(t, 2, func(t *testing.T, rank int, join tandem.Option) {
		rt, err := tandem.Open(join, tandem.CPUs(1), tandem.Devices("none"), tandem.Home(""))
		Must(t, err)
		leaf := tandem.NewCodelet("leaf", func(ctx context.Context, _ tandem.InOut[float32]) error {
			if Must(t, g.pass(ctx)); rank == 1 {
				panic("out of tea")
			}
			return nil
		})
		_, err = rt.Measure(t.Context(), tandem.Seq(leaf.Stealable(), fan(8, array.New[float32](8), func(part *array.Array[float32]) tandem.Step { return leaf.Call(tandem.Write(part)) })))
		if want := "stolen by rank 1: leaf panicked: out of tea"; !strings.Contains(fmt.Sprint(err), want) || rt.Close() == nil {
			t.Errorf("got %v, want %q", err, want)
		}
		if p, ok := errors.AsType[*tandem.PanicError](err); rank == 0 && (!ok || p.Name != "leaf" || !strings.Contains(string(p.Stack), "stealable_test.go")) {
			t.Errorf("the thief's stack did not come back: %+v", p)
		}
	})
}

func TestARecursionIsNamedOnceInItsError(t *testing.T) {
	t.Parallel()
	var search *tandem.Codelet[int]
	search = tandem.NewCodelet("search", func(ctx context.Context, depth int) error {
		if depth == 0 {
			return errors.New("no moves")
		}
		tandem.RuntimeOf(ctx).Submit(ctx, search.Call(depth-1))
		return nil
	})
	if err := Open(t).Run(t.Context(), search.Call(4)); fmt.Sprint(err) != "search: no moves" {
		t.Errorf("got %v", err)
	}
}

func TestCancellingATaskReachesItsThief(t *testing.T) {
	t.Parallel()
	g, cancelled := newRendezvous(2), make(chan struct{})
	OnRanks(t, 2, func(t *testing.T, rt *tandem.Runtime) {
		leaf := tandem.NewCodelet("leaf", func(ctx context.Context, _ int) error {
			if Must(t, g.pass(ctx)); rt.Rank() == 1 {
				<-ctx.Done()
				close(cancelled)
			}
			<-cancelled
			return nil
		})
		Must(t, rt.Run(t.Context(), tandem.Seq(leaf.Stealable(), tandem.NewCodelet("search", func(ctx context.Context, _ int) error {
			inner, cancel := context.WithCancel(ctx)
			rt.Submit(inner, tandem.Seq(leaf.Call(0), leaf.Call(1)))
			go func() {
				<-g.open
				cancel()
			}()
			_ = rt.Wait(ctx) // the search meant to end them
			return nil
		}).Call(0))))
	})
}

// Rank 1 asks for work and then gets some of its own, so its request is out of date.
func TestABusyThiefHandsAJobBack(t *testing.T) {
	t.Parallel()
	g, busy := newRendezvous(2), make(chan struct{})
	OnRanks(t, 3, func(t *testing.T, rt *tandem.Runtime) {
		leaf := tandem.NewCodelet("leaf", func(ctx context.Context, x tandem.InOut[float32]) error {
			x.Elements()[0]++
			return g.pass(ctx)
		})
		chore := tandem.NewCodelet("chore", func(context.Context, int) error {
			close(busy)
			return g.await()
		})
		Must(t, rt.Run(t.Context(), leaf.Stealable()))
		rt.Submit(t.Context(), chore.Call(0).OnRank(1))
		<-busy
		x := array.New[float32](2)
		Must(t, rt.Run(t.Context(), fan(2, x, func(part *array.Array[float32]) tandem.Step { return leaf.Call(tandem.Write(part)) })))
		if got := Read(t, x); !slices.Equal(got, []float32{1, 1}) {
			t.Errorf("got %v", got)
		}
	})
}

// slowPayload holds large messages back, and calls a function meanwhile.
type slowPayload struct {
	*testenv.Loopback
	meanwhile func()
}

func (s slowPayload) Send(to int, message []byte, sent func()) {
	if len(message) > 4096 {
		s.meanwhile()
		time.Sleep(20 * time.Millisecond)
	}
	s.Loopback.Send(to, message, sent)
}

func TestCancellingATaskOnItsWayReachesItsThief(t *testing.T) {
	t.Parallel()
	shipped, ship := context.WithCancel(t.Context())
	defer ship()
	leaf := tandem.NewCodelet("leaf", func(ctx context.Context, _ [8192]byte) error {
		select {
		case <-ctx.Done():
		case <-time.After(time.Minute):
			t.Error("the thief was never told")
		}
		return nil
	})
	search := tandem.NewCodelet("search", func(ctx context.Context, _ int) error {
		inner, cancel := context.WithCancel(ctx)
		task := tandem.RuntimeOf(ctx).Submit(inner, leaf.Call([8192]byte{}))
		<-shipped.Done() // this keeps the rank's only worker
		cancel()
		_ = task.Wait(ctx) // the search meant to end it
		return nil
	})
	var ranks sync.WaitGroup
	for rank, transport := range testenv.Loopbacks(t, 2) {
		ranks.Go(func() {
			t.Run(fmt.Sprint("rank", rank), func(t *testing.T) {
				rt := Open(t, Transport(slowPayload{transport, ship}), tandem.CPUs(1))
				Must(t, rt.Run(t.Context(), tandem.Seq(leaf.Stealable(), search.Call(0))))
			})
		})
	}
	ranks.Wait()
}

func TestArgumentsThatCannotTravelAreRefused(t *testing.T) {
	t.Parallel()
	type args struct {
		X     tandem.In[int32]
		Board struct{ Moves []int }
	}
	err := Open(t).Run(t.Context(), tandem.NewCodelet("search", func(context.Context, args) error { return nil }).Stealable())
	if !errors.Is(err, tandem.ErrInvalid) || !strings.Contains(err.Error(), "search cannot be stolen: args.Board.Moves is a []int") {
		t.Errorf("got %v", err)
	}
}
