package tandem

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/sched"
)

// trial runs parts of a call on snapshots.
type trial struct {
	rt   *Runtime
	ctx  context.Context
	call *program.Bound
	*build
	device int

	size       int
	uses       []data.Use
	snapshot   *data.Snapshot
	buffers    []devices.Buffer // one for each copy of the snapshot
	unreadable bool             // the arrays could not be read
}

// sample returns so many rows of the range: from the middle, which is more like
// the rest than an edge is, unless later items build on earlier ones.
func (t *trial) sample(size int) region.Box {
	return rows(t.call, t.first(size), t.first(size)+size)
}

func (t *trial) first(size int) int {
	if !t.call.Splittable() {
		return 0
	}
	return (rowsOf(t.call) - size) / 2
}

func (t *trial) run(size int) (profile.Sample, error) {
	part, fresh := t.sample(size), size != t.size
	var err error
	if fresh {
		t.discard()
		t.size, t.uses = size, t.call.Uses(part)
		t.snapshot, err = data.NewSnapshot(t.ctx, t.uses)
	} else {
		err = t.snapshot.Restore(t.ctx)
	}
	if t.unreadable = err != nil; err != nil {
		return profile.Sample{}, err
	}
	var sample profile.Sample
	err = t.rt.whileOpen(func() (err error) {
		if !t.rt.machine.Devices[t.device].SharesHost {
			err = t.upload(fresh)
		}
		if err == nil {
			sample, err = t.launch(part)
		}
		return err
	})
	return sample, err
}

func (t *trial) upload(fresh bool) error {
	driver := t.rt.devices[t.device]
	for i, p := range t.snapshot.Copies {
		if fresh {
			buffer, err := driver.Alloc(len(p.Bytes))
			if err != nil {
				return err
			}
			t.buffers = append(t.buffers, buffer)
		}
		if fresh || p.Written {
			if err := driver.Copy(flatCopy(t.buffers[i], p.Bytes, true)); err != nil {
				return err
			}
		}
	}
	return nil
}

// launch returns the work and the time of one worker, while all of the device's
// are busy: they share the memory bus.
func (t *trial) launch(part region.Box) (profile.Sample, error) {
	first, work, workers := t.first(t.size), t.rt.machine.Scale(t.call).Work(part), 1
	if t.device == sched.CPU && len(t.call.Axes()) > 0 && work > 1e5 && !analyze.Reduces(t.uses) {
		workers = min(t.rt.machine.Devices[t.device].Units, t.size)
	}
	seconds, errs := make([]float64, workers), make([]error, workers)
	var wg sync.WaitGroup
	for w := range workers {
		l := t.call.Launch(rows(t.call, first+t.size*w/workers, first+t.size*(w+1)/workers), t.arg)
		wg.Go(func() {
			start := time.Now()
			busy, err := t.kernel.Run(l)
			seconds[w], errs[w] = t.onOneWorker(time.Since(start), busy).Seconds(), err
		})
	}
	wg.Wait()
	return profile.Sample{Work: work / float64(workers), Seconds: t.typical(seconds)}, errors.Join(errs...)
}

// typical is the median, unless the workers' parts differ in cost.
func (t *trial) typical(seconds []float64) float64 {
	if !t.rt.machine.Scale(t.call).Even() {
		return stat.Mean(seconds, nil)
	}
	slices.Sort(seconds)
	return seconds[len(seconds)/2]
}

func (t *trial) arg(use int) devices.Arg {
	v, p := t.uses[use].View, t.snapshot.Of[use]
	if p == nil {
		return devices.Arg{Shape: v.Shape, Stride: v.Stride}
	}
	if t.buffers != nil {
		return v.Within(devices.Memory{Buffer: t.buffers[slices.Index(t.snapshot.Copies, p)]}, p.Box)
	}
	return v.Within(devices.Memory{Host: p.Bytes}, p.Box)
}

func (t *trial) discard() {
	// A closed runtime has freed them with its devices.
	_ = t.rt.whileOpen(func() error {
		for _, buffer := range t.buffers {
			if err := buffer.Free(); err != nil {
				t.rt.notes.add(fmt.Sprintf("freeing a buffer on %s: %v", t.rt.machine.Devices[t.device].ID, err))
			}
		}
		return nil
	})
	t.buffers, t.snapshot = nil, nil
}
