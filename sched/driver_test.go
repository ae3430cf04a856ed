package sched

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

const (
	us = time.Microsecond
	ms = time.Millisecond
)

// fake is a Task whose answers are tables by device.
type fake struct {
	kind     string
	priority int
	// times has a time for each device that can run the task.
	times   map[int]time.Duration
	joules  map[int]float64
	missing map[int]Missing
	// model replaces times in predictions, if it is set.
	model      func(device int) (time.Duration, bool)
	successors []*fake
	preds      int

	waiting    atomic.Int32
	popped     atomic.Int32
	questions  atomic.Int32 // of Cost and Missing
	checks     atomic.Int32 // of CanRun
	prefetched atomic.Int32 // the device, plus one
	misused    atomic.Bool
}

func (f *fake) Kind() string      { return f.kind }
func (f *fake) Priority() int     { return f.priority }
func (f *fake) Ended() bool       { return f.popped.Load() > 0 }
func (f *fake) Predecessors() int { return f.preds }

func (f *fake) CanRun(device int) bool {
	f.checks.Add(1)
	return f.able(device)
}

func (f *fake) able(device int) bool {
	_, able := f.times[device]
	return able
}

// mind notes a call that the engine could not answer.
func (f *fake) mind(device int) {
	if !f.able(device) || f.popped.Load() > 0 {
		f.misused.Store(true)
	}
}

func (f *fake) Cost(device int) (Cost, bool) {
	f.mind(device)
	f.questions.Add(1)
	if f.model != nil {
		t, known := f.model(device)
		return Cost{Time: t}, known
	}
	return Cost{f.times[device], f.joules[device]}, true
}

func (f *fake) Missing(device int) Missing {
	f.mind(device)
	f.questions.Add(1)
	return f.missing[device]
}

func (f *fake) Prefetch(device int) {
	f.mind(device)
	f.prefetched.Store(int32(device) + 1)
}

func (f *fake) Successors() iter.Seq[Task] {
	return func(yield func(Task) bool) {
		for _, s := range f.successors {
			if !yield(s) {
				return
			}
		}
	}
}

func (f *fake) then(next *fake) *fake {
	f.successors = append(f.successors, next)
	next.preds++
	next.waiting.Add(1)
	return next
}

// task returns a task with a time on each device from 0 up. Where that is 0, it cannot run.
func task(kind string, times ...time.Duration) *fake {
	f := &fake{kind: kind, times: map[int]time.Duration{}}
	for device, t := range times {
		if t > 0 {
			f.times[device] = t
		}
	}
	return f
}

func (f *fake) urgent(priority int) *fake {
	f.priority = priority
	return f
}

func (f *fake) lacking(device int, bytes int64, t time.Duration) *fake {
	if f.missing == nil {
		f.missing = map[int]Missing{}
	}
	f.missing[device] = Missing{bytes, bytes, t}
	return f
}

func repeat(n int, make func() *fake) (tasks []*fake) {
	for range n {
		tasks = append(tasks, make())
	}
	return tasks
}

func chain(n int, make func() *fake) []*fake {
	tasks := repeat(n, make)
	for i := 1; i < n; i++ {
		tasks[i-1].then(tasks[i])
	}
	return tasks
}

// machine returns cores, eight to a node, and then accelerators from 1 up.
func machine(cores, accelerators int) Machine {
	m := Machine{Seed: 1}
	for i := range cores {
		m.Workers = append(m.Workers, Worker{Device: CPU, Node: i / 8})
	}
	for i := range accelerators {
		m.Workers = append(m.Workers, Worker{Device: 1 + i})
	}
	return m
}

func open(t testing.TB, spec string, m Machine) Policy {
	t.Helper()
	factory, err := Parse(spec)
	if err != nil {
		t.Fatal(err)
	}
	return factory(m)
}

// randomGraph returns tasks in an order of submission. Some are pinned, some have
// no model or a wild one, and tasks of one kind differ in all that.
func randomGraph(seed uint64, m Machine, n int) []*fake {
	r := rand.New(rand.NewPCG(seed, 0))
	tasks := make([]*fake, n)
	for i := range tasks {
		f := task(fmt.Sprint("kind", r.IntN(4)))
		pinned, some := r.IntN(4) == 0, r.IntN(8) == 0
		sure := m.Workers[r.IntN(len(m.Workers))].Device
		for _, w := range m.Workers {
			if w.Device == sure || !pinned && (!some || w.Device%2 == i%2) {
				f.times[w.Device] = us << r.IntN(10)
				f.lacking(w.Device, r.Int64N(3)<<20, time.Duration(r.IntN(3))*50*us)
			}
		}
		switch unknownOn := r.IntN(3); r.IntN(8) {
		case 0:
			f.model = func(int) (time.Duration, bool) { return 0, false }
		case 1:
			f.model = func(device int) (time.Duration, bool) { return time.Hour, device != unknownOn }
		case 2:
			f.model = func(int) (time.Duration, bool) { return 0, true }
		}
		if r.IntN(3) == 0 {
			f.priority = r.IntN(7) - 3
		}
		for range r.IntN(3) {
			if i > 0 {
				tasks[i-1-r.IntN(min(i, 1+int(seed%5)*10))].then(f)
			}
		}
		tasks[i] = f
	}
	return tasks
}

// run is one task's stay on a worker.
type run struct {
	task       *fake
	worker     int
	start, end time.Duration
}

// driver plays the engine in virtual time. A seat that gets no task sleeps until
// a push wakes it, and a wake-up is dropped if its sender takes that very task.
type driver struct {
	t       *testing.T
	machine Machine
	policy  Policy
	// ended, if not nil, is told of each run.
	ended func(run)

	now     time.Duration
	asleep  []int // seats, by worker
	woken   []int
	running []run
	runs    []run
}

// play runs a graph to its end, and returns the runs in the order of their start.
func play(t *testing.T, spec string, m Machine, tasks []*fake) []run {
	t.Helper()
	return (&driver{t: t, machine: m, policy: open(t, spec, m)}).play(tasks)
}

func capacity(w Worker) int {
	if w.Device == CPU {
		return 1
	}
	return 2
}

func (d *driver) play(tasks []*fake) []run {
	d.t.Helper()
	for _, w := range d.machine.Workers {
		d.asleep = append(d.asleep, capacity(w))
	}
	for _, f := range tasks {
		if f.preds == 0 {
			d.wake(f, d.policy.Push(d.now, f, None))
		}
	}
	for len(d.woken) > 0 || len(d.running) > 0 {
		if len(d.woken) == 0 {
			d.endNext()
			continue
		}
		worker := d.woken[0]
		d.woken = d.woken[1:]
		d.pop(worker)
	}
	for i, f := range tasks {
		if f.popped.Load() != 1 || f.misused.Load() {
			d.t.Fatalf("task %d came out %d times; asked what it cannot answer: %v", i, f.popped.Load(), f.misused.Load())
		}
	}
	return d.runs
}

func (d *driver) wake(f *fake, worker int) {
	served := map[int]bool{}
	for w, info := range d.machine.Workers {
		if d.asleep[w] > 0 && (w == worker || worker == Any && f.able(info.Device) && !served[info.Device]) {
			d.asleep[w]--
			d.woken, served[info.Device] = append(d.woken, w), true
		}
	}
}

func (d *driver) pop(worker int) *fake {
	f, _ := d.policy.Pop(d.now, worker).(*fake)
	if f == nil {
		d.asleep[worker]++
		return nil
	}
	device := d.machine.Workers[worker].Device
	if f.popped.Add(1); !f.able(device) {
		d.t.Fatalf("worker %d got a task that it cannot run", worker)
	}
	start := d.now
	for _, r := range d.running {
		if r.worker == worker {
			start = r.end
		}
	}
	r := run{f, worker, start, start + f.times[device]}
	d.running, d.runs = append(d.running, r), append(d.runs, r)
	return f
}

func (d *driver) endNext() {
	r := slices.MinFunc(d.running, func(a, b run) int { return int(a.end - b.end) })
	d.running = slices.DeleteFunc(d.running, func(other run) bool { return other == r })
	d.now = r.end
	if d.ended != nil {
		d.ended(r)
	}
	if o, ok := d.policy.(Observer); ok {
		o.Ended(d.now, r.task, r.worker)
	}
	var owedFor *fake
	var owed int
	for _, next := range r.task.successors {
		if next.waiting.Add(-1) > 0 {
			continue
		}
		if worker := d.policy.Push(d.now, next, r.worker); owedFor == nil {
			owedFor, owed = next, worker
		} else {
			d.wake(next, worker)
		}
	}
	if d.pop(r.worker) != owedFor && owedFor != nil {
		d.wake(owedFor, owed)
	}
}

func makespan(runs []run) time.Duration {
	return slices.MaxFunc(runs, func(a, b run) int { return int(a.end - b.end) }).end
}

// drain returns the kinds that a worker gets until it gets none.
func drain(p Policy, worker int) (kinds string) {
	for t := p.Pop(0, worker); t != nil; t = p.Pop(0, worker) {
		kinds += t.Kind()
	}
	return kinds
}

func pushAll(p Policy, from int, tasks ...*fake) (wakes []int) {
	for _, f := range tasks {
		wakes = append(wakes, p.Push(0, f, from))
	}
	return wakes
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
