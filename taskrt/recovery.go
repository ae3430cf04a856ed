package taskrt

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
)

// This file gives the task that an accelerator has failed to another device, if what
// the task needs is as it was before.

// Movable is a Job that may go elsewhere when an accelerator fails it.
type Movable interface {
	// Elsewhere returns the same work for other devices, or nil if it must fail.
	Elsewhere(device int, cause error) Job
}

// IsDeviceFailure reports whether an error is a device's, and not that of the work.
func IsDeviceFailure(err error) bool {
	return slices.ContainsFunc([]error{devices.ErrFailed, devices.ErrNotStarted, devices.ErrLost, devices.ErrOutOfMemory},
		func(kind error) bool { return errors.Is(err, kind) })
}

// stake is elements that a task changes, and their old values.
type stake struct {
	view  *data.View
	saved []byte
}

// prepare comes before a task on an accelerator acquires its blocks. Under KeepHostCopies
// it saves the stakes: the device may fail while the new values replace the host's.
func (a *Activation) prepare() error {
	e := a.runner.engine
	if err := e.loss(a.device, false); err != nil || !e.config.KeepHostCopies {
		return err
	}
	for _, v := range data.Stakes(a.uses) {
		s := stake{v, make([]byte, v.Len()*v.Datum.ElemBytes)}
		if err := a.exchange(s, data.Read); err != nil {
			return err
		}
		a.stakes = append(a.stakes, s)
	}
	return nil
}

// exchange reads a stake from the host, or overwrites it there.
func (a *Activation) exchange(s stake, mode data.Mode) error {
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

// settle follows the job of a task on an accelerator. It returns the job that is to
// run in its stead, or else its error.
func (a *Activation) settle(err error, hadChildren bool) (Job, error) {
	defer a.unpinFormers()
	if err == nil {
		err = a.writeThrough()
	}
	if err == nil || hadChildren { // whose work cannot be undone
		return nil, err
	}
	return a.relocate(err)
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

func (a *Activation) relocate(err error) (Job, error) {
	e := a.runner.engine
	if a.begun && !IsDeviceFailure(err) {
		return nil, err
	}
	e.Hear(a.device.index, err)
	if lost, ok := errors.AsType[*lossError](err); ok && lost.id != a.device.id {
		return nil, err // no other device would find the elements
	}
	untouched := !a.begun || a.Unwritten && errors.Is(err, devices.ErrNotStarted)
	if stakes := data.Stakes(a.uses); !untouched && len(stakes) > 0 && a.stakes == nil && a.formers == nil {
		return nil, fmt.Errorf("%w; it may have written %s, with no other copy of the old values; %s", err, enumerate(stakes), keepRemedy)
	}
	var moved Job
	if m, ok := a.task.job.(Movable); ok {
		moved = m.Elsewhere(a.device.index, err)
	}
	if moved == nil {
		return nil, err
	}
	for _, f := range a.formers {
		s := Staging{engine: e, holder: e.holder(f.Memory), request: data.Request{Uses: []data.Use{f.Use()}}, blocks: []*data.Block{f.Block}, phase: claiming}
		_ = e.stage(&s) // a claim cannot fail
	}
	return moved, nil
}

func enumerate(views []*data.View) string {
	var texts []string
	for _, v := range views {
		texts = append(texts, v.String())
	}
	return strings.Join(texts, " and ")
}

// restore puts back the stakes of a task that is to move, once it has released its blocks.
func (a *Activation) restore() error {
	for i := 0; i < len(a.stakes) && a.begun; i++ {
		if err := a.exchange(a.stakes[i], data.Overwrite); err != nil {
			return fmt.Errorf("%s: %w", a.task.job.Name(), err)
		}
	}
	return nil
}

func (a *Activation) unpinFormers() {
	if e := a.runner.engine; a.formers != nil {
		e.directory.Unpin(a.formers)
		e.sweep()
		for _, f := range a.formers {
			e.holder(f.Memory).released.announce()
		}
	}
}
