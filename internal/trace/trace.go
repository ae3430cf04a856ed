// Package trace holds the record of a run, explains its time, and writes it for other
// tools. Package taskrt makes the records, live and in virtual time alike.
package trace

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Trace is what ran where and when. It is plain data, which encoding/gob can carry.
type Trace struct {
	// Epoch is the wall clock at time 0. It is zero in a simulation.
	Epoch time.Time
	// Truncated is set if there were more tasks than a trace keeps.
	Truncated bool
	// Names are those of the kernels and codelets.
	Names []string
	Lanes []Lane
	// Tasks are in the order of their submission on each rank. Some never take a worker:
	// accesses by the host, the ends of steps, and those that were skipped.
	Tasks []Task
	// Spans and Copies are in the order of their starts, and never overlap on a lane.
	Spans  []Span
	Copies []Copy
	// Edges are in the order of To.
	Edges []Edge
	// Messages are the ends that Merge has yet to pair.
	Messages []MessageEnd
}

// MaxTasks bounds the trace of a rank, at about a hundred bytes each.
const MaxTasks = 1 << 22

// TruncationNote tells the user that a trace is Truncated.
var TruncationNote = fmt.Sprintf("the trace holds only the first %d tasks of the run", MaxTasks)

// Lane is a worker, or a link.
type Lane struct {
	Rank int
	Name string
	// Device is a worker's. It is empty for a link.
	Device string
}

// None stands for no task or no span.
const None = -1

// Task is a node of the graph.
type Task struct {
	Submitted time.Duration
	// Parent is the task that submitted it, or None.
	Parent int32
}

// Span is an interval in which a task held a worker. A task that waits has several, and so
// has that of a team.
type Span struct {
	Start, End time.Duration
	// Predicted is what the model expected of the whole task just before it ran, or 0.
	Predicted        time.Duration
	Task, Name, Lane int32
}

// Took returns the length of the span.
func (s *Span) Took() time.Duration { return s.End - s.Start }

// Copy is data on its way.
type Copy struct {
	Start, End time.Duration
	Bytes      int64
	Lane       int32
}

// Edge says that a task had to follow another.
type Edge struct {
	From, To int32
	// Carries is set if To needs the results of From. Other edges only keep order.
	Carries bool
}

// Transfer is a copy that has no lane yet.
type Transfer struct {
	Copy
	Rank     int
	From, To string
}

// AddCopies gives each link a lane, or several if its copies overlap. Tidy must follow.
func (t *Trace) AddCopies(transfers []Transfer) {
	type row struct {
		lane int32
		free time.Duration
	}
	links := map[Lane][]row{}
	slices.SortStableFunc(transfers, func(a, b Transfer) int {
		if a.Rank == b.Rank && a.From == b.From && a.To == b.To {
			return cmp.Compare(a.Start, b.Start)
		}
		return cmp.Or(a.Rank-b.Rank, cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
	for _, c := range transfers {
		link := Lane{Rank: c.Rank, Name: c.From + " → " + c.To}
		rows := links[link]
		at := slices.IndexFunc(rows, func(r row) bool { return r.free <= c.Start })
		if at < 0 {
			at, rows = len(rows), append(rows, row{lane: int32(len(t.Lanes))})
			links[link], t.Lanes = rows, append(t.Lanes, link)
		}
		rows[at].free, c.Lane = c.End, rows[at].lane
		t.Copies = append(t.Copies, c.Copy)
	}
}

// Tidy puts all in order, drops repeated edges, and makes time 0 that of the first
// submission that led to any work, unless the time is virtual.
func (t *Trace) Tidy() {
	slices.SortStableFunc(t.Spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	slices.SortStableFunc(t.Copies, func(a, b Copy) int { return cmp.Compare(a.Start, b.Start) })
	slices.SortFunc(t.Edges, func(a, b Edge) int { return int(cmp.Or(a.To-b.To, a.From-b.From)) })
	edges := t.Edges[:0]
	for _, e := range t.Edges {
		if n := len(edges) - 1; n >= 0 && edges[n].From == e.From && edges[n].To == e.To {
			edges[n].Carries = edges[n].Carries || e.Carries
		} else {
			edges = append(edges, e)
		}
	}
	if t.Edges = edges; t.Simulated() {
		return
	}
	first := t.End()
	for _, s := range t.Spans {
		first = min(first, t.Tasks[s.Task].Submitted)
	}
	for _, c := range t.Copies {
		first = min(first, c.Start)
	}
	t.shift(-first)
	t.Epoch = t.Epoch.Add(first)
}

func (t *Trace) shift(by time.Duration) {
	for i := range t.Tasks {
		t.Tasks[i].Submitted += by
	}
	for i := range t.Spans {
		t.Spans[i].Start, t.Spans[i].End = t.Spans[i].Start+by, t.Spans[i].End+by
	}
	for i := range t.Copies {
		t.Copies[i].Start, t.Copies[i].End = t.Copies[i].Start+by, t.Copies[i].End+by
	}
	for i := range t.Messages {
		t.Messages[i].Start, t.Messages[i].End = t.Messages[i].Start+by, t.Messages[i].End+by
	}
}

// Simulated reports whether the time is virtual.
func (t *Trace) Simulated() bool { return t.Epoch.IsZero() }

// End returns when the last task or copy ended.
func (t *Trace) End() (end time.Duration) {
	for _, s := range t.Spans {
		end = max(end, s.End)
	}
	for _, c := range t.Copies {
		end = max(end, c.End)
	}
	return end
}

// Ranks returns the number of processes that took part.
func (t *Trace) Ranks() int {
	ranks := 1
	for _, l := range t.Lanes {
		ranks = max(ranks, l.Rank+1)
	}
	return ranks
}

// NameOf returns the index of a name in Names, to which it adds a new one.
func (t *Trace) NameOf(name string, known map[string]int32) int32 {
	at, ok := known[name]
	if !ok {
		at, t.Names = int32(len(t.Names)), append(t.Names, name)
		known[name] = at
	}
	return at
}

func rankName(rank int) string { return fmt.Sprint("rank ", rank) }
