package access

import (
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/affine"
)

// Collide reports whether two regions of one array may give an element to two
// work-items that a cut across an axis would part. Cuts fall between groups.
func Collide(r, s *Region, over region.Box, group [region.MaxRank]int, axis int) bool {
	if over.Empty() || r.Mode == None || s.Mode == None {
		return false
	}
	d := domainOf(over, group)
	groupID := d.ids[region.MaxRank+axis].Terms
	if len(groupID) == 0 {
		return false
	}
	these, _ := r.Elements(over, group)
	those, _ := s.Elements(over, group)
	flat := r.flat || s.flat
	return these.Overlaps(those) && affine.MayMeet(&d.Domain, &d.Domain, r.indices(d, flat), s.indices(d, flat), []affine.Symbol{groupID[0].Symbol}, 0)
}

// indices returns those of each dimension, or if flat is set, the flat one alone.
func (r *Region) indices(d *domain, flat bool) []affine.Form {
	var sum affine.Form
	list := make([]affine.Form, len(r.spans))
	for a, s := range r.spans {
		e := d.extent(s)
		// Where one item's indices may run far past the array, only clipping bounds them.
		own := e.index.Without(func(t affine.Term) bool { return t.Symbol < d.first })
		if list[a] = e.index; d.Sum(own).Width()/int64(s.step) > 2*int64(s.length) {
			list[a] = d.Fresh(affine.Between(int64(e.lo), int64(e.hi-1)))
		}
		sum = d.Linear(affine.Everything, sum, int64(region.Strides(r.shape)[a]), list[a])
	}
	if flat && !r.flat {
		return []affine.Form{sum}
	}
	return list
}
