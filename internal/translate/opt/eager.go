package opt

import (
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// Eager returns a kernel's body in which a loop makes its loads even in the round that it
// skips, as with "if j == i { continue }"; or nil if there is no such loop. It means the same
// for a call in which none of its checks can fail. Vectors then need no masked loads, and
// what is the same in all rounds can be loaded once.
func Eager(body []ir.Stmt) []ir.Stmt {
	confined, data, changed := ir.Confined(body), ir.Dependent(body, ir.VarSet{}, ir.IsLoad), false
	eager := func(s ir.Stmt) []ir.Stmt {
		branch, ok := s.(*ir.If)
		if !ok || data.ReadBy(s) {
			return []ir.Stmt{s}
		}
		test, ok := branch.Cond.(*ir.Binary)
		if !ok || (test.Op != token.EQL || len(branch.Then) > 0) && (test.Op != token.NEQ || len(branch.Else) > 0) {
			return []ir.Stmt{s}
		}
		side := slices.Concat(branch.Then, branch.Else)
		end := slices.IndexFunc(side, func(s ir.Stmt) bool {
			_, checks := s.(*ir.Check)
			_, updates := s.(*ir.Update)
			return !checks && (updates || ir.Lists(s) != nil || !confined[ir.Target(s)])
		})
		if end < 0 || !ir.Contains[*ir.Load](side[:end]) {
			return []ir.Stmt{s}
		}
		changed = true
		return append(slices.Clone(side[:end]), ir.MapLists(branch, func(list []ir.Stmt) []ir.Stmt { return list[min(end, len(list)):] }))
	}
	body = ir.Rewrite(body, func(s ir.Stmt) []ir.Stmt {
		if _, counts := s.(*ir.Count); !counts || ir.Has([]ir.Stmt{s}, ir.IsItems) {
			return []ir.Stmt{s}
		}
		return []ir.Stmt{ir.MapLists(s, func(round []ir.Stmt) (out []ir.Stmt) {
			for _, s := range round {
				out = append(out, eager(s)...)
			}
			return out
		})}
	})
	if !changed {
		return nil
	}
	return body
}
