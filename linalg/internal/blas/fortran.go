package blas

import (
	"sync"
	"unsafe"

	"github.com/tandemrt/tandem/internal/loader"
)

const maxArgs = 13 // gemm's

// frame gathers the arguments of a Fortran routine, which takes each by address.
// Such a call needs no float registers, and so is the loader's cheap kind.
type frame struct {
	n      int
	words  [maxArgs]uintptr
	values [maxArgs]uint64
	alive  [maxArgs]unsafe.Pointer // keeps what words points to on the heap, and alive
}

var frames = sync.Pool{New: func() any { return new(frame) }}

// fortran is a frame for a routine on elements of type T. It serves one call.
type fortran[T Float] struct{ *frame }

func newCall[T Float]() fortran[T] { return fortran[T]{frames.Get().(*frame)} }

func (f *frame) push(address unsafe.Pointer) {
	f.alive[f.n], f.words[f.n] = address, uintptr(address)
	f.n++
}

func pushValue[V byte | int32 | Float](f *frame, value V) {
	address := unsafe.Pointer(&f.values[f.n])
	*(*V)(address) = value
	f.push(address)
}

// flag adds the first of two letters if set is true, and else the second.
func (f fortran[T]) flag(set bool, letters string) fortran[T] {
	pushValue(f.frame, Pick(set, letters[0], letters[1]))
	return f
}

func (f fortran[T]) sizes(sizes ...int) fortran[T] {
	for _, n := range sizes {
		pushValue(f.frame, int32(n))
	}
	return f
}

func (f fortran[T]) scalar(x T) fortran[T] {
	pushValue(f.frame, x)
	return f
}

func (f fortran[T]) strided(elems []T, stride int) fortran[T] {
	f.push(unsafe.Pointer(&elems[0]))
	return f.sizes(stride)
}

func (f fortran[T]) matrix(m Matrix[T]) fortran[T] { return f.strided(m.Elems, m.Stride) }

type routine struct {
	loader.Func
	serial *sync.Mutex // nil if calls may overlap
}

func (f fortran[T]) run(r routine) {
	if r.serial != nil {
		r.serial.Lock()
		defer r.serial.Unlock()
	}
	r.Call(f.words[:f.n]...)
	*f.frame = frame{}
	frames.Put(f.frame)
}
