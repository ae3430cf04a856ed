package tandem

import (
	"context"
	"errors"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/run"
)

// These types are those of package [analyze], which describes each field.
type (
	// Plan says how a step is to run, and why. Its fields, which [analyze.Plan] describes, are:
	//
	//	Class          Class
	//	HostSyncs      int
	//	Phase                      // Kernels, Strategy, Scheduler, Shares, Varied, Slices
	//	Phases         []Phase
	//	Reason         string
	//	Forecast                   // Predicted, Bytes, Joules
	//	RGC, RGD, Beta float64
	//	Candidates     []Candidate
	//	Unsplit, Notes []string
	Plan = analyze.Plan
	// Share is a Device's Fraction of the work.
	Share = analyze.Share
	// Phase is how the Kernels of a stretch of a program are spread over the devices: a Strategy,
	// a Scheduler, Shares, Varied and Slices. See [analyze.Phase].
	Phase = analyze.Phase
	// Forecast is the Predicted time of a strategy, the Bytes that it moves and its Joules.
	Forecast = analyze.Forecast
	// Candidate is a Strategy and Scheduler that a plan considered, with its [Forecast] or why it was Skipped.
	Candidate = analyze.Candidate
	// Comparison has a program's Plan, how the Chosen way did, the Forced ways and the Best of all.
	// See [analyze.Comparison].
	Comparison = analyze.Comparison
	// Contender is a Strategy or Split with its Shares, and its Time and Joules or why it Failed.
	Contender = analyze.Contender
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
	return rt.plan(ctx, s, run.Sampling{})
}

// Profile is Plan, but times every kernel afresh, on the given fraction of its
// items, and stores the results at once. With 0 it takes as small a sample as
// will do, and with 1 it needs memory for a copy of all that a call touches.
func (rt *Runtime) Profile(ctx context.Context, s Step, fraction float64) (*Plan, error) {
	if !(fraction >= 0 && fraction <= 1) {
		return nil, invalid.Errorf("cannot profile a fraction of %v: give 0 to 1", fraction)
	}
	defer rt.run().Profiler().Save()
	return rt.plan(ctx, s, run.Sampling{Afresh: true, Fraction: fraction})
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
	defer rt.run().Profiler().Save()
	var links []Link
	for d, info := range rt.run().Machine().Devices {
		if info.SharesHost {
			continue
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := rt.run().TimeLink(ctx, d); err != nil {
			return nil, err
		}
		l := rt.run().Profiler().Link(d)
		latency := time.Duration((l.ToDevice.Fixed + l.ToHost.Fixed) / 2 * float64(time.Second))
		links = append(links, Link{info.ID, latency, 1 / l.ToDevice.PerWork, 1 / l.ToHost.PerWork})
	}
	return links, nil
}

func (rt *Runtime) plan(ctx context.Context, s Step, how run.Sampling) (*Plan, error) {
	r, err := rt.run().Request(ctx, s.step)
	if err != nil {
		return nil, err
	}
	r.Effort = analyze.ExplainedEffort
	choice, err := rt.run().Choose(ctx, r, how)
	if err != nil {
		return nil, err
	}
	return choice.Plan, nil
}

// Compare runs a program many times: as planned, under every strategy that fits it, and
// with a sweep of splits. That is also the search for the best shares. Each run starts with
// all arrays on the host and as they are now, and so they are left; but what a Host or a
// callback does by itself, it does each time. It needs memory for a copy of what is written.
func (rt *Runtime) Compare(ctx context.Context, s Step) (*Comparison, error) {
	r, err := rt.run().Request(ctx, s.step)
	if err != nil {
		return nil, err
	}
	var backup run.Backup
	c := analyze.Comparer{Machine: r.Machine, Steps: 10, Refinements: 1, Rounds: 3, Log: rt.run().Log()}
	c.Run = func(s program.Step, _ bool) (*Plan, time.Duration, float64, error) {
		return outcome(rt.measureAndRestore(ctx, Step{s}, &backup))
	}
	// The first run compiles, touches the pages and saves the arrays.
	if _, err := rt.measureAndRestore(ctx, s, &backup); err != nil {
		return nil, err
	}
	return c.Compare(s.step)
}

func (rt *Runtime) measureAndRestore(ctx context.Context, s Step, backup *run.Backup) (*Result, error) {
	r, err := rt.measure(ctx, s, backup)
	return r, errors.Join(err, backup.Restore(ctx))
}

func outcome(r *Result, err error) (*Plan, time.Duration, float64, error) {
	if err != nil {
		return nil, 0, 0, err
	}
	return r.Plan, r.Time, r.Joules, nil
}
