package lanes

import (
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

// selects turns the branches that only compute into selections. A compiler would do that
// for whole vectors, but leave a branch to mispredict in the rounds after the last one, and
// give up on branches that it has threaded through each other.
func (n *nest) selects(list []ir.Stmt, confined ir.VarSet) []ir.Stmt {
	return ir.Rewrite(list, func(s ir.Stmt) []ir.Stmt {
		branch, ok := s.(*ir.If)
		if !ok || opt.MayTrap(branch.Cond) ||
			slices.ContainsFunc(slices.Concat(branch.Then, branch.Else), func(s ir.Stmt) bool { _, assigns := s.(*ir.Assign); return !assigns || !isHarmless(s) }) {
			return []ir.Stmt{s}
		}
		cond := n.NewVar("cond", ir.Bool)
		confined[cond] = true
		out := []ir.Stmt{&ir.Assign{Var: cond, Value: branch.Cond}}
		// Each side computes into variables of its own.
		var sides [2]map[*ir.Var]ir.Expr
		for i, side := range ir.Lists(s) {
			sides[i] = map[*ir.Var]ir.Expr{}
			for _, s := range side {
				assign := s.(*ir.Assign)
				own := n.NewVar(assign.Var.Name, assign.Var.T)
				out = append(out, &ir.Assign{Var: own, Value: ir.Replace(assign.Value, sides[i])})
				sides[i][assign.Var], confined[own] = own, true
			}
		}
		for _, v := range ir.Assigned([]ir.Stmt{s}).Sorted() {
			if x, y := ir.Replace(v, sides[0]), ir.Replace(v, sides[1]); !confined[v] && v.T.IsFloat() && compares(branch, v) {
				out = append(out, &ir.Assign{Var: v, Value: &ir.Call{T: v.T, Func: ir.Extreme, Args: []ir.Expr{x, y, cond}, Site: ir.NoSite}})
			} else if !confined[v] {
				out = append(out, &ir.Assign{Var: v, Value: choose(cond, x, y)})
			}
		}
		return out
	})
}

// compares reports whether a branch is no more than "if x < v { v = x }".
func compares(branch *ir.If, v *ir.Var) bool {
	test, ok := branch.Cond.(*ir.Binary)
	if !ok || len(branch.Then) != 1 || len(branch.Else) > 0 || test.Op != token.LSS && test.Op != token.GTR {
		return false
	}
	x := branch.Then[0].(*ir.Assign).Value
	return ir.Equal(test.X, x) && test.Y == ir.Expr(v) || ir.Equal(test.Y, x) && test.X == ir.Expr(v)
}

func choose(cond, x, y ir.Expr) ir.Expr {
	if x.Type() == ir.Bool {
		return ir.Apply(ir.Apply(cond, token.LAND, x), token.LOR, ir.Apply(ir.Not(cond), token.LAND, y))
	}
	return &ir.Call{T: x.Type(), Func: ir.Select, Args: []ir.Expr{x, y, cond}, Site: ir.NoSite}
}
