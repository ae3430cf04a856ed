package taskrt

import (
	"context"
	"time"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/trace"
)

// Stepper is an engine with no goroutine and no device. It orders tasks, places
// them and plans their copies with the code of a live one. Its driver acts as the workers: for
// each slot it takes a task, stages its data, and ends it. The slots are those of the CPU workers,
// and then two for each accelerator. It is for one goroutine.
type Stepper struct {
	engine  *Engine
	runners []runner // by slot
	shadows data.ShadowArrays
	// began has the transfers in flight, while there is a trace.
	began map[*data.Transfer]time.Duration
}

// NewStepper returns a stepper whose slots are all asleep. found, if not nil, is
// told of each array when it is first used, and of the shadow that stands for it.
func NewStepper(config Config, driver Driver, found func(real, shadow *data.Datum)) *Stepper {
	e := newEngine(config)
	e.driver, e.reportEvery = driver, 1
	s := &Stepper{engine: e, runners: make([]runner, len(e.slots))}
	for i, slot := range e.slots {
		r := &s.runners[i]
		r.engine, r.slot, r.clock.engine = e, slot, e
		slot.announceSleep()
	}
	s.shadows.Adopt = func(real, shadow *data.Datum) {
		tr := &arrayState{histories: newHistories(shadow)}
		tr.home.Store(&e.root)
		shadow.BindPrivately((*owner)(e), tr)
		shadow.SetName(real.Name())
		e.directory.PageShadow(real, shadow)
		if found != nil {
			found(real, shadow)
		}
	}
	return s
}

// Shadow returns the same use on the array's shadow, which has no storage. Jobs must use no other.
func (s *Stepper) Shadow(u data.Use) data.Use { return s.shadows.Use(u) }

// Submit is Engine.Submit.
func (s *Stepper) Submit(job Job, o *Options) { s.engine.Submit(context.Background(), job, o) }

// Access orders a use that takes no worker. When its dependencies are met, ready is called
// with the function that ends it. It returns its number in the trace, if there is one.
func (s *Stepper) Access(use data.Use, ready func(end func(error))) (traced int32) {
	if rec := s.engine.tracing.current.Load(); rec != nil && rec.tasks.count < trace.MaxTasks {
		traced = int32(rec.tasks.count)
	} else {
		traced = trace.None
	}
	s.engine.signal(context.Background(), []data.Use{use}, nil, func(t *Task) {
		ready(func(err error) {
			if err != nil {
				t.scope.blame(t, err)
			}
			s.engine.endSignalled(t)
		})
	})
	return traced
}

// Flush lets the open reductions end, as a wait for all tasks does.
func (s *Stepper) Flush() {
	s.engine.root.mu.Lock()
	s.engine.root.closeReductions()
	s.engine.root.unlock()
}

// CloseReductions is Engine.CloseReductions.
func (s *Stepper) CloseReductions(uses []data.Use) {
	s.engine.CloseReductions(context.Background(), uses)
}

// Advance lets the planners act: after a transfer has ended, when an alarm is due, and,
// with waiting set, when the program starts to wait.
func (s *Stepper) Advance(waiting bool) { s.engine.advance(waiting) }

// Planning is Engine.Planning.
func (s *Stepper) Planning() time.Duration { return s.engine.Planning() }

// Pending counts the unfinished tasks.
func (s *Stepper) Pending() int { return int(s.engine.root.pending.value.Load()) }

// Err returns the failures of tasks.
func (s *Stepper) Err() error { return s.engine.root.undelivered(true) }

// Slots returns the device of each slot.
func (s *Stepper) Slots() (devices []int) {
	for _, slot := range s.engine.slots {
		devices = append(devices, slot.worker.device.index)
	}
	return devices
}

// Take returns a slot's next job, and sets staging to what puts its data in place. If there
// is no job, the slot sleeps until the driver is told to wake it.
func (s *Stepper) Take(slot int, staging *Staging) Job {
	r := &s.runners[slot]
	r.clock.now = 0
	t := r.pop()
	if t == nil {
		r.slot.announceSleep()
		return nil
	}
	a := &r.activation
	*a = Activation{task: t, device: r.slot.worker.device, uses: t.job.Uses()}
	if fold, ok := t.job.(*reduction); ok {
		a.uses = fold.inputs()
	} else if t.special {
		a.takePrivateCopies(func(*data.View, func([]byte)) {})
	}
	*staging = s.engine.newStaging(a.device, a.uses, forTask)
	staging.readAhead, r.readAhead = r.readAhead, nil
	return t.job
}

// Stage returns the staging that holds a use in a device's memory until Release.
func (s *Stepper) Stage(device int, use data.Use) Staging {
	return s.engine.newStaging(s.engine.devices[device], []data.Use{use}, forTask)
}

// Sync returns the staging of Engine.Fetch.
func (s *Stepper) Sync(device int, use data.Use) Staging {
	return s.engine.newStaging(s.engine.devices[device], []data.Use{use}, forSync)
}

// Discard returns the staging of Engine.Discard.
func (s *Stepper) Discard(use data.Use) Staging {
	return s.engine.newStaging(s.engine.devices[0], []data.Use{use}, forDiscard)
}

// HostCopies is for a slot whose job has run. Under Config.KeepHostCopies, it returns the
// staging that must come before End.
func (s *Stepper) HostCopies(slot int) (_ Staging, ok bool) {
	r := &s.runners[slot]
	if r.activation.task.id != 0 {
		r.endSpan()
	}
	return r.activation.hostCopies(s.engine)
}

// RecordTrace is Engine.RecordTrace, and may be called once.
func (s *Stepper) RecordTrace() (stop func() *trace.Trace) {
	s.began = map[*data.Transfer]time.Duration{}
	stop, _ = s.engine.RecordTrace() // there is no other
	return stop
}

// Begin tells the trace that a slot's task has its data and its device.
func (s *Stepper) Begin(slot int) {
	r := &s.runners[slot]
	if t := r.activation.task; t.id != 0 {
		r.beginSpan(t, t.job.Name())
	}
}

// End ends a slot's task, and places those that were waiting for it.
func (s *Stepper) End(slot int, err error) {
	r := &s.runners[slot]
	t := r.activation.task
	if t.id != 0 {
		r.endSpan()
	}
	if t.special {
		r.activation.returnPrivateCopies(t.peek())
	}
	if r.activation = (Activation{}); err != nil {
		t.scope.blame(t, err)
	}
	r.complete(t).send()
}

// Directory returns the directory of the shadows' copies.
func (s *Stepper) Directory() *data.Directory { return s.engine.directory }

// Memory returns the number of a device's memory.
func (s *Stepper) Memory(device int) int { return s.engine.devices[device].memory }

// Holder returns the device whose memory has a number. The disk counts as the CPU's.
func (s *Stepper) Holder(memory int) int { return s.engine.holder(memory).index }

// Request queues the transfers of a fetch, and appends those that may begin now.
func (s *Stepper) Request(start []*data.Transfer, f data.Fetch, rank data.Rank) []*data.Transfer {
	return s.begin(s.engine.traffic.Add(start, f, rank), len(start))
}

// Arrive ends a transfer, and appends those that may begin now.
func (s *Stepper) Arrive(start []*data.Transfer, t *data.Transfer) []*data.Transfer {
	if rec := s.engine.tracing.current.Load(); rec != nil {
		rec.addCopy(s.engine.holder(t.Src.Memory).id, s.engine.holder(t.Dst.Memory).id, t.Bytes(), s.began[t])
		delete(s.began, t)
	}
	return s.begin(s.engine.endTransfer(start, t, nil), len(start))
}

// begin notes the time for the transfers from an index on, and returns all.
func (s *Stepper) begin(transfers []*data.Transfer, from int) []*data.Transfer {
	for i := from; i < len(transfers) && s.began != nil; i++ {
		s.began[transfers[i]] = s.engine.now()
	}
	return transfers
}
