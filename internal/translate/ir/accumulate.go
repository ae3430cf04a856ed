package ir

import (
	"go/token"
	"math"
	"slices"
)

// Accumulator is variables that collect the updates of one element, to be applied once.
type Accumulator struct {
	// Update folds the variables into the element.
	*Update
	Vars []*Var
	// Lost, if not nil, holds what the additions to a float32 sum have lost.
	Lost *Var
}

// Start returns the code that sets the variables to the identity.
func (a Accumulator) Start() (list []Stmt) {
	first := slices.IndexFunc(a.Array.Elem.Leaves(), func(leaf Leaf) bool {
		return slices.EqualFunc(leaf.Path[:min(len(leaf.Path), len(a.Path))], a.Path, Equal)
	})
	for i, v := range a.Vars {
		list = append(list, &Assign{v, As(v.T, a.Array.Reduction.Identity[first+i])})
	}
	if a.Lost != nil {
		list = append(list, &Assign{a.Lost, &Const{T: a.Lost.T}})
	}
	return list
}

// SumsFloat32 reports whether the array has float32 numbers that are reduced by addition.
func (p *Param) SumsFloat32() bool {
	return p.Reduction != nil && (p.Reduction.Op == Add && slices.Contains(p.Elem.Columns(), Float32) || slices.Contains(p.Reduction.Summed, true))
}

// Float32TermsPerItem guesses how many terms a work-item adds to float32 sums.
func Float32TermsPerItem(k *Kernel) (terms int) {
	const rounds = 16
	Walk(k.Body, func(s Stmt) {
		if u, ok := s.(*Update); ok && u.AddsFloat32() {
			terms++
		}
	})
	if Has(k.Body, func(s Stmt) bool { return IsLoop(s) && Contains[*Update](Lists(s)[0]) }) {
		return terms * rounds
	}
	return terms
}

// OnlySums reports whether the operator adds every leaf.
func (r *Reduction) OnlySums() bool {
	return r.Op == Add || r.Summed != nil && !slices.Contains(r.Summed, false)
}

// AddsFloat32 reports whether the update adds a term of that type.
func (u *Update) AddsFloat32() bool { return u.Op == Add && u.Layout().T == Float32 }

// Changes reports whether the update may change a leaf of its element.
func (u *Update) Changes(leaf int) bool {
	return u.Op != Own || u.Array.Reduction.Summed == nil || !u.Array.Reduction.Summed[leaf]
}

// FindSummed sets Summed for a user's operator.
func (r *Reduction) FindSummed() {
	values := map[*Var]Expr{} // in terms of the operands
	for _, s := range r.Body {
		if assign, ok := s.(*Assign); ok {
			values[assign.Var] = Replace(assign.Value, values)
			continue
		}
		for v := range Assigned([]Stmt{s}) {
			values[v] = &Var{T: v.T} // it is not known
		}
	}
	body := slices.Clone(r.Body)
	for _, into := range r.Into {
		body = append(body, &Assign{into, into}) // the results are read afterwards
	}
	for i, into := range r.Into {
		adds := into.T == Float32 && (Equal(values[into], Apply(into, token.ADD, r.With[i])) || Equal(values[into], Apply(r.With[i], token.ADD, into)))
		influenced := Dependent(body, VarSet{into: true, r.With[i]: true}, func(Stmt) bool { return false })
		r.Summed = append(r.Summed, adds && !slices.ContainsFunc(r.Into, func(other *Var) bool { return other != into && influenced[other] }))
	}
}

// Magnitude returns the absolute value of a float.
func Magnitude(x Expr) Expr {
	return Fold(&Call{T: x.Type(), Func: Lookup("math", "Abs"), Args: []Expr{x}, Narrow: x.Type() == Float32})
}

// AddCompensated returns the code that adds a term to a sum by Kahan's method. lost starts at zero.
func (n *Names) AddCompensated(sum, lost *Var, term Expr) []Stmt {
	whole, old := n.NewVar("term", sum.T), n.NewVar("old", sum.T)
	return []Stmt{
		&Assign{whole, Apply(term, token.ADD, lost)}, &Assign{old, sum}, &Assign{sum, Apply(old, token.ADD, whole)},
		&Assign{lost, Apply(whole, token.SUB, Apply(sum, token.SUB, old))},
		// An infinite sum must not become a NaN.
		When(Not(Apply(Magnitude(lost), token.LEQ, FloatConst(sum.T, math.MaxFloat32))), &Assign{lost, &Const{T: sum.T}}),
	}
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

// maxAccumulators keeps them within a GPU's registers and local memory.
const maxAccumulators = 16

// Accumulate diverts the updates of private arrays whose element depends on no
// variable that the list assigns, nor on those that differ between its runs. So that they
// stay accurate, sums of float32 are collected in float64 if wide is set, and are otherwise compensated.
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
			if _, fixed := constants(u.Path); !fixed || count >= maxAccumulators {
				return []Stmt{s}
			}
			a := Accumulator{Update: &Update{Element: u.Element, Op: u.Op}}
			for _, v := range u.Values {
				t := v.Type()
				if wide && t == Float32 && u.Op == Add {
					t = Float64
				} else if t == Float32 && u.Op == Add {
					a.Lost = n.NewVar("lost", t)
				}
				a.Vars = append(a.Vars, n.NewVar(u.Array.Name, t))
				a.Values = append(a.Values, As(v.Type(), a.Vars[len(a.Vars)-1]))
			}
			at, all, count = len(all), append(all, a), count+len(a.Vars)
		}
		if a := all[at]; a.Lost != nil {
			return n.AddCompensated(a.Vars[0], a.Lost, u.Values[0])
		}
		return n.Combine(u, all[at].Vars)
	})
	return list, all
}
