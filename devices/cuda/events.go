package cuda

import (
	"cmp"
	"errors"
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/loader"
)

// Every function in this file needs the card's context to be current.

// spinTime is how long a wait polls before it sleeps. The driver's default is to poll
// throughout, which takes a core from the CPU workers for each copy in flight.
const spinTime = 200 * time.Microsecond

func (d *Device) wait(event handle) error {
	for start := time.Now(); time.Since(start) < d.spin; {
		if s := status(cuEventQuery.Call(event)); s == 0 {
			return nil
		} else if s != cudaErrorNotReady {
			break
		}
	}
	return call(cuEventSynchronize, event)
}

// recordEvent records an event behind the work on a stream, for finish to wait on. failure is the
// error, if any, of enqueueing that work. After any error there is no event, and the
// stream's work has ended, so that the caller may reuse its memory.
func (d *Device) recordEvent(stream handle, failure error) (event handle, err error) {
	if err = failure; err == nil {
		event, err = d.events.Take(func() (handle, error) { return get[handle](cuEventCreate, cuEventBlockingSync|cuEventDisableTiming) })
	}
	if err == nil {
		if err = call(cuEventRecord, event, stream); err == nil {
			return event, nil
		}
		d.events.Put(event)
	}
	return 0, drain(stream, err)
}

// drain waits for a stream after a failure, which it returns. A library has statuses of
// its own, so only the stream may show that the card is lost.
func drain(stream handle, failure error) error {
	if err := call(cuStreamSynchronize, stream); errors.Is(err, devices.ErrLost) && !errors.Is(failure, devices.ErrLost) {
		return errors.Join(failure, err)
	}
	return failure
}

// finish takes what recordEvent returned, and waits for it.
func (d *Device) finish(event handle, err error) error {
	if err != nil {
		return err
	}
	defer d.events.Put(event)
	return d.wait(event)
}

const recordBytes = 8 * devices.FaultWords

// launchTimer holds the events that time one launch, and its fault record with the pinned
// memory to which that is read back. An idle timer's record is zero, so that a launch
// which meets no fault costs no write.
type launchTimer struct {
	start, end     handle
	record, onHost uintptr
}

func (d *Device) newLaunchTimer() (*launchTimer, error) {
	t := new(launchTimer)
	var errs [5]error
	t.start, errs[0] = get[handle](cuEventCreate, 0)
	t.end, errs[1] = get[handle](cuEventCreate, cuEventBlockingSync)
	t.onHost, errs[2] = get[uintptr](cuMemHostAlloc, recordBytes, 0)
	if t.record, errs[3] = get[handle](cuMemAlloc, recordBytes); errs[3] == nil {
		errs[4] = d.finish(d.recordEvent(d.internal, call(cuMemsetD8Async, t.record, 0, recordBytes, d.internal)))
	}
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, errors.Join(err, t.destroy())
	}
	return t, nil
}

func (t *launchTimer) destroy() error {
	return errors.Join(destroy(cuEventDestroy, t.start), destroy(cuEventDestroy, t.end), destroy(cuMemFree, t.record), destroy(cuMemFreeHost, t.onHost))
}

// timed lets enqueue put kernels on their stream, waits for them, and returns how long
// they took. enqueue gets the fault record, which is looked at only if mayFault is set.
func (d *Device) timed(mayFault bool, enqueue func(record handle) error) (time.Duration, error) {
	t, err := d.timers.Take(d.newLaunchTimer)
	if err != nil {
		return 0, err
	}
	var milliseconds float32
	if mayFault {
		err = d.finish(d.submitTimed(t, true, enqueue))
	} else if _, err = d.submitTimed(t, false, enqueue); err == nil {
		err = d.wait(t.end)
	}
	if err == nil {
		milliseconds, err = get[float32](cuEventElapsedTime, t.start, t.end)
	}
	if err == nil && mayFault {
		err = devices.FaultIn([devices.FaultWords]int64(loader.Slice[int64](t.onHost, devices.FaultWords)))
	}
	if err == nil {
		d.timers.Put(t)
	} else if leak := t.destroy(); leak != nil {
		err = errors.Join(err, leak)
	}
	return time.Duration(float64(milliseconds) * float64(time.Millisecond)), err
}

// submitTimed puts the reading of the record right behind the kernels, where it never
// waits for another goroutine's, and returns its event.
func (d *Device) submitTimed(t *launchTimer, readBack bool, enqueue func(record handle) error) (handle, error) {
	d.submit.Lock()
	defer d.submit.Unlock()
	err := call(cuEventRecord, t.start, d.kernels)
	if err == nil {
		err = enqueue(t.record)
	}
	if err == nil {
		err = call(cuEventRecord, t.end, d.kernels)
	}
	if err != nil {
		return 0, drain(d.kernels, err)
	}
	if !readBack {
		return 0, nil
	}
	return d.recordEvent(d.kernels, call(cuMemcpyDtoHAsync, t.onHost, t.record, recordBytes, d.kernels))
}
