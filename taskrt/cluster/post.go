package cluster

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/trace"
	"github.com/tandemrt/tandem/taskrt"
)

// This file pairs sends with receives. Two ranks plan the messages between them in the
// same order, so the n-th that one sends is the n-th that the other expects, whenever
// and by whichever way it comes.

// post is the messages that are planned and have not ended.
type post struct {
	buffers buffers
	// awaited counts the receipts that are posted and have not arrived.
	awaited atomic.Int32
	traffic struct{ messages, sent, received atomic.Int64 }

	// mu is never held while a task is submitted or opened.
	mu    sync.Mutex
	peers []peer
	// planned counts the messages of all peers, which gives each its place in the program.
	planned uint64
	// parcels holds those of arrays that further ranks may still join.
	parcels map[parcelKey]*parcel
}

type peer struct {
	digest          digest
	sends, receives uint64 // planned
	// unsent has the place of each send that has not left, by number.
	unsent map[uint64]uint64
	// receipts has, by number, those that are posted or have arrived, but not both.
	receipts map[uint64]*receipt
}

type parcelKey struct {
	datum, version uint64
	box            region.Box
}

// parcel is a value that is to be sent, to all that have asked for it by the time it exists.
type parcel struct {
	key   parcelKey // zero if none may join
	route []stop
	task  *taskrt.Task // nil unless it is of an array
}

// receipt is a message on the side of its receiver.
type receipt struct {
	from          int
	number, place uint64
	stamp         stamp
	what          string
	task          *taskrt.Task

	value   []byte
	theirs  stamp
	release func() // of value
}

// stampFor enters the next message to or from a peer, whose content sums up to about.
func (p *post) stampFor(peer *peer, s *step, about digest) stamp {
	p.planned++
	peer.digest = peer.digest.with(uint64(s.signature)).with(uint64(about))
	return stamp{peer.digest, s.program, s.number}
}

// address adds a rank to the parcel with a key, or else to fresh, and reports which.
func (n *Node) address(fresh *parcel, to int, s *step, about digest) (joined bool) {
	p := &n.post
	p.mu.Lock()
	defer p.mu.Unlock()
	parcel, joined := p.parcels[fresh.key]
	// A rank that has dropped a value may ask again before it has left, but has one place on a route.
	if joined = joined && !slices.ContainsFunc(parcel.route, func(s stop) bool { return s.rank == to }); !joined {
		if parcel = fresh; parcel.key != (parcelKey{}) {
			p.parcels[parcel.key] = parcel
		}
	}
	if parcel.route == nil {
		parcel.route = []stop{{rank: n.rank}}
	}
	peer := &p.peers[to]
	peer.sends++
	parcel.route = append(parcel.route, stop{to, peer.sends, p.stampFor(peer, s, about.with(uint64(n.rank)))})
	peer.unsent[peer.sends] = p.planned
	return joined
}

// dispatch sends a parcel, whose value fill puts in a buffer of its size.
func (n *Node) dispatch(parcel *parcel, bytes int, fill func(value []byte)) {
	p := &n.post
	p.mu.Lock()
	delete(p.parcels, parcel.key)
	for _, s := range parcel.route[1:] {
		delete(p.peers[s.rank].unsent, s.number)
	}
	p.mu.Unlock()
	if n.Err() != nil {
		return
	}
	began := time.Now()
	if parcel.task != nil {
		parcel.route[0].number = ofArray
	}
	value := p.buffers.take(bytes + routeBytes(len(parcel.route)))[:bytes]
	fill(value)
	n.relay(appendRoute(value, parcel.route), parcel.route, 0)()
	for _, s := range parcel.route[1:] {
		n.trace(parcel.task, n.rank, s.rank, s.number, bytes, began)
	}
}

// trace records one end of a message, unless that is only the ranks' talk, which has no task.
func (n *Node) trace(t *taskrt.Task, from, to int, number uint64, bytes int, began time.Time) {
	if t != nil {
		n.engine.TraceMessage(t, trace.Message{From: from, To: to, Tag: number, Bytes: bytes}, began)
	}
}

// relay passes a message on from a place on its route. It returns what the caller calls
// once it is done with the message too.
func (n *Node) relay(message []byte, route []stop, place int) (release func()) {
	children := slices.Collect(Children(place, len(route)))
	release = n.post.buffers.lend(message, len(children)+1)
	bytes := int64(len(message) - routeBytes(len(route)))
	for _, child := range children {
		if route[0].number == ofArray {
			n.post.traffic.messages.Add(1)
			n.post.traffic.sent.Add(bytes)
		}
		n.transport.Send(route[child].rank, message, release)
	}
	return release
}

// expect submits the receive of the next message from a rank. Its errand's Visit is set here.
func (n *Node) expect(from int, s *step, about digest, e *taskrt.Errand, take func(value, host []byte, l *data.Layout)) *taskrt.Task {
	r := &receipt{from: from, what: s.name}
	e.Gated, e.Then = true, n.check
	e.Visit = func(host []byte, l *data.Layout) error {
		defer r.release()
		began := time.Now()
		if take(r.value, host, l); l != nil {
			n.trace(r.task, from, n.rank, r.number, len(r.value), began)
		}
		return nil
	}
	r.task = n.engine.Errand(e)

	p := &n.post
	p.mu.Lock()
	peer := &p.peers[from]
	peer.receives++
	r.stamp = p.stampFor(peer, s, about.with(uint64(from)))
	r.number, r.place = peer.receives, p.planned
	early, failure := peer.receipts[r.number], n.Err()
	if delete(peer.receipts, r.number); early == nil && failure == nil {
		peer.receipts[r.number] = r
		p.awaited.Add(1)
	}
	p.mu.Unlock()
	switch {
	case failure != nil:
		r.task.Open(failure)
	case early != nil:
		n.complete(r, early)
	default:
		n.engine.Rouse()
	}
	return r.task
}

// arrive takes a value, and passes it on at once, whether or not this rank's program has come to it.
func (n *Node) arrive(message []byte) {
	value, route := splitRoute(message)
	place := slices.IndexFunc(route, func(s stop) bool { return s.rank == n.rank })
	arrived := &receipt{value: value, theirs: route[place].stamp, release: n.relay(message, route, place)}
	p, number := &n.post, route[place].number
	if route[0].number == ofArray {
		p.traffic.received.Add(int64(len(value)))
	}
	p.mu.Lock()
	receipts := p.peers[route[0].rank].receipts
	r := receipts[number]
	if r != nil {
		delete(receipts, number)
		p.awaited.Add(-1)
	} else if n.Err() == nil {
		receipts[number] = arrived
	}
	p.mu.Unlock()
	if r != nil {
		n.complete(r, arrived)
	}
}

func (n *Node) complete(r, arrived *receipt) {
	if !r.stamp.matches(arrived.theirs) {
		r.task.Open(n.Fail(n.mismatch(r, arrived.theirs)))
		return
	}
	r.value, r.release = arrived.value, arrived.release
	r.task.Open(nil)
}

// cancel fails every receive that still waits.
func (p *post) cancel(cause error) {
	var waiting []*taskrt.Task
	p.mu.Lock()
	for _, peer := range p.peers {
		for _, r := range peer.receipts {
			if r.task != nil {
				waiting = append(waiting, r.task)
			}
		}
		clear(peer.receipts)
	}
	p.awaited.Store(0)
	p.mu.Unlock()
	for _, t := range waiting {
		t.Open(cause)
	}
}

// Traffic is what has passed between a rank and the others, values that it passed on included.
// Only the values of arrays count, and stolen tasks with their results.
type Traffic struct {
	Messages, BytesSent, BytesReceived int64
}

// Traffic returns the sums so far.
func (n *Node) Traffic() Traffic {
	t := &n.post.traffic
	return Traffic{t.messages.Load(), t.sent.Load(), t.received.Load()}
}
