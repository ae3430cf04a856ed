package front

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"iter"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// scalar lowers a number or a bool that is not part of a larger expression.
func (l *lowerer) scalar(e ast.Expr) ir.Expr { return l.values(e)[0].leaves[0] }

// values lowers a list of expressions, or one call with any number of results.
func (l *lowerer) values(list ...ast.Expr) []value {
	l.callsFirst(list...)
	return l.operands(list)
}

// operands is values for a list whose calls have already been evaluated.
func (l *lowerer) operands(list []ast.Expr) []value {
	if len(list) == 1 && l.isTuple(list[0]) {
		return l.call(ast.Unparen(list[0]).(*ast.CallExpr))
	}
	var values []value
	for _, e := range list {
		values = append(values, l.eval(e))
	}
	return values
}

// isTuple reports whether e is a call with no result or several.
func (l *lowerer) isTuple(e ast.Expr) bool {
	_, ok := l.info.TypeOf(e).(*types.Tuple)
	return ok
}

// callsFirst evaluates the calls and the logical operations among some operands
// ahead of the rest. Go leaves open whether x[i] + f(x) reads x before or after
// f writes it; this is the order that its compiler takes.
func (l *lowerer) callsFirst(list ...ast.Expr) {
	if !slices.ContainsFunc(list, l.callsHelper) {
		return
	}
	for _, root := range list {
		ast.Inspect(root, func(n ast.Node) bool {
			switch e := n.(type) {
			case *ast.CallExpr:
				if l.info.Types[e.Fun].IsType() {
					return true
				}
			case *ast.BinaryExpr:
				if e.Op != token.LAND && e.Op != token.LOR {
					return true
				}
			default:
				return true
			}
			if e := n.(ast.Expr); !l.isTuple(e) && l.info.Types[e].Value == nil {
				if _, done := l.early[e]; !done {
					l.early[e] = l.snapshot(l.eval(e)) // a later call may have a pointer to a variable
				}
			}
			return false
		})
	}
}

// callsHelper reports whether e has a call that may change something.
func (l *lowerer) callsHelper(e ast.Expr) (found bool) {
	ast.Inspect(e, func(n ast.Node) bool {
		if id, ok := n.(*ast.Ident); ok {
			fn, ok := l.info.Uses[id].(*types.Func)
			found = found || ok && (fn.Pkg() == l.types || fn.Pkg() != nil && (fn.Pkg().Path() == atomicPath || fn.Pkg().Path() == kernelPath && !isGroupMethod(fn)))
		}
		return !found
	})
	return found
}

func (l *lowerer) expr(e ast.Expr) ir.Expr { return l.eval(e).leaves[0] }

// eval emits what e needs done first, and returns the pure remainder.
func (l *lowerer) eval(e ast.Expr) value {
	if v, ok := l.early[e]; ok {
		delete(l.early, e)
		return v
	}
	if !isReference(l.typeOf(e)) {
		if t, c := l.layoutOf(e).T, l.info.Types[e].Value; c != nil {
			return scalar(constantOf(t, c))
		}
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return l.eval(e.X)
	case *ast.Ident:
		if v, ok := l.references[l.info.Uses[e]]; ok {
			return v
		} else if p, ok := l.variables[l.info.Uses[e]]; ok {
			return l.read(e, p)
		}
	case *ast.IndexExpr, *ast.StarExpr, *ast.SelectorExpr:
		l.layoutOf(e)
		return l.read(e, l.locate(e))
	case *ast.SliceExpr:
		return value{sequence: l.slice(e)}
	case *ast.CompositeLit:
		return l.composite(e)
	case *ast.UnaryExpr:
		switch e.Op {
		case token.ADD:
			return l.eval(e.X)
		case token.AND:
			return value{target: l.pinned(l.locate(e.X))}
		}
		return scalar(ir.Fold(&ir.Unary{Op: e.Op, X: l.expr(e.X)}))
	case *ast.BinaryExpr:
		switch e.Op {
		case token.LAND, token.LOR:
			return scalar(l.shortCircuit(e.Op, l.scalar(e.X), func() ir.Expr { return l.scalar(e.Y) }))
		case token.EQL, token.NEQ:
			return scalar(l.compare(e.Op, l.layoutOf(e.X), l.eval(e.X), l.eval(e.Y)))
		}
		return scalar(l.binary(e.Op, l.expr(e.X), l.expr(e.Y)))
	case *ast.CallExpr:
		return l.call(e)[0]
	}
	panic(l.refuse(e, "a kernel cannot evaluate %s: use numbers, elements, operators and calls", types.ExprString(e)))
}

// compare applies == or != to two values of any type.
func (l *lowerer) compare(op token.Token, layout *ir.Layout, x, y value) ir.Expr {
	if isLarge(layout) {
		return l.compareLarge(op, *x.large, *y.large)
	}
	join := map[token.Token]token.Token{token.EQL: token.LAND, token.NEQ: token.LOR}[op]
	var result ir.Expr = ir.BoolConst(op == token.EQL)
	for i, leaf := range layout.Leaves() {
		if text := leaf.Text + "."; !strings.Contains(text, "._.") && !strings.Contains(text, "._[") {
			result = ir.Apply(result, join, ir.Apply(x.leaves[i], op, y.leaves[i]))
		}
	}
	return result
}

func (l *lowerer) composite(e *ast.CompositeLit) value {
	layout := l.layoutOf(e)
	if isLarge(layout) {
		return l.largeComposite(e, layout)
	}
	var v value
	first := map[uint64]int{} // the leaf at which each part starts
	for i, leaf := range slices.Backward(layout.Leaves()) {
		v.leaves, first[leaf.Path[0].(*ir.Const).Bits] = append(v.leaves, &ir.Const{T: leaf.T}), i
	}
	slices.Reverse(v.leaves)
	for i, part := range l.elements(e, layout) {
		copy(v.leaves[first[uint64(i)]:], l.eval(part).leaves)
	}
	return v
}

// elements yields the parts that a literal lists, each with its index or its field's number.
func (l *lowerer) elements(e *ast.CompositeLit, layout *ir.Layout) iter.Seq2[int, ast.Expr] {
	return func(yield func(int, ast.Expr) bool) {
		next := 0
		for _, part := range e.Elts {
			if pair, keyed := part.(*ast.KeyValueExpr); keyed && layout.T == ir.Struct {
				next, part = slices.IndexFunc(layout.Fields, func(f ir.Field) bool { return f.Name == pair.Key.(*ast.Ident).Name }), pair.Value
			} else if keyed {
				next, part = int(constantOf(ir.Int, l.info.Types[pair.Key].Value).Bits), pair.Value
			}
			if !yield(next, part) {
				return
			}
			next++
		}
	}
}

func constantOf(t ir.Type, value constant.Value) *ir.Const {
	switch {
	case t == ir.Bool:
		return ir.BoolConst(constant.BoolVal(value))
	case t == ir.Float32:
		v, _ := constant.Float32Val(constant.ToFloat(value))
		return ir.FloatConst(t, float64(v)+0) // adding 0 drops the sign of a value that underflowed
	case t == ir.Float64:
		v, _ := constant.Float64Val(constant.ToFloat(value))
		return ir.FloatConst(t, v+0)
	case t.IsSigned():
		v, _ := constant.Int64Val(constant.ToInt(value))
		return &ir.Const{T: t, Bits: uint64(v)}
	default:
		v, _ := constant.Uint64Val(constant.ToInt(value))
		return &ir.Const{T: t, Bits: v}
	}
}

func (l *lowerer) binary(op token.Token, x, y ir.Expr) ir.Expr {
	c, isConst := y.(*ir.Const)
	if isConst && ir.Undefined(op, c) { // the type checker cannot see this in generic code
		y, isConst = l.hold("t", y), false
	}
	switch op {
	case token.QUO, token.REM:
		if x.Type().IsInteger() && !isConst {
			y = l.require(y, ir.NotZero)
		}
	case token.SHL, token.SHR:
		switch {
		case isConst && c.T.IsFloat(): // as in x << 2.0
			y = &ir.Const{T: ir.Uint, Bits: uint64(min(c.Float(), 64))}
		case isConst:
			y = &ir.Const{T: ir.Uint, Bits: min(c.Bits, 64)}
		case y.Type().IsSigned():
			y = l.require(y, ir.NotNegative)
		}
	}
	return ir.Apply(x, op, y)
}

func (l *lowerer) require(e ir.Expr, want ir.Requirement) ir.Expr {
	e = l.repeatable("t", e)
	l.check(ir.Check{Value: e, Want: want})
	return e
}

// repeatable returns e in a form that is cheap to evaluate twice.
func (l *lowerer) repeatable(name string, e ir.Expr) ir.Expr {
	cheap := true
	ir.WalkExpr(e, func(e ir.Expr) {
		switch e := e.(type) {
		case *ir.Binary:
			cheap = cheap && (e.Op == token.ADD || e.Op == token.SUB || e.Op == token.MUL)
		case *ir.Call, *ir.Convert:
			cheap = false
		}
	})
	if cheap {
		return e
	}
	return l.hold(name, e)
}

// shortCircuit lowers && or ||, with a branch if the right operand is not pure.
func (l *lowerer) shortCircuit(op token.Token, x ir.Expr, right func() ir.Expr) ir.Expr {
	var y ir.Expr
	needed := l.nested(func() { y = right() })
	if len(needed) == 0 {
		return ir.Apply(x, op, y)
	}
	result := l.kernel.NewVar("ok", ir.Bool)
	set := func(value ir.Expr) ir.Stmt { return &ir.Assign{Var: result, Value: value} }
	branch := &ir.If{Site: l.newSite(), Cond: x, Then: append(needed, set(y)), Else: []ir.Stmt{set(&ir.Const{T: ir.Bool})}}
	if op == token.LOR {
		branch.Then, branch.Else = []ir.Stmt{set(ir.BoolConst(true))}, branch.Then
	}
	l.emit(branch)
	return result
}
