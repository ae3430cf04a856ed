package sim

import (
	"time"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/trace"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// This file simulates the network between ranks, and carries out a ledger's moves as a
// cluster.Node does. nic is a node's network interface.
type nic struct {
	// multicasts holds the values that do not yet exist, which further ranks may still ask for.
	multicasts map[multicastKey]*multicast
	// outFree and inFree are when the link has carried all that it was given.
	outFree, inFree          time.Duration
	messages, sent, received int64
	traced                   []tracedEnd
}

// tracedEnd gets its task at the end, as a message may arrive before that is submitted.
type tracedEnd struct {
	trace.MessageEnd
	at *delivery
}

type multicastKey struct {
	datum   *data.Datum
	version uint64
	box     region.Box
}

// multicast is a value that spreads along a tree over its route, which starts at its sender.
type multicast struct {
	bytes int
	route []*delivery
}

// delivery is the receiving end of a message.
type delivery struct {
	node    *node
	arrived bool
	// take is set once the receiver is ready for it.
	take func()
	// task is the number in the trace of the access that sends or receives it.
	task int32
}

// Move submits each rank's side of some moves.
func (c *Cluster) Move(moves []cluster.Move) {
	if len(moves) == 0 {
		return
	}
	// A rank submits them all at once, so that those of one value form one multicast.
	parts := map[*node][]func(){}
	for _, m := range cluster.WithinLimit(moves, c.nodes[0].options.HostLimit) {
		from, to := c.nodes[m.From], c.nodes[m.To]
		r, mode := &delivery{node: to, arrived: from == to}, data.Overwrite
		if m.Kind == cluster.Fold {
			mode = data.Write
		}
		use := m.Use(mode)
		parts[to] = append(parts[to], func() { r.expect(use, m.Kind == cluster.Drop) })
		if from != to {
			parts[from] = append(parts[from], func() { from.addReceiver(&m, data.Use{View: use.View}, r) })
		}
	}
	for n, all := range parts {
		n.hold(command{other: func() {
			n.admit(1, len(all))
			for _, submit := range all {
				submit()
			}
		}})
	}
}

// onHost orders a use. Once its dependencies are met, ready gets the function that starts staging
// it. done is called when it is in place.
func (n *node) onHost(use data.Use, drop bool, ready func(start func()), done func()) (traced int32) {
	use = n.stepper.Shadow(use)
	e := &stageIn{staging: n.stepper.Stage(sched.CPU, use), weight: 1}
	if drop && use.View.Datum.Paged() {
		e.staging = n.stepper.Discard(use)
	}
	return n.stepper.Access(use, func(end func(error)) {
		e.end = func(err error) {
			done()
			end(err)
		}
		ready(func() { n.events.add(event{at: n.now, kind: stagingResumes, stageIn: e}) })
	})
}

func (r *delivery) expect(use data.Use, drop bool) {
	r.task = r.node.onHost(use, drop, func(start func()) {
		if r.take = start; r.arrived {
			start()
		}
	}, func() {})
}

func (n *node) addReceiver(m *cluster.Move, use data.Use, r *delivery) {
	key := multicastKey{m.Datum, m.Version, m.Box}
	if p := n.multicasts[key]; p != nil && m.Kind == cluster.Copy {
		p.route = append(p.route, r)
		return
	}
	p := &multicast{m.Bytes(), []*delivery{{node: n}, r}}
	if m.Kind == cluster.Copy {
		n.multicasts[key] = p
	}
	p.route[0].task = n.onHost(use, false, func(start func()) { start() }, func() {
		if n.multicasts[key] == p {
			delete(n.multicasts, key)
		}
		n.relay(p, 0)
	})
}

// relay forwards a multicast from a place on its route.
func (n *node) relay(p *multicast, place int) {
	network := n.cluster.network
	takes := Duration(float64(p.bytes) / network.Bandwidth)
	for child := range cluster.Children(place, len(p.route)) {
		r, leaves := p.route[child], max(n.now, n.outFree)
		to := r.node
		n.outFree, n.messages, n.sent = min(MaxTime, leaves+takes), n.messages+1, n.sent+int64(p.bytes)
		message := trace.Message{From: n.rank, To: to.rank, Tag: uint64(n.messages), Bytes: p.bytes}
		n.trace(message, p.route[place], leaves, n.outFree)
		to.schedule(leaves+network.Latency, func() {
			to.inFree, to.received = min(MaxTime, max(to.now, to.inFree)+takes), to.received+int64(p.bytes)
			to.trace(message, r, to.inFree-takes, to.inFree)
			to.schedule(to.inFree, func() {
				to.relay(p, child)
				if r.arrived = true; r.take != nil {
					r.take()
				}
			})
		})
	}
}

func (n *node) trace(m trace.Message, at *delivery, start, end time.Duration) {
	if n.options.Trace != nil {
		n.traced = append(n.traced, tracedEnd{trace.MessageEnd{Message: m, Start: start, End: end}, at})
	}
}
