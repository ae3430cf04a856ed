package analyze

import (
	"context"
	"time"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/lower"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/taskrt"
	"github.com/tandemrt/tandem/taskrt/cluster"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// simCluster is the lower.Cluster that serves all ranks, in virtual time. One ledger decides for all.
type simCluster struct {
	*sim.Cluster
	sink   *simSink
	ledger *cluster.Ledger
	// slowdown is that of a Simulation's nodes.
	slowdown map[int]float64
	// after has the moves that follow the present work.
	after []cluster.Move
	timed map[*program.Kernel]bool
	// busy has, by rank, the counts of the last ShareTime.
	busy [][]time.Duration
}

func (c *simCluster) Ranks() int                              { return len(c.sink.ranks) }
func (*simCluster) Serves(int) bool                           { return true }
func (c *simCluster) ChosenOwners(uses []data.Use) (int, int) { return c.ledger.ChosenOwners(uses) }
func (*simCluster) HostExtent(data.Use) region.Box            { return region.Box{} }
func (*simCluster) Fence(after []*taskrt.Task) []*taskrt.Task { return after }
func (c *simCluster) Timed(b *program.Bound) bool             { return c.timed[b.Kernel] }

func (c *simCluster) BeginWhole(_ string, _ uint64, uses []data.Use, rank int) (int, error) {
	if rank == cluster.All {
		rank = c.ledger.Place(uses)
	}
	return rank, c.BeginCut(nil, []cluster.Share{{Rank: rank, Uses: uses}})
}

func (c *simCluster) BeginCut(_ *partition.RankCut, shares []cluster.Share) error {
	moves := c.ledger.Plan(shares...)
	c.step(moves.Before)
	c.after = moves.After
	return c.sink.ctx.Err()
}

func (c *simCluster) EndWork() error {
	c.Move(c.after)
	return nil
}

// step begins a step of the program with some moves.
func (c *simCluster) step(moves []cluster.Move) {
	c.Step()
	c.Move(moves)
}

// settle ends all reductions.
func (c *simCluster) settle() { c.step(c.ledger.CloseReductions()) }

func (c *simCluster) Distribute(node program.Node) error {
	var moves []cluster.Move
	switch n := node.(type) {
	case *program.Distribute:
		tiles, err := cluster.Tiles(n, c.Ranks())
		if err != nil {
			return err
		}
		moves = c.ledger.Distribute(tiles)
	case program.Gather:
		if err := cluster.CheckRank(n.To, c.Ranks()); err != nil && n.To != cluster.All {
			return err
		}
		moves = c.ledger.Gather(n.To, n.Views...)
	case program.Drop:
		moves = c.ledger.Drop(n...)
	}
	c.step(moves)
	return nil
}

func (c *simCluster) Sync(views []*data.View, device int) error {
	moves, parts := c.ledger.Holders(views, device != cpu)
	c.step(moves)
	for i := 0; i < len(parts) && c.sink.m.accelerators() > 0; i++ {
		c.sink.ranks[parts[i].Rank].Access(device, parts[i].Uses[0], 1)
	}
	return nil
}

// Time sees a slower node, as each live rank times its own devices.
func (c *simCluster) Time(calls []*program.Bound) ([]float64, error) {
	seconds := make([]float64, c.Ranks())
	for _, b := range calls {
		c.timed[b.Kernel] = true
		alone := c.sink.m.Seconds(b)
		for rank := range seconds {
			if factor, slow := c.slowdown[rank]; slow {
				seconds[rank] += factor * alone
			} else {
				seconds[rank] += alone
			}
		}
	}
	return seconds, nil
}

func (c *simCluster) ShareTime(e lower.Event) lower.SharedTimes {
	return func(context.Context) (seconds []float64, _ error) {
		c.sink.Await(e)
		for rank, mark := range e.(marks) {
			seconds, c.busy[rank] = append(seconds, lower.Busiest(&c.sink.m.Machine, c.busy[rank], mark.Busy)), mark.Busy
		}
		return seconds, nil
	}
}

func (c *simCluster) Times(t lower.SharedTimes) ([]float64, error) { return t(c.sink.ctx) }
