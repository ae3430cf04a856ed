package front

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// call lowers a call or a conversion, and returns its results.
func (l *lowerer) call(e *ast.CallExpr) []value {
	if l.info.Types[e.Fun].IsType() {
		return []value{l.conversion(e)}
	}
	name, receiver := l.callee(e)
	switch obj := l.info.Uses[name].(type) {
	case *types.Builtin:
		return []value{scalar(l.builtin(obj.Name(), e))}
	case *types.Func:
		if receiver != nil {
			return l.method(e, receiver, obj)
		}
		args := l.values(e.Args...)
		if results, ok := l.intrinsic(e, obj, args); ok {
			return results
		}
		return l.inline(e, obj, l.info.Instances[name].TypeArgs, args)
	}
	panic(l.refuse(e, noFuncValues))
}

// callee returns the name that a call applies and, for a method, its receiver.
func (l *lowerer) callee(e *ast.CallExpr) (name *ast.Ident, receiver ast.Expr) {
	fun := ast.Unparen(e.Fun)
	switch instance := fun.(type) {
	case *ast.IndexExpr:
		fun = instance.X
	case *ast.IndexListExpr:
		fun = instance.X
	}
	selector, ok := fun.(*ast.SelectorExpr)
	if !ok {
		name, _ = fun.(*ast.Ident)
		return name, nil
	}
	if l.info.Types[selector.X].IsType() {
		panic(l.refuse(e, "a kernel cannot use a method as a function: call it on its receiver"))
	} else if l.info.Types[selector.X].IsValue() {
		receiver = selector.X
	}
	return selector.Sel, receiver
}

func (l *lowerer) conversion(e *ast.CallExpr) value {
	from, to := l.typeOf(e.Args[0]), l.typeOf(e)
	if isReference(from) || isReference(to) {
		if !types.Identical(from.Underlying(), to.Underlying()) {
			panic(l.refuse(e, "a kernel cannot convert %s to %s: copy the elements in a loop", l.typeName(from), l.typeName(to)))
		}
		return l.eval(e.Args[0])
	}
	t, x := l.layoutOf(e).T, l.eval(e.Args[0])
	if t == ir.Struct || t == ir.Fixed {
		return x
	}
	if call, ok := x.leaves[0].(*ir.Call); ok && t == ir.Float32 && call.T == ir.Float64 {
		x = scalar(narrow(call, t))
	}
	return scalar(ir.As(t, x.leaves[0]))
}

// builtin lowers len, min or max; the others have been refused.
func (l *lowerer) builtin(name string, e *ast.CallExpr) ir.Expr {
	if name == "len" {
		l.callsFirst(e.Args...)
		return l.sequence(e.Args[0]).size()
	}
	return l.extreme(name, l.leaves(l.values(e.Args...)...))
}

// extreme returns the min or the max of some operands.
func (l *lowerer) extreme(name string, args []ir.Expr) ir.Expr {
	f, result := map[string]*ir.Func{"min": ir.Min, "max": ir.Max}[name], args[0]
	for _, arg := range args[1:] {
		result = ir.Fold(&ir.Call{T: result.Type(), Func: f, Args: []ir.Expr{result, arg}, Site: l.newSite()})
	}
	return result
}

func (l *lowerer) method(e *ast.CallExpr, receiver ast.Expr, obj *types.Func) []value {
	t := l.typeOf(receiver)
	if obj.Pkg().Path() == arrayPath {
		return l.arrayMethod(e, l.sequence(receiver), obj.Name())
	} else if isGroupMethod(obj) {
		return []value{scalar(l.groupMethod(e, obj.Name()))}
	}
	// A constraint's method is that of the type argument, perhaps of a field embedded in it.
	found, path, _ := types.LookupFieldOrMethod(t, true, obj.Pkg(), obj.Name())
	obj = found.(*types.Func)
	wanted := obj.Signature().Recv().Type()
	l.callsFirst(append([]ast.Expr{receiver}, e.Args...)...)
	var self value
	switch {
	case isReference(pointee(t)):
		self = l.eval(receiver)
	case isPointer(wanted):
		self.target = l.pinned(l.follow(receiver, path[:len(path)-1]))
	default:
		self = l.snapshot(l.read(receiver, l.follow(receiver, path[:len(path)-1])))
	}
	named, ok := types.Unalias(pointee(wanted)).(*types.Named)
	if !ok || types.IsInterface(named) {
		panic(l.refuse(e, noInterfaces))
	}
	return l.inline(e, obj, named.TypeArgs(), append([]value{self}, l.operands(e.Args)...))
}

// narrow returns the float32 form of a call whose float arguments are all
// widened float32 values, and any other call as it is.
func narrow(call *ir.Call, result ir.Type) *ir.Call {
	if !call.Func.Narrows {
		return call
	}
	args := slices.Clone(call.Args)
	for i, arg := range args {
		if arg.Type() != ir.Float64 {
			continue
		}
		if args[i] = ir.Narrowed(arg); args[i] == nil {
			return call
		}
	}
	return &ir.Call{T: result, Func: call.Func, Args: args, Narrow: true}
}

// inline emits the body of a function or a method, and returns its results.
func (l *lowerer) inline(call ast.Node, obj *types.Func, typeArgs *types.TypeList, args []value) []value {
	home := l.Package
	if obj.Pkg() != l.types {
		home = importable[obj.Pkg().Path()]()
	}
	fn := home.decls[declName(obj)][0].function()
	for f := l.frame; f != nil; f = f.caller {
		if f.fn == fn {
			panic(l.refuse(call, "the call of %s is recursive, but a device has no stack: write a loop", fn.Name.Name))
		}
	}
	l.enter(home, fn)
	signature := l.signatureOf(fn)
	for i := range typeArgs.Len() {
		l.typeArgs[cmp.Or(signature.RecvTypeParams(), signature.TypeParams()).At(i)] = l.concrete(typeArgs.At(i))
	}
	if signature.Recv() != nil {
		l.bind(signature.Recv(), args[0])
		args = args[1:]
	}
	for i, arg := range args {
		l.bind(signature.Params().At(i), arg)
	}
	for obj := range signature.Results().Variables() {
		if layout := l.layout(at(obj), obj.Type()); obj.Name() == "" {
			l.results = append(l.results, l.declare(fn.Name.Name, layout))
		} else {
			l.variables[obj] = l.zeroed(obj.Name(), layout)
			l.results = append(l.results, l.variables[obj])
		}
	}
	l.block(l.end, func() { l.stmts(fn.Body.List) })
	var results []value
	for _, p := range l.results {
		result := l.read(call, p)
		result.temporary = result.large != nil
		results = append(results, result)
	}
	l.frame = l.caller
	return results
}
