package cluster

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/taskrt"
)

// This file is a node's part in the calls that are cut among ranks.

func kindOf(b *program.Bound) digest {
	return digest(math.Ilogb(b.Work)).text(b.Kernel.Name).text(b.Kernel.Hash)
}

// ChosenOwners counts the owners that the user chose for what some uses write, and returns one.
func (l *Ledger) ChosenOwners(uses []data.Use) (rank, count int) {
	l.tallyOwners(uses, changes)
	for _, v := range l.tally {
		if v.fixed {
			rank, count = v.rank, count+1
		}
	}
	return rank, count
}

// ChosenOwners is that of the ledger. The call that asks will meet any error itself.
func (n *Node) ChosenOwners(uses []data.Use) (rank, count int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, u := range uses {
		if _, err := n.register(u.View, false); err != nil {
			return 0, 0
		}
	}
	return n.ledger.ChosenOwners(uses)
}

// Timed reports whether Time has been given a call like this one.
func (n *Node) Timed(b *program.Bound) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.timed[kindOf(b)]
}

// Time has the ranks tell one another the seconds that each would need for all of some
// calls, or 0 if it does not know. It returns each rank's sum over the new calls that all know.
func (n *Node) Time(ctx context.Context, seconds map[*program.Bound]float64) ([]float64, error) {
	mine := struct{ Seconds map[digest]float64 }{map[digest]float64{}}
	for b, s := range seconds {
		mine.Seconds[kindOf(b)] = max(mine.Seconds[kindOf(b)], s)
	}
	all, err := allGather(ctx, n, "comparing the ranks' speeds", false, All, mine)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	sums := make([]float64, n.ranks)
	for _, kind := range slices.Sorted(maps.Keys(all[0].Seconds)) {
		known := !n.timed[kind]
		for _, theirs := range all {
			known = known && theirs.Seconds[kind] > 0
		}
		for rank := 0; known && rank < n.ranks; rank++ {
			sums[rank] += all[rank].Seconds[kind]
		}
		n.timed[kind] = true
	}
	return sums, nil
}

// Arguments sums up what a call has beside its arrays.
func Arguments(b *program.Bound) uint64 {
	d := digest(0).text(b.Kernel.Hash).box(&b.Over)
	for _, a := range b.Args {
		d = d.with(a.Bits).text(string(a.Packed()))
	}
	return uint64(d)
}

// Call begins a call that is cut into shares, which have the given items. With byWeights set, the
// cut rests on all ranks' times, so that none may skip the call.
func (n *Node) Call(t *Submission, batch *taskrt.Batch, b *program.Bound, shares []Share, items []region.Box, byWeights bool) error {
	uses := shares[0].Uses
	n.mu.Lock()
	if err := n.registerAll(uses); err != nil {
		n.mu.Unlock()
		return err
	}
	for _, s := range shares {
		n.sumSlices(batch, s.Uses)
	}
	moves, arguments, who := n.ledger.Plan(shares...), digest(Arguments(b)), skippable
	n.reused += n.ledger.reused
	for i, s := range shares {
		if arguments = arguments.box(&items[i]).with(uint64(s.Rank)); byWeights {
			who = unskippable
		}
	}
	// A sliver, such as a halo, lies in memory that stays anyway.
	const sliver = 256 << 10
	moves.After = slices.DeleteFunc(moves.After, func(m Move) bool { return m.Kind == Drop && m.Bytes() < sliver && n.inRoom(m.Datum, m.Box) })
	t.batch, t.step = batch, n.enter(b.Kernel.Name, n.sum(arguments, uses), who)
	n.begin(t, moves)
	return nil
}

func (n *Node) inRoom(d *data.Datum, box region.Box) bool {
	return n.ledger.record(d).room.Contains(box)
}

// HostExtent returns the box in which the host should keep a use by this rank's part of a call. It
// has a margin, and stays the same while it can, so that a cut can move with no new memory.
func (n *Node) HostExtent(u data.Use) region.Box {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.room(u)
}

func (n *Node) room(u data.Use) region.Box {
	r, needed := n.ledger.record(u.View.Datum), u.Extent()
	if !r.room.Contains(needed) {
		r.room = needed
		for d, length := range needed.Shape() {
			r.room = r.room.With(d, max(0, needed.Lo[d]-length/8-1), min(r.datum.Shape[d], needed.Hi[d]+length/8+1))
		}
	}
	return u.View.Extent(r.room)
}

// ShareTime has every rank tell all the seconds that busy returns, once a task of its own has
// ended and it has told those of the call before. wait returns them by rank.
func (n *Node) ShareTime(after *taskrt.Task, busy func() float64) (wait func(context.Context) ([]float64, error)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	told := n.startRound("comparing the ranks' times", All, []*taskrt.Task{after, cmp.Or(n.lastTime, n.ended)}, func() []byte {
		return appendWords(nil, math.Float64bits(busy()))
	})
	n.lastTime = told.task
	return func(ctx context.Context) (seconds []float64, err error) {
		if err := n.await(ctx, told.task); err != nil {
			return nil, err
		}
		for _, value := range told.values {
			seconds = append(seconds, math.Float64frombits(word(value, 0)))
		}
		return seconds, nil
	}
}
