package lanes

import (
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

// This file masks the lanes that have left a block, so that they have no effect until its end.

func word(label ir.Label) ir.Expr { return ir.Wrap(ir.Int32, uint64(label)) }

// maskOf returns a word whose bits are all set if a condition holds, and else 0.
// Each comparison gets its own: joined as bools, they made Mandelbrot half again as slow with gcc.
func maskOf(cond ir.Expr) ir.Expr {
	if b, ok := cond.(*ir.Binary); ok && (b.Op == token.LAND || b.Op == token.LOR) {
		return ir.Apply(maskOf(b.X), map[token.Token]token.Token{token.LAND: token.AND, token.LOR: token.OR}[b.Op], maskOf(b.Y))
	}
	return ir.Fold(&ir.Unary{Op: token.SUB, X: ir.As(ir.Int32, cond)})
}

func (p *plan) turn(on bool) ir.Stmt { return &ir.Assign{Var: p.on, Value: maskOf(ir.BoolConst(on))} }

func (p *plan) runs() ir.Expr { return ir.Apply(p.on, token.NEQ, word(0)) }

func (p *plan) presetResume(label ir.Label) {
	p.closeRun()
	p.group, p.preset = append(p.group, blend(p.resume, p.on, word(label))), label
}

// blend assigns where a mask is set. Given a branch, gcc would thread it through the
// next, and then fail to vectorise: Mandelbrot took six times as long.
func blend(v *ir.Var, mask, value ir.Expr) ir.Stmt {
	if v.T == ir.Bool {
		set := ir.Apply(mask, token.NEQ, word(0))
		return &ir.Assign{Var: v, Value: ir.Apply(ir.Apply(set, token.LAND, value), token.LOR, ir.Apply(ir.Not(set), token.LAND, v))}
	}
	if sum, ok := value.(*ir.Binary); ok && v.T.IsInteger() && sum.Op == token.ADD && sum.X == ir.Expr(v) {
		if ir.Equal(sum.Y, &ir.Const{T: v.T, Bits: 1}) {
			return &ir.Assign{Var: v, Value: ir.Apply(v, token.SUB, ir.As(v.T, mask))}
		}
		return &ir.Assign{Var: v, Value: ir.Apply(v, token.ADD, ir.Apply(sum.Y, token.AND, ir.As(v.T, mask)))}
	}
	next, old := ir.BitsOf(value), ir.BitsOf(v)
	mask = ir.As(next.Type(), mask)
	return &ir.Assign{Var: v, Value: ir.FromBits(v.T, ir.Apply(ir.Apply(next, token.AND, mask), token.OR, ir.Apply(old, token.AND_NOT, mask)))}
}

// withoutBranch adds an assignment or a plain exit to the group as arithmetic, if s is one.
func (p *plan) withoutBranch(s ir.Stmt) bool {
	var code []ir.Stmt
	switch s := s.(type) {
	case *ir.Assign:
		if len(p.waiting) == 0 || !isSpeculatable(s) {
			return false
		}
		// A lane that waits may compute what it will never read, which shortens the
		// chain from one round to the next.
		if code = []ir.Stmt{s}; !p.confined[s.Var] && (!p.loopOnly[s.Var] || len(p.waiting) > p.left) {
			code[0] = blend(s.Var, p.on, s.Value)
		}
	case *ir.If:
		cond, both := s.Cond, slices.Concat(s.Then, s.Else)
		if len(both) != 1 || !ir.Is[*ir.Exit](both[0]) || opt.MayTrap(cond) {
			return false
		}
		if len(s.Then) == 1 {
			cond = ir.Not(cond)
		}
		// What resume holds in the lanes that stay matters only if it is preset.
		if label := both[0].(*ir.Exit).Label; p.preset == 0 {
			code = append(code, blend(p.resume, p.on, word(label)))
		} else if label != p.preset {
			code = append(code, blend(p.resume, ir.Apply(p.on, token.AND_NOT, maskOf(cond)), word(label)))
		}
		code = append(code, &ir.Assign{Var: p.on, Value: ir.Apply(p.on, token.AND, maskOf(cond))})
	default:
		return false
	}
	p.closeRun()
	p.group = append(p.group, code...)
	p.await(ir.Escapes([]ir.Stmt{s}))
	return true
}

// closeRun adds the run to the group. A lane that leaves it notes where it will go on.
func (p *plan) closeRun() {
	if len(p.run) == 0 {
		return
	}
	end, outer := p.NewLabel(), ir.Escapes(p.run)
	leave := func(label ir.Label) []ir.Stmt {
		if label == p.preset {
			return []ir.Stmt{p.turn(false), &ir.Exit{Label: end}}
		}
		return []ir.Stmt{&ir.Assign{Var: p.resume, Value: word(label)}, p.turn(false), &ir.Exit{Label: end}}
	}
	var run ir.Stmt = &ir.Block{Label: end, Body: ir.Rewrite(p.run, func(s ir.Stmt) []ir.Stmt {
		if exit, ok := s.(*ir.Exit); ok && slices.Contains(outer, exit.Label) {
			return leave(exit.Label)
		}
		return []ir.Stmt{s}
	})}
	if p.runMasked {
		run = ir.When(p.runs(), run)
	}
	p.group, p.run = append(p.group, run), nil
}
