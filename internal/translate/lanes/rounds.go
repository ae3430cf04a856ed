package lanes

import (
	"cmp"
	"go/token"
	"maps"
	"math"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// This file shapes the loops whose trip counts differ between lanes.

// unfold moves a branch out of its If where the other leaves, so that it may run without a mask.
func unfold(list []ir.Stmt) (out []ir.Stmt) {
	for _, s := range list {
		switch b, ok := s.(*ir.If); {
		case !ok || len(b.Then) == 0 || len(b.Else) == 0:
			out = append(out, s)
		case ir.Is[*ir.Exit](b.Then[len(b.Then)-1]):
			out = append(append(out, ir.When(b.Cond, b.Then...)), unfold(b.Else)...)
		case ir.Is[*ir.Exit](b.Else[len(b.Else)-1]):
			out = append(append(out, ir.When(ir.Not(b.Cond), b.Else...)), unfold(b.Then)...)
		default:
			out = append(out, s)
		}
	}
	return out
}

// findStarts returns, for each loop, the variables that hold a constant when it starts.
func findStarts(body []ir.Stmt) map[*ir.Loop]map[*ir.Var]*ir.Const {
	starts := map[*ir.Loop]map[*ir.Var]*ir.Const{}
	var visit func(list []ir.Stmt, known map[*ir.Var]*ir.Const)
	visit = func(list []ir.Stmt, known map[*ir.Var]*ir.Const) {
		for _, s := range list {
			if loop, ok := s.(*ir.Loop); ok {
				starts[loop] = maps.Clone(known)
			}
			inside := maps.Clone(known)
			for v := range ir.Assigned([]ir.Stmt{s}) {
				delete(known, v)
			}
			if ir.IsLoop(s) {
				inside = known
			}
			for _, inner := range ir.Lists(s) {
				visit(inner, maps.Clone(inside))
			}
			if assign, ok := s.(*ir.Assign); ok {
				known[assign.Var], _ = assign.Value.(*ir.Const)
			}
		}
	}
	visit(body, map[*ir.Var]*ir.Const{})
	return starts
}

// shortBody is a loop's body that costs about as much as asking whether any lane runs.
const shortBody = 32

// usualPolling is how many rounds of a short loop pass before the lanes are polled.
const usualPolling = 4

// numberRounds returns a loop that counts its rounds, and its body. A short one runs
// several rounds at a time. A variable that counts along is the same in all the lanes
// that run, so it is read from the count: its own value would wait for the mask.
func (p *plan) numberRounds(body []ir.Stmt, trips int, starts map[*ir.Var]*ir.Const) (loop ir.Stmt, repeated []ir.Stmt) {
	operations, assignments := 0, map[*ir.Var]int{}
	ir.Walk(body, func(s ir.Stmt) {
		operations += ir.Cost(s)
		assignments[ir.Target(s)]++
	})
	copies := 1
	if operations <= shortBody && !ir.Has(body, ir.IsLoop) {
		copies = cmp.Or(p.Unroll, usualPolling)
	}
	body = unfold(body)
	round, values := p.NewVar("round", ir.Int), map[*ir.Var]ir.Expr{}
	steps := map[*ir.Var]ir.Expr{}
	for _, s := range body {
		if assign, ok := s.(*ir.Assign); ok && assign.Var.T.IsInteger() && starts[assign.Var] != nil && assignments[assign.Var] == 1 {
			if sum, ok := assign.Value.(*ir.Binary); ok && sum.Op == token.ADD && sum.X == ir.Expr(assign.Var) {
				if step, constant := sum.Y.(*ir.Const); constant {
					steps[assign.Var] = step
				}
			}
		}
	}
	after := func(v *ir.Var, rounds int) {
		values[v] = ir.Apply(starts[v], token.ADD, ir.Apply(ir.As(v.T, ir.Apply(round, token.ADD, ir.IntConst(rounds))), token.MUL, steps[v]))
	}
	for v := range steps {
		after(v, 0)
	}
	for k := range copies {
		rounds := body
		if k > 0 {
			rounds = p.Relabel(body)
		}
		for _, s := range rounds {
			if v := ir.Target(s); steps[v] != nil {
				after(v, k+1)
			} else if len(steps) > 0 && !ir.Has([]ir.Stmt{s}, ir.IsLoop) { // those are known by their addresses
				s = ir.Substitute([]ir.Stmt{s}, values)[0]
			}
			repeated = append(repeated, s)
		}
	}
	count := ir.Range(round, ir.IntConst(math.MaxInt64), ir.Plain)
	count.Step, count.Trips.Typical = ir.IntConst(copies), max(1, trips/copies)
	return count, repeated
}
