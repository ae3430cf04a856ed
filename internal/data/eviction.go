package data

import (
	"errors"
	"iter"
	"slices"
)

// This file decides which blocks leave a memory.

func (b *Block) unlink() { b.older.newer, b.newer.older, b.older, b.newer = b.newer, b.older, nil, nil }

// touch makes a block the most recently used.
func (m *memory) touch(b *Block) {
	ring := &m.rings[min(1, b.wanted)]
	if ring.newer == nil {
		ring.older, ring.newer = ring, ring
	}
	if b.newer != nil {
		b.unlink()
	}
	b.older, b.newer = ring.older, ring
	b.older.newer, ring.older = b, b
}

// victims yields blocks in LRU order: first those that no queued task needs and then,
// with wantedToo, the others. The yielded block may be dropped.
func (m *memory) victims(wantedToo bool) iter.Seq[*Block] {
	return func(yield func(*Block) bool) {
		for i := 0; i == 0 || i == 1 && wantedToo; i++ {
			for ring, b := &m.rings[i], m.rings[i].newer; b != nil && b != ring; {
				next := b.newer
				if !yield(b) {
					return
				}
				b = next
			}
		}
	}
}

// Want adds change to the number of queued tasks that need the host's blocks. Such
// blocks are evicted last, and never by a prefetch.
func (dir *Directory) Want(blocks []*Block, change int) {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	dir.want(blocks, change)
}

func (dir *Directory) want(blocks []*Block, change int) {
	for _, b := range blocks {
		if b != nil && b.newer != nil {
			b.wanted += change
			dir.memories[b.Memory].touch(b)
		}
	}
}

// Resident reports whether the uses are already valid in a memory, so that a prefetch
// has nothing to do. If so, it marks their blocks as ReserveAhead would.
func (dir *Directory) Resident(at int, uses []Use) bool {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	var scratch [4]*Block
	blocks := scratch[:0]
	for i := range uses {
		p := uses[i].piece()
		if p == nil || p.Value.here>>at&1 == 0 {
			return false
		}
		blocks = append(blocks, p.Value.in(at))
	}
	if at != HostMemory {
		dir.want(blocks, 1)
	}
	return true
}

// ReserveAhead is Reserve for a prefetch. The blocks count as needed by a queued task until
// that task reserves them. It evicts only blocks that are clean, idle and not so needed. The
// Fetch writes back the next victims, and must be carried out even with ErrFull.
func (dir *Directory) ReserveAhead(at int, uses []Use) (_ []*Block, f Fetch, err error) {
	if at == HostMemory {
		g, err := dir.ReserveOnHost(Request{Uses: uses, Early: true})
		if err == nil && g.Blocks == nil {
			err = ErrFull
		}
		return g.Blocks, g.Fetch, err
	}
	dir.mu.Lock()
	defer dir.mu.Unlock()
	if slices.ContainsFunc(uses, unleased) {
		return nil, f, ErrFull
	}
	m, blocks := dir.memories[at], make([]*Block, len(uses))
	fresh, err := dir.choose(at, uses, blocks)
	if err != nil && !errors.Is(err, ErrFull) {
		return nil, f, err
	}
	dir.want(blocks, 1)
	if err != nil {
		const maxSkipped = 8
		passed := 0
		for b := range m.victims(false) {
			if b.users == 0 && dir.evict(&f, b) {
				err = m.admits(blocks, fresh)
			} else {
				passed++
			}
			if err == nil || passed == maxSkipped {
				break
			}
		}
	}
	if err != nil {
		return nil, f, err
	}
	for _, b := range fresh {
		b.wanted = 1
	}
	dir.take(at, blocks, fresh)
	return blocks, f, nil
}

// Eviction is one step towards making room in a memory.
type Eviction struct {
	// Fetch writes back the sole copies of the next victim.
	Fetch
	// Busy is set if nothing can go until a task or a transfer releases a block.
	Busy bool
	// Empty is set if the memory holds no block at all.
	Empty bool
}

// Evict picks the least recently used idle block of a memory, avoiding those that queued
// tasks need and, above all, those that uses need. It drops the block or, if that holds
// sole copies, plans their write-back.
func (dir *Directory) Evict(at int, uses []Use) (step Eviction) {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	needed := make([]*Block, len(uses))
	if _, simple := simpleBlocks(at, uses, needed); !simple {
		chooseBlocks(at, uses, reusing, needed)
	}
	var victim *Block
	for b := range dir.memories[at].victims(true) {
		if b.users > 0 {
			step.Busy = true
		} else if victim = b; !slices.Contains(needed, b) {
			step.Busy = false
			break
		}
	}
	if step.Empty = victim == nil && !step.Busy; !step.Busy && !step.Empty {
		dir.evict(&step.Fetch, victim)
	}
	return step
}

// evict drops an idle block of a device, or else plans the write-back of its sole copies.
func (dir *Directory) evict(f *Fetch, b *Block) (dropped bool) {
	sole := b.sole()
	if len(sole) == 0 {
		dir.drop(b)
	}
	for _, box := range sole {
		dir.bring(f, dir.writeBackTarget(b.of, box), box, Nearest)
	}
	return len(sole) == 0
}
