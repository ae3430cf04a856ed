package tandem

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/safefile"
	"github.com/tandemrt/tandem/internal/trace"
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
	stopEngine, err := rt.engine.RecordTrace()
	return func() (*Trace, error) {
		if err != nil {
			return nil, invalid.Errorf("%w", err)
		}
		return &Trace{events: rt.gatherTrace(stopEngine())}, nil
	}
}

// Trace is Measure with a trace, and with Bounds in the result. If the run fails, the trace
// of what was done comes with the error.
func (rt *Runtime) Trace(ctx context.Context, s Step) (*Trace, error) {
	stopTrace, stopBounds := rt.RecordTrace(), rt.recordBounds(trace.MostTasks)
	result, err := rt.Measure(ctx, s)
	t, untraced := stopTrace()
	// The trace does without them on a cluster, in a very long run, or if somebody else records them.
	bounds, _ := stopBounds()
	if result == nil || untraced != nil {
		return nil, errors.Join(err, untraced)
	}
	if t.Result, t.step, t.machine, t.failure = result, s, &rt.machine, err; err == nil {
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
	t := &Trace{step: s, machine: &v.believed}
	v.options.Trace = func(events *trace.Trace) { t.events = events }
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
