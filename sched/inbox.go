package sched

import (
	"sync"
	"sync/atomic"
)

// inbox carries items to a queue without that queue's lock. Idle workers all contend for the lock
// at each new task, and a submitter that shared it would spend several times longer spinning for
// it than pushing.
type inbox[T any] struct {
	_ [cacheLine]byte
	// mu is for senders, of whom there is usually one.
	mu sync.Mutex
	// limit is a bound on sent, renewed only when it is reached.
	limit uint64
	_     [cacheLine]byte
	sent  atomic.Uint64
	_     [cacheLine]byte
	// received changes under the queue's lock.
	received atomic.Uint64
	_        [cacheLine]byte
	items    [64]T
	_        [cacheLine]byte
}

// send adds an item, unless the inbox is full.
func (c *inbox[T]) send(item T) bool {
	c.mu.Lock()
	sent := c.sent.Load()
	if sent == c.limit {
		c.limit = c.received.Load() + uint64(len(c.items))
	}
	fits := sent < c.limit
	if fits {
		c.items[sent%uint64(len(c.items))] = item
		c.sent.Store(sent + 1)
	}
	c.mu.Unlock()
	return fits
}

// receive passes on the items, the oldest first. They count as pending until
// accept has had them all. The caller holds the queue's lock.
func (c *inbox[T]) receive(accept func(T)) {
	n, sent := c.received.Load(), c.sent.Load()
	if n == sent {
		return
	}
	for ; n < sent; n++ {
		var zero T
		slot := &c.items[n%uint64(len(c.items))]
		accept(*slot)
		*slot = zero
	}
	c.received.Store(sent)
}

func (c *inbox[T]) pending() bool { return c.sent.Load() > c.received.Load() }
