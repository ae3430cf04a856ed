package taskrt

import (
	"errors"
	"fmt"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
)

// Staging is the state machine that puts a task's data in place in one memory. It reserves
// blocks, evicting others if need be, fetches what the task reads, and claims what it writes.
//
// It only decides: it calls no device, reads no clock and never waits. Its owner calls Next and
// carries out the step, until the action is Done. A live worker does that by blocking
// (transfers.go), and the simulator by events. One goroutine at a time may use it.
type Staging struct {
	engine *Engine
	// holder is the device that owns the memory.
	holder  *device
	request data.Request
	purpose purpose
	phase   phase
	// rank and source apply to the copies of a prefetch.
	rank   data.Rank
	source int
	// readAhead is the one that this staging makes, or for a task the one that must end first. It may be nil.
	readAhead *readAhead
	// pinPrior keeps the other replicas of what the task changes, so that it can run again.
	pinPrior bool

	// reserved is set while it holds blocks. They are nil if the data never left the host.
	reserved bool
	blocks   []*data.Block
	prior    []data.PriorReplica
	// evicting is set while it is counted in holder.evicting.
	evicting, evicted bool
	refetches         int
	// err is the outcome once the phase is ended.
	err error
}

type purpose uint8

const (
	// forTask keeps the blocks until Release.
	forTask purpose = iota
	// forSync makes the memory's copy valid and keeps nothing. For the host, a paged array may stay on the disk.
	forSync
	// forDiscard resets the elements of a paged array to their initial values, and frees their blocks.
	forDiscard
	// forPrefetch only starts the copies, and evicts nothing that a queued task wants.
	forPrefetch
	// forReadAhead pages in for a task that a CPU worker has taken early, if there is room now.
	forReadAhead
)

// phase says what Next does. Those that end in "ed" take the result of the last step.
type phase uint8

const (
	starting phase = iota
	flushed
	reserving
	evicted
	allocating
	allocated
	fetching
	fetched
	claiming
	ended
)

// Action is what the owner of a Staging must do.
type Action uint8

const (
	proceed Action = iota // never leaves Next
	// Done ends the staging with Step.Err. After an error it holds no blocks.
	Done
	// Allocate gives buffers to the reserved blocks that have none.
	Allocate
	// Copy makes the transfers of Step.Fetch, and waits for all of them.
	Copy
	// StartCopy queues the transfers of Step.Fetch at Step.Rank, and does not wait.
	StartCopy
	// AwaitRelease waits until a task or a transfer releases a block of the memory.
	AwaitRelease
)

// Step is an action and its arguments.
type Step struct {
	Action Action
	Fetch  data.Fetch
	Rank   data.Rank
	Err    error
	// releases is the memory's count from before AwaitRelease was decided, so that none is missed.
	releases uint64
}

func (e *Engine) newStaging(d *device, uses []data.Use, p purpose) Staging {
	return Staging{engine: e, holder: e.holders[d.memory], request: data.Request{Uses: uses, Early: p >= forPrefetch}, purpose: p, source: data.Nearest}
}

// Next takes the error of the last Allocate or Copy, or else nil, and returns the next step.
func (s *Staging) Next(result error) (step Step) {
	for ; step.Action == proceed; result = nil {
		switch s.phase {
		case starting:
			step = s.start()
		case flushed:
			s.endOr(result, reserving)
		case reserving:
			step = s.reserve()
		case evicted:
			if result != nil {
				result = fmt.Errorf("making room on %s: %w", s.place(), result)
			}
			s.endOr(result, reserving)
		case allocating:
			if s.phase = fetching; !s.onHost() {
				s.phase, step.Action = allocated, Allocate
			}
		case allocated:
			step = s.checkAllocation(result)
		case fetching:
			step = s.fetch()
		case fetched:
			s.checkFetch(result)
		case claiming:
			// An error of these transfers concerns only those who asked for them.
			if step = copyStep(data.Fetch{Await: s.engine.directory.Claim(s.request.Uses, s.blocks)}); step.Action == proceed {
				s.phase = ended
			}
		case ended:
			if s.setEvicting(false); s.err != nil || s.purpose != forTask {
				s.Release()
			}
			step.Action, step.Err = Done, s.err
		}
	}
	return step
}

// Release gives up the blocks, and reports whether it held any.
func (s *Staging) Release() (held bool) {
	if held, s.reserved = s.reserved, false; held {
		s.engine.release(s.holder, s.blocks)
	}
	return held
}

// Holder returns the device that owns the memory. That is the CPU for an accelerator that shares the host's.
func (s *Staging) Holder() int { return s.holder.index }

// Evicted reports whether an accelerator had to make room.
func (s *Staging) Evicted() bool { return s.evicted }

func (e *Engine) release(d *device, blocks []*data.Block) {
	e.directory.Release(blocks)
	e.holders[d.memory].released.announce()
}

func (s *Staging) onHost() bool { return s.holder.memory == data.HostMemory }

func (s *Staging) place() string {
	if s.onHost() {
		return "the host"
	}
	return s.holder.id
}

func (s *Staging) end(err error) { s.phase, s.err = ended, err }

// endOr ends the staging if err is not nil, and else goes on to a phase.
func (s *Staging) endOr(err error, next phase) {
	if s.phase = next; err != nil {
		s.end(err)
	}
}

func copyStep(f data.Fetch) Step {
	if len(f.Start)+len(f.Await) == 0 {
		return Step{}
	}
	return Step{Action: Copy, Fetch: f, Rank: data.Urgent}
}

func startCopyStep(f data.Fetch, rank data.Rank) Step {
	if len(f.Start)+len(f.Await) == 0 {
		return Step{}
	}
	return Step{Action: StartCopy, Fetch: f, Rank: rank}
}

// onHostOnly reports whether the uses' arrays never left the host, so that they need no staging there.
func onHostOnly(e *Engine, uses []data.Use) bool {
	if len(e.devices) == 1 && !e.directory.Paging() {
		return true
	}
	for i := range uses {
		if !uses[i].OnHostOnly() {
			return false
		}
	}
	return true
}

func (s *Staging) start() Step {
	if s.readAhead != nil && s.purpose == forTask {
		if releases := s.holder.released.count(); !s.readAhead.arrived() {
			return Step{Action: AwaitRelease, releases: releases}
		}
		s.readAhead.consume()
	}
	switch s.phase = reserving; {
	case !s.onHost():
	case onHostOnly(s.engine, s.request.Uses):
		s.phase = ended
	case s.purpose == forSync:
		return s.flush()
	case s.purpose == forDiscard:
		return s.discard()
	}
	return Step{}
}

// flush takes the paged arrays out of a sync, and brings those off the accelerators without
// reserving room for them on the host.
func (s *Staging) flush() Step {
	var all data.Fetch
	var rest []data.Use
	for _, u := range s.request.Uses {
		if !u.View.Datum.Paged() {
			rest = append(rest, u)
		} else if !u.Empty() {
			f := s.engine.directory.Evacuate(u)
			all.Start, all.Await = append(all.Start, f.Start...), append(all.Await, f.Await...)
		}
	}
	s.request.Uses, s.phase = rest, flushed
	return copyStep(all)
}

// discard starts again after waiting for transfers that are still moving the elements.
func (s *Staging) discard() Step {
	u := s.request.Uses[0]
	for _, r := range u.Regions(nil) {
		if busy := s.engine.directory.Discard(u.View.Datum.Binding(), r.Box); busy != nil {
			s.phase = starting
			return copyStep(data.Fetch{Await: busy})
		}
	}
	s.phase = ended
	return Step{}
}

func (s *Staging) hold(blocks []*data.Block) {
	s.blocks, s.reserved, s.phase = blocks, true, allocating
}

func (s *Staging) reserve() Step {
	dir := s.engine.directory
	if s.purpose == forPrefetch {
		blocks, saving, err := dir.ReserveAhead(s.holder.memory, s.request.Uses)
		if s.phase = ended; err == nil { // the task itself will meet the error
			s.hold(blocks)
		}
		return startCopyStep(saving, s.rank)
	}
	if s.onHost() && dir.Paging() {
		return s.reservePaged()
	}
	blocks, err := dir.Reserve(s.holder.memory, s.request.Uses)
	if errors.Is(err, data.ErrFull) {
		return s.evict(nil)
	}
	if s.setEvicting(false); err != nil {
		s.end(err)
	} else {
		s.hold(blocks)
	}
	return Step{}
}

// evict works on one victim in an accelerator's memory. refusal is the driver's error, if it
// was the driver and not the directory that found the memory full.
func (s *Staging) evict(refusal error) Step {
	s.setEvicting(true)
	releases := s.holder.released.count()
	eviction := s.engine.directory.Evict(s.holder.memory, s.request.Uses)
	switch s.phase = evicted; {
	case eviction.Empty:
		s.endOr(refusal, reserving) // a full memory may have emptied since
	case eviction.Busy:
		return Step{Action: AwaitRelease, releases: releases}
	}
	return copyStep(eviction.Fetch)
}

func (s *Staging) setEvicting(on bool) {
	switch {
	case on == s.evicting:
	case on:
		s.evicted = true
		s.holder.evicting.Add(1)
	default:
		s.holder.evicting.Add(-1)
	}
	s.evicting = on
}

// reservePaged reserves blocks on a host that pages, where the directory evicts as it goes.
func (s *Staging) reservePaged() Step {
	e, r := s.engine, s.request
	releases := s.holder.released.count()
	g, err := e.directory.ReserveOnHost(r)
	if err == nil && g.Blocks == nil && len(g.Start)+len(g.Await) == 0 && !r.Early {
		// Counting the holders that wait for others takes their locks, so it comes second.
		if r.Blocked = e.paging.parked(); r.Blocked > 0 {
			g, err = e.directory.ReserveOnHost(r)
		}
	}
	switch {
	case err != nil:
		s.end(err)
	case g.Blocks != nil:
		if s.hold(g.Blocks); g.Exceeds {
			e.noteExceeded()
		}
		return startCopyStep(g.Fetch, data.Background)
	case len(g.Start)+len(g.Await) > 0:
		s.phase = evicted
		return copyStep(g.Fetch)
	case r.Early:
		s.end(data.ErrFull)
	default:
		return Step{Action: AwaitRelease, releases: releases}
	}
	return Step{}
}

func (s *Staging) checkAllocation(err error) Step {
	if errors.Is(err, devices.ErrOutOfMemory) && s.purpose != forPrefetch {
		s.Release()
		return s.evict(err)
	}
	s.endOr(err, fetching)
	return Step{}
}

func (s *Staging) fetch() Step {
	dir := s.engine.directory
	if s.purpose == forReadAhead && s.refetches == 0 {
		s.readAhead.blocks = s.blocks
		dir.Want(s.blocks, 1)
	}
	f := dir.FetchFrom(s.source, s.request.Uses, s.blocks)
	if s.purpose == forPrefetch {
		s.phase = ended
		return startCopyStep(f, s.rank)
	}
	s.phase = fetched
	return copyStep(f)
}

func (s *Staging) checkFetch(err error) {
	e := s.engine
	switch {
	case errors.Is(err, devices.ErrLost) && s.refetches < len(e.devices):
		// The source was lost after the copy was planned. Another device may have the elements.
		e.disownLost()
		s.refetches, s.phase = s.refetches+1, fetching
	case s.purpose == forReadAhead:
		s.end(err)
	default:
		if s.endOr(err, claiming); err == nil && s.pinPrior {
			s.prior = e.directory.PinPriorReplicas(s.request.Uses, s.blocks)
		}
	}
}

// prefetch starts the copies that some of a job's uses will need on a device. from is the
// memory to prefer as their source, or data.Nearest.
func (e *Engine) prefetch(job Job, device int, uses []data.Use, rank data.Rank, from int) {
	d := e.devices[device]
	switch {
	case e.Lost()>>device&1 != 0:
	case d.evicting.Load() > 0: // it would take the room that a task is making for itself
	case d.memory == data.HostMemory && onHostOnly(e, uses):
	case !e.directory.Resident(d.memory, uses):
		s := e.newStaging(d, uses, forPrefetch)
		s.rank, s.source = rank, from
		e.driver.Stage(job, s, nil)
	}
}

// hostCopies returns the staging that copies to the host what the task has written. ok is false
// unless Config.KeepHostCopies asks for that.
func (a *Activation) hostCopies(e *Engine) (s Staging, ok bool) {
	if !e.config.KeepHostCopies || a.device.memory == data.HostMemory {
		return s, false
	}
	var written []data.Use
	for i, own := range a.task.job.Uses() {
		part := new(data.Part)
		for _, r := range a.uses[i].Regions(nil) {
			if r.Mode != data.Read && own.Mode != data.Scratch {
				part.Regions = append(part.Regions, data.Region{Box: r.Box})
			}
		}
		if part.Regions != nil {
			written = append(written, data.Use{View: a.uses[i].View, Part: part})
		}
	}
	return e.newStaging(e.devices[0], written, forSync), true
}
