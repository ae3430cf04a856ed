package analyze

import (
	"cmp"
	"context"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/trace"
	"github.com/tandemrt/tandem/taskrt/cluster"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// Ranks describes a job of several machines that are alike.
type Ranks struct {
	Count   int
	Network sim.Network
}

// ensemble gives each rank's simulation what a run would give its engine. One ledger decides for all.
type ensemble struct {
	Ranks
	m       *Machine
	ledger  *cluster.Ledger
	cluster *sim.Cluster
	ranks   []*rehearsal
}

// SimulateRanks is Simulate for a job. Each rank divides its work among its devices by the choice.
func (m *Machine) SimulateRanks(ctx context.Context, s program.Step, choice *Choice, job Ranks, o sim.Options) ([]sim.Account, error) {
	e := &ensemble{Ranks: job, m: m, ledger: cluster.NewLedger(job.Count, cluster.All)}
	roomless := *choice // the rooms are those of whole calls
	roomless.Rooms = nil
	var simulations []*sim.Simulation
	var traces []*trace.Trace
	for rank := range job.Count {
		own := o
		if own.Seed += uint64(rank); o.Trace != nil {
			own.Trace = func(t *trace.Trace) { traces = append(traces, t) }
		}
		r := m.newRehearsal(&roomless, exact, own)
		e.ranks, simulations = append(e.ranks, r), append(simulations, r.sim)
	}
	e.cluster = sim.NewCluster(simulations, job.Network)
	err := program.Unroll(s, func(item program.Item) error {
		e.cluster.Step()
		return cmp.Or(ctx.Err(), e.step(item))
	})
	e.cluster.Move(e.ledger.Settle())
	accounts, failure := e.cluster.Close()
	if err = cmp.Or(err, failure); err == nil && o.Trace != nil {
		o.Trace(trace.Merge(traces))
	}
	return accounts, err
}

func (e *ensemble) step(item program.Item) error {
	switch n := item.Node.(type) {
	case *program.Call:
		return e.call(item, n)
	case program.Task:
		return e.whole(item, n.Uses(), func(r *rehearsal) error { return r.task(item, n) })
	case *program.Distribute:
		tiles, err := cluster.Tiles(n, e.Count)
		if err != nil {
			return err
		}
		e.cluster.Move(e.ledger.Distribute(tiles))
	case program.Gather:
		if err := e.check(n.To); err != nil {
			return err
		}
		e.cluster.Move(e.ledger.Gather(n.To, n.Views...))
	case program.Drop:
		e.cluster.Move(e.ledger.Drop(n...))
	case program.Sync:
		device := max(cpu, e.m.Index(item.On()))
		moves, parts := e.ledger.Holders(n, device != cpu)
		e.cluster.Move(moves)
		for i := 0; i < len(parts) && e.m.accelerators() > 0; i++ {
			e.ranks[parts[i].Rank].sim.Access(device, parts[i].Uses[0], 1)
		}
	case program.Changed:
		moves, _ := e.ledger.WriteEverywhere(data.Use(n))
		return e.between(moves, func() error { return e.everywhere(item) })
	case program.Host:
		e.cluster.Move(e.ledger.Settle())
		for _, r := range e.ranks {
			r.sim.Wait(1) // but not for one another, so the bound gets no barrier
		}
	}
	return nil
}

func (e *ensemble) check(rank int) error {
	if rank == cluster.All {
		return nil
	}
	return cluster.CheckRank(rank, e.Count)
}

func (e *ensemble) everywhere(item program.Item) (err error) {
	for _, r := range e.ranks {
		err = cmp.Or(err, r.perform(item, nil, nil))
	}
	return err
}

func (e *ensemble) between(moves cluster.Moves, work func() error) error {
	e.cluster.Move(moves.Before)
	err := work()
	e.cluster.Move(moves.After)
	return err
}

func (e *ensemble) whole(item program.Item, uses []data.Use, work func(*rehearsal) error) error {
	rank := item.OnRank()
	if err := e.check(rank); err != nil {
		return err
	}
	if rank == cluster.All {
		rank = e.ledger.Place(uses)
	}
	return e.between(e.ledger.Plan(cluster.Share{Rank: rank, Uses: uses}), func() error { return work(e.ranks[rank]) })
}

func (e *ensemble) call(item program.Item, c *program.Call) error {
	b, err := e.m.Bind(c, item.Settings)
	if err != nil {
		return err
	}
	var cut *cluster.Cut
	if item.OnRank() == cluster.All && !item.Pinned() && cluster.Cuttable(b) {
		if cut = e.ledger.CutByOwners(b); cut == nil {
			cut = cluster.CutByWeights(b, slices.Repeat([]float64{1}, e.Count))
		}
	}
	if cut == nil {
		return e.whole(item, b.Uses(b.Over), func(r *rehearsal) error { return r.share(item, b, b.Over) })
	}
	b = b.Along(cut.Axis)
	return e.between(e.ledger.Plan(cut.Shares...), func() (err error) {
		for i, share := range cut.Shares {
			stretches := []region.Box{cut.Items[i]}
			if e.m.accelerators() == 0 {
				stretches = cut.RimsFirst(i, b)
			}
			err = cmp.Or(err, e.ranks[share.Rank].share(item, b, stretches...))
		}
		return err
	})
}

// share submits some of a call's items.
func (r *rehearsal) share(item program.Item, b *program.Bound, stretches ...region.Box) (err error) {
	r.pieces = r.pieces[:0]
	for _, items := range stretches {
		if r.pieces, err = r.m.Divide(r.pieces, b, items, item.Settings, r.choice.Layout(item.Phase)); err != nil {
			return err
		}
	}
	r.call(item, b, r.pieces)
	return nil
}
