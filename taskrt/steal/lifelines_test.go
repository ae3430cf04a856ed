package steal

import (
	"maps"
	"slices"
	"testing"
	"time"
)

func TestLifelinesAreSymmetricAndFew(t *testing.T) {
	for _, ranks := range []int{2, 3, 7, 64} {
		for rank := range ranks {
			own := newLifelines(rank, ranks).ranks
			if len(own) == 0 || len(own) > 11 || slices.Contains(own, rank) {
				t.Errorf("rank %d of %d has the lifelines %v", rank, ranks, own)
			}
			for _, other := range own {
				if !slices.Contains(newLifelines(other, ranks).ranks, rank) {
					t.Errorf("of %d ranks, %d has the lifeline %d, but not the reverse", ranks, rank, other)
				}
			}
		}
	}
}

func TestAnIdleRankAsksOnce(t *testing.T) {
	l, sent := newLifelines(0, 4), 0
	for i, c := range []struct {
		idle bool
		want int
	}{{false, 0}, {true, 3}, {true, 3}, {false, 6}} {
		if l.announce(c.idle, func(int, uint64, int) { sent++ }); sent != c.want {
			t.Errorf("%d messages were sent after announcement %d, want %d", sent, i, c.want)
		}
	}
}

// queued returns rank 0 of 4, with a job of each given depth.
func queued(depths ...int) *lifelines {
	l := newLifelines(0, 4)
	for _, depth := range depths {
		l.add(&readyJob{depth: depth}, 0)
	}
	return l
}

func wantLent(t *testing.T, l *lifelines, now time.Duration, want map[int]int) {
	t.Helper()
	lent := map[int]int{}
	if l.lend(now, func(to int, jobs []*readyJob) { lent[to] = len(jobs) }); !maps.Equal(lent, want) {
		t.Errorf("the jobs lent by rank are %v, want %v", lent, want)
	}
}

func TestIdleRanksShareTheJobsNearestTheRoot(t *testing.T) {
	l := queued(1, 1, 1, 1, 1, 1, 2, 2, 2)
	l.recordRequest(1, 1, 1)
	l.recordRequest(3, 1, 1)
	wantLent(t, l, minLocalWait-1, nil)
	wantLent(t, l, minLocalWait, map[int]int{1: 2, 3: 2})
	wantLent(t, l, minLocalWait, nil) // each request is served once
}

func TestAnOvertakenRequestIsIgnored(t *testing.T) {
	l := queued(1)
	l.recordRequest(1, 2, 0)
	l.recordRequest(1, 1, 1)
	wantLent(t, l, minLocalWait, nil)
}

func TestOnlyJobsThatTheThiefCanTakeAreLent(t *testing.T) {
	l := queued()
	l.add(&readyJob{kind: 0}, 0)
	l.add(&readyJob{kind: 2}, 0)
	l.recordRequest(1, 1, 2)
	l.requests[1].refused = []int{0}
	wantLent(t, l, minLocalWait, nil)
	for range 6 {
		l.add(&readyJob{kind: 1, bytes: maxLentBytes / 2}, 0)
	}
	wantLent(t, l, minLocalWait, map[int]int{1: 2})
}
