package cfamily

import (
	"fmt"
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

// retry returns an update of one scalar as a loop of CompareSwap, if the dialect
// has no call for it.
func (p *printer) retry(u *ir.Update) []ir.Stmt {
	if format, _ := p.native(u); format != "" {
		return []ir.Stmt{u}
	}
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

// settleUpdates leaves only the updates that must be atomic or logged, in forms that the dialect has.
func (p *printer) settleUpdates(list []ir.Stmt, atomic func(*ir.Param) bool) []ir.Stmt {
	return p.aloneOrLogged(ir.Rewrite(list, func(s ir.Stmt) []ir.Stmt {
		switch u, ok := s.(*ir.Update); {
		case !ok || p.logged(u):
			return []ir.Stmt{s}
		case atomic(u.Array):
			return p.retry(u)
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
