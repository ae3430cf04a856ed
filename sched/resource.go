package sched

import (
	"math/bits"
	"slices"
	"time"

	"github.com/tandemrt/tandem/sched/internal/listsched"
)

// step is a task or a copy in a plan.
type step struct {
	// A task has a node, and a copy an input.
	node     *node
	input    Input
	resource *resource
	// after lists the steps that must end first, and next those that count this one in waiting.
	after, next []*step
	// start is the planned time, and due the expected end once it has begun.
	start, length, due time.Duration
	// waiting counts the copies that a task lacks, plus one until it is ready. A copy
	// waits for what brings its value to the source.
	waiting  int32
	position int32 // in resource.planned
	from, to uint8
	state    nodeState // pending, begun or finished
}

// expectedEnd assumes that a step which is late by some time needs that much time again.
func (s *step) expectedEnd(now time.Duration) time.Duration { return max(s.due, 2*now-s.due) }

// mayStartBy is false if the steps before s, looked at to some depth, take too long.
func (s *step) mayStartBy(now, by time.Duration, depth int) bool {
	if by < now {
		return false
	}
	for i := 0; i < len(s.after) && depth > 0; i++ {
		switch before := s.after[i]; before.state {
		case finished:
		case begun:
			if before.expectedEnd(now) > by {
				return false
			}
		default:
			if start := by - before.length; before.resource.freeAt(now) > start || !before.mayStartBy(now, start, depth-1) {
				return false
			}
		}
	}
	return true
}

// resource is a device or a channel, which takes its steps in the planned order, unless waiting
// for one would cost more than it gains.
type resource struct {
	// width is how many steps it works on at once, and capacity how many it holds.
	width, capacity int
	// shared is set for the bus. A copy may outlast its turn there, and is no reason to wait then.
	shared  bool
	planned []*step
	// head is the first position whose step has not begun.
	head int
	// available has a bit for each position whose step could begin.
	available []uint64
	running   []*step
	// held is set while it keeps an available step back, which it has done since heldSince.
	held      bool
	heldSince time.Duration
}

// arrange sorts the planned steps by their starts, once all are there.
func (r *resource) arrange(span listsched.Span) {
	if len(r.planned) == 0 {
		return
	}
	// Sorting numbers is several times quicker than sorting steps.
	keys, steps := make([]uint64, len(r.planned)), r.planned
	shift := bits.Len(uint(len(steps)))
	dropped := max(0, bits.Len64(uint64(span.End-span.Start))+shift-64)
	for i, s := range steps {
		keys[i] = uint64(max(0, s.start-span.Start))>>dropped<<shift | uint64(i)
	}
	slices.Sort(keys)
	r.planned, r.available = make([]*step, len(steps)), make([]uint64, (len(steps)+63)/64)
	for i, key := range keys {
		s := steps[key&(1<<shift-1)]
		r.planned[i] = s
		if s.position = int32(i); s.waiting == 0 {
			r.toggle(s)
		}
	}
}

// toggle makes a step available, or takes that back.
func (r *resource) toggle(s *step) { r.available[s.position/64] ^= 1 << (s.position % 64) }

func (s *step) satisfy() {
	if s.waiting--; s.waiting == 0 {
		s.resource.toggle(s)
	}
}

// first returns the available step that is planned earliest, or nil.
func (r *resource) first() *step {
	for i := r.head / 64; i < len(r.available); i++ {
		if word := r.available[i]; word != 0 {
			return r.planned[64*i+bits.TrailingZeros64(word)]
		}
	}
	return nil
}

// freeAt returns when a step that began now would be worked on.
func (r *resource) freeAt(now time.Duration) time.Duration {
	switch {
	case len(r.running) < r.width:
		return now
	case r.width == 1:
		return max(now, r.running[len(r.running)-1].due)
	}
	soonest := listsched.Never
	for _, s := range r.running {
		soonest = min(soonest, s.due)
	}
	return max(now, soonest)
}

// obstructs looks at lookWidth of the earlier steps, and lookDepth levels of their predecessors.
// More made no difference on Cholesky with 10% noise.
const lookWidth, lookDepth = 8, 3

// obstructs reports whether s would be in the way of the steps that are planned before it,
// for more than half its length. To allow no delay at all cost 2% under noise.
func (r *resource) obstructs(now time.Duration, s *step) bool {
	free := max(1, r.width-len(r.running))
	by := r.freeAt(now) + s.length/2
	for i, seen := r.head, 0; i < int(s.position) && seen < lookWidth+r.width; i++ {
		if earlier := r.planned[i]; earlier.state == pending {
			if seen++; earlier.mayStartBy(now, by, lookDepth) {
				if free--; free == 0 {
					return true
				}
			}
		}
	}
	return false
}

// next returns a step to begin now, or else the time at which to ask again. A step is
// kept back for no longer than it would take, whatever the plan says and however busy the
// resource seems: a task that runs may be waiting for it.
func (r *resource) next(now time.Duration) (*step, time.Duration) {
	s := r.first()
	if s == nil {
		r.held = false
		return nil, listsched.Never
	}
	if free := r.freeAt(now); r.shared && free > now {
		return nil, free
	}
	if len(r.running) >= r.capacity || r.obstructs(now, s) {
		if !r.held {
			r.held, r.heldSince = true, r.freeAt(now)
		}
		if until := r.heldSince + s.length; now < until {
			return nil, until
		}
	}
	r.toggle(s)
	s.state, s.due = begun, r.freeAt(now)+s.length
	r.running, r.held = append(r.running, s), false
	for r.head < len(r.planned) && r.planned[r.head].state != pending {
		r.head++
	}
	return s, now
}

// end takes a step that has begun off its resource, and tells those that wait for it.
func (s *step) end() {
	if r := s.resource; r != nil {
		at := slices.Index(r.running, s)
		r.running, r.held = slices.Delete(r.running, at, at+1), false
	}
	for _, next := range s.next {
		next.satisfy()
	}
	*s = step{state: finished}
}
