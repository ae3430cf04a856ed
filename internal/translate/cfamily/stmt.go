package cfamily

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// scope writes a list after the declarations of its variables, so that no goto
// jumps past one. A loop over lanes declares its own.
func (p *printer) scope(list []ir.Stmt, outer ...*ir.Var) {
	vars := ir.Assigned(ir.Rewrite(list, func(s ir.Stmt) []ir.Stmt {
		if ir.HasRole(s, ir.Lanes) {
			return nil
		}
		return []ir.Stmt{s}
	}))
	for _, v := range outer {
		delete(vars, v)
	}
	vars.Declare(typeName, func(t, idents string) { p.line("%s %s;", t, idents) })
	p.stmts(list)
}

func (p *printer) stmts(list []ir.Stmt) {
	for _, s := range list {
		p.stmt(s)
	}
}

func (p *printer) stmt(s ir.Stmt) {
	switch s := s.(type) {
	case *ir.Assign:
		p.line("%s = %s;", s.Var.Ident(), p.bare(s.Value))
	case *ir.Load:
		p.line("%s = %s;", s.Var.Ident(), p.element(s.Element))
	case *ir.Store:
		p.line("%s = %s;", p.element(s.Element), p.bare(s.Value))
	case *ir.Update:
		p.update(s)
	case *ir.Check:
		p.line("if (%s) { %s %s }", p.bare(s.Fails()), p.fault(s.Fault()), p.onStop)
	case *ir.Fault:
		p.line("%s", p.fault(s))
	case *ir.Barrier:
		p.line("%s;", map[bool]string{false: p.barrier, true: p.globalBarrier}[s.Global])
	case *ir.If:
		p.branch(s)
	case *ir.Count:
		p.count(s)
	case *ir.Loop:
		p.line("for (;;) {")
		p.stmts(s.Body)
		p.line("}")
	case *ir.Block:
		if p.stmts(s.Body); slices.Contains(ir.Escapes(s.Body), s.Label) {
			p.line("end_%d:;", s.Label)
		}
	case *ir.Exit:
		if s.Label == ir.Stop {
			p.line("%s", p.onStop)
		} else {
			p.line("goto end_%d;", s.Label)
		}
	}
}

func (p *printer) branch(s *ir.If) {
	cond, then, otherwise := s.Cond, s.Then, s.Else
	if len(then) == 0 {
		cond, then, otherwise = ir.Not(cond), otherwise, nil
	}
	p.line("if (%s) {", p.bare(cond))
	p.stmts(then)
	if len(otherwise) > 0 {
		p.line("} else {")
		p.stmts(otherwise)
	}
	p.line("}")
}

func (p *printer) count(s *ir.Count) {
	defer p.enterLoop(s)()
	v := s.Var.Ident()
	head := fmt.Sprintf("%s = %s; %[1]s %[3]s %s; ", v, p.bare(s.From), s.Op, p.expr(s.Limit))
	if ir.Equal(s.Step, &ir.Const{T: s.Var.T, Bits: 1}) && s.Strict() { // it cannot overflow
		head += v + s.Advance().String() + s.Advance().String()
	} else {
		head += v + " = " + p.bare(s.Next())
	}
	if p.differences(s, head) {
		return
	}
	switch s.Role {
	case ir.Lanes:
		p.lanes(s)
		return
	case ir.Overlapping:
		p.overlapping(s)
		return
	case ir.Transposing:
		p.transpose(s)
		return
	case ir.InTurn:
		p.line("IN_TURN")
	}
	if p.facts.Unroll > 1 && isInnermost(s) {
		p.line("%s %d", p.unroll, p.facts.Unroll)
	}
	p.line("for (%s) {", head)
	if s.Role == ir.Plain && slices.ContainsFunc(s.Body, hasFixedLanes) {
		p.line("NO_JAM")
	}
	p.stmts(s.Body)
	p.line("}")
}

// isInnermost reports whether s is a counted loop of the kernel's own, with no other in it.
func isInnermost(s ir.Stmt) bool {
	loop, ok := s.(*ir.Count)
	return ok && loop.Role == ir.Plain && len(ir.Escapes(loop.Body)) == 0 && !ir.Contains[*ir.Barrier](loop.Body) && !ir.Has(loop.Body, func(s ir.Stmt) bool {
		inner, counts := s.(*ir.Count)
		return ir.IsLoop(s) && (!counts || inner.Role != ir.Lanes)
	})
}

// element leaves an accelerator's offset in the index: added to the pointer, a negative one
// would point outside the buffer.
func (p *printer) element(e ir.Element) string {
	if e.Array.Local() {
		return fmt.Sprintf("%s[%s]", e.Array.Ident(), p.bare(e.Index[0]))
	}
	text := offset(e.Array)
	if e.Array.Ident() != p.kernel.Params[e.Array.Position].Ident() { // its residuals, which are packed
		return fmt.Sprintf("%s[%s + %s]", e.Array.Ident(), text, p.expr(e.Index[0]))
	}
	for d, index := range e.Index {
		text += " + " + p.expr(index)
		if known := p.sizes.of(e.Array).RowStride; known > 0 && d == e.Array.Rank-2 {
			text += fmt.Sprint(" * ", known)
		} else if d < e.Array.Rank-1 || p.facts.Params[e.Array.Position].Strided {
			text += " * " + stride(e.Array, d)
		}
	}
	if p.entry == "" {
		text = strings.TrimPrefix(text, offset(e.Array)+" + ")
	} else if p.facts.Params[e.Array.Position].Columns {
		return p.inColumn(e, text)
	}
	return fmt.Sprintf("%s[%s]%s", e.Array.Ident(), text, e.Selectors(p.bare))
}

func (p *printer) fault(f *ir.Fault) string {
	words := []string{"fault"}
	for _, word := range f.Record {
		words = append(words, p.bare(word))
	}
	return fmt.Sprintf("%s(%s);", p.function("stop", ir.Int), strings.Join(words, ", "))
}
