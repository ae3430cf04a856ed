package mpi

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"github.com/tandemrt/tandem/internal/loader"
)

const (
	messageTag = iota
	gatherTag
	finalTag
)

// operation is a send or a receive that has begun.
type operation struct {
	peer, tag int
	incoming  bool
	buffer    []byte
	sent      func()
	pin       runtime.Pinner
}

// post begins an operation. The caller holds w.mu.
func (w *World) post(function *loader.Symbol, op *operation) error {
	if len(op.buffer) > math.MaxInt32 {
		return fmt.Errorf("a message of %d bytes is more than MPI can count", len(op.buffer))
	}
	op.pin.Pin(unsafe.SliceData(op.buffer))
	w.operations = append(w.operations, op)
	return w.requests.post(function, op.buffer, op.peer, op.tag)
}

// unlock releases w.mu. After an error, the library's state is undefined, so the job ends.
func (w *World) unlock(err error) {
	if w.mu.Unlock(); err != nil {
		w.Abort(fmt.Errorf("rank %d: %w", w.rank, err))
	}
}

// Send starts a message to another rank. Once Close has been called, it is dropped.
func (w *World) Send(to int, message []byte, sent func()) {
	if w.mu.Lock(); !w.leaving {
		w.unlock(w.post(mpiIsend, &operation{peer: to, tag: messageTag, buffer: message, sent: sent}))
	} else if w.mu.Unlock(); sent != nil {
		sent()
	}
}

// broadcast sends to all other ranks. It returns false if the last message has been sent already.
func (w *World) broadcast(tag int, message []byte, last bool) bool {
	var err error
	w.mu.Lock()
	could := !w.leaving
	for to := 0; to < w.ranks && could && err == nil; to++ {
		if to != w.rank {
			err = w.post(mpiIsend, &operation{peer: to, tag: tag, buffer: message})
		}
	}
	w.leaving = w.leaving || last
	w.unlock(err)
	return could
}

// Listen starts the delivery of messages. room must not call the world.
func (w *World) Listen(room func(bytes int) []byte, deliver func(from int, message []byte)) {
	if !w.hasCards { // a rank that has failed must not keep the others from hearing of it
		w.broadcast(gatherTag, []byte("{}"), false)
	}
	w.mu.Lock()
	w.room, w.deliver = room, deliver
	w.mu.Unlock()
	go w.keepPolling()
}

// Poll makes progress, unless another goroutine is doing so.
func (w *World) Poll() {
	if w.mu.TryLock() {
		w.polls.Add(1)
		w.progress()
	}
}

// progress releases w.mu, which the caller holds, and reports whether anything happened.
func (w *World) progress() (happened bool) {
	if w.ended {
		w.mu.Unlock()
		return false
	}
	var scratch [8]*operation
	found, err := w.receive()
	ended := scratch[:0]
	if err == nil {
		ended, err = w.collect(ended)
	}
	deliver := w.deliver
	if deliver != nil {
		ended, w.early = append(ended, w.early...), nil
	}
	ended = slices.DeleteFunc(ended, w.keep)
	w.unlock(err)
	for _, op := range ended {
		if op.incoming {
			deliver(op.peer, op.buffer)
		} else if op.sent != nil {
			op.sent()
		}
	}
	return found || len(ended) > 0
}

// receive begins to take the messages that have come.
func (w *World) receive() (found bool, err error) {
	const maxAtOnce = 64 // so that a flood does not hold up what has been received
	for range maxAtOnce {
		e, ok, err := w.requests.probe()
		if !ok {
			return found, err
		}
		op := &operation{peer: e.from, tag: e.tag, incoming: true}
		if found = true; e.tag == messageTag && w.room != nil {
			op.buffer = w.room(e.bytes)[:e.bytes]
		} else {
			op.buffer = make([]byte, e.bytes)
		}
		if err := w.post(mpiIrecv, op); err != nil {
			return true, err
		}
	}
	return true, nil
}

// collect appends the operations that have ended.
func (w *World) collect(ended []*operation) ([]*operation, error) {
	indices, err := w.requests.test()
	slices.Sort(indices)
	for _, i := range indices {
		ended = append(ended, w.operations[i])
	}
	for _, i := range slices.Backward(indices) {
		last := len(w.operations) - 1
		w.operations[i].pin.Unpin()
		w.operations[i], w.operations[last] = w.operations[last], nil
		w.operations = w.operations[:last]
		w.requests.remove(int(i))
	}
	return ended, err
}

// keep takes what has been received and is not to be delivered now.
func (w *World) keep(op *operation) (kept bool) {
	switch p := &w.peers[op.peer]; {
	case !op.incoming, op.tag == messageTag && w.deliver != nil:
		return false
	case op.tag == messageTag:
		w.early = append(w.early, op)
	case op.tag == gatherTag:
		p.contributions = append(p.contributions, op.buffer)
	default:
		p.left, p.cause = true, causeOf(op.peer, op.buffer)
	}
	return true
}

// MPI cannot wait for a message without spinning, so a waiter sleeps between
// polls, for a fraction of the time since the last event. A sleep and a poll cost
// some 10 µs of a core.
const (
	minSleep      = 50 * time.Microsecond
	maxSleep      = 2 * time.Millisecond
	sleepFraction = 8
)

// pollUntil returns when done, which is called under w.mu, is true.
func (w *World) pollUntil(done func() bool) {
	for since := time.Now(); ; {
		if w.mu.Lock(); done() {
			w.mu.Unlock()
			return
		}
		if w.progress() {
			since = time.Now()
		} else {
			sleep(min(max(time.Since(since)/sleepFraction, minSleep), maxSleep))
		}
	}
}

// keepPolling is the progress thread, which polls while no worker does.
func (w *World) keepPolling() {
	for ended := false; !ended; {
		polls := w.polls.Load()
		sleep(maxSleep)
		w.pollUntil(func() bool {
			ended = w.ended
			return ended || w.polls.Load() != polls
		})
	}
}
