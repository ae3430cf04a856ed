package translate

import (
	"cmp"
	"go/token"

	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// machine really executes an integer kernel, and records what it does.
type machine struct {
	kernel *ir.Kernel
	body   func(item [3]int) []ir.Stmt
	args   []Arg
	memory [][]int64 // by parameter
	locals map[*ir.Param][]int64
	vars   []uint64
	fuel   int
	trace  *trace
}

// trace is what one work-item did.
type trace struct {
	item     [3]int
	touches  []touch
	outcomes []ir.Outcome
	trips    []trips
	faulted  bool
}

// trips counts the rounds of a loop that ran to its end.
type trips struct {
	loop  *ir.Count
	count int64
}

type touch struct {
	param int
	at    [3]int
	write bool
}

// stopped is the label that a work-item leaves by when it faults or has no fuel.
const stopped ir.Label = -1

func eachPoint(b region.Box, visit func([3]int)) {
	for i := b.Lo[0]; i < b.Hi[0]; i++ {
		for j := b.Lo[1]; j < b.Hi[1]; j++ {
			for k := b.Lo[2]; k < b.Hi[2]; k++ {
				visit([3]int{i, j, k})
			}
		}
	}
}

// run executes the work-items in order. It returns nil if they take too long.
func (m *machine) run(over region.Box) (traces []*trace) {
	m.fuel, m.locals = 200_000, map[*ir.Param][]int64{}
	eachPoint(over, func(item [3]int) {
		m.vars, m.trace = make([]uint64, m.kernel.Vars), &trace{item: item, outcomes: make([]ir.Outcome, m.kernel.Sites)}
		for d, v := range m.kernel.Indices {
			m.vars[v.ID] = uint64(item[d])
		}
		for i, p := range m.kernel.Params {
			m.vars[p.ID] = m.args[i].Bits
		}
		m.list(m.body(item))
		traces = append(traces, m.trace)
	})
	if m.fuel <= 0 {
		return nil
	}
	return traces
}

// list returns the label by which it is left, or 0.
func (m *machine) list(list []ir.Stmt) ir.Label {
	if m.fuel--; m.fuel <= 0 {
		return stopped
	}
	for _, s := range list {
		if exit := m.stmt(s); exit != 0 {
			return exit
		}
	}
	return 0
}

func (m *machine) stmt(s ir.Stmt) (exit ir.Label) {
	switch s := s.(type) {
	case *ir.Assign:
		m.vars[s.Var.ID] = m.eval(s.Value)
	case *ir.Load:
		m.vars[s.Var.ID] = uint64(*m.element(s.Element, false))
	case *ir.Store:
		*m.element(s.Element, true) = int64(m.eval(s.Value))
	case *ir.Check:
		if m.eval(s.Fails()) != 0 {
			m.trace.faulted = m.note(s.Site, true)
			return stopped
		}
	case *ir.If:
		if m.note(s.Site, m.eval(s.Cond) != 0) {
			return m.list(s.Then)
		}
		return m.list(s.Else)
	case *ir.Count:
		v := &m.vars[s.Var.ID]
		test, next := &ir.Binary{T: ir.Bool, Op: s.Op, X: s.Var, Y: s.Limit}, &ir.Binary{T: s.Var.T, Op: s.Advance(), X: s.Var, Y: s.Step}
		var count int64
		for *v = m.eval(s.From); m.eval(test) != 0; *v = m.eval(next) {
			if exit = m.list(s.Body); exit != 0 {
				return exit
			}
			count++
		}
		m.trace.trips = append(m.trace.trips, trips{s, count})
	case *ir.Loop:
		for exit == 0 {
			exit = m.list(s.Body)
		}
	case *ir.Block:
		if exit = m.list(s.Body); exit == s.Label {
			return 0
		}
	case *ir.Exit:
		return s.Label
	}
	return exit
}

func (m *machine) note(site ir.Site, truth bool) bool {
	if site == ir.NoSite {
		return truth
	} else if truth {
		m.trace.outcomes[site] |= ir.MayBeTrue
	} else {
		m.trace.outcomes[site] |= ir.MayBeFalse
	}
	return truth
}

func (m *machine) element(e ir.Element, write bool) *int64 {
	if a := e.Array; a.Local() {
		if m.locals[a] == nil {
			m.locals[a] = make([]int64, a.Len)
			for i, entry := range a.Table {
				m.locals[a][i] = int64(entry.Bits)
			}
		}
		return &m.locals[a][m.eval(e.Index[0])]
	}
	t, position := touch{param: e.Array.Position, write: write}, 0
	for d, index := range e.Index {
		t.at[d] = int(m.eval(index))
		position += t.at[d] * region.Strides(m.args[t.param].Shape)[d]
	}
	m.trace.touches = append(m.trace.touches, t)
	return &m.memory[t.param][position]
}

func (m *machine) eval(e ir.Expr) uint64 {
	var v uint64
	switch e := e.(type) {
	case *ir.Var:
		v = m.vars[e.ID]
	case *ir.Const:
		v = e.Bits
	case *ir.Len:
		v = uint64(m.args[e.Array.Position].Shape[e.Dim])
	case *ir.Convert:
		v = m.eval(e.X)
	case *ir.Unary:
		x := m.eval(e.X)
		v = map[token.Token]uint64{token.SUB: -x, token.XOR: ^x, token.NOT: x ^ 1}[e.Op]
	case *ir.Binary:
		if x, y := m.eval(e.X), m.eval(e.Y); e.X.Type().IsSigned() {
			v = uint64(operate(e.Op, int64(x), int64(y)))
		} else {
			v = operate(e.Op, x, y)
		}
	case *ir.Call: // min or max of ints
		x, y := m.eval(e.Args[0]), m.eval(e.Args[1])
		if v = y; x != y && m.note(e.Site, (int64(x) < int64(y)) == (e.Func == ir.Min)) {
			v = x
		}
	}
	shift := 64 - e.Type().Bits()
	if e.Type().IsSigned() {
		return uint64(int64(v<<shift) >> shift)
	}
	return v << shift >> shift
}

func operate[T int64 | uint64](op token.Token, x, y T) T {
	switch op {
	case token.ADD:
		return x + y
	case token.SUB:
		return x - y
	case token.MUL:
		return x * y
	case token.QUO:
		return x / y
	case token.REM:
		return x % y
	case token.AND, token.LAND:
		return x & y
	case token.OR, token.LOR:
		return x | y
	case token.XOR:
		return x ^ y
	case token.AND_NOT:
		return x &^ y
	case token.SHL:
		return x << uint64(y)
	case token.SHR:
		return x >> uint64(y)
	}
	switch order := cmp.Compare(x, y); {
	case order < 0 && (op == token.LSS || op == token.LEQ || op == token.NEQ),
		order > 0 && (op == token.GTR || op == token.GEQ || op == token.NEQ),
		order == 0 && (op == token.LEQ || op == token.GEQ || op == token.EQL):
		return 1
	}
	return 0
}
