package analyze

import (
	"slices"
	"testing"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/profile/platform"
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

// A call takes the CPU 1 ms and the card next to nothing, but any copy takes 20 ms.
func TestAPlainLoopLeavesTheCPUOnceItWouldRepayTheUpload(t *testing.T) {
	p, err := platform.Parse("p.yaml", []byte("cpu: {workers: 1}\ngpus: [{to_gpu: 10GB/s, to_host: 10GB/s, latency: 20ms}]\ncosts: {inc: {cpu: 1ns/item, gpu: 0.01ns/item}}"))
	if err != nil {
		t.Fatal(err)
	}
	m := &Machine{Machine: partition.Machine{Devices: p.Machine.Devices, Models: &platform.Models{Platform: p}, Cache: new(partition.Cache)}}
	m.SetPolicy(DefaultPolicy(1))
	for _, readEachRound := range []bool{false, true} {
		var d LoopDetector
		a := array.New[float32](1_000_000)
		step, first := call("inc", a), -1
		for round := 0; round < 100 && first < 0; round++ {
			r, err := m.Request(step)
			if err != nil {
				t.Fatal(err)
			}
			choice, err := d.Choose(r, r.TrivialChoice(), true, func(r Request, _ bool) (*Choice, error) { return r.Choose() })
			if err != nil {
				t.Fatal(err)
			}
			if partition.CPUShare(choice.Layout(0).Shares) < 1 {
				first = round
			}
			if readEachRound {
				d.Accessed(data.Use{View: data.ViewOf(a)})
			}
		}
		if d.Forget(); readEachRound != (first < 0) || first == 0 || first > 20 {
			t.Errorf("with a read in each round %v, the card is first used in round %d", readEachRound, first)
		}
	}
}
