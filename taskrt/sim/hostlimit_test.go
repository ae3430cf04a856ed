package sim_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
	"github.com/tandemrt/tandem/sched"
)

const oneWorker = "cpu: {workers: 1}\noverhead: {task: 0, wake: 0}\n"

// passes updates 40 tiles of a megabyte, one after another, several times over.
func passes(n int) tandem.Step {
	tiles := array.New[byte](40 * Million).Tiled(Million)
	return tandem.For(0, n, func(int) tandem.Step {
		return tandem.Seq(tandem.For(0, 40, func(i int) tandem.Step { return WriteSketch("f", tiles.Tile(i)) }), tandem.Host(Nothing))
	})
}

func TestPagingTakesTheDisksTime(t *testing.T) {
	p := PlatformOf(t, oneWorker+"costs: {f: {cpu: 1ms}}\ndisk: {read: 2MB/s, write: 1MB/s, latency: 0}")
	path := filepath.Join(t.TempDir(), "p.yaml")
	Must(t, p.Save(path))
	p, err := tandem.LoadPlatform(path)
	Must(t, err)

	r := Simulate(t, p, passes(3), tandem.HostMemory(10*Million))
	read, written := float64(r.Host.BytesRead)/Million, float64(r.Host.BytesWritten)/Million
	if read < 100 || read > 120 || written < 90 || written > 120 || r.Host.Peak < 9*Million || r.Host.Peak > 10*Million {
		t.Errorf("three passes over 40 MB gave %+v", r.Host)
	}
	if disk := read/2 + written; r.Time.Seconds() < 0.97*disk || r.Time.Seconds() > 1.01*disk {
		t.Errorf("it took %v, and the disk needs %v s", r.Time, disk)
	}

	fits, unlimited := Simulate(t, p, passes(3), tandem.HostMemory(40*Million)), Simulate(t, p, passes(3))
	if fits.Time != unlimited.Time || fits.Host.BytesRead+fits.Host.BytesWritten != 0 || fits.Host.Peak != 40*Million || unlimited.Host != nil {
		t.Errorf("arrays that fit took %v with %+v, and without a limit %v with %+v", fits.Time, fits.Host, unlimited.Time, unlimited.Host)
	}
}

func TestReadAheadHidesAFastDisk(t *testing.T) {
	p := PlatformOf(t, oneWorker+"costs: {f: {cpu: 1s}}\ndisk: {read: 4MB/s, write: 4MB/s}")
	if r := Simulate(t, p, passes(1), tandem.HostMemory(10*Million)); r.Time.Seconds() > 41 || r.Host.BytesRead != 40*Million {
		t.Errorf("40 s of work took %v, with %+v", r.Time, r.Host)
	}
}

func TestASimulationPagesWhatALiveRunDoes(t *testing.T) {
	const n, limit = 1 << 20, 1 << 20
	for name, on := range map[string]tandem.Strategy{"host": tandem.OnlyCPU, "accelerator": tandem.OnlyGPU} {
		t.Run(name, func(t *testing.T) {
			options := []tandem.Option{tandem.CPUs(1), tandem.HostMemory(limit), tandem.DeviceMemory(limit)}
			a, b := array.New[int32](n), array.New[int32](n)
			step := tandem.Repeat(3, k.AddInto(a, b), tandem.Host(Nothing)).Strategy(on)
			simulated := Simulate(t, Pair(t, SlowLink, "addInto: {cpu: 1ns/item, gpu: 1ns/item}"), step, options...).Host

			rt := Open(t, append(options, tandem.Spill(t.TempDir()), FakeGPUs(t, 1))...)
			Must(t, rt.Run(t.Context(), tandem.Seq(k.Count(a), k.Count(b)).Strategy(tandem.OnlyCPU)))
			live := Measure(t, rt, step).Host
			// The two start with different blocks in memory, and a live run's order varies.
			if max(live.BytesRead-simulated.BytesRead, simulated.BytesRead-live.BytesRead) > live.BytesRead/2 ||
				max(live.BytesWritten-simulated.BytesWritten, simulated.BytesWritten-live.BytesWritten) > live.BytesWritten/2 || simulated.Peak > limit {
				t.Errorf("live %+v, simulated %+v", live, simulated)
			}
		})
	}
}

func TestATaskThatExceedsTheHostsLimitIsRefusedAsInALiveRun(t *testing.T) {
	step := Add.Call(AddArgs{Sum: tandem.Write(array.New[int32](1000)), X: tandem.Read(array.New[int32](2000))})
	_, simulated := PlatformOf(t, oneWorker+"costs: {add: {cpu: 1ms}}").Simulate(t.Context(), step, tandem.HostMemory(10000))
	live := Open(t, tandem.HostMemory(10000), tandem.Spill(t.TempDir())).Run(t.Context(), step)
	for _, err := range []error{simulated, live} {
		if WantError(t, err, "add on cpu", "12000 bytes are needed at once", "the limit is 10000"); !errors.Is(err, tandem.ErrInvalid) {
			t.Errorf("%v is not ErrInvalid", err)
		}
	}
}

func TestHostCopiesAreSimulatedAndPlanned(t *testing.T) {
	p := Pair(t, SlowLink, "addInto: {cpu: 50ms, gpu: 1ms}")
	a, b := array.New[int32](Million), array.New[int32](Million)
	loop := tandem.Repeat(20, k.AddInto(a, b))
	step := loop.Strategy(tandem.OnlyGPU)
	plain, kept := Simulate(t, p, step), Simulate(t, p, step, tandem.KeepHostCopies())
	live := Measure(t, Open(t, FakeGPUs(t, 1), tandem.KeepHostCopies()), step)
	if out := kept.Devices[1].BytesOut; out != 20*4*Million || out != live.Devices[1].BytesOut {
		t.Errorf("%d bytes left the simulated device, and %d the live one", out, live.Devices[1].BytesOut)
	}
	// Each copy takes 0.1 s.
	if plain.Time.Seconds() > 0.4 || kept.Time.Seconds() < 2 || kept.Plan.Predicted.Seconds() < 2 {
		t.Errorf("it takes %v, and with host copies %v, of which %v were predicted", plain.Time, kept.Time, kept.Plan.Predicted)
	}
	if r := Simulate(t, p, loop, tandem.KeepHostCopies()); r.Time.Seconds() > 1.01 {
		t.Errorf("the plan %s takes %v, and the CPU alone 1 s", r.Plan.Strategy, r.Time)
	}
}

func TestEveryPolicyEndsWithinTheHostsLimit(t *testing.T) {
	const tile = 4 * 960 * 960
	for _, policy := range sched.Names() {
		for _, more := range []tandem.Option{tandem.Seed(1), tandem.KeepHostCopies(), tandem.Nodes(2)} {
			for _, tiles := range []int64{4, 20} {
				r := Simulate(t, Mirage(t), CholeskySketch(8).Strategy(tandem.DPPerf), more,
					tandem.Scheduler(policy), tandem.HostMemory(tiles*tile), tandem.DeviceMemory(5*tile))
				if r.Host.Peak > tiles*tile || r.Host.BytesRead == 0 || r.Time < r.Bounds.Mixed {
					t.Errorf("%s took %v of at least %v, with %+v", policy, r.Time, r.Bounds.Mixed, r.Host)
				}
			}
		}
	}
}

func TestRanksUnderALimitSendInPartsAndDropWithoutWriting(t *testing.T) {
	a := array.New[byte](4 * Million)
	step := tandem.Seq(tandem.Distribute(a, tandem.Block()), tandem.Broadcast(a), tandem.Drop(a))
	p := PlatformOf(t, oneWorker+"nodes: 2")
	r := Simulate(t, p, step, tandem.HostMemory(Million))
	if r.Ranks[0].BytesSent != 2*Million || r.Host.Peak > Million || r.Host.BytesWritten > 2*Million {
		t.Errorf("rank 0 sent %d bytes, with %+v", r.Ranks[0].BytesSent, r.Host)
	}
}
