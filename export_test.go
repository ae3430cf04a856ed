package tandem

import (
	"context"

	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/profile"
)

// Decide does all the planning of Submit, and submits nothing.
func (rt *Runtime) Decide(ctx context.Context, s Step) error {
	return (&execution{rt: rt, ctx: ctx}).decide(s.step)
}

// Assume sets the seconds that a call takes on a device, and their jitter.
func (rt *Runtime) Assume(call Step, device int, seconds, jitter float64) error {
	b := call.step.Node.(*program.Call).Bind(false)
	built, err := rt.models.build(b, device)
	if err == nil {
		built.speeds.Set(b.Work, profile.Speed{PerWork: seconds / b.Work, Jitter: jitter})
	}
	return err
}
