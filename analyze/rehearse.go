package analyze

import (
	"cmp"
	"context"
	"math"
	"math/bits"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/taskrt/bound"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// rehearsal gives a simulation the tasks that a run would give the engine.
type rehearsal struct {
	m      *Machine
	choice *Choice
	sim    *sim.Simulation
	graph  *bound.Graph
	detail detail

	away   Away
	pieces []Piece // scratch
	// spare is from which the tasks' Seconds are cut.
	spare []float64
	tasks int
	// untimed names a kernel or a codelet that lacks a model, if there is one.
	untimed string
	// timed is set if any has one.
	timed bool
}

func (m *Machine) newRehearsal(choice *Choice, level detail, o sim.Options) *rehearsal {
	hardware := m.Models.Hardware()
	if hardware.Devices = m.Devices; level == lumped {
		hardware.Devices = append(hardware.Devices[:0:0], m.Devices...)
		hardware.Devices[cpu].Units = 1
	}
	o.Policies, o.Window, o.SaveEnergy = m.Schedulers.Policies, m.Window, m.Objective == Energy
	if m.accelerators() > 0 {
		o.Valid, o.KeepHostCopies = m.Models.Valid, m.KeepHostCopies
	}
	return &rehearsal{m: m, choice: choice, sim: sim.New(&hardware, o), graph: o.Graph, detail: level}
}

// Simulate runs a whole program in virtual time, as it would be carried out. Policies,
// Window and Valid of the options are the machine's.
func (m *Machine) Simulate(ctx context.Context, s program.Step, choice *Choice, o sim.Options) (*sim.Result, error) {
	o.Long = true
	r, items := m.newRehearsal(choice, exact, o), 0
	defer context.AfterFunc(ctx, r.sim.Abandon)()
	err := program.Unroll(s, func(item program.Item) error {
		if items++; items%16 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		b, err := r.divide(item)
		if err != nil {
			return err
		}
		return r.perform(item, b, r.pieces)
	})
	result, failure := r.sim.Close()
	return result, cmp.Or(err, ctx.Err(), failure)
}

// divide leaves the pieces of an item, if it is a call, in r.pieces.
func (r *rehearsal) divide(item program.Item) (*program.Bound, error) {
	c, ok := item.Node.(*program.Call)
	if r.pieces = r.pieces[:0]; !ok {
		return nil, nil
	}
	b, err := r.m.Bind(c, item.Settings)
	if err != nil {
		return nil, err
	}
	d := division{Machine: r.m, layout: r.choice.Layout(item.Phase), detail: r.detail, pieces: r.pieces}
	err = d.divide(b, b.Over, item.Settings)
	r.pieces = d.pieces
	return b, err
}

// sample simulates an outline, and sets the choice's rooms. With home set, all that the
// program writes must end on the host.
func (r *rehearsal) sample(items []program.Item, home bool) (*sim.Result, error) {
	calls, pieces := make([]*program.Bound, len(items)), make([][]Piece, len(items))
	r.choice.Rooms = Rooms{}
	type callKey struct {
		call   program.Node
		layout *Layout
		place  *program.Placement
	}
	first := map[callKey]int{} // rounds often repeat their calls
	for i, item := range items {
		if _, isCall := item.Node.(*program.Call); !isCall {
			continue
		}
		key := callKey{item.Node, r.choice.Layout(item.Phase), item.Placement}
		if j, seen := first[key]; seen {
			calls[i], pieces[i] = calls[j], pieces[j]
			continue
		}
		first[key] = i
		var err error
		if calls[i], err = r.divide(item); err != nil {
			return nil, err
		}
		pieces[i], r.pieces = r.pieces, nil
		for p := range pieces[i] {
			r.choice.Rooms.include(&pieces[i][p], item.Restless)
		}
	}
	var written []*data.View
	seen := map[*data.Datum]bool{}
	for i, item := range items {
		if err := r.perform(item, calls[i], pieces[i]); err != nil {
			return nil, err
		}
		if home && r.m.accelerators() > 0 {
			for _, v := range program.Written(item.Step) {
				if !seen[v.Datum] {
					seen[v.Datum], written = true, append(written, v.Datum.Whole(data.Read).View)
				}
			}
		}
	}
	r.sync(written, cpu, 1)
	return r.sim.Close()
}

func (r *rehearsal) perform(item program.Item, b *program.Bound, pieces []Piece) error {
	switch n := item.Node.(type) {
	case *program.Call:
		r.call(item, b, pieces)
	case program.Task:
		return r.task(item, n)
	case program.Sync:
		r.sync(n, max(cpu, r.m.Index(item.On())), item.Weight)
	case program.Changed:
		r.sim.Access(cpu, data.Use(n), item.Weight)
	case program.Host:
		if r.sim.Wait(item.Weight); r.graph != nil {
			r.graph.Barrier()
		}
	}
	return nil
}

func (r *rehearsal) sync(views []*data.View, device int, weight float64) {
	if r.m.accelerators() > 0 {
		r.away.Fetch(views, device == cpu, func(u data.Use) { r.sim.Access(device, u, weight) })
	}
}

// newTask returns one that no device can run yet.
func (r *rehearsal) newTask(kind string, item program.Item) sim.Task {
	n := len(r.m.Devices)
	if len(r.spare) < n {
		r.spare = make([]float64, 16*n)
	}
	t := sim.Task{Kind: kind, Seconds: r.spare[:n:n], Priority: item.Priority, Weight: item.Weight}
	r.spare, r.tasks = r.spare[n:], r.tasks+1
	for d := range t.Seconds {
		t.Seconds[d] = math.Inf(1)
	}
	return t
}

func crowd(t *sim.Task, device int, crowding float64) {
	if crowding > 0 {
		if t.Crowding == nil {
			t.Crowding = make([]float64, len(t.Seconds))
		}
		t.Crowding[device] = crowding
	}
}

func (r *rehearsal) note(name string, known bool) {
	if r.timed = r.timed || known; !known {
		r.untimed = name
	}
}

func (r *rehearsal) call(item program.Item, b *program.Bound, pieces []Piece) {
	if len(pieces) == 0 {
		return
	}
	// A bound is for any schedule, so it must hear of every device that could take a piece.
	var others DeviceSet
	if r.graph != nil && !item.Pinned() && pieces[0].Lane == StaticLane {
		others, _ = r.m.Able(b) // the pieces have a device
	}
	scale, reduces := r.m.Scale(b), false
	// A policy places a call's chunks before any has run, so it makes up for a late one no better than a split.
	shared := len(pieces) > 1 && bits.OnesCount64(uint64(pieces[0].Allowed|pieces[len(pieces)-1].Allowed)) > 1
	for i := range pieces {
		p := &pieces[i]
		r.choice.Rooms.Widen(p)
		t, work := r.newTask(b.Kernel.Name, item), scale.Work(p.Items)
		t.Uses, t.Allowed, t.Lane, t.Priority = p.Uses, uint64(p.Allowed), p.Lane, p.Urgency(t.Priority)
		if b.Rank > 0 {
			t.Items = p.Items.Size()
		}
		for set := uint64(p.Allowed | others); set != 0; set &= set - 1 {
			d := bits.TrailingZeros64(set)
			speed, known := r.m.Models.Speed(b, d)
			t.Seconds[d] = speed.Seconds(work)
			if chunks := len(p.Shared); chunks > 0 && d == cpu {
				t.Seconds[d] = speed.Seconds(work/float64(chunks)) * float64(chunks)
				t.Parts, t.Width = chunks, min(chunks, r.m.Devices[cpu].Units)
			}
			if shared {
				t.Seconds[d] *= speed.Awaited()
			}
			crowd(&t, d, speed.Crowding)
			r.note(b.Kernel.Name, known || Trivial(b) && !b.Kernel.Sketch)
		}
		r.sim.Submit(t)
		r.away.Record(p)
		reduces = reduces || Reduces(p.Uses)
	}
	if reduces {
		r.sim.CloseReductions(pieces[0].Uses)
	}
}

func (r *rehearsal) task(item program.Item, task program.Task) error {
	t, layout := r.newTask(task.Name(), item), r.choice.Layout(item.Phase)
	var able DeviceSet
	for d := range t.Seconds {
		e, err := r.m.Models.Estimate(task, d)
		if err != nil {
			return err
		}
		if e.Able && (item.On() == "" || item.On() == r.m.Devices[d].ID) {
			able, t.Seconds[d] = able|1<<d, e.Seconds
			crowd(&t, d, e.Crowding)
			r.note(task.Name(), e.Known || task.Builtin())
		}
	}
	if able == 0 {
		return invalid.Errorf("codelet %s has no implementation for %s", task.Name(), item.On())
	}
	t.Uses, t.Allowed, t.Lane = task.Uses(), uint64(layout.Allowed(able)), r.m.Schedulers.Lane(layout)
	r.sim.Submit(t)
	return nil
}

// Reduces reports whether a piece's uses hold a reduction, which must be closed after the call.
func Reduces(uses []data.Use) bool {
	for i := range uses {
		if uses[i].Mode == data.Reduce {
			return true
		}
	}
	return false
}
