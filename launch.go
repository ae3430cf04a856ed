package tandem

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/taskrt"
)

// LaunchArg is an argument of a codelet's kernel in OpenCL C or CUDA: an [In], [Out] or
// [InOut] among the codelet's arguments, a [Value], a [Column], a [ScalarArg] or a [LocalArg].
// A device's int is int32, and its long is int64.
type LaunchArg interface {
	launchValue(a *taskrt.Activation) (launchValue, error)
}

// launchValue has exactly one of its first three fields set.
type launchValue struct {
	Array      *devices.Array
	Scalar     []byte
	LocalBytes int
	Type       string // C's name for the type of the scalar or of the elements, if it has one
}

func (a Arg) launchValue(*taskrt.Activation) (launchValue, error) {
	if a.arg.Local {
		return launchValue{LocalBytes: int(a.arg.Bits)}, nil
	}
	number, ok := numbersInC[a.arg.Kind]
	if !ok || a.arg.View != nil {
		return launchValue{}, invalid.Errorf("it must be a number, local memory, or one of the codelet's own In, Out and InOut")
	}
	return launchValue{Scalar: binary.LittleEndian.AppendUint64(nil, a.arg.Bits)[:number.bytes], Type: number.name}, nil
}

func (o operand[T]) launchValue(a *taskrt.Activation) (launchValue, error) {
	at, err := locateElements(a, o.use)
	if err != nil {
		return launchValue{}, err
	}
	return arrayValue(at, reflect.TypeFor[T](), o.use.Mode), nil
}

func arrayValue(at devices.Arg, elem reflect.Type, mode data.Mode) launchValue {
	return launchValue{
		Array: &devices.Array{Arg: at, ElemBytes: int(elem.Size()), Read: mode != data.Overwrite, Written: mode.Writes()},
		Type:  numbersInC[elem.Kind()].name,
	}
}

var numbersInC = map[reflect.Kind]struct {
	name  string
	bytes int
}{
	reflect.Int8: {"char", 1}, reflect.Int16: {"short", 2}, reflect.Int32: {"int", 4}, reflect.Int64: {"long", 8}, reflect.Int: {"long", 8},
	reflect.Uint8: {"uchar", 1}, reflect.Uint16: {"ushort", 2}, reflect.Uint32: {"uint", 4}, reflect.Uint64: {"ulong", 8}, reflect.Uint: {"ulong", 8},
	reflect.Float32: {"float", 4}, reflect.Float64: {"double", 8},
}

// launchValues returns the arguments of a launch as a driver takes them.
func launchValues[V any](args []LaunchArg, a *taskrt.Activation, convert func(launchValue) (V, error)) ([]V, error) {
	values := make([]V, len(args))
	for i, arg := range args {
		if arg == nil {
			return nil, invalid.Errorf("argument %d of the kernel is nil", i)
		}
		v, err := arg.launchValue(a)
		if err == nil {
			values[i], err = convert(v)
		}
		if err != nil {
			return nil, fmt.Errorf("argument %d of the kernel: %w", i, err)
		}
	}
	return values, nil
}

// withSource adds an implementation for the devices of one driver. compile is called for
// each task, so it must remember what it has built.
func withSource[D devices.Device, F, A any](c *Codelet[A], name string, compile func(D) (F, error), run func(F, A, *taskrt.Activation) error) *Codelet[A] {
	c = c.with(implementation{
		name: name,
		runsOn: func(rt *Runtime, device int, _ unsafe.Pointer) (bool, error) {
			d, ok := rt.devices[device].(D)
			if !ok {
				return false, nil
			}
			_, err := compile(d)
			if rt.engine.Hear(device, err); errors.Is(err, devices.ErrUnsupported) || errors.Is(err, devices.ErrLost) {
				rt.notes.add(fmt.Sprintf("codelet %s does without its implementation %q: %v", c.name, name, err))
				return false, nil
			}
			return err == nil, err
		},
		run: func(j *taskJob, a *taskrt.Activation, args unsafe.Pointer) error {
			f, err := compile(j.variant.rt.devices[a.Device()].(D))
			if err == nil {
				a.Unwritten = true
				err = launchFailure(a.Device(), run(f, *(*A)(args), a))
			}
			return j.blame(err)
		},
	})
	c.packs = true
	return c
}

func overlapsAWrite(uses []data.Use) bool {
	for i, a := range uses {
		for _, b := range uses[:i] {
			private := a.Mode == data.Reduce || b.Mode == data.Reduce
			if !private && (a.Mode.Writes() || b.Mode.Writes()) && a.View.Datum == b.View.Datum && a.View.Box.Overlaps(b.View.Box) {
				return true
			}
		}
	}
	return false
}
