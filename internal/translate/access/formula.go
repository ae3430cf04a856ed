package access

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/region"
)

// Names gives values to the names in regions, other than the ids.
type Names struct{ scope *expr.Scope }

// NewNames adds the ids to a scope that has no variables.
func NewNames(scope *expr.Scope) Names {
	for _, id := range ids {
		scope = scope.Variable(id)
	}
	return Names{scope}
}

var ids = []string{"id0", "id1", "id2", "group0", "group1", "group2"}

// formula is an expression in the ids, with all else computed.
type formula struct {
	op    string // a binary operator, min or max, or one of those below
	value int
	x, y  *formula
}

const (
	constantOp = "constant"
	idOp       = "id"      // value indexes ids
	unknownOp  = "unknown" // an operation that is not followed, and may give any value
)

func constantFormula(v int) *formula { return &formula{op: constantOp, value: v} }

func (n Names) formula(s *expr.Syntax) (*formula, error) {
	number, err := n.scope.Number(s)
	if err != nil {
		return nil, err
	}
	if number.IsConstant() {
		v, err := number.Eval(new(expr.Env))
		if err != nil {
			return nil, err
		}
		i, err := expr.As[int](v)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s, err)
		}
		return constantFormula(i), nil
	}
	if id := slices.Index(ids, s.Name()); id >= 0 {
		return &formula{op: idOp, value: id}, nil
	}
	x, op, y := s.Binary()
	operands := []*expr.Syntax{x, y}
	if name, args := s.Call(); name == "min" || name == "max" {
		op, operands = name, args
	}
	// With a float among the operands, a division would not round.
	if op == "" || number.IsFloat() {
		return &formula{op: unknownOp}, nil
	}
	f, err := n.formula(operands[0])
	for _, operand := range operands[1:] {
		if err == nil {
			f = &formula{op: op, x: f}
			f.y, err = n.formula(operand)
		}
	}
	if err == nil && (op == "/" || op == "%") && f.y.op == constantOp && f.y.value == 0 {
		err = fmt.Errorf("%s: integer division by zero", s)
	}
	return f, err
}

func (f *formula) isFollowed() bool {
	return f == nil || slices.Contains([]string{constantOp, idOp, "+", "-", "*", "/", "%", "<<", ">>", "min", "max"}, f.op) && f.x.isFollowed() && f.y.isFollowed()
}

// alternatives returns the operands of nested calls of op, or else f.
func (f *formula) alternatives(op string) []*formula {
	if f.op != op {
		return []*formula{f}
	}
	return append(f.x.alternatives(op), f.y.alternatives(op)...)
}

// A work-item is told by six unknowns: the id of its group in each dimension, and
// then its place within that group.
const unknowns = 2 * region.MaxRank

// domain is some work-items. Unknown u has the values from[u] + [0, span[u]].
type domain struct {
	group      [region.MaxRank]int
	from, span [unknowns]int
	exact      bool // no other items are included
}

func domainOf(items region.Box, group [region.MaxRank]int) *domain {
	d := &domain{exact: true}
	for a, g := range group {
		g = max(g, 1)
		first, last, within := items.Lo[a], items.Hi[a]-1, region.MaxRank+a
		d.group[a], d.from[a], d.span[a] = g, first/g, last/g-first/g
		if d.span[a] == 0 {
			d.from[within], d.span[within] = first%g, last-first
		} else {
			d.span[within] = g - 1
			d.exact = d.exact && first%g == 0 && last%g == g-1
		}
	}
	return d
}

// form bounds the values of a formula on a domain: they are among
// base + Σ coef[u]·[0, span[u]] + [0, slack]. With no slack it is the formula.
type form struct {
	base, slack int
	coef        [unknowns]int
}

// Numbers are kept so far below the limits of an int that no sum of a few overflows.
const (
	hugeBits = 56
	huge     = 1 << hugeBits
)

// anything covers every index of every array.
var anything = between(-huge, huge)

func between(least, most int) form { return form{base: least, slack: most - least} }

func (f form) isConstant() bool { return f == form{base: f.base} }

func (d *domain) bounds(f form) (least, most int) {
	least, most = f.base, f.base+f.slack
	for u, c := range f.coef {
		least, most = least+min(0, c*d.span[u]), most+max(0, c*d.span[u])
	}
	return least, most
}

func (d *domain) magnitude(f form) int {
	least, most := d.bounds(f)
	return max(-least, most)
}

func (f form) plus(g form) form {
	f.base, f.slack = f.base+g.base, f.slack+g.slack
	for u, c := range g.coef {
		f.coef[u] += c
	}
	return f
}

func (f form) times(k int) form {
	f.base, f.slack = f.base*k+min(0, f.slack*k), f.slack*abs(k)
	for u := range f.coef {
		f.coef[u] *= k
	}
	return f
}

func (f form) minus(g form) form { return f.plus(g.times(-1)) }

func abs(n int) int { return max(n, -n) }

func (d *domain) unknown(u int) form {
	f := form{base: d.from[u]}
	f.coef[u] = min(1, d.span[u])
	return f
}

func (d *domain) eval(f *formula) form {
	switch a := f.value % region.MaxRank; {
	case f.op == constantOp:
		if -huge < f.value && f.value < huge {
			return form{base: f.value}
		}
	case f.op == idOp && f.value < region.MaxRank:
		return d.unknown(a).times(d.group[a]).plus(d.unknown(region.MaxRank + a))
	case f.op == idOp:
		return d.unknown(a)
	case f.op != unknownOp:
		if x, y := d.eval(f.x), d.eval(f.y); x != anything && y != anything {
			if result := d.apply(f.op, x, y); d.magnitude(result) < huge {
				return result
			}
		}
	}
	return anything
}

func (d *domain) apply(op string, x, y form) form {
	xLeast, xMost := d.bounds(x)
	yLeast, yMost := d.bounds(y)
	k, constant := y.base, y.isConstant()
	switch {
	case op == "+":
		return x.plus(y)
	case op == "-":
		return x.minus(y)
	case op == "*":
		return d.product(x, y)
	case op == "min" && xMost <= yLeast, op == "max" && xLeast >= yMost:
		return x
	case op == "min" && yMost <= xLeast, op == "max" && yLeast >= xMost:
		return y
	case op == "min":
		return between(min(xLeast, yLeast), min(xMost, yMost))
	case op == "max":
		return between(max(xLeast, yLeast), max(xMost, yMost))
	case op == "<<" && constant && 0 <= k && k < hugeBits:
		return d.product(x, form{base: 1 << k})
	case op == ">>" && constant && 0 <= k && k < hugeBits:
		quotient, _ := d.divide(x, 1<<k)
		return quotient
	case op == "&" && constant && k >= 0 && k&(k+1) == 0:
		_, remainder := d.divide(x, k+1)
		return remainder
	case op == "/" && constant && k > 0 && xLeast >= 0:
		quotient, _ := d.divide(x, k)
		return quotient
	case op == "%" && constant && k > 0 && xLeast >= 0:
		_, remainder := d.divide(x, k)
		return remainder
	case op == "/" && yLeast > 0:
		return between(min(xLeast/yLeast, xLeast/yMost), max(xMost/yLeast, xMost/yMost))
	case op == "%" && yLeast > 0:
		return between(max(min(xLeast, 0), 1-yMost), min(max(xMost, 0), yMost-1))
	}
	return anything
}

func (d *domain) product(x, y form) form {
	switch {
	case bits.Len(uint(d.magnitude(x)))+bits.Len(uint(d.magnitude(y))) > hugeBits:
		return anything
	case y.isConstant():
		return x.times(y.base)
	case x.isConstant():
		return y.times(x.base)
	}
	a, b := d.bounds(x)
	c, e := d.bounds(y)
	return between(min(a*c, a*e, b*c, b*e), max(a*c, a*e, b*c, b*e))
}

// divide rounds down. The terms that k divides stay exact.
func (d *domain) divide(x form, k int) (quotient, remainder form) {
	for u, c := range x.coef {
		if c%k == 0 {
			quotient.coef[u], x.coef[u] = c/k, 0
		}
	}
	least, most := d.bounds(x)
	least, most = floorDiv(least, k), floorDiv(most, k)
	if quotient = quotient.plus(between(least, most)); least < most {
		return quotient, between(0, k-1)
	}
	x.base -= least * k
	return quotient, x
}

func floorDiv(a, k int) int {
	if a%k < 0 {
		return a/k - 1
	}
	return a / k
}

func ceilDiv(a, k int) int { return -floorDiv(-a, k) }
