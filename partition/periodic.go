package partition

import (
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/profile"
)

// This file deals with periodic boundaries. The items at one end of the range then touch
// the other end of an array. Little is copied for them, but a buffer is one box, so theirs
// spans the array. Where memory is short, they make tasks of their own.

// wrapping counts the items at each end of a call's axis whose halos wrap.
type wrapping struct{ head, tail int }

func findWrapping(b *program.Bound) (w wrapping) {
	// A halo is at most an eighth of the range, and a row's buffer otherwise differs little from another's.
	const maxFraction, growth = 8, 4
	axis := b.Axis()
	n, rows, group := b.Over.Hi[axis], b.Groups(axis), max(1, b.Group[axis])
	row := func(i int) region.Box { return b.GroupItems(axis, i, i+1) }
	if rows < maxFraction {
		return w
	}
	middle := b.Uses(row(rows / 2))
	wraps := func(i int) bool {
		for use, u := range b.Uses(row(i)) {
			if room := u.Extent().Size(); room > growth*middle[use].Extent().Size() && room > growth*touched(u).Size() {
				return true
			}
		}
		return false
	}
	depth := func(at func(depth int) int) int {
		for d := 0; d <= rows/maxFraction; d = max(1, 2*d) {
			if !wraps(at(d)) {
				return d
			}
		}
		return 0
	}
	w.head = depth(func(d int) int { return d }) * group
	w.tail = max(0, n-(rows-depth(func(d int) int { return rows - 1 - d }))*group)
	return w
}

func (d *division) wrapping() wrapping {
	if len(d.Call.Axes()) == 0 || d.Call.Rows != nil {
		return wrapping{}
	}
	return d.Cache.wrappings.Of(profile.KeyOf(d.Call), func() wrapping { return findWrapping(d.Call) })
}

// separateEnds returns those of some items whose halos wrap, and the others.
func (d *division) separateEnds(items region.Box) (ends []region.Box, rest region.Box) {
	w, axis := d.wrapping(), d.Call.Axis()
	lo, hi := items.Lo[axis], items.Hi[axis]
	from, to := max(lo, w.head), min(hi, d.Call.Over.Hi[axis]-w.tail)
	if from >= to {
		return []region.Box{items}, region.Box{}
	}
	for _, end := range []region.Box{items.With(axis, lo, from), items.With(axis, to, hi)} {
		if !end.Empty() {
			ends = append(ends, end)
		}
	}
	return ends, items.With(axis, from, to)
}

// endsOnCPU gives the CPU the ends of an accelerator's part, if that has too little memory
// for them, and returns the rest.
func (d *division) endsOnCPU(p part) region.Box {
	sets := int64(2) // the next call may read what this one writes, and need as much for that
	if p.items == d.Call.Over {
		sets = 1
	}
	if !d.able.Has(cpu) || d.fits(p.device, d.Call.Uses(p.items), sets) {
		return p.items
	}
	ends, rest := d.separateEnds(p.items)
	for _, end := range ends {
		d.add(end, CPUOnly).Halo = true
	}
	return rest
}
