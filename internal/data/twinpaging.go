package data

// PageTwin subjects a newly bound twin to the directory's limit, as Bind does for a real array.
// The twin starts in the host's memory if all arrays so far fit there, and otherwise on the disk.
func (dir *Directory) PageTwin(real, twin *Datum) {
	if dir.host.Limit == 0 || real.Borrowed {
		return
	}
	b := twin.Binding()
	dir.admit(b)
	c := b.copies.Load()
	if !c.paged() || !dir.Spacious() {
		return
	}
	dir.mu.Lock()
	defer dir.mu.Unlock()
	block := &Block{Datum: twin, Box: twin.Box(), of: c, pool: &dir.pool}
	dir.take(HostMemory, nil, []*Block{block})
	dir.makeSole(block, block.Box)
}

// HostReserved returns the bytes that count against the host's limit now. Unlike HostBytes it
// includes blocks that have no storage, as those of twins never do.
func (dir *Directory) HostReserved() int64 {
	dir.mu.Lock()
	defer dir.mu.Unlock()
	return dir.memories[HostMemory].used
}
