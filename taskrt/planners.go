package taskrt

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/sched"
)

// This file serves the policies that look ahead (sched.Planner).

// planners lists the policies that have been told of a task, so that unused ones cost nothing.
type planners struct {
	mu     sync.Mutex
	active atomic.Pointer[[]*policyState]
	spent  atomic.Int64
}

func (ps *planners) list() []*policyState {
	if list := ps.active.Load(); list != nil {
		return *list
	}
	return nil
}

func (ps *planners) activate(l *policyState) {
	if slices.Contains(ps.list(), l) {
		return
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if l.used.Store(true); !l.stopped && !slices.Contains(ps.list(), l) {
		ps.active.Store(new(append(slices.Clone(ps.list()), l)))
	}
}

// stop must come before another poolState can run the tasks that l's planners were told of.
func (ps *planners) stop(e *Engine, l *poolState) {
	for i := 0; l != nil && i < PolicySlots; i++ {
		if old := &l.policies[i]; old.planner != nil {
			old.planner.Stop(e.now())
			ps.mu.Lock()
			old.stopped = true
			ps.active.Store(new(slices.DeleteFunc(slices.Clone(ps.list()), func(other *policyState) bool { return other == old })))
			ps.mu.Unlock()
		}
	}
}

func (e *Engine) advance(waiting bool) {
	for _, l := range e.planners.list() {
		l.planner.Advance(e.now(), waiting)
	}
}

// Planning returns the real time that policies have spent on plans so far.
func (e *Engine) Planning() time.Duration { return time.Duration(e.planners.spent.Load()) }

func (l *live) Alarm(at time.Duration) {
	time.AfterFunc(at-l.Now(), func() { (*Engine)(l).advance(false) })
}

// wantedByPlanner reports whether to tell a planner of t, which has the given explicit dependencies.
func (t *Task) wantedByPlanner(after []*Task) bool {
	l := t.pool.current.Load()
	planner := l.policies[t.policy].planner
	// Which of the tasks that commute comes first is the arbiter's choice.
	commutes := func(u data.Use) bool { return u.Mode == data.Commute }
	if planner == nil || !l.canRun(t.job) || slices.ContainsFunc(t.job.Uses(), commutes) || !planner.Wants((*schedTask)(t)) {
		return false
	}
	if len(after) > 0 {
		t.set(func(r *extras) { r.after = after })
	}
	return true
}

func (t *Task) forget() {
	if planner := t.pool.current.Load().policies[t.policy].planner; planner != nil {
		planner.Forget(t.scope.engine.now(), (*schedTask)(t))
	}
}

// depCollector collects a task's predecessors and inputs for a planner, while its dependencies are
// inferred.
type depCollector struct {
	after       []sched.Task
	inputs      []input
	schedInputs []sched.Input
}

func (s *depCollector) follow(t, pred *Task) bool {
	if pred == nil || pred == t || pred.done.Load() {
		return false
	}
	// A repeat that is further back is harmless, and not worth a quadratic search.
	if recent := s.after[max(0, len(s.after)-8):]; !slices.Contains(recent, sched.Task((*schedTask)(pred))) {
		s.after = append(s.after, (*schedTask)(pred))
	}
	return true
}

// addUse records a piece that t uses, before t is added to its history.
func (s *depCollector) addUse(t *Task, use *data.Use, p *piece, mode data.Mode) {
	in := input{task: t, use: *use, box: p.Box}
	if s.follow(t, p.Value.writer) {
		in.writer = p.Value.writer
	}
	if (mode == data.Read || mode == data.Write) && p.Value.writer != t {
		s.inputs = append(s.inputs, in)
	}
	for i := 0; i < len(p.Value.readers) && mode != data.Read; i++ {
		s.follow(t, p.Value.readers[i])
	}
}

// submit tells the planner of t, which has its dependencies and is not yet released.
func (s *depCollector) submit(t *Task) {
	if t.special {
		r := t.peek()
		for _, pred := range r.after {
			s.follow(t, pred)
		}
		r.after = nil
	}
	e, state := t.scope.engine, t.pool.current.Load()
	if l := &state.policies[t.policy]; l.planner != nil && state.canRun(t.job) {
		if len(e.holders) > 1 {
			inputs := slices.Clone(s.inputs)
			for i := range inputs {
				s.schedInputs = append(s.schedInputs, &inputs[i])
			}
		}
		e.planners.activate(l)
		l.planner.Foresee(e.now(), sched.Prospect{Task: (*schedTask)(t), After: s.after, Inputs: s.schedInputs})
	}
	clear(s.after)
	clear(s.inputs)
	clear(s.schedInputs)
	*s = depCollector{s.after[:0], s.inputs[:0], s.schedInputs[:0]}
}

// input is a piece of an array that a task reads.
type input struct {
	task, writer *Task
	use          data.Use
	box          region.Box
}

func (in *input) Bytes() int { return in.box.Size() * in.use.View.Datum.ElemBytes }

func (in *input) Place() sched.Place {
	d := in.use.View.Datum
	place := sched.Place{Array: d}
	for axis, stride := range region.Strides(d.Box().Shape()) {
		place.First, place.Last = place.First+in.box.Lo[axis]*stride, place.Last+(in.box.Hi[axis]-1)*stride
	}
	return place
}

func (in *input) Writer() sched.Task {
	if in.writer == nil {
		return nil
	}
	return (*schedTask)(in.writer)
}

func (in *input) Locate() (valid, arriving uint64) {
	return in.task.scope.engine.directory.Locate(in.use.View.Datum, in.box)
}

// Copy checks the writer itself, as a copy of what is being written would be recorded as valid.
// Later writers follow the task.
func (in *input) Copy(from, to int) {
	if in.writer != nil && !in.writer.done.Load() {
		return
	}
	e, use := in.task.scope.engine, data.Use{View: in.use.View, Mode: data.Read}
	if in.use.Part != nil || !use.View.IsBox() || use.View.Box != in.box {
		use.Part = &data.Part{Regions: []data.Region{{Box: in.box, Mode: data.Read}}, AllocExtent: in.use.Extent()}
		if in.use.Part != nil {
			use.Part.AllocExtent = use.Part.AllocExtent.Hull(in.use.Part.AllocExtent)
		}
	}
	e.prefetch(in.task.job, e.holders[to].index, []data.Use{use}, -data.Rank(in.task.priority), from)
}

// plannerView is a poolState as its planners see it.
type plannerView poolState

func (o *plannerView) Memories() int          { return len(o.pool.engine.holders) }
func (o *plannerView) Memory(device int) int  { return o.pool.engine.devices[device].memory }
func (o *plannerView) Wake(worker int) bool   { return o.workers[worker].wakeOne() }
func (o *plannerView) Alarm(at time.Duration) { o.pool.engine.driver.Alarm(at) }

func (o *plannerView) Link(from, to, bytes int) (alone, bus time.Duration, exists bool) {
	e := o.pool.engine
	if !e.linked(from, to) {
		return 0, 0, false
	}
	if from, to = e.holders[from].index, e.holders[to].index; e.config.Bus != nil {
		bus = e.config.Bus(from, to, bytes)
	}
	return e.config.Links.Predict(from, to, bytes), bus, true
}

func (o *plannerView) Plan(f func()) {
	start := time.Now()
	f()
	o.pool.engine.planners.spent.Add(int64(time.Since(start)))
}
