package infer

import (
	"go/token"
	"math/bits"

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
	switch e := e.(type) {
	case *ir.Unary:
		r.evaluate(s, e.X)
	case *ir.Convert:
		r.evaluate(s, e.X)
	case *ir.Binary:
		r.evaluate(s, e.X)
		r.evaluate(s, e.Y)
	case *ir.Call:
		for _, arg := range e.Args {
			r.evaluate(s, arg)
		}
	}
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
func (s *state) literal(t ir.Type, encoded uint64) form { return s.fresh(spanOf(t, encoded)) }

func spanOf(t ir.Type, encoded uint64) span {
	shift := 64 - t.Bits()
	if t.IsSigned() {
		return point(int64(encoded<<shift) >> shift)
	}
	return point(int64(min(encoded<<shift>>shift, inf)))
}

// integer returns a form that equals e in every execution that s describes.
func (r *run) integer(s *state, e ir.Expr) form {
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
		var base form
		if e.Op == token.XOR {
			base.constant = -1
		}
		return s.linear(t, base, -1, r.integer(s, e.X))
	case *ir.Binary:
		x, y := r.integer(s, e.X), r.integer(s, e.Y)
		if e.Site > 0 {
			r.Outcomes[e.Site] |= r.quotients(s, e, x, y)
		}
		return s.arithmetic(t, e.Op, x, y)
	case *ir.Convert:
		if from := e.X.Type(); from.IsInteger() {
			x := r.integer(s, e.X)
			if from.IsSigned() == t.IsSigned() && from.Bits() <= t.Bits() || s.bounds(x).fits(t) {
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
			return s.fresh(span{0, int64(e.Func.Params[0].Bits())})
		}
	}
	r.evaluateOperands(s, e)
	return s.unknown(t)
}

func (r *run) length(e *ir.Len) form {
	return form{constant: int64(r.args[e.Array.Position].Shape[e.Dim])}
}

// choose evaluates min or max.
func (r *run) choose(s *state, e *ir.Call) form {
	x, y := r.integer(s, e.Args[0]), r.integer(s, e.Args[1])
	bx, by, excess := s.bounds(x), s.bounds(y), s.difference(x, y)
	op, keepsX, whole := token.LEQ, nonPositive, span{min(bx.lo, by.lo), min(bx.hi, by.hi)}
	if e.Func == ir.Max {
		op, keepsX, whole = token.GEQ, nonNegative, span{max(bx.lo, by.lo), max(bx.hi, by.hi)}
	}
	switch {
	case excess.within(keepsX):
		r.Outcomes[e.Site] |= ir.MayBeTrue
		return x
	case excess.negated().within(keepsX):
		r.Outcomes[e.Site] |= ir.MayBeFalse
		return y
	}
	r.Outcomes[e.Site] |= ir.MayBeTrue | ir.MayBeFalse
	r.seekDecided(s, compare(op, x, y))
	fromX, fromY := excess.negated().meet(keepsX), excess.meet(keepsX)
	if fromY.width() < fromX.width() {
		return s.near(y, fromY, whole)
	}
	return s.near(x, fromX, whole)
}

// linear returns x + scale*y, as computed in type t.
func (s *state) linear(t ir.Type, x form, scale int64, y form) form {
	if sum, ok := x.plus(scale, y); ok && s.bounds(sum).fits(t) {
		return sum
	}
	return s.unknown(t)
}

func (s *state) arithmetic(t ir.Type, op token.Token, x, y form) form {
	switch op {
	case token.ADD:
		return s.linear(t, x, 1, y)
	case token.SUB:
		return s.linear(t, x, -1, y)
	}
	bx, by := s.bounds(x), s.bounds(y)
	if bx.empty() || by.empty() { // no execution gets here
		return s.unknown(t)
	}
	if op == token.AND && bx.single() && !by.single() {
		x, y, bx, by = y, x, by, bx
	}
	c, natural := by.lo, bx.lo >= 0 && bx.bounded()
	switch {
	case op == token.MUL && by.single():
		return s.linear(t, form{}, c, x)
	case op == token.MUL && bx.single():
		return s.linear(t, form{}, bx.lo, y)
	case !by.single() || c < 0:
	case op == token.SHL && c < 61:
		return s.linear(t, form{}, 1<<c, x)
	case op == token.SHR && c < 61 && natural:
		return s.divide(x, 1<<c).quotient
	case op == token.QUO && c > 0 && natural:
		return s.divide(x, c).quotient
	case op == token.REM && c > 0 && natural:
		return s.divide(x, c).form
	case op == token.REM && c > 0 && bx.lo > -c && bx.bounded():
		return s.signedRemainder(x, c)
	case op == token.AND && c&(c+1) == 0 && bx.bounded():
		return s.divide(x, c+1).form
	}
	if result := roughly(op, bx, by); result.fits(t) {
		return s.fresh(result)
	}
	return s.unknown(t)
}

// divide splits x by c > 0, rounding down. The same division yields the same quotient
// again, so that (i/n)*n + i%n is known to be i.
func (s *state) divide(x form, c int64) *fact {
	for _, known := range s.facts {
		if known.divisor == c && known.dividend.equal(x) {
			return known
		}
	}
	b := s.bounds(x)
	f := &fact{span: span{0, c - 1}, divisor: c, dividend: x, quotient: x}
	if c > 1 {
		f.quotient = s.quotient(span{floorDiv(b.lo, c), floorDiv(b.hi, c)})
	}
	if remainder, ok := x.plus(-c, f.quotient); ok && len(s.facts) < maxFacts {
		f.form = remainder
		s.remember(f)
	} else {
		f.form = s.fresh(f.span)
	}
	return f
}

// roughly bounds an operation that has no affine form.
func roughly(op token.Token, x, y span) span {
	zero := point(0)
	switch {
	case op == token.MUL:
		return x.times(y)
	case op == token.QUO && y.single() && y.lo != 0 && x.bounded():
		return point(x.lo / y.lo).hull(point(x.hi / y.lo))
	case op == token.QUO && y.lo >= 0, op == token.SHR:
		return x.hull(zero)
	case op == token.REM && y.bounded():
		most := max(abs(y.lo), abs(y.hi), 1) - 1
		return x.hull(zero).meet(span{-most, most})
	case op == token.REM, op == token.AND_NOT && x.lo >= 0:
		return x.hull(zero)
	case op == token.AND && x.lo >= 0 && y.lo >= 0:
		return span{0, min(x.hi, y.hi)}
	case op == token.AND && x.lo >= 0:
		return x.hull(zero)
	case op == token.AND && y.lo >= 0:
		return y.hull(zero)
	case (op == token.OR || op == token.XOR) && x.lo >= 0 && y.lo >= 0:
		return span{0, clamp(1<<bits.Len64(uint64(max(x.hi, y.hi))) - 1)}
	case op == token.SHL && y.lo >= 0 && y.hi < 61:
		return x.times(span{1 << y.lo, 1 << y.hi})
	}
	return everything
}
