package infer

import (
	"go/token"

	"github.com/tandemrt/tandem/internal/translate/affine"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// evaluate returns what is known of any expression. Floats are not followed,
// but the sites inside them are.
func (r *run) evaluate(s *state, e ir.Expr) value {
	switch t := e.Type(); {
	case t == ir.Bool:
		return value{known: true, cond: r.condition(s, e)}
	case t.IsInteger():
		return value{known: true, form: r.integer(s, e)}
	}
	r.evaluateOperands(s, e)
	return value{}
}

func (r *run) evaluateOperands(s *state, e ir.Expr) {
	ir.WalkChildren(e, func(operand ir.Expr) { r.evaluate(s, operand) })
}

func (r *run) condition(s *state, e ir.Expr) *cond {
	switch e := e.(type) {
	case *ir.Const:
		return truthOf(e.Bits != 0)
	case *ir.Var:
		if v := s.vars[r.slots[e.ID]]; v.known {
			return v.cond
		}
	case *ir.Unary:
		return not(r.condition(s, e.X))
	case *ir.Binary:
		switch {
		case e.Op == token.LAND:
			return and(r.condition(s, e.X), r.condition(s, e.Y))
		case e.Op == token.LOR:
			return or(r.condition(s, e.X), r.condition(s, e.Y))
		case e.X.Type().IsInteger():
			return compare(e.Op, r.integer(s, e.X), r.integer(s, e.Y))
		}
	}
	r.evaluateOperands(s, e)
	return maybe
}

// literal returns the integer that some bits encode.
func (s *state) literal(t ir.Type, encoded uint64) affine.Form { return s.Fresh(spanOf(t, encoded)) }

func spanOf(t ir.Type, encoded uint64) affine.Span {
	if encoded = ir.Wrap(t, encoded).Bits; !t.IsSigned() {
		encoded = min(encoded, affine.Inf)
	}
	return affine.Point(int64(encoded))
}

// integer returns a form that equals e in every execution that s describes.
func (r *run) integer(s *state, e ir.Expr) affine.Form {
	t := e.Type()
	switch e := e.(type) {
	case *ir.Const:
		return s.literal(t, e.Bits)
	case *ir.Len:
		return r.length(e)
	case *ir.Var:
		v := &s.vars[r.slots[e.ID]]
		if !v.known {
			*v = value{known: true, form: s.unknown(t)}
		}
		return v.form
	case *ir.Unary:
		var base affine.Form
		if e.Op == token.XOR {
			base.Constant = -1
		}
		return s.Linear(valuesOf(t), base, -1, r.integer(s, e.X))
	case *ir.Binary:
		x, y := r.integer(s, e.X), r.integer(s, e.Y)
		if e.Site > 0 {
			r.Outcomes[e.Site] |= r.quotients(s, e, x, y)
		}
		return s.Apply(valuesOf(t), e.Op, x, y)
	case *ir.Convert:
		if from := e.X.Type(); from.IsInteger() {
			x := r.integer(s, e.X)
			if from.IsSigned() == t.IsSigned() && from.Bits() <= t.Bits() || s.Bounds(x).Fits(valuesOf(t)) {
				return x
			}
			return s.unknown(t)
		}
	case *ir.Call:
		if e.Func == ir.Min || e.Func == ir.Max {
			return r.choose(s, e)
		}
		if e.Func.Package == "math/bits" && t == ir.Int {
			r.evaluateOperands(s, e)
			return s.Fresh(affine.Between(0, int64(e.Func.Params[0].Bits())))
		}
	}
	r.evaluateOperands(s, e)
	return s.unknown(t)
}

func (r *run) length(e *ir.Len) affine.Form {
	return affine.Constant(int64(r.args[e.Array.Position].Shape[e.Dim]))
}

// choose evaluates min or max.
func (r *run) choose(s *state, e *ir.Call) affine.Form {
	x, y := r.integer(s, e.Args[0]), r.integer(s, e.Args[1])
	f, decided := s.Extreme(e.Func == ir.Max, x, y)
	switch {
	case decided && f.Equal(x):
		r.Outcomes[e.Site] |= ir.MayBeTrue
	case decided:
		r.Outcomes[e.Site] |= ir.MayBeFalse
	case e.Func == ir.Max:
		r.Outcomes[e.Site] |= ir.MayBeTrue | ir.MayBeFalse
		r.seekDecided(s, compare(token.GEQ, x, y))
	default:
		r.Outcomes[e.Site] |= ir.MayBeTrue | ir.MayBeFalse
		r.seekDecided(s, compare(token.LEQ, x, y))
	}
	return f
}
