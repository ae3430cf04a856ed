package tandem

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sort"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/sched"
)

// sampling says how to profile. The zero value measures what has no model, on
// as little of the work as will do.
type sampling struct {
	afresh   bool
	fraction float64
	// learn leaves it to a long run to time its kernels on its real work.
	learn bool
}

// longRun is the seconds, at the guessed speed, from which a program has enough work
// to spare some for timing. Vector code takes a twentieth of that.
const longRun = 1

// calibrate sees to it that the links, and the calls of an outline on every
// device, have models. Kernels run on snapshots, so no array changes.
func (rt *Runtime) calibrate(ctx context.Context, r request, how sampling) error {
	if err := rt.knowLinks(ctx); err != nil {
		return err
	}
	guessed := 0.0
	for _, item := range r.Outline.Items {
		if c, ok := item.Node.(*program.Call); ok && how.learn {
			guessed += item.Weight * analyze.Guess.Seconds(c.Bind(rt.machine.Serial).Work)
		}
	}
	how.learn = guessed >= longRun
	seen := map[sizedModel]bool{}
	var pending pendingWrites
	for _, item := range r.Outline.Items {
		if c, ok := item.Node.(*program.Call); ok && !c.Kernel.Sketch && !c.Over.Empty() && !pending.mayHang(c) {
			b, err := r.machine.Bind(c, item.Settings)
			if err == nil {
				err = rt.calibrateCall(ctx, r.machine, b, item.Settings, how, seen)
			}
			if err != nil {
				return err
			}
		}
		pending.add(item)
	}
	return nil
}

// sizedModel stands for the calls of about one size on one device.
type sizedModel struct {
	speeds *profile.Speeds
	size   int
}

func (rt *Runtime) calibrateCall(ctx context.Context, m *analyze.Machine, b *program.Bound, s program.Settings, how sampling, seen map[sizedModel]bool) error {
	if m.Shapeless(b, s) {
		rt.sampleShape(ctx, b)
	}
	for d, info := range rt.machine.Devices {
		if pinned := s.On(); pinned != "" && pinned != info.ID || pinned == "" && d != sched.CPU && b.InOrder {
			continue
		}
		if err := rt.awaitBuild(ctx, b, d); err != nil {
			return err
		}
		built, err := rt.models.build(b, d)
		if err != nil || rt.unusable(d) != nil {
			continue // whether that matters is for the planner to say
		}
		key := sizedModel{built.speeds, math.Ilogb(b.Work)}
		if _, known := built.speeds.For(b.Work); seen[key] || !known && how.learn && !s.Pinned() {
			continue
		}
		if seen[key] = true; how.afresh || built.speeds.Doubt(b.Work) {
			if err := rt.measureKernel(ctx, b, built, d, how); err != nil {
				return err
			}
		}
	}
	return nil
}

// pendingWrites is the arrays that a program has written by some point, and that
// thus do not yet hold what a call there will find.
type pendingWrites struct {
	data map[*data.Datum]bool
	all  bool
}

func (p *pendingWrites) add(item program.Item) {
	if p.data == nil {
		p.data = map[*data.Datum]bool{}
	}
	switch n := item.Node.(type) {
	case *program.Call:
		for i, a := range n.Args {
			if n.Kernel.Params[i].Written {
				p.data[a.View.Datum] = true
			}
		}
	case program.Task:
		for _, u := range n.Uses() {
			p.data[u.View.Datum] = p.data[u.View.Datum] || u.Mode != data.Read
		}
	case program.Host:
		p.all = true
	}
}

// mayHang reports whether a loop of the kernel might not end on the data as it is now.
func (p *pendingWrites) mayHang(c *program.Call) bool {
	for i, a := range c.Args {
		if c.Kernel.OpenEnded && a.View != nil && c.Kernel.Params[i].Read && (p.all || p.data[a.View.Datum]) {
			return true
		}
	}
	return false
}

// knowLinks measures the links that have no model.
func (rt *Runtime) knowLinks(ctx context.Context) error {
	for d, link := range rt.models.links {
		if link == nil || rt.unusable(d) != nil {
			continue
		}
		link.Age()
		if _, known := link.Get(); !known {
			if err := rt.awaitTiming(ctx, func() error { return rt.doWithout(d, rt.measureLink(d)) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (rt *Runtime) measureLink(device int) error {
	info, driver := rt.machine.Devices[device], rt.devices[device]
	rt.log.Info("timing copies", "device", info.ID)
	size := int(fitting(info, 16<<20))
	if limit := rt.machine.HostBytes; limit > 0 {
		size = min(size, max(int(limit/32), 1<<20))
	}
	err := rt.whileOpen(func() error {
		buffer, err := driver.Alloc(size)
		if err != nil {
			return err
		}
		host := make([]byte, size)
		_, err = rt.models.links[device].Measure(size, func(toDevice bool, bytes int) (float64, error) {
			start := time.Now()
			err := driver.Copy(flatCopy(buffer, host[:bytes], toDevice))
			return time.Since(start).Seconds(), err
		})
		return errors.Join(err, buffer.Free())
	})
	if err != nil {
		return fmt.Errorf("timing copies to %s: %w", info.ID, err)
	}
	return nil
}

// fitting returns bytes, or less if a device could not take that in one buffer.
func fitting(info devices.Info, bytes int64) int64 {
	for _, limit := range []int64{info.MemoryBytes, info.MaxBufferBytes} {
		if limit > 0 && !info.SharesHost {
			bytes = min(bytes, limit)
		}
	}
	return bytes
}

func flatCopy(buffer devices.Buffer, host []byte, toDevice bool) devices.Copy {
	n := len(host)
	c := devices.Copy{RowBytes: n, Rows: 1, Planes: 1}
	c.Dst = devices.Layout{Memory: devices.Memory{Host: host}, RowPitch: n, PlanePitch: n}
	c.Src = devices.Layout{Memory: devices.Memory{Buffer: buffer}, RowPitch: n, PlanePitch: n}
	if toDevice {
		c.Dst, c.Src = c.Src, c.Dst
	}
	return c
}

// rowsOf counts the stretches of a call's axis that no cut divides.
func rowsOf(b *program.Bound) int {
	group := max(1, b.Group[b.Axis()])
	return (b.Over.Hi[b.Axis()] + group - 1) / group
}

// rows returns the items of those in [from, to).
func rows(b *program.Bound, from, to int) region.Box {
	axis := b.Axis()
	group := max(1, b.Group[axis])
	return b.Over.With(axis, min(from*group, b.Over.Hi[axis]), min(to*group, b.Over.Hi[axis]))
}

// rowsToFill is for several groups on each of a device's units, which hides latency.
func rowsToFill(b *program.Bound, info devices.Info) int {
	return 8*info.Units*max(info.GroupSize, 16)/(b.Over.Size()/rowsOf(b)) + 1
}

// An automatic sample takes an eighth of a call's data, within these bounds.
const leastSampleBytes, mostSampleBytes = 8 << 20, 256 << 20

// measureKernel times a call on a device. A failure that the data may have
// caused only leaves the speed unknown: the real run will have other data, or
// meet the failure itself.
func (rt *Runtime) measureKernel(ctx context.Context, b *program.Bound, built *build, device int, how sampling) error {
	return rt.awaitTiming(ctx, func() error { return rt.sampleKernel(ctx, b, built, device, how) })
}

func (rt *Runtime) sampleKernel(ctx context.Context, b *program.Bound, built *build, device int, how sampling) error {
	info, rows := rt.machine.Devices[device], rowsOf(b)
	rt.log.Info("timing", "kernel", b.Kernel.Name, "device", info.ID)
	t := &trial{rt: rt, ctx: ctx, call: b, build: built, device: device}
	defer t.discard()
	bytesOf := func(size int) int64 {
		bytes, _ := data.Footprint(b.Uses(t.sample(size)))
		return bytes
	}

	most, allowed := rows, int64(math.MaxInt64)
	if how.fraction > 0 {
		most = int(math.Ceil(how.fraction * float64(rows)))
	} else {
		// What every part needs must be copied however small the sample.
		allowed = bytesOf(1) + min(max(bytesOf(rows)/8, leastSampleBytes), mostSampleBytes)
	}
	if allowed = fitting(info, allowed); rt.machine.HostBytes > 0 {
		allowed = min(allowed, rt.machine.HostBytes/32) // a sample comes on top of the limit
	}
	if most = sort.Search(most, func(n int) bool { return bytesOf(n+1) > allowed }); most == 0 {
		return nil
	}
	speed, err := profile.Sampler{
		Least: rowsToFill(b, info), Most: most, Exhaustive: how.fraction > 0,
		Proportional: device == sched.CPU, Run: t.run,
	}.Measure()
	switch _, faulted := errors.AsType[*devices.Fault](err); {
	case err == nil:
		built.speeds.Set(b.Work, speed.Times(1/rt.sensors.slowdown(device)))
	case ctx.Err() != nil:
		return ctx.Err()
	case !faulted && !t.unreadable && !errors.Is(err, devices.ErrOutOfMemory):
		return rt.doWithout(device, b.Explain(info.ID, err))
	}
	return nil
}
