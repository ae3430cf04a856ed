package interp

import (
	"cmp"
	"go/token"
	"math"
	"math/bits"
	"strings"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// value returns a register that holds the value of e, until a variable is next assigned.
func (m *machine) value(e ir.Expr) *uint64 { return m.into(nil, e, nil) }

// into computes e in dst, or in any register if that is nil. running is the variable whose
// place the value takes, or nil.
func (m *machine) into(dst *uint64, e ir.Expr, running *ir.Var) *uint64 {
	var result *uint64
	switch e := e.(type) {
	case *ir.Var:
		result = m.variable(e)
	case *ir.Const:
		result = new(e.Bits)
	case *ir.Len:
		result = &m.array(e.Array).length[e.Dim]
	case *ir.Unary:
		return m.unary(dst, e)
	case *ir.Convert:
		return m.convert(dst, e.T, e.X)
	case *ir.Binary:
		if e.X.Type().IsFloat() {
			return m.floatBinary(dst, e, running)
		}
		return m.integerBinary(dst, e)
	case *ir.Call:
		return m.library(dst, e)
	}
	if dst == nil {
		return result
	}
	return m.op(opCopy, dst, result, nil)
}

func (m *machine) op(op opcode, dst, a, b *uint64) *uint64 {
	return m.emit(instruction{op: op, dst: dst, a: a, b: b})
}

// apply emits a function of two registers, of which b may be nil.
func (m *machine) apply(dst, a, b *uint64, f func(a, b uint64) uint64) *uint64 {
	return m.emit(instruction{op: opApply, dst: dst, a: a, b: cmp.Or(b, a), apply: f})
}

// wrap cuts the integer in a register to its type.
func (m *machine) wrap(register *uint64, t ir.Type) *uint64 {
	switch {
	case t.Bits() == 64 || t == ir.Bool:
		return register
	case t.IsSigned():
		return m.op(opSignExtend, register, register, constant(64-t.Bits()))
	}
	return m.op(opAnd, register, register, constant(1<<t.Bits()-1))
}

func (m *machine) unary(dst *uint64, e *ir.Unary) *uint64 {
	switch x, t := m.value(e.X), e.Type(); {
	case e.Op == token.NOT:
		return m.op(opXor, dst, x, constant(1))
	case e.Op == token.XOR:
		return m.wrap(m.op(opXor, dst, x, constant(-1)), t)
	case t.IsFloat():
		return m.op(opXor, dst, x, new(uint64(1)<<(t.Bits()-1)))
	default:
		return m.wrap(m.op(opSub, dst, constant(0), x), t)
	}
}

func floatOf(t ir.Type) func(uint64) float64 {
	if t == ir.Float32 {
		return func(bits uint64) float64 { return float64(f32(bits)) }
	}
	return f64
}

func bitsOf(t ir.Type) func(float64) uint64 {
	if t == ir.Float32 {
		return func(x float64) uint64 { return of32(float32(x)) }
	}
	return of64
}

func (m *machine) convert(dst *uint64, to ir.Type, e ir.Expr) *uint64 {
	x, from := m.value(e), e.Type()
	toFloat, toBits := floatOf(from), bitsOf(to)
	switch {
	case from.IsFloat() && to.IsFloat():
		return m.apply(dst, x, nil, func(x, _ uint64) uint64 { return toBits(toFloat(x)) })
	case from.IsFloat():
		lowest, highest := to.Limits()
		return m.apply(dst, x, nil, func(x, _ uint64) uint64 { return ir.Saturate(toFloat(x), lowest, highest) })
	case !to.IsFloat():
		return m.wrap(m.op(opCopy, dst, x, nil), to)
	case to == ir.Float32 && from.IsSigned():
		return m.apply(dst, x, nil, func(x, _ uint64) uint64 { return of32(float32(int64(x))) })
	case to == ir.Float32:
		return m.apply(dst, x, nil, func(x, _ uint64) uint64 { return of32(float32(x)) })
	case from.IsSigned():
		return m.apply(dst, x, nil, func(x, _ uint64) uint64 { return of64(float64(int64(x))) })
	}
	return m.apply(dst, x, nil, func(x, _ uint64) uint64 { return of64(float64(x)) })
}

var integerOps = map[token.Token]opcode{
	token.ADD: opAdd, token.SUB: opSub, token.MUL: opMul, token.AND: opAnd, token.LAND: opAnd, token.OR: opOr, token.LOR: opOr, token.XOR: opXor,
	token.EQL: opEqual, token.LSS: opLess, token.LEQ: opLessEqual,
}

// operands returns those of a comparison as of <, <=, == or !=.
func (m *machine) operands(e *ir.Binary) (x *uint64, op token.Token, y *uint64) {
	x, y = m.value(e.X), m.value(e.Y)
	if mirrored, ok := map[token.Token]token.Token{token.GTR: token.LSS, token.GEQ: token.LEQ}[e.Op]; ok {
		return y, mirrored, x
	}
	return x, e.Op, y
}

func (m *machine) integerBinary(dst *uint64, e *ir.Binary) *uint64 {
	x, op, y := m.operands(e)
	signed := e.X.Type().IsSigned()
	if op == token.NEQ {
		return m.op(opXor, dst, m.op(opEqual, nil, x, y), constant(1))
	} else if code, ok := integerOps[op]; ok && (signed || code < opLess) {
		return m.wrap(m.op(code, dst, x, y), e.T)
	} else if signed {
		return m.wrap(m.apply(dst, x, y, integerFunction[int64](op)), e.T)
	}
	return m.wrap(m.apply(dst, x, y, integerFunction[uint64](op)), e.T)
}

// integerFunction serves the operators that have no instruction. Both operands of && may be
// evaluated, so a divisor may be 0 where the quotient does not count.
func integerFunction[I int64 | uint64](op token.Token) func(x, y uint64) uint64 {
	return map[token.Token]func(x, y uint64) uint64{
		token.QUO:     func(x, y uint64) uint64 { return uint64(I(x) / I(max(y, 1))) },
		token.REM:     func(x, y uint64) uint64 { return uint64(I(x) % I(max(y, 1))) },
		token.AND_NOT: func(x, y uint64) uint64 { return x &^ y },
		token.SHL:     func(x, y uint64) uint64 { return x << y },
		token.SHR:     func(x, y uint64) uint64 { return uint64(I(x) >> y) },
		token.LSS:     func(x, y uint64) uint64 { return ofBool(I(x) < I(y)) },
		token.LEQ:     func(x, y uint64) uint64 { return ofBool(I(x) <= I(y)) },
	}[op]
}

var floatOps = map[token.Token]opcode{token.ADD: opAdd32, token.SUB: opSub32, token.MUL: opMul32, token.QUO: opDiv32}

func (m *machine) floatBinary(dst *uint64, e *ir.Binary, running *ir.Var) *uint64 {
	if result := m.perturbedBinary(dst, e, running); result != nil {
		return result
	}
	x, op, y := m.operands(e)
	if code, ok := floatOps[op]; ok && e.T == ir.Float32 {
		return m.op(code, dst, x, y)
	} else if ok {
		return m.op(code+opAdd64-opAdd32, dst, x, y)
	} else if e.X.Type() == ir.Float32 {
		return m.apply(dst, x, y, func(x, y uint64) uint64 { return compare(f32(x), op, f32(y)) })
	}
	return m.apply(dst, x, y, func(x, y uint64) uint64 { return compare(f64(x), op, f64(y)) })
}

func compare[F float32 | float64](x F, op token.Token, y F) uint64 {
	switch op {
	case token.LSS:
		return ofBool(x < y)
	case token.LEQ:
		return ofBool(x <= y)
	}
	return ofBool(x == y == (op == token.EQL))
}

func (m *machine) library(dst *uint64, e *ir.Call) *uint64 {
	args, name := make([]*uint64, 3), e.Func.Name
	for i, arg := range e.Args {
		args[i] = m.value(arg)
	}
	switch {
	case e.Func == ir.Min || e.Func == ir.Max:
		return m.apply(dst, args[0], args[1], extreme(e.T, e.Func == ir.Min))
	case e.Func.Package == "math/bits":
		return m.wrap(m.apply(dst, args[0], args[1], bitFunction(strings.TrimRight(name, "0123456789"), e.Func.Params[0].Bits())), e.T)
	case strings.HasSuffix(name, "bits"):
		return m.op(opCopy, dst, args[0], nil)
	case name == "NaN":
		return m.into(dst, ir.FloatConst(e.T, math.NaN()), nil)
	}
	x, y, result := floatOf(e.Args[0].Type()), floatOf(e.Args[len(e.Args)-1].Type()), bitsOf(e.T)
	var call func(a, b uint64) uint64
	switch f := e.Func.InGo(e.T).(type) {
	case func(float64) float64:
		g := m.perturbedFunction(e, func(x, _ float64) float64 { return f(x) })
		call = func(a, _ uint64) uint64 { return result(g(x(a), 0)) }
	case func(float64, float64) float64:
		g := m.perturbedFunction(e, f)
		call = func(a, b uint64) uint64 { return result(g(x(a), y(b))) }
	case func(float64, float64, float64) float64:
		call = func(a, b uint64) uint64 { return of64(f(f64(a), f64(b), f64(*args[2]))) }
	case func(float64) bool:
		call = func(a, _ uint64) uint64 { return ofBool(f(x(a))) }
	case func(float64, int) bool:
		call = func(a, b uint64) uint64 { return ofBool(f(x(a), int(b))) }
	case func(int) float64:
		call = func(a, _ uint64) uint64 { return result(f(int(a))) }
	}
	return m.apply(dst, args[0], args[1], call)
}

func extreme(t ir.Type, least bool) func(x, y uint64) uint64 {
	switch {
	case t == ir.Float32:
		return func(x, y uint64) uint64 { return of32(pick(least, f32(x), f32(y))) }
	case t == ir.Float64:
		return func(x, y uint64) uint64 { return of64(pick(least, f64(x), f64(y))) }
	case t.IsSigned():
		return func(x, y uint64) uint64 { return uint64(pick(least, int64(x), int64(y))) }
	}
	return func(x, y uint64) uint64 { return pick(least, x, y) }
}

func pick[T cmp.Ordered](least bool, x, y T) T {
	if least {
		return min(x, y)
	}
	return max(x, y)
}

// bitFunction returns a function of math/bits for integers of a width. Its result may need wrapping.
func bitFunction(stem string, width int) func(x, y uint64) uint64 {
	return map[string]func(x, y uint64) uint64{
		"OnesCount":     func(x, _ uint64) uint64 { return uint64(bits.OnesCount64(x)) },
		"Len":           func(x, _ uint64) uint64 { return uint64(bits.Len64(x)) },
		"LeadingZeros":  func(x, _ uint64) uint64 { return uint64(width - bits.Len64(x)) },
		"TrailingZeros": func(x, _ uint64) uint64 { return uint64(min(width, bits.TrailingZeros64(x))) },
		"RotateLeft":    func(x, by uint64) uint64 { by %= uint64(width); return x<<by | x>>(uint64(width)-by) },
	}[stem]
}
