package access

import (
	"fmt"
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/affine"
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

// domain is some work-items. Its Swept symbols are the id of a work-item's group in each
// dimension, and its place within that group.
type domain struct {
	affine.Domain
	ids   [2 * region.MaxRank]affine.Form // as in ids
	first affine.Symbol                   // after those of the ids
	exact bool                            // no other items are included
}

func domainOf(items region.Box, group [region.MaxRank]int) *domain {
	d := &domain{Domain: affine.NewDomain(), exact: true}
	for a := range group {
		g, first, last := int64(max(group[a], 1)), int64(items.Lo[a]), int64(items.Hi[a]-1)
		groups, places := affine.Between(first/g, last/g), affine.Between(first%g, last%g)
		if !groups.Single() {
			d.exact, places = d.exact && places.Width() == g-1, affine.Between(0, g-1)
		}
		d.ids[region.MaxRank+a] = d.FreshOf(affine.Swept, groups)
		d.ids[a] = d.Linear(affine.Everything, d.FreshOf(affine.Swept, places), g, d.ids[region.MaxRank+a])
	}
	d.first = d.Next()
	return d
}

var tokens = map[string]token.Token{
	"+": token.ADD, "-": token.SUB, "*": token.MUL, "/": token.QUO, "%": token.REM, "<<": token.SHL, ">>": token.SHR, "&": token.AND,
}

func (d *domain) eval(f *formula) affine.Form {
	switch f.op {
	case constantOp:
		return d.Fresh(affine.Point(int64(f.value)))
	case idOp:
		return d.ids[f.value]
	case unknownOp:
		return d.Fresh(affine.Everything)
	}
	x, y := d.eval(f.x), d.eval(f.y)
	var result affine.Form
	switch f.op {
	case "min", "max":
		result, _ = d.Extreme(f.op == "max", x, y)
	case "%", "&":
		result = d.Apply(affine.Everything, tokens[f.op], x, y)
	default:
		return d.Apply(affine.Everything, tokens[f.op], x, y)
	}
	// Boxes follow from the ranges of an index's terms, which overstate a clamp or a remainder.
	if bounds := d.Bounds(result); bounds != d.Sum(result) {
		return d.Fresh(bounds)
	}
	return result
}

// isExact reports whether f depends on the ids alone.
func (d *domain) isExact(f affine.Form) bool {
	return !slices.ContainsFunc(f.Terms, func(t affine.Term) bool { return d.KindOf(t.Symbol) != affine.Swept })
}
