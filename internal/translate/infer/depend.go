package infer

import (
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/affine"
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
	across := !local && mayCollide(w, a, []affine.Symbol{0, 1, 2}, 0)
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
		for _, f := range []affine.Form{a.index[d], b.index[d]} {
			shared := affine.Form{Terms: f.Terms}.Without(func(t affine.Term) bool { return t.Symbol >= in.first })
			if a.where.Difference(a.index[d], shared).Meet(b.where.Difference(b.index[d], shared)).Empty() {
				return false
			}
		}
	}
	var counters []affine.Symbol
	for _, f := range in.counters {
		for _, t := range f.Terms {
			counters = append(counters, t.Symbol)
		}
	}
	return mayCollide(a, b, counters, in.first)
}

// apartAsItems tries the items' global positions in the place of groups and local
// ones, since those are what guards such as col < n narrow.
func (r *Result) apartAsItems(a, b *access) bool {
	x, y := r.asItem(*a), r.asItem(*b)
	return x != nil && y != nil && !mayCollide(x, y, []affine.Symbol{0, 1, 2}, 0)
}

func (r *Result) asItem(a access) *access {
	if a.round == nil {
		return nil
	}
	known := a.where
	a.where = *known.probe()
	a.where.Facts = nil // they are about groups, and the indices now count items
	for d, local := range a.round.counters {
		global, _ := local.Plus(int64(r.kernel.Group[d]), affine.FormOf(affine.Symbol(d))) // a group is small
		a.where.SetRange(affine.Symbol(d), known.Bounds(global))
		for _, t := range local.Terms {
			for i, f := range a.index {
				rest, ok := f.Plus(-f.Coef(t.Symbol), global)
				if !ok || rest.Coef(affine.Symbol(d)) != 0 {
					return nil
				}
				a.index[i], _ = rest.Plus(f.Coef(t.Symbol), affine.FormOf(affine.Symbol(d))) // it has no such term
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
	if slices.ContainsFunc(w.index[:], w.where.Irregular) {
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

// mayCollide reports whether two work-items that differ in some of the identity symbols may
// reach one element, the first through a and the second through b.
func mayCollide(a, b *access, identity []affine.Symbol, shared affine.Symbol) bool {
	return a.elements.Overlaps(b.elements) && affine.MayMeet(&a.where.Domain, &b.where.Domain, a.index[:a.Array.Rank], b.index[:a.Array.Rank], identity, shared)
}
