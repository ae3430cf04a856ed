package tandem

import (
	"context"
	"fmt"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/taskrt"
)

// This file has the operands whose layout is not that of plain elements: columns and objects.

// Column is one field of the elements of a codelet's array, for an implementation that
// runs on a device. As a [LaunchArg], it is an array of that field.
type Column struct {
	use  data.Use
	name string
}

// Column returns a field of the elements as the device holds them, such as "Mass", "Pos.X"
// or "V[2]". With "", it is the elements of an [array.Converted] layout that is not in columns.
func (o operand[T]) Column(name string) Column { return Column{o.use, name} }

// OnDevice is that of an operand. The strides count values of the field.
func (c Column) OnDevice(ctx context.Context) (devices.Arg, error) {
	a := taskrt.Running(ctx)
	if a == nil {
		return devices.Arg{}, errNotRunning
	}
	value, err := c.launchValue(a)
	if err != nil {
		return devices.Arg{}, err
	}
	return value.Array.Arg, nil
}

func (c Column) launchValue(a *taskrt.Activation) (launchValue, error) {
	at, err := locate(a, c.use)
	if err != nil {
		return launchValue{}, err
	}
	v := c.use.View
	if f := v.Datum.Format; f.OfNumbers() || f != nil && f.ToDevice != nil && at.Records == 0 && v.Len() > 0 {
		return launchValue{}, unsuitedLayout(v)
	}
	at, field, err := v.Column(at, c.name)
	if err != nil {
		return launchValue{}, err
	}
	return arrayValue(at, field, c.use.Mode), nil
}

// locate returns where an operand is on the device of a task.
func locate(a *taskrt.Activation, u data.Use) (devices.Arg, error) {
	if u.View == nil {
		return devices.Arg{}, invalid.Errorf("the array is not set")
	} else if u.View.Err != nil {
		return devices.Arg{}, u.View.Err
	}
	return a.Place(u)
}

// locateElements is locate for code that takes the elements to be as on the host.
func locateElements(a *taskrt.Activation, u data.Use) (devices.Arg, error) {
	at, err := locate(a, u)
	if err == nil && at.Records > 0 {
		err = unsuitedLayout(u.View)
	}
	return at, err
}

func unsuitedLayout(v *data.View) error {
	return fmt.Errorf("%w: the device holds the %v in another layout than the implementation takes", devices.ErrNotStarted, v.Datum)
}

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
