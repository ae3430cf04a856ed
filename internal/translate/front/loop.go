package front

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

func (l *lowerer) forStmt(s *ast.ForStmt, label string) {
	t := target{label, l.kernel.NewLabel(), l.kernel.NewLabel()}
	l.breakable(t, func() {
		l.stmt(s.Init, "")
		var cond ir.Expr
		test := l.nested(func() {
			if s.Cond != nil {
				cond = l.scalar(s.Cond)
			}
		})
		body := l.nested(func() { l.block(t.next, func() { l.stmts(s.Body.List) }) })
		post := l.nested(func() { l.stmt(s.Post, "") })
		if len(test) == 0 && len(l.out) > 0 && len(post) == 1 {
			last := &l.out[len(l.out)-1]
			if count := asCount(*last, cond, post[0], body); count != nil {
				*last = count
				return
			}
		}
		if cond != nil {
			test = append(test, &ir.If{Site: l.newSite(), Cond: cond, Else: []ir.Stmt{&ir.Exit{Label: t.end}}})
		}
		l.emit(&ir.Loop{Body: append(append(test, body...), post...)})
	})
}

// asCount returns the counted loop that the parts of a for statement make, or nil.
func asCount(init ir.Stmt, cond ir.Expr, post ir.Stmt, body []ir.Stmt) *ir.Count {
	start, _ := init.(*ir.Assign)
	test, _ := cond.(*ir.Binary)
	advance, _ := post.(*ir.Assign)
	if start == nil || test == nil || advance == nil {
		return nil
	}
	v := start.Var
	step, _ := advance.Value.(*ir.Binary)
	if !v.T.IsInteger() || test.X != ir.Expr(v) || advance.Var != v || step == nil || step.X != ir.Expr(v) {
		return nil
	}
	up := step.Op == token.ADD && (test.Op == token.LSS || test.Op == token.LEQ)
	down := step.Op == token.SUB && (test.Op == token.GTR || test.Op == token.GEQ)
	changed := ir.Assigned(body)
	if !up && !down || changed[v] {
		return nil
	}
	if changed[v] = true; changed.In(test.Y) || changed.In(step.Y) {
		return nil
	}
	return &ir.Count{Var: v, Op: test.Op, From: start.Value, Limit: test.Y, Step: step.Y, Body: body}
}

func (l *lowerer) rangeStmt(s *ast.RangeStmt, label string) {
	if call, ok := ast.Unparen(s.X).(*ast.CallExpr); ok {
		name, _ := l.callee(call)
		if fn, ok := l.info.Uses[name].(*types.Func); ok && isGroupMethod(fn) && fn.Name() == "Items" {
			l.itemsLoop(s, label)
			return
		}
	}
	switch t := l.typeOf(s.X); pointee(t).Underlying().(type) {
	case *types.Array, *types.Slice:
		l.callsFirst(s.X)
		over := l.sequence(s.X)
		if over.fixed != nil {
			over.fixed = l.pinned(*over.fixed)
		}
		loop := l.nested(func() { l.rangeOver(s, label, over.size(), over) })
		// Go ranges over a copy of a fixed array, which shows only if the body may change it.
		if s.Value != nil && !isReference(t) && mayChange(loop, *over.fixed) {
			over.fixed = new(l.kept("copy", over.fixed.layout, l.read(s.X, *over.fixed)))
			loop = l.nested(func() { l.rangeOver(s, label, over.size(), over) })
		}
		l.out = append(l.out, loop...)
	default:
		l.rangeOver(s, label, l.hold("limit", l.scalar(s.X)), sequence{})
	}
}

func mayChange(list []ir.Stmt, p place) bool {
	return ir.Touches(list, func(e *ir.Element, writes bool) bool {
		return writes && (p.cells == nil && !e.Array.Local() || slices.Contains(p.cells, cell{array: e.Array}))
	})
}

func (l *lowerer) rangeOver(s *ast.RangeStmt, label string, limit ir.Expr, over sequence) {
	counter := l.kernel.NewVar("count", limit.Type())
	if key, ok := s.Key.(*ast.Ident); ok && key.Name != "_" {
		counter.Name = key.Name
	}
	t := target{label, l.kernel.NewLabel(), l.kernel.NewLabel()}
	l.breakable(t, func() {
		l.emit(ir.Range(counter, limit, ir.Plain, l.nested(func() {
			if s.Value != nil {
				l.assignAll(s, []ast.Expr{s.Key, s.Value}, []value{scalar(counter), l.read(s.X, l.index(over, []ir.Expr{counter}, ":"))})
			} else if s.Key != nil {
				l.assignAll(s, []ast.Expr{s.Key}, []value{scalar(counter)})
			}
			l.block(t.next, func() { l.stmts(s.Body.List) })
		})...))
	})
}
