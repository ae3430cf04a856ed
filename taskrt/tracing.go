package taskrt

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/internal/trace"
	"github.com/tandemrt/tandem/sched"
)

// tracing is an engine's switch for its trace. While it is off, a task pays for one read of current.
type tracing struct {
	current atomic.Pointer[recorder]
	// mu guards lastID, and changes of current.
	mu     sync.Mutex
	lastID uint32
}

// recorder holds one trace while it grows.
type recorder struct {
	engine *Engine
	// firstID is that of its first task. Older traces gave lower ones.
	firstID uint32
	slots   []slotRecord
	full    atomic.Bool
	_       [cacheLine]byte

	// mu guards the rest, which workers do not touch to run a task.
	mu        sync.Mutex
	tasks     pagedList[trace.Task]
	edges     pagedList[packedEdge]
	transfers []trace.Transfer
	messages  []trace.MessageEnd
}

// packedEdge has in the lowest bit of to whether it carries results.
type packedEdge struct{ from, to int32 }

// slotRecord is what ran on a slot. Its spans refer to its own names.
type slotRecord struct {
	mu    sync.Mutex
	spans pagedList[trace.Span]
	names []string
	known map[string]int32
	_     [cacheLine]byte
}

// pagedList is a list that grows without moving what it holds.
type pagedList[T any] struct {
	pages [][]T
	count int
}

func (j *pagedList[T]) add(item T) {
	const pageItems = 2048
	if j.count%pageItems == 0 {
		j.pages = append(j.pages, make([]T, pageItems))
	}
	j.pages[j.count/pageItems][j.count%pageItems] = item
	j.count++
}

func (j *pagedList[T]) all() iter.Seq[T] {
	return func(yield func(T) bool) {
		for i := range j.count {
			if size := len(j.pages[0]); !yield(j.pages[i/size][i%size]) {
				return
			}
		}
	}
}

// RecordTrace records the tasks that are submitted, and the copies, until stop is called.
// What has not ended by then is left out.
func (e *Engine) RecordTrace() (stop func() *trace.Trace, err error) {
	e.tracing.mu.Lock()
	defer e.tracing.mu.Unlock()
	if e.tracing.current.Load() != nil {
		return nil, errors.New("a trace is being recorded already")
	}
	if e.tracing.lastID >= math.MaxUint32-trace.MaxTasks {
		e.tracing.lastID = 0
	}
	rec := &recorder{engine: e, firstID: e.tracing.lastID + 1, slots: make([]slotRecord, len(e.slots))}
	e.tracing.current.Store(rec)
	return sync.OnceValue(rec.stop), nil
}

// index returns a task's place in the trace, or trace.None.
func (rec *recorder) index(t *Task) int32 {
	if t == nil || t.id-rec.firstID >= trace.MaxTasks {
		return trace.None
	}
	return int32(t.id - rec.firstID)
}

// recorder returns the recorder of t's trace, if that is still recording.
func (t *Task) recorder() *recorder {
	if t == nil || t.id == 0 {
		return nil
	}
	if rec := t.scope.engine.tracing.current.Load(); rec != nil && rec.index(t) != trace.None {
		return rec
	}
	return nil
}

// keptForTrace reports whether the histories must keep a task that has ended, for the edges of a trace.
func (t *Task) keptForTrace() bool {
	rec := t.recorder()
	return rec != nil && !rec.full.Load()
}

// traceNew gives a new task its place in the trace, if there is one.
func (t *Task) traceNew() {
	if rec := t.scope.engine.tracing.current.Load(); rec != nil {
		rec.addTask(t)
	}
}

func (rec *recorder) addTask(t *Task) {
	if rec.full.Load() {
		return
	}
	task := trace.Task{Submitted: rec.engine.now(), Parent: rec.index(t.scope.parent)}
	rec.mu.Lock()
	if rec.tasks.count == trace.MaxTasks {
		rec.full.Store(true)
		defer rec.engine.note(trace.TruncationNote)
	} else if !rec.full.Load() {
		t.id = rec.firstID + uint32(rec.tasks.count)
		rec.tasks.add(task)
	}
	rec.mu.Unlock()
}

// traceEdge records that t follows pred, whether or not that has ended.
func (t *Task) traceEdge(pred *Task, carries bool) {
	rec := t.recorder()
	if rec == nil || pred.recorder() != rec {
		return
	}
	e := packedEdge{rec.index(pred), rec.index(t) << 1}
	if carries {
		e.to |= 1
	}
	rec.mu.Lock()
	rec.edges.add(e)
	rec.mu.Unlock()
}

// traceCopy adds a copy that has just ended to the trace, if there is one. Its ends are the
// ids of devices, or other places that hold data.
func (e *Engine) traceCopy(from, to string, bytes int, began time.Time) {
	if rec := e.tracing.current.Load(); rec != nil {
		rec.addCopy(from, to, bytes, began.Sub(e.epoch))
	}
}

func (rec *recorder) addCopy(from, to string, bytes int, began time.Duration) {
	c := trace.Copy{Start: began, End: rec.engine.now(), Bytes: int64(bytes)}
	rec.mu.Lock()
	defer rec.mu.Unlock()
	if !rec.full.Load() {
		rec.transfers = append(rec.transfers, trace.Transfer{Copy: c, From: from, To: to})
	}
}

// TraceMessage adds this rank's end of a message, which has just been sent or received, to
// the trace, if there is one. t is its task, and may be nil.
func (e *Engine) TraceMessage(t *Task, m trace.Message, began time.Time) {
	if rec := e.tracing.current.Load(); rec != nil && !rec.full.Load() {
		end := trace.MessageEnd{Message: m, Start: began.Sub(e.epoch), End: e.now(), Task: rec.index(t)}
		rec.mu.Lock()
		defer rec.mu.Unlock()
		rec.messages = append(rec.messages, end)
	}
}

// openSpan is a runner's task, while that is traced.
type openSpan struct {
	trace.Span
	recorder *recorder // nil if there is none
	name     string
	held     bool // the task has the worker now
}

// beginSpan is called just before a task's own code.
func (r *runner) beginSpan(t *Task, name string) {
	rec := t.recorder()
	if rec == nil {
		return
	}
	job := t.job
	if _, ok := job.(*forEachJob); ok {
		job = t.scope.parent.job // whose cost is that of one share
	}
	span := trace.Span{Task: rec.index(t), Lane: int32(r.slot.worker.number)}
	if cost, known := job.Cost(r.slot.worker.device.index); known {
		span.Predicted = cost.Time
	}
	r.mu.Lock()
	r.span = openSpan{Span: span, recorder: rec, name: name}
	r.resumeSpan()
	r.mu.Unlock()
}

// endSpan is called just after it.
func (r *runner) endSpan() {
	r.mu.Lock()
	r.pauseSpan()
	r.span.recorder = nil
	r.mu.Unlock()
}

// resumeSpan and pauseSpan are for a task that takes or leaves its worker. The caller holds r.mu.
func (r *runner) resumeSpan() {
	if s := &r.span; s.recorder != nil {
		s.Start, s.held = r.engine.now(), true
	}
}

func (r *runner) pauseSpan() {
	s := &r.span
	if !s.held {
		return
	}
	s.End, s.held = r.engine.now(), false
	slot := &s.recorder.slots[r.slot.number]
	slot.mu.Lock()
	if int(s.Name) >= len(slot.names) || slot.names[s.Name] != s.name {
		s.Name = slot.indexOf(s.name)
	}
	slot.spans.add(s.Span)
	slot.mu.Unlock()
}

func (s *slotRecord) indexOf(name string) int32 {
	at, ok := s.known[name]
	if !ok {
		if s.known == nil {
			s.known = map[string]int32{}
		}
		at, s.names = int32(len(s.names)), append(s.names, name)
		s.known[name] = at
	}
	return at
}

func (rec *recorder) stop() *trace.Trace {
	e := rec.engine
	e.tracing.mu.Lock()
	defer e.tracing.mu.Unlock()
	rec.mu.Lock()
	defer rec.mu.Unlock()
	t := &trace.Trace{Epoch: e.epoch, Truncated: rec.full.Swap(true), Messages: rec.messages, Tasks: make([]trace.Task, 0, rec.tasks.count)}
	e.tracing.current.Store(nil)
	e.tracing.lastID += uint32(rec.tasks.count)

	for _, w := range e.workers {
		lane := trace.Lane{Device: w.device.id, Name: w.device.id}
		if w.device.index == sched.CPU {
			lane.Name = fmt.Sprint("cpu ", w.number)
		}
		t.Lanes = append(t.Lanes, lane)
	}
	for task := range rec.tasks.all() {
		t.Tasks = append(t.Tasks, task)
	}
	t.Edges = make([]trace.Edge, 0, rec.edges.count)
	for edge := range rec.edges.all() {
		if int(edge.from) < len(t.Tasks) { // else it is a task from before the ids wrapped
			t.Edges = append(t.Edges, trace.Edge{From: edge.from, To: edge.to >> 1, Carries: edge.to&1 != 0})
		}
	}
	names := map[string]int32{}
	t.Spans = make([]trace.Span, 0, rec.tasks.count)
	for i := range rec.slots {
		slot := &rec.slots[i]
		slot.mu.Lock()
		for s := range slot.spans.all() {
			s.Name = t.NameOf(slot.names[s.Name], names)
			t.Spans = append(t.Spans, s)
		}
		slot.spans = pagedList[trace.Span]{}
		slot.mu.Unlock()
	}
	t.AddCopies(rec.transfers)
	rec.tasks, rec.edges, rec.transfers, rec.messages = pagedList[trace.Task]{}, pagedList[packedEdge]{}, nil, nil
	t.Tidy()
	return t
}
