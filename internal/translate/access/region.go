package access

import (
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/affine"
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
	s.step = min(f.value, affine.Inf)
	return nil
}

// countRecords takes a flat span for one of whole records if its start moves from
// item to item by what is no whole number of them: in elements, it would give each
// item a different field.
func (s *span) countRecords(record int) {
	const someItems = 1 << 10
	d := domainOf(region.Whole([...]int{someItems, someItems, someItems}), [region.MaxRank]int{})
	if !slices.ContainsFunc(s.from.alternatives("max"), func(from *formula) bool {
		return slices.ContainsFunc(d.eval(from).Terms, func(t affine.Term) bool { return d.KindOf(t.Symbol) == affine.Swept && t.Coef%int64(record) != 0 })
	}) {
		return
	}
	to := s.to
	if to == nil {
		to = &formula{op: "+", x: s.from, y: constantFormula(1)}
	}
	size := constantFormula(record)
	s.from, s.to, s.step = &formula{op: "*", x: s.from, y: size}, &formula{op: "*", x: to, y: size}, 1
}

// extent bounds the indices that a span gives the items of a domain: each item has at
// most count of them, which are values of index, and all are in [lo, hi).
type extent struct {
	index         affine.Form
	count, lo, hi int
	exact         bool // each item has all of those indices, but for clipping
}

func (d *domain) extent(s span) extent {
	start := d.eval(s.from)
	all, length, exact := d.Bounds(start), int64(1), d.isExact(start)
	if s.to != nil {
		to := d.eval(s.to)
		all.Hi, exact = d.Bounds(to).Hi-1, exact && d.Difference(to, start).Single()
		// max(a, b):min(c, d) lies within each of a:c, a:d, b:c and b:d.
		starts := []*formula{s.from}
		if s.step == 1 && !exact {
			starts = s.from.alternatives("max")
		}
		length = d.Difference(to, start).Hi
		for i := 0; i < len(starts) && !exact; i++ {
			for _, stop := range s.to.alternatives("min") {
				first := d.eval(starts[i])
				if longest := d.Difference(d.eval(stop), first).Hi; longest < length || longest == length && !d.isExact(start) {
					start, length = first, longest
				}
			}
		}
	}
	if !exact {
		length = min(length, int64(s.length)-d.Bounds(start).Lo)
	}
	step := int64(s.step)
	count := (max(0, length) + step - 1) / step
	index := d.Linear(affine.Everything, start, step, d.FreshOf(affine.Swept, affine.Between(0, max(0, count-1))))
	all = all.Meet(d.Bounds(index)).Meet(affine.Between(0, int64(s.length-1)))
	if !d.Sum(index).Bounded() {
		index, exact = d.Fresh(all), false
	}
	return extent{index, int(min(count, int64(s.length))), int(all.Lo), int(all.Hi + 1), exact}
}

func (e extent) empty() bool { return e.count == 0 || e.hi <= e.lo }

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
	var used []affine.Symbol
	for a, s := range r.spans {
		e := d.extent(s)
		if e.empty() {
			return nil, true
		}
		exact = exact && e.exact
		if r.flat && r.shape[0] < s.length {
			if box, dense, ok := r.unflatten(d, e.index); ok {
				return region.SetOf(box), exact && dense
			}
		}
		if exact = exact && d.Dense(e.index, 1) && !d.Reuses(e.index, &used); r.flat {
			return region.Flat(r.shape, e.lo, e.hi), exact
		}
		box = box.With(a, e.lo, e.hi)
	}
	return region.Set{box}, exact
}

// unflatten returns the box around the values of a flat index, unless they run from
// one row into the next. That keeps apart the columns of a flat matrix.
func (r *Region) unflatten(d *domain, index affine.Form) (box region.Box, dense, ok bool) {
	offset := d.Sum(index).Lo
	dense = true
	for a, stride := range region.Strides(r.shape) {
		pitch, along := int64(stride), affine.Form{}
		index = index.Without(func(t affine.Term) bool {
			if t.Coef%pitch == 0 {
				along.Terms = append(along.Terms, affine.Term{Symbol: t.Symbol, Coef: t.Coef / pitch})
			}
			return t.Coef%pitch == 0
		})
		first := affine.FloorDiv(offset, pitch)
		end := first + d.Sum(along).Width() + 1
		if a > 0 && end > int64(r.shape[a]) {
			return box, false, false
		}
		box, dense, offset = box.With(a, int(first), int(end)), dense && d.Dense(along, 1), offset-first*pitch
	}
	return box.Intersect(region.Whole(r.shape)), dense, true
}

// PerItem returns about how many elements the region gives one of some work-items.
func (r *Region) PerItem(items region.Box, group [region.MaxRank]int) int {
	d, n := domainOf(items, group), 1
	for _, s := range r.spans {
		n *= d.extent(s).count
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
	type run struct{ lo, hi, step int }
	runs := make([]run, len(r.spans))
	for a, s := range r.spans {
		e := d.extent(s)
		if e.empty() {
			return
		}
		if runs[a] = (run{e.lo, e.hi, 1}); d.isExact(e.index) { // its constant is then the start
			runs[a].lo, runs[a].step = e.lo+(s.step-(e.lo-int(e.index.Constant))%s.step)%s.step, s.step
		}
	}
	var walk func(a, at int)
	walk = func(a, at int) {
		if a == len(runs) {
			visit(at, at+1)
			return
		}
		e, length := runs[a], r.spans[a].length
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
