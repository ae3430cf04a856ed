package cluster

import (
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
)

// All means every rank, wherever a rank is expected.
const All = program.AllRanks

// Ledger knows which rank owns each element and which have a copy. It is for one
// goroutine.
//
// A value only ever travels from its owner, and where a task runs follows from owners
// alone. So two ranks agree on what passes between them if both see the steps that
// concern both, and each may skip the others.
type Ledger struct {
	ranks int
	// self is the rank whose moves are planned, or All.
	self int
	// Budget, if not 0, bounds the bytes of which one rank keeps copies from one other.
	// After a step that passes it, they are all dropped.
	Budget int64

	arrays map[uint64]*record // by serial number
	latest *record
	// numbered counts the arrays that have had an owner, and clock the writes.
	numbered, clock uint64
	copied          map[link]int64
	charged         []link       // in the present step
	reductions      []*reduction // the open ones
	// reused is the present step's count of the copies that it finds in place: see reuse.
	reused uint64

	moves         []Move
	pieces        []*piece
	pendingCopies []pendingCopy
	tally         []ownerBytes
}

type link struct{ from, to int }

// record is what is known of an array.
type record struct {
	datum  *data.Datum
	pieces *region.Map[ownership]
	// number is 0 until a part has an owner. No rank skips that step, so all agree on it.
	number uint64
	// tileGrid is empty, or one tile of the array's grid. No message spans two tiles.
	tileGrid region.Box

	local // belongs to the node
}

// ownership says which ranks have valid values of a piece.
type ownership struct {
	// owner is All while every rank has them from its own program.
	owner int
	// fixed is set if the user chose the owner. Otherwise whoever writes the piece takes it.
	fixed bool
	// copies lists the other ranks that have them, as far as that concerns self.
	copies []int32
	// written is at least the clock of the last write.
	written uint64
}

type piece = region.Piece[ownership]

func (h *ownership) heldBy(rank int) bool {
	return h.owner == All || h.owner == rank || slices.Contains(h.copies, int32(rank))
}

// NewLedger returns a ledger that plans the moves of one rank, or of All.
func NewLedger(ranks, self int) *Ledger {
	return &Ledger{ranks: ranks, self: self, arrays: map[uint64]*record{}, copied: map[link]int64{}}
}

// known returns nil for an array that no step has used.
func (l *Ledger) known(d *data.Datum) *record {
	if l.latest == nil || l.latest.datum != d {
		l.latest = l.arrays[d.Serial]
	}
	return l.latest
}

func (l *Ledger) record(d *data.Datum) *record {
	r := l.known(d)
	if r == nil {
		r = &record{datum: d, pieces: region.NewMap(d.Box(), ownership{owner: All}, cloneOwnership, mergeOwnership)}
		l.arrays[d.Serial] = r
	}
	return r
}

func cloneOwnership(h ownership) ownership {
	h.copies = slices.Clone(h.copies)
	return h
}

func mergeOwnership(a, b *ownership) bool {
	if a.owner != b.owner || a.fixed != b.fixed || !slices.Equal(a.copies, b.copies) {
		return false
	}
	a.written = max(a.written, b.written)
	return true
}

// Forget drops what is known of an array.
func (l *Ledger) Forget(d *data.Datum) {
	delete(l.arrays, d.Serial)
	l.latest = nil
	l.reductions = slices.DeleteFunc(l.reductions, func(r *reduction) bool { return r.view.Datum == d })
}

// Kind is what a Move does.
type Kind uint8

const (
	// Copy gives To the elements that From has.
	Copy Kind = iota
	// Fold folds From's elements into To's.
	Fold
	// Reset sets To's elements to the operator's identity.
	Reset
	// Drop lets To free its elements.
	Drop
)

// Move is something done with a box of an array, in its place in the order of tasks.
type Move struct {
	Kind     Kind
	From, To int // the same, for a Reset or a Drop
	Datum    *data.Datum
	Box      region.Box
	Operator *data.Operator
	// Version is the same for two copies of a box only if they carry the same values.
	Version uint64
}

// Bytes returns the size of the elements.
func (m *Move) Bytes() int { return m.Box.Size() * m.Datum.ElemBytes }

// Moves go before and after the work of a step. They are good until the ledger is next used.
// Every rank lists those that it has a part in, in the same order.
type Moves struct{ Before, After []Move }

// Share is a rank's part of a step.
type Share struct {
	Rank int
	Uses []data.Use
}

// Plan enters a step whose shares do not depend on one another.
func (l *Ledger) Plan(shares ...Share) Moves {
	l.begin()
	var scratch [1]data.Region
	for _, s := range shares {
		for i := 0; i < len(s.Uses) && len(l.reductions) > 0; i++ {
			l.closeBefore(s.Uses[i], data.ReducesAcrossRanks(s.Uses, i))
		}
	}
	for _, s := range shares {
		for i, u := range s.Uses {
			if data.ReducesAcrossRanks(s.Uses, i) {
				l.contribute(s.Rank, u)
				continue
			}
			for _, r := range u.Regions(scratch[:]) {
				if r.Mode != data.Overwrite {
					l.fetch(s.Rank, l.record(u.View.Datum), r.Box)
				}
			}
		}
	}
	before := len(l.moves)
	for _, s := range shares {
		for i, u := range s.Uses {
			for _, r := range u.Regions(scratch[:]) {
				if r.Mode.Writes() && !data.ReducesAcrossRanks(s.Uses, i) {
					l.write(s.Rank, l.record(u.View.Datum), r.Box)
				}
			}
		}
	}
	for _, on := range l.charged {
		if l.copied[on] > l.Budget {
			l.dropLink(on)
		}
	}
	return Moves{l.moves[:before], l.moves[before:]}
}

func (l *Ledger) begin() { l.moves, l.charged, l.reused = l.moves[:0], l.charged[:0], 0 }

func (l *Ledger) concerns(a, b int) bool { return l.self == All || l.self == a || l.self == b }

// Gather copies views to a rank, or to All. Whatever the budget, they stay there
// until a later step brings more.
func (l *Ledger) Gather(to int, views ...*data.View) []Move {
	l.begin()
	for _, v := range views {
		l.closeBefore(data.Use{View: v}, false)
		for _, r := range (data.Use{View: v}).Regions(nil) {
			for rank := range l.ranks {
				if to == All || to == rank {
					l.fetch(rank, l.record(v.Datum), r.Box)
				}
			}
		}
	}
	return l.moves
}

// writeEverywhere enters a write that every rank makes. Where the user chose an owner, its
// values count. If there is none, common is set: the values must be the same everywhere.
func (l *Ledger) writeEverywhere(u data.Use) (moves Moves, common bool) {
	if l.begin(); u.NeedsOldValues() {
		l.Gather(All, u.View)
	} else {
		l.closeBefore(u, false)
	}
	before, r := len(l.moves), l.record(u.View.Datum)
	l.clock++
	common = true
	for _, written := range u.Regions(nil) {
		for _, p := range l.isolate(r, written.Box) {
			h := &p.Value
			l.forgetCopies(r, p)
			if h.written, common = l.clock, common && !h.fixed; !h.fixed {
				h.owner = All
			} else if l.self != All && l.self != h.owner {
				l.drop(l.self, r, p.Box)
			}
		}
	}
	r.pieces.Tidy()
	return Moves{l.moves[:before], l.moves[before:]}, common
}

// Drop frees the copies of views.
func (l *Ledger) Drop(views ...*data.View) []Move {
	l.begin()
	for _, v := range views {
		r := l.record(v.Datum)
		for _, dropped := range (data.Use{View: v}).Regions(nil) {
			for _, p := range l.isolate(r, dropped.Box) {
				l.dropCopies(r, p, All)
			}
		}
		r.pieces.Tidy()
	}
	return l.moves
}

// dropReceived adds to the moves of a step that only reads the freeing of the copies that it gets.
func (l *Ledger) dropReceived(moves Moves) Moves {
	before := len(moves.Before)
	for _, m := range moves.Before {
		if m.Kind == Copy {
			r := l.record(m.Datum)
			for _, p := range l.isolate(r, m.Box) {
				if l.dropCopy(r, p, link{m.From, m.To}) {
					l.account(link{m.From, m.To}, r, p.Box, -1)
				}
			}
			r.pieces.Tidy()
		}
	}
	return Moves{l.moves[:before], l.moves[before:]}
}

// dropCopy frees a piece that one rank has from another, and reports whether it had it.
func (l *Ledger) dropCopy(r *record, p *piece, on link) bool {
	h := &p.Value
	i := slices.Index(h.copies, int32(on.to))
	if h.owner != on.from || i < 0 {
		return false
	}
	h.copies = slices.Delete(h.copies, i, i+1)
	l.drop(on.to, r, p.Box)
	return true
}

// isolate returns the pieces of a box, which are good until its next call.
func (l *Ledger) isolate(r *record, box region.Box) []*piece {
	l.pieces = r.pieces.Isolate(l.pieces[:0], box)
	return l.pieces
}

// sole returns the ownership of a box that lies in one piece, as a tile does, or else nil.
func (r *record) sole(box region.Box) *ownership {
	p := r.pieces.At(box.Lo)
	if box.Hi[0] <= p.Box.Hi[0] && box.Hi[1] <= p.Box.Hi[1] && box.Hi[2] <= p.Box.Hi[2] {
		return &p.Value
	}
	return nil
}

// fetch has the owners send what a rank lacks of a box.
func (l *Ledger) fetch(to int, r *record, box region.Box) {
	if h := r.sole(box); h != nil && (h.heldBy(to) || !l.concerns(h.owner, to)) {
		l.reuse(h, to, r, box.Size())
		return
	}
	for _, p := range l.isolate(r, box) {
		if h := &p.Value; !h.heldBy(to) && l.concerns(h.owner, to) {
			l.pendingCopies = append(l.pendingCopies, pendingCopy{link{h.owner, to}, p.Box, h.written})
			h.copies = append(h.copies, int32(to))
			l.account(link{h.owner, to}, r, p.Box, 1)
		} else {
			l.reuse(h, to, r, p.Box.Size())
		}
	}
	l.send(r)
	r.pieces.Tidy()
}

func (l *Ledger) account(on link, r *record, box region.Box, sign int64) {
	l.copied[on] += sign * int64(box.Size()) * int64(r.datum.ElemBytes)
	if sign > 0 && l.Budget > 0 && !slices.Contains(l.charged, on) {
		l.charged = append(l.charged, on)
	}
}

// write makes a rank's values of a box the only ones. They go back to an owner that
// the user chose.
func (l *Ledger) write(rank int, r *record, box region.Box) {
	l.clock++
	l.number(r)
	if h := r.sole(box); h != nil && h.owner == rank && len(h.copies) == 0 {
		h.written = l.clock
		return
	}
	for _, p := range l.isolate(r, box) {
		h := &p.Value
		l.dropCopies(r, p, rank)
		switch h.written = l.clock; {
		case h.owner == rank:
		case !h.fixed:
			if h.owner != All {
				l.drop(h.owner, r, p.Box)
			}
			h.owner = rank
		case l.concerns(rank, h.owner):
			l.pendingCopies = append(l.pendingCopies, pendingCopy{link{rank, h.owner}, p.Box, h.written})
			h.copies = append(h.copies, int32(rank))
			l.account(link{h.owner, rank}, r, p.Box, 1)
		}
	}
	l.send(r)
	r.pieces.Tidy()
}

func (l *Ledger) number(r *record) {
	if r.number == 0 {
		l.numbered++
		r.number = l.numbered
	}
}

func (l *Ledger) drop(rank int, r *record, box region.Box) {
	if l.concerns(rank, rank) {
		l.moves = append(l.moves, Move{Kind: Drop, From: rank, To: rank, Datum: r.datum, Box: box})
	}
}

// dropCopies forgets the copies of a piece, and frees all but one rank's.
func (l *Ledger) dropCopies(r *record, p *piece, but int) {
	for _, rank := range p.Value.copies {
		if int(rank) != but {
			l.drop(int(rank), r, p.Box)
		}
	}
	l.forgetCopies(r, p)
}

func (l *Ledger) forgetCopies(r *record, p *piece) {
	for _, rank := range p.Value.copies {
		l.account(link{p.Value.owner, int(rank)}, r, p.Box, -1)
	}
	p.Value.copies = nil
}

// dropLink frees all that one rank has from another. Dropping only the oldest would need both
// ranks to track ages through every split and merge of pieces.
func (l *Ledger) dropLink(on link) {
	for _, r := range l.arrays {
		r.pieces.Visit(r.datum.Box(), func(p *piece) { l.dropCopy(r, p, on) })
	}
	delete(l.copied, on)
}

// where returns the parts of a box whose holdings pass a test.
func (r *record) where(box region.Box, test func(*ownership) bool) (found region.Set) {
	var boxes []region.Box
	r.pieces.Visit(box, func(p *piece) {
		if test(&p.Value) {
			boxes = append(boxes, p.Box.Intersect(box))
		}
	})
	return canonical(boxes)
}

// lacking returns the parts of a box whose values self does not have.
func (l *Ledger) lacking(r *record, box region.Box) region.Set {
	lacked := r.where(box, func(h *ownership) bool { return !h.heldBy(l.self) })
	for _, open := range l.reductions {
		if open.view.Datum == r.datum && open.boxes.Overlaps(region.SetOf(box)) {
			return region.SetOf(box)
		}
	}
	return lacked
}
