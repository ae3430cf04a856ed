package analyze

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/lower"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/trace"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/taskrt/cluster"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// Simulation runs whole programs in virtual time, through the lowering of a live run.
type Simulation struct {
	// Machine is each node as it really is, whatever the planner believes of it.
	Machine *Machine
	// Options gets Policies, Window and Valid from the machine.
	Options sim.Options
	Nodes   int
	Network sim.Network
	// NodeSlowdown has the nodes all of whose devices take so many times as long as the machine's.
	NodeSlowdown map[int]float64
}

// Run carries out the choice for a request, and revises it as a live run would. It returns each
// node's account, and what there is to tell of the run.
func (s *Simulation) Run(ctx context.Context, r Request, choice *Choice) (accounts []sim.Account, notes []string, err error) {
	sink := &simSink{m: s.Machine, ctx: ctx, graph: s.Options.Graph}
	l := &lower.Lowering{Sink: sink, Mapping: &choice.Mapping, Awaited: true}
	var traces []*trace.Trace
	for rank := range s.Nodes {
		o := s.Options
		if o.Seed, o.Long = o.Seed+uint64(rank), s.Nodes == 1; o.Trace != nil && s.Nodes > 1 {
			o.Trace = func(t *trace.Trace) { traces = append(traces, t) }
		}
		if factor, slow := s.NodeSlowdown[rank]; slow {
			o.Slowdown = slices.Repeat([]float64{factor}, len(s.Machine.Devices))
			for d, own := range s.Options.Slowdown {
				o.Slowdown[d] *= own
			}
		}
		sink.ranks = append(sink.ranks, s.Machine.newSimulation(partition.Exact, o))
	}
	if r.Steerable() {
		believed := r.Machine.With(simulatedCopies{r.Machine.Models, sink.ranks[0]})
		l.Planner = &simPlanner{Replanner{Strategy: r.Strategy}, believed}
	}
	if s.Nodes == 1 {
		defer context.AfterFunc(ctx, sink.ranks[0].Abandon)()
		err = l.Run(r.Outline.Step)
		sink.returnSlices(1)
		result, failure := sink.ranks[0].Close()
		return []sim.Account{{Result: result}}, MoveNotes(l.Moves, 0), cmp.Or(err, ctx.Err(), failure)
	}
	sink.cluster = &simCluster{
		Cluster: sim.NewCluster(sink.ranks, s.Network), sink: sink, ledger: cluster.NewLedger(s.Nodes, cluster.All),
		slowdown: s.NodeSlowdown, timed: map[*program.Kernel]bool{}, busy: make([][]time.Duration, s.Nodes),
	}
	l.Cluster, l.Balance = sink.cluster, lower.NewBalance(s.Nodes)
	err = l.TimeRanks(r.Outline)
	first := l.Balance.Moves
	if err == nil {
		err = l.Run(r.Outline.Step)
	}
	sink.cluster.Move(sink.cluster.ledger.CloseReductions())
	accounts, failure := sink.cluster.Close()
	if err = cmp.Or(err, failure); err == nil && s.Options.Trace != nil {
		s.Options.Trace(trace.Merge(traces))
	}
	return accounts, MoveNotes(l.Moves, l.Balance.Moves-first), err
}

// simulatedCopies is models by which arrays are where a simulation has left them.
type simulatedCopies struct {
	profile.Models
	of *sim.Simulation
}

func (m simulatedCopies) Valid(d *data.Datum, device int) region.Set { return m.of.Valid(d, device) }

// simPlanner is the lower.Planner of a simulation, in which all speeds are known and no device is lost.
type simPlanner struct {
	replanner Replanner
	m         *Machine
}

func (p *simPlanner) Models() profile.Models { return p.m.Models }
func (*simPlanner) Version() int             { return 0 }

func (*simPlanner) RunUntimed(*program.Bound, *lower.Settings, bool) (bool, error) { return false, nil }

func (p *simPlanner) Replan(rest program.Step, _ program.Pool, speeds *profile.LoopSpeeds, incumbent *partition.Layout) (*lower.Mapping, error) {
	return p.replanner.Replan(p.m.With(speeds.Over(p.m.Models)), rest, incumbent)
}
