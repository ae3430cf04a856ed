package infer

import (
	"go/token"
	"maps"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// Ranges bounds the integers of some code over all the calls that a program serves.
// Run, in contrast, knows the sizes of one call.
type Ranges struct {
	// vars holds, for each variable that the code assigns, all the values that it gets.
	vars  map[*ir.Var]span
	limit Limits
}

// Limits bounds a length, or a variable that some code does not assign. hi is 0 if it cannot.
type Limits func(ir.Expr) (lo, hi int64)

// RangesOf analyses a list.
func RangesOf(list []ir.Stmt, limit Limits) Ranges {
	r := Ranges{map[*ir.Var]span{}, limit}
	for v := range ir.Exposed(list) {
		r.vars[v] = r.span(v)
	}
	r.list(list)
	return r
}

// Of returns the least and the greatest value of an integer, if it knows them.
func (r Ranges) Of(e ir.Expr) (lo, hi int64, ok bool) {
	s := r.span(e)
	return s.lo, s.hi, s.bounded()
}

func (r Ranges) include(v *ir.Var, s span) {
	if old, ok := r.vars[v]; ok {
		s = s.hull(old)
	}
	r.vars[v] = s
}

func (r Ranges) list(list []ir.Stmt) {
	for _, s := range list {
		if v := ir.Target(s); v != nil && v.T.IsInteger() {
			r.include(v, r.assigned(s))
		}
		if ir.IsLoop(s) {
			r.carried(s)
		}
		for _, inner := range ir.Lists(s) {
			r.list(inner)
		}
	}
}

func (r Ranges) assigned(s ir.Stmt) span {
	all := valuesOf(ir.Target(s).T)
	switch s := s.(type) {
	case *ir.Assign:
		return r.span(s.Value)
	case *ir.Count:
		step := r.span(s.Step)
		if s.Strict() && step == point(1) {
			return r.span(s.From).hull(r.span(s.Limit))
		}
		if past := r.span(s.Limit).plus(step.hull(step.negated())); step.lo > 0 && past.fits(s.Var.T) {
			return r.span(s.From).hull(past)
		}
	case *ir.Load:
		if s.Array.Table != nil {
			values := r.span(s.Array.Table[0])
			for _, c := range s.Array.Table {
				values = values.hull(r.span(c))
			}
			return values
		}
	}
	return all
}

// carried bounds the variables that a loop hands from one round to the next. A sum
// grows by at most its terms, times the rounds.
func (r Ranges) carried(loop ir.Stmt) {
	body, rough := ir.Lists(loop)[0], Ranges{maps.Clone(r.vars), r.limit}
	exposed, growth := ir.Exposed(body), map[*ir.Var]span{}
	for v := range ir.Assigned(body) {
		if exposed[v] && v.T.IsInteger() {
			rough.vars[v], growth[v] = valuesOf(v.T), point(0)
		}
	}
	if len(growth) == 0 {
		return
	}
	rough.list(body)
	var visit func(s ir.Stmt, rounds int64)
	visit = func(s ir.Stmt, rounds int64) {
		v := ir.Target(s)
		if _, carried := growth[v]; carried {
			if term, adds := rough.added(s); adds {
				growth[v] = growth[v].plus(term.hull(point(0)).scaled(rounds))
			} else {
				r.include(v, rough.assigned(s))
			}
		}
		if count, ok := s.(*ir.Count); ok && count.Trips.Max > 0 {
			rounds = product(rounds, int64(count.Trips.Max))
		} else if ir.IsLoop(s) {
			rounds = inf
		}
		for _, inner := range ir.Lists(s) {
			for _, s := range inner {
				visit(s, rounds)
			}
		}
	}
	visit(loop, 1)
	for v, by := range growth {
		r.include(v, r.span(v).plus(by).orAll(v.T))
	}
}

// added returns what s adds to its variable, if that is all that it does.
func (r Ranges) added(s ir.Stmt) (term span, ok bool) {
	assign, ok := s.(*ir.Assign)
	if !ok {
		return term, false
	}
	e := assign.Value
	for e != ir.Expr(assign.Var) {
		switch b, _ := e.(*ir.Binary); {
		case b != nil && b.Op == token.ADD:
			e, term = b.X, term.plus(r.span(b.Y))
		case b != nil && b.Op == token.SUB:
			e, term = b.X, term.minus(r.span(b.Y))
		default:
			return term, false
		}
	}
	return term, true
}

// orAll returns s, or all the values of t if an operation with a result in s may wrap.
func (s span) orAll(t ir.Type) span {
	if s.fits(t) {
		return s
	}
	return valuesOf(t)
}

func (r Ranges) span(e ir.Expr) span {
	t := e.Type()
	switch e := e.(type) {
	case *ir.Const:
		if t.IsSigned() {
			return point(int64(e.Bits)).orAll(t)
		}
		return point(int64(min(e.Bits, inf))).orAll(t)
	case *ir.Len:
		if lo, hi := r.limit(e); hi > 0 {
			return span{lo, hi}
		}
	case *ir.Var:
		if s, ok := r.vars[e]; ok {
			return s
		}
		if lo, hi := r.limit(e); hi > 0 {
			return span{lo, hi}.meet(valuesOf(t))
		}
	case *ir.Unary:
		if e.Op == token.XOR {
			return point(-1).minus(r.span(e.X)).orAll(t)
		}
		return r.span(e.X).negated().orAll(t)
	case *ir.Binary:
		return r.arithmetic(e).orAll(t)
	case *ir.Convert:
		if from := e.X.Type(); from == ir.Bool {
			return span{0, 1}
		} else if from.IsInteger() {
			return r.span(e.X).orAll(t)
		}
	case *ir.Call:
		if e.Func == ir.Min || e.Func == ir.Max {
			x, y := r.span(e.Args[0]), r.span(e.Args[1])
			if e.Func == ir.Min {
				return span{min(x.lo, y.lo), min(x.hi, y.hi)}
			}
			return span{max(x.lo, y.lo), max(x.hi, y.hi)}
		}
		if e.Func == ir.Abs {
			x := r.span(e.Args[0])
			return x.hull(x.negated()).meet(nonNegative).orAll(t)
		}
		if e.Func.Package == "math/bits" && t == ir.Int {
			return span{0, int64(e.Func.Params[0].Bits())}
		}
	}
	return valuesOf(t)
}

func (r Ranges) arithmetic(e *ir.Binary) span {
	x, y := r.span(e.X), r.span(e.Y)
	switch {
	case e.Op == token.ADD:
		return x.plus(y)
	case e.Op == token.SUB:
		return x.minus(y)
	case e.Op == token.SHR && y.single() && y.lo >= 0 && x.bounded():
		return span{x.lo >> y.lo, x.hi >> y.lo}
	case e.Op == token.QUO && y.lo < 0 && !y.single():
		return x.hull(x.negated())
	}
	return roughly(e.Op, x, y)
}
