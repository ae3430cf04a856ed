package lanes

import (
	"go/token"
	"runtime"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// x86 processors sum the absolute differences of 8 or 16 bytes in one instruction. Compilers find
// it, but after each short row of a block they add up a vector's lanes, which takes longer.
const differenceBytes, maxDifferences = 8, 64

// markDifferences gives the role Differences to the loops of a list that can have it.
func markDifferences(list []ir.Stmt) []ir.Stmt {
	if runtime.GOARCH != "amd64" {
		return list
	}
	live := liveAcross(list)
	return ir.Rewrite(list, func(s ir.Stmt) []ir.Stmt {
		if isSimpleLoop(s) {
			if loop := asDifferences(s.(*ir.Count), live); loop != nil {
				s = loop
			}
		}
		return []ir.Stmt{s}
	})
}

func asDifferences(loop *ir.Count, live ir.VarSet) *ir.Count {
	length, fixed := loop.Limit.(*ir.Const)
	if !fixed || !ir.Equal(loop.From, ir.IntConst(0)) || length.Bits%differenceBytes != 0 || length.Bits > maxDifferences || len(loop.Body) < 3 || live[loop.Var] {
		return nil
	}
	along, assigned, values := slopesOf(loop.Body, loop.Var), ir.Assigned(loop.Body), map[*ir.Var]ir.Expr{}
	var loads []ir.Stmt
	for _, s := range loop.Body[:len(loop.Body)-1] {
		if assign, ok := s.(*ir.Assign); ok && !live[assign.Var] {
			values[assign.Var] = ir.Replace(assign.Value, values)
		} else if load, ok := s.(*ir.Load); ok && !live[load.Var] && load.Array.T == ir.Uint8 && along.element(&load.Element) == 1 {
			loads = append(loads, ir.Substitute([]ir.Stmt{s}, values)...)
		} else {
			return nil
		}
	}
	last := loop.Body[len(loop.Body)-1]
	op, term, ok := contribution(last)
	if !ok || op != ir.Add || len(loads) != 2 || slices.ContainsFunc(loads, assigned.ReadBy) || !term.Type().IsInteger() {
		return nil
	}
	sum, term := ir.Target(last), ir.Replace(term, values)
	magnitude := term
	if wider, ok := term.(*ir.Convert); ok {
		magnitude = wider.X
	}
	difference := func(x, y ir.Stmt) ir.Expr {
		t := magnitude.Type()
		return &ir.Call{T: t, Func: ir.Abs, Args: []ir.Expr{ir.Apply(ir.As(t, ir.Target(x)), token.SUB, ir.As(t, ir.Target(y)))}, Site: ir.NoSite}
	}
	if t := magnitude.Type(); !t.IsSigned() || t.Bits() < 16 ||
		!ir.Equal(magnitude, difference(loads[0], loads[1])) && !ir.Equal(magnitude, difference(loads[1], loads[0])) {
		return nil
	}
	marked := around(loop, append(slices.Clip(loads), &ir.Assign{Var: sum, Value: ir.Apply(sum, token.ADD, term)})...)
	marked.Role = ir.Differences
	return marked
}
