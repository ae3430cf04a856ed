package run

import (
	"context"

	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/profile"
)

// Decide does all the planning of Submit, and submits nothing.
func (rt *Runtime) Decide(ctx context.Context, s program.Step) error {
	return (&submitter{rt: rt, ctx: ctx}).execution().plan(s)
}

// Assume sets the seconds that a call takes on a device, and their jitter.
func (rt *Runtime) Assume(call program.Step, device int, seconds, jitter float64) error {
	b := call.Node.(*program.Call).Bind(false)
	k, err := rt.kernel(b, device)
	if err == nil {
		k.Speeds.Set(b.Work, profile.Speed{PerWork: seconds / b.Work, Jitter: jitter})
	}
	return err
}
