package sched

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/tandemrt/tandem/sched/internal/listsched"
)

// window is the graph of the tasks that lookahead has foreseen and that have not ended.
type window struct {
	devices []*device
	nodes   map[Task]*node
	// order is that of submission. Ended nodes stay in it for a while.
	order []*node
	// values has the latest of each place.
	values map[Place]*value
	// work is the sum of the nodes'.
	work time.Duration
	// count is len(nodes), and long counts those that take breakEven or more on every
	// device. Both may be read without the lock.
	count, long atomic.Int32
	breakEven   time.Duration
	correction  correction
	last        snapshot
}

type nodeState uint8

const (
	pending nodeState = iota
	ready
	begun     // withPrior to a device by the plan
	delegated // given to the fallback
	finished
)

type node struct {
	task  Task
	after []*node
	// external lists its predecessors outside the window.
	external []Task
	inputs   []reading
	// costs is by device index, and nil until all are known.
	costs []time.Duration
	// work is how long the whole machine takes for each of many such tasks.
	work   time.Duration
	ratios []meanRatio // of its kind, by device index
	step   *step
	since  time.Duration // when it began
	// device is the index of where it was sent, if that is known, and else None.
	device int
	index  int32 // in the latest snapshot, or None
	state  nodeState
}

type reading struct {
	Input
	value *value
}

// value is the elements of a place between two writes.
type value struct {
	place    Place
	writer   Task
	producer *node // that of writer, if it has one
	readers  int
	// index is that in the snapshot with the given number.
	index    int32
	snapshot int
}

func (w *window) size() int   { return int(w.count.Load()) }
func (w *window) empty() bool { return w.size() == 0 }

func (w *window) add(p Prospect) *node {
	if w.nodes == nil {
		w.nodes, w.values = map[Task]*node{}, map[Place]*value{}
	}
	n := &node{task: p.Task, device: None, after: make([]*node, 0, len(p.After)), inputs: make([]reading, 0, len(p.Inputs))}
	for _, t := range p.After {
		if before := w.nodes[t]; before == nil {
			n.external = append(n.external, t)
		} else {
			n.after = append(n.after, before)
		}
	}
	for _, in := range p.Inputs {
		place, writer := in.Place(), in.Writer()
		// A later writer follows the readers, so while a value has any, an input that
		// exists is that value.
		v := w.values[place]
		if v == nil || writer != nil && writer != v.writer {
			v = &value{place: place, writer: writer, producer: w.nodes[writer]}
			w.values[place] = v
		}
		if !slices.ContainsFunc(n.inputs, func(r reading) bool { return r.value == v }) {
			n.inputs = append(n.inputs, reading{in, v})
			v.readers++
		}
	}
	w.loadCosts(n)
	w.nodes[p.Task], w.order = n, append(w.order, n)
	w.count.Add(1)
	return n
}

// loadCosts reports whether the node's costs are known, and asks for them if they were not.
func (w *window) loadCosts(n *node) bool {
	if n.costs != nil {
		return true
	}
	var space [usualDevices]time.Duration
	costs, rate := space[:0], 0.0
	for _, d := range w.devices {
		cost := listsched.Never
		if n.task.CanRun(d.id) {
			q := estimateOn(n.task, d)
			if !q.known {
				return false
			}
			cost = min(q.Time, listsched.MaxCost)
			rate += float64(len(d.workers)) / float64(cost)
		}
		costs = append(costs, cost)
	}
	n.costs, n.work, n.ratios = slices.Clone(costs), time.Duration(1/rate), w.correction.ratiosOf(n.task.Kind(), len(costs))
	w.account(n, +1)
	return true
}

func (w *window) account(n *node, sign int32) {
	if n.costs != nil && slices.Min(n.costs) >= w.breakEven {
		w.long.Add(sign)
	}
	w.work += time.Duration(sign) * n.work
}

func (w *window) remove(n *node) {
	for _, r := range n.inputs {
		if r.value.readers--; r.value.readers == 0 && w.values[r.value.place] == r.value {
			delete(w.values, r.value.place)
		}
	}
	delete(w.nodes, n.task)
	w.account(n, -1)
	*n = node{state: finished}
	if size := int(w.count.Add(-1)); len(w.order) > 2*size {
		w.order = slices.DeleteFunc(w.order, func(n *node) bool { return n.state == finished })
	}
}

// snapshot is the part of a window that can be planned.
type snapshot struct {
	graph  listsched.Graph
	nodes  []*node  // by task of the graph
	values []*value // by value of the graph
	// seen counts the nodes that were looked at, and number the snapshots.
	seen, number int
	// The graph's slices are cut from these.
	indices []int32
	costs   []time.Duration
}

// snapshot leaves out the tasks that lack a prediction or wait for one outside the window, and all that
// follow those. The result is good until the next call.
func (w *window) snapshot(now time.Duration) *snapshot {
	s, n := &w.last, min(w.size(), listsched.MaxTasks)
	s.graph.Tasks, s.graph.Values, s.indices, s.costs = reuse(s.graph.Tasks, n), reuse(s.graph.Values, n), reuse(s.indices, 6*n), reuse(s.costs, len(w.devices)*n)
	s.nodes, s.values, s.seen, s.number = reuse(s.nodes, n), reuse(s.values, n), 0, s.number+1
	for _, n := range w.order {
		if n.index = listsched.None; n.state == finished || s.seen == listsched.MaxTasks {
			continue
		}
		if s.seen++; w.plannable(n) {
			n.index = int32(len(s.nodes))
			s.nodes, s.graph.Tasks = append(s.nodes, n), append(s.graph.Tasks, w.describe(s, n, now))
		}
	}
	return s
}

// reuse returns an empty slice that can take so many elements, in the storage of s if it can.
func reuse[T any](s []T, n int) []T {
	return slices.Grow(s[:0], n)
}

// release lets go of the tasks and their arrays.
func (s *snapshot) release() {
	clear(s.nodes)
	clear(s.values)
}

func (w *window) plannable(n *node) bool {
	if n.state >= begun {
		return n.device != None && n.costs != nil
	}
	for _, before := range n.after {
		if before.state != finished && before.index == listsched.None {
			return false
		}
	}
	return !slices.ContainsFunc(n.external, func(t Task) bool { return !t.Ended() }) && w.loadCosts(n)
}

func (w *window) describe(s *snapshot, n *node, now time.Duration) (t listsched.Task) {
	first := len(s.costs)
	for d, cost := range n.costs {
		switch {
		case cost == listsched.Never || n.state >= begun && d != n.device:
			cost = listsched.Never
		case n.state == begun:
			cost = max(1, min(n.step.expectedEnd(now)-now, n.step.length))
		default:
			cost = w.correction.correct(n, d)
		}
		s.costs = append(s.costs, cost)
	}
	if t.Costs, t.Begun = s.costs[first:], n.state >= begun; t.Begun {
		return t
	}
	first = len(s.indices)
	for _, before := range n.after {
		if before.state != finished {
			s.indices = append(s.indices, before.index)
		}
	}
	t.After, first = s.indices[first:], len(s.indices)
	for _, r := range n.inputs {
		s.indices = append(s.indices, s.indexOf(r))
	}
	t.Inputs = s.indices[first:]
	return t
}

func (s *snapshot) indexOf(r reading) int32 {
	v := r.value
	if v.snapshot != s.number {
		described := listsched.Value{Bytes: r.Bytes(), Writer: listsched.None}
		if v.producer != nil && v.producer.state != finished {
			described.Writer = v.producer.index
		} else {
			described.Valid, described.Arriving = r.Locate()
		}
		v.index, v.snapshot = int32(len(s.values)), s.number
		s.values, s.graph.Values = append(s.values, v), append(s.graph.Values, described)
	}
	return v.index
}
