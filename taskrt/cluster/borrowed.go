package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/taskrt"
)

// ReturnSlices is called when all of a step has been submitted. It gives every rank what the
// step wrote to borrowed slices, and returns a handle that waits for that too. Ranks that may
// skip steps cannot agree on what to send, so they send nothing.
func (n *Node) ReturnSlices(ctx context.Context, step *taskrt.Task) *taskrt.Task {
	if !n.engine.HasBorrowed() || n.Err() != nil {
		return step
	}
	views, err := n.scatteredSlices()
	if len(views) == 0 {
		return step
	}
	batch := step.Extend()
	if err == nil {
		err = n.onViews(ctx, batch, "the return of borrowed slices", skippable, views, func() ([]Move, digest) {
			moves := n.gather(All, views...)
			for _, v := range views {
				n.ledger.replicate(n.ledger.record(v.Datum))
			}
			return moves, 0
		})
	}
	n.mu.Lock()
	for _, v := range views {
		if r := n.ledger.known(v.Datum); r != nil {
			if v.Datum.TakeUsed(); !n.ledger.scattered(r) {
				r.borrowed = nil
			}
		}
	}
	n.mu.Unlock()
	return batch.Seal(n.Fail(err))
}

// scatteredSlices returns the borrowed arrays that ranks may lack parts of. The ledger does
// not know that two arrays share memory, so a step that also used an alias of one is an error.
func (n *Node) scatteredSlices() (views []*data.View, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	var scattered []*record
	var used []*data.Datum
	for _, r := range n.ledger.arrays {
		if !r.datum.Borrowed || r.datum.Freed() || n.skips {
			continue
		}
		if r.datum.TakeUsed() {
			used = append(used, r.datum)
		}
		if n.ledger.scattered(r) {
			scattered = append(scattered, r)
		}
	}
	slices.SortFunc(scattered, func(a, b *record) int { return cmp.Compare(a.ordinal, b.ordinal) })
	for _, r := range scattered {
		views = append(views, cmp.Or(r.borrowed, r.datum.Whole(data.Read).View).Whole())
		for _, d := range used {
			if d != r.datum && d.Overlap(r.datum) != nil {
				err = invalid.Errorf("the %v and the %v wrap the same memory, which the ranks have divided: within one step, use views of one array", d, r.datum)
			}
		}
	}
	return views, err
}

// scattered reports whether a part of an array has an owner, or is being reduced into.
func (l *Ledger) scattered(r *record) (found bool) {
	r.pieces.Visit(r.datum.Box(), func(p *piece) { found = found || p.Value.owner != All })
	return found || slices.ContainsFunc(l.reductions, func(open *reduction) bool { return open.view.Datum == r.datum })
}

// replicate records that every rank has a gathered array, except where the user chose an owner.
func (l *Ledger) replicate(r *record) {
	r.pieces.Visit(r.datum.Box(), func(p *piece) {
		if !p.Value.fixed {
			l.forgetCopies(r, p)
			p.Value.owner = All
		}
	})
}
