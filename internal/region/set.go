package region

import "slices"

// Set is a union of disjoint, non-empty boxes. Its methods leave the receiver
// as it is.
type Set []Box

// SetOf returns the set of the points of b.
func SetOf(b Box) Set {
	if b.Empty() {
		return nil
	}
	return Set{b}
}

// Add returns the union of s and b. Boxes that together form a box are joined.
func (s Set) Add(b Box) Set {
	if b.Empty() {
		return s
	}
	kept := make(Set, 0, len(s)+1)
	for _, c := range s {
		if c.Contains(b) {
			return s
		}
		if !b.Contains(c) {
			kept = append(kept, c)
		}
	}
	for _, rest := range (Set{b}).Minus(kept) {
		kept = kept.join(rest)
	}
	return kept
}

// AddDisjoint is Add for a box that overlaps nothing in s, and may reuse the storage of s. It
// takes constant time, since it tries to join b only with the boxes that were added last.
func (s Set) AddDisjoint(b Box) Set {
	const window = 32
	if b.Empty() {
		return s
	}
	older := max(0, len(s)-window)
	return append(s[:older], s[older:].join(b)...)
}

// join adds b, which overlaps nothing in s, and reuses the storage of s.
func (s Set) join(b Box) Set {
	for i, c := range s {
		if hull := b.Hull(c); hull.Size() == b.Size()+c.Size() {
			return slices.Delete(s, i, i+1).join(hull)
		}
	}
	return append(s, b)
}

// Union returns the points in s or in t.
func (s Set) Union(t Set) Set {
	for _, b := range t {
		s = s.Add(b)
	}
	return s
}

// Minus returns the points in s but not in t.
func (s Set) Minus(t Set) Set {
	const maxPairwise = 256 // comparing each box with each other takes quadratic time
	if len(t) > maxPairwise {
		return s.minusByMap(t)
	}
	for _, c := range t {
		var rest Set
		for _, b := range s {
			rest = b.Minus(rest, c)
		}
		s = rest
	}
	return s
}

func (s Set) minusByMap(t Set) (rest Set) {
	hull := s.Hull()
	removed := NewValueMap[bool](hull)
	for _, c := range t {
		for _, p := range removed.Isolate(nil, c.Intersect(hull)) {
			p.Value = true
		}
	}
	for _, b := range s {
		removed.Visit(b, func(p *Piece[bool]) {
			if !p.Value {
				rest = rest.AddDisjoint(p.Box.Intersect(b))
			}
		})
	}
	return rest
}

// Overlaps reports whether s and t share a point.
func (s Set) Overlaps(t Set) bool {
	for _, b := range s {
		if slices.ContainsFunc(t, b.Overlaps) {
			return true
		}
	}
	return false
}

// Hull returns the smallest box that contains s.
func (s Set) Hull() Box {
	var hull Box
	for _, b := range s {
		hull = hull.Hull(b)
	}
	return hull
}

// Size returns the number of points.
func (s Set) Size() int {
	n := 0
	for _, b := range s {
		n += b.Size()
	}
	return n
}

// Flat returns the points of a padded shape whose row-major positions lie in
// [from, to).
func Flat(shape [MaxRank]int, from, to int) Set {
	var s Set
	stride := Strides(shape)
	for from < to {
		// Take the longest run of whole slabs, rows or elements that starts here.
		d := 0
		for from%stride[d] != 0 || to-from < stride[d] {
			d++
		}
		b := Whole(shape)
		for e := range d + 1 {
			at := from / stride[e] % shape[e]
			b = b.With(e, at, at+1)
		}
		b.Hi[d] = min(shape[d], b.Lo[d]+(to-from)/stride[d])
		s = append(s, b)
		from += b.Size()
	}
	return s
}

// SetFrom returns the union of boxes of another type, such as the drivers'.
func SetFrom[B ~struct{ Lo, Hi [MaxRank]int }](boxes []B) (s Set) {
	for _, b := range boxes {
		s = s.Add(Box(b))
	}
	return s
}
