package expr

import (
	"cmp"
	"math"

	"github.com/tandemrt/tandem/internal/suggest"
)

// Scope gives names their meaning. It is immutable: each method that declares
// a name returns a new scope, in which that name hides any earlier one.
type Scope struct {
	outer     *Scope
	variables int // declared in this scope and those around it

	name   string
	number *Number // nil for an array
	array  Array

	// depth counts the constants and arrays. As in a Fenwick tree, a scope whose depth is a
	// multiple of a large power of two indexes so many declarations, and skip is the scope before them.
	depth int
	index map[string]*Scope
	skip  *Scope
}

// minIndexed is the fewest declarations that repay a map.
const minIndexed = 32

func (s *Scope) declare(d *Scope) *Scope {
	d.outer, d.variables, d.depth = s, s.variables, s.depth+1
	if span := d.depth & -d.depth; span >= minIndexed {
		d.index = make(map[string]*Scope, span)
		for d.skip = d; d.skip.depth > d.depth-span; d.skip = d.skip.outer {
			if d.index[d.skip.name] == nil {
				d.index[d.skip.name] = d.skip
			}
		}
	}
	return d
}

// Array describes an array to the expressions that use it.
type Array struct {
	ID    int // comes back in Part.Array
	Shape []int
	Tile  []int // the size of a tile, or nil
	Float bool  // whether the elements are floats
	// Sparse is set for a matrix of which expressions may use the shape alone.
	Sparse bool
}

// NewScope returns a scope with the built-in constants.
func NewScope() *Scope {
	return new(Scope).
		Constant("pi", Float(math.Pi)).
		Constant("inf", Float(math.Inf(1))).
		Constant("nan", Float(math.NaN())).
		Constant("true", Int(1)).
		Constant("false", Int(0))
}

// Constant declares a name for a value.
func (s *Scope) Constant(name string, v Value) *Scope {
	return s.declare(&Scope{name: name, number: constant(v)})
}

// Variable declares an integer variable. The n-th that is declared takes its
// value from Env.Variables[n].
func (s *Scope) Variable(name string) *Scope {
	slot := s.variables
	n := &Number{needs: needsVariables, integer: func(e *Env) int64 { return e.Variables[slot] }}
	return &Scope{outer: s, variables: slot + 1, depth: s.depth, name: name, number: n}
}

// Array declares an array.
func (s *Scope) Array(name string, a Array) *Scope {
	return s.declare(&Scope{name: name, array: a})
}

// lookup finds the declaration of a name; what says what the caller hopes for.
func (s *Scope) lookup(what, name string) (*Scope, error) {
	for d := s; d.outer != nil; d = cmp.Or(d.skip, d.outer) {
		if d.name == name {
			return d, nil
		} else if found := d.index[name]; found != nil {
			return found, nil
		}
	}
	var valid []string
	seen := map[string]bool{}
	for d := s; d.outer != nil; d = d.outer {
		if !seen[d.name] && (what != "array" || d.number == nil) {
			valid = append(valid, d.name)
		}
		seen[d.name] = true
	}
	return nil, suggest.Unknown(what, name, valid)
}

// Env holds what an evaluation needs. Goroutines may share a compiled
// expression, but not an Env.
type Env struct {
	Variables []int64
	// Read returns the element that a part of rank 0 stands for. It may be nil
	// for an expression that reads none.
	Read func(Part) (Value, error)

	// The closures return a zero and leave the first error here, which keeps
	// the test for it out of every operator.
	err error
}

func (e *Env) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (e *Env) takeError() error {
	err := e.err
	e.err = nil
	return err
}

// needs is the set of things besides constants on which an expression depends.
type needs uint8

const (
	needsVariables needs = 1 << iota
	needsElements
)

// IsConstant reports whether the expression has the same value in every Env.
func (n needs) IsConstant() bool { return n == 0 }

// ReadsElements reports whether evaluation may call Env.Read.
func (n needs) ReadsElements() bool { return n&needsElements != 0 }
