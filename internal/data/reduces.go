package data

import "slices"

// Reduces reports whether any use is a reduction.
func Reduces(uses []Use) bool {
	return slices.ContainsFunc(uses, func(u Use) bool { return u.Mode == Reduce })
}

// ReducesAcrossRanks reports whether the i-th use can be part of a reduction across ranks. A task
// that uses the same elements twice needs their old values, and so counts as writing them.
func ReducesAcrossRanks(uses []Use, i int) bool {
	if uses[i].Mode != Reduce || uses[i].Empty() {
		return false
	}
	for j, other := range uses {
		if j != i && uses[i].Conflicts(other) {
			return false
		}
	}
	return true
}
