package check

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"github.com/tandemrt/tandem/internal/region"
)

// run is the row-major positions [from, to) of an array. They may lie outside it.
type run struct{ from, to int }

// runs is a set of positions: sorted, with gaps between them.
type runs []run

func merge(all ...runs) (merged runs) {
	sorted := slices.Concat(all...)
	slices.SortFunc(sorted, func(a, b run) int { return cmp.Compare(a.from, b.from) })
	for _, r := range sorted {
		merged = merged.add(r)
	}
	return merged
}

// add takes a run that starts no earlier than the others.
func (rs runs) add(r run) runs {
	switch last := len(rs) - 1; {
	case r.to <= r.from:
	case last >= 0 && r.from <= rs[last].to:
		rs[last].to = max(rs[last].to, r.to)
	default:
		return append(rs, r)
	}
	return rs
}

// within returns the runs that overlap r.
func (rs runs) within(r run) runs {
	rs = rs[sort.Search(len(rs), func(i int) bool { return rs[i].to > r.from }):]
	return rs[:sort.Search(len(rs), func(i int) bool { return rs[i].from >= r.to })]
}

func (rs runs) minus(others runs) (rest runs) {
	for _, r := range rs {
		for _, o := range others.within(r) {
			rest, r.from = rest.add(run{r.from, o.from}), o.to
		}
		rest = rest.add(r)
	}
	return rest
}

func (rs runs) intersect(others runs) runs { return rs.minus(rs.minus(others)) }

func (rs runs) has(at int) bool { return len(rs.within(run{at, at + 1})) > 0 }

func runsOf(set region.Set, shape [region.MaxRank]int) runs {
	var all runs
	stride := region.Strides(shape)
	for _, b := range set {
		// The dimensions after the last that the box does not fill make no gaps.
		last := region.MaxRank - 1
		for last > 0 && b.Shape()[last] == shape[last] {
			last--
		}
		var walk func(d, at int)
		walk = func(d, at int) {
			if d == last {
				all = append(all, run{at + b.Lo[d]*stride[d], at + b.Hi[d]*stride[d]})
				return
			}
			for i := b.Lo[d]; i < b.Hi[d]; i++ {
				walk(d+1, at+i*stride[d])
			}
		}
		walk(0, 0)
	}
	return merge(all)
}

// addDifferences adds the positions at which two stretches differ, which start at one.
func (rs runs) addDifferences(a, b []byte, at, elem int) runs {
	const block = 256 // elements that are compared at once
	for n := len(a) / elem; n > 0; n = len(a) / elem {
		n = min(n, block)
		for i, differ := 0, !bytes.Equal(a[:n*elem], b[:n*elem]); differ && i < n; i++ {
			if !bytes.Equal(a[i*elem:(i+1)*elem], b[i*elem:(i+1)*elem]) {
				rs = rs.add(run{at + i, at + i + 1})
			}
		}
		a, b, at = a[n*elem:], b[n*elem:], at+n
	}
	return rs
}
