package taskrt

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
)

// This file retries a task on another device after an accelerator has failed, provided that the
// task's inputs are intact.

// Movable is a Job that can be retried on another device.
type Movable interface {
	// Elsewhere returns the same work for other devices, or nil if it must fail.
	Elsewhere(device int, cause error) Job
}

// IsDeviceFailure reports whether an error is a device's, and not that of the work.
func IsDeviceFailure(err error) bool {
	return slices.ContainsFunc([]error{devices.ErrFailed, devices.ErrNotStarted, devices.ErrLost, devices.ErrOutOfMemory},
		func(kind error) bool { return errors.Is(err, kind) })
}

// undoCopy holds the old values of elements that a task changes.
type undoCopy struct {
	view  *data.View
	saved []byte
}

// prepare comes before a task on an accelerator acquires its blocks. Under KeepHostCopies
// it saves undo copies: the device may fail while the new values replace the host's.
func (a *Activation) prepare() error {
	e := a.runner.engine
	if err := e.loss(a.device, false); err != nil || !e.config.KeepHostCopies {
		return err
	}
	for _, v := range data.UpdatedInPlace(a.uses) {
		s := undoCopy{v, make([]byte, v.Len()*v.Datum.ElemBytes)}
		if err := a.copyUndo(s, data.Read); err != nil {
			return err
		}
		a.undo = append(a.undo, s)
	}
	return nil
}

// copyUndo fills an undo copy from the host, or writes it back.
func (a *Activation) copyUndo(s undoCopy, mode data.Mode) error {
	e, rest := a.runner.engine, s.saved
	access := data.HostAccess{Use: data.Use{View: s.view, Mode: mode}, Streamed: true}
	for part := range access.Parts(e.config.Host.Limit) {
		view, release, err := e.hold(a.task.scope, part, false)
		if err == nil {
			err = show(view, release, func(host []byte, l *data.Layout) error {
				if mode == data.Read {
					rest = rest[l.Gather(rest, host, view.Datum.ElemBytes):]
				} else {
					rest = rest[l.Scatter(host, rest, view.Datum.ElemBytes):]
				}
				return nil
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// finishOnDevice follows the job of a task on an accelerator. It returns the job that is to
// run instead, or else its error.
func (a *Activation) finishOnDevice(err error, hadChildren bool) (Job, error) {
	defer a.unpinPrior()
	if err == nil {
		err = a.writeThrough()
	}
	if err == nil || hadChildren { // whose work cannot be undone
		return nil, err
	}
	return a.retryElsewhere(err)
}

func (a *Activation) writeThrough() error {
	e := a.runner.engine
	if s, ok := a.hostCopies(e); ok {
		if err := e.stage(&s); err != nil {
			return fmt.Errorf("%s: %w: %w", a.task.job.Name(), devices.ErrFailed, err)
		}
	}
	return nil
}

func (a *Activation) retryElsewhere(err error) (Job, error) {
	e := a.runner.engine
	if a.begun && !IsDeviceFailure(err) {
		return nil, err
	}
	e.ReportError(a.device.index, err)
	if lost, ok := errors.AsType[*lossError](err); ok && lost.id != a.device.id {
		return nil, err // no other device would find the elements
	}
	untouched := !a.begun || a.Unwritten && errors.Is(err, devices.ErrNotStarted)
	if undo := data.UpdatedInPlace(a.uses); !untouched && len(undo) > 0 && a.undo == nil && a.prior == nil {
		return nil, fmt.Errorf("%w; it may have written %s, with no other copy of the old values; %s", err, joinViews(undo), keepRemedy)
	}
	var moved Job
	if m, ok := a.task.job.(Movable); ok {
		moved = m.Elsewhere(a.device.index, err)
	}
	if moved == nil {
		return nil, err
	}
	for _, f := range a.prior {
		s := Staging{engine: e, holder: e.holder(f.Memory), request: data.Request{Uses: []data.Use{f.Use()}}, blocks: []*data.Block{f.Block}, phase: claiming}
		_ = e.stage(&s) // a claim cannot fail
	}
	return moved, nil
}

func joinViews(views []*data.View) string {
	var texts []string
	for _, v := range views {
		texts = append(texts, v.String())
	}
	return strings.Join(texts, " and ")
}

// restore writes back the undo copies of a task that is to move, once it has released its blocks.
func (a *Activation) restore() error {
	for i := 0; i < len(a.undo) && a.begun; i++ {
		if err := a.copyUndo(a.undo[i], data.Overwrite); err != nil {
			return fmt.Errorf("%s: %w", a.task.job.Name(), err)
		}
	}
	return nil
}

func (a *Activation) unpinPrior() {
	if e := a.runner.engine; a.prior != nil {
		e.directory.Unpin(a.prior)
		e.freeGarbage()
		for _, f := range a.prior {
			e.holder(f.Memory).released.announce()
		}
	}
}
