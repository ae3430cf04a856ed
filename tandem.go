// Package tandem runs a numerical program on all of a machine's CPUs and GPUs
// at once.
//
// A kernel is a Go function marked //tandem:kernel, for which "tandem gen"
// writes a constructor that takes arrays (see package array) and returns a
// [Step]. Steps combine into programs with [Seq], [Repeat], [For] and [Until].
// A [Runtime] works out what each part of a step touches, measures the devices,
// and runs the step wherever it expects it to end first:
//
//	rt, err := tandem.Open()
//	defer rt.Close()
//	err = rt.Run(ctx, tandem.Repeat(50, Heat(v, u), Heat(u, v)))
//	result, err := u.Read(ctx)
//
// However it is spread over the devices, a program gives the result of running
// its steps, and their work-items, one after another.
package tandem

import (
	"context"
	"slices"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/run"
	"github.com/tandemrt/tandem/taskrt"
)

var (
	// ErrInvalid matches the errors that come from bad input, as opposed to a
	// run that failed.
	ErrInvalid = invalid.Err
	// ErrClosed reports the use of a runtime after Close.
	ErrClosed = taskrt.ErrClosed
)

// Runtime owns the workers, the devices and what is known of them. Goroutines
// may share it, and a process may have several. Whoever opens it closes it.
type Runtime run.Runtime

func (rt *Runtime) run() *run.Runtime { return (*run.Runtime)(rt) }

// Open finds the devices and starts the workers. Under a launcher such as mpirun, it joins
// the job's other processes: see docs/clusters.md.
func Open(options ...Option) (*Runtime, error) {
	c, err := configure(options)
	if err != nil {
		return nil, err
	}
	if c.Simulation != nil {
		return nil, invalid.Errorf("Noise, ModelError, Slowdown, Nodes and Network are for a Platform's methods, and not for Open")
	}
	rt, err := run.Open(c)
	return (*Runtime)(rt), err
}

// Close waits for all work, brings every array back to the host, saves the
// models and releases the devices. It returns the errors that no Run, Wait or
// array access has returned. The arrays stay usable, as plain memory. If an
// accelerator hangs, Close returns an error that names it.
func (rt *Runtime) Close() error { return rt.run().Close() }

// Devices describes the CPU, whose Units are its workers, and then the
// accelerators in use, whose MemoryBytes are what the runtime may take.
func (rt *Runtime) Devices() []devices.Info { return slices.Clone(rt.run().Machine().Devices) }

// Notes returns what the runtime has had to do without or do another way: a
// missing compiler or driver, a kernel that a device cannot run, a damaged file.
func (rt *Runtime) Notes() []string { return rt.run().Notes() }

// RuntimeOf returns the runtime that runs the codelet whose context ctx is, for it
// to submit children to. For any other context it returns nil.
func RuntimeOf(ctx context.Context) *Runtime { return (*Runtime)(run.Of(ctx)) }

// Note adds to the Notes of RuntimeOf(ctx). A codelet calls it when it must do
// without something, such as a library.
func Note(ctx context.Context, note string) {
	if rt := RuntimeOf(ctx); rt != nil {
		rt.run().Note(note)
	}
}

// Adopt makes arrays the runtime's, as their first use in a step would. An array is plain
// memory until then, so one that is to be filled under HostMemory must be adopted first.
func (rt *Runtime) Adopt(ctx context.Context, arrays ...array.Any) error {
	for _, a := range arrays {
		v := viewOf(a)
		if v.Err != nil {
			return v.Err
		}
		if err := rt.run().Engine().Adopt(ctx, v); err != nil {
			return err
		}
	}
	return nil
}

// Task is a step that was submitted. Goroutines may share it.
type Task taskrt.Task

// Wait returns when the step has ended, with its error, or when ctx is done. The
// error of a step that was skipped is that of the one whose results it needed.
//
// The slices that the step's arrays borrow are then the caller's again. If the step itself was
// cancelled, Wait first lets its running tasks finish with them. If only ctx is done, the step
// goes on and keeps them.
func (t *Task) Wait(ctx context.Context) error { return (*taskrt.Task)(t).WaitStep(ctx) }

// Done returns a channel that is closed when the step has ended.
func (t *Task) Done() <-chan struct{} { return (*taskrt.Task)(t).Done() }

// Run is Submit and then Wait. As its caller waits anyway, it keeps a loop only a
// little ahead of the devices, and so moves the loop's cut sooner if their speeds change.
func (rt *Runtime) Run(ctx context.Context, s Step) error {
	return (*Task)(rt.run().Submit(ctx, s.step, true)).Wait(ctx)
}

// Submit starts a step, and returns without waiting for it to end. Its place in
// the order follows from the elements that it uses: it comes after all that was
// submitted before and conflicts with it.
//
// Submit waits while too much is pending, while it times a kernel that is new
// to the machine, and wherever a Host, an Until or a Later must. ctx cancels the
// work that has not started. What a failed or cancelled step was to write gives
// its error when it is read, until it is overwritten. An array that a cancelled step
// had not begun to change has its old values once the error has been given.
func (rt *Runtime) Submit(ctx context.Context, s Step) *Task {
	return (*Task)(rt.run().Submit(ctx, s.step, false))
}

// Wait returns when all that was submitted has ended, or with a task's context,
// all its children. It returns the errors that nobody has been given yet.
func (rt *Runtime) Wait(ctx context.Context) error { return rt.run().Engine().WaitSteps(ctx) }
