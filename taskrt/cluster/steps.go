package cluster

import (
	"context"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/taskrt"
)

// step identifies an operation that all ranks submit.
type step struct {
	name string
	// signature is the same on all ranks that see the step.
	signature, program digest
	number             uint64
}

// visibility says which ranks must see a step.
type visibility int

const (
	unskippable visibility = iota
	// skippable steps may be left out once the program has asked for an owner,
	skippable
	// and private ones always, by a rank that they do not concern.
	private
)

func (n *Node) enter(name string, arguments digest, who visibility) step {
	s := step{name: name, signature: arguments.text(name)}
	if who == unskippable {
		n.common = n.common.with(uint64(s.signature))
	}
	if who != private {
		n.program = n.program.with(uint64(s.signature))
		n.steps++
	}
	if s.number = n.steps; !n.skips {
		s.program = n.program | 1
	}
	return s
}

// local is what a node keeps of an array.
type local struct {
	// ordinal counts the arrays in the order in which this rank met them.
	ordinal uint64
	// borrowed keeps such an array from the garbage collector, which would take it at
	// another moment on each rank, before its slice has all results.
	borrowed *data.View
	// room is the box in which the host keeps this rank's part of calls.
	room region.Box
	// accesses counts those of the host that are under way.
	accesses int
}

// register binds an array on its first use, even one that runs elsewhere, so that every rank sees
// its host accesses.
func (n *Node) register(v *data.View, distributed bool) (*record, error) {
	if v.Datum.Freed() {
		return nil, data.ErrFreed
	}
	r := n.ledger.record(v.Datum)
	if r.ordinal == 0 {
		if !distributed && v.Datum.Binding() == nil {
			sum, err := v.Datum.Checksum()
			if err != nil {
				return nil, err
			}
			if n.program = n.program.with(uint64(sum)); v.Datum.Borrowed {
				n.summed[v.Datum.Serial] = region.NewValueMap[bool](v.Datum.Box())
				n.summed[v.Datum.Serial].Visit(v.Datum.Box(), func(p *region.Piece[bool]) { p.Value = true })
			}
		}
		if err := n.engine.Share(v); err != nil {
			return nil, err
		}
		n.arrays++
		r.ordinal = n.arrays
	}
	return r, nil
}

func (n *Node) registerAll(uses []data.Use) error {
	for i := range uses {
		if uses[i].Mode != data.Scratch {
			r, err := n.register(uses[i].View, false)
			if err != nil {
				return err
			}
			n.program = n.program.with(r.ordinal)
		}
	}
	return n.Err()
}

// sum adds uses, which the ledger has entered, to a digest.
func (n *Node) sum(d digest, uses []data.Use) digest {
	for i := range uses {
		if u := &uses[i]; u.Mode != data.Scratch {
			r := n.ledger.record(u.View.Datum)
			if d = d.box(&u.View.Box).with(r.number<<8 | uint64(u.Mode)); r.datum.Borrowed && (r.number != 0 || u.Mode == data.Reduce) {
				r.borrowed = u.View
			}
		}
	}
	return d
}

// Submission is a step whose incoming moves have been submitted. The caller submits this
// rank's work, if it has any, and then calls End.
type Submission struct {
	// Rank runs a task, or a call that is not cut.
	Rank  int
	node  *Node
	batch *taskrt.Batch
	step  step
	after []Move
	// moved is set if any move was submitted.
	moved bool
	// acks must have arrived before the program goes on.
	acks []*taskrt.Task
}

// begin submits the first moves of a step that the ledger has entered, and releases n.mu.
func (n *Node) begin(t *Submission, moves Moves) {
	t.node, t.after = n, slices.Clone(moves.After)
	t.submit(moves.Before)
}

// submit releases n.mu.
func (t *Submission) submit(moves []Move) {
	n := t.node
	moves = WithinLimit(moves, n.hostLimit)
	for i := range moves {
		t.submitMove(&moves[i])
	}
	gated := n.gated
	n.gated, t.moved = nil, t.moved || len(moves) > 0
	n.mu.Unlock()
	for _, send := range gated {
		send.Open(nil)
	}
}

// finish submits the moves that follow the work.
func (t *Submission) finish() {
	if after := t.after; len(after) > 0 {
		t.after = nil
		t.node.mu.Lock()
		t.submit(after)
	}
}

// End submits the moves that follow the work, and waits while too much work is pending here, or
// this rank is too far ahead of a receiver.
func (t *Submission) End(ctx context.Context) error {
	if t.finish(); !t.moved {
		return nil
	}
	for _, ack := range t.acks {
		if err := t.node.await(ctx, ack); err != nil {
			return err
		}
	}
	return WithCause(ctx, t.node.engine.Admit(ctx))
}

// Ended returns the handle of a task that has nothing to do on this rank.
func (n *Node) Ended() *taskrt.Task { return n.ended }

// CheckRank returns an error if there is no such rank among so many.
func CheckRank(rank, ranks int) error {
	if rank < 0 || rank >= ranks {
		return invalid.Errorf("there is no rank %d: the job has %d, from 0 on", rank, ranks)
	}
	return nil
}

// Task begins work that runs whole: on a rank, or with All where the ledger places it.
func (n *Node) Task(t *Submission, batch *taskrt.Batch, name string, arguments uint64, uses []data.Use, rank int) error {
	n.mu.Lock()
	if err := n.registerAll(uses); err != nil {
		n.mu.Unlock()
		return err
	}
	if n.sumSlices(batch, uses); rank == All {
		rank = n.ledger.Place(uses)
	}
	moves := n.ledger.Plan(Share{rank, uses})
	n.reused += n.ledger.reused
	t.Rank, t.batch, t.step = rank, batch, n.enter(name, n.sum(digest(arguments).with(uint64(rank)), uses), skippable)
	n.begin(t, moves)
	return nil
}

// onViews is a step with no work of its own. plan is called with n.mu held.
func (n *Node) onViews(ctx context.Context, batch *taskrt.Batch, name string, who visibility, views []*data.View, plan func() ([]Move, digest)) error {
	uses := make([]data.Use, len(views))
	for i, v := range views {
		uses[i].View = v
	}
	n.mu.Lock()
	if err := n.registerAll(uses); err != nil {
		n.mu.Unlock()
		return err
	}
	moves, arguments := plan()
	t := Submission{batch: batch, step: n.enter(name, n.sum(arguments, uses), who)}
	n.begin(&t, Moves{Before: moves})
	return t.End(ctx)
}

// Distribute carries out such a step.
func (n *Node) Distribute(ctx context.Context, batch *taskrt.Batch, d *program.Distribute) error {
	// The user's function is called with no lock held, as it may ask for an owner.
	tiles, err := Tiles(d, n.ranks)
	if err != nil {
		return err
	}
	n.mu.Lock()
	_, err = n.register(d.View, true)
	n.mu.Unlock()
	if err != nil {
		return err
	}
	return n.onViews(ctx, batch, "Distribute", unskippable, []*data.View{d.View}, func() (_ []Move, owners digest) {
		for _, tile := range tiles.Boxes {
			owners = owners.box(&tile.Box).with(uint64(tile.Owner))
		}
		return append(n.invalidate(All, d.View), n.ledger.Distribute(tiles)...), owners
	})
}

// Gather carries out such a step.
func (n *Node) Gather(ctx context.Context, batch *taskrt.Batch, g program.Gather) error {
	if err := CheckRank(g.To, n.ranks); err != nil && g.To != All {
		return err
	}
	return n.onViews(ctx, batch, "Gather", skippable, g.Views, func() ([]Move, digest) {
		return n.gather(g.To, g.Views...), digest(g.To)
	})
}

// Drop carries out such a step.
func (n *Node) Drop(ctx context.Context, batch *taskrt.Batch, views program.Drop) error {
	return n.onViews(ctx, batch, "Drop", skippable, views, func() ([]Move, digest) { return n.ledger.Drop(views...), 0 })
}

// Sync ends the reductions into views, and returns uses of the parts that this rank owns,
// or with copies set of all whose values it has.
func (n *Node) Sync(ctx context.Context, batch *taskrt.Batch, views []*data.View, copies bool) (parts []data.Use, err error) {
	err = n.onViews(ctx, batch, "Sync", skippable, views, func() ([]Move, digest) {
		n.ledger.begin()
		for _, v := range views {
			n.ledger.closeBefore(data.Use{View: v}, false)
			r := n.ledger.record(v.Datum)
			for _, box := range r.where(v.Box, func(h *ownership) bool { return h.owner == n.rank || copies && h.heldBy(n.rank) }) {
				for _, part := range r.cut(nil, box) {
					parts = append(parts, useOf(v.Datum, part, data.Read))
				}
			}
		}
		return n.ledger.moves, 0
	})
	return parts, err
}

// CloseReductions ends all reductions.
func (n *Node) CloseReductions(ctx context.Context, batch *taskrt.Batch) error {
	return n.onViews(ctx, batch, "the end of reductions", unskippable, nil, func() ([]Move, digest) { return n.ledger.CloseReductions(), 0 })
}

// Has reports whether this rank has all that uses read, in arrays that steps have used.
func (n *Node) Has(uses ...data.Use) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return !slices.ContainsFunc(uses, func(u data.Use) bool {
		r := n.ledger.known(u.View.Datum)
		return r == nil || slices.ContainsFunc(u.Regions(nil), func(used data.Region) bool {
			return used.Mode != data.Overwrite && len(n.ledger.lacking(r, used.Box)) > 0
		})
	})
}

func useOf(d *data.Datum, box region.Box, mode data.Mode) data.Use {
	var cuts [region.MaxRank]data.Cut
	for i := range cuts {
		cuts[i] = data.Cut{From: box.Lo[i], To: box.Hi[i]}
	}
	return data.Use{View: new(d.Whole(mode).View.Slice(cuts[:d.Rank])), Mode: mode}
}
