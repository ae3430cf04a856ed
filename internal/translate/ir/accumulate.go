package ir

import (
	"go/token"
	"slices"
)

// Accumulator is variables that collect the updates of one element, to be applied once.
type Accumulator struct {
	// Update folds the variables into the element.
	*Update
	Vars []*Var
}

// Start returns the code that sets the variables to the identity.
func (a Accumulator) Start() (list []Stmt) {
	first := slices.IndexFunc(a.Array.Elem.Leaves(), func(leaf Leaf) bool {
		return slices.EqualFunc(leaf.Path[:min(len(leaf.Path), len(a.Path))], a.Path, Equal)
	})
	for i, v := range a.Vars {
		list = append(list, &Assign{v, As(v.T, a.Array.Reduction.Identity[first+i])})
	}
	return list
}

// Exists returns the condition that a parameter has the element. An accumulator needs
// it, since the checks stand with the updates, which perhaps no work-item reached.
func (e Element) Exists() Expr {
	var exists Expr = BoolConst(true)
	for d, index := range e.Index {
		exists = Apply(exists, token.LAND, Apply(As(Uint, index), token.LSS, As(Uint, &Len{e.Array, d})))
	}
	return exists
}

// Taking returns the update that folds other values into the variables.
func (a Accumulator) Taking(values []Expr) *Update {
	return &Update{Element: a.Element, Op: a.Op, Values: values}
}

// mostAccumulators keeps them within a GPU's registers and local memory.
const mostAccumulators = 16

// Accumulate diverts the updates of private arrays whose element depends on no
// variable that the list assigns, nor on those that differ between its runs. With wide
// set, sums of float32 are collected in float64, so that they stay accurate however long.
func (n *Names) Accumulate(list []Stmt, private func(*Param) bool, wide bool, differ ...*Var) (_ []Stmt, all []Accumulator) {
	varying, count := Assigned(list), 0
	for _, v := range differ {
		varying[v] = true
	}
	list = Rewrite(list, func(s Stmt) []Stmt {
		u, ok := s.(*Update)
		if !ok || !private(u.Array) || slices.ContainsFunc(u.Index, varying.In) {
			return []Stmt{s}
		}
		at := slices.IndexFunc(all, func(a Accumulator) bool { return a.Same(u.Element) })
		if at < 0 {
			if _, fixed := constants(u.Path); !fixed || count >= mostAccumulators {
				return []Stmt{s}
			}
			a := Accumulator{Update: &Update{Element: u.Element, Op: u.Op}}
			for _, v := range u.Values {
				t := v.Type()
				if wide && t == Float32 && u.Op == Add {
					t = Float64
				}
				a.Vars = append(a.Vars, n.NewVar(u.Array.Name, t))
				a.Values = append(a.Values, As(v.Type(), a.Vars[len(a.Vars)-1]))
			}
			at, all, count = len(all), append(all, a), count+len(a.Vars)
		}
		return n.Combine(u, all[at].Vars)
	})
	return list, all
}
