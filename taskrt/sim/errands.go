package sim

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/taskrt"
)

// errand puts uses in place on a device, by the steps that a live worker takes:
// reserve, fetch, claim. Where that one would block, it waits for an event.
type errand struct {
	device int
	name   string
	uses   []data.Use
	weight float64
	// Either seat is set, and runs a kernel next, or end is.
	seat *seat
	end  func(error)

	blocks   []*data.Block
	awaited  int // transfers
	evicting bool
}

func (s *Simulation) onHostOnly(device int, uses []data.Use) bool {
	if s.stepper.Memory(device) != data.HostMemory {
		return false
	}
	for i := range uses {
		if !uses[i].OnHostOnly() {
			return false
		}
	}
	return true
}

func (s *Simulation) reserve(e *errand) {
	if s.onHostOnly(e.device, e.uses) {
		s.proceed(e)
		return
	}
	dir, memory, d := s.stepper.Directory(), s.stepper.Memory(e.device), &s.devices[e.device]
	blocks, err := dir.Reserve(memory, e.uses)
	for ; errors.Is(err, data.ErrFull); blocks, err = dir.Reserve(memory, e.uses) {
		if !e.evicting {
			e.evicting, d.evicting, d.Evictions = true, d.evicting+1, d.Evictions+1
		}
		step := dir.Evict(memory, e.uses)
		if step.Busy {
			d.cramped = append(d.cramped, e)
			return
		}
		if s.await(e, step.Fetch) {
			return
		}
	}
	if e.evicting {
		e.evicting, d.evicting = false, d.evicting-1
	}
	if err != nil {
		s.finish(e, fmt.Errorf("%s on %s: %w", e.name, s.machine.Devices[e.device].ID, err))
		return
	}
	if e.blocks = blocks; !s.await(e, dir.Fetch(e.uses, blocks)) {
		s.claim(e)
	}
}

// await reports whether there is anything to wait for. If so, resume follows.
func (s *Simulation) await(e *errand, f data.Fetch) bool {
	for _, list := range [...][]*data.Transfer{f.Start, f.Await} {
		for _, t := range list {
			f := flowOf(t)
			f.waiters = append(f.waiters, e)
			e.awaited++
		}
	}
	s.request(f, data.Needed, e.weight)
	return e.awaited > 0
}

func (s *Simulation) resume(e *errand) {
	if e.blocks == nil {
		s.reserve(e)
	} else {
		s.claim(e)
	}
}

func (s *Simulation) claim(e *errand) {
	if !s.await(e, data.Fetch{Await: s.stepper.Directory().Claim(e.uses, e.blocks)}) {
		s.proceed(e)
	}
}

func (s *Simulation) proceed(e *errand) {
	if e.seat != nil {
		s.startKernel(e.seat)
	} else {
		s.finish(e, nil)
	}
}

func (s *Simulation) finish(e *errand, err error) {
	if e.blocks != nil {
		s.stepper.Directory().Release(e.blocks)
		e.blocks = nil
		s.roomMayBeFree(e.device)
	}
	if s.weight = e.weight; e.seat == nil {
		e.end(err)
		return
	}
	s.stepper.End(e.seat.number, err)
	s.take(e.seat)
}

func (s *Simulation) roomMayBeFree(device int) {
	s.stepper.Directory().Garbage() // which has no buffers to free
	d := &s.devices[device]
	for _, e := range d.cramped {
		s.agenda.add(event{at: s.now, kind: errandStarts, errand: e})
	}
	d.cramped = slices.Delete(d.cramped, 0, len(d.cramped))
}

func (d *driver) Prefetch(of taskrt.Job, device int, uses []data.Use, rank data.Rank, from int) {
	s, dir := (*Simulation)(d), d.stepper.Directory()
	if s.devices[device].evicting > 0 || s.onHostOnly(device, uses) || dir.Settled(s.stepper.Memory(device), uses) {
		return
	}
	weight := s.weight
	if j, ok := of.(*job); ok {
		weight = j.Weight
	}
	blocks, saving, err := dir.ReserveAhead(s.stepper.Memory(device), uses)
	if s.request(saving, rank, weight); err == nil {
		f := dir.FetchFrom(from, uses, blocks)
		dir.Release(blocks)
		s.request(f, rank, weight)
	}
}
