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
	before form
}

type prover struct {
	Call
	trends map[loopVar]trend
	own    []bool

	// The rest belongs to one pass, whose result counts only if it refutes no guess.
	refuted               bool
	symbols               int
	item, row, start, end form
	invariants            []invariant
}

// state holds what is true wherever execution reaches some point. A nil state is a point
// that it never reaches.
type state struct {
	vars map[*ir.Var]form
	facts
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
	s := &state{vars: map[*ir.Var]form{}}
	p.item = p.between(s, constant(0), constant(p.Items-1))
	if p.row = p.item; p.Height > 1 {
		p.row = p.between(s, constant(0), p.item)
	}
	p.end = p.between(s, constant(p.MinEntries), constant(p.Entries))
	p.start = p.between(s, constant(0), p.end.add(-p.MinEntries))
	s.vars[k.Indices[0]] = p.item
	for i, param := range k.Params {
		if p.own[i] = p.Args[i].PerEntry > 0; param.Rank == 0 && param.T.IsInteger() {
			s.vars[param.Var] = p.integer(s, &ir.Const{T: param.T, Bits: p.Args[i].Bits})
		}
	}
	p.list(s, k.Body)
}

// fresh returns an integer of which nothing is known.
func (p *prover) fresh() form {
	p.symbols++
	return append(make(form, p.symbols), 1)
}

func (p *prover) between(s *state, low, high form) form {
	x := p.fresh()
	s.facts = s.and(x.minus(low), high.minus(x))
	return x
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
func (p *prover) access(s *state, e *ir.Element) form {
	if e.Array.Local() {
		return p.fresh()
	}
	at := e.Array.Position
	switch per := float64(p.Args[at].PerEntry); {
	case per > 0:
		index := p.integer(s, e.Index[0])
		p.own[at] = p.own[at] && s.ordered(p.start.times(per), index) && s.ordered(index.add(1), p.end.times(per))
	case p.Args[at].RowPtr && len(e.Path) == 0:
		if index := p.integer(s, e.Index[0]); slices.Equal(index, p.row) {
			return p.start
		} else if slices.Equal(index, p.row.add(1)) {
			return p.end
		}
	}
	return p.fresh()
}

func (p *prover) assign(s *state, v *ir.Var, value form) {
	if v == nil || !v.T.IsInteger() {
		return
	}
	s.vars[v] = value
	for _, in := range p.invariants {
		if in.v == v && !s.ordered(constant(0), in.trend.advance(in.before, value)) {
			p.trends[in.loopVar], p.refuted = in.trend+1, true
		}
	}
}

// advance returns how far a value has gone in the direction of the trend.
func (t trend) advance(from, to form) form {
	if t == falls {
		return from.minus(to)
	}
	return to.minus(from)
}

func (p *prover) loop(s *state, loop *ir.Loop) {
	body, outer := s.without(loop), len(p.invariants)
	for _, v := range ir.Assigned(loop.Body).Sorted() {
		key := loopVar{loop, v}
		if before, t := s.vars[v], p.trends[key]; before != nil && t != varies {
			body.vars[v] = p.fresh()
			body.facts = body.and(t.advance(before, body.vars[v]))
			p.invariants = append(p.invariants, invariant{key, t, before})
		}
	}
	p.list(body, loop.Body)
	p.invariants = p.invariants[:outer]
}

func (p *prover) count(s *state, c *ir.Count) {
	from, limit, step := p.integer(s, c.From), p.integer(s, c.Limit), p.integer(s, c.Step)
	t, beyond := rises, limit.plus(1, step)
	if c.Down() {
		t, beyond = falls, limit.minus(step)
	}
	body, counter := s.without(c), p.fresh()
	if c.Strict() && slices.Equal(step, constant(1)) || s.ordered(constant(0), step) && s.fits(beyond, c.Var.T) {
		body.facts = body.and(t.advance(from, counter))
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

// compare records that x op y.
func (s *state) compare(op token.Token, x, y form) {
	switch {
	case op == token.LSS, op == token.NEQ && s.ordered(x, y):
		s.facts = s.and(y.minus(x).add(-1))
	case op == token.GTR, op == token.NEQ && s.ordered(y, x):
		s.facts = s.and(x.minus(y).add(-1))
	case op == token.LEQ:
		s.facts = s.and(y.minus(x))
	case op == token.GEQ:
		s.facts = s.and(x.minus(y))
	}
}

// fits reports whether a value is one of a type, so that computing it does not wrap.
func (s *state) fits(f form, t ir.Type) bool {
	low, high := t.Limits()
	return s.ordered(form{max(float64(low), -maxNumber/2)}, f) && s.ordered(f, form{min(float64(high), maxNumber/2)})
}

// integer returns a form that equals e.
func (p *prover) integer(s *state, e ir.Expr) form {
	var f form
	switch e := e.(type) {
	case *ir.Var:
		if s.vars[e] == nil {
			s.vars[e] = p.fresh()
		}
		return s.vars[e]
	case *ir.Const:
		f = form{float64(int64(ir.Wrap(e.T, e.Bits).Bits))}
	case *ir.Convert:
		if from := e.X.Type(); from.IsSigned() && e.T.IsSigned() && from.Bits() <= e.T.Bits() {
			return p.integer(s, e.X)
		} else if from.IsInteger() {
			f = p.integer(s, e.X)
		}
	case *ir.Binary:
		f = p.arithmetic(s, e.Op, p.integer(s, e.X), p.integer(s, e.Y))
	}
	if f == nil || !s.fits(f, e.Type()) {
		return p.fresh()
	}
	return f
}

// arithmetic returns x op y, or nil if that has no form.
func (p *prover) arithmetic(s *state, op token.Token, x, y form) form {
	switch {
	case op == token.ADD:
		return x.plus(1, y)
	case op == token.SUB:
		return x.minus(y)
	case op == token.MUL && len(x) == 1:
		return y.times(x[0])
	case op == token.MUL && len(y) == 1:
		return x.times(y[0])
	case op == token.QUO && slices.Equal(x, p.item) && slices.Equal(y, constant(p.Height)):
		return p.row
	case op == token.REM && len(y) == 1 && y[0] > 0 && s.ordered(constant(0), x):
		return p.between(s, constant(0), y.add(-1))
	}
	return nil
}
