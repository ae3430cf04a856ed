package opt

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// maxEvaluated bounds the statements that run in the translator to fill tables. It
// allows two copies of the longest array.
const maxEvaluated = 1 << 22

// Tabulate replaces the declared arrays that hold known constants wherever they are
// read. Their loads go to tables, and the code that filled them is dropped.
func Tabulate(names *ir.Names, list []ir.Stmt) []ir.Stmt {
	candidates := constantArrays(list)
	for count := len(candidates); count > 0; count = len(candidates) {
		t := tabulator{
			names: names, candidates: candidates, budget: maxEvaluated,
			vars: ir.Values{}, contents: map[*ir.Param]*content{}, tables: map[string]*ir.Param{},
		}
		if out := t.list(list); len(candidates) == count {
			return out
		}
	}
	return list
}

// constantArrays returns the declared arrays into which no store takes data. It
// ignores control flow, and only spares the tabulator hopeless work.
func constantArrays(list []ir.Stmt) map[*ir.Param]bool {
	constant, arrays := ir.VarSet{}, map[*ir.Param]bool{}
	ir.Walk(list, func(s ir.Stmt) {
		_, updates := s.(*ir.Update)
		fixed := !updates && readsOnly(s, func(v *ir.Var) bool { return constant[v] })
		if e, writes := ir.Touched(s); e != nil {
			held, seen := arrays[e.Array]
			if fixed = fixed && e.Array.Local() && (held || !seen); writes || updates {
				arrays[e.Array] = fixed
			}
		}
		constant[ir.Target(s)] = fixed
	})
	maps.DeleteFunc(arrays, func(_ *ir.Param, held bool) bool { return !held })
	return arrays
}

// readsOnly reports whether the operands of s are made of constants and allowed variables.
func readsOnly(s ir.Stmt, allowed func(*ir.Var) bool) bool {
	only := true
	ir.WalkOperands(s, func(e ir.Expr) {
		switch e := e.(type) {
		case *ir.Var:
			only = only && allowed(e)
		case *ir.Len:
			only = false
		}
	})
	return only
}

// tabulator makes one pass. Its result is valid if it dropped no candidate.
type tabulator struct {
	names      *ir.Names
	candidates map[*ir.Param]bool
	budget     int
	// vars and contents hold what is known at the present statement.
	vars     ir.Values
	contents map[*ir.Param]*content
	tables   map[string]*ir.Param // by type and content
}

// content is what an array holds. An unknown element is nil.
type content struct {
	elems []*ir.Const
	table *ir.Param // with the same elements, once a load has needed it
}

func (t *tabulator) content(array *ir.Param) *content {
	if t.contents[array] == nil {
		t.contents[array] = &content{elems: array.Table}
		if array.Table == nil {
			t.contents[array].elems = make([]*ir.Const, array.Len)
		}
	}
	return t.contents[array]
}

func (t *tabulator) list(list []ir.Stmt) (out []ir.Stmt) {
	for _, s := range list {
		out = append(out, t.stmt(s)...)
	}
	return out
}

func (t *tabulator) stmt(s ir.Stmt) (out []ir.Stmt) {
	whole := []ir.Stmt{s}
	e, writes := ir.Touched(s)
	_, assigns := s.(*ir.Assign)
	load, _ := s.(*ir.Load)
	fills := ir.Touches(whole, func(e *ir.Element, writes bool) bool { return writes && t.candidates[e.Array] })
	if (fills || assigns || load != nil) && t.vars.RunWith(whole, t.step) == 0 {
		for _, v := range ir.Assigned(whole).Sorted() {
			if value := t.vars[v]; value != nil {
				out = append(out, &ir.Assign{Var: v, Value: value})
			}
		}
		return out
	}
	t.forget(s)
	switch {
	case load != nil && (t.candidates[e.Array] || e.Array.Table != nil):
		return t.load(load)
	case writes:
		delete(t.candidates, e.Array)
	}
	return []ir.Stmt{ir.MapLists(s, func(inner []ir.Stmt) []ir.Stmt {
		defer t.forget(s)
		return t.list(inner)
	})}
}

func (t *tabulator) forget(s ir.Stmt) {
	ir.Walk([]ir.Stmt{s}, func(s ir.Stmt) {
		if e, writes := ir.Touched(s); writes {
			delete(t.contents, e.Array)
		}
		delete(t.vars, ir.Target(s))
	})
}

// step does the part of a statement that ir.Values cannot, and reports whether the
// statement can run here at all.
func (t *tabulator) step(s ir.Stmt) bool {
	if !readsOnly(s, func(v *ir.Var) bool { return t.vars[v] != nil }) {
		return false
	}
	known := true
	folded := ir.MapOperands(s, func(operand ir.Expr) ir.Expr {
		operand = ir.Map(operand, func(e ir.Expr) ir.Expr {
			if v, ok := e.(*ir.Var); ok {
				return t.vars[v]
			}
			return ir.Fold(e)
		})
		_, constant := operand.(*ir.Const)
		known = known && constant
		return operand
	})
	if t.budget--; !known || t.budget < 0 {
		return false
	}
	switch s := folded.(type) {
	case *ir.Load:
		if !t.candidates[s.Array] && s.Array.Table == nil || outOfRange(&s.Element) {
			return false
		}
		t.vars[s.Var] = t.content(s.Array).elems[s.Index[0].(*ir.Const).Bits]
		return t.vars[s.Var] != nil
	case *ir.Store:
		if !t.candidates[s.Array] || outOfRange(&s.Element) {
			return false
		}
		c := t.content(s.Array)
		c.elems[s.Index[0].(*ir.Const).Bits], c.table = s.Value.(*ir.Const), nil
		return true
	case *ir.Check:
		return ir.Equal(s.Fails(), ir.BoolConst(false))
	case *ir.Count:
		return s.Role != ir.Items && len(s.Body) > 0 // an empty loop would spend no budget
	case *ir.Loop:
		return len(s.Body) > 0
	case *ir.Assign, *ir.If, *ir.Block, *ir.Exit:
		return true
	}
	return false
}

// load redirects a load to a table, or else drops the candidate.
func (t *tabulator) load(s *ir.Load) []ir.Stmt {
	c := t.content(s.Array)
	if c.table == nil {
		if slices.Contains(c.elems, nil) {
			delete(t.candidates, s.Array)
			return nil
		}
		c.table = t.table(s.Array.Name, c.elems)
	}
	element := s.Element
	if element.Array = c.table; c.table.T == s.Var.T {
		return []ir.Stmt{&ir.Load{Var: s.Var, Element: element}}
	}
	bits := t.names.NewVar(s.Var.Name, c.table.T)
	return []ir.Stmt{&ir.Load{Var: bits, Element: element}, &ir.Assign{Var: s.Var, Value: ir.FromBits(s.Var.T, bits)}}
}

// table returns the one table with some elements. If one of them has no literal, such
// as an infinity, it holds their bits.
func (t *tabulator) table(name string, elems []*ir.Const) *ir.Param {
	elems = slices.Clone(elems)
	if slices.ContainsFunc(elems, func(c *ir.Const) bool { return !c.HasLiteral() }) {
		bits := ir.BitsOf(elems[0]).Type()
		for i, c := range elems {
			elems[i] = &ir.Const{T: bits, Bits: c.Bits}
		}
	}
	key := []byte{byte(elems[0].T)}
	for _, c := range elems {
		key = binary.AppendUvarint(key, c.Bits)
	}
	if t.tables[string(key)] == nil {
		t.tables[string(key)] = t.names.NewTable(name, elems)
	}
	return t.tables[string(key)]
}
