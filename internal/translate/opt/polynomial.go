package opt

import (
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// monomial is a constant times some expressions, which are given by their sorted numbers.
type monomial struct {
	coef    int
	factors []int
}

// maxMonomials bounds the time that multiplying out takes.
const maxMonomials = 32

// cancel returns an Int without the terms that cancel once it is multiplied out, as in
// (i+1)*n - i*n. That holds even where operations wrap.
func cancel(e ir.Expr) ir.Expr {
	var atoms []ir.Expr
	var expand func(e ir.Expr) []monomial
	expand = func(e ir.Expr) (sum []monomial) {
		add := func(m monomial) {
			if at := slices.IndexFunc(sum, func(other monomial) bool { return slices.Equal(m.factors, other.factors) }); at >= 0 {
				sum[at].coef += m.coef
			} else {
				sum = append(sum, m)
			}
		}
		switch e := e.(type) {
		case *ir.Const:
			return []monomial{{coef: int(e.Bits)}}
		case *ir.Unary:
			if e.Op == token.SUB {
				return expand(&ir.Binary{T: ir.Int, Op: token.SUB, X: ir.IntConst(0), Y: e.X})
			}
		case *ir.Binary:
			if e.Op != token.ADD && e.Op != token.SUB && e.Op != token.MUL {
				break
			}
			x, y := expand(e.X), expand(e.Y)
			if len(x)*len(y) > maxMonomials {
				break
			}
			if e.Op != token.MUL {
				sum = x
			}
			for _, m := range y {
				if e.Op == token.SUB {
					m.coef = -m.coef
				}
				if e.Op != token.MUL {
					add(m)
					continue
				}
				for _, by := range x {
					add(monomial{m.coef * by.coef, slices.Sorted(slices.Values(slices.Concat(m.factors, by.factors)))})
				}
			}
			return sum
		}
		at := slices.IndexFunc(atoms, func(atom ir.Expr) bool { return ir.Equal(atom, e) })
		if at < 0 {
			at, atoms = len(atoms), append(atoms, e)
		}
		return []monomial{{1, []int{at}}}
	}
	var sum ir.Expr = ir.IntConst(0)
	cancelled := false
	for _, m := range expand(e) {
		var term ir.Expr = ir.IntConst(m.coef)
		for _, at := range m.factors {
			term = ir.Apply(term, token.MUL, atoms[at])
		}
		sum, cancelled = ir.Apply(sum, token.ADD, term), cancelled || m.coef == 0 && len(m.factors) > 0
	}
	if !cancelled {
		return e
	}
	return sum
}
