package front

import (
	"cmp"
	"go/ast"
	"go/types"
	"strings"

	"github.com/tandemrt/tandem/internal/translate/ir"
	"github.com/tandemrt/tandem/internal/translate/opt"
)

// maxStatements bounds a kernel with its helpers inlined, which can grow
// exponentially with the source.
const maxStatements = 20000

// lowerer translates one kernel, whose source is known to be well typed.
type lowerer struct {
	*frame
	kernel *ir.Kernel
	// typeArgs serves all frames, since no function is in two of them.
	typeArgs   map[*types.TypeParam]types.Type
	regions    map[*ir.Param][]limits
	out        []ir.Stmt // the list being written
	statements int
	inItems    bool // within a loop over a group's items
}

// frame is the kernel's function, or one inlined call of a helper.
type frame struct {
	*Package
	caller     *frame
	fn         *ast.FuncDecl
	variables  map[types.Object]place
	references map[types.Object]value
	results    []place
	end        ir.Label
	targets    []target
	// early holds the values of operands that were evaluated ahead of their place.
	early map[ast.Expr]value
}

// refused carries an error out of the recursive descent, to lower.
type refused struct{ err error }

func (l *lowerer) refuse(at ast.Node, format string, args ...any) refused {
	return refused{l.errorf(at, format, args...)}
}

// instantiate lowers a kernel for each choice of its type parameters. One that
// cannot be translated, such as a reduction of bytes, is left out.
func (p *Package) instantiate(fn *marked, k *Kernel) error {
	var params *types.TypeParamList
	if obj, ok := p.info.Defs[fn.Name].(*types.Func); ok {
		params = obj.Signature().TypeParams()
	}
	choices, err := p.typeChoices(params)
	for _, typeArgs := range choices {
		l := &lowerer{kernel: &ir.Kernel{Name: k.Name, Independent: fn.independent, Relaxed: fn.relaxed}, typeArgs: typeArgs, regions: map[*ir.Param][]limits{}}
		var names []string
		for param := range params.TypeParams() {
			names = append(names, typeArgs[param].String())
		}
		l.kernel.Types = strings.Join(names, ", ")
		signature, refusal := l.lower(p, fn)
		if err = cmp.Or(err, refusal); refusal == nil {
			k.Instances, k.Signature = append(k.Instances, l.kernel), signature
		}
	}
	if len(k.Instances) > 0 {
		return nil
	}
	return err
}

func (l *lowerer) lower(p *Package, fn *marked) (signature Signature, err error) {
	defer func() {
		if r := recover(); r != nil {
			refusal, ok := r.(refused)
			if !ok {
				panic(r)
			}
			err = refusal.err
		}
	}()
	k := l.kernel
	l.enter(p, fn.FuncDecl)
	signature = l.signature(fn)
	l.annotate(fn)
	l.block(l.end, func() { l.stmts(fn.own) })
	k.Source = l.out
	if k.Body = opt.SplitConditions(opt.Optimize(&k.Names, l.out, opt.Needed), l.newSite); k.Relaxed {
		k.Body = opt.Expose(&k.Names, k.Body)
	}
	ir.Walk(k.Body, func(s ir.Stmt) {
		if e, writes := ir.Touched(s); e != nil {
			_, stores := s.(*ir.Store)
			e.Array.Read, e.Array.Written = e.Array.Read || !stores, e.Array.Written || writes
		}
	})
	l.findReductions()
	k.Renumber()
	return signature, nil
}

func (l *lowerer) enter(p *Package, fn *ast.FuncDecl) {
	l.frame = &frame{
		Package: p, caller: l.frame, fn: fn, end: l.kernel.NewLabel(),
		variables: map[types.Object]place{}, references: map[types.Object]value{}, early: map[ast.Expr]value{},
	}
}

func (l *lowerer) signatureOf(fn *ast.FuncDecl) *types.Signature {
	obj, ok := l.info.Defs[fn.Name].(*types.Func)
	if !ok {
		panic(l.refuse(fn.Name, "%s clashes with another name: rename it", fn.Name.Name))
	}
	return obj.Signature()
}

func at(obj types.Object) ast.Node { return &ast.Ident{NamePos: obj.Pos()} }

func (l *lowerer) emit(s ir.Stmt) {
	if l.statements++; l.statements > maxStatements {
		panic(l.refuse(l.fn.Name, "kernel %s has over %d statements once its helpers are inlined: replace repeated calls with a loop", l.kernel.Name, maxStatements))
	}
	l.out = append(l.out, s)
}

// nested returns what write emits, as a list of its own.
func (l *lowerer) nested(write func()) []ir.Stmt {
	outer := l.out
	l.out = nil
	write()
	inner := l.out
	l.out = outer
	return inner
}

func (l *lowerer) block(label ir.Label, write func()) {
	l.emit(&ir.Block{Label: label, Body: l.nested(write)})
}

func (l *lowerer) branch(cond ir.Expr, then, otherwise func()) {
	l.emit(&ir.If{Site: l.newSite(), Cond: cond, Then: l.nested(then), Else: l.nested(otherwise)})
}

// hold keeps the present value of e in a new variable.
func (l *lowerer) hold(name string, e ir.Expr) *ir.Var {
	v := l.kernel.NewVar(name, e.Type())
	l.emit(&ir.Assign{Var: v, Value: e})
	return v
}

// frozen returns e in a form that later assignments do not change.
func (l *lowerer) frozen(e ir.Expr) ir.Expr {
	return ir.Map(e, func(e ir.Expr) ir.Expr {
		if v, ok := e.(*ir.Var); ok {
			return l.hold(v.Name, v)
		}
		return e
	})
}

func (l *lowerer) allFrozen(list []ir.Expr) (out []ir.Expr) {
	for _, e := range list {
		out = append(out, l.frozen(e))
	}
	return out
}

func (l *lowerer) check(c ir.Check) {
	c.Site = l.newSite()
	l.emit(&c)
}

func (l *lowerer) newSite() ir.Site {
	l.kernel.Sites++
	return ir.Site(l.kernel.Sites - 1)
}
