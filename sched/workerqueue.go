package sched

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"
)

// workerQueue is a worker's queue in the dm family, with the predicted time of its tasks.
type workerQueue struct {
	device *device
	// place is the worker's among those of its device.
	place int
	_     [cacheLine]byte

	// queuedTime is the sum of the lengths of the waiting tasks.
	queuedTime atomic.Int64
	// takenUntil is when the tasks that the worker took should end, or 0 for none.
	takenUntil atomic.Int64
	// filledAt is when the queue last stopped being empty.
	filledAt atomic.Int64
	waiting  atomic.Int32
	samples  atomic.Int32
	inbox    inbox[entry] // to queue

	// mu guards the rest.
	mu    sync.Mutex
	queue bucketQueue[entry]
	// inFlight and lastLength are kept for accelerators only.
	inFlight   int
	lastLength time.Duration
	_          [cacheLine]byte
}

// entry is a task that has been placed.
type entry struct {
	task Task
	// length is how long it should keep the worker, waiting for inputs included.
	length time.Duration
	// priority is its priority, or 0 if the queue is not sorted.
	priority int
	// sample says that it was placed to calibrate a model.
	sample bool
}

// busyFor returns how long the worker needs for all that it was given.
func (s *workerQueue) busyFor(now time.Duration) time.Duration {
	return max(0, time.Duration(s.takenUntil.Load())-now) + time.Duration(s.queuedTime.Load())
}

// load counts the tasks that wait, and one more if any runs.
func (s *workerQueue) load() int { return int(s.waiting.Load()) + int(min(1, s.takenUntil.Load())) }

// late reports whether a task waits that should have started.
func (s *workerQueue) late(now time.Duration) bool {
	return s.waiting.Load() > 0 && int64(now) > max(s.takenUntil.Load(), s.filledAt.Load())
}

func (s *workerQueue) enqueue(now time.Duration, b entry) {
	if s.account(b, +1) == 1 {
		s.filledAt.Store(int64(now))
	}
	for !s.inbox.send(b) {
		s.mu.Lock()
		s.receive()
		s.mu.Unlock()
	}
}

func (s *workerQueue) receive() { s.inbox.receive(func(b entry) { s.queue.push(b.priority, b) }) }

// account counts an entry in or out, and returns how many then wait.
func (s *workerQueue) account(b entry, sign int32) int32 {
	s.queuedTime.Add(int64(sign) * int64(b.length))
	if b.sample {
		s.samples.Add(sign)
	}
	return s.waiting.Add(sign)
}

// take returns the next entry, whose task is nil if there is none.
func (s *workerQueue) take(readyFirst bool) (b entry) {
	if s.waiting.Load() == 0 {
		return b
	}
	s.mu.Lock()
	if s.receive(); s.queue.size > 0 {
		at := 0
		if readyFirst {
			at = s.mostReady()
		}
		b = s.queue.remove(at)
		s.account(b, -1)
	}
	s.mu.Unlock()
	return b
}

// mostReady returns the place of the task that lacks the fewest bytes, of those
// that are as urgent as the first.
func (s *workerQueue) mostReady() (best int) {
	// Copies start in the order of the queue, so those far back are rarely first,
	// and to ask them all would make a long queue quadratic.
	const window = 32
	tasks := s.queue.top()
	if tasks.size == 1 {
		return 0
	}
	head := tasks.at(0).task
	priority, lowest := head.Priority(), head.Missing(s.device.id)
	for i := 1; i < min(tasks.size, window) && lowest.Bytes > 0; i++ {
		t := tasks.at(i).task
		if t.Priority() < priority {
			continue
		}
		m := t.Missing(s.device.id)
		if cmp.Or(cmp.Compare(m.Bytes, lowest.Bytes), cmp.Compare(m.Unrequested, lowest.Unrequested)) < 0 {
			best, lowest = i, m
		}
	}
	return best
}

// start records that the worker took a task. A core that asks for one is free,
// even if tasks that it took earlier are waiting for their children.
func (s *workerQueue) start(now, length time.Duration) {
	if s.device.id == CPU {
		s.takenUntil.Store(int64(now + length))
		return
	}
	s.mu.Lock()
	s.inFlight++
	s.lastLength = length
	s.takenUntil.Store(max(int64(now), s.takenUntil.Load()) + int64(length))
	s.mu.Unlock()
}

// end replaces the predicted end by the real one, so that errors do not add up.
func (s *workerQueue) end(now time.Duration) {
	if s.device.id == CPU {
		s.takenUntil.Store(0)
		return
	}
	s.mu.Lock()
	if s.inFlight--; s.inFlight > 0 {
		s.takenUntil.Store(int64(now + s.lastLength))
	} else {
		s.takenUntil.Store(0)
	}
	s.mu.Unlock()
}
