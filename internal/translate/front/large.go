package front

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

// This file copies, compares and builds large values by loops, so that the length of
// a fixed array does not show in the size of the code.

// isLarge reports whether a value has a fixed array that cannot become variables.
func isLarge(layout *ir.Layout) bool { return longestColumn(layout) > opt.MaxScalarized }

func longestColumn(layout *ir.Layout) int {
	if layout.T == ir.Fixed {
		return layout.Len * longestColumn(layout.Elem)
	}
	longest := 1
	for _, f := range layout.Fields {
		longest = max(longest, longestColumn(f.Layout))
	}
	return longest
}

// leaves returns the scalars of some values, which for a large one it must load.
func (l *lowerer) leaves(values ...value) (leaves []ir.Expr) {
	for _, v := range values {
		if v.large != nil {
			v = l.load(*v.large)
		}
		leaves = append(leaves, v.leaves...)
	}
	return leaves
}

// snapshot returns a value that later assignments do not change.
func (l *lowerer) snapshot(v value) value {
	if v.large != nil {
		return value{large: new(l.kept("t", v.large.layout, v)), temporary: true}
	}
	v.leaves = l.allFrozen(v.leaves)
	return v
}

// eachPart visits the matching parts of two places that are not large, within loops.
func (l *lowerer) eachPart(x, y place, skipBlank bool, visit func(x, y place)) {
	switch layout := x.layout; {
	case !isLarge(layout):
		visit(x, y)
	case layout.T == ir.Fixed:
		k := l.kernel.NewVar("k", ir.Int)
		l.emit(ir.Range(k, ir.IntConst(layout.Len), ir.Plain, l.nested(func() { l.eachPart(x.part(k), y.part(k), skipBlank, visit) })...))
	default:
		for i, f := range layout.Fields {
			if !skipBlank || f.Name != "_" {
				l.eachPart(x.part(ir.IntConst(i)), y.part(ir.IntConst(i)), skipBlank, visit)
			}
		}
	}
}

// copyLarge assigns a large value. Two places of one type are the same or disjoint.
func (l *lowerer) copyLarge(at ast.Node, to, from place) {
	l.eachPart(to, from, false, func(to, from place) { l.write(at, []place{to}, l.load(from).leaves) })
	if to.cells != nil || len(to.element.Path) > 0 {
		return
	}
	// Inference sees that an element is overwritten only by a store outside the loops.
	for to.layout.T == ir.Fixed || to.layout.T == ir.Struct {
		to, from = to.part(ir.IntConst(0)), from.part(ir.IntConst(0))
	}
	l.emit(&ir.Store{Element: to.element, Value: l.load(from).leaves[0], Completes: true})
}

func (l *lowerer) compareLarge(op token.Token, x, y place) ir.Expr {
	same := l.hold("same", ir.BoolConst(true))
	l.eachPart(x, y, true, func(x, y place) {
		l.emit(&ir.Assign{Var: same, Value: ir.Apply(same, token.LAND, l.compare(token.EQL, x.layout, l.load(x), l.load(y)))})
	})
	if op == token.NEQ {
		return ir.Not(same)
	}
	return same
}

// largeComposite builds a literal in a new variable. Its constants are copied from
// tables, and the other parts are assigned after that.
func (l *lowerer) largeComposite(e *ast.CompositeLit, layout *ir.Layout) value {
	whole, constants := l.declare("literal", layout), map[*ir.Param][]*ir.Const{}
	var places []place
	var values []value
	var collect func(p place, e ast.Expr)
	collect = func(p place, e ast.Expr) {
		if literal, ok := ast.Unparen(e).(*ast.CompositeLit); ok {
			for i, part := range l.elements(literal, p.layout) {
				collect(p.part(ir.IntConst(i)), part)
			}
			return
		}
		v := l.eval(e)
		if len(v.leaves) == 1 && p.layout.T == v.leaves[0].Type() && p.cells[0].array != nil {
			if c, ok := v.leaves[0].(*ir.Const); ok && c.HasLiteral() {
				array := p.cells[0].array
				if constants[array] == nil {
					constants[array] = slices.Repeat([]*ir.Const{{T: array.T}}, array.Len)
				}
				constants[array][p.offset.(*ir.Const).Bits] = c
				return
			}
		}
		places, values = append(places, p), append(values, v)
	}
	collect(whole, e)
	for _, c := range whole.cells {
		if content := constants[c.array]; content != nil {
			column := place{layout: ir.FixedOf(c.array.Len, c.array.Elem), cells: []cell{c}, offset: ir.IntConst(0)}
			table := column
			table.cells = []cell{{array: l.kernel.NewTable(c.array.Name, content)}}
			l.copyLarge(e, column, table)
		} else {
			l.zero(c)
		}
	}
	for i, p := range places {
		l.store(e, []place{p}, values[i])
	}
	return value{large: &whole, temporary: true}
}
