package partition

import (
	"slices"
	"sort"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
)

// RankCut gives the items of a call to ranks, in shares. It is immutable.
type RankCut struct {
	// Call has the axis of the cut as its first.
	Call *program.Bound
	// Ranks, Items, Uses and Work have an entry for each share.
	Ranks []int
	Items []region.Box
	Uses  [][]data.Use
	Work  []float64
	// ByWeights is set unless the cut follows owners.
	ByWeights bool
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

// CutByOwners gives each item to the owner that the user chose for what it writes. It returns nil
// unless those lie in stretches along an axis. owners counts such owners of what some uses write,
// and returns one.
func CutByOwners(b *program.Bound, owners func([]data.Use) (rank, count int)) *RankCut {
	if _, count := owners(b.Uses(b.Over)); count == 0 {
		return nil
	}
axes:
	for _, axis := range b.Axes() {
		c, groups := &RankCut{Call: b.Along(axis)}, b.Groups(axis)
		for from := 0; from < groups; {
			n := sort.Search(groups-from, func(n int) bool {
				_, count := owners(b.Uses(b.GroupItems(axis, from, from+n+1)))
				return count > 1
			})
			if n == 0 {
				continue axes
			}
			items := b.GroupItems(axis, from, from+n)
			rank, _ := owners(b.Uses(items))
			c.add(rank, items)
			from += n
		}
		if c.separate() {
			return c
		}
	}
	return nil
}

// CutByWeights gives each rank a stretch of the items, whose work is in proportion to its
// weight. It returns nil if the regions that they write cannot be told apart.
func CutByWeights(b *program.Bound, weights []float64) *RankCut {
	total := 0.0
	for _, w := range weights {
		total += w
	}
	// The first axis that has a group for each rank, and then the others.
	axes := slices.Clone(b.Axes())
	slices.SortStableFunc(axes, func(x, y int) int {
		return min(b.Groups(y), len(weights)) - min(b.Groups(x), len(weights))
	})
	for _, axis := range axes {
		c, groups := &RankCut{Call: b.Along(axis), ByWeights: true}, b.Groups(axis)
		from, upTo := 0, 0.0
		for rank, w := range weights {
			upTo += w
			to := groups
			if rank < len(weights)-1 {
				to = from + sort.Search(groups-from, func(n int) bool {
					middle := b.WorkOf(b.GroupItems(axis, 0, from+n+1)) - b.WorkOf(b.GroupItems(axis, from+n, from+n+1))/2
					return middle > b.Work*upTo/total
				})
			}
			if to > from {
				c.add(rank, b.GroupItems(axis, from, to))
			}
			from = to
		}
		if c.separate() {
			return c
		}
	}
	return nil
}

func (c *RankCut) add(rank int, items region.Box) {
	c.Ranks, c.Items = append(c.Ranks, rank), append(c.Items, items)
	c.Uses, c.Work = append(c.Uses, c.Call.Uses(items)), append(c.Work, c.Call.WorkOf(items))
}

// separate reports whether the results of the shares can be put together. Items may be
// independent although boxes cannot show it, but then no box says whose values count.
func (c *RankCut) separate() bool {
	type touch struct {
		share int
		datum *data.Datum
		data.Region
	}
	var all []touch
	for s, uses := range c.Uses {
		for i, u := range uses {
			if u.Mode == data.Reduce && !u.Empty() && !data.ReducesAcrossRanks(uses, i) {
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
			if y.Mode.Writes() || x.Mode == data.Reduce || c.Call.Kernel.Atomic {
				return false
			}
		}
	}
	return true
}
