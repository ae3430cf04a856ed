// Package csr proves that the work-items of a kernel keep to their own rows of a sparse
// matrix: that item i indexes an array only from rowptr[i] up to rowptr[i+1].
//
// Package infer cannot, as it knows a loaded value only by its range. Here every integer is
// an affine form over symbols, two of which are the ends of the item's row.
package csr

import (
	"go/token"
	"maps"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/affine"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// Arg is what the proof uses of an argument.
type Arg struct {
	Bits uint64 // of a scalar
	// RowPtr is set for the matrix's rowptr, which never falls and which nothing writes.
	RowPtr bool
	// PerEntry is how many values of its first index belong to each entry of the matrix.
	// It is 0 for an array that does not hold the entries.
	PerEntry int
}

// Call describes a call whose first index runs over a matrix's rows.
type Call struct {
	Args []Arg
	// Items is the length of the first index, of which Height in a row share their entries.
	Items, Height int
	// Entries is the matrix's number of entries, and MinEntries that of its shortest row.
	Entries, MinEntries int
}

// OwnRows reports, for each parameter, whether it holds entries, of which every work-item
// is shown to touch only those of its own row.
func OwnRows(k *ir.Kernel, c Call) []bool {
	p := prover{Call: c, trends: map[loopVar]trend{}, own: make([]bool, len(c.Args))}
	for again := len(k.Indices) > 0 && !k.Grouped(); again; again = p.refuted {
		p.run(k)
	}
	return p.own
}

// trend is a guess at how a variable compares, throughout a loop, with its value before.
type trend int

const (
	rises trend = iota
	falls
	varies
)

type loopVar struct {
	loop *ir.Loop
	v    *ir.Var
}

// invariant is a guess that each assignment in its loop must uphold.
type invariant struct {
	loopVar
	trend  trend
	before affine.Form
}

type prover struct {
	Call
	trends map[loopVar]trend
	own    []bool

	// The rest belongs to one pass, whose result counts only if it refutes no guess.
	refuted               bool
	symbols               affine.Symbol
	item, row, start, end affine.Form
	invariants            []invariant
}

// state holds what is true wherever execution reaches some point. A nil state is a point
// that it never reaches.
type state struct {
	vars  map[*ir.Var]affine.Form
	facts affine.Inequalities
}

// without returns a copy of s that knows nothing of what some statements assign.
func (s *state) without(list ...ir.Stmt) *state {
	vars := maps.Clone(s.vars)
	for v := range ir.Assigned(list) {
		delete(vars, v)
	}
	return &state{vars, s.facts}
}

func (p *prover) run(k *ir.Kernel) {
	p.refuted, p.symbols = false, 0
	s := &state{vars: map[*ir.Var]affine.Form{}}
	p.item = p.between(s, constant(0), constant(p.Items-1))
	if p.row = p.item; p.Height > 1 {
		p.row = p.between(s, constant(0), p.item)
	}
	p.end = p.between(s, constant(p.MinEntries), constant(p.Entries))
	p.start = p.between(s, constant(0), p.sum(p.end, -1, constant(p.MinEntries)))
	s.vars[k.Indices[0]] = p.item
	for i, param := range k.Params {
		if p.own[i] = p.Args[i].PerEntry > 0; param.Rank == 0 && param.T.IsInteger() {
			s.vars[param.Var] = p.integer(s, &ir.Const{T: param.T, Bits: p.Args[i].Bits})
		}
	}
	p.list(s, k.Body)
}

func constant(v int) affine.Form { return affine.Constant(int64(v)) }

// fresh returns an integer of which nothing is known.
func (p *prover) fresh() affine.Form {
	p.symbols++
	return affine.FormOf(p.symbols)
}

func (p *prover) between(s *state, low, high affine.Form) affine.Form {
	x := p.fresh()
	s.facts = s.facts.With(low, 0, x).With(x, 0, high)
	return x
}

// sum returns x + scale*y, of which nothing is known if its numbers are too large.
func (p *prover) sum(x affine.Form, scale int64, y affine.Form) affine.Form {
	if sum, ok := x.Plus(scale, y); ok {
		return sum
	}
	return p.fresh()
}

// list interprets statements. It consumes s and returns the state at their end.
func (p *prover) list(s *state, list []ir.Stmt) *state {
	for i := 0; i < len(list) && s != nil; i++ {
		s = p.stmt(s, list[i])
	}
	return s
}

func (p *prover) stmt(s *state, stmt ir.Stmt) *state {
	switch stmt := stmt.(type) {
	case *ir.Assign:
		if stmt.Var.T.IsInteger() {
			p.assign(s, stmt.Var, p.integer(s, stmt.Value))
		}
	case *ir.If:
		then := p.list(p.assume(s.without(), stmt.Cond, true), stmt.Then)
		switch otherwise := p.list(p.assume(s.without(), stmt.Cond, false), stmt.Else); {
		case then == nil:
			return otherwise
		case otherwise == nil:
			return then
		}
		return s.without(stmt)
	case *ir.Block:
		if !slices.Contains(ir.Escapes(stmt.Body), stmt.Label) {
			return p.list(s, stmt.Body)
		}
		p.list(s.without(), stmt.Body)
		return s.without(stmt)
	case *ir.Count:
		p.count(s, stmt)
		return s.without(stmt)
	case *ir.Loop:
		p.loop(s, stmt)
		return nil
	case *ir.Exit:
		return nil
	default:
		if e, _ := ir.Touched(stmt); e != nil {
			p.assign(s, ir.Target(stmt), p.access(s, e))
		}
	}
	return s
}

// access judges a use of an element, and returns what the element holds.
func (p *prover) access(s *state, e *ir.Element) affine.Form {
	if e.Array.Local() {
		return p.fresh()
	}
	at := e.Array.Position
	switch per := int64(p.Args[at].PerEntry); {
	case per > 0:
		index := p.integer(s, e.Index[0])
		p.own[at] = p.own[at] && s.ordered(p.sum(affine.Form{}, per, p.start), index) && s.ordered(index, p.sum(constant(-1), per, p.end))
	case p.Args[at].RowPtr && len(e.Path) == 0:
		if index := p.integer(s, e.Index[0]); index.Equal(p.row) {
			return p.start
		} else if index.Equal(p.sum(p.row, 1, constant(1))) {
			return p.end
		}
	}
	return p.fresh()
}

func (p *prover) assign(s *state, v *ir.Var, value affine.Form) {
	if v == nil || !v.T.IsInteger() {
		return
	}
	s.vars[v] = value
	for _, in := range p.invariants {
		if in.v == v && !s.ordered(in.trend.sorted(in.before, value)) {
			p.trends[in.loopVar], p.refuted = in.trend+1, true
		}
	}
}

// sorted returns an earlier and a later value, the one first that the trend says is lower.
func (t trend) sorted(earlier, later affine.Form) (low, high affine.Form) {
	if t == falls {
		return later, earlier
	}
	return earlier, later
}

func (p *prover) loop(s *state, loop *ir.Loop) {
	body, outer := s.without(loop), len(p.invariants)
	for _, v := range ir.Assigned(loop.Body).Sorted() {
		t := p.trends[loopVar{loop, v}]
		if before, known := s.vars[v]; known && t != varies {
			body.vars[v] = p.fresh()
			body.order(t.sorted(before, body.vars[v]))
			p.invariants = append(p.invariants, invariant{loopVar{loop, v}, t, before})
		}
	}
	p.list(body, loop.Body)
	p.invariants = p.invariants[:outer]
}

func (p *prover) count(s *state, c *ir.Count) {
	from, limit, step := p.integer(s, c.From), p.integer(s, c.Limit), p.integer(s, c.Step)
	t, beyond := rises, p.sum(limit, 1, step)
	if c.Down() {
		t, beyond = falls, p.sum(limit, -1, step)
	}
	body, counter := s.without(c), p.fresh()
	if c.Strict() && step.Equal(constant(1)) || s.ordered(constant(0), step) && s.fits(beyond, c.Var.T) {
		body.order(t.sorted(from, counter))
	}
	p.assign(body, c.Var, counter)
	body.compare(c.Op, counter, limit)
	p.list(body, c.Body)
}

var negated = map[token.Token]token.Token{
	token.LSS: token.GEQ, token.GEQ: token.LSS, token.GTR: token.LEQ, token.LEQ: token.GTR, token.EQL: token.NEQ, token.NEQ: token.EQL,
}

// assume adds to s what follows if a condition has some truth, and returns s.
func (p *prover) assume(s *state, cond ir.Expr, truth bool) *state {
	switch e := cond.(type) {
	case *ir.Unary:
		p.assume(s, e.X, !truth)
	case *ir.Binary:
		switch {
		case e.Op == token.LAND && truth, e.Op == token.LOR && !truth:
			p.assume(p.assume(s, e.X, truth), e.Y, truth)
		case !e.X.Type().IsInteger():
		case truth:
			s.compare(e.Op, p.integer(s, e.X), p.integer(s, e.Y))
		default:
			s.compare(negated[e.Op], p.integer(s, e.X), p.integer(s, e.Y))
		}
	}
	return s
}

func (s *state) order(low, high affine.Form)        { s.facts = s.facts.With(low, 0, high) }
func (s *state) ordered(low, high affine.Form) bool { return s.facts.Imply(low, high) }

// compare records that x op y.
func (s *state) compare(op token.Token, x, y affine.Form) {
	switch {
	case op == token.LSS, op == token.NEQ && s.ordered(x, y):
		s.facts = s.facts.With(x, 1, y)
	case op == token.GTR, op == token.NEQ && s.ordered(y, x):
		s.facts = s.facts.With(y, 1, x)
	case op == token.LEQ:
		s.order(x, y)
	case op == token.GEQ:
		s.order(y, x)
	}
}

// fits reports whether a value is one of a type, so that computing it does not wrap.
func (s *state) fits(f affine.Form, t ir.Type) bool {
	low, high := t.Limits()
	const limit = affine.Inf / 2 // which leaves room for the difference
	return s.ordered(affine.Constant(max(low, -limit)), f) && s.ordered(f, affine.Constant(int64(min(high, limit))))
}

// integer returns a form that equals e.
func (p *prover) integer(s *state, e ir.Expr) affine.Form {
	f := p.fresh()
	switch e := e.(type) {
	case *ir.Var:
		if _, known := s.vars[e]; !known {
			s.vars[e] = f
		}
		return s.vars[e]
	case *ir.Const:
		f = affine.Constant(int64(ir.Wrap(e.T, e.Bits).Bits))
	case *ir.Convert:
		if from := e.X.Type(); from.IsSigned() && e.T.IsSigned() && from.Bits() <= e.T.Bits() {
			return p.integer(s, e.X)
		} else if from.IsInteger() {
			f = p.integer(s, e.X)
		}
	case *ir.Binary:
		f = p.arithmetic(s, e.Op, p.integer(s, e.X), p.integer(s, e.Y))
	}
	if !s.fits(f, e.Type()) {
		return p.fresh()
	}
	return f
}

// arithmetic returns x op y over the true integers.
func (p *prover) arithmetic(s *state, op token.Token, x, y affine.Form) affine.Form {
	switch {
	case op == token.ADD:
		return p.sum(x, 1, y)
	case op == token.SUB:
		return p.sum(x, -1, y)
	case op == token.MUL && len(x.Terms) == 0:
		return p.sum(affine.Form{}, x.Constant, y)
	case op == token.MUL && len(y.Terms) == 0:
		return p.sum(affine.Form{}, y.Constant, x)
	case op == token.QUO && x.Equal(p.item) && y.Equal(constant(p.Height)):
		return p.row
	case op == token.REM && len(y.Terms) == 0 && y.Constant > 0 && s.ordered(constant(0), x):
		return p.between(s, constant(0), affine.Constant(y.Constant-1))
	}
	return p.fresh()
}
