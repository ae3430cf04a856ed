package opt

import (
	"go/token"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// byKeys finds a loop's least and greatest floats as integers that are ordered alike, with
// a NaN beyond all others. Go's min of floats takes four instructions in a row, and no
// compiler reorders it; that of integers takes one, in any order.
func byKeys(names *ir.Names, loop *ir.Count) []ir.Stmt {
	if len(ir.Escapes(loop.Body)) > 0 || ir.Has(loop.Body, ir.IsLoop) {
		return []ir.Stmt{loop}
	}
	sites, assignments, reads := map[*ir.Var][]*ir.Func{}, map[*ir.Var]int{}, ir.Reads(loop.Body)
	ir.Walk(loop.Body, func(s ir.Stmt) {
		if assignments[ir.Target(s)]++; extremeTerm(s) != nil {
			sites[ir.Target(s)] = append(sites[ir.Target(s)], s.(*ir.Assign).Value.(*ir.Call).Func)
		}
	})
	var before, after []ir.Stmt
	keyed := *loop
	for _, v := range ir.Assigned(loop.Body).Sorted() {
		if len(sites[v]) != 1 || assignments[v] != 1 || reads[v] != 1 {
			continue
		}
		f, key := sites[v][0], names.NewVar("key", map[ir.Type]ir.Type{ir.Float32: ir.Int32, ir.Float64: ir.Int64}[v.T])
		_, greatest := key.T.Limits()
		flip := func(bits ir.Expr) ir.Expr { // it is its own inverse
			sign := ir.Apply(bits, token.SHR, ir.Wrap(ir.Uint, uint64(key.T.Bits()-1)))
			return ir.Apply(bits, token.XOR, ir.Apply(sign, token.AND, ir.Wrap(key.T, greatest)))
		}
		keyOf := func(x *ir.Var) ir.Expr {
			nan := ir.Wrap(key.T, map[*ir.Func]uint64{ir.Max: greatest, ir.Min: greatest + 1}[f])
			return &ir.Call{T: key.T, Func: ir.Select, Args: []ir.Expr{nan, flip(ir.As(key.T, ir.BitsOf(x))), ir.Apply(x, token.NEQ, x)}, Site: ir.NoSite}
		}
		before = append(before, &ir.Assign{Var: key, Value: keyOf(v)})
		after = append(after, &ir.Assign{Var: v, Value: ir.FromBits(v.T, ir.As(ir.BitsOf(v).Type(), flip(key)))})
		keyed.Body = ir.Rewrite(keyed.Body, func(s ir.Stmt) []ir.Stmt {
			if ir.Target(s) != v {
				return []ir.Stmt{s}
			}
			term := names.NewVar("term", v.T)
			return []ir.Stmt{&ir.Assign{Var: term, Value: extremeTerm(s)}, &ir.Assign{Var: key, Value: &ir.Call{T: key.T, Func: f, Args: []ir.Expr{key, keyOf(term)}, Site: ir.NoSite}}}
		})
	}
	return append(append(before, &keyed), after...)
}

// extremeTerm returns x if s is v = min(v, x) or v = max(v, x) of floats, and else nil.
func extremeTerm(s ir.Stmt) ir.Expr {
	assign, ok := s.(*ir.Assign)
	if !ok || !assign.Var.T.IsFloat() {
		return nil
	}
	if call, ok := assign.Value.(*ir.Call); ok && (call.Func == ir.Min || call.Func == ir.Max) {
		for i, arg := range call.Args {
			if arg == ir.Expr(assign.Var) {
				return call.Args[1-i]
			}
		}
	}
	return nil
}
