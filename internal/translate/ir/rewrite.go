package ir

import (
	"fmt"
	"go/token"
	"slices"
)

// Map replaces each node of an expression, innermost first.
func Map(e Expr, replace func(Expr) Expr) Expr {
	if e == nil {
		return nil
	}
	return replace(MapChildren(e, func(child Expr) Expr { return Map(child, replace) }))
}

// MapChildren returns a copy of e in which the expressions directly inside it are replaced.
func MapChildren(e Expr, replace func(Expr) Expr) Expr {
	switch e := e.(type) {
	case *Unary:
		return &Unary{e.Op, replace(e.X)}
	case *Binary:
		return &Binary{e.T, e.Op, replace(e.X), replace(e.Y), e.Site}
	case *Convert:
		return &Convert{e.T, replace(e.X)}
	case *Call:
		call := *e
		call.Args = mapAll(e.Args, replace)
		return &call
	}
	return e
}

func mapAll(list []Expr, replace func(Expr) Expr) []Expr {
	out := slices.Clone(list)
	for i, e := range out {
		out[i] = replace(e)
	}
	return out
}

// MapOperands returns a copy of s in which each operand is replaced as a whole.
// Nested statements stay as they are.
func MapOperands(s Stmt, replace func(Expr) Expr) Stmt {
	element := func(e Element) Element {
		e.Index, e.Path = mapAll(e.Index, replace), mapAll(e.Path, replace)
		return e
	}
	switch s := s.(type) {
	case *Assign:
		return &Assign{s.Var, replace(s.Value)}
	case *Load:
		return &Load{s.Var, element(s.Element)}
	case *Store:
		return &Store{element(s.Element), replace(s.Value), s.Completes}
	case *Update:
		return &Update{element(s.Element), s.Op, mapAll(s.Values, replace), s.Old}
	case *Check:
		c := *s
		for _, operand := range []*Expr{&c.Value, &c.From, &c.Limit} {
			if *operand != nil {
				*operand = replace(*operand)
			}
		}
		return &c
	case *Fault:
		return &Fault{[len(s.Record)]Expr(mapAll(s.Record[:], replace))}
	case *If:
		return &If{s.Site, replace(s.Cond), s.Then, s.Else}
	case *Count:
		loop := *s
		loop.From, loop.Limit, loop.Step = replace(s.From), replace(s.Limit), replace(s.Step)
		return &loop
	}
	return s
}

// MapExprs is Map for all the operands of s.
func MapExprs(s Stmt, replace func(Expr) Expr) Stmt {
	return MapOperands(s, func(operand Expr) Expr { return Map(operand, replace) })
}

// MapLists returns a copy of s in which the lists directly inside it are replaced.
func MapLists(s Stmt, replace func([]Stmt) []Stmt) Stmt {
	switch s := s.(type) {
	case *If:
		return &If{s.Site, s.Cond, replace(s.Then), replace(s.Else)}
	case *Count:
		loop := *s
		loop.Body = replace(s.Body)
		return &loop
	case *Loop:
		return &Loop{replace(s.Body)}
	case *Block:
		return &Block{s.Label, replace(s.Body)}
	}
	return s
}

// Rewrite replaces each statement, innermost first.
func Rewrite(list []Stmt, replace func(Stmt) []Stmt) []Stmt {
	var out []Stmt
	for _, s := range list {
		out = append(out, replace(MapLists(s, func(inner []Stmt) []Stmt { return Rewrite(inner, replace) }))...)
	}
	return out
}

// RewriteExprs is Map for all the operands in a list, at any depth.
func RewriteExprs(list []Stmt, replace func(Expr) Expr) []Stmt {
	return Rewrite(list, func(s Stmt) []Stmt { return []Stmt{MapExprs(s, replace)} })
}

// Substitute puts values in the place of variables that a list does not assign.
func Substitute(list []Stmt, values map[*Var]Expr) []Stmt {
	return RewriteExprs(list, func(e Expr) Expr {
		if v, ok := e.(*Var); ok && values[v] != nil {
			return values[v]
		}
		return e
	})
}

// Relabel returns a copy of a list that may stand beside the original.
func (n *Names) Relabel(list []Stmt) []Stmt {
	labels := map[Label]Label{}
	Walk(list, func(s Stmt) {
		if block, ok := s.(*Block); ok {
			labels[block.Label] = n.NewLabel()
		}
	})
	return Rewrite(list, func(s Stmt) []Stmt {
		if block, ok := s.(*Block); ok {
			s = &Block{labels[block.Label], block.Body}
		} else if exit, ok := s.(*Exit); ok && labels[exit.Label] != 0 {
			s = &Exit{labels[exit.Label]}
		}
		return []Stmt{s}
	})
}

// Equal reports whether two expressions are written alike.
func Equal(x, y Expr) bool {
	switch x := x.(type) {
	case *Const:
		y, ok := y.(*Const)
		return ok && *x == *y
	case *Len:
		y, ok := y.(*Len)
		return ok && *x == *y
	case *Unary:
		y, ok := y.(*Unary)
		return ok && x.Op == y.Op && Equal(x.X, y.X)
	case *Binary:
		y, ok := y.(*Binary)
		return ok && x.Op == y.Op && Equal(x.X, y.X) && Equal(x.Y, y.Y)
	case *Convert:
		y, ok := y.(*Convert)
		return ok && x.T == y.T && Equal(x.X, y.X)
	case *Call:
		y, ok := y.(*Call)
		return ok && x.Func == y.Func && slices.EqualFunc(x.Args, y.Args, Equal)
	}
	return x == y
}

// Same reports whether two elements are named alike.
func (e Element) Same(other Element) bool {
	return e.Array == other.Array && slices.EqualFunc(e.Operands(), other.Operands(), Equal)
}

// Combine returns the code that folds the values of an update into variables,
// of which there is one for each leaf of its element. Its Op is Own or at most Swap.
func (n *Names) Combine(u *Update, into []*Var) (list []Stmt) {
	if u.Op != Own {
		return []Stmt{&Assign{into[0], u.Op.Combine(into[0], As(into[0].T, u.Values[0]))}}
	}
	r := u.Array.Reduction
	for i := range into {
		list = append(list, &Assign{r.Into[i], into[i]}, &Assign{r.With[i], u.Values[i]})
	}
	list = append(list, n.Relabel(r.Body)...)
	for i := range into {
		list = append(list, &Assign{into[i], r.Into[i]})
	}
	return list
}

// Expand returns an update as loads and stores, for where no other thread touches its element.
func (n *Names) Expand(u *Update) (list []Stmt) {
	var held []*Var
	var stores []Stmt
	for i, leaf := range u.Layout().Leaves() {
		v := n.NewVar(u.Array.Name, leaf.T)
		if held = append(held, v); !u.Changes(i) {
			list = append(list, &Assign{v, &Const{T: v.T}})
			continue
		}
		list = append(list, &Load{v, u.Into(leaf.Path...)})
		stores = append(stores, &Store{Element: u.Into(leaf.Path...), Value: v})
	}
	if u.Old != nil {
		list = append(list, &Assign{u.Old, held[0]})
	}
	switch u.Op {
	case Get:
		return list
	case CompareSwap:
		return append(list, When(Same(held[0], u.Values[0]), &Store{Element: u.Element, Value: u.Values[1]}))
	}
	return slices.Concat(list, n.Combine(u, held), stores)
}

// Same returns the condition that two numbers have the same bits.
func Same(x, y Expr) Expr { return Apply(BitsOf(x), token.EQL, BitsOf(y)) }

// BitsOf returns the encoding of a float, and an integer as it is.
func BitsOf(e Expr) Expr { return recode(e.Type(), "bits", e) }

// FromBits is the inverse of BitsOf.
func FromBits(t Type, bits Expr) Expr { return recode(t, "frombits", bits) }

func recode(t Type, how string, e Expr) Expr {
	if !t.IsFloat() {
		return e
	}
	f := Lookup("math", fmt.Sprint("Float", t.Bits(), how))
	return &Call{T: f.Result, Func: f, Args: []Expr{e}}
}

// Renumber gives the variables that are left the numbers from 0 on, so that printed
// code is short and does not depend on what was optimised away. It completes a kernel.
func (k *Kernel) Renumber() {
	k.numberRemainders()
	seen := VarSet{nil: true}
	k.Vars = 0
	number := func(vars ...*Var) {
		for _, v := range vars {
			if !seen[v] {
				v.ID, seen[v] = k.Vars, true
				k.Vars++
			}
		}
	}
	visit := func(s Stmt) {
		if e, _ := Touched(s); e != nil {
			number(e.Array.Var)
		}
		number(Target(s))
	}
	number(k.Indices...)
	for _, p := range k.Params {
		number(p.Var)
	}
	Walk(k.Body, visit)
	for _, p := range k.Params {
		if r := p.Reduction; r != nil {
			number(slices.Concat(r.Into, r.With)...)
			Walk(r.Body, visit)
		}
	}
}

// numberRemainders comes after unrolling, since each copy has its own quotients.
func (k *Kernel) numberRemainders() {
	k.Body = RewriteExprs(k.Body, func(e Expr) Expr {
		if b, ok := e.(*Binary); ok && (b.Op == token.REM || b.Op == token.AND) {
			b.Site = Site(max(k.Sites, 1)) // Map has copied the node
			k.Sites = int(b.Site) + 1
		}
		return e
	})
}
