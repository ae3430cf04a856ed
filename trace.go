package tandem

import (
	"context"
	"errors"
	"io"
	"math"
	"path/filepath"
	"strings"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/report/page"
	"github.com/tandemrt/tandem/internal/safefile"
	"github.com/tandemrt/tandem/internal/trace"
	"github.com/tandemrt/tandem/taskrt/bound"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// Trace is the record of what ran where and when: tasks, copies and dependencies. It takes
// about a hundred bytes a task, and ends after the first four million.
type Trace struct {
	// Title names the program in the report.
	Title string
	// Result is the account of the run. It is nil in a trace from RecordTrace.
	Result *Result

	// events is nil on all ranks of a cluster but the first.
	events *trace.Trace
	// These are the program and where it was planned, if there is a Result.
	step    Step
	machine *analyze.Machine
	failure error
}

// RecordTrace records the tasks that are submitted until stop is called, which leaves out
// those that have not ended. A runtime records one trace at a time.
func (rt *Runtime) RecordTrace() (stop func() (*Trace, error)) {
	stopEngine, err := rt.run().Engine().RecordTrace()
	return func() (*Trace, error) {
		if err != nil {
			return nil, invalid.Errorf("%w", err)
		}
		return &Trace{events: rt.gatherTrace(stopEngine())}, nil
	}
}

// gatherTrace returns the trace of all ranks on the first, and nil on the others. After a
// failure no message passes, so the first has only its own.
func (rt *Runtime) gatherTrace(own *trace.Trace) *trace.Trace {
	node := rt.run().Node()
	if node == nil {
		return own
	}
	all, err := cluster.Exchange(context.Background(), node, "gathering the trace", 0, own)
	switch {
	case rt.Rank() != 0:
		return nil
	case err != nil:
		rt.run().Note("the trace is of rank 0 alone: " + err.Error())
		return own
	}
	return trace.Merge(all)
}

// Bounds are times that no schedule of some tasks can beat: Area, CriticalPath and Mixed, which
// [bound.Bounds] describes. They rest on the models, so a live run whose tasks were quicker may
// end sooner. Their WriteLP method writes the linear program for lp_solve.
type Bounds = bound.Bounds

// RecordBounds keeps every task that is submitted until stop is called, which returns
// their bounds. Call stop when they have run: it takes their times from the models, which
// have then seen them. A device on which a task was never timed counts as unable to run it.
func (rt *Runtime) RecordBounds() (stop func() (*Bounds, error)) {
	return rt.run().RecordBounds(math.MaxInt)
}

// Trace is Measure with a trace, and with Bounds in the result. If the run fails, the trace
// of what was done comes with the error.
func (rt *Runtime) Trace(ctx context.Context, s Step) (*Trace, error) {
	stopTrace, stopBounds := rt.RecordTrace(), rt.run().RecordBounds(trace.MaxTasks)
	result, err := rt.Measure(ctx, s)
	t, untraced := stopTrace()
	// The trace does without them on a cluster, in a very long run, or if somebody else records them.
	bounds, _ := stopBounds()
	if result == nil || untraced != nil {
		return nil, errors.Join(err, untraced)
	}
	if t.Result, t.step, t.machine, t.failure = result, s, rt.run().Machine(), err; err == nil {
		result.Bounds = bounds
	}
	return t, err
}

// Trace is Simulate with a trace.
func (p *Platform) Trace(ctx context.Context, s Step, options ...Option) (*Trace, error) {
	v, err := p.open(options)
	if err != nil {
		return nil, err
	}
	t := &Trace{step: s, machine: v.believed}
	v.Options.Trace = func(events *trace.Trace) { t.events = events }
	if t.Result, err = v.simulate(ctx, s); err != nil {
		return nil, err
	}
	return t, nil
}

// Save writes the trace in the format that the path's extension names: Paje for .paje,
// the graph of tasks for Graphviz for .dot or .gv, and for any other the JSON that Perfetto
// opens. The file is either replaced whole or left as it was.
func (t *Trace) Save(path string) error {
	write := t.events.WritePerfetto
	switch strings.ToLower(filepath.Ext(path)) {
	case ".paje":
		write = t.events.WritePaje
	case ".dot", ".gv":
		write = t.events.WriteDot
	}
	return t.save(path, write)
}

func (t *Trace) save(path string, write func(io.Writer) error) error {
	if t.events == nil {
		return nil
	}
	return safefile.Write(path, 0o666, write)
}

// SaveReport writes one HTML page that needs no other file: what limited the run and what to
// try, a timeline, the decision, the critical path, idle time, copies and the models' fit.
// The file is either replaced whole or left as it was. Call it before the program's arrays
// are freed, or the page may lack the time against β.
func (t *Trace) SaveReport(path string) error {
	return t.save(path, func(w io.Writer) error {
		run := page.Run{Title: t.Title, Trace: t.events, Failure: t.failure}
		if r := t.Result; r != nil {
			run.Plan, run.Time, run.Setup, run.Bounds, run.Notes = r.Plan, r.Time, r.Setup, r.Bounds, r.Notes
			if t.machine != nil && t.events.Ranks() == 1 {
				run.Sweep = t.machine.Sweep(t.step.step, r.Plan)
			}
		}
		return page.Write(w, run)
	})
}
