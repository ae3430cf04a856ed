package program

import (
	"math"
	"reflect"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/numeric"
)

// Reduction returns the use of a view into which work-items fold values by op.
// Each task gets a packed private array of the view's shape in its stead.
func Reduction(v *data.View, op *data.Operator) data.Use {
	return data.Use{View: v, Mode: data.Reduce, Part: &data.Part{Operator: op}}
}

// Operator returns "sum", "min" or "max" for numbers of a kind, always as the
// same pointer, or nil if there is no such operator.
func Operator(name string, kind reflect.Kind) *data.Operator { return operators[sized(kind)][name] }

var operators = map[reflect.Kind]map[string]*data.Operator{
	reflect.Int8:    operatorsOf[int8](math.MinInt8, math.MaxInt8),
	reflect.Int16:   operatorsOf[int16](math.MinInt16, math.MaxInt16),
	reflect.Int32:   operatorsOf[int32](math.MinInt32, math.MaxInt32),
	reflect.Int64:   operatorsOf[int64](math.MinInt64, math.MaxInt64),
	reflect.Uint8:   operatorsOf[uint8](0, math.MaxUint8),
	reflect.Uint16:  operatorsOf[uint16](0, math.MaxUint16),
	reflect.Uint32:  operatorsOf[uint32](0, math.MaxUint32),
	reflect.Uint64:  operatorsOf[uint64](0, math.MaxUint64),
	reflect.Float32: operatorsOf(float32(math.Inf(-1)), float32(math.Inf(1))),
	reflect.Float64: operatorsOf(math.Inf(-1), math.Inf(1)),
}

func operatorsOf[T numeric.Number](lowest, highest T) map[string]*data.Operator {
	operator := func(name string, identity T, fold func(into, from []T)) *data.Operator {
		return &data.Operator{
			Name:     name,
			Identity: func(elems []byte) { data.Fill(elems, data.Bytes([]T{identity})) },
			Fold:     func(into, from []byte) { fold(data.Elements[T](into), data.Elements[T](from)) },
		}
	}
	// Each has a loop of its own, since a call for each element would take several times as long.
	return map[string]*data.Operator{
		"sum": operator("sum", 0, func(into, from []T) {
			for i, x := range from {
				into[i] += x
			}
		}),
		"min": operator("min", highest, func(into, from []T) {
			for i, x := range from {
				into[i] = min(into[i], x)
			}
		}),
		"max": operator("max", lowest, func(into, from []T) {
			for i, x := range from {
				into[i] = max(into[i], x)
			}
		}),
	}
}
