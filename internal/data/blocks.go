package data

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/region"
)

// Block is a box of a datum, packed, in one memory.
type Block struct {
	Memory int
	Datum  *Datum
	Box    region.Box
	// Buffer is nil on the host, and until whoever reserved the block sets it.
	Buffer devices.Buffer

	of         *copies
	valid      int  // elements
	users      int  // tasks and transfers
	moving     int  // the transfers among them
	wanted     int  // queued tasks that are about to use it
	superseded bool // a larger block of the same memory contains it
	transient  bool // it goes as soon as it holds no sole copy

	// A host block of a paged datum allocates its pages on first use.
	pool     *pagePool
	pages    pages
	allocate sync.Once
	adopted  bool // they are not the pool's to use again

	// blockList is a hint for its piece of copies.blocks.
	blockList *region.Piece[[]*Block]
	// older and newer link the blocks of a memory. They are nil for a home.
	older, newer *Block
}

// Bytes returns the size of the block.
func (b *Block) Bytes() int { return b.Box.Size() * b.Datum.elemBytes(b.Memory) }

// Storage returns the memory behind the block.
func (b *Block) Storage() devices.Memory {
	switch {
	case b.Memory != HostMemory:
		return devices.Memory{Buffer: b.Buffer}
	case b == b.of.home:
		return devices.Memory{Host: b.Datum.Host()}
	}
	b.allocate.Do(func() { b.pages = b.pool.take(b.Bytes()) })
	return devices.Memory{Host: b.pages.bytes}
}

// Limits are the bytes that a memory holds in all and in one buffer. Zero is no limit.
type Limits struct{ Total, Buffer int64 }

type memory struct {
	Limits
	// sources lists this memory and those linked to it, the fastest first.
	sources []int
	used    int64
	count   int
	// rings are two LRU lists of its blocks: those that no queued task needs, and the others.
	rings [2]Block
}

// maxBlocks bounds the driver's handles, however small the buffers are.
const maxBlocks = 1 << 16

// ErrFull reports that a memory has no room now, but may have after Evict or
// after other tasks release their blocks.
var ErrFull = errors.New("the memory is full")

// Reserve returns the block in which a task will find each use, and pins the blocks
// until Release. It reserves all or none. An empty use gets nil, as does, on the
// host, a datum that has never left it. Paged data on the host need ReserveOnHost.
func (dir *Directory) Reserve(at int, uses []Use) ([]*Block, error) {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	blocks := make([]*Block, len(uses))
	if at == HostMemory {
		for i, u := range uses {
			if c := u.copies(); c != nil {
				blocks[i] = c.home
				c.home.users++
			}
		}
		return blocks, nil
	}

	fresh, err := dir.choose(at, uses, blocks)
	if err != nil {
		return nil, err
	}
	for _, b := range blocks {
		if b != nil {
			b.wanted = max(0, b.wanted-1)
		}
	}
	dir.take(at, blocks, fresh)
	return blocks, nil
}

// choose fills blocks for a device's memory, and returns those that must be allocated.
// It does both even if it returns ErrFull.
func (dir *Directory) choose(at int, uses []Use, blocks []*Block) (fresh []*Block, err error) {
	m := dir.memories[at]
	if fresh, simple := simpleBlocks(at, uses, blocks); simple {
		if len(fresh) == 0 {
			return nil, nil
		}
		if err = m.admits(blocks, fresh); err == nil || errors.Is(err, ErrFull) {
			return fresh, err
		}
	}
	// From the most convenient choice of blocks to the smallest.
	for _, how := range [...]fit{preallocating, reusing, exact} {
		fresh = chooseBlocks(at, uses, how, blocks)
		if err = m.admits(blocks, fresh); err == nil || errors.Is(err, ErrFull) && how != preallocating {
			break
		}
	}
	return fresh, err
}

// take adds the fresh blocks to a memory, and pins all of blocks.
func (dir *Directory) take(at int, blocks, fresh []*Block) {
	m := dir.memories[at]
	for _, b := range fresh {
		m.used, m.count = m.used+int64(b.Bytes()), m.count+1
		m.touch(b)
		b.of.index(b, func(others []*Block, b *Block) []*Block {
			for _, old := range others {
				old.superseded = old.superseded || old.Memory == at && !b.transient && b.Box.Contains(old.Box)
			}
			return with(others, b)
		})
	}
	for _, b := range blocks {
		if b == nil {
			continue
		}
		if b.users++; b != b.of.home {
			m.touch(b)
		}
	}
}

// simpleBlocks is the fast path of chooseBlocks for uses that are one piece each, as tiles
// are. Such uses are equal or disjoint, so they need no common block.
func simpleBlocks(at int, uses []Use, blocks []*Block) (fresh []*Block, simple bool) {
	for i := range uses {
		v, p := uses[i].View, uses[i].piece()
		if p == nil {
			return nil, false
		}
		b := p.Value.in(at)
		for j := 0; j < i && b == nil; j++ {
			if uses[j].View.found.piece == p {
				b = blocks[j]
			}
		}
		if b == nil || b.superseded {
			if hint := &v.found; hint.blockList == nil || hint.blockList.Box != v.Box {
				hint.blockList = hint.of.blocks.At(v.Box.Lo)
			}
			b = largest(v.found.blockList.Value, at, v.Box, false)
		}
		if b == nil {
			b = &Block{Datum: v.Datum, Memory: at, Box: v.Box, of: v.found.of, blockList: v.found.blockList}
			fresh = append(fresh, b)
		}
		blocks[i] = b
	}
	return fresh, true
}

type fit int

const (
	whole         fit = iota // a block for all of the datum
	preallocating            // any block that is large enough, or a new one with the room asked for
	reusing                  // any block that is large enough, or a new one that just fits
	exact                    // blocks that just fit
)

// chooseBlocks fills blocks and returns those that do not exist yet.
func chooseBlocks(at int, uses []Use, how fit, blocks []*Block) (fresh []*Block) {
	for i, need := range sharedExtents(uses) {
		blocks[i] = nil
		if need.Empty() {
			continue
		}
		u := uses[i]
		if c := u.copies(); at == HostMemory && !c.paged() {
			if c != nil {
				blocks[i] = c.home
			}
			continue
		}
		c, placed := copiesOf(u.View.Datum.Binding()), u.View.block
		if at != HostMemory || placed == nil || placed.of != c || placed.newer == nil || !placed.Box.Contains(need) {
			if placed = nil; how == whole {
				need = u.View.Datum.Box()
			}
		}
		// Uses that overlap have equal needs, and must get one block.
		if j := slices.IndexFunc(blocks[:i], func(b *Block) bool { return b != nil && b.of == c && b.Box.Contains(need) }); j >= 0 {
			blocks[i] = blocks[j]
		} else if placed != nil {
			blocks[i] = placed
		} else if blocks[i] = c.find(at, need, how == exact); blocks[i] == nil {
			if how == preallocating && u.Part != nil {
				need = need.Hull(u.Part.AllocExtent)
			}
			if blocks[i] = c.find(at, need, true); blocks[i] == nil {
				blocks[i] = &Block{Datum: u.View.Datum, Memory: at, Box: need, of: c}
				fresh = append(fresh, blocks[i])
			}
		}
	}
	return fresh
}

// sharedExtents returns the box that each use needs. Overlapping uses get the same box,
// because a kernel must see its own writes through both.
func sharedExtents(uses []Use) []region.Box {
	extents := make([]region.Box, len(uses))
	for i, u := range uses {
		extents[i] = u.Extent()
	}
	for grew := true; grew; {
		grew = false
		for i := range uses {
			for j := range i {
				if uses[i].View.Datum == uses[j].View.Datum && extents[i] != extents[j] && extents[i].Overlaps(extents[j]) {
					extents[i] = extents[i].Hull(extents[j])
					extents[j], grew = extents[i], true
				}
			}
		}
	}
	return extents
}

// find returns the largest block of a memory that contains need, or nil.
func (c *copies) find(at int, need region.Box, exactly bool) *Block {
	return largest(c.blocks.At(need.Lo).Value, at, need, exactly)
}

func largest(blocks []*Block, at int, need region.Box, exactly bool) (best *Block) {
	for _, b := range blocks {
		if b.Memory == at && (b.Box == need || !exactly && b.Box.Contains(need)) && (best == nil || b.Box.Size() > best.Box.Size()) {
			best = b
		}
	}
	return best
}

// overlapping returns the blocks that have room for some of a box, each once.
func (c *copies) overlapping(box region.Box) (blocks []*Block) {
	c.blocks.Visit(box, func(p *region.Piece[[]*Block]) {
		for _, b := range p.Value {
			// Of the pieces that list b, one holds the first point that it shares with box.
			if p.Box.Intersect(box).Lo == b.Box.Intersect(box).Lo {
				blocks = append(blocks, b)
			}
		}
	})
	return blocks
}

// index adds a block to the lists of its pieces, or removes it.
func (c *copies) index(b *Block, change func([]*Block, *Block) []*Block) {
	pieces := []*region.Piece[[]*Block]{b.blockList}
	if b.blockList == nil || b.blockList.Box != b.Box {
		pieces = c.blocks.Isolate(pieces[:0], b.Box)
	}
	for _, p := range pieces {
		p.Value = change(p.Value, b)
	}
	c.blocks.Tidy()
}

func (m *memory) admits(blocks, fresh []*Block) error {
	var all, extra int64
	for i, b := range blocks {
		if b == nil || slices.Contains(blocks[:i], b) {
			continue
		}
		bytes := int64(b.Bytes())
		if m.Buffer > 0 && bytes > m.Buffer {
			return fmt.Errorf("%w: the task needs %d bytes of a %v in one buffer, and the largest is %d",
				devices.ErrOutOfMemory, bytes, b.Datum, m.Buffer)
		}
		all += bytes
		if slices.Contains(fresh, b) {
			extra += bytes
		}
	}
	switch {
	case m.Total > 0 && all > m.Total:
		return fmt.Errorf("%w: the task needs %d bytes, and the device holds %d", devices.ErrOutOfMemory, all, m.Total)
	case m.Total > 0 && m.used+extra > m.Total, m.count+len(fresh) > maxBlocks:
		return ErrFull
	}
	return nil
}

// Release ends a task's hold on the blocks that Reserve gave it.
func (dir *Directory) Release(blocks []*Block) {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	if slices.ContainsFunc(blocks, (*Block).paged) {
		dir.hostHolds--
	}
	for _, b := range blocks {
		if b != nil {
			b.users--
			dir.collect(b)
		}
	}
}

// sole returns the elements that are valid in b and nowhere else.
func (b *Block) sole() (sole region.Set) {
	b.of.pieces.Visit(b.Box, func(p *region.Piece[holders]) {
		if len(p.Value.valid) == 1 && p.Value.valid[0] == b {
			sole = append(sole, p.Box)
		}
	})
	return sole
}

// collect discards an idle block that is invalid, or is no longer needed and has no sole copy.
func (dir *Directory) collect(b *Block) {
	switch {
	case b.newer == nil || b.users > 0 || b.wanted > 0 && b.Memory == HostMemory:
	case b.valid == 0:
		dir.discard(b)
	case (b.superseded || b.transient) && b.redundant():
		dir.drop(b)
	}
}

// redundant reports whether other blocks hold all that b does. For a host block, copies on devices do not count.
func (b *Block) redundant() bool {
	if b.Memory == HostMemory {
		return len(b.dirty()) == 0
	}
	return len(b.sole()) == 0
}

// drop removes a block that holds no sole copy.
func (dir *Directory) drop(b *Block) {
	b.of.pieces.Visit(b.Box, func(p *region.Piece[holders]) { p.Value.setValid(without(p.Value.valid, b)) })
	dir.discard(b)
}

func (dir *Directory) discard(b *Block) {
	m := dir.memories[b.Memory]
	m.used, m.count = m.used-int64(b.Bytes()), m.count-1
	b.unlink()
	b.of.index(b, without)
	switch {
	case b.Memory != HostMemory:
		dir.garbage = append(dir.garbage, b)
	case b.adopted:
		dir.pool.charge(-b.Bytes())
	case b.pages.bytes != nil:
		dir.pool.give(b.pages)
	}
	b.pages = pages{}
}

// Garbage returns, once each, the blocks whose buffers are to be freed.
func (dir *Directory) Garbage() []*Block {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	garbage := dir.garbage
	dir.garbage = nil
	return garbage
}

// with and without do not modify list.
func with[T comparable](list []T, x T) []T { return append(slices.Clip(list), x) }

func without[T comparable](list []T, x T) []T {
	i := slices.Index(list, x)
	switch {
	case i < 0:
		return list
	case i == 0:
		return list[1:]
	}
	return append(slices.Clip(list[:i]), list[i+1:]...)
}
