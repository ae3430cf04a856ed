package cfamily

import (
	"fmt"
	"go/token"
	"math"
	"strings"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// expr returns e in a form that can be the operand of any operator.
func (p *printer) expr(e ir.Expr) string {
	text, infix := p.spell(e)
	if infix {
		return "(" + text + ")"
	}
	return text
}

// bare is expr without the outer parentheses.
func (p *printer) bare(e ir.Expr) string {
	text, _ := p.spell(e)
	return text
}

func (p *printer) spell(e ir.Expr) (text string, infix bool) {
	if p.kernel.Relaxed {
		if text, infix = p.relaxed(e); text != "" {
			return text, infix
		}
	}
	switch e := e.(type) {
	case *ir.Var:
		return e.Ident(), false
	case *ir.Const:
		if !e.HasLiteral() {
			return fmt.Sprintf("%s(%s)", p.function("from_bits", e.T), p.bitsOf(e.T, e.Float())), false
		}
		text := p.literal(e)
		return text, text[0] == '-'
	case *ir.Len:
		return length(e.Array, e.Dim), false
	case *ir.Unary:
		return p.unary(e)
	case *ir.Binary:
		return p.binary(e)
	case *ir.Convert:
		if from := e.X.Type(); from.IsFloat() && e.T.IsInteger() {
			return fmt.Sprintf("%s(%s)", p.saturate(from, e.T), p.bare(e.X)), false
		}
		return cast(e.T, p.expr(e.X)), false
	default:
		return p.call(e.(*ir.Call))
	}
}

func cast(t ir.Type, operand string) string { return "(" + typeName(t) + ")" + operand }

func (d *dialect) literal(c *ir.Const) string {
	text := c.String()
	switch {
	case c.T == ir.Bool:
		return fmt.Sprint(c.Bits)
	case c.T == ir.Float32:
		return text + "f"
	case c.T == ir.Float64:
		return text
	case c.T.IsSigned() && int64(c.Bits) == math.MinInt64:
		return fmt.Sprint(math.MinInt64+int64(1), d.long, " - 1") // its magnitude has no literal
	case c.T == ir.Int32 && int64(c.Bits) == math.MinInt32:
		return fmt.Sprint(math.MinInt32+1, " - 1")
	case !c.T.IsSigned() && c.T.Bits() >= 32:
		text += "U"
	}
	if c.T.Bits() == 64 {
		text += d.long
	}
	return text
}

func (p *printer) unary(e *ir.Unary) (text string, infix bool) {
	switch t := e.Type(); {
	case e.Op == token.XOR:
		return cast(t, "~"+p.expr(e.X)), false
	case t.IsInteger():
		return p.binary(&ir.Binary{T: t, Op: token.SUB, X: &ir.Const{T: t}, Y: e.X})
	default:
		return e.Op.String() + p.expr(e.X), true
	}
}

// unsignedFor returns the type in which arithmetic on t wraps. A narrower one
// would be promoted to int, which may overflow.
func unsignedFor(t ir.Type) ir.Type {
	if t.Bits() == 64 {
		return ir.Uint64
	}
	return ir.Uint32
}

func (p *printer) binary(e *ir.Binary) (text string, infix bool) {
	left := p.expr
	if first, ok := e.X.(*ir.Binary); ok && e.T.IsFloat() && first.Op.Precedence() == e.Op.Precedence() && !p.kernel.Relaxed {
		left = p.bare // clang takes 256 levels of parentheses, which a long sum would pass
	}
	t, op, x, y := e.T, e.Op.String(), left(e.X), p.expr(e.Y)
	constant, _ := e.Y.(*ir.Const)
	helper := func(name string) (string, bool) { return fmt.Sprintf("%s(%s, %s)", p.function(name, t), x, y), false }
	unsigned := false
	switch e.Op {
	case token.LAND, token.LOR:
		op = op[:1] // both operands are pure, and 0 or 1: no branch is needed
	case token.AND_NOT:
		op, y = "&", "~"+y
	case token.ADD, token.SUB, token.MUL:
		unsigned = t.IsInteger() && (t.Bits() < 32 || t.IsSigned() && !p.wraps)
	case token.QUO, token.REM:
		if t.IsSigned() && (constant == nil || int64(constant.Bits) == -1) {
			return helper(map[token.Token]string{token.QUO: "quotient", token.REM: "modulo"}[e.Op])
		}
	case token.SHL, token.SHR:
		if constant == nil || constant.Bits >= uint64(t.Bits()) {
			y = cast(ir.Uint64, y)
			return helper(map[token.Token]string{token.SHL: "shift_left", token.SHR: "shift_right"}[e.Op])
		}
		y, unsigned = constant.String(), e.Op == token.SHL
	}
	if unsigned {
		x, y = cast(unsignedFor(t), x), cast(unsignedFor(t), y)
	}
	if text = x + " " + op + " " + y; unsigned || t.IsInteger() && t.Bits() < 32 {
		return cast(t, "("+text+")"), false
	}
	return text, true
}

func (p *printer) call(e *ir.Call) (text string, infix bool) {
	name := e.Func.Name
	if e.Func.Package == "" && e.T.IsInteger() {
		name += "_int"
	}
	// A function is chosen by the type of its first operand, or else of its result.
	t := e.T
	if len(e.Args) > 0 && (!t.IsFloat() || e.Args[0].Type().IsFloat()) {
		t = e.Args[0].Type()
	}
	if e.Func.Package == "math/bits" {
		name = strings.TrimRight(name, "0123456789")
	}
	args := make([]string, len(e.Args))
	for i, arg := range e.Args {
		args[i] = p.bare(arg)
	}
	return fmt.Sprintf("%s(%s)", p.function(name, t), strings.Join(args, ", ")), false
}
