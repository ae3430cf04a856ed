// Package steal balances divide-and-conquer programs among ranks. A task that is ready may
// be taken by an idle rank, with copies of its arrays and all that it goes on to submit. Its
// results come back to the task that it stays on its own rank, so the order of tasks is
// that of one process. How messages travel is left to the caller.
package steal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/taskrt"
)

// Thieves balances a recursion: it lends this rank's ready jobs to ranks that are idle, and
// borrows theirs when it is idle itself. Goroutines may share it.
type Thieves struct {
	ctx    context.Context // of borrowed jobs
	rank   int
	engine *taskrt.Engine
	send   func(to int, message []byte, cargo bool)
	epoch  time.Time
	// kinds is replaced whole, under mu.
	kinds atomic.Pointer[[]Kind]
	// content is set while a worker that runs dry has nothing to announce.
	content atomic.Bool

	mu       sync.Mutex
	market   *market
	outbox   []func()
	alarm    *time.Timer // nil unless it is set
	arriving int         // batches whose jobs are not yet offered here
	lent     map[int]*batch
	batches  int
	borrowed map[[2]int]context.CancelFunc // by rank and number
	stopped  error
}

// batch is the jobs that went to a rank in one message.
type batch struct {
	to     int
	offers []*Offer
	unhook func() bool
	ended  atomic.Bool
}

// The kinds of messages.
const (
	wishMessage = iota
	jobsMessage
	resultsMessage
	cancelMessage
	returnMessage // the jobs, untouched
)

// What became of a job.
const (
	succeeded = iota
	failed
	wasInvalid
	refused
)

// New returns a rank's. Messages that are given to send must reach Hear on the other rank.
// Cargo is those with jobs or results.
func New(ctx context.Context, rank, ranks int, engine *taskrt.Engine, send func(to int, message []byte, cargo bool)) *Thieves {
	t := &Thieves{
		ctx: ctx, rank: rank, engine: engine, send: send, epoch: time.Now(), market: newMarket(rank, ranks),
		lent: map[int]*batch{}, borrowed: map[[2]int]context.CancelFunc{},
	}
	t.kinds.Store(new([]Kind))
	return t
}

// Declare makes a kind's jobs stealable. All ranks must declare the same kinds in the same order.
func (t *Thieves) Declare(k Kind) {
	t.mu.Lock()
	defer t.unlock()
	if kinds := *t.kinds.Load(); !slices.Contains(kinds, k) {
		t.kinds.Store(new(append(slices.Clip(kinds), k)))
		t.market.kinds++
		clear(t.market.asked)
		t.engine.OnDry(t.ranDry)
		t.askIf(true)
	}
}

// Offer is the part of a stealable job that concerns its lending.
type Offer struct {
	taskrt.Loan
	thieves  *Thieves
	ware     ware
	priority int
	// queued is set while the task is in its policy's queue. thieves.mu guards it.
	queued bool
}

// Prepare readies o for a job that a task is about to submit with some options, unless it
// cannot be stolen.
func (t *Thieves) Prepare(ctx context.Context, o *Offer, k Kind, job taskrt.Job, options *taskrt.Options) bool {
	depth := t.engine.Depth(ctx)
	bytes, ok := lentBytes(job.Uses())
	o.Own, o.Lender, o.thieves, o.priority = job, (*lender)(o), t, options.Priority
	o.ware = ware{offer: o, kind: slices.Index(*t.kinds.Load(), k), depth: depth, bytes: bytes}
	// The workers go down the tree first, which leaves its largest branches to thieves.
	options.Priority += depth
	return ok && depth > 0
}

// lender is an Offer as the engine sees it.
type lender Offer

func (l *lender) Offer() {
	t := l.thieves
	t.mu.Lock()
	defer t.unlock()
	l.queued = true
	t.display(&l.ware)
}

func (t *Thieves) display(w *ware) {
	t.market.add(w, time.Since(t.epoch))
	t.setAlarm()
}

func (l *lender) Withdraw() bool {
	t := l.thieves
	t.mu.Lock()
	defer t.unlock()
	l.queued = false
	kept := t.market.take(&l.ware)
	if t.market.queue.Len() == 0 {
		t.askIfAsleep()
	}
	return kept
}

// unlock does what was put off until t.mu is released.
func (t *Thieves) unlock() {
	outbox := t.outbox
	t.outbox = nil
	t.mu.Unlock()
	for _, do := range outbox {
		do()
	}
}

func (t *Thieves) post(to int, numbers ...int) {
	var p parcel
	p.put(numbers...)
	t.outbox = append(t.outbox, func() { t.send(to, p, false) })
}

func (t *Thieves) tell(to int, number uint64, kinds int) { t.post(to, wishMessage, int(number), kinds) }

func (t *Thieves) ranDry() {
	if !t.content.Load() {
		t.mu.Lock()
		defer t.unlock()
		t.askIf(true)
	}
}

// askIf asks for jobs if a worker is idle, and none of this rank's own are waiting.
func (t *Thieves) askIf(idle bool) {
	if t.content.Store(idle); idle && t.market.queue.Len() == 0 && t.arriving == 0 && t.stopped == nil {
		t.market.announce(true, t.tell)
	}
}

func (t *Thieves) askIfAsleep() {
	t.content.Store(false) // first, so that a worker who falls asleep after the look speaks up
	t.askIf(t.engine.HasSleeper())
}

func (t *Thieves) setAlarm() {
	if t.alarm == nil && t.stopped == nil && t.market.pending() {
		t.alarm = time.AfterFunc(patience, func() {
			t.mu.Lock()
			defer t.unlock()
			if t.alarm = nil; t.market.queue.Len() > 0 {
				t.market.announce(false, t.tell)
			}
			t.lend()
		})
	}
}

func (t *Thieves) lend() {
	if t.stopped != nil {
		return
	}
	t.market.lend(time.Since(t.epoch), func(to int, wares []*ware) {
		t.batches++
		b, number := &batch{to: to}, t.batches
		for _, w := range wares {
			b.offers = append(b.offers, w.offer)
		}
		b.unhook = context.AfterFunc(b.offers[0].Context(), func() { t.recall(number, b) })
		t.outbox = append(t.outbox, func() { go t.ship(number, b) }) // copies from a device take time
	})
	if t.market.queue.Len() == 0 {
		t.askIfAsleep()
	}
	t.setAlarm()
}

// recall stops a batch's thief once all its jobs are cancelled. It says so until the batch
// ends, as the word may overtake the jobs.
func (t *Thieves) recall(number int, b *batch) {
	t.mu.Lock()
	defer t.unlock()
	if b.ended.Load() {
		return
	}
	if !slices.ContainsFunc(b.offers, func(o *Offer) bool { return o.Context().Err() == nil }) {
		t.post(b.to, cancelMessage, number)
	}
	time.AfterFunc(recallInterval, func() { t.recall(number, b) })
}

const recallInterval = 50 * time.Millisecond

func (t *Thieves) ship(number int, b *batch) {
	var p parcel
	var err error
	kinds := *t.kinds.Load()
	p.put(jobsMessage, number, len(b.offers))
	for _, o := range b.offers {
		k := kinds[o.ware.kind]
		p.put(o.ware.kind, o.priority)
		p.putBytes([]byte(k.Name()))
		p.putBytes(k.Args(o.Own))
		err = errors.Join(err, p.putUses(&o.Loan))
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
	b.unhook()
}

func (b *batch) fail(err error) {
	b.end()
	for _, o := range b.offers {
		o.Settle(&receipt{own: o.Own, err: err})
	}
}

// Hear takes a message from another rank's thieves. It keeps the slice, and does not wait.
func (t *Thieves) Hear(from int, message []byte) {
	p := parcel(message)
	kind, number := p.number(), p.number()
	t.mu.Lock()
	defer t.unlock()
	switch kind {
	case wishMessage:
		t.market.hear(from, uint64(number), p.number())
		t.lend()
	case jobsMessage:
		t.borrow(from, number, p)
	case resultsMessage:
		if b := t.endLoan(number); b != nil {
			t.settle(b, p)
		}
	case returnMessage:
		if b := t.endLoan(number); b != nil {
			t.offerAgain(b)
		}
	case cancelMessage:
		if cancel := t.borrowed[[2]int{from, number}]; cancel != nil {
			t.outbox = append(t.outbox, cancel)
		}
	}
}

// endLoan returns nil if the batch was given up.
func (t *Thieves) endLoan(number int) *batch {
	b := t.lent[number]
	if b != nil {
		delete(t.lent, number)
		b.end()
	}
	return b
}

func (t *Thieves) offerAgain(b *batch) {
	for _, o := range b.offers {
		if o.queued {
			t.display(&o.ware)
		} else {
			t.outbox = append(t.outbox, func() { o.Settle(nil) })
		}
	}
}

func (t *Thieves) settle(b *batch, p parcel) {
	for _, o := range b.offers {
		var instead taskrt.Job
		outcome, body := p.number(), make([][]byte, p.number())
		for i := range body {
			body[i] = p.bytes()
		}
		switch outcome {
		case succeeded:
			instead = &receipt{own: o.Own, results: body}
		case failed:
			instead = &receipt{own: o.Own, err: &stolenError{string(body[0]), nil}}
		case wasInvalid:
			instead = &receipt{own: o.Own, err: &stolenError{string(body[0]), invalid.Err}}
		case refused:
			if instead = o.Own; !slices.Contains(t.market.wishes[b.to].refused, o.ware.kind) {
				t.market.wishes[b.to].refused = append(t.market.wishes[b.to].refused, o.ware.kind)
			}
		}
		t.outbox = append(t.outbox, func() { o.Settle(instead) })
	}
}

// stolenError is that of a job on another rank, which its text names.
type stolenError struct {
	text string
	kind error
}

func (e *stolenError) Error() string { return e.text }
func (e *stolenError) Unwrap() error { return e.kind }

// Stop gives up on the other ranks: what they have borrowed fails with the cause, and what
// was borrowed from them is cancelled.
func (t *Thieves) Stop(cause error) {
	t.mu.Lock()
	defer t.unlock()
	t.stopped = fmt.Errorf("a job that another rank took is lost: %w", cause)
	if t.alarm != nil {
		t.alarm.Stop()
	}
	for _, b := range t.lent {
		t.outbox = append(t.outbox, func() { b.fail(t.stopped) })
	}
	for _, cancel := range t.borrowed {
		t.outbox = append(t.outbox, cancel)
	}
	clear(t.lent)
}
