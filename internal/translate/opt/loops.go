package opt

import (
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/infer"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// Canonical returns the code of a work-item in the form from which its loops are reordered
// and vectorised. A confined variable has one assignment; an index is spelled out in terms
// of counters; a loop that counts by 1 counts up, has an Int counter and a strict limit, and starts
// at 0 if its length is simpler than its ends; and what does not change in a loop stands
// before it. overlap is set if parameters may share memory.
func Canonical(names *ir.Names, list []ir.Stmt, how Unrolling, limit infer.Limits, overlap bool) []ir.Stmt {
	list = ir.Rewrite(hoister{Names: names, overlap: overlap}.counted(Optimize(names, list, how)), asMagnitude)
	list = forward(names.Separate(list))
	if !ir.Has(list, ir.IsLoop) {
		return list
	}
	ranges, confined := infer.RangesOf(list, limit), ir.Confined(list)
	list = ir.Rewrite(list, func(s ir.Stmt) []ir.Stmt {
		if loop, ok := s.(*ir.Count); ok && confined[loop.Var] && loop.Role == ir.Plain {
			s = countUp(names, loop, ranges)
		}
		return []ir.Stmt{s}
	})
	list = forward(names.Separate(Optimize(names, list, how)))
	h := hoister{names, ir.Confined(list), overlap}
	list = ir.Rewrite(list, func(s ir.Stmt) []ir.Stmt {
		if loop, ok := s.(*ir.Count); ok && loop.Role == ir.Plain && h.confined[loop.Var] {
			return h.hoist(loop)
		}
		return []ir.Stmt{s}
	})
	return ir.Rewrite(Optimize(names, list, Needed), func(s ir.Stmt) []ir.Stmt {
		if loop, ok := s.(*ir.Count); ok && loop.Role == ir.Plain {
			return byKeys(names, loop)
		}
		return []ir.Stmt{s}
	})
}

// asMagnitude recognises "if x < 0 { v = -x } else { v = x }", and the same of v in place.
// Go has no function for that, and processors have instructions.
func asMagnitude(s ir.Stmt) []ir.Stmt {
	branch, _ := s.(*ir.If)
	if branch == nil || len(branch.Then) != 1 || len(branch.Else) > 1 {
		return []ir.Stmt{s}
	}
	test, _ := branch.Cond.(*ir.Binary)
	negates, _ := branch.Then[0].(*ir.Assign)
	if test == nil || negates == nil || test.Op != token.LSS || !test.X.Type().IsSigned() || !ir.Equal(test.Y, &ir.Const{T: test.X.Type()}) ||
		!ir.Equal(negates.Value, &ir.Unary{Op: token.SUB, X: test.X}) {
		return []ir.Stmt{s}
	}
	keeps := &ir.Assign{Var: negates.Var, Value: negates.Var}
	if len(branch.Else) == 1 {
		keeps, _ = branch.Else[0].(*ir.Assign)
	}
	if keeps == nil || keeps.Var != negates.Var || !ir.Equal(keeps.Value, test.X) {
		return []ir.Stmt{s}
	}
	return []ir.Stmt{&ir.Assign{Var: keeps.Var, Value: &ir.Call{T: keeps.Var.T, Func: ir.Abs, Args: []ir.Expr{test.X}, Site: ir.NoSite}}}
}

// maxForwarded bounds the nodes of an expression that stands in for a variable.
const maxForwarded = 24

// forward replaces sums and products of integers by their definitions: read back from an
// array of lanes, an index would hide that the lanes touch adjacent elements. It also
// joins t = f(s); s = t, so that a sum which a helper computes is seen to be one.
func forward(list []ir.Stmt) []ir.Stmt {
	confined, assigned, reads, values := ir.Confined(list), ir.Assigned(list), ir.Reads(list), map[*ir.Var]ir.Expr{}
	isSimple := func(value ir.Expr) bool {
		size, simple := 0, value.Type() == ir.Int
		ir.WalkExpr(value, func(e ir.Expr) {
			switch size++; e := e.(type) {
			case *ir.Var:
				simple = simple && (confined[e] || !assigned[e])
			case *ir.Binary:
				simple = simple && (e.Op == token.ADD || e.Op == token.SUB || e.Op == token.MUL || e.Op == token.SHL)
			case *ir.Convert:
				simple = simple && e.X.Type().IsInteger()
			case *ir.Call:
				simple = false
			}
		})
		return simple && size <= maxForwarded
	}
	var visit func(list []ir.Stmt) []ir.Stmt
	visit = func(list []ir.Stmt) (out []ir.Stmt) {
		for _, s := range list {
			s = ir.MapOperands(s, func(e ir.Expr) ir.Expr {
				if e = ir.Replace(e, values); e.Type() == ir.Int {
					e = cancel(e)
				}
				return e
			})
			assign, ok := s.(*ir.Assign)
			if ok && confined[assign.Var] && isSimple(assign.Value) {
				values[assign.Var] = assign.Value
				continue
			}
			if ok && !confined[assign.Var] {
				out, s = join(out, assign, func(v *ir.Var) bool { return confined[v] && reads[v] == 1 })
			}
			out = append(out, ir.MapLists(s, visit))
		}
		return out
	}
	return Simplify(visit(list))
}

// maxJoinDistance keeps join linear. The fields of a struct are that far apart at most.
const maxJoinDistance = 32

// join moves the definition of the variable that s copies, from the end of before into s.
func join(before []ir.Stmt, s *ir.Assign, isTemporary func(*ir.Var) bool) ([]ir.Stmt, ir.Stmt) {
	source, _ := s.Value.(*ir.Var)
	changed := ir.VarSet{}
	for i := len(before) - 1; i >= max(0, len(before)-maxJoinDistance) && isTemporary(source) && ir.Lists(before[i]) == nil; i-- {
		if definition, ok := before[i].(*ir.Assign); ok && definition.Var == source && !changed.In(definition.Value) {
			return join(slices.Delete(before, i, i+1), &ir.Assign{Var: s.Var, Value: definition.Value}, isTemporary)
		}
		changed[ir.Target(before[i])] = true
	}
	return before, s
}

func countUp(names *ir.Names, loop *ir.Count, ranges infer.Ranges) *ir.Count {
	t := loop.Var.T
	least, greatest := t.Limits()
	_, _, fromBounded := ranges.Of(loop.From)
	lo, hi, limitBounded := ranges.Of(loop.Limit)
	// To be counted from, the start must keep its value while the body runs.
	shifts := fromBounded && limitBounded && !ir.Assigned(loop.Body).In(loop.From)
	mayWrap := !limitBounded || loop.Down() && lo <= least || !loop.Down() && uint64(max(hi, 0)) >= greatest
	if loop.Down() && !shifts || !ir.Equal(loop.Step, &ir.Const{T: t, Bits: 1}) || t.Sized() == ir.Uint64 || !loop.Strict() && mayWrap {
		return loop
	}
	up := *loop
	up.Var, up.Op, up.Step = names.NewVar(loop.Var.Name, ir.Int), token.LSS, ir.IntConst(1)
	up.From, up.Limit = ir.As(ir.Int, loop.From), ir.As(ir.Int, loop.Limit)
	if !loop.Strict() {
		up.Limit = ir.Apply(up.Limit, loop.Advance(), ir.IntConst(1))
	}
	var counter ir.Expr = up.Var
	difference := ir.Apply(up.Limit, token.SUB, up.From)
	if loop.Down() {
		difference = ir.Apply(up.From, token.SUB, up.Limit)
	}
	if length := cancel(difference); loop.Down() || length != difference && shifts {
		counter, up.From, up.Limit = ir.Apply(up.From, loop.Advance(), up.Var), ir.IntConst(0), length
	}
	up.Body = ir.RewriteExprs(loop.Body, func(e ir.Expr) ir.Expr {
		if e == ir.Expr(loop.Var) && t != ir.Int {
			return &ir.Convert{T: t, X: counter}
		} else if e == ir.Expr(loop.Var) {
			return counter
		}
		if outer, ok := e.(*ir.Convert); ok && outer.T == ir.Int {
			if inner, ok := outer.X.(*ir.Convert); ok && inner.T == t && inner.X == counter {
				return counter // t holds it
			}
		}
		return e
	})
	return &up
}
