package taskrt_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

// The devices of a harness. Each accelerator has a memory of its own.
const (
	core = iota
	gpu1
	gpu2
)

// harness drives a Stepper by hand. Copies take no time, and a task runs until the test ends it.
type harness struct {
	t       *testing.T
	stepper *taskrt.Stepper
	slots   []harnessSlot
	// peers links the accelerators to each other.
	peers bool
	// copies has one entry for each transfer, as in "host>gpu1 x[0:4]".
	copies []string
	// allocate, if not nil, answers the Allocate steps of tasks.
	allocate func() error
}

type harnessSlot struct {
	job     taskrt.Job
	staging taskrt.Staging
	running bool
}

// newHarness has eight CPU workers, and two accelerators that hold so many bytes, or with 0 any.
func newHarness(t *testing.T, deviceBytes int64, changes ...func(*harness, *taskrt.Config)) *harness {
	h := &harness{t: t}
	config := taskrt.Config{Cores: make([]taskrt.Core, 8), Links: h}
	for i := range config.Policies {
		config.Policies[i] = func(m sched.Machine) sched.Policy { return &fifo{machine: m} }
	}
	for _, id := range []string{"gpu1", "gpu2"} {
		config.Accelerators = append(config.Accelerators, taskrt.Accelerator{Info: devices.Info{ID: id, MemoryBytes: deviceBytes}})
	}
	for _, change := range changes {
		change(h, &config)
	}
	h.stepper = taskrt.NewStepper(config, h, nil)
	h.slots = make([]harnessSlot, len(h.stepper.Slots()))
	return h
}

func (*harness) Now() time.Duration                   { return 0 }
func (*harness) Wake(int)                             {}
func (*harness) Alarm(time.Duration)                  {}
func (h *harness) Direct(int, int) bool               { return h.peers }
func (*harness) Observe(int, int, int, time.Duration) {}
func (*harness) Predict(int, int, int) time.Duration  { return time.Microsecond }

func (h *harness) Stage(_ taskrt.Job, s taskrt.Staging, done func()) {
	if h.advance(&s, nil); done != nil {
		done()
	}
}

// advance carries out steps, and returns the first that is Done or AwaitRelease.
func (h *harness) advance(s *taskrt.Staging, allocate func() error) taskrt.Step {
	for result := error(nil); ; {
		step := s.Next(result)
		switch result = nil; step.Action {
		case taskrt.Allocate:
			if allocate != nil {
				result = allocate()
			}
		case taskrt.Copy, taskrt.StartCopy:
			for started := h.stepper.Request(nil, step.Fetch, step.Rank); len(started) > 0; {
				c := started[0]
				h.copies = append(h.copies, fmt.Sprintf("%s>%s %s[%d:%d]", memoryName(c.Src), memoryName(c.Dst), c.Src.Datum.Name(), c.Box.Lo[0], c.Box.Hi[0]))
				started = h.stepper.Arrive(started[1:], c)
			}
		default:
			return step
		}
	}
}

func memoryName(b *data.Block) string {
	return map[int]string{data.HostMemory: "host", gpu1: "gpu1", gpu2: "gpu2", data.Backing: "disk"}[b.Memory]
}

// fifo gives a worker the oldest task that it can run, and prefetches nothing.
type fifo struct {
	machine sched.Machine
	tasks   []sched.Task
}

func (p *fifo) Push(_ time.Duration, t sched.Task, _ int) int {
	p.tasks = append(p.tasks, t)
	return sched.Any
}

func (p *fifo) Pop(_ time.Duration, worker int) sched.Task {
	for i, t := range p.tasks {
		if t.CanRun(p.machine.Workers[worker].Device) {
			p.tasks = slices.Delete(p.tasks, i, i+1)
			return t
		}
	}
	return nil
}

type pinnedJob struct {
	name   string
	device int
	uses   []data.Use
}

func (j *pinnedJob) Name() string               { return j.name }
func (j *pinnedJob) Uses() []data.Use           { return j.uses }
func (j *pinnedJob) CanRun(device int) bool     { return device == j.device }
func (*pinnedJob) Cost(int) (sched.Cost, bool)  { return sched.Cost{}, true }
func (*pinnedJob) Run(*taskrt.Activation) error { return errors.New("a stepper runs no job") }

func (h *harness) submit(name string, device int, uses ...data.Use) {
	for i, u := range uses {
		uses[i] = h.stepper.Shadow(u)
	}
	h.stepper.Submit(&pinnedJob{name, device, uses}, new(taskrt.Options))
}

// running starts all that can start, and returns the sorted names of the tasks that run.
func (h *harness) running() string {
	var names []string
	for i := range h.slots {
		s := &h.slots[i]
		if s.job == nil {
			s.job = h.stepper.Take(i, &s.staging)
		}
		if s.job != nil && !s.running {
			step := h.advance(&s.staging, h.allocate)
			if s.running = step.Action == taskrt.Done; step.Err != nil {
				h.end(i, step.Err)
			}
		}
		if s.running {
			names = append(names, s.job.Name())
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func (h *harness) end(slot int, err error) {
	s := &h.slots[slot]
	if err == nil {
		if copies, ok := h.stepper.HostCopies(slot); ok {
			h.advance(&copies, nil)
		}
	}
	s.staging.Release()
	s.job, s.running = nil, false
	h.stepper.End(slot, err)
}

// finish ends the running task with a name.
func (h *harness) finish(name string, err error) {
	h.running()
	h.end(slices.IndexFunc(h.slots, func(s harnessSlot) bool { return s.running && s.job.Name() == name }), err)
}

// waves runs all tasks, and returns the sets that ran together, as in "a b | c".
func (h *harness) waves() string {
	h.stepper.Flush()
	var waves []string
	for wave := h.running(); wave != ""; wave = h.running() {
		waves = append(waves, wave)
		for i, s := range h.slots {
			if s.running {
				h.end(i, nil)
			}
		}
	}
	if n := h.stepper.Pending(); n > 0 {
		h.t.Errorf("%d tasks never ran, after %q", n, waves)
	}
	return strings.Join(waves, " | ")
}

// wantCopies runs all tasks, and checks the copies since its last call.
func (h *harness) wantCopies(want ...string) {
	h.t.Helper()
	if h.waves(); !slices.Equal(h.copies, want) {
		h.t.Errorf("the copies are %q, want %q", h.copies, want)
	}
	h.copies = nil
}

// run runs one task, and checks its copies.
func (h *harness) run(device int, use data.Use, want ...string) {
	h.t.Helper()
	h.submit("task", device, use)
	h.wantCopies(want...)
}

// vector is an array of bytes, so that its indices count those.
type vector struct{ whole data.View }

func newVector(name string, n int) *vector {
	v := &vector{data.New(reflect.TypeFor[byte](), []int{n})}
	v.whole.Datum.SetName(name)
	return v
}

func (v *vector) use(mode data.Mode, from, to int) data.Use {
	return data.Use{View: new(v.whole.Slice([]data.Cut{{From: from, To: to}})), Mode: mode}
}

func (v *vector) read(from, to int) data.Use      { return v.use(data.Read, from, to) }
func (v *vector) write(from, to int) data.Use     { return v.use(data.Write, from, to) }
func (v *vector) overwrite(from, to int) data.Use { return v.use(data.Overwrite, from, to) }
func (v *vector) commute(from, to int) data.Use   { return v.use(data.Commute, from, to) }

func (v *vector) reduce(op *data.Operator, from, to int) data.Use {
	u := v.use(data.Reduce, from, to)
	u.Part = &data.Part{Operator: op}
	return u
}
