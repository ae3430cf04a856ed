package affine

import (
	"cmp"
	"slices"
)

// unknown is a term of an equation. Equations may share its range.
type unknown struct {
	coef  int64
	value *Span
}

// MayMeet reports whether the indices f of one work-item, at a, may equal the indices g of
// another, at b. Each dimension gives an equation. The answer is no if together they have no
// solution, or force equal values of the identity symbols, which tell the work-items apart.
// The symbols below shared are equal anyway.
func MayMeet(a, b *Domain, f, g []Form, identity []Symbol, shared Symbol) bool {
	// gaps holds, for a symbol, its value in the first item less that in the second.
	gaps := map[Symbol]*Span{}
	gap := func(x Symbol) *Span {
		if gaps[x] == nil && x < shared {
			gaps[x] = new(Point(0))
		} else if gaps[x] == nil {
			gaps[x] = new(a.RangeOf(x).Minus(b.RangeOf(x)))
		}
		return gaps[x]
	}
	// What one dimension settles may help another, so each is solved once per dimension.
	for range len(f) {
		for d := range len(f) {
			if !mayEqual(a, b, f[d], g[d], gap) || !mayEqualByCoordinates(a, b, f[d], g[d], gap) {
				return false
			}
		}
		// What is fixed on the way to both, such as the colour of a cell, is the same for both.
		for _, known := range a.Facts {
			if known.Span.Single() && slices.Contains(b.Facts, known) && !mayEqual(a, b, known.Form, known.Form, gap) {
				return false
			}
		}
		for _, l := range a.symbols.lookups {
			if !slices.ContainsFunc(l.index, func(t Term) bool { return *gap(t.Symbol) != Point(0) }) {
				*gap(l.entry) = Point(0)
			}
		}
		same := true
		for _, x := range identity {
			same = same && *gap(x) == Point(0)
		}
		if same {
			return false
		}
	}
	return true
}

// mayEqualByCoordinates takes the wrapped coordinates of a flat index for unknowns of their
// own, since it is their ranges that keep the rows apart.
func mayEqualByCoordinates(a, b *Domain, f, g Form, gap func(Symbol) *Span) bool {
	var coordinates []Form
	var gaps []unknown
	for _, known := range slices.Backward(a.Facts) {
		if len(known.Form.Terms) == 0 {
			continue
		}
		last := known.Form.Terms[len(known.Form.Terms)-1]
		coef := f.Coef(last.Symbol)
		if a.KindOf(last.Symbol) != Wraps || coef == 0 || coef%last.Coef != 0 || coef != g.Coef(last.Symbol) || !slices.Contains(b.Facts, known) {
			continue
		}
		restF, okF := f.Plus(-coef/last.Coef, known.Form)
		if restG, okG := g.Plus(-coef/last.Coef, known.Form); okF && okG {
			f, g, coordinates = restF, restG, append(coordinates, known.Form)
			gaps = append(gaps, unknown{coef / last.Coef, new(known.Span.Minus(known.Span))})
		}
	}
	possible := len(gaps) == 0 || mayEqual(a, b, f, g, gap, slices.Clone(gaps)...)
	for i, coordinate := range coordinates {
		possible = possible && mayEqual(a, b, coordinate, coordinate, gap, unknown{-1, gaps[i].value})
	}
	return possible
}

// mayEqual reports whether f at a, plus some unknowns, may equal g at b. It narrows the gaps to the solutions.
func mayEqual(a, b *Domain, f, g Form, gap func(Symbol) *Span, unknowns ...unknown) bool {
	sum := Point(g.Constant).Minus(Point(f.Constant))
	add := func(x Symbol) {
		cf, cg, rf, rg := f.Coef(x), g.Coef(x), a.RangeOf(x), b.RangeOf(x)
		switch {
		case cf == cg:
			unknowns = append(unknowns, unknown{cf, gap(x)})
		case rg.Single(): // cf*p - cg*q = cf*(p-q) - (cg-cf)*q
			unknowns = append(unknowns, unknown{cf, gap(x)})
			sum = sum.Plus(rg.Scaled(cg)).Minus(rg.Scaled(cf))
		case rf.Single():
			unknowns = append(unknowns, unknown{cg, gap(x)})
			sum = sum.Plus(rf.Scaled(cg)).Minus(rf.Scaled(cf))
		default:
			unknowns = append(unknowns, unknown{cf, &rf}, unknown{-cg, &rg})
		}
	}
	for _, t := range f.Terms {
		add(t.Symbol)
	}
	for _, t := range g.Terms {
		if f.Coef(t.Symbol) == 0 {
			add(t.Symbol)
		}
	}
	var open []unknown
	for _, u := range unknowns {
		if u.value.Single() {
			sum = sum.Minus(u.value.Scaled(u.coef))
		} else if u.coef != 0 {
			open = append(open, u)
		}
	}
	slices.SortStableFunc(open, func(x, y unknown) int { return cmp.Compare(Abs(y.coef), Abs(x.coef)) })
	return !sum.Single() || solvable(open, sum.Lo)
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
		divisor = GCD(divisor, Abs(u.coef))
		large, small := unknowns[:i+1], unknowns[i+1:]
		multiples := Point(total).Minus(sumOf(small)).Divided(divisor)
		if multiples.Empty() {
			return false
		}
		if part := Product(multiples.Lo, divisor); multiples.Single() && len(small) > 0 && finite(part) && finite(total-part) {
			return solvable(large, part) && solvable(small, total-part)
		}
	}
	for i, u := range unknowns {
		others := sumOf(unknowns[:i]).Plus(sumOf(unknowns[i+1:]))
		if *u.value = u.value.Meet(Point(total).Minus(others).Divided(u.coef)); u.value.Empty() {
			return false
		}
	}
	return true
}

func sumOf(unknowns []unknown) Span {
	sum := Point(0)
	for _, u := range unknowns {
		sum = sum.Plus(u.value.Scaled(u.coef))
	}
	return sum
}

// GCD returns the greatest common divisor of two numbers that are not negative.
func GCD(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
