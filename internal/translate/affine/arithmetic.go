package affine

import (
	"go/token"
	"math/bits"
)

// MaxWraps bounds the values of a symbol of the kind Wraps.
const MaxWraps = 4

// Linear returns x + scale*y, as computed in a type that has the given values.
func (d *Domain) Linear(values Span, x Form, scale int64, y Form) Form {
	if sum, ok := x.Plus(scale, y); ok && d.Bounds(sum).Fits(values) {
		return sum
	}
	return d.FreshOf(Arbitrary, values)
}

// Apply returns x op y, as Go computes it in a type that has the given values.
func (d *Domain) Apply(values Span, op token.Token, x, y Form) Form {
	switch op {
	case token.ADD:
		return d.Linear(values, x, 1, y)
	case token.SUB:
		return d.Linear(values, x, -1, y)
	}
	bx, by := d.Bounds(x), d.Bounds(y)
	if bx.Empty() || by.Empty() { // no execution gets here
		return d.FreshOf(Arbitrary, values)
	}
	if op == token.AND && bx.Single() && !by.Single() {
		x, y, bx, by = y, x, by, bx
	}
	c, natural := by.Lo, bx.Lo >= 0 && bx.Bounded()
	switch {
	case op == token.MUL && by.Single():
		return d.Linear(values, Form{}, c, x)
	case op == token.MUL && bx.Single():
		return d.Linear(values, Form{}, bx.Lo, y)
	case !by.Single() || c < 0:
	case op == token.SHL && c < 61:
		return d.Linear(values, Form{}, 1<<c, x)
	case op == token.SHR && c < 61 && bx.Bounded():
		return d.divide(x, 1<<c).quotient
	case op == token.QUO && c > 0 && natural:
		return d.divide(x, c).quotient
	case op == token.REM && c > 0 && natural:
		return d.divide(x, c).Form
	case op == token.REM && c > 0 && bx.Lo > -c && bx.Bounded():
		return d.signedRemainder(x, c)
	case op == token.AND && c&(c+1) == 0 && bx.Bounded():
		return d.divide(x, c+1).Form
	}
	if result := Roughly(op, bx, by); result.Fits(values) {
		return d.Fresh(result)
	}
	return d.FreshOf(Arbitrary, values)
}

// divide splits x by c > 0, rounding down. The same division yields the same quotient
// again, so that (i/n)*n + i%n is known to be i.
func (d *Domain) divide(x Form, c int64) *Fact {
	for _, known := range d.Facts {
		if known.divisor == c && known.dividend.Equal(x) {
			return known
		}
	}
	b := d.Bounds(x)
	f := &Fact{Span: Span{0, c - 1}, divisor: c, dividend: x, quotient: x}
	if c > 1 {
		f.quotient = d.exactQuotient(x, c, Span{FloorDiv(b.Lo, c), FloorDiv(b.Hi, c)})
	}
	if remainder, ok := x.Plus(-c, f.quotient); ok && len(d.Facts) < maxFacts {
		f.Form = remainder
		d.Facts = append(d.Facts, f)
	} else {
		f.Form = d.Fresh(f.Span)
	}
	return f
}

// Roughly bounds an operation that has no affine form.
func Roughly(op token.Token, x, y Span) Span {
	zero := Point(0)
	switch {
	case op == token.MUL:
		return x.times(y)
	case op == token.QUO && y.Single() && y.Lo != 0 && x.Bounded():
		return Point(x.Lo / y.Lo).Hull(Point(x.Hi / y.Lo))
	case op == token.QUO && y.Lo > 0 && y.Bounded() && x.Bounded():
		return Span{min(x.Lo/y.Lo, x.Lo/y.Hi), max(x.Hi/y.Lo, x.Hi/y.Hi)}
	case op == token.QUO && y.Lo >= 0, op == token.SHR:
		return x.Hull(zero)
	case op == token.REM && y.Bounded():
		limit := max(Abs(y.Lo), Abs(y.Hi), 1) - 1
		return x.Hull(zero).Meet(Span{-limit, limit})
	case op == token.REM, op == token.AND_NOT && x.Lo >= 0:
		return x.Hull(zero)
	case op == token.AND && x.Lo >= 0 && y.Lo >= 0:
		return Span{0, min(x.Hi, y.Hi)}
	case op == token.AND && x.Lo >= 0:
		return x.Hull(zero)
	case op == token.AND && y.Lo >= 0:
		return y.Hull(zero)
	case (op == token.OR || op == token.XOR) && x.Lo >= 0 && y.Lo >= 0:
		return Span{0, clamp(1<<bits.Len64(uint64(max(x.Hi, y.Hi))) - 1)}
	case op == token.SHL && y.Lo >= 0 && y.Hi < 61:
		return x.times(Span{1 << y.Lo, 1 << y.Hi})
	}
	return Everything
}

// signedRemainder returns x%c, where x is above -c but may be negative.
func (d *Domain) signedRemainder(x Form, c int64) Form {
	b := d.Bounds(x)
	whole := Span{b.Lo, min(b.Hi, c-1)}
	if b.Hi < c {
		return x
	}
	if f, ok := x.Plus(-c, d.quotient(Span{0, b.Hi / c})); ok && d.Remember(f, whole) {
		return f
	}
	return d.Fresh(whole)
}

// quotient returns the quotient of a division, which is in r.
func (d *Domain) quotient(r Span) Form {
	if r.Width() < MaxWraps {
		return d.FreshOf(Wraps, r)
	}
	return d.Fresh(r)
}

// exactQuotient returns x/c, which is in r. The indices whose coefficients c divides stay in it.
func (d *Domain) exactQuotient(x Form, c int64, r Span) Form {
	var whole Form
	rest := x.Without(func(t Term) bool {
		divides := t.Coef%c == 0 && d.KindOf(t.Symbol) == Swept
		if divides {
			whole.Terms = append(whole.Terms, Term{t.Symbol, t.Coef / c})
		}
		return divides
	})
	if b := d.Bounds(rest); !r.Single() && len(whole.Terms) > 0 && b.Bounded() {
		if q, ok := whole.Plus(1, d.quotient(Span{FloorDiv(b.Lo, c), FloorDiv(b.Hi, c)})); ok && (d.Bounds(q).Within(r) || d.Narrow(q, r)) {
			return q
		}
	}
	return d.quotient(r)
}

// Extreme returns the greater or the lesser of x and y, and whether that is always the same one of them.
func (d *Domain) Extreme(greater bool, x, y Form) (f Form, decided bool) {
	bx, by, excess := d.Bounds(x), d.Bounds(y), d.Difference(x, y)
	keepsX, whole := NonPositive, Span{min(bx.Lo, by.Lo), min(bx.Hi, by.Hi)}
	if greater {
		keepsX, whole = NonNegative, Span{max(bx.Lo, by.Lo), max(bx.Hi, by.Hi)}
	}
	switch fromX, fromY := excess.Negated().Meet(keepsX), excess.Meet(keepsX); {
	case excess.Within(keepsX):
		return x, true
	case excess.Negated().Within(keepsX):
		return y, true
	case fromY.Width() < fromX.Width():
		return d.Near(y, fromY, whole), false
	default:
		return d.Near(x, fromX, whole), false
	}
}
