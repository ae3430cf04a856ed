package analyze

import (
	"slices"
	"testing"
)

// A loop of slow rounds is planned in each, since its plan is stale by then.
func TestAPlainLoopIsSearchedOnlyAsItsRoundsMultiply(t *testing.T) {
	for strategy, want := range map[Strategy][]int{SPSingle: {8, 64, 512}, DPPerf: {4, 8, 16, 32, 64, 128, 256, 512}} {
		choice := choiceOf(layoutOf(strategy, nil))
		choice.Plan = new(Plan)
		var searched []int
		for rounds := 3; rounds < 1000; rounds++ {
			if searchIsDue(choice, rounds-1, rounds) {
				searched = append(searched, rounds)
			}
		}
		if !slices.Equal(searched, want) {
			t.Errorf("%s is searched at the rounds %v", strategy, searched)
		}
	}
}
