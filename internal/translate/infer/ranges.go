package infer

import (
	"go/token"
	"maps"

	"github.com/tandemrt/tandem/internal/translate/affine"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// Ranges bounds the integers of some code over all the calls that a program serves.
// Run, in contrast, knows the sizes of one call.
type Ranges struct {
	// vars holds, for each variable that the code assigns, all the values that it gets.
	vars  map[*ir.Var]affine.Span
	limit Limits
}

// Limits bounds a length, or a variable that some code does not assign. hi is 0 if it cannot.
type Limits func(ir.Expr) (lo, hi int64)

// RangesOf analyses a list.
func RangesOf(list []ir.Stmt, limit Limits) Ranges {
	r := Ranges{map[*ir.Var]affine.Span{}, limit}
	for v := range ir.Exposed(list) {
		r.vars[v] = r.span(v)
	}
	r.list(list)
	return r
}

// Of returns the least and the greatest value of an integer, if it knows them.
func (r Ranges) Of(e ir.Expr) (lo, hi int64, ok bool) {
	s := r.span(e)
	return s.Lo, s.Hi, s.Bounded()
}

func (r Ranges) include(v *ir.Var, s affine.Span) {
	if old, ok := r.vars[v]; ok {
		s = s.Hull(old)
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

func (r Ranges) assigned(s ir.Stmt) affine.Span {
	all := valuesOf(ir.Target(s).T)
	switch s := s.(type) {
	case *ir.Assign:
		return r.span(s.Value)
	case *ir.Count:
		step := r.span(s.Step)
		if s.Strict() && step == affine.Point(1) {
			return r.span(s.From).Hull(r.span(s.Limit))
		}
		if past := r.span(s.Limit).Plus(step.Hull(step.Negated())); step.Lo > 0 && past.Fits(valuesOf(s.Var.T)) {
			return r.span(s.From).Hull(past)
		}
	case *ir.Load:
		if s.Array.Table != nil {
			values := r.span(s.Array.Table[0])
			for _, c := range s.Array.Table {
				values = values.Hull(r.span(c))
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
	exposed, growth := ir.Exposed(body), map[*ir.Var]affine.Span{}
	for v := range ir.Assigned(body) {
		if exposed[v] && v.T.IsInteger() {
			rough.vars[v], growth[v] = valuesOf(v.T), affine.Point(0)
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
				growth[v] = growth[v].Plus(term.Hull(affine.Point(0)).Scaled(rounds))
			} else {
				r.include(v, rough.assigned(s))
			}
		}
		if count, ok := s.(*ir.Count); ok && count.Trips.Max > 0 {
			rounds = affine.Product(rounds, int64(count.Trips.Max))
		} else if ir.IsLoop(s) {
			rounds = affine.Inf
		}
		for _, inner := range ir.Lists(s) {
			for _, s := range inner {
				visit(s, rounds)
			}
		}
	}
	visit(loop, 1)
	for v, by := range growth {
		r.include(v, orAll(r.span(v).Plus(by), v.T))
	}
}

// added returns what s adds to its variable, if that is all that it does.
func (r Ranges) added(s ir.Stmt) (term affine.Span, ok bool) {
	assign, ok := s.(*ir.Assign)
	if !ok {
		return term, false
	}
	e := assign.Value
	for e != ir.Expr(assign.Var) {
		switch b, _ := e.(*ir.Binary); {
		case b != nil && b.Op == token.ADD:
			e, term = b.X, term.Plus(r.span(b.Y))
		case b != nil && b.Op == token.SUB:
			e, term = b.X, term.Minus(r.span(b.Y))
		default:
			return term, false
		}
	}
	return term, true
}

// orAll returns s, or all the values of t if an operation with a result in s may wrap.
func orAll(s affine.Span, t ir.Type) affine.Span {
	if s.Fits(valuesOf(t)) {
		return s
	}
	return valuesOf(t)
}

func (r Ranges) span(e ir.Expr) affine.Span {
	t := e.Type()
	switch e := e.(type) {
	case *ir.Const:
		return orAll(spanOf(t, e.Bits), t)
	case *ir.Len:
		if lo, hi := r.limit(e); hi > 0 {
			return affine.Between(lo, hi)
		}
	case *ir.Var:
		if s, ok := r.vars[e]; ok {
			return s
		}
		if lo, hi := r.limit(e); hi > 0 {
			return affine.Between(lo, hi).Meet(valuesOf(t))
		}
	case *ir.Unary:
		if e.Op == token.XOR {
			return orAll(affine.Point(-1).Minus(r.span(e.X)), t)
		}
		return orAll(r.span(e.X).Negated(), t)
	case *ir.Binary:
		return orAll(r.arithmetic(e), t)
	case *ir.Convert:
		if from := e.X.Type(); from == ir.Bool {
			return affine.Between(0, 1)
		} else if from.IsInteger() {
			return orAll(r.span(e.X), t)
		}
	case *ir.Call:
		if e.Func == ir.Min || e.Func == ir.Max {
			x, y := r.span(e.Args[0]), r.span(e.Args[1])
			if e.Func == ir.Min {
				return affine.Between(min(x.Lo, y.Lo), min(x.Hi, y.Hi))
			}
			return affine.Between(max(x.Lo, y.Lo), max(x.Hi, y.Hi))
		}
		if e.Func == ir.Abs {
			x := r.span(e.Args[0])
			return orAll(x.Hull(x.Negated()).Meet(affine.NonNegative), t)
		}
		if e.Func.Package == "math/bits" && t == ir.Int {
			return affine.Between(0, int64(e.Func.Params[0].Bits()))
		}
	}
	return valuesOf(t)
}

func (r Ranges) arithmetic(e *ir.Binary) affine.Span {
	x, y := r.span(e.X), r.span(e.Y)
	switch {
	case e.Op == token.ADD:
		return x.Plus(y)
	case e.Op == token.SUB:
		return x.Minus(y)
	case e.Op == token.SHR && y.Single() && y.Lo >= 0 && x.Bounded():
		return affine.Between(x.Lo>>y.Lo, x.Hi>>y.Lo)
	case e.Op == token.QUO && y.Lo < 0 && !y.Single():
		return x.Hull(x.Negated())
	}
	return affine.Roughly(e.Op, x, y)
}
