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
//
// Floats are blended by their bits, which costs a little more, if short is set, since most
// rounds are then scalar, or if there are several branches.
func (n *nest) selects(list []ir.Stmt, confined ir.VarSet, short bool) []ir.Stmt {
	branches := 0
	ir.Walk(list, func(s ir.Stmt) {
		if _, ok := s.(*ir.If); ok {
			branches++
		}
	})
	return ir.Rewrite(list, func(s ir.Stmt) []ir.Stmt {
		branch, ok := s.(*ir.If)
		if !ok || opt.MayTrap(branch.Cond) ||
			slices.ContainsFunc(slices.Concat(branch.Then, branch.Else), func(s ir.Stmt) bool { _, assigns := s.(*ir.Assign); return !assigns || !isSpeculatable(s) }) {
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
				blends := v.T.IsFloat() && (short || branches > 1) && !compares(branch, v)
				out = append(out, &ir.Assign{Var: v, Value: choose(cond, ir.Replace(v, sides[0]), ir.Replace(v, sides[1]), blends)})
			}
		}
		return out
	})
}

// compares reports whether a branch is no more than "if x < v { v = x }", which is one instruction.
func compares(branch *ir.If, v *ir.Var) bool {
	test, ok := branch.Cond.(*ir.Binary)
	if !ok || len(branch.Then) != 1 || len(branch.Else) > 0 || test.Op != token.LSS && test.Op != token.GTR {
		return false
	}
	x := branch.Then[0].(*ir.Assign).Value
	return ir.Equal(test.X, x) && test.Y == ir.Expr(v) || ir.Equal(test.Y, x) && test.X == ir.Expr(v)
}

func choose(cond, x, y ir.Expr, blends bool) ir.Expr {
	if x.Type() == ir.Bool {
		return ir.Apply(ir.Apply(cond, token.LAND, x), token.LOR, ir.Apply(ir.Not(cond), token.LAND, y))
	}
	return &ir.Call{T: x.Type(), Func: map[bool]*ir.Func{false: ir.Select, true: ir.Blend}[blends], Args: []ir.Expr{x, y, cond}, Site: ir.NoSite}
}
