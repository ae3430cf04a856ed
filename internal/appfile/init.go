package appfile

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/numeric"
	"github.com/tandemrt/tandem/internal/region"
)

var indexNames = [maxRank]string{"i", "j", "k"}

// initializer computes an array's first values.
type initializer interface {
	// fill puts them in the array, on all cores.
	fill(context.Context) error
	// source computes any part of them.
	source() data.Source
	// rows passes those of a matrix to visit, on all cores, and leaves the array alone.
	rows(ctx context.Context, visit func(i int, row []float64)) error
}

func compileInit(scope *expr.Scope, n *node, d *declaration, seed uint64) (initializer, error) {
	syntax, err := syntaxOf(n)
	if err != nil {
		return nil, err
	}
	if name, args := syntax.Call(); name == "random" || syntax.Name() == "random" {
		bounds, err := randomBounds(scope, args, n.Place)
		if err != nil {
			return nil, err
		}
		init, err := d.buffer.random(randomKey(seed, d.name), bounds)
		return init, n.Wrap(err)
	}
	for _, name := range indexNames[:len(d.shape)] {
		scope = scope.Variable(name)
	}
	value, err := compileSyntax(scope, syntax, n.Place)
	if err != nil {
		return nil, err
	}
	if err := value.beforeRun(); err != nil {
		return nil, err
	}
	return d.buffer.computed(value)
}

func (t typed[T]) computed(n *number) (initializer, error) {
	if n.IsConstant() {
		v, err := evalAs[T](n, new(expr.Env))
		return t.generator(func(run []T, _ []int64) error {
			for p := range run {
				run[p] = v
			}
			return nil
		}), n.Wrap(err)
	}
	return t.generator(func(run []T, index []int64) error {
		env := &expr.Env{Variables: index}
		for p := range run {
			var err error
			if run[p], err = evalAs[T](n, env); err != nil {
				return n.Errorf("init at index %v: %w", index, err)
			}
			if len(index) > 0 {
				index[len(index)-1]++
			}
		}
		return nil
	}), nil
}

func evalAs[T numeric.Number](n *number, env *expr.Env) (T, error) {
	v, err := n.Eval(env)
	if err != nil {
		return 0, err
	}
	return expr.As[T](v)
}

// batchElements is how many elements are filled between checks of the context. Fewer
// do not repay a goroutine.
const batchElements = 1 << 16

// generator is an initializer that calls set for runs of elements that differ in
// their last index alone, with the index of the first, which set may change.
type generator[T numeric.Number] struct {
	a   *array.Array[T]
	set func(run []T, index []int64) error
}

func (t typed[T]) generator(set func(run []T, index []int64) error) initializer {
	return generator[T]{t.a, set}
}

func (g generator[T]) fill(ctx context.Context) error {
	parts := g.parts()
	return g.parallelFor(len(parts), func(from, to int) (err error) {
		for i := from; i < to && err == nil; i++ {
			v := data.ViewOf(parts[i])
			next := inOrder(ctx, v.Box, g.a.Rank(), g.set)
			err = v.Stream(ctx, data.Overwrite, false, func(host []byte, l *data.Layout) error { return data.EachRun(host, l, next) })
		}
		return err
	})
}

// parts divides the array among the cores. One that may go to disk is divided into its
// tiles, as it is stored there in the parts in which it is written.
func (g generator[T]) parts() (parts []*array.Array[T]) {
	counts := g.a.Tiles()
	switch {
	case g.a.Len() <= 1:
		return []*array.Array[T]{g.a}
	case counts == nil || !data.ViewOf(g.a).Datum.Paged():
		axis := slices.Index(g.a.Shape(), slices.Max(g.a.Shape()))
		if g.a.Shape()[0] >= runtime.GOMAXPROCS(0) {
			axis = 0
		}
		return g.a.Blocks(axis, min(g.a.Shape()[axis], runtime.GOMAXPROCS(0)))
	}
	tiles := data.Layout{Shape: region.Pad(counts)}
	for i := range tiles.Len() {
		index := tiles.Index(i)
		parts = append(parts, g.a.Tile(index[:len(counts)]...))
	}
	return parts
}

func (g generator[T]) source() data.Source {
	rank, set := g.a.Rank(), g.set
	return func(box region.Box, packed []byte) error {
		return inOrder(context.Background(), box, rank, set)(data.Elements[T](packed))
	}
}

// inOrder returns a function that sets the next elements of a box, in row-major order.
func inOrder[T any](ctx context.Context, box region.Box, rank int, set func(run []T, index []int64) error) func([]T) error {
	l, index, last, done := data.Layout{Shape: box.Shape()}, newIndex(rank), max(0, rank-1), 0
	return func(elems []T) error {
		for len(elems) > 0 {
			at := l.Index(done)
			for d := range index {
				index[d] = int64(box.Lo[d] + at[d])
			}
			n := min(len(elems), batchElements, l.Shape[last]-at[last])
			if err := cmp.Or(ctx.Err(), set(elems[:n], index)); err != nil {
				return err
			}
			elems, done = elems[n:], done+n
		}
		return nil
	}
}

func (g generator[T]) rows(ctx context.Context, visit func(i int, row []float64)) error {
	shape := g.a.Shape()
	return g.parallelFor(shape[0], func(from, to int) error {
		elems, row, index := make([]T, shape[1]), make([]float64, shape[1]), newIndex(2)
		for i := from; i < to; i++ {
			index[0], index[1] = int64(i), 0
			if err := cmp.Or(ctx.Err(), g.set(elems, index)); err != nil {
				return err
			}
			for j, v := range elems {
				row[j] = float64(v)
			}
			visit(i, row)
		}
		return nil
	})
}

// parallelFor divides [0, n) among the cores, or fewer for a small array.
func (g generator[T]) parallelFor(n int, work func(from, to int) error) error {
	errs := make([]error, min(runtime.GOMAXPROCS(0), g.a.Len()/batchElements+1))
	var workers sync.WaitGroup
	for w := range errs {
		workers.Go(func() { errs[w] = work(w*n/len(errs), (w+1)*n/len(errs)) })
	}
	workers.Wait()
	return cmp.Or(errs...) // that of the lowest index, whatever the number of cores
}

// newIndex gives an index, which changes with every element, cache lines to itself.
func newIndex(rank int) []int64 { return new([16]int64)[:rank] }
