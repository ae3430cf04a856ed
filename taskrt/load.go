package taskrt

import (
	"context"
	"runtime/pprof"
	"sync/atomic"
	"time"
)

// This file keeps an engine's load statistics and pprof labels.

// stopwatch sums intervals. One goroutine at a time starts and stops it, and any may read it.
type stopwatch struct {
	// state is twice the sum; while it runs, twice the sum less its start, plus one.
	state atomic.Int64
}

func (s *stopwatch) start(now time.Duration) {
	if state := s.state.Load(); state&1 == 0 {
		s.state.Store(state - 2*int64(now) + 1)
	}
}

func (s *stopwatch) stop(now time.Duration) {
	if state := s.state.Load(); state&1 == 1 {
		s.state.Store(state + 2*int64(now) - 1)
	}
}

func (s *stopwatch) read(now func() time.Duration) time.Duration {
	state := s.state.Load()
	sum := time.Duration(state >> 1)
	if state&1 == 1 {
		sum += now()
	}
	return sum
}

// Load returns the tasks that a device has run, and how long its workers were busy in all.
// A CPU worker counts as busy from when it finds a task until it finds none, so that no
// clock is read between two tasks.
func (e *Engine) Load(device int) (tasks int64, busy time.Duration) {
	for _, s := range e.slots {
		if s.worker.device.index == device {
			tasks, busy = tasks+s.tasks.Load(), busy+s.busy.read(e.now)
		}
	}
	return tasks, busy
}

// Pending counts the program's unfinished tasks. A worker reports those that it has ended
// a few at a time, and whenever it becomes idle.
func (e *Engine) Pending() int { return int(e.root.pending.value.Load()) }

// runJob runs a task's own code, once its data is in place.
func (r *runner) runJob(t *Task) error {
	s, name := r.slot, t.job.Name()
	r.label(name)
	if s.worker.device.driver != nil {
		s.busy.start(r.engine.now())
		defer func() { s.busy.stop(r.engine.now()) }()
	}
	if t.id != 0 {
		r.beginSpan(t, name)
		defer r.endSpan()
	}
	err := t.job.Run(&r.activation)
	s.tasks.Add(1)
	return err
}

// label makes profilers attribute the goroutine's time to a kernel, or with "" to none.
func (r *runner) label(kernel string) {
	if kernel != r.labelled {
		r.relabel(kernel)
	}
}

func (r *runner) relabel(kernel string) {
	s := r.slot
	labels, ok := s.labels.Get(kernel)
	if !ok {
		if labels = pprof.WithLabels(context.Background(), pprof.Labels("device", s.worker.device.id)); kernel != "" {
			labels = pprof.WithLabels(labels, pprof.Labels("kernel", kernel))
		}
		s.labels.Put(kernel, labels)
	}
	pprof.SetGoroutineLabels(labels)
	r.labelled = kernel
}
