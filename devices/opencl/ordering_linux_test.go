package opencl_test

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/opencl"
	"github.com/tandemrt/tandem/internal/testenv"
)

// Each call has one command, which is in flight from its enqueueing until its event is released.
func TestAnUnknownDriverNeverHasABufferInTwoQueues(t *testing.T) {
	if !testenv.Subprocess(t) {
		return
	}
	id := testenv.OpenCLCPU(t)
	opencl.PoseAsUnknownDriver()
	var watching atomic.Bool
	var inFlight, commands, overlaps atomic.Int32
	opencl.Intercept(func(name string, _ []uintptr, driver func() uintptr) uintptr {
		switch {
		case !watching.Load():
		case name == "clEnqueueWriteBuffer", name == "clEnqueueNDRangeKernel":
			if commands.Add(1); inFlight.Add(1) > 1 {
				overlaps.Add(1)
			}
			runtime.Gosched()
		case name == "clReleaseEvent":
			inFlight.Add(-1)
		}
		return driver()
	})
	d := open(t, id, opencl.Config{})
	const n, rounds = 64, 100
	buffer, err := d.Alloc(4 * n)
	must(t, err)
	k, err := d.Build(increment)
	must(t, err)
	memory := devices.Memory{Buffer: buffer}
	launch := func() error { _, err := k.Run(over(n/2, memory)); return err }
	upload := func() error {
		c := oneRun(memory, hostOf(make([]int32, n/2)), 4*n/2)
		c.Dst.Offset = 4 * n / 2
		return d.Copy(c)
	}
	must(t, launch())

	watching.Store(true)
	var both sync.WaitGroup
	for _, call := range []func() error{launch, upload} {
		both.Go(func() {
			for range rounds {
				if err := call(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	both.Wait()
	if watching.Store(false); commands.Load() != 2*rounds || overlaps.Load() > 0 {
		t.Errorf("%d of %d commands began while another had the buffer", overlaps.Load(), commands.Load())
	}
}
