// Package bundle is what a bundled app hands to package apps, and what its
// reference check has to work with.
package bundle

import (
	"context"
	"fmt"
	"math"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/appfile"
)

// App is the Go code of an app that is compiled into the program.
type App struct {
	Kernels []*tandem.Kernel
	// Routines, if not nil, returns the steps written in Go that the file calls.
	Routines func() []appfile.Routine
	// Check holds a run against a reference that shares no code with the
	// kernels. It returns the relative error that it allowed.
	Check func(context.Context, Run) (tolerance float64, err error)
}

// All has each app by the name of its folder. The apps add themselves, and so export nothing for it.
var All = map[string]App{}

// Run is a finished run of an app.
type Run struct {
	Params  map[string]float64
	Outputs map[string]array.Any
	Inputs
}

// Inputs gives the arrays as they were before a run.
type Inputs interface {
	// Initial makes them all a second time.
	Initial(context.Context) (map[string]array.Any, error)
	// InitialRows makes one matrix, a row at a time. visit is called from several
	// goroutines at once, and must not keep the row.
	InitialRows(ctx context.Context, name string, visit func(i int, row []float64)) error
}

// Read returns copies of the elements of the named inputs, by name.
func Read[T any](ctx context.Context, inputs Inputs, names ...string) (map[string][]T, error) {
	arrays, err := inputs.Initial(ctx)
	if err != nil {
		return nil, err
	}
	elements := make(map[string][]T, len(names))
	for _, name := range names {
		a, ok := arrays[name].(*array.Array[T])
		if !ok {
			return nil, fmt.Errorf("the check needs an array %s of %T", name, *new(T))
		}
		if elements[name], err = a.Read(ctx); err != nil {
			return nil, err
		}
	}
	return elements, nil
}

// ViewOutput lends the elements of the named output to f.
func ViewOutput[T any](ctx context.Context, r Run, name string, f func([]T) error) error {
	output, ok := r.Outputs[name].(*array.Array[T])
	if !ok {
		return fmt.Errorf("the check needs an output %s of %T", name, *new(T))
	}
	return output.View(ctx, f)
}

// Compare returns an error unless every element p of the named output is within
// tolerance × max(1, |want(p)|) of want(p).
func (r Run) Compare(ctx context.Context, name string, tolerance float64, want func(p int) float64) error {
	return ViewOutput(ctx, r, name, func(got []float32) error {
		for p, g := range got {
			if w := want(p); !(math.Abs(float64(g)-w) <= tolerance*max(1, math.Abs(w))) {
				return fmt.Errorf("element %d of %s is %v, where the reference has %.9g and the tolerance is %.2g", p, name, g, w, tolerance)
			}
		}
		return nil
	})
}

// Equal returns an error unless every element p of the named output is want(p).
func Equal[T comparable](ctx context.Context, r Run, name string, want func(p int) T) error {
	return ViewOutput(ctx, r, name, func(got []T) error {
		for p, g := range got {
			if w := want(p); g != w {
				return fmt.Errorf("element %d of %s is %v, where the reference has %v", p, name, g, w)
			}
		}
		return nil
	})
}

// Widen returns a copy of x in float64.
func Widen(x []float32) []float64 {
	wide := make([]float64, len(x))
	for p, v := range x {
		wide[p] = float64(v)
	}
	return wide
}
