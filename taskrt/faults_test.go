package taskrt_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cpu"
	"github.com/tandemrt/tandem/devices/devicetest"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

var (
	errRefused = errors.New("injected")
	errMidway  = fmt.Errorf("injected: %w", devices.ErrFailed)
	errLost    = fmt.Errorf("injected: %w", devices.ErrLost)
)

// trap makes the next call of one kind fail.
type trap struct {
	op  devicetest.Op
	err atomic.Pointer[error]
}

func (t *trap) set(err error) { t.err.Store(&err) }

func (t *trap) fail(op devicetest.Op, _ int) error {
	if op == t.op {
		if err := t.err.Swap(nil); err != nil {
			return *err
		}
	}
	return nil
}

func TestAFailedLaunchRunsAgainOnlyOnTheOldElements(t *testing.T) {
	keep, paged := []tandem.Option{tandem.KeepHostCopies()}, []tandem.Option{tandem.HostMemory(1 << 20), tandem.Spill(t.TempDir())}
	for name, c := range map[string]struct {
		op      devicetest.Op
		err     error
		before  int // launches that leave the only copy on the device
		options []tandem.Option
		want    string
	}{
		"never started":            {devicetest.Run, errRefused, 1, nil, ""},
		"the host has a copy":      {devicetest.Run, errMidway, 0, nil, ""},
		"lost, the host has one":   {devicetest.Run, errLost, 0, nil, ""},
		"lost, and paged":          {devicetest.Run, errLost, 0, paged, ""},
		"may have written":         {devicetest.Run, errMidway, 1, nil, "it may have written the int32[100] array a"},
		"kept":                     {devicetest.Run, errLost, 1, keep, ""},
		"kept, lost on the way":    {devicetest.CopyOut, errLost, 1, keep, ""},
		"kept, lost on way, paged": {devicetest.CopyOut, errLost, 1, append(paged, keep...), ""},
	} {
		t.Run(name, func(t *testing.T) {
			trap := &trap{op: c.op}
			ctx, a := t.Context(), array.New[int32](100).Named("a")
			rt := Open(t, append(c.options[:len(c.options):len(c.options)], tandem.Use(FakeGPU(t, devicetest.Config{MemoryBytes: 4096, Fail: trap.fail})))...)
			Must(t, rt.Run(ctx, tandem.Seq(k.Count(a).On("cpu"), tandem.Repeat(c.before, k.AddInto(a, a))).Split(1)))
			trap.set(c.err)
			err := rt.Run(ctx, k.AddInto(a, a).Split(1))
			if c.want != "" {
				WantError(t, err, "kernel addInto on test:0", "injected", c.want, "--keep-host-copies")
				return
			}
			Must(t, err)
			if WantPowerOfFour(t, a, c.before+1); !HasNote(rt.Notes(), "injected") {
				t.Errorf("the notes are %q", rt.Notes())
			}
		})
	}
}

func TestALostDeviceTakesOnlyItsSoleCopies(t *testing.T) {
	trap := &trap{op: devicetest.CopyOut}
	doomed, other := FakeGPU(t, devicetest.Config{MemoryBytes: 4096, Fail: trap.fail}), FakeGPU(t, devicetest.Config{ID: "test:1", MemoryBytes: 4096})
	ctx, rt := t.Context(), Open(t, tandem.Use(doomed, other))
	sole, shared, next := array.New[int32](10).Named("sole"), array.New[int32](10), array.New[int32](10)
	Must(t, rt.Run(ctx, tandem.Seq(tandem.Seq(k.Count(sole), k.Count(shared)).On("test:0"), tandem.Prefetch("test:1", shared))))
	trap.set(errLost)
	_, err := sole.Read(ctx)
	if WantError(t, err, "array sole", "the only copy was lost with test:0", "injected"); !errors.Is(err, devices.ErrLost) || !HasNote(rt.Notes(), "test:0 is lost") {
		t.Errorf("got %v, and the notes %q", err, rt.Notes())
	}

	calls := doomed.Stats().Calls
	WantError(t, rt.Run(ctx, k.AddInto(next, sole).Split(0, 1)), "array sole")
	WantError(t, rt.Run(ctx, k.Count(next).On("test:0")), "test:0 is out of use")
	Must(t, rt.Run(ctx, tandem.Seq(k.Count(sole), k.AddInto(shared, sole)).Split(0.5, 0.5)))
	Must(t, rt.Run(ctx, tandem.Repeat(2, k.Count(next), Raise.Call(RaiseArgs{Dst: tandem.Write(next.Reshape(2, 5)), By: 0})).Strategy(tandem.OnlyGPU)))
	if WantPowerOfFour(t, shared, 1); doomed.Stats().Calls != calls {
		t.Errorf("the lost device got %d more calls", doomed.Stats().Calls-calls)
	}
}

func TestWorkThatTheCPUCannotDoGoesToAnotherAccelerator(t *testing.T) {
	var tried atomic.Int32
	onGPU := tandem.NewCodelet[tandem.Out[int32]]("onGPU", nil).WithDevice("own", func(d devices.Device) bool { return d.Info().ID != "cpu" },
		func(ctx context.Context, _ devices.Device, out tandem.Out[int32]) error {
			if tried.Add(1) != 2 {
				return errMidway
			}
			return tandem.RunKernels(ctx, k.Count(out.Array()))
		})
	rt, a := Open(t, FakeGPUs(t, 2)), array.New[int32](10)
	Must(t, rt.Run(t.Context(), onGPU.Call(tandem.Overwrite(a))))
	WantElements(t, a, UpTo(10))
	if WantError(t, rt.Run(t.Context(), onGPU.Call(tandem.Overwrite(a))), "injected"); tried.Load() != 4 {
		t.Errorf("each device should have had one try at each task, but there were %d", tried.Load())
	}
}

// inPlace is an accelerator in the host's memory, whose launches fail when they have run.
type inPlace struct{ devices.Device }

func (d inPlace) Info() devices.Info {
	info := d.Device.Info()
	info.ID = "shared:0"
	return info
}

func (d inPlace) Build(p *devices.Program) (devices.Kernel, error) {
	kernel, err := d.Device.Build(p)
	return failingLate{kernel}, err
}

type failingLate struct{ devices.Kernel }

func (k failingLate) Run(l *devices.Launch) (time.Duration, error) {
	took, err := k.Kernel.Run(l)
	return took, errors.Join(err, errRefused)
}

func TestADeviceInTheHostsMemoryFails(t *testing.T) {
	shared := func() tandem.Option { return tandem.Use(inPlace{cpu.Open(cpu.Config{PreferLoop: true})}) }
	a, b := array.From(UpTo(10)).Named("a"), array.New[int32](10)
	rt := Open(t, shared())
	Must(t, rt.Run(t.Context(), k.Count(b).Split(1)))
	WantError(t, rt.Run(t.Context(), k.AddInto(a, a).Split(1)), "may have written the int32[10] array a")
	Must(t, b.Detach(t.Context()))
	Must(t, Open(t, shared(), tandem.KeepHostCopies()).Run(t.Context(), k.AddInto(b, b).Split(1)))
	WantPowerOfFour(t, b, 1)
}
