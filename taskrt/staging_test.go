package taskrt_test

import (
	"errors"
	"testing"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

func TestOnlyMissingElementsAreCopied(t *testing.T) {
	h, x := newHarness(t, 0), newVector("x", 100)
	h.run(core, x.write(0, 100))
	h.run(gpu1, x.read(0, 100), "host>gpu1 x[0:100]")
	h.run(gpu1, x.read(20, 40))
	h.run(core, x.read(0, 100))
	h.run(core, x.write(10, 20))
	h.run(gpu1, x.write(0, 50), "host>gpu1 x[10:20]")
	h.run(core, x.read(40, 100), "gpu1>host x[40:50]")
	h.run(core, x.overwrite(0, 40))
	h.run(gpu2, x.overwrite(0, 10))
	h.run(core, x.read(0, 100), "gpu2>host x[0:10]")
}

func TestCopiesBetweenAccelerators(t *testing.T) {
	x := newVector("x", 8)
	h := newHarness(t, 0)
	h.run(gpu1, x.overwrite(0, 8))
	h.run(gpu2, x.read(0, 8), "gpu1>host x[0:8]", "host>gpu2 x[0:8]")
	h.run(core, x.read(0, 8))

	h = newHarness(t, 0, func(h *harness, _ *taskrt.Config) { h.peers = true })
	h.run(gpu1, x.overwrite(0, 8))
	h.run(gpu2, x.read(0, 8), "gpu1>gpu2 x[0:8]")
}

func TestASplitStencilExchangesOnlyItsHalos(t *testing.T) {
	h, x, y := newHarness(t, 0), newVector("x", 100), newVector("y", 100)
	for round := range 6 {
		h.submit("left", core, y.overwrite(0, 50), x.read(0, 51))
		h.submit("right", gpu1, y.overwrite(50, 100), x.read(49, 100))
		if round < 3 { // until the device's buffers have room for the halos
			h.waves()
			h.copies = nil
		} else {
			name := x.whole.Datum.Name()
			h.wantCopies("gpu1>host "+name+"[50:51]", "host>gpu1 "+name+"[49:50]")
		}
		x, y = y, x
	}
}

func TestAReductionSendsOnlyItsPrivateCopy(t *testing.T) {
	h, x := newHarness(t, 0), newVector("x", 100)
	for range 3 {
		h.submit("add", gpu1, x.reduce(byteSum, 10, 14))
		h.finish("add", nil)
	}
	h.wantCopies("host>gpu1 x[0:4]", "gpu1>host x[0:4]")
}

func TestTheLeastRecentlyUsedBlockIsEvicted(t *testing.T) {
	h, x := newHarness(t, 30), newVector("x", 50)
	h.run(gpu1, x.read(0, 10), "host>gpu1 x[0:10]")
	h.run(gpu1, x.write(10, 20), "host>gpu1 x[10:20]")
	h.run(gpu1, x.read(20, 30), "host>gpu1 x[20:30]")
	h.run(gpu1, x.read(0, 10))
	// A block with the only copy is written back first, and any other is dropped.
	h.run(gpu1, x.read(30, 40), "gpu1>host x[10:20]", "host>gpu1 x[30:40]")
	h.run(gpu1, x.read(40, 50), "host>gpu1 x[40:50]")
	h.run(gpu1, x.read(0, 10))
	h.run(gpu1, x.read(20, 30), "host>gpu1 x[20:30]")
}

func TestEvictionSparesWhatTheTaskItselfNeeds(t *testing.T) {
	h, x := newHarness(t, 20), newVector("x", 30)
	h.run(gpu1, x.read(0, 10), "host>gpu1 x[0:10]")
	h.run(gpu1, x.read(10, 20), "host>gpu1 x[10:20]")
	h.submit("both", gpu1, x.read(0, 10), x.read(20, 30))
	h.wantCopies("host>gpu1 x[20:30]")
}

func TestATaskWaitsForRoomOrFailsIfThereCanBeNone(t *testing.T) {
	h, x := newHarness(t, 30), newVector("x", 40)
	h.submit("a", gpu1, x.read(0, 20))
	h.submit("b", gpu1, x.read(20, 40))
	if got := h.waves(); got != "a | b" {
		t.Errorf("the tasks ran as %q", got)
	}
	h.submit("large", gpu1, x.read(0, 40))
	if ran := h.waves(); ran != "" || !errors.Is(h.stepper.Err(), devices.ErrOutOfMemory) {
		t.Errorf("%q ran, in a memory that is too small", ran)
	}
}

func TestADriverThatRunsOutOfMemoryCausesEvictions(t *testing.T) {
	h, x := newHarness(t, 0), newVector("x", 20)
	h.run(gpu1, x.overwrite(0, 10))
	h.allocate = func() error {
		if len(h.copies) == 0 {
			return devices.ErrOutOfMemory
		}
		return nil
	}
	h.run(gpu1, x.read(10, 20), "gpu1>host x[0:10]", "host>gpu1 x[10:20]")
	h.allocate = func() error { return devices.ErrOutOfMemory }
	if h.run(gpu1, newVector("y", 10).read(0, 10)); !errors.Is(h.stepper.Err(), devices.ErrOutOfMemory) {
		t.Error("a task got buffers that the driver refused")
	}
}

func TestAPrefetchEvictsNothingThatAQueuedTaskWants(t *testing.T) {
	x := newVector("x", 30)
	h := newHarness(t, 20, func(_ *harness, c *taskrt.Config) { c.Policies[0], _ = sched.Parse("eager") })
	for i := range 3 {
		h.submit("task", gpu1, x.read(10*i, 10*i+10))
	}
	if len(h.copies) != 2 {
		t.Errorf("the prefetches are %q", h.copies)
	}
	h.wantCopies("host>gpu1 x[0:10]", "host>gpu1 x[10:20]", "host>gpu1 x[20:30]")
}

func TestKeepHostCopiesWritesThroughOnlyWhatWasWritten(t *testing.T) {
	h, x, y := newHarness(t, 0, func(_ *harness, c *taskrt.Config) { c.KeepHostCopies = true }), newVector("x", 8), newVector("y", 8)
	h.submit("task", gpu1, x.overwrite(2, 6), y.read(0, 8), y.use(data.Scratch, 0, 8))
	h.wantCopies("host>gpu1 y[0:8]", "gpu1>host x[2:6]")
	h.run(gpu1, x.write(2, 6), "gpu1>host x[2:6]")
	h.run(core, x.read(0, 8))
}

func TestAHostUnderALimitPages(t *testing.T) {
	h, x := newHarness(t, 0, func(_ *harness, c *taskrt.Config) { c.Host.Limit = 40 }), newVector("x", 100)
	h.run(core, x.write(0, 10), "disk>host x[0:10]")
	h.run(core, x.overwrite(10, 20))
	h.run(core, x.read(20, 30), "disk>host x[20:30]")
	h.run(core, x.read(30, 40), "host>disk x[0:10]", "disk>host x[30:40]")
	h.run(core, x.read(20, 30))
	h.run(gpu1, x.read(0, 20), "disk>gpu1 x[0:10]", "host>gpu1 x[10:20]")
	if h.run(core, x.read(50, 100)); !errors.Is(h.stepper.Err(), data.ErrOverLimit) {
		t.Error("a task exceeded the limit")
	}
}
