package access

import (
	"cmp"
	"slices"

	"github.com/tandemrt/tandem/internal/region"
)

// Collide reports whether two regions of one array may give an element to two
// work-items that a cut across an axis would part. Cuts fall between groups.
func Collide(r, s *Region, over region.Box, group [region.MaxRank]int, axis int) bool {
	if over.Empty() || r.Mode == None || s.Mode == None {
		return false
	}
	d := domainOf(over, group)
	if d.span[axis] == 0 {
		return false
	}
	these, _ := r.Elements(over, group)
	those, _ := s.Elements(over, group)
	if !these.Overlaps(those) {
		return false
	}
	flat := r.flat || s.flat
	theirs := s.indices(d, flat)
	for a, ours := range r.indices(d, flat) {
		if !d.mayMeet(ours, theirs[a], axis) {
			return false
		}
	}
	return true
}

// indices is start + Σ strides.
type indices struct {
	start   form
	strides []stride
}

// indices returns those of each dimension, or if flat is set, the flat ones alone.
func (r *Region) indices(d *domain, flat bool) []indices {
	list := make([]indices, len(r.spans))
	for a, s := range r.spans {
		e := d.extent(s)
		if e.start.slack > s.length || e.count > 2*s.length {
			e = extent{start: form{base: e.lo}, step: 1, count: e.hi - e.lo}
		}
		list[a] = indices{e.start, []stride{{1, e.start.slack}, {e.step, e.count - 1}}}
		list[a].start.slack = 0
	}
	if !flat || r.flat {
		return list
	}
	var sum indices
	for a, pitch := range region.Strides(r.shape) {
		sum.start = sum.start.plus(d.product(list[a].start, form{base: pitch}))
		for _, s := range list[a].strides {
			sum.strides = append(sum.strides, stride{s.step * pitch, s.span})
		}
	}
	sum.strides = append(sum.strides, stride{1, sum.start.slack})
	return []indices{sum}
}

// mayMeet asks whether x for one item can equal y for another, whose group lies
// some way from the first's along an axis.
func (d *domain) mayMeet(x, y indices, axis int) bool {
	var e equation
	e.total = y.start.base - x.start.base
	for u, span := range d.span {
		if u == axis {
			e.add(x.start.coef[u]-y.start.coef[u], 0, span)
		} else {
			e.add(x.start.coef[u], 0, span)
			e.add(-y.start.coef[u], 0, span)
		}
	}
	for _, s := range x.strides {
		e.add(s.step, 0, s.span)
	}
	for _, s := range y.strides {
		e.add(-s.step, 0, s.span)
	}
	for _, direction := range []int{1, -1} {
		apart := equation{slices.Clone(e.terms), e.total}
		if apart.add(direction*y.start.coef[axis], 1, d.span[axis]); apart.maySolve() {
			return true
		}
	}
	return false
}

// equation says that one offset from each of the terms adds up to total.
type equation struct {
	terms []stride
	total int
}

// add adds coef times an unknown in [least, most].
func (e *equation) add(coef, least, most int) {
	e.total -= min(coef*least, coef*most)
	if coef == 0 || least == most {
		return
	}
	if i := slices.IndexFunc(e.terms, func(t stride) bool { return t.step == abs(coef) }); i >= 0 {
		e.terms[i].span += most - least
	} else {
		e.terms = append(e.terms, stride{abs(coef), most - least})
	}
}

// mostTries bounds a search. The indices of a flat matrix take a few tries a term.
const mostTries = 4096

// maySolve is false only if there is no solution.
func (e *equation) maySolve() bool {
	slices.SortFunc(e.terms, func(a, b stride) int { return cmp.Compare(b.step, a.step) })
	tries := 0
	var solve func(terms []stride, total int) bool
	solve = func(terms []stride, total int) bool {
		if len(terms) == 0 {
			return total == 0
		}
		first, rest := terms[0], terms[1:]
		most, divisor := 0, first.step
		for _, t := range rest {
			most, divisor = most+t.step*t.span, gcd(divisor, t.step)
		}
		if total%divisor != 0 {
			return false
		}
		for k := max(0, ceilDiv(total-most, first.step)); k <= min(first.span, floorDiv(total, first.step)); k++ {
			if tries++; tries > mostTries || solve(rest, total-k*first.step) {
				return true
			}
		}
		return false
	}
	return solve(e.terms, e.total)
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
