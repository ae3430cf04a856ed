package expr

import (
	"fmt"
	"math"
)

// Number is a compiled expression that yields a value. Its type is settled at
// compile time: exactly one of the two closures is set.
type Number struct {
	needs
	integer func(*Env) int64
	float   func(*Env) float64
	wide    *Value // a constant beyond the int64s, for which integer fails
}

// Eval computes the value.
func (n *Number) Eval(e *Env) (Value, error) {
	if n.wide != nil {
		return *n.wide, nil
	}
	if n.float != nil {
		v := n.float(e)
		return Float(v), e.takeError()
	}
	v := n.integer(e)
	return Int(v), e.takeError()
}

// IsFloat reports whether the value is a float.
func (n *Number) IsFloat() bool { return n.float != nil }

// Number compiles an expression that yields a value.
func (s *Scope) Number(syntax *Syntax) (*Number, error) {
	n, err := s.compile(syntax)
	if err != nil || !n.IsConstant() {
		return n, err
	}
	// A constant that fails stays unfolded: && or || may never reach it.
	if v, err := n.Eval(new(Env)); err == nil {
		n = constant(v)
	}
	return n, nil
}

func (s *Scope) compile(syntax *Syntax) (*Number, error) {
	switch syntax.form {
	case literalForm:
		return constant(syntax.value), nil
	case nameForm:
		d, err := s.lookup("name", syntax.word)
		if err != nil {
			return nil, err
		}
		if d.number != nil {
			return d.number, nil
		}
	case unaryForm:
		x, err := s.Number(syntax.operand)
		if err != nil {
			return nil, err
		}
		return unary(syntax, x), nil
	case binaryForm:
		xy, err := s.numbers([]*Syntax{syntax.operand, syntax.args[0]})
		if err != nil {
			return nil, err
		}
		return binary(syntax, xy[0], xy[1]), nil
	case callForm:
		if name, _ := syntax.Call(); name != "" {
			return s.function(syntax)
		}
		if f := syntax.operand; f.form == fieldForm && f.operand.Name() == "math" {
			return nil, fmt.Errorf("%s: functions have no prefix; write %s", syntax, functionLike(f.word))
		}
	case indexForm:
		if f := syntax.operand; f.form == fieldForm && f.word == "shape" && len(syntax.args) == 1 {
			return s.length(syntax, f.operand, syntax.args[0])
		}
	case spanForm:
		return nil, fmt.Errorf("%s is a range, where a number is needed", syntax)
	}
	return s.element(syntax)
}

func (s *Scope) numbers(list []*Syntax) ([]*Number, error) {
	numbers := make([]*Number, len(list))
	for i, syntax := range list {
		var err error
		if numbers[i], err = s.Number(syntax); err != nil {
			return nil, err
		}
	}
	return numbers, nil
}

// length compiles the length of one dimension of an array or a view.
func (s *Scope) length(whole, array, dimension *Syntax) (*Number, error) {
	view, err := s.View(array)
	if d, unknown := s.lookup("array", array.Name()); unknown == nil && d.array.Sparse {
		view, err = d.array.whole(), nil
	}
	if err != nil {
		return nil, err
	}
	d, err := s.Number(dimension)
	if err != nil {
		return nil, err
	}
	index := d.asInteger(whole)
	return &Number{needs: view.needs | d.needs, integer: func(e *Env) int64 {
		d, shape := index(e), view.part(e).Shape
		if d < 0 || d >= int64(len(shape)) {
			e.fail(fmt.Errorf("%s: %s has no dimension %d, since its shape is %v", whole, array, d, shape))
			return 0
		}
		return int64(shape[d])
	}}, nil
}

func (s *Scope) element(syntax *Syntax) (*Number, error) {
	view, err := s.View(syntax)
	if err != nil {
		return nil, err
	}
	if view.rank > 0 {
		return nil, fmt.Errorf("%s is an array of rank %d, where a number is needed", syntax, view.rank)
	}
	read := func(e *Env) Value {
		part := view.part(e)
		if e.err != nil {
			return Value{}
		}
		v, err := e.Read(part)
		e.fail(err)
		return v
	}
	n := &Number{needs: view.needs | needsElements}
	if view.array.Float {
		n.float = func(e *Env) float64 { return read(e).Float64() }
	} else {
		n.integer = func(e *Env) int64 { return read(e).integer }
	}
	return n, nil
}

func constant(v Value) *Number {
	if v.isFloat {
		f := v.float
		return &Number{float: func(*Env) float64 { return f }}
	}
	if v.isWide {
		return &Number{wide: &v, integer: func(e *Env) int64 {
			e.fail(fmt.Errorf("%v is too large to compute with", v))
			return 0
		}}
	}
	i := v.integer
	return &Number{integer: func(*Env) int64 { return i }}
}

func (n *Number) asFloat() func(*Env) float64 {
	if n.float != nil {
		return n.float
	}
	if n.wide != nil {
		return constant(Float(n.wide.Float64())).float
	}
	x := n.integer
	return func(e *Env) float64 { return float64(x(e)) }
}

// asInteger accepts a float that is whole, such as 1e6. Its error names the expression where.
func (n *Number) asInteger(where *Syntax) func(*Env) int64 {
	if n.integer != nil {
		return n.integer
	}
	x := n.float
	return func(e *Env) int64 {
		v, err := As[int64](Float(x(e)))
		if err != nil {
			e.fail(fmt.Errorf("%s: %w", where, err))
		}
		return v
	}
}

func (n *Number) asTruth() func(*Env) bool {
	x := n.asFloat()
	return func(e *Env) bool { return x(e) != 0 }
}

func truth(needs needs, test func(*Env) bool) *Number {
	return &Number{needs: needs, integer: func(e *Env) int64 {
		if test(e) {
			return 1
		}
		return 0
	}}
}

// mapFloat returns f of n.
func (n *Number) mapFloat(f func(float64) float64) *Number {
	x := n.asFloat()
	return &Number{needs: n.needs, float: func(e *Env) float64 { return f(x(e)) }}
}

// truncate returns n as an integer, rounded towards zero.
func (n *Number) truncate(where *Syntax) *Number {
	if n.integer != nil {
		return n
	}
	return &Number{needs: n.needs, integer: n.mapFloat(math.Trunc).asInteger(where)}
}
