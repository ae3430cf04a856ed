package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/taskrt"
)

// sliceSum is the checksum of a box of a borrowed slice, once its task has ended.
type sliceSum struct {
	datum *data.Datum
	value data.Checksum
	task  *taskrt.Task
}

// ExpectChanges is called when the program may have written to its slices: before a step, and after a Host.
func (n *Node) ExpectChanges() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.summed)
}

// sumSlices takes the checksums of the borrowed elements that uses need, and that each rank
// takes from its own slice. Tasks do so, since earlier steps may still be writing them.
// The caller holds n.mu.
func (n *Node) sumSlices(batch *taskrt.Batch, uses []data.Use) {
	for _, u := range uses {
		d := u.View.Datum
		if !d.Borrowed || n.skips || n.ledger.reducesInto(d) {
			continue
		}
		if n.summed[d.Serial] == nil {
			n.summed[d.Serial] = region.NewValueMap[bool](d.Box())
		}
		for _, used := range u.Regions(nil) {
			for _, p := range n.summed[d.Serial].Isolate(nil, used.Box) {
				if !p.Value && used.Mode != data.Overwrite {
					for _, box := range n.ledger.record(d).where(p.Box, func(h *ownership) bool { return h.owner == All }) {
						sum := &sliceSum{datum: d}
						sum.task = n.engine.SubmitHostTask(&taskrt.HostTask{Use: useOf(d, box, data.Read), Batch: batch, Then: n.check, Visit: func(host []byte, l *data.Layout) error {
							sum.value.Add(host, l, d)
							return nil
						}})
						n.sums = append(n.sums, sum)
					}
				}
				p.Value = true
			}
		}
		n.summed[d.Serial].Tidy()
	}
}

// compareSlices returns a handle for a step that also waits until the ranks have compared its checksums.
func (n *Node) compareSlices(step *taskrt.Task) *taskrt.Task {
	n.mu.Lock()
	defer n.mu.Unlock()
	sums := n.sums
	if n.sums = nil; len(sums) == 0 || n.skips {
		return step
	}
	var tasks []*taskrt.Task
	for _, sum := range sums {
		tasks = append(tasks, sum.task)
	}
	r := n.startRound("comparing borrowed slices", All, tasks, func() (mine []byte) {
		for _, sum := range sums {
			mine = appendWords(mine, uint64(sum.value))
		}
		return mine
	})
	batch := step.Extend()
	n.engine.SubmitHostTask(&taskrt.HostTask{After: []*taskrt.Task{r.task}, Batch: batch, Then: n.check, Visit: func([]byte, *data.Layout) error {
		for rank, theirs := range r.values {
			for i, sum := range sums {
				if word(theirs, i) != word(r.values[0], i) {
					return n.Fail(disagreef("ranks 0 and %d run different programs: the slice of the %v has other values on each", rank, sum.datum))
				}
			}
		}
		return nil
	}})
	return batch.Seal(nil)
}

// ReturnSlices is called when all of a step has been submitted. It gives every rank what the
// step wrote to borrowed slices, and returns a handle that waits for that too. Ranks that may
// skip steps cannot agree on what to send, so they send nothing.
func (n *Node) ReturnSlices(ctx context.Context, step *taskrt.Task) *taskrt.Task {
	if !n.engine.HasBorrowed() || n.Err() != nil {
		return step
	}
	step = n.compareSlices(step)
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
	return found || l.reducesInto(r.datum)
}

func (l *Ledger) reducesInto(d *data.Datum) bool {
	return slices.ContainsFunc(l.reductions, func(open *reduction) bool { return open.view.Datum == d })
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
