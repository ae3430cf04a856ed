package lanes

import (
	"go/token"
	"slices"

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
	switch edge = ir.Least.Combine(edge, loop.Limit); t.guard.Op { // so that nothing overflows
	case token.LEQ, token.GTR:
		edge = ir.Apply(edge, token.ADD, ir.IntConst(1))
	}
	if edge = ir.Greatest.Combine(loop.From, ir.Least.Combine(edge, loop.Limit)); t.isLower() {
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
				return !isHarmless(s)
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
