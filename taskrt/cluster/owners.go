package cluster

import (
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
)

// Tiling is the owner of each part of a view.
type Tiling struct {
	View  *data.View
	Boxes []Tile
	// tileGrid is that of a record.
	tileGrid region.Box
}

// Tile is a box of an array, and its owner.
type Tile struct {
	Box   region.Box
	Owner int
}

// Tiles asks the user's function for the owner of each tile.
func Tiles(d *program.Distribute, ranks int) (*Tiling, error) {
	t := &Tiling{View: d.View}
	return t, d.EachTile(ranks, func(tile *data.View, index []int, owner int) error {
		if err := CheckRank(owner, ranks); err != nil {
			return fmt.Errorf("the owner of tile %v of %v: %w", index, d.View, err)
		}
		if t.Boxes == nil && d.Tile != [region.MaxRank]int{} && tile.IsBox() {
			t.tileGrid = tile.Box
		}
		for _, box := range boxesOf(data.Use{View: tile}) {
			t.Boxes = append(t.Boxes, Tile{box, owner})
		}
		return nil
	})
}

// Distribute gives tiles their owners, and sends them there.
func (l *Ledger) Distribute(t *Tiling) []Move {
	l.begin()
	l.closeBefore(data.Use{View: t.View}, false)
	r := l.record(t.View.Datum)
	if l.number(r); !t.tileGrid.Empty() {
		r.tileGrid = t.tileGrid
	}
	for _, tile := range t.Boxes {
		l.give(tile.Owner, r, tile.Box)
	}
	return l.moves
}

func (l *Ledger) give(rank int, r *record, box region.Box) {
	l.fetch(rank, r, box)
	for _, p := range l.isolate(r, box) {
		h := &p.Value
		if h.owner != rank && h.owner != All {
			l.clock++ // the new owner may have skipped writes
			h.written = l.clock
			l.dropCopies(r, p, rank)
			l.drop(h.owner, r, p.Box)
		}
		h.owner, h.fixed = rank, true
	}
}

// Owner returns the rank that owns all of a view, or All if no one does.
func (l *Ledger) Owner(v *data.View) int {
	r := l.known(v.Datum)
	if r == nil || v.Box.Empty() {
		return All
	}
	if h := r.sole(v.Box); h != nil {
		return h.owner
	}
	if unowned := l.tallyOwners([]data.Use{{View: v}}, anyMode); unowned || !l.singleOwner() {
		return All
	}
	return l.tally[0].rank
}

// ownerBytes is the bytes that a rank owns of what a task uses.
type ownerBytes struct {
	rank  int
	fixed bool
	bytes int
}

func anyMode(data.Mode) bool     { return true }
func changes(m data.Mode) bool   { return m.Writes() && m != data.Reduce }
func onlyReads(m data.Mode) bool { return m == data.Read }

// tallyOwners sums the bytes that each rank owns of the regions in some modes, and reports whether
// any has no owner.
func (l *Ledger) tallyOwners(uses []data.Use, counts func(data.Mode) bool) (unowned bool) {
	l.tally = l.tally[:0]
	var scratch [1]data.Region
	for _, u := range uses {
		for _, used := range u.Regions(scratch[:]) {
			if !counts(used.Mode) {
				continue
			}
			r := l.record(u.View.Datum)
			if h := r.sole(used.Box); h != nil {
				unowned = l.addOwner(h, used.Box.Size()*r.datum.ElemBytes) || unowned
				continue
			}
			r.pieces.Visit(used.Box, func(p *piece) {
				unowned = l.addOwner(&p.Value, p.Box.Intersect(used.Box).Size()*r.datum.ElemBytes) || unowned
			})
		}
	}
	return unowned
}

func (l *Ledger) addOwner(h *ownership, bytes int) (unowned bool) {
	if h.owner == All {
		return true
	}
	for i := range l.tally {
		if v := &l.tally[i]; v.rank == h.owner && v.fixed == h.fixed {
			v.bytes += bytes
			return false
		}
	}
	l.tally = append(l.tally, ownerBytes{h.owner, h.fixed, bytes})
	return false
}

func (l *Ledger) singleOwner() bool {
	return !slices.ContainsFunc(l.tally, func(v ownerBytes) bool { return v.rank != l.tally[0].rank })
}

// majorityOwner returns the rank that owns the most bytes. Owners that the user chose take precedence.
func (l *Ledger) majorityOwner(uses []data.Use, counts func(data.Mode) bool) (rank int, ok bool) {
	if l.tallyOwners(uses, counts); len(l.tally) == 0 {
		return 0, false
	}
	best := l.tally[0]
	for _, v := range l.tally[1:] {
		if v.fixed && !best.fixed || v.fixed == best.fixed && (v.bytes > best.bytes || v.bytes == best.bytes && v.rank < best.rank) {
			best = v
		}
	}
	return best.rank, true
}

// Place returns the rank that runs a task: the owner of most of what it writes. If that
// has no owner, the task goes by the place of a part in its array, or else follows what it reads.
func (l *Ledger) Place(uses []data.Use) int {
	if rank, ok := l.majorityOwner(uses, changes); ok {
		return rank
	}
	written, read := firstIn(uses, changes), firstIn(uses, onlyReads)
	if rank, ok := l.defaultOwner(written); ok {
		return rank
	}
	if rank, ok := l.majorityOwner(uses, onlyReads); ok {
		return rank
	}
	if rank, ok := l.defaultOwner(read); ok || written == nil {
		return rank
	}
	return int(l.numbered % uint64(l.ranks)) // new arrays go to the ranks in turn
}

func firstIn(uses []data.Use, counts func(data.Mode) bool) *data.View {
	for _, u := range uses {
		if slices.ContainsFunc(u.Regions(nil), func(r data.Region) bool { return counts(r.Mode) }) {
			return u.View
		}
	}
	return nil
}

// defaultOwner distributes the tiles of a matrix block-cyclically, and other parts in blocks.
func (l *Ledger) defaultOwner(v *data.View) (rank int, ok bool) {
	if v == nil {
		return 0, false
	}
	if v.TileIndex != nil && v.Rank > 1 {
		return Cyclic(v.TileIndex[:], Grid(l.ranks), l.ranks), true
	}
	for d, n := range v.Datum.Shape {
		if 2*(v.Box.Hi[d]-v.Box.Lo[d]) <= n {
			return (v.Box.Lo[d] + v.Box.Hi[d] - 1) * l.ranks / (2 * n), true
		}
	}
	return 0, false
}

// Grid returns the rows of the squarest grid of ranks that has no more columns.
func Grid(ranks int) (rows int) {
	for rows = 1; rows*rows < ranks || ranks%rows != 0; {
		rows++
	}
	return rows
}

// Cyclic returns a tile's owner in a 2D block-cyclic distribution.
func Cyclic(tile []int, rows, ranks int) int {
	cols := ranks / rows
	return tile[0]%rows*cols + tile[1]%cols
}
