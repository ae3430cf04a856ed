package sim

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestEventsComeByTimeAndThenInOrder(t *testing.T) {
	var q eventQueue
	r := rand.New(rand.NewPCG(1, 0))
	var want []event
	for i := range 200 {
		e := event{at: time.Duration(r.IntN(20)), number: uint64(i + 1)}
		q.add(e)
		want = append(want, e)
	}
	slices.SortStableFunc(want, func(a, b event) int { return int(a.at - b.at) })
	for _, w := range want {
		if got := q.next(); got != w {
			t.Fatalf("got %+v, want %+v", got, w)
		}
	}
}

func TestFlowsShareTheBusAndTheDisk(t *testing.T) {
	onBus := func(bandwidth float64, crossings int) flow {
		return flow{Link: Link{Bandwidth: bandwidth, BusCrossings: crossings}}
	}
	onDisk := func(bandwidth float64) flow { return flow{Link: Link{Bandwidth: bandwidth}, onDisk: true} }
	for name, c := range map[string]struct {
		flows []flow
		want  []float64
	}{
		"equal shares":   {[]flow{onBus(10, 1), onBus(10, 1), onBus(10, 1)}, []float64{4, 4, 4}},
		"one slow link":  {[]flow{onBus(20, 1), onBus(2, 1), onBus(20, 1)}, []float64{5, 2, 5}},
		"two crossings":  {[]flow{onBus(10, 2), onBus(10, 1)}, []float64{4, 4}},
		"a private link": {[]flow{onBus(50, 0), onBus(20, 1)}, []float64{50, 12}},
		"the disk":       {[]flow{onDisk(8), onDisk(4), onBus(20, 1)}, []float64{4, 2, 12}},
	} {
		s := &Simulation{machine: &Machine{Bus: 12}}
		for i := range c.flows {
			s.startFlow(&c.flows[i])
		}
		for i, f := range c.flows {
			if math.Abs(f.rate-c.want[i]) > 1e-9 {
				t.Errorf("%s: flow %d has the rate %v, want %v", name, i, f.rate, c.want[i])
			}
		}
	}
}
