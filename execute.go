package tandem

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// execution turns one program into tasks. It belongs to the submitting goroutine.
type execution struct {
	rt     *Runtime
	ctx    context.Context
	choice *analyze.Choice
	phases program.Phases
	// pilot is nil unless the choice may be revised on the way.
	pilot *pilot
	batch *taskrt.Batch
	// awaited is set if the submitter waits for the program next.
	awaited bool

	// jobs lets the later rounds of a loop reuse the parts of the first.
	jobs     map[jobsKey][]*partJob
	away     analyze.Away
	accounts []account // by device, or nil
	keeper   *keeper   // or nil
	notes    []string
	rounds   []int

	// node is nil unless all ranks go through the program, and calls is then what jobs is.
	node  *cluster.Node
	calls map[jobsKey]*sharedCall
}

type jobsKey struct {
	call   *program.Call
	layout *analyze.Layout
	place  *program.Placement
	pool   *Pool
}

// mostKeptCalls bounds execution.jobs in a loop that makes new calls each round.
const mostKeptCalls = 1024

type account struct{ tasks, items, busy atomic.Int64 }

func (a *account) add(items int, busy time.Duration) {
	a.tasks.Add(1)
	a.items.Add(int64(items))
	a.busy.Add(int64(busy))
}

// settings are all that holds for a step, its own and the inherited.
type settings struct {
	program.Settings
	taskSettings
}

// enter returns the settings of a step inside one that has the given ones.
func (outer *settings) enter(s program.Step) settings {
	inner := settings{s.Within(outer.Settings), outer.taskSettings}
	inner.then = nil
	if own := taskSettingsOf(s); own != nil {
		inner.after, inner.then = slices.Concat(outer.after, own.after), own.then
		inner.pool, inner.workers = cmp.Or(own.pool, outer.pool), cmp.Or(own.workers, outer.workers)
	}
	return inner
}

func (e *execution) submit(s program.Step) *taskrt.Task {
	e.batch = e.newBatch()
	if err := e.step(s, settings{}); err != nil {
		return e.settle(e.batch.Seal(e.fail(err), program.Written(s)...))
	}
	return e.settle(e.batch.Seal(nil))
}

func (e *execution) newBatch() *taskrt.Batch {
	b := e.rt.engine.NewBatch(e.ctx)
	if e.awaited {
		b.SetAwaited()
	}
	return b
}

// settle waits for a task if the runtime is serial.
func (e *execution) settle(t *taskrt.Task) *taskrt.Task {
	if e.rt.machine.Serial {
		e.rt.engine.Await(e.ctx, t)
	}
	return t
}

func (e *execution) inner(s program.Step, outer settings) error {
	if err := s.CheckInner(); err != nil {
		return err
	}
	return e.step(s, outer)
}

func (e *execution) step(s program.Step, outer settings) error {
	set := outer.enter(s)
	if set.pool != nil && set.pool.rt != e.rt {
		return errForeignPool
	}
	if own := taskSettingsOf(s); own == nil || own.then == nil && own.after == nil {
		return e.walk(s.Node, set)
	}
	// The step has an end of its own, which comes after what it must follow even
	// if it turns out to have no task.
	if e.node != nil && len(set.after) > len(outer.after) {
		set.after = []*taskrt.Task{e.node.Fence("After", set.after)}
	}
	around := e.batch
	e.batch = around.Nest(set.then)
	err := e.batch.After(set.after)
	if err == nil {
		err = e.walk(s.Node, set)
	}
	e.batch.Seal(err)
	e.batch = around
	return err
}

var errForeignPool = invalid.Errorf("the step's pool belongs to another runtime")

func (e *execution) walk(node program.Node, set settings) error {
	switch n := node.(type) {
	case program.Failure:
		return n.Err
	case program.Seq:
		for _, s := range n {
			if err := e.inner(s, set); err != nil {
				return err
			}
		}
	case *program.Loop:
		return e.loop(n, set)
	case *program.Later:
		s, err := n.Build(e.ctx)
		if err != nil {
			return err
		}
		return e.inner(s, set)
	case program.Host:
		if err := e.batch.Wait(e.ctx); err != nil {
			return err
		}
		if err := e.batch.Begin(); err != nil {
			return err
		}
		return n(e.ctx)
	case program.Sync:
		return e.sync(n, set.On())
	case *program.Call:
		return e.call(n, set)
	case *taskJob:
		_, err := e.place(n, &set)
		return err
	default:
		return e.spread(node)
	}
	return nil
}

// mostRoundsAfterFailure lets a loop over independent data go on past a failure,
// but not one that would keep the error waiting for long.
const mostRoundsAfterFailure = 100_000

func (e *execution) loop(l *program.Loop, set settings) error {
	counted := l.Done != nil && !e.phases.InLoop()
	if counted {
		e.rounds = append(e.rounds, 0)
	}
	at := len(e.rounds) - 1
	e.phases.Enter(l)
	defer e.phases.Leave(l)
	course := e.pilot.begin(e, l, &set)
	defer course.end()
	for i := l.From; i < l.To; i++ {
		if err := course.before(i); err != nil {
			return err
		}
		if err := e.ctx.Err(); err != nil {
			return fmt.Errorf("a loop was stopped after %d rounds: %w", i-l.From, err)
		}
		if err := e.batch.Err(); err != nil && (l.Done != nil || l.To-i > mostRoundsAfterFailure) {
			return err
		}
		if err := e.inner(l.Body(i), set); err != nil {
			return err
		}
		if counted {
			e.rounds[at]++
		}
		if l.Done != nil {
			if done, err := l.Done(e.ctx, i); done || err != nil {
				return err
			}
		}
	}
	if l.Done != nil {
		if note := fmt.Sprintf("a loop reached its limit of %d rounds before its condition held", l.Rounds()); !slices.Contains(e.notes, note) {
			e.notes = append(e.notes, note)
		}
	}
	return nil
}

// sync fetches arrays to the host or, with a device's id, to that device.
func (e *execution) sync(views []*data.View, id string) (err error) {
	device := sched.CPU
	if id != "" {
		if device, err = e.rt.machine.Find(id); err != nil {
			return err
		}
	}
	if e.node != nil {
		return e.sharedSync(views, device)
	}
	e.away.Fetch(views, device == sched.CPU, func(u data.Use) { e.rt.engine.Fetch(e.ctx, device, u, e.batch) })
	return nil
}

// current returns the choice that holds now, and the layout of the present phase.
func (e *execution) current() (*analyze.Choice, *analyze.Layout) {
	if revised := e.pilot.revision(e.phases.Current()); revised != nil {
		return revised, revised.Layout(0)
	}
	return e.choice, e.choice.Layout(e.phases.Current())
}

func (e *execution) options(set *settings, lane taskrt.Lane) taskrt.Options {
	o := taskrt.Options{Priority: set.Priority, After: set.after, Batch: e.batch, Lane: lane, Awaited: e.awaited}
	if set.pool != nil {
		o.Pool = set.pool.inner
	}
	return o
}

// place is task on the rank whose task it is.
func (e *execution) place(n *taskJob, set *settings) (*taskrt.Task, error) {
	if e.node != nil {
		return e.sharedTask(n, set)
	}
	return e.task(n, set)
}

// task submits the call of a codelet. Without a batch, it is the whole program.
func (e *execution) task(n *taskJob, set *settings) (*taskrt.Task, error) {
	_, layout := e.current()
	job, err := e.rt.jobFor(n, set.On(), layout, set.workers, e.accounts)
	if err != nil {
		return nil, err
	}
	if e.keeper != nil {
		if err := e.keeper.keepUses(e.ctx, job.Uses()); err != nil {
			return nil, err
		}
	}
	if err := e.rt.engine.Admit(e.ctx); err != nil {
		return nil, err
	}
	lane := analyze.PerfLane
	if set.pool == nil {
		lane = e.rt.machine.Schedulers.Lane(layout)
	} else if !set.pool.policy.chosen {
		lane = new(analyze.Schedulers).Lane(layout)
	}
	o := e.options(set, lane)
	if e.batch == nil {
		o.Then = set.then
	}
	if r := e.rt.ranks; r != nil && e.node == nil {
		return e.start(r.stealing.offer(e.ctx, job, &o), &o), nil
	}
	return e.start(job, &o), nil
}

func (e *execution) start(job taskrt.Job, o *taskrt.Options) *taskrt.Task {
	if r := e.rt.recording.Load(); r != nil {
		r.add(job, jobOf(e.ctx) != nil)
	}
	if e.node != nil {
		o.Then = e.node.Watch()
	}
	return e.settle(e.rt.engine.Submit(e.ctx, job, o))
}

func (e *execution) call(c *program.Call, set settings) error {
	if c.RangeErr != nil {
		return c.RangeErr
	}
	if e.node != nil {
		return e.callOnRanks(c, set)
	}
	for i := 0; i < len(c.Args) && e.keeper != nil; i++ {
		if err := e.keeper.keep(e.ctx, c.Args[i].View, c.Kernel.Params[i].Written); err != nil {
			return err
		}
	}
	choice, layout := e.current()
	key := jobsKey{c, layout, set.Placement, set.pool}
	if jobs, ok := e.jobs[key]; ok {
		return e.startParts(jobs, &set)
	}
	m := e.rt.machineOf(set.pool)
	b, err := m.Bind(c, set.Settings)
	if err != nil {
		return err
	}
	if b.InOrder && e.accounts == nil { // a measured run's plan says so
		e.rt.noteInOrder(b)
	}
	if e.pilot != nil && e.choice.Unsure {
		if handled, err := e.pilot.feelOut(e, m, b, &set, choice != e.choice); handled || err != nil {
			return err
		}
	}
	jobs, err := e.divide(m, b, b.Over, set.Settings, layout, choice.Rooms)
	if err != nil {
		return err
	}
	if e.phases.InLoop() {
		if e.jobs == nil || len(e.jobs) == mostKeptCalls {
			e.jobs = map[jobsKey][]*partJob{}
		}
		e.jobs[key] = jobs
	}
	return e.startParts(jobs, &set)
}

// noteInOrder tells, once for a kernel and a cause, of a call that gets only one worker.
func (rt *Runtime) noteInOrder(b *program.Bound) {
	if rt.machine.Serial || b.Over.Size() < 2 {
		return
	}
	if _, told := rt.inOrder.LoadOrStore([2]string{b.Kernel.Name, b.Whole}, true); !told {
		rt.notes.add(analyze.InOrderNote(b))
	}
}

// startParts submits the jobs of one call.
func (e *execution) startParts(jobs []*partJob, set *settings) error {
	if err := e.rt.engine.Admit(e.ctx); err != nil || len(jobs) == 0 {
		return err
	}
	for i, job := range jobs {
		options := e.options(set, job.Lane)
		if job.Lane == analyze.StaticLane {
			options.Part = uint16(i + 1)
		}
		options.Priority = job.Urgency(options.Priority)
		e.start(job, &options)
		e.away.Record(&job.Piece)
	}
	if uses := jobs[0].Piece.Uses; analyze.Reduces(uses) {
		e.rt.engine.CloseReductions(e.ctx, uses)
	}
	return nil
}
