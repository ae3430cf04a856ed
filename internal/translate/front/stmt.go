package front

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// target is a loop or a switch that break or continue may name.
type target struct {
	name      string
	end, next ir.Label // next is 0 for a switch
}

func (l *lowerer) stmts(list []ast.Stmt) {
	for _, s := range list {
		l.stmt(s, "")
	}
}

// stmt lowers s, which may be nil, under the Go label that it carries.
func (l *lowerer) stmt(s ast.Stmt, label string) {
	switch s := s.(type) {
	case nil, *ast.EmptyStmt:
	case *ast.BlockStmt:
		l.stmts(s.List)
	case *ast.LabeledStmt:
		l.stmt(s.Stmt, s.Label.Name)
	case *ast.ExprStmt:
		l.values(s.X)
	case *ast.DeclStmt:
		l.declaration(s.Decl.(*ast.GenDecl))
	case *ast.AssignStmt:
		if s.Tok == token.ASSIGN || s.Tok == token.DEFINE {
			l.assign(s, s.Lhs, s.Rhs)
		} else {
			l.callsFirst(s.Lhs[0], s.Rhs[0])
			l.update(s, l.locate(s.Lhs[0]), s.Tok-token.ADD_ASSIGN+token.ADD, l.expr(s.Rhs[0]))
		}
	case *ast.IncDecStmt:
		op := token.ADD
		if s.Tok == token.DEC {
			op = token.SUB
		}
		l.callsFirst(s.X)
		l.update(s, l.locate(s.X), op, ir.As(l.layoutOf(s.X).T, ir.IntConst(1)))
	case *ast.IfStmt:
		l.stmt(s.Init, "")
		l.branch(l.scalar(s.Cond), func() { l.stmts(s.Body.List) }, func() { l.stmt(s.Else, "") })
	case *ast.SwitchStmt:
		l.switchStmt(s, label)
	case *ast.ForStmt:
		l.forStmt(s, label)
	case *ast.RangeStmt:
		l.rangeStmt(s, label)
	case *ast.BranchStmt:
		l.jump(s)
	case *ast.ReturnStmt:
		l.returnStmt(s)
	default:
		panic(l.refuse(s, "a kernel cannot use this statement: use assignments, if, switch and for"))
	}
}

func (l *lowerer) declaration(d *ast.GenDecl) {
	if d.Tok != token.VAR {
		return // the type checker has resolved constants and types
	}
	for _, spec := range d.Specs {
		spec := spec.(*ast.ValueSpec)
		var names []ast.Expr
		for _, name := range spec.Names {
			names = append(names, name)
			if len(spec.Values) == 0 && name.Name != "_" {
				l.variables[l.info.Defs[name]] = l.zeroed(name.Name, l.layoutOf(name))
			}
		}
		if len(spec.Values) > 0 {
			l.assign(spec, names, spec.Values)
		}
	}
}

func (l *lowerer) update(at ast.Node, p place, op token.Token, operand ir.Expr) {
	if isReduced(p.element.Array) {
		l.contribute(at, p, op, operand)
		return
	}
	l.write(at, []place{p}, []ir.Expr{l.binary(op, l.read(at, p).leaves[0], operand)})
}

func (l *lowerer) assign(at ast.Node, lhs, rhs []ast.Expr) {
	if id, ok := lhs[0].(*ast.Ident); ok && len(lhs) == 1 && l.info.Defs[id] != nil && isEmptyLiteral(rhs[0]) {
		l.variables[l.info.Defs[id]] = l.zeroed(id.Name, l.layoutOf(id)) // by a loop, as it may be large
		return
	}
	if len(lhs) != len(rhs) || !l.namesReduced(lhs) {
		l.callsFirst(slices.Concat(lhs, rhs)...)
		l.assignAll(at, lhs, l.operands(rhs))
		return
	}
	for i, p := range l.targetsOf(lhs) {
		if !isReduced(p.element.Array) {
			panic(l.refuse(at, "a contribution to a reduction needs a statement of its own"))
		}
		l.reduce(p, lhs[i], rhs[i])
	}
}

// namesReduced reports whether a left side has an element of a reduced array.
func (l *lowerer) namesReduced(lhs []ast.Expr) (found bool) {
	if slices.ContainsFunc(l.kernel.Params, isReduced) {
		l.nested(func() { // only a rehearsal
			found = slices.ContainsFunc(l.targetsOf(lhs), func(p place) bool { return isReduced(p.element.Array) })
		})
	}
	return found
}

func isEmptyLiteral(e ast.Expr) bool {
	literal, ok := e.(*ast.CompositeLit)
	return ok && len(literal.Elts) == 0
}

// targetsOf returns the places that a left side names. A name that it declares has none yet.
func (l *lowerer) targetsOf(lhs []ast.Expr) []place {
	l.callsFirst(lhs...)
	places := make([]place, len(lhs))
	for i, e := range lhs {
		if id, ok := ast.Unparen(e).(*ast.Ident); !ok || id.Name != "_" && l.info.Defs[id] == nil {
			l.layoutOf(e) // a reference cannot be assigned
			places[i] = l.locate(e)
		}
	}
	return places
}

func (l *lowerer) assignAll(at ast.Node, lhs []ast.Expr, values []value) {
	var written []place
	var assigned []value
	for i, p := range l.targetsOf(lhs) {
		id, _ := lhs[i].(*ast.Ident)
		if obj := l.info.Defs[id]; obj != nil && isReference(l.concrete(obj.Type())) {
			l.references[obj] = values[i]
		} else if obj != nil && values[i].temporary {
			l.variables[obj] = *values[i].large
		} else if obj != nil {
			p = l.declare(id.Name, l.layoutOf(id))
			l.variables[obj] = p
		}
		if p.layout != nil {
			written, assigned = append(written, p), append(assigned, values[i])
		}
	}
	l.store(at, written, assigned...)
}

func (l *lowerer) returnStmt(s *ast.ReturnStmt) {
	if len(s.Results) > 0 {
		l.store(s, l.results, l.values(s.Results...)...)
	}
	l.emit(&ir.Exit{Label: l.end})
}

func (l *lowerer) jump(s *ast.BranchStmt) {
	if s.Tok == token.FALLTHROUGH {
		return // clauses goes on with the next body
	}
	for _, t := range slices.Backward(l.targets) {
		label := t.end
		if s.Tok == token.CONTINUE {
			label = t.next
		}
		if label != 0 && (s.Label == nil || s.Label.Name == t.name) {
			l.emit(&ir.Exit{Label: label})
			return
		}
	}
}

// breakable emits a block that break leaves.
func (l *lowerer) breakable(t target, write func()) {
	l.targets = append(l.targets, t)
	l.block(t.end, write)
	l.targets = l.targets[:len(l.targets)-1]
}

func (l *lowerer) switchStmt(s *ast.SwitchStmt, label string) {
	l.stmt(s.Init, "")
	test := l.scalar
	if s.Tag != nil {
		layout := l.layoutOf(s.Tag)
		tag := l.read(s, l.kept("tag", layout, l.values(s.Tag)[0]))
		test = func(e ast.Expr) ir.Expr { return l.compare(token.EQL, layout, tag, l.values(e)[0]) }
	}
	clauses := s.Body.List
	isDefault := func(clause ast.Stmt) bool { return clause.(*ast.CaseClause).List == nil }
	var try func(i int)
	try = func(i int) {
		switch {
		case i < len(clauses) && isDefault(clauses[i]):
			try(i + 1)
		case i < len(clauses):
			l.branch(l.matches(test, clauses[i].(*ast.CaseClause).List), func() { l.clauses(clauses[i:]) }, func() { try(i + 1) })
		case slices.ContainsFunc(clauses, isDefault):
			l.clauses(clauses[slices.IndexFunc(clauses, isDefault):])
		}
	}
	l.breakable(target{name: label, end: l.kernel.NewLabel()}, func() { try(0) })
}

// matches tests the cases in order, and only until one holds.
func (l *lowerer) matches(test func(ast.Expr) ir.Expr, cases []ast.Expr) ir.Expr {
	if len(cases) == 1 {
		return test(cases[0])
	}
	return l.shortCircuit(token.LOR, test(cases[0]), func() ir.Expr { return l.matches(test, cases[1:]) })
}

// clauses emits the body of the first clause, and of those it falls through to.
func (l *lowerer) clauses(list []ast.Stmt) {
	for _, clause := range list {
		body := clause.(*ast.CaseClause).Body
		l.stmts(body)
		if !fallsThrough(body) {
			return
		}
	}
}

func fallsThrough(body []ast.Stmt) bool {
	for _, s := range slices.Backward(body) {
		if _, empty := s.(*ast.EmptyStmt); !empty {
			jump, ok := s.(*ast.BranchStmt)
			return ok && jump.Tok == token.FALLTHROUGH
		}
	}
	return false
}
