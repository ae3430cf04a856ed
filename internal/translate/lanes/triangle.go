package lanes

import (
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/infer"
	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

// triangle is a body that does nothing unless the last index is on one side of an edge,
// as in "if j > i { return }". That is a shorter loop, and needs no mask.
type triangle struct {
	// guard compares the index with edge.
	guard *ir.Binary
	edge  ir.Expr
	body  []ir.Stmt
}

var (
	mirrored = map[token.Token]token.Token{token.LSS: token.GTR, token.LEQ: token.GEQ, token.GTR: token.LSS, token.GEQ: token.LEQ}
	negated  = map[token.Token]token.Token{token.LSS: token.GEQ, token.LEQ: token.GTR, token.GTR: token.LEQ, token.GEQ: token.LSS}
)

// triangleOf returns nil if the body is no such thing.
func triangleOf(body []ir.Stmt, index *ir.Var) *triangle {
	if len(body) != 1 {
		return nil
	}
	branch, ok := body[0].(*ir.If)
	if !ok || len(branch.Then) > 0 && len(branch.Else) > 0 {
		return nil
	}
	test, ok := branch.Cond.(*ir.Binary)
	if !ok || mirrored[test.Op] == 0 {
		return nil
	}
	x, op, y := test.X, test.Op, test.Y
	if y == ir.Expr(index) {
		x, op, y = y, mirrored[op], x
	}
	if len(branch.Then) == 0 {
		op = negated[op]
	}
	if x != ir.Expr(index) || (ir.VarSet{index: true}).In(y) || opt.MayTrap(y) {
		return nil
	}
	return &triangle{&ir.Binary{T: ir.Bool, Op: op, X: index, Y: y}, y, slices.Concat(branch.Then, branch.Else)}
}

// isLower reports whether the indices below the edge pass.
func (t *triangle) isLower() bool { return t.guard.Op == token.LSS || t.guard.Op == token.LEQ }

// trim returns the loop over the indices that pass where the edge has some value.
func (t *triangle) trim(loop *ir.Count, edge ir.Expr) *ir.Count {
	trimmed := around(loop)
	switch edge = ir.Minimum.Combine(edge, loop.Limit); t.guard.Op { // so that nothing overflows
	case token.LEQ, token.GTR:
		edge = ir.Apply(edge, token.ADD, ir.IntConst(1))
	}
	if edge = ir.Maximum.Combine(loop.From, ir.Minimum.Combine(edge, loop.Limit)); t.isLower() {
		trimmed.Limit = edge
	} else {
		trimmed.From = edge
	}
	return trimmed
}

// held returns a loop whose bounds are variables, and the code that sets them.
func (n *nest) held(loop *ir.Count) (*ir.Count, []ir.Stmt) {
	own, from, limit := around(loop), n.NewVar("from", ir.Int), n.NewVar("to", ir.Int)
	own.From, own.Limit = from, limit
	return own, []ir.Stmt{&ir.Assign{Var: from, Value: loop.From}, &ir.Assign{Var: limit, Value: loop.Limit}}
}

// speculated returns the body of a triangle whose edge is the diagonal, with the guard moved
// past its loops; or nil. A block of work-items can then run those without masks, if each of
// its rows and columns has an item that passes: the loops load only what such an item would.
func (t *triangle) speculated(row, column *ir.Var) []ir.Stmt {
	down, across := slopesOf(t.body, row).dependent, slopesOf(t.body, column).dependent
	end := slices.IndexFunc(t.body, func(s ir.Stmt) bool {
		return ir.Has([]ir.Stmt{s}, func(s ir.Stmt) bool {
			switch s.(type) {
			case *ir.Assign:
				return !isSpeculatable(s)
			case *ir.Load:
				return down.ReadBy(s) && across.ReadBy(s)
			case *ir.Count, *ir.If:
				return down.ReadBy(s) || across.ReadBy(s)
			}
			return true
		})
	})
	if t.edge != ir.Expr(row) || end < 0 || ir.Has(t.body[end:], ir.IsLoop) {
		return nil
	}
	return append(slices.Clone(t.body[:end]), ir.When(t.guard, t.body[end:]...))
}

// rowsOf returns the loop over the rows in which some of the columns from first to last pass.
func (t *triangle) rowsOf(rows *ir.Count, first, last ir.Expr) *ir.Count {
	turned := triangle{guard: &ir.Binary{Op: mirrored[t.guard.Op]}}
	if t.isLower() {
		return turned.trim(rows, first)
	}
	return turned.trim(rows, last)
}

// columnsOf returns the loop over the columns that pass in some row.
func (t *triangle) columnsOf(columns, rows *ir.Count) *ir.Count {
	if t.isLower() {
		return t.trim(columns, ir.Apply(rows.Limit, token.SUB, ir.IntConst(1)))
	}
	return t.trim(columns, rows.From)
}

// inStep splits each loop whose ends move along with the lane, as in "for k := j; k < n; k++".
// So many lanes run the rounds that they all have without masks, and those before and after with.
func (v *vectoriser) inStep(body []ir.Stmt, lanes int) []ir.Stmt {
	across, confined, ranges := slopesOf(body, v.loop.Var), ir.Confined(body), infer.RangesOf(body, v.Limit)
	// ends returns the least and the greatest value in any lane.
	ends := func(e ir.Expr) (least, greatest ir.Expr) {
		first := ir.Replace(e, map[*ir.Var]ir.Expr{v.loop.Var: v.base})
		last := ir.Apply(first, token.ADD, ir.IntConst(int(across.expr(e))*(lanes-1)))
		if across.expr(e) < 0 {
			return last, first
		}
		return first, last
	}
	isLinear := func(e ir.Expr) bool {
		_, _, bounded := ranges.Of(e)
		return bounded && across.expr(e).adjacent() && !across.dependent.In(ir.Replace(e, map[*ir.Var]ir.Expr{v.loop.Var: v.base}))
	}
	changed := false
	body = ir.Rewrite(body, func(s ir.Stmt) (out []ir.Stmt) {
		loop, ok := s.(*ir.Count)
		if !ok || !isSimple(loop) || !confined[loop.Var] || !across.dependent.ReadBy(s) || !isLinear(loop.From) || !isLinear(loop.Limit) ||
			typicalTrips(loop) < 2*shortTrips || v.isOrdered(loop.Body) || ir.Assigned(loop.Body).In(loop.From) {
			return []ir.Stmt{s}
		}
		changed = true
		part := func(from, limit, cond ir.Expr, trips int) {
			own, bounds := v.held(&ir.Count{Var: loop.Var, Op: token.LSS, From: from, Limit: limit, Step: loop.Step, Trips: ir.Trips{Max: loop.Trips.Max, Typical: trips}})
			if own.Body = v.Relabel(loop.Body); cond != nil {
				own.Body = []ir.Stmt{ir.When(cond, own.Body...)}
			}
			out = append(append(out, bounds...), own)
		}
		firstStart, lastStart := ends(loop.From)
		firstEnd, lastEnd := ends(loop.Limit)
		if across.expr(loop.From) != 0 {
			part(firstStart, lastStart, ir.Apply(ir.Apply(loop.Var, token.GEQ, loop.From), token.LAND, loop.Test()), lanes)
		}
		if part(lastStart, firstEnd, nil, typicalTrips(loop)); across.expr(loop.Limit) != 0 {
			part(ir.Maximum.Combine(lastStart, firstEnd), lastEnd, loop.Test(), lanes)
		}
		return out
	})
	if !changed {
		return body
	}
	return v.Separate(body)
}
