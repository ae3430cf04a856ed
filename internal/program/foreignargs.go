package program

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/numeric"
	"github.com/tandemrt/tandem/internal/translate/clsource"
)

func (f *foreign) Fit(param int, a *Arg) error {
	t := f.source.Params[param].Type
	switch {
	case a.View != nil && f.pointers[param]:
		return nil
	case a.View != nil:
		return fitElements(t, a.View)
	case a.Local && int(a.Bits) <= 0:
		return fmt.Errorf("local memory needs a positive size, not %d bytes", int(a.Bits))
	case a.Local:
		return nil
	}
	fields := []Arg{*a}
	if a.Kind == reflect.Struct {
		fields = a.foreign.fields
	}
	if len(fields) != len(t.Fields) {
		return fmt.Errorf("want a %s, which is %d numbers, but got %d: list them in order (StructArg in Go, struct(…) in an app file)", t.Name, len(t.Fields), len(fields))
	}
	a.foreign = &foreignValue{fields, make([]byte, t.Size)}
	for i, field := range t.Fields {
		converted, bytes, err := convert(fields[i], field.Kind)
		if err != nil && f.source.Language == clsource.PTX && field.Kind <= reflect.Int64 { // whose integers have no sign
			converted, bytes, err = convert(fields[i], field.Kind+reflect.Uint-reflect.Int)
		}
		if err != nil && len(fields) > 1 {
			err = fmt.Errorf("number %d of the %s: %w", i+1, t.Name, err)
		}
		if err != nil {
			return err
		}
		if copy(a.foreign.packed[field.Offset:], bytes); len(fields) == 1 {
			a.Kind, a.Bits = converted.Kind, converted.Bits
		}
	}
	return nil
}

// convert takes a number of the kind, or one of the types of Go's constants that fits it.
func convert(a Arg, kind reflect.Kind) (converted Arg, bytes []byte, err error) {
	v, ok := a.number()
	if !ok {
		return a, nil, fmt.Errorf("want a %v, got %s", kind, a.describe())
	}
	if sized(a.Kind) != sized(kind) && a.Kind != reflect.Int && (a.Kind != reflect.Float64 || kind != reflect.Float32) {
		return a, nil, fmt.Errorf("want a %v, got the %v %v", kind, a.Kind, v)
	}
	return converters[sized(kind)](v, kind)
}

var converters = map[reflect.Kind]func(expr.Value, reflect.Kind) (Arg, []byte, error){
	reflect.Int8: convertTo[int8], reflect.Int16: convertTo[int16], reflect.Int32: convertTo[int32], reflect.Int64: convertTo[int64],
	reflect.Uint8: convertTo[uint8], reflect.Uint16: convertTo[uint16], reflect.Uint32: convertTo[uint32], reflect.Uint64: convertTo[uint64],
	reflect.Float32: convertTo[float32], reflect.Float64: convertTo[float64], reflect.Bool: convertTo[uint8],
}

func convertTo[T numeric.Number](v expr.Value, kind reflect.Kind) (Arg, []byte, error) {
	n, err := expr.As[T](v)
	a, bytes := Arg{Kind: kind, Bits: uint64(n)}, data.Bytes([]T{n})
	switch kind {
	case reflect.Float32:
		a.Bits = uint64(data.Elements[uint32](bytes)[0])
	case reflect.Float64:
		a.Bits = data.Elements[uint64](bytes)[0]
	}
	return a, bytes, err
}

// signless returns the signed kind of the same size, since C accepts an array of either sign.
func signless(k reflect.Kind) reflect.Kind {
	switch k = sized(k); {
	case k == reflect.Bool:
		return reflect.Int8
	case reflect.Uint8 <= k && k <= reflect.Uint64:
		return k - reflect.Uint + reflect.Int
	}
	return k
}

// fitElements checks an array against what a pointer points to.
func fitElements(t clsource.Type, v *data.View) error {
	elem, size := v.Datum.Elem, v.Datum.ElemBytes
	fields := numbersIn(elem, 0)
	switch last := v.Shape[max(0, v.Rank-1)]; {
	case t.Size == 0:
	case len(fields) > 1:
		// A Go struct has fields where C pads, as after the three numbers of a float3.
		if size%t.Size != 0 || slices.ContainsFunc(t.Fields, func(f clsource.Field) bool {
			return !slices.Contains(fields, clsource.Field{Offset: f.Offset, Kind: signless(f.Kind)})
		}) {
			return fmt.Errorf("want elements of %s, which has %d bytes and the fields %s, but %v has %d and %s", t.Name, t.Size, describeFields(t.Fields), elem, size, describeFields(fields))
		}
	case !slices.ContainsFunc(t.Fields, func(f clsource.Field) bool { return signless(f.Kind) == fields[0].Kind }) && (len(t.Fields) == 1 || size > 1):
		return fmt.Errorf("want elements of %s (%v), got %v", t.Name, t.Fields[0].Kind, elem)
	case last*size%t.Size != 0:
		return fmt.Errorf("a %s takes the room of %d elements of %v, and the array's last dimension must hold that, but its shape is %v", t.Name, (t.Size+size-1)/size, elem, v.Shape[:v.Rank])
	}
	return nil
}

// numbersIn lists the numbers in a Go type, without their signs.
func numbersIn(t reflect.Type, offset int) (fields []clsource.Field) {
	switch t.Kind() {
	case reflect.Struct:
		for f := range t.Fields() {
			fields = append(fields, numbersIn(f.Type, offset+int(f.Offset))...)
		}
	case reflect.Array:
		for i := range t.Len() {
			fields = append(fields, numbersIn(t.Elem(), offset+i*int(t.Elem().Size()))...)
		}
	case reflect.Complex64:
		return numbersIn(reflect.TypeFor[[2]float32](), offset)
	case reflect.Complex128:
		return numbersIn(reflect.TypeFor[[2]float64](), offset)
	default:
		fields = []clsource.Field{{Offset: offset, Kind: signless(t.Kind())}}
	}
	return fields
}

func describeFields(fields []clsource.Field) string {
	var list []string
	for _, f := range fields[:min(len(fields), 8)] {
		list = append(list, fmt.Sprintf("%v@%d", f.Kind, f.Offset))
	}
	return fmt.Sprint(list)
}
