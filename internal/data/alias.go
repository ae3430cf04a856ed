package data

import (
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
)

// This file tracks aliases: borrowed data that wrap the same memory. Each has its own
// dependencies and copies, so the memory is handed over whenever a different one is used.

// lastUsers maps each address to the bindings through which it was last used. There is one
// map for the process, because aliases may be bound to different runtimes, or to none.
var lastUsers = struct {
	sync.Mutex
	*region.Map[[]*Binding]
}{Map: region.NewMap(addressRange(math.MinInt, math.MaxInt), nil,
	func(list []*Binding) []*Binding { return list },
	func(a, b *[]*Binding) bool { return slices.Equal(*a, *b) })}

func addressRange(from, to int) region.Box {
	return region.Whole(region.Pad(nil)).With(region.MaxRank-1, from, to)
}

// Addresses returns the range of a borrowed datum's memory, and an empty range for any
// other datum. Go does not move memory that has escaped to the heap.
func (d *Datum) Addresses() (from, to int) {
	host := d.host.Load()
	if !d.Borrowed || host == nil {
		return 0, 0
	}
	from = int(uintptr(unsafe.Pointer(unsafe.SliceData(*host))))
	return from, from + len(*host)
}

// Overlap returns the elements of d whose memory other also wraps.
func (d *Datum) Overlap(other *Datum) region.Set {
	from, to := d.Addresses()
	otherFrom, otherTo := other.Addresses()
	if otherTo <= from || to <= otherFrom {
		return nil
	}
	return region.Flat(d.Shape, (max(from, otherFrom)-from)/d.ElemBytes, (min(to, otherTo)-from+d.ElemBytes-1)/d.ElemBytes)
}

// Aliases returns the other bindings through which some of d's memory was last used.
func (d *Datum) Aliases() []*Binding {
	if !d.Borrowed {
		return nil
	}
	lastUsers.Lock()
	defer lastUsers.Unlock()
	return d.aliases()
}

func (d *Datum) aliases() (others []*Binding) {
	lastUsers.Visit(addressRange(d.Addresses()), func(p *region.Piece[[]*Binding]) {
		for _, b := range p.Value {
			if b.Datum != d && !slices.Contains(others, b) {
				others = append(others, b)
			}
		}
	})
	return others
}

// MarkUsed records that a task on this rank uses a borrowed datum, and whether it writes it.
func (u *Use) MarkUsed() {
	d := u.View.Datum
	if !d.Borrowed || u.Empty() {
		return
	}
	if !d.used.Load() {
		d.used.Store(true)
	}
	if !d.written.Load() && u.Writes() {
		d.written.Store(true)
	}
}

// TakeUsed reports whether MarkUsed was called since the last TakeUsed.
func (d *Datum) TakeUsed() bool { return d.used.Swap(false) }

// Exclusive reports whether no alias has been used since b took over its memory.
func (b *Binding) Exclusive() bool { return b.exclusive.Load() }

// TakeOver makes b the last user of its memory, along with the aliases for which keep
// returns true. It returns all previous users: b's next use must follow their pending uses.
func (b *Binding) TakeOver(keep func(*Binding) bool) (previous []*Binding) {
	lastUsers.Lock()
	defer lastUsers.Unlock()
	if b.ended {
		return nil
	}
	previous = b.Datum.aliases()
	for _, other := range previous {
		if other.exclusive.Store(false); other.computed() {
			b.Datum.MarkComputed() // later aliases see only b
		}
	}
	b.exclusive.Store(!slices.ContainsFunc(previous, keep))
	b.changeUsers(func(users []*Binding) []*Binding {
		return append(slices.DeleteFunc(slices.Clone(users), func(other *Binding) bool { return other == b || !keep(other) }), b)
	})
	return previous
}

// register makes a new binding the user of its memory, unless it must first take that over.
func (b *Binding) register() {
	lastUsers.Lock()
	defer lastUsers.Unlock()
	if b.Datum.aliases() == nil {
		b.exclusive.Store(true)
		b.changeUsers(func([]*Binding) []*Binding { return []*Binding{b} })
	}
}

func (b *Binding) unregister() {
	lastUsers.Lock()
	defer lastUsers.Unlock()
	b.ended = true
	lastUsers.Visit(addressRange(b.Datum.Addresses()), func(p *region.Piece[[]*Binding]) { p.Value = without(p.Value, b) })
}

func (b *Binding) changeUsers(change func([]*Binding) []*Binding) {
	var scratch [1]*region.Piece[[]*Binding]
	for _, p := range lastUsers.Isolate(scratch[:0], addressRange(b.Datum.Addresses())) {
		p.Value = change(p.Value)
	}
	lastUsers.Tidy()
}

// CheckAliases returns an error if one task's uses write through one array what they also
// reach through an alias. On a device the two would be separate buffers.
func CheckAliases(uses []Use) error {
	for i, u := range uses {
		for _, other := range uses[:i] {
			if u.View.Datum != other.View.Datum && u.conflictsWithAlias(other) {
				return invalid.Errorf("the %v and the %v wrap the same memory, and the task writes it: pass views of one array", u.View.Datum, other.View.Datum)
			}
		}
	}
	return nil
}

// conflictsWithAlias is Conflicts for uses of different data. It compares whole views.
func (u Use) conflictsWithAlias(other Use) bool {
	v, w := u.View, other.View
	if v.Datum.Overlap(w.Datum) == nil || u.Mode == Scratch || other.Mode == Scratch || Written([]Use{u, other}) == nil {
		return false
	}
	run := func(v *View, n int) (from, to int) {
		start, _ := v.Datum.Addresses()
		from = start + v.Nth(n)*v.Datum.ElemBytes
		return from, from + v.Run()*v.Datum.ElemBytes
	}
	for i, j := 0, 0; i < v.Len() && j < w.Len(); {
		vFrom, vTo := run(v, i)
		switch wFrom, wTo := run(w, j); {
		case vTo <= wFrom:
			i += v.Run()
		case wTo <= vFrom:
			j += w.Run()
		default:
			return true
		}
	}
	return false
}

// MergeAliases replaces views of data that wrap the same memory by views of one datum, so
// that the analysis of a call sees how its n arguments overlap. An argument may have no view.
func MergeAliases(n int, arg func(i int) **View) {
	plain := func(v *View) bool { return v != nil && v.Datum != nil && v.Datum.Borrowed && v.Datum.Format == nil }
	for i := range n {
		for j := 0; j < i && plain(*arg(i)); j++ {
			if !plain(*arg(j)) {
				continue
			}
			first, second := (*arg(j)).Datum, (*arg(i)).Datum
			if first == second || first.Elem != second.Elem || first.Overlap(second) == nil {
				continue
			}
			merged := cover(*arg(j), *arg(i))
			for k := 0; k < n && merged != nil; k++ {
				if v := arg(k); *v != nil && ((*v).Datum == first || (*v).Datum == second) {
					*v = (*v).movedTo(merged)
				}
			}
		}
	}
}

// cover returns a view of a datum that spans the memory of two overlapping data, or nil if
// their elements are not aligned with each other.
func cover(v, w *View) *View {
	d := v.Datum
	from, to := d.Addresses()
	otherFrom, otherTo := w.Datum.Addresses()
	switch {
	case otherFrom < from:
		return cover(w, v)
	case from == otherFrom && to == otherTo && d.Shape == w.Datum.Shape:
		return v
	case (otherFrom-from)%d.ElemBytes != 0:
		return nil
	}
	// Overlapping slices are parts of one allocation.
	host := unsafe.Slice(unsafe.SliceData(d.Host()), max(to, otherTo)-from)
	flat := New(d.Elem, []int{len(host) / d.ElemBytes})
	flat.Datum.SetName(d.Name())
	flat.Datum.borrow(host)
	return &flat
}

// movedTo returns v as a view of the datum of target, which must come from cover.
func (v *View) movedTo(target *View) *View {
	moved, d := v.Clone(), target.Datum
	moved.Datum, moved.anchor = d, target.anchor
	from, _ := v.Datum.Addresses()
	if start, _ := d.Addresses(); (start != from || d.Shape != v.Datum.Shape) && v.Len() > 0 {
		moved.reshaped, moved.Offset = true, v.Offset+(from-start)/d.ElemBytes
		moved.Box = d.Box().With(0, moved.Offset, moved.Nth(v.Len()-1)+1)
	}
	return &moved
}
