package analyze

import (
	"math/big"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
)

// Class is the structure of a program.
type Class string

// The classes.
const (
	SKOne  Class = "SK-One"  // one kernel, once
	SKLoop Class = "SK-Loop" // one kernel, repeated
	MKSeq  Class = "MK-Seq"  // several kernels in a line
	MKLoop Class = "MK-Loop" // such a line, repeated
	MKDAG  Class = "MK-DAG"  // calls that fork and join, or a graph of tiles
)

func (c Class) singleKernel() bool { return c == SKOne || c == SKLoop }

// Classify returns the class of a program as it is written, before any split.
func Classify(o *program.Outline) Class {
	works := counted(o.Works())
	looped := slices.ContainsFunc(works, func(w program.Work) bool { return w.Loop != 0 })
	several := slices.ContainsFunc(works, func(w program.Work) bool { return !sameKernel(w, works[0]) })
	switch {
	case inSomeWindow(works, isTileGraph):
		return MKDAG
	case looped && several:
		return MKLoop
	case looped:
		return SKLoop
	case len(works) <= 1:
		return SKOne
	case inSomeWindow(works, forksOrJoins):
		return MKDAG
	case several:
		return MKSeq
	default:
		return SKLoop
	}
}

// inSomeWindow applies a test, whose cost is quadratic, to overlapping stretches of a long program.
func inSomeWindow(works []program.Work, test func([]program.Work) bool) bool {
	const window, overlap = 4096, 512
	for ; len(works) > window; works = works[window-overlap:] {
		if test(works[:window]) {
			return true
		}
	}
	return test(works)
}

func sameKernel(a, b program.Work) bool { return a.Name == b.Name }

// counted leaves out what only sets a program up or winds it down: fills, copies
// and calls outside the only loop, unless they are all there is.
func counted(works []program.Work) []program.Work {
	keep := func(wanted func(program.Work) bool) {
		if kept := slices.DeleteFunc(slices.Clone(works), func(w program.Work) bool { return !wanted(w) }); len(kept) > 0 {
			works = kept
		}
	}
	keep(func(w program.Work) bool { return !w.Builtin })
	loops := map[int]bool{}
	for _, w := range works {
		if w.Loop != 0 {
			loops[w.Loop] = true
		}
	}
	if len(loops) == 1 {
		keep(func(w program.Work) bool { return w.Loop != 0 })
	}
	return works
}

// isTileGraph reports whether some calls on tiles depend on others and some do not.
func isTileGraph(works []program.Work) bool {
	onTiles := func(w program.Work) bool {
		return slices.ContainsFunc(w.Uses, func(u data.Use) bool { return u.View.Tile })
	}
	if !slices.ContainsFunc(works, onTiles) {
		return false
	}
	before := ancestors(edges(works, true))
	var ordered, unordered bool
	for i := range works {
		for j := range i {
			if onTiles(works[i]) && onTiles(works[j]) {
				follows := before[i].Bit(j) == 1
				// Across a gap, calls may be ordered by others that were left out.
				apart := !follows && works[i].Segment == works[j].Segment
				if ordered, unordered = ordered || follows, unordered || apart; ordered && unordered {
					return true
				}
			}
		}
	}
	return false
}

// forksOrJoins reports whether a call feeds, or is fed by, two others directly.
func forksOrJoins(works []program.Work) bool {
	preds := edges(works, false)
	before := ancestors(preds)
	fed := make([]int, len(works))
	for i := range works {
		feeders := 0
		for _, p := range preds[i] {
			if !slices.ContainsFunc(preds[i], func(q int) bool { return before[q].Bit(p) == 1 }) {
				feeders++
				if fed[p]++; fed[p] > 1 || feeders > 1 {
					return true
				}
			}
		}
	}
	return false
}

// edges returns, for each call, the earlier ones whose results it reads, and
// with allConflicts also those that it must merely come after.
func edges(works []program.Work, allConflicts bool) [][]int {
	type uses struct {
		writer  int
		readers []int
	}
	const nobody = -1
	maps := map[*data.Datum]*region.Map[uses]{}
	preds := make([][]int, len(works))
	for i, w := range works {
		follow := func(p int) {
			if p != nobody && p != i && !slices.Contains(preds[i], p) {
				preds[i] = append(preds[i], p)
			}
		}
		eachRegion(w.Uses, func(d *data.Datum, r data.Region) {
			if maps[d] == nil {
				maps[d] = region.NewMap(d.Box(), uses{writer: nobody}, func(u uses) uses { return uses{u.writer, slices.Clone(u.readers)} }, nil)
			}
			for _, p := range maps[d].Isolate(nil, r.Box) {
				if r.Mode != data.Overwrite || allConflicts {
					follow(p.Value.writer)
				}
				if !r.Mode.Writes() {
					p.Value.readers = append(p.Value.readers, i)
					continue
				}
				if allConflicts {
					for _, reader := range p.Value.readers {
						follow(reader)
					}
				}
				p.Value = uses{writer: i}
			}
		})
	}
	return preds
}

// eachRegion visits what is read before what is only overwritten, since one
// argument may read what another replaces.
func eachRegion(uses []data.Use, f func(*data.Datum, data.Region)) {
	for _, overwrites := range []bool{false, true} {
		for _, u := range uses {
			for _, r := range u.Regions(nil) {
				if (r.Mode == data.Overwrite) == overwrites {
					f(u.View.Datum, r)
				}
			}
		}
	}
}

// ancestors returns, as bits, all that each node follows directly or not.
func ancestors(preds [][]int) []big.Int {
	before := make([]big.Int, len(preds))
	for i := range preds {
		for _, p := range preds[i] {
			before[i].Or(&before[i], &before[p])
			before[i].SetBit(&before[i], p, 1)
		}
	}
	return before
}
