package trace

import "iter"

// graph finds the spans and the predecessors of a trace's tasks.
type graph struct {
	*Trace
	// into has, for each task and one more, where its edges begin.
	into []int32
	// first is, by task, its first span. last is the span that ended last among its own and
	// its descendants' or, if it has none, among those that it stands for.
	first, last []int32
	resolved    []bool // last is known
}

func newGraph(t *Trace) *graph {
	n := len(t.Tasks)
	g := &graph{Trace: t, into: make([]int32, n+1), first: make([]int32, n), last: make([]int32, n), resolved: make([]bool, n)}
	for _, e := range t.Edges {
		g.into[e.To+1]++
	}
	for task := range n {
		g.into[task+1] += g.into[task]
		g.first[task], g.last[task] = None, None
	}
	for i, s := range t.Spans {
		if g.first[s.Task] == None {
			g.first[s.Task] = int32(i)
		}
		g.last[s.Task], g.resolved[s.Task] = g.later(g.last[s.Task], int32(i)), true
	}
	for task := n - 1; task >= 0; task-- { // children come after their parents
		if parent := t.Tasks[task].Parent; parent != None {
			g.last[parent] = g.later(g.last[parent], g.last[task])
		}
	}
	return g
}

// later returns the one of two spans that ended last. Either may be None.
func (g *graph) later(a, b int32) int32 {
	if a == None || b != None && g.Spans[b].End > g.Spans[a].End {
		return b
	}
	return a
}

func (g *graph) edgesInto(task int32) []Edge { return g.Edges[g.into[task]:g.into[task+1]] }

// ending returns the span that a task's successors had to wait for, or None.
func (g *graph) ending(task int32) int32 {
	if !g.resolved[task] {
		g.resolved[task] = true
		g.last[task] = g.awaited(task)
	}
	return g.last[task]
}

// awaited returns the span that ended last of all that a task had to follow, or None.
func (g *graph) awaited(task int32) int32 {
	span := int32(None)
	for _, e := range g.edgesInto(task) {
		span = g.later(span, g.ending(e.From))
	}
	return span
}

// arrows yields the edges as pairs of spans. One that passes through a task with no span
// comes from the last that this task waited for.
func (g *graph) arrows() iter.Seq2[int32, int32] {
	return func(yield func(from, to int32) bool) {
		for _, e := range g.Edges {
			if to := g.first[e.To]; to != None {
				if from := g.ending(e.From); from != None && !yield(from, to) {
					return
				}
			}
		}
	}
}

// Arrows yields the dependencies as pairs of indices of Spans, those into one span together.
func (t *Trace) Arrows() iter.Seq2[int32, int32] { return newGraph(t).arrows() }
