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
// same order, so the n-th that one sends is the n-th that the other expects, whenever it arrives
// and by whichever route. mailbox holds the messages that are planned and have not ended.
type mailbox struct {
	buffers buffers
	// awaited counts the receives that are posted and have not arrived.
	awaited atomic.Int32
	traffic struct{ messages, sent, received atomic.Int64 }

	// mu is never held while a task is submitted or opened.
	mu    sync.Mutex
	peers []peer
	// planned counts the messages of all peers, which gives each its place in the program.
	planned uint64
	// unsentValues holds the unsent array values, to which more receivers may be added.
	unsentValues map[valueKey]*outgoing
}

type peer struct {
	digest          digest
	sends, receives uint64 // planned
	// unsent has the place of each send that has not left, by number.
	unsent map[uint64]uint64
	// pending has, by number, the receives that are posted or have arrived, but not both.
	pending map[uint64]*incoming
}

type valueKey struct {
	datum, version uint64
	box            region.Box
}

// outgoing is a value that is to be sent, to all that have asked for it by the time it exists.
type outgoing struct {
	key   valueKey // zero if none may join
	route []hop
	task  *taskrt.Task // nil unless it is of an array
}

// incoming is the receiving end of a message.
type incoming struct {
	from          int
	number, place uint64
	stamp         stamp
	what          string
	task          *taskrt.Task

	value   []byte
	theirs  stamp
	release func() // of value
}

// stampFor enters the next message to or from a peer, whose content has the digest about.
func (p *mailbox) stampFor(peer *peer, s *step, about digest) stamp {
	p.planned++
	peer.digest = peer.digest.with(uint64(s.signature)).with(uint64(about))
	return stamp{peer.digest, s.program, s.number}
}

// addReceiver adds a rank to the unsent value with the same key as fresh, and reports true. If
// there is none, it adds the rank to fresh.
func (n *Node) addReceiver(fresh *outgoing, to int, s *step, about digest) (joined bool) {
	p := &n.mailbox
	p.mu.Lock()
	defer p.mu.Unlock()
	outgoing, joined := p.unsentValues[fresh.key]
	// A rank that has dropped a value may ask again before it has left, but has one place on a route.
	if joined = joined && !slices.ContainsFunc(outgoing.route, func(s hop) bool { return s.rank == to }); !joined {
		if outgoing = fresh; outgoing.key != (valueKey{}) {
			p.unsentValues[outgoing.key] = outgoing
		}
	}
	if outgoing.route == nil {
		outgoing.route = []hop{{rank: n.rank}}
	}
	peer := &p.peers[to]
	peer.sends++
	outgoing.route = append(outgoing.route, hop{to, peer.sends, p.stampFor(peer, s, about.with(uint64(n.rank)))})
	peer.unsent[peer.sends] = p.planned
	return joined
}

// dispatch sends a value, which fill writes into the buffer.
func (n *Node) dispatch(outgoing *outgoing, bytes int, fill func(value []byte)) {
	p := &n.mailbox
	p.mu.Lock()
	delete(p.unsentValues, outgoing.key)
	for _, s := range outgoing.route[1:] {
		delete(p.peers[s.rank].unsent, s.number)
	}
	p.mu.Unlock()
	if n.Err() != nil {
		return
	}
	began := time.Now()
	if outgoing.task != nil {
		outgoing.route[0].number = ofArray
	}
	value := p.buffers.take(bytes + routeBytes(len(outgoing.route)))[:bytes]
	fill(value)
	n.relay(appendRoute(value, outgoing.route), outgoing.route, 0)()
	for _, s := range outgoing.route[1:] {
		n.trace(outgoing.task, n.rank, s.rank, s.number, bytes, began)
	}
}

// trace records one end of a message, unless it is a control message, which has no task.
func (n *Node) trace(t *taskrt.Task, from, to int, number uint64, bytes int, began time.Time) {
	if t != nil {
		n.engine.TraceMessage(t, trace.Message{From: from, To: to, Tag: number, Bytes: bytes}, began)
	}
}

// relay passes a message on from a place on its route. It returns what the caller calls
// once it is done with the message too.
func (n *Node) relay(message []byte, route []hop, place int) (release func()) {
	children := slices.Collect(Children(place, len(route)))
	release = n.mailbox.buffers.lend(message, len(children)+1)
	bytes := int64(len(message) - routeBytes(len(route)))
	for _, child := range children {
		if route[0].number == ofArray {
			n.mailbox.traffic.messages.Add(1)
			n.mailbox.traffic.sent.Add(bytes)
		}
		n.transport.Send(route[child].rank, message, release)
	}
	return release
}

// expect submits the receive of the next message from a rank. It sets e.Visit.
func (n *Node) expect(from int, s *step, about digest, e *taskrt.HostTask, take func(value, host []byte, l *data.Layout)) *taskrt.Task {
	r := &incoming{from: from, what: s.name}
	e.Gated, e.Then = true, n.check
	e.Visit = func(host []byte, l *data.Layout) error {
		defer r.release()
		began := time.Now()
		if take(r.value, host, l); l != nil {
			n.trace(r.task, from, n.rank, r.number, len(r.value), began)
		}
		return nil
	}
	r.task = n.engine.SubmitHostTask(e)

	p := &n.mailbox
	p.mu.Lock()
	peer := &p.peers[from]
	peer.receives++
	r.stamp = p.stampFor(peer, s, about.with(uint64(from)))
	r.number, r.place = peer.receives, p.planned
	early, failure := peer.pending[r.number], n.Err()
	if delete(peer.pending, r.number); early == nil && failure == nil {
		peer.pending[r.number] = r
		p.awaited.Add(1)
	}
	p.mu.Unlock()
	switch {
	case failure != nil:
		r.task.Open(failure)
	case early != nil:
		n.complete(r, early)
	default:
		n.engine.WakePoller()
	}
	return r.task
}

// arrive takes a value, and passes it on at once, even if this rank's program has not yet reached
// its receive.
func (n *Node) arrive(message []byte) {
	value, route := splitRoute(message)
	place := slices.IndexFunc(route, func(s hop) bool { return s.rank == n.rank })
	arrived := &incoming{value: value, theirs: route[place].stamp, release: n.relay(message, route, place)}
	p, number := &n.mailbox, route[place].number
	if route[0].number == ofArray {
		p.traffic.received.Add(int64(len(value)))
	}
	p.mu.Lock()
	pending := p.peers[route[0].rank].pending
	r := pending[number]
	if r != nil {
		delete(pending, number)
		p.awaited.Add(-1)
	} else if n.Err() == nil {
		pending[number] = arrived
	}
	p.mu.Unlock()
	if r != nil {
		n.complete(r, arrived)
	}
}

func (n *Node) complete(r, arrived *incoming) {
	if !r.stamp.matches(arrived.theirs) {
		r.task.Open(n.Fail(n.mismatch(r, arrived.theirs)))
		return
	}
	r.value, r.release = arrived.value, arrived.release
	r.task.Open(nil)
}

// cancel fails every receive that still waits.
func (p *mailbox) cancel(cause error) {
	var waiting []*taskrt.Task
	p.mu.Lock()
	for _, peer := range p.peers {
		for _, r := range peer.pending {
			if r.task != nil {
				waiting = append(waiting, r.task)
			}
		}
		clear(peer.pending)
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
	t := &n.mailbox.traffic
	return Traffic{t.messages.Load(), t.sent.Load(), t.received.Load()}
}
