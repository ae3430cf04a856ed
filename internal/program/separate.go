package program

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/access"
)

// separate finds the dimensions along which the declarations let a call be cut between
// groups.
func (c *Call) separate(group [region.MaxRank]int) (a Analysis) {
	var why string
	cuttable := false
	for axis := range c.Rank {
		if c.Over.Hi[axis] <= max(1, group[axis]) {
			continue
		}
		reason := ""
		for i, d := range c.Declared {
			if reason == "" && d.View != nil && d.operator == nil {
				reason = c.collision(i, group, axis)
			}
		}
		a.Uncut[axis], cuttable, why = reason != "", cuttable || reason == "", cmp.Or(why, reason)
	}
	if !cuttable {
		a.Unsplittable = why
	}
	return a
}

// collision says how the writes through one parameter forbid cuts across an axis, if they do.
func (c *Call) collision(param int, group [region.MaxRank]int, axis int) string {
	d, name := &c.Declared[param], c.Kernel.Params[param].Name
	for _, w := range d.Regions {
		if !w.Mode.Writes() {
			continue
		}
		if access.Collide(w, w, c.Over, group, axis) {
			return c.explainWrites(param, w)
		}
		for j, other := range c.Declared {
			if other.View == nil || other.View.Datum != d.View.Datum {
				continue
			}
			theirs := c.Kernel.Params[j].Name
			if !other.View.Same(d.View) {
				if d.use(c.Over, group).Conflicts(other.use(c.Over, group)) {
					return fmt.Sprintf("%s and %s overlap, and one is written", name, theirs)
				}
				continue
			}
			for _, r := range other.Regions {
				if r == w || !access.Collide(w, r, c.Over, group, axis) {
					continue
				}
				why := fmt.Sprintf("one part may touch what another writes (%s: %s, and %s: %s)", theirs, r.Text, name, w.Text)
				if j != param {
					why += fmt.Sprintf(", since %s and %s are the same array", name, theirs)
				}
				return why
			}
		}
	}
	return ""
}

func (c *Call) explainWrites(param int, w *access.Region) string {
	name := c.Kernel.Params[param].Name
	if w.HasRegion() {
		why := fmt.Sprintf("its parts would write the same element (%s: %s)", name, w.Text)
		if c.Declared[param].View.Rank > 1 && w.IsFlat() && w.Rank() > 1 {
			why += "; if the launch is only rounded up past the data, give an entry for each dimension, as each is clipped"
		}
		return why
	}
	var missing string
	for i, d := range c.Declared {
		if p := c.Kernel.Params[i]; d.View != nil && p.Written && d.operator == nil && !slices.ContainsFunc(d.Regions, func(r *access.Region) bool { return r.HasRegion() }) {
			missing += ", " + p.Name
		}
	}
	return fmt.Sprintf(`any work-item may write all of %s; declare under access what one may touch, as in "%s: write [%s]" or "%[2]s: read" ("tandem check" proposes regions)`,
		missing[min(2, len(missing)):], name, [...]string{"id0", "id0", "id1, id0", "id2, id1, id0"}[min(c.Rank, c.Declared[param].View.Rank)])
}

// order returns the dimensions, first those whose halves need the least memory and can run at once.
func (c *Call) order(use func(param int, items region.Box) data.Use) []int {
	axes, costs := make([]int, c.Rank), [region.MaxRank]float64{}
	for axis := range axes {
		axes[c.Rank-1-axis] = axis
		group := max(1, c.Group[axis])
		cut := c.Over.Hi[axis] / group / 2 * group
		for i, d := range c.Declared {
			if c.Rank == 1 || d.View == nil || d.operator != nil {
				continue
			}
			low, high := use(i, c.Over.With(axis, 0, cut)), use(i, c.Over.With(axis, cut, c.Over.Hi[axis]))
			for _, extent := range []region.Box{low.Extent(), high.Extent()} {
				// By rows, for a cut across them makes each copy many short ones.
				costs[axis] += float64(extent.Shape()[0] * region.Strides(d.View.Datum.Shape)[0] * d.View.Datum.ElemBytes)
			}
			if low.Conflicts(high) {
				costs[axis] = math.Inf(1)
			}
		}
	}
	slices.SortStableFunc(axes, func(a, b int) int { return cmp.Compare(costs[a], costs[b]) })
	return axes
}
