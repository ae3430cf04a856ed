package opt

import (
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/infer"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// Narrow computes integers in the narrowest types that hold their values, so that a vector
// has more of them. Indices and the bounds of loops stay as they are, since compilers
// follow those best in 64 bits. So do the variables of kept. Unless vectors is set, the
// code is left for a compiler to vectorise, and gets the 32 bits of C's int.
func Narrow(names *ir.Names, list []ir.Stmt, ranges infer.Ranges, kept ir.VarSet, vectors bool) []ir.Stmt {
	n := narrower{ranges, vectors, map[*ir.Var]*ir.Var{}}
	wide, loaded := ir.Feeding(list, positions), ir.VarSet{}
	ir.Walk(list, func(s ir.Stmt) {
		if ir.IsLoad(s) {
			loaded[ir.Target(s)] = true
		}
	})
	for _, v := range ir.Assigned(list).Sorted() {
		if !v.T.IsInteger() || wide[v] || loaded[v] || kept[v] {
			continue
		}
		if t := n.holding(v.T, v); t != v.T {
			n.vars[v] = names.NewVar(v.Name, t)
		}
	}
	return ir.Rewrite(list, func(s ir.Stmt) []ir.Stmt {
		switch s := s.(type) {
		case *ir.Assign:
			if v := n.vars[s.Var]; v != nil {
				return []ir.Stmt{&ir.Assign{Var: v, Value: n.as(v.T, s.Value)}}
			} else if wide[s.Var] && s.Var.T.IsInteger() {
				return []ir.Stmt{s} // it reads no variable that has changed
			}
		case *ir.Store:
			return []ir.Stmt{&ir.Store{Element: s.Element, Value: n.expr(s.Value), Completes: s.Completes}}
		case *ir.Update:
			u := ir.MapOperands(s, n.expr).(*ir.Update)
			u.Element = s.Element
			return []ir.Stmt{u}
		case *ir.Load, *ir.Check, *ir.Count:
			return []ir.Stmt{s}
		}
		return []ir.Stmt{ir.MapOperands(s, n.expr)}
	})
}

// positions returns the indices and the bounds that a statement has.
func positions(s ir.Stmt) []ir.Expr {
	switch s := s.(type) {
	case *ir.Count:
		return []ir.Expr{s.Var}
	case *ir.Check:
		return []ir.Expr{s.Fails()}
	}
	if e, _ := ir.Touched(s); e != nil {
		return e.Operands()
	}
	return nil
}

type narrower struct {
	infer.Ranges
	vectors bool
	vars    map[*ir.Var]*ir.Var
}

// holding returns the narrowest type that holds some integers of type t. It is t or has
// at least 16 bits, since processors lack most operations on bytes.
func (n narrower) holding(t ir.Type, all ...ir.Expr) ir.Type {
	var least, greatest int64
	for _, e := range all {
		lo, hi, ok := n.Of(e)
		if !ok {
			return t
		}
		least, greatest = min(least, lo), max(greatest, hi)
	}
	for _, narrow := range []ir.Type{ir.Int16, ir.Uint16, ir.Int32, ir.Uint32} {
		if lo, hi := narrow.Limits(); narrow.Bits() < t.Bits() && (n.vectors || narrow.Bits() == 32) && lo <= least && greatest <= int64(hi) {
			return narrow
		}
	}
	return t
}

// expr returns an equal expression of the same type.
func (n narrower) expr(e ir.Expr) ir.Expr {
	if e.Type().IsInteger() {
		return n.as(e.Type(), e)
	}
	return n.inside(e)
}

// inside narrows the operands of e.
func (n narrower) inside(e ir.Expr) ir.Expr {
	switch e := e.(type) {
	case *ir.Binary:
		if t := e.X.Type(); e.T == ir.Bool && t.IsInteger() {
			t = n.holding(t, e.X, e.Y)
			return ir.Apply(n.as(t, e.X), e.Op, n.as(t, e.Y))
		}
	case *ir.Convert:
		if x := inFloat32(e.X); x != nil && e.T.IsInteger() {
			return ir.As(e.T, n.expr(x))
		}
		t := e.X.Type()
		if lo, hi, ok := n.Of(e.X); t.IsInteger() && ok && lo >= -1<<31 && hi < 1<<31 {
			return ir.As(e.T, n.as(ir.Int32, e.X)) // the only integers that all processors convert in vectors
		}
		return ir.As(e.T, n.expr(e.X))
	}
	return ir.MapChildren(e, n.expr)
}

// inFloat32 returns a float32 that equals a float64, or nil. Rounding to a whole number needs no more digits.
func inFloat32(e ir.Expr) ir.Expr {
	switch e := e.(type) {
	case *ir.Convert:
		if e.T == ir.Float64 && e.X.Type() == ir.Float32 {
			return e.X
		}
	case *ir.Call:
		if slices.Contains([]string{"Abs", "Ceil", "Floor", "Round", "RoundToEven", "Trunc"}, e.Func.Name) && inFloat32(e.Args[0]) != nil {
			return &ir.Call{T: ir.Float32, Func: e.Func, Args: []ir.Expr{inFloat32(e.Args[0])}, Narrow: true, Site: ir.NoSite}
		}
	}
	return nil
}

// as returns what converting an integer to t yields.
func (n narrower) as(t ir.Type, e ir.Expr) ir.Expr {
	// The low bits of a sum or a product need only the low bits of its operands.
	low := n.holding(e.Type(), e)
	if t.Bits() == 8 && low.Bits() > 8 {
		low = map[bool]ir.Type{false: ir.Uint32, true: ir.Uint16}[n.vectors]
	} else if t.Bits() <= low.Bits() {
		low = t
	}
	switch e := e.(type) {
	case *ir.Var:
		if v := n.vars[e]; v != nil {
			return ir.As(t, v)
		}
	case *ir.Unary:
		return ir.As(t, &ir.Unary{Op: e.Op, X: n.as(low, e.X)})
	case *ir.Binary:
		return ir.As(t, n.binary(low, e))
	case *ir.Convert:
		if e.X.Type().IsInteger() && (t.Bits() <= e.T.Bits() || n.fits(e.X, e.T)) {
			return n.as(t, e.X)
		} else if e.X.Type().IsInteger() {
			return ir.As(t, n.as(e.T, e.X))
		} else if e.X.Type() == ir.Bool {
			return ir.As(t, n.expr(e.X))
		}
	case *ir.Call:
		if e.Func == ir.Abs {
			exact := n.holding(e.T, e.Args[0], e, ir.Wrap(e.T, ^uint64(0))) // a signed type
			return ir.As(t, &ir.Call{T: exact, Func: e.Func, Args: []ir.Expr{n.as(exact, e.Args[0])}, Site: ir.NoSite})
		}
		if e.Func == ir.Min || e.Func == ir.Max {
			exact := n.holding(e.T, e.Args...)
			return ir.As(t, &ir.Call{T: exact, Func: e.Func, Args: []ir.Expr{n.as(exact, e.Args[0]), n.as(exact, e.Args[1])}, Site: ir.NoSite})
		}
	}
	return ir.As(t, n.inside(e))
}

func (n narrower) fits(e ir.Expr, t ir.Type) bool {
	lo, hi, ok := n.Of(e)
	least, greatest := t.Limits()
	return ok && lo >= least && uint64(max(hi, 0)) <= greatest
}

// binary returns an integer that has the bits of e as far as low goes, and its value if low holds that.
func (n narrower) binary(low ir.Type, e *ir.Binary) ir.Expr {
	switch e.Op {
	case token.SHL:
		return ir.Apply(n.as(low, e.X), e.Op, n.expr(e.Y))
	case token.SHR:
		return ir.Apply(n.as(n.holding(e.T, e.X), e.X), e.Op, n.expr(e.Y))
	case token.QUO, token.REM:
		return n.division(e)
	}
	return ir.Apply(n.as(low, e.X), e.Op, n.as(low, e.Y))
}

func (n narrower) division(e *ir.Binary) ir.Expr {
	t := n.holding(e.T, e.X, e.Y, e)
	minX, _, _ := n.Of(e.X)
	minY, _, _ := n.Of(e.Y)
	if _, constant := e.Y.(*ir.Const); constant || !n.vectors || !n.fits(e.X, ir.Int32) || !n.fits(e.Y, ir.Int32) || minX == -1<<31 {
		if unsigned := map[ir.Type]ir.Type{ir.Int16: ir.Uint16, ir.Int32: ir.Uint32}[t]; unsigned != 0 && minX >= 0 && minY >= 0 {
			t = unsigned // which spares the rounding towards zero
		}
		return ir.Apply(n.as(t, e.X), e.Op, n.as(t, e.Y))
	}
	// Vectors cannot divide integers. A quotient that is not whole is at least 1/x of itself
	// from the next one that is, so a float whose digits hold x does not round to that.
	x, y, float := n.as(ir.Int32, e.X), n.as(ir.Int32, e.Y), ir.Float64
	if t.Bits() <= 16 {
		float = ir.Float32
	}
	quotient := ir.As(ir.Int32, ir.Apply(ir.As(float, x), token.QUO, ir.As(float, y)))
	if e.Op == token.QUO {
		return quotient
	}
	return ir.Apply(x, token.SUB, ir.Apply(quotient, token.MUL, y))
}
