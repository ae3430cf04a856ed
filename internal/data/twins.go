package data

import "github.com/tandemrt/tandem/internal/region"

// Twins gives arrays stand-ins of the same shapes that never get storage, so that a
// simulation can order and move them while the real ones are in use elsewhere.
// It is for one goroutine.
type Twins struct {
	// Adopt binds a new twin, and may say where its elements are.
	Adopt func(real, twin *Datum)

	data map[*Datum]*Datum
	// views lets equal views share a twin, and so its hints.
	views map[twinKey]*View
}

type twinKey struct {
	datum *Datum
	// first and last are the corners of the view's box, as flat indices.
	first, last int
	shape       [region.MaxRank]int
	reshaped    bool
}

// mostTwinViews bounds what a loop over ever new views leaves behind.
const mostTwinViews = 1 << 17

// Use returns u, on the twin of its array.
func (t *Twins) Use(u Use) Use {
	if u.Mode == Scratch {
		return u
	}
	v := u.View
	key := twinKey{v.Datum, v.Offset, v.At([...]int{v.Shape[0] - 1, v.Shape[1] - 1, v.Shape[2] - 1}), v.Shape, v.reshaped}
	if u.View = t.views[key]; u.View == nil || u.View.Stride != v.Stride {
		if t.views == nil || len(t.views) == mostTwinViews {
			t.views = map[twinKey]*View{}
		}
		u.View = new(v.Clone())
		u.View.Datum, u.View.anchor = t.datum(v.Datum), nil
		t.views[key] = u.View
	}
	return u
}

func (t *Twins) datum(d *Datum) *Datum {
	twin := t.data[d]
	if twin == nil {
		if t.data == nil {
			t.data = map[*Datum]*Datum{}
		}
		twin = &Datum{Elem: d.Elem, ElemBytes: d.ElemBytes, Rank: d.Rank, Shape: d.Shape}
		t.data[d] = twin
		t.Adopt(d, twin)
	}
	return twin
}

// Assume records, with no transfer, that a memory holds some of a new datum, and
// with sole set that the host does not. What does not fit stays on the host.
func (dir *Directory) Assume(d *Datum, at int, valid region.Set, sole bool) {
	hull := valid.Hull()
	dense := hull.Size() <= 2*valid.Size()
	for _, box := range valid {
		use := d.Whole(Read)
		use.Part = &Part{Regions: []Region{{box, Read}}, Room: box}
		if dense {
			use.Part.Room = hull
		}
		uses := []Use{use}
		blocks, err := dir.Reserve(at, uses)
		if err != nil {
			continue
		}
		for _, t := range dir.Fetch(uses, blocks).Start {
			dir.End(t, nil)
		}
		if sole {
			use.Part.Regions[0].Mode = Write
			dir.Claim(uses, blocks)
		}
		dir.Release(blocks)
	}
}
