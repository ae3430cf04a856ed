package gen

import (
	"fmt"
	"go/token"
	"strconv"
	"strings"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

const saturateDefinition = `// tandemSaturate converts as devices do. Go leaves the result open when x is
// outside the integer's range.
func tandemSaturate[I int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64, F float32 | float64](x F, least, greatest I) I {
	switch {
	case x >= F(greatest):
		return greatest
	case x > F(least):
		return I(x)
	case x <= F(least):
		return least
	}
	return 0
}`

func (r *row) expr(e ir.Expr) string {
	switch e := e.(type) {
	case *ir.Var:
		return e.Ident()
	case *ir.Const:
		return fmt.Sprintf("%s(%s)", e.T, r.untyped(e))
	case *ir.Len:
		return r.local(fmt.Sprint(e.Array.Ident(), "_n", e.Dim), "l.Args[%d].Shape[%d]", e.Array.Position, e.Dim)
	case *ir.Unary:
		return e.Op.String() + r.operand(e.X, r.expr)
	case *ir.Binary:
		return r.binary(e)
	case *ir.Convert:
		if e.X.Type().IsFloat() && e.T.IsInteger() {
			least, greatest := e.T.Limits()
			return fmt.Sprintf("%s[%s](%s, %d, %d)", r.need("tandemSaturate", saturateDefinition), e.T, r.expr(e.X), least, greatest)
		}
		return fmt.Sprintf("%s(%s)", e.T, r.expr(e.X))
	default:
		return r.call(e.(*ir.Call))
	}
}

// untyped is expr for a place that gives a constant its type.
func (r *row) untyped(e ir.Expr) string {
	c, ok := e.(*ir.Const)
	switch {
	case !ok:
		return r.expr(e)
	case !c.HasLiteral():
		return fmt.Sprintf("%s.Float%dfrombits(%#x)", r.use("math"), c.T.Bits(), c.Bits)
	case c.T.IsFloat():
		return strconv.FormatFloat(c.Float(), 'g', -1, c.T.Bits()) // the shortest that rounds to it
	default:
		return c.String()
	}
}

// operand prints e in parentheses, if it needs them beside an operator.
func (r *row) operand(e ir.Expr, spell func(ir.Expr) string) string {
	text := spell(e)
	binary, isBinary := e.(*ir.Binary)
	if _, isUnary := e.(*ir.Unary); isUnary || isBinary && !mayFuse(binary) || text[0] == '-' {
		return "(" + text + ")"
	}
	return text
}

// mayFuse reports whether Go could fuse e with an addition, and skip a rounding.
// A quotient counts, since the compiler turns some into products.
func mayFuse(e *ir.Binary) bool { return e.T.IsFloat() && (e.Op == token.MUL || e.Op == token.QUO) }

func (r *row) binary(e *ir.Binary) string {
	left := r.untyped
	if _, both := e.Y.(*ir.Const); both || e.Op == token.SHL || e.Op == token.SHR {
		left = r.expr
	}
	text := fmt.Sprintf("%s %s %s", r.operand(e.X, left), e.Op, r.operand(e.Y, r.untyped))
	if mayFuse(e) {
		return fmt.Sprintf("%s(%s)", e.T, text)
	}
	return text
}

func (r *row) call(e *ir.Call) string {
	if series[e.Func.Name] != "" {
		return fmt.Sprintf("%s(%s)", r.series(e.Func.Name, e.T), r.expr(e.Args[0]))
	}
	args := make([]string, len(e.Args))
	for i, arg := range e.Args {
		if args[i] = r.expr(arg); e.Narrow && arg.Type() == ir.Float32 {
			args[i] = "float64(" + args[i] + ")"
		}
	}
	text := fmt.Sprintf("%s(%s)", e.Func.Name, strings.Join(args, ", "))
	if e.Func.Package != "" {
		text = r.use(e.Func.Package) + "." + text
	}
	if e.Narrow && e.T == ir.Float32 {
		return "float32(" + text + ")"
	}
	return text
}
