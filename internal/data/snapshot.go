package data

import (
	"context"

	"github.com/tandemrt/tandem/internal/region"
)

// Snapshot is a private, packed copy of what some uses read, on which a kernel
// can be tried without changing anything of the user's.
type Snapshot struct {
	// Copies holds one for each group of uses that overlap.
	Copies []*Private
	// Of gives each use's copy, or nil if the use touches nothing.
	Of   []*Private
	uses []Use
	// held is set if the host's copy can be read with no wait.
	held bool
}

// Private is a box of a datum, packed.
type Private struct {
	Box     region.Box
	Bytes   []byte
	Written bool

	datum *Datum
}

// Footprint returns the bytes that a device or a snapshot needs for the uses, in all
// and in its largest buffer.
func Footprint(uses []Use) (all, largest int64) {
	extents := sharedExtents(uses)
next:
	for i, bounds := range extents {
		for j := range i {
			if extents[j] == bounds && uses[j].View.Datum == uses[i].View.Datum {
				continue next
			}
		}
		bytes := int64(bounds.Size()) * int64(uses[i].View.Datum.ElemBytes)
		all, largest = all+bytes, max(largest, bytes)
	}
	return all, largest
}

func layOut(uses []Use) *Snapshot {
	s := &Snapshot{Of: make([]*Private, len(uses)), uses: uses}
	for i, bounds := range sharedExtents(uses) {
		if bounds.Empty() {
			continue
		}
		d := uses[i].View.Datum
		for _, p := range s.Copies {
			if p.datum == d && p.Box == bounds {
				s.Of[i] = p
			}
		}
		if s.Of[i] == nil {
			s.Of[i] = &Private{Box: bounds, datum: d}
			s.Copies = append(s.Copies, s.Of[i])
		}
		for _, r := range uses[i].Regions(nil) {
			s.Of[i].Written = s.Of[i].Written || r.Mode != Read
		}
	}
	return s
}

// NewSnapshot copies what the uses read, after the tasks that write it.
func NewSnapshot(ctx context.Context, uses []Use) (*Snapshot, error) {
	return layOut(uses).take(ctx)
}

// HeldSnapshot is NewSnapshot for a running CPU task that has declared all of the uses.
func HeldSnapshot(uses []Use) *Snapshot {
	s := layOut(uses)
	s.held = true
	_, _ = s.take(context.Background()) // only waiting can fail
	return s
}

func (s *Snapshot) take(ctx context.Context) (*Snapshot, error) {
	for _, p := range s.Copies {
		p.Bytes = allocate(p.Box.Size() * p.datum.ElemBytes)
		clear(p.Bytes) // so that a timed run meets no page fault
	}
	return s, s.fill(ctx, true)
}

// Restore undoes what a kernel wrote.
func (s *Snapshot) Restore(ctx context.Context) error { return s.fill(ctx, false) }

func (s *Snapshot) fill(ctx context.Context, all bool) error {
	for i, u := range s.uses {
		for _, r := range u.Regions(nil) {
			p := s.Of[i]
			if r.Mode == Overwrite || !all && !p.Written {
				continue
			}
			into := packed{p.Box, p.Bytes, p.datum.ElemBytes}
			if !s.held {
				if err := into.load(ctx, p.datum, r.Box); err != nil {
					return err
				}
			} else if b := u.View.block; b != nil {
				into.copyFrom(b.packed(), r.Box)
			} else {
				into.copyFrom(packed{p.datum.Box(), p.datum.Host(), into.elem}, r.Box)
			}
		}
	}
	return nil
}

// load copies a box of a datum, after the tasks that write it.
func (p packed) load(ctx context.Context, d *Datum, box region.Box) error {
	whole, target, done := d.whole(), Within(p.box, box), 0
	return new(whole.Slice(cutsOf(box))).Stream(ctx, Read, false, func(host []byte, l *Layout) error {
		for i, run := 0, min(l.Run(), target.Run()); i < l.Len(); i, done = i+run, done+run {
			copy(p.bytes[target.Nth(done)*p.elem:][:run*p.elem], host[l.Nth(i)*p.elem:])
		}
		return nil
	})
}
