package data

import (
	"slices"
	"sync"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/region"
)

// Transfer copies a box from one block to another. The two are in one memory, or
// in two with a link between them.
type Transfer struct {
	Src, Dst *Block
	Box      region.Box
	// After, if not nil, brings the elements to Src and must end first.
	After *Transfer
	// Carrier is for the use of whoever performs the transfer.
	Carrier any

	queueEntry queueEntry
	index      int // in the Start of its Fetch
	// piece is a hint.
	piece *region.Piece[holders]
	ended sync.WaitGroup
	err   error
}

// Wait blocks until End was called for t, and returns the error given there.
func (t *Transfer) Wait() error {
	t.ended.Wait()
	return t.err
}

// Bytes returns how much the transfer moves.
func (t *Transfer) Bytes() int {
	if t.Dst.offDevice() {
		return t.Box.Size() * t.Src.Datum.elemBytes(t.Src.Memory)
	}
	return t.Box.Size() * t.Src.Datum.elemBytes(t.Dst.Memory)
}

// Copy describes the transfer to a device driver. The datum must have no Format.
func (t *Transfer) Copy() devices.Copy {
	return copyOf(t.Box, t.Src.Datum.ElemBytes, side{t.Dst.Storage(), 0, t.Dst.Box}, side{t.Src.Storage(), 0, t.Src.Box})
}

// side is one end of a copy: a memory that holds bounds, packed, from byte start.
type side struct {
	devices.Memory
	start  int
	bounds region.Box
}

// copyOf returns a copy with as few and as long rows as the two sides allow.
func copyOf(box region.Box, elem int, dst, src side) devices.Copy {
	shape := box.Shape()
	layout := func(s side) devices.Layout {
		in := Within(s.bounds, box)
		return devices.Layout{Memory: s.Memory, Offset: s.start + in.Offset*elem, PlanePitch: in.Stride[0] * elem, RowPitch: in.Stride[1] * elem}
	}
	c := devices.Copy{Dst: layout(dst), Src: layout(src), Planes: shape[0], Rows: shape[1], RowBytes: shape[2] * elem}
	for range 2 {
		if c.Rows > 1 && (c.Src.RowPitch != c.RowBytes || c.Dst.RowPitch != c.RowBytes) {
			break
		}
		// The rows of a plane are adjacent on both sides: the plane is one row.
		c.RowBytes, c.Rows, c.Planes = c.RowBytes*c.Rows, c.Planes, 1
		for _, l := range []*devices.Layout{&c.Src, &c.Dst} {
			l.RowPitch, l.PlanePitch = l.PlanePitch, l.PlanePitch*c.Rows
		}
	}
	return c
}

// Fetch is the transfers that make some regions valid.
type Fetch struct {
	// Start holds the transfers that the caller must perform, each after its After,
	// and report with End whether or not they fail.
	Start []*Transfer
	// Await holds those that others have started.
	Await []*Transfer
}

// Starts reports whether t is in f.Start.
func (f *Fetch) Starts(t *Transfer) bool { return t.index < len(f.Start) && f.Start[t.index] == t }

// Fetch plans the transfers after which the blocks hold all that the uses read.
func (dir *Directory) Fetch(uses []Use, blocks []*Block) Fetch {
	return dir.FetchFrom(Nearest, uses, blocks)
}

// FetchFrom is Fetch with a preferred source.
func (dir *Directory) FetchFrom(from int, uses []Use, blocks []*Block) (f Fetch) {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	var scratch [1]Region
	for i, b := range blocks {
		if b == nil {
			continue
		}
		if p := b.of.pieceOf(&uses[i]); p != nil {
			if uses[i].Mode == Overwrite || slices.Contains(p.Value.valid, b) {
				continue
			}
			if source, linked := dir.memories[b.Memory].source(&p.Value, from); linked && p.Value.coming>>b.Memory&1 == 0 {
				f.start(&Transfer{Src: p.Value.in(source), Dst: b, Box: p.Box, piece: p})
				continue
			}
		}
		for _, r := range uses[i].Regions(scratch[:]) {
			if r.Mode != Overwrite {
				dir.bring(&f, b, r.Box, from)
			}
		}
	}
	return f
}

// route is a source, and the elements that are to come from it.
type route struct {
	src   *Block
	after *Transfer
	boxes region.Set
}

func (dir *Directory) bring(f *Fetch, dst *Block, box region.Box, from int) {
	c := dst.of
	var routes []route
	var unlinked region.Set // only on devices with no link to dst
	c.pieces.Visit(box, func(p *region.Piece[holders]) {
		h, part := &p.Value, p.Box.Intersect(box)
		if slices.Contains(h.valid, dst) {
			return
		}
		if t := h.arrivingAt(dst); t != nil {
			if !f.Starts(t) && !isRecent(f.Await, t) {
				f.Await = append(f.Await, t)
			}
			return
		}
		source, linked := dir.memories[dst.Memory].source(h, from)
		r := route{src: h.in(source)}
		if !linked {
			if r.after = h.pendingWriteBack(); r.after == nil {
				unlinked = unlinked.AddDisjoint(part)
				return
			}
			r.src = r.after.Dst
		}
		i := slices.IndexFunc(routes, func(other route) bool { return other.src == r.src && other.after == r.after })
		if i < 0 {
			i, routes = len(routes), append(routes, r)
		}
		routes[i].boxes = routes[i].boxes.AddDisjoint(part)
	})
	for _, r := range routes {
		for _, b := range r.boxes {
			f.start(&Transfer{Src: r.src, Dst: dst, Box: b, After: r.after})
		}
	}
	for _, b := range unlinked {
		dir.bring(f, dir.writeBackTarget(c, b), b, from)
		dir.bring(f, dst, b, from)
	}
}

// isRecent looks for t near the end of a list. That bounds the search, and to await a transfer twice is harmless.
func isRecent(list []*Transfer, t *Transfer) bool {
	const window = 64
	return slices.Contains(list[max(0, len(list)-window):], t)
}

func (h *holders) pendingWriteBack() *Transfer {
	for _, t := range h.arriving {
		if t.Dst.offDevice() {
			return t
		}
	}
	return nil
}

func (f *Fetch) start(t *Transfer) {
	t.ended.Add(1)
	for _, b := range [...]*Block{t.Src, t.Dst} {
		b.users, b.moving = b.users+1, b.moving+1
	}
	pieces := []*region.Piece[holders]{t.piece}
	if t.piece == nil {
		pieces = t.Dst.of.pieces.Isolate(pieces[:0], t.Box)
	}
	for _, p := range pieces {
		p.Value.setArriving(with(p.Value.arriving, t))
	}
	t.index, f.Start = len(f.Start), append(f.Start, t)
}

// End records that a transfer is over. Its destination is valid from now on,
// unless err is set.
func (dir *Directory) End(t *Transfer, err error) {
	dir.mu.Lock()
	pieces := t.Dst.of.pieces
	arrive := func(p *region.Piece[holders]) {
		p.Value.setArriving(without(p.Value.arriving, t))
		if err == nil {
			p.Value.add(t.Dst)
			t.Dst.valid += p.Box.Size()
		}
	}
	if t.piece != nil && t.piece.Box == t.Box {
		arrive(t.piece)
	} else {
		pieces.Visit(t.Box, arrive)
	}
	pieces.Tidy()
	for _, b := range []*Block{t.Src, t.Dst} {
		b.users, b.moving = b.users-1, b.moving-1
		dir.collect(b)
	}
	dir.mu.Unlock()
	t.err = err
	t.ended.Done()
}
