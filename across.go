package tandem

import (
	"context"
	"slices"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// This file runs the steps that all ranks submit: it asks the node which part is this
// rank's, and gives that to the devices as one process would.

// ranks is what a runtime has when it is one of several.
type ranks struct {
	node     *cluster.Node
	stealing stealing
	// accounts has all that the devices have done, and lapped how busy each was by the last lap.
	accounts []account
	lapped   []int64
}

// share makes an execution one that all ranks go through, unless its steps stay on this one.
func (e *execution) share() {
	if r := e.rt.ranks; r != nil && cluster.Shares(e.ctx) && jobOf(e.ctx) == nil {
		e.node, e.ctx, e.accounts = r.node, r.node.Guard(e.ctx), r.accounts
	}
}

// fail ends the job for the error of a shared step, and returns what ended it.
func (e *execution) fail(err error) error {
	if e.node == nil {
		return err
	}
	return e.node.Fail(cluster.Explain(e.ctx, err))
}

var errOneProcess = invalid.Errorf("it needs the whole program in one process: start it without a launcher, or open the runtime with tandem.Alone()")

// chosenRank returns the rank that the user gave a step, or cluster.All.
func (e *execution) chosenRank(set *settings) (int, error) {
	if rank := set.OnRank(); rank != cluster.All {
		return rank, cluster.CheckRank(rank, e.rt.Ranks())
	}
	return cluster.All, nil
}

func (e *execution) sharedTask(n *taskJob, set *settings) (*taskrt.Task, error) {
	var turn cluster.Turn
	rank, err := e.chosenRank(set)
	if err == nil {
		err = e.node.Task(&turn, e.batch, n.Name(), 0, n.Uses(), rank)
	}
	t := e.node.Ended()
	if err == nil && turn.Rank == e.node.Rank() {
		t, err = e.task(n, set)
	}
	if err != nil {
		return nil, err
	}
	return t, turn.End(e.ctx)
}

// spread carries out the steps that say where data lives.
func (e *execution) spread(node program.Node) error {
	switch n := node.(type) {
	case *program.Distribute:
		if e.node != nil {
			return e.node.Distribute(e.ctx, e.batch, n)
		}
	case program.Gather:
		if e.node != nil {
			return e.node.Gather(e.ctx, e.batch, n)
		}
	case program.Steal:
		if e.node != nil {
			e.rt.ranks.stealing.declare(e.rt, n)
		}
	case program.Drop:
		if e.node != nil {
			return e.node.Drop(e.ctx, e.batch, n)
		}
	}
	return nil
}

// sharedSync brings to a rank's host what the rank owns, and to a device all that it has.
func (e *execution) sharedSync(views []*data.View, device int) error {
	parts, err := e.node.Sync(e.ctx, e.batch, views, device != sched.CPU)
	for _, part := range parts {
		e.rt.engine.Fetch(e.ctx, device, part, e.batch)
	}
	return err
}

// sharedCall is a call as the ranks divide it, for as long as the node's epoch lasts.
type sharedCall struct {
	epoch int
	bound *program.Bound
	cut   *cluster.Cut // nil if it runs whole
	uses  []data.Use   // of the whole
	jobs  []*partJob   // this rank's, once it has had any
}

func (e *execution) callOnRanks(c *program.Call, set settings) error {
	_, layout := e.current()
	key := jobsKey{c, layout, set.Placement, set.pool}
	s := e.calls[key]
	if s == nil || s.epoch != e.node.Epoch() || set.OnRank() != cluster.All {
		var err error
		if s, err = e.cutCall(c, &set); err != nil {
			return err
		}
		if e.phases.InLoop() && set.OnRank() == cluster.All {
			if e.calls == nil || len(e.calls) == mostKeptCalls {
				e.calls = map[jobsKey]*sharedCall{}
			}
			e.calls[key] = s
		}
	}
	var turn cluster.Turn
	if s.cut == nil {
		rank, err := e.chosenRank(&set)
		if err == nil {
			err = e.node.Task(&turn, e.batch, c.Kernel.Name, cluster.Arguments(s.bound), s.uses, rank)
		}
		if err == nil && turn.Rank == e.node.Rank() {
			err = e.startShare(s, &set)
		}
		if err != nil {
			return err
		}
		return turn.End(e.ctx)
	}
	if err := e.node.Call(&turn, e.batch, s.bound, s.cut); err != nil {
		return err
	}
	if !s.cut.BySpeeds || !e.node.LapEnds() {
		if err := e.startShare(s, &set); err != nil {
			return err
		}
		return turn.End(e.ctx)
	}
	around := e.batch
	e.batch = around.Nest(nil)
	err := e.startShare(s, &set)
	last := e.batch.Seal(nil)
	if e.batch = around; err == nil {
		err = turn.End(e.ctx)
	}
	if err != nil {
		return err
	}
	return e.node.EndLap(e.ctx, last, e.rt.lapSeconds)
}

func (e *execution) cutCall(c *program.Call, set *settings) (*sharedCall, error) {
	b, err := e.rt.machineOf(set.pool).Bind(c, set.Settings)
	if err != nil {
		return nil, err
	}
	s := &sharedCall{bound: b}
	if set.OnRank() == cluster.All && !set.Pinned() && cluster.Cuttable(b) {
		if s.cut, err = e.node.CutByOwners(b); s.cut == nil && err == nil {
			if worthTiming(b) && !e.node.Timed(b) {
				err = e.compareSpeeds(b)
			}
			if s.cut = e.node.CutBySpeeds(b); s.cut == nil {
				e.rt.notes.add("kernel " + c.Kernel.Name + " runs whole on one rank, as no regions tell apart what its parts write")
			}
		}
	}
	if s.epoch = e.node.Epoch(); s.cut == nil {
		s.uses = b.Uses(b.Over)
	}
	return s, err
}

func worthTiming(b *program.Bound) bool {
	return !b.Kernel.Builtin && !b.Kernel.Sketch && !analyze.Trivial(b)
}

// startShare submits this rank's items of a call.
func (e *execution) startShare(s *sharedCall, set *settings) (err error) {
	if s.jobs == nil {
		if s.jobs, err = e.divideShare(s, set); err != nil {
			return err
		}
	}
	return e.startParts(s.jobs, set)
}

func (e *execution) divideShare(s *sharedCall, set *settings) (jobs []*partJob, _ error) {
	m := e.rt.machineOf(set.pool)
	_, layout := e.current()
	if s.cut == nil {
		return e.divide(m, s.bound, s.bound.Over, set.Settings, layout, nil)
	}
	b := s.bound.Along(s.cut.Axis)
	for i, share := range s.cut.Shares {
		if share.Rank != e.node.Rank() {
			continue
		}
		stretches := []region.Box{s.cut.Items[i]}
		if len(m.Devices) == 1 {
			stretches = s.cut.RimsFirst(i, b)
		}
		first := len(jobs)
		for _, items := range stretches {
			more, err := e.divide(m, b, items, set.Settings, layout, nil)
			if err != nil {
				return nil, err
			}
			jobs = append(jobs, more...)
		}
		for use, whole := range share.Uses {
			if whole.Mode == data.Reduce || whole.Empty() || !s.cut.BySpeeds && len(s.cut.Shares) > e.node.Ranks() {
				continue
			}
			room := e.node.Room(whole)
			for _, job := range jobs[first:] {
				if part := job.Piece.Uses[use].Part; part != nil && job.Allowed == analyze.CPUOnly {
					part.Room = room
				}
			}
		}
	}
	return jobs, nil
}

// compareSpeeds times calls on this rank's devices, and tells the others.
func (e *execution) compareSpeeds(calls ...*program.Bound) error {
	seconds, seen, m := map[*program.Bound]float64{}, map[sizedModel]bool{}, &e.rt.machine
	for _, b := range calls {
		// A loop whose length depends on data that an earlier step is yet to write might not end.
		if !b.Kernel.OpenEnded {
			if err := e.rt.calibrateCall(cluster.Unshared(e.ctx), m, b, program.Settings{}, sampling{}, seen); err != nil {
				return err
			}
		}
		rate := 0.0
		for d, info := range m.Devices {
			if speed, known := m.Models.Speed(b, d); known && m.Models.Runs(b, d) == nil {
				rate += float64(workersOf(d, info.Units)) / max(speed.Seconds(b.Work), 1e-12)
			}
		}
		if seconds[b] = 0; rate > 0 {
			seconds[b] = 1 / rate
		}
	}
	return e.node.Time(e.ctx, seconds)
}

func workersOf(device, units int) int {
	if device == sched.CPU {
		return units
	}
	return 1
}

// lapSeconds returns how long the busiest device has worked since the last call.
func (rt *Runtime) lapSeconds() (most float64) {
	for d, info := range rt.machine.Devices {
		busy := rt.ranks.accounts[d].busy.Load()
		most = max(most, time.Duration(busy-rt.ranks.lapped[d]).Seconds()/float64(workersOf(d, info.Units)))
		rt.ranks.lapped[d] = busy
	}
	return most
}

// sampling keeps the timing of kernels to this rank, where the values of others are
// missing. That harms only a kernel whose loops depend on them.
func (r *ranks) sampling(ctx context.Context, o *program.Outline, how sampling) (context.Context, sampling) {
	if r == nil || jobOf(ctx) != nil {
		return ctx, how
	}
	how.learn = false
	if slices.ContainsFunc(o.Items, func(item program.Item) bool {
		c, ok := item.Node.(*program.Call)
		return ok && c.Kernel.OpenEnded
	}) {
		return cluster.Strictly(ctx), how
	}
	return cluster.Unshared(ctx), how
}
