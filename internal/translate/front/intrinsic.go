package front

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// This file lowers the functions and methods that have no body to inline.

var atomics = map[string]ir.Op{
	"Add": ir.Add, "And": ir.And, "Or": ir.Or, "Swap": ir.Swap, "Store": ir.Swap, "CompareAndSwap": ir.CompareSwap, "Load": ir.Get,
	"AtomicAdd": ir.Add, "AtomicMin": ir.Minimum, "AtomicMax": ir.Maximum,
}

func (l *lowerer) intrinsic(e *ast.CallExpr, obj *types.Func, args []value) (results []value, ok bool) {
	path := obj.Pkg().Path()
	if f := ir.Lookup(path, obj.Name()); f != nil {
		call := &ir.Call{T: f.Result, Func: f, Args: l.leaves(args...)}
		if f.Result == ir.Bool {
			call = narrow(call, ir.Bool) // widening changes no answer, and would need a device with float64
		}
		return []value{scalar(call)}, true
	}
	stem := strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(obj.Name(), "2346"), "Int"), "Uint")
	if op, known := atomics[stem]; known && (path == atomicPath || path == kernelPath) {
		operands := l.allFrozen(l.leaves(args[1:]...))
		result := l.atomic(e, op, *args[0].target, operands)
		if stem == "Add" {
			result = op.Combine(result, operands[0])
		} else if op == ir.CompareSwap {
			result = ir.Same(result, operands[0])
		}
		return []value{scalar(result)}, true
	}
	return nil, false
}

// atomic emits an update, and returns the old value.
func (l *lowerer) atomic(at ast.Node, op ir.Op, p place, operands []ir.Expr) ir.Expr {
	l.refuseReduced(at, p)
	old := l.kernel.NewVar("old", p.layout.T)
	variable, element := p.storage()
	if variable != nil {
		panic(l.refuse(at, "an atomic operation needs an element of an array, and %s is a variable: assign to it plainly", variable.Name))
	}
	u := &ir.Update{Element: element, Op: op, Values: operands, Old: old}
	if element.Array.Local() && !element.Array.Shared {
		l.out = append(l.out, l.kernel.Expand(u)...)
	} else {
		l.emit(u)
	}
	return old
}

// arrayMethod lowers a method of array.Grid or array.Cube.
func (l *lowerer) arrayMethod(e *ast.CallExpr, s sequence, name string) []value {
	rank := s.array.Rank
	if fromLast := slices.Index([]string{"Cols", "Rows", "Planes"}, name); fromLast >= 0 {
		return []value{scalar(&ir.Len{Array: s.array, Dim: rank - 1 - fromLast})}
	}
	var texts []string
	for _, arg := range e.Args[:min(len(e.Args), rank)] {
		texts = append(texts, types.ExprString(arg))
	}
	text := strings.Join(texts, ", ")
	if name == "Set" && isReduced(s.array) && len(e.Args) > rank {
		p := l.index(s, l.leaves(l.values(e.Args[:rank]...)...), text)
		l.reduce(p, &ast.CallExpr{Fun: e.Fun, Args: e.Args[:rank]}, e.Args[rank])
		return nil
	}
	args := l.values(e.Args...)
	if name == "Row" {
		s.row = []ir.Expr{l.frozen(l.checkedIndex(s.array, 0, args[0].leaves[0], true))}
		return []value{{sequence: &s}}
	}
	switch p := l.index(s, l.leaves(args[:rank]...), text); name {
	case "At":
		return []value{l.read(e, p)}
	case "Ref":
		return []value{{target: l.pinned(p)}}
	default:
		l.store(e, []place{p}, args[rank])
		return nil
	}
}

func isGroupMethod(fn *types.Func) bool {
	return fn.Signature().Recv() != nil && isGroup(fn.Signature().Recv().Type())
}

func (l *lowerer) groupMethod(e *ast.CallExpr, name string) ir.Expr {
	if name == "Items" {
		panic(l.refuse(e, "a group's items can only be ranged over: write for it := range g.Items()"))
	}
	d, ok := l.scalar(e.Args[0]).(*ir.Const)
	if !ok || d.Bits >= uint64(len(l.kernel.Group)) {
		panic(l.refuse(e.Args[0], "a group's dimension must be the constant 0, 1 or 2"))
	}
	index, size := l.groupIndex(int(d.Bits)), ir.IntConst(l.kernel.Group[d.Bits])
	return map[string]ir.Expr{"Index": index, "Size": size, "First": ir.Apply(index, token.MUL, size)}[name]
}

func (l *lowerer) groupIndex(d int) ir.Expr {
	if d < len(l.kernel.Indices) {
		return l.kernel.Indices[d]
	}
	return ir.IntConst(0)
}

// itemsLoop lowers a loop over the items of the kernel's group.
func (l *lowerer) itemsLoop(s *ast.RangeStmt, label string) {
	if l.inItems {
		panic(l.refuse(s, "a loop over a group's items cannot be inside another: end the outer one first"))
	}
	k, outer := l.kernel, l.kernel.Vars
	var counters []*ir.Var
	local, global := slices.Repeat([]ir.Expr{ir.IntConst(0)}, 3), slices.Repeat([]ir.Expr{ir.IntConst(0)}, 3)
	for d, index := range k.Indices {
		counters = append(counters, k.NewVar("local", ir.Int))
		local[d], global[d] = counters[d], ir.Apply(ir.Apply(index, token.MUL, ir.IntConst(k.Group[d])), token.ADD, counters[d])
	}
	t := target{label, k.NewLabel(), k.NewLabel()}
	l.inItems, l.targets = true, append(l.targets, t)
	body := l.nested(func() {
		if s.Key != nil {
			l.assignAll(s, []ast.Expr{s.Key}, []value{{leaves: slices.Concat(local, global)}})
		}
		l.block(t.next, func() { l.stmts(s.Body.List) })
	})
	l.inItems, l.targets = false, l.targets[:len(l.targets)-1]
	if len(ir.Escapes(body)) > 0 {
		panic(l.refuse(s, "a group's items run at once, so one cannot break or return for the others: use continue"))
	}
	for _, v := range ir.Assigned(body).Sorted() {
		if v.ID < outer {
			panic(l.refuse(s, "the items of a group run at once, so they cannot all assign to %s: declare it inside the loop, or make it an array with an element for each item", v.Name))
		}
	}
	for d, counter := range slices.Backward(counters) {
		body = []ir.Stmt{ir.Range(counter, ir.IntConst(k.Group[d]), ir.Items, body...)}
	}
	l.emit(body[0])
}
