package sim_test

import (
	"context"
	"errors"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
	"github.com/tandemrt/tandem/linalg"
)

// A message of 1000 bytes takes 1 s on a link, and arrives 0.25 s after that.
const plainCluster = `
nodes: 8
network: {bandwidth: 1kB/s, latency: 250ms}
cpu: {workers: 1, rate: 1Gop/s}
overhead: {task: 0s, wake: 0s, skip: 0s}
costs: {make: {cpu: 10s}, use: {cpu: 100s}}
`

func TestASimulatedNetworkTakesItsTime(t *testing.T) {
	t.Parallel()
	p := PlatformOf(t, plainCluster)
	produce := func(rank int, x *array.Array[int8]) tandem.Step {
		return idle[tandem.Out[int8]]("make").Call(tandem.Overwrite(x)).OnRank(rank)
	}
	consume := func(rank int, xs ...*array.Array[int8]) tandem.Step {
		return idle[[]tandem.In[int8]]("use").Call(tandem.Each(tandem.Read, xs)).OnRank(rank)
	}
	x, y := array.New[int8](1000), array.New[int8](1000)
	everyone := tandem.For(1, 8, func(rank int) tandem.Step { return consume(rank, x) })
	for name, c := range map[string]struct {
		step     tandem.Step
		options  []tandem.Option
		seconds  float64
		messages int64
	}{
		"on one rank":             {tandem.Seq(produce(3, x), consume(3, x)), nil, 110, 0},
		"on an outer step's rank": {tandem.Seq(produce(3, x), tandem.Seq(idle[tandem.In[int8]]("use").Call(tandem.Read(x)).On("cpu")).OnRank(1)), nil, 111.25, 1},
		"to another":              {tandem.Seq(produce(0, x), consume(1, x)), nil, 111.25, 1},
		"on another network":      {tandem.Seq(produce(0, x), consume(1, x)), []tandem.Option{tandem.Network(500, 0)}, 112, 1},
		"once until written":      {tandem.Seq(produce(0, x), consume(1, x), consume(1, x)), nil, 211.25, 1},
		"two into one link":       {tandem.Seq(produce(0, x), produce(1, y), consume(2, x, y)), nil, 112.25, 2},
		"along a tree":            {tandem.Seq(produce(0, x), everyone), nil, 113.75, 7},
		"through an ended rank":   {tandem.Seq(produce(0, x), tandem.Broadcast(x)), []tandem.Option{tandem.Nodes(4)}, 12.5, 3},
		"again after it is freed": {tandem.Seq(produce(0, x), consume(1, x), tandem.Drop(x), consume(1, x)), nil, 211.25, 2},
	} {
		r, messages := Simulate(t, p, c.step, c.options...), int64(0)
		for _, rank := range r.Ranks {
			messages += rank.Messages
		}
		if r.Time.Round(time.Millisecond).Seconds() != c.seconds || messages != c.messages || r.Bounds.Mixed > r.Time {
			t.Errorf("%s: %d messages and %v, above %v; want %d and %v s", name, messages, r.Time, r.Bounds.Mixed, c.messages, c.seconds)
		}
	}
	skipping := PlatformOf(t, strings.Replace(plainCluster, "skip: 0s", "skip: 1s", 1))
	if r := Simulate(t, skipping, everyone); r.Time != 106*time.Second {
		t.Errorf("the last rank passes over six steps, and ends after %v", r.Time)
	}
}

func idle[A any](name string) *tandem.Codelet[A] {
	return tandem.NewCodelet(name, func(context.Context, A) error { return nil })
}

// The simulator and the live ranks go by one ledger, so the same bytes must arrive.
func TestSimulatedRanksGetWhatLiveOnesDo(t *testing.T) {
	t.Parallel()
	const ranks, n = 4, 48
	program := func() tandem.Step {
		a, u, v := array.New[float64](n, n).Tiled(8, 8), array.New[float32](n, n), array.New[float32](n, n)
		return tandem.Seq(
			tandem.Distribute(a, tandem.BlockCyclic(0)), tandem.Distribute(u, tandem.Block()), tandem.Distribute(v, tandem.Block()),
			tandem.For(0, n, func(i int) tandem.Step { return tandem.Fill(a.Slice(array.Index(i), array.Span(i, i+1)), 1) }),
			linalg.Cholesky(a), tandem.Repeat(3, k.Heat(v, u), k.Heat(u, v)), tandem.Gather(1, u),
		)
	}
	p, err := tandem.LoadPlatform("cluster")
	Must(t, err)
	simulated := Simulate(t, p, program())
	if again := Simulate(t, p, program()); again.Time != simulated.Time || !reflect.DeepEqual(again.Ranks, simulated.Ranks) {
		t.Errorf("a second simulation took %v, and the first %v", again.Time, simulated.Time)
	}
	OnRanks(t, ranks, func(t *testing.T, rt *tandem.Runtime) {
		live, err := rt.Measure(t.Context(), program())
		Must(t, err)
		if got, want := simulated.Ranks[rt.Rank()].BytesReceived, live.Ranks[rt.Rank()].BytesReceived; got != want || got == 0 {
			t.Errorf("%d bytes came in the simulation, and %d in the run", got, want)
		}
	}, tandem.Compiler("none"))
}

func TestAClusterIsSavedAndChecked(t *testing.T) {
	t.Parallel()
	p, path := PlatformOf(t, plainCluster), filepath.Join(t.TempDir(), "saved.yaml")
	Must(t, p.Save(path))
	saved, err := tandem.LoadPlatform(path)
	Must(t, err)
	x := array.New[int8](1000)
	step := tandem.Seq(idle[tandem.Out[int8]]("make").Call(tandem.Overwrite(x)), tandem.Broadcast(x))
	if got, want := Simulate(t, saved, step), Simulate(t, p, step); len(got.Ranks) != 8 || got.Time != want.Time {
		t.Errorf("the saved platform has %d ranks and takes %v, want %v", len(got.Ranks), got.Time, want.Time)
	}
	for want, option := range map[string]tandem.Option{"0 nodes": tandem.Nodes(0), "bandwidth of 0": tandem.Network(0, 0), "no rank 5": tandem.Nodes(2)} {
		if _, err := p.Simulate(t.Context(), step.OnRank(5), option); !errors.Is(err, tandem.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
