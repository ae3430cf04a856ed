package data

import (
	"cmp"
	"slices"

	"github.com/tandemrt/tandem/internal/region"
)

// Nearest selects the fastest source.
const Nearest = -1

// source returns the preferred memory if it has the piece and a link to m, and otherwise the nearest.
func (m *memory) source(h *holders, preferred int) (source int, linked bool) {
	source, linked = m.nearest(h)
	if preferred != Nearest && source != m.sources[0] && h.here>>preferred&1 != 0 && slices.Contains(m.sources, preferred) {
		return preferred, true
	}
	return source, linked
}

// Locate returns a bit set of the memories that hold all of a box (or part of it, if none
// holds all), and of those to which a part is being copied. It may be called at any time.
func (dir *Directory) Locate(d *Datum, box region.Box) (valid, arriving uint64) {
	var c *copies
	if b := d.Binding(); b != nil {
		c = b.copies.Load()
	}
	if c == nil {
		return 1 << HostMemory, 0
	}
	dir.mu.Lock()
	defer dir.mu.Unlock()
	all, some := ^uint64(0), uint64(0)
	c.pieces.Visit(box, func(p *region.Piece[holders]) {
		all, some, arriving = all&onHost(p.Value.here), some|onHost(p.Value.here), arriving|p.Value.coming
	})
	return cmp.Or(all, some), arriving &^ (1 << Backing)
}

// onHost moves the bit of Backing to that of the host.
func onHost(memories uint64) uint64 { return memories&^(1<<Backing) | memories>>Backing<<HostMemory }
