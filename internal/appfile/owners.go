package appfile

import (
	"math"
	"slices"
	"strings"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/expr"
)

// This file is what an app file may say about ranks. In one process it changes nothing.

// compileDistribute returns the step that gives a view, which is the text of n, to owners. Without
// those, the tiles of a matrix are distributed cyclically, and anything else goes in blocks.
func (a *App) compileDistribute(scope *expr.Scope, n, owners *node) (statement, error) {
	c, err := compileViews(scope, n, n)
	if err != nil {
		return nil, err
	}
	rank := c.args[0].view.Rank()
	var rule string
	if !owners.Empty() {
		rule = strings.ToLower(owners.Text)
	} else if rule = "block"; rank > 1 && a.arrays[c.args[0].view.Array()].tile != nil {
		rule = "cyclic"
	}
	if given, ok := map[string]tandem.Owners{"block": tandem.Block(), "cyclic": tandem.BlockCyclic(0)}[rule]; ok {
		c.invoke = func(o []operand) (tandem.Step, error) { return o[0].buffer.distribute(given), nil }
		return c, nil
	}
	for _, name := range append(indexNames[:rank:rank], "ranks") {
		scope = scope.Variable(name)
	}
	owner, err := compileNumber(scope, owners)
	if err != nil {
		return nil, err
	}
	return &distribute{c, owner}, owner.beforeRun()
}

// distribute is a step whose owners an expression gives.
type distribute struct {
	*call
	owner *number
}

func (d *distribute) ownerOf(f frame, tile []int, ranks int) (int, error) {
	variables := slices.Clip(f.variables)
	for _, i := range append(slices.Clip(tile), ranks) {
		variables = append(variables, int64(i))
	}
	owner, err := d.owner.int(&expr.Env{Variables: variables}, "the owner", math.MinInt)
	return (owner%ranks + ranks) % ranks, err
}

func (d *distribute) in(f frame) *call {
	c := *d.call
	c.invoke = func(o []operand) (tandem.Step, error) {
		return o[0].buffer.distribute(func(tile, _ []int, ranks int) int {
			owner, err := d.ownerOf(f, tile, ranks)
			if err != nil {
				return -1 // which the run refuses, and names the tile
			}
			return owner
		}), nil
	}
	return &c
}

func (d *distribute) step(f frame) tandem.Step { return d.in(f).step(f) }

func (d *distribute) check(f frame, budget *int) error {
	if _, err := d.ownerOf(f, make([]int, d.args[0].view.Rank()), 2); err != nil {
		return err
	}
	return d.in(f).check(f, budget)
}

func (t typed[T]) distribute(owners tandem.Owners) tandem.Step { return tandem.Distribute(t.a, owners) }

// compileSpread returns a step, such as tandem.Drop, on the views that n lists.
func compileSpread(scope *expr.Scope, n *node, step func(...array.Any) tandem.Step) (statement, error) {
	c, err := compileViews(scope, n, n.List()...)
	if err != nil {
		return nil, err
	}
	c.invoke = func(operands []operand) (tandem.Step, error) {
		arrays := make([]array.Any, len(operands))
		for i, o := range operands {
			arrays[i] = o.buffer.array()
		}
		return step(arrays...), nil
	}
	return c, nil
}

func compileViews(scope *expr.Scope, at *node, views ...*node) (*call, error) {
	c := &call{place: at.Place, source: at.Text}
	for _, n := range views {
		syntax, err := syntaxOf(n)
		if err != nil {
			return nil, err
		}
		if _, err := c.addView(scope, syntax); err != nil {
			return nil, err
		}
	}
	return c, nil
}
