package sim

import (
	"time"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/trace"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// This file plays the network, and what a cluster.Node does with the moves of a ledger.

// post is a node's side of the network.
type post struct {
	// parcels holds the values that do not yet exist, which further ranks may still ask for.
	parcels map[parcelKey]*parcel
	// outFree and inFree are when the link has carried all that it was given.
	outFree, inFree          time.Duration
	messages, sent, received int64
	traced                   []tracedEnd
}

// tracedEnd gets its task at the end, as a message may arrive before that is submitted.
type tracedEnd struct {
	trace.MessageEnd
	at *receipt
}

type parcelKey struct {
	datum   *data.Datum
	version uint64
	box     region.Box
}

// parcel is a value that spreads along a tree over its route, which starts at its sender.
type parcel struct {
	bytes int
	route []*receipt
}

// receipt is a message on the side of its receiver.
type receipt struct {
	node    *node
	arrived bool
	// take is set once the receiver is ready for it.
	take func()
	// task is the number in the trace of the access that sends or receives it.
	task int32
}

// Move gives the ranks their parts in some moves, in the present place in their programs.
func (c *Cluster) Move(moves []cluster.Move) {
	if len(moves) == 0 {
		return
	}
	// A rank submits them all at once, so that those of one value make one parcel.
	parts := map[*node][]func(){}
	for _, m := range moves {
		from, to := c.nodes[m.From], c.nodes[m.To]
		r, mode := &receipt{node: to, arrived: from == to}, data.Overwrite
		if m.Kind == cluster.Fold {
			mode = data.Write
		}
		use := m.Use(mode)
		parts[to] = append(parts[to], func() { r.expect(use) })
		if from != to {
			parts[from] = append(parts[from], func() { from.address(&m, data.Use{View: use.View}, r) })
		}
	}
	for n, all := range parts {
		n.hold(line{other: func() {
			n.admit(1, len(all))
			for _, submit := range all {
				submit()
			}
		}})
	}
}

// onHost orders a use. When its turn has come, ready is given what puts it in place, and then calls done.
func (n *node) onHost(use data.Use, ready func(start func()), done func()) (traced int32) {
	use = n.stepper.Twin(use)
	e := &errand{staging: n.stepper.Stage(sched.CPU, use), weight: 1}
	return n.stepper.Access(use, func(end func(error)) {
		e.end = func(err error) {
			done()
			end(err)
		}
		ready(func() { n.agenda.add(event{at: n.now, kind: errandStarts, errand: e}) })
	})
}

func (r *receipt) expect(use data.Use) {
	r.task = r.node.onHost(use, func(start func()) {
		if r.take = start; r.arrived {
			start()
		}
	}, func() {})
}

func (n *node) address(m *cluster.Move, use data.Use, r *receipt) {
	key := parcelKey{m.Datum, m.Version, m.Box}
	if p := n.parcels[key]; p != nil && m.Kind == cluster.Copy {
		p.route = append(p.route, r)
		return
	}
	p := &parcel{m.Bytes(), []*receipt{{node: n}, r}}
	if m.Kind == cluster.Copy {
		n.parcels[key] = p
	}
	p.route[0].task = n.onHost(use, func(start func()) { start() }, func() {
		if n.parcels[key] == p {
			delete(n.parcels, key)
		}
		n.relay(p, 0)
	})
}

// relay passes a parcel on from a place on its route.
func (n *node) relay(p *parcel, place int) {
	network := n.cluster.network
	takes := Duration(float64(p.bytes) / network.Bandwidth)
	for child := range cluster.Children(place, len(p.route)) {
		r, leaves := p.route[child], max(n.now, n.outFree)
		to := r.node
		n.outFree, n.messages, n.sent = min(Longest, leaves+takes), n.messages+1, n.sent+int64(p.bytes)
		message := trace.Message{From: n.rank, To: to.rank, Tag: uint64(n.messages), Bytes: p.bytes}
		n.trace(message, p.route[place], leaves, n.outFree)
		to.book(leaves+network.Latency, func() {
			to.inFree, to.received = min(Longest, max(to.now, to.inFree)+takes), to.received+int64(p.bytes)
			to.trace(message, r, to.inFree-takes, to.inFree)
			to.book(to.inFree, func() {
				to.relay(p, child)
				if r.arrived = true; r.take != nil {
					r.take()
				}
			})
		})
	}
}

func (n *node) trace(m trace.Message, at *receipt, start, end time.Duration) {
	if n.options.Trace != nil {
		n.traced = append(n.traced, tracedEnd{trace.MessageEnd{Message: m, Start: start, End: end}, at})
	}
}
