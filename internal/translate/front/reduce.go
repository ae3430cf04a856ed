package front

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

var builtinReductions = map[string]ir.Op{"sum": ir.Add, "min": ir.Minimum, "max": ir.Maximum}

func isReduced(array *ir.Param) bool { return array != nil && array.Reduction != nil }

func (l *lowerer) declareReduction(name *ast.Ident, clause reduceClause) {
	array := l.named(name, true)[0]
	switch {
	case isReduced(array):
		panic(l.refuse(name, "%s is reduced twice: give it one operator", name.Name))
	case slices.ContainsFunc(array.Elem.Columns(), func(t ir.Type) bool { return t.Bits() < 32 }):
		panic(l.refuse(name, "devices combine numbers of 32 or 64 bits, so %s cannot be reduced: widen its elements", name.Name))
	case clause.identity == nil:
		array.Reduction = l.builtinReduction(array, clause.operator.Name)
	default:
		array.Reduction = l.ownReduction(array, clause)
	}
	array.Reduction.Declared = true
}

func (l *lowerer) newReduction(array *ir.Param, name string, op ir.Op) *ir.Reduction {
	r := &ir.Reduction{Op: op, Name: name}
	for _, leaf := range array.Elem.Leaves() {
		r.Into, r.With = append(r.Into, l.kernel.NewVar("into", leaf.T)), append(r.With, l.kernel.NewVar("with", leaf.T))
	}
	return r
}

// builtinReduction works on each leaf by itself.
func (l *lowerer) builtinReduction(array *ir.Param, name string) *ir.Reduction {
	r := l.newReduction(array, name, builtinReductions[name])
	for i, v := range r.Into {
		identity := &ir.Const{T: v.T}
		if r.Op != ir.Add { // a sum of no terms is +0
			identity = r.Op.Identity(v.T)
		}
		r.Identity, r.Body = append(r.Identity, identity), append(r.Body, &ir.Assign{Var: v, Value: r.Op.Combine(v, r.With[i])})
	}
	return r
}

func (l *lowerer) ownReduction(array *ir.Param, clause reduceClause) *ir.Reduction {
	r := l.newReduction(array, clause.operator.Name, ir.Own)
	var into, with value
	for i := range r.Into {
		into.leaves, with.leaves = append(into.leaves, r.Into[i]), append(with.leaves, r.With[i])
	}
	r.Body = l.pure(array, clause.operator, r.Into, into, with)
	r.FindSummed()
	start := ir.Values{}
	start.Run(l.pure(array, clause.identity, r.Into))
	for _, v := range r.Into {
		r.Identity = append(r.Identity, start[v])
	}
	return r
}

// pure returns the code that sets some variables to a constant, or to the result
// of a helper, which has the type of an array's elements.
func (l *lowerer) pure(array *ir.Param, name *ast.Ident, results []*ir.Var, args ...value) []ir.Stmt {
	var elem types.Type
	for obj, v := range l.references {
		if v.sequence != nil && v.sequence.array == array {
			elem, _ = arrayType(l.concrete(obj.Type()))
		}
	}
	code := l.nested(func() {
		for i, leaf := range l.allFrozen(l.leaves(l.applyNamed(name, elem, args))) {
			l.emit(&ir.Assign{Var: results[i], Value: leaf})
		}
	})
	code = opt.Optimize(&l.kernel.Names, code, opt.Short, results...)
	if ir.Contains[*ir.Check](code) || len(ir.Locals(code)) > 0 {
		panic(l.refuse(name, "%s may fault, but a reduction's helpers cannot: index, shift and divide integers by constants only", name.Name))
	}
	return code
}

func (l *lowerer) applyNamed(name *ast.Ident, elem types.Type, args []value) value {
	switch obj := l.types.Scope().Lookup(name.Name).(type) {
	case *types.Const:
		if len(args) == 0 && types.AssignableTo(obj.Type(), elem) {
			return scalar(constantOf(l.layout(name, elem).T, obj.Val()))
		}
	case *types.Func:
		signature := obj.Signature()
		if signature.TypeParams().Len() == 1 {
			l.typeArgs[signature.TypeParams().At(0)] = elem
			if named, ok := elem.(*types.Named); ok && named.TypeArgs().Len() == 1 {
				l.typeArgs[signature.TypeParams().At(0)] = named.TypeArgs().At(0)
			}
		}
		fits := signature.TypeParams().Len() <= 1 && signature.Params().Len() == len(args) && signature.Results().Len() == 1
		for _, v := range slices.AppendSeq(slices.Collect(signature.Params().Variables()), signature.Results().Variables()) {
			fits = fits && types.Identical(l.concrete(v.Type()), elem)
		}
		if fits {
			return l.inline(name, obj, nil, args)[0]
		}
	}
	if t := l.typeName(elem); len(args) > 0 {
		panic(l.refuse(name, "%s cannot be the operator: declare it as func(a, b %s) %[2]s", name.Name, t))
	}
	panic(l.refuse(name, "%s cannot be the identity: declare it as a constant, or as func() %s", name.Name, l.typeName(elem)))
}

// refuseReduced stops any use of a reduced array that is not a contribution. Each
// part of a call has a copy of its own, whose content means nothing yet.
func (l *lowerer) refuseReduced(at ast.Node, p place) {
	array := p.element.Array
	if !isReduced(array) {
		return
	}
	form := "%[1]s = " + array.Reduction.Name + "(%[1]s, v), with no call in the index"
	if array.Reduction.Op == ir.Add {
		form = "%[1]s += v"
	}
	panic(l.refuse(at, "%[2]s is reduced, so the kernel can only contribute to it: write "+form, p.element.Text, array.Name))
}

// contribute lowers p += v or p -= v.
func (l *lowerer) contribute(at ast.Node, p place, op token.Token, v ir.Expr) {
	if p.element.Array.Reduction.Op != ir.Add || op != token.ADD && op != token.SUB {
		l.refuseReduced(at, p)
	}
	if op == token.SUB {
		v = ir.Fold(&ir.Unary{Op: op, X: v})
	}
	l.emit(&ir.Update{Element: p.element, Op: ir.Add, Values: []ir.Expr{v}})
}

// reduce lowers lhs = rhs, where rhs must fold something into lhs, whose place is p.
func (l *lowerer) reduce(p place, lhs, rhs ast.Expr) {
	r := p.element.Array.Reduction
	terms, subtracted := l.termsOf(r, rhs)
	self := slices.IndexFunc(terms, func(e ast.Expr) bool { return l.spelling(e) == l.spelling(lhs) })
	if self < 0 || len(terms)+len(subtracted) < 2 || l.callsHelper(lhs) || r.Op == ir.Own && len(p.element.Path) > 0 {
		l.refuseReduced(rhs, p)
	}
	p, terms = *l.pinned(p), slices.Concat(terms[:self], terms[self+1:])
	values := l.leaves(l.values(slices.Concat(terms, subtracted)...)...)
	switch r.Op {
	case ir.Own:
		for i, leaf := range p.element.Layout().Leaves() {
			if r.Summed[i] {
				l.emit(&ir.Update{Element: p.element.Into(leaf.Path...), Op: ir.Add, Values: values[i : i+1]})
			}
		}
		if !r.OnlySums() {
			l.emit(&ir.Update{Element: p.element, Op: r.Op, Values: values})
		}
	case ir.Add:
		for i, v := range values {
			l.contribute(rhs, p, map[bool]token.Token{true: token.ADD, false: token.SUB}[i < len(terms)], v)
		}
	default:
		l.emit(&ir.Update{Element: p.element, Op: r.Op, Values: []ir.Expr{l.extreme(r.Name, values)}})
	}
}

// termsOf returns the operands to which an expression applies a reduction's operator.
func (l *lowerer) termsOf(r *ir.Reduction, e ast.Expr) (terms, subtracted []ast.Expr) {
	switch e := ast.Unparen(e).(type) {
	case *ast.BinaryExpr:
		if r.Op == ir.Add && (e.Op == token.ADD || e.Op == token.SUB) {
			if terms, subtracted = l.termsOf(r, e.X); e.Op == token.SUB {
				return terms, append(subtracted, e.Y)
			}
			return append(terms, e.Y), subtracted
		}
	case *ast.CallExpr:
		name, receiver := l.callee(e)
		_, builtin := l.info.Uses[name].(*types.Builtin)
		if name != nil && receiver == nil && name.Name == r.Name && (builtin && r.Op != ir.Own || r.Op == ir.Own && l.isTopLevel(l.info.Uses[name])) {
			return e.Args, nil
		}
	}
	return []ast.Expr{e}, nil
}

// spelling is the text of an expression, the same for all ways to name a grid's element.
func (l *lowerer) spelling(e ast.Expr) string {
	switch e := ast.Unparen(e).(type) {
	case *ast.StarExpr:
		return l.spelling(e.X)
	case *ast.SelectorExpr:
		return l.spelling(e.X) + "." + e.Sel.Name
	case *ast.CallExpr:
		if name, receiver := l.callee(e); receiver != nil && l.info.Uses[name].Pkg().Path() == arrayPath {
			return types.ExprString(&ast.IndexListExpr{X: receiver, Indices: e.Args})
		}
	}
	return types.ExprString(ast.Unparen(e))
}

// findReductions finds the arrays whose atomics could as well go to private copies.
func (l *lowerer) findReductions() {
	for _, array := range l.kernel.Params {
		for name, op := range builtinReductions {
			other := ir.Has(l.kernel.Body, func(s ir.Stmt) bool {
				e, _ := ir.Touched(s)
				u, updates := s.(*ir.Update)
				return e != nil && e.Array == array && (!updates || u.Op != op || u.Old != nil)
			})
			if array.Written && !isReduced(array) && !other && !slices.ContainsFunc(array.Elem.Columns(), func(t ir.Type) bool { return t.Bits() < 32 }) {
				array.Reduction = l.builtinReduction(array, name)
			}
		}
	}
}
