package appfile

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/tandemrt/tandem/internal/numeric"
	"github.com/tandemrt/tandem/internal/translate/interp"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// This file compares the outputs of two runs. An element's tolerance comes from its own values
// in some perturbed runs, so one that those do not move must have the same bits.

const (
	// MaxPerturbedRuns is how many runs make a Spread complete.
	MaxPerturbedRuns = 8
	// A value that is further from the earlier ones than jumpMargin times their range has taken another branch.
	jumpMargin = 32
	// slackRoundoffs covers the last roundings of an element that does move.
	slackRoundoffs = 8
	// From looseTolerance on, little of an element is checked.
	looseTolerance = 0.5
)

// Agreement tells how close two outputs are. The zero value means that all bits agree.
type Agreement struct {
	// Tolerance is the largest relative error that a differing element was allowed.
	Tolerance float64
	// Unstable counts the differing elements that rounding decides, by cancellation or by a branch.
	Unstable int
}

// Spread holds the values of an output's elements in some perturbed runs. The zero value has seen no run.
type Spread struct {
	elements []interval
	// jumps holds, for each run, the relative errors of the elements that lay far from their earlier values.
	jumps [][]float64
	// outliers counts the values that lay beyond the usual margin of two or more earlier ones. Where
	// many roundings decide an element, as in a solver, a few samples may happen to lie close together.
	outliers int
}

// interval holds the values of one element, and is zero while they all equal the exact one.
type interval struct {
	low, high float64 // of the finite values; low > high if there is none
	moved     bool
	// These tell what else it has been.
	nan, plusInf, minusInf bool
}

func (r *interval) add(v float64) {
	switch {
	case math.IsNaN(v):
		r.nan = true
	case math.IsInf(v, 0):
		r.plusInf, r.minusInf = r.plusInf || v > 0, r.minusInf || v < 0
	default:
		r.low, r.high = min(r.low, v), max(r.high, v)
	}
}

// allows reports whether the element may be got where the exact run has want, and how far from
// want it may be. The middle of the range is free of the bias that a long sum has in any one order,
// so got may lie anywhere between the two. Partial sums have a smaller bias, perhaps to the other side.
func (r *interval) allows(got, want, margin, roundoff float64) (distance float64, within bool) {
	if !isFinite(got) || !r.moved || r.low > r.high {
		return math.Inf(1), math.IsNaN(got) && r.nan || math.IsInf(got, 1) && r.plusInf || math.IsInf(got, -1) && r.minusInf
	}
	half := r.high/2 - r.low/2
	middle := r.low + half
	if !isFinite(want) {
		want = middle
	}
	beyond, slack := middle+(middle-want)/4, margin*half+slackRoundoffs*roundoff*math.Abs(want)
	return math.Abs(beyond-want) + slack, min(want, beyond)-slack <= got && got <= max(want, beyond)+slack
}

// Add widens the spread by the output of a perturbed run. exact is that of the exact run.
func (s *Spread) Add(ctx context.Context, perturbed, exact Output) error {
	return perturbed.buffer.widen(ctx, s, exact.buffer)
}

func (t typed[T]) widen(ctx context.Context, s *Spread, exact buffer) error {
	return t.viewBeside(ctx, exact, func(values, want []T) error {
		var jumps []float64
		for p, value := range values {
			equal := same(value, want[p])
			if s.elements == nil && !equal {
				s.elements = make([]interval, len(want))
			}
			if s.elements == nil || equal && !s.elements[p].moved {
				continue
			}
			r, v, w := &s.elements[p], float64(value), float64(want[p])
			if _, within := r.allows(v, w, jumpMargin, roundoffOf[T]()); !within && !equal {
				jumps = append(jumps, relativeError(v, w))
			}
			if _, within := r.allows(v, w, interp.Margin, roundoffOf[T]()); !within && r.moved && len(s.jumps) >= 2 {
				s.outliers++
			}
			if !r.moved {
				if *r = (interval{low: math.Inf(1), high: math.Inf(-1), moved: true}); len(s.jumps) > 0 {
					r.add(w) // as the earlier runs had it
				}
			}
			r.add(v)
		}
		s.jumps = append(s.jumps, jumps)
		return nil
	})
}

// explains reports whether some errors may be those of further jumps. Each must be matched by a jump of
// about its size in the last two runs of a complete spread, which shows how often rounding decides a branch.
func (s *Spread) explains(errors []float64) bool {
	if len(s.jumps) < MaxPerturbedRuns {
		return len(errors) == 0
	}
	jumps := slices.Sorted(slices.Values(slices.Concat(s.jumps[len(s.jumps)-2:]...)))
	if len(errors) > len(jumps) {
		return false
	}
	jumps = jumps[len(jumps)-len(errors):]
	for i, size := range slices.Sorted(slices.Values(errors)) {
		if size > 2*jumps[i] {
			return false
		}
	}
	return true
}

// Compare holds o against the same output of the exact run, and allows for a spread, which may be empty.
func (o Output) Compare(ctx context.Context, want Output, spread *Spread) (Agreement, error) {
	agreement, err := o.buffer.compare(ctx, want.buffer, spread)
	if err != nil {
		err = fmt.Errorf("%s: %w", o.Name, err)
	}
	return agreement, err
}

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

func compareElements[T numeric.Number](got, want []T, shape []int, spread *Spread) (a Agreement, err error) {
	var wrong []float64
	first, allowed, outliers := 0, 0.0, 0
	for p := range want {
		if same(got[p], want[p]) {
			continue
		}
		g, w, r := float64(got[p]), float64(want[p]), interval{}
		if spread.elements != nil {
			r = spread.elements[p]
		}
		distance, within := r.allows(g, w, interp.Margin, roundoffOf[T]())
		if !within && outliers < spread.outliers {
			outliers++
			distance, within = r.allows(g, w, jumpMargin, roundoffOf[T]())
		}
		if got[p] == want[p] && spread.jumps != nil { // a sum's zero may have either sign
			distance, within = 0, true
		}
		tolerance := 1.0
		if within && isFinite(w) && isFinite(g) {
			tolerance = min(1, distance/max(math.Abs(w), math.Abs(g), math.SmallestNonzeroFloat64))
		} else if !within {
			if tolerance = min(1, relativeError(g, w)); wrong == nil {
				first, allowed = p, distance
			}
			wrong = append(wrong, relativeError(g, w))
		}
		if a.Tolerance = max(a.Tolerance, tolerance, 0x1p-53); tolerance >= looseTolerance || !within {
			a.Unstable++
		}
	}
	if spread.explains(wrong) {
		return a, nil
	}
	index := make([]int, len(shape))
	for d, rest := len(shape)-1, first; d >= 0; d-- {
		index[d], rest = rest%shape[d], rest/shape[d]
	}
	err = fmt.Errorf("%d of %d elements differ; the first is at %v, with %v for %v", len(wrong), len(want), index, got[first], want[first])
	if isFinite(allowed) {
		err = fmt.Errorf("%w, where rounding explains %.2g", err, allowed)
	}
	return Agreement{}, err
}

// roundoffOf returns 0 for an integer.
func roundoffOf[T numeric.Number]() float64 {
	if !numeric.IsFloat[T]() {
		return 0
	}
	return interp.Roundoff(ir.Type(reflect.TypeFor[T]().Kind()))
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// relativeError is at most 2 for finite numbers, and far more for any others.
func relativeError(got, want float64) float64 {
	if !isFinite(got) || !isFinite(want) {
		return math.MaxFloat32
	}
	return math.Abs(got/2-want/2) / max(math.Abs(got), math.Abs(want), math.SmallestNonzeroFloat64) * 2
}

// same counts any NaN as equal to any other: processors differ in the bits that they give one.
func same[T numeric.Number](x, y T) bool {
	return x == y && math.Signbit(float64(x)) == math.Signbit(float64(y)) || math.IsNaN(float64(x)) && math.IsNaN(float64(y))
}
