package opt

import (
	"go/token"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// Expose moves float products into the sums that read them, and roots into the
// quotients, so that a printer sees what it may fuse within one expression. It changes
// no result.
func Expose(names *ir.Names, list []ir.Stmt) []ir.Stmt {
	x := exposer{names, map[ir.Expr]ir.Expr{}}
	return Optimize(names, x.list(list), Needed)
}

type exposer struct {
	names *ir.Names
	// values holds the product or the root that a variable equals. Its operands are
	// variables that nothing else assigns.
	values map[ir.Expr]ir.Expr
}

func (x exposer) list(list []ir.Stmt) (out []ir.Stmt) {
	var hold func(e ir.Expr) ir.Expr
	hold = func(e ir.Expr) ir.Expr {
		if widened, ok := e.(*ir.Convert); ok {
			return ir.As(widened.T, hold(widened.X))
		}
		v := x.names.NewVar("operand", e.Type())
		out = append(out, &ir.Assign{Var: v, Value: e})
		return v
	}
	for _, s := range list {
		forget := func() {
			for v := range ir.Assigned([]ir.Stmt{s}) {
				delete(x.values, v)
			}
		}
		if ir.IsLoop(s) {
			forget()
		}
		simple := ir.MapExprs(s, x.expr)
		forget()
		if assign, ok := simple.(*ir.Assign); ok && assign.Var.T.IsFloat() {
			if product, ok := assign.Value.(*ir.Binary); ok && product.Op == token.MUL {
				assign.Value = ir.Apply(hold(product.X), token.MUL, hold(product.Y))
				x.values[assign.Var] = assign.Value
			} else if root, ok := assign.Value.(*ir.Call); ok && root.Func == ir.Sqrt {
				root.Args[0] = hold(root.Args[0]) // Map has copied the call
				x.values[assign.Var] = root
			}
		}
		out = append(out, ir.MapLists(simple, func(inner []ir.Stmt) []ir.Stmt {
			defer forget()
			return x.list(inner)
		}))
	}
	return out
}

func (x exposer) expr(e ir.Expr) ir.Expr {
	b, ok := e.(*ir.Binary)
	if !ok {
		return e
	}
	if _, _, _, fuses := ir.MultiplyAdd(e); fuses {
		return e
	}
	for _, try := range []*ir.Binary{{T: b.T, Op: b.Op, X: b.X, Y: x.values[b.Y]}, {T: b.T, Op: b.Op, X: x.values[b.X], Y: b.Y}} {
		if try.X == nil || try.Y == nil {
			continue
		}
		_, _, _, fuses := ir.MultiplyAdd(try)
		if _, _, divides := ir.OverRoot(try); fuses || divides {
			return try
		}
	}
	return e
}
