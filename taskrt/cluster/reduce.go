package cluster

import (
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
)

// reduction is a run of tasks that fold values into the same elements. Its root starts
// from their old values, and every other member from the identity. Before the elements
// are next used in another way, the members' values are folded into the root's along a tree.
type reduction struct {
	view     *data.View // which keeps the array alive on every rank
	boxes    region.Set
	operator *data.Operator
	members  []int // the root first
}

func boxesOf(u data.Use) (boxes region.Set) {
	for _, r := range u.Regions(nil) {
		boxes = append(boxes, r.Box)
	}
	return boxes
}

func (r *reduction) takes(u data.Use) bool {
	return r.view.Datum == u.View.Datum && r.operator == u.Part.Operator && slices.Equal(r.boxes, boxesOf(u))
}

// contribute makes a rank a member of the reduction of a use.
func (l *Ledger) contribute(rank int, u data.Use) {
	r := l.record(u.View.Datum)
	i := slices.IndexFunc(l.reductions, func(open *reduction) bool { return open.takes(u) })
	if i < 0 {
		root, owned := l.majorityOwner([]data.Use{u}, anyMode)
		if !owned {
			root = rank
		}
		i = len(l.reductions)
		l.reductions = append(l.reductions, &reduction{u.View, boxesOf(u), u.Part.Operator, []int{root}})
		for _, box := range l.reductions[i].boxes {
			l.fetch(root, r, box)
			for _, p := range l.isolate(r, box) {
				l.dropCopies(r, p, root) // so that no later drop takes a member's values
			}
		}
	}
	if open := l.reductions[i]; !slices.Contains(open.members, rank) {
		if open.members = append(open.members, rank); l.concerns(rank, rank) {
			l.add(Move{Kind: Reset, From: rank, To: rank, Datum: r.datum, Operator: open.operator}, r, open.boxes)
		}
	}
}

// closeBefore closes the reductions that a use touches, but for one that it joins.
func (l *Ledger) closeBefore(u data.Use, joins bool) {
	l.closeThose(func(open *reduction) bool {
		return open.view.Datum == u.View.Datum && open.boxes.Overlaps(boxesOf(u)) && (!joins || !open.takes(u))
	})
}

// CloseReductions closes every reduction.
func (l *Ledger) CloseReductions() []Move {
	l.begin()
	l.closeThose(func(*reduction) bool { return true })
	return l.moves
}

func (l *Ledger) closeThose(ended func(*reduction) bool) {
	l.reductions = slices.DeleteFunc(l.reductions, func(open *reduction) bool {
		if !ended(open) {
			return false
		}
		r, members := l.record(open.view.Datum), open.members
		for i := len(members) - 1; i > 0; i-- {
			if from, to := members[i], members[parent(i)]; l.concerns(from, to) {
				l.add(Move{Kind: Fold, From: from, To: to, Datum: r.datum, Operator: open.operator}, r, open.boxes)
			}
		}
		for _, box := range open.boxes {
			for _, member := range members[1:] {
				l.drop(member, r, box)
			}
			l.write(members[0], r, box)
		}
		return true
	})
}
