package opencl

import (
	"errors"
	"fmt"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/packing"
	"github.com/tandemrt/tandem/internal/loader"
)

// Mem is where an array is during native work: element (i, j, k) is element
// Offset + i*Stride[0] + j*Stride[1] + k*Stride[2] of a buffer.
type Mem struct {
	Handle uintptr // a cl_mem, or 0 if the array is empty
	Offset int
	Stride [3]int
}

// Handles are the OpenCL objects behind a device, which keeps them.
type Handles struct {
	Device, Context uintptr // a cl_device_id and a cl_context
	Queue           uintptr // a cl_command_queue that runs commands in order
}

// Native lets a library, such as CLBlast, work on arrays. enqueue gets a Mem for
// each, and puts its commands on the queue; it must not call the device's methods.
// Native returns when they have ended, and any copies have been written back.
func (d *Device) Native(arrays []devices.Array, enqueue func(Handles, []Mem) error) error {
	err := d.withArrays(arrays, func(mems []Mem) (err error) {
		// A library may compile in any call, or leave that to the launch.
		loader.Guard(func() {
			err = d.serialized(func() error { return enqueue(Handles{d.id, d.context, d.kernels}, mems) })
			err = errors.Join(err, d.cl.call(clFinish, d.kernels))
		})
		return err
	})
	if err != nil {
		return fmt.Errorf("%s: %w", d.info.ID, d.diagnose(err))
	}
	return nil
}

// serialized calls f, which makes OpenCL calls of its own, under the lock of a driver that is not thread-safe.
func (d *Device) serialized(f func() error) error {
	if d.cl.serial != nil {
		d.cl.serial.Lock()
		defer d.cl.serial.Unlock()
	}
	return f()
}

// withArrays calls work, which must wait for its commands, with the arrays in buffers.
func (d *Device) withArrays(arrays []devices.Array, work func([]Mem) error) error {
	if d.closed.Load() {
		return errClosed
	}
	return packing.With(d, arrays, func(places []devices.Arg) error {
		mems := make([]Mem, len(places))
		for i, at := range places {
			if mems[i] = (Mem{Offset: at.Offset, Stride: at.Stride}); at.Buffer != nil {
				b, err := d.pool.Own(at.Buffer)
				if err != nil {
					return err
				}
				mems[i].Handle = b.Memory()
			}
		}
		defer d.locks.lock(places...)()
		return work(mems)
	})
}
