package infer

import (
	"slices"

	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/affine"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// access is a load, a store or an update, as the executions that reach it make it.
type access struct {
	*ir.Element
	read, write, atomic bool
	completes           bool // it is a store, after which all of the element is set
	index               [region.MaxRank]affine.Form
	elements            region.Box // that it may touch
	// where has what is known of the symbols, and the work-items certain to get here.
	where state
	round *round
}

func (r *run) access(s *state, stmt ir.Stmt) {
	e, write := ir.Touched(stmt)
	store, stores := stmt.(*ir.Store)
	_, atomic := stmt.(*ir.Update)
	a := access{Element: e, read: !stores, write: write, atomic: atomic, completes: stores && store.Completes, round: r.round}
	switch {
	case !e.Array.Local():
		a.elements = region.Whole(r.args[e.Array.Position].Shape)
		r.Bytes += float64(e.Layout().Size) * r.repeats * volume(s.items())
	case e.Array.Shared && r.round != nil:
		a.elements = region.Whole([...]int{e.Array.Len, 1, 1})
	default:
		return
	}
	for d, index := range e.Index {
		a.index[d] = r.integer(s, index)
		b := s.Bounds(a.index[d]).Meet(affine.Between(0, int64(a.elements.Hi[d]-1)))
		if b.Empty() {
			return
		}
		a.elements = a.elements.With(d, int(b.Lo), int(b.Hi+1))
	}
	a.where = *s.probe()
	a.where.certain = s.certain
	r.accesses = append(r.accesses, a)
}

// Regions returns, for one parameter, supersets of what may be read and
// written, and a subset of what is written if no work-item faults.
func (r *Result) Regions(param int) (read, write, overwrite region.Set) {
	var stores []*access
	for i := range r.accesses {
		a := &r.accesses[i]
		if a.Array.Position != param {
			continue
		}
		for _, b := range a.boxes() {
			if a.read {
				read = cover(read, b)
			}
			if a.write {
				write = cover(write, b)
			}
		}
		if a.completes {
			stores = append(stores, a)
		}
	}
	for _, a := range stores {
		for _, items := range a.where.certain {
			overwrite = few(overwrite.Union(a.image(items, runFrom(a, items, stores), r.args[param].Shape)))
		}
	}
	// The two differ only where some work-item is certain to fault.
	return read, write, overwrite.Minus(overwrite.Minus(write))
}

// boxes returns the elements that a may touch, less those that a wrapped index jumps over.
func (a *access) boxes() region.Set {
	boxes := region.Set{a.elements}
	for d, f := range a.index {
		if a.where.Has(f, affine.Wraps) {
			boxes = across(boxes, d, a.where.intervals(f, sideOf(a.elements, d)))
		}
	}
	return boxes
}

func sideOf(b region.Box, d int) affine.Span {
	return affine.Between(int64(b.Lo[d]), int64(b.Hi[d])-1)
}

// across returns each of the boxes with each of some sides in dimension d.
func across(boxes region.Set, d int, sides []affine.Span) (out region.Set) {
	for _, b := range boxes {
		for _, side := range sides {
			out = append(out, b.With(d, int(side.Lo), int(side.Hi+1)))
		}
	}
	return out
}

// cover returns a small superset of s and b. It keeps the gap that a wrapped halo leaves.
func cover(s region.Set, b region.Box) region.Set {
	if s = s.Add(b); len(s) <= maxBoxes {
		return s
	}
	coarse := region.Set{s.Hull()}
	for d := range region.MaxRank {
		sides := make([]affine.Span, len(s))
		for i, b := range s {
			sides[i] = sideOf(b, d)
		}
		if sides = affine.Joined(sides); len(sides) == 2 {
			coarse = across(coarse, d, sides)
		}
	}
	return coarse
}

// runFrom counts the adjacent elements, from that of a on, that each of some
// work-items is certain to store: 2 for y[2*i] beside y[2*i+1].
func runFrom(a *access, items region.Box, stores []*access) int64 {
	wanted, last := a.index, a.Array.Rank-1
	matches := func(b *access) bool {
		return slices.EqualFunc(wanted[:], b.index[:], affine.Form.Equal) && len(region.SetOf(items).Minus(b.where.certain)) == 0
	}
	for run := int64(1); ; run++ {
		if wanted[last].Constant++; !slices.ContainsFunc(stores, matches) {
			return run
		}
	}
}

// image returns the elements that some work-items store, a run at a time, if
// those fill a box, which may wrap, and otherwise nothing.
func (a *access) image(items region.Box, run int64, shape [region.MaxRank]int) region.Set {
	s := state{Domain: a.where.Unnarrowed()}
	s.setItems(items)
	image := region.Set{region.Whole([...]int{1, 1, 1})}
	var used []affine.Symbol
	for d, f := range a.index[:a.Array.Rank] {
		// An index that is in range is decided by its remainder modulo the length.
		length, terms := int64(shape[d]), len(f.Terms)
		f = f.Without(func(t affine.Term) bool { return s.KindOf(t.Symbol) == affine.Wraps && t.Coef%length == 0 })
		adjacent := int64(1)
		if d == a.Array.Rank-1 {
			adjacent = run
		}
		if !s.Dense(f, adjacent) || s.Reuses(f, &used) {
			return nil
		}
		side, all := s.Sum(f).Plus(affine.Between(0, adjacent-1)), affine.Between(0, length-1)
		sides := []affine.Span{side.Meet(all)}
		if len(f.Terms) < terms {
			side = side.Minus(affine.Point(affine.FloorDiv(side.Lo, length) * length))
			sides = []affine.Span{side.Meet(all), side.Minus(affine.Point(length)).Meet(all)}
		}
		image = across(image, d, affine.Joined(sides))
	}
	return image
}

// Reach is the indices, along one dimension, that a work-item's access may have:
// Steps times its own indices, plus something from Lo to Hi.
type Reach struct {
	Steps  [region.MaxRank]int
	Lo, Hi int
	// Irregular is set if the index is not understood, beyond being in range.
	Irregular bool
	// Wraps is set if an index that passes one end comes in again at the other.
	Wraps bool
}

// Use describes an access to a parameter.
type Use struct {
	*ir.Element
	Read, Write bool
	Reach       []Reach // by dimension
	// Stride is how each index moves from one work-item to the next along a row.
	Stride []int
}

// Uses lists the accesses to the parameters that some work-item may make.
func (r *Result) Uses() (uses []Use) {
	for _, a := range r.accesses {
		if a.Array.Local() {
			continue
		}
		u, along := Use{Element: a.Element, Read: a.read, Write: a.write}, affine.FormOf(affine.Symbol(max(len(r.kernel.Indices)-1, 0)))
		if r.kernel.Grouped() {
			along = affine.Form{}
		}
		if a.round != nil {
			along = a.round.counters[len(a.round.counters)-1]
		}
		for _, f := range a.index[:a.Array.Rank] {
			own, whole, wrapped := onIndices(f), a.where.Bounds(f), false
			if a.where.Has(f, affine.Wraps) && len(own.Terms) > 0 && whole.Width() > a.where.Sum(own).Width()/2 {
				plain := a.where.unwrapped(f, r.Items)
				f, wrapped = plain, !plain.Equal(f)
			}
			rest := a.where.Difference(f, own)
			if len(own.Terms) > 0 && whole.Width() < rest.Width() { // as in j%2
				f, own, rest = affine.Form{}, affine.Form{}, whole
			}
			reach := Reach{Lo: int(rest.Lo), Hi: int(rest.Hi), Irregular: a.where.Irregular(f), Wraps: wrapped}
			for _, t := range own.Terms {
				reach.Steps[t.Symbol] = int(t.Coef)
			}
			stride := 0
			for _, t := range along.Terms {
				stride = int(f.Coef(t.Symbol))
			}
			u.Reach, u.Stride = append(u.Reach, reach), append(u.Stride, stride)
		}
		uses = append(uses, u)
	}
	return uses
}
