package lower_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/lower"
	"github.com/tandemrt/tandem/internal/program"
	k "github.com/tandemrt/tandem/internal/testkernels"
	"github.com/tandemrt/tandem/internal/testkernels/calltest"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/taskrt"
)

// recorder is a sink and a planner that writes down what it is asked. A round takes 10 ms.
type recorder struct {
	lower.Sink
	m      *partition.Machine
	log    []string
	rounds int
	now    time.Duration
	// slowdown is that of the CPU, and version the planner's.
	slowdown float64
	version  func(rounds int) int
}

func (r *recorder) add(format string, args ...any) {
	r.log = append(r.log, fmt.Sprintf(format, args...))
}

func (r *recorder) Machine() *partition.Machine                { return r.m }
func (*recorder) Stopped(*program.Loop, int) error             { return nil }
func (*recorder) Begin([]*taskrt.Task, func(error)) error      { return nil }
func (r *recorder) End(error) lower.Event                      { return roundsSoFar(r.rounds) }
func (r *recorder) Now() time.Duration                         { return r.now }
func (r *recorder) Models() profile.Models                     { return r.m.Models }
func (r *recorder) Version() int                               { return r.version(r.rounds) }
func (*recorder) Host(f program.Host, _ *lower.Settings) error { return f(context.Background()) }

func (*recorder) RunUntimed(*program.Bound, *lower.Settings, bool) (bool, error) { return false, nil }

type roundsSoFar int

func (roundsSoFar) Ended() bool { return false }

func (r *recorder) Await(e lower.Event) {
	r.add("await %d", e)
	r.now = time.Duration(e.(roundsSoFar)) * 10 * time.Millisecond
}

func (r *recorder) Bind(c *program.Call, _ *lower.Settings) (*partition.Machine, *program.Bound, error) {
	return r.m, c.Bind(false), nil
}

func (r *recorder) Prepare(c *lower.Call, _ *lower.Settings) error {
	r.add("cut at %d", c.Pieces[0].Items.Hi[0])
	return nil
}

func (r *recorder) Submit(c *lower.Call, set *lower.Settings) error {
	r.rounds++
	r.add("p%d", set.Priority)
	for d, stats := range c.Stats {
		speed, _ := r.m.Models.Speed(c.Call, d)
		stats.Add(1000, speed.Seconds(1000)*[]float64{r.slowdown, 1}[d], 0)
	}
	return nil
}

func (r *recorder) Fetch(device int, u data.Use, _ *lower.Settings) {
	r.add("fetch %d to %d", u.Regions(nil)[0].Box.Size(), device)
}

func (*recorder) Done(l *program.Loop, round int, _ *lower.Settings) (bool, error) {
	return l.Done(context.Background(), round)
}

func (r *recorder) Replan(rest program.Step, _ program.Pool, speeds *profile.LoopSpeeds, incumbent *partition.Layout) (*lower.Mapping, error) {
	loop := rest.Node.(*program.Loop)
	b := loop.Body(0).Node.(program.Seq)[0].Node.(*program.Call).Bind(false)
	speed, _ := speeds.Over(r.m.Models).Speed(b, 0)
	r.add("replan %d..%d with period %d, %.0f ns, incumbent %v", loop.From, loop.To, loop.Period, speed.Seconds(b.Work)*1e9/1000, incumbent != nil)
	return split(0.75), nil
}

func split(share float64) *lower.Mapping {
	return &lower.Mapping{Layouts: []*partition.Layout{{Shares: []float64{share}, Exact: true}}}
}

func TestWhatASinkIsAsked(t *testing.T) {
	y := array.New[float32](1000)
	call := k.Saxpy(y, array.New[float32](1000), 2)
	until := tandem.Until(9, func(int) tandem.Step { return call }, func(_ context.Context, round int) (bool, error) { return round == 1, nil })
	for name, c := range map[string]struct {
		step     tandem.Step
		planner  bool
		pipeline float64
		slowdown float64
		lostAt   int
		want     string
	}{
		"a loop's call is cut once": {step: tandem.Repeat(3, call), want: "cut at 500; p0; p0; p0"},
		"settings are inherited":    {step: tandem.Seq(call.Priority(1), call).Priority(2), want: "cut at 500; p1; cut at 500; p2"},
		"a condition ends a loop":   {step: until, want: "cut at 500; p0; p0"},
		"the card's results are fetched by themselves": {
			step: tandem.Seq(call, tandem.Sync(y), tandem.Prefetch("gpu:0", y)), want: "cut at 500; p0; fetch 500 to 0; fetch 1000 to 0; fetch 1000 to 1",
		},
		"a round stays in flight": {
			step: tandem.Repeat(6, call), planner: true, slowdown: 1, want: "cut at 500; p0; p0; await 1; p0; await 2; p0; await 3; p0; await 4; p0",
		},
		"or as many as the slices need": {
			step: tandem.Repeat(8, call), planner: true, slowdown: 1, pipeline: 0.4, want: "cut at 500; p0; p0; p0; p0; await 1; p0; await 2; p0; p0; p0",
		},
		"two slow windows move the cut": {
			step: tandem.Repeat(6, call), planner: true, slowdown: 3,
			want: "cut at 500; p0; p0; await 1; p0; await 2; replan 3..6 with period 1, 30 ns, incumbent true; cut at 750; p0; await 3; p0; await 4; p0",
		},
		"a lost device calls for a new plan": {
			step: tandem.Repeat(4, call), planner: true, lostAt: 2, want: "cut at 500; p0; p0; replan 2..4 with period 1, 10 ns, incumbent false; cut at 750; p0; p0",
		},
	} {
		r := &recorder{m: calltest.Machine(t, 1, ""), slowdown: c.slowdown, version: func(rounds int) int { return min(c.lostAt, rounds/max(c.lostAt, 1), 1) }}
		l := lower.Lowering{Sink: r, Mapping: split(0.5), Awaited: true}
		if l.Mapping.Pipeline = c.pipeline; c.planner {
			l.Planner = r
		}
		if err := l.Run(program.Unwrap(c.step)); err != nil || strings.Join(r.log, "; ") != c.want {
			t.Errorf("%s: got %s, %v", name, strings.Join(r.log, "; "), err)
		}
	}
}
