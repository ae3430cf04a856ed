package tandem

import (
	"context"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// This file is what a program may say about ranks. None of it is needed for the right
// result, and in one process it changes nothing.

// Rank returns the number of this process among those of the job, from 0.
func (rt *Runtime) Rank() int {
	if rt.run().Node() == nil {
		return 0
	}
	return rt.run().Node().Rank()
}

// Ranks returns the number of processes in the job.
func (rt *Runtime) Ranks() int {
	if rt.run().Node() == nil {
		return 1
	}
	return rt.run().Node().Ranks()
}

// Owners returns the rank that is to own a tile, given its index, the number of tiles along
// each dimension and the number of ranks. It must answer alike on every rank.
type Owners func(tile, tiles []int, ranks int) int

// Block gives each rank one stretch of the tiles, in row-major order.
func Block() Owners {
	return func(tile, tiles []int, ranks int) int {
		at, count := 0, 1
		for d, n := range tiles {
			at, count = at*n+tile[d], count*n
		}
		return at * ranks / count
	}
}

// BlockCyclic lays a grid of ranks with so many rows over a matrix's tiles, again and again.
// With 0 rows, or a number that does not divide the ranks, the grid is as square as can be.
// The tiles of a vector go to the ranks in turn.
func BlockCyclic(rows int) Owners {
	return func(tile, _ []int, ranks int) int {
		switch {
		case len(tile) == 0:
			return 0
		case len(tile) == 1:
			return tile[0] % ranks
		case rows < 1 || ranks%rows != 0:
			return cluster.Cyclic(tile, cluster.Grid(ranks), ranks)
		}
		return cluster.Cyclic(tile, rows, ranks)
	}
}

// Distribute gives the tiles of an array from Tiled their owners, and sends them there. Any
// other array counts as having a band of its first dimension for each rank. What writes a
// tile then runs on its owner, until the next Distribute.
func Distribute[T any](a *array.Array[T], owners Owners) Step {
	d := &program.Distribute{View: viewOf(a), Owner: owners}
	switch {
	case d.View.Err != nil:
		return Fail(d.View.Err)
	case owners == nil:
		return Fail(errNilFunc)
	case a.Tiles() != nil && a.Len() > 0:
		d.Tile = region.Pad(a.Tile(make([]int, a.Rank())...).Shape())
	}
	return stepOf(d)
}

// Broadcast sends arrays to every rank, along a tree.
func Broadcast(arrays ...array.Any) Step {
	return onArrays(arrays, func(views []*data.View) program.Node { return program.Gather{Views: views, To: program.AllRanks} })
}

// Gather sends arrays to one rank.
func Gather(rank int, arrays ...array.Any) Step {
	if rank < 0 {
		return Fail(errNegativeRank(rank))
	}
	return onArrays(arrays, func(views []*data.View) program.Node { return program.Gather{Views: views, To: rank} })
}

// Drop frees the copies of arrays that ranks have received, once the steps before it have
// used them. Owners keep their elements, and send them again if a later step needs them.
func Drop(arrays ...array.Any) Step {
	return onArrays(arrays, func(views []*data.View) program.Node { return program.Drop(views) })
}

func onArrays(arrays []array.Any, node func([]*data.View) program.Node) Step {
	views := make([]*data.View, len(arrays))
	for i, a := range arrays {
		if views[i] = viewOf(a); views[i].Err != nil {
			return Fail(views[i].Err)
		}
	}
	return stepOf(node(views))
}

func errNegativeRank(rank int) error {
	return invalid.Errorf("there is no rank %d: they count from 0", rank)
}

// OnRank runs the step's tasks and calls, whole, on one rank. What they write goes back to
// the owners that Distribute chose.
func (s Step) OnRank(rank int) Step {
	if rank < 0 {
		return failing(errNegativeRank(rank), s.step)
	}
	return s.place(func(p *program.Placement) { p.Rank = rank + 1 })
}

// OnRank returns a context with which an array is read or changed on one rank alone, if a
// step has used that array. The other ranks make the same call, to send what they own: there
// no callback is called, what is read is zeros, and what is written is ignored.
func OnRank(ctx context.Context, rank int) context.Context { return cluster.OnRank(ctx, rank) }

// Owner returns the rank that owns all of a view after the steps submitted so far, or -1 if
// no single one does. In one process it is 0. A program that has asked may leave out, on each
// rank, the tasks on distributed arrays that do not concern it: see docs/clusters.md.
func (rt *Runtime) Owner(a array.Any) int {
	switch v := viewOf(a); {
	case v.Err != nil:
		return -1
	case rt.run().Node() == nil:
		return 0
	default:
		return rt.run().Node().Owner(v)
	}
}
