package infer

import (
	"slices"

	"github.com/tandemrt/tandem/internal/region"
)

// symbol stands for an integer that the analysis knows only by its range: a
// work-item's index, a loop's counter, a loaded value. The first MaxRank are
// the indices. One made inside a loop is the value of the present iteration.
type symbol int

func (x symbol) isIndex() bool { return x < region.MaxRank }

type term struct {
	symbol symbol
	coef   int64
}

// form is an affine expression over the true integers, where nothing wraps.
// Its terms are sorted by symbol, have finite non-zero coefficients, and are
// never modified.
type form struct {
	constant int64
	terms    []term
}

func formOf(x symbol) form { return form{terms: []term{{x, 1}}} }

func (f form) coef(x symbol) int64 {
	for _, t := range f.terms {
		if t.symbol == x {
			return t.coef
		}
	}
	return 0
}

func (f form) equal(g form) bool { return f.constant == g.constant && slices.Equal(f.terms, g.terms) }

// onIndices returns the part of f that depends on the work-item's indices.
func (f form) onIndices() form {
	n := 0
	for n < len(f.terms) && f.terms[n].symbol.isIndex() {
		n++
	}
	return form{terms: f.terms[:n]}
}

// without returns f less some of its terms.
func (f form) without(drops func(term) bool) form {
	return form{f.constant, slices.DeleteFunc(slices.Clone(f.terms), drops)}
}

// plus returns f + scale*g, unless its numbers grow too large.
func (f form) plus(scale int64, g form) (sum form, ok bool) {
	ok = true
	add := func(a, b int64) int64 {
		b = product(scale, b)
		ok = ok && finite(b) && finite(a+b)
		return a + b
	}
	sum.constant = add(f.constant, g.constant)
	if len(g.terms) == 0 {
		sum.terms = f.terms
		return sum, ok
	}
	sum.terms = make([]term, 0, len(f.terms)+len(g.terms))
	rest := f.terms
	for _, t := range g.terms {
		for len(rest) > 0 && rest[0].symbol < t.symbol {
			sum.terms, rest = append(sum.terms, rest[0]), rest[1:]
		}
		var own int64
		if len(rest) > 0 && rest[0].symbol == t.symbol {
			own, rest = rest[0].coef, rest[1:]
		}
		if coef := add(own, t.coef); coef != 0 {
			sum.terms = append(sum.terms, term{t.symbol, coef})
		}
	}
	sum.terms = append(sum.terms, rest...)
	return sum, ok
}
