package opt

import (
	"go/token"
	"maps"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// Speculate takes loads and stores out of the branches that data decides, which vectors then
// run without masked accesses. A store that both sides end with goes after the branch. A load
// goes before it, if loads is set and isCheap holds.
//
// That load is safe where inference has seen both sides reached, and the condition can have
// told it nothing about the index: one is made of data alone, the other of none.
func Speculate(names *ir.Names, list []ir.Stmt, loads bool, isCheap func(*ir.Element) bool) []ir.Stmt {
	assigned, confined := ir.Assigned(list), ir.Confined(list)
	data, positions := ir.Dependent(list, ir.VarSet{}, ir.IsLoad), positional(list)
	isSafe := func(s ir.Stmt, inside ir.VarSet, branch *ir.If) bool {
		load, ok := s.(*ir.Load)
		return ok && confined[load.Var] && !inside.ReadBy(s) && !data.ReadBy(s) && isCheap(&load.Element) &&
			!ir.Touches([]ir.Stmt{branch}, func(_ *ir.Element, writes bool) bool { return writes })
	}
	return ir.Rewrite(list, func(s ir.Stmt) []ir.Stmt {
		branch, ok := s.(*ir.If)
		if !ok || !assigned.In(branch.Cond) {
			return []ir.Stmt{s}
		}
		branch, after := sinkStores(names, branch)
		if !loads || positions.In(branch.Cond) || !data.In(branch.Cond) {
			return append([]ir.Stmt{branch}, after...)
		}
		var before []ir.Stmt
		inside := ir.Assigned([]ir.Stmt{branch})
		rest := ir.MapLists(branch, func(side []ir.Stmt) (kept []ir.Stmt) {
			for i, s := range side {
				if whole := side[i : i+1]; ir.Contains[*ir.Check](whole) || ir.Contains[*ir.Exit](whole) || ir.Has(whole, ir.IsLoop) {
					return append(kept, side[i:]...)
				}
				if assign, ok := s.(*ir.Assign); isSafe(s, inside, branch) || ok && confined[assign.Var] && !inside.ReadBy(s) && !data.ReadBy(s) && !MayTrap(assign.Value) {
					before = append(before, s)
					delete(inside, ir.Target(s))
				} else {
					kept = append(kept, s)
				}
			}
			return kept
		})
		return slices.Concat(before, []ir.Stmt{rest}, after)
	})
}

// MayTrap reports whether e divides integers, which only a check before it makes safe.
func MayTrap(e ir.Expr) (traps bool) {
	ir.WalkExpr(e, func(e ir.Expr) {
		if b, ok := e.(*ir.Binary); ok && b.T.IsInteger() && (b.Op == token.QUO || b.Op == token.REM) {
			_, constant := b.Y.(*ir.Const)
			traps = traps || !constant
		}
	})
	return traps
}

// positional returns the variables that an index or a counter may influence, other than
// through the content of an array. Every integer that the list does not assign counts as one.
func positional(list []ir.Stmt) ir.VarSet {
	set := ir.Exposed(list)
	maps.DeleteFunc(set, func(v *ir.Var, _ bool) bool { return v.T != ir.Int })
	for size := -1; size != len(set); {
		size = len(set)
		ir.Walk(list, func(s ir.Stmt) {
			if _, counts := s.(*ir.Count); counts {
				set[ir.Target(s)] = true
			}
			if !set.ReadBy(s) {
				return
			}
			ir.Walk([]ir.Stmt{s}, func(s ir.Stmt) {
				if v := ir.Target(s); v != nil && !ir.IsLoad(s) && !v.T.IsFloat() {
					set[v] = true
				}
			})
		})
	}
	return set
}

// sinkStores joins the stores to one element with which both sides of a branch end.
func sinkStores(names *ir.Names, branch *ir.If) (_ *ir.If, after []ir.Stmt) {
	sides, inside := [2][]ir.Stmt{branch.Then, branch.Else}, ir.Assigned([]ir.Stmt{branch})
	var values [2][]ir.Stmt
	for len(sides[0]) > 0 && len(sides[1]) > 0 {
		a, _ := sides[0][len(sides[0])-1].(*ir.Store)
		b, _ := sides[1][len(sides[1])-1].(*ir.Store)
		if a == nil || b == nil || !a.Same(b.Element) || slices.ContainsFunc(a.Operands(), inside.In) {
			break
		}
		v := names.NewVar(a.Array.Name, a.Value.Type())
		after = slices.Insert(after, 0, ir.Stmt(&ir.Store{Element: a.Element, Value: v}))
		for i, store := range []*ir.Store{a, b} {
			sides[i], values[i] = sides[i][:len(sides[i])-1], append(values[i], &ir.Assign{Var: v, Value: store.Value})
		}
	}
	return &ir.If{Site: branch.Site, Cond: branch.Cond, Then: slices.Concat(sides[0], values[0]), Else: slices.Concat(sides[1], values[1])}, after
}
