package partition

import (
	"math"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
)

// This file puts first the items beside a cut, between devices or between ranks. Their results
// then travel while the interior runs, and the neighbour does not wait for a whole part.

// Priority returns that of a piece of a call that has the given one.
func (p *Piece) Priority(ofCall int) int {
	if p.Halo && ofCall < math.MaxInt32 {
		return ofCall + 1
	}
	return ofCall
}

// touched returns the elements that a use reads or writes.
func touched(u data.Use) (elements region.Set) {
	for _, r := range u.Regions(nil) {
		elements = append(elements, r.Box)
	}
	return elements
}

// splitHalo returns the first few of some items, or the last, and the others. It reports whether
// only those few share elements with a neighbour's items. The workers are those that run all.
func splitHalo(b *program.Bound, items, neighbour region.Box, last, wraps bool, workers int) (halo, rest region.Box, ok bool) {
	const thinness = 16 // of one worker's share
	axis := b.Axis()
	step, length := max(1, b.Group[axis]), items.Shape()[axis]
	if b.Group[axis] == 0 && axis == b.Rank-1 {
		step = VectorLanes
	}
	depth := max(1, length/(thinness*workers*step)) * step
	if depth >= length {
		return halo, items, false
	}
	cut := items.Lo[axis] + depth
	if last {
		cut = items.Lo[axis] + (length-depth+step-1)/step*step
	}
	halo, rest = items.With(axis, items.Lo[axis], cut), items.With(axis, cut, items.Hi[axis])
	// The neighbour's far half may lie beside the rest, where the range wraps.
	if middle := (neighbour.Lo[axis] + neighbour.Hi[axis]) / 2; last {
		halo, rest, neighbour.Hi[axis] = rest, halo, middle+1
	} else if wraps {
		neighbour.Lo[axis] = middle
	}
	near, far := b.Uses(halo), b.Uses(rest)
	if halo.Empty() || conflict(near, far) {
		return halo, items, false
	}
	for i, u := range b.Uses(neighbour) {
		if theirs := touched(u); u.Mode != data.Reduce && theirs.Overlaps(touched(near[i])) && !theirs.Overlaps(touched(far[i])) {
			return halo, rest, true
		}
	}
	return halo, items, false
}

// markHalos marks those of a part's pieces that touch another part.
func (d *division) markHalos(pieces []Piece, part, all region.Box) {
	axis := d.Call.Axis()
	for i := 0; i < len(pieces) && len(pieces) > 1; i++ {
		lo, hi := pieces[i].Items.Lo[axis], pieces[i].Items.Hi[axis]
		pieces[i].Halo = lo == part.Lo[axis] && (lo > all.Lo[axis] || d.wraps(all)) || hi == part.Hi[axis] && (hi < all.Hi[axis] || d.wraps(all))
	}
}

// wraps reports whether the first of some items lie beside the last.
func (d *division) wraps(items region.Box) bool {
	return items == d.Call.Over && d.wrapping() != wrapping{}
}

// peel makes a piece of the halo at one end of the CPU's items, if they have one, and returns the others.
func (d *division) peel(items, neighbour region.Box, last bool) region.Box {
	workers := d.Devices[cpu].Units
	if seconds, shortest := d.workSeconds(cpu, items); seconds < 4*shortest*float64(workers) {
		return items
	}
	halo, rest, ok := splitHalo(d.Call, items, neighbour, last, d.wraps(d.Call.Over), workers)
	if !ok {
		return items
	}
	if piece := d.add(halo, CPUOnly); d.detail == Lumped && workers > 1 {
		piece.Shared = make([]region.Box, workers) // it holds up only one of those that the worker stands for
	}
	return rest
}

// HalosFirst returns the items of the i-th share of a cut, in the order in which its rank should
// submit them. Beside an accelerator they stay together, as that has a cut of its own to make.
func (m *Machine) HalosFirst(c *RankCut, i int) (stretches []region.Box) {
	const minWork = 1e5 // which repays two more launches
	rest, n := c.Items[i], len(c.Items)
	wraps := (&division{Machine: m, Scale: m.Scale(c.Call)}).wraps(c.Call.Over)
	for _, j := range []int{i - 1, i + 1} {
		if len(m.Devices) > 1 || n == 1 || c.Work[i] < minWork || !wraps && (j < 0 || j == n) {
			continue
		}
		if halo, others, ok := splitHalo(c.Call, rest, c.Items[(j+n)%n], j > i, wraps, 1); ok {
			stretches, rest = append(stretches, halo), others
		}
	}
	return append(stretches, rest)
}
