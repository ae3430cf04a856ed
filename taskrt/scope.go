package taskrt

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
)

// scope is a sequence of submissions: those of the program, or the children of one task.
// Tasks are ordered only against others of their scope. That is enough, because
// a task ends after its children, and they stay within what it declared.
type scope struct {
	engine *Engine
	parent *Task // nil for the program's
	// declared is the parent's uses, which bound those of the scope's tasks.
	declared []data.Use

	// mu makes each submission atomic, so that the order has no cycles. Workers
	// do not take it to run or end a task.
	mu         sync.Mutex
	closed     bool
	hosts      bool                       // a Host callback has run, so contexts may have observers
	inherited  map[*data.Datum]*histories // of arrays that the parent declared
	own        []*arrayState              // of arrays first used here; not kept for the program
	reductions map[*data.Datum][]*group   // the open ones
	withheld   map[*data.Datum]*failure   // see refuse
	deps       depCollector               // of the task that is being entered, if it is planned
	pieces     []*piece                   // scratch
	ready      []*Task                    // to start once mu is released

	pending gauge // tasks
	arbiter arbiter

	failuresMu sync.Mutex
	failures   []*failure
}

// arrayState is the engine's record of a bound array.
type arrayState struct {
	binding *data.Binding
	// home is the scope that orders the array, and whose lock guards the rest.
	home      atomic.Pointer[scope]
	histories *histories
	retired   *Task // the task that ends the binding, once there is one
	nested    bool  // it was first used inside a task
	// changedBy is a step that has recorded that it changes the array.
	changedBy atomic.Pointer[attempt]
}

// private reports whether the array is one that the engine lends to tasks.
func (tr *arrayState) private() bool { return tr.home.Load() == nil }

// ErrClosed reports the use of an engine after Close.
var ErrClosed = errors.New("the runtime is closed")

var errEnded = errors.New("the context is that of a task that has ended")

// scopeOf returns the scope into which a context submits.
func (e *Engine) scopeOf(ctx context.Context) *scope {
	t := e.taskOf(ctx)
	if t == nil {
		return &e.root
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	runner := t.runner.Load()
	if runner == nil {
		return &scope{engine: e, parent: t, closed: true}
	}
	r := t.extra()
	if r.children == nil {
		r.children = &scope{engine: e, parent: t, declared: runner.activation.uses}
	}
	return r.children
}

func (s *scope) newTask(ctx context.Context, kind taskKind) *Task {
	t := &Task{ctx: ctx, scope: s, kind: kind}
	t.waiting.Store(1)
	t.traceNew()
	return t
}

func (s *scope) count(t *Task) {
	t.counted = true
	s.pending.add(1)
}

// release drops the hold that t had during its submission.
func (s *scope) release(t *Task) {
	if t.waiting.Add(-1) == 0 {
		s.ready = append(s.ready, t)
	}
}

// unlock ends a submission, and starts the tasks that it left ready.
func (s *scope) unlock() {
	var scratch [4]*Task
	ready := append(scratch[:0], s.ready...)
	clear(s.ready)
	s.ready = s.ready[:0]
	s.mu.Unlock()
	for _, t := range ready {
		s.engine.start(t)
	}
}

// enter gives t its dependencies. If it returns an error, nothing has changed but
// that arrays may have been bound. expected, if not nil, is the binding that
// the caller saw for the only use.
func (s *scope) enter(t *Task, uses []data.Use, expected *data.Binding) error {
	var scratch [4]*histories
	s.mu.Lock()
	maps, retiring, err := s.resolve(t, uses, expected, scratch[:0])
	for retiring != nil {
		s.unlock()
		if err := s.engine.block(t.ctx, retiring, retiring.Done()); err != nil {
			return err
		}
		s.mu.Lock()
		maps, retiring, err = s.resolve(t, uses, expected, scratch[:0])
	}
	if err = s.admit(t, uses, expected, maps, err); err == nil {
		s.count(t)
		if s.orderAll(t, uses, maps); t.planned {
			s.deps.submit(t)
		}
		s.release(t)
	}
	s.unlock()
	return err
}

// resolve finds the histories of each use, or else a task that is unbinding one
// of the arrays and must end first.
func (s *scope) resolve(t *Task, uses []data.Use, expected *data.Binding, maps []*histories) ([]*histories, *Task, error) {
	for i := range uses {
		v := uses[i].View
		b := v.Datum.Binding()
		switch {
		case uses[i].Mode == data.Scratch:
			maps = append(maps, nil)
			continue
		case v.Datum.Freed():
			return nil, nil, data.ErrFreed
		case expected != nil && b != expected:
			return nil, nil, data.ErrUnbound
		case b == nil && !s.closed:
			var err error
			if b, err = s.bind(t, v); err != nil {
				return nil, nil, err
			}
		case b == nil:
			continue
		case b.Owner != data.Owner((*owner)(s.engine)):
			return nil, nil, invalid.Errorf("the %v belongs to another runtime: Detach it first", v.Datum)
		}
		tr := b.Order.(*arrayState)
		if tr.home.Load() != s {
			m, err := s.inherit(uses[i])
			if err != nil {
				return nil, nil, err
			}
			maps = append(maps, m)
		} else if tr.retired != nil {
			return nil, tr.retired, nil
		} else {
			maps = append(maps, tr.histories)
		}
	}
	switch {
	case !s.closed:
		return maps, nil, nil
	case s.parent == nil:
		return nil, nil, ErrClosed
	default:
		return nil, nil, errEnded
	}
}

func (s *scope) bind(t *Task, v *data.View) (*data.Binding, error) {
	tr := &arrayState{histories: newHistories(v.Datum), nested: s.parent != nil}
	tr.home.Store(s)
	b, spoiled, err := v.Bind((*owner)(s.engine), tr)
	if err != nil {
		return nil, err
	}
	tr.binding = b
	for _, sp := range spoiled {
		writer := failedTask(sp.Err)
		for _, box := range sp.Region {
			for _, p := range tr.histories.Isolate(nil, box) {
				p.Value.writer = writer
			}
		}
	}
	s.engine.arrays.Store(tr, struct{}{})
	if s.parent != nil {
		s.own = append(s.own, tr)
	}
	s.engine.charge(t, v.Datum)
	return b, nil
}

// inherit returns the histories of an array that another scope orders, provided that the parent's
// declared uses cover the use.
func (s *scope) inherit(use data.Use) (*histories, error) {
	d := use.View.Datum
	if s.closed {
		return nil, nil
	}
	if s.parent == nil {
		return nil, invalid.Errorf("the %v was first used inside a task that is still running: wait for that task", d)
	}
	for _, r := range use.Regions(nil) {
		if !declares(s.declared, d, r) {
			verb := "write"
			if !r.Mode.Writes() {
				verb = "read"
			}
			return nil, invalid.Errorf("task %s does not declare that it may %s %s of the %v, so nothing inside it may: add that to its arguments",
				s.parent.job.Name(), verb, r.Box.Format(d.Rank), d)
		}
	}
	if s.inherited == nil {
		s.inherited = map[*data.Datum]*histories{}
	}
	if s.inherited[d] == nil {
		s.inherited[d] = newHistories(d)
	}
	return s.inherited[d], nil
}

func declares(uses []data.Use, d *data.Datum, want data.Region) bool {
	left := region.SetOf(want.Box)
	for _, u := range uses {
		if u.View.Datum != d {
			continue
		}
		for _, r := range u.Regions(nil) {
			if r.Mode != data.Reduce && (r.Mode != data.Read || !want.Mode.Writes()) {
				left = left.Minus(region.Set{r.Box})
			}
		}
	}
	return len(left) == 0
}

// drain waits until the scope has no task left.
func (s *scope) drain(ctx context.Context) error {
	s.mu.Lock()
	s.closeReductions()
	s.unlock()
	for {
		fell := s.pending.fallsTo(0)
		if fell == nil {
			return nil
		}
		if err := s.engine.blockOnScope(ctx, s, fell); err != nil {
			return err
		}
	}
}

// shut waits for the scope's tasks, which may submit more, and then takes no more.
func (s *scope) shut(ctx context.Context) error {
	for {
		if err := s.drain(ctx); err != nil {
			return err
		}
		s.mu.Lock()
		s.closed = s.pending.value.Load() == 0 && len(s.reductions) == 0
		closed := s.closed
		s.mu.Unlock()
		if closed {
			return nil
		}
	}
}

// end shuts a task's scope. It returns an error if a child failed unnoticed, or
// left one of the task's outputs spoiled.
func (s *scope) end() error {
	if err := s.shut(context.WithoutCancel((*taskContext)(s.parent))); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.unlock()
	err := s.undelivered(true)
	for d, m := range s.inherited {
		s.isolate(m, d.Box(), data.Write) // closes the commuting groups
		for _, w := range lastWrites(m, d.Box()) {
			if f := w.writer.failure.Load().on(d); f.spoils() && err == nil {
				err = f.err
			}
		}
	}
	outer := s.parent.scope
	outer.mu.Lock()
	defer outer.mu.Unlock()
	for _, tr := range s.own {
		tr.home.Store(outer)
		if outer.parent != nil && tr.retired == nil {
			outer.own = append(outer.own, tr)
		}
	}
	s.own, s.inherited = nil, nil
	return err
}
