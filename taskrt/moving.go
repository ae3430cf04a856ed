package taskrt

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
)

// This file carries out what the directory plans: allocations and copies.

func onHostOnly(e *Engine, uses []data.Use) bool {
	if len(e.devices) == 1 && !e.directory.Paging() {
		return true
	}
	for i := range uses {
		if !uses[i].OnHostOnly() {
			return false
		}
	}
	return true
}

// acquire puts the uses' elements in a device's memory, ready to be read and
// written. The caller must release the blocks, unless there is an error.
func (e *Engine) acquire(d *device, uses []data.Use) ([]*data.Block, error) {
	return e.acquireAs(nil, d, uses)
}

// acquireAs is acquire for a running task, if a is not nil.
func (e *Engine) acquireAs(a *Activation, d *device, uses []data.Use) ([]*data.Block, error) {
	blocks, err := e.reserve(d, uses)
	if err != nil {
		return nil, err
	}
	if err := e.fill(a, d, uses, blocks); err != nil {
		return nil, err
	}
	return blocks, nil
}

// fill is acquire for blocks that are reserved. If it fails, it releases them.
func (e *Engine) fill(a *Activation, d *device, uses []data.Use, blocks []*data.Block) error {
	if err := e.fetch(uses, blocks); err != nil {
		e.releaseBlocks(d, blocks)
		return err
	}
	if a != nil {
		a.fetched(uses, blocks)
	}
	e.claim(uses, blocks)
	return nil
}

func (e *Engine) claim(uses []data.Use, blocks []*data.Block) {
	for busy := e.directory.Claim(uses, blocks); busy != nil; busy = e.directory.Claim(uses, blocks) {
		e.awaitAll(busy)
	}
}

// awaitAll waits for transfers whose errors are the business of those who need them.
func (e *Engine) awaitAll(transfers []*data.Transfer) { _ = e.carryOut(data.Fetch{Await: transfers}) }

// reserve returns blocks with buffers, evicting others if it must.
func (e *Engine) reserve(d *device, uses []data.Use) ([]*data.Block, error) {
	if d.memory == data.HostMemory {
		return e.reserveOnHost(data.Request{Uses: uses})
	}
	d.allocMu.Lock()
	defer d.allocMu.Unlock()
	for {
		blocks, err := e.directory.Reserve(d.memory, uses)
		short := errors.Is(err, data.ErrFull)
		if err == nil {
			if err = e.allocate(d, blocks); err == nil {
				return blocks, nil
			}
			short = errors.Is(err, devices.ErrOutOfMemory)
		}
		if !short {
			return nil, err
		}
		released := d.released.next()
		step := e.directory.Evict(d.memory, uses)
		switch {
		case step.Empty && !errors.Is(err, data.ErrFull): // a full memory may have emptied since
			return nil, err
		case step.Busy:
			<-released
		default:
			if err := e.carryOut(step.Fetch); err != nil {
				return nil, fmt.Errorf("making room: %w", err)
			}
		}
	}
}

// allocate gives reserved blocks their buffers, or else releases them. The caller holds
// allocMu, so no other task sees a block without its buffer.
func (e *Engine) allocate(d *device, blocks []*data.Block) error {
	e.sweep()
	for _, b := range blocks {
		if b == nil || b.Buffer != nil {
			continue
		}
		buffer, err := d.driver.Alloc(b.Bytes())
		if err != nil {
			e.releaseBlocks(d, blocks)
			return fmt.Errorf("allocating %d bytes for a %v: %w", b.Bytes(), b.Datum, err)
		}
		b.Buffer = buffer
	}
	return nil
}

func (e *Engine) releaseBlocks(d *device, blocks []*data.Block) {
	e.directory.Release(blocks)
	e.sweep()
	d.released.announce()
}

// sweep frees the buffers that the directory has given up. When it returns they
// are free, even those that another goroutine took on.
func (e *Engine) sweep() {
	e.sweepMu.Lock()
	defer e.sweepMu.Unlock()
	for _, b := range e.directory.Garbage() {
		if b.Buffer == nil {
			continue
		}
		if err := b.Buffer.Free(); err != nil {
			e.root.report(&failure{err: fmt.Errorf("freeing a buffer on %s: %w", e.holders[b.Memory].id, err)})
		}
	}
}

// carryOut returns when the transfers of a fetch have ended.
func (e *Engine) carryOut(f data.Fetch) error {
	start := e.traffic.Add(nil, f, data.Needed)
	for len(start) > 0 && slices.Contains(f.Start, start[0]) {
		// Making its own copies saves the caller two hand-overs for each.
		e.launch(start[1:])
		start = e.move(start[0])
	}
	e.launch(start)
	var first error
	for _, t := range slices.Concat(f.Start, f.Await) {
		first = cmp.Or(first, t.Wait())
	}
	return first
}

// launch has transfers made in the background, and those that they make way for.
func (e *Engine) launch(start []*data.Transfer) {
	for _, t := range start {
		e.running.Go(func() {
			for next := e.move(t); len(next) > 0; next = e.move(next[0]) {
				e.launch(next[1:])
			}
		})
	}
}

// move makes a transfer, and returns those that may start after it.
func (e *Engine) move(t *data.Transfer) []*data.Transfer {
	defer e.advance(false)
	return e.moved(nil, t, e.transfer(t))
}

func (e *Engine) moved(start []*data.Transfer, t *data.Transfer, err error) []*data.Transfer {
	src, dst := e.holder(t.Src.Memory), e.holder(t.Dst.Memory)
	if src.index != dst.index && err == nil {
		src.bytesOut.Add(int64(t.Bytes()))
		dst.bytesIn.Add(int64(t.Bytes()))
	}
	e.directory.End(t, err)
	src.released.announce()
	dst.released.announce()
	return e.traffic.Done(start, t)
}

func (e *Engine) transfer(t *data.Transfer) error {
	if t.After != nil {
		if err := t.After.Wait(); err != nil {
			return err
		}
	}
	if src, dst := e.holder(t.Src.Memory), e.holder(t.Dst.Memory); e.config.Host.Disk != nil && src != dst && src.index == dst.index {
		defer e.TraceCopy(src.id, dst.id, t.Bytes(), time.Now())
	}
	return t.Carry(e.copy)
}

// copy has a driver make a transfer.
func (e *Engine) copy(t *data.Transfer) error {
	src, dst := e.holders[t.Src.Memory], e.holders[t.Dst.Memory]
	start, oneRun := time.Now(), t.Src.Datum.Format == nil
	if err := t.Make(func(c devices.Copy) error {
		oneRun = oneRun && c.Rows*c.Planes == 1
		return e.copyBetween(src, dst, c)
	}); err != nil {
		return fmt.Errorf("copying %s of a %v from %s to %s: %w", t.Box.Format(t.Src.Datum.Rank), t.Src.Datum, src.id, dst.id, err)
	}
	e.TraceCopy(src.id, dst.id, t.Bytes(), start)
	if src != dst && oneRun {
		e.config.Links.Observe(src.index, dst.index, t.Bytes(), time.Since(start))
	}
	return nil
}

// Moved returns the bytes that have entered and left a device's memory.
func (e *Engine) Moved(device int) (in, out int64) {
	return e.devices[device].bytesIn.Load(), e.devices[device].bytesOut.Load()
}

// Valid returns the elements of an array that a device would not have to fetch.
func (e *Engine) Valid(d *data.Datum, device int) region.Set {
	b := d.Binding()
	if b == nil || b.Owner != data.Owner((*owner)(e)) {
		b = &data.Binding{Datum: d}
	}
	return e.directory.Valid(b, e.devices[device].memory)
}

func (l *live) Prefetch(_ Job, device int, uses []data.Use, rank data.Rank, from int) {
	e, d := (*Engine)(l), l.devices[device]
	onHost := d.memory == data.HostMemory
	if e.Lost()>>device&1 != 0 || onHost && onHostOnly(e, uses) || e.directory.Settled(d.memory, uses) {
		return
	}
	if !onHost && !d.allocMu.TryLock() { // a task is making room for itself
		return
	}
	blocks, saving, err := e.directory.ReserveAhead(d.memory, uses)
	if !onHost {
		if err == nil {
			if err = e.allocate(d, blocks); err != nil && !errors.Is(err, devices.ErrOutOfMemory) {
				e.noteRetry(d, err)
			}
		}
		d.allocMu.Unlock()
	}
	if e.launch(e.traffic.Add(nil, saving, rank)); err != nil {
		return
	}
	f := e.directory.FetchFrom(from, uses, blocks)
	e.releaseBlocks(d, blocks)
	e.launch(e.traffic.Add(nil, f, rank))
}

// bringHome makes the host's copy of a use valid, and the only one if it writes.
func (e *Engine) bringHome(use data.Use) error {
	uses := []data.Use{use}
	if onHostOnly(e, uses) {
		return nil
	}
	blocks, err := e.acquire(e.devices[0], uses)
	if err == nil {
		e.releaseBlocks(e.devices[0], blocks)
	}
	return err
}

// returnToParent takes back from an accelerator, or from another block, what a child used
// of the arrays that an ancestor may write: that one works on the host's copy directly.
func (e *Engine) returnToParent(s *scope, uses []data.Use) error {
	for _, u := range uses {
		for _, r := range u.Regions(nil) {
			if r.Mode == data.Reduce {
				continue
			}
			for _, lent := range s.lent(u.View.Datum, r.Box) {
				if err := e.bringHome(lent); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// lent returns writes of a box through the views of the nearest ancestor that may write it.
func (s *scope) lent(d *data.Datum, box region.Box) (writes []data.Use) {
	for ; s.parent != nil && writes == nil; s = s.parent.scope {
		for _, u := range s.declared {
			for _, r := range u.Regions(nil) {
				if shared := r.Box.Intersect(box); u.View.Datum == d && r.Mode.Writes() && !shared.Empty() {
					writes = append(writes, data.Use{View: u.View, Part: &data.Part{Regions: []data.Region{{Box: shared, Mode: data.Write}}}})
				}
			}
		}
	}
	return writes
}

func (e *Engine) forget(b *data.Binding) {
	for busy := e.directory.Forget(b); busy != nil; busy = e.directory.Forget(b) {
		e.awaitAll(busy)
	}
	e.sweep()
}

// news lets a goroutine wait for something that it does not want to miss.
type news struct {
	mu     sync.Mutex
	signal chan struct{}
}

// next returns a channel that the next announce closes.
func (n *news) next() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.signal == nil {
		n.signal = make(chan struct{})
	}
	return n.signal
}

func (n *news) announce() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.signal != nil {
		close(n.signal)
		n.signal = nil
	}
}
