package data

import (
	"maps"
	"slices"

	"github.com/tandemrt/tandem/internal/region"
)

// Lease records which regions of borrowed data one step uses. The caller may change a slice
// between steps, so devices keep copies of a region only while some lease includes it.
// A lease is not safe for concurrent use.
type Lease struct {
	// Step belongs to the runtime.
	Step any

	dir    *Directory
	arrays []*Leased
	index  map[*Binding]*Leased
}

// Leased is the part of a lease that concerns one array.
type Leased struct {
	Binding *Binding
	view    *View // keeps the array from the garbage collector
	state   *region.Map[leaseState]
}

type leaseState uint8

const (
	notLeased leaseState = iota
	leasedClean
	leasedDirty // the host's copy may be out of date when the step's tasks have ended
)

// NewLease returns an empty lease, which Leases lists until it is closed.
func (dir *Directory) NewLease(step any) *Lease {
	l := &Lease{Step: step, dir: dir, index: map[*Binding]*Leased{}}
	dir.mu.Lock()
	defer dir.mu.Unlock()
	dir.leases[l] = struct{}{}
	return l
}

// HasBorrowed reports whether a borrowed datum was ever bound.
func (dir *Directory) HasBorrowed() bool { return dir.borrowing.Load() }

// Leases returns the open leases.
func (dir *Directory) Leases() []*Lease {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	return slices.Collect(maps.Keys(dir.leases))
}

// Arrays returns the lease's arrays, in the order of their first use.
func (l *Lease) Arrays() []*Leased { return l.arrays }

// Add includes a box of v's datum. dirty is set if it will have to be written back. Add returns
// the parts of the box that no lease included and yet are on a device, or on their way to one.
// Those copies may be older than the caller's changes, and must be invalidated first.
func (l *Lease) Add(v *View, box region.Box, dirty bool) (stale region.Set) {
	b := v.Datum.Binding()
	a := l.index[b]
	if a == nil {
		a = &Leased{Binding: b, view: v, state: region.NewValueMap[leaseState](v.Datum.Box())}
		l.arrays, l.index[b] = append(l.arrays, a), a
	}
	state, known := leasedClean, true
	if dirty {
		state = leasedDirty
	}
	if a.state.Visit(box, func(p *region.Piece[leaseState]) { known = known && p.Value >= state }); known {
		return nil
	}
	l.dir.mu.Lock()
	defer l.dir.mu.Unlock()
	for _, p := range a.state.Isolate(nil, box) {
		if p.Value == notLeased {
			b.eachUnleased(p.Box, func(h *holders, part region.Box) {
				if h.here|h.coming != 1<<HostMemory {
					stale = append(stale, part)
				}
			})
			b.countLease(p.Box, 1)
		}
		p.Value = max(p.Value, state)
	}
	a.state.Tidy()
	return stale
}

func (b *Binding) countLease(box region.Box, change int) {
	if b.leases == nil {
		b.leases = region.NewValueMap[int](b.Datum.Box())
	}
	for _, p := range b.leases.Isolate(nil, box) {
		p.Value += change
	}
	b.leased += change * box.Size()
	b.leases.Tidy()
}

// eachUnleased visits the holders of the parts of a box that no lease includes.
func (b *Binding) eachUnleased(box region.Box, f func(*holders, region.Box)) {
	c := b.copies.Load()
	if c == nil {
		return
	}
	visit := func(box region.Box) {
		c.pieces.Visit(box, func(p *region.Piece[holders]) { f(&p.Value, p.Box.Intersect(box)) })
	}
	if b.leased == 0 {
		visit(box)
		return
	}
	b.leases.Visit(box, func(p *region.Piece[int]) {
		if p.Value == 0 {
			visit(p.Box.Intersect(box))
		}
	})
}

// unleased reports whether a use touches borrowed elements that no lease includes, as the
// queued task of a cancelled step does.
func unleased(u Use) (found bool) {
	if !u.View.Datum.Borrowed || u.Empty() {
		return false
	}
	b := u.View.Datum.Binding()
	if b.leased == 0 {
		return true
	}
	for _, r := range u.Regions(nil) {
		b.leases.Visit(r.Box, func(p *region.Piece[int]) { found = found || p.Value == 0 })
	}
	return found
}

// Boxes returns the leased regions.
func (a *Leased) Boxes() region.Set { return a.from(leasedClean) }

// Dirty returns the regions that must be written back.
func (a *Leased) Dirty() region.Set { return a.from(leasedDirty) }

func (a *Leased) from(state leaseState) (boxes region.Set) {
	a.state.Merge()
	a.state.Visit(a.Binding.Datum.Box(), func(p *region.Piece[leaseState]) {
		if p.Value >= state {
			boxes = append(boxes, p.Box)
		}
	})
	return boxes
}

// Close ends the lease, and returns the arrays that it had. Each must then be evicted.
func (l *Lease) Close() []*Leased {
	l.dir.mu.Lock()
	defer l.dir.mu.Unlock()
	delete(l.dir.leases, l)
	arrays := l.arrays
	l.arrays, l.index = nil, nil
	for _, a := range arrays {
		for _, box := range a.Boxes() {
			a.Binding.countLease(box, -1)
		}
	}
	return arrays
}

// EvictUnleased makes the host the only holder of the regions of a closed lease that no other
// lease includes. It copies nothing, and returns as lost what was valid on devices alone.
// It skips elements that transfers are moving: wait for those and call it again.
func (dir *Directory) EvictUnleased(a *Leased) (lost region.Set, busy []*Transfer) {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	b := a.Binding
	c := b.copies.Load()
	if c == nil {
		return nil, nil
	}
	var idle []region.Box
	for _, box := range a.Boxes() {
		b.eachUnleased(box, func(h *holders, part region.Box) {
			switch {
			case len(h.arriving) > 0:
				busy = append(busy, h.arriving...)
			case h.here>>HostMemory&1 == 0:
				lost = append(lost, part)
				fallthrough
			case h.here != 1<<HostMemory:
				idle = append(idle, part)
			}
		})
	}
	for _, box := range idle {
		dir.makeSole(c.home, box)
	}
	if b.leased == 0 && c.home.users == 0 && c.overlapping(b.Datum.Box()) == nil {
		b.copies.Store(nil) // tasks on the CPU bypass the directory again
	}
	return lost, busy
}

// OnHost reports whether the host has valid copies of all dirty regions.
func (l *Lease) OnHost() bool {
	l.dir.mu.Lock()
	defer l.dir.mu.Unlock()
	valid := true
	for _, a := range l.arrays {
		if c := a.Binding.copies.Load(); c != nil {
			for _, box := range a.Dirty() {
				c.pieces.Visit(box, func(p *region.Piece[holders]) { valid = valid && p.Value.here>>HostMemory&1 != 0 })
			}
		}
	}
	return valid
}
