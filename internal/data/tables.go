package data

import (
	"reflect"
	"slices"
	"sync/atomic"
)

// maxTableLen is the most integers in a table: an array whose values the analysis of a call may use.
const maxTableLen = 256

// tableState tells whether the host knows a table's values without waiting for a task.
type tableState struct {
	computed atomic.Bool // some step writes the array
	// These are guarded by the datum's lock.
	writers int    // host accesses that are changing it
	initial []byte // what it held when it became paged
}

// IsTable reports whether the datum is small enough to be a table, and holds no floats.
func (d *Datum) IsTable() bool {
	kind := d.Elem.Kind()
	return d.Box().Size() <= maxTableLen && (kind < reflect.Float32 || kind > reflect.Complex128) && d.Format == nil && d.Object == nil
}

// MarkComputed records, for good, that a step writes the datum. It must precede the step's
// submission, on all ranks, so that they agree on what TableValues returns.
func (d *Datum) MarkComputed() {
	if !d.table.computed.Load() {
		d.table.computed.Store(true)
	}
}

func (b *Binding) computed() bool { return b.Datum.table.computed.Load() }

// MarkWritten is MarkComputed for what a task may write.
func MarkWritten(uses []Use) {
	for _, u := range uses {
		if (u.Mode.Writes() || u.Part != nil) && u.View != nil && u.View.Err == nil {
			u.View.Datum.MarkComputed()
		}
	}
}

// lockTable keeps TableValues from answering until the returned function is called.
func (d *Datum) lockTable() (unlock func()) {
	count := func(n int) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.table.writers += n
	}
	count(1)
	return func() {
		if d.Paged() { // the new values are in blocks, which only a task can reach
			d.MarkComputed()
		}
		count(-1)
	}
}

// keepTable saves a table's values before its host copy becomes a block. The caller holds d.mu.
func (d *Datum) keepTable(host []byte) {
	if d.IsTable() {
		d.table.initial = slices.Clone(host)
	}
}

// TableValues returns the elements that a step submitted now would read, packed, or nil if they
// are not known. It never waits: they are known if the host alone has ever given them values.
func (v *View) TableValues() []byte {
	d := v.Datum
	if !d.IsTable() || d.table.computed.Load() || v.Len() == 0 || slices.ContainsFunc(d.Aliases(), (*Binding).computed) {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	host, s := d.host.Load(), d.store.Load()
	switch {
	case d.table.writers > 0 || s != nil && s.changed.Load():
		return nil
	case host != nil:
	case d.table.initial != nil:
		host = &d.table.initial
	case s != nil && s.source != nil:
		if host = new(allocate(int(d.bytes()))); s.read(packed{d.Box(), *host, d.ElemBytes}, d.Box()) != nil {
			return nil // the step meets the same error
		}
	default:
		return nil // it may only stand for its shape
	}
	values := allocate(v.Len() * d.ElemBytes)
	v.Gather(values, *host, d.ElemBytes)
	return values
}
