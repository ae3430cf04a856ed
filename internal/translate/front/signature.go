package front

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/suggest"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// Signature is what a caller in Go gives to a kernel.
type Signature struct {
	TypeParams []TypeParam
	Formals    []Formal
}

// TypeParam is a type parameter of a kernel.
type TypeParam struct {
	*types.TypeParam
	// Loose is set if the constraint admits more than numbers.
	Loose bool
}

// Formal is a parameter as the source has it. A struct that is passed by value
// makes an ir.Param for each of its leaves.
type Formal struct {
	Name   string
	Type   types.Type // of the value, or of an array's elements
	Rank   int
	Leaves []ir.Leaf // of a value
}

// signature sorts the kernel's parameters into indices, scalars and arrays.
func (l *lowerer) signature(fn *marked) (s Signature) {
	k, signature := l.kernel, l.signatureOf(fn.FuncDecl)
	if signature.Results().Len() > 0 {
		panic(l.refuse(fn.Type.Results, "a kernel cannot return a value: store it in an array"))
	}
	for param := range signature.TypeParams().TypeParams() {
		s.TypeParams = append(s.TypeParams, TypeParam{param, admits(param, types.Uintptr) || admits(param, types.String) || admits(param, types.Complex64) || admits(param, types.Complex128)})
	}
	sawArray := false
	for i, obj := range slices.Collect(signature.Params().Variables()) {
		name := obj.Name()
		if name == "" || name == "_" {
			name = fmt.Sprintf("arg%d", len(k.Params)+1)
		}
		elem, rank := arrayType(obj.Type())
		if i == 0 && isGroup(elem) {
			l.groupParam(fn, obj)
			continue
		}
		if isReference(elem) {
			panic(l.refuse(at(obj), "a parameter cannot have type %s: use a number, a bool, a struct or a fixed array; a slice, array.Grid or array.Cube of those; or, first of all, a kernel.Group", l.typeName(obj.Type())))
		}
		layout := l.layout(at(obj), elem)
		_, generic := types.Unalias(elem).(*types.TypeParam)
		switch sawArray = sawArray || rank > 0; {
		case rank > 0:
			l.references[obj] = value{sequence: &sequence{array: l.addParam(name, layout, rank)}}
			s.Formals = append(s.Formals, Formal{Name: name, Type: elem, Rank: rank})
		case sawArray || generic || layout.T != ir.Int || k.Grouped():
			s.Formals = append(s.Formals, Formal{Name: name, Type: elem, Leaves: layout.Leaves()})
			var leaves []ir.Expr
			for _, leaf := range layout.Leaves() {
				leaves = append(leaves, l.addParam(name+leaf.Text, ir.Scalar(leaf.T), 0).Var)
			}
			l.bind(obj, value{leaves: leaves}) // each work-item has its own copy
		case len(k.Params) > 0 || len(k.Indices) == region.MaxRank:
			panic(l.refuse(at(obj), "%s comes before the arrays, so it would be an index, but a kernel starts with at most %d of those: move the scalars after the first array",
				name, region.MaxRank))
		default:
			k.Indices = append(k.Indices, k.NewVar(name, ir.Int))
			l.bind(obj, scalar(k.Indices[len(k.Indices)-1]))
		}
	}
	switch {
	case !sawArray:
		panic(l.refuse(fn.Name, "kernel %s has no array, so it can have no effect: add a slice, an array.Grid or an array.Cube", k.Name))
	case fn.group != nil && !k.Grouped():
		panic(l.refuse(fn.group[0], "kernel %s has a group's shape but takes no group: make its first parameter a kernel.Group", k.Name))
	}
	return s
}

// maxParams catches a table that is passed by value. OpenCL promises only 1024
// bytes of arguments.
const maxParams = 100

func (l *lowerer) addParam(name string, elem *ir.Layout, rank int) *ir.Param {
	k := l.kernel
	if len(k.Params) == maxParams {
		panic(l.refuse(l.fn.Name, "kernel %s takes over %d numbers and arrays: put the numbers in an array", k.Name, maxParams))
	}
	k.Params = append(k.Params, &ir.Param{Var: k.NewVar(name, elem.T), Position: len(k.Params), Rank: rank, Elem: elem})
	return k.Params[len(k.Params)-1]
}

// maxGroupItems is far beyond every GPU, whose own limit is tested later.
const maxGroupItems = 1 << 16

func (l *lowerer) groupParam(fn *marked, obj *types.Var) {
	if fn.group == nil {
		panic(l.refuse(at(obj), "kernel %s takes a group, so it needs the group's shape: add a line such as //tandem:group 16, 16", fn.Name.Name))
	}
	k, items := l.kernel, int64(1)
	k.Group = region.Pad(nil)
	for d, e := range fn.group {
		var side int64
		if c := l.info.Types[e].Value; c != nil {
			side, _ = constant.Int64Val(constant.ToInt(c))
		}
		if side < 1 || side > maxGroupItems/items {
			panic(l.refuse(e, "the sides of a group must be positive constants, whose product is at most %d", maxGroupItems))
		}
		k.Group[d], items = int(side), items*side
		k.Indices = append(k.Indices, k.NewVar("group", ir.Int))
	}
	l.references[obj] = value{}
}

// named returns the parameters that a directive names: an array, or a value's leaves.
func (l *lowerer) named(name *ast.Ident, arrays bool) (found []*ir.Param) {
	var names []string
	for _, p := range l.kernel.Params {
		if stem := p.Name[:strings.IndexAny(p.Name+".", ".[")]; p.Rank > 0 == arrays {
			if names = append(names, stem); stem == name.Name {
				found = append(found, p)
			}
		}
	}
	if found == nil {
		panic(l.refuse(name, "%v", suggest.Unknown(map[bool]string{true: "array", false: "scalar"}[arrays]+" parameter", name.Name, slices.Compact(names))))
	}
	return found
}

// limits is a side of a region, with ends that stay as they are.
type limits struct{ from, to ir.Expr }

// annotate applies the directives that name parameters.
func (l *lowerer) annotate(fn *marked) {
	for _, name := range fn.constants {
		for _, p := range l.named(name, false) {
			p.Constant = true
		}
	}
	for _, clause := range fn.reductions {
		for _, name := range clause.arrays {
			l.declareReduction(name, clause)
		}
	}
	for _, clause := range fn.regions {
		array := l.named(clause.array, true)[0]
		if len(clause.sides) != array.Rank || l.regions[array] != nil {
			panic(l.refuse(clause.array, "%s has %d dimensions: give it one region, with an index or a range for each", array.Name, array.Rank))
		}
		var sides []limits
		for d, s := range clause.sides {
			ends := limits{l.regionEnd(s.from, ir.IntConst(0)), l.regionEnd(s.to, &ir.Len{Array: array, Dim: d})}
			if s.single {
				ends.to = ir.Apply(ends.from, token.ADD, ir.IntConst(1))
			}
			sides = append(sides, ends)
		}
		l.regions[array] = sides
	}
}

func (l *lowerer) regionEnd(e ast.Expr, otherwise ir.Expr) ir.Expr {
	if e == nil {
		return otherwise
	}
	if !l.layoutOf(e).T.IsInteger() {
		panic(l.refuse(e, "%s is no index: use an integer", types.ExprString(e)))
	}
	return l.hold("bound", ir.As(ir.Int, l.scalar(e)))
}
