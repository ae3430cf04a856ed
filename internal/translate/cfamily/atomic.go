package cfamily

import (
	"fmt"
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// native returns the dialect's call for an update, and the type on which it works.
// A float is moved as its bits.
func (p *printer) native(u *ir.Update) (format string, t ir.Type) {
	if t = u.Layout().T; t.IsFloat() && u.Op >= ir.Swap {
		t = unsignedFor(t)
	}
	if u.Op == ir.Own {
		return "", t
	}
	return p.atomic(u.Op, t, u.Array.Shared), t
}

// minUnflushed is the least float32 term whose sums no flushing of subnormal numbers can change.
const minUnflushed = 0x1p-100

// atomically returns an update of one scalar in a form that the dialect has.
func (p *printer) atomically(u *ir.Update) []ir.Stmt {
	switch format, t := p.native(u); {
	case format == "":
		return p.retry(u)
	case t == ir.Float32 && u.Op == ir.Add: // CUDA's flushes, whatever the compiler is told
		tiny := ir.Apply(ir.Magnitude(u.Values[0]), token.LSS, ir.FloatConst(t, minUnflushed))
		return []ir.Stmt{&ir.If{Site: ir.NoSite, Cond: tiny, Then: p.retry(u), Else: []ir.Stmt{u}}}
	}
	return []ir.Stmt{u}
}

// retry returns an update of one scalar as a loop of CompareSwap.
func (p *printer) retry(u *ir.Update) []ir.Stmt {
	leaf := u.Layout().Leaves()[0]
	element, done := u.Into(leaf.Path...), p.NewLabel()
	old, next, seen := p.NewVar("old", leaf.T), p.NewVar("next", leaf.T), p.NewVar("seen", leaf.T)
	list := []ir.Stmt{
		&ir.Update{Element: element, Op: ir.Get, Old: old},
		&ir.Block{Label: done, Body: []ir.Stmt{&ir.Loop{Body: slices.Concat(
			[]ir.Stmt{&ir.Assign{Var: next, Value: old}},
			p.Combine(u, []*ir.Var{next}),
			[]ir.Stmt{
				ir.When(ir.Same(next, old), &ir.Exit{Label: done}),
				&ir.Update{Element: element, Op: ir.CompareSwap, Values: []ir.Expr{old, next}, Old: seen},
				ir.When(ir.Same(seen, old), &ir.Exit{Label: done}),
				&ir.Assign{Var: old, Value: seen},
			},
		)}}},
	}
	if u.Old != nil {
		list = append(list, &ir.Assign{Var: u.Old, Value: old})
	}
	return list
}

// lowerUpdates leaves only the updates that must be atomic, logged or guarded, in forms that the dialect has.
func (p *printer) lowerUpdates(list []ir.Stmt, atomic func(*ir.Param) bool) []ir.Stmt {
	return p.aloneOrLogged(ir.Rewrite(list, func(s ir.Stmt) []ir.Stmt {
		switch u, ok := s.(*ir.Update); {
		case !ok || p.logged(u) || p.entry == "" && p.facts.guarded(u):
			return []ir.Stmt{s}
		case atomic(u.Array):
			return p.atomically(u)
		default:
			return p.Expand(u)
		}
	}))
}

func (p *printer) update(u *ir.Update) {
	if p.logged(u) {
		p.log(u)
		return
	}
	if p.entry == "" && p.facts.guarded(u) {
		p.line("go_add(fault, quota, &%s, %s);", p.element(u.Element), p.bare(u.Values[0]))
		return
	}
	format, t := p.native(u)
	own := u.Layout().T
	args := []any{"&" + p.element(u.Element)}
	for _, v := range u.Values {
		if text := p.expr(v); t == own {
			args = append(args, text)
		} else {
			args = append(args, fmt.Sprintf("%s(%s)", p.function("to_bits", own), text))
		}
	}
	switch call := fmt.Sprintf(format, args...); {
	case u.Old == nil:
		p.line("%s;", call)
	case t == own:
		p.line("%s = %s;", u.Old.Ident(), call)
	default:
		p.line("%s = %s(%s);", u.Old.Ident(), p.function("from_bits", own), call)
	}
}
