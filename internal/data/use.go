package data

import (
	"slices"

	"github.com/tandemrt/tandem/internal/region"
)

// Mode tells what a task does with elements.
type Mode uint8

const (
	// Read leaves the elements as they are.
	Read Mode = iota
	// Write may read and change them; what it leaves alone keeps its value.
	Write
	// Overwrite sets each of them before it reads it.
	Overwrite
	// Commute is Write for tasks that may run in any order, one at a time.
	Commute
	// Reduce contributes to the elements through a private copy.
	Reduce
	// Scratch stands for a private array of the view's shape, whose elements start
	// undefined. It touches nothing of the view's own datum.
	Scratch
	// Await touches nothing either, but comes after every earlier use.
	Await
)

// Writes reports whether the mode changes the elements.
func (m Mode) Writes() bool { return Write <= m && m <= Reduce }

// Private reports whether a task works on a private array instead of the view.
func (m Mode) Private() bool { return m == Reduce || m == Scratch }

// Use is one array argument of a task.
type Use struct {
	View *View
	// Part, if not nil, narrows the use and overrides Mode. For Reduce it holds
	// only the operator, which keeps a Use at three words.
	Part *Part
	Mode Mode
}

// Operator folds arrays, element by element. Both functions get packed elements.
type Operator struct {
	Name     string
	Identity func(elems []byte)
	Fold     func(into, from []byte)
	// RecordBytes, if not 0, is the size of one operand, which may span several of an array's elements.
	RecordBytes int
}

// NewOperator returns the operator that folds elements of type T by fold.
func NewOperator[T any](name string, identity T, fold func(a, b T) T) *Operator {
	return &Operator{
		Name:     name,
		Identity: func(memory []byte) { Fill(memory, Bytes([]T{identity})) },
		Fold: func(into, from []byte) {
			sums := Elements[T](into)
			for i, x := range Elements[T](from) {
				sums[i] = fold(sums[i], x)
			}
		},
	}
}

// Fill sets packed elements to one value.
func Fill(elems, value []byte) {
	if !slices.ContainsFunc(value, func(b byte) bool { return b != 0 }) {
		clear(elems)
		return
	}
	const cachedBytes = 8 << 10
	filled := copy(elems, value)
	for pattern := elems[:filled]; filled < len(elems); {
		if filled += copy(elems[filled:], pattern); filled <= cachedBytes {
			pattern = elems[:filled]
		}
	}
}

// Whole returns a use of all of a datum.
func (d *Datum) Whole(mode Mode) Use {
	v := d.whole()
	return Use{View: &v, Mode: mode}
}

// Use returns a use of some disjoint boxes of a datum.
func (d *Datum) Use(boxes region.Set, mode Mode) Use {
	u := d.Whole(mode)
	u.Part = new(Part)
	for _, box := range boxes {
		u.Part.Regions = append(u.Part.Regions, Region{box, mode})
	}
	return u
}

// Borrows reports whether any of the uses is of a borrowed datum.
func Borrows(uses []Use) bool {
	for i := range uses {
		if v := uses[i].View; v != nil && v.Datum != nil && v.Datum.Borrowed {
			return true
		}
	}
	return false
}

// Part is what some of a call's work-items do with an array.
type Part struct {
	Regions []Region // disjoint
	// AllocExtent, if not empty, is the box that later tasks will need in the same memory.
	// Allocating it at once avoids a move to a larger buffer.
	AllocExtent region.Box
	Operator    *Operator
}

// Region is a box of a datum and what is done with it.
type Region struct {
	Box  region.Box
	Mode Mode
}

// NewPart describes an access given in the coordinates of a view: supersets of
// what is read and written, and a subset of what is surely written.
func NewPart(v *View, read, write, surely region.Set) *Part {
	locate := func(boxes region.Set, exactOnly bool) (all region.Set) {
		for _, b := range boxes {
			if set, exact := v.Locate(b); exact || !exactOnly {
				all = all.Union(set)
			}
		}
		return all
	}
	reads, writes := locate(read, false), locate(write, false)
	overwrites := locate(surely, true).Minus(reads)
	p := new(Part)
	for mode, set := range [...]region.Set{Read: reads.Minus(writes), Write: writes.Minus(overwrites), Overwrite: overwrites} {
		for _, b := range set {
			p.Regions = append(p.Regions, Region{b, Mode(mode)})
		}
	}
	return p
}

func (u Use) narrowed() bool { return u.Part != nil && u.Mode != Reduce }

// Regions returns the boxes that u touches. It may use the storage of scratch,
// and the result must not be changed.
func (u Use) Regions(scratch []Region) []Region {
	switch v := u.View; {
	case u.narrowed():
		return u.Part.Regions
	case v.Box.Empty() || u.Mode == Scratch:
		return nil
	case v.IsBox():
		return append(scratch[:0], Region{v.Box, u.Mode})
	default:
		set, exact := v.Locate(region.Whole(v.Shape))
		mode := u.Mode
		if mode == Overwrite && !exact {
			mode = Write
		}
		scratch = scratch[:0]
		for _, b := range set {
			scratch = append(scratch, Region{b, mode})
		}
		return scratch
	}
}

// Written returns the valid views that the uses write.
func Written(uses []Use) (views []*View) {
	for _, u := range uses {
		if u.View != nil && u.View.Err == nil && u.Writes() && !u.Empty() {
			views = append(views, u.View)
		}
	}
	return views
}

// Writes reports whether u may change some elements, if it touches any.
func (u *Use) Writes() bool {
	if u.narrowed() {
		return slices.ContainsFunc(u.Part.Regions, func(r Region) bool { return r.Mode.Writes() })
	}
	return u.Mode.Writes()
}

// NeedsOldValues reports whether u depends on what the elements hold.
func (u Use) NeedsOldValues() bool {
	return slices.ContainsFunc(u.Regions(nil), func(r Region) bool { return r.Mode != Overwrite })
}

// Empty reports whether u touches nothing. Such a use has no place in the order
// of tasks, so its array may be unbound or freed at any moment.
func (u *Use) Empty() bool {
	if u.narrowed() {
		return len(u.Part.Regions) == 0
	}
	return u.View.Box.Empty() || u.Mode == Scratch
}

// OnHostOnly reports whether u's datum is unpaged and has no copy on any device.
func (u *Use) OnHostOnly() bool { return u.copies() == nil }

// OnHostOnly is Use.OnHostOnly for a datum that may be unbound.
func (d *Datum) OnHostOnly() bool {
	b := d.Binding()
	return b == nil || b.copies.Load() == nil
}

func (u *Use) copies() *copies {
	if u.Empty() {
		return nil
	}
	return u.View.Datum.Binding().copies.Load()
}

// Extent returns the box that a device must hold in one buffer for u.
func (u Use) Extent() region.Box {
	hull := u.View.Box
	if u.narrowed() {
		hull = region.Box{}
		for _, r := range u.Part.Regions {
			hull = hull.Hull(r.Box)
		}
	}
	return u.View.Extent(hull)
}

// Conflicts reports whether one of u and w writes an element that the other touches.
func (u Use) Conflicts(w Use) bool {
	if u.View.Datum != w.View.Datum {
		return u.conflictsWithAlias(w)
	}
	theirs := w.Regions(nil)
	for _, r := range u.Regions(nil) {
		for _, s := range theirs {
			if (r.Mode != Read || s.Mode != Read) && r.Box.Overlaps(s.Box) {
				return true
			}
		}
	}
	return false
}
