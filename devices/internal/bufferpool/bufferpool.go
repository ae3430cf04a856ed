// Package bufferpool allocates a device's memory. It keeps freed blocks, because a
// GPU's driver is slow to allocate and may stall every queue to release.
package bufferpool

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tandemrt/tandem/devices"
)

const (
	// maxIdleBlocks bounds the search for a freed buffer to use again.
	maxIdleBlocks = 64
	// maxIdleBytesOnMiss is how much freed memory is kept when none of it fits, so
	// that the device holds little more than its live buffers.
	maxIdleBytesOnMiss = 32 << 20
)

// ErrClosed reports the use of a device after Close.
var ErrClosed = errors.New("the device is closed")

// Pool is the buffers of one device, which sets the exported fields before the
// first use. Goroutines may share it.
type Pool struct {
	Info *devices.Info
	// Allocate returns memory that the device really holds. When that is short, its
	// error wraps devices.ErrOutOfMemory.
	Allocate func(bytes int) (memory uintptr, err error)
	Release  func(memory uintptr) error

	closed               atomic.Bool
	mu                   sync.Mutex
	live                 map[*Buffer]struct{}
	idle                 []block // the oldest first
	liveBytes, idleBytes int64   // the first includes allocations under way
}

// block is an allocation of the driver's.
type block struct {
	memory uintptr
	bytes  int
}

// Buffer is one use of a block. A block that is used again gets a new Buffer, so
// that a use after Free is detected.
type Buffer struct {
	pool  *Pool
	block block
	bytes int
}

// Memory returns the driver's handle or address.
func (b *Buffer) Memory() uintptr { return b.block.memory }

// Bytes returns the size that was asked for.
func (b *Buffer) Bytes() int { return b.bytes }

// Alloc is that of devices.Device.
func (p *Pool) Alloc(bytes int) (devices.Buffer, error) {
	taken, err := p.take(bytes)
	if err != nil {
		return nil, fmt.Errorf("%s: allocate %d bytes: %w", p.Info.ID, bytes, err)
	}
	b := &Buffer{p, taken, bytes}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.live == nil {
		p.live = make(map[*Buffer]struct{})
	}
	p.live[b] = struct{}{}
	return b, nil
}

func (p *Pool) take(bytes int) (block, error) {
	switch {
	case p.closed.Load():
		return block{}, ErrClosed
	case bytes <= 0:
		return block{}, errors.New("the size must be positive")
	case int64(bytes) > p.Info.MaxBufferBytes:
		return block{}, fmt.Errorf("%w: the largest buffer has %d", devices.ErrOutOfMemory, p.Info.MaxBufferBytes)
	}
	if b, ok := p.reuse(bytes); ok {
		return b, nil
	}
	// Drivers overcommit, so the count is kept here.
	room, ok := p.reserve(int64(bytes))
	if !ok {
		return block{}, fmt.Errorf("%w: %d of %d are free", devices.ErrOutOfMemory, room, p.Info.MemoryBytes)
	}
	var memory uintptr
	err := p.Trim(min(room, maxIdleBytesOnMiss))
	if err == nil {
		memory, err = p.Allocate(bytes)
	}
	if errors.Is(err, devices.ErrOutOfMemory) && p.Trim(0) == nil {
		memory, err = p.Allocate(bytes)
	}
	if err != nil {
		p.reserve(-int64(bytes))
		return block{}, err
	}
	return block{memory, bytes}, nil
}

// reuse takes the latest idle block that is at most an eighth too large.
func (p *Pool) reuse(bytes int) (block, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, b := range slices.Backward(p.idle) {
		if bytes <= b.bytes && b.bytes-bytes <= bytes/8 {
			p.idle = slices.Delete(p.idle, i, i+1)
			p.idleBytes -= int64(b.bytes)
			p.liveBytes += int64(b.bytes)
			return b, true
		}
	}
	return block{}, false
}

// reserve counts bytes as live if they fit, and returns the room that is left.
func (p *Pool) reserve(bytes int64) (room int64, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if ok = bytes <= p.Info.MemoryBytes-p.liveBytes; ok {
		p.liveBytes += bytes
	}
	return p.Info.MemoryBytes - p.liveBytes, ok
}

// Trim releases the oldest idle blocks, until the rest hold at most so many bytes.
func (p *Pool) Trim(bytes int64) error {
	p.mu.Lock()
	var surplus []block
	for p.idleBytes > bytes || len(p.idle) > maxIdleBlocks {
		surplus = append(surplus, p.idle[0])
		p.idleBytes -= int64(p.idle[0].bytes)
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	p.mu.Unlock()
	var err error
	for _, b := range surplus {
		err = errors.Join(err, p.Release(b.memory))
	}
	return err
}

// Free implements devices.Buffer.
func (b *Buffer) Free() error {
	p := b.pool
	if p.closed.Load() {
		return nil // Close has released it
	}
	if !p.retire(b) {
		return fmt.Errorf("%s: a buffer was freed twice", p.Info.ID)
	}
	if err := p.Trim(p.Info.MemoryBytes / 4); err != nil {
		return fmt.Errorf("%s: free a buffer: %w", p.Info.ID, err)
	}
	return nil
}

// retire makes a buffer's block idle, and reports whether it was live.
func (p *Pool) retire(b *Buffer) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, ok := p.live[b]; !ok {
		return false
	}
	delete(p.live, b)
	p.idle = append(p.idle, b.block)
	p.liveBytes -= int64(b.block.bytes)
	p.idleBytes += int64(b.block.bytes)
	return true
}

// Own returns a buffer as a live one of this pool's, if that is what it is.
func (p *Pool) Own(given devices.Buffer) (*Buffer, error) {
	b, ok := given.(*Buffer)
	if !ok || b.pool != p {
		return nil, errors.New("the buffer belongs to another device")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, ok := p.live[b]; !ok {
		return nil, errors.New("a buffer was used after it was freed")
	}
	return b, nil
}

// Close releases all memory, freed or not.
func (p *Pool) Close() error {
	p.closed.Store(true)
	for b := range p.live {
		p.retire(b)
	}
	return p.Trim(0)
}
