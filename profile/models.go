package profile

import (
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/taskrt/sim"
)

// Models answers a planner's questions about a machine, whether it is measured or described.
type Models interface {
	// Runs returns why a device cannot run a call, or nil.
	Runs(call *program.Bound, device int) error
	// Speed is for one of the device's workers. If it is not known, it is a guess.
	Speed(call *program.Bound, device int) (speed Speed, known bool)
	// Converged reports whether that speed rests on more than a first measurement.
	Converged(call *program.Bound, device int) bool
	// Shape returns what timings have shown of a call whose items' costs depend on data.
	Shape(call *program.Bound) (shape *Shape, known bool)
	// Estimate returns an error if no device can run the task.
	Estimate(task program.Task, device int) (Estimate, error)
	// Hardware describes the links and the power. Its Devices do not count.
	Hardware() sim.Machine
	// Valid returns what a device's memory holds of an array now.
	Valid(d *data.Datum, device int) region.Set
}

// Estimate is what a task would take on a device.
type Estimate struct {
	Able, Known bool
	Seconds     float64
	// Interference is as in a Speed.
	Interference float64
}

// Guess is the speed of a kernel that was never timed: that of scalar code on one core.
var Guess = Speed{PerWork: 0.3e-9}

// minLaunch is the seconds under which no accelerator returns from a launch.
const minLaunch = 10e-6

// Trivial reports whether a call is too short to be worth timing, or sharing.
func Trivial(b *program.Bound) bool { return Guess.Seconds(b.Work) <= minLaunch }
