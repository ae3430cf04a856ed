package launch

import (
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/devices"
)

// ForeignRule lays out the launches of a foreign program, whose first index is the fastest.
type ForeignRule struct {
	rule    Rule
	program *devices.Program
	// anyGroupFits is set if the private arrays fit whatever work-group the vendor's driver picks.
	anyGroupFits bool
}

// Limits are what a device allows a work-group of some kernel.
type Limits struct {
	Sides      Shape
	Items      int
	LocalBytes int // beside what the source declares
}

// cpuGroup spreads what a CPU driver spends on each group, and still gives a few thousand
// costly items to several cores.
const cpuGroup = 256

// NewForeignRule returns an error that wraps devices.ErrUnsupported if the program's
// work-groups are beyond the limits.
func NewForeignRule(p *devices.Program, kind devices.Kind, limits Limits) (ForeignRule, error) {
	r := ForeignRule{rule: NewRule(kind, limits.Sides, p.Rank, limits.Items), program: p}
	if p.LocalBytes > limits.LocalBytes {
		return r, fmt.Errorf("%w: a work-group asks for %d bytes of local memory, but the device has %d left for it", devices.ErrUnsupported, p.LocalBytes, limits.LocalBytes)
	}
	group := Shape(p.Foreign.Group)
	if group == (Shape{}) {
		if kind != devices.GPU && min(limits.Sides[0], limits.Items) >= cpuGroup {
			r.rule.preferred = Shape{cpuGroup, 1, 1}
		}
		largest := r.rule
		largest.preferred = Shape{limits.Items, 1, 1}
		r.anyGroupFits = largest.fitsPrivate(p) == nil
		err := r.rule.shrinkForPrivate(p)
		return r, err
	}
	if group.Exceeds(limits.Sides) || group.Items() > limits.Items {
		return r, fmt.Errorf("%w: a work-group of shape %v is too large: the device allows this kernel %d items, and sides of %v; make the group smaller",
			devices.ErrUnsupported, group[:p.Rank], limits.Items, limits.Sides[:p.Rank])
	}
	r.rule.preferred, r.rule.tile = group, group
	return r, r.rule.fitsPrivate(p)
}

// Preferred returns the work-group of a large range.
func (r ForeignRule) Preferred() Shape { return r.rule.preferred }

// ForeignGrid is one launch, and its place in the call.
type ForeignGrid struct {
	// Groups and Group are zero if the choice is left to the vendor's driver.
	Groups, Group Shape
	// These are the leading arguments of devices.Foreign.
	First, FirstGroup, Size, AllGroups, Count Shape
}

// Grids returns the launches that cover a launch's range: one, unless it is huge.
func (r ForeignRule) Grids(l *devices.Launch) ([]ForeignGrid, error) {
	p, rank := r.program, r.program.Rank
	if err := Check(p, l); err != nil {
		return nil, err
	}
	for d, n := range p.Foreign.Group {
		if n > 0 && (l.Range.Lo[d]%n != 0 || l.Range.Hi[d]%n != 0) {
			return nil, fmt.Errorf("the items %v are not whole work-groups of %v", l.Range, p.Foreign.Group[:rank])
		}
	}
	reversed := func(b devices.Box) devices.Box {
		slices.Reverse(b.Lo[:rank])
		slices.Reverse(b.Hi[:rank])
		return b
	}
	if p.Foreign.Verbatim && p.Foreign.Group == [3]int{} {
		size := l.Range.Shape()
		if r.anyGroupFits {
			return []ForeignGrid{{Count: size}}, nil
		}
		// The kernel has no guard, so the group must divide the range: size&-size is the largest power of two that does.
		return []ForeignGrid{placeGrid(l, l.Range, Shape{min(r.rule.preferred[0], size[0]&-size[0]), 1, 1})}, nil
	}
	if p.Foreign.OneGrid || p.Foreign.Verbatim {
		return []ForeignGrid{placeGrid(l, l.Range, r.rule.groupFor(reversed(l.Range)))}, nil
	}
	var grids []ForeignGrid
	for _, g := range r.rule.Grids(reversed(l.Range)) {
		grids = append(grids, placeGrid(l, reversed(g.Items), g.Group))
	}
	return grids, nil
}

func placeGrid(l *devices.Launch, items devices.Box, group Shape) ForeignGrid {
	g := ForeignGrid{Group: group, First: items.Lo, Size: l.Foreign.Whole, Count: items.Shape()}
	for d, n := range group {
		g.Groups[d], g.FirstGroup[d], g.AllGroups[d] = (g.Count[d]+n-1)/n, g.First[d]/n, g.Size[d]/n
	}
	return g
}
