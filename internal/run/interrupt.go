package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cpu"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/run/watchdog"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/sched"
)

// This file ends the waits for devices when a context is done, or when Close finds one hung.

// interruption is the state that those waits share.
type interruption struct {
	accelerators []*watchdog.Device
	built        sync.Map // of the buildKeys that need no more waiting
	// lastDone is the Done channel of the latest context that needed a kernel.
	lastDone atomic.Value
	// abandoned counts the calls that go on though their callers have left.
	abandoned atomic.Int32
}

// watch returns an accelerator as the engine is to call it.
func (in *interruption) watch(d devices.Device) devices.Device {
	in.accelerators = append(in.accelerators, watchdog.New(d))
	return in.accelerators[len(in.accelerators)-1]
}

// await returns f's error, or that of ctx if it is done first. f then goes on in the background.
func (in *interruption) await(ctx context.Context, what string, f func() error) error {
	if ctx.Done() == nil {
		return f()
	}
	if ctx.Err() == nil {
		result := make(chan error, 1)
		go func() { result <- f() }()
		select {
		case err := <-result:
			return err
		case <-ctx.Done():
		}
		in.abandoned.Add(1)
		go func() {
			<-result
			in.abandoned.Add(-1)
		}()
	}
	return fmt.Errorf("stopped while %s: %w", what, ctx.Err())
}

// wasCancelled reports whether the latest caller no longer wants what is being built or timed.
func (in *interruption) wasCancelled() bool {
	done, _ := in.lastDone.Load().(<-chan struct{})
	select {
	case <-done:
		return true
	default:
		return in.abandoned.Load() > 0
	}
}

// awaitBuild returns when kernel will not block. Its error is only that of ctx.
func (rt *Runtime) awaitBuild(ctx context.Context, b *program.Bound, device int) error {
	in, key := &rt.interruption, kernelKey{b.Program, device}
	in.lastDone.Store(ctx.Done())
	if _, built := in.built.Load(key); built || b.Program == nil {
		return nil
	}
	return in.await(ctx, "compiling "+b.Kernel.Name, func() error {
		if _, err := rt.kernel(b, device); err == nil { // whoever needs the build gets its error
			in.built.Store(key, true)
		}
		return nil
	})
}

// awaitBuilds is awaitBuild for the devices that a call is pinned to, or else for the CPU.
func (rt *Runtime) awaitBuilds(ctx context.Context, b *program.Bound, s program.Settings) error {
	for d, info := range rt.machine.Devices {
		wanted := d == sched.CPU
		if s.Pinned() {
			wanted = s.On() == info.ID || slices.ContainsFunc(s.Parts, func(p program.Part) bool { return p.Device == info.ID })
		}
		if wanted && !b.Over.Empty() {
			if err := rt.awaitBuild(ctx, b, d); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitCodelet returns when a codelet's kernels are built and its links are timed. Its error is only that of ctx.
func (rt *Runtime) awaitCodelet(ctx context.Context, t *Task) error {
	if _, v := t.codelet.known(rt); v != nil || ctx.Err() != nil { // the engine withdraws a cancelled task
		return nil //nolint:nilerr // as above
	}
	return rt.awaitTiming(ctx, func() error {
		_, _ = t.codelet.on(rt, t.args) // whoever needs the variant gets its error
		return nil
	})
}

// awaitOutline is awaitBuilds and awaitCodelet for the items of a program.
func (rt *Runtime) awaitOutline(ctx context.Context, o *program.Outline) error {
	for _, item := range o.Items {
		var err error
		if c, ok := item.Node.(*program.Call); ok && !c.Over.Empty() {
			err = rt.awaitBuilds(ctx, c.Bind(rt.machine.Serial), item.Settings)
		} else if t, ok := item.Node.(*Task); ok {
			err = rt.awaitCodelet(ctx, t)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitTiming is await for a measurement. One inside a task or a host access stays on its
// goroutine, by which the engine detects deadlocks.
func (rt *Runtime) awaitTiming(ctx context.Context, measure func() error) error {
	if rt.engine.CanClose() != nil {
		return measure()
	}
	return rt.interruption.await(ctx, "profiling", measure)
}

// run makes a launch of so much work. On the CPU, ctx stops it.
func (rt *Runtime) run(ctx context.Context, device int, built *profile.Kernel, b *program.Bound, l *devices.Launch, work float64) (time.Duration, error) {
	seconds := b.MaxSeconds(work)
	if device != sched.CPU {
		// An emulator such as Oclgrind is some fifty times slower than a core at its worst.
		limit := watchdog.NoLimit
		if slowest := watchdog.MinLimit.Seconds() + 50*seconds; slowest < limit.Seconds() {
			limit = time.Duration(slowest * float64(time.Second))
		}
		defer rt.interruption.accelerators[device-1].Begin(ctx, b.Kernel.Name, limit)()
		return built.Run(l)
	}
	if seconds <= program.MaxUnsliced {
		return built.Run(l)
	}
	if speed, known := built.Speeds.For(b.Work); known {
		seconds = speed.Seconds(work)
	}
	return b.RunOnCPU(ctx, built.Kernel, l, seconds)
}

// Close waits so long for the builds and measurements in progress: briefly if they are no longer wanted.
const maxBuildWait, maxCancelledBuildWait = 30 * time.Second, 50 * time.Millisecond

// shutDown calls finish, which ends all tasks, and then closes the devices. What it gives
// up waiting for goes on in the background, so a device that recovers is still released.
func (rt *Runtime) shutDown(finish func() error) error {
	in := &rt.interruption
	finished, unused, released := make(chan error, 1), make(chan struct{}), make(chan error, 1)
	go func() {
		finished <- finish()
		rt.open.Lock()
		rt.closed.Store(true)
		rt.open.Unlock()
		close(unused)
		all := []devices.Device{rt.devices[sched.CPU]}
		for _, d := range in.accelerators {
			all = append(all, d)
		}
		released <- closeAll(all)
	}()
	err := watchdog.Wait(finished, in.accelerators)
	rt.closed.Store(true)
	if errors.Is(err, watchdog.ErrHung) {
		return fmt.Errorf("%w; the arrays that it works on cannot be read until it does", err)
	}
	wait := maxBuildWait
	if in.wasCancelled() {
		wait = maxCancelledBuildWait
		rt.devices[sched.CPU].(*cpu.Device).StopCompilers()
	}
	select {
	case <-unused:
		return errors.Join(err, watchdog.Wait(released, in.accelerators))
	case <-time.After(wait):
		return err
	}
}
