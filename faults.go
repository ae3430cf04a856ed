package tandem

import (
	"errors"
	"fmt"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

// KeepHostCopies has each task on an accelerator copy its results to the host before it
// ends. No failure of a device can then lose data, and the work always goes on
// elsewhere. Plans count the cost of those copies.
func KeepHostCopies() Option {
	return func(c *config) error {
		c.keepHostCopies = true
		return nil
	}
}

// working returns the devices of a set that are not lost.
func (rt *Runtime) working(set analyze.DeviceSet) analyze.DeviceSet {
	return set &^ analyze.DeviceSet(rt.engine.Lost())
}

// unusable returns an error that keeps plans off a device, if it is lost.
func (rt *Runtime) unusable(device int) error {
	if err := rt.engine.Loss(device); err != nil {
		return fmt.Errorf("running kernels is %w: %w", devices.ErrUnsupported, err)
	}
	return nil
}

// blamesDevice reports whether the error of a build, which does not say so itself, is
// an accelerator's. It is if the code is generated, or another driver builds it.
func (rt *Runtime) blamesDevice(p *devices.Program, device int, err error) bool {
	if device == sched.CPU || errors.Is(err, devices.ErrUnsupported) || errors.Is(err, ErrClosed) {
		return false
	}
	return p.Foreign == nil || errors.Is(err, devices.ErrLost) || rt.whileOpen(func() error {
		_, err := rt.devices[sched.CPU].Build(p)
		return err
	}) == nil
}

// launchFailure marks the error of a launch as its device's, unless it is the kernel's own.
func launchFailure(device int, err error) error {
	if _, fault := errors.AsType[*devices.Fault](err); err == nil || fault || device == sched.CPU || errors.Is(err, ErrInvalid) || taskrt.IsDeviceFailure(err) {
		return err
	}
	return fmt.Errorf("%w: %w", devices.ErrFailed, err)
}

// doWithout takes the error of timing a device. An accelerator's failure only leaves its
// speed unknown, since the work that it fails later goes elsewhere.
func (rt *Runtime) doWithout(device int, err error) error {
	if err == nil || device == sched.CPU || errors.Is(err, ErrClosed) || errors.Is(err, ErrInvalid) {
		return err
	}
	rt.engine.Hear(device, err)
	rt.noteFailure("", device, "a device could not be timed", err)
	return nil
}

// noteMove tells of the first task that a device could not take. Others tend to follow.
func (rt *Runtime) noteMove(name string, device int, cause error) {
	rt.noteFailure(name, device, "work went to another device", cause)
}

func (rt *Runtime) noteFailure(name string, device int, outcome string, cause error) {
	if errors.Is(cause, devices.ErrLost) {
		return // the engine has told of that
	}
	if _, told := rt.moves.LoadOrStore([2]string{name, rt.machine.Devices[device].ID}, true); !told {
		remedy := ""
		if errors.Is(cause, devices.ErrOutOfMemory) {
			remedy = "; if other processes hold some of its memory, cap ours with --device-memory or tandem.DeviceMemory"
		}
		rt.notes.add(fmt.Sprintf("%s: %v%s", outcome, cause, remedy))
	}
}
