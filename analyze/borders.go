package analyze

import (
	"math"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// This file puts first the items beside a cut, so that a device which needs them does not
// wait for all of the other's part.

// Urgency returns the priority of a piece of a call that has the given one.
func (p *Piece) Urgency(priority int) int {
	if p.Border && priority < math.MaxInt32 {
		return priority + 1
	}
	return priority
}

// markBorders marks those of a part's pieces that touch another part.
func (d *division) markBorders(pieces []Piece, part, all region.Box) {
	axis := d.call.Axis()
	for i := 0; i < len(pieces) && len(pieces) > 1; i++ {
		lo, hi := pieces[i].Items.Lo[axis], pieces[i].Items.Hi[axis]
		pieces[i].Border = lo == part.Lo[axis] && (lo > all.Lo[axis] || d.wraps(all)) || hi == part.Hi[axis] && (hi < all.Hi[axis] || d.wraps(all))
	}
}

// wraps reports whether the first of some items lie beside the last.
func (d *division) wraps(items region.Box) bool {
	return items == d.call.Over && d.wrapping() != wrapping{}
}

// peel makes a piece of the CPU's first few items, or of its last, if only they share
// elements with the neighbour's. It returns the others.
func (d *division) peel(items, neighbour region.Box, last bool) region.Box {
	const thinness = 16 // of one worker's share
	b, workers := d.call, d.Devices[cpu].Units
	axis := b.Axis()
	step := max(1, b.Group[axis])
	if b.Group[axis] == 0 && axis == b.Rank-1 {
		step = lanes
	}
	length := items.Shape()[axis]
	depth := max(1, length/(thinness*workers*step)) * step
	if seconds, shortest := d.workSeconds(cpu, items); depth >= length || seconds < 4*shortest*float64(workers) {
		return items
	}
	cut := items.Lo[axis] + depth
	if last {
		cut = items.Lo[axis] + (length-depth+step-1)/step*step
	}
	border, rest := items.With(axis, items.Lo[axis], cut), items.With(axis, cut, items.Hi[axis])
	// Where the range wraps, the neighbour's far half may lie beside the rest.
	if middle := (neighbour.Lo[axis] + neighbour.Hi[axis]) / 2; last {
		border, rest, neighbour.Hi[axis] = rest, border, middle+1
	} else if d.wraps(b.Over) {
		neighbour.Lo[axis] = middle
	}
	theirs, near, far := b.Uses(neighbour), b.Uses(border), b.Uses(rest)
	if conflict(near, far) {
		return items
	}
	for i, u := range theirs {
		if touched := cluster.Touched(u); u.Mode != data.Reduce && touched.Overlaps(cluster.Touched(near[i])) && !touched.Overlaps(cluster.Touched(far[i])) {
			piece := Piece{Items: border, Uses: near, Allowed: CPUOnly}
			if d.detail == lumped && workers > 1 {
				piece.Shared = make([]region.Box, workers) // it holds up only one of those that the worker stands for
			}
			d.pieces = append(d.pieces, piece)
			return rest
		}
	}
	return items
}
