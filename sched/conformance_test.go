package sched

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func forEachPolicy(t *testing.T, test func(t *testing.T, spec string)) {
	for _, spec := range append(Names(), "heteroprio:locality=on,heuristic=diff", "heteroprio:cpu=kind1>kind0,gpu=kind3,slowdown=off") {
		t.Run(spec, func(t *testing.T) { test(t, spec) })
	}
}

var machines = map[string]Machine{
	"one core":          machine(1, 0),
	"one accelerator":   machine(0, 1),
	"accelerators only": machine(0, 3),
	"two and one":       machine(2, 1),
	"64 cores":          machine(64, 0),
	"64 workers":        machine(60, 4),
	"out of order":      {Workers: []Worker{{Device: 7}, {Node: 3}, {Device: 2}, {Node: 1}}},
}

func TestNoTaskIsStranded(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, spec string) {
		for name, m := range machines {
			for seed := range uint64(5) {
				t.Run(fmt.Sprint(name, " seed ", seed), func(t *testing.T) { play(t, spec, m, randomGraph(seed, m, 200)) })
			}
		}
		many := machine(1, 70)
		play(t, spec, many, randomGraph(3, many, 60))
	})
}

func TestSameCallsGiveTheSameSchedule(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, spec string) {
		m := machine(5, 2)
		a, b := play(t, spec, m, randomGraph(4, m, 600)), play(t, spec, m, randomGraph(4, m, 600))
		if !slices.EqualFunc(a, b, func(a, b run) bool { return a.worker == b.worker && a.start == b.start && a.end == b.end }) {
			t.Error("two runs differ")
		}
	})
}

func TestIndependentTasksUseAllCores(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, spec string) {
		runs := play(t, spec, machine(8, 0), repeat(800, func() *fake { return task("k", ms) }))
		limit := 100 * ms
		if spec == "random" {
			limit = 130 * ms
		}
		if got := makespan(runs); got > limit {
			t.Errorf("took %v, want at most %v", got, limit)
		}
	})
}

// A pool that is resized empties its old policy so.
func TestPoppingEveryWorkerEmptiesThePolicy(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, spec string) {
		m := machine(3, 2)
		p, tasks := open(t, spec, m), randomGraph(1, m, 500)
		for i, f := range tasks {
			p.Push(0, f, i%(len(m.Workers)+1)-1)
		}
		popped := 0
		for w := range m.Workers {
			for p.Pop(0, w) != nil {
				popped++
			}
		}
		expect(t, "tasks", popped, len(tasks))
	})
}

func TestPopIgnoresTasksOfOtherDevices(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, spec string) {
		p, pinned := open(t, spec, machine(2, 1)), repeat(2000, func() *fake { return task("k", 0, ms) })
		pushAll(p, None, pinned...)
		asked := func() (n int32) {
			for _, f := range pinned {
				n += f.checks.Load() + f.questions.Load()
			}
			return n
		}
		before := asked()
		pushAll(p, None, task("k", ms, 0))
		expect(t, "what the cores got", drain(p, 0)+drain(p, 1), "k")
		expect(t, "questions to pinned tasks", asked(), before)
	})
}

func TestCostIsAskedOnceADevice(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, spec string) {
		f := task("k", ms, ms)
		open(t, spec, machine(64, 1)).Push(0, f, None)
		if got := f.questions.Load(); got > 4 {
			t.Errorf("%d calls of Cost and Missing for two devices", got)
		}
	})
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, spec string) {
		m := machine(2, 1)
		p, n := open(t, spec, m), 0
		tasks := repeat(8, func() *fake { n++; return task("k", us, 5*us).urgent(n % 3) })
		round := func() {
			for i, f := range tasks {
				p.Push(0, f, i%3-1)
			}
			for w := range m.Workers {
				for got := p.Pop(0, w); got != nil; got = p.Pop(0, w) {
					if o, ok := p.(Observer); ok {
						o.Ended(0, got, w)
					}
				}
			}
		}
		for range 200 {
			round()
		}
		expect(t, "allocations for eight tasks", testing.AllocsPerRun(200, round), 0)
	})
}

// stress runs a graph on goroutines that sleep as the engine's do.
type stress struct {
	t        *testing.T
	machine  Machine
	policy   Policy
	capacity []*stressSeat
	clock    atomic.Int64
	left     atomic.Int32
	done     chan struct{}
}

type stressSeat struct {
	worker int
	asleep atomic.Bool
	alarm  chan struct{}
}

func (s *stress) now() time.Duration { return time.Duration(s.clock.Add(int64(us))) }

func (s *stress) wakeOne(match func(worker int) bool) {
	for _, seat := range s.capacity {
		if match(seat.worker) && seat.asleep.CompareAndSwap(true, false) {
			seat.alarm <- struct{}{}
			return
		}
	}
}

func (s *stress) wakeOn(device int) {
	s.wakeOne(func(w int) bool { return s.machine.Workers[w].Device == device })
}

func (s *stress) push(f *fake, from int) {
	if worker := s.policy.Push(s.now(), f, from); worker != Any {
		s.wakeOne(func(w int) bool { return w == worker })
		return
	}
	for device := range f.times {
		s.wakeOn(device)
	}
}

// next returns a task, or nil at the end.
func (s *stress) next(seat *stressSeat) Task {
	for {
		if t := s.policy.Pop(s.now(), seat.worker); t != nil {
			return t
		}
		seat.asleep.Store(true)
		if t := s.policy.Pop(s.now(), seat.worker); t != nil {
			if !seat.asleep.CompareAndSwap(true, false) {
				<-seat.alarm
				s.wakeOn(s.machine.Workers[seat.worker].Device)
			}
			return t
		}
		select {
		case <-seat.alarm:
		case <-s.done:
			return nil
		}
	}
}

func (s *stress) work(seat *stressSeat) {
	for t := s.next(seat); t != nil; t = s.next(seat) {
		f := t.(*fake)
		if f.popped.Add(1) != 1 || !f.able(s.machine.Workers[seat.worker].Device) || f.misused.Load() {
			s.t.Errorf("worker %d got a task twice, or one that it cannot run, or one that was misused", seat.worker)
		}
		if o, ok := s.policy.(Observer); ok {
			o.Ended(s.now(), f, seat.worker)
		}
		for _, next := range f.successors {
			if next.waiting.Add(-1) == 0 {
				s.push(next, seat.worker)
			}
		}
		if s.left.Add(-1) == 0 {
			close(s.done)
		}
	}
}

// A stranded task shows as a test that never ends.
func TestConcurrentUse(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, spec string) {
		for seed, m := range []Machine{machine(4, 2), machine(16, 0)} {
			tasks := randomGraph(uint64(seed)+3, m, 2000)
			s := &stress{t: t, machine: m, policy: open(t, spec, m), done: make(chan struct{})}
			s.left.Store(int32(len(tasks)))
			for w, info := range m.Workers {
				for range capacity(info) {
					s.capacity = append(s.capacity, &stressSeat{worker: w, alarm: make(chan struct{}, 1)})
				}
			}
			var all sync.WaitGroup
			for _, seat := range s.capacity {
				all.Go(func() { s.work(seat) })
			}
			for half := range slices.Chunk(tasks, len(tasks)/2) {
				all.Go(func() {
					for _, f := range half {
						if f.preds == 0 {
							s.push(f, None)
						}
					}
				})
			}
			all.Wait()
		}
	})
}
