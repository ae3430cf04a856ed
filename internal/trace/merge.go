package trace

import (
	"slices"
	"time"
)

// Message is data that one rank sends to another. From, To and Tag tell it from all others.
type Message struct {
	From, To int
	Tag      uint64
	Bytes    int
}

// MessageEnd is the sending or the receiving of a message.
type MessageEnd struct {
	Message
	Start, End time.Duration
	// Task stands for it in the graph, unless it is None.
	Task int32
}

// exchange is both ends of a message.
type exchange struct{ sent, received *MessageEnd }

// Merge makes one trace of those of all ranks, which it consumes. It lines them up by their
// wall clocks, and then delays any rank that would get a message before it was sent.
func Merge(byRank []*Trace) *Trace {
	all := &Trace{Epoch: slices.MinFunc(byRank, func(a, b *Trace) int { return a.Epoch.Round(0).Compare(b.Epoch) }).Epoch.Round(0)}
	exchanges, delays := pair(byRank), make([]time.Duration, len(byRank))
	for rank, t := range byRank {
		delays[rank] = t.Epoch.Sub(all.Epoch)
	}
	for range byRank { // a chain of delays passes each rank at most once
		for _, x := range exchanges {
			from, to := x.sent.From, x.sent.To
			delays[to] = max(delays[to], delays[from]+x.sent.Start-x.received.End)
		}
	}
	names := map[string]int32{}
	for rank, t := range byRank {
		t.shift(delays[rank])
		all.absorb(rank, t, names)
	}
	var transfers []Transfer
	for _, x := range exchanges {
		sent, received := x.sent, x.received
		c := Copy{Start: sent.Start, End: max(sent.Start, received.End), Bytes: int64(sent.Bytes)}
		transfers = append(transfers, Transfer{c, sent.From, rankName(sent.From), rankName(sent.To)})
		if sent.Task != None && received.Task != None {
			all.Edges = append(all.Edges, Edge{sent.Task, received.Task, true})
		}
	}
	all.AddCopies(transfers)
	all.Tidy()
	return all
}

// pair leaves out a message of which a rank did not record its end.
func pair(byRank []*Trace) (exchanges []exchange) {
	key := func(m *MessageEnd) Message { return Message{From: m.From, To: m.To, Tag: m.Tag} }
	sent := map[Message]*MessageEnd{}
	for rank, t := range byRank {
		for i := range t.Messages {
			if m := &t.Messages[i]; m.From == rank {
				sent[key(m)] = m
			}
		}
	}
	for rank, t := range byRank {
		for i := range t.Messages {
			if m := &t.Messages[i]; m.From != rank && m.To == rank && sent[key(m)] != nil {
				exchanges = append(exchanges, exchange{sent[key(m)], m})
			}
		}
	}
	return exchanges
}

// absorb appends the trace of a rank, and leaves its messages with their tasks' new numbers.
func (t *Trace) absorb(rank int, other *Trace, names map[string]int32) {
	tasks, lanes := int32(len(t.Tasks)), int32(len(t.Lanes))
	renumber := func(task *int32) {
		if *task != None {
			*task += tasks
		}
	}
	t.Truncated = t.Truncated || other.Truncated
	for _, l := range other.Lanes {
		l.Rank = rank
		t.Lanes = append(t.Lanes, l)
	}
	for _, task := range other.Tasks {
		renumber(&task.Parent)
		t.Tasks = append(t.Tasks, task)
	}
	for _, s := range other.Spans {
		s.Task, s.Lane, s.Name = s.Task+tasks, s.Lane+lanes, t.NameOf(other.Names[s.Name], names)
		t.Spans = append(t.Spans, s)
	}
	for _, c := range other.Copies {
		c.Lane += lanes
		t.Copies = append(t.Copies, c)
	}
	for _, e := range other.Edges {
		t.Edges = append(t.Edges, Edge{e.From + tasks, e.To + tasks, e.Carries})
	}
	for i := range other.Messages {
		renumber(&other.Messages[i].Task)
	}
}
