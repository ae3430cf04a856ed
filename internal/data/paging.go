package data

import (
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/spill"
)

// The host holds an ordinary datum as one slice, which is its home. The home of a paged
// datum is its store, and the host caches blocks of it as a device does.

// Backing is the memory number of the stores.
const Backing = 63

// HostOptions say which data a directory pages. By default, only data with a Source.
type HostOptions struct {
	// Limit, if not 0, bounds the bytes of the host's blocks. The rest goes to Disk.
	Limit int64
	Disk  *spill.File
	// Partial keeps the host from holding more of a datum than is used.
	Partial bool
}

// PagesAll reports whether arrays without a source are paged too.
func (o HostOptions) PagesAll() bool { return o.Limit > 0 || o.Partial }

// capacity is the part of the limit that blocks may use once not all data fits. The rest
// is for staging buffers, profiling samples and the work space of libraries.
func (o HostOptions) capacity() int64 { return o.Limit - min(o.Limit/16, 64<<20) }

// Paging reports whether any datum was ever paged here.
func (dir *Directory) Paging() bool { return dir.paging.Load() }

// HostBytes returns what the host's blocks take now, and the most that they ever took.
func (dir *Directory) HostBytes() (held, peak int64) {
	dir.pool.mu.Lock()
	defer dir.pool.mu.Unlock()
	return dir.pool.held, dir.pool.peak
}

// Close frees the memory that was kept for further blocks.
func (dir *Directory) Close() {
	dir.pool.mu.Lock()
	defer dir.pool.mu.Unlock()
	dir.pool.trim(0)
}

// Charge counts an unpaged array against the host's limit. A negative size releases it.
func (dir *Directory) Charge(bytes int) {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	dir.memories[HostMemory].used += int64(bytes)
	dir.pool.charge(bytes)
}

// count starts or stops counting a source that stays in the Go heap. It counts twice,
// since the collector lets as much garbage gather as there is live data.
func (dir *Directory) count(b *Binding, on bool) {
	if !b.Datum.counted || dir.host.Limit == 0 || b.counted.Swap(on) == on {
		return
	}
	bytes := 2 * b.Datum.bytes()
	if !on {
		bytes = -bytes
	}
	dir.pagedBytes.Add(bytes)
	dir.Charge(int(bytes))
}

// admit makes a datum that is being bound a paged one, if the options call for that. The caller holds its lock.
func (dir *Directory) admit(b *Binding) {
	d := b.Datum
	dir.count(b, true)
	if !d.Paged() && (!dir.host.PagesAll() || d.Borrowed || d.Box().Empty()) {
		return
	}
	s := d.paged()
	s.mu.Lock()
	s.disk = dir.host.Disk
	s.mu.Unlock()
	dir.mu.Lock()
	defer dir.mu.Unlock()
	dir.paging.Store(true)
	dir.pagedBytes.Add(d.bytes())
	c := newCopies(b, Backing)
	if earlier := d.host.Swap(nil); earlier != nil {
		d.keepTable(*earlier)
		block := &Block{Datum: d, Box: d.Box(), of: c, pool: &dir.pool, adopted: true}
		block.allocate.Do(func() { block.pages.bytes = *earlier })
		dir.pool.charge(len(*earlier))
		dir.take(HostMemory, nil, []*Block{block})
		dir.makeSole(block, d.Box())
	}
}

func (c *copies) paged() bool { return c != nil && c.home.Memory == Backing }

// paged reports whether b, which may be nil, is one of the host's blocks of a paged datum.
func (b *Block) paged() bool { return b != nil && b.Memory == HostMemory && b.of.paged() }

// AllFit reports whether the host could hold all paged data at once.
func (dir *Directory) AllFit() bool {
	return dir.host.Limit == 0 || dir.pagedBytes.Load() <= dir.host.Limit
}

// ErrOverLimit reports uses that cannot be on the host at once.
var ErrOverLimit = invalid.Errorf("the host's memory limit is too low")

// Request asks for the host's blocks for some uses.
type Request struct {
	Uses []Use
	// Transient is set if they will not be used again soon, so that new blocks need not stay.
	Transient bool
	// Early is set for a prefetch, which leaves alone what other tasks are about to use.
	Early bool
	// Blocked counts the holders of paged blocks that may be waiting for this request. If
	// all holders are, the request exceeds the limit rather than deadlock.
	Blocked int
}

// Grant answers a Request. If Blocks is nil, ask again after the transfers of the Fetch
// have ended or, if there are none, after blocks have been released.
type Grant struct {
	Blocks []*Block
	// Fetch writes back blocks that must be evicted now or, if Blocks is set, soon.
	Fetch
	Exceeds bool
}

// ReserveOnHost is Reserve for the host, where it also makes room.
func (dir *Directory) ReserveOnHost(r Request) (g Grant, err error) {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	blocks, limit := make([]*Block, len(r.Uses)), dir.host.Limit
	fresh, how, err := dir.chooseOnHost(r.Uses, blocks)
	if err != nil {
		return g, err
	}
	m, capacity := dir.memories[HostMemory], limit
	if !dir.AllFit() {
		capacity = dir.host.capacity()
	}
	short := m.used - capacity
	for _, b := range fresh {
		b.pool, b.transient, short = &dir.pool, r.Transient && how != whole, short+int64(b.Bytes())
	}
	if limit > 0 && len(fresh) > 0 && short > 0 {
		short, moving := dir.evictFromHost(&g.Fetch, short, blocks, r.Early)
		if short > 0 && (r.Early || moving || dir.hostHolds > r.Blocked) {
			return Grant{Fetch: g.Fetch}, nil
		}
	}
	dir.take(HostMemory, blocks, fresh)
	g.Exceeds = limit > 0 && len(fresh) > 0 && m.used > limit
	if slices.ContainsFunc(blocks, (*Block).paged) {
		dir.hostHolds++
	}
	if g.Blocks = blocks; len(fresh) > 0 && !dir.AllFit() {
		dir.writeBehind(&g.Fetch)
	}
	return g, nil
}

// chooseOnHost prefers large blocks, which avoid copies between blocks, as long as
// they leave space for other tasks.
func (dir *Directory) chooseOnHost(uses []Use, blocks []*Block) (fresh []*Block, how fit, err error) {
	if dir.AllFit() {
		if how = whole; dir.host.Partial {
			how = preallocating
		}
		return chooseBlocks(HostMemory, uses, how, blocks), how, nil
	}
	var all int64
	var largest *Block
	for _, how = range [...]fit{preallocating, reusing, exact} {
		fresh, all, largest = chooseBlocks(HostMemory, uses, how, blocks), 0, nil
		for i, b := range blocks {
			if b.paged() && b != uses[i].View.block && !slices.Contains(blocks[:i], b) {
				if all += int64(b.Bytes()); largest == nil || b.Bytes() > largest.Bytes() {
					largest = b
				}
			}
		}
		if all <= dir.host.Limit/4 {
			break
		}
	}
	if all > dir.host.Limit {
		err = fmt.Errorf("%w: %d bytes are needed at once, %d of them for the %v, and the limit is %d",
			ErrOverLimit, all, largest.Bytes(), largest.Datum, dir.host.Limit)
	}
	return fresh, how, err
}

// evictFromHost drops idle blocks in LRU order, or plans their write-back. It returns
// the bytes that are still missing, and whether pending transfers will free more.
func (dir *Directory) evictFromHost(f *Fetch, short int64, spared []*Block, early bool) (_ int64, moving bool) {
	var leaving int64
	for b := range dir.memories[HostMemory].victims(!early) {
		if b.users > b.moving || slices.Contains(spared, b) {
			continue
		}
		if dir.writeBack(f, b); b.users > 0 {
			moving, leaving = true, leaving+int64(b.Bytes())
		} else {
			short -= int64(b.Bytes())
			dir.drop(b)
		}
		if short <= leaving {
			break
		}
	}
	return short, moving
}

// writeBehind writes back the next victims in advance, so that evicting them takes no wait.
func (dir *Directory) writeBehind(f *Fetch) {
	const maxBlocks = 8
	m, looked := dir.memories[HostMemory], 0
	ready := dir.host.capacity() - m.used
	for b := range m.victims(false) {
		if looked++; looked > maxBlocks || ready >= dir.host.Limit/8 {
			return
		}
		if b.users == b.moving {
			dir.writeBack(f, b)
			ready += int64(b.Bytes())
		}
	}
}

// dirty returns the elements of b that neither the store nor another block of the host has.
func (b *Block) dirty() (set region.Set) {
	b.of.pieces.Visit(b.Box, func(p *region.Piece[holders]) {
		h := &p.Value
		if slices.Contains(h.valid, b) && !slices.ContainsFunc(h.valid, func(other *Block) bool { return other != b && other.offDevice() }) {
			set = set.AddDisjoint(p.Box)
		}
	})
	return set
}

func (b *Block) offDevice() bool { return b.Memory == HostMemory || b.Memory == Backing }

func (dir *Directory) writeBack(f *Fetch, b *Block) {
	for _, box := range b.dirty() {
		dir.bring(f, b.of.home, box, Nearest)
	}
}

// writeBackTarget returns the block to which a device writes a box back. For a paged datum
// that is a host block if one fits without eviction, and otherwise the store.
func (dir *Directory) writeBackTarget(c *copies, box region.Box) *Block {
	if !c.paged() {
		return c.home
	}
	if b := c.find(HostMemory, box, false); b != nil {
		return b
	}
	b := &Block{Datum: c.home.Datum, Box: box, of: c, pool: &dir.pool}
	if limit := dir.host.capacity(); limit > 0 && dir.memories[HostMemory].used+int64(b.Bytes()) > limit {
		return c.home
	}
	dir.take(HostMemory, nil, []*Block{b})
	return b
}

// Evacuate plans the transfers after which no device has the only copy of what a use of a
// paged datum touches. It reads nothing from the store.
func (dir *Directory) Evacuate(u Use) (f Fetch) {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	c := u.copies()
	for _, r := range u.Regions(nil) {
		var away region.Set
		c.pieces.Visit(r.Box, func(p *region.Piece[holders]) {
			if onHost(p.Value.here)>>HostMemory&1 != 0 {
				return
			}
			if t := p.Value.pendingWriteBack(); t != nil {
				f.Await = append(f.Await, t)
			} else {
				away = away.AddDisjoint(p.Box.Intersect(r.Box))
			}
		})
		for _, box := range away {
			dir.bring(&f, dir.writeBackTarget(c, box), box, Nearest)
		}
	}
	return f
}

// Save plans the transfers after which a paged datum's store has all of it. With inMemory
// set, or no disk, the store takes over the host's blocks. Nothing may be using the datum.
func (dir *Directory) Save(b *Binding, inMemory bool) (f Fetch) {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	c, s := b.copies.Load(), b.Datum.store.Load()
	if inMemory || dir.host.Disk == nil {
		s.mu.Lock()
		s.disk = nil
		s.mu.Unlock()
		kept := map[*Block]*extent{}
		c.pieces.Visit(s.whole, func(p *region.Piece[holders]) {
			h := &p.Value
			block := h.in(HostMemory)
			if block == nil || (h.here|h.coming)>>Backing != 0 {
				return
			}
			if kept[block] == nil {
				kept[block], block.adopted = &extent{box: block.Box, memory: block.pages}, true
			}
			s.put(p.Box, kept[block])
			h.add(c.home)
		})
	}
	dir.bring(&f, c.home, s.whole, Nearest)
	return f
}

// Discard resets a box of a paged datum to its initial values, and frees the blocks that
// held nothing else. It returns busy transfers as Claim does.
func (dir *Directory) Discard(b *Binding, box region.Box) (busy []*Transfer) {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	c := b.copies.Load()
	if !c.paged() {
		return nil
	}
	if busy = c.arriving(nil, box); busy == nil {
		dir.makeSole(c.home, box)
		b.Datum.store.Load().put(box, nil)
	}
	return busy
}

// Place returns a copy of uses in which views of paged data refer to their reserved host
// blocks, as OnHost requires. It returns nil if no use is paged.
func Place(uses []Use, blocks []*Block) (placed []Use) {
	for i, b := range blocks {
		if b.paged() {
			if placed == nil {
				placed = slices.Clone(uses)
			}
			placed[i].View = new(uses[i].View.Clone())
			placed[i].View.block = b
		}
	}
	return placed
}

// PlaceWithin makes uses refer to the blocks of overlapping placed uses, where those
// cover them. Reserve then returns the same blocks.
func PlaceWithin(uses, placed []Use) []Use {
	var blocks []*Block
	for i, bounds := range sharedExtents(uses) {
		for _, outer := range placed {
			v, b := uses[i].View, outer.View.block
			if b != nil && b.Datum == v.Datum && outer.Extent().Overlaps(bounds) && b.Box.Contains(bounds) {
				if blocks == nil {
					blocks = make([]*Block, len(uses))
				}
				blocks[i] = b
			}
		}
	}
	if blocks == nil {
		return uses
	}
	return Place(uses, blocks)
}

// Carry performs a transfer. It calls onDevice for each copy to or from a device's buffer.
func (t *Transfer) Carry(onDevice func(*Transfer) error) error {
	d := t.Src.Datum
	s := d.store.Load()
	switch src, dst := t.Src.Memory, t.Dst.Memory; {
	case src == HostMemory && dst == HostMemory:
		t.Dst.packed().copyFrom(t.Src.packed(), t.Box)
		return nil
	case src == Backing && dst == HostMemory:
		return s.read(t.Dst.packed(), t.Box)
	case src == HostMemory && dst == Backing:
		return s.write(t.Src.packed(), t.Box)
	case src != Backing && dst != Backing:
		return onDevice(t)
	}
	return staged(t.Box, d.ElemBytes, func(part packed) error {
		stage := &Block{Datum: d, Box: part.box, of: t.Src.of}
		stage.allocate.Do(func() { stage.pages.bytes = part.bytes })
		in, out := Transfer{Src: t.Src, Dst: stage, Box: part.box}, Transfer{Src: stage, Dst: t.Dst, Box: part.box}
		if err := in.Carry(onDevice); err != nil {
			return err
		}
		return out.Carry(onDevice)
	})
}

func (b *Block) packed() packed { return packed{b.Box, b.Storage().Host, b.Datum.ElemBytes} }
