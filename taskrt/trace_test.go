package taskrt_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

// event is one of a trace for Perfetto.
type event struct {
	Ph, Cat, Name string
	Tid, ID       int
	TS, Dur       float64
	Args          struct {
		Name  string
		Bytes int64
	}
}

// seen is what a viewer would show of a trace.
type seen struct {
	lanes        map[int]string
	tasks, moves []event
	// arrows has "from→to" for each flow, by the slices at its ends.
	arrows []string
}

func view(t *testing.T, trace *tandem.Trace) seen {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace.json")
	Must(t, trace.Save(path))
	text, err := os.ReadFile(path)
	Must(t, err)
	var file struct{ TraceEvents []event }
	Must(t, json.Unmarshal(text, &file))
	s, ends, starts := seen{lanes: map[int]string{}}, map[int]float64{}, map[int]string{}
	around := func(e event) string {
		at := slices.IndexFunc(s.tasks, func(x event) bool { return x.Tid == e.Tid && x.TS <= e.TS && e.TS <= x.TS+x.Dur })
		if at < 0 {
			t.Fatalf("no slice encloses %+v", e)
		}
		return s.tasks[at].Name
	}
	for _, e := range file.TraceEvents {
		switch {
		case e.Name == "thread_name":
			s.lanes[e.Tid] = e.Args.Name
		case e.Ph == "X":
			if e.TS < ends[e.Tid]-1e-4 {
				t.Errorf("%+v overlaps the slice before it", e)
			}
			if ends[e.Tid] = e.TS + e.Dur; e.Cat == "copy" {
				s.moves = append(s.moves, e)
			} else {
				s.tasks = append(s.tasks, e)
			}
		case e.Ph == "s":
			starts[e.ID] = around(e)
		case e.Ph == "f":
			s.arrows = append(s.arrows, starts[e.ID]+"→"+around(e))
		}
	}
	slices.Sort(s.arrows)
	return s
}

func named[A any](name string, args A) tandem.Step {
	return tandem.NewCodelet(name, func(context.Context, A) error { return nil }).Call(args)
}

type (
	writing struct{ a tandem.InOut[int32] }
	reading struct{ a tandem.In[int32] }
)

func TestTraceHasTheEdgesOfTasksThatEndedLongBefore(t *testing.T) {
	rt, a := Open(t), array.New[int32](4)
	Must(t, rt.Run(t.Context(), named("before", writing{tandem.Write(a)})))
	stop := rt.RecordTrace()
	_, err := rt.RecordTrace()()
	WantError(t, err, "already")

	const readers = 40 // more than the order keeps of those that have ended
	Must(t, rt.Run(t.Context(), named("first", writing{tandem.Write(a)})))
	for range readers {
		Must(t, rt.Run(t.Context(), named("read", reading{tandem.Read(a)})))
	}
	Must(t, rt.Run(t.Context(), named("last", writing{tandem.Write(a)})))
	trace, err := stop()
	Must(t, err)
	Must(t, rt.Run(t.Context(), named("after", writing{tandem.Write(a)})))

	got := view(t, trace)
	want := slices.Concat([]string{"first→last"}, slices.Repeat([]string{"first→read"}, readers), slices.Repeat([]string{"read→last"}, readers))
	if len(got.tasks) != readers+2 || !slices.Equal(got.arrows, want) {
		t.Errorf("got %d tasks and the arrows %v", len(got.tasks), got.arrows)
	}
}

func TestTraceOfTasksThatWaitAndOfTeams(t *testing.T) {
	rt := Open(t)
	parent := tandem.NewCodelet("parent", func(ctx context.Context, _ struct{}) error {
		gate := make(chan struct{})
		time.AfterFunc(10*time.Millisecond, func() { close(gate) })
		return rt.Run(ctx, tandem.NewCodelet("child", func(context.Context, struct{}) error { <-gate; return nil }).Call(struct{}{}))
	})
	team := tandem.NewCodelet[struct{}]("team", nil).WithThreads("idle", func(context.Context, int, struct{}) error { return nil })
	for name, step := range map[string]tandem.Step{"parent": parent.Call(struct{}{}), "team": team.Call(struct{}{})} {
		trace, err := rt.Trace(t.Context(), step)
		Must(t, err)
		spans, lanes := 0, map[int]bool{}
		for _, e := range view(t, trace).tasks {
			if e.Name == name {
				spans, lanes[e.Tid] = spans+1, true
			}
		}
		if spans < 2 || name == "team" && len(lanes) != 2 {
			t.Errorf("%s has %d spans on %d workers", name, spans, len(lanes))
		}
	}
}

func TestTraceAgreesWithTheAccount(t *testing.T) {
	const n = 1 << 14
	program := func() tandem.Step {
		x, y := array.From(make([]float32, n)), array.From(make([]float32, n))
		return tandem.Seq(testkernels.Saxpy(y, x, 2), testkernels.Saxpy(x, y, 2), tandem.Sync(x)).Split(0.5)
	}
	live, err := Open(t, FakeGPUs(t, 1)).Trace(t.Context(), program())
	Must(t, err)
	platform, err := tandem.LoadPlatform("laptop")
	Must(t, err)
	simulated, err := platform.Trace(t.Context(), program())
	Must(t, err)
	for _, trace := range []*tandem.Trace{live, simulated} {
		got, gpu := view(t, trace), trace.Result.Devices[1]
		tasks, bytes := map[string]int64{}, map[string]int64{}
		for _, e := range got.tasks {
			tasks[got.lanes[e.Tid]]++
		}
		for _, e := range got.moves {
			bytes[got.lanes[e.Tid]] += e.Args.Bytes
		}
		if gpu.BytesOut == 0 || tasks[gpu.ID] != gpu.Tasks || bytes["cpu → "+gpu.ID] != gpu.BytesIn || bytes[gpu.ID+" → cpu"] != gpu.BytesOut {
			t.Errorf("the trace has the tasks %v and the bytes %v, and the account %+v", tasks, bytes, gpu)
		}
		if len(got.arrows) < 2 || trace.Result.Bounds == nil {
			t.Errorf("got the arrows %v and the bounds %v", got.arrows, trace.Result.Bounds)
		}
	}
}

func TestTraceOfARunThatFails(t *testing.T) {
	rt, a := Open(t), array.New[int32](4)
	broken := tandem.NewCodelet("broken", func(context.Context, writing) error { return errors.New("no luck") })
	trace, err := rt.Trace(t.Context(), tandem.Seq(broken.Call(writing{tandem.Write(a)}), named("skipped", reading{tandem.Read(a)})))
	WantError(t, err, "no luck")
	if got := view(t, trace).tasks; len(got) != 1 || got[0].Name != "broken" {
		t.Errorf("got the tasks %+v", got)
	}
}

func TestStatsAndLabelsWhileATaskRuns(t *testing.T) {
	rt, started, release := Open(t), make(chan struct{}), make(chan struct{})
	task := rt.Submit(t.Context(), tandem.NewCodelet("held", func(context.Context, struct{}) error {
		close(started)
		<-release
		return nil
	}).Call(struct{}{}))
	<-started
	before := rt.Stats()
	between := time.Now()
	var profile bytes.Buffer
	Must(t, pprof.Lookup("goroutine").WriteTo(&profile, 1))
	passed := time.Since(between)
	during := rt.Stats()
	close(release)
	Must(t, task.Wait(t.Context()))
	Must(t, rt.Close())

	if !strings.Contains(profile.String(), `{"device":"cpu", "kernel":"held"}`) {
		t.Errorf("no goroutine has the kernel's label:\n%s", &profile)
	}
	if cpu := during.Devices[0]; during.Pending != 1 || cpu.Tasks != 0 || cpu.Workers != 2 || cpu.Busy-before.Devices[0].Busy < passed {
		t.Errorf("over %v, got %+v and then %+v", passed, before, during)
	}
	if after := rt.Stats(); after.Pending != 0 || after.Devices[0].Tasks != 1 || after.Devices[0] != rt.Stats().Devices[0] {
		t.Errorf("at the end, got %+v", after)
	}
}

func TestLogger(t *testing.T) {
	var log bytes.Buffer
	rt := Open(t, tandem.Logger(slog.New(slog.NewTextHandler(&log, nil))))
	Measure(t, rt, tandem.NewCodelet("modest", func(ctx context.Context, _ struct{}) error {
		tandem.Note(ctx, "doing without")
		return nil
	}).Call(struct{}{}))
	for _, want := range []string{"level=INFO msg=opened device=cpu", "level=INFO msg=running class=", `level=WARN msg="doing without"`} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("the log lacks %s:\n%s", want, &log)
		}
	}
}

func TestTracesMayStartAndStopWhileTasksRun(t *testing.T) {
	rt, cells := Open(t, tandem.Throttle(tandem.Limits{Tasks: 64})), array.New[int32](64).Tiled(8)
	ctx, cancel := context.WithCancel(t.Context())
	var submitting sync.WaitGroup
	submitting.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			rt.Submit(t.Context(), tandem.Seq(named("write", writing{tandem.Write(cells.Tile(i % 8))}), named("read", reading{tandem.Read(cells)})))
		}
	})
	tasks := 0
	for round := 0; round < 5 || tasks == 0; round++ {
		stop := rt.RecordTrace()
		rt.Stats()
		Must(t, rt.Run(t.Context(), named("read", reading{tandem.Read(cells)})))
		trace, err := stop()
		Must(t, err)
		Must(t, trace.SaveReport(filepath.Join(t.TempDir(), "report.html")))
		tasks += len(view(t, trace).tasks)
	}
	cancel()
	submitting.Wait()
}
