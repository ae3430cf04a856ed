package cluster_test

import (
	"context"
	"errors"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

// wantJobToFail runs a program on three ranks, each of which must get an error from Close.
func wantJobToFail(t *testing.T, program func(context.Context, *tandem.Runtime, *Ints), invalid bool, parts ...string) {
	t.Parallel()
	EachRank(t, 3, func(t *testing.T, _ int, join tandem.Option) {
		rt, err := tandem.Open(join, tandem.Home(""), tandem.CPUs(1), tandem.Devices("none"), tandem.Compiler("none"))
		if err == nil {
			a := array.New[int32](30).Tiled(10)
			rt.Submit(t.Context(), tandem.Distribute(a, tandem.Block()))
			program(t.Context(), rt, a)
			err = rt.Close()
		}
		if WantError(t, err, parts...); errors.Is(err, tandem.ErrInvalid) != invalid {
			t.Errorf("%v: ErrInvalid should be %v", err, invalid)
		}
	})
}

func TestRanksThatRunDifferentProgramsAreFoundOut(t *testing.T) {
	for name, program := range map[string]func(context.Context, *tandem.Runtime, *Ints){
		"another scalar": func(ctx context.Context, rt *tandem.Runtime, a *Ints) {
			rt.Submit(ctx, k.SetEven(a, int32(rt.Rank())))
		},
		"more rounds with no message": func(ctx context.Context, rt *tandem.Runtime, a *Ints) {
			rt.Submit(ctx, tandem.Repeat(1+rt.Rank()/2, plus(a.Tile(0), a.Tile(0))))
		},
		"other first values": func(ctx context.Context, rt *tandem.Runtime, a *Ints) {
			rt.Submit(ctx, k.AddInto(a, array.From(Tabulate(30, func(int) int32 { return int32(rt.Rank()) }))))
		},
		"other values in a slice later": func(ctx context.Context, rt *tandem.Runtime, a *Ints) {
			x := UpTo(30)
			step := k.AddInto(a, array.From(x))
			Must(t, rt.Run(ctx, step))
			x[17] = int32(rt.Rank())
			WantError(t, rt.Run(ctx, step), "different programs")
		},
		"other values in a slice after a Host": func(ctx context.Context, rt *tandem.Runtime, a *Ints) {
			x := UpTo(10)
			task := plus(a.Tile(0), array.From(x))
			rt.Submit(ctx, tandem.Seq(task, tandem.Host(func(context.Context) error { x[7] = int32(rt.Rank()); return nil }), task))
		},
		"other values from the host": func(ctx context.Context, rt *tandem.Runtime, a *Ints) {
			b := array.New[int32](30)
			rt.Submit(ctx, k.AddInto(a, b))
			_ = b.Set(ctx, int32(rt.Rank()), 3)
		},
		"a read on one rank": func(ctx context.Context, rt *tandem.Runtime, a *Ints) {
			if rt.Rank() == 0 {
				_, _ = a.Read(ctx)
			}
		},
		"waiting in a circle": func(ctx context.Context, rt *tandem.Runtime, a *Ints) {
			_ = rt.Run(ctx, tandem.Gather(rt.Rank(), a.Tile((rt.Rank()+1)%3)))
		},
		"skipping a write to a tile of which it has a copy": func(ctx context.Context, rt *tandem.Runtime, a *Ints) {
			rt.Submit(ctx, plus(a.Tile(1), a.Tile(0)))
			if rt.Owner(a.Tile(0)) == rt.Rank() {
				rt.Submit(ctx, tandem.Fill(a.Tile(0), 1))
			}
			rt.Submit(ctx, plus(a.Tile(1), a.Tile(0)))
		},
	} {
		t.Run(name, func(t *testing.T) { wantJobToFail(t, program, true, "different programs") })
	}
}

func TestAnErrorOnOneRankEndsTheJob(t *testing.T) {
	t.Run("in a task", func(t *testing.T) {
		wantJobToFail(t, func(ctx context.Context, rt *tandem.Runtime, a *Ints) {
			rt.Submit(ctx, Do(func(context.Context) error { return errors.New("out of cheese") }, tandem.Write(a.Tile(2))))
			err := rt.Run(ctx, tandem.Repeat(1<<40, plus(a.Tile(0), a.Tile(1))))
			WantError(t, err, "out of cheese")
			_, err = a.Read(ctx)
			WantError(t, err, "rank 2: ", "out of cheese")
		}, false, "rank 2: ", "out of cheese")
	})
	t.Run("on the host", func(t *testing.T) {
		wantJobToFail(t, func(ctx context.Context, rt *tandem.Runtime, _ *Ints) {
			if rt.Rank() == 1 {
				rt.Submit(ctx, tandem.Fail(errors.New("no such file")))
			}
		}, false, "rank 1: no such file")
	})
	t.Run("a cancellation with a cause", func(t *testing.T) {
		wantJobToFail(t, func(ctx context.Context, rt *tandem.Runtime, a *Ints) {
			ctx, cancel := context.WithCancelCause(ctx)
			defer cancel(nil)
			if rt.Rank() == 1 {
				cancel(errors.New("hangup signal received"))
			}
			_ = rt.Run(ctx, tandem.Repeat(1<<40, plus(a.Tile(0), a.Tile(1)), plus(a.Tile(1), a.Tile(2))))
		}, false, "rank 1: ", "canceled: hangup signal received")
	})
	t.Run("in Update", func(t *testing.T) {
		wantJobToFail(t, func(ctx context.Context, rt *tandem.Runtime, a *Ints) {
			_ = a.Update(ctx, func([]int32) error { return []error{nil, errors.New("no such file"), nil}[rt.Rank()] })
			_, err := a.Read(ctx)
			WantError(t, err, "rank 1: no such file")
		}, false, "rank 1: no such file")
	})
	t.Run("an owner that is no rank", func(t *testing.T) {
		wantJobToFail(t, func(ctx context.Context, rt *tandem.Runtime, a *Ints) {
			rt.Submit(ctx, tandem.Distribute(a, func(tile, _ []int, _ int) int { return 2 * tile[0] }))
		}, true, "tile [2]", "no rank 4")
	})
	t.Run("an array that only a task has", func(t *testing.T) {
		wantJobToFail(t, func(ctx context.Context, rt *tandem.Runtime, a *Ints) {
			hidden := array.New[int32](10)
			_ = rt.Run(ctx, Do(func(ctx context.Context) error { return rt.Run(ctx, k.Count(hidden)) }).OnRank(1))
			rt.Submit(ctx, plus(a.Tile(0), hidden))
		}, true, "rank 1: ", "first used inside a task")
	})
	t.Run("in Open", func(t *testing.T) {
		EachRank(t, 3, func(t *testing.T, rank int, join tandem.Option) {
			_, err := tandem.Open(join, tandem.Home(""), tandem.Devices([]string{"none", "none", "abacus:0"}[rank]))
			WantError(t, err, "rank 2: ", "abacus")
		})
	})
}

func TestWhatNeedsOneProcessSaysSo(t *testing.T) {
	OnRanks(t, 2, func(t *testing.T, rt *tandem.Runtime) {
		step := k.Count(array.New[int32](10))
		_, err := rt.Compare(t.Context(), step)
		WantError(t, err, "tandem.Alone")
		_, err = rt.Check(t.Context(), step)
		WantError(t, err, "tandem.Alone")
		_, err = rt.RecordBounds()()
		WantError(t, err, "tandem.Alone")
	})
}
