package affine

import (
	"cmp"
	"slices"
)

const (
	// maxFacts keeps long kernels from taking quadratic time. Forgetting a fact is always sound.
	maxFacts = 48
	// maxCombinedFacts allows one fact for each coordinate of a flat index.
	maxCombinedFacts = 3
)

// symbols describes each symbol of one analysis.
type symbols struct {
	ranges []Span // as made, before any condition narrowed them
	kinds  []Kind
	// lookups holds, for an entry of a table, the index from which it was loaded.
	lookups []lookup
}

type lookup struct {
	entry Symbol
	index []Term // of all its dimensions
}

// Kind tells where a symbol comes from.
type Kind uint8

// The kinds.
const (
	Ranged Kind = iota
	// Swept is an index, or a counter that takes every value of its range whenever its loop is reached.
	Swept
	// Arbitrary is a value that only the running code knows, such as one that is loaded from a parameter.
	Arbitrary
	// Wraps counts the periods by which an index has been moved back into its range. It has few values.
	Wraps
)

// Fact bounds a form of several terms more tightly than their ranges do.
type Fact struct {
	Form Form
	Span Span
	// If divisor is not 0, Form is dividend - divisor*quotient.
	divisor            int64
	dividend, quotient Form
}

// Domain is what is known of the symbols at one point of a program.
type Domain struct {
	symbols *symbols // shared with all forks
	ranges  []Span   // by symbol; later symbols have not been narrowed
	Facts   []*Fact
}

// NewDomain returns a domain whose first symbols are Swept, and have the given ranges.
func NewDomain(ranges ...Span) Domain {
	return Domain{symbols: &symbols{ranges: ranges, kinds: slices.Repeat([]Kind{Swept}, len(ranges))}}
}

// Fork returns a copy of d that can be narrowed by itself.
func (d *Domain) Fork() Domain {
	return Domain{d.symbols, slices.Clone(d.ranges), slices.Clip(d.Facts)}
}

// Unnarrowed returns a domain with the symbols of d as they were made, and no facts.
func (d *Domain) Unnarrowed() Domain { return Domain{symbols: d.symbols} }

// Next returns the symbol that will be made next.
func (d *Domain) Next() Symbol { return Symbol(len(d.symbols.ranges)) }

// RangeOf returns the values that a symbol may have.
func (d *Domain) RangeOf(x Symbol) Span {
	if int(x) < len(d.ranges) {
		return d.ranges[x]
	}
	return d.symbols.ranges[x]
}

// SetRange replaces the range of a symbol.
func (d *Domain) SetRange(x Symbol, r Span) {
	if int(x) >= len(d.ranges) {
		d.ranges = append(d.ranges, d.symbols.ranges[len(d.ranges):]...)
	}
	d.ranges[x] = r
}

// KindOf tells where a symbol comes from.
func (d *Domain) KindOf(x Symbol) Kind { return d.symbols.kinds[x] }

// Has reports whether f has a symbol of some kind.
func (d *Domain) Has(f Form, k Kind) bool {
	return slices.ContainsFunc(f.Terms, func(t Term) bool { return d.KindOf(t.Symbol) == k })
}

// Irregular reports whether f has a term that is neither an index nor a plain counter.
func (d *Domain) Irregular(f Form) bool { return d.Has(f, Ranged) || d.Has(f, Arbitrary) }

// Entry returns an entry of a constant table that has the given values. Equal indices give equal entries.
func (d *Domain) Entry(k Kind, values Span, index []Term) Form {
	entry := d.FreshOf(k, values)
	for _, t := range entry.Terms {
		d.symbols.lookups = append(d.symbols.lookups, lookup{t.Symbol, index})
	}
	return entry
}

// Fresh returns an integer of which only a range is known.
func (d *Domain) Fresh(r Span) Form { return d.FreshOf(Ranged, r) }

// FreshOf is Fresh for a symbol of some kind.
func (d *Domain) FreshOf(k Kind, r Span) Form {
	if r.Single() {
		return Form{Constant: r.Lo}
	}
	all := d.symbols
	all.ranges, all.kinds = append(all.ranges, r), append(all.kinds, k)
	return FormOf(Symbol(len(all.ranges) - 1))
}

// Near returns an integer known to be in whole, and to exceed base by something
// in offset. Of those two descriptions, the tighter one shapes the form.
func (d *Domain) Near(base Form, offset, whole Span) Form {
	if len(base.Terms) > 0 && offset.Bounded() && offset.Width() < whole.Width() {
		if f, ok := base.Plus(1, d.Fresh(offset)); ok {
			d.Remember(f, whole)
			return f
		}
	}
	return d.Fresh(whole)
}

// Remember records that f is within bounds, unless there are too many facts, and reports whether it did.
func (d *Domain) Remember(f Form, bounds Span) bool {
	if len(d.Facts) == maxFacts {
		return false
	}
	d.Facts = append(d.Facts, &Fact{Form: f, Span: bounds})
	return true
}

// Bounds returns the values that f may have.
func (d *Domain) Bounds(f Form) Span { return d.boundsBy(f, maxCombinedFacts) }

// boundsBy combines up to so many facts, as the coordinates of a flat index need.
func (d *Domain) boundsBy(f Form, facts int) Span {
	b := d.Sum(f)
	if len(f.Terms) < 2 || facts == 0 {
		return b
	}
	for _, known := range d.Facts {
		var tried int64
		for _, t := range known.Form.Terms {
			if coef := f.Coef(t.Symbol); coef != 0 && coef%t.Coef == 0 && coef/t.Coef != tried {
				tried = coef / t.Coef
				if rest, ok := f.Plus(-tried, known.Form); ok {
					further := facts - 1
					if len(rest.Terms) > len(f.Terms)-len(known.Form.Terms) {
						further = 0
					}
					b = b.Meet(known.Span.Scaled(tried).Plus(d.boundsBy(rest, further)))
				}
			}
		}
	}
	return b
}

// Sum bounds f by the ranges of its symbols alone.
func (d *Domain) Sum(f Form) Span { return d.SumExcept(f, -1) }

// SumExcept is Sum without the term of one symbol.
func (d *Domain) SumExcept(f Form, without Symbol) Span {
	b := Point(f.Constant)
	for _, t := range f.Terms {
		if t.Symbol != without {
			b = b.Plus(d.RangeOf(t.Symbol).Scaled(t.Coef))
		}
	}
	return b
}

// Difference bounds f - g.
func (d *Domain) Difference(f, g Form) Span {
	if excess, ok := f.Plus(-1, g); ok {
		return d.Bounds(excess)
	}
	return Everything
}

// Narrow keeps the values for which f is in allowed, and reports whether there are any.
func (d *Domain) Narrow(f Form, allowed Span) bool {
	b := d.Bounds(f)
	if b.Meet(allowed).Empty() || !b.Within(allowed) && !d.Tighten(f, allowed) {
		return false
	}
	if !b.Within(allowed) && len(f.Terms) > 1 {
		d.Remember(f, b.Meet(allowed))
	}
	return true
}

// Tighten narrows the ranges of the symbols of f, and reports whether any values are left.
func (d *Domain) Tighten(f Form, allowed Span) bool {
	for _, t := range f.Terms {
		r := d.RangeOf(t.Symbol).Meet(allowed.Minus(d.SumExcept(f, t.Symbol)).Divided(t.Coef))
		if d.SetRange(t.Symbol, r); r.Empty() {
			return false
		}
	}
	return true
}

// Widen makes the ranges and the facts of d hold for t as well.
func (d *Domain) Widen(t *Domain) {
	for x := range d.ranges {
		d.ranges[x] = d.ranges[x].Hull(t.RangeOf(Symbol(x)))
	}
	shared := 0
	for shared < min(len(d.Facts), len(t.Facts)) && d.Facts[shared] == t.Facts[shared] {
		shared++
	}
	d.Facts = d.Facts[:shared:shared]
}

// Dense reports whether f, plus each of 0 to run-1, takes every value between its bounds.
func (d *Domain) Dense(f Form, run int64) bool {
	for _, t := range slices.SortedFunc(slices.Values(f.Terms), func(x, y Term) int { return cmp.Compare(Abs(x.Coef), Abs(y.Coef)) }) {
		r := d.RangeOf(t.Symbol)
		if !r.Single() && (d.KindOf(t.Symbol) != Swept || Abs(t.Coef) > run) {
			return false
		}
		run = clamp(run + Product(Abs(t.Coef), r.Width()))
	}
	return d.Sum(f).Bounded()
}

// Reuses adds the symbols of f that vary to used, and reports whether one was there
// already. The indices of a diagonal share a symbol, so they do not fill a box.
func (d *Domain) Reuses(f Form, used *[]Symbol) bool {
	for _, t := range f.Terms {
		if slices.Contains(*used, t.Symbol) {
			return true
		} else if !d.RangeOf(t.Symbol).Single() {
			*used = append(*used, t.Symbol)
		}
	}
	return false
}
