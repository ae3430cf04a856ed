package analyze

import (
	"testing"
	"time"
)

func TestOnlyALastingChangeThatRepaysAMoveCallsForAPlan(t *testing.T) {
	for name, test := range map[string]struct {
		laps [][]float64
		left float64
		want bool
	}{
		"one slow lap":            {[][]float64{{1, 1}, {1, 2}}, 10, false},
		"two":                     {[][]float64{{1, 2}, {1, 2}}, 10, true},
		"both devices alike":      {[][]float64{{2, 2}, {2, 2}}, 10, false},
		"a loop that is near end": {[][]float64{{1, 2}, {1, 2}}, 0.01, false},
	} {
		var d Drift
		d.Observe(test.laps[0], test.left)
		if got := d.Observe(test.laps[1], test.left); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestLapsLengthenWhileSpeedsKeepChanging(t *testing.T) {
	var d Drift
	calm := d.Lap()
	for range 3 {
		d.Replanned(time.Millisecond)
	}
	restless := d.Lap()
	for range 30 {
		d.Observe([]float64{1, 1}, 1)
	}
	if restless != 8*calm || d.Lap() != calm {
		t.Errorf("%v, %v, %v", calm, restless, d.Lap())
	}
}
