package taskrt

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
)

// This file is about accelerators that are lost, and copies that fail. A lost accelerator keeps
// its worker, which passes on every task that it gets, so policies need no special case.

type losses struct {
	set     atomic.Uint64 // a bit for each device
	causes  sync.Map      // of device numbers to errors
	retried sync.Map      // of the devices whose failed call has been noted
}

const keepRemedy = "--keep-host-copies, or tandem.KeepHostCopies, prevents this"

// lossError is the error of using a device that is already known to be lost.
type lossError struct {
	id    string
	cause error
	// sole is set if it held the only copy of elements that were needed.
	sole bool
}

func (e *lossError) Error() string {
	if e.sole {
		return fmt.Sprintf("the only copy was lost with %s (%v); %s", e.id, e.cause, keepRemedy)
	}
	return fmt.Sprintf("%s is out of use: %v", e.id, e.cause)
}

func (e *lossError) Is(target error) bool { return target == devices.ErrLost }

// Lost returns a bit for each device that is lost.
func (e *Engine) Lost() uint64 { return e.losses.set.Load() }

// Loss returns an error if a device is lost.
func (e *Engine) Loss(device int) error { return e.loss(e.devices[device], false) }

func (e *Engine) loss(d *device, sole bool) error {
	if e.Lost()>>d.index&1 == 0 {
		return nil
	}
	cause, _ := e.losses.causes.Load(d.index)
	return &lossError{d.id, cause.(error), sole}
}

// ReportError takes the result of a driver call, and marks the device as lost if the error says so.
func (e *Engine) ReportError(device int, err error) {
	d := e.devices[device]
	if _, known := errors.AsType[*lossError](err); known || d.driver == nil || !errors.Is(err, devices.ErrLost) {
		return
	}
	_, reported := e.losses.causes.LoadOrStore(device, err)
	if e.losses.set.Or(1 << device); !reported {
		e.note(fmt.Sprintf("%s is lost, so its work goes to other devices: %v", d.id, err))
		e.disownLost()
	}
}

func (e *Engine) note(text string) {
	if e.config.Note != nil {
		e.config.Note(text)
	}
}

func (e *Engine) disownLost() {
	for _, d := range e.devices {
		if d.memory != data.HostMemory && e.Lost()>>d.index&1 != 0 {
			e.directory.MarkLost(d.memory)
		}
	}
}

// copyBetween makes a copy of which at least one side is on an accelerator.
func (e *Engine) copyBetween(src, dst *device, c devices.Copy) error {
	if src.driver == nil {
		return e.copyOn(dst, c)
	} else if dst.driver == nil || src == dst {
		return e.copyOn(src, c)
	}
	if e.Lost()&(1<<src.index|1<<dst.index) == 0 {
		err := dst.driver.(devices.Peer).CopyFrom(src.driver, c)
		if err == nil {
			return nil
		}
		e.noteRetry(dst, err)
	}
	// By way of the host, it either succeeds or shows which of the two has failed.
	between := devices.Layout{Memory: devices.Memory{Host: make([]byte, c.Bytes())}, RowPitch: c.RowBytes, PlanePitch: c.Rows * c.RowBytes}
	out, in := c, c
	out.Dst, in.Src = between, between
	if err := e.copyOn(src, out); err != nil {
		return err
	}
	return e.copyOn(dst, in)
}

// copyOn tries twice, since a copy changes nothing that it reads.
func (e *Engine) copyOn(d *device, c devices.Copy) (err error) {
	for try := range 2 {
		if e.Lost()>>d.index&1 != 0 {
			break
		}
		if try > 0 {
			e.noteRetry(d, err)
		}
		if err = d.driver.Copy(c); err == nil {
			return nil
		}
		e.ReportError(d.index, err)
	}
	if lost := e.loss(d, c.Src.Buffer != nil); lost != nil {
		return lost
	}
	return err
}

func (e *Engine) noteRetry(d *device, err error) {
	if _, told := e.losses.retried.LoadOrStore(d, true); !told {
		e.note(fmt.Sprintf("a device failed a call, which was made again: %v", err))
	}
}
