package run

import (
	"errors"
	"math/bits"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/lower"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

// onlinePlanner is the lower.Planner of a live run. It also runs the calls of a program that was
// started before all speeds were known, and times the devices on their first items.
type onlinePlanner struct {
	*execution
	replanner analyze.Replanner
	// timed counts the calls that have made a speed or a shape known.
	timed int
}

// allowReplanning returns nil if the request leaves no cut to move.
func (e *execution) allowReplanning(r analyze.Request) *onlinePlanner {
	if !r.Steerable() {
		return nil
	}
	p := &onlinePlanner{execution: e, replanner: analyze.Replanner{Strategy: r.Strategy}}
	e.lowering.Planner = p
	return p
}

func (p *onlinePlanner) Models() profile.Models { return p.rt.machine.Models }
func (p *onlinePlanner) Version() int           { return p.timed + bits.OnesCount64(p.rt.engine.Lost()) }

func (p *onlinePlanner) Replan(rest program.Step, pool program.Pool, speeds *profile.LoopSpeeds, incumbent *partition.Layout) (*lower.Mapping, error) {
	m, err := p.rt.machineOf(pool)
	if err != nil {
		return nil, err
	}
	mapping, err := p.replanner.Replan(m.With(speeds.Over(m.Models)), rest, incumbent)
	if err == nil && incumbent != nil && mapping.Layout(0) != incumbent {
		p.rt.log.Info("the cut moved", "round", rest.Node.(*program.Loop).From)
	}
	return mapping, err
}

func (p *onlinePlanner) RunUntimed(b *program.Bound, set *lower.Settings, revised bool) (ran bool, err error) {
	m, err := p.rt.machineOf(set.Pool)
	if err != nil {
		return false, err
	}
	needsShape, unknown := m.NeedsShape(b, set.Settings), m.Unknown(b, set.Settings)
	if revised && !needsShape && unknown == 0 || profile.Trivial(b) || set.Pinned() || b.Kernel.Sketch || b.Over.Empty() {
		return false, nil
	}
	if err := p.backup.keepCall(p.ctx, b.Call); err != nil {
		return true, err
	}
	if needsShape {
		p.rt.timeShape(p.ctx, b)
	}
	c := &untimedCall{execution: p.execution, m: m, call: b, to: b.Groups(b.Axis())}
	for d := range m.Devices {
		if unknown.Has(d) && p.batch.Err() == nil {
			if err := c.time(d); err != nil {
				return true, err
			}
		}
	}
	if needsShape || m.Unknown(b, set.Settings) != unknown {
		p.timed++
	}
	mapping, err := p.replanner.Replan(m, program.Step{Node: b.Call, Settings: set.Settings}, nil)
	if err != nil {
		return true, err
	}
	rest, err := p.lowering.Divide(&m.Machine, b, b.GroupItems(b.Axis(), c.from, c.to), mapping.Layout(0))
	if err != nil {
		return true, err
	}
	return true, p.lowering.Submit(rest)
}

// untimedCall is a call of which the work-groups [from, to) along its axis have not been run.
type untimedCall struct {
	*execution
	m        *analyze.Machine
	call     *program.Bound
	from, to int
}

// take gives the CPU the last groups and an accelerator the first, as a split will.
func (c *untimedCall) take(device, count int) region.Box {
	if count = min(count, c.to-c.from); device == sched.CPU {
		c.to -= count
		return c.call.GroupItems(c.call.Axis(), c.to, c.to+count)
	}
	c.from += count
	return c.call.GroupItems(c.call.Axis(), c.from-count, c.from)
}

// startOn gives so many groups to a device, and returns their end and the number of their tasks.
// stats may be nil.
func (c *untimedCall) startOn(device, count int, stats *profile.LaunchStats) (end *taskrt.Task, tasks int, err error) {
	layout := &partition.Layout{Shares: make([]float64, len(c.m.Devices)-1), Exact: true}
	if device != sched.CPU {
		layout.Shares[device-1] = 1
	}
	part, err := c.lowering.Divide(&c.m.Machine, c.call, c.take(device, count), layout)
	if stats != nil {
		part.Stats = make([]*profile.LaunchStats, len(c.m.Devices))
		part.Stats[device] = stats
	}
	if _ = c.Begin(nil, nil); err == nil { // it follows no task
		err = c.lowering.Submit(part)
	}
	return c.End(nil).(*taskrt.Task), len(part.Pieces), err
}

// time finds a device's speed from real parts of the call, or from copies if that has too few to spare.
func (c *untimedCall) time(device int) error {
	b := c.call
	k, err := c.rt.kernel(b, device)
	if err != nil {
		return err
	}
	// The launches of a sampler add up to under three times its largest.
	maxGroups := min(b.Groups(b.Axis())/(4*len(c.m.Devices)), (c.to-c.from)/3)
	if maxGroups < 4 || len(b.Axes()) == 0 {
		return c.rt.timeOnCopies(c.ctx, b, k, device, 0)
	}
	err = c.rt.profiler.TimeOnWork(k, b, maxGroups, func(groups int, stats *profile.LaunchStats) (int, error) {
		timed, tasks, err := c.startOn(device, groups, stats)
		if err == nil && device != sched.CPU {
			err = c.occupyCPU(timed)
		}
		c.Await(timed)
		return tasks, err
	})
	if errors.Is(err, profile.ErrNotRun) { // whose cause is the run's own error
		return nil
	}
	return err
}

// occupyCPU gives the CPU's workers ever larger parts for as long as an accelerator is
// being timed, since a slow one may take long over the least that fills it.
func (c *untimedCall) occupyCPU(timed *taskrt.Task) error {
	const patience = 4 * time.Millisecond
	b, start := c.call, time.Now()
	speed, known := c.m.Models.Speed(b, sched.CPU)
	select {
	case <-timed.Done():
	case <-c.ctx.Done():
		return nil // which the run will tell
	case <-time.After(patience):
	}
	groups := b.Groups(b.Axis())
	groupSeconds := speed.PerWork * b.Work / float64(groups*c.m.Workers(sched.CPU))
	for known && !timed.Ended() && c.ctx.Err() == nil {
		// Half of the call is kept for the other launches that are to be timed.
		count := int(min(time.Since(start).Seconds()/2/groupSeconds, float64(c.to-c.from-groups/2)))
		if count < 1 {
			break
		}
		part, _, err := c.startOn(sched.CPU, count, nil)
		if c.Await(part); err != nil {
			return err
		}
	}
	return nil
}
