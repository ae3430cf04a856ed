package taskrt

import (
	"sync"
	"sync/atomic"
)

// gauge is a counter whose fall can be awaited. It takes no lock while nobody waits.
type gauge struct {
	value atomic.Int64
	// threshold is one more than the highest level that is awaited, or 0.
	threshold atomic.Int64

	mu   sync.Mutex
	fell chan struct{}
}

func (g *gauge) add(n int64) { g.value.Add(n) }

func (g *gauge) subtract(n int64) {
	if g.value.Add(-n) >= g.threshold.Load() {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.fell != nil {
		close(g.fell)
	}
	g.fell = nil
	g.threshold.Store(0)
}

// fallsTo returns nil if the value is at most level, and else a channel that is
// closed when it is time to look again.
func (g *gauge) fallsTo(level int64) <-chan struct{} {
	if g.value.Load() <= level {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.threshold.Store(max(g.threshold.Load(), level+1))
	if g.value.Load() <= level {
		return nil
	}
	if g.fell == nil {
		g.fell = make(chan struct{})
	}
	return g.fell
}
