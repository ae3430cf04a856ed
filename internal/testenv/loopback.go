package testenv

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
)

// Loopback is the transport of one of several ranks that live in one process. It delivers
// waiting messages in a random order.
type Loopback struct {
	// Warning is what Warn was given.
	Warning error

	t    testing.TB
	rank int
	all  []*Loopback

	mu      sync.Mutex
	waiting []envelope
	room    func(int) []byte
	deliver func(int, []byte)
	wakeup  chan struct{}
	closed  bool
	ended   sync.WaitGroup
}

type envelope struct {
	from int
	text []byte
	sent func()
}

// Loopbacks returns the transports of a job.
func Loopbacks(t testing.TB, ranks int) []*Loopback {
	all := make([]*Loopback, ranks)
	for rank := range all {
		all[rank] = &Loopback{t: t, rank: rank, all: all, wakeup: make(chan struct{}, 1)}
	}
	return all
}

// Rank implements cluster.Transport.
func (l *Loopback) Rank() int { return l.rank }

// Ranks implements cluster.Transport.
func (l *Loopback) Ranks() int { return len(l.all) }

// Listen implements cluster.Transport.
func (l *Loopback) Listen(room func(int) []byte, deliver func(int, []byte)) {
	l.room, l.deliver = room, deliver
	l.ended.Go(func() {
		for range l.wakeup {
			l.Poll()
		}
	})
}

// Send implements cluster.Transport. The slice is read only when the message is delivered.
func (l *Loopback) Send(to int, message []byte, sent func()) {
	peer := l.all[to]
	peer.mu.Lock()
	defer peer.mu.Unlock()
	if !peer.closed {
		peer.waiting = append(peer.waiting, envelope{l.rank, message, sent})
		select {
		case peer.wakeup <- struct{}{}:
		default:
		}
	}
}

// Poll implements cluster.Transport.
func (l *Loopback) Poll() {
	for {
		l.mu.Lock()
		if len(l.waiting) == 0 {
			l.mu.Unlock()
			return
		}
		i := rand.IntN(len(l.waiting))
		next := l.waiting[i]
		l.waiting = slices.Delete(l.waiting, i, i+1)
		l.mu.Unlock()
		message := l.room(len(next.text))
		if copy(message, next.text); next.sent != nil {
			next.sent()
		}
		l.deliver(next.from, message)
	}
}

// Warn implements cluster.Transport.
func (l *Loopback) Warn(cause error) { l.Warning = cause }

// Abort fails the test: its ranks should all have closed.
func (l *Loopback) Abort(cause error) { l.t.Errorf("rank %d aborted the job: %v", l.rank, cause) }

// Close implements cluster.Transport.
func (l *Loopback) Close() error {
	l.mu.Lock()
	l.closed = true
	close(l.wakeup)
	l.mu.Unlock()
	l.ended.Wait()
	return nil
}
