package opt

import (
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// hoister moves out of loops what is the same in each round.
type hoister struct {
	*ir.Names
	confined ir.VarSet
	overlap  bool
}

// hoist also keeps in a variable an element that each round assigns, as y[i] += … does.
func (h hoister) hoist(loop *ir.Count) []ir.Stmt {
	changing := ir.Assigned([]ir.Stmt{loop})
	var before, after, body []ir.Stmt
	rest := loop.Body
	// A later statement may rely on a check, or on an exit that was not taken.
	for ; len(rest) > 0 && len(ir.Escapes(rest[:1])) == 0; rest = rest[1:] {
		s := rest[0]
		_, assigns := s.(*ir.Assign)
		load, loads := s.(*ir.Load)
		if _, checks := s.(*ir.Check); checks && !changing.ReadBy(s) && !ir.Contains[*ir.Check](body) {
			before = append(before, s)
		} else if ir.Has(rest[:1], func(s ir.Stmt) bool { return isInvariantCheck(s, changing) }) {
			break
		} else if (assigns || loads && !h.writes(loop.Body, load.Array)) && h.confined[ir.Target(s)] && !changing.ReadBy(s) && !ir.Contains[*ir.Check](body) {
			before = append(before, s)
			delete(changing, ir.Target(s))
		} else {
			body = append(body, s)
		}
	}
	certain := len(body)
	body = append(body, rest...)
	for _, step := range []func(*ir.Count, []ir.Stmt, ir.VarSet) (before, body []ir.Stmt){h.bounded, h.remembered} {
		if len(rest) == 0 {
			moved, kept := step(loop, body, changing)
			before, body, certain = append(before, moved...), kept, len(kept)
		}
	}
	for i := 0; i < certain && len(ir.Escapes(body)) == 0 && !h.overlap; i++ {
		store, ok := body[i].(*ir.Store)
		if !ok || slices.ContainsFunc(store.Operands(), changing.In) || ir.Touches(body, func(e *ir.Element, _ bool) bool { return mayMeet(*e, store.Element) && !e.Same(store.Element) }) ||
			ir.Has(body, func(s ir.Stmt) bool { u, ok := s.(*ir.Update); return ok && u.Array == store.Array }) {
			continue
		}
		v := h.NewVar(store.Array.Name, store.Value.Type())
		load := []ir.Stmt{&ir.Load{Var: v, Element: store.Element}}
		if ir.Contains[*ir.Check](body) { // which may be what shows that the element exists
			if store.Array.Local() || len(store.Path) > 0 {
				continue
			}
			load = []ir.Stmt{&ir.Assign{Var: v, Value: &ir.Const{T: v.T}}, ir.When(store.Exists(), load...)}
		}
		if body = inVariable(body, store.Element, v); ir.Exposed(body)[v] {
			before = append(before, load...)
		}
		after, changing[v] = append(after, &ir.Store{Element: store.Element, Value: v}), true
	}
	if len(before)+len(after) == 0 || len(after) == 0 && !ir.Contains[*ir.Load](before) && !ir.Contains[*ir.Check](before) {
		return []ir.Stmt{loop} // compilers do the rest
	}
	lighter := *loop
	lighter.Body = body
	code := slices.Concat(before, []ir.Stmt{&lighter}, after)
	if loop.Trips.Min == 0 {
		return []ir.Stmt{ir.When(ir.Apply(loop.From, loop.Op, loop.Limit), code...)}
	}
	return code
}

func isInvariantCheck(s ir.Stmt, changing ir.VarSet) bool {
	_, checks := s.(*ir.Check)
	return checks && !changing.ReadBy(s)
}

// writes reports whether a list may write an array's memory.
func (h hoister) writes(list []ir.Stmt, array *ir.Param) bool {
	return ir.Touches(list, func(e *ir.Element, writes bool) bool {
		return writes && (e.Array == array || h.overlap && !array.Local() && !e.Array.Local())
	})
}

// mayMeet is false of two elements that are in different arrays, or differ in a constant.
func mayMeet(a, b ir.Element) bool {
	these, those := a.Operands(), b.Operands()
	for i := range min(len(these), len(those)) {
		x, _ := these[i].(*ir.Const)
		if y, _ := those[i].(*ir.Const); x != nil && y != nil && *x != *y {
			return false
		}
	}
	return a.Array == b.Array
}

func inVariable(list []ir.Stmt, element ir.Element, v *ir.Var) []ir.Stmt {
	return ir.Rewrite(list, func(s ir.Stmt) []ir.Stmt {
		if load, ok := s.(*ir.Load); ok && load.Same(element) {
			s = &ir.Assign{Var: load.Var, Value: v}
		} else if store, ok := s.(*ir.Store); ok && store.Same(element) {
			s = &ir.Assign{Var: v, Value: store.Value}
		}
		return []ir.Stmt{s}
	})
}

// counted turns loops such as "for k := start[i]; k < start[i+1]; k++" into counted ones,
// where the body cannot change what the condition loads.
func (h hoister) counted(list []ir.Stmt) (out []ir.Stmt) {
	for _, s := range list {
		s = ir.MapLists(s, h.counted)
		if block, ok := s.(*ir.Block); ok && len(block.Body) >= 2 {
			last := len(block.Body) - 1
			if code := h.asCounted(block.Body[last-1], block.Body[last], block.Label); code != nil {
				s = &ir.Block{Label: block.Label, Body: slices.Concat(block.Body[:last-1], code)}
			}
		}
		out = append(out, s)
	}
	return out
}

func (h hoister) asCounted(init, s ir.Stmt, end ir.Label) []ir.Stmt {
	start, _ := init.(*ir.Assign)
	loop, _ := s.(*ir.Loop)
	if start == nil || loop == nil || !start.Var.T.IsInteger() {
		return nil
	}
	v, at := start.Var, slices.IndexFunc(loop.Body, func(s ir.Stmt) bool { return ir.Lists(s) != nil })
	if at < 0 || at == len(loop.Body)-1 {
		return nil
	}
	before, body := loop.Body[:at], loop.Body[at+1:len(loop.Body)-1]
	branch, _ := loop.Body[at].(*ir.If)
	advance, _ := loop.Body[len(loop.Body)-1].(*ir.Assign)
	if branch == nil || len(branch.Then) > 0 || len(branch.Else) != 1 || !slices.Equal(ir.Escapes(branch.Else), []ir.Label{end}) || !terminates(branch.Else) || ir.Size(branch.Else) != 1 ||
		advance == nil || advance.Var != v || !ir.Equal(advance.Value, ir.Apply(v, token.ADD, &ir.Const{T: v.T, Bits: 1})) {
		return nil
	}
	test, _ := branch.Cond.(*ir.Binary)
	changed, exposed := ir.Assigned(body), ir.Exposed(before)
	if test == nil || test.X != ir.Expr(v) || test.Op != token.LSS && test.Op != token.LEQ || changed[v] || ir.Assigned(before).In(start.Value) {
		return nil
	}
	if changed[v] = true; changed.In(test.Y) || slices.ContainsFunc(before, func(s ir.Stmt) bool {
		e, writes := ir.Touched(s)
		_, updates := s.(*ir.Update)
		return changed.ReadBy(s) || changed[ir.Target(s)] || exposed[ir.Target(s)] || writes || updates || e != nil && h.writes(body, e.Array)
	}) {
		return nil
	}
	return append(slices.Clone(before), &ir.Count{Var: v, Op: test.Op, From: start.Value, Limit: test.Y, Step: &ir.Const{T: v.T, Bits: 1}, Body: body})
}

// bounded replaces the checks of indices that count along with a loop by checks of their
// ends, which go before it. A work-item that would fail one fails either way.
func (h hoister) bounded(loop *ir.Count, body []ir.Stmt, changing ir.VarSet) (before, kept []ir.Stmt) {
	if len(ir.Escapes(body)) > 0 || ir.Contains[*ir.Loop](body) || !ir.Equal(loop.Step, ir.IntConst(1)) || loop.Op != token.LSS {
		return nil, body
	}
	for _, s := range body {
		check, ok := s.(*ir.Check)
		if !ok || check.Want != ir.InRange || changing.In(check.Limit) || changing.In(cancel(ir.Apply(check.Value, token.SUB, loop.Var))) || MayTrap(check.Value) {
			kept = append(kept, s)
			continue
		}
		first, last := *check, *check
		first.Value = ir.Replace(check.Value, map[*ir.Var]ir.Expr{loop.Var: loop.From})
		further := ir.As(ir.Uint, ir.Apply(ir.Apply(loop.Limit, token.SUB, loop.From), token.SUB, ir.IntConst(1)))
		remaining := ir.As(ir.Uint, ir.Apply(check.Limit, token.SUB, first.Value))
		last.Value = ir.Apply(first.Value, token.ADD, ir.As(ir.Int, ir.Minimum.Combine(further, remaining)))
		before = append(before, &first, &last)
	}
	return before, kept
}

// remembered keeps in a variable the element that a search has found so far, as in
// "if x[k] < x[best] { best = k }", where each round would load it again.
func (h hoister) remembered(loop *ir.Count, body []ir.Stmt, changing ir.VarSet) (before, _ []ir.Stmt) {
	for at, s := range body {
		load, ok := s.(*ir.Load)
		if ir.Lists(s) != nil {
			break
		} else if !ok || h.writes(body, load.Array) {
			continue
		}
		read := slices.DeleteFunc(ir.Read(body[at:at+1]).Sorted(), func(v *ir.Var) bool { return !changing[v] })
		if len(read) != 1 || read[0] == loop.Var || h.confined[read[0]] {
			continue
		}
		best, held := read[0], h.NewVar(load.Array.Name, load.Var.T)
		current, _ := ir.Touched(ir.Substitute(body[at:at+1], map[*ir.Var]ir.Expr{best: loop.Var})[0])
		plain := body[:max(0, slices.IndexFunc(body, func(s ir.Stmt) bool { return ir.Lists(s) != nil }))]
		source := slices.IndexFunc(plain, func(s ir.Stmt) bool { other, ok := s.(*ir.Load); return ok && other.Same(*current) })
		isOwnCheck := func(s ir.Stmt) bool {
			c, ok := s.(*ir.Check)
			return ok && c.Value == ir.Expr(best) && c.Want == ir.InRange && c.Of != nil && c.Of.Array == load.Array && ir.Equal(load.Index[c.Of.Dim], best)
		}
		if source < 0 || ir.Assigned(plain)[best] || slices.ContainsFunc(body[:at], func(s ir.Stmt) bool { _, checks := s.(*ir.Check); return checks && !isOwnCheck(s) }) ||
			ir.Has(body, func(s ir.Stmt) bool {
				assign, ok := s.(*ir.Assign)
				return ir.Target(s) == best && (!ok || assign.Value != ir.Expr(loop.Var))
			}) {
			continue
		}
		before = append(slices.DeleteFunc(slices.Clone(body[:at]), func(s ir.Stmt) bool { return !isOwnCheck(s) }), &ir.Load{Var: held, Element: load.Element})
		rest := slices.Concat(slices.DeleteFunc(slices.Clone(body[:at]), isOwnCheck), []ir.Stmt{&ir.Assign{Var: load.Var, Value: held}}, body[at+1:])
		changing[held] = true
		return before, ir.Rewrite(rest, func(s ir.Stmt) []ir.Stmt {
			if ir.Target(s) == best {
				return []ir.Stmt{s, &ir.Assign{Var: held, Value: ir.Target(plain[source])}}
			}
			return []ir.Stmt{s}
		})
	}
	return nil, body
}
