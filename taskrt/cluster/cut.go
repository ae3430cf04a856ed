package cluster

import (
	"slices"
	"sort"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
)

// Cut gives the items of a call to ranks. It is immutable.
type Cut struct {
	Shares []Share
	// Items and Work have an entry for each share.
	Items []region.Box
	Work  []float64
	Axis  int
	// BySpeeds is set unless the cut follows owners.
	BySpeeds bool
}

// Cuttable reports whether a call is worth a try to cut. One that writes a tile is a task.
func Cuttable(b *program.Bound) bool {
	for i, a := range b.Args {
		if a.View != nil && a.View.Tile && b.Kernel.Params[i].Written {
			return false
		}
	}
	return len(b.Axes()) > 0
}

// CutByOwners gives each item to the owner that the user chose for what it writes. It
// returns nil unless those lie in stretches along an axis.
func (l *Ledger) CutByOwners(b *program.Bound) *Cut {
	l.poll(b.Uses(b.Over), changes)
	if !slices.ContainsFunc(l.votes, func(v vote) bool { return v.fixed }) {
		return nil
	}
	// owner returns All for items that write nothing with such an owner.
	owner := func(items region.Box) (rank int, sole bool) {
		l.poll(b.Uses(items), changes)
		if l.votes = slices.DeleteFunc(l.votes, func(v vote) bool { return !v.fixed }); len(l.votes) == 0 {
			return All, true
		}
		return l.votes[0].rank, len(l.votes) == 1
	}
axes:
	for _, axis := range b.Axes() {
		c, rows := &Cut{Axis: axis}, rowsOf(b, axis)
		for from := 0; from < rows.count; {
			n := sort.Search(rows.count-from, func(n int) bool {
				_, sole := owner(rows.items(from, from+n+1))
				return !sole
			})
			if n == 0 {
				continue axes
			}
			rank, _ := owner(rows.items(from, from+n))
			c.add(b, max(rank, 0), rows.items(from, from+n))
			from += n
		}
		if c.separate(b) {
			return c
		}
	}
	return nil
}

// CutByWeights gives each rank a stretch of the items, whose work is in proportion to its
// weight. It returns nil if the regions that they write cannot be told apart.
func CutByWeights(b *program.Bound, weights []float64) *Cut {
	total := 0.0
	for _, w := range weights {
		total += w
	}
	// The first axis that has a row for each rank, and then the others.
	axes := slices.Clone(b.Axes())
	slices.SortStableFunc(axes, func(x, y int) int {
		return min(rowsOf(b, y).count, len(weights)) - min(rowsOf(b, x).count, len(weights))
	})
	for _, axis := range axes {
		c, rows := &Cut{Axis: axis, BySpeeds: true}, rowsOf(b, axis)
		from, upTo := 0, 0.0
		for rank, w := range weights {
			upTo += w
			to := rows.count
			if rank < len(weights)-1 {
				to = from + sort.Search(rows.count-from, func(n int) bool {
					middle := b.WorkOf(rows.items(0, from+n+1)) - b.WorkOf(rows.items(from+n, from+n+1))/2
					return middle > b.Work*upTo/total
				})
			}
			if to > from {
				c.add(b, rank, rows.items(from, to))
			}
			from = to
		}
		if c.separate(b) {
			return c
		}
	}
	return nil
}

// rows are the stretches of an axis that no cut divides.
type rows struct {
	over               region.Box
	axis, group, count int
}

func rowsOf(b *program.Bound, axis int) rows {
	group := max(1, b.Group[axis])
	return rows{b.Over, axis, group, (b.Over.Hi[axis] + group - 1) / group}
}

func (r rows) items(from, to int) region.Box {
	return r.over.With(r.axis, from*r.group, min(to*r.group, r.over.Hi[r.axis]))
}

func (c *Cut) add(b *program.Bound, rank int, items region.Box) {
	c.Shares, c.Items, c.Work = append(c.Shares, Share{rank, b.Uses(items)}), append(c.Items, items), append(c.Work, b.WorkOf(items))
}

// separate reports whether the results of the shares can be put together. Items may be
// independent although boxes cannot show it, but then no box says whose values count.
func (c *Cut) separate(b *program.Bound) bool {
	type touch struct {
		share int
		datum *data.Datum
		data.Region
	}
	var all []touch
	for s, share := range c.Shares {
		for i, u := range share.Uses {
			if u.Mode == data.Reduce && !u.Empty() && !reduces(share.Uses, i) {
				return false
			}
			for _, r := range u.Regions(nil) {
				all = append(all, touch{s, u.View.Datum, r})
			}
		}
	}
	for _, x := range all {
		for i := 0; i < len(all) && x.Mode.Writes(); i++ {
			y := &all[i]
			if x.share == y.share || x.datum != y.datum || x.Mode == data.Reduce && y.Mode == data.Reduce || !x.Box.Overlaps(y.Box) {
				continue
			}
			if y.Mode.Writes() || x.Mode == data.Reduce || b.Kernel.Atomic {
				return false
			}
		}
	}
	return true
}

// RimsFirst returns the items of the i-th share in the order in which to run them. Where its
// neighbours need a halo, the rims come first and by themselves: the halos then travel while
// the interior runs, and a rank may be a round behind before another waits for it.
func (c *Cut) RimsFirst(i int, b *program.Bound) (stretches []region.Box) {
	// An eighth is deeper than any usual halo. The work must repay two more launches.
	const fraction, leastWork = 8, 1e5
	rest, group := c.Items[i], max(1, b.Group[c.Axis])
	lo, hi := rest.Lo[c.Axis], rest.Hi[c.Axis]
	if depth := (hi - lo) / fraction / group * group; depth > 0 && c.Work[i] >= leastWork {
		if c.halo(i, i-1) {
			stretches, lo = append(stretches, rest.With(c.Axis, lo, lo+depth)), lo+depth
		}
		if c.halo(i, i+1) {
			stretches, hi = append(stretches, rest.With(c.Axis, hi-depth, hi)), hi-depth
		}
	}
	return append(stretches, rest.With(c.Axis, lo, hi))
}

// halo reports whether two shares have a little in common. The second may lie past an end
// of the list, and then stands for the share at the other end, if the halos wrap.
func (c *Cut) halo(i, j int) bool {
	other := (j + len(c.Shares)) % len(c.Shares)
	for use := 0; other != i && use < len(c.Shares[i].Uses); use++ {
		u, v := c.Shares[i].Uses[use], c.Shares[other].Uses[use]
		own := Touched(u)
		common := own.Size() - own.Minus(Touched(v)).Size()
		// A halo that wraps stretches its box over the other's.
		wraps := 2*u.Room().Intersect(v.Room()).Size() > min(u.Room().Size(), v.Room().Size())
		if common > 0 && 4*common < own.Size() && (j == other || wraps) {
			return true
		}
	}
	return false
}

// Touched returns the elements that a use reads or writes.
func Touched(u data.Use) (elements region.Set) {
	for _, r := range u.Regions(nil) {
		elements = append(elements, r.Box)
	}
	return elements
}
