package array

import (
	"sync/atomic"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
)

// Range selects a part of one dimension.
type Range struct {
	cut     data.Cut
	bounded bool
}

// All selects a whole dimension. It is the zero Range.
var All Range

// Span selects the indices in [from, to).
func Span(from, to int) Range { return Range{data.Cut{From: from, To: to}, true} }

// Index selects one index and drops the dimension.
func Index(i int) Range { return Range{data.Cut{From: i, To: i + 1, Drop: true}, true} }

// Slice returns a view of a part of a, indexed from 0. Dimensions for which no
// range is given stay whole. Views may overlap, and may be used together with a.
func (a *Array[T]) Slice(ranges ...Range) *Array[T] {
	v := a.window()
	if v.Err != nil {
		return a
	}
	if len(ranges) > v.Rank {
		return failed[T](invalid.Errorf("%d indices for an array of shape %v", len(ranges), a.Shape()))
	}
	var cuts [region.MaxRank]data.Cut
	for d := range v.Rank {
		cuts[d] = data.Cut{To: v.Shape[d]}
		if d >= len(ranges) || !ranges[d].bounded {
			continue
		}
		c := ranges[d].cut
		if c.From < 0 || c.From > c.To || c.To > v.Shape[d] {
			if c.Drop {
				return failed[T](invalid.Errorf("index %d is outside dimension %d of an array of shape %v", c.From, d, a.Shape()))
			}
			return failed[T](invalid.Errorf("range %d:%d is outside dimension %d of an array of shape %v", c.From, c.To, d, a.Shape()))
		}
		cuts[d] = c
	}
	return wrap[T](v.Slice(cuts[:v.Rank]))
}

// Reshape returns a view of the same elements in another shape. They must be
// adjacent in memory, as those of an array or of a run of its whole rows are.
func (a *Array[T]) Reshape(shape ...int) *Array[T] { return wrap[T](a.window().Reshape(shape)) }

// tiling keeps the views of tiles, so that a tile that is used again costs a lookup.
type tiling[T any] struct {
	size, count [region.MaxRank]int
	views       []atomic.Pointer[Array[T]] // nil if there are too many tiles to keep
}

const maxCachedTiles = 1 << 22

// Tiled returns a view of all of a that Tile divides into tiles of the given
// size. The tiles at the far edges may be short.
func (a *Array[T]) Tiled(size ...int) *Array[T] {
	v := a.window()
	if v.Err != nil {
		return a
	}
	if len(size) != v.Rank {
		return failed[T](invalid.Errorf("tile size %v does not have the rank of shape %v", size, a.Shape()))
	}
	t := &tiling[T]{size: region.Pad(size)}
	for d, n := range t.size {
		if n < 1 {
			return failed[T](invalid.Errorf("tile size %v is not positive", size))
		}
		t.count[d] = v.Shape[d] / n
		if v.Shape[d]%n != 0 {
			t.count[d]++
		}
	}
	if n := region.Whole(t.count).Size(); n <= maxCachedTiles {
		t.views = make([]atomic.Pointer[Array[T]], n)
	}
	tiled := wrap[T](v.Clone())
	tiled.tiles = t
	return tiled
}

// Tiles returns the number of tiles along each dimension of an array that came
// from Tiled, and nil for any other.
func (a *Array[T]) Tiles() []int {
	if a.Err() != nil || a.tiles == nil {
		return nil
	}
	count := a.tiles.count
	return count[:a.Rank()]
}

// Tile returns a view of one tile of an array that came from Tiled.
func (a *Array[T]) Tile(index ...int) *Array[T] {
	v := a.window()
	if v.Err != nil {
		return a
	}
	t := a.tiles
	if t == nil {
		return failed[T](invalid.Errorf("the array has no tiles: give it a tile size first"))
	}
	at, inside := 0, len(index) == v.Rank
	for d := 0; inside && d < len(index); d++ {
		at, inside = at*t.count[d]+index[d], uint(index[d]) < uint(t.count[d])
	}
	if !inside {
		return failed[T](invalid.Errorf("there is no tile %v among %v tiles", append([]int(nil), index...), a.Tiles()))
	}
	if t.views != nil {
		if tile := t.views[at].Load(); tile != nil {
			return tile
		}
	}
	var cuts [region.MaxRank]data.Cut
	for d, i := range index {
		from := i * t.size[d]
		cuts[d] = data.Cut{From: from, To: from + min(t.size[d], v.Shape[d]-from)}
	}
	tile := wrap[T](v.Slice(cuts[:v.Rank]))
	tile.window().Tile, tile.window().TileIndex = true, new(region.Pad(index))
	if t.views != nil {
		t.views[at].Store(tile)
	}
	return tile
}
