package front

import (
	"go/ast"
	"go/types"
	"maps"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

var scalarTypes = map[types.BasicKind]ir.Type{
	types.Bool: ir.Bool, types.Float32: ir.Float32, types.Float64: ir.Float64,
	types.Int: ir.Int, types.Int8: ir.Int8, types.Int16: ir.Int16, types.Int32: ir.Int32, types.Int64: ir.Int64,
	types.Uint: ir.Uint, types.Uint8: ir.Uint8, types.Uint16: ir.Uint16, types.Uint32: ir.Uint32, types.Uint64: ir.Uint64,
}

// concrete puts the present type arguments in the place of type parameters.
func (l *lowerer) concrete(t types.Type) types.Type {
	switch t := types.Unalias(t).(type) {
	case nil:
		return types.Typ[types.Invalid]
	case *types.TypeParam:
		return l.typeArgs[t]
	case *types.Pointer:
		return types.NewPointer(l.concrete(t.Elem()))
	case *types.Slice:
		return types.NewSlice(l.concrete(t.Elem()))
	case *types.Array:
		return types.NewArray(l.concrete(t.Elem()), t.Len())
	case *types.Named:
		var args []types.Type
		for arg := range t.TypeArgs().Types() {
			args = append(args, l.concrete(arg))
		}
		if args == nil {
			return t
		}
		instance, _ := types.Instantiate(nil, t.Origin(), args, false) // it fails only if it validates
		return instance
	default:
		return t
	}
}

func (l *lowerer) typeOf(e ast.Expr) types.Type { return l.concrete(l.info.TypeOf(e)) }

// pointee returns what a pointer type points to, and any other type as it is.
func pointee(t types.Type) types.Type {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		return pointer.Elem()
	}
	return t
}

func isPointer(t types.Type) bool { return pointee(t) != t }

func isNamed(t types.Type, path, name string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == name && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == path
}

func isGroup(t types.Type) bool { return isNamed(t, kernelPath, "Group") }

// arrayType returns the elements and the rank of a slice, a Grid or a Cube, and
// any other type with rank 0.
func arrayType(t types.Type) (elem types.Type, rank int) {
	if slice, ok := t.Underlying().(*types.Slice); ok {
		return slice.Elem(), 1
	}
	for i, name := range []string{"Grid", "Cube"} {
		if isNamed(t, arrayPath, name) {
			return types.Unalias(t).(*types.Named).TypeArgs().At(0), 2 + i
		}
	}
	return t, 0
}

// isReference reports whether values of a type stand for something else. The
// translator follows them itself, so none exists on a device.
func isReference(t types.Type) bool {
	_, rank := arrayType(t)
	return rank > 0 || isPointer(t) || isGroup(t)
}

// maxBytes bounds a value, which is far more than any device's local memory.
const maxBytes = 1 << 20

// layout returns how a value of a type is kept, or refuses the type.
func (l *lowerer) layout(at ast.Node, t types.Type) *ir.Layout {
	if t = l.concrete(t); isReference(t) {
		panic(l.refuse(at, "a value of type %s cannot be kept here: %s", l.typeName(t), noPointers))
	}
	switch u := types.Default(t).Underlying().(type) {
	case *types.Basic:
		if scalar, ok := scalarTypes[u.Kind()]; ok {
			return ir.Scalar(scalar)
		}
	case *types.Array:
		if elem := l.layout(at, u.Elem()); u.Len() > int64(maxBytes/elem.Size) {
			panic(l.refuse(at, "%s takes over %d bytes: pass an array instead", l.typeName(t), maxBytes))
		} else if u.Len() > 0 {
			return ir.FixedOf(int(u.Len()), elem)
		}
	case *types.Struct:
		var names []string
		var fields []*ir.Layout
		for f := range u.Fields() {
			names, fields = append(names, f.Name()), append(fields, l.layout(at, f.Type()))
		}
		if len(fields) > 0 {
			return ir.StructOf(names, fields)
		}
	case *types.Signature:
		panic(l.refuse(at, noFuncValues))
	case *types.Interface:
		panic(l.refuse(at, noInterfaces))
	}
	panic(l.refuse(at, "a kernel cannot use the type %s: use numbers, bools, and structs and fixed arrays that hold some", l.typeName(t)))
}

func (l *lowerer) layoutOf(e ast.Expr) *ir.Layout { return l.layout(e, l.info.TypeOf(e)) }

func (p *Package) typeName(t types.Type) string {
	return types.TypeString(t, func(pkg *types.Package) string {
		if pkg == p.types {
			return ""
		}
		return pkg.Name()
	})
}

// maxInstances allows two type parameters that each admit every number.
const maxInstances = 144

// typeChoices returns every way to give numbers' types to a kernel's type parameters.
func (p *Package) typeChoices(params *types.TypeParamList) ([]map[*types.TypeParam]types.Type, error) {
	kinds := []types.BasicKind{
		types.Float32, types.Float64, types.Int, types.Int32, types.Int64, types.Uint8,
		types.Uint32, types.Uint64, types.Uint, types.Int8, types.Int16, types.Uint16,
	}
	choices := []map[*types.TypeParam]types.Type{{}}
	for param := range params.TypeParams() {
		var longer []map[*types.TypeParam]types.Type
		for _, choice := range choices {
			for _, kind := range slices.DeleteFunc(slices.Clone(kinds), func(k types.BasicKind) bool { return !admits(param, k) }) {
				next := maps.Clone(choice)
				next[param], longer = types.Typ[kind], append(longer, next)
			}
		}
		if choices = longer; len(choices) == 0 {
			return nil, p.errorf(at(param.Obj()), "a kernel's type parameter stands for a number, but %s admits none: give it a constraint such as float32 | float64", param)
		} else if len(choices) > maxInstances {
			return nil, p.errorf(at(param.Obj()), "the type parameters allow over %d combinations: narrow their constraints", maxInstances)
		}
	}
	return choices, nil
}

func admits(param *types.TypeParam, kind types.BasicKind) bool {
	constraint, ok := param.Constraint().Underlying().(*types.Interface)
	return ok && types.Satisfies(types.Typ[kind], constraint)
}
