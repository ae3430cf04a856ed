package tandem

import (
	"context"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
)

type (
	// Plan says how a step is to run, and why: its Class, the chosen [Phase] and [Forecast], the
	// Reason, the Candidates and Notes. [github.com/tandemrt/tandem/analyze.Plan] documents them.
	Plan = analyze.Plan
	// Share is a Device's Fraction of the work.
	Share = analyze.Share
	// Phase is how the Kernels of a stretch of a program are spread over the devices: a Strategy,
	// a Scheduler and Shares. See [analyze.Phase].
	Phase = analyze.Phase
	// Forecast is the Predicted time of a strategy, the Bytes that it moves and its Joules.
	Forecast = analyze.Forecast
	// Candidate is a Strategy and Scheduler that a plan considered, with its [Forecast] or why it was Skipped.
	Candidate = analyze.Candidate
	// Class is the structure of a program.
	Class = analyze.Class
	// Strategy is a way to spread a program over the devices.
	Strategy = analyze.Strategy
)

// The classes.
const (
	SKOne  = analyze.SKOne  // one kernel, once
	SKLoop = analyze.SKLoop // one kernel, repeated
	MKSeq  = analyze.MKSeq  // several kernels in a line
	MKLoop = analyze.MKLoop // such a line, repeated
	MKDAG  = analyze.MKDAG  // calls that fork and join, or a graph of tiles
)

// The strategies.
const (
	Auto      = analyze.Auto      // whichever is predicted to end first
	OnlyCPU   = analyze.OnlyCPU   // the CPU workers alone
	OnlyGPU   = analyze.OnlyGPU   // the accelerators alone
	SPSingle  = analyze.SPSingle  // one static split of one kernel
	SPUnified = analyze.SPUnified // one static split for all kernels
	SPVaried  = analyze.SPVaried  // a static split for each kernel
	DPDep     = analyze.DPDep     // chunks and tasks, placed as they become ready, with chains kept on one device
	DPPerf    = analyze.DPPerf    // the same, placed by the runtime's policy
)

// ParseStrategy returns the strategy with the given name, in any case.
func ParseStrategy(name string) (Strategy, error) { return analyze.ParseStrategy(name) }

// Plan says how Run would spread a step over the devices, and why. It changes no
// array. A kernel that is new to the machine is first compiled, and timed on a
// copy of a part of its data.
func (rt *Runtime) Plan(ctx context.Context, s Step) (*Plan, error) {
	return planOf(rt.plan(ctx, s.step, sampling{}))
}

// Profile is Plan, but times every kernel afresh, on the given fraction of its
// items, and stores the results at once. With 0 it takes as small a sample as
// will do, and with 1 it needs memory for a copy of all that a call touches.
func (rt *Runtime) Profile(ctx context.Context, s Step, fraction float64) (*Plan, error) {
	if !(fraction >= 0 && fraction <= 1) {
		return nil, invalid.Errorf("cannot profile a fraction of %v: give 0 to 1", fraction)
	}
	defer rt.models.save()
	return planOf(rt.plan(ctx, s.step, sampling{afresh: true, fraction: fraction}))
}

func planOf(choice *analyze.Choice, err error) (*Plan, error) {
	if err != nil {
		return nil, err
	}
	return choice.Plan, nil
}

// Link describes the copies between the host and an accelerator.
type Link struct {
	Device  string
	Latency time.Duration
	// ToDevice and ToHost are in bytes a second.
	ToDevice, ToHost float64
}

// ProfileLinks times the copies to and from each accelerator that has its own
// memory, and stores the results.
func (rt *Runtime) ProfileLinks(ctx context.Context) ([]Link, error) {
	defer rt.models.save()
	var links []Link
	for d, info := range rt.machine.Devices {
		if info.SharesHost {
			continue
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := rt.awaitTiming(ctx, func() error { return rt.measureLink(d) }); err != nil {
			return nil, err
		}
		l := rt.models.link(d)
		latency := time.Duration((l.ToDevice.Fixed + l.ToHost.Fixed) / 2 * float64(time.Second))
		links = append(links, Link{info.ID, latency, 1 / l.ToDevice.PerWork, 1 / l.ToHost.PerWork})
	}
	return links, nil
}

// request is a program, what its user has asked for, and the machine that it may use.
type request struct {
	analyze.Request
	machine *analyze.Machine
}

// explainedEffort is the least number of tasks that are simulated for a plan that
// somebody will read. Few plans need them all, which takes about 0.1 s.
const explainedEffort = 10_000

// newRequest checks a program, and also returns the choice if that takes no model.
// build, if not nil, waits for the kernels that the check would otherwise block on.
func newRequest(m *analyze.Machine, s program.Step, build func(*program.Outline) error) (r request, settled *analyze.Choice, err error) {
	r = request{analyze.Request{Strategy: Auto}, m}
	if s.Placement != nil {
		if r.Split = s.Split; s.Strategy != "" {
			r.Strategy, err = ParseStrategy(s.Strategy)
		}
	}
	if err == nil {
		r.Outline, err = program.NewOutline(s)
	}
	if err == nil && build != nil {
		err = build(r.Outline)
	}
	if err == nil {
		settled, err = m.Settle(r.Request)
	}
	return r, settled, err
}

func (rt *Runtime) request(ctx context.Context, s program.Step) (r request, settled *analyze.Choice, err error) {
	var pool *Pool
	if own := taskSettingsOf(s); own != nil {
		if pool = own.pool; pool != nil && pool.rt != rt {
			return r, nil, errForeignPool
		}
	}
	r, settled, err = newRequest(rt.machineOf(pool), s, func(o *program.Outline) error { return rt.awaitOutline(ctx, o) })
	if err == nil {
		err = rt.kinds.check(false)
	}
	return r, settled, err
}

// steerable reports whether the runtime is free to move the cuts of a run.
func (r *request) steerable() bool {
	return len(r.machine.Devices) > 1 && r.Split == nil && r.Strategy != OnlyCPU && r.Strategy != OnlyGPU && !r.Strategy.Dynamic()
}

func (rt *Runtime) plan(ctx context.Context, s program.Step, how sampling) (*analyze.Choice, error) {
	r, _, err := rt.request(ctx, s)
	if err != nil {
		return nil, err
	}
	r.Effort = explainedEffort
	return rt.choose(ctx, r, how)
}

func (rt *Runtime) choose(ctx context.Context, r request, how sampling) (*analyze.Choice, error) {
	rt.sensors.refresh()
	ctx, how = rt.ranks.sampling(ctx, r.Outline, how)
	if err := rt.calibrate(ctx, r, how); err != nil {
		return nil, err
	}
	rt.log.Debug("planning")
	choice, err := r.machine.Choose(r.Request)
	if err == nil {
		rt.sensors.remark(choice.Plan)
		logPlan(rt.log.Debug, "planned", choice.Plan)
	}
	return choice, err
}
