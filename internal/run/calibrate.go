package run

import (
	"cmp"
	"context"
	"math"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/trace"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/sched"
)

// Sampling says how to profile. The zero value measures what has no model, on
// as little of the work as will do.
type Sampling struct {
	Afresh   bool
	Fraction float64
	// online leaves it to a long run to time its kernels on its real work.
	online bool
}

// Request checks a program against the machine, or against the pool that it is given to.
func (rt *Runtime) Request(ctx context.Context, s program.Step) (r analyze.Request, err error) {
	m := &rt.machine
	if own := s.OwnTaskSettings(); own != nil {
		if m, err = rt.machineOf(own.Pool); err != nil {
			return r, err
		}
	}
	o, err := program.NewOutline(s)
	if err == nil {
		err = rt.awaitOutline(ctx, o)
	}
	if err != nil {
		return r, err
	}
	r, err = m.NewRequest(o)
	return r, cmp.Or(err, rt.kinds.Check(false))
}

// Choose times what a request needs, and has it planned.
func (rt *Runtime) Choose(ctx context.Context, r analyze.Request, how Sampling) (*analyze.Choice, error) {
	notes := rt.profiler.ReadLoad(rt.engine.AcceleratorsIdleFor)
	ctx, how = rt.ranks.sampling(ctx, r.Outline, how)
	if err := rt.Calibrate(ctx, r, how); err != nil {
		return nil, err
	}
	rt.log.Debug("planning", trace.Preparing.Attr())
	choice, err := r.Choose()
	if err == nil {
		choice.Plan.Notes = append(choice.Plan.Notes, notes...)
		logPlan(rt.log.Debug, "planned", choice.Plan)
	}
	return choice, err
}

func logPlan(log func(string, ...any), message string, p *analyze.Plan, more ...any) {
	log(message, append([]any{"class", string(p.Class), "strategy", string(p.Strategy), "predicted", p.Predicted, "reason", p.Reason}, more...)...)
}

// longRun is the seconds, at the guessed speed, from which a program has enough work
// to spare some for timing. Vector code takes a twentieth of that.
const longRun = 1

// Calibrate sees to it that the links, and the calls of an outline on every
// device, have models. Kernels run on snapshots, so no array changes.
func (rt *Runtime) Calibrate(ctx context.Context, r analyze.Request, how Sampling) error {
	if err := rt.ensureLinks(ctx); err != nil {
		return err
	}
	guessed := 0.0
	for _, item := range r.Outline.Items {
		if c, ok := item.Node.(*program.Call); ok && how.online {
			guessed += item.Weight * profile.Guess.Seconds(c.Bind(rt.machine.Serial).Work)
		}
	}
	how.online = guessed >= longRun
	seen := map[sizedModel]bool{}
	var pending pendingWrites
	for _, item := range r.Outline.Items {
		if c, ok := item.Node.(*program.Call); ok && !c.Kernel.Sketch && !c.Over.Empty() && !pending.mayHang(c) {
			b, err := r.Machine.Bind(c, item.Settings)
			if err == nil {
				err = rt.calibrateCall(ctx, r.Machine, b, item.Settings, how, seen)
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

func (rt *Runtime) calibrateCall(ctx context.Context, m *analyze.Machine, b *program.Bound, s program.Settings, how Sampling, seen map[sizedModel]bool) error {
	if m.NeedsShape(b, s) {
		rt.timeShape(ctx, b)
	}
	for d, info := range rt.machine.Devices {
		if pinned := s.On(); pinned != "" && pinned != info.ID || pinned == "" && d != sched.CPU && b.InOrder {
			continue
		}
		if err := rt.awaitBuild(ctx, b, d); err != nil {
			return err
		}
		built, err := rt.kernel(b, d)
		if err != nil || rt.unusable(d) != nil {
			continue // whether that matters is for the planner to say
		}
		key := sizedModel{built.Speeds, math.Ilogb(b.Work)}
		if _, known := built.Speeds.For(b.Work); seen[key] || !known && how.online && !s.Pinned() {
			continue
		}
		if seen[key] = true; how.Afresh || built.Speeds.Age(b.Work) {
			if err := rt.timeOnCopies(ctx, b, built, d, how.Fraction); err != nil {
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

// ensureLinks times the links that have no model.
func (rt *Runtime) ensureLinks(ctx context.Context) error {
	for d := range rt.devices {
		if rt.unusable(d) == nil && rt.profiler.AgeLink(d) {
			if err := rt.awaitTiming(ctx, func() error { return rt.doWithout(d, rt.profiler.TimeLink(d)) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// TimeLink replaces the model of a device's link.
func (rt *Runtime) TimeLink(ctx context.Context, device int) error {
	return rt.awaitTiming(ctx, func() error { return rt.profiler.TimeLink(device) })
}

func (rt *Runtime) timeOnCopies(ctx context.Context, b *program.Bound, k *profile.Kernel, device int, fraction float64) error {
	return rt.awaitTiming(ctx, func() error {
		if err := rt.profiler.TimeOnCopies(ctx, k, rt.machine.Scale(b), fraction); ctx.Err() == nil {
			return rt.doWithout(device, err)
		}
		return ctx.Err()
	})
}

func (rt *Runtime) timeShape(ctx context.Context, b *program.Bound) {
	k, _ := rt.kernel(b, sched.CPU) // the call meets that error itself
	rt.profiler.TimeShape(ctx, rt.engine, k, b)
}
