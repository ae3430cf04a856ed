package data

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/spill"
)

// Source fills packed with the initial values of a box of a datum. It may be called
// concurrently. It must not refer to the datum, which could then never be collected.
type Source func(box region.Box, packed []byte) error

// store is the home of a paged datum: the data that was written back, layered over
// the initial values. It outlives bindings. Goroutines may share it.
type store struct {
	whole region.Box
	elem  int
	// source gives the initial values in sourced. All others are zero.
	source  Source
	sourced region.Box
	changed atomic.Bool

	mu   sync.RWMutex
	disk *spill.File // takes what is written from now on; without it, memory does
	// extents is nil where the initial values still hold.
	extents *region.Map[*extent]
}

// extent is a box that was written back, stored packed. A tile is thus one disk request,
// whatever the width of its matrix.
type extent struct {
	box    region.Box
	live   int // elements that nothing has replaced
	memory pages
	disk   *spill.File
	run    spill.Run
}

const (
	// maxExtentBytes bounds what a few live elements can keep from being freed.
	maxExtentBytes = 16 << 20
	// stagingBytes is the size of the buffers through which scattered elements pass.
	stagingBytes = 256 << 10
)

var stagings = sync.Pool{New: func() any { return new([stagingBytes]byte) }}

// staged calls f with a staging buffer for each chunk of a box.
func staged(box region.Box, elem int, f func(packed) error) error {
	pooled := stagings.Get().(*[stagingBytes]byte)
	defer stagings.Put(pooled)
	buffer := pooled[:]
	if elem > stagingBytes {
		buffer = allocate(elem)
	}
	for part := range chunks(box, stagingBytes/elem) {
		if err := f(packed{part, buffer[:part.Size()*elem], elem}); err != nil {
			return err
		}
	}
	return nil
}

// paged returns the datum's store, which it makes if need be. The caller holds d.mu.
func (d *Datum) paged() *store {
	s := d.store.Load()
	if s == nil {
		s = &store{whole: d.Box(), elem: d.ElemBytes}
		s.extents = region.NewMap(d.Box(), nil, func(e *extent) *extent { return e }, func(a, b **extent) bool { return *a == *b })
		runtime.AddCleanup(d, func(s *store) { s.put(s.whole, nil) }, s)
		d.store.Store(s)
	}
	return s
}

// Paged reports whether the host holds the datum in blocks, and never as one slice.
func (d *Datum) Paged() bool { return d.store.Load() != nil }

// SetSource makes a new array a paged one, whose elements come from source when they are
// first needed. v starts at the datum's first element. Beyond it, as in padding, are zeros.
func (v *View) SetSource(source Source) {
	v.Datum.mu.Lock()
	defer v.Datum.mu.Unlock()
	s := v.Datum.paged()
	s.source, s.sourced = source, v.Box
}

// Changed reports whether anything has begun to write a paged datum.
func (d *Datum) Changed() bool { return d.store.Load().changed.Load() }

// put maps a box to an extent, or with nil to the initial values.
func (s *store) put(box region.Box, e *extent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e != nil {
		e.live += box.Size()
	}
	for _, p := range s.extents.Isolate(nil, box) {
		old := p.Value
		if p.Value = e; old == nil {
			continue
		}
		if old.live -= p.Box.Size(); old.live == 0 && old.disk != nil {
			old.disk.Free(old.run)
		} else if old.live == 0 {
			old.memory.free()
		}
	}
	s.extents.Tidy()
}

func (s *store) spillsTo() *spill.File {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.disk
}

// write stores a box of src. If it fails, each element has its old value or its new one.
func (s *store) write(src packed, box region.Box) (err error) {
	disk := s.spillsTo()
	if src.contiguous(box) == nil {
		return staged(box, s.elem, func(part packed) error {
			part.copyFrom(src, part.box)
			return s.write(part, part.box)
		})
	}
	for part := range chunks(box, maxExtentBytes/s.elem) {
		e, content := &extent{box: part, disk: disk}, src.contiguous(part)
		if disk == nil {
			e.memory.bytes = append([]byte(nil), content...)
		} else if e.run, err = disk.Put(content); err != nil {
			return err
		}
		s.put(part, e)
	}
	return nil
}

// read fills a box of dst.
func (s *store) read(dst packed, box region.Box) (err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	// The map may have cut an extent into many pieces, which are quicker to read as one.
	var order []*extent
	parts := map[*extent]region.Set{}
	s.extents.Visit(box, func(p *region.Piece[*extent]) {
		if parts[p.Value] == nil {
			order = append(order, p.Value)
		}
		parts[p.Value] = parts[p.Value].AddDisjoint(p.Box.Intersect(box))
	})
	for _, e := range order {
		for _, part := range parts[e] {
			if err := s.readPart(dst, part, e); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *store) readPart(dst packed, box region.Box, e *extent) (err error) {
	into := dst.contiguous(box)
	switch {
	case e != nil && e.disk == nil:
		dst.copyFrom(packed{e.box, e.memory.bytes, s.elem}, box)
	case e != nil:
		return s.readDisk(dst, box, e)
	case into == nil:
		return staged(box, s.elem, func(part packed) error {
			defer dst.copyFrom(part, part.box)
			return s.readPart(part, part.box, nil)
		})
	case s.sourced.Contains(box):
		return s.source(box, into)
	default:
		if clear(into); s.sourced.Overlaps(box) {
			return s.readPart(dst, s.sourced.Intersect(box), nil)
		}
	}
	return nil
}

// maxGapBytes is what a disk reads in the time that one more request would take.
const maxGapBytes = 32 << 10

func (s *store) readDisk(dst packed, box region.Box, e *extent) error {
	stored := Within(e.box, box)
	if into := dst.contiguous(box); into != nil && stored.Contiguous() {
		return e.disk.Get(into, e.run, stored.Offset*s.elem)
	}
	// Widen the box over short gaps, from the last dimension on.
	wide := box
	for d := region.MaxRank - 1; d > 0 && (e.box.Shape()[d]-box.Shape()[d])*stored.Stride[d]*s.elem <= maxGapBytes; d-- {
		wide = wide.With(d, e.box.Lo[d], e.box.Hi[d])
	}
	return staged(wide, s.elem, func(part packed) (err error) {
		l, rest := Within(e.box, part.box), part.bytes
		l.Runs(func(at, n int) {
			if err == nil {
				err, rest = e.disk.Get(rest[:n*s.elem], e.run, at*s.elem), rest[n*s.elem:]
			}
		})
		if wanted := part.box.Intersect(box); !wanted.Empty() {
			dst.copyFrom(part, wanted)
		}
		return err
	})
}
