package access

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/region"
)

// Array describes the array of which a clause speaks.
type Array struct {
	Rank  int
	Shape [region.MaxRank]int
	// Record is how many elements make up one of the structs or vectors that the
	// kernel sees. It is at most 1 if the kernel sees the elements.
	Record int
}

// Region is a clause as it applies to one call. It is immutable.
type Region struct {
	Clause
	shape [region.MaxRank]int
	// spans has one for each dimension, or if flat is set, one that counts all
	// elements in row-major order.
	spans []span
	flat  bool
}

// span is the indices from, from+step, … below to.
type span struct {
	from, to *formula // to is nil for the one index from
	step     int
	length   int // of the dimension, to which they are clipped
}

// Bind gives a clause's names their values.
func (c Clause) Bind(names Names, a Array) (*Region, error) {
	r := &Region{Clause: c, shape: a.Shape, flat: len(c.entries) <= 1}
	lengths := a.Shape[:]
	if r.flat {
		lengths = []int{region.Whole(a.Shape).Size()}
	} else if len(c.entries) != a.Rank {
		return nil, fmt.Errorf("%q has %d entries, but the array has shape %v: give one for each dimension, or a single one that indexes it as flat",
			c.Text, len(c.entries), a.Shape[:a.Rank])
	}
	for d, length := range lengths {
		s := span{constantFormula(0), constantFormula(length), 1, length}
		if d < len(c.entries) {
			if err := s.read(names, c.entries[d]); err != nil {
				return nil, fmt.Errorf("in %q: %w", c.Text, err)
			}
		}
		r.spans = append(r.spans, s)
	}
	if len(c.entries) == 1 && a.Record > 1 {
		r.spans[0].countRecords(a.Record)
	}
	return r, nil
}

// IsFlat reports whether the region counts all of the array's elements in row-major order.
func (r *Region) IsFlat() bool { return r.flat }

// IsFollowed reports whether Runs gives no more than the region does, as it may where the
// region has an operation other than + - * / % << >> min and max.
func (r *Region) IsFollowed() bool {
	return !slices.ContainsFunc(r.spans, func(s span) bool { return !s.from.isFollowed() || !s.to.isFollowed() })
}

// Check returns an error if the region could not be bound for any array.
func (c Clause) Check(names Names) error {
	for _, entry := range c.entries {
		from, to, step, isSpan := entry.Span()
		if !isSpan {
			from = entry
		}
		for _, s := range []*expr.Syntax{from, to, step} {
			if s == nil {
				continue
			}
			if _, err := names.scope.Number(s); err != nil {
				return fmt.Errorf("in %q: %w", c.Text, err)
			}
		}
	}
	return nil
}

func (s *span) read(names Names, entry *expr.Syntax) (err error) {
	from, to, step, isSpan := entry.Span()
	if !isSpan {
		from, s.to = entry, nil
	}
	if from != nil {
		s.from, err = names.formula(from)
	}
	if to != nil && err == nil {
		s.to, err = names.formula(to)
	}
	if step == nil || err != nil {
		return err
	}
	f, err := names.formula(step)
	if err != nil {
		return err
	}
	if f.op != constantOp || f.value < 1 {
		return fmt.Errorf("the step %s must be positive, and the same for all work-items", step)
	}
	s.step = min(f.value, huge)
	return nil
}

// countRecords takes a flat span for one of whole records if its start moves from
// item to item by what is no whole number of them: in elements, it would give each
// item a different field.
func (s *span) countRecords(record int) {
	const someItems = 1 << 10
	d := domainOf(region.Whole([...]int{someItems, someItems, someItems}), [region.MaxRank]int{})
	var moves []int
	for _, from := range s.from.alternatives("max") {
		f := d.eval(from)
		moves = append(moves, f.coef[:]...)
	}
	if !slices.ContainsFunc(moves, func(c int) bool { return c%record != 0 }) {
		return
	}
	to := s.to
	if to == nil {
		to = &formula{op: "+", x: s.from, y: constantFormula(1)}
	}
	size := constantFormula(record)
	s.from, s.to, s.step = &formula{op: "*", x: s.from, y: size}, &formula{op: "*", x: to, y: size}, 1
}

// extent bounds the indices that a span gives the items of a domain: each item's
// are among start + step·[0, count), and all are in [lo, hi).
type extent struct {
	start       form
	step, count int
	lo, hi      int
	exact       bool // each item has all of those indices, but for clipping
}

func (d *domain) extent(s span) extent {
	from := d.eval(s.from)
	e := extent{start: from, step: s.step, count: 1, exact: from.slack == 0}
	least, most := d.bounds(from)
	end := most + 1
	if s.to != nil {
		to := d.eval(s.to)
		_, end = d.bounds(to)
		e.exact = e.exact && to.minus(from).isConstant()
		// max(a, b):min(c, d) lies within each of a:c, a:d, b:c and b:d.
		starts, shortest := []*formula{s.from}, 4*huge
		if s.step == 1 && !e.exact {
			starts = s.from.alternatives("max")
		}
		for _, start := range starts {
			for _, stop := range s.to.alternatives("min") {
				first := d.eval(start)
				if _, longest := d.bounds(d.eval(stop).minus(first)); longest < shortest {
					e.start, shortest = first, longest
				}
			}
		}
		e.count = ceilDiv(max(0, shortest), s.step)
	}
	_, lastStart := d.bounds(e.start)
	e.lo, e.hi = max(0, least), min(s.length, end, lastStart+e.step*(e.count-1)+1)
	return e
}

func (e extent) empty() bool { return e.count == 0 || e.hi <= e.lo }

// stride stands for the offsets step·[0, span].
type stride struct{ step, span int }

// lattice returns the extent as least + Σ strides.
func (d *domain) lattice(e extent) (least int, strides []stride) {
	least, _ = d.bounds(e.start)
	strides = append(make([]stride, 0, 4), stride{1, e.start.slack}, stride{e.step, e.count - 1})
	for u, c := range e.start.coef {
		if c != 0 {
			strides = append(strides, stride{abs(c), d.span[u]})
		}
	}
	return least, slices.DeleteFunc(strides, func(s stride) bool { return s.span == 0 })
}

// reach returns the greatest sum of the strides, and whether they give all up to it.
func reach(strides []stride) (most int, dense bool) {
	slices.SortFunc(strides, func(a, b stride) int { return cmp.Compare(a.step, b.step) })
	dense = true
	for _, s := range strides {
		dense, most = dense && s.step <= most+1, most+s.step*s.span
	}
	return most, dense
}

// Elements returns a set that holds all which the region gives some work-items.
// If exact is set, it holds nothing else.
func (r *Region) Elements(items region.Box, group [region.MaxRank]int) (set region.Set, exact bool) {
	if items.Empty() || r.Mode == None {
		return nil, true
	}
	if !r.groups {
		group = [region.MaxRank]int{}
	}
	d := domainOf(items, group)
	box, exact := region.Whole(r.shape), d.exact
	var used [unknowns]bool
	for a, s := range r.spans {
		e := d.extent(s)
		if e.empty() {
			return nil, true
		}
		least, strides := d.lattice(e)
		exact = exact && e.exact
		if r.flat {
			if box, dense, ok := r.unflatten(least, strides); ok && r.shape[0] < s.length {
				return region.SetOf(box), exact && dense
			}
			_, dense := reach(strides)
			return region.Flat(r.shape, e.lo, e.hi), exact && dense
		}
		_, dense := reach(strides)
		box, exact = box.With(a, e.lo, e.hi), exact && dense
		for u, c := range e.start.coef {
			exact = exact && (c == 0 || !used[u]) // [id0, id0] is a diagonal
			used[u] = used[u] || c != 0
		}
	}
	return region.Set{box}, exact
}

// unflatten returns the box around a lattice of flat indices, unless it runs from
// one row into the next. That keeps apart the columns of a flat matrix.
func (r *Region) unflatten(least int, strides []stride) (box region.Box, dense, ok bool) {
	pitch := region.Strides(r.shape)
	var along [region.MaxRank][]stride
	for _, s := range strides {
		a := slices.IndexFunc(pitch[:], func(p int) bool { return s.step%p == 0 })
		along[a] = append(along[a], stride{s.step / pitch[a], s.span})
	}
	dense = true
	for a, p := range pitch {
		first := floorDiv(least, p)
		most, filled := reach(along[a])
		if a > 0 && first+most >= r.shape[a] {
			return box, false, false
		}
		box, dense, least = box.With(a, first, first+most+1), dense && filled, least-first*p
	}
	return box.Intersect(region.Whole(r.shape)), dense, true
}

// PerItem returns about how many elements the region gives one of some work-items.
func (r *Region) PerItem(items region.Box, group [region.MaxRank]int) int {
	d, n := domainOf(items, group), 1
	for _, s := range r.spans {
		n *= min(d.extent(s).count, s.length)
	}
	return n
}

// Runs calls visit with each run of the row-major positions that the region gives
// one work-item. Unlike Elements, it leaves out what a step passes over.
func (r *Region) Runs(item, group [region.MaxRank]int, visit func(from, to int)) {
	if r.Mode == None {
		return
	}
	d := domainOf(region.Box{Lo: item, Hi: [...]int{item[0] + 1, item[1] + 1, item[2] + 1}}, group)
	extents := make([]extent, len(r.spans))
	for a, s := range r.spans {
		e := &extents[a]
		if *e = d.extent(s); e.empty() {
			return
		}
		if e.start.slack > 0 {
			e.step = 1
		}
		e.lo += (e.step - (e.lo-e.start.base)%e.step) % e.step
	}
	var walk func(a, at int)
	walk = func(a, at int) {
		if a == len(extents) {
			visit(at, at+1)
			return
		}
		e, length := extents[a], r.spans[a].length
		if e.step == 1 && !slices.ContainsFunc(r.spans[a+1:], func(s span) bool { return s.length > 1 }) {
			visit(at*length+e.lo, at*length+e.hi)
			return
		}
		for i := e.lo; i < e.hi; i += e.step {
			walk(a+1, at*length+i)
		}
	}
	walk(0, 0)
}
