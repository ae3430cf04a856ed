package run

import (
	"context"
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/lower"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// partJob runs some of a call's work-items, on one of the allowed devices.
type partJob struct {
	*partition.Piece
	*callState
}

// callState is what the parts of a call have in common.
type callState struct {
	profile.Scale
	rt       *Runtime
	pinned   bool
	failed   partition.DeviceSet // those that have failed this part
	on       []deviceKernel      // by device
	accounts []account           // by device, or nil
}

// deviceKernel is a call on one device.
type deviceKernel struct {
	*profile.Kernel
	stats *profile.LaunchStats // may be nil
}

// Prepare makes the jobs of a call's pieces.
func (e *execution) Prepare(c *lower.Call, set *lower.Settings) (err error) {
	if err := e.backup.keepCall(e.ctx, c.Call.Call); err != nil {
		return err
	}
	state := &callState{Scale: c.Scale, rt: e.rt, pinned: set.Pinned(), on: make([]deviceKernel, len(e.rt.devices)), accounts: e.accounts}
	jobs := make([]partJob, len(c.Pieces))
	c.Jobs = make([]taskrt.Job, len(c.Pieces))
	for i := range jobs {
		jobs[i], c.Jobs[i] = partJob{&c.Pieces[i], state}, &jobs[i]
		for d := range state.on {
			if on := &state.on[d]; jobs[i].Allowed.Has(d) && on.Kernel == nil {
				if on.Kernel, err = e.rt.kernel(c.Call, d); err != nil {
					return err
				}
				if d < len(c.Stats) {
					on.stats = c.Stats[d]
				}
			}
		}
	}
	return nil
}

func (j *partJob) Name() string           { return j.Call.Kernel.Name }
func (j *partJob) Uses() []data.Use       { return j.Piece.Uses }
func (j *partJob) CanRun(device int) bool { return j.Allowed.Has(device) }

func (j *partJob) Cost(device int) (sched.Cost, bool) {
	speed, known := j.on[device].Speeds.For(j.Call.Work)
	took := speed.Seconds(j.Work(j.Items) / float64(max(1, len(j.Shared))))
	return j.rt.profiler.Cost(device, sim.Duration(took)), known
}

// Elsewhere implements taskrt.Movable. It takes the CPU if that can run the call, and
// else the next accelerator that can.
func (j *partJob) Elsewhere(device int, cause error) taskrt.Job {
	l := *j.callState
	l.failed |= 1 << device
	for d := 0; d < len(j.rt.devices) && !j.pinned; d++ {
		if !j.rt.working(^l.failed).Has(d) {
			continue
		}
		built, err := j.rt.kernel(j.Call, d)
		if err != nil {
			continue
		}
		j.rt.noteMove(j.Name(), device, cause)
		l.on = make([]deviceKernel, d+1)
		l.on[d].Kernel = built
		moved := &partJob{&partition.Piece{Items: j.Items, Uses: j.Piece.Uses, Allowed: 1 << d}, &l}
		if chunks := j.rt.machine.Chunks(j.Call, j.Items); d == sched.CPU && len(chunks) > 1 && !data.Reduces(j.Piece.Uses) {
			moved.Shared = chunks
		}
		return moved
	}
	return nil
}

func (j *partJob) Run(a *taskrt.Activation) error {
	if j.Shared == nil {
		a.Unwritten = true
		return j.launch(a.Context(), a.Device(), j.Items, a.Arg, 0)
	}
	operators, others := j.rt.machine.Sharing(j.Piece, j.Call, j.on[sched.CPU].Via() == devices.ViaC)
	return a.ForEachReducing(len(j.Shared), operators, func(i int, arg func(int) devices.Arg) error {
		return j.launch(a.Context(), sched.CPU, j.Shared[i], arg, others)
	})
}

// launch runs some items, while so many other launches may work on the same arrays.
func (c *callState) launch(ctx context.Context, device int, items region.Box, arg func(use int) devices.Arg, others int) error {
	on, launch, work := c.on[device], c.Call.Launch(items, arg), c.Work(items)
	c.Call.Share(launch, others)
	busy, err := c.rt.profiler.Launch(on.Kernel, c.Call.Work, work, on.stats, func() (time.Duration, error) {
		return c.rt.run(ctx, device, on.Kernel, c.Call, launch, work)
	})
	if err != nil {
		return c.Call.Explain(c.rt.machine.Devices[device].ID, LaunchFailure(device, err))
	}
	if c.accounts != nil {
		c.accounts[device].add(items.Size(), busy)
	}
	return nil
}
