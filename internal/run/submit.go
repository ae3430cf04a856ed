package run

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/lower"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/taskrt"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// submitter gives the jobs of one program to the engine. It belongs to the submitting goroutine.
type submitter struct {
	rt  *Runtime
	ctx context.Context
	// batch is nil if the program is a single task, which is then its own handle.
	batch *taskrt.Batch
	// awaited is set if the caller waits for the program next.
	awaited  bool
	accounts []account // by device, or nil
	backup   *Backup   // or nil
	// node is nil unless all ranks go through the program.
	node *cluster.Node
}

// account is what a device has done in a measured run.
type account struct{ tasks, items, busy atomic.Int64 }

func (a *account) add(items int, busy time.Duration) {
	a.tasks.Add(1)
	a.items.Add(int64(items))
	a.busy.Add(int64(busy))
}

// Submit is that of tandem.Runtime. With awaited set, the caller waits for the step next.
func (rt *Runtime) Submit(ctx context.Context, step program.Step, awaited bool) *taskrt.Task {
	data.NewEpoch()
	s := submitter{rt: rt, ctx: ctx, awaited: awaited}
	if rt.measuring.Load() > 0 {
		if parent := taskOf(ctx); parent != nil && parent.Runtime() == rt {
			s.accounts = parent.accounts
		}
	}
	if rt.ranks != nil {
		s.joinRanks()
	}
	set := new(lower.Settings).Enter(step)
	task, single := step.Node.(*Task)
	single = single && step.CheckInner() == nil && (s.node == nil || set.Then == nil && set.After == nil)
	var then func(error)
	if set.Then != nil && (!single || data.Borrows(task.Uses())) {
		step, then = withoutThen(step)
		set.Then = nil
	}
	var t *taskrt.Task
	err := rt.kinds.Check(false)
	switch {
	case err != nil:
	case !single:
		t, err = s.execution().planAndSubmit(step)
	case s.node == nil: // there is nothing to plan or to lower
		t, err = s.task(task, analyze.Undecided.Layout(0), &set)
	default:
		t, err = s.taskOnRanks(step)
	}
	if err != nil {
		outer := s.newBatch()
		outer.Nest(set.Then).Seal(s.fail(err), program.Written(step)...)
		t = outer.Seal(nil)
	}
	return s.end(t, then)
}

// end returns the handle of a submitted program, which also waits until its borrowed slices are returned.
func (s *submitter) end(t *taskrt.Task, then func(error)) *taskrt.Task {
	if s.node != nil {
		t = s.node.ReturnSlices(s.ctx, t)
	}
	return s.waitIfSerial(s.rt.engine.EndStep(t, then))
}

// withoutThen takes the callback off a whole program: it must wait until borrowed slices are returned.
func withoutThen(s program.Step) (program.Step, func(error)) {
	own := s.OwnTaskSettings()
	if own == nil || own.Then == nil {
		return s, nil
	}
	rest := *own
	rest.Then = nil
	return s.Placed(func(p *program.Placement) { p.Tasks = &rest }), own.Then
}

func (e *execution) planAndSubmit(s program.Step) (*taskrt.Task, error) {
	if err := e.plan(s); err != nil {
		return nil, err
	}
	return e.submit(s), nil
}

// plan is for a run that nobody asked to have explained: it measures and predicts only
// what the choice depends on.
func (e *execution) plan(s program.Step) error {
	if err := e.ctx.Err(); err != nil {
		return fmt.Errorf("the step was not run: %w", err)
	}
	r, err := e.rt.Request(e.ctx, s)
	if err != nil {
		return err
	}
	trivial := r.TrivialChoice()
	choice := trivial
	switch {
	case r.Steerable() && r.Machine == &e.rt.machine && r.Strategy == analyze.Auto && taskOf(e.ctx) == nil:
		choice, err = e.rt.loops.Choose(r, trivial, e.awaited, func(r analyze.Request, mayRun bool) (*analyze.Choice, error) {
			return e.rt.Choose(e.ctx, r, Sampling{online: mayRun})
		})
	case trivial == nil:
		choice, err = e.rt.Choose(e.ctx, r, Sampling{online: r.Steerable()})
	}
	if err != nil {
		return err
	}
	if e.lowering.Mapping = &choice.Mapping; trivial == nil && (choice.Unsure || r.Outline.Loops) {
		e.allowReplanning(r)
	}
	return nil
}

func (s *submitter) newBatch() *taskrt.Batch {
	b := s.rt.engine.NewBatch(s.ctx)
	if s.awaited {
		b.SetAwaited()
	}
	return b
}

// host runs a Host callback, whose turn has come.
func (s *submitter) host(f program.Host) error {
	ctx, err := s.batch.Begin()
	if err != nil {
		return err
	}
	if s.node != nil {
		defer s.node.ExpectChanges()
	}
	return f(ctx)
}

func (s *submitter) waitIfSerial(t *taskrt.Task) *taskrt.Task {
	if s.rt.machine.Serial {
		s.rt.engine.Await(s.ctx, t)
	}
	return t
}

func (s *submitter) options(set *lower.Settings, policy taskrt.PolicySlot) taskrt.Options {
	o := taskrt.Options{Priority: set.Priority, After: set.After, Batch: s.batch, Policy: policy, Awaited: s.awaited, OfStep: true}
	if set.Pool != nil {
		o.Pool = set.Pool.(*Pool).Pool
	}
	return o
}

// task submits the call of a codelet.
func (s *submitter) task(call *Task, layout *partition.Layout, set *lower.Settings) (*taskrt.Task, error) {
	policy, err := s.rt.policyOf(set.Pool)
	if err != nil {
		return nil, err
	}
	if err := s.rt.awaitCodelet(s.ctx, call); err != nil {
		return nil, err
	}
	job, err := s.rt.jobFor(call, set.On(), layout, set.Workers, s.accounts)
	if err != nil {
		return nil, err
	}
	if s.backup != nil {
		if err := s.backup.keepUses(s.ctx, job.Uses()); err != nil {
			return nil, err
		}
	}
	if err := s.rt.engine.Admit(s.ctx); err != nil {
		return nil, err
	}
	o := s.options(set, layout.PolicySlot(policy.Given))
	if s.batch == nil {
		o.Then = set.Then
	}
	if r := s.rt.ranks; r != nil && s.node == nil {
		return s.start(r.stealing.offer(s.ctx, job, &o), &o), nil
	}
	return s.start(job, &o), nil
}

func (s *submitter) start(job taskrt.Job, o *taskrt.Options) *taskrt.Task {
	if r := s.rt.recording.Load(); r != nil {
		r.add(job, taskOf(s.ctx) != nil)
	}
	if s.node != nil {
		o.Then = s.node.Watch()
	}
	return s.waitIfSerial(s.rt.engine.Submit(s.ctx, job, o))
}
