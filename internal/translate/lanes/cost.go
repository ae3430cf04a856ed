package lanes

import (
	"cmp"
	"go/token"
	"math"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// Costs are in cycles of a recent x86 core. They only rank forms: where two are close,
// timing decides.
const (
	scalarOperation, vectorOperation = 0.3, 0.5
	// floatLatency bounds the time of a round that adds to the previous round's float sum.
	floatLatency                   = 3
	floatDivision, integerDivision = 5, 8
	// gathered is what a vector pays for each element that is not beside its neighbour's.
	gathered = 1.2
	// mispredicted is the average for a branch that data decides.
	mispredicted = 3
	// poll is for joining the lanes of a mask, and start for entering a vector loop of unknown length.
	poll, start = 6, 10
	// transposed is for each vector that is transposed.
	transposed = 2

	// longTrips stands for a length that sizes decide, and shortTrips for one that data does.
	longTrips, shortTrips = 512, 16
)

func typicalTrips(s ir.Stmt) int {
	loop, ok := s.(*ir.Count)
	if !ok {
		return shortTrips
	}
	if length, ok := ir.Apply(loop.Limit, token.SUB, loop.From).(*ir.Const); ok && length.Bits < longTrips && loop.Trips.Typical == 0 {
		return int(length.Bits)
	}
	return cmp.Or(loop.Trips.Typical, shortTrips)
}

// cost estimates the time of some code that is about to be printed.
func (n *nest) cost(list []ir.Stmt) float64 {
	return n.scalarCost(list, ir.Dependent(list, ir.VarSet{}, ir.IsLoad))
}

func (n *nest) scalarCost(list []ir.Stmt, loaded ir.VarSet) (cycles float64) {
	for _, s := range list {
		if n.rare[s] {
			continue
		}
		cycles += scalarOperation*float64(ir.Cost(s)) + divisions(s, func(ir.Type) float64 { return 1 }, 1)
		switch s := s.(type) {
		case *ir.Check:
			cycles += 2 * scalarOperation
		case *ir.If:
			then, otherwise := n.scalarCost(s.Then, loaded), n.scalarCost(s.Else, loaded)
			if !loaded.In(s.Cond) || ir.Has(s.Then, ir.IsLoop) {
				cycles += max(then, otherwise)
			} else if cycles += 0.75 * (then + otherwise); ir.Size(s.Then)+ir.Size(s.Else) > 2 {
				cycles += mispredicted
			}
		case *ir.Block:
			cycles += n.scalarCost(s.Body, loaded)
		case *ir.Count, *ir.Loop:
			cycles += n.loopCost(s, loaded)
		}
	}
	return cycles
}

func (n *nest) loopCost(s ir.Stmt, loaded ir.VarSet) float64 {
	body, trips := ir.Lists(s)[0], float64(typicalTrips(s))
	loop, _ := s.(*ir.Count)
	switch {
	case loop == nil:
	case loop.Role == ir.Lanes, loop.Role == ir.Clearing:
		return n.vectorCost(loop, trips)
	case loop.Role == ir.Differences:
		return vectorOperation * trips / differenceBytes
	case loop.Role == ir.Transposing:
		return transposed * trips * float64(typicalTrips(body[0])*ir.Locals(body)[0].Elem.Size) / float64(n.Vectors.Bytes)
	}
	round, exposed := scalarOperation+n.scalarCost(body, loaded), ir.Exposed(body)
	for v := range ir.Assigned(body) {
		if exposed[v] && v.T.IsFloat() {
			round = max(round, floatLatency)
		}
	}
	if loop != nil && loop.Role == ir.Plain && ir.Has(body, isLanes) {
		round = max(round, floatLatency) // the lanes hand their sums on through arrays
	}
	return trips * round
}

func isLanes(s ir.Stmt) bool { return ir.HasRole(s, ir.Lanes) }

func (n *nest) vectorCost(loop *ir.Count, lanes float64) (cycles float64) {
	along := slopesOf(loop.Body, loop.Var)
	vectors := func(t ir.Type) float64 {
		if t == ir.Bool {
			t = ir.Int32
		}
		return math.Ceil(lanes * float64(t.Bits()) / float64(8*n.Vectors.Bytes))
	}
	operations := func(e ir.Expr) {
		if e == nil || along.expr(e).isKnown() {
			return
		}
		ir.WalkExpr(e, func(e ir.Expr) {
			switch e := e.(type) {
			case *ir.Unary, *ir.Binary, *ir.Convert:
				cycles += vectorOperation * vectors(e.Type())
			case *ir.Call:
				cycles += vectorOperation * vectors(e.T) * float64(e.Func.Cost)
			}
		})
	}
	ir.Walk(loop.Body, func(s ir.Stmt) {
		cycles += divisions(s, vectors, lanes)
		e, _ := ir.Touched(s)
		if e == nil {
			ir.MapOperands(s, func(e ir.Expr) ir.Expr { operations(e); return e })
			return
		}
		if store, ok := s.(*ir.Store); ok {
			operations(store.Value)
		}
		switch by, whole := along.element(e), vectorOperation*vectors(e.Layout().T); {
		case by == 0:
			cycles += scalarOperation
		case by.adjacent() && e.Array.Local():
			cycles += whole / 2 // often a register
		case by.adjacent():
			cycles += whole
		case by.interleaved():
			cycles += whole * float64(by)
		default:
			cycles += gathered * lanes
		}
	})
	if _, fixed := loop.Limit.(*ir.Const); !fixed {
		// What is left after the last whole vector runs as scalars.
		cycles += start + min(lanes, float64(n.Vectors.Bytes/16))*n.scalarCost(loop.Body, nil)
	}
	return cycles + poll*float64(len(loop.Partials))
}

// divisions returns what the divisions and roots of a statement cost beyond other operations.
func divisions(s ir.Stmt, vectors func(ir.Type) float64, lanes float64) (cycles float64) {
	ir.WalkOperands(s, func(e ir.Expr) {
		switch e := e.(type) {
		case *ir.Binary:
			_, constant := e.Y.(*ir.Const)
			if e.Op == token.QUO && e.T.IsFloat() {
				cycles += floatDivision * vectors(e.T)
			} else if (e.Op == token.QUO || e.Op == token.REM) && !constant {
				cycles += integerDivision * lanes
			}
		case *ir.Call:
			if e.Func.Name == "Sqrt" {
				cycles += floatDivision * vectors(e.T)
			}
		}
	})
	return cycles
}
