package launch

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/tandemrt/tandem/devices"
)

// Shape holds a length for each dimension of a launch. Dimension 0 is the fastest,
// which is a range's last.
type Shape [3]int

// Items returns the product of the lengths.
func (s Shape) Items() int { return s[0] * s[1] * s[2] }

// Times returns the product of two shapes in each dimension.
func (s Shape) Times(t Shape) Shape { return Shape{s[0] * t[0], s[1] * t[1], s[2] * t[2]} }

// Exceeds reports whether any length is above its limit.
func (s Shape) Exceeds(limits Shape) bool {
	return s[0] > limits[0] || s[1] > limits[1] || s[2] > limits[2]
}

// ShapeOf returns the lengths of a range of the given rank.
func ShapeOf(b devices.Box, rank int) Shape {
	s := Shape{1, 1, 1}
	for d := range rank {
		s[rank-1-d] = b.Hi[d] - b.Lo[d]
	}
	return s
}

// Rule chooses a kernel's work-groups. They have a fixed number of items
// and few shapes, because a driver may compile anew for each.
type Rule struct {
	rank      int
	preferred Shape // of powers of two
	maxSides  Shape
	limit     int
	// onStack is set for a device that keeps the arrays of a whole group on the stack of one thread.
	onStack bool
	// tile is not zero if every group must be the preferred one. It is what one covers.
	tile Shape
}

// Preferred returns the work-group of a large range.
func (r Rule) Preferred() Shape { return r.preferred }

// NewRule returns the rule for a kernel whose groups may have limit items.
func NewRule(kind devices.Kind, maxSides Shape, rank, limit int) Rule {
	// A GPU wants several warps, along memory but also sharing rows of a stencil.
	// A CPU runs a group as a loop, of which only the innermost is vectorised.
	preferred := [...]Shape{{1, 1, 1}, {256, 1, 1}, {64, 4, 1}, {32, 4, 2}}[rank]
	if kind != devices.GPU && rank > 0 {
		preferred = Shape{64, 1, 1}
	}
	for d := 2; d >= 0; d-- {
		for preferred[d] > 1 && (preferred[d] > maxSides[d] || preferred.Items() > limit) {
			preferred[d] /= 2
		}
	}
	return Rule{rank: rank, preferred: preferred, maxSides: maxSides, limit: limit, onStack: kind == devices.CPU}
}

// For returns the rule that honours what a program requires of its work-groups, on
// a device with so much local memory. Its error wraps devices.ErrUnsupported.
func (r Rule) For(p *devices.Program, localBytes int) (Rule, error) {
	if p.LocalBytes > localBytes {
		return r, fmt.Errorf("%w: a work-group needs %d bytes of local memory, but the device has %d; make its arrays smaller",
			devices.ErrUnsupported, p.LocalBytes, localBytes)
	}
	if p.Group == [3]int{} {
		err := r.shrinkForPrivate(p)
		return r, err
	}
	r.preferred, r.tile = ShapeOf(devices.Box{Hi: p.Group}, r.rank), ShapeOf(devices.Box{Hi: p.Tile}, r.rank)
	if r.preferred.Exceeds(r.maxSides) || r.preferred.Items() > r.limit {
		sides := slices.Clone(r.maxSides[:r.rank])
		slices.Reverse(sides)
		return r, fmt.Errorf("%w: a work-group of shape %v is too large: the device allows this kernel %d items, and sides of %v; make the group smaller",
			devices.ErrUnsupported, p.Group[:r.rank], r.limit, sides)
	}
	return r, r.fitsPrivate(p)
}

// maxPrivateBytes is what a thread of a GPU may declare: NVIDIA's 512 KiB, less some for spilled registers.
const maxPrivateBytes = 496 << 10

// shrinkForPrivate halves the work-group until the arrays of its items fit.
func (r *Rule) shrinkForPrivate(p *devices.Program) error {
	for r.onStack && r.preferred[0] > 1 && r.fitsPrivate(p) != nil {
		r.preferred[0] /= 2
	}
	return r.fitsPrivate(p)
}

// fitsPrivate returns an error if the arrays of the work-items would overflow a stack, which no driver checks.
func (r Rule) fitsPrivate(p *devices.Program) error {
	room := maxPrivateBytes
	if r.onStack {
		room = threadStackBytes() / 4 * 3 / r.preferred.Items()
	}
	if p.PrivateBytes <= room {
		return nil
	}
	remedy := "leave the kernel to the CPU and a C compiler"
	if p.Foreign != nil {
		remedy = "pass them as arguments"
	}
	if r.onStack && r.preferred.Items() > 1 {
		remedy = fmt.Sprintf("use work-groups of fewer than %d items", r.preferred.Items())
	}
	return fmt.Errorf("%w: the arrays of a work-item take %d bytes, but the device has %d for each; make them smaller, or %s",
		devices.ErrUnsupported, p.PrivateBytes, room, remedy)
}

// Grids returns the launches that cover a range: one, unless it is huge. They
// all have the same Group.
func (r Rule) Grids(b devices.Box) []Grid {
	group := r.groupFor(b)
	return r.appendGrids(nil, b, group, cmp.Or(r.tile, group))
}

func (r Rule) groupFor(b devices.Box) Shape {
	if r.tile != (Shape{}) {
		return r.preferred
	}
	return r.Group(ShapeOf(b, r.rank))
}

// Group returns the work-group for a range. A side that is longer than the range
// would be mostly idle, so it gives its items to the dimensions that have room.
func (r Rule) Group(size Shape) Shape {
	group := Shape{1, 1, 1}
	for d := range r.rank {
		group[d] = min(r.preferred[d], 1<<bits.Len(uint(size[d]-1)))
	}
	grow := func(d, until int) {
		for group[d] < until && group.Items() < r.preferred.Items() && 2*group[d] <= r.maxSides[d] {
			group[d] *= 2
		}
	}
	for d := range r.rank {
		grow(d, size[d])
	}
	// A small range still gets a full group, lest each size be a new shape.
	grow(max(r.rank-1, 0), r.preferred.Items())
	return group
}

const (
	// maxItems keeps a launch within the 32 bits in which drivers count.
	maxItems = 1 << 30
	// maxOuterGroups is NVIDIA's limit in all dimensions but the fastest.
	maxOuterGroups = 65535
)

// Grid is one launch: so many groups of one shape, of whose items some do work.
type Grid struct {
	Items         devices.Box
	Groups, Group Shape
}

func (r Rule) appendGrids(grids []Grid, b devices.Box, group, tile Shape) []Grid {
	groups := ShapeOf(b, r.rank)
	for d := range groups {
		groups[d] = (groups[d] + tile[d] - 1) / tile[d]
	}
	tooMany := groups.Items() > maxItems/group.Items()
	for d := r.rank - 1; d >= 0; d-- {
		if tooMany && groups[d] > 1 || d > 0 && groups[d] > maxOuterGroups {
			index := r.rank - 1 - d
			cut := b.Lo[index] + groups[d]/2*tile[d]
			grids = r.appendGrids(grids, b.With(index, b.Lo[index], cut), group, tile)
			return r.appendGrids(grids, b.With(index, cut, b.Hi[index]), group, tile)
		}
	}
	return append(grids, Grid{b, groups, group})
}
