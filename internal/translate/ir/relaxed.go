package ir

import "go/token"

// This file finds the operations that a relaxed kernel may round differently.

// MultiplyAdd returns a, b and c if e is a float sum that equals a*b + c.
func MultiplyAdd(e Expr) (a, b, c Expr, ok bool) {
	sum, ok := e.(*Binary)
	if !ok || !sum.T.IsFloat() || sum.Op != token.ADD && sum.Op != token.SUB {
		return nil, nil, nil, false
	}
	second := sum.Y
	if sum.Op == token.SUB {
		second = negated(second)
	}
	if a, b, ok = factors(second); ok {
		return a, b, sum.X, true
	}
	a, b, ok = factors(sum.X)
	return a, b, second, ok
}

func negated(e Expr) Expr { return Fold(&Unary{token.SUB, e}) }

func factors(e Expr) (a, b Expr, ok bool) {
	switch e := e.(type) {
	case *Binary:
		return e.X, e.Y, e.Op == token.MUL
	case *Unary:
		if a, b, ok = factors(e.X); ok {
			return negated(a), b, true
		}
	}
	return nil, nil, false
}

// Sqrt is math.Sqrt.
var Sqrt = Lookup("math", "Sqrt")

// OverRoot returns x and y, which have e's type, if e is x / Sqrt(y). A quotient of
// widened float32 values that is narrowed again counts as one of those values.
func OverRoot(e Expr) (x, y Expr, ok bool) {
	switch e := e.(type) {
	case *Binary:
		if root, ok := e.Y.(*Call); ok && e.Op == token.QUO && root.Func == Sqrt {
			return e.X, root.Args[0], true
		}
	case *Convert:
		if x, y, ok = OverRoot(e.X); ok && e.T == Float32 {
			x, y = Narrowed(x), Narrowed(y)
			return x, y, x != nil && y != nil
		}
	}
	return nil, nil, false
}

// Narrowed returns the float32 that a float64 was widened from, or else nil.
func Narrowed(e Expr) Expr {
	switch e := e.(type) {
	case *Convert:
		if e.X.Type() == Float32 {
			return e.X
		}
	case *Const:
		if float64(float32(e.Float())) == e.Float() {
			return FloatConst(Float32, e.Float())
		}
	}
	return nil
}
