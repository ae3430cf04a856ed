package check

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
)

type point = [region.MaxRank]int

// grid is a call's range, in the cells that no cut divides: its groups, or else its items.
type grid struct {
	over        region.Box
	cell, count point
}

func gridOf(b *program.Bound) grid {
	g := grid{over: b.Over}
	for d, n := range b.Over.Hi {
		if g.cell[d] = max(1, b.Group[d]); b.Program.Foreign != nil && b.Program.Foreign.OneGrid {
			g.cell[d] = n
		}
		g.count[d] = (n + g.cell[d] - 1) / g.cell[d]
	}
	return g
}

func (g grid) at(p point) (b region.Box) {
	for d, n := range g.cell {
		b = b.With(d, p[d]*n, (p[d]+1)*n)
	}
	return b.Intersect(g.over)
}

// inner returns a cell that is away from the edges, of which the far ones may lie past the data.
func (g grid) inner() point { return point{g.count[0] / 3, g.count[1] / 3, g.count[2] / 3} }

// All cells are tried if there are few. Otherwise some are, and slabs, which cover all items.
const fewCells, randomCells, slabCount = 48, 6, 7

// cells returns single cells, which show a region that is a little too small: an inner
// one, its neighbours, two corners, and others at random.
func (g grid) cells(seed uint64) (cells []region.Box) {
	add := func(p point) {
		if b := g.at(p); !b.Empty() && !slices.Contains(cells, b) {
			cells = append(cells, b)
		}
	}
	for d := range g.count {
		for step := range 3 {
			p := g.inner()
			p[d] += step
			add(p)
		}
	}
	add(point{})
	add(point{g.count[0] - 1, g.count[1] - 1, g.count[2] - 1})
	if all := region.Whole(g.count); all.Size() <= fewCells {
		eachPoint(all, add)
	}
	r := rand.New(rand.NewPCG(seed, 0))
	for range randomCells {
		add(point{r.IntN(g.count[0]), r.IntN(g.count[1]), r.IntN(g.count[2])})
	}
	return cells
}

// slabs cuts the range across an axis.
func (g grid) slabs(axis, count int) (slabs []region.Box) {
	count = min(count, g.count[axis])
	for i := range count {
		slabs = append(slabs, g.over.With(axis, g.count[axis]*i/count*g.cell[axis], g.count[axis]*(i+1)/count*g.cell[axis]).Intersect(g.over))
	}
	return slabs
}

// families returns lists of parts. Those of one list are disjoint.
func (g grid) families(seed uint64) [][]region.Box {
	families := [][]region.Box{g.cells(seed)}
	for axis, n := range g.count {
		if n > 1 && region.Whole(g.count).Size() > fewCells {
			families = append(families, g.slabs(axis, slabCount))
		}
	}
	return families
}

func eachPoint(b region.Box, f func(point)) {
	for i := b.Lo[0]; i < b.Hi[0]; i++ {
		for j := b.Lo[1]; j < b.Hi[1]; j++ {
			for k := b.Lo[2]; k < b.Hi[2]; k++ {
				f(point{i, j, k})
			}
		}
	}
}

func describeItems(b region.Box, rank int) string {
	switch {
	case rank == 0:
		return "the kernel"
	case b.Size() == 1:
		return "work-item " + formatIndex(b.Lo[:rank])
	}
	return fmt.Sprint("the part with the work-items ", b.Format(rank))
}
