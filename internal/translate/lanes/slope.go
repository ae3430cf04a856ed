package lanes

import (
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// slope is by how much an integer grows when a counter grows by 1.
type slope int64

const (
	// strided is a slope that is the same everywhere, but large or known only at run time.
	strided slope = 1 << 20
	// irregular stands for no slope at all, as of an index that is loaded.
	irregular = strided + 1
	// maxInterleaved is the greatest stride at which compilers load whole vectors and shuffle them.
	maxInterleaved = 4
)

func known(by int64) slope {
	if by <= -int64(strided) || by >= int64(strided) {
		return strided
	}
	return slope(by)
}

func (s slope) isKnown() bool     { return s < strided }
func (s slope) adjacent() bool    { return -1 <= s && s <= 1 }
func (s slope) interleaved() bool { return -1 <= s && s <= maxInterleaved }

func (s slope) plus(t slope) slope {
	if s.isKnown() && t.isKnown() {
		return known(int64(s + t))
	}
	return max(s, t)
}

func (s slope) times(c int64) slope {
	if !s.isKnown() || s == 0 {
		return s
	} else if !known(c).isKnown() {
		return strided
	}
	return known(int64(s) * c)
}

// slopes tells how the integers of some code change with one counter.
type slopes struct {
	dependent ir.VarSet
	of        map[*ir.Var]slope // of the dependent variables that have one
}

func slopesOf(list []ir.Stmt, counter *ir.Var) slopes {
	written, confined := writtenBy(list), ir.Confined(list)
	all := slopes{of: map[*ir.Var]slope{counter: 1}, dependent: ir.Dependent(list, ir.VarSet{counter: true}, func(s ir.Stmt) bool {
		e, _ := ir.Touched(s)
		return e != nil && written[e.Array]
	})}
	assignments := map[*ir.Var]int{}
	ir.Walk(list, func(s ir.Stmt) { assignments[ir.Target(s)]++ })
	ir.Walk(list, func(s ir.Stmt) {
		if assign, ok := s.(*ir.Assign); ok && confined[assign.Var] && assignments[assign.Var] == 1 && assign.Var.T == ir.Int {
			all.of[assign.Var] = all.expr(assign.Value)
		}
	})
	return all
}

func writtenBy(list []ir.Stmt) map[*ir.Param]bool {
	written := map[*ir.Param]bool{}
	ir.Walk(list, func(s ir.Stmt) {
		if e, writes := ir.Touched(s); writes {
			written[e.Array] = true
		}
	})
	return written
}

func (all slopes) expr(e ir.Expr) slope {
	switch e := e.(type) {
	case *ir.Var:
		if by, ok := all.of[e]; ok {
			return by
		}
	case *ir.Unary:
		if e.Op == token.SUB {
			return all.expr(e.X).times(-1)
		}
	case *ir.Binary:
		if e.T == ir.Int {
			return all.binary(e)
		}
	}
	if all.dependent.In(e) {
		return irregular
	}
	return 0
}

func (all slopes) binary(e *ir.Binary) slope {
	x, y := all.expr(e.X), all.expr(e.Y)
	factor, constant := e.Y.(*ir.Const)
	if e.Op == token.MUL && x == 0 {
		x, y = y, x
		factor, constant = e.X.(*ir.Const)
	}
	switch {
	case x == 0 && y == 0:
		return 0
	case e.Op == token.ADD:
		return x.plus(y)
	case e.Op == token.SUB:
		return x.plus(y.times(-1))
	case e.Op == token.MUL && constant:
		return x.times(int64(factor.Bits))
	case e.Op == token.SHL && constant:
		return x.times(1 << min(factor.Bits, 32))
	case e.Op == token.MUL && y == 0:
		return max(x, strided)
	}
	return irregular
}

// element returns the slope of an address, counted in the scalars that lie there.
func (all slopes) element(e *ir.Element) (by slope) {
	for d, index := range e.Index {
		if step := all.expr(index); d < len(e.Index)-1 && step != 0 {
			by = by.plus(max(step, strided))
		} else {
			by = by.plus(step.times(int64(e.Array.Elem.Size / e.Layout().Size)))
		}
	}
	layout := e.Array.Elem
	for _, step := range e.Path {
		layout = layout.Part(step)
		by = by.plus(all.expr(step).times(int64(layout.Size / e.Layout().Size)))
	}
	return by
}

// distinct reports whether an access is sure to reach another element for each value of the counter.
func (all slopes) distinct(e *ir.Element) bool {
	return slices.ContainsFunc(e.Index, func(index ir.Expr) bool {
		by := all.expr(index)
		return by != 0 && by.isKnown()
	})
}
