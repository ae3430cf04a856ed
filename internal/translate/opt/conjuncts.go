package opt

import (
	"go/token"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// SplitConditions nests the branches of "if i > 0 && x > 0", where one part is about the
// indices alone and the other is not. Inference can then decide the first for the interior.
func SplitConditions(list []ir.Stmt, newSite func() ir.Site) []ir.Stmt {
	data := ir.Dependent(list, ir.VarSet{}, ir.IsLoad)
	isAffine := func(cond ir.Expr) bool {
		affine := !data.In(cond)
		ir.WalkExpr(cond, func(e ir.Expr) {
			b, _ := e.(*ir.Binary)
			affine = affine && !e.Type().IsFloat() && (b == nil || b.Op != token.REM && b.Op != token.AND)
		})
		return affine
	}
	return ir.Rewrite(list, func(s ir.Stmt) []ir.Stmt {
		branch, ok := s.(*ir.If)
		if !ok || len(branch.Then) > 0 && len(branch.Else) > 0 {
			return []ir.Stmt{s}
		}
		op := map[bool]token.Token{true: token.LAND, false: token.LOR}[len(branch.Else) == 0]
		parts := map[bool]ir.Expr{}
		var collect func(e ir.Expr)
		collect = func(e ir.Expr) {
			if b, ok := e.(*ir.Binary); ok && b.Op == op {
				collect(b.X)
				collect(b.Y)
			} else if affine := isAffine(e); parts[affine] == nil {
				parts[affine] = e
			} else {
				parts[affine] = ir.Apply(parts[affine], op, e)
			}
		}
		if collect(branch.Cond); len(parts) < 2 {
			return []ir.Stmt{s}
		}
		inner := []ir.Stmt{&ir.If{Site: branch.Site, Cond: parts[false], Then: branch.Then, Else: branch.Else}}
		if op == token.LOR {
			return []ir.Stmt{&ir.If{Site: newSite(), Cond: parts[true], Else: inner}}
		}
		return []ir.Stmt{&ir.If{Site: newSite(), Cond: parts[true], Then: inner}}
	})
}
