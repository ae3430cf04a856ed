package run

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/lower"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// ranks is what a runtime has when it is one of several.
type ranks struct {
	node     *cluster.Node
	balance  *lower.Balance
	stealing stealing
	// accounts has all that the devices have done, and told how busy each was when the ranks last heard.
	accounts []account
	told     []time.Duration
}

// ErrOneProcess is the cause of what cannot be done on several ranks.
var ErrOneProcess = invalid.Errorf("it needs the whole program in one process: start it without a launcher, or open the runtime with tandem.Alone()")

// Node returns this rank's place in the job, or nil if there is no other.
func (rt *Runtime) Node() *cluster.Node {
	if rt.ranks == nil {
		return nil
	}
	return rt.ranks.node
}

// joinRanks makes a program one that all ranks go through, unless its steps stay on this one.
func (s *submitter) joinRanks() {
	if r := s.rt.ranks; r != nil && cluster.Shares(s.ctx) && taskOf(s.ctx) == nil {
		s.node, s.ctx, s.accounts = r.node, r.node.Guard(s.ctx), r.accounts
	}
}

// fail ends the job for the error of a program that all ranks go through, and returns what ended it.
func (s *submitter) fail(err error) error {
	if s.node == nil {
		return err
	}
	return s.node.Fail(cluster.WithCause(s.ctx, err))
}

// executions saves an allocation for each task of a graph, most of which a rank only looks at.
var executions = sync.Pool{New: func() any { return new(execution) }}

// taskOnRanks submits a program that is a single task.
func (s *submitter) taskOnRanks(step program.Step) (*taskrt.Task, error) {
	e := executions.Get().(*execution).reset(s)
	e.lastTask = s.node.Ended()
	err := e.lowering.Run(step)
	t := e.lastTask
	*e = execution{}
	executions.Put(e)
	return t, err
}

// liveCluster is an execution as the lower.Cluster that serves its own rank.
type liveCluster execution

func (c *liveCluster) Ranks() int                              { return c.node.Ranks() }
func (c *liveCluster) Serves(rank int) bool                    { return rank == c.node.Rank() }
func (c *liveCluster) ChosenOwners(uses []data.Use) (int, int) { return c.node.ChosenOwners(uses) }
func (c *liveCluster) EndWork() error                          { return c.turn.End(c.ctx) }
func (c *liveCluster) HostExtent(share data.Use) region.Box    { return c.node.HostExtent(share) }
func (c *liveCluster) Timed(b *program.Bound) bool             { return c.node.Timed(b) }

func (c *liveCluster) BeginWhole(name string, arguments uint64, uses []data.Use, rank int) (int, error) {
	c.turn = cluster.Submission{}
	err := c.node.Task(&c.turn, c.batch, name, arguments, uses, rank)
	return c.turn.Rank, err
}

func (c *liveCluster) BeginCut(cut *partition.RankCut, shares []cluster.Share) error {
	c.turn = cluster.Submission{}
	return c.node.Call(&c.turn, c.batch, cut.Call, shares, cut.Items, cut.ByWeights)
}

func (c *liveCluster) Distribute(node program.Node) error {
	switch n := node.(type) {
	case *program.Distribute:
		return c.node.Distribute(c.ctx, c.batch, n)
	case program.Gather:
		return c.node.Gather(c.ctx, c.batch, n)
	case program.Drop:
		return c.node.Drop(c.ctx, c.batch, n)
	case program.Steal:
		c.rt.ranks.stealing.declare(c.rt, n)
	}
	return nil
}

func (c *liveCluster) Sync(views []*data.View, device int) error {
	parts, err := c.node.Sync(c.ctx, c.batch, views, device != sched.CPU)
	for _, part := range parts {
		c.rt.engine.Fetch(c.ctx, device, part, c.batch)
	}
	return err
}

func (c *liveCluster) Fence(after []*taskrt.Task) []*taskrt.Task {
	return []*taskrt.Task{c.node.Fence("After", after)}
}

// Time times calls on this rank's devices, and tells the others.
func (c *liveCluster) Time(calls []*program.Bound) ([]float64, error) {
	seconds, seen, m := map[*program.Bound]float64{}, map[sizedModel]bool{}, &c.rt.machine
	for _, b := range calls {
		// A loop whose length depends on data that an earlier step is yet to write might not end.
		if !b.Kernel.OpenEnded {
			if err := c.rt.calibrateCall(cluster.Unshared(c.ctx), m, b, program.Settings{}, Sampling{}, seen); err != nil {
				return nil, err
			}
		}
		seconds[b] = m.Seconds(b)
	}
	return c.node.Time(c.ctx, seconds)
}

func (c *liveCluster) ShareTime(end lower.Event) lower.SharedTimes {
	rt := c.rt
	return c.node.ShareTime(end.(*taskrt.Task), func() float64 {
		r, before := rt.ranks, rt.ranks.told
		r.told = make([]time.Duration, len(r.accounts))
		for d := range r.told {
			r.told[d] = time.Duration(r.accounts[d].busy.Load())
		}
		return lower.Busiest(&rt.machine.Machine, before, r.told)
	})
}

func (c *liveCluster) Times(t lower.SharedTimes) ([]float64, error) { return t(c.ctx) }

// sampling keeps the timing of kernels to this rank, where the values of others are
// missing. That harms only a kernel whose loops depend on them.
func (r *ranks) sampling(ctx context.Context, o *program.Outline, how Sampling) (context.Context, Sampling) {
	if r == nil || taskOf(ctx) != nil {
		return ctx, how
	}
	how.online = false
	if slices.ContainsFunc(o.Items, func(item program.Item) bool {
		c, ok := item.Node.(*program.Call)
		return ok && c.Kernel.OpenEnded
	}) {
		return cluster.LocalOnly(ctx), how
	}
	return cluster.Unshared(ctx), how
}
