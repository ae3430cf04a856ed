package group

import (
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// This file finds where each item keeps to its own elements of a group's array.

// linear is a sum of multiples of variables. The key nil has the constant.
type linear map[*ir.Var]int

// owner analyses which elements each item of one loop over the items touches.
type owner struct {
	kernel   *ir.Kernel
	counters []*ir.Var
	// defined holds the variables that the loop assigns in one way only.
	defined map[*ir.Var]ir.Expr
}

func newOwner(k *ir.Kernel, loop *ir.Count) (owner, []ir.Stmt) {
	counters, body := loop.Nest()
	o := owner{k, counters, map[*ir.Var]ir.Expr{}}
	ir.Walk(body, func(s ir.Stmt) {
		v := ir.Target(s)
		earlier, seen := o.defined[v]
		if assign, ok := s.(*ir.Assign); ok && (!seen || ir.Equal(earlier, assign.Value)) {
			o.defined[v] = assign.Value
		} else {
			o.defined[v] = nil
		}
	})
	return o, body
}

// add adds a multiple of e to sum, unless e is not linear in the counters.
func (o owner) add(sum linear, scale int, e ir.Expr) bool {
	switch e := e.(type) {
	case *ir.Const:
		sum[nil] += scale * int(e.Bits)
		return true
	case *ir.Var:
		if slices.Contains(o.counters, e) {
			sum[e] += scale
			return true
		}
		return o.defined[e] != nil && o.add(sum, scale, o.defined[e])
	case *ir.Binary:
		if c, ok := e.Y.(*ir.Const); ok && e.Op == token.MUL {
			return o.add(sum, scale*int(c.Bits), e.X)
		} else if c, ok := e.X.(*ir.Const); ok && e.Op == token.MUL {
			return o.add(sum, scale*int(c.Bits), e.Y)
		}
		return e.Op == token.ADD && o.add(sum, scale, e.X) && o.add(sum, scale, e.Y)
	}
	return false
}

// slot returns which of its item's own elements e is, if the array holds a run of
// them for each item in turn.
func (o owner) slot(e *ir.Element) (slot int, own bool) {
	sum, each := linear{}, e.Array.Len/items(o.kernel)
	own = each*items(o.kernel) == e.Array.Len && o.add(sum, 1, e.Index[0])
	for d, stride := len(o.counters)-1, each; d >= 0; d, stride = d-1, stride*o.kernel.Group[d] {
		own = own && (sum[o.counters[d]] == stride || o.kernel.Group[d] == 1)
	}
	return sum[nil], own && 0 <= sum[nil] && sum[nil] < each
}

// sets reports whether every item stores its one element of an array before it
// otherwise touches the array.
func (o owner) sets(list []ir.Stmt, array *ir.Param) bool {
	for _, s := range list {
		switch s := s.(type) {
		case *ir.Store:
			if s.Array == array {
				_, own := o.slot(&s.Element)
				return own && array.Len == items(o.kernel)
			}
		case *ir.If:
			if o.sets(s.Then, array) && o.sets(s.Else, array) {
				return true
			}
		}
		if whole := []ir.Stmt{s}; len(ir.Escapes(whole)) > 0 || slices.Contains(ir.Locals(whole), array) {
			return false
		}
	}
	return false
}

// DropClearing leaves out the clearing of arrays that the items fill before any reads them.
func DropClearing(k *ir.Kernel, list []ir.Stmt) (out []ir.Stmt) {
	for i, s := range list {
		if loop, ok := s.(*ir.Count); ok && loop.Role == ir.Clearing {
			if array := ir.Locals(loop.Body)[0]; array.Shared && fills(k, list[i+1:], array) {
				continue
			}
		}
		out = append(out, ir.MapLists(s, func(inner []ir.Stmt) []ir.Stmt { return DropClearing(k, inner) }))
	}
	return out
}

// fills reports whether a list never sees what an array held before it.
func fills(k *ir.Kernel, list []ir.Stmt, array *ir.Param) bool {
	touches := func(s ir.Stmt) bool { return slices.Contains(ir.Locals([]ir.Stmt{s}), array) }
	at := slices.IndexFunc(list, touches)
	if at < 0 {
		return false
	}
	loop, counts := list[at].(*ir.Count)
	if ir.IsItems(list[at]) {
		o, body := newOwner(k, loop)
		// Before the barrier, another item's element may not be set yet.
		return o.sets(body, array) && !ir.Touches(body, func(e *ir.Element, _ bool) bool {
			_, own := o.slot(e)
			return e.Array == array && !own
		})
	}
	return counts && !slices.ContainsFunc(list[at+1:], touches) && fills(k, loop.Body, array)
}

// toRegisters turns the arrays of which each item touches only its own elements
// into variables of the threads.
func toRegisters(names *ir.Names, k *ir.Kernel, body []ir.Stmt) []ir.Stmt {
	registers := map[*ir.Param][]*ir.Var{}
	for _, array := range ir.Locals(body) {
		for i := 0; array.Shared && i < array.Len/items(k); i++ {
			registers[array] = append(registers[array], names.NewVar(array.Name, array.T))
		}
	}
	for count := -1; ; count = len(registers) {
		if out := replace(k, body, nil, registers); len(registers) == count {
			return out
		}
	}
}

// replace puts registers in the place of elements, and deletes the arrays for which it cannot.
func replace(k *ir.Kernel, list []ir.Stmt, o *owner, registers map[*ir.Param][]*ir.Var) (out []ir.Stmt) {
	for _, s := range list {
		inner := o
		if loop, ok := s.(*ir.Count); ok && loop.Role == ir.Clearing && registers[ir.Locals(loop.Body)[0]] != nil {
			for _, v := range registers[ir.Locals(loop.Body)[0]] {
				out = append(out, &ir.Assign{Var: v, Value: &ir.Const{T: v.T}})
			}
			continue
		} else if ir.IsItems(s) && o == nil {
			own, _ := newOwner(k, loop)
			inner = &own
		}
		if e, _ := ir.Touched(s); e != nil && registers[e.Array] != nil {
			slot, own := 0, false
			if o != nil {
				slot, own = o.slot(e)
			}
			if load, ok := s.(*ir.Load); ok && own {
				s = &ir.Assign{Var: load.Var, Value: registers[e.Array][slot]}
			} else if store, ok := s.(*ir.Store); ok && own {
				s = &ir.Assign{Var: registers[e.Array][slot], Value: store.Value}
			} else {
				delete(registers, e.Array)
			}
		}
		out = append(out, ir.MapLists(s, func(list []ir.Stmt) []ir.Stmt { return replace(k, list, inner, registers) }))
	}
	return out
}
