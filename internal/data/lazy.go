package data

import "github.com/tandemrt/tandem/internal/region"

// OverwriteLazily overwrites an unused array lazily: its elements are read from source on demand.
// It returns false, and does nothing, unless v is the whole of such an array.
func (v *View) OverwriteLazily(source Source) (done bool) {
	d := v.Datum
	s := d.store.Load()
	switch {
	case d.Binding() != nil || d.host.Load() != nil || d.Freed() || v.reshaped || v.Rank != d.Rank:
		return false
	case v.Box.Empty() || v.Box.Lo != [region.MaxRank]int{}:
		return false
	case s != nil && (s.changed.Load() || s.source != nil && s.sourced != v.Box):
		return false
	}
	v.SetSource(source)
	d.store.Load().changed.Store(true)
	return true
}
