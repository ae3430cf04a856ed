package ir

import (
	"maps"
	"slices"
)

// This file follows values through variables.

// Confined returns the variables of which every read sees an assignment that
// stands earlier in its own list, or in one around it, and sees no other. All the
// work-items that read such a variable have run the same assignment.
func Confined(body []Stmt) VarSet {
	confined := Assigned(body)
	depthOf := map[*Var]int{} // of the list in which the variable is set
	var visit func(list []Stmt, depth int)
	visit = func(list []Stmt, depth int) {
		var own []*Var
		for _, s := range list {
			WalkOperands(s, func(e Expr) {
				if v, ok := e.(*Var); ok && depthOf[v] == 0 {
					delete(confined, v)
				}
			})
			v := Target(s)
			if v != nil && depthOf[v] == 0 {
				depthOf[v], own = depth, append(own, v)
			} else if v != nil && (depthOf[v] != depth || IsLoop(s)) {
				delete(confined, v)
			}
			for _, inner := range Lists(s) {
				visit(inner, depth+1)
			}
			if v != nil && IsLoop(s) && confined[v] { // work-items may leave a loop at different counts
				depthOf[v] = 0
			}
		}
		for _, v := range own {
			depthOf[v] = 0
		}
	}
	visit(body, 1)
	return confined
}

// Exposed returns the variables that a list may read before it has assigned them.
func Exposed(list []Stmt) VarSet {
	exposed, set := VarSet{}, VarSet{}
	// visit returns the variables that the list is sure to add to set, and takes them out again.
	var visit func(list []Stmt) []*Var
	visit = func(list []Stmt) (added []*Var) {
		add := func(vars ...*Var) {
			for _, v := range vars {
				if v != nil && !set[v] {
					set[v], added = true, append(added, v)
				}
			}
		}
		for _, s := range list {
			WalkOperands(s, func(e Expr) {
				if v, ok := e.(*Var); ok && !set[v] {
					exposed[v] = true
				}
			})
			add(Target(s))
			if branch, ok := s.(*If); ok {
				then := visit(branch.Then)
				add(slices.DeleteFunc(visit(branch.Else), func(v *Var) bool { return !slices.Contains(then, v) })...)
			} else if inner := Lists(s); inner != nil {
				visit(inner[0])
			}
		}
		for _, v := range added {
			delete(set, v)
		}
		return added
	}
	visit(list)
	return exposed
}

// Dependent returns the variables whose values may differ between two runs of a list
// that differ in the seeds. It leaves out those that a branch only decides whether to
// compute. Whatever a statement of which starts holds assigns is a seed too.
func Dependent(list []Stmt, seeds VarSet, starts func(Stmt) bool) VarSet {
	set, confined := maps.Clone(seeds), Confined(list)
	diverges := false // some exit depends on the seeds
	var visit func(list []Stmt, controlled bool)
	visit = func(list []Stmt, controlled bool) {
		for _, s := range list {
			reads := set.ReadBy(s)
			if v := Target(s); v != nil && (reads || starts(s) || !confined[v] && (controlled || diverges)) {
				set[v] = true
			}
			if Is[*Exit](s) && controlled {
				diverges = true
			}
			for _, inner := range Lists(s) {
				visit(inner, controlled || reads)
			}
		}
	}
	for size, diverged := -1, false; size != len(set) || diverged != diverges; {
		size, diverged = len(set), diverges
		visit(list, false)
	}
	return set
}

// Separate gives each assignment of a confined variable a variable of its own.
func (n *Names) Separate(list []Stmt) []Stmt {
	confined, current := Confined(list), map[*Var]*Var{}
	var visit func(list []Stmt) []Stmt
	visit = func(list []Stmt) (out []Stmt) {
		for _, s := range list {
			s = renameOperands(s, current)
			if v := Target(s); confined[v] {
				current[v] = n.NewVar(v.Name, v.T)
				s = WithTarget(s, current[v])
			}
			out = append(out, MapLists(s, visit))
		}
		return out
	}
	return visit(list)
}

// Rename replaces variables wherever a list reads or assigns them.
func Rename(list []Stmt, names map[*Var]*Var) []Stmt {
	return Rewrite(list, func(s Stmt) []Stmt {
		if s = renameOperands(s, names); names[Target(s)] != nil {
			s = WithTarget(s, names[Target(s)])
		}
		return []Stmt{s}
	})
}

func renameOperands(s Stmt, names map[*Var]*Var) Stmt {
	return MapExprs(s, func(e Expr) Expr {
		if v, ok := e.(*Var); ok && names[v] != nil {
			return names[v]
		}
		return e
	})
}

// WithTarget returns a copy of s that assigns v in the place of its Target.
func WithTarget(s Stmt, v *Var) Stmt {
	switch s := s.(type) {
	case *Assign:
		return &Assign{v, s.Value}
	case *Load:
		return &Load{v, s.Element}
	case *Update:
		return &Update{s.Element, s.Op, s.Values, v}
	}
	loop := *s.(*Count)
	loop.Var = v
	return &loop
}

// Replace puts values in the place of variables in an expression, and folds it.
func Replace(e Expr, values map[*Var]Expr) Expr {
	return Map(e, func(e Expr) Expr {
		if v, ok := e.(*Var); ok && values[v] != nil {
			return values[v]
		}
		return Fold(e)
	})
}

// Reads counts how often a list reads each variable.
func Reads(list []Stmt) map[*Var]int {
	reads := map[*Var]int{}
	WalkExprs(list, Vars(func(v *Var) { reads[v]++ }))
	return reads
}

// Feeding returns the variables from whose values some expressions of a list are computed.
// roots returns those of one statement.
func Feeding(list []Stmt, roots func(Stmt) []Expr) VarSet {
	set, values := VarSet{}, map[*Var][]Expr{}
	var pending []Expr
	Walk(list, func(s Stmt) {
		switch pending = append(pending, roots(s)...); s := s.(type) {
		case *Assign:
			values[s.Var] = append(values[s.Var], s.Value)
		case *Count:
			values[s.Var] = append(values[s.Var], s.From, s.Limit, s.Step)
		}
	})
	for i := 0; i < len(pending); i++ {
		WalkExpr(pending[i], func(e Expr) {
			if v, ok := e.(*Var); ok && !set[v] {
				set[v], pending = true, append(pending, values[v]...)
			}
		})
	}
	return set
}
