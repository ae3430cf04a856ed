package sim

import (
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/taskrt"
)

// stageIn carries out the steps of a taskrt.Staging. Where a live worker would block, it
// waits for an event.
type stageIn struct {
	staging taskrt.Staging
	weight  float64
	// Either slot is set, and runs a kernel next, or end is called.
	slot *slot
	end  func(error)
	// awaited counts the transfers that must end before the next step.
	awaited int
}

// stage goes on until the staging has to wait, or is done.
func (s *Simulation) stage(e *stageIn) {
	for {
		switch step := e.staging.Next(nil); step.Action {
		case taskrt.Copy:
			for _, list := range [...][]*data.Transfer{step.Fetch.Start, step.Fetch.Await} {
				for _, t := range list {
					f := flowOf(t)
					f.waiters = append(f.waiters, e)
					e.awaited++
				}
			}
			s.request(step.Fetch, step.Rank, e.weight)
			return
		case taskrt.StartCopy:
			s.request(step.Fetch, step.Rank, e.weight)
		case taskrt.AwaitRelease:
			d := &s.devices[e.staging.Holder()]
			d.awaitingRoom = append(d.awaitingRoom, e)
			return
		case taskrt.Done:
			s.staged(e, step.Err)
			return
		}
	}
}

func (s *Simulation) staged(e *stageIn, err error) {
	if e.staging.Evicted() {
		s.devices[e.staging.Holder()].Evictions++
	}
	s.sampleHost()
	switch st := e.slot; {
	case st == nil:
		e.staging.Release()
		s.released(e.staging.Holder())
		s.weight = e.weight
		e.end(err)
	case err != nil:
		s.endTask(st, fmt.Errorf("%s on %s: %w", st.name, s.machine.Devices[st.device].ID, err))
	default:
		s.startKernel(st)
	}
}

// released restarts the stagings that wait for room in a device's memory.
func (s *Simulation) released(holder int) {
	s.stepper.Directory().Garbage() // which has no buffers to free
	d := &s.devices[holder]
	for _, e := range d.awaitingRoom {
		s.events.add(event{at: s.now, kind: stagingResumes, stageIn: e})
	}
	d.awaitingRoom = slices.Delete(d.awaitingRoom, 0, len(d.awaitingRoom))
}

func (s *Simulation) sampleHost() {
	if s.options.HostLimit > 0 {
		s.host.Peak = max(s.host.Peak, s.stepper.Directory().HostReserved())
	}
}

func (d *driver) Stage(of taskrt.Job, staging taskrt.Staging, done func()) {
	s, weight := (*Simulation)(d), d.weight
	if j, ok := of.(*job); ok {
		weight = j.Weight
	}
	if done != nil {
		s.events.add(event{at: s.now, kind: stagingResumes, stageIn: &stageIn{staging: staging, weight: weight, end: func(error) { done() }}})
		return
	}
	for step := staging.Next(nil); step.Action != taskrt.Done; step = staging.Next(nil) {
		s.request(step.Fetch, step.Rank, weight)
	}
}
