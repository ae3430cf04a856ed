package appfile

import (
	"context"
	"fmt"
	"io"
	"reflect"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/format/npy"
	"github.com/tandemrt/tandem/internal/format/yamlfile"
	"github.com/tandemrt/tandem/internal/numeric"
)

// This file is the bridge from types that are named at run time to the generic API.

type elemType struct {
	kind      reflect.Kind
	bytes     int
	float     bool
	newBuffer func(shape, tile []int, padded, columns bool) buffer
}

var elemTypes = map[string]elemType{
	"float32": typeOf[float32](), "float64": typeOf[float64](),
	"int8": typeOf[int8](), "int16": typeOf[int16](), "int32": typeOf[int32](), "int64": typeOf[int64](),
	"uint8": typeOf[uint8](), "uint16": typeOf[uint16](), "uint32": typeOf[uint32](), "uint64": typeOf[uint64](),
	"int": typeOf[int](), "uint": typeOf[uint](),
}

func typeOf[T numeric.Number]() elemType {
	t := reflect.TypeFor[T]()
	return elemType{t.Kind(), int(t.Size()), numeric.IsFloat[T](), func(shape, tile []int, padded, columns bool) buffer {
		a := array.New[T](shape...)
		if columns {
			a = array.Layout[T]{}.InColumns().New(shape...)
		} else if padded {
			a = array.NewPadded[T](shape[0], shape[1])
		}
		if tile != nil {
			a = a.Tiled(tile...)
		}
		return typed[T]{a}
	}}
}

// scalarArgs converts a value to an argument, by the kind of its parameter.
var scalarArgs = map[reflect.Kind]func(expr.Value) (tandem.Arg, error){
	reflect.Float32: scalarArg[float32], reflect.Float64: scalarArg[float64],
	reflect.Int: scalarArg[int], reflect.Uint: scalarArg[uint],
	reflect.Int8: scalarArg[int8], reflect.Uint8: scalarArg[uint8],
	reflect.Int16: scalarArg[int16], reflect.Uint16: scalarArg[uint16],
	reflect.Int32: scalarArg[int32], reflect.Uint32: scalarArg[uint32],
	reflect.Int64: scalarArg[int64], reflect.Uint64: scalarArg[uint64],
	reflect.Bool: boolArg,
}

func boolArg(v expr.Value) (tandem.Arg, error) {
	if f := v.Float64(); f != 0 && f != 1 {
		return tandem.Arg{}, fmt.Errorf("%v is neither true (1) nor false (0)", v)
	}
	return tandem.ScalarArg(v.Float64() == 1), nil
}

func scalarArg[T numeric.Number](v expr.Value) (tandem.Arg, error) {
	converted, err := expr.As[T](v)
	return tandem.ScalarArg(converted), err
}

// buffer is an array, or a view of one, of any element type. Where a method
// takes another buffer, that has the same type.
type buffer interface {
	array() array.Any
	name(string)
	free()
	part(expr.Part) buffer
	// element reads a buffer of rank 0.
	element(context.Context) (expr.Value, error)

	fill(expr.Value) (tandem.Step, error)
	copyFrom(buffer) tandem.Step
	distribute(tandem.Owners) tandem.Step

	computed(*number) (initializer, error)
	random(key uint64, bounds []expr.Value) (initializer, error)
	read(context.Context, stored) error
	source(*npy.File) (data.Source, error)
	checkType(*npy.File) error
	writeNPY(context.Context, io.Writer) error
	compare(ctx context.Context, want buffer, spread *Spread) (Agreement, error)
	perturb(ctx context.Context, seed, key uint64) (perturbation, error)
	widen(ctx context.Context, spread *Spread, exact buffer) error
}

type typed[T numeric.Number] struct{ a *array.Array[T] }

func (t typed[T]) array() array.Any { return t.a }

func (t typed[T]) name(name string) { t.a.Named(name) }

func (t typed[T]) free() { t.a.Free() }

func (t typed[T]) part(p expr.Part) buffer {
	a := t.a
	if len(p.Tile) > 0 {
		a = a.Tile(p.Tile...)
	}
	for _, cuts := range p.Cuts {
		ranges := make([]array.Range, len(cuts))
		for d, cut := range cuts {
			if ranges[d] = array.Span(cut.Lo, cut.Hi); cut.Drop {
				ranges[d] = array.Index(cut.Lo)
			}
		}
		a = a.Slice(ranges...)
	}
	return typed[T]{a}
}

func (t typed[T]) element(ctx context.Context) (expr.Value, error) {
	v, err := t.a.At(ctx)
	if err != nil {
		return expr.Value{}, yamlfile.Unrelated(err)
	}
	if numeric.IsFloat[T]() {
		return expr.Float(float64(v)), nil
	}
	i, err := numeric.Convert[int64](v)
	if err != nil {
		return expr.Value{}, fmt.Errorf("an element is too large for an expression: %w", err)
	}
	return expr.Int(i), nil
}

func (t typed[T]) fill(v expr.Value) (tandem.Step, error) {
	converted, err := expr.As[T](v)
	return tandem.Fill(t.a, converted), err
}

func (t typed[T]) copyFrom(src buffer) tandem.Step { return tandem.Copy(t.a, src.(typed[T]).a) }

func (t typed[T]) writeNPY(ctx context.Context, w io.Writer) error { return npy.Write(ctx, w, t.a) }
