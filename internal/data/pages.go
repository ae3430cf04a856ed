package data

import (
	"sync"

	"github.com/tandemrt/tandem/internal/host"
)

// pagePool allocates the host's blocks. Large ones are mapped outside the Go heap, where
// garbage would double the resident size. Goroutines may share it.
type pagePool struct {
	limit int64 // of held and idle together, or 0

	mu               sync.Mutex
	held, idle, peak int64
	bySize           map[int][]pages // the idle ones
}

// pages is the memory of one block.
type pages struct {
	bytes  []byte
	mapped bool
}

const (
	minMappedBytes = 32 << 10
	// maxIdleBytes is for a pool with no limit.
	maxIdleBytes = 32 << 20
)

func (p pages) free() {
	if p.mapped {
		host.Unmap(p.bytes)
	}
}

// take returns uninitialized memory. Reusing it avoids page faults, which cost more
// than reading the block from a disk.
func (pool *pagePool) take(bytes int) pages {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	defer pool.count(bytes)
	if len(pool.bySize[bytes]) > 0 {
		return pool.pop(bytes)
	}
	if bytes >= minMappedBytes {
		if memory, err := host.Map(bytes); err == nil {
			host.PreferHugePages(memory)
			return pages{memory, true}
		}
	}
	return pages{bytes: allocate(bytes)}
}

func (pool *pagePool) pop(bytes int) pages {
	list := pool.bySize[bytes]
	last := list[len(list)-1]
	list[len(list)-1] = pages{}
	if pool.bySize[bytes] = list[:len(list)-1]; len(list) == 1 {
		delete(pool.bySize, bytes)
	}
	pool.idle -= int64(bytes)
	return last
}

func (pool *pagePool) give(p pages) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if pool.bySize == nil {
		pool.bySize = map[int][]pages{}
	}
	bytes := len(p.bytes)
	pool.bySize[bytes], pool.idle = append(pool.bySize[bytes], p), pool.idle+int64(bytes)
	pool.count(-bytes)
}

// charge accounts for memory that was allocated elsewhere. A negative size releases it.
func (pool *pagePool) charge(bytes int) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.count(bytes)
}

func (pool *pagePool) count(bytes int) {
	pool.held += int64(bytes)
	pool.peak = max(pool.peak, pool.held)
	if pool.limit > 0 {
		pool.trim(max(0, pool.limit-pool.held))
	} else {
		pool.trim(maxIdleBytes)
	}
}

func (pool *pagePool) trim(maxBytes int64) {
	for pool.idle > maxBytes {
		for bytes := range pool.bySize {
			pool.pop(bytes).free()
			break
		}
	}
}
