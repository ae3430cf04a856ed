package run

import (
	"context"
	"fmt"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/trace"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// Measured is a run that keeps an account, and whose plan is explained. It is for one goroutine.
type Measured struct {
	e      *execution
	step   program.Step
	choice *analyze.Choice
	// planner is nil unless the plan may be revised.
	planner *onlinePlanner
	// rankMoves is the count of the ranks' balance at the start.
	rankMoves int
}

// NewMeasured plans a step. On several ranks it then does what one process does while it loads.
// backup, if not nil, saves what the run changes.
func (rt *Runtime) NewMeasured(ctx context.Context, s program.Step, backup *Backup) (*Measured, error) {
	data.NewEpoch()
	sub := submitter{rt: rt, ctx: ctx, backup: backup, awaited: true, accounts: make([]account, len(rt.devices))}
	if sub.joinRanks(); sub.node != nil && backup != nil {
		return nil, fmt.Errorf("cannot compare strategies: %w", ErrOneProcess)
	}
	m := &Measured{e: sub.execution(), step: s}
	r, err := rt.Request(ctx, s)
	if r.Effort = analyze.ExplainedEffort; err == nil {
		m.choice, err = rt.Choose(ctx, r, Sampling{online: r.Steerable()})
	}
	if err == nil && sub.node != nil {
		err = m.warm(r.Outline)
	}
	if err != nil {
		return nil, sub.fail(err)
	}
	m.e.lowering.Mapping, m.planner = &m.choice.Mapping, m.e.allowReplanning(r)
	logPlan(rt.log.Info, "running", m.choice.Plan, trace.Running.Attr())
	return m, nil
}

func (m *Measured) warm(o *program.Outline) error {
	e := m.e
	if err := e.lowering.TimeRanks(o); err != nil {
		return err
	}
	m.rankMoves = e.lowering.Balance.Moves
	return e.node.Warm(e.ctx, o, e.lowering.Balance.Shares)
}

// Barrier returns when every rank of a shared run is ready to start it.
func (m *Measured) Barrier() error { return m.e.fail(m.e.node.StartBarrier(m.e.ctx)) }

// Run returns when the step has ended on every rank, or ctx is done.
func (m *Measured) Run(ctx context.Context) error {
	e := m.e
	e.rt.measuring.Add(1)
	defer e.rt.measuring.Add(-1)
	step, then := withoutThen(m.step)
	err := e.end(e.submit(step), then).WaitStep(ctx)
	if err == nil && e.node != nil {
		batch := e.rt.engine.NewBatch(e.ctx)
		if err = batch.Seal(e.node.CloseReductions(e.ctx, batch)).Wait(e.ctx); err == nil {
			err = e.node.Barrier(e.ctx, "the end of a measured run")
		}
	}
	if m.planner != nil {
		m.planner.replanner.Amend(m.choice)
	}
	return e.fail(err)
}

// Plan returns the plan, which Run may amend.
func (m *Measured) Plan() *analyze.Plan { return m.choice.Plan }

// Shared reports whether all ranks go through the run.
func (m *Measured) Shared() bool { return m.e.node != nil }

// Account returns what a device has done. On several ranks, the counts began before the run.
func (m *Measured) Account(device int) (tasks, items int64, busy time.Duration) {
	a := &m.e.accounts[device]
	return a.tasks.Load(), a.items.Load(), time.Duration(a.busy.Load())
}

// Loops returns the rounds of the run's loops with conditions, and what there is to tell of its loops.
func (m *Measured) Loops() (rounds []int, notes []string) {
	l, rankMoves := &m.e.lowering, 0
	if m.Shared() {
		rankMoves = l.Balance.Moves - m.rankMoves
	}
	return l.Rounds, append(l.Notes, analyze.MoveNotes(l.Moves, rankMoves)...)
}

// Gather returns a value from each rank of a shared run.
func Gather[T any](m *Measured, mine T) ([]T, error) {
	all, err := cluster.Exchange(m.e.ctx, m.e.node, "the account of a run", cluster.All, mine)
	return all, m.e.fail(err)
}
