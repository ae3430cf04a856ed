package appfile

import (
	"github.com/tandemrt/tandem/internal/expr"
)

// number is a compiled expression that knows where it was written.
type number struct {
	*expr.Number
	place
	source string
}

func compileNumber(scope *expr.Scope, n *node) (*number, error) {
	syntax, err := syntaxOf(n)
	if err != nil {
		return nil, err
	}
	return compileSyntax(scope, syntax, n.Place)
}

func compileSyntax(scope *expr.Scope, syntax *expr.Syntax, at place) (*number, error) {
	compiled, err := scope.Number(syntax)
	return &number{compiled, at, syntax.String()}, at.Wrap(err)
}

// numbers is a list of expressions, such as a shape.
type numbers []*number

func compileNumbers(scope *expr.Scope, n *node) (numbers, error) {
	var list numbers
	for _, item := range n.List() {
		compiled, err := compileNumber(scope, item)
		if err != nil {
			return nil, err
		}
		list = append(list, compiled)
	}
	return list, nil
}

func (n *number) value(env *expr.Env) (expr.Value, error) {
	v, err := n.Eval(env)
	return v, n.Wrap(err)
}

// beforeRun refuses an expression that only a step could evaluate.
func (n *number) beforeRun() error {
	if n.ReadsElements() {
		return n.Errorf("%s reads an element of an array, which only a step may do", n.source)
	}
	return nil
}

// int evaluates a whole number that is no less than minimum; what names it.
func (n *number) int(env *expr.Env, what string, minimum int) (int, error) {
	v, err := n.value(env)
	if err != nil {
		return 0, err
	}
	i, err := expr.As[int](v)
	switch {
	case err != nil:
		return 0, n.Errorf("%s %s: %w", what, n.source, err)
	case i < minimum && v.String() == n.source:
		return 0, n.Errorf("%s must be at least %d, not %d", what, minimum, i)
	case i < minimum:
		return 0, n.Errorf("%s must be at least %d, but %s is %d", what, minimum, n.source, i)
	}
	return i, nil
}

func (list numbers) ints(env *expr.Env, what string, minimum int) ([]int, error) {
	ints := make([]int, len(list))
	for i, n := range list {
		var err error
		if ints[i], err = n.int(env, what, minimum); err != nil {
			return nil, err
		}
	}
	return ints, nil
}

func (list numbers) readElements() bool {
	for _, n := range list {
		if n.ReadsElements() {
			return true
		}
	}
	return false
}

// constantInts evaluates a list of lengths in a scope that has no variables.
func constantInts(scope *expr.Scope, n *node, what string, minimum int) ([]int, error) {
	list, err := compileNumbers(scope, n)
	if err != nil {
		return nil, err
	}
	for _, item := range list {
		if err := item.beforeRun(); err != nil {
			return nil, err
		}
	}
	return list.ints(new(expr.Env), what, minimum)
}
