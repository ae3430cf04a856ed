package data

import (
	"slices"

	"github.com/tandemrt/tandem/internal/region"
)

// This file tracks which data survives a failed launch or a lost device.

// UpdatedInPlace returns views of the elements that the uses update in place. A failed task
// can be rerun only if their old values still exist.
func UpdatedInPlace(uses []Use) (updated []*View) {
	eachUpdated(uses, func(use int, box region.Box) { updated = append(updated, uses[use].View.Datum.part(box)) })
	return updated
}

func (d *Datum) part(box region.Box) *View {
	whole := d.whole()
	return new(whole.Slice(cutsOf(box)))
}

func eachUpdated(uses []Use, f func(use int, box region.Box)) {
	var scratch [1]Region
	for i, u := range uses {
		for _, r := range u.Regions(scratch[:]) {
			if r.Mode != Read && (r.Mode != Overwrite || readElsewhere(uses, i)) {
				f(i, r.Box)
			}
		}
	}
}

// PriorReplica is a block in another memory that was valid when a task began to update
// elements in place. It keeps their old values until the task ends.
type PriorReplica struct {
	*Block
	Part region.Box
}

// Use returns the use with which to make the block the valid copy again.
func (f PriorReplica) Use() Use { return Use{View: f.Datum.part(f.Part), Mode: Overwrite} }

// PinPriorReplicas must be called between a task's Fetch and Claim. It pins other replicas of all that
// the task updates in place until Unpin, or returns nil if some element has none.
func (dir *Directory) PinPriorReplicas(uses []Use, blocks []*Block) (replicas []PriorReplica) {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	all := true
	eachUpdated(uses, func(use int, box region.Box) {
		b := blocks[use]
		if all = all && b != nil; !all {
			return
		}
		b.of.pieces.Visit(box, func(p *region.Piece[holders]) {
			// Under memory pressure the host must remain free to evict.
			at := slices.IndexFunc(p.Value.valid, func(other *Block) bool { return other != b && (!other.paged() || dir.AllFit()) })
			if all = all && at >= 0; all {
				replicas = append(replicas, PriorReplica{p.Value.valid[at], p.Box.Intersect(box)})
			}
		})
	})
	if !all {
		return nil
	}
	for _, f := range replicas {
		f.users++
	}
	return replicas
}

// Unpin releases the result of PinPriorReplicas.
func (dir *Directory) Unpin(replicas []PriorReplica) {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	for _, f := range replicas {
		f.users--
		dir.collect(f.Block)
	}
}

// readElsewhere reports whether another of the uses may read what one writes.
func readElsewhere(uses []Use, i int) bool {
	for j, other := range uses {
		if j != i && other.Conflicts(uses[i]) && other.NeedsOldValues() {
			return true
		}
	}
	return false
}

// MarkLost stops using a lost memory as a source. It remains the holder of its sole
// copies, so that reading those fails instead of giving stale values.
func (dir *Directory) MarkLost(at int) {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	for b := range dir.memories[at].victims(true) {
		b.of.pieces.Visit(b.Box, func(p *region.Piece[holders]) {
			if h := &p.Value; h.here != 1<<at && slices.Contains(h.valid, b) {
				h.setValid(without(h.valid, b))
				b.valid -= p.Box.Size()
			}
		})
		dir.collect(b)
	}
}
