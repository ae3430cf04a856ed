package opt

import (
	"cmp"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// Simplify returns an equivalent list without unreachable statements or variables
// that are neither read nor kept, and with most exits turned into branches.
// Compilers vectorise that form more readily, and Go refuses the other.
func Simplify(list []ir.Stmt, kept ...*ir.Var) []ir.Stmt {
	list = restructure(list, nil)
	needed := findNeeded(list, kept)
	return ir.Rewrite(list, func(s ir.Stmt) []ir.Stmt {
		if u, ok := s.(*ir.Update); ok && !needed[u.Old] {
			s = &ir.Update{Element: u.Element, Op: u.Op, Values: u.Values}
		}
		if isIdle(s, needed) {
			return nil
		}
		return []ir.Stmt{s}
	})
}

// product returns the variable, or that of a declared array, without which s is of no
// use. It is nil if s has another effect, or only directs control.
func product(s ir.Stmt) *ir.Var {
	switch s := s.(type) {
	case *ir.Assign, *ir.Load:
		return ir.Target(s)
	case *ir.Store:
		if s.Array.Local() && !s.Array.Shared { // the list may be one of a group's loops
			return s.Array.Var
		}
	case *ir.Update:
		if s.Op == ir.Get {
			return s.Old
		}
	}
	return nil
}

// doesNothing reports whether s is a copy of a variable to itself, or a read without a result.
func doesNothing(s ir.Stmt) bool {
	assign, assigns := s.(*ir.Assign)
	update, updates := s.(*ir.Update)
	return assigns && assign.Value == ir.Expr(assign.Var) || updates && update.Op == ir.Get && update.Old == nil
}

// mayGoIfEmpty reports whether s only steers the statements in it, and surely ends.
func mayGoIfEmpty(s ir.Stmt) bool {
	loop, counts := s.(*ir.Count)
	_, branches := s.(*ir.If)
	return branches || counts && (loop.Role != ir.Plain || loop.Strict() && ir.Equal(loop.Step, &ir.Const{T: loop.Var.T, Bits: 1}))
}

// findNeeded returns the variables, and those of the arrays, on which an effect depends.
func findNeeded(list []ir.Stmt, kept []*ir.Var) ir.VarSet {
	type node struct {
		stmt   ir.Stmt
		parent *node
		marked bool
	}
	var work []*node
	producers, needed := map[*ir.Var][]*node{}, ir.VarSet{}
	var collect func(list []ir.Stmt, parent *node)
	collect = func(list []ir.Stmt, parent *node) {
		for _, s := range list {
			if doesNothing(s) {
				continue
			}
			n := &node{stmt: s, parent: parent}
			if v := cmp.Or(product(s), ir.Target(s)); v != nil {
				producers[v] = append(producers[v], n)
			}
			if product(s) == nil && !mayGoIfEmpty(s) {
				work = append(work, n)
			}
			for _, inner := range ir.Lists(s) {
				collect(inner, n)
			}
		}
	}
	collect(list, nil)
	need := func(e ir.Expr) {
		if v, ok := e.(*ir.Var); ok && !needed[v] {
			needed[v], work = true, append(work, producers[v]...)
		}
	}
	for _, v := range kept {
		need(v)
	}
	for len(work) > 0 {
		n := work[len(work)-1]
		if work = work[:len(work)-1]; n == nil || n.marked {
			continue
		}
		n.marked, work = true, append(work, n.parent)
		ir.WalkOperands(n.stmt, need)
		if e, _ := ir.Touched(n.stmt); e != nil {
			need(e.Array.Var)
		} else if loop, ok := n.stmt.(*ir.Count); ok {
			for _, partial := range loop.Partials {
				need(partial.Var)
			}
		}
	}
	return needed
}

func isIdle(s ir.Stmt, needed ir.VarSet) bool {
	switch s := s.(type) {
	case *ir.If:
		return len(s.Then)+len(s.Else) == 0
	case *ir.Count:
		return len(s.Body) == 0 && mayGoIfEmpty(s) && (s.Role != ir.Plain || !needed[s.Var])
	}
	return doesNothing(s) || product(s) != nil && !needed[product(s)]
}

// terminates reports whether control never reaches the end of a simplified list.
func terminates(list []ir.Stmt) bool {
	if len(list) == 0 {
		return false
	}
	switch s := list[len(list)-1].(type) {
	case *ir.Exit, *ir.Loop:
		return true
	case *ir.If:
		return terminates(s.Then) && terminates(s.Else)
	}
	return false
}

// restructure tidies the control flow of a list. ends names the blocks that end
// where the list does, so that leaving them from its last statement does nothing.
func restructure(list []ir.Stmt, ends []ir.Label) []ir.Stmt {
	var out []ir.Stmt
	for i, s := range list {
		rest := list[i+1:]
		var endsHere []ir.Label
		if len(rest) == 0 {
			endsHere = ends
		}
		switch s := s.(type) {
		case *ir.Exit:
			if slices.Contains(ends, s.Label) {
				return out
			}
			out = append(out, s)
		case *ir.If:
			then, otherwise := s.Then, s.Else
			// What follows a branch that leaves belongs to the other branch.
			if leaves(then, ends) {
				otherwise, rest, endsHere = slices.Concat(otherwise, rest), nil, ends
			} else if leaves(otherwise, ends) {
				then, rest, endsHere = slices.Concat(then, rest), nil, ends
			}
			out = append(out, &ir.If{Site: s.Site, Cond: s.Cond, Then: restructure(then, endsHere), Else: restructure(otherwise, endsHere)})
		case *ir.Count, *ir.Loop:
			out = append(out, ir.MapLists(s, func(body []ir.Stmt) []ir.Stmt { return restructure(body, nil) }))
		case *ir.Block:
			body := restructure(s.Body, append(slices.Clip(endsHere), s.Label))
			if exits(body, s.Label) {
				body = []ir.Stmt{&ir.Block{Label: s.Label, Body: body}}
			}
			out = append(out, body...)
		default:
			out = append(out, s)
		}
		if len(rest) == 0 || terminates(out) {
			break
		}
	}
	return out
}

// leaves reports whether a list ends by leaving one of the blocks.
func leaves(list []ir.Stmt, blocks []ir.Label) bool {
	if len(list) == 0 {
		return false
	}
	switch s := list[len(list)-1].(type) {
	case *ir.Exit:
		return slices.Contains(blocks, s.Label)
	case *ir.If:
		return leaves(s.Then, blocks) && leaves(s.Else, blocks)
	}
	return false
}

func exits(list []ir.Stmt, label ir.Label) bool {
	return ir.Has(list, func(s ir.Stmt) bool {
		exit, ok := s.(*ir.Exit)
		return ok && exit.Label == label
	})
}
