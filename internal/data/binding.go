package data

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
)

// Owner is the runtime to which a datum is bound.
type Owner interface {
	// Access waits for the earlier tasks that conflict with a's use, and visits each
	// of its parts on the host while it holds later ones back. If the binding has
	// ended meanwhile, it returns ErrUnbound.
	Access(ctx context.Context, b *Binding, a HostAccess) error
	Directory() *Directory
	// Detach ends the binding after the pending uses, with the host's copy whole.
	Detach(ctx context.Context, b *Binding) error
	// Abandon ends the binding after the pending uses. It neither waits nor copies anything.
	Abandon(b *Binding)
	// Yield waits for the pending uses of the memory that b shares with an unbound alias,
	// and leaves those elements on the host alone.
	Yield(ctx context.Context, b *Binding, to *Datum) error
}

// ErrUnbound tells the caller of an Owner to look up the binding again.
var ErrUnbound = errors.New("the array is no longer bound to this runtime")

// Binding ties a datum to the runtime that tracks its uses and copies.
type Binding struct {
	Datum *Datum
	Owner Owner
	// Order belongs to the owner, which keeps the datum's dependencies there.
	Order any

	cleanup runtime.Cleanup
	// copies is nil until a part of the datum leaves the host, unless it is paged.
	// That lets runs on the CPU alone pass the directory by.
	copies  atomic.Pointer[copies]
	counted atomic.Bool // see Directory.count

	// The rest is for a borrowed datum.
	exclusive atomic.Bool
	ended     bool // guarded by lastUsers
	// leases counts the leases that include each element, and leased sums those counts.
	// The directory's lock guards both.
	leases *region.Map[int]
	leased int
}

// anchor is reachable from every view of a datum, but not from a runtime's
// long-lived state. When it is collected, the user has dropped the array.
type anchor struct{ _ *byte }

// Binding returns the current binding, or nil.
func (d *Datum) Binding() *Binding { return d.binding.Load() }

// Bind gives v's unbound datum to an owner, along with what is spoiled in it.
func (v *View) Bind(owner Owner, order any) (*Binding, []Spoiled, error) {
	d := v.Datum
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.Binding() != nil {
		return nil, nil, invalid.Errorf("the %v belongs to another runtime: Detach it first", d)
	}
	if d.lent > 0 {
		return nil, nil, invalid.Errorf("the %v is inside a call of Update: use it after the callback returns", d)
	}
	dir := owner.Directory()
	if err := d.CheckSize(); err != nil && !dir.host.PagesAll() {
		return nil, nil, err
	}
	b := &Binding{Datum: d, Owner: owner, Order: order}
	if d.Borrowed {
		b.register()
		dir.borrowing.Store(true)
	}
	b.cleanup = runtime.AddCleanup(v.anchor, func(b *Binding) { b.Owner.Abandon(b) }, b)
	dir.admit(b)
	spoiled := d.spoiled
	d.spoiled = nil
	d.binding.Store(b)
	return b, spoiled, nil
}

// BindPrivately is Bind for a new datum that the owner frees itself.
func (d *Datum) BindPrivately(owner Owner, order any) {
	d.binding.Store(&Binding{Datum: d, Owner: owner, Order: order})
}

// End leaves the datum as plain memory in which the given regions are spoiled.
func (b *Binding) End(spoiled []Spoiled) {
	d := b.Datum
	d.mu.Lock()
	defer d.mu.Unlock()
	b.cleanup.Stop()
	if d.Borrowed {
		b.unregister()
	}
	d.spoiled = spoiled
	d.binding.Store(nil)
	if d.Freed() {
		d.dropStorage()
	}
}
