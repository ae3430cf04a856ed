// Package opt makes a kernel's code simpler without changing what it does.
//
// Compilers would do much of this later. Done here, it lets inference see through
// structs and small arrays, and leaves loops in a form that can be vectorised.
package opt

import "github.com/tandemrt/tandem/internal/translate/ir"

// Unrolling tells which loops of known length are written out.
type Unrolling int

const (
	// Needed unrolls the loops that stand between a small array and registers, or a table
	// and constants, and those that set the pace of a work-group.
	Needed Unrolling = iota
	// Short unrolls every short loop.
	Short
)

// Optimize propagates constants and copies, and unrolls loops. It turns the declared
// arrays that hold only constants into tables, and those that have only constant
// indices into variables. The values of kept count as results.
func Optimize(names *ir.Names, list []ir.Stmt, how Unrolling, kept ...*ir.Var) []ir.Stmt {
	// A new variable may hold a constant, which may fix a loop's length or an index.
	for again := true; again; {
		p := propagator{known: known{facts: facts{}}, names: names, how: how, budget: maxUnrolled}
		list = Simplify(p.list(Tabulate(names, Simplify(list, kept...))), kept...)
		list, again = scalarize(names, list)
	}
	return list
}

// MaxScalarized bounds the length of an array that becomes variables.
const MaxScalarized = 64

// scalarize replaces the declared arrays whose indices are all constant.
func scalarize(names *ir.Names, list []ir.Stmt) (_ []ir.Stmt, changed bool) {
	stays := map[*ir.Param]bool{}
	ir.Walk(list, func(s ir.Stmt) {
		if e, _ := ir.Touched(s); e != nil {
			_, constant := e.Index[0].(*ir.Const)
			_, updates := s.(*ir.Update)
			stays[e.Array] = stays[e.Array] || !constant || updates || !e.Array.Local() || e.Array.Table != nil || e.Array.Len > MaxScalarized
		}
		if ir.IsItems(s) {
			ir.Walk([]ir.Stmt{s}, func(s ir.Stmt) {
				if e, writes := ir.Touched(s); writes && e.Array.Shared {
					stays[e.Array] = true
				}
			})
		}
	})
	type cell struct {
		array *ir.Param
		index uint64
	}
	vars := map[cell]*ir.Var{}
	list = ir.Rewrite(list, func(s ir.Stmt) []ir.Stmt {
		e, _ := ir.Touched(s)
		if e == nil || stays[e.Array] {
			return []ir.Stmt{s}
		}
		c := cell{e.Array, e.Index[0].(*ir.Const).Bits}
		if vars[c] == nil {
			vars[c] = names.NewVar(e.Array.Name, e.Array.T)
		}
		if load, ok := s.(*ir.Load); ok {
			return []ir.Stmt{&ir.Assign{Var: load.Var, Value: vars[c]}}
		}
		return []ir.Stmt{&ir.Assign{Var: vars[c], Value: s.(*ir.Store).Value}}
	})
	return list, len(vars) > 0
}
