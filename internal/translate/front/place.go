package front

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// value is what an expression yields: data, a pointer or an array. A group is none of them.
type value struct {
	leaves []ir.Expr
	// large stands for the leaves of a large value, and is where they are. If that is
	// temporary, nothing else refers to it.
	large     *place
	temporary bool

	target   *place
	sequence *sequence
}

func scalar(e ir.Expr) value { return value{leaves: []ir.Expr{e}} }

// place is where a value is kept: in an element of a parameter, or in a variable.
// Its indices have been checked. The zero place is that of _.
type place struct {
	layout  *ir.Layout
	element ir.Element
	// A variable has a cell for each of its columns. Offset numbers the part among
	// those of the fixed arrays around it.
	cells  []cell
	offset ir.Expr
}

// cell is a scalar variable, or a declared array if the column lies in a fixed array.
type cell struct {
	variable *ir.Var
	array    *ir.Param
}

// sequence is a parameter, a row of one, or a fixed array; or a slice of one of those.
type sequence struct {
	array *ir.Param
	row   []ir.Expr
	fixed *place
	// from and length are nil for the whole.
	from, length ir.Expr
}

// declare returns a new variable, whose content is undefined.
func (l *lowerer) declare(name string, layout *ir.Layout) place {
	p := place{layout: layout, offset: ir.IntConst(0)}
	var add func(name string, layout *ir.Layout, count int)
	add = func(name string, layout *ir.Layout, count int) {
		switch {
		case layout.T == ir.Struct:
			for _, f := range layout.Fields {
				add(name+f.Name, f.Layout, count)
			}
		case layout.T == ir.Fixed:
			add(name, layout.Elem, max(count, 1)*layout.Len)
		case count == 0:
			p.cells = append(p.cells, cell{variable: l.kernel.NewVar(name, layout.T)})
		default:
			array := l.kernel.NewLocal(name, layout.T, count)
			array.Shared = l.kernel.Grouped() && !l.inItems
			p.cells = append(p.cells, cell{array: array})
		}
	}
	add(name, layout, 0)
	return p
}

// zeroed returns a new variable as Go starts it.
func (l *lowerer) zeroed(name string, layout *ir.Layout) place {
	p := l.declare(name, layout)
	for _, c := range p.cells {
		l.zero(c)
	}
	return p
}

func (l *lowerer) zero(c cell) {
	if c.array == nil {
		l.emit(&ir.Assign{Var: c.variable, Value: &ir.Const{T: c.variable.T}})
		return
	}
	k := l.kernel.NewVar("k", ir.Int)
	l.emit(ir.Range(k, ir.IntConst(c.array.Len), ir.Clearing, &ir.Store{Element: c.array.At(k), Value: &ir.Const{T: c.array.T}}))
}

// kept returns a variable of its own that holds a value.
func (l *lowerer) kept(name string, layout *ir.Layout, v value) place {
	if v.temporary {
		return *v.large
	}
	p := l.declare(name, layout)
	l.store(nil, []place{p}, v)
	return p
}

// bind gives a newly declared name its value.
func (l *lowerer) bind(obj types.Object, v value) {
	if v.leaves == nil && v.large == nil {
		l.references[obj] = v
	} else {
		l.variables[obj] = l.kept(obj.Name(), l.layout(at(obj), obj.Type()), v)
	}
}

// part returns a field or an element of a place.
func (p place) part(step ir.Expr) place {
	whole := p.layout
	switch p.layout = whole.Part(step); {
	case p.cells == nil:
		p.element = p.element.Into(step)
	case whole.T == ir.Fixed:
		p.offset = ir.Apply(ir.Apply(p.offset, token.MUL, ir.IntConst(whole.Len)), token.ADD, step)
	default:
		for _, f := range whole.Fields[:step.(*ir.Const).Bits] {
			p.cells = p.cells[len(f.Columns()):]
		}
		p.cells = p.cells[:len(p.layout.Columns())]
	}
	return p
}

func (p place) field(i int) place {
	p.element.Text += "." + p.layout.Fields[i].Name
	return p.part(ir.IntConst(i))
}

// leaves returns the places of the scalars.
func (p place) leaves() (all []place) {
	for _, leaf := range p.layout.Leaves() {
		q := p
		for _, step := range leaf.Path {
			q = q.part(step)
		}
		all = append(all, q)
	}
	return all
}

// storage returns the variable or else the element that holds a scalar.
func (p place) storage() (*ir.Var, ir.Element) {
	switch {
	case p.cells == nil:
		return nil, p.element
	case p.cells[0].array != nil:
		return nil, p.cells[0].array.At(p.offset)
	}
	return p.cells[0].variable, ir.Element{}
}

// pinned returns a place that later assignments do not move.
func (l *lowerer) pinned(p place) *place {
	p.offset, p.element.Index, p.element.Path = l.frozen(p.offset), l.allFrozen(p.element.Index), l.allFrozen(p.element.Path)
	return &p
}

func (l *lowerer) read(at ast.Node, p place) value {
	if l.refuseReduced(at, p); isLarge(p.layout) {
		return value{large: l.pinned(p)}
	}
	return l.load(p)
}

// load returns the leaves that a place holds.
func (l *lowerer) load(p place) (v value) {
	for _, leaf := range p.leaves() {
		variable, element := leaf.storage()
		if variable == nil {
			variable = l.kernel.NewVar(element.Array.Name, leaf.layout.T)
			l.emit(&ir.Load{Var: variable, Element: element})
		}
		v.leaves = append(v.leaves, variable)
	}
	return v
}

// store is write for any values, of which there is one for each place.
func (l *lowerer) store(at ast.Node, places []place, values ...value) {
	if !slices.ContainsFunc(values, func(v value) bool { return v.large != nil }) {
		l.write(at, places, l.leaves(values...))
		return
	}
	if len(places) > 1 {
		places, values = slices.Clone(places), slices.Clone(values)
		for i := range places {
			places[i], values[i] = *l.pinned(places[i]), l.snapshot(values[i])
		}
	}
	for i, p := range places {
		if l.refuseReduced(at, p); values[i].large != nil {
			l.copyLarge(at, p, *values[i].large)
		} else {
			l.write(at, []place{p}, values[i].leaves)
		}
	}
}

// write assigns leaves to places from left to right. Each index and value is that
// from before the first assignment.
func (l *lowerer) write(at ast.Node, places []place, leaves []ir.Expr) {
	var stmts []ir.Stmt
	changed := ir.VarSet{}
	before := func(e ir.Expr) ir.Expr {
		if changed.In(e) {
			return l.hold("t", e)
		}
		return e
	}
	for _, p := range places {
		l.refuseReduced(at, p)
		parts := p.leaves()
		for i, leaf := range parts {
			variable, element := leaf.storage()
			var s ir.Stmt = &ir.Assign{Var: variable, Value: ir.As(leaf.layout.T, leaves[i])}
			if variable == nil {
				s = &ir.Store{Element: element, Value: ir.As(leaf.layout.T, leaves[i]), Completes: len(p.element.Path) == 0 && i == len(parts)-1}
			}
			stmts, changed[variable] = append(stmts, ir.MapOperands(s, before)), true
		}
		leaves = leaves[len(parts):]
	}
	for _, s := range stmts {
		l.emit(s)
	}
}

// locate returns where the value of e is kept, which for a result is a new variable.
func (l *lowerer) locate(e ast.Expr) place {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		if p, ok := l.variables[l.info.Uses[e]]; ok {
			return p
		}
	case *ast.StarExpr:
		return *l.eval(e.X).target
	case *ast.SelectorExpr:
		if obj, ok := l.info.Uses[e.Sel].(*types.Var); ok {
			_, path, _ := types.LookupFieldOrMethod(l.typeOf(e.X), true, obj.Pkg(), obj.Name())
			return l.follow(e.X, path)
		}
	case *ast.IndexExpr:
		return l.index(l.sequence(e.X), []ir.Expr{l.expr(e.Index)}, types.ExprString(e.Index))
	}
	layout := l.layoutOf(e)
	return l.kept("t", layout, l.eval(e))
}

// follow returns the place of e, or of what it points to, and goes into some fields.
func (l *lowerer) follow(e ast.Expr, fields []int) (p place) {
	if isPointer(l.typeOf(e)) {
		p = *l.eval(e).target
	} else {
		p = l.locate(e)
	}
	for _, i := range fields {
		p = p.field(i)
	}
	return p
}

// sequence evaluates whatever can be indexed.
func (l *lowerer) sequence(e ast.Expr) sequence {
	if _, fixed := pointee(l.typeOf(e)).Underlying().(*types.Array); fixed {
		return sequence{fixed: new(l.follow(e, nil))}
	}
	return *l.eval(e).sequence
}

func (s sequence) size() ir.Expr {
	switch {
	case s.length != nil:
		return s.length
	case s.fixed != nil:
		return ir.IntConst(s.fixed.layout.Len)
	}
	return &ir.Len{Array: s.array, Dim: len(s.row)}
}

// index checks indices, and returns the place that they name. text is their source.
func (l *lowerer) index(s sequence, indices []ir.Expr, text string) place {
	if s.length != nil {
		index := l.indexValue(indices[0])
		l.check(ir.Check{Value: index, Want: ir.InRange, Limit: s.length})
		indices = []ir.Expr{ir.Apply(s.from, token.ADD, index)}
		text = "…+" + text
	}
	if s.fixed != nil {
		index := l.indexValue(indices[0])
		if s.length == nil {
			l.check(ir.Check{Value: index, Want: ir.InRange, Limit: s.size()})
		}
		p := s.fixed.part(index)
		p.element.Text += "[" + text + "]"
		return p
	}
	element := ir.Element{Array: s.array, Index: slices.Clone(s.row), Text: fmt.Sprintf("%s[%s%s]", s.array.Name, strings.Repeat("…, ", len(s.row)), text)}
	for _, index := range indices {
		element.Index = append(element.Index, l.checkedIndex(s.array, len(element.Index), index, s.length == nil))
	}
	return place{layout: s.array.Elem, element: element}
}

// indexValue hides a constant, since the Go compiler would refuse one that is out of range.
func (l *lowerer) indexValue(index ir.Expr) ir.Expr {
	index = ir.As(ir.Int, index)
	if _, constant := index.(*ir.Const); constant {
		return l.hold("index", index)
	}
	return l.repeatable("index", index)
}

// checkedIndex checks an index against any declared region and, if asked to, against the length.
func (l *lowerer) checkedIndex(array *ir.Param, d int, index ir.Expr, mayMiss bool) ir.Expr {
	length := &ir.Len{Array: array, Dim: d}
	index = l.indexValue(index)
	if sides := l.regions[array]; sides != nil {
		index = l.hold("index", index) // inference learns of the variable
		l.check(ir.Check{Value: index, Want: ir.InRegion, From: sides[d].from, Limit: sides[d].to, Of: length})
	}
	if mayMiss {
		l.check(ir.Check{Value: index, Want: ir.InRange, Limit: length, Of: length})
	}
	return index
}

// slice lowers s[low:high]. A slice's capacity is its length.
func (l *lowerer) slice(e *ast.SliceExpr) *sequence {
	s := l.sequence(e.X)
	if s.fixed != nil {
		s.fixed = l.pinned(*s.fixed)
	}
	ends := []ir.Expr{ir.IntConst(0), s.size(), s.size(), s.size()}
	bounds := []ast.Expr{e.Low, e.High, e.Max}
	for i, bound := range bounds {
		if bound != nil {
			ends[i] = l.hold("bound", ir.As(ir.Int, l.expr(bound)))
		}
	}
	for i, bound := range slices.Backward(bounds) {
		if bound != nil {
			l.check(ir.Check{Value: ends[i], Want: ir.UpTo, Limit: ends[i+1]})
		}
	}
	s.length = l.hold("length", ir.Apply(ends[1], token.SUB, ends[0]))
	if s.from != nil {
		ends[0] = ir.Apply(s.from, token.ADD, ends[0])
	}
	s.from = ends[0]
	return &s
}
