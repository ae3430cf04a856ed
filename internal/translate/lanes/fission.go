package lanes

import (
	"go/token"
	"maps"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

// fission splits the body of a simple loop in two. The parallel part of all rounds may run
// first, and in vectors. The serial part then takes their terms in order, so that a sum of
// floats rounds as it does in the source.
type fission struct {
	*nest
	loop             *ir.Count
	cut              cut
	parallel, serial []ir.Stmt
	// terms are set by the parallel part, and read by the serial one.
	terms []*ir.Var
	// carried holds the variables that the serial part hands on, or leaves for after the
	// loop. partials are those that the parallel part may combine in any order.
	carried  ir.VarSet
	partials []ir.Partial

	// waits holds the statements that must wait for earlier rounds, and tainted what they assign.
	waits   map[ir.Stmt]bool
	tainted ir.VarSet
	// sums holds the variables that are only ever combined with terms, and how.
	sums     map[*ir.Var]ir.Op
	assigned ir.VarSet
	// before gives the terms of the present branch a value where it is not taken. after is what
	// the parallel part ends with, and later what the serial one does.
	before, after, later []ir.Stmt
}

// liveAcross returns the variables of some code whose values may enter or leave a round of an innermost loop.
func liveAcross(code []ir.Stmt) ir.VarSet {
	live := ir.VarSet{}
	var visit func(list []ir.Stmt)
	visit = func(list []ir.Stmt) {
		for _, s := range list {
			ir.WalkOperands(s, ir.Vars(func(v *ir.Var) { live[v] = true }))
			if isInnermost(s) {
				exposed := ir.Exposed(ir.Lists(s)[0])
				delete(exposed, ir.Target(s))
				maps.Copy(live, exposed)
				continue
			}
			for _, inner := range ir.Lists(s) {
				visit(inner)
			}
		}
	}
	visit(code)
	return live
}

// cut tells how much of a loop goes to its parallel part.
type cut int

const (
	atLoads cut = iota // only what it loads
	atTerms            // all that needs no earlier round
	atSums             // and the sums that may be taken in any order, as partials
)

// split returns the fission of a loop, or nil. live is that of the code around it.
// An access of which isSerial holds goes to the serial part.
func (n *nest) split(loop *ir.Count, live ir.VarSet, at cut, isSerial func(*ir.Element) bool) *fission {
	if !isSimple(loop) || live[loop.Var] || ir.Contains[*ir.Update](loop.Body) {
		return nil
	}
	f := &fission{nest: n, loop: loop, cut: at, carried: ir.VarSet{}, waits: map[ir.Stmt]bool{}, tainted: ir.VarSet{}, sums: map[*ir.Var]ir.Op{}, assigned: ir.Assigned(loop.Body)}
	for v := range f.assigned {
		if live[v] || n.reorderable[v] {
			f.tainted[v], f.carried[v] = true, true
		}
	}
	ir.Walk(loop.Body, func(s ir.Stmt) {
		if assign, ok := s.(*ir.Assign); ok && at == atLoads {
			f.tainted[assign.Var] = true
		}
	})
	independent := independentArrays(loop, n.Overlap)
	for size := -1; size != len(f.waits); {
		size = len(f.waits)
		f.mark(loop.Body, map[*ir.Param]bool{}, func(e *ir.Element) bool { return !independent(e.Array) || isSerial(e) })
	}
	for _, v := range f.carried.Sorted() {
		op, ok := f.sumOf(v)
		if !ok || at == atLoads {
			continue
		}
		if f.sums[v] = op; at == atSums && (v.T.IsInteger() || op == ir.Add && (n.Relaxed || n.reorderable[v])) {
			f.partials = append(f.partials, ir.Partial{Var: v, Op: op})
			delete(f.carried, v)
		}
	}
	parallel, serial := f.list(loop.Body, true)
	f.parallel, f.serial = append(parallel, f.after...), append(serial, f.later...)
	return f
}

// independentArrays returns a test for the arrays in which no round touches what another writes.
func independentArrays(loop *ir.Count, overlap bool) func(*ir.Param) bool {
	along, written, assigned := slopesOf(loop.Body, loop.Var), writtenBy(loop.Body), ir.Assigned(loop.Body)
	first, meets := map[*ir.Param]*ir.Element{}, map[*ir.Param]bool{}
	aliased := false
	ir.Walk(loop.Body, func(s ir.Stmt) {
		e, _ := ir.Touched(s)
		if e == nil || !written[e.Array] {
			return
		}
		if first[e.Array] == nil {
			first[e.Array] = e
		}
		aliased = aliased || overlap && !e.Array.Local()
		meets[e.Array] = meets[e.Array] || !along.distinct(e) || slices.ContainsFunc(e.Index, assigned.In) || !slices.EqualFunc(e.Index, first[e.Array].Index, ir.Equal)
	})
	return func(array *ir.Param) bool { return !meets[array] && (!aliased || array.Local()) }
}

// mark finds the statements that wait. late collects the arrays that those have touched in this round.
func (f *fission) mark(list []ir.Stmt, late map[*ir.Param]bool, isSerial func(*ir.Element) bool) {
	written := writtenBy(f.loop.Body)
	for _, s := range list {
		whole := []ir.Stmt{s}
		for _, inner := range ir.Lists(s) {
			f.mark(inner, late, isSerial)
		}
		e, _ := ir.Touched(s)
		_, block := s.(*ir.Block)
		if !f.tainted.ReadBy(s) && !f.tainted[ir.Target(s)] && (e == nil || !isSerial(e) && !late[e.Array]) && (!block || !ir.Has(whole, func(s ir.Stmt) bool { return f.waits[s] })) {
			continue
		}
		f.waits[s] = true
		maps.Copy(f.tainted, ir.Assigned(whole))
		ir.Walk(whole, func(s ir.Stmt) {
			if e, _ := ir.Touched(s); e != nil && written[e.Array] {
				late[e.Array] = true
			}
		})
	}
}

// contribution returns how s combines its variable with a term, if it does.
func contribution(s ir.Stmt) (op ir.Op, term ir.Expr, ok bool) {
	assign, ok := s.(*ir.Assign)
	if !ok {
		return 0, nil, false
	}
	var x, y ir.Expr
	switch e := assign.Value.(type) {
	case *ir.Binary:
		x, y = e.X, e.Y
		if e.Op == token.SUB && x == ir.Expr(assign.Var) {
			return ir.Add, &ir.Unary{Op: token.SUB, X: y}, true
		}
		op, ok = map[token.Token]ir.Op{token.ADD: ir.Add, token.AND: ir.And, token.OR: ir.Or}[e.Op]
	case *ir.Call:
		if op, ok = map[*ir.Func]ir.Op{ir.Min: ir.Minimum, ir.Max: ir.Maximum}[e.Func]; ok {
			x, y = e.Args[0], e.Args[1]
		}
	}
	if y == ir.Expr(assign.Var) {
		x, y = y, x
	}
	return op, y, ok && x == ir.Expr(assign.Var)
}

// sumOf reports whether the loop only combines v, in one way, with terms that do not wait.
func (f *fission) sumOf(v *ir.Var) (op ir.Op, ok bool) {
	var ops []ir.Op
	var visit func(list []ir.Stmt)
	visit = func(list []ir.Stmt) {
		for _, s := range list {
			if op, term, ok := contribution(s); ok && ir.Target(s) == v && !f.tainted.In(term) {
				ops = append(ops, op)
			} else if !f.waits[s] {
				for _, inner := range ir.Lists(s) {
					visit(inner)
				}
			} else if slices.Contains(mentioned([]ir.Stmt{s}), v) {
				ops = append(ops, ir.Own)
			}
		}
	}
	visit(f.loop.Body)
	return ops[0], len(slices.Compact(ops)) == 1 && ops[0] != ir.Own
}

// list returns the two parts of a list. always is set if every round runs it.
func (f *fission) list(list []ir.Stmt, always bool) (parallel, serial []ir.Stmt) {
	term := func(value ir.Expr) *ir.Var {
		v := f.NewVar("term", value.Type())
		parallel = append(parallel, &ir.Assign{Var: v, Value: value})
		return v
	}
	known := map[ir.Expr]ir.Expr{}
	var pass func(e ir.Expr) ir.Expr // puts terms in the place of all that the parallel part can compute
	pass = func(e ir.Expr) ir.Expr {
		if !f.assigned.In(e) {
			return e
		} else if _, isVar := e.(*ir.Var); f.tainted.In(e) || opt.MayTrap(e) || f.cut == atLoads && !isVar {
			return ir.MapChildren(e, pass)
		} else if known[e] == nil {
			v := term(e)
			if known[e], f.terms = v, append(f.terms, v); !always {
				f.before = append(f.before, &ir.Assign{Var: v, Value: &ir.Const{T: v.T}})
			}
		}
		return known[e]
	}
	for _, s := range list {
		v := ir.Target(s)
		op, sums := f.sums[v]
		switch branch, _ := s.(*ir.If); {
		case sums:
			// A round that does not get here contributes what changes nothing, and needs no branch.
			_, value, _ := contribution(s)
			t := term(value)
			if !always {
				f.before = append(f.before, &ir.Assign{Var: t, Value: op.Identity(v.T)})
			}
			if sum := (&ir.Assign{Var: v, Value: op.Combine(v, t)}); f.carried[v] {
				f.terms, f.later = append(f.terms, t), append(f.later, sum)
			} else {
				f.after = append(f.after, sum)
			}
		case f.waits[s]:
			serial = append(serial, ir.Rewrite([]ir.Stmt{s}, func(s ir.Stmt) []ir.Stmt { return []ir.Stmt{ir.MapOperands(s, pass)} })...)
		case branch != nil:
			then, serialThen := f.list(branch.Then, false)
			otherwise, serialOtherwise := f.list(branch.Else, false)
			cond := branch.Cond
			if always {
				parallel, f.before = append(parallel, f.before...), nil
			}
			if serialThen != nil || serialOtherwise != nil {
				serial = append(serial, &ir.If{Site: ir.NoSite, Cond: pass(cond), Then: serialThen, Else: serialOtherwise})
			}
			parallel = append(parallel, &ir.If{Site: ir.NoSite, Cond: cond, Then: then, Else: otherwise})
			clear(known)
		default:
			parallel = append(parallel, s)
			clear(known)
		}
	}
	return parallel, serial
}
