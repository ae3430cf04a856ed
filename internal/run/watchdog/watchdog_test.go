package watchdog_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/internal/run/watchdog"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

func TestWaitTellsABusyDeviceFromAHungOne(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, c := range map[string]struct {
		ctx   context.Context
		limit time.Duration
		hung  bool
	}{
		"a long launch":      {t.Context(), watchdog.NoLimit, false},
		"a cancelled launch": {cancelled, watchdog.NoLimit, true},
		"an overdue launch":  {t.Context(), time.Minute, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d, result := watchdog.New(devicetest.New(devicetest.Config{})), make(chan error, 1)
				endLaunch, endCopy := d.Begin(c.ctx, "step", c.limit), d.Begin(t.Context(), "a copy behind it", watchdog.MinLimit)
				time.AfterFunc(time.Hour, endLaunch)
				time.AfterFunc(time.Hour+time.Second, func() { endCopy(); result <- nil })
				if err := watchdog.Wait(result, []*watchdog.Device{d}); errors.Is(err, watchdog.ErrHung) != c.hung {
					t.Errorf("got %v", err)
				}
			})
		})
	}
}

// hanging returns a runtime whose device, once armed, cancels ctx and blocks in calls of one kind.
func hanging(t *testing.T, op devicetest.Op, armed *atomic.Bool) (rt *tandem.Runtime, ctx context.Context, release func()) {
	ctx, cancel := context.WithCancel(t.Context())
	released := make(chan struct{})
	rt, err := tandem.Open(tandem.Home(""), tandem.Compiler("none"), tandem.Use(devicetest.New(devicetest.Config{Fail: func(o devicetest.Op, _ int) error {
		if o == op && armed.Load() {
			cancel()
			<-released
		}
		return nil
	}})))
	Must(t, err)
	return rt, ctx, func() { close(released) }
}

func TestADeviceThatHangsWhileProfilingHoldsUpNobody(t *testing.T) {
	for _, op := range []devicetest.Op{devicetest.Build, devicetest.Alloc, devicetest.CopyIn, devicetest.Run} {
		var armed atomic.Bool
		armed.Store(true)
		rt, ctx, release := hanging(t, op, &armed)
		a := array.New[int32](1 << 16)
		if _, err := rt.Measure(ctx, k.Count(a)); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", op, err)
		}
		Must(t, rt.Close())
		WantElements(t, a, make([]int32, 1<<16))
		release()
	}
}

func TestACodeletDoesNotWaitForAHungBuild(t *testing.T) {
	var armed atomic.Bool
	armed.Store(true)
	rt, ctx, release := hanging(t, devicetest.Build, &armed)
	defer release()
	count := tandem.NewCodelet("count", func(context.Context, InOut) error { return nil }).WithKernels("kernels", func(a InOut) tandem.Step { return k.Count(a.Array()) })
	WantError(t, rt.Run(ctx, count.Call(tandem.Write(array.New[int32](8)))), "canceled")
	Must(t, rt.Close())
}

func TestCloseReturnsThoughALaunchHangs(t *testing.T) {
	var armed atomic.Bool
	rt, ctx, release := hanging(t, devicetest.Run, &armed)
	a, other := array.New[int32](8), array.New[int32](8)
	Must(t, rt.Run(ctx, tandem.Seq(k.Count(other), k.Count(a).On("test:0"))))
	armed.Store(true)
	WantError(t, rt.Run(ctx, k.Count(a).On("test:0")), "canceled")
	WantError(t, rt.Close(), "test:0 does not respond: count has not ended")
	WantElements(t, other, UpTo(8))
	release()
	WantElements(t, a, UpTo(8))
}
