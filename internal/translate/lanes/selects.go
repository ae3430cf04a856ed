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
			if !confined[v] {
				out = append(out, &ir.Assign{Var: v, Value: choose(cond, ir.Replace(v, sides[0]), ir.Replace(v, sides[1]))})
			}
		}
		return out
	})
}

func choose(cond, x, y ir.Expr) ir.Expr {
	if x.Type() == ir.Bool {
		return ir.Apply(ir.Apply(cond, token.LAND, x), token.LOR, ir.Apply(ir.Not(cond), token.LAND, y))
	}
	return &ir.Call{T: x.Type(), Func: ir.Select, Args: []ir.Expr{x, y, cond}, Site: ir.NoSite}
}
