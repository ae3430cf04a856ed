package opt

import (
	"go/token"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// Specialize returns the list as it runs where each site has only the given
// outcomes: without the checks that cannot fail, the choices not taken, and the
// divisions whose quotients are few.
func Specialize(list []ir.Stmt, outcomes []ir.Outcome) []ir.Stmt {
	outcome := func(site ir.Site) ir.Outcome {
		if site == ir.NoSite {
			return ir.MayBeTrue | ir.MayBeFalse
		}
		return outcomes[site]
	}
	choose := func(e ir.Expr) ir.Expr {
		if b, ok := e.(*ir.Binary); ok && b.Site > 0 {
			return remainder(b, outcomes[b.Site])
		}
		if call, ok := e.(*ir.Call); ok && call.Func.Package == "" && call.T.IsInteger() {
			switch outcome(call.Site) {
			case ir.MayBeTrue:
				return call.Args[0]
			case ir.MayBeFalse:
				return call.Args[1]
			}
		}
		return e
	}
	return Simplify(ir.Rewrite(list, func(s ir.Stmt) []ir.Stmt {
		switch s := s.(type) {
		case *ir.Check:
			if outcome(s.Site)&ir.MayBeTrue == 0 {
				return nil
			}
		case *ir.If:
			switch outcome(s.Site) {
			case ir.MayBeTrue:
				return s.Then
			case ir.MayBeFalse:
				return s.Else
			}
		}
		return []ir.Stmt{ir.MapExprs(s, choose)}
	}))
}

// maxRepeated bounds the nodes of a dividend that is written more than once, so that
// nested remainders do not grow exponentially.
const maxRepeated = 40

// remainder subtracts the divisor as often as is certain, and once more for each
// further quotient that the dividend reaches.
func remainder(e *ir.Binary, outcome ir.Outcome) ir.Expr {
	lo, hi, ok := outcome.Quotients()
	if !ok {
		return e
	}
	divisor, nodes := e.Y, 0
	ir.WalkExpr(e, func(ir.Expr) { nodes++ })
	if lo < hi && (e.Op == token.AND || nodes > maxRepeated) {
		return e
	}
	if e.Op == token.AND {
		divisor = ir.Apply(divisor, token.ADD, ir.Wrap(e.T, 1))
	}
	times := func(q int64) ir.Expr { return ir.Apply(divisor, token.MUL, ir.Wrap(e.T, uint64(q))) }
	rest := ir.Apply(e.X, token.SUB, times(lo))
	for q := lo + 1; q <= hi; q++ {
		reaches := &ir.Unary{Op: token.SUB, X: ir.As(e.T, ir.Apply(e.X, token.GEQ, times(q)))}
		rest = ir.Apply(rest, token.SUB, ir.Apply(divisor, token.AND, ir.Fold(reaches)))
	}
	return rest
}
