package cluster

import "github.com/tandemrt/tandem/internal/data"

// Holders is Node.Sync for all ranks at once. It ends the reductions into views, and returns
// a share for each piece that a rank owns, or with copies set for each whose values it has.
func (l *Ledger) Holders(views []*data.View, copies bool) (moves []Move, parts []Share) {
	l.begin()
	for _, v := range views {
		l.closeBefore(data.Use{View: v}, false)
		l.record(v.Datum).pieces.Visit(v.Box, func(p *piece) {
			for rank := range l.ranks {
				if h := &p.Value; h.owner == rank || copies && h.heldBy(rank) {
					parts = append(parts, Share{rank, []data.Use{useOf(v.Datum, p.Box.Intersect(v.Box), data.Read)}})
				}
			}
		})
	}
	return l.moves, parts
}

// Use returns a use of the move's elements.
func (m *Move) Use(mode data.Mode) data.Use { return useOf(m.Datum, m.Box, mode) }
