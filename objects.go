package tandem

import (
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/taskrt"
)

// Value is an object among a codelet's arguments. An implementation in Go uses Get and
// Set. One for a device takes it as an array of its packed bytes.
type Value[T any] struct{ operand[byte] }

// ReadValue is Read for an object.
func ReadValue[T any](o *array.Object[T]) Value[T] { return Value[T]{operandOf(o.Bytes(), data.Read)} }

// WriteValue is Write for an object.
func WriteValue[T any](o *array.Object[T]) Value[T] {
	return Value[T]{operandOf(o.Bytes(), data.Write)}
}

// Get unpacks the value, which is the task's for as long as it runs.
func (v Value[T]) Get() (T, error) { return data.Unpack[T](v.use.View.Datum, v.Elements()) }

// Set packs a new value.
func (v Value[T]) Set(value T) error {
	if v.use.Mode == data.Read {
		return invalid.Errorf("a %T that was passed by ReadValue cannot be set", value)
	}
	packed, err := data.Pack(v.use.View.Datum, value)
	copy(v.Elements(), packed)
	return err
}

func (v Value[T]) launchValue(a *taskrt.Activation) (launchValue, error) {
	value, err := v.operand.launchValue(a)
	value.Kind = 0 // the kernel may point to the bytes with any type
	return value, err
}
