package ir

import (
	"maps"
	"slices"
	"strings"
)

// Walk visits every statement of a list, each before those nested in it.
func Walk(list []Stmt, visit func(Stmt)) {
	for _, s := range list {
		visit(s)
		for _, inner := range Lists(s) {
			Walk(inner, visit)
		}
	}
}

// Lists returns the lists directly inside a statement.
func Lists(s Stmt) [][]Stmt {
	switch s := s.(type) {
	case *If:
		return [][]Stmt{s.Then, s.Else}
	case *Count:
		return [][]Stmt{s.Body}
	case *Loop:
		return [][]Stmt{s.Body}
	case *Block:
		return [][]Stmt{s.Body}
	}
	return nil
}

// WalkExpr visits e and everything in it.
func WalkExpr(e Expr, visit func(Expr)) {
	visit(e)
	WalkChildren(e, func(child Expr) { WalkExpr(child, visit) })
}

// WalkChildren visits the expressions directly inside e.
func WalkChildren(e Expr, visit func(Expr)) {
	switch e := e.(type) {
	case *Unary:
		visit(e.X)
	case *Binary:
		visit(e.X)
		visit(e.Y)
	case *Convert:
		visit(e.X)
	case *Call:
		for _, arg := range e.Args {
			visit(arg)
		}
	}
}

// WalkExprs visits the expressions of a list, at any depth.
func WalkExprs(list []Stmt, visit func(Expr)) {
	Walk(list, func(s Stmt) { WalkOperands(s, visit) })
}

// Vars adapts a visitor of variables to a walk over expressions.
func Vars(visit func(*Var)) func(Expr) {
	return func(e Expr) {
		if v, ok := e.(*Var); ok {
			visit(v)
		}
	}
}

// WalkOperands visits the expressions of s, but not those of nested statements.
func WalkOperands(s Stmt, visit func(Expr)) {
	walk := func(operands ...Expr) {
		for _, e := range operands {
			if e != nil {
				WalkExpr(e, visit)
			}
		}
	}
	switch s := s.(type) {
	case *Assign:
		walk(s.Value)
	case *Load:
		walk(s.Operands()...)
	case *Store:
		walk(s.Operands()...)
		walk(s.Value)
	case *Update:
		walk(s.Operands()...)
		walk(s.Values...)
	case *Check:
		walk(s.Value, s.From, s.Limit)
	case *Fault:
		walk(s.Record[:]...)
	case *If:
		walk(s.Cond)
	case *Count:
		walk(s.From, s.Limit, s.Step)
	}
}

// Target returns the variable that s itself assigns, or nil.
func Target(s Stmt) *Var {
	switch s := s.(type) {
	case *Assign:
		return s.Var
	case *Load:
		return s.Var
	case *Update:
		return s.Old
	case *Count:
		return s.Var
	}
	return nil
}

// Touched returns the element that s itself reads or writes, or nil.
func Touched(s Stmt) (e *Element, writes bool) {
	switch s := s.(type) {
	case *Load:
		return &s.Element, false
	case *Store:
		return &s.Element, true
	case *Update:
		return &s.Element, s.Op != Get
	}
	return nil, false
}

// Touches reports whether a list has an access of which is holds.
func Touches(list []Stmt, is func(e *Element, writes bool) bool) bool {
	return Has(list, func(s Stmt) bool {
		e, writes := Touched(s)
		return e != nil && is(e, writes)
	})
}

// Locals returns the declared arrays that a list touches, in the order of first use.
func Locals(list []Stmt) (arrays []*Param) {
	Walk(list, func(s Stmt) {
		if e, _ := Touched(s); e != nil && e.Array.Local() && !slices.Contains(arrays, e.Array) {
			arrays = append(arrays, e.Array)
		}
	})
	return arrays
}

// Size counts the statements of a list, at any depth.
func Size(list []Stmt) (n int) {
	Walk(list, func(Stmt) { n++ })
	return n
}

// VarSet is a set of variables.
type VarSet map[*Var]bool

// Sorted returns the variables in the order of their creation.
func (set VarSet) Sorted() []*Var {
	return slices.SortedFunc(maps.Keys(set), func(a, b *Var) int { return a.ID - b.ID })
}

// Declare calls declare with each type, as a language names it, and the list of its variables.
func (set VarSet) Declare(typeName func(Type) string, declare func(t, idents string)) {
	var types []string
	idents := map[string][]string{}
	for _, v := range set.Sorted() {
		t := typeName(v.T)
		if idents[t] = append(idents[t], v.Ident()); len(idents[t]) == 1 {
			types = append(types, t)
		}
	}
	for _, t := range types {
		declare(t, strings.Join(idents[t], ", "))
	}
}

// In reports whether e reads a variable of the set.
func (set VarSet) In(e Expr) (found bool) {
	WalkExpr(e, Vars(func(v *Var) { found = found || set[v] }))
	return found
}

// ReadBy reports whether the operands of s include a variable of the set.
func (set VarSet) ReadBy(s Stmt) (found bool) {
	WalkOperands(s, Vars(func(v *Var) { found = found || set[v] }))
	return found
}

// Assigned returns the variables that a list may assign.
func Assigned(list []Stmt) VarSet {
	set := VarSet{}
	Walk(list, func(s Stmt) {
		if v := Target(s); v != nil {
			set[v] = true
		}
	})
	return set
}

// Read returns the variables that a list may read.
func Read(list []Stmt) VarSet {
	set := VarSet{}
	Walk(list, func(s Stmt) {
		if loop, ok := s.(*Count); ok {
			set[loop.Var] = true
		}
		WalkOperands(s, Vars(func(v *Var) { set[v] = true }))
	})
	return set
}

// Escapes returns the blocks around a list that it may leave.
func Escapes(list []Stmt) (labels []Label) {
	inner := map[Label]bool{}
	Walk(list, func(s Stmt) {
		switch s := s.(type) {
		case *Block:
			inner[s.Label] = true
		case *Exit:
			if !inner[s.Label] && !slices.Contains(labels, s.Label) {
				labels = append(labels, s.Label)
			}
		}
	})
	return labels
}

// Has reports whether a list has a statement of which is holds, at any depth.
func Has(list []Stmt, is func(Stmt) bool) (found bool) {
	Walk(list, func(s Stmt) { found = found || is(s) })
	return found
}

// Is reports whether s has the type S.
func Is[S Stmt](s Stmt) bool {
	_, ok := s.(S)
	return ok
}

// Contains reports whether a list has a statement of type S, at any depth.
func Contains[S Stmt](list []Stmt) bool { return Has(list, Is[S]) }

// IsLoop reports whether s is a loop.
func IsLoop(s Stmt) bool { return Is[*Count](s) || Is[*Loop](s) }

// HasRole reports whether s is a counted loop with a role.
func HasRole(s Stmt, role Role) bool {
	loop, ok := s.(*Count)
	return ok && loop.Role == role
}

// IsLoad reports whether s puts the content of an array into a variable.
func IsLoad(s Stmt) bool {
	e, _ := Touched(s)
	return e != nil && Target(s) != nil
}

// IsItems reports whether s is a loop over the items of a work-group.
func IsItems(s Stmt) bool { return HasRole(s, Items) }

// Uses reports whether the kernel holds or computes a value of type t.
func (k *Kernel) Uses(t Type) bool {
	list := k.Body
	for _, p := range k.Params {
		if p.Reduction != nil && p.Written {
			list = slices.Concat(list, p.Reduction.Body)
		}
	}
	return Has(list, func(s Stmt) (found bool) {
		WalkOperands(s, func(e Expr) { found = found || e.Type() == t })
		e, _ := Touched(s)
		return found || e != nil && slices.Contains(e.Array.Elem.Columns(), t)
	})
}

// Cost counts the operations of a statement, without those nested in it.
func Cost(s Stmt) (operations int) {
	switch s.(type) {
	case *Check:
		return 0
	case *Load, *Store, *Loop:
		operations++
	case *Update:
		operations += 3
	}
	WalkOperands(s, func(e Expr) {
		switch e := e.(type) {
		case *Unary, *Binary, *Convert:
			operations++
		case *Call:
			operations += e.Func.Cost
		}
	})
	return operations
}
