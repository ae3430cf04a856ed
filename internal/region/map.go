package region

import "slices"

// Piece is a box of a Map whose points all have one value. A caller may keep a
// *Piece: it stands for the same points for as long as its Box is unchanged.
type Piece[T any] struct {
	Box   Box
	Value T
}

// Map gives a value to every point of a box. It is not safe for concurrent use.
//
// Each dimension is a sorted list of spans with no gap or overlap, and each
// span holds the list of the next dimension. A lookup is thus three binary
// searches, and the tiles of a regular grid are one piece each. A long list is
// divided into groups, so that a cut moves only the spans of one group.
type Map[T any] struct {
	root   []span[T]
	pieces int
	limit  int // the number of pieces at which Tidy next merges
	clone  func(T) T
	alike  func(a, b *T) bool
}

type span[T any] struct {
	lo, hi int
	inner  []span[T] // in all dimensions but the last
	piece  *Piece[T] // in the last
	group  bool      // inner holds spans of the same dimension. A list has only groups, or none
}

// next returns the dimension of the inner spans, given that of s.
func (s *span[T]) next(d int) int {
	if s.group {
		return d
	}
	return d + 1
}

// maxSpans bounds a list that is cut. Moving that many takes about as long as a lookup.
const maxSpans = 128

// grouped divides spans into groups that have room to grow.
func grouped[T any](spans []span[T]) (groups []span[T]) {
	for part := range slices.Chunk(spans, maxSpans/2) {
		groups = append(groups, span[T]{lo: part[0].lo, hi: part[len(part)-1].hi, inner: part, group: true})
	}
	return groups
}

// minLimit keeps small maps from ever paying for a merge.
const minLimit = 64

// NewMap returns a map in which all of whole has one value. clone copies a
// value when its piece is cut. alike tells whether two neighbours may become
// one piece, and may first drop from them what no longer matters.
func NewMap[T any](whole Box, value T, clone func(T) T, alike func(a, b *T) bool) *Map[T] {
	m := &Map[T]{limit: minLimit, clone: clone, alike: alike}
	if whole.Empty() {
		return m
	}
	m.root = []span[T]{{lo: whole.Lo[MaxRank-1], hi: whole.Hi[MaxRank-1], piece: &Piece[T]{whole, value}}}
	for d := MaxRank - 2; d >= 0; d-- {
		m.root = []span[T]{{lo: whole.Lo[d], hi: whole.Hi[d], inner: m.root}}
	}
	m.pieces = 1
	return m
}

// NewValueMap returns a map of plain values, which start at zero.
func NewValueMap[T comparable](whole Box) *Map[T] {
	var zero T
	return NewMap(whole, zero, func(x T) T { return x }, func(a, b *T) bool { return *a == *b })
}

// Len returns the number of pieces.
func (m *Map[T]) Len() int { return m.pieces }

// Isolate cuts pieces so that none straddles the edge of b, and appends those
// inside b to dst.
func (m *Map[T]) Isolate(dst []*Piece[T], b Box) []*Piece[T] {
	if b.Empty() {
		return dst
	}
	return m.isolate(dst, &m.root, 0, &b)
}

func (m *Map[T]) isolate(dst []*Piece[T], spans *[]span[T], d int, b *Box) []*Piece[T] {
	if len(*spans) > maxSpans && !(*spans)[0].group {
		*spans = grouped(*spans)
	}
	if (*spans)[0].group {
		for i := firstEndingAfter(*spans, b.Lo[d]); i < len(*spans) && (*spans)[i].lo < b.Hi[d]; i++ {
			if inner := (*spans)[i].inner; len(inner) > maxSpans {
				*spans = slices.Replace(*spans, i, i+1, grouped(inner)...)
			}
			dst = m.isolate(dst, &(*spans)[i].inner, d, b)
		}
		return dst
	}
	from, to := m.cut(spans, d, b.Lo[d]), m.cut(spans, d, b.Hi[d])
	for i := from; i < to; i++ {
		if s := &(*spans)[i]; s.piece != nil {
			dst = append(dst, s.piece)
		} else {
			dst = m.isolate(dst, &s.inner, d+1, b)
		}
	}
	return dst
}

// cut makes at a boundary between spans, and returns the index of the span
// that starts there.
func (m *Map[T]) cut(spans *[]span[T], d, at int) int {
	i := firstEndingAfter(*spans, at)
	if i == len(*spans) || (*spans)[i].lo >= at {
		return i
	}
	upper := m.splitOff(&(*spans)[i], d, at)
	(*spans)[i].hi, upper.lo = at, at
	*spans = slices.Insert(*spans, i+1, upper)
	return i + 1
}

// splitOff shrinks the pieces under s to their part below at in dimension d,
// and returns a copy of s that holds the rest.
func (m *Map[T]) splitOff(s *span[T], d, at int) span[T] {
	upper := span[T]{lo: s.lo, hi: s.hi, group: s.group}
	if p := s.piece; p != nil {
		upper.piece = &Piece[T]{p.Box, m.clone(p.Value)}
		p.Box.Hi[d], upper.piece.Box.Lo[d] = at, at
		m.pieces++
		return upper
	}
	upper.inner = make([]span[T], len(s.inner))
	for i := range s.inner {
		upper.inner[i] = m.splitOff(&s.inner[i], d, at)
	}
	return upper
}

func firstEndingAfter[T any](spans []span[T], at int) int {
	// sort.Search takes twice as long, and this is on the path of every task.
	from, to := 0, len(spans)
	for from < to {
		if middle := int(uint(from+to) / 2); spans[middle].hi > at {
			to = middle
		} else {
			from = middle + 1
		}
	}
	return from
}

// At returns the piece that holds a point of the map.
func (m *Map[T]) At(point [MaxRank]int) *Piece[T] {
	for spans, d := m.root, 0; ; {
		s := &spans[firstEndingAfter(spans, point[d])]
		if s.piece != nil {
			return s.piece
		}
		spans, d = s.inner, s.next(d)
	}
}

// Visit calls f for each piece that overlaps b. It cuts nothing.
func (m *Map[T]) Visit(b Box, f func(*Piece[T])) {
	if !b.Empty() {
		visit(m.root, 0, &b, f)
	}
}

func visit[T any](spans []span[T], d int, b *Box, f func(*Piece[T])) {
	for i := firstEndingAfter(spans, b.Lo[d]); i < len(spans) && spans[i].lo < b.Hi[d]; i++ {
		if s := &spans[i]; s.piece != nil {
			f(s.piece)
		} else {
			visit(s.inner, s.next(d), b, f)
		}
	}
}

// Tidy merges neighbours that are alike, if the number of pieces has doubled
// since it last did. Its cost is thus constant for each cut.
func (m *Map[T]) Tidy() {
	if m.pieces >= m.limit {
		m.Merge()
	}
}

// Merge merges neighbours that are alike.
func (m *Map[T]) Merge() {
	m.root = m.merge(m.root, 0)
	m.limit = max(minLimit, 2*m.pieces)
}

// DeferMerge tells the map that a piece which it merged away was wanted again, so
// that it puts off the next merge. A working set of any size then settles with
// its pieces in place, while boxes that are used once do not pile up.
func (m *Map[T]) DeferMerge() { m.limit += 2 }

func (m *Map[T]) merge(spans []span[T], d int) []span[T] {
	if len(spans) > 0 && spans[0].group {
		var all []span[T]
		for _, g := range spans {
			all = append(all, g.inner...)
		}
		spans = all
	}
	kept := spans[:0]
	for _, s := range spans {
		if s.piece == nil {
			s.inner = m.merge(s.inner, d+1)
		}
		if n := len(kept); n > 0 && m.same(&kept[n-1], &s) {
			m.absorb(&kept[n-1], &s, d)
			kept[n-1].hi = s.hi
		} else {
			kept = append(kept, s)
		}
	}
	clear(spans[len(kept):])
	return kept
}

func (m *Map[T]) same(a, b *span[T]) bool {
	if a.piece != nil {
		return m.alike(&a.piece.Value, &b.piece.Value)
	}
	if len(a.inner) != len(b.inner) {
		return false
	}
	for i := range a.inner {
		if a.inner[i].hi != b.inner[i].hi || !m.same(&a.inner[i], &b.inner[i]) {
			return false
		}
	}
	return true
}

func (m *Map[T]) absorb(into, from *span[T], d int) {
	if into.piece != nil {
		into.piece.Box.Hi[d] = from.piece.Box.Hi[d]
		*from.piece = Piece[T]{}
		m.pieces--
		return
	}
	for i := range into.inner {
		m.absorb(&into.inner[i], &from.inner[i], d)
	}
}
