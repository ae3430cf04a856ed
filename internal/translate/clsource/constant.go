package clsource

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// evaluate computes one of C's constant integer expressions.
func evaluate(ts tokens, lookUp func(name string) (int64, bool)) (int64, error) {
	e := evaluator{rest: ts, lookUp: lookUp}
	v := e.choice()
	if len(e.rest) > 0 {
		e.fail(fmt.Errorf("%s is unexpected", e.rest[0].text))
	}
	if e.err == nil && v.undefined {
		e.err = errors.New("division by zero")
	}
	return v.bits, e.err
}

type integer struct {
	bits                int64
	unsigned, undefined bool
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

type evaluator struct {
	rest   tokens
	lookUp func(string) (int64, bool)
	err    error
}

func (e *evaluator) fail(err error) {
	if e.rest = nil; e.err == nil {
		e.err = err
	}
}

func (e *evaluator) accept(text string) bool {
	found := e.rest.is(0, text)
	if found {
		e.rest = e.rest[1:]
	}
	return found
}

func (e *evaluator) expect(text string) {
	if !e.accept(text) {
		e.fail(fmt.Errorf("%s is missing", text))
	}
}

func (e *evaluator) choice() integer {
	condition := e.binary(0)
	if !e.accept("?") {
		return condition
	}
	yes := e.choice()
	e.expect(":")
	no := e.choice()
	if condition.bits == 0 {
		yes, no = no, yes
	}
	return integer{yes.bits, yes.unsigned || no.unsigned, yes.undefined || condition.undefined}
}

var precedence = [][]string{{"||"}, {"&&"}, {"|"}, {"^"}, {"&"}, {"==", "!="}, {"<", ">", "<=", ">="}, {"<<", ">>"}, {"+", "-"}, {"*", "/", "%"}}

func (e *evaluator) binary(level int) integer {
	if level == len(precedence) {
		return e.unary()
	}
	x := e.binary(level + 1)
	for e.rest.is(0, precedence[level]...) {
		op := e.rest[0].text
		e.rest = e.rest[1:]
		x = apply(x, op, e.binary(level+1))
	}
	return x
}

func apply(x integer, op string, y integer) integer {
	if op == "&&" || op == "||" {
		if (x.bits != 0) == (op == "||") {
			y = x
		}
		return integer{bits: truth(y.bits != 0), undefined: x.undefined || y.undefined}
	}
	z := integer{unsigned: x.unsigned || y.unsigned && op != "<<" && op != ">>", undefined: x.undefined || y.undefined}
	switch {
	case y.bits == 0 && (op == "/" || op == "%"):
		z.undefined = true
	case z.unsigned:
		z.bits = compute(uint64(x.bits), op, uint64(y.bits))
	default:
		z.bits = compute(x.bits, op, y.bits)
	}
	z.unsigned = z.unsigned && !slices.Contains([]string{"==", "!=", "<", ">", "<=", ">="}, op)
	return z
}

func compute[T int64 | uint64](x T, op string, y T) int64 {
	switch op {
	case "/":
		return int64(x / y)
	case "%":
		return int64(x % y)
	}
	if z, ok := map[string]T{"+": x + y, "-": x - y, "*": x * y, "&": x & y, "|": x | y, "^": x ^ y, "<<": x << uint64(y), ">>": x >> uint64(y)}[op]; ok {
		return int64(z)
	}
	return truth(map[string]bool{"==": x == y, "!=": x != y, "<": x < y, ">": x > y, "<=": x <= y, ">=": x >= y}[op])
}

func (e *evaluator) unary() (v integer) {
	if len(e.rest) == 0 {
		e.fail(errors.New("a value is missing"))
		return v
	}
	t := e.rest[0]
	e.rest = e.rest[1:]
	switch {
	case t.text == "(":
		defer e.expect(")")
		return e.choice()
	case t.text == "+" || t.text == "-":
		return apply(v, t.text, e.unary())
	case t.text == "!":
		return apply(v, "==", e.unary())
	case t.text == "~":
		return apply(integer{bits: -1}, "^", e.unary())
	case t.kind == name:
		if bits, known := e.lookUp(t.text); known {
			return integer{bits: bits}
		}
	case t.kind == number:
		digits := strings.TrimRight(t.text, "uUlL")
		if bits, err := strconv.ParseUint(digits, 0, 64); err == nil {
			return integer{bits: int64(bits), unsigned: int64(bits) < 0 || strings.ContainsAny(t.text[len(digits):], "uU")}
		}
	case strings.HasPrefix(t.text, "'"):
		if r, _, _, err := strconv.UnquoteChar(t.text[1:], '\''); err == nil {
			return integer{bits: int64(r)}
		}
	}
	e.fail(fmt.Errorf("%s is not an integer", t.text))
	return v
}
