package data

import "github.com/tandemrt/tandem/internal/region"

// ShadowArrays maps arrays to shadow arrays of the same shapes that have no storage, so that a
// simulation can order and move them while the real ones are in use.
// It is not safe for concurrent use.
type ShadowArrays struct {
	// Adopt binds a new shadow, and may say where its elements are.
	Adopt func(real, shadow *Datum)

	data map[*Datum]*Datum
	// views lets equal views share a shadow, and so its hints.
	views map[shadowKey]*View
}

type shadowKey struct {
	datum *Datum
	// first and last are the corners of the view's box, as flat indices.
	first, last int
	shape       [region.MaxRank]int
	reshaped    bool
}

// maxShadowViews bounds the cache in a loop that makes new views in every round.
const maxShadowViews = 1 << 17

// Use returns u, on the shadow of its array.
func (t *ShadowArrays) Use(u Use) Use {
	if u.Mode == Scratch {
		return u
	}
	v := u.View
	key := shadowKey{v.Datum, v.Offset, v.At([...]int{v.Shape[0] - 1, v.Shape[1] - 1, v.Shape[2] - 1}), v.Shape, v.reshaped}
	if u.View = t.views[key]; u.View == nil || u.View.Stride != v.Stride {
		if t.views == nil || len(t.views) == maxShadowViews {
			t.views = map[shadowKey]*View{}
		}
		u.View = new(v.Clone())
		u.View.Datum, u.View.anchor = t.datum(v.Datum), nil
		t.views[key] = u.View
	}
	return u
}

func (t *ShadowArrays) datum(d *Datum) *Datum {
	shadow := t.data[d]
	if shadow == nil {
		if t.data == nil {
			t.data = map[*Datum]*Datum{}
		}
		shadow = &Datum{Elem: d.Elem, ElemBytes: d.ElemBytes, Rank: d.Rank, Shape: d.Shape}
		t.data[d] = shadow
		t.Adopt(d, shadow)
	}
	return shadow
}

// Assume records, without a transfer, that a memory holds regions of a new datum and,
// if sole is set, that the host does not. Regions that do not fit stay on the host.
func (dir *Directory) Assume(d *Datum, at int, valid region.Set, sole bool) {
	hull := valid.Hull()
	dense := hull.Size() <= 2*valid.Size()
	for _, box := range valid {
		use := d.Whole(Read)
		use.Part = &Part{Regions: []Region{{box, Read}}, AllocExtent: box}
		if dense {
			use.Part.AllocExtent = hull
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
