package opt

import "github.com/tandemrt/tandem/internal/translate/ir"

// Specialize returns the list as it runs where each site has only the given
// outcomes: without the checks that cannot fail and the choices not taken.
func Specialize(list []ir.Stmt, outcomes []ir.Outcome) []ir.Stmt {
	outcome := func(site ir.Site) ir.Outcome {
		if site == ir.NoSite {
			return ir.MayBeTrue | ir.MayBeFalse
		}
		return outcomes[site]
	}
	choose := func(e ir.Expr) ir.Expr {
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
		return []ir.Stmt{ir.MapOperands(s, func(e ir.Expr) ir.Expr { return ir.Map(e, choose) })}
	}))
}
