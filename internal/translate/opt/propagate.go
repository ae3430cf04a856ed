package opt

import (
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// propagator makes one pass over a kernel.
type propagator struct {
	known
	names  *ir.Names
	how    Unrolling
	budget int // of statements that unrolling may yet try
}

// list returns the new statements, and leaves in p what is known at their end.
func (p *propagator) list(list []ir.Stmt) (out []ir.Stmt) {
	for _, s := range list {
		if out = append(out, p.stmt(s)...); terminates(out) {
			break
		}
	}
	return out
}

func (p *propagator) stmt(s ir.Stmt) []ir.Stmt {
	switch s := s.(type) {
	case *ir.If:
		return p.branch(s)
	case *ir.Block:
		body := p.list(s.Body)
		if !exits(body, s.Label) {
			return body
		}
		p.forget(ir.Assigned(body)) // what it learnt on the way may not hold at its exits
		return []ir.Stmt{&ir.Block{Label: s.Label, Body: body}}
	case *ir.Count, *ir.Loop:
		if unrolled, ok := p.unroll(s); ok {
			return unrolled
		}
		return []ir.Stmt{p.loop(s)}
	}
	simple := ir.MapOperands(s, p.value)
	if check, ok := simple.(*ir.Check); ok && ir.Equal(check.Fails(), ir.BoolConst(false)) {
		return nil
	}
	if e, _ := ir.Touched(simple); e != nil && outOfRange(e) {
		simple = s
	} else if e != nil && e.Array.Table != nil {
		if index, ok := e.Index[0].(*ir.Const); ok {
			simple = &ir.Assign{Var: ir.Target(s), Value: e.Array.Table[index.Bits]}
		}
	}
	if assign, ok := simple.(*ir.Assign); ok {
		p.assign(assign.Var, assign.Value)
	} else if v := ir.Target(s); v != nil {
		p.assign(v, nil)
	}
	return []ir.Stmt{simple}
}

// outOfRange reports whether a constant index misses a fixed array. The check
// before it then always fails.
func outOfRange(e *ir.Element) bool {
	misses := func(index ir.Expr, length int) bool {
		c, ok := index.(*ir.Const)
		return ok && c.Bits >= uint64(length)
	}
	layout := e.Array.Elem
	for _, step := range e.Path {
		if layout.T == ir.Fixed && misses(step, layout.Len) {
			return true
		}
		layout = layout.Part(step)
	}
	return e.Array.Local() && misses(e.Index[0], e.Array.Len)
}

func (p *propagator) branch(s *ir.If) []ir.Stmt {
	cond := p.value(s.Cond)
	if c, ok := cond.(*ir.Const); ok && c.Bits != 0 {
		return p.list(s.Then)
	} else if ok {
		return p.list(s.Else)
	}
	out := &ir.If{Site: s.Site, Cond: cond}
	then, otherwise := p.try(func() { out.Then = p.list(s.Then) }), p.try(func() { out.Else = p.list(s.Else) })
	switch {
	case terminates(out.Then):
		p.apply(otherwise)
	case terminates(out.Else):
		p.apply(then)
	default:
		p.merge(then, otherwise)
	}
	return []ir.Stmt{out}
}

func (p *propagator) loop(s ir.Stmt) ir.Stmt {
	var from ir.Expr
	if count, ok := s.(*ir.Count); ok {
		from = p.value(count.From)
	}
	p.forget(ir.Assigned([]ir.Stmt{s}))
	p.try(func() { s = ir.MapLists(ir.MapOperands(s, p.value), p.list) })
	if count, ok := s.(*ir.Count); ok {
		count.From = from
	}
	return s
}

// limits bounds one unrolled loop. The zero value allows none.
type limits struct{ rounds, statements int }

var (
	shortLoop    = limits{16, 400}
	clearingLoop = limits{MaxScalarized, 400}
	// indexingLoop allows the 27 directions of a lattice, with 100 statements for each.
	indexingLoop = limits{32, 3200}
)

// maxUnrolled bounds the time that nested loops take, each of which may be
// tried again in every round of the next.
const maxUnrolled = 20000

// unroll writes a loop out, if every round decides by constants whether another follows.
func (p *propagator) unroll(s ir.Stmt) (out []ir.Stmt, ok bool) {
	limit := p.limits(s)
	if limit.rounds == 0 {
		return nil, false
	}
	changes := p.try(func() { out, ok = p.rounds(s, limit) })
	// Copies of a loop only take longer to compile.
	ok = ok && (limit != shortLoop || !ir.Has(out, ir.IsLoop) || ir.Has(out, ir.IsItems) || ir.Locals(out) != nil)
	if ok {
		p.apply(changes)
	}
	return out, ok
}

func (p *propagator) rounds(s ir.Stmt, limit limits) (out []ir.Stmt, ok bool) {
	end := p.names.NewLabel()
	var round []ir.Stmt
	switch s := s.(type) {
	case *ir.Loop:
		round = s.Body
	case *ir.Count:
		out = p.stmt(&ir.Assign{Var: s.Var, Value: s.From})
		if _, decided := p.value(s.Test()).(*ir.Const); !decided {
			return nil, false
		}
		round = slices.Concat([]ir.Stmt{ir.When(ir.Not(s.Test()), &ir.Exit{Label: end})}, s.Body, []ir.Stmt{&ir.Assign{Var: s.Var, Value: s.Next()}})
	}
	for range limit.rounds + 1 {
		code := p.list(p.names.Relabel(round))
		out, p.budget = append(out, code...), p.budget-ir.Size(code)
		if terminates(code) && exits(out[:len(out)-1], end) || p.budget < 0 || ir.Size(out) > limit.statements {
			break
		}
		if !terminates(code) {
			if len(ir.Escapes(code)) > 0 {
				break // it may end at any round
			}
			continue
		}
		if exit, isExit := out[len(out)-1].(*ir.Exit); isExit && exit.Label == end {
			return out[:len(out)-1], true
		}
		return out, !exits(out, end)
	}
	return nil, false
}

// limits returns how far a loop is worth unrolling.
func (p *propagator) limits(s ir.Stmt) limits {
	count, counts := s.(*ir.Count)
	whole := []ir.Stmt{s}
	switch {
	case counts && count.Role == ir.Clearing && !ir.Locals(whole)[0].Shared:
		return clearingLoop
	case counts && (count.Role != ir.Plain || ir.Has(whole, ir.IsItems)):
	case ir.Has(whole, ir.IsItems):
		return shortLoop // such as the halving of a tree, which inference cannot follow
	case counts && p.indexes(count):
		return indexingLoop
	case p.how == Short || ir.Touches(whole, func(e *ir.Element, _ bool) bool { return isSmall(e.Array) }):
		return shortLoop
	}
	return limits{}
}

// isSmall reports whether an array may become variables.
func isSmall(array *ir.Param) bool {
	return array.Local() && !array.Shared && array.Table == nil && array.Len <= MaxScalarized
}

// indexes reports whether a loop has few rounds, and unrolling it would make a constant
// of an index into a table or a small array. It is a guess, which ignores branches.
func (p *propagator) indexes(loop *ir.Count) (found bool) {
	// A loop that is too long should not spend the budget of the others.
	if span, ok := p.value(ir.Apply(loop.Limit, token.SUB, loop.From)).(*ir.Const); !ok ||
		ir.Equal(loop.Step, ir.IntConst(1)) && int64(span.Bits) > int64(indexingLoop.rounds) {
		return false
	}
	counted, fixed := ir.VarSet{loop.Var: true}, ir.VarSet{loop.Var: true}
	isFixed := func(v *ir.Var) bool {
		if is, assigned := fixed[v]; assigned {
			return is
		}
		_, is := p.lookup(v, nil).(*ir.Const)
		return is
	}
	ir.Walk(loop.Body, func(s ir.Stmt) {
		e, _ := ir.Touched(s)
		if e != nil && (e.Array.Table != nil || isSmall(e.Array)) {
			found = found || counted.In(e.Index[0]) && readsOnly(&ir.Load{Element: *e}, isFixed)
		}
		fixed[ir.Target(s)], counted[ir.Target(s)] = readsOnly(s, isFixed) && (e == nil || e.Array.Table != nil), counted.ReadBy(s)
	})
	return found
}
