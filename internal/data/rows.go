package data

import (
	"bytes"
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
)

// Rows is the structure of a sparse matrix: which of its entries belong to which rows.
// An entry is an element, or a block of them. It is immutable.
type Rows struct {
	// Count is the number of rows. Each Height consecutive rows share their entries.
	Count, Height int
	// MinEntries and MaxEntries are the lengths of the shortest row and of the longest.
	MinEntries, MaxEntries int
	// RowPtr, Col and Val are the arrays as the user has them.
	RowPtr, Col, Val *View
	// Fixed is a private copy of RowPtr. Nothing can write it, so the row pointers that a
	// kernel reads agree with the entries that its device is given.
	Fixed   *View
	starts  []int32
	invalid bool
	// latest is nil unless RowPtr is borrowed. All versions of a matrix share it.
	latest *latestRows
}

// latestRows is the structure that a borrowed RowPtr had when it was last read.
type latestRows struct {
	mu    sync.Mutex
	epoch uint64
	rows  *Rows
}

// epoch counts the moments after which callers may have changed their slices. It stays 0
// until some matrix borrows its RowPtr.
var epoch atomic.Uint64

// NewEpoch records that callers may have changed their slices.
func NewEpoch() {
	if epoch.Load() != 0 {
		epoch.Add(1)
	}
}

// Current returns r, or a new structure if the slice that RowPtr borrows has changed since the
// last epoch. It first waits for the tasks that write the slice, if there have been any. If the
// slice is invalid, the result's Fixed is spoiled.
func (r *Rows) Current() *Rows {
	l := r.latest
	if l == nil {
		return r
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	v := r.RowPtr
	host, now := v.Datum.host.Load(), epoch.Load()
	if l.epoch == now || host == nil {
		return l.rows
	}
	l.epoch = now
	var err error
	if v.Datum.written.Swap(false) {
		if err = v.Lend(context.Background(), Await, true, nil); err != nil {
			v.Datum.written.Store(true)
		}
	}
	starts := Elements[int32](*host)[v.Offset:]
	if !v.Contiguous() {
		starts = make([]int32, v.Len())
		v.Gather(Bytes(starts), *host, v.Datum.ElemBytes)
	}
	if starts = starts[:v.Len()]; err == nil && !l.rows.invalid && bytes.Equal(Bytes(starts), Bytes(l.rows.starts)) {
		return l.rows
	}
	changed := *l.rows
	if err == nil {
		err = changed.setStarts(slices.Clone(starts))
	}
	if err != nil {
		changed.Fixed, changed.invalid = new(New(v.Datum.Elem, []int{v.Len()})), true
		changed.Fixed.Datum.spoiled = []Spoiled{{region.Set{changed.Fixed.Box}, err}}
	}
	l.rows = &changed
	return l.rows
}

// NewRows validates starts, the elements of RowPtr, and takes the slice over.
func NewRows(r Rows, starts []int32) (RowsHandle, error) {
	if err := r.setStarts(starts); err != nil {
		return RowsHandle{}, err
	}
	if r.RowPtr.Datum.Borrowed {
		epoch.Add(1)
		r.latest = &latestRows{rows: &r}
	}
	return RowsHandle{&r}, nil
}

func (r *Rows) setStarts(starts []int32) error {
	if want := (r.Count+r.Height-1)/r.Height + 1; len(starts) != want {
		return invalid.Errorf("rowptr has %d elements, but %d rows need %d", len(starts), r.Count, want)
	}
	before := int32(0)
	for i, start := range starts {
		if start < before {
			return invalid.Errorf("rowptr must start from 0 and never fall, but rowptr[%d] is %d, after %d", i, start, before)
		}
		if length := int(start - before); i == 1 || length < r.MinEntries {
			r.MinEntries = length
		}
		if length := int(start - before); i == 1 || length > r.MaxEntries {
			r.MaxEntries = length
		}
		before = start
	}
	if entries := r.Col.Len(); int(before) > entries {
		return invalid.Errorf("rowptr ends at %d, but there are %d entries; it must count from 0", before, entries)
	}
	r.starts, r.Fixed, r.invalid = starts, new(Wrap(starts, []int{len(starts)}, false)), false
	return nil
}

// Share frees the memory of an unbound, unchanged RowPtr, which is then paged in from the
// matrix's own copy. That copy counts against the host limit of the runtime that binds it.
func (r *Rows) Share() {
	d, starts := r.RowPtr.Datum, r.starts
	if d.Borrowed || d.Paged() || d.Binding() != nil || d.Rank != 1 || r.RowPtr.Box != d.Box() {
		return
	}
	d.host.Store(nil)
	d.counted = true
	r.RowPtr.SetSource(func(box region.Box, packed []byte) error {
		copy(packed, Bytes(starts[box.Lo[0]:box.Hi[0]]))
		return nil
	})
}

// Entries returns the range of entries for [from, to), which are rows if height is Height
// and block rows if it is 1. Rows past the end of the matrix are empty.
func (r *Rows) Entries(from, to, height int) (first, end int) {
	last := len(r.starts) - 1
	return int(r.starts[min(from/height, last)]), int(r.starts[min((to+height-1)/height, last)])
}

// RowsHandle lets a public type carry Rows that only this module can reach.
type RowsHandle struct{ r *Rows }

func (h *RowsHandle) rows() *Rows { return h.r }

// Rowed is a type that embeds a RowsHandle.
type Rowed interface{ rows() *Rows }

// RowsOf returns the structure that x carries, or nil.
func RowsOf(x Rowed) *Rows {
	if x == nil || reflect.ValueOf(x).IsNil() {
		return nil
	}
	return x.rows()
}
