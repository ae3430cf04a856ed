package page

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/trace"
)

// builder makes the trace of two CPU workers and a GPU.
type builder struct{ trace.Trace }

const gpu = 2

func newBuilder(names ...string) *builder {
	return &builder{trace.Trace{Names: names, Lanes: []trace.Lane{{Name: "cpu 0", Device: "cpu"}, {Name: "cpu 1", Device: "cpu"}, {Name: "gpu", Device: "gpu"}}}}
}

// task adds one whose times are in microseconds, and returns its number.
func (b *builder) task(lane, submitted, start, end int, after ...int32) int32 {
	task, us := int32(len(b.Tasks)), time.Microsecond
	b.Tasks = append(b.Tasks, trace.Task{Submitted: time.Duration(submitted) * us, Parent: trace.None})
	b.Spans = append(b.Spans, trace.Span{
		Start: time.Duration(start) * us, End: time.Duration(end) * us, Predicted: time.Duration(end-start) * us,
		Task: task, Lane: int32(lane), Name: task % int32(len(b.Names)),
	})
	b.follow(task, after...)
	return task
}

func (b *builder) follow(task int32, after ...int32) {
	for _, from := range after {
		b.Edges = append(b.Edges, trace.Edge{From: from, To: task})
	}
}

func (b *builder) upload(end int) {
	b.AddCopies([]trace.Transfer{{Copy: trace.Copy{End: time.Duration(end) * time.Microsecond, Bytes: 1e6}, From: "cpu", To: "gpu"}})
}

func halves() *analyze.Plan {
	plan := &analyze.Plan{Forecast: analyze.Forecast{Predicted: time.Millisecond}}
	plan.Strategy, plan.Shares = analyze.SPSingle, []analyze.Share{{Device: "gpu", Fraction: 0.5}, {Device: "cpu", Fraction: 0.5}}
	return plan
}

func (b *builder) page(t testing.TB, r Run) string {
	b.Tidy()
	r.Trace = &b.Trace
	var html strings.Builder
	if err := Write(&html, r); err != nil {
		t.Fatal(err)
	}
	return html.String()
}

func TestVerdicts(t *testing.T) {
	for want, build := range map[string]func(*builder, *Run){
		"<h1>No task ran": func(*builder, *Run) {},
		"<h1>Copies limited this run</h1>\n<p>80% of the critical path went to waiting for data. The busiest link, cpu → gpu, carried 1 MB": func(b *builder, _ *Run) {
			b.upload(800)
			b.task(gpu, 0, 800, 1000)
		},
		"<h1>The tasks were too small": func(b *builder, _ *Run) {
			for i := range 200 {
				b.task(i%2, 3*i, 3*i+1, 3*i+2)
			}
		},
		"<h1>The program on the host": func(b *builder, _ *Run) { b.task(0, 900, 900, 1000, b.task(0, 0, 0, 100)) },
		"<h1>Starting the tasks":      func(b *builder, _ *Run) { b.task(0, 0, 60, 100) },
		"<h1>The speed of the kernels": func(b *builder, _ *Run) {
			b.task(0, 0, 0, 1000)
			b.task(1, 0, 0, 950)
		},
		"<h1>A chain of dependent tasks": func(b *builder, _ *Run) { b.task(1, 0, 500, 1000, b.task(0, 0, 0, 500)) },
		"<h1>Waiting between calls": func(b *builder, r *Run) {
			b.task(1, 0, 500, 1000, b.task(0, 0, 0, 500))
			r.Plan = &analyze.Plan{Class: analyze.SKLoop}
		},
		"gpu ran tasks for 100% of the time": func(b *builder, r *Run) {
			b.task(gpu, 0, 500, 1000, b.task(gpu, 0, 0, 500))
			r.Plan = &analyze.Plan{Class: analyze.SKLoop}
		},
		"<h1>This run failed</h1>\n<p>no &lt;tea&gt;.": func(b *builder, r *Run) {
			b.task(0, 0, 0, 1000)
			r.Failure = errors.New("no <tea>")
		},
		"<h1>This run was interrupted": func(_ *builder, r *Run) { r.Failure = fmt.Errorf("stopped: %w", context.Canceled) },
		"<h1>The order and placing": func(b *builder, _ *Run) {
			for i := range 4 {
				b.task(0, 0, 100*i, 100*i+100)
			}
		},
		"Move work from gpu to cpu": func(b *builder, r *Run) {
			b.task(gpu, 0, 0, 1000)
			b.task(0, 0, 0, 400)
			r.Plan = halves()
		},
		"β = 0.25 is predicted to take 700 us": func(b *builder, r *Run) {
			b.task(gpu, 0, 0, 1000)
			r.Plan, r.Sweep = halves(), []analyze.Point{{Beta: 0.25, Predicted: 700 * time.Microsecond}, {Beta: 0.5, Predicted: time.Millisecond}}
		},
		"k on gpu took &#43;100% on its prediction": func(b *builder, _ *Run) {
			b.task(gpu, 0, 0, 1000)
			b.Spans[0].Predicted /= 2
		},
		"tasks that take no time": func(b *builder, r *Run) {
			b.task(0, 0, 0, 0)
			r.Title = "tasks that take no time"
		},
	} {
		b, r := newBuilder("k"), Run{}
		build(b, &r)
		if page := b.page(t, r); !strings.Contains(page, want) || strings.Contains(page, "NaN") || strings.Contains(page, "ZgotmplZ") {
			_, verdict, _ := strings.Cut(page, "</header>")
			t.Errorf("want %q and no broken value, got %.900s", want, verdict)
		}
	}
}
