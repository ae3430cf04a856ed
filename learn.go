package tandem

import (
	"cmp"
	"errors"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

// This file runs the calls of a program that was started before all speeds were known.

// feelOut runs a call by a plan of its own, after timing the devices on its first
// items. It declines a call that needs neither, because it is covered by a revision.
func (p *pilot) feelOut(e *execution, m *analyze.Machine, b *program.Bound, set *settings, covered bool) (handled bool, err error) {
	shapeless, unknown := m.Shapeless(b, set.Settings), m.Unknown(b, set.Settings)
	if covered && !shapeless && unknown == 0 || analyze.Trivial(b) || set.Pinned() || b.Kernel.Sketch || b.Over.Empty() {
		return false, nil
	}
	if shapeless {
		e.rt.sampleShape(e.ctx, b)
	}
	left := &leftover{call: b, to: rowsOf(b)}
	for d := range m.Devices {
		if unknown.Has(d) && e.batch.Err() == nil {
			if err := p.learn(e, m, left, set, d); err != nil {
				return true, err
			}
		}
	}
	if shapeless || m.Unknown(b, set.Settings) != unknown {
		p.learned++
	}
	choice, err := p.replan(m, program.Step{Node: b.Call, Settings: set.Settings}, nil)
	if err != nil {
		return true, err
	}
	jobs, err := e.divide(m, b, rows(b, left.from, left.to), set.Settings, choice.Layout(0), nil)
	if err != nil {
		return true, err
	}
	return true, e.startParts(jobs, set)
}

// leftover is the rows of a call that have not been run.
type leftover struct {
	call     *program.Bound
	from, to int
}

// take gives the CPU the last rows and an accelerator the first, as a split will.
func (l *leftover) take(device, count int) region.Box {
	if count = min(count, l.to-l.from); device == sched.CPU {
		l.to -= count
		return rows(l.call, l.to, l.to+count)
	}
	l.from += count
	return rows(l.call, l.from-count, l.from)
}

// occupyCPU gives the CPU's workers ever larger parts for as long as an accelerator is
// being timed, since a slow one may take long over the least that fills it.
func (p *pilot) occupyCPU(e *execution, m *analyze.Machine, left *leftover, set *settings, timed *taskrt.Task) error {
	const patience = 4 * time.Millisecond
	b, start := left.call, time.Now()
	speed, known := m.Models.Speed(b, sched.CPU)
	select {
	case <-timed.Done():
	case <-e.ctx.Done():
		return nil // which the run will tell
	case <-time.After(patience):
	}
	probe := p.probe
	p.probe = nil
	defer func() { p.probe = probe }()
	rowSeconds := speed.PerWork * b.Work / float64(rowsOf(b)*m.Devices[sched.CPU].Units)
	for known && !timed.Ended() && e.ctx.Err() == nil {
		// Half of the call is kept for the other launches that are to be timed.
		count := int(min(time.Since(start).Seconds()/2/rowSeconds, float64(left.to-left.from-rowsOf(b)/2)))
		if count < 1 {
			break
		}
		jobs, err := e.divide(m, b, left.take(sched.CPU, count), set.Settings, new(analyze.Layout), nil)
		if err != nil {
			return err
		}
		part, err := e.startApart(jobs, set)
		if e.rt.engine.Await(e.ctx, part); err != nil {
			return err
		}
	}
	return nil
}

// startApart returns the end of just these jobs.
func (e *execution) startApart(jobs []*partJob, set *settings) (*taskrt.Task, error) {
	around := e.batch
	e.batch = around.Nest(nil)
	defer func() { e.batch = around }()
	err := e.startParts(jobs, set)
	return e.batch.Seal(nil), err
}

var errUntimed = errors.New("a part that was to be timed did not run")

// learn finds a device's speed from real parts of a call, or from copies if the call
// has too few to spare.
func (p *pilot) learn(e *execution, m *analyze.Machine, left *leftover, set *settings, device int) error {
	b := left.call
	built, err := e.rt.models.build(b, device)
	if err != nil {
		return err
	}
	// The launches of a sampler add up to under three times its largest.
	most := min(rowsOf(b)/(4*len(m.Devices)), (left.to-left.from)/3)
	if most < 4 || len(b.Axes()) == 0 {
		return e.rt.measureKernel(e.ctx, b, built, device, sampling{})
	}
	layout := &analyze.Layout{Shares: make([]float64, len(m.Devices)-1), Exact: true}
	if device != sched.CPU {
		layout.Shares[device-1] = 1
	}
	p.probe = new(tally)
	defer func() { p.probe = nil }()
	speed, err := profile.Sampler{
		Least: rowsToFill(b, m.Devices[device]), Most: most, Proportional: device == sched.CPU, Frugal: true,
		Run: func(count int) (profile.Sample, error) {
			jobs, err := e.divide(m, b, left.take(device, count), set.Settings, layout, nil)
			if err != nil {
				return profile.Sample{}, err
			}
			timed, err := e.startApart(jobs, set)
			if err == nil && device != sched.CPU {
				err = p.occupyCPU(e, m, left, set, timed)
			}
			e.rt.engine.Await(e.ctx, timed)
			launches, work, seconds := p.probe.take()
			if err != nil || launches < max(1, len(jobs)) {
				return profile.Sample{}, cmp.Or(err, errUntimed)
			}
			at := float64(min(launches, m.Devices[device].Units))
			if device != sched.CPU {
				at = 1
			}
			return profile.Sample{Work: work / at, Seconds: seconds / at}, nil
		},
	}.Measure()
	if err == nil {
		built.speeds.Set(b.Work, speed)
	} else if !errors.Is(err, errUntimed) { // whose cause is the run's own error
		return err
	}
	return nil
}
