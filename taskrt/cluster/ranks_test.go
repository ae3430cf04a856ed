package cluster_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices/devicetest"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

// randomSpread returns a step that changes where data lives or where work runs, but no result.
func randomSpread(p *RandomProgram) (tandem.Step, func()) {
	w, rank := p.Window(p.Length(), p.Length()), p.IntN(p.Rt.Ranks())
	switch p.IntN(7) {
	case 0:
		return tandem.Distribute(w.View.Tiled(1+p.IntN(5), 1+p.IntN(Side)), tandem.BlockCyclic(p.IntN(3))), func() {}
	case 1:
		return tandem.Distribute(w.View, tandem.Block()), func() {}
	case 2:
		return tandem.Broadcast(w.View), func() {}
	case 3:
		return tandem.Gather(rank, w.View), func() {}
	case 4:
		return tandem.Drop(w.View), func() {}
	case 5:
		return tandem.Host(func(ctx context.Context) error {
			return w.View.Update(tandem.OnRank(ctx, rank), func(elems []int32) error { elems[0] += 7; return nil })
		}).After(p.Rt.Submit(p.T.Context(), tandem.Sync(w.View))), func() { *w.At(0, 0) += 7 }
	default:
		step, serial := p.Step()
		return step.OnRank(rank), serial
	}
}

// unborrowed gives a random program arrays of which a rank holds only parts.
func unborrowed(p *RandomProgram) {
	for i, w := range p.Wholes {
		p.Wholes[i].View = array.New[int32]([][]int{{Side, Side}, {Side * Side}, {4, 6, 6}}[i%3]...).Reshape(Side, Side)
		Must(p.T, p.Wholes[i].View.Write(p.T.Context(), w.Plain))
	}
}

func TestRandomProgramsGiveTheSerialResultOnRanks(t *testing.T) {
	for name, job := range map[string]struct {
		ranks   int
		seeds   uint64
		options func(t *testing.T, rank int) []tandem.Option
	}{
		"plain": {2, 20, func(*testing.T, int) []tandem.Option { return nil }},
		"short of memory": {4, 12, func(*testing.T, int) []tandem.Option {
			return []tandem.Option{tandem.Throttle(tandem.Limits{Tasks: 8, Bytes: 16 << 10})}
		}},
		"unequal limits": {2, 4, func(t *testing.T, rank int) []tandem.Option {
			return []tandem.Option{tandem.HostMemory(int64(2+rank) << 10), tandem.Spill(t.TempDir())}
		}},
		"unequal devices": {3, 3, func(t *testing.T, rank int) []tandem.Option {
			return []tandem.Option{tandem.CPUs(1 + rank), FakeGPUs(t, 1)}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			EachRank(t, job.ranks, func(t *testing.T, rank int, join tandem.Option) {
				rt := Open(t, append([]tandem.Option{join, tandem.CPUs(1)}, job.options(t, rank)...)...)
				for seed := range job.seeds {
					if !t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
						p := NewRandomProgram(t, rt, seed)
						if p.Extra = append(p.Extra, RandomTasks, RandomTasks, randomSpread, randomSpread, randomSpread); seed%4 > 0 {
							unborrowed(p)
						}
						p.Run(60)
					}) {
						return
					}
				}
			})
		})
	}
}

func sent(r *tandem.Result) (bytes []int64) {
	for _, rank := range r.Ranks {
		bytes = append(bytes, rank.BytesSent)
	}
	return bytes
}

func wantSent(t *testing.T, r *tandem.Result, want ...int64) {
	t.Helper()
	if got := sent(r); !slices.Equal(got, want) {
		t.Errorf("the ranks sent %v bytes, want %v", got, want)
	}
}

type tilePair struct {
	Dst tandem.InOut[int32]
	Src tandem.In[int32]
}

var addTile = tandem.NewCodelet("add", func(_ context.Context, a tilePair) error {
	for i, x := range a.Src.Elements() {
		a.Dst.Elements()[i] += x
	}
	return nil
})

func plus(dst, src *Ints) tandem.Step {
	return addTile.Call(tilePair{tandem.Write(dst), tandem.Read(src)})
}

// dealt returns a vector whose i-th tile belongs to rank i modulo their number, and holds i+1.
func dealt(t *testing.T, rt *tandem.Runtime, tiles, length int) *Ints {
	a := array.New[int32](tiles * length).Tiled(length)
	Must(t, rt.Run(t.Context(), tandem.Seq(
		tandem.Distribute(a, tandem.BlockCyclic(0)),
		tandem.For(0, tiles, func(i int) tandem.Step { return tandem.Fill(a.Tile(i), int32(i+1)) }),
	)))
	return a
}

func TestAValueTravelsOnceUntilItIsRewrittenOrDropped(t *testing.T) {
	OnRanks(t, 2, func(t *testing.T, rt *tandem.Runtime) {
		a := dealt(t, rt, 2, 10)
		use := plus(a.Tile(1), a.Tile(0))
		r := Measure(t, rt, tandem.Repeat(5, use))
		if wantSent(t, r, 40, 0); r.Ranks[0].Devices[0].Tasks != 0 || r.Ranks[1].Devices[0].Tasks != 5 || r.Devices[0].Tasks != 5 {
			t.Errorf("the tasks did not run where they write: %+v", r.Ranks)
		}
		wantSent(t, Measure(t, rt, use), 0, 0)
		wantSent(t, Measure(t, rt, tandem.Seq(tandem.Fill(a.Tile(0), 10), use, use)), 40, 0)
		wantSent(t, Measure(t, rt, tandem.Seq(tandem.Drop(a), use)), 40, 0)
		wantSent(t, Measure(t, rt, use.OnRank(0)), 40, 40)
		WantElements(t, a.Tile(1), slices.Repeat([]int32{2 + 6 + 40}, 10))
	})
}

func TestOwnersChangeDuringARun(t *testing.T) {
	OnRanks(t, 3, func(t *testing.T, rt *tandem.Runtime) {
		a := dealt(t, rt, 6, 10)
		owners := func() []int { return Tabulate(6, func(i int) int { return rt.Owner(a.Tile(i)) }) }
		before := owners()
		wantSent(t, Measure(t, rt, tandem.Distribute(a, tandem.Block())), 40, 80, 40)
		if got := append(before, owners()...); !slices.Equal(got, []int{0, 1, 2, 0, 1, 2, 0, 0, 1, 1, 2, 2}) || rt.Owner(a) != -1 {
			t.Errorf("the owners were %v, and that of all is %d", got, rt.Owner(a))
		}
		// A call follows the owners of what it writes, so nothing travels.
		wantSent(t, Measure(t, rt, k.AddInto(a, a)), 0, 0, 0)
		WantElements(t, a, Tabulate(60, func(i int) int32 { return int32(4 * (i/10 + 1)) }))
	})
}

func TestAWideValueSpreadsAlongATree(t *testing.T) {
	var submitted sync.WaitGroup
	submitted.Add(8)
	OnRanks(t, 8, func(t *testing.T, rt *tandem.Runtime) {
		a := dealt(t, rt, 8, 10)
		wantSent(t, Measure(t, rt, tandem.Broadcast(a.Tile(0))), 120, 80, 40, 40, 0, 0, 0, 0)
		wantSent(t, Measure(t, rt, tandem.Seq(
			Do(func(context.Context) error { submitted.Wait(); return nil }, tandem.Write(a.Tile(0))),
			tandem.For(1, 8, func(i int) tandem.Step { return plus(a.Tile(i), a.Tile(0)) }),
			tandem.Later(tandem.Seq(), func(context.Context) (tandem.Step, error) { submitted.Done(); return tandem.Seq(), nil }),
		)), 120, 80, 40, 40, 0, 0, 0, 0)
		WantElements(t, a.Tile(7), slices.Repeat([]int32{9}, 10))
	})
}

func TestAReductionSendsOneValueFromEachRank(t *testing.T) {
	OnRanks(t, 4, func(t *testing.T, rt *tandem.Runtime) {
		a, total := dealt(t, rt, 20, 10), array.Own(slices.Repeat([]int32{1000}, 10))
		r := Measure(t, rt, tandem.For(0, 20, func(i int) tandem.Step {
			return addTile.Call(tilePair{tandem.Reduce(total, Sum), tandem.Read(a.Tile(i))})
		}))
		wantSent(t, r, 0, 40, 40, 40)
		WantElements(t, total, slices.Repeat([]int32{1210}, 10))
	})
}

func TestOnlyHalosTravelInAStencil(t *testing.T) {
	const n, rounds = 90, 3
	run := func(t *testing.T, rt *tandem.Runtime) (*tandem.Result, []int32) {
		u, v := array.New[int32](n, n), array.New[int32](n, n)
		r := Measure(t, rt, tandem.Seq(k.Raise(u, 1), tandem.Repeat(rounds, k.Blur(v, u), k.Blur(u, v))))
		return r, Read(t, u)
	}
	_, want := run(t, Open(t))
	OnRanks(t, 3, func(t *testing.T, rt *tandem.Runtime) {
		r, got := run(t, rt)
		if !slices.Equal(got, want) {
			t.Error("the result differs from one process's")
		}
		for rank, u := range r.Ranks {
			// Unequal timings may move the cuts, but all rounds together send less than the array holds.
			if u.BytesSent == 0 || u.BytesSent > n*n*4 || u.Devices[0].Items == 0 {
				t.Errorf("rank %d: %+v", rank, u)
			}
		}
		if r.Devices[0].Items != (2*rounds+1)*n*n {
			t.Errorf("the ranks ran %d items", r.Devices[0].Items)
		}
	})
}

func TestARankMaySkipWhatDoesNotConcernIt(t *testing.T) {
	const tiles = 12
	var skipped atomic.Int32
	OnRanks(t, 4, func(t *testing.T, rt *tandem.Runtime) {
		a, ctx := dealt(t, rt, tiles, 4), t.Context()
		mine := func(i int) bool { return rt.Owner(a.Tile(i)) == rt.Rank() }
		for i := 1; i < tiles; i++ {
			if mine(i) || mine(i-1) {
				rt.Submit(ctx, plus(a.Tile(i), a.Tile(i-1)))
			} else {
				skipped.Add(1)
			}
		}
		WantElements(t, a, Tabulate(4*tiles, func(i int) int32 { return int32((i/4 + 1) * (i/4 + 2) / 2) }))
	})
	if skipped.Load() != 2*(tiles-1) {
		t.Errorf("%d tasks were skipped", skipped.Load())
	}
}

func TestARankHoldsOnlyItsOwnTilesAndAFewCopies(t *testing.T) {
	const tiles, length, tileBytes = 128, 4096, 4 * 4096
	OnRanks(t, 4, func(t *testing.T, rt *tandem.Runtime) {
		a := dealt(t, rt, tiles, length)
		// Without a bound, a rank would keep as many copies as it has tiles.
		r := Measure(t, rt, tandem.For(1, tiles, func(i int) tandem.Step { return plus(a.Tile(i), a.Tile(i-1)) }))
		if peak := r.Ranks[rt.Rank()].PeakBytes; peak < tiles/4*tileBytes || peak > (tiles/4+16)*tileBytes {
			t.Errorf("the rank held %d tiles' bytes, and owns %d", peak/tileBytes, tiles/4)
		}
		WantElements(t, a.Slice(array.Index(a.Len()-1)), []int32{tiles * (tiles + 1) / 2})
	}, tandem.Throttle(tandem.Limits{Bytes: 8 * tileBytes}))
}

func TestUntilEndsInTheSameRoundOnAllRanks(t *testing.T) {
	OnRanks(t, 3, func(t *testing.T, rt *tandem.Runtime) {
		x := array.From(Tabulate(30, func(i int) float64 { return float64(i + 35) }))
		Must(t, rt.Run(t.Context(), tandem.Until(100, func(int) tandem.Step { return k.Halve(x) }, func(ctx context.Context, _ int) (bool, error) {
			last, err := x.At(ctx, 29)
			return last <= 1, err
		})))
		WantElements(t, x, Tabulate(30, func(i int) float64 { return float64(i+35) / 64 }))
	})
}

func TestAfterHoldsAcrossRanks(t *testing.T) {
	var first atomic.Bool
	release := make(chan struct{})
	OnRanks(t, 2, func(t *testing.T, rt *tandem.Runtime) {
		earlier := rt.Submit(t.Context(), Do(func(context.Context) error { <-release; first.Store(true); return nil }).OnRank(0))
		later := rt.Submit(t.Context(), Do(func(context.Context) error {
			if !first.Load() {
				t.Error("a task ran before the one that it was to follow")
			}
			return nil
		}).OnRank(1).After(earlier))
		// Rank 1's worker takes this one only after any that was ready before.
		Must(t, rt.Run(t.Context(), Do(func(context.Context) error { close(release); return nil }).OnRank(1).Priority(-1)))
		Must(t, later.Wait(t.Context()))
	})
}

func TestCloseLeavesSmallAndBorrowedArraysWholeAndSaysSoOfOthers(t *testing.T) {
	OnRanks(t, 2, func(t *testing.T, rt *tandem.Runtime) {
		elems, small, large := make([]int32, 10), array.New[int32](10), array.New[int32](5<<20)
		Must(t, rt.Run(t.Context(), tandem.Seq(k.Count(array.From(elems)), k.Count(small), k.Count(large.Slice(array.Span(0, 10))))))
		Must(t, rt.Close())
		if WantElements(t, small, UpTo(10)); !slices.Equal(elems, UpTo(10)) {
			t.Errorf("the slice holds %v", elems)
		}
		_, err := large.Slice(array.Span(0, 10)).Read(t.Context())
		WantError(t, err, "stayed on another rank")
	})
}

func TestTheCutMovesAwayFromASlowRank(t *testing.T) {
	const n, rounds = 200, 40
	EachRank(t, 2, func(t *testing.T, rank int, join tandem.Option) {
		gpu := FakeGPU(t, devicetest.Config{Delay: func(op devicetest.Op) time.Duration {
			if op == devicetest.Run {
				return time.Duration(rank) * 3 * time.Millisecond
			}
			return 0
		}})
		rt, x := Open(t, join, tandem.CPUs(1), tandem.Use(gpu)), array.New[int32](n, 2)
		r := Measure(t, rt, tandem.Repeat(rounds, k.Raise(x, 1)).Split(1))
		if fast, slow := r.Ranks[0].Devices[1].Items, r.Ranks[1].Devices[1].Items; fast < 2*slow || !HasNote(r.Notes, "cut between them") {
			t.Errorf("the fast rank ran %d items and the slow one %d: %q", fast, slow, r.Notes)
		}
		WantElements(t, x, Tabulate(2*n, func(i int) int32 { return rounds * int32(i/2+i%2+1) }))
	})
}
