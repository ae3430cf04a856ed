package analyze

import (
	"context"
	"math"
	"math/bits"
	"time"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/lower"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/taskrt"
	"github.com/tandemrt/tandem/taskrt/bound"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// simSink is the lower.Sink that runs tasks in virtual time. It calls no Host and no condition.
type simSink struct {
	m     *Machine
	ctx   context.Context
	ranks []*sim.Simulation
	// cluster is nil in one process.
	cluster *simCluster
	graph   *bound.Graph
	now     time.Duration
	// borrowed has the arrays over a caller's slices that tasks have used since those were last returned.
	borrowed   []*data.Datum
	isBorrowed map[*data.Datum]bool

	// spare is from which the tasks' Seconds are cut.
	spare []float64
	tasks int
	// untimed names a kernel or a codelet that lacks a model, if there is one.
	untimed string
	// timed is set if any has one.
	timed bool
}

// newSimulation sets those of the options that follow from the machine.
func (m *Machine) newSimulation(detail partition.Detail, o sim.Options) *sim.Simulation {
	hardware := m.Models.Hardware()
	if hardware.Devices = m.Devices; detail == partition.Lumped {
		hardware.Devices = append(hardware.Devices[:0:0], m.Devices...)
		hardware.Devices[cpu].Units = 1
	}
	o.Policies, o.Window, o.SaveEnergy = m.policy.Factories(), m.Window, m.Objective == Energy
	if m.accelerators() > 0 {
		o.Valid, o.KeepHostCopies = m.Models.Valid, m.KeepHostCopies
	}
	return sim.New(&hardware, o)
}

func (s *simSink) Machine() *partition.Machine               { return &s.m.Machine }
func (*simSink) Prepare(*lower.Call, *lower.Settings) error  { return nil }
func (s *simSink) CloseReductions(rank int, uses []data.Use) { s.ranks[rank].CloseReductions(uses) }
func (s *simSink) Stopped(*program.Loop, int) error          { return s.ctx.Err() }
func (*simSink) Begin([]*taskrt.Task, func(error)) error     { return nil }
func (s *simSink) Now() time.Duration                        { return s.now }
func (*simSink) Note(string)                                 {}

func (s *simSink) Bind(c *program.Call, set *lower.Settings) (*partition.Machine, *program.Bound, error) {
	b, err := s.m.Bind(c, set.Settings)
	return s.Machine(), b, err
}

func (s *simSink) Fetch(device int, u data.Use, set *lower.Settings) {
	if s.m.accelerators() > 0 {
		s.ranks[0].Access(device, u, set.Weight)
	}
}

func (s *simSink) submit(rank int, t sim.Task) {
	for i := 0; i < len(t.Uses) && s.m.accelerators() > 0 && s.cluster == nil; i++ {
		if d := t.Uses[i].View.Datum; d.Borrowed && !s.isBorrowed[d] {
			if s.borrowed == nil {
				s.isBorrowed = map[*data.Datum]bool{}
			}
			s.borrowed, s.isBorrowed[d] = append(s.borrowed, d), true
		}
	}
	s.ranks[rank].Submit(t)
}

// returnSlices leaves the borrowed arrays on the host alone, as a live run does before the caller's code runs.
func (s *simSink) returnSlices(weight float64) {
	for _, d := range s.borrowed {
		s.ranks[0].Access(cpu, d.Whole(data.Write), weight)
	}
	s.borrowed, s.isBorrowed = nil, nil
}

func (s *simSink) Host(f program.Host, set *lower.Settings) error {
	if f != nil {
		s.returnSlices(set.Weight)
	}
	if s.cluster != nil {
		s.cluster.settle()
	} else if s.graph != nil { // ranks do not wait for one another here
		s.graph.Barrier()
	}
	for _, rank := range s.ranks {
		rank.Wait(set.Weight)
	}
	return nil
}

func (s *simSink) Later(l *program.Later, set *lower.Settings) (program.Step, error) {
	if _, several := l.Like.Node.(program.Seq); several { // which shows its own waits
		return l.Like, nil
	}
	return l.Like, s.Host(nil, set)
}

func (s *simSink) Done(l *program.Loop, round int, set *lower.Settings) (bool, error) {
	return round+1-l.From >= program.GuessedRounds, s.Host(nil, set)
}

// marks has one for each rank.
type marks []*sim.Mark

func (m marks) Ended() bool { return m[0].Ended() }

func (s *simSink) End(error) lower.Event {
	ends := make(marks, len(s.ranks))
	for i, rank := range s.ranks {
		ends[i] = rank.Mark()
	}
	return ends
}

func (s *simSink) Await(e lower.Event) {
	if ends := e.(marks); s.cluster != nil {
		s.now = s.cluster.Await(ends)
	} else {
		s.ranks[0].Await(ends[0])
		s.now = ends[0].At
	}
}

// newTask returns one that no device can run yet.
func (s *simSink) newTask(kind string, set *lower.Settings) sim.Task {
	n := len(s.m.Devices)
	if len(s.spare) < n {
		s.spare = make([]float64, 16*n)
	}
	t := sim.Task{Kind: kind, Seconds: s.spare[:n:n], Priority: set.Priority, Weight: set.Weight}
	s.spare, s.tasks = s.spare[n:], s.tasks+1
	for d := range t.Seconds {
		t.Seconds[d] = math.Inf(1)
	}
	return t
}

// setCost gives a task its time on a device.
func (s *simSink) setCost(t *sim.Task, device int, e profile.Estimate) {
	if t.Seconds[device] = e.Seconds; e.Interference > 0 {
		if t.Interference == nil {
			t.Interference = make([]float64, len(t.Seconds))
		}
		t.Interference[device] = e.Interference
	}
	if s.timed = s.timed || e.Known; !e.Known {
		s.untimed = t.Kind
	}
}

func (s *simSink) Submit(c *lower.Call, set *lower.Settings) error {
	b, pieces := c.Call, c.Pieces
	if len(pieces) == 0 {
		return nil
	}
	// A bound is for any schedule, so it must hear of every device that could take a piece.
	var others partition.DeviceSet
	if s.graph != nil && !set.Pinned() && pieces[0].Policy == partition.StaticPolicy {
		others, _ = s.m.Able(b) // the pieces have a device
	}
	// A policy places a call's chunks before any has run, so it makes up for a late one no better than a split.
	shared := len(pieces) > 1 && bits.OnesCount64(uint64(pieces[0].Allowed|pieces[len(pieces)-1].Allowed)) > 1
	for i := range pieces {
		p := &pieces[i]
		t, work := s.newTask(b.Kernel.Name, set), c.Work(p.Items)
		t.Uses, t.Allowed, t.Policy, t.Priority = p.Uses, uint64(p.Allowed), p.Policy, p.Priority(t.Priority)
		if b.Rank > 0 {
			t.Items = p.Items.Size()
		}
		for devices := uint64(p.Allowed | others); devices != 0; devices &= devices - 1 {
			d := bits.TrailingZeros64(devices)
			speed, known := s.m.Models.Speed(b, d)
			seconds := speed.Seconds(work)
			if chunks := len(p.Shared); chunks > 0 && d == cpu {
				seconds = speed.Seconds(work/float64(chunks)) * float64(chunks)
				t.Parts, t.Width = chunks, min(chunks, s.m.Devices[cpu].Units)
			}
			if shared {
				seconds *= speed.Awaited()
			}
			s.setCost(&t, d, profile.Estimate{Seconds: seconds, Interference: speed.Interference, Known: known || profile.Trivial(b) && !b.Kernel.Sketch})
		}
		if stats, each := c.Stats, work/float64(max(1, t.Parts)); stats != nil {
			t.Launched = func(device int, seconds float64) { stats[device].Add(each, seconds, 0) }
		}
		s.submit(c.Rank, t)
	}
	return nil
}

func (s *simSink) Task(rank int, task program.Task, layout *partition.Layout, set *lower.Settings) error {
	t := s.newTask(task.Name(), set)
	var able partition.DeviceSet
	for d := range t.Seconds {
		e, err := s.m.Models.Estimate(task, d)
		if err != nil {
			return err
		}
		if e.Able && (set.On() == "" || set.On() == s.m.Devices[d].ID) {
			able, e.Known = able|1<<d, e.Known || task.Builtin()
			s.setCost(&t, d, e)
		}
	}
	if able == 0 {
		return invalid.Errorf("codelet %s has no implementation for %s", task.Name(), set.On())
	}
	t.Uses, t.Allowed, t.Policy = task.Uses(), uint64(layout.Allowed(able)), layout.PolicySlot(s.m.OnePolicy)
	s.submit(rank, t)
	return nil
}
