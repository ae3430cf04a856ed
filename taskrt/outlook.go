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

// planners lists those that have foreseen a task, so that the others cost nothing.
type planners struct {
	mu     sync.Mutex
	active atomic.Pointer[[]*lane]
	spent  atomic.Int64
}

func (ps *planners) list() []*lane {
	if list := ps.active.Load(); list != nil {
		return *list
	}
	return nil
}

func (ps *planners) enlist(l *lane) {
	if slices.Contains(ps.list(), l) {
		return
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if l.used.Store(true); !l.stopped && !slices.Contains(ps.list(), l) {
		ps.active.Store(new(append(slices.Clone(ps.list()), l)))
	}
}

// stop must come before another lineup can run the tasks that those of l foresaw.
func (ps *planners) stop(e *Engine, l *lineup) {
	for i := 0; l != nil && i < Lanes; i++ {
		if old := &l.lanes[i]; old.planner != nil {
			old.planner.Stop(e.now())
			ps.mu.Lock()
			old.stopped = true
			ps.active.Store(new(slices.DeleteFunc(slices.Clone(ps.list()), func(other *lane) bool { return other == old })))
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

// wanted reports whether a planner is to foresee t, which follows some tasks explicitly.
func (t *Task) wanted(after []*Task) bool {
	l := t.pool.current.Load()
	planner := l.lanes[t.lane].planner
	// Which of the tasks that commute comes first is not the policy's to say.
	commutes := func(u data.Use) bool { return u.Mode == data.Commute }
	if planner == nil || !l.canRun(t.job) || slices.ContainsFunc(t.job.Uses(), commutes) || !planner.Wants((*schedTask)(t)) {
		return false
	}
	if len(after) > 0 {
		t.set(func(r *rare) { r.after = after })
	}
	return true
}

func (t *Task) forget() {
	if planner := t.pool.current.Load().lanes[t.lane].planner; planner != nil {
		planner.Forget(t.scope.engine.now(), (*schedTask)(t))
	}
}

// sight gathers what a planner is told of a task, while the task is put into the order.
type sight struct {
	after  []sched.Task
	inputs []input
	shown  []sched.Input
}

func (s *sight) follow(t, pred *Task) bool {
	if pred == nil || pred == t || pred.done.Load() {
		return false
	}
	// A repeat that is further back is harmless, and not worth a quadratic search.
	if recent := s.after[max(0, len(s.after)-8):]; !slices.Contains(recent, sched.Task((*schedTask)(pred))) {
		s.after = append(s.after, (*schedTask)(pred))
	}
	return true
}

// note is told of each piece that t uses, before its history has t.
func (s *sight) note(t *Task, use *data.Use, p *piece, mode data.Mode) {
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

// show tells the planner of t, which is in the order and not yet released.
func (s *sight) show(t *Task) {
	if t.special {
		r := t.peek()
		for _, pred := range r.after {
			s.follow(t, pred)
		}
		r.after = nil
	}
	e, lineup := t.scope.engine, t.pool.current.Load()
	if l := &lineup.lanes[t.lane]; l.planner != nil && lineup.canRun(t.job) {
		if len(e.holders) > 1 {
			inputs := slices.Clone(s.inputs)
			for i := range inputs {
				s.shown = append(s.shown, &inputs[i])
			}
		}
		e.planners.enlist(l)
		l.planner.Foresee(e.now(), sched.Prospect{Task: (*schedTask)(t), After: s.after, Inputs: s.shown})
	}
	clear(s.after)
	clear(s.inputs)
	clear(s.shown)
	*s = sight{s.after[:0], s.inputs[:0], s.shown[:0]}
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

// Copy checks the writer itself, as a copy of what is being written would pass for valid.
// Later writers follow the task.
func (in *input) Copy(from, to int) {
	if in.writer != nil && !in.writer.done.Load() {
		return
	}
	e, use := in.task.scope.engine, data.Use{View: in.use.View, Mode: data.Read}
	if in.use.Part != nil || !use.View.IsBox() || use.View.Box != in.box {
		use.Part = &data.Part{Regions: []data.Region{{Box: in.box, Mode: data.Read}}, Room: in.use.Room()}
		if in.use.Part != nil {
			use.Part.Room = use.Part.Room.Hull(in.use.Part.Room)
		}
	}
	e.prefetch(in.task.job, e.holders[to].index, []data.Use{use}, -data.Rank(in.task.priority), from)
}

// outlook is a lineup as its planners see it.
type outlook lineup

func (o *outlook) Memories() int          { return len(o.pool.engine.holders) }
func (o *outlook) Memory(device int) int  { return o.pool.engine.devices[device].memory }
func (o *outlook) Wake(worker int) bool   { return o.workers[worker].wakeOne() }
func (o *outlook) Alarm(at time.Duration) { o.pool.engine.driver.Alarm(at) }

func (o *outlook) Link(from, to, bytes int) (alone, bus time.Duration, exists bool) {
	e := o.pool.engine
	if !e.linked(from, to) {
		return 0, 0, false
	}
	if from, to = e.holders[from].index, e.holders[to].index; e.config.Bus != nil {
		bus = e.config.Bus(from, to, bytes)
	}
	return e.config.Links.Predict(from, to, bytes), bus, true
}

func (o *outlook) Plan(f func()) {
	start := time.Now()
	f()
	o.pool.engine.planners.spent.Add(int64(time.Since(start)))
}
