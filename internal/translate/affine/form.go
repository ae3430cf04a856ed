// Package affine is the integer arithmetic behind regions, whether those are inferred from a
// kernel or declared. An integer is an affine Form over symbols, of which a Domain knows
// ranges and a few relations. Every answer errs on the safe side: bounds are too wide, and
// two indices may meet unless they are proven apart.
package affine

import "slices"

// Symbol stands for an integer that the analysis knows only by its range: a
// work-item's index, a loop's counter, a loaded value.
type Symbol int

// Term is a multiple of a symbol.
type Term struct {
	Symbol Symbol
	Coef   int64
}

// Form is an affine expression over the true integers, where nothing wraps.
// Its terms are sorted by symbol, have finite non-zero coefficients, and are
// never modified.
type Form struct {
	Constant int64
	Terms    []Term
}

// Constant returns the form that has no terms.
func Constant(v int64) Form { return Form{Constant: v} }

// FormOf returns the form that is one symbol.
func FormOf(x Symbol) Form { return Form{Terms: []Term{{x, 1}}} }

// Coef returns the coefficient of a symbol, which may be 0.
func (f Form) Coef(x Symbol) int64 {
	for _, t := range f.Terms {
		if t.Symbol == x {
			return t.Coef
		}
	}
	return 0
}

// Equal reports whether two forms are the same expression.
func (f Form) Equal(g Form) bool { return f.Constant == g.Constant && slices.Equal(f.Terms, g.Terms) }

// Without returns f less some of its terms.
func (f Form) Without(drops func(Term) bool) Form {
	return Form{f.Constant, slices.DeleteFunc(slices.Clone(f.Terms), drops)}
}

// Plus returns f + scale*g, unless its numbers grow too large.
func (f Form) Plus(scale int64, g Form) (sum Form, ok bool) {
	ok = true
	add := func(a, b int64) int64 {
		b = Product(scale, b)
		ok = ok && finite(b) && finite(a+b)
		return a + b
	}
	sum.Constant = add(f.Constant, g.Constant)
	if len(g.Terms) == 0 {
		sum.Terms = f.Terms
		return sum, ok
	}
	sum.Terms = make([]Term, 0, len(f.Terms)+len(g.Terms))
	rest := f.Terms
	for _, t := range g.Terms {
		for len(rest) > 0 && rest[0].Symbol < t.Symbol {
			sum.Terms, rest = append(sum.Terms, rest[0]), rest[1:]
		}
		var own int64
		if len(rest) > 0 && rest[0].Symbol == t.Symbol {
			own, rest = rest[0].Coef, rest[1:]
		}
		if coef := add(own, t.Coef); coef != 0 {
			sum.Terms = append(sum.Terms, Term{t.Symbol, coef})
		}
	}
	sum.Terms = append(sum.Terms, rest...)
	return sum, ok
}
