package infer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// Conflicts tells where the work-items of a call may meet at an element that one writes.
type Conflicts struct {
	// Dependence is "" if they meet only in updates. Otherwise it tells the user
	// what stands in the way. For a kernel of groups, it is about the groups.
	Dependence string
	// Race is the same for the items of one group, between two barriers.
	Race string
	// Contended marks the parameters whose updates may meet.
	Contended []bool
}

// Conflicts compares each write with every access to the same memory.
func (r *Result) Conflicts() Conflicts {
	c := Conflicts{Contended: make([]bool, len(r.args))}
	for i := range r.accesses {
		w := &r.accesses[i]
		if !w.write {
			continue
		}
		r.compare(&c, w, w)
		for j := range r.accesses {
			if a := &r.accesses[j]; (!a.write || j > i) && r.mayAlias(w, a) {
				r.compare(&c, w, a)
			}
		}
		if c.Dependence != "" {
			break
		}
	}
	return c
}

func (r *Result) mayAlias(a, b *access) bool {
	if a.Array != b.Array {
		return !a.Array.Local() && !b.Array.Local() && r.args[a.Array.Position].Same == r.args[b.Array.Position].Same
	}
	for i := range min(len(a.Path), len(b.Path)) {
		x, _ := a.Path[i].(*ir.Const)
		if y, _ := b.Path[i].(*ir.Const); x != nil && y != nil && *x != *y {
			return false
		}
	}
	return true
}

func (r *Result) compare(c *Conflicts, w, a *access) {
	local := w.Array.Local()
	// The author vouches for the kernel, not for a caller who passes one array twice.
	allowed := a.Array == w.Array && (r.kernel.Independent || w.atomic && a.atomic) || !local && r.args[w.Array.Position].Trusted
	if allowed && (local || !w.atomic && !a.atomic) || r.apartAsItems(w, a) {
		return
	}
	across := !local && mayCollide(w, a, []symbol{0, 1, 2}, 0)
	within := w.round != nil && w.round == a.round && w.round.mayCollide(w, a)
	switch {
	case allowed:
		c.Contended[w.Array.Position] = c.Contended[w.Array.Position] || across || within
	case across && c.Dependence == "":
		c.Dependence = r.explain(w, a)
	case within && c.Race == "":
		c.Race = r.explain(w, a)
	}
}

// mayCollide reports whether two items of one group may meet in this round.
func (in *round) mayCollide(a, b *access) bool {
	// Items below some shared value may write while others read above it.
	for d := range a.Array.Rank {
		for _, f := range []form{a.index[d], b.index[d]} {
			shared := form{terms: f.terms}.without(func(t term) bool { return t.symbol >= in.first })
			if a.where.difference(a.index[d], shared).meet(b.where.difference(b.index[d], shared)).empty() {
				return false
			}
		}
	}
	var counters []symbol
	for _, f := range in.counters {
		for _, t := range f.terms {
			counters = append(counters, t.symbol)
		}
	}
	return mayCollide(a, b, counters, in.first)
}

// apartAsItems tries the items' global positions in the place of groups and local
// ones, since those are what guards such as col < n narrow.
func (r *Result) apartAsItems(a, b *access) bool {
	x, y := r.asItem(*a), r.asItem(*b)
	return x != nil && y != nil && !mayCollide(x, y, []symbol{0, 1, 2}, 0)
}

func (r *Result) asItem(a access) *access {
	if a.round == nil {
		return nil
	}
	known := a.where
	a.where = *known.probe()
	a.where.facts = nil // they are about groups, and the indices now count items
	for d, local := range a.round.counters {
		global, _ := local.plus(int64(r.kernel.Group[d]), formOf(symbol(d))) // a group is small
		a.where.ranges[d] = known.bounds(global)
		for _, t := range local.terms {
			for i, f := range a.index {
				rest, ok := f.plus(-f.coef(t.symbol), global)
				if !ok || rest.coef(symbol(d)) != 0 {
					return nil
				}
				a.index[i], _ = rest.plus(f.coef(t.symbol), formOf(symbol(d))) // it has no such term
			}
		}
	}
	return &a
}

func (r *Result) explain(w, a *access) string {
	if w == a {
		return r.explainStore(w)
	}
	return explainPair(w, a)
}

func (r *Result) explainStore(w *access) string {
	if w.elements.Size() == 1 && w.where.certain.Size() == r.Items.Size() {
		return "every work-item writes " + w.Text
	}
	why := "several work-items may write the same element at " + w.Text
	if slices.ContainsFunc(w.index[:], r.symbols.obscure) {
		why += "; if they never do, mark the kernel //tandem:independent"
	}
	return why
}

func explainPair(w, a *access) string {
	verb := "read"
	if a.write {
		verb = "write"
	}
	why := fmt.Sprintf("one work-item may %s %s where another writes %s", verb, a.Text, w.Text)
	if a.Array != w.Array {
		why += fmt.Sprintf(", since %s and %s are the same array", w.Array.Name, a.Array.Name)
	}
	return why
}

// unknown is a term of an equation. Equations may share its range.
type unknown struct {
	coef  int64
	value *span
}

// mayCollide reports whether two different work-items may reach one element,
// the first through a and the second through b. Each dimension gives an
// equation; between them they must have no solution, or force equal values
// of the symbols that tell work-items apart. Those below shared are equal anyway.
func mayCollide(a, b *access, identity []symbol, shared symbol) bool {
	if !a.elements.Overlaps(b.elements) {
		return false
	}
	// gaps holds, for a symbol, its value in the first item less that in the second.
	gaps := map[symbol]*span{}
	gap := func(x symbol) *span {
		if gaps[x] == nil && x < shared {
			gaps[x] = new(point(0))
		} else if gaps[x] == nil {
			gaps[x] = new(a.where.rangeOf(x).minus(b.where.rangeOf(x)))
		}
		return gaps[x]
	}
	// What one dimension settles may help another, so each is solved once per dimension.
	for range a.Array.Rank {
		for d := range a.Array.Rank {
			if !mayEqual(a, b, a.index[d], b.index[d], gap) || !mayEqualByCoordinates(a, b, d, gap) {
				return false
			}
		}
		// What is fixed on the way to both, such as the colour of a cell, is the same for both.
		for _, known := range a.where.facts {
			if known.span.single() && slices.Contains(b.where.facts, known) && !mayEqual(a, b, known.form, known.form, gap) {
				return false
			}
		}
		for _, l := range a.where.symbols.lookups {
			if !slices.ContainsFunc(l.index, func(t term) bool { return *gap(t.symbol) != point(0) }) {
				*gap(l.entry) = point(0)
			}
		}
		same := true
		for _, x := range identity {
			same = same && *gap(x) == point(0)
		}
		if same {
			return false
		}
	}
	return true
}

// mayEqualByCoordinates takes the wrapped coordinates of a flat index for unknowns of their
// own, since it is their ranges that keep the rows apart.
func mayEqualByCoordinates(a, b *access, d int, gap func(symbol) *span) bool {
	f, g := a.index[d], b.index[d]
	var coordinates []form
	var gaps []unknown
	for _, known := range slices.Backward(a.where.facts) {
		if len(known.form.terms) == 0 {
			continue
		}
		last := known.form.terms[len(known.form.terms)-1]
		coef := f.coef(last.symbol)
		if a.where.symbols.kinds[last.symbol] != wraps || coef == 0 || coef%last.coef != 0 || coef != g.coef(last.symbol) || !slices.Contains(b.where.facts, known) {
			continue
		}
		restF, okF := f.plus(-coef/last.coef, known.form)
		if restG, okG := g.plus(-coef/last.coef, known.form); okF && okG {
			f, g, coordinates = restF, restG, append(coordinates, known.form)
			gaps = append(gaps, unknown{coef / last.coef, new(known.span.minus(known.span))})
		}
	}
	possible := len(gaps) == 0 || mayEqual(a, b, f, g, gap, slices.Clone(gaps)...)
	for i, coordinate := range coordinates {
		possible = possible && mayEqual(a, b, coordinate, coordinate, gap, unknown{-1, gaps[i].value})
	}
	return possible
}

// mayEqual reports whether f at a, plus some unknowns, may equal g at b. It narrows the gaps to the solutions.
func mayEqual(a, b *access, f, g form, gap func(symbol) *span, unknowns ...unknown) bool {
	sum := point(g.constant).minus(point(f.constant))
	add := func(x symbol) {
		cf, cg, rf, rg := f.coef(x), g.coef(x), a.where.rangeOf(x), b.where.rangeOf(x)
		switch {
		case cf == cg:
			unknowns = append(unknowns, unknown{cf, gap(x)})
		case rg.single(): // cf*p - cg*q = cf*(p-q) - (cg-cf)*q
			unknowns = append(unknowns, unknown{cf, gap(x)})
			sum = sum.plus(rg.scaled(cg)).minus(rg.scaled(cf))
		case rf.single():
			unknowns = append(unknowns, unknown{cg, gap(x)})
			sum = sum.plus(rf.scaled(cg)).minus(rf.scaled(cf))
		default:
			unknowns = append(unknowns, unknown{cf, &rf}, unknown{-cg, &rg})
		}
	}
	for _, t := range f.terms {
		add(t.symbol)
	}
	for _, t := range g.terms {
		if f.coef(t.symbol) == 0 {
			add(t.symbol)
		}
	}
	var open []unknown
	for _, u := range unknowns {
		if u.value.single() {
			sum = sum.minus(u.value.scaled(u.coef))
		} else if u.coef != 0 {
			open = append(open, u)
		}
	}
	slices.SortStableFunc(open, func(x, y unknown) int { return cmp.Compare(abs(y.coef), abs(x.coef)) })
	return !sum.single() || solvable(open, sum.lo)
}

// solvable reports whether unknowns, largest coefficient first, may add up to
// total. It narrows their ranges to those of the solutions.
func solvable(unknowns []unknown, total int64) bool {
	if len(unknowns) == 0 {
		return total == 0
	}
	// The large terms add up to a multiple of their common divisor. If the small
	// ones leave only one such multiple, as the columns of a flat matrix do, the
	// equation falls into two.
	var divisor int64
	for i, u := range unknowns {
		divisor = gcd(divisor, abs(u.coef))
		large, small := unknowns[:i+1], unknowns[i+1:]
		multiples := point(total).minus(sumOf(small)).divided(divisor)
		if multiples.empty() {
			return false
		}
		if part := product(multiples.lo, divisor); multiples.single() && len(small) > 0 && finite(part) && finite(total-part) {
			return solvable(large, part) && solvable(small, total-part)
		}
	}
	for i, u := range unknowns {
		others := sumOf(unknowns[:i]).plus(sumOf(unknowns[i+1:]))
		if *u.value = u.value.meet(point(total).minus(others).divided(u.coef)); u.value.empty() {
			return false
		}
	}
	return true
}

func sumOf(unknowns []unknown) span {
	sum := point(0)
	for _, u := range unknowns {
		sum = sum.plus(u.value.scaled(u.coef))
	}
	return sum
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
