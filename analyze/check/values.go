package check

import (
	"bytes"
	"math"
	"reflect"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/numeric"
)

// poison is a way to give each element another value. The first two keep to the values
// that the array has, so that an index that is read by mistake is still an index.
type poison int

const (
	lowest poison = iota
	highest
	notANumber
	poisons
)

// values is what can be done with the elements of some type.
type values interface {
	// spoil changes all. It takes its values from own, a part of them, field by field.
	spoil(all, own []byte, how poison, fields int)
	// vary reports whether the elements were all floating-point zeros, and changes those.
	vary(elems []byte) bool
	// mismatch returns the first position at which rounding does not explain a difference, or -1.
	mismatch(a, b []byte) int
}

var numberValues = map[reflect.Kind]values{
	reflect.Int8: numbers[int8]{}, reflect.Int16: numbers[int16]{}, reflect.Int32: numbers[int32]{}, reflect.Int64: numbers[int64]{}, reflect.Int: numbers[int]{},
	reflect.Uint8: numbers[uint8]{}, reflect.Uint16: numbers[uint16]{}, reflect.Uint32: numbers[uint32]{}, reflect.Uint64: numbers[uint64]{}, reflect.Uint: numbers[uint]{},
	reflect.Float32: numbers[float32]{}, reflect.Float64: numbers[float64]{},
}

func valuesOf(t reflect.Type) values {
	if v := numberValues[t.Kind()]; v != nil {
		return v
	}
	return opaque(t.Size())
}

type numbers[T numeric.Number] struct{}

func (numbers[T]) spoil(all, own []byte, how poison, fields int) {
	elems, samples := data.Elements[T](all), data.Elements[T](own)
	for field := range fields {
		var first, second T // the least and the greatest
		for i, seen := field, false; i < len(samples); i += fields {
			switch v := samples[i]; {
			case math.IsNaN(float64(v)):
			case !seen:
				first, second, seen = v, v, true
			default:
				first, second = min(first, v), max(second, v)
			}
		}
		if how == highest {
			first, second = second, first
		}
		if first == second {
			if second = first + 1 + T(how); second == first || first > 0 && how == lowest {
				second = 0
			}
		}
		if how == notANumber && numeric.IsFloat[T]() {
			first = T(math.NaN())
		}
		for i := field; i < len(elems); i += fields {
			if elems[i] == first || math.IsNaN(float64(elems[i])) {
				elems[i] = second
			} else {
				elems[i] = first
			}
		}
	}
}

func (numbers[T]) vary(memory []byte) bool {
	elems := data.Elements[T](memory)
	if !numeric.IsFloat[T]() || len(elems) == 0 || slices.ContainsFunc(elems, func(v T) bool { return v != 0 }) {
		return false
	}
	for i := range elems {
		elems[i] = T(float64(1+i*37%101) / 128)
	}
	return true
}

// tolerance allows for float32 sums of many terms in another order.
const tolerance = 1e-2

func (numbers[T]) mismatch(a, b []byte) int {
	these, those, allowed := data.Elements[T](a), data.Elements[T](b), 0.0
	for _, v := range these {
		if size := math.Abs(float64(v)); numeric.IsFloat[T]() && size <= math.MaxFloat32 {
			allowed = max(allowed, tolerance*size)
		}
	}
	for i, v := range these {
		x, y := float64(v), float64(those[i])
		if v != those[i] && (!numeric.IsFloat[T]() || math.Abs(x-y) > allowed || math.IsNaN(x) != math.IsNaN(y)) {
			return i
		}
	}
	return -1
}

// opaque stands for a struct or a bool of so many bytes.
type opaque int

func (size opaque) spoil(all, own []byte, how poison, _ int) {
	first, second := make([]byte, size), make([]byte, size)
	copy(first, own)
	if copy(second, own[max(0, len(own)-int(size)):]); how == highest {
		first, second = second, first
	}
	if bytes.Equal(first, second) {
		second[0] ^= 1
	}
	for elem := range slices.Chunk(all, int(size)) {
		if bytes.Equal(elem, first) {
			copy(elem, second)
		} else {
			copy(elem, first)
		}
	}
}

func (opaque) vary([]byte) bool { return false }

// mismatch cannot tell rounding from error within a struct.
func (opaque) mismatch(_, _ []byte) int { return -1 }
