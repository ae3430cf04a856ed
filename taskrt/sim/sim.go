package sim

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/trace"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
	"github.com/tandemrt/tandem/taskrt/bound"
)

// Options say how to simulate. All but Policies may be left out.
type Options struct {
	Policies taskrt.Policies
	Seed     uint64
	// Noise is the standard deviation of the logarithm of each task's time.
	Noise float64
	// Slowdown says, by device, how many times as long as predicted its tasks take.
	Slowdown []float64
	// SaveEnergy tells the policies to weigh energy.
	SaveEnergy bool
	// Window bounds the unfinished tasks, as taskrt.Throttle does.
	Window int
	// HostLimit, if not 0, is what arrays may take of the host's memory. The rest is on the machine's disk.
	HostLimit int64
	// KeepHostCopies is that of taskrt.Config.
	KeepHostCopies bool
	// Valid returns what a device holds of an array at the start. Without it, all
	// is on the host.
	Valid func(d *data.Datum, device int) region.Set
	// Long advances the time on a goroutine of its own, while the caller prepares the
	// next tasks. The result is the same.
	Long bool
	// Graph is told of every task.
	Graph *bound.Graph
	// Trace, if not nil, is given the record of all tasks and copies by a Close that succeeds.
	Trace func(*trace.Trace)
}

// Task is a piece of work.
type Task struct {
	Kind string
	Uses []data.Use
	// Seconds has the time on one worker of each device, or +Inf where it cannot run.
	Seconds []float64
	// Interference, if not nil, has by device the fraction by which it takes longer while the
	// other side, the CPU or the accelerators, computes too.
	Interference []float64
	// Allowed has a bit for each device that may be given it.
	Allowed uint64
	// Parts, if not 0, is the number of tasks among which it shares out its items, and
	// Width how many of those run at once. It then holds one worker for its time over Width.
	Parts, Width int

	Items    int
	Priority int
	Policy   taskrt.PolicySlot
	// Weight is how many like tasks, one after another, it stands for: its time and
	// that of its copies count so many times. It is at least 1.
	Weight float64
	// Launched, if not nil, is told the seconds of each part when the task ends.
	Launched func(device int, seconds float64)
}

// Result is the outcome of a simulation.
type Result struct {
	Time    time.Duration
	Devices []Usage
	Host    HostUsage
	// Planning is the real time that policies spent on plans, which Time leaves out.
	Planning time.Duration
}

// HostUsage is the account of the host's memory under Options.HostLimit.
type HostUsage struct {
	Peak int64
	// BytesRead and BytesWritten came from the disk and went there, weights counted.
	BytesRead, BytesWritten float64
}

// Usage is what a device did, weights counted.
type Usage struct {
	Tasks, Items, BytesIn, BytesOut float64
	// Busy is summed over the workers. Copying is the time that the copies to and
	// from an accelerator would have taken alone.
	Busy, Copying time.Duration
	// Evictions counts the times that the device had to make room.
	Evictions int
}

// Simulation is a program in virtual time. Its methods advance the time as far as the
// program would have to wait. It is for one goroutine, which must close it.
type Simulation struct {
	machine *Machine
	options Options
	stepper *taskrt.Stepper
	rng     *rand.Rand
	queue   commandQueue
	open    *Mark // of the tasks that are being submitted
	node    *node // nil unless it is one of a cluster
	// stopTrace is nil without Options.Trace.
	stopTrace func() *trace.Trace
	_         [64]byte // what follows may belong to another core

	now time.Duration
	// program is the time that the submitter has reached.
	program time.Duration
	events  eventQueue
	slots   []slot
	devices []device
	network network
	host    HostUsage
	sides   [2]side    // the CPU, and the accelerators
	copies  []copyTime // by source, then destination
	// weight is that of the task that was last submitted or ended.
	weight float64
}

// New returns a simulation in which nothing has happened yet.
func New(m *Machine, o Options) *Simulation {
	s := &Simulation{machine: m, options: o, devices: make([]device, len(m.Devices)), weight: 1}
	s.rng, s.open = rand.New(rand.NewPCG(o.Seed, 0)), s.newMark(1)
	for from := range m.Devices {
		for to, l := range m.Links[from] {
			s.copies = append(s.copies, copyTime{l.Latency.Seconds() * 1e9, 1e9 / m.alone(m.Links[from][to])})
		}
	}
	config := taskrt.Config{Cores: make([]taskrt.Core, m.Workers(sched.CPU)), Policies: o.Policies, Seed: o.Seed, Links: (*driver)(s)}
	config.Bus, config.Host.Limit, config.KeepHostCopies = (*driver)(s).bus, o.HostLimit, o.KeepHostCopies
	for i := 0; i < len(m.Power) && o.SaveEnergy; i++ {
		config.IdleWatts += m.Power[i].Idle
	}
	for _, info := range m.Devices[1:] {
		config.Accelerators = append(config.Accelerators, taskrt.Accelerator{Info: info})
	}
	s.stepper = taskrt.NewStepper(config, (*driver)(s), s.place)
	if o.Trace != nil {
		s.stopTrace = s.stepper.RecordTrace()
	}
	for number, device := range s.stepper.Slots() {
		s.slots = append(s.slots, slot{number: number, device: device})
	}
	return s
}

// place gives a new shadow the copies that the real array has.
func (s *Simulation) place(real, shadow *data.Datum) {
	if s.options.Valid == nil {
		return
	}
	onHost := s.options.Valid(real, sched.CPU)
	for _, sole := range []bool{true, false} {
		for d := range s.devices {
			if memory := s.stepper.Memory(d); memory != data.HostMemory {
				valid := s.options.Valid(real, d)
				if sole {
					valid = valid.Minus(onHost)
				}
				s.stepper.Directory().Assume(shadow, memory, valid, sole)
			}
		}
	}
}

// job is a Task as the engine sees it.
type job struct {
	Task
	of   *Simulation
	mark *Mark
	// noise is the ratio of its real time to the predicted one, on any device.
	noise  float64
	inline [3]data.Use
}

func (j *job) Name() string           { return j.Kind }
func (j *job) Uses() []data.Use       { return j.Task.Uses }
func (j *job) CanRun(device int) bool { return j.Allowed>>device&1 != 0 }

func (j *job) Cost(device int) (sched.Cost, bool) {
	seconds := j.Seconds[device] * j.Weight
	cost := sched.Cost{Time: Duration(seconds / float64(j.Width))}
	if j.of.options.SaveEnergy {
		cost.Joules = j.of.machine.Joules(device, seconds)
	}
	return cost, true
}

func (j *job) Run(*taskrt.Activation) error { return errors.New("a simulated task cannot be run") }

// Submit adds a task to the program.
func (s *Simulation) Submit(t Task) {
	j := &job{Task: t, of: s, mark: s.open, noise: 1}
	j.Parts, j.Width = max(1, t.Parts), max(1, t.Width)
	j.Task.Uses = j.inline[:0]
	for _, u := range t.Uses {
		j.Task.Uses = append(j.Task.Uses, s.stepper.Shadow(u))
	}
	if noise := s.options.Noise; noise > 0 {
		j.noise = math.Exp(noise*s.rng.NormFloat64() - noise*noise/2) // whose mean is 1
	}
	if g := s.options.Graph; g != nil {
		var scratch [16]float64
		seconds := scratch[:0]
		for d := range t.Seconds {
			seconds = append(seconds, s.seconds(j, d))
		}
		if s.node == nil {
			t.Uses = j.Task.Uses // shadows are quicker to look up, but differ between ranks
		}
		g.Add(t.Kind, t.Uses, seconds)
	}
	s.enqueue(command{job: j})
}

func (s *Simulation) submit(j *job) {
	s.admit(j.Weight, j.Parts)
	j.mark.pending++
	s.stepper.Submit(j, &taskrt.Options{Priority: j.Priority, Policy: j.Policy})
}

// CloseReductions is that of taskrt.Engine.
func (s *Simulation) CloseReductions(uses []data.Use) {
	shadows := make([]data.Use, len(uses))
	for i, u := range uses {
		shadows[i] = s.stepper.Shadow(u)
	}
	s.enqueue(command{other: func() { s.stepper.CloseReductions(shadows) }})
}

// seconds returns how long a job really takes.
func (s *Simulation) seconds(j *job, device int) float64 {
	seconds := j.Seconds[device] * j.Weight * j.noise / float64(j.Width)
	if s.options.Slowdown != nil {
		seconds *= s.options.Slowdown[device]
	}
	return seconds
}

// admit returns when the program has made its next submission.
func (s *Simulation) admit(weight float64, tasks int) {
	if window := s.options.Window; window > 0 && s.stepper.Pending() >= window {
		s.runUntil(window / 2)
	}
	s.program = min(MaxTime, max(s.program, s.now)+Duration(s.machine.Submit.Seconds()*weight*float64(tasks)))
	for s.due(s.program) {
		s.advance()
	}
	s.now, s.weight = s.program, weight
}

// Access brings a use to a device, once it is written, as a Sync does, or as the
// program does when it writes an array. It does not wait.
func (s *Simulation) Access(device int, use data.Use, weight float64) {
	use = s.stepper.Shadow(use)
	e := &stageIn{staging: s.stepper.Sync(device, use), weight: weight}
	if use.Mode != data.Read {
		e.staging = s.stepper.Stage(device, use)
	}
	s.enqueue(command{other: func() {
		s.admit(weight, 1)
		s.stepper.Access(use, func(end func(error)) {
			e.end = end
			s.events.add(event{at: s.now, kind: stagingResumes, stageIn: e})
		})
	}})
}

// Wait returns when all that was submitted has ended.
func (s *Simulation) Wait(weight float64) { s.enqueue(command{other: func() { s.wait(weight) }}) }

func (s *Simulation) wait(weight float64) {
	s.stepper.Flush()
	if s.stepper.Pending() > 0 {
		s.runUntil(0)
		s.program = s.now + Duration(s.machine.Wake.Seconds()*weight)
	}
}

func (s *Simulation) runUntil(pending int) {
	s.stepper.Advance(true)
	for s.stepper.Pending() > pending && s.due(never) && !s.queue.abandoned.Load() {
		s.advance()
	}
}

// Close waits for all tasks, and returns the result or the errors of those that failed.
func (s *Simulation) Close() (*Result, error) {
	s.Wait(1)
	s.queue.finish()
	if err := s.stepper.Err(); err != nil {
		return nil, err
	}
	if n := s.stepper.Pending(); n > 0 {
		return nil, fmt.Errorf("%d tasks never ran: the policy did not give them to any worker that it woke", n)
	}
	if s.stopTrace != nil {
		s.options.Trace(s.stopTrace())
	}
	r := &Result{Time: s.now, Host: s.host, Planning: s.stepper.Planning()}
	for d := range s.devices {
		r.Devices = append(r.Devices, s.devices[d].Usage)
	}
	return r, nil
}

// advance processes the next event.
func (s *Simulation) advance() {
	e := s.events.next()
	s.now = e.at
	switch e.kind {
	case slotWakes:
		s.take(e.stageIn.slot)
	case stagingResumes:
		s.stage(e.stageIn)
	case kernelEnds:
		s.endKernel(e.stageIn.slot)
	case flowStarts:
		s.startFlow(e.flow)
	case flowEnds:
		s.endFlow(e.flow, e.version)
	case callbackDue:
		e.stageIn.end(nil)
	case alarmFires:
		s.stepper.Advance(false)
	}
}

// driver is a Simulation as the engine sees it.
type driver Simulation

func (d *driver) Now() time.Duration { return d.now }

func (*driver) Observe(int, int, int, time.Duration) {}

func (d *driver) Direct(from, to int) bool { return d.machine.Links[from][to].Bandwidth > 0 }

func (d *driver) Predict(from, to, bytes int) time.Duration {
	c := &d.copies[from*len(d.devices)+to]
	return time.Duration(min((c.latency+float64(c.perByte*float64(bytes)))*d.weight, float64(MaxTime)))
}

func (d *driver) bus(from, to, bytes int) time.Duration {
	if d.machine.Bus == 0 {
		return 0
	}
	return Duration(float64(bytes*d.machine.Links[from][to].BusCrossings) / d.machine.Bus * d.weight)
}

func (d *driver) Alarm(at time.Duration) { d.events.add(event{at: max(at, d.now), kind: alarmFires}) }

// copyTime is Machine.CopySeconds in nanoseconds, ready for a policy that asks often.
type copyTime struct{ latency, perByte float64 }
