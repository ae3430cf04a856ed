package taskrt

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
)

// This file carries out the steps of a Staging on real devices: allocations and copies.

// parkingCheck is how often a task that waits for room on the host looks whether the holders
// have started to wait for it in turn.
const parkingCheck = 5 * time.Millisecond

// stage runs a staging to its end.
func (e *Engine) stage(s *Staging) error {
	d := s.holder
	locked := !s.onHost() && s.phase == starting
	if locked && s.purpose != forPrefetch {
		d.allocMu.Lock()
	} else if locked && !d.allocMu.TryLock() {
		return nil
	}
	defer func() {
		if locked {
			d.allocMu.Unlock()
		}
	}()
	for result := error(nil); ; {
		step := s.Next(result)
		switch result = nil; step.Action {
		case Allocate:
			if result = e.allocate(d, s.blocks); result == nil {
				locked = false
				d.allocMu.Unlock()
			}
		case Copy:
			result = e.transferAll(step.Fetch)
		case StartCopy:
			e.launch(e.traffic.Add(nil, step.Fetch, step.Rank))
		case AwaitRelease:
			var recheck <-chan time.Time
			if s.onHost() {
				recheck = time.After(parkingCheck)
			}
			select {
			case <-d.released.after(step.releases):
			case <-recheck:
			}
		case Done:
			if !s.reserved {
				e.freeGarbage()
			}
			return step.Err
		}
	}
}

func (l *live) Stage(_ Job, s Staging, done func()) {
	e := (*Engine)(l)
	if done != nil {
		background := s
		e.running.Go(func() {
			defer done()
			_ = e.stage(&background) // the task will meet the error itself
		})
	} else if err := e.stage(&s); err != nil && !errors.Is(err, devices.ErrOutOfMemory) {
		e.noteRetry(s.holder, err)
	}
}

// awaitAll waits for transfers whose errors concern only those who asked for them.
func (e *Engine) awaitAll(transfers []*data.Transfer) {
	_ = e.transferAll(data.Fetch{Await: transfers})
}

// allocate gives reserved blocks their buffers. The caller holds allocMu, so no other task
// sees a block without its buffer.
func (e *Engine) allocate(d *device, blocks []*data.Block) error {
	e.freeGarbage()
	for _, b := range blocks {
		if b == nil || b.Buffer != nil {
			continue
		}
		buffer, err := d.driver.Alloc(b.Bytes())
		if err != nil {
			return fmt.Errorf("allocating %d bytes for a %v: %w", b.Bytes(), b.Datum, err)
		}
		b.Buffer = buffer
	}
	return nil
}

func (e *Engine) releaseBlocks(d *device, blocks []*data.Block) {
	e.release(d, blocks)
	e.freeGarbage()
}

// freeGarbage frees the buffers that the directory has given up. When it returns they
// are free, even those that another goroutine took on.
func (e *Engine) freeGarbage() {
	e.freeMu.Lock()
	defer e.freeMu.Unlock()
	for _, b := range e.directory.Garbage() {
		if b.Buffer == nil {
			continue
		}
		if err := b.Buffer.Free(); err != nil {
			e.root.report(&failure{err: fmt.Errorf("freeing a buffer on %s: %w", e.holders[b.Memory].id, err)})
		}
	}
}

// transferAll returns when the transfers of a fetch have ended.
func (e *Engine) transferAll(f data.Fetch) error {
	start := e.traffic.Add(nil, f, data.Urgent)
	for len(start) > 0 && f.Starts(start[0]) {
		// The caller makes its own copies, which saves two goroutine switches for each.
		e.launch(start[1:])
		start = e.runTransfer(start[0])
	}
	e.launch(start)
	var first error
	for _, t := range slices.Concat(f.Start, f.Await) {
		first = cmp.Or(first, t.Wait())
	}
	return first
}

// launch runs transfers in the background, and then those that were queued behind them.
func (e *Engine) launch(start []*data.Transfer) {
	for _, t := range start {
		e.running.Go(func() {
			for next := e.runTransfer(t); len(next) > 0; next = e.runTransfer(next[0]) {
				e.launch(next[1:])
			}
		})
	}
}

// runTransfer makes a transfer, and returns those that may start after it.
func (e *Engine) runTransfer(t *data.Transfer) []*data.Transfer {
	defer e.advance(false)
	return e.endTransfer(nil, t, e.transfer(t))
}

func (e *Engine) endTransfer(start []*data.Transfer, t *data.Transfer, err error) []*data.Transfer {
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
		defer e.traceCopy(src.id, dst.id, t.Bytes(), time.Now())
	}
	return t.Carry(e.copy)
}

// copy makes a transfer with a driver.
func (e *Engine) copy(t *data.Transfer) error {
	src, dst := e.holders[t.Src.Memory], e.holders[t.Dst.Memory]
	start, oneRun := time.Now(), t.Src.Datum.Format == nil
	if err := t.Make(func(c devices.Copy) error {
		oneRun = oneRun && c.Rows*c.Planes == 1
		return e.copyBetween(src, dst, c)
	}); err != nil {
		return fmt.Errorf("copying %s of a %v from %s to %s: %w", t.Box.Format(t.Src.Datum.Rank), t.Src.Datum, src.id, dst.id, err)
	}
	e.traceCopy(src.id, dst.id, t.Bytes(), start)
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

// syncToHost makes the host's copy of a use valid, and the only one if it writes.
func (e *Engine) syncToHost(use data.Use) error {
	uses := []data.Use{use}
	if onHostOnly(e, uses) {
		return nil
	}
	s := e.newStaging(e.devices[0], uses, forTask)
	err := e.stage(&s)
	if s.Release() {
		e.freeGarbage()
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
				if err := e.syncToHost(lent); err != nil {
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
	e.freeGarbage()
}

// broadcast counts events, and lets goroutines wait for the next.
type broadcast struct {
	events atomic.Uint64
	mu     sync.Mutex
	signal chan struct{}
}

func (b *broadcast) count() uint64 { return b.events.Load() }

// after returns a channel that is closed once the count is no longer the given one.
func (b *broadcast) after(count uint64) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.count() != count {
		return closedChannel
	}
	if b.signal == nil {
		b.signal = make(chan struct{})
	}
	return b.signal
}

func (b *broadcast) announce() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.events.Add(1); b.signal != nil {
		close(b.signal)
		b.signal = nil
	}
}
