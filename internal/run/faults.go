package run

import (
	"errors"
	"fmt"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

// working returns the devices of a set that are not lost.
func (rt *Runtime) working(set partition.DeviceSet) partition.DeviceSet {
	return set &^ partition.DeviceSet(rt.engine.Lost())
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
	if device == sched.CPU || errors.Is(err, devices.ErrUnsupported) || errors.Is(err, taskrt.ErrClosed) {
		return false
	}
	return p.Foreign == nil || errors.Is(err, devices.ErrLost) || rt.WhileOpen(func() error {
		_, err := rt.devices[sched.CPU].Build(p)
		return err
	}) == nil
}

// LaunchFailure marks the error of a launch as its device's, unless it is the kernel's own.
func LaunchFailure(device int, err error) error {
	if _, fault := errors.AsType[*devices.Fault](err); err == nil || fault || device == sched.CPU || errors.Is(err, invalid.Err) || taskrt.IsDeviceFailure(err) {
		return err
	}
	return fmt.Errorf("%w: %w", devices.ErrFailed, err)
}

// doWithout takes the error of timing a device. An accelerator's failure only leaves its
// speed unknown, since the work that it fails later goes elsewhere.
func (rt *Runtime) doWithout(device int, err error) error {
	if err == nil || device == sched.CPU || errors.Is(err, taskrt.ErrClosed) || errors.Is(err, invalid.Err) {
		return err
	}
	rt.engine.ReportError(device, err)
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
	if rt.notes.first("failure", name, rt.machine.Devices[device].ID) {
		remedy := ""
		if errors.Is(cause, devices.ErrOutOfMemory) {
			remedy = "; if other processes hold some of its memory, cap ours with --device-memory or tandem.DeviceMemory"
		}
		rt.Note(fmt.Sprintf("%s: %v%s", outcome, cause, remedy))
	}
}
