package lanes

import (
	"go/token"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// A segment is a set of lanes that ends where something stops being linear in the counter:
// where an index wraps, is clamped or leaves its array, or where a comparison changes.
// Within it, (j+d)%n is a scalar plus the lane, and i/n or i%n > 0 is the same for all. That
// serves the offsets that are known only at run time, and flat indices of grids.

// segmenter rewrites a body to end its set of lanes early.
type segmenter struct {
	*vectoriser
	slopes
	count    *ir.Var
	confined ir.VarSet
	// linear holds the variables that are replaced by their values in terms of the counter.
	linear map[*ir.Var]ir.Expr
	// positions holds the variables from which indices are computed.
	positions ir.VarSet
	// closed is set once it is too late to drop lanes from the set.
	closed     bool
	isEffect   func(ir.Stmt) bool
	idempotent bool
	// gains is set once a division, a check or a gather has gone from the lanes.
	gains bool
	out   []ir.Stmt
}

// segments returns the loop in segments of up to so many lanes, or nil if that gains nothing.
func (v *vectoriser) segments(lanes int) []ir.Stmt {
	if ir.Has(v.body, func(s ir.Stmt) bool { return ir.IsLoop(s) && typicalTrips(s) > 2*shortTrips }) {
		return nil // each round would end the set elsewhere, and the lanes are better off in registers
	}
	g := &segmenter{
		vectoriser: v, slopes: slopesOf(v.body, v.loop.Var), count: v.NewVar("count", ir.Int), confined: v.confinedIn(v.body),
		linear: map[*ir.Var]ir.Expr{}, isEffect: v.isEffect(v.results()), idempotent: v.isIdempotent(v.body),
	}
	g.positions = ir.Feeding(v.body, func(s ir.Stmt) []ir.Expr {
		if e, _ := ir.Touched(s); e != nil {
			return e.Operands()
		}
		return nil
	})
	body := g.list(v.body)
	if !g.gains {
		return nil
	}
	kept := v.results()
	kept[g.count] = true
	return v.strips(v.narrow(body, kept), lanes, g.count)
}

func (g *segmenter) list(list []ir.Stmt) []ir.Stmt {
	outer := g.out
	g.out = nil
	for _, s := range list {
		g.stmt(s)
	}
	inner := g.out
	g.out = outer
	return inner
}

func (g *segmenter) stmt(s ir.Stmt) {
	whole, v := []ir.Stmt{s}, ir.Target(s)
	commits := len(ir.Escapes(whole)) > 0 || !g.idempotent && ir.Has(whole, g.isEffect)
	if _, block := s.(*ir.Block); block || ir.IsLoop(s) {
		g.closed = g.closed || commits || ir.Contains[*ir.Exit](whole)
	}
	s = ir.MapOperands(s, func(operand ir.Expr) ir.Expr {
		return ir.Map(ir.Replace(operand, g.linear), func(e ir.Expr) ir.Expr { return g.expr(e, ir.IsLoad(s) || g.positions[v]) })
	})
	if check, ok := s.(*ir.Check); ok && !g.closed && check.Want == ir.InRange && g.slopes.expr(check.Value) == 1 && g.slopes.expr(check.Limit) == 0 {
		// The next set starts with the first lane that fails, if any does.
		first := *check
		first.Value, g.gains = g.atBase(check.Value), true
		g.out = append(g.out, &first)
		g.shorten(ir.Apply(check.Limit, token.SUB, first.Value))
		return
	}
	if g.confined[v] && !g.dependent.ReadBy(s) && !g.readsWritten(s) {
		delete(g.dependent, v)
		delete(g.of, v)
	} else if assign, ok := s.(*ir.Assign); ok && g.confined[v] && v.T == ir.Int && g.slopes.expr(assign.Value) != irregular && g.isFixed(assign.Value) {
		g.linear[v] = assign.Value
		return
	}
	// Only what all lanes run may end the set.
	closed := g.closed
	g.closed = closed || g.dependent.ReadBy(s)
	s = ir.MapLists(s, g.list)
	g.out, g.closed = append(g.out, s), closed || commits
}

func (g *segmenter) readsWritten(s ir.Stmt) bool {
	e, _ := ir.Touched(s)
	return e != nil && writtenBy(g.body)[e.Array]
}

// isFixed reports whether e keeps its value from here on.
func (g *segmenter) isFixed(e ir.Expr) bool {
	changing := ir.Assigned(g.body)
	for v := range g.confined {
		delete(changing, v)
	}
	return !changing.In(e)
}

// expr rewrites one node. indexes is set if an index may be computed from it.
func (g *segmenter) expr(e ir.Expr, indexes bool) ir.Expr {
	var x, y ir.Expr
	switch e := e.(type) {
	case *ir.Binary:
		x, y = e.X, e.Y
	case *ir.Call:
		if indexes && (e.Func == ir.Min || e.Func == ir.Max) {
			x, y = e.Args[0], e.Args[1]
		}
	}
	if x == nil || g.closed || x.Type() != ir.Int || y.Type() != ir.Int {
		return e
	}
	b, _ := e.(*ir.Binary)
	divides := b != nil && (b.Op == token.QUO || b.Op == token.REM)
	if g.slopes.expr(x) == 0 && !divides {
		x, y = y, x
	}
	if c, ok := y.(*ir.Const); g.slopes.expr(x) != 1 || g.slopes.expr(y) != 0 || divides && ok && int64(c.Bits) < shortTrips {
		return e
	}
	first, lane := g.atBase(x), ir.Apply(g.loop.Var, token.SUB, g.base)
	// remaining counts the lanes before x reaches y, and has no end past it.
	remaining := func() ir.Expr {
		return ir.Apply(ir.As(ir.Uint, ir.Apply(y, token.SUB, first)), token.OR, ir.As(ir.Uint, everyBit(ir.Apply(first, token.GTR, y))))
	}
	switch call, _ := e.(*ir.Call); {
	case divides:
		remainder := g.hold(ir.Apply(first, token.REM, y))
		_, constant := y.(*ir.Const)
		g.gains, g.verdict.unknownWidth = true, g.verdict.unknownWidth || !constant
		g.shortenFrom(first, ir.Apply(ir.Apply(y, token.SUB, remainder), token.AND, everyBit(ir.Apply(ir.Apply(first, token.GEQ, ir.IntConst(0)), token.LAND, ir.Apply(y, token.GTR, ir.IntConst(0))))))
		if b.Op == token.REM {
			return ir.Apply(remainder, token.ADD, lane)
		}
		return g.hold(ir.Apply(first, token.QUO, y))
	case call != nil: // where it clamps, a set has one lane
		follows := map[*ir.Func]token.Token{ir.Min: token.LSS, ir.Max: token.GTR}[call.Func]
		g.gains = true
		g.shortenFrom(first, ir.Apply(remaining(), token.AND, ir.As(ir.Uint, everyBit(ir.Apply(first, follows, y)))))
		return ir.Apply(g.hold(g.atBase(e)), token.ADD, lane)
	case b.T == ir.Bool:
		g.gains = g.gains || indexes
		g.shortenFrom(first, remaining())
		return g.hold(g.atBase(e))
	}
	return e
}

func everyBit(cond ir.Expr) ir.Expr { return &ir.Unary{Op: token.SUB, X: ir.As(ir.Int, cond)} }

func (g *segmenter) atBase(e ir.Expr) ir.Expr {
	return ir.Replace(e, map[*ir.Var]ir.Expr{g.loop.Var: g.base})
}

func (g *segmenter) hold(e ir.Expr) *ir.Var {
	v := g.NewVar("first", e.Type())
	g.out, g.confined[v] = append(g.out, &ir.Assign{Var: v, Value: e}), true
	return v
}

// shorten ends the set after so many lanes, but not before one.
func (g *segmenter) shorten(lanes ir.Expr) {
	lanes = ir.Maximum.Combine(ir.As(ir.Uint, lanes), ir.Wrap(ir.Uint, 1))
	g.out = append(g.out, &ir.Assign{Var: g.count, Value: ir.As(ir.Int, ir.Minimum.Combine(ir.As(ir.Uint, g.count), lanes))})
}

// shortenFrom is shorten for a value that starts at first. One that may overflow gets a single lane.
func (g *segmenter) shortenFrom(first, lanes ir.Expr) {
	g.shorten(ir.Apply(ir.As(ir.Int, lanes), token.AND, everyBit(ir.Apply(first, token.LSS, ir.IntConst(1<<62)))))
}
