package data

import (
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tandemrt/tandem/internal/region"
)

// HostMemory is the number of the host's memory.
const HostMemory = 0

// Directory knows which blocks of which memories hold valid copies of each
// region, and plans the transfers that a task needs. It calls no device and
// reads no clock. Goroutines may share it.
//
// A task calls Reserve, Fetch, Claim and Release in that order. The caller must
// ensure that tasks with conflicting uses never do so at the same time.
type Directory struct {
	host   HostOptions
	paging atomic.Bool
	// borrowing is set once a borrowed datum has been bound.
	borrowing atomic.Bool
	pool      pagePool
	// pagedBytes is the size of the paged data.
	pagedBytes atomic.Int64

	mu       sync.Mutex
	memories [Backing + 1]*memory
	garbage  []*Block
	// hostHolds counts the reservations of paged blocks on the host.
	hostHolds int
	leases    map[*Lease]struct{}
}

// copies is the coherence state of one datum.
type copies struct {
	// Every piece has at least one holder, so a read always has a source. A
	// piece with one holder is modified there, and with several it is shared.
	pieces *region.Map[holders]
	// home can hold the whole datum. It is the host's slice or, for a paged datum, the store.
	home *Block
	// blocks lists, for each piece, the other blocks that cover it, valid or not,
	// the oldest first.
	blocks *region.Map[[]*Block]
}

// holders lists the blocks in which a piece is valid, and the transfers that
// will make it valid in more. Both slices are replaced, never changed, so that
// pieces can share them.
type holders struct {
	// here and coming are bit sets of the memories of valid and arriving, for quick queries.
	here, coming uint64
	valid        []*Block // in the order of their memories
	arriving     []*Transfer
}

func (h *holders) setValid(valid []*Block) {
	h.here, h.valid = 0, valid
	for _, b := range valid {
		h.here |= 1 << b.Memory
	}
}

func (h *holders) setArriving(arriving []*Transfer) {
	h.coming, h.arriving = 0, arriving
	for _, t := range arriving {
		h.coming |= 1 << t.Dst.Memory
	}
}

// NewDirectory returns a directory of the host's memory and of device memories with the
// given limits, numbered from 1. sources lists the memories that can copy directly into
// one, the fastest first. The host is linked to every other memory.
func NewDirectory(host HostOptions, limits []Limits, sources func(memory int) []int) *Directory {
	dir := &Directory{host: host, pool: pagePool{limit: host.capacity()}, leases: map[*Lease]struct{}{}}
	for at, l := range slices.Concat([]Limits{{}}, limits) {
		dir.memories[at] = &memory{Limits: l, sources: slices.Concat([]int{at}, sources(at), []int{Backing})}
	}
	dir.memories[Backing] = &memory{sources: append([]int{Backing}, dir.memories[HostMemory].sources...)}
	return dir
}

// nearest returns the best source from which m can get a piece. If linked is false,
// the piece must be staged through the host.
func (m *memory) nearest(h *holders) (source int, linked bool) {
	for _, source := range m.sources {
		if h.here>>source&1 != 0 {
			return source, true
		}
	}
	return bits.TrailingZeros64(h.here), false
}

// pieceHint caches the lookup for a view that is exactly one piece, such as a tile.
type pieceHint struct {
	of    *copies
	piece *region.Piece[holders]
	bytes int
	// blockList is the hint for copies.blocks. It may be nil.
	blockList *region.Piece[[]*Block]
}

// piece is pieceOf, given only the use. It may return nil.
func (u *Use) piece() *region.Piece[holders] {
	if u.Mode.Private() {
		return nil
	}
	if b := u.View.Datum.Binding(); b != nil {
		if c := b.copies.Load(); c != nil {
			return c.pieceOf(u)
		}
	}
	return nil
}

// pieceOf returns the piece that is exactly what u touches, or nil.
func (c *copies) pieceOf(u *Use) *region.Piece[holders] {
	v := u.View
	if u.Part != nil || v.reshaped {
		return nil
	}
	if v.found.of != c || v.found.piece.Box != v.Box {
		if v.Box.Empty() {
			return nil
		}
		p := c.pieces.At(v.Box.Lo)
		if p.Box != v.Box {
			return nil
		}
		v.found = pieceHint{of: c, piece: p, bytes: v.Len() * v.Datum.ElemBytes}
	}
	return v.found.piece
}

func copiesOf(b *Binding) *copies {
	if c := b.copies.Load(); c != nil {
		return c
	}
	return newCopies(b, HostMemory)
}

func newCopies(b *Binding, home int) *copies {
	d := b.Datum
	c := new(copies)
	c.blocks = region.NewMap(d.Box(), nil, func(list []*Block) []*Block { return list },
		func(a, b *[]*Block) bool { return slices.Equal(*a, *b) })
	c.home = &Block{Memory: home, Datum: d, Box: d.Box(), of: c, valid: d.Box().Size()}
	c.pieces = region.NewMap(d.Box(), holders{here: 1 << home, valid: []*Block{c.home}},
		func(h holders) holders { return h },
		func(a, b *holders) bool {
			return slices.Equal(a.arriving, b.arriving) && len(a.valid) == len(b.valid) &&
				!slices.ContainsFunc(a.valid, func(x *Block) bool { return !slices.Contains(b.valid, x) })
		})
	b.copies.Store(c)
	return c
}

func (h *holders) in(memory int) *Block {
	if h.here>>memory&1 == 0 {
		return nil
	}
	at := h.before(memory)
	for len(h.valid) > bits.OnesCount64(h.here) && h.valid[at].Memory != memory {
		at++
	}
	return h.valid[at]
}

// before counts the lower-numbered memories that hold the piece.
func (h *holders) before(memory int) int { return bits.OnesCount64(h.here & (1<<memory - 1)) }

func (h *holders) add(b *Block) {
	at := h.before(b.Memory)
	for len(h.valid) > bits.OnesCount64(h.here) && at < len(h.valid) && h.valid[at].Memory < b.Memory {
		at++
	}
	h.here, h.valid = h.here|1<<b.Memory, slices.Insert(slices.Clip(h.valid), at, b)
}

func (h *holders) arrivingAt(b *Block) *Transfer {
	for _, t := range h.arriving {
		if t.Dst == b {
			return t
		}
	}
	return nil
}

// Claim makes the blocks the only holders of what the uses write. If transfers
// are still moving those elements, it changes nothing and returns them: wait
// for them and call it again.
func (dir *Directory) Claim(uses []Use, blocks []*Block) (busy []*Transfer) {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	eachWritten(uses, blocks, func(b *Block, box region.Box) { busy = b.of.arriving(busy, box) })
	if len(busy) == 0 {
		eachWritten(uses, blocks, func(b *Block, box region.Box) {
			if dir.makeSole(b, box); b.of.paged() {
				b.Datum.store.Load().changed.Store(true)
			}
		})
	}
	return busy
}

// arriving appends the transfers that are moving some of a box.
func (c *copies) arriving(busy []*Transfer, box region.Box) []*Transfer {
	c.pieces.Visit(box, func(p *region.Piece[holders]) { busy = append(busy, p.Value.arriving...) })
	return busy
}

func (dir *Directory) makeSole(b *Block, box region.Box) {
	only := []*Block{b}
	var scratch [1]*region.Piece[holders]
	for _, p := range b.of.pieces.Isolate(scratch[:0], box) {
		b.valid += p.Box.Size()
		stale := p.Value.valid
		p.Value.setValid(only)
		for _, old := range stale {
			old.valid -= p.Box.Size()
			dir.collect(old)
		}
	}
	b.of.pieces.Tidy()
}

// eachWritten calls f for each written box, skipping uses whose block is already the only holder.
func eachWritten(uses []Use, blocks []*Block, f func(*Block, region.Box)) {
	var scratch [1]Region
	for i, b := range blocks {
		u := &uses[i]
		if b == nil || u.Part == nil && u.Mode == Read {
			continue
		}
		if p := b.of.pieceOf(u); p != nil && len(p.Value.valid) == 1 && p.Value.valid[0] == b && len(p.Value.arriving) == 0 {
			continue
		}
		for _, r := range u.Regions(scratch[:]) {
			if r.Mode != Read {
				f(b, r.Box)
			}
		}
	}
}

// Valid returns the elements of a datum that are valid in a memory. Here and in Missing
// and Locate, the store counts as a part of the host.
func (dir *Directory) Valid(b *Binding, memory int) region.Set {
	c := b.copies.Load()
	if c == nil {
		if memory == HostMemory {
			return region.SetOf(b.Datum.Box())
		}
		return nil
	}
	dir.mu.Lock()
	defer dir.mu.Unlock()
	var valid region.Set
	c.pieces.Visit(b.Datum.Box(), func(p *region.Piece[holders]) {
		if onHost(p.Value.here)>>memory&1 != 0 {
			valid = append(valid, p.Box)
		}
	})
	return valid
}

// Missing calls f for each piece that the uses read and that is not valid in a
// memory, with its size, the memory that it would come from, and whether it is on
// its way. f is called under the directory's lock.
func (dir *Directory) Missing(at int, uses []Use, f func(bytes, source int, arriving bool)) {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	m := dir.memories[at]
	tell := func(h *holders, bytes int) {
		source, _ := m.nearest(h)
		if source == Backing {
			source = HostMemory
		}
		if source != at {
			f(bytes, source, h.coming>>at&1 != 0)
		}
	}
	var scratch [1]Region
	for i := range uses {
		u := &uses[i]
		if p := u.piece(); p != nil {
			if u.Mode != Overwrite {
				tell(&p.Value, u.View.found.bytes)
			}
			continue
		}
		c, elem := u.copies(), u.View.Datum.ElemBytes
		if c == nil && at == HostMemory || u.Mode == Reduce {
			continue
		}
		for _, r := range u.Regions(scratch[:]) {
			switch {
			case r.Mode == Overwrite:
			case c == nil:
				f(r.Box.Size()*elem, HostMemory, false)
			default:
				c.pieces.Visit(r.Box, func(p *region.Piece[holders]) { tell(&p.Value, p.Box.Intersect(r.Box).Size()*elem) })
			}
		}
	}
}

// Forget discards all blocks of a datum. If transfers are still moving its
// elements, it changes nothing and returns them, as Claim does.
func (dir *Directory) Forget(b *Binding) (busy []*Transfer) {
	dir.count(b, false)
	c := b.copies.Load()
	if c == nil {
		return nil
	}
	dir.mu.Lock()
	defer dir.mu.Unlock()
	if busy = c.arriving(nil, b.Datum.Box()); busy != nil {
		return busy
	}
	if c.paged() {
		dir.pagedBytes.Add(-b.Datum.bytes())
	}
	for _, block := range c.overlapping(b.Datum.Box()) {
		dir.discard(block)
	}
	b.copies.Store(nil)
	return nil
}
