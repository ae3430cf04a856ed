package program

import (
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
)

// Groups counts the work-groups along an axis of the range. No cut divides one.
func (b *Bound) Groups(axis int) int {
	size := max(1, b.Group[axis])
	return (b.Over.Hi[axis] + size - 1) / size
}

// GroupItems returns the items of the groups [from, to) along an axis.
func (b *Bound) GroupItems(axis, from, to int) region.Box {
	size, n := max(1, b.Group[axis]), b.Over.Hi[axis]
	return b.Over.With(axis, min(from*size, n), min(to*size, n))
}

// BindAlong is Bind, with the dimension that the settings want cut as the first axis.
func (c *Call) BindAlong(serial bool, s Settings) (*Bound, error) {
	b := c.Bind(serial)
	if s.Placement == nil || s.Along == 0 || !b.Splittable() || b.Kernel.Builtin && s.Along > b.Rank {
		return b, nil
	}
	if axis := s.Along - 1; axis >= b.Rank || b.Uncut[axis] {
		return nil, invalid.Errorf("%s cannot be cut along dimension %d, but only along %v", b.Kernel.Name, axis, b.Axes())
	}
	return b.Along(s.Along - 1), nil
}
