package appfile

import (
	"context"
	"fmt"
	"io"
	"math"
	"unsafe"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/numeric"
)

// Output is an array that the file lists under outputs. Its name has only
// letters, digits and underscores, so it is safe in a file's name.
type Output struct {
	Name   string
	buffer buffer
}

// Outputs returns the outputs, under the names that the last run left them with.
func (a *App) Outputs() []Output {
	outputs := make([]Output, len(a.outputs))
	for i, name := range a.outputs {
		outputs[i] = Output{a.arrays[name].name, a.final(name).buffer}
	}
	return outputs
}

// final returns the array that the last run left with a name.
func (a *App) final(name int) *declaration {
	e := a.program.effect()
	if e.dynamic {
		e.moves = a.live
	}
	return a.arrays[e.moves.of(name)]
}

// Detach is that of the array.
func (o Output) Detach(ctx context.Context) error { return data.ViewOf(o.Array()).Datum.Detach(ctx) }

// Array returns the array itself.
func (o Output) Array() array.Any { return o.buffer.array() }

// WriteNPY writes the array in NumPy's format, straight from its storage.
func (o Output) WriteNPY(ctx context.Context, w io.Writer) error { return o.buffer.writeNPY(ctx, w) }

// Agreement tells how close two outputs are. The zero value means that all bits agree.
type Agreement struct {
	// Tolerance is the largest relative error that an element was allowed.
	Tolerance float64
	// Unstable counts the elements that were let off, since rounding decides a branch for so many.
	Unstable int
}

// Compare holds o against the same output of another run of the app, and allows
// for a spread, which may be empty.
func (o Output) Compare(ctx context.Context, want Output, spread *Spread) (Agreement, error) {
	agreement, err := o.buffer.compare(ctx, want.buffer, spread)
	if err != nil {
		err = fmt.Errorf("%s: %w", o.Name, err)
	}
	return agreement, err
}

// Devices may differ by a few units in the last place in a maths function.
// These leave room for that to add up over a program.
const (
	float32Tolerance = 1e-4
	float64Tolerance = 1e-10
)

func (t typed[T]) viewBeside(ctx context.Context, other buffer, visit func(own, others []T) error) error {
	return t.a.View(ctx, func(own []T) error {
		return other.(typed[T]).a.View(ctx, func(others []T) error { return visit(own, others) })
	})
}

func (t typed[T]) compare(ctx context.Context, other buffer, spread *Spread) (agreement Agreement, err error) {
	err = t.viewBeside(ctx, other, func(got, want []T) error {
		agreement, err = compareElements(got, want, t.a.Shape(), spread)
		return err
	})
	return agreement, err
}

// tolerance measures an error against the element or, near zero, where
// cancellation leaves no relative accuracy, against the array's mean magnitude.
type tolerance struct{ relative, mean float64 }

func newTolerance[T numeric.Number](want []T) (t tolerance) {
	if numeric.IsFloat[T]() {
		t.relative = map[uintptr]float64{4: float32Tolerance, 8: float64Tolerance}[unsafe.Sizeof(T(0))]
	}
	for _, w := range want {
		if isFinite(float64(w)) {
			t.mean += math.Abs(float64(w)) / float64(len(want))
		}
	}
	return t
}

func (t tolerance) of(want float64) float64 { return t.relative * max(math.Abs(want), t.mean) }

func (t tolerance) allows(got, want float64) bool {
	return t.relative > 0 && isFinite(want) && math.Abs(got-want) <= t.of(want)
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// same counts any NaN as equal to any other: processors differ in the bits that they give one.
func same[T numeric.Number](x, y T) bool {
	return x == y && math.Signbit(float64(x)) == math.Signbit(float64(y)) || math.IsNaN(float64(x)) && math.IsNaN(float64(y))
}

func compareElements[T numeric.Number](got, want []T, shape []int, spread *Spread) (a Agreement, err error) {
	base, wrong, first := newTolerance(want), 0, 0
	for p := range want {
		g, w := float64(got[p]), float64(want[p])
		if same(got[p], want[p]) {
			continue
		}
		if base.allows(g, w) {
			a.Tolerance = max(a.Tolerance, base.relative)
		} else if distance, within := spread.allows(p, g, w, spreadMargin, base.of(w)); within {
			a.Tolerance = max(a.Tolerance, distance/max(math.Abs(w), math.Abs(g), base.mean))
		} else if wrong++; wrong == 1 {
			first = p
		}
	}
	if wrong <= spread.unstable() {
		a.Unstable = wrong
		return a, nil
	}
	index := make([]int, len(shape))
	for d, rest := len(shape)-1, first; d >= 0; d-- {
		index[d], rest = rest%shape[d], rest/shape[d]
	}
	return Agreement{}, fmt.Errorf("%d of %d elements differ; the first is at %v, with %v for %v", wrong, len(want), index, got[first], want[first])
}
