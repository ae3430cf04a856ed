// Package steal balances divide-and-conquer programs among ranks. A task that is ready may
// be taken by an idle rank, with copies of its arrays and all that it goes on to submit. The task
// keeps its place in its own rank's order and receives the results, so dependencies work as in one
// process. How messages travel is left to the caller.
package steal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/taskrt"
)

// Stealer balances a recursion: it lends this rank's ready jobs to ranks that are idle, and
// borrows theirs when it is idle itself. Goroutines may share it.
type Stealer struct {
	ctx    context.Context // of borrowed jobs
	rank   int
	engine *taskrt.Engine
	send   func(to int, message []byte, payload bool)
	epoch  time.Time
	// kinds is replaced whole, under mu.
	kinds atomic.Pointer[[]Kind]
	// idleHandled is set once the lifelines know of an idle worker, so that workers can skip the lock.
	idleHandled atomic.Bool

	mu        sync.Mutex
	lifelines *lifelines
	deferred  []func()
	timer     *time.Timer // nil unless it is set
	arriving  int         // batches whose jobs are not yet offered here
	lent      map[int]*batch
	batches   int
	borrowed  map[[2]int]context.CancelFunc // by rank and number
	stopped   error
}

// batch is the jobs that went to a rank in one message.
type batch struct {
	to           int
	offers       []*Offer
	stopWatching func() bool
	ended        atomic.Bool
}

// The kinds of messages.
const (
	requestMessage = iota
	jobsMessage
	resultsMessage
	cancelMessage
	returnMessage // the jobs, untouched
)

// What became of a job.
const (
	succeeded = iota
	failed
	refused
)

// New returns a rank's stealer. Messages that are given to send must reach Receive on the other rank.
// payload is set for those with jobs or results.
func New(ctx context.Context, rank, ranks int, engine *taskrt.Engine, send func(to int, message []byte, payload bool)) *Stealer {
	t := &Stealer{
		ctx: ctx, rank: rank, engine: engine, send: send, epoch: time.Now(), lifelines: newLifelines(rank, ranks),
		lent: map[int]*batch{}, borrowed: map[[2]int]context.CancelFunc{},
	}
	t.kinds.Store(new([]Kind))
	return t
}

// Declare makes a kind's jobs stealable. All ranks must declare the same kinds in the same order.
func (t *Stealer) Declare(k Kind) {
	t.mu.Lock()
	defer t.unlock()
	if kinds := *t.kinds.Load(); !slices.Contains(kinds, k) {
		t.kinds.Store(new(append(slices.Clip(kinds), k)))
		t.lifelines.kinds++
		clear(t.lifelines.asked)
		t.engine.OnIdle(t.onIdle)
		t.askIf(true)
	}
}

// Offer is the part of a stealable job that concerns its lending.
type Offer struct {
	taskrt.Stealable
	stealer  *Stealer
	readyJob readyJob
	priority int
	// queued is set while the task is in its policy's queue. thieves.mu guards it.
	queued bool
}

// Prepare readies o for a job that a task is about to submit with some options, unless it
// cannot be stolen.
func (t *Stealer) Prepare(ctx context.Context, o *Offer, k Kind, job taskrt.Job, options *taskrt.Options) bool {
	depth := t.engine.Depth(ctx)
	bytes, ok := lentBytes(job.Uses())
	o.Own, o.Lender, o.stealer, o.priority = job, (*lender)(o), t, options.Priority
	o.readyJob = readyJob{offer: o, kind: slices.Index(*t.kinds.Load(), k), depth: depth, bytes: bytes}
	// The workers go down the tree first, which leaves its largest branches to thieves.
	options.Priority += depth
	return ok && depth > 0
}

// lender is an Offer as the engine sees it.
type lender Offer

func (l *lender) Offer() {
	t := l.stealer
	t.mu.Lock()
	defer t.unlock()
	l.queued = true
	t.publish(&l.readyJob)
}

func (t *Stealer) publish(w *readyJob) {
	t.lifelines.add(w, time.Since(t.epoch))
	t.setTimer()
}

func (l *lender) Withdraw() bool {
	t := l.stealer
	t.mu.Lock()
	defer t.unlock()
	l.queued = false
	kept := t.lifelines.take(&l.readyJob)
	if t.lifelines.queue.Len() == 0 {
		t.askIfAsleep()
	}
	return kept
}

// unlock does what was put off until t.mu is released.
func (t *Stealer) unlock() {
	deferred := t.deferred
	t.deferred = nil
	t.mu.Unlock()
	for _, do := range deferred {
		do()
	}
}

func (t *Stealer) sendControl(to int, numbers ...int) {
	var p packet
	p.put(numbers...)
	t.deferred = append(t.deferred, func() { t.send(to, p, false) })
}

func (t *Stealer) sendRequest(to int, number uint64, kinds int) {
	t.sendControl(to, requestMessage, int(number), kinds)
}

func (t *Stealer) onIdle() {
	if !t.idleHandled.Load() {
		t.mu.Lock()
		defer t.unlock()
		t.askIf(true)
	}
}

// askIf asks for jobs if a worker is idle, and none of this rank's own are waiting.
func (t *Stealer) askIf(idle bool) {
	if t.idleHandled.Store(idle); idle && t.lifelines.queue.Len() == 0 && t.arriving == 0 && t.stopped == nil {
		t.lifelines.announce(true, t.sendRequest)
	}
}

func (t *Stealer) askIfAsleep() {
	t.idleHandled.Store(false) // first, so that a worker that falls asleep after this check calls onIdle
	t.askIf(t.engine.HasSleeper())
}

func (t *Stealer) setTimer() {
	if t.timer == nil && t.stopped == nil && t.lifelines.pending() {
		t.timer = time.AfterFunc(minLocalWait, func() {
			t.mu.Lock()
			defer t.unlock()
			if t.timer = nil; t.lifelines.queue.Len() > 0 {
				t.lifelines.announce(false, t.sendRequest)
			}
			t.lend()
		})
	}
}

func (t *Stealer) lend() {
	if t.stopped != nil {
		return
	}
	t.lifelines.lend(time.Since(t.epoch), func(to int, jobs []*readyJob) {
		t.batches++
		b, number := &batch{to: to}, t.batches
		for _, w := range jobs {
			b.offers = append(b.offers, w.offer)
		}
		b.stopWatching = context.AfterFunc(b.offers[0].Context(), func() { t.forwardCancel(number, b) })
		t.deferred = append(t.deferred, func() { go t.sendBatch(number, b) }) // copies from a device take time
	})
	if t.lifelines.queue.Len() == 0 {
		t.askIfAsleep()
	}
	t.setTimer()
}

// forwardCancel tells a batch's thief once all its jobs are cancelled. It repeats the message
// until the batch ends, as that may overtake the jobs.
func (t *Stealer) forwardCancel(number int, b *batch) {
	t.mu.Lock()
	defer t.unlock()
	if b.ended.Load() {
		return
	}
	if !slices.ContainsFunc(b.offers, func(o *Offer) bool { return o.Context().Err() == nil }) {
		t.sendControl(b.to, cancelMessage, number)
	}
	time.AfterFunc(cancelInterval, func() { t.forwardCancel(number, b) })
}

const cancelInterval = 50 * time.Millisecond

func (t *Stealer) sendBatch(number int, b *batch) {
	var p packet
	var err error
	kinds := *t.kinds.Load()
	p.put(jobsMessage, number, len(b.offers))
	for _, o := range b.offers {
		k := kinds[o.readyJob.kind]
		p.put(o.readyJob.kind, o.priority)
		p.putBytes([]byte(k.Name()))
		p.putBytes(k.Args(o.Own))
		err = errors.Join(err, p.putUses(&o.Stealable))
	}
	t.mu.Lock()
	if err = errors.Join(err, t.stopped); err == nil {
		t.lent[number] = b
	}
	if t.mu.Unlock(); err == nil {
		t.send(b.to, p, true)
	} else {
		b.fail(err)
	}
}

func (b *batch) end() {
	b.ended.Store(true)
	b.stopWatching()
}

func (b *batch) fail(err error) {
	b.end()
	for _, o := range b.offers {
		o.Resume(&resultJob{own: o.Own, err: err})
	}
}

// Receive takes a message from another rank's stealer. It keeps the slice, and does not wait.
func (t *Stealer) Receive(from int, message []byte) {
	p := packet(message)
	kind, number := p.number(), p.number()
	t.mu.Lock()
	defer t.unlock()
	switch kind {
	case requestMessage:
		t.lifelines.recordRequest(from, uint64(number), p.number())
		t.lend()
	case jobsMessage:
		t.borrow(from, number, p)
	case resultsMessage:
		if b := t.endLoan(number); b != nil {
			t.takeResults(b, p)
		}
	case returnMessage:
		if b := t.endLoan(number); b != nil {
			t.offerAgain(b)
		}
	case cancelMessage:
		if cancel := t.borrowed[[2]int{from, number}]; cancel != nil {
			t.deferred = append(t.deferred, cancel)
		}
	}
}

// endLoan returns nil if the batch was given up.
func (t *Stealer) endLoan(number int) *batch {
	b := t.lent[number]
	if b != nil {
		delete(t.lent, number)
		b.end()
	}
	return b
}

func (t *Stealer) offerAgain(b *batch) {
	for _, o := range b.offers {
		if o.queued {
			t.publish(&o.readyJob)
		} else {
			t.deferred = append(t.deferred, func() { o.Resume(nil) })
		}
	}
}

func (t *Stealer) takeResults(b *batch, p packet) {
	for _, o := range b.offers {
		var instead taskrt.Job
		outcome, body := p.number(), make([][]byte, p.number())
		for i := range body {
			body[i] = p.bytes()
		}
		switch outcome {
		case succeeded:
			instead = &resultJob{own: o.Own, results: body}
		case failed:
			instead = &resultJob{own: o.Own, err: unpackError(body[0])}
		case refused:
			if instead = o.Own; !slices.Contains(t.lifelines.requests[b.to].refused, o.readyJob.kind) {
				t.lifelines.requests[b.to].refused = append(t.lifelines.requests[b.to].refused, o.readyJob.kind)
			}
		}
		t.deferred = append(t.deferred, func() { o.Resume(instead) })
	}
}

// Stop gives up on the other ranks: what they have borrowed fails with the cause, and what
// was borrowed from them is cancelled.
func (t *Stealer) Stop(cause error) {
	t.mu.Lock()
	defer t.unlock()
	t.stopped = fmt.Errorf("a job that another rank took is lost: %w", cause)
	if t.timer != nil {
		t.timer.Stop()
	}
	for _, b := range t.lent {
		t.deferred = append(t.deferred, func() { b.fail(t.stopped) })
	}
	for _, cancel := range t.borrowed {
		t.deferred = append(t.deferred, cancel)
	}
	clear(t.lent)
}
