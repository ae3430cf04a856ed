package cluster

import (
	"iter"
	"math/bits"
)

// Values spread, and reductions gather, along a binomial tree over the places in a list
// of ranks. Its root is at 0, and the ranks that have the value double with each message's time.

// parent returns the place above one that is not the root.
func parent(place int) int { return place &^ (1 << (bits.Len(uint(place)) - 1)) }

// Children yields the places below one in a list of n, the one with most below it first.
func Children(place, n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for step := 1 << bits.Len(uint(place)); place+step < n; step *= 2 {
			if !yield(place + step) {
				return
			}
		}
	}
}
