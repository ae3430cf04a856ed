package analyze_test

import (
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

func heatLoop(rounds int) tandem.Step {
	u, v := array.New[float32](4096, 256), array.New[float32](4096, 256)
	return tandem.Repeat(rounds/2, k.Heat(v, u), k.Heat(u, v))
}

// The two sides are equally fast, so one that takes f times as long leaves 1 + 1/f of their 2.
func TestASimulatedLoopMovesItsCutAsFarAsASlowdownAsks(t *testing.T) {
	p := Pair(t, "to_gpu: 10GB/s, to_host: 10GB/s", "heat: {cpu: 1ns/item, gpu: 1ns/item}")
	steady := Simulate(t, p, heatLoop(1000))
	if steady.Plan.Strategy != tandem.SPSingle || len(steady.Notes) > 0 {
		t.Fatalf("with no slowdown: %v, %q", steady, steady.Notes)
	}
	for _, device := range []string{"cpu", "gpu:0"} {
		for _, factor := range []float64{0.5, 1.5, 4, 20} {
			r := Simulate(t, p, heatLoop(1000), tandem.Slowdown(device, factor))
			// The rounds before the move take as long as the slower side.
			got, ideal := r.Time.Seconds()/steady.Time.Seconds(), 2/(1+1/factor)
			if got < 0.98*ideal || got > 1.03*ideal+0.01*factor || !HasNote(r.Notes, "the cut moved") || r.Devices[0].Items+r.Devices[1].Items != 1000<<20 {
				t.Errorf("%s slowed by %v: %.3f times as long, and ideally %.3f; %q", device, factor, got, ideal, r.Notes)
			}
		}
	}
}

func TestACutStaysWhereAMoveCannotPay(t *testing.T) {
	p := Pair(t, "to_gpu: 10GB/s, to_host: 10GB/s", "heat: {cpu: 1ns/item, gpu: 1ns/item}")
	for name, r := range map[string]*tandem.Result{
		"noise":           Simulate(t, p, heatLoop(1000), tandem.Noise(0.05)),
		"both sides slow": Simulate(t, p, heatLoop(1000), tandem.Slowdown("cpu", 3), tandem.Slowdown("gpu:0", 3)),
		"a short loop":    Simulate(t, p, heatLoop(16), tandem.Slowdown("cpu", 2)),
		"the user's":      Simulate(t, p, heatLoop(1000).Split(0.5), tandem.Slowdown("cpu", 4)),
	} {
		if len(r.Notes) > 0 {
			t.Errorf("%s: %q", name, r.Notes)
		}
	}
}

func TestSimulatedRanksAreCutByTheirSpeeds(t *testing.T) {
	p := PlatformOf(t, "cpu: {workers: 2}\nnodes: 4\nnetwork: {bandwidth: 10GB/s, latency: 2us}\ncosts: {heat: {cpu: 8ns/item}, copy: {cpu: 8ns/item}}")
	a, b := array.New[float32](1<<20), array.New[float32](1<<20)
	for name, c := range map[string]struct {
		step  tandem.Step
		moves bool
	}{
		"a kernel, which is timed first": {heatLoop(1000), false},
		"a copy, which is not":           {tandem.Repeat(500, tandem.Copy(a, b), tandem.Copy(b, a)), true},
	} {
		steady, r := Simulate(t, p, c.step), Simulate(t, p, c.step, tandem.Slowdown("node2", 3))
		const ideal = 4 / (3 + 1.0/3)
		if got := r.Time.Seconds() / steady.Time.Seconds(); got < 0.98*ideal || got > 1.05*ideal || HasNote(r.Notes, "moved") != c.moves || len(steady.Notes) > 0 {
			t.Errorf("%s: %.3f times as long; %q, and with no slowdown %q", name, got, r.Notes, steady.Notes)
		}
	}
	_, err := p.Simulate(t.Context(), heatLoop(2), tandem.Slowdown("node4", 2))
	WantError(t, err, "no rank 4")
}

func TestEachSimulatedRankMovesItsOwnCutToo(t *testing.T) {
	p := Pair(t, "to_gpu: 10GB/s, to_host: 10GB/s", "heat: {cpu: 4ns/item, gpu: 4ns/item}")
	steady, r := Simulate(t, p, heatLoop(1000), tandem.Nodes(2)), Simulate(t, p, heatLoop(1000), tandem.Nodes(2), tandem.Slowdown("cpu", 4))
	if got := r.Time.Seconds() / steady.Time.Seconds(); got > 1.8 || !HasNote(r.Notes, "the devices' speeds changed") {
		t.Errorf("%.3f times as long; %q", got, r.Notes)
	}
}

func TestAPlanSaysWhatItLeavesOutAndWhatItCannotSplit(t *testing.T) {
	p := PlatformOf(t, "cpu: {workers: 2, rate: 1Gop/s}")
	for limit, want := range map[int64]bool{4 << 20: true, 16 << 20: false} {
		plan, err := p.Plan(t.Context(), tandem.Seq(heatLoop(2), k.LastWins(array.New[int32](100))), tandem.HostMemory(limit))
		if Must(t, err); HasNote(plan.Notes, "disk") != want || len(plan.Unsplit) != 1 || plan.Unsplit[0] != "lastWins" {
			t.Errorf("under %d bytes: %q, and %q unsplit", limit, plan.Notes, plan.Unsplit)
		}
	}
}
