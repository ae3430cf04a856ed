package array

import (
	"context"
	"errors"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
)

// Blocks divides a dimension into n views whose lengths differ by at most one.
// If that cannot be done, there is one view, and it has the error.
func (a *Array[T]) Blocks(dim, n int) []*Array[T] {
	if err := a.checkDivision(dim, n); err != nil {
		return []*Array[T]{failed[T](err)}
	}
	length := a.window().Shape[dim]
	edge := func(i int) int { return length/n*i + min(i, length%n) }
	blocks := make([]*Array[T], n)
	for i := range blocks {
		blocks[i] = a.along(dim, edge(i), edge(i+1))
	}
	return blocks
}

func (a *Array[T]) checkDivision(dim int, counts ...int) error {
	switch {
	case a.Err() != nil:
		return a.Err()
	case dim < 0 || dim >= a.Rank():
		return invalid.Errorf("an array of shape %v has no dimension %d", a.Shape(), dim)
	}
	for _, n := range counts {
		if n < 1 {
			return invalid.Errorf("an array cannot be divided by %d", n)
		}
	}
	return nil
}

func (a *Array[T]) along(dim, from, to int) *Array[T] {
	var ranges [region.MaxRank]Range
	ranges[dim] = Span(from, to)
	part := a.Slice(ranges[:dim+1]...)
	part.window().Tile = true
	return part
}

// Halo returns part, which is a slice, a tile or a block of a, grown by width[d]
// elements on both sides of each dimension d, as far as a reaches. One width
// stands for all dimensions. origin is where part starts within the result.
func (a *Array[T]) Halo(part *Array[T], width ...int) (grown *Array[T], origin []int) {
	v, p := a.window(), part.window()
	if err := errors.Join(v.Err, p.Err); err != nil {
		return failed[T](err), make([]int, v.Rank)
	}
	origin = make([]int, v.Rank)
	if len(width) != 1 && len(width) != v.Rank {
		return failed[T](invalid.Errorf("a halo of %v does not have the rank of shape %v", width, a.Shape())), origin
	}
	if p.Len() == 0 {
		return part, origin
	}
	ranges, offset := make([]Range, v.Rank), p.Offset-v.Offset
	inside := p.Datum == v.Datum && p.Rank == v.Rank && offset >= 0 && v.Len() > 0
	for d := 0; d < v.Rank && inside; d++ {
		w, from := width[min(d, len(width)-1)], offset/v.Stride[d]
		if w < 0 {
			return failed[T](invalid.Errorf("a halo of %v is negative", width)), origin
		}
		offset -= from * v.Stride[d]
		to := from + p.Shape[d]
		inside = p.Stride[d] == v.Stride[d] && to <= v.Shape[d]
		origin[d] = min(w, from)
		ranges[d] = Span(from-origin[d], to+min(w, v.Shape[d]-to))
	}
	if !inside || offset != 0 {
		return failed[T](invalid.Errorf("a view of shape %v is not a part of this array of shape %v, so it has no halo in it", part.Shape(), a.Shape())), origin
	}
	grown = a.Slice(ranges...)
	grown.window().Tile = p.Tile
	return grown, origin
}

// Cycle is the blocks of an array that one owner gets in a block-cyclic distribution.
// A task that takes them all depends on those elements alone.
type Cycle[T any] []*Array[T]

// Cyclic cuts a dimension into blocks of the given length, and assigns them round-robin to
// n owners. If the arguments are invalid, it returns one block that has the error.
func (a *Array[T]) Cyclic(dim, length, n int) []Cycle[T] { return Cycle[T]{a}.Cyclic(dim, length, n) }

// Cyclic divides each block as Array.Cyclic does, and gathers each owner's. Along
// a second dimension, that gives a two-dimensional block-cyclic distribution.
func (c Cycle[T]) Cyclic(dim, length, n int) []Cycle[T] {
	owners := make([]Cycle[T], max(n, 0))
	for _, a := range c {
		if err := a.checkDivision(dim, length, n); err != nil {
			return []Cycle[T]{{failed[T](err)}}
		}
		for i, from, end := 0, 0, a.window().Shape[dim]; from < end; i++ {
			to := from + min(length, end-from)
			owners[i%n], from = append(owners[i%n], a.along(dim, from, to)), to
		}
	}
	return owners
}

// Read returns a copy of the elements, one block after another.
func (c Cycle[T]) Read(ctx context.Context) (all []T, err error) {
	for _, block := range c {
		elems, err := block.Read(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, elems...)
	}
	return all, nil
}
