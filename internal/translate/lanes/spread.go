package lanes

import (
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// spreader completes the groups of a plan. A variable that outlives one is kept in
// an array, read at the group's start and written at its end. Between those it is a
// scalar, so that compilers turn branches into selections and not into masked stores.
type spreader struct {
	*plan
	lanes int
	// typical is a guess at count.
	typical int
	arrays  map[*ir.Var]*ir.Param
	widened map[*ir.Param]*ir.Param // declared arrays, to those with an element for each lane
}

func (v *vectoriser) newSpreader(p *plan, lanes int) *spreader {
	s := &spreader{p, lanes, lanes, map[*ir.Var]*ir.Param{}, map[*ir.Param]*ir.Param{}}
	seen := ir.VarSet{}
	for _, sum := range v.sums {
		for _, variable := range sum.Vars {
			seen[variable] = true
		}
	}
	for _, group := range p.groups {
		for _, variable := range mentioned(group.Body) {
			if seen[variable] && s.arrays[variable] == nil {
				s.arrays[variable] = v.NewLocal(variable.Name, variable.T, lanes)
			}
			seen[variable] = p.varying[variable] && !s.isShared(variable) || variable == p.on || variable == p.resume
		}
	}
	for _, array := range ir.Locals(p.out) {
		if v.isPrivate(array) {
			s.widened[array] = v.NewLocal(array.Name, array.T, array.Len*lanes)
		}
	}
	return s
}

// isShared reports whether a variable that varies needs no array all the same.
func (s *spreader) isShared(v *ir.Var) bool {
	return v == s.loop.Var || v == s.lane || v == s.any || s.carried[v] || slices.ContainsFunc(s.partials, func(partial ir.Partial) bool { return partial.Var == v })
}

func mentioned(list []ir.Stmt) []*ir.Var {
	set := ir.Read(list)
	for v := range ir.Assigned(list) {
		set[v] = true
	}
	return set.Sorted()
}

func (s *spreader) list(list []ir.Stmt) (out []ir.Stmt) {
	for _, stmt := range list {
		if group, ok := stmt.(*ir.Count); ok && group.Var == nil {
			out = append(out, s.overLanes(group))
		} else {
			out = append(out, ir.MapLists(stmt, s.list))
		}
	}
	return out
}

func (s *spreader) overLanes(group *ir.Count) ir.Stmt {
	before := []ir.Stmt{&ir.Assign{Var: s.loop.Var, Value: ir.Apply(s.base, token.ADD, s.lane)}}
	var after []ir.Stmt
	assigned := ir.Assigned(group.Body)
	for _, v := range mentioned(group.Body) {
		if array := s.arrays[v]; array != nil {
			if before = append(before, &ir.Load{Var: v, Element: array.At(s.lane)}); assigned[v] {
				after = append(after, &ir.Store{Element: array.At(s.lane), Value: v})
			}
		} else if !s.isShared(v) && blends(group.Body, v) {
			before = append(before, &ir.Assign{Var: v, Value: &ir.Const{T: v.T}})
		}
	}
	body := ir.Rewrite(group.Body, func(stmt ir.Stmt) []ir.Stmt {
		if e, _ := ir.Touched(stmt); e != nil && s.widened[e.Array] != nil {
			stmt = ir.MapOperands(stmt, func(e ir.Expr) ir.Expr { return e })
			e, _ = ir.Touched(stmt)
			*e = s.widened[e.Array].At(ir.Apply(ir.Apply(e.Index[0], token.MUL, ir.IntConst(s.lanes)), token.ADD, s.lane))
		}
		return []ir.Stmt{stmt}
	})
	if group.Role == ir.Lanes {
		body = s.selects(body, s.confined, s.count != nil && s.typical <= 2*shortTrips)
	}
	loop := ir.Range(s.lane, ir.IntConst(s.lanes), group.Role, slices.Concat(before, body, after)...)
	if loop.Partials = group.Partials; s.count != nil {
		loop.Limit, loop.Trips.Typical = s.count, s.typical
	}
	if loop.Role == ir.Lanes && !ir.Has(group.Body, func(s ir.Stmt) bool {
		assign, ok := s.(*ir.Assign)
		return !ok || ir.Cost(s) > 0 || len(ir.Read([]ir.Stmt{assign})) > 0
	}) {
		loop.Role = ir.Clearing // compilers turn it into a block store
	}
	return loop
}

// blends reports whether the first statement to assign v also reads it.
func blends(list []ir.Stmt, v *ir.Var) bool {
	at := slices.IndexFunc(list, func(s ir.Stmt) bool { return ir.Assigned([]ir.Stmt{s})[v] })
	return at >= 0 && (ir.VarSet{v: true}).ReadBy(list[at])
}

// zeroes keeps lanes that wait from computing on stray bits, which are often
// subnormal numbers, and slow.
func (s *spreader) zeroes() []ir.Stmt {
	var stores []ir.Stmt
	for _, v := range s.varying.Sorted() {
		if array := s.arrays[v]; array != nil && s.masks && s.totals[v] == nil {
			stores = append(stores, &ir.Store{Element: array.At(s.lane), Value: &ir.Const{T: v.T}})
		}
	}
	return []ir.Stmt{ir.Range(s.lane, ir.IntConst(s.lanes), ir.Clearing, stores...)}
}

// accumulators returns the code that starts each lane's accumulators, and that
// which folds them into the loop's own.
func (s *spreader) accumulators() (start, finish []ir.Stmt) {
	var fill, fold []ir.Stmt
	for _, sum := range s.sums {
		if s.arrays[sum.Vars[0]] == nil {
			continue
		}
		var parts []ir.Expr
		var totals []*ir.Var
		for i, identity := range sum.Start() {
			element, part := s.arrays[sum.Vars[i]].At(s.lane), s.NewVar("part", sum.Vars[i].T)
			fill = append(fill, &ir.Store{Element: element, Value: identity.(*ir.Assign).Value})
			fold, parts = append(fold, &ir.Load{Var: part, Element: element}), append(parts, part)
			totals = append(totals, s.totals[sum.Vars[i]])
		}
		fold = append(fold, s.Combine(sum.Taking(parts), totals)...)
	}
	if fill == nil {
		return nil, nil
	}
	lanes := ir.IntConst(s.lanes)
	return []ir.Stmt{ir.Range(s.lane, lanes, ir.Clearing, fill...)}, []ir.Stmt{ir.Range(s.lane, lanes, ir.InTurn, fold...)}
}
