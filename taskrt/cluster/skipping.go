package cluster

import (
	"context"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
)

// A rank that skips a write does not learn that its copy is out of date. So once the program
// has asked for an owner, steps that only move values never rely on a copy, and the host keeps
// none. Tasks do rely on them, as asking the owner for each would take a message a task.
// Instead both ranks count those uses, and all compare the counts before the host sees a value.

// Owner returns the rank that owns all of a view, or All. From then on, the program may skip steps.
func (n *Node) Owner(v *data.View) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.skips = true
	return n.ledger.Owner(v)
}

// invalidate drops the copies of views that a skipped write may have outdated, on a rank or on All.
// The caller holds n.mu, and may keep the moves.
func (n *Node) invalidate(on int, views ...*data.View) (drops []Move) {
	if !n.skips {
		return nil
	}
	for _, v := range views {
		// A drop would wait for an open access, whose callback may be what waits for this step.
		if r := n.ledger.record(v.Datum); r.accesses == 0 {
			drops = append(drops, n.ledger.invalidate(on, r, v)...)
		}
	}
	return drops
}

// gather is Ledger.Gather, after dropping the copies that may be stale.
func (n *Node) gather(to int, views ...*data.View) []Move {
	return append(n.invalidate(to, views...), n.ledger.Gather(to, views...)...)
}

// invalidate skips what has no chosen owner, since no rank may skip a write to that.
func (l *Ledger) invalidate(on int, r *record, v *data.View) []Move {
	l.begin()
	for _, box := range boxesOf(data.Use{View: v}) {
		for _, p := range l.isolate(r, box) {
			for _, rank := range slices.Clone(p.Value.copies) {
				if held := (link{p.Value.owner, int(rank)}); p.Value.fixed && (on == All || on == held.to) {
					l.dropCopy(r, p, held)
					l.account(held, r, p.Box, -1)
				}
			}
		}
	}
	r.pieces.Tidy()
	return l.moves
}

// reuse counts a use of a cached copy. The owner adds a weight and the user subtracts it, so the
// counts of all ranks sum to 0 if they agree.
func (l *Ledger) reuse(h *ownership, by int, r *record, elems int) {
	if h.owner == by || h.owner == All || !l.concerns(h.owner, by) {
		return
	}
	weight := uint64(digest(r.number).with(uint64(h.owner)).with(uint64(by))) * uint64(elems)
	if l.self == by {
		weight = -weight
	}
	l.reused += weight
}

// checkSkips ends the job if a task may have used a copy that was out of date.
func (n *Node) checkSkips(ctx context.Context) error {
	n.mu.Lock()
	if !n.skips {
		n.mu.Unlock()
		return nil
	}
	mine := appendWords(nil, n.reused)
	r := n.startRound("checking what was skipped", All, nil, func() []byte { return mine })
	n.mu.Unlock()
	if err := n.await(ctx, r.task); err != nil {
		return err
	}
	var sum uint64
	for _, theirs := range r.values {
		sum += word(theirs, 0)
	}
	if sum != 0 {
		return n.Fail(disagreef("the ranks run different programs: one %s", wronglySkipped))
	}
	return nil
}

const wronglySkipped = "skipped a task that uses a tile which it owns, or that rewrites one of which it holds a copy"
