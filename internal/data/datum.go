// Package data stores the elements of arrays and tracks which memories hold valid
// copies. It plans transfers; package taskrt performs them, and orders host
// accesses with respect to tasks.
package data

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/tandemrt/tandem/internal/host"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
)

// Datum is the storage behind an array and all its views. Goroutines may share it.
type Datum struct {
	// Serial identifies the datum without keeping it alive.
	Serial    uint64
	Elem      reflect.Type
	ElemBytes int
	Rank      int
	Shape     [region.MaxRank]int
	Borrowed  bool // the host's copy is a slice of the user's
	counted   bool // its source keeps all its elements in memory
	// These are nil for most, and set before the datum is shared.
	Format *Format
	Object *Object

	host          atomic.Pointer[[]byte]
	store         atomic.Pointer[store] // of a paged datum, which has no host
	binding       atomic.Pointer[Binding]
	freed         atomic.Bool
	used, written atomic.Bool // see MarkUsed
	name          atomic.Pointer[string]

	mu      sync.Mutex
	lent    int       // callbacks that are writing the unbound storage
	spoiled []Spoiled // while unbound; a runtime tracks this itself
	table   tableState
}

// Spoiled is a region that a failed task was to write.
type Spoiled struct {
	Region region.Set
	Err    error
}

// ErrFreed reports the use of an array after Free.
var ErrFreed = invalid.Errorf("the array was freed")

// New returns a view of a new datum, whose elements are zero and take no memory
// until they are used.
func New(elem reflect.Type, shape []int) View {
	d, err := newDatum(elem, shape)
	if err != nil {
		return View{Err: err}
	}
	return d.whole()
}

// Wrap returns a view of a datum whose host copy is elems. If borrowed is set, the caller
// keeps using the slice between steps.
func Wrap[T any](elems []T, shape []int, borrowed bool) View {
	v := New(reflect.TypeFor[T](), shape)
	if v.Err != nil {
		return v
	}
	if v.Len() != len(elems) {
		return View{Err: invalid.Errorf("shape %v has %d elements, but the slice has %d", shape, v.Len(), len(elems))}
	}
	v.Datum.Borrowed = borrowed
	v.Datum.host.Store(new(Bytes(elems)))
	return v
}

// BorrowRows returns a view of rows × cols elements whose rows start stride
// apart in elems. The datum has whole rows, but its host copy ends with the
// view's last element: no view can reach further.
func BorrowRows[T any](elems []T, rows, cols, stride int) View {
	whole := New(reflect.TypeFor[T](), []int{rows, stride})
	if whole.Err != nil {
		return whole
	}
	whole.Datum.borrow(Bytes(elems[:(rows-1)*stride+cols]))
	return whole.Slice([]Cut{{To: rows}, {To: cols}})
}

func (d *Datum) borrow(host []byte) {
	d.Borrowed = true
	d.host.Store(&host)
}

func newDatum(elem reflect.Type, shape []int) (*Datum, error) {
	if !pointerFree(elem) || elem.Size() == 0 {
		return nil, invalid.Errorf("an array cannot hold %v: elements are copied between memories, so they must have a size and no pointers", elem)
	}
	if _, err := countElements(shape, int(elem.Size())); err != nil {
		return nil, err
	}
	return &Datum{Serial: serials.Add(1), Elem: elem, ElemBytes: int(elem.Size()), Rank: len(shape), Shape: region.Pad(shape)}, nil
}

var serials atomic.Uint64

// maxBytes is what the Go heap can address on 64-bit systems.
const maxBytes = min(1<<47, math.MaxInt)

func countElements(shape []int, elemBytes int) (int, error) {
	if len(shape) > region.MaxRank {
		return 0, invalid.Errorf("shape %v has %d dimensions, but an array has at most %d", shape, len(shape), region.MaxRank)
	}
	count, bytes := 1, elemBytes
	for _, n := range shape {
		if n < 0 {
			return 0, invalid.Errorf("shape %v has a negative length", shape)
		}
		if n > maxBytes/bytes {
			return 0, invalid.Errorf("shape %v is too large to address", shape)
		}
		count, bytes = count*n, bytes*max(n, 1)
	}
	return count, nil
}

func pointerFree(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return pointerFree(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !pointerFree(field.Type) {
				return false
			}
		}
		return true
	default:
		return reflect.Bool <= t.Kind() && t.Kind() <= reflect.Complex128
	}
}

// Box returns the box of all elements.
func (d *Datum) Box() region.Box { return region.Whole(d.Shape) }

func (d *Datum) bytes() int64 { return int64(d.Box().Size()) * int64(d.ElemBytes) }

// Host returns the host's copy, whether valid or not, allocating it if need be. A paged
// datum has none.
func (d *Datum) Host() []byte {
	if host := d.host.Load(); host != nil {
		return *host
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.Paged() {
		panic("data: the whole of a paged " + d.String() + " was asked for")
	}
	if d.host.Load() == nil {
		host := allocate(d.Box().Size() * d.ElemBytes)
		d.host.Store(&host)
	}
	return *d.host.Load()
}

// CheckSize returns an error if the datum is too large for the host. Such a datum
// can be planned with, but allocating it would kill the process.
func (d *Datum) CheckSize() error { return d.checkBytes(d.bytes()) }

// CheckSize is Datum.CheckSize for a packed copy of the view.
func (v *View) CheckSize() error {
	return v.Datum.checkBytes(int64(v.Len()) * int64(v.Datum.ElemBytes))
}

func (d *Datum) checkBytes(bytes int64) error {
	const uncheckedBytes = 64 << 20
	if bytes <= uncheckedBytes || d.host.Load() != nil {
		return nil
	}
	if memory := host.Memory(); memory > 0 && bytes > memory {
		return invalid.Errorf("the %v takes %d bytes, more than the machine's %d; with --host-memory or tandem.HostMemory, the rest goes to disk", d, bytes, memory)
	}
	return nil
}

// allocate takes whole words, so that any element is aligned.
func allocate(bytes int) []byte {
	memory := Bytes(make([]uint64, (bytes+7)/8))[:bytes]
	// With small pages, each row of a tile of a large matrix costs a TLB entry.
	if bytes >= 4<<20 {
		host.PreferHugePages(memory)
	}
	return memory
}

// String describes the datum as in "float32[4 5] array", and then by its name.
func (d *Datum) String() string {
	return strings.TrimSpace(fmt.Sprintf("%v%v array %s", d.Elem, d.Shape[:d.Rank], d.Name()))
}

// Name returns what SetName was last given.
func (d *Datum) Name() string { return *cmp.Or(d.name.Load(), new(string)) }

// SetName sets what messages call the datum.
func (d *Datum) SetName(name string) { d.name.Store(&name) }

// Bytes returns the memory of elems.
func Bytes[T any](elems []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(elems))), len(elems)*int(unsafe.Sizeof(zero)))
}

// Elements is the inverse of Bytes.
func Elements[T any](memory []byte) []T {
	if len(memory) == 0 {
		return nil
	}
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), len(memory)/int(unsafe.Sizeof(zero)))
}

// Free makes every later use an error, and drops the storage once the pending
// uses have ended.
func (d *Datum) Free() {
	if d.freed.Swap(true) {
		return
	}
	if b := d.Binding(); b != nil {
		b.Owner.Abandon(b)
	} else {
		d.dropStorage()
	}
}

func (d *Datum) dropStorage() {
	d.host.Store(nil)
	if s := d.store.Load(); s != nil {
		s.put(s.whole, nil)
	}
}

// Freed reports whether Free was called.
func (d *Datum) Freed() bool { return d.freed.Load() }

// Detach waits for pending uses, makes the host's copy valid and unbinds the
// datum. It returns the errors of the regions that are spoiled.
func (d *Datum) Detach(ctx context.Context) error {
	if b := d.Binding(); b != nil {
		if err := b.Owner.Detach(ctx, b); err != nil {
			return err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	var errs []error
	for _, s := range d.spoiled {
		errs = append(errs, s.Err)
	}
	return errors.Join(errs...)
}
