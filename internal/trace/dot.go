package trace

import (
	"bufio"
	"fmt"
	"io"
	"strings"
)

// WriteDot writes the graph of tasks for Graphviz. An edge is solid if it carries results,
// dashed if it only keeps order, and dotted from a task to its child. A point is a node that
// takes no worker, such as an access by the host.
func (t *Trace) WriteDot(to io.Writer) error {
	w, g := bufio.NewWriter(to), newGraph(t)
	// A bufio.Writer keeps its first error for Flush.
	line := func(format string, args ...any) { _, _ = fmt.Fprintf(w, format+"\n", args...) }
	line("digraph tasks {")
	line(`  node [shape=box style="rounded,filled" fontname="sans-serif" fontsize=10]`)
	if t.Truncated {
		line("  label=%q", TruncationNote)
	}
	lanes := make([]string, len(t.Lanes))
	for i := range lanes {
		lanes[i] = dotText(t.LaneName(i))
	}
	shown := g.between()
	for task, first := range g.first {
		switch {
		case first != None:
			s := &t.Spans[first]
			took := t.Spans[g.last[task]].End - s.Start
			line(`  t%d [label="%s\n%s, %v" fillcolor="#%06x"]`, task, dotText(t.Names[s.Name]), lanes[s.Lane], took, Color(int(s.Name)))
			if parent := t.Tasks[task].Parent; parent != None && shown[parent] {
				line("  t%d -> t%d [style=dotted]", parent, task)
			}
		case shown[task]:
			line("  t%d [shape=point]", task)
		}
	}
	for _, e := range t.Edges {
		switch {
		case !shown[e.From] || !shown[e.To]:
		case e.Carries:
			line("  t%d -> t%d", e.From, e.To)
		default:
			line("  t%d -> t%d [style=dashed]", e.From, e.To)
		}
	}
	line("}")
	return w.Flush()
}

// between marks the tasks that ran, and the others that lie between two of those.
func (g *graph) between() []bool {
	marked := make([]bool, len(g.Tasks))
	var mark func(task int32)
	mark = func(task int32) {
		marked[task] = true
		for _, e := range g.edgesInto(task) {
			if !marked[e.From] && g.first[e.From] == None && g.ending(e.From) != None {
				mark(e.From)
			}
		}
	}
	for _, s := range g.Spans {
		mark(s.Task)
	}
	return marked
}

// dotEscapes also keeps Graphviz from reading entities such as &lt; in a label.
var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

func dotText(s string) string { return dotEscapes.Replace(Printable(s, maxNameLength)) }
