// Package array holds the data that Tandem's kernels work on.
//
// An Array has 0 to 3 dimensions, in row-major order, and its elements may be
// on the host, on devices or on both. Tandem moves the regions that are needed
// when they are needed. The methods that take a context wait only for the
// earlier work that touches the same elements.
//
// Making an array or a view never fails on the spot: Err returns what was wrong,
// and so does every use.
package array

import (
	"context"
	"reflect"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
)

type handle = data.Handle

// Array is an array or a view of one. T must hold no pointers.
//
// It is plain memory until a runtime first uses it. It then belongs to that
// runtime, and goroutines may share it, until Detach or the runtime's Close.
type Array[T any] struct {
	handle
	tiles *tiling[T]
}

// Any is an *Array of any element type.
type Any interface {
	data.Viewer
	Shape() []int
	Rank() int
	Len() int
	Err() error
}

// New returns an array of zeros. With no shape it has one element. It takes no
// memory until it is used.
func New[T any](shape ...int) *Array[T] { return wrap[T](data.New(reflect.TypeFor[T](), shape)) }

// NewPadded is New for a matrix that is to be used by tiles. It leaves a gap after
// each row, so that the rows of a tile do not compete for the same places in a
// cache, as they do when a row's size is a multiple of a large power of two. Its
// elements are thus not adjacent: it cannot be reshaped, and View and Update copy.
func NewPadded[T any](rows, cols int) *Array[T] {
	a := New[T](rows, cols)
	if a.Err() != nil {
		return a
	}
	const cacheLine = 64
	size := a.window().Datum.ElemBytes
	lines := (cols*size+cacheLine-1)/cacheLine | 1
	return New[T](rows, (lines*cacheLine+size-1)/size).Slice(All, Span(0, cols))
}

// From returns an array that borrows elems, with the given shape or else with one dimension.
//
// The slice stays the caller's between steps. When Run or a Wait returns it holds the
// step's results, and the next step sees what the caller has written to it since. While
// a step that uses the array is pending, the caller must not touch the elements that it
// writes, nor change those that it reads. A slice may be wrapped any number of times.
//
// Each step therefore copies what it uses to a device, and its results back. For data that
// should stay on a device from one step to the next, use Own or New.
func From[T any](elems []T, shape ...int) *Array[T] { return wrapSlice(elems, shape, true) }

// Own returns an array that takes elems over, without a copy, with the given shape or else
// with one dimension. The caller must not use the slice again. Like an array from New, it
// stays on a device between steps, and Read or View gives its elements.
func Own[T any](elems []T, shape ...int) *Array[T] { return wrapSlice(elems, shape, false) }

func wrapSlice[T any](elems []T, shape []int, borrowed bool) *Array[T] {
	if len(shape) == 0 {
		shape = []int{len(elems)}
	}
	return wrap[T](data.Wrap(elems, shape, borrowed))
}

func wrap[T any](v data.View) *Array[T] {
	a := new(Array[T])
	*data.ViewOf(a) = v
	return a
}

func failed[T any](err error) *Array[T] { return wrap[T](data.View{Err: err}) }

var errNotMade = data.View{Err: invalid.Errorf("the array is nil or was not made by array.New or array.From")}

// window returns the array's view, which has an error if the array is unusable.
func (a *Array[T]) window() *data.View {
	if a != nil {
		if v := data.ViewOf(a); v.Datum != nil || v.Err != nil {
			return v
		}
	}
	return &errNotMade
}

// Err returns why the array or view could not be made, or nil.
func (a *Array[T]) Err() error { return a.window().Err }

// Named gives the array, whichever view of it a is, a name for errors, and returns a.
func (a *Array[T]) Named(name string) *Array[T] {
	if v := a.window(); v.Err == nil {
		v.Datum.SetName(name)
	}
	return a
}

// Rank returns the number of dimensions.
func (a *Array[T]) Rank() int { return a.window().Rank }

// Shape returns the length of each dimension.
func (a *Array[T]) Shape() []int {
	v := a.window()
	return slices.Clone(v.Shape[:v.Rank])
}

// Len returns the number of elements.
func (a *Array[T]) Len() int { return a.window().Len() }

// Wait returns when all that was submitted and uses a's elements has ended, with
// the error of any task that failed to write them. It moves no data, except that
// it brings a borrowed slice up to date.
func (a *Array[T]) Wait(ctx context.Context) error {
	return a.window().Lend(ctx, data.Await, true, nil)
}

// Detach waits for all work on the array, whichever view of it a is, brings its
// elements to the host, and takes it from its runtime.
func (a *Array[T]) Detach(ctx context.Context) error {
	v := a.window()
	if v.Err != nil {
		return v.Err
	}
	return v.Datum.Detach(ctx)
}

// Free discards the array and all its views once the work already submitted has
// ended. Without it, the garbage collector does the same in its own time.
func (a *Array[T]) Free() {
	if v := a.window(); v.Err == nil {
		v.Datum.Free()
	}
}
