package tandem

import (
	"context"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// partJob runs some of a call's work-items, on one of the allowed devices.
type partJob struct {
	analyze.Piece
	*launcher
}

// launcher is what the parts of a call have in common.
type launcher struct {
	rt       *Runtime
	call     *program.Bound
	pinned   bool
	failed   analyze.DeviceSet // those that have failed this part
	scale    analyze.Scale
	on       []outlet  // by device
	accounts []account // by device, or nil
}

// outlet is a call on one device.
type outlet struct {
	*build
	// tally, if not nil, is told of each launch too.
	tally *tally
}

// divide returns the jobs of some of a call's items.
func (e *execution) divide(m *analyze.Machine, b *program.Bound, items region.Box, s program.Settings, layout *analyze.Layout, rooms analyze.Rooms) ([]*partJob, error) {
	if err := e.rt.awaitBuilds(e.ctx, b, s); err != nil {
		return nil, err
	}
	var scratch [2]analyze.Piece
	pieces, err := m.Divide(scratch[:0], b, items, s, layout)
	if err != nil {
		return nil, err
	}
	l := &launcher{rt: e.rt, call: b, pinned: s.Pinned(), scale: m.Scale(b), on: make([]outlet, len(m.Devices)), accounts: e.accounts}
	pieces = m.InPlace(pieces, b)
	jobs := make([]*partJob, len(pieces))
	for i := range pieces {
		rooms.Widen(&pieces[i])
		jobs[i] = &partJob{pieces[i], l}
		for d := range l.on {
			if on := &l.on[d]; pieces[i].Allowed.Has(d) && on.build == nil {
				if on.build, err = e.rt.models.build(b, d); err != nil {
					return nil, err
				}
				on.tally = e.pilot.tallyOf(b, on.build, d)
			}
		}
	}
	return jobs, nil
}

func (j *partJob) Name() string           { return j.call.Kernel.Name }
func (j *partJob) Uses() []data.Use       { return j.Piece.Uses }
func (j *partJob) CanRun(device int) bool { return j.Allowed.Has(device) }

func (j *partJob) Cost(device int) (sched.Cost, bool) {
	speed, known := j.on[device].speeds.For(j.call.Work)
	took := speed.Seconds(j.scale.Work(j.Items) / float64(max(1, len(j.Shared))))
	return j.rt.sensors.cost(device, sim.Duration(took)), known
}

// Elsewhere implements taskrt.Movable. It takes the CPU if that can run the call, and
// else the next accelerator that can.
func (j *partJob) Elsewhere(device int, cause error) taskrt.Job {
	l := *j.launcher
	l.failed |= 1 << device
	for d := 0; d < len(j.rt.devices) && !j.pinned; d++ {
		if !j.rt.working(^l.failed).Has(d) {
			continue
		}
		built, err := j.rt.models.build(j.call, d)
		if err != nil {
			continue
		}
		j.rt.noteMove(j.Name(), device, cause)
		l.on = make([]outlet, d+1)
		l.on[d].build = built
		moved := &partJob{analyze.Piece{Items: j.Items, Uses: j.Piece.Uses, Allowed: 1 << d}, &l}
		if chunks := j.rt.machine.Chunks(j.call, j.Items); d == sched.CPU && len(chunks) > 1 && !analyze.Reduces(j.Piece.Uses) {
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
	operators, others := j.rt.machine.Sharing(&j.Piece, j.call, j.on[sched.CPU].kernel.Via() == devices.ViaC)
	return a.ForEachReducing(len(j.Shared), operators, func(i int, arg func(int) devices.Arg) error {
		return j.launch(a.Context(), sched.CPU, j.Shared[i], arg, others)
	})
}

// launch runs some items, while so many other launches may work on the same arrays.
func (l *launcher) launch(ctx context.Context, device int, items region.Box, arg func(use int) devices.Arg, others int) error {
	on, launch, work := l.on[device], l.call.Launch(items, arg), l.scale.Work(items)
	l.call.Share(launch, others)
	timing := l.rt.models.sides.begin(device)
	busy, err := l.rt.run(ctx, device, on.build, l.call, launch, work)
	elapsed, crowded := l.rt.models.sides.end(timing)
	if err != nil {
		return l.call.Explain(l.rt.machine.Devices[device].ID, launchFailure(device, err))
	}
	on.observe(l.call.Work, work, l.rt.sensors.undisturbed(device, on.onOneWorker(elapsed, busy)).Seconds(), crowded)
	if l.accounts != nil {
		l.accounts[device].add(items.Size(), busy)
	}
	return nil
}
