package data

// PageShadow subjects a newly bound shadow to the directory's limit, as Bind does for a real array.
// The shadow starts in the host's memory if all arrays so far fit there, and otherwise on the disk.
func (dir *Directory) PageShadow(real, shadow *Datum) {
	if dir.host.Limit == 0 || real.Borrowed {
		return
	}
	b := shadow.Binding()
	dir.admit(b)
	c := b.copies.Load()
	if !c.paged() || !dir.AllFit() {
		return
	}
	dir.mu.Lock()
	defer dir.mu.Unlock()
	block := &Block{Datum: shadow, Box: shadow.Box(), of: c, pool: &dir.pool}
	dir.take(HostMemory, nil, []*Block{block})
	dir.makeSole(block, block.Box)
}

// HostReserved returns the bytes that count against the host's limit now. Unlike HostBytes it
// includes blocks that have no storage, as those of shadows never do.
func (dir *Directory) HostReserved() int64 {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	return dir.memories[HostMemory].used
}
