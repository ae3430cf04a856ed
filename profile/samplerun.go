package profile

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"sync"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/trace"
	"github.com/tandemrt/tandem/sched"
)

// This file gives the sampler its two sources of work: copies of a call's data, and the call itself.

// sampler returns one for a call on a device, whose sizes count work-groups along the call's axis.
func (p *Profiler) sampler(b *program.Bound, device, maxGroups int) Sampler {
	// Several groups on each of the device's units hide its latency.
	info := p.config.Devices[device]
	filling := 8*info.Units*max(info.GroupSize, 16)/(b.Over.Size()/b.Groups(b.Axis())) + 1
	return Sampler{Min: filling, Max: maxGroups, Proportional: device == sched.CPU}
}

// ErrNotRun is the error of TimeOnWork if a launch did not take place.
var ErrNotRun = errors.New("a part that was to be timed did not run")

// TimeOnWork sets a kernel's speed from real parts of a call. run submits so many groups that
// have not run yet, waits for them, and returns the number of its launches, which it reports to stats.
func (p *Profiler) TimeOnWork(k *Kernel, b *program.Bound, maxGroups int, run func(groups int, stats *LaunchStats) (launches int, err error)) error {
	s, stats := p.sampler(b, k.device, maxGroups), new(LaunchStats)
	s.Frugal, s.Run = true, func(groups int) (Sample, error) {
		submitted, err := run(groups, stats)
		launches, work, seconds := stats.Take()
		if err == nil && launches < max(1, submitted) {
			err = ErrNotRun
		}
		atOnce := 1.0
		if k.device == sched.CPU {
			atOnce = float64(min(launches, p.config.Devices[k.device].Units))
		}
		return Sample{Work: work / atOnce, Seconds: seconds / atOnce}, err
	}
	return p.measure(s, k, b)
}

func (p *Profiler) measure(s Sampler, k *Kernel, b *program.Bound) error {
	speed, err := s.Measure()
	if err == nil {
		k.Speeds.Set(b.Work, speed.Times(1/p.slowdown(k.device)))
	}
	return err
}

// An automatic sample takes an eighth of a call's data, within these bounds.
const minSampleBytes, maxSampleBytes = 8 << 20, 256 << 20

// TimeOnCopies sets a kernel's speed from a fraction of a call, or with 0 from as little as will
// do. It changes no array. A failure that the data may have caused only leaves the speed unknown:
// the real run will have other data, or meet the failure itself.
func (p *Profiler) TimeOnCopies(ctx context.Context, k *Kernel, scale Scale, fraction float64) error {
	b, info := scale.Call, p.config.Devices[k.device]
	p.config.Log.Info("timing", "kernel", b.Kernel.Name, "device", info.ID, trace.Preparing.Attr())
	r := &sampleRun{Config: &p.config, Scale: scale, ctx: ctx, kernel: k}
	defer r.discard()
	bytesOf := func(groups int) int64 {
		bytes, _ := data.Footprint(b.Uses(r.part(groups, 0, groups)))
		return bytes
	}
	groups, allowed := b.Groups(b.Axis()), int64(math.MaxInt64)
	if fraction > 0 {
		groups = int(math.Ceil(fraction * float64(groups)))
	} else {
		// What every part needs must be copied however small the sample.
		allowed = bytesOf(1) + min(max(bytesOf(groups)/8, minSampleBytes), maxSampleBytes)
	}
	if allowed = fitting(info, allowed); p.config.HostBytes > 0 {
		allowed = min(allowed, p.config.HostBytes/32) // a sample comes on top of the limit
	}
	if groups = sort.Search(groups, func(n int) bool { return bytesOf(n+1) > allowed }); groups == 0 {
		return nil
	}
	s := p.sampler(b, k.device, groups)
	s.Exhaustive, s.Run = fraction > 0, r.run
	err := p.measure(s, k, b)
	if _, faulted := errors.AsType[*devices.Fault](err); err == nil || faulted || r.unreadable || errors.Is(err, devices.ErrOutOfMemory) {
		return nil
	}
	return b.Explain(info.ID, err)
}

// sampleRun runs parts of a call on a snapshot of its data.
type sampleRun struct {
	*Config
	Scale
	ctx    context.Context
	kernel *Kernel

	groups     int // of the snapshot
	uses       []data.Use
	snapshot   *data.Snapshot
	buffers    []devices.Buffer // one for each copy of the snapshot
	unreadable bool             // the arrays could not be read
}

// part returns the groups [from, to) of a sample of so many. A sample is from the middle of the
// range, which is more like the rest than an edge is, unless later items build on earlier ones.
func (r *sampleRun) part(groups, from, to int) region.Box {
	b, first := r.Call, 0
	if b.Splittable() {
		first = (b.Groups(b.Axis()) - groups) / 2
	}
	return b.GroupItems(b.Axis(), first+from, first+to)
}

func (r *sampleRun) run(groups int) (sample Sample, err error) {
	part, fresh := r.part(groups, 0, groups), groups != r.groups
	if fresh {
		r.discard()
		r.groups, r.uses = groups, r.Call.Uses(part)
		r.snapshot, err = data.NewSnapshot(r.ctx, r.uses)
	} else {
		err = r.snapshot.Restore(r.ctx)
	}
	if r.unreadable = err != nil; err != nil {
		return Sample{}, err
	}
	err = r.WhileOpen(func() (err error) {
		if !r.Devices[r.kernel.device].SharesHost {
			err = r.upload(fresh)
		}
		if err == nil {
			sample, err = r.launch(part)
		}
		return err
	})
	return sample, err
}

func (r *sampleRun) upload(fresh bool) error {
	driver := r.Drivers[r.kernel.device]
	for i, p := range r.snapshot.Copies {
		if fresh {
			buffer, err := driver.Alloc(len(p.Bytes))
			if err != nil {
				return err
			}
			r.buffers = append(r.buffers, buffer)
		}
		if fresh || p.Written {
			if err := driver.Copy(flatCopy(r.buffers[i], p.Bytes, true)); err != nil {
				return err
			}
		}
	}
	return nil
}

// launch returns the work and the time of one worker, while all of the device's
// are busy: they share the memory bus.
func (r *sampleRun) launch(part region.Box) (Sample, error) {
	work, workers := r.Work(part), 1
	if r.kernel.device == sched.CPU && len(r.Call.Axes()) > 0 && work > 1e5 && !data.Reduces(r.uses) {
		workers = min(r.Devices[sched.CPU].Units, r.groups)
	}
	seconds, errs := make([]float64, workers), make([]error, workers)
	var wg sync.WaitGroup
	for w := range workers {
		l := r.Call.Launch(r.part(r.groups, r.groups*w/workers, r.groups*(w+1)/workers), r.arg)
		wg.Go(func() { seconds[w], errs[w] = r.time(l) })
	}
	wg.Wait()
	// The median is safe from an interruption, but holds only for parts of equal cost.
	slices.Sort(seconds)
	sample := Sample{Work: work / float64(workers), Seconds: seconds[workers/2]}
	if !r.Even() {
		sample.Seconds = stat.Mean(seconds, nil)
	}
	return sample, errors.Join(errs...)
}

// time returns the seconds of a launch on one worker.
func (r *sampleRun) time(l *devices.Launch) (float64, error) {
	start := time.Now()
	busy, err := r.Call.RunOnCPU(r.ctx, r.kernel.Kernel, l, 0)
	return r.kernel.onOneWorker(time.Since(start), busy).Seconds(), err
}

// arg places a use in the snapshot. One that the snapshot leaves out is empty, or is read in place.
func (r *sampleRun) arg(use int) devices.Arg {
	v, p := r.uses[use].View, r.snapshot.Of[use]
	switch {
	case p != nil && r.buffers != nil:
		return v.Within(devices.Memory{Buffer: r.buffers[slices.Index(r.snapshot.Copies, p)]}, p.Box)
	case p != nil:
		return v.Within(devices.Memory{Host: p.Bytes}, p.Box)
	case r.uses[use].Empty():
		return devices.Arg{Shape: v.Shape, Stride: v.Stride}
	}
	return v.OnHost()
}

func (r *sampleRun) discard() {
	// Closing the drivers has freed their buffers.
	_ = r.WhileOpen(func() error {
		for _, buffer := range r.buffers {
			if err := buffer.Free(); err != nil {
				r.Note(fmt.Sprintf("freeing a buffer on %s: %v", r.Devices[r.kernel.device].ID, err))
			}
		}
		return nil
	})
	r.buffers, r.snapshot = nil, nil
}
