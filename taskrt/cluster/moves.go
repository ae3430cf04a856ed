package cluster

import (
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/taskrt"
)

// This file turns moves into tasks. It runs with the node's lock held.

// WithinLimit cuts moves so that no message takes much of a host's limit, which is 0 for none.
func WithinLimit(moves []Move, hostLimit int64) (parts []Move) {
	if hostLimit == 0 {
		return moves
	}
	for _, m := range moves {
		if m.Kind == Drop {
			parts = append(parts, m)
			continue
		}
		for m.Box = range m.Datum.Stretches(m.Box, hostLimit) {
			parts = append(parts, m)
		}
	}
	return parts
}

func (t *Submission) submitMove(m *Move) {
	n, elem, bytes, operator := t.node, m.Datum.ElemBytes, m.Bytes(), m.Operator
	about := digest(m.Kind).box(&m.Box).with(uint64(elem))
	e := &taskrt.HostTask{Use: useOf(m.Datum, m.Box, data.Overwrite), Batch: t.batch, Then: n.check}
	switch {
	case m.Kind == Drop:
		e.Bytes = int64(bytes) // which stay until its readers have run
		n.engine.SubmitHostTask(e)
	case m.Kind == Reset:
		e.Visit = func(host []byte, l *data.Layout) error {
			l.Runs(func(at, count int) { operator.Identity(host[at*elem : (at+count)*elem]) })
			return nil
		}
		n.engine.SubmitHostTask(e)
	case m.From == n.rank:
		p := new(outgoing)
		if m.Kind == Copy {
			p.key = valueKey{m.Datum.Serial, m.Version, m.Box}
		}
		if !n.addReceiver(p, m.To, &t.step, about) {
			e.Use.Mode, e.Gated = data.Read, true
			e.Visit = func(host []byte, l *data.Layout) error {
				n.dispatch(p, bytes, func(value []byte) { l.Gather(value, host, elem) })
				return nil
			}
			p.task = n.engine.SubmitHostTask(e)
			n.gated = append(n.gated, p.task)
		}
		t.sent(m.To, bytes)
	case m.Kind == Fold:
		e.Use.Mode, e.Bytes = data.Write, int64(bytes)
		n.expect(m.From, &t.step, about, e, func(value, host []byte, l *data.Layout) {
			l.Runs(func(at, count int) {
				operator.Fold(host[at*elem:(at+count)*elem], value[:count*elem])
				value = value[count*elem:]
			})
		})
		t.expected(m.From, bytes)
	default:
		e.Bytes = int64(bytes)
		n.expect(m.From, &t.step, about, e, func(value, host []byte, l *data.Layout) { l.Scatter(host, value, elem) })
		t.expected(m.From, bytes)
	}
}

// flow keeps a rank from sending much more than a peer's program has asked for, which that
// one would have to keep. Both count the bytes. The receiver acknowledges each window of bytes,
// and the sender waits for the acknowledgement of the window before.
type flow struct {
	out, in int64
	ack     *taskrt.Task
}

const (
	// messageBytes is the overhead that is counted for each message.
	messageBytes = 512
	minWindow    = 16 * messageBytes
)

func (n *Node) fillsWindow(count *int64, bytes int) bool {
	if *count += int64(bytes + messageBytes); n.window == 0 || *count < n.window {
		return false
	}
	*count = 0
	return true
}

func (t *Submission) sent(to, bytes int) {
	n := t.node
	if f := &n.flows[to]; n.fillsWindow(&f.out, bytes) {
		if f.ack != nil {
			t.acks = append(t.acks, f.ack)
		}
		f.ack = n.expect(to, &t.step, 0, new(taskrt.HostTask), func(_, _ []byte, _ *data.Layout) {})
	}
}

func (t *Submission) expected(from, bytes int) {
	if n := t.node; n.fillsWindow(&n.flows[from].in, bytes) {
		p := new(outgoing)
		n.addReceiver(p, from, &t.step, 0)
		n.dispatch(p, 0, func([]byte) {})
	}
}
