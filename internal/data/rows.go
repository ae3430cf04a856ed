package data

import (
	"reflect"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
)

// Rows is the structure of a sparse matrix: which of its entries belong to which rows.
// An entry is an element, or a block of them. It is immutable.
type Rows struct {
	// Count is the number of rows, of which Height in a row share their entries.
	Count, Height int
	// MinEntries is the length of the shortest row.
	MinEntries int
	// RowPtr, Col and Val are the arrays as the user has them.
	RowPtr, Col, Val *View
	// Fixed is what RowPtr held when the matrix was made. Nobody can write it, so
	// what kernels read there agrees with the entries that they are given.
	Fixed  *View
	starts []int32
}

// NewRows checks the elements of RowPtr, which become the matrix's own.
func NewRows(r Rows, starts []int32) (RowsHandle, error) {
	if want := (r.Count+r.Height-1)/r.Height + 1; len(starts) != want {
		return RowsHandle{}, invalid.Errorf("rowptr has %d elements, but %d rows need %d", len(starts), r.Count, want)
	}
	before := int32(0)
	for i, start := range starts {
		if start < before {
			return RowsHandle{}, invalid.Errorf("rowptr must start from 0 and never fall, but rowptr[%d] is %d, after %d", i, start, before)
		}
		if length := int(start - before); i == 1 || length < r.MinEntries {
			r.MinEntries = length
		}
		before = start
	}
	if entries := r.Col.Len(); int(before) > entries {
		return RowsHandle{}, invalid.Errorf("rowptr ends at %d, but there are %d entries; it must count from 0", before, entries)
	}
	r.starts, r.Fixed = starts, new(Borrow(starts, []int{len(starts)}))
	return RowsHandle{&r}, nil
}

// Share lets a RowPtr that no runtime has, and that is as it was, give up its memory and
// take its elements from the matrix's own when they are needed. Those then count against
// the limit of the runtime that gets it.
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

// Entries returns those of [from, to), which are rows if height is Height, and rows of
// blocks if it is 1. What lies past the matrix has none.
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
