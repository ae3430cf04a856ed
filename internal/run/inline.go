package run

import (
	"errors"
	"fmt"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/taskrt"
)

// This file runs kernels inside a task, for the implementations that WithKernels adds.

var errOnlyCalls = invalid.Errorf("an implementation made of kernels may hold only their calls, Seq, Repeat and For")

// RunsKernels reports whether a device can run the calls of a step.
func (rt *Runtime) RunsKernels(s program.Step, device int) (bool, error) {
	o, err := program.NewOutline(s)
	if err != nil {
		return false, err
	}
	for _, item := range o.Items {
		c, ok := item.Node.(*program.Call)
		if !ok {
			return false, errOnlyCalls
		}
		if _, err := rt.kernel(c.Bind(rt.machine.Serial), device); errors.Is(err, devices.ErrUnsupported) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

// RunKernels runs the calls of a step inside a task.
func (rt *Runtime) RunKernels(s program.Step, a *taskrt.Activation) error {
	switch n := s.Node.(type) {
	case nil:
	case program.Failure:
		return n.Err
	case program.Seq:
		for _, inner := range n {
			if err := rt.RunKernels(inner, a); err != nil {
				return err
			}
		}
	case *program.Loop:
		if n.Done != nil {
			return errOnlyCalls
		}
		for i := n.From; i < n.To; i++ {
			if err := rt.RunKernels(n.Body(i), a); err != nil {
				return err
			}
		}
	case *program.Call:
		if n.RangeErr != nil || n.Over.Empty() {
			return n.RangeErr
		}
		return rt.runKernel(n.Bind(rt.machine.Serial), a)
	default:
		return errOnlyCalls
	}
	return nil
}

func (rt *Runtime) runKernel(b *program.Bound, a *taskrt.Activation) error {
	if err := rt.awaitBuild(a.Context(), b, a.Device()); err != nil {
		return err
	}
	built, err := rt.kernel(b, a.Device())
	if errors.Is(err, devices.ErrUnsupported) {
		return fmt.Errorf("%w: %w", devices.ErrNotStarted, err)
	} else if err != nil {
		return err
	}
	uses := b.Uses(b.Over)
	args := make([]devices.Arg, len(uses))
	for i := 0; i < len(uses) && err == nil; i++ {
		if uses[i].Mode == data.Reduce { // one launch can fold straight into the array
			uses[i] = data.Use{View: uses[i].View, Mode: data.Write}
		}
		args[i], err = a.Place(uses[i])
	}
	if err == nil {
		_, err = rt.run(a.Context(), a.Device(), built, b, b.Launch(b.Over, func(use int) devices.Arg { return args[use] }), b.Work)
		err = LaunchFailure(a.Device(), err)
	}
	if err != nil {
		return b.Explain(rt.machine.Devices[a.Device()].ID, err)
	}
	a.Unwritten = false
	return nil
}
