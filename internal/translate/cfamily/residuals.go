package cfamily

import (
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// This file keeps long float32 sums accurate on accelerators. Each number of such an array has a
// residual, which collects what its additions lose and gives that back once it amounts to a few
// ulp. So a launch needs no second pass, and no float64 in OpenCL.

// compensate rewrites the terms of the long float32 sums in the body.
func (a *accelerated) compensate(atomic func(*ir.Param) bool) {
	a.residuals = make([]*ir.Param, len(a.kernel.Params))
	a.body = ir.Rewrite(a.body, func(s ir.Stmt) []ir.Stmt {
		u, ok := s.(*ir.Update)
		if !ok || a.facts.summation(u.Array) == Plain || !u.AddsFloat32() {
			return []ir.Stmt{s}
		}
		if atomic(u.Array) {
			return a.addAtomically(u, a.residualOf(u.Element))
		}
		residual, sum, lost := a.residualOf(u.Element), a.NewVar("sum", ir.Float32), a.NewVar("lost", ir.Float32)
		held := a.NewVar("residual", a.residual)
		return slices.Concat(
			[]ir.Stmt{&ir.Load{Var: sum, Element: u.Element}, &ir.Load{Var: held, Element: residual}, &ir.Assign{Var: lost, Value: ir.As(ir.Float32, held)}},
			a.AddCompensated(sum, lost, u.Values[0]),
			[]ir.Stmt{&ir.Store{Element: u.Element, Value: sum}, &ir.Store{Element: residual, Value: ir.As(a.residual, lost)}})
	})
}

// residualOf returns the residual of a number, in an array that is laid out as devices.Param.Residuals says.
func (a *accelerated) residualOf(e ir.Element) ir.Element {
	array := e.Array
	if a.residuals[array.Position] == nil {
		a.residuals[array.Position] = &ir.Param{Var: a.NewVar("residuals", a.residual), Position: array.Position, Rank: 1, Elem: ir.Scalar(a.residual), Read: true, Written: true}
	}
	var at ir.Expr = ir.IntConst(0)
	advance := func(count, by ir.Expr) { at = ir.Apply(at, token.ADD, ir.Apply(count, token.MUL, by)) }
	for d, index := range e.Index {
		at = ir.Apply(ir.Apply(at, token.MUL, &ir.Len{Array: array, Dim: d}), token.ADD, index)
	}
	at = ir.Apply(at, token.MUL, ir.IntConst(array.Elem.Size/4))
	layout := array.Elem
	for _, step := range e.Path {
		if layout.T == ir.Fixed {
			advance(step, ir.IntConst(layout.Elem.Size/4))
		} else {
			advance(ir.IntConst(layout.Fields[step.(*ir.Const).Bits].Offset/4), ir.IntConst(1))
		}
		layout = layout.Part(step)
	}
	return a.residuals[array.Position].At(at)
}

// addAtomically finds the error of an addition from the old value, by Knuth's method. Most additions
// lose less than 2^-18 of their term, and need no second atomic operation.
func (a *accelerated) addAtomically(u *ir.Update, residual ir.Element) []ir.Stmt {
	term, old, sum, kept, lost := a.NewVar("term", ir.Float32), a.NewVar("old", ir.Float32), a.NewVar("sum", ir.Float32), a.NewVar("kept", ir.Float32), a.NewVar("lost", ir.Float32)
	held, done := a.NewVar("residual", a.residual), a.NewLabel()
	plus := func(x, y ir.Expr) ir.Expr { return ir.Apply(x, token.ADD, y) }
	minus := func(x, y ir.Expr) ir.Expr { return ir.Apply(x, token.SUB, y) }
	// A NaN ends the loop too.
	unlessAbove := func(x ir.Expr, share float64, of ir.Expr) ir.Stmt {
		above := ir.Apply(ir.Magnitude(x), token.GTR, ir.Apply(ir.Magnitude(of), token.MUL, ir.FloatConst(ir.Float32, share)))
		return ir.When(ir.Not(above), &ir.Exit{Label: done})
	}
	return []ir.Stmt{&ir.Assign{Var: term, Value: u.Values[0]}, &ir.Block{Label: done, Body: []ir.Stmt{&ir.Loop{Body: []ir.Stmt{
		&ir.Update{Element: u.Element, Op: ir.Add, Values: []ir.Expr{term}, Old: old},
		&ir.Assign{Var: sum, Value: plus(old, term)},
		&ir.Assign{Var: kept, Value: minus(sum, old)},
		&ir.Assign{Var: lost, Value: plus(minus(old, minus(sum, kept)), minus(term, kept))},
		unlessAbove(lost, 0x1p-18, term),
		&ir.Update{Element: residual, Op: ir.Add, Values: []ir.Expr{ir.As(a.residual, lost)}, Old: held},
		unlessAbove(plus(ir.As(ir.Float32, held), lost), 0x1p-22, sum),
		&ir.Update{Element: residual, Op: ir.Swap, Values: []ir.Expr{&ir.Const{T: a.residual}}, Old: held},
		&ir.Assign{Var: term, Value: ir.As(ir.Float32, held)},
	}}}}}
}
