package opencl

import (
	"errors"
	"fmt"

	"github.com/tandemrt/tandem/devices"
)

// diagnose makes the driver's error wrap devices.ErrLost if the device no longer
// responds. OpenCL has no status for that: the same one may mean a shortage or a crash.
func (d *Device) diagnose(err error) error {
	if _, ofDriver := errors.AsType[status](err); !ofDriver || errors.Is(err, devices.ErrLost) {
		return err
	}
	for range 2 { // the first try may only report a command that failed
		if !d.lost.Load() && d.responds() {
			return err
		}
	}
	d.lost.Store(true)
	return fmt.Errorf("%w: %s", devices.ErrLost, err.Error()) // as text, so that it no longer matches ErrOutOfMemory
}

func (d *Device) responds() bool {
	for _, queue := range []handle{d.kernels, d.uploads, d.downloads, d.internal} {
		if d.cl.call(clFinish, queue) != nil {
			return false
		}
	}
	available, err := query[uint32](d.cl, clGetDeviceInfo, d.id, clDeviceAvailable)
	return err == nil && available != 0
}

// unlessLost drops the error of releasing an object of a lost device.
func (d *Device) unlessLost(err error) error {
	if d.lost.Load() {
		return nil
	}
	return err
}
