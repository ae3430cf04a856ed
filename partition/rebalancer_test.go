package partition

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestOnlyALastingChangeThatRepaysAMoveCallsForOne(t *testing.T) {
	for name, test := range map[string]struct {
		windows [][]float64
		left    time.Duration
		want    []float64
	}{
		"one slow window":        {[][]float64{{1, 1}, {1, 2}}, time.Minute, nil},
		"two, of which the less": {[][]float64{{1, 3}, {1, 2}}, time.Minute, []float64{1, 2}},
		"a side that speeds up":  {[][]float64{{1, 0.5}, {1, 0.25}}, time.Minute, []float64{1, 0.5}},
		"a side that is idle":    {[][]float64{{2, 0}, {2, 0}}, time.Minute, []float64{2, 1}},
		"both sides alike":       {[][]float64{{2, 2}, {2, 2}}, time.Minute, nil},
		"a loop near its end":    {[][]float64{{1, 2}, {1, 2}}, 10 * time.Millisecond, nil},
	} {
		var r Rebalancer
		r.Observe(defaultWindow, test.windows[0], test.left)
		if got := r.Observe(defaultWindow, test.windows[1], test.left); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestWindowsFollowTheRoundsAndLengthenWhileSpeedsKeepChanging(t *testing.T) {
	var r Rebalancer
	watch := func(windows int) time.Duration {
		const round = 100 * time.Microsecond
		for range windows {
			r.Observe(time.Duration(r.Rounds())*round, []float64{1, 1}, time.Minute)
		}
		return time.Duration(r.Rounds()) * round
	}
	steady := watch(30)
	for range 4 {
		r.Moved(time.Millisecond)
	}
	changing := watch(6)
	if again := watch(60); steady < defaultWindow || steady > 3*defaultWindow || changing < 8*defaultWindow || again > 3*defaultWindow {
		t.Errorf("the windows took %v, %v and %v", steady, changing, again)
	}
}

func TestWeightsFollowLastingDifferencesAlone(t *testing.T) {
	w := NewRankWeights(2)
	window := func(speeds ...float64) {
		w.Observe(w.Weights, []float64{0.04 * w.Weights[0] / speeds[0], 0.04 * w.Weights[1] / speeds[1]})
	}
	w.Predict([]float64{0.001, 0.0011})
	for i := range 20 {
		window(1, 1+0.4*float64(i%2)-0.2)
	}
	if w.Moves != 0 {
		t.Errorf("noise moved the weights to %v", w.Weights)
	}
	for range 20 {
		window(1, 3)
	}
	if math.Abs(w.Weights[0]-0.25) > 0.01 || w.Moves > 2 {
		t.Errorf("speeds of 1 and 3 gave %v, after %d moves", w.Weights, w.Moves)
	}
	fresh := NewRankWeights(2)
	if fresh.Predict([]float64{3, 1}); fresh.Weights[1] != 0.75 {
		t.Errorf("times of 3 and 1 gave %v", fresh.Weights)
	}
}

func TestASideThatRanAheadIsAwaited(t *testing.T) {
	// Both sides are far faster than planned. The first ran two windows' launches within one.
	var r Rebalancer
	for _, ratios := range [][]float64{{0.001, 0.01}, {0, 0.01}} {
		if slowdowns := r.Observe(time.Second, ratios, time.Hour); slowdowns != nil {
			t.Fatalf("the cut moves for %v, which has the first side as planned", slowdowns)
		}
	}
	if slowdowns := r.Observe(time.Second, []float64{0.001, 0.01}, time.Hour); slowdowns == nil || slowdowns[0] != 0.001 || slowdowns[1] != 0.01 {
		t.Errorf("the slowdowns are %v", slowdowns)
	}
}
