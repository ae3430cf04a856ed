package tandem

import (
	"context"
	"fmt"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/units"
	"github.com/tandemrt/tandem/taskrt"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// Task is a step that was submitted. Goroutines may share it.
type Task taskrt.Task

// Wait returns when the step has ended, with its error, or when ctx is done. The
// error of a step that was skipped is that of the one whose results it needed.
//
// The slices that the step's arrays borrow are then the caller's again. If the step itself was
// cancelled, Wait first lets its running tasks finish with them. If only ctx is done, the step
// goes on and keeps them.
func (t *Task) Wait(ctx context.Context) error { return (*taskrt.Task)(t).WaitStep(ctx) }

// Done returns a channel that is closed when the step has ended.
func (t *Task) Done() <-chan struct{} { return (*taskrt.Task)(t).Done() }

// Run is Submit and then Wait. As its caller waits anyway, it keeps a loop only a
// little ahead of the devices, and so moves the loop's cut sooner if their speeds change.
func (rt *Runtime) Run(ctx context.Context, s Step) error { return rt.submit(ctx, s, true).Wait(ctx) }

// Submit starts a step, and returns without waiting for it to end. Its place in
// the order follows from the elements that it uses: it comes after all that was
// submitted before and conflicts with it.
//
// Submit waits while too much is pending, while it times a kernel that is new
// to the machine, and wherever a Host, an Until or a Later must. ctx cancels the
// work that has not started. What a failed or cancelled step was to write gives
// its error when it is read, until it is overwritten. If it was cancelled before any
// of it ran, the old values are there once the error has been given.
func (rt *Runtime) Submit(ctx context.Context, s Step) *Task { return rt.submit(ctx, s, false) }

func (rt *Runtime) submit(ctx context.Context, s Step, awaited bool) *Task {
	data.NewEpoch()
	e := execution{rt: rt, ctx: ctx, choice: analyze.Undecided, awaited: awaited}
	if rt.measuring.Load() > 0 {
		if parent := jobOf(ctx); parent != nil && parent.variant.rt == rt {
			e.accounts = parent.accounts
		}
	}
	if rt.ranks != nil {
		e.share()
	}
	set := new(settings).enter(s.step)
	n, single := s.step.Node.(*taskJob)
	single = single && s.step.CheckInner() == nil && (set.pool == nil || set.pool.rt == rt) && (e.node == nil || set.then == nil && set.after == nil)
	var then func(error)
	if set.then != nil && (!single || data.Borrows(n.Uses())) {
		s, then = s.withoutThen()
		set.then = nil
	}
	var t *taskrt.Task
	var err error
	if single {
		if err = rt.kinds.check(false); err == nil {
			t, err = e.place(n, &set) // which has nothing to plan, and is its own handle
		}
	} else {
		t, err = e.decideAndSubmit(s.step)
	}
	if err != nil {
		outer := e.newBatch()
		outer.Nest(set.then).Seal(e.fail(err), program.Written(s.step)...)
		t = outer.Seal(nil)
	}
	return (*Task)(e.end(t, then))
}

// end returns the handle of a submitted program, which also waits until its borrowed slices are returned.
func (e *execution) end(t *taskrt.Task, then func(error)) *taskrt.Task {
	if e.node != nil {
		t = e.node.ReturnSlices(e.ctx, t)
	}
	return e.settle(e.rt.engine.EndStep(t, then))
}

// withoutThen takes the callback off a whole program: it must wait until borrowed slices are returned.
func (s Step) withoutThen() (Step, func(error)) {
	own := taskSettingsOf(s.step)
	if own == nil || own.then == nil {
		return s, nil
	}
	return s.set(func(set *taskSettings) { set.then = nil }), own.then
}

// Wait returns when all that was submitted has ended, or with a task's context,
// all its children. It returns the errors that nobody has been given yet.
func (rt *Runtime) Wait(ctx context.Context) error { return rt.engine.WaitSteps(ctx) }

// Result is the account of a run.
type Result struct {
	Plan *Plan
	// Setup is the time spent planning, compiling and profiling. Time is the rest:
	// from the first submission until the last task ended.
	Setup, Time time.Duration
	// Planning is the real time that the policy lookahead spent on plans while the run
	// lasted. It is part of a live run's Time, and comes on top of a simulated one's.
	Planning time.Duration
	// Devices has the CPU first, and idle devices too.
	Devices []Usage
	// Ranks is nil in a job of one rank. Otherwise Devices sums theirs, Time lasts until the
	// last has ended, and Plan is this rank's for its own devices.
	Ranks []RankUsage
	// Joules is the sum over the devices whose energy is known.
	Joules float64
	// Host is set if the runtime has a limit of the host's memory.
	Host *HostUsage
	// Bounds is set by a simulation.
	Bounds *Bounds
	// Rounds has those of each Until that is inside no other loop. It is nil in a simulation.
	Rounds []int
	// Notes tells, for one, of a loop that reached its limit.
	Notes []string
}

// String gives the time and the plan, in one line.
func (r *Result) String() string { return fmt.Sprintf("%s for %v", units.Duration(r.Time), r.Plan) }

// Usage is what a device did in a run, apart from profiling. All CPU workers are
// one device.
type Usage struct {
	ID           string
	Tasks, Items int64
	// BytesIn and BytesOut entered and left the device's memory while the run
	// lasted, also on behalf of other runs at the same time.
	BytesIn, BytesOut int64
	// Busy is summed over the device's workers.
	Busy time.Duration
	// Joules is what the whole device used while the run lasted, or 0 if that is not known.
	Joules float64
}

// Measure is Run with an account. If the run fails, the account of what was done
// comes with the error.
func (rt *Runtime) Measure(ctx context.Context, s Step) (*Result, error) {
	return rt.measure(ctx, s, nil)
}

func (rt *Runtime) measure(ctx context.Context, s Step, kept *keeper) (*Result, error) {
	data.NewEpoch()
	start, e := time.Now(), &execution{rt: rt, ctx: ctx, keeper: kept, awaited: true, accounts: make([]account, len(rt.devices))}
	if e.share(); e.node != nil && kept != nil {
		return nil, fmt.Errorf("cannot compare strategies: %w", errOneProcess)
	}
	asked, _, err := rt.request(ctx, s.step)
	if err != nil {
		return nil, e.fail(err)
	}
	asked.Effort = explainedEffort
	if e.choice, err = rt.choose(ctx, asked, sampling{learn: asked.steerable()}); err != nil {
		return nil, e.fail(err)
	}
	r := &Result{Plan: e.choice.Plan, Devices: make([]Usage, len(rt.devices))}
	for d := range r.Devices {
		r.Devices[d] = e.usage(d, Usage{})
	}
	var before cluster.Traffic
	if e.node != nil {
		if before, err = e.lineUp(asked.Outline); err != nil {
			return nil, e.fail(err)
		}
	}
	rt.measuring.Add(1)
	defer rt.measuring.Add(-1)
	e.steer(asked, true)
	logPlan(rt.log.Info, "running", r.Plan)
	meter := rt.sensors.startMeter()
	host := rt.hostUsage()
	r.Setup, r.Planning = time.Since(start), rt.engine.Planning()
	s, then := s.withoutThen()
	if err = e.end(e.submit(s.step), then).WaitStep(ctx); err == nil && e.node != nil {
		err = e.awaitRanks()
	}
	r.Time, r.Notes, r.Rounds = time.Since(start)-r.Setup, e.notes, e.rounds
	r.Planning = rt.engine.Planning() - r.Planning
	r.Host = rt.hostUsage().since(host)
	e.pilot.report(r)
	for d := range r.Devices {
		r.Devices[d] = e.usage(d, r.Devices[d])
		r.Devices[d].Joules = meter.joules(d, r.Time)
		r.Joules += r.Devices[d].Joules
	}
	if err == nil && e.node != nil {
		err = e.accountRanks(r, before)
	}
	return r, e.fail(err)
}

// usage returns what a device has done since an earlier call.
func (e *execution) usage(device int, before Usage) Usage {
	a := &e.accounts[device]
	in, out := e.rt.engine.Moved(device)
	return Usage{
		ID: e.rt.machine.Devices[device].ID, Tasks: a.tasks.Load() - before.Tasks, Items: a.items.Load() - before.Items,
		Busy: time.Duration(a.busy.Load()) - before.Busy, BytesIn: in - before.BytesIn, BytesOut: out - before.BytesOut,
	}
}

// decideAndSubmit takes a copy so that the execution of a single task can stay on the stack.
func (e execution) decideAndSubmit(s program.Step) (*taskrt.Task, error) {
	if err := e.decide(s); err != nil {
		return nil, err
	}
	return e.submit(s), nil
}

// decide is for a run that nobody asked to have explained: it measures and predicts only
// what the choice depends on.
func (e *execution) decide(s program.Step) error {
	if err := e.ctx.Err(); err != nil {
		return fmt.Errorf("the step was not run: %w", err)
	}
	r, settled, err := e.rt.request(e.ctx, s)
	switch {
	case err != nil:
	case r.steerable() && r.machine == &e.rt.machine && r.Strategy == Auto && jobOf(e.ctx) == nil:
		e.choice, err = e.rt.habits.choose(e.ctx, e.rt, r, settled, e.awaited)
	case settled != nil:
		e.choice = settled
	default:
		e.choice, err = e.rt.choose(e.ctx, r, sampling{learn: r.steerable()})
	}
	if err == nil && settled == nil && (e.choice.Unsure || r.Outline.Loops) {
		e.steer(r, e.awaited)
	}
	return err
}
