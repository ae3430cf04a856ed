package sim

import (
	"time"

	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

// slot runs one task at a time. An accelerator has two, so that one can fetch while
// the other computes.
type slot struct {
	stageIn
	number, device int
	name           string // of its task
	job            *job   // nil for the engine's own, which take no time
	idleSince      time.Duration
	// copyingSeen is network.copying when the kernel's end was last set.
	copyingSeen time.Duration
	// othersSeen is likewise how long the other side had computed.
	othersSeen time.Duration
}

// side is the CPU, or all accelerators.
type side struct {
	running int
	// busy is the time, up to since, for which any kernel ran.
	busy, since time.Duration
}

func (s *side) busyBy(now time.Duration) time.Duration {
	if s.running == 0 {
		return s.busy
	}
	return s.busy + now - s.since
}

// count changes the number of kernels that run on a device.
func (s *Simulation) count(device, change int) {
	own := &s.sides[min(device, 1)]
	*own = side{own.running + change, own.busyBy(s.now), s.now}
}

func (s *Simulation) othersBusy(device int) time.Duration {
	return s.sides[1-min(device, 1)].busyBy(s.now)
}

type device struct {
	Usage
	// computing is set while an accelerator runs a kernel, and next waits for its end.
	computing bool
	next      *slot
	// awaitingRoom wait for blocks of its memory to be released.
	awaitingRoom []*stageIn
}

func (d *driver) Wake(number int) {
	st, at := &d.slots[number], d.now
	if st.device != sched.CPU || d.now-st.idleSince > Duration(taskrt.SpinTime.Seconds()*d.weight) {
		at += Duration(d.machine.Wake.Seconds() * d.weight)
	}
	st.slot = st
	d.events.add(event{at: at, kind: slotWakes, stageIn: &st.stageIn})
}

func (s *Simulation) take(st *slot) {
	taken := s.stepper.Take(st.number, &st.staging)
	if taken == nil {
		st.idleSince = s.now
		return
	}
	st.weight, st.name = s.weight, taken.Name()
	if st.job, _ = taken.(*job); st.job != nil {
		st.weight = st.job.Weight
	}
	s.stage(&st.stageIn)
}

func (s *Simulation) startKernel(st *slot) {
	d := &s.devices[st.device]
	if d.computing {
		d.next = st
		return
	}
	d.computing = st.device != sched.CPU
	s.stepper.Begin(st.number)
	s.count(st.device, 1)
	var took time.Duration
	if j := st.job; j != nil {
		took = Duration(s.seconds(j, st.device))
		d.Tasks, d.Items = d.Tasks+j.Weight*float64(j.Parts), d.Items+j.Weight*float64(j.Items)
	}
	s.compute(st, took)
}

func (s *Simulation) compute(st *slot, took time.Duration) {
	width := 1
	if st.job != nil {
		width = st.job.Width
	}
	d := &s.devices[st.device]
	d.Busy = min(MaxTime, d.Busy+Duration(took.Seconds()*float64(width)))
	st.copyingSeen, st.othersSeen = s.network.copyingBy(s.now), s.othersBusy(st.device)
	s.events.add(event{at: s.now + took, kind: kernelEnds, stageIn: &st.stageIn})
}

// lost returns how much copies and the other side have delayed a kernel since
// its end was last set.
func (s *Simulation) lost(st *slot) time.Duration {
	lost := s.machine.CopyLoad[st.device] * float64(s.network.copyingBy(s.now)-st.copyingSeen)
	if st.job != nil && st.job.Interference != nil {
		longer := st.job.Interference[st.device]
		// Not their sum, under which a kernel might never end.
		lost = max(lost, longer/(1+longer)*float64(s.othersBusy(st.device)-st.othersSeen))
	}
	return time.Duration(lost)
}

func (s *Simulation) endKernel(st *slot) {
	d := &s.devices[st.device]
	if lost := s.lost(st); lost > time.Microsecond {
		s.compute(st, lost)
		return
	}
	s.count(st.device, -1)
	d.computing = false
	if next := d.next; next != nil {
		d.next = nil
		s.startKernel(next)
	}
	if s.options.KeepHostCopies {
		if staging, ok := s.stepper.HostCopies(st.number); ok {
			s.stage(&stageIn{staging: staging, weight: st.weight, end: func(err error) { s.endTask(st, err) }})
			return
		}
	}
	s.endTask(st, nil)
}

func (s *Simulation) endTask(st *slot, err error) {
	if st.job != nil && err == nil {
		s.jobEnded(st.job, st.device)
	}
	if st.staging.Release() {
		s.released(st.staging.Holder())
	}
	s.weight = st.weight
	s.stepper.End(st.number, err)
	s.take(st)
}
