package opencl

import (
	"errors"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/loader"
)

// pinned is host memory of the driver's, which a GPU can reach without the CPU.
// Only copies to and from such memory are truly asynchronous.
type pinned struct {
	memory  handle
	address uintptr
	bytes   []byte
}

func (d *Device) pin(bytes int) (pinned, error) {
	memory, err := d.cl.create(clCreateBuffer, d.context, clMemReadWrite|clMemAllocHostPtr, uintptr(bytes), 0)
	if err != nil {
		return pinned{}, err
	}
	const blocking = 1
	address, err := d.cl.create(clEnqueueMapBuffer, d.internal, memory, blocking, clMapRead|clMapWrite, 0, uintptr(bytes), 0, 0, 0)
	if err != nil {
		return pinned{}, errors.Join(err, d.cl.release(clReleaseMemObject, memory))
	}
	return pinned{memory, address, loader.Slice[byte](address, bytes)}, nil
}

func (d *Device) unpin(p pinned) error {
	if p.memory == 0 {
		return nil
	}
	err := d.finish(d.enqueue(clEnqueueUnmapMemObject, d.internal, p.memory, p.address))
	return errors.Join(err, d.cl.release(clReleaseMemObject, p.memory))
}

// prepareStaging connects the stager to the driver. Its Sizes decide which copies are staged.
func (d *Device) prepareStaging() {
	d.staging.Pin = func(bytes int) ([]byte, func() error, error) {
		p, err := d.pin(bytes)
		return p.bytes, func() error { return d.unpin(p) }, err
	}
	d.staging.Start = func(c devices.Copy) (handle, error) {
		event, err := d.startCopy(c)
		if err != nil {
			return 0, err
		}
		return event, d.cl.call(clFlush, d.queueOf(c))
	}
	d.staging.Finish = func(event handle) error { return d.finish(event, nil) }
	d.staging.Note = func(text string) { d.config.note(d.info.ID + ": " + text) }
}
