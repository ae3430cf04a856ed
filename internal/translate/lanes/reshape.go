package lanes

import (
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/infer"
	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

// This file moves loops between the range and the work-item, so that a kernel is as
// fast however its author divided the two.

// maxFoldedRow is the length up to which a row is better unrolled than given the lanes.
const maxFoldedRow = 7

// Range is Vectorise for the loops over a kernel's range, and a body in any form.
func Range(names *ir.Names, loops []*ir.Count, body []ir.Stmt, o Options) ([]ir.Stmt, Verdict) {
	last := loops[len(loops)-1]
	_, fixed := last.Limit.(*ir.Const)
	if fixed && len(loops) > 1 && !o.InOrder && collapses(loops, body, o) {
		// The first row runs on through all the others.
		rows := loops[len(loops)-2]
		body = ir.Substitute(body, map[*ir.Var]ir.Expr{rows.Var: rows.From})
		all := ir.Range(last.Var, ir.Apply(ir.Apply(rows.Limit, token.SUB, rows.From), token.MUL, last.Limit), ir.InTurn)
		all.Trips.Typical, loops = longTrips, append(slices.Clone(loops[:len(loops)-2]), all)
	} else if fixed && len(loops) > 1 && typicalTrips(last) <= maxFoldedRow {
		counter := names.NewVar(last.Var.Name, ir.Int)
		own := ir.Range(counter, last.Limit, ir.Plain, ir.Substitute(body, map[*ir.Var]ir.Expr{last.Var: counter})...)
		own.From, loops, body = last.From, loops[:len(loops)-1], []ir.Stmt{own}
	} else if o.Shape != Scalar && !o.InOrder && ir.Has(body, ir.IsLoop) && ir.Has(opt.Optimize(names, body, opt.Short), ir.IsLoop) {
		if width := flatWidth(loops, body); width != nil {
			return unflatten(names, last, body, width, o)
		}
		if own, inner := ownLoop(names.Separate(body), loops, o.Overlap); own != nil {
			o.Limit = limitOf(o.Limit, own.Limit, own.Var)
			code, verdict := Range(names, append(slices.Clip(loops), own), inner, o)
			return []ir.Stmt{ir.When(ir.Apply(own.From, token.LSS, own.Limit), code...)}, verdict
		}
	}
	rolled := opt.Canonical(names, body, opt.Needed, o.Limit, o.Overlap)
	if o.Shape == Scalar || !ir.Has(rolled, ir.IsLoop) {
		return Vectorise(names, loops, rolled, rolled, o)
	}
	return Vectorise(names, loops, opt.Canonical(names, body, opt.Short, o.Limit, o.Overlap), rolled, o)
}

// collapses reports whether the last two indices only name elements in whole rows that follow each other.
func collapses(loops []*ir.Count, body []ir.Stmt, o Options) bool {
	rows, columns := loops[len(loops)-2], loops[len(loops)-1]
	indices := ir.VarSet{rows.Var: true, columns.Var: true}
	return ir.Equal(columns.From, ir.IntConst(0)) && !ir.Has(body, func(s ir.Stmt) bool {
		e, _ := ir.Touched(s)
		if store, ok := s.(*ir.Store); ok && indices.In(store.Value) || !indices.ReadBy(s) {
			return indices.ReadBy(s)
		}
		if _, updates := s.(*ir.Update); updates || e == nil || len(e.Index) < 2 {
			return true
		}
		last := len(e.Index) - 1
		return e.Index[last] != ir.Expr(columns.Var) || e.Index[last-1] != ir.Expr(rows.Var) || !ir.Equal(columns.Limit, ir.IntConst(o.RowStride(e.Array))) ||
			slices.ContainsFunc(slices.Concat(e.Index[:last-1], e.Path), indices.In)
	})
}

// limitOf returns a Limit by which some counters go from 0 to an end.
func limitOf(others infer.Limits, end ir.Expr, counters ...*ir.Var) infer.Limits {
	return func(e ir.Expr) (lo, hi int64) {
		if v, ok := e.(*ir.Var); ok && slices.Contains(counters, v) {
			_, hi = others(end)
			return 0, hi
		}
		return others(e)
	}
}

// ownLoop returns the loop that a work-item consists of, and its body, if that has loops
// too and its rounds could as well be work-items.
func ownLoop(body []ir.Stmt, loops []*ir.Count, overlap bool) (own *ir.Count, inner []ir.Stmt) {
	if len(body) == 0 || len(loops) == region.MaxRank {
		return nil, nil
	}
	before, written := body[:len(body)-1], writtenBy(body)
	own, _ = body[len(body)-1].(*ir.Count)
	if own == nil || !countsUp(own) || !ir.Equal(own.From, ir.IntConst(0)) || isInnermost(own) || typicalTrips(own) < shortTrips ||
		len(ir.Escapes(body)) > 0 || ir.Contains[*ir.Update](body) || privateBytes(body) > 0 {
		return nil, nil
	}
	changing, assigned, independent := ir.Assigned(body), ir.Assigned(own.Body), independentArrays(own, overlap)
	for _, loop := range loops {
		changing[loop.Var] = true
	}
	if changing.ReadBy(own) || opt.MayTrap(own.Limit) || ir.Touches(own.Body, func(e *ir.Element, _ bool) bool { return !independent(e.Array) }) ||
		slices.ContainsFunc(ir.Exposed(own.Body).Sorted(), func(v *ir.Var) bool { return assigned[v] }) ||
		slices.ContainsFunc(before, func(s ir.Stmt) bool { // each round will repeat it
			e, _ := ir.Touched(s)
			return ir.Lists(s) != nil || ir.Target(s) == nil || e != nil && (written[e.Array] || overlap)
		}) {
		return nil, nil
	}
	inner, own = slices.Concat(before, own.Body), around(own)
	own.Role = ir.InTurn
	return own, inner
}

// flatWidth returns n for a kernel that divides its only index by n, or else nil.
func flatWidth(loops []*ir.Count, body []ir.Stmt) (width ir.Expr) {
	if len(loops) > 1 {
		return nil
	}
	assigned := ir.Assigned(body)
	ir.WalkExprs(body, func(e ir.Expr) {
		if b, ok := e.(*ir.Binary); ok && width == nil && b.Op == token.QUO && b.X == ir.Expr(loops[0].Var) {
			switch y := b.Y.(type) {
			case *ir.Len:
				width = y
			case *ir.Const:
				width = map[bool]ir.Expr{true: y}[int64(y.Bits) >= shortTrips]
			case *ir.Var:
				width = map[bool]ir.Expr{true: y}[!assigned[y] && y != loops[0].Var]
			}
		}
	})
	return width
}

// unflatten runs a flat range as rows and columns: the end of a row, whole rows, and the start of one.
func unflatten(names *ir.Names, flat *ir.Count, body []ir.Stmt, width ir.Expr, o Options) ([]ir.Stmt, Verdict) {
	row, column := names.NewVar("row", ir.Int), names.NewVar("column", ir.Int)
	grid := ir.RewriteExprs(names.Relabel(body), func(e ir.Expr) ir.Expr {
		if b, ok := e.(*ir.Binary); ok && b.X == ir.Expr(flat.Var) && ir.Equal(b.Y, width) && (b.Op == token.QUO || b.Op == token.REM) {
			return map[token.Token]ir.Expr{token.QUO: row, token.REM: column}[b.Op]
		}
		return e
	})
	grid = ir.Substitute(grid, map[*ir.Var]ir.Expr{flat.Var: ir.Apply(ir.Apply(row, token.MUL, width), token.ADD, column)})
	var set []ir.Stmt
	let := func(value ir.Expr) *ir.Var {
		set = append(set, &ir.Assign{Var: names.NewVar("edge", ir.Int), Value: value})
		return ir.Target(set[len(set)-1])
	}
	first, one := names.NewVar("first", ir.Int), ir.IntConst(1)
	left, top, start := let(ir.Apply(flat.Limit, token.SUB, first)), let(ir.Apply(first, token.QUO, width)), let(ir.Apply(first, token.REM, width))
	height := let(ir.Maximum.Combine(one, ir.Apply(ir.Apply(left, token.QUO, width), token.AND, everyBit(ir.Apply(start, token.EQL, ir.IntConst(0))))))
	length := let(ir.Minimum.Combine(left, ir.Apply(width, token.SUB, start)))
	rows, columns := ir.Range(row, let(ir.Apply(top, token.ADD, height)), ir.InTurn), ir.Range(column, let(ir.Apply(start, token.ADD, length)), ir.InTurn)
	rows.From, rows.Trips.Typical, columns.From, columns.Trips.Typical = top, longTrips, start, longTrips
	pieces := &ir.Count{Var: first, Op: token.LSS, From: flat.From, Limit: flat.Limit, Step: let(ir.Apply(height, token.MUL, length)), Role: ir.Sets}

	scalar := o
	scalar.Shape, o.Limit = Scalar, limitOf(o.Limit, flat.Var, row, column)
	code, verdict := Range(names, []*ir.Count{rows, columns}, grid, o)
	pieces.Body = append(set, code...)
	otherwise, _ := Range(names, []*ir.Count{flat}, body, scalar)
	return []ir.Stmt{&ir.If{Site: ir.NoSite, Cond: ir.Apply(width, token.GEQ, ir.IntConst(shortTrips)), Then: []ir.Stmt{pieces}, Else: otherwise}}, verdict
}
