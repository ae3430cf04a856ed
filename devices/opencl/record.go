package opencl

import (
	"errors"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/loader"
)

const recordBytes = 8 * devices.FaultWords

// record is a launch's fault record, with the place to which it is read back.
type record struct {
	memory handle
	host   pinned
}

func (d *Device) newRecord() (r record, err error) {
	if r.host, err = d.pin(recordBytes); err == nil {
		r.memory, err = d.allocate(recordBytes)
	}
	if err == nil {
		clear(r.host.bytes)
		err = d.finish(d.enqueue(clEnqueueWriteBuffer, d.internal, r.memory, 0, 0, recordBytes, r.host.address))
	}
	if err != nil {
		return record{}, errors.Join(err, d.releaseRecord(r))
	}
	return r, nil
}

func (d *Device) releaseRecord(r record) error {
	return errors.Join(d.cl.release(clReleaseMemObject, r.memory), d.unpin(r.host))
}

// fault returns what the record held when it was read back.
func (r record) fault() error {
	return devices.FaultIn([devices.FaultWords]int64(loader.Slice[int64](r.host.address, devices.FaultWords)))
}
