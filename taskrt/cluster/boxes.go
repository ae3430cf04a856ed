package cluster

import (
	"cmp"
	"slices"

	"github.com/tandemrt/tandem/internal/region"
)

// This file turns the pieces that must travel into messages. Two ranks agree on the
// elements, but may have cut them into different pieces, so the boxes of the messages
// must follow from the elements alone.

// pendingCopy is a piece that must travel.
type pendingCopy struct {
	link
	box     region.Box
	written uint64
}

// send turns the pending copies into moves.
func (l *Ledger) send(r *record) {
	slices.SortStableFunc(l.pendingCopies, func(a, b pendingCopy) int { return cmp.Or(a.from-b.from, a.to-b.to) })
	for rest := l.pendingCopies; len(rest) > 0; {
		move := Move{Kind: Copy, From: rest[0].from, To: rest[0].to, Datum: r.datum}
		boxes := make([]region.Box, 0, 1)
		for ; len(rest) > 0 && rest[0].link == (link{move.From, move.To}); rest = rest[1:] {
			boxes, move.Version = append(boxes, rest[0].box), max(move.Version, rest[0].written)
		}
		l.add(move, r, canonical(boxes))
	}
	l.pendingCopies = l.pendingCopies[:0]
}

// add makes a move for each message of the boxes.
func (l *Ledger) add(move Move, r *record, boxes []region.Box) {
	var scratch [1]region.Box
	for _, box := range boxes {
		for _, move.Box = range r.cut(scratch[:0], box) {
			l.moves = append(l.moves, move)
		}
	}
}

// maxMessageBytes bounds the buffers on both sides, and lets a relay start before all has come.
const maxMessageBytes = 8 << 20

// cut appends the boxes of the messages that carry one.
func (r *record) cut(dst []region.Box, box region.Box) []region.Box {
	halves := func(d, at int) []region.Box {
		return r.cut(r.cut(dst, box.With(d, box.Lo[d], at)), box.With(d, at, box.Hi[d]))
	}
	for d := 0; d < region.MaxRank && !r.tileGrid.Empty(); d++ {
		step := r.tileGrid.Hi[d] - r.tileGrid.Lo[d]
		shift := step - r.tileGrid.Lo[d]%step
		if first, last := (box.Lo[d]+shift)/step, (box.Hi[d]-1+shift)/step; first < last {
			return halves(d, (first+last+1)/2*step-shift)
		}
	}
	for d := 0; d < region.MaxRank && box.Size()*r.datum.ElemBytes > maxMessageBytes; d++ {
		if box.Hi[d]-box.Lo[d] > 1 {
			return halves(d, (box.Lo[d]+box.Hi[d])/2)
		}
	}
	return append(dst, box)
}

// canonical returns the points of disjoint boxes in boxes that depend on those points alone.
func canonical(boxes []region.Box) []region.Box { return slabs(boxes, 0) }

// slabs is canonical for boxes that are alike before dimension d. It cuts them wherever
// their cross-section changes along d.
func slabs(boxes []region.Box, d int) (all []region.Box) {
	if len(boxes) < 2 {
		return boxes
	}
	if set := region.Set(boxes); set.Hull().Size() == set.Size() {
		return []region.Box{set.Hull()}
	}
	var edges []int
	for _, b := range boxes {
		edges = append(edges, b.Lo[d], b.Hi[d])
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	last := 0 // where the slab before starts in all
	for i, lo := range edges[:len(edges)-1] {
		hi := edges[i+1]
		var section []region.Box
		for _, b := range boxes {
			if b.Lo[d] <= lo && hi <= b.Hi[d] {
				section = append(section, b.With(d, lo, hi))
			}
		}
		section = slabs(section, d+1)
		if slices.EqualFunc(all[last:], section, func(a, b region.Box) bool { return a.With(d, lo, hi) == b }) {
			for j := range section {
				all[last+j].Hi[d] = hi
			}
		} else {
			last, all = len(all), append(all, section...)
		}
	}
	return all
}
