package cluster

import (
	"context"
	"math"
	"time"
)

// Ranks that run different programs may each wait for a message that is never sent, so that
// no stamps are ever compared. A time limit would end sound jobs with long tasks. Instead, a
// rank that has waited for a while sends a probe to the sender. If that one has yet to get a
// message that comes before the send in its program, it passes the probe on to the sender of
// that. In one program each step leads to an earlier message, so a probe that returns to its
// origin at a later message than it left from proves that the programs differ.

const stallTime = 250 * time.Millisecond

type probe struct {
	// origin sent the probe for its receive at a place.
	origin, place uint64
	// number is that of the message which the probe's last sender waits for.
	number, hops uint64
}

// watch probes for the oldest receive as long as that stays the same.
func (n *Node) watch(ctx context.Context) {
	ticker := time.NewTicker(stallTime)
	defer ticker.Stop()
	var stalled *incoming
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		n.mailbox.mu.Lock()
		r := n.mailbox.oldest()
		n.mailbox.mu.Unlock()
		if r != nil && r == stalled {
			n.probe(r, probe{origin: uint64(n.rank), place: r.place})
		}
		stalled = r
	}
}

func (p *mailbox) oldest() (oldest *incoming) {
	for _, peer := range p.peers {
		for _, r := range peer.pending {
			if r.task != nil && (oldest == nil || r.place < oldest.place) {
				oldest = r
			}
		}
	}
	return oldest
}

func (n *Node) probe(r *incoming, p probe) {
	n.transport.Send(r.from, append(appendWords(nil, p.origin, p.place, r.number, p.hops+1), probeMessage), nil)
}

func (n *Node) probed(from int, message []byte) {
	p := probe{word(message, 0), word(message, 1), word(message, 2), word(message, 3)}
	n.mailbox.mu.Lock()
	peer, oldest := &n.mailbox.peers[from], n.mailbox.oldest()
	send, pending := peer.unsent[p.number]
	if p.number > peer.sends {
		send, pending = math.MaxUint64, true
	}
	n.mailbox.mu.Unlock()
	switch {
	case !pending || oldest == nil || oldest.place > send:
	case p.origin == uint64(n.rank) && send > p.place:
		_ = n.Fail(n.cycleError(oldest))
	case p.hops < uint64(n.ranks):
		n.probe(oldest, p)
	}
}
