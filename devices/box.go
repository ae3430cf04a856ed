package devices

import "github.com/tandemrt/tandem/internal/region"

// Box is a range of work-items or of elements: those with Lo[d] <= index d < Hi[d]. The
// dimensions that a kernel does not have are [0, 1). Generated Go loops use its methods.
type Box struct{ Lo, Hi [3]int }

// Empty reports whether b holds nothing.
func (b Box) Empty() bool { return region.Box(b).Empty() }

// Shape returns the length of each side.
func (b Box) Shape() [3]int { return region.Box(b).Shape() }

// Size returns the number of points.
func (b Box) Size() int { return region.Box(b).Size() }

// Intersect returns what b and c have in common.
func (b Box) Intersect(c Box) Box { return Box(region.Box(b).Intersect(region.Box(c))) }

// String implements fmt.Stringer.
func (b Box) String() string { return region.Box(b).String() }

// With returns b with dimension d set to [lo, hi).
func (b Box) With(d, lo, hi int) Box {
	b.Lo[d], b.Hi[d] = lo, hi
	return b
}
