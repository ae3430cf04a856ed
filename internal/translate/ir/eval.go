package ir

import (
	"cmp"
	"go/token"
	"reflect"
)

// Apply returns x op y, computed now if that is possible.
func Apply(x Expr, op token.Token, y Expr) Expr {
	t := x.Type()
	switch op {
	case token.EQL, token.NEQ, token.LSS, token.LEQ, token.GTR, token.GEQ:
		t = Bool
	}
	return Fold(&Binary{T: t, Op: op, X: x, Y: y})
}

// As converts e to a type.
func As(t Type, e Expr) Expr {
	if e.Type() == t {
		return e
	}
	return Fold(&Convert{T: t, X: e})
}

// Fold returns a simpler form of an expression whose operands are folded.
func Fold(e Expr) Expr {
	switch e := e.(type) {
	case *Unary:
		if x, ok := e.X.(*Const); ok {
			return unary(e.Op, x)
		}
	case *Convert:
		if x, ok := e.X.(*Const); ok {
			return converted(e.T, x)
		}
	case *Binary:
		return foldBinary(e)
	case *Call:
		// The costlier functions may differ in their last bits from a device's.
		if args, ok := constants(e.Args); ok && e.Func.Cost <= 4 && e.Func != Select && e.Func != Blend && e.Func != Abs {
			return called(e, args)
		}
	}
	return e
}

func constants(list []Expr) ([]*Const, bool) {
	all := make([]*Const, len(list))
	for i, e := range list {
		if all[i], _ = e.(*Const); all[i] == nil {
			return nil, false
		}
	}
	return all, true
}

func foldBinary(e *Binary) Expr {
	x, _ := e.X.(*Const)
	y, _ := e.Y.(*Const)
	if x != nil && y != nil && !Undefined(e.Op, y) {
		return binary(e.Op, x, y)
	}
	c, other := y, e.X
	if c == nil && (e.Op == token.ADD || e.Op == token.MUL || e.Op == token.LAND || e.Op == token.LOR) {
		c, other = x, e.Y
	}
	if c == nil || c.T.IsFloat() || c.Bits > 1 {
		return e
	}
	switch zero := c.Bits == 0; {
	case zero && (e.Op == token.ADD || e.Op == token.SUB || e.Op == token.LOR), !zero && (e.Op == token.MUL || e.Op == token.QUO || e.Op == token.LAND):
		return other
	case zero && (e.Op == token.MUL || e.Op == token.LAND), !zero && e.Op == token.LOR:
		return c
	}
	return e
}

// Undefined reports whether Go panics where y is the right operand of op.
func Undefined(op token.Token, y *Const) bool {
	if op == token.SHL || op == token.SHR {
		return y.T.IsSigned() && int64(y.Bits) < 0
	}
	return (op == token.QUO || op == token.REM) && y.T.IsInteger() && y.Bits == 0
}

func unary(op token.Token, x *Const) *Const {
	switch {
	case op == token.NOT:
		return BoolConst(x.Bits == 0)
	case op == token.XOR:
		return Wrap(x.T, ^x.Bits)
	case x.T.IsFloat():
		return &Const{x.T, x.Bits ^ 1<<(x.T.Bits()-1)}
	}
	return Wrap(x.T, -x.Bits)
}

func converted(t Type, x *Const) *Const {
	switch {
	case x.T.IsFloat() && t.IsFloat():
		return FloatConst(t, x.Float())
	case x.T.IsFloat():
		lowest, highest := t.Limits()
		return &Const{t, Saturate(x.Float(), lowest, highest)}
	case !t.IsFloat():
		return Wrap(t, x.Bits)
	case x.T.IsSigned():
		return floatOf(t, int64(x.Bits))
	}
	return floatOf(t, x.Bits)
}

// Saturate converts a float to the bits of an integer that has some limits, with NaN as 0.
func Saturate(x float64, lowest int64, highest uint64) uint64 {
	switch {
	case x >= float64(highest):
		return highest
	case x >= 0:
		return uint64(x)
	case x > float64(lowest):
		return uint64(int64(x))
	case x < 0:
		return uint64(lowest)
	}
	return 0
}

func floatOf[I int64 | uint64](t Type, x I) *Const {
	if t == Float32 {
		return FloatConst(t, float64(float32(x))) // by way of float64 it would round twice
	}
	return FloatConst(t, float64(x))
}

func binary(op token.Token, x, y *Const) *Const {
	switch {
	case x.T.IsFloat():
		a, b := x.Float(), y.Float()
		if v, ok := arithmetic(op, a, b); ok {
			return FloatConst(x.T, v) // float64 has so many more bits that rounding again is exact
		}
		return compared(op, a, b)
	case x.T.IsSigned():
		return integer(x.T, op, int64(x.Bits), int64(y.Bits))
	}
	return integer(x.T, op, x.Bits, y.Bits)
}

func arithmetic[N int64 | uint64 | float64](op token.Token, x, y N) (N, bool) {
	switch op {
	case token.ADD:
		return x + y, true
	case token.SUB:
		return x - y, true
	case token.MUL:
		return x * y, true
	case token.QUO:
		return x / y, true
	}
	return 0, false
}

func compared[N cmp.Ordered](op token.Token, x, y N) *Const {
	return BoolConst(op == token.EQL && x == y || op == token.NEQ && x != y ||
		op == token.LSS && x < y || op == token.LEQ && x <= y || op == token.GTR && x > y || op == token.GEQ && x >= y)
}

func integer[I int64 | uint64](t Type, op token.Token, x, y I) *Const {
	v, ok := arithmetic(op, x, y)
	switch op {
	case token.REM:
		v = x % y
	case token.AND, token.LAND:
		v = x & y
	case token.OR, token.LOR:
		v = x | y
	case token.XOR:
		v = x ^ y
	case token.AND_NOT:
		v = x &^ y
	case token.SHL:
		v = x << uint64(y)
	case token.SHR:
		v = x >> uint64(y)
	default:
		if !ok {
			return compared(op, x, y)
		}
	}
	return Wrap(t, uint64(v))
}

func called(e *Call, args []*Const) *Const {
	switch builtin := e.Func == Min || e.Func == Max; {
	case e.Func == Min && e.T.IsFloat():
		return FloatConst(e.T, min(args[0].Float(), args[1].Float()))
	case e.Func == Max && e.T.IsFloat():
		return FloatConst(e.T, max(args[0].Float(), args[1].Float()))
	case builtin && (binary(token.LSS, args[0], args[1]).Bits != 0) == (e.Func == Min):
		return args[0]
	case builtin:
		return args[1]
	}
	in := make([]reflect.Value, len(args))
	for i, arg := range args {
		if in[i] = reflect.ValueOf(arg.Bits); arg.T.IsFloat() {
			in[i] = reflect.ValueOf(arg.Float())
		}
		in[i] = in[i].Convert(e.Func.inGo.Type().In(i))
	}
	switch out := e.Func.inGo.Call(in)[0]; {
	case out.CanFloat():
		return FloatConst(e.T, out.Float())
	case out.CanInt():
		return &Const{e.T, uint64(out.Int())}
	case out.CanUint():
		return &Const{e.T, out.Uint()}
	default:
		return BoolConst(out.Bool())
	}
}

// Values holds the variables of code that runs on the host, without a compiler.
type Values map[*Var]*Const

func (vars Values) eval(e Expr) *Const {
	return Map(e, func(e Expr) Expr {
		switch e := e.(type) {
		case *Var:
			return vars[e]
		case *Call:
			args, _ := constants(e.Args)
			return called(e, args)
		}
		return Fold(e)
	}).(*Const)
}

// Run executes a list that has no check and touches no array. It returns the
// label by which the list is left, or 0.
func (vars Values) Run(list []Stmt) (exit Label) {
	return vars.RunWith(list, func(Stmt) bool { return true })
}

// RunWith is Run for any list. It calls step ahead of each statement, to do what Run
// cannot. If that returns false, it leaves by Stop.
func (vars Values) RunWith(list []Stmt, step func(Stmt) bool) (exit Label) {
	for i := 0; i < len(list) && exit == 0; i++ {
		if !step(list[i]) {
			return Stop
		}
		switch s := list[i].(type) {
		case *Assign:
			vars[s.Var] = vars.eval(s.Value)
		case *If:
			if vars.eval(s.Cond).Bits != 0 {
				exit = vars.RunWith(s.Then, step)
			} else {
				exit = vars.RunWith(s.Else, step)
			}
		case *Count:
			for vars[s.Var] = vars.eval(s.From); vars.eval(s.Test()).Bits != 0; vars[s.Var] = vars.eval(s.Next()) {
				if exit = vars.RunWith(s.Body, step); exit != 0 {
					break
				}
			}
		case *Loop:
			for exit == 0 {
				exit = vars.RunWith(s.Body, step)
			}
		case *Block:
			if exit = vars.RunWith(s.Body, step); exit == s.Label {
				exit = 0
			}
		case *Exit:
			exit = s.Label
		}
	}
	return exit
}
