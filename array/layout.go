package array

import (
	"cmp"
	"reflect"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
)

// Layout says how an array's elements are stored on accelerators that have their own memory.
// They are converted as they are copied; on the host the array is like any other.
// The zero Layout is the host's.
type Layout[T any] struct {
	format data.Format
	err    error
}

// Converted returns the layout in which devices hold a D for each T. Each function fills dst
// from src, which has the same length. They may be called concurrently, on any part of an
// array. On a device, only codelet implementations that ask for its columns can use such an
// array; all other work on it runs on the CPU.
func Converted[T, D any](toDevice func(dst []D, src []T), toHost func(dst []T, src []D)) Layout[T] {
	if toDevice == nil || toHost == nil {
		return Layout[T]{err: invalid.Errorf("a layout needs a conversion each way")}
	}
	return Layout[T]{format: data.Format{
		Elem:     reflect.TypeFor[D](),
		ToDevice: func(dst, src []byte) { toDevice(data.Elements[D](dst), data.Elements[T](src)) },
		ToHost:   func(dst, src []byte) { toHost(data.Elements[T](dst), data.Elements[D](src)) },
	}}
}

// InColumns returns the layout with each field of a struct in a column of its own, so
// that neighbouring work-items reach neighbouring memory. If T is a number, the fields
// are the array's last dimension. Go kernels take such an array as they take any other.
func (l Layout[T]) InColumns() Layout[T] {
	l.format.Split = true
	return l
}

// New is the package's New, for an array with the layout.
func (l Layout[T]) New(shape ...int) *Array[T] { return l.apply(New[T](shape...)) }

// From is the package's From, for an array with the layout.
func (l Layout[T]) From(elems []T, shape ...int) *Array[T] { return l.apply(From(elems, shape...)) }

// Own is the package's Own, for an array with the layout.
func (l Layout[T]) Own(elems []T, shape ...int) *Array[T] { return l.apply(Own(elems, shape...)) }

func (l Layout[T]) apply(a *Array[T]) *Array[T] {
	if l.format.Elem == nil {
		l.format.Elem = reflect.TypeFor[T]()
	}
	if err := cmp.Or(l.err, data.WithFormat(a.window(), l.format)); err != nil {
		return failed[T](err)
	}
	return a
}
