package tandem

import (
	"context"

	"github.com/tandemrt/tandem/internal/trace"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// gatherTrace returns the trace of all ranks on the first, and nil on the others. After a
// failure no message passes, so the first has only its own.
func (rt *Runtime) gatherTrace(own *trace.Trace) *trace.Trace {
	if rt.ranks == nil {
		return own
	}
	all, err := cluster.Exchange(context.Background(), rt.ranks.node, "gathering the trace", 0, own)
	switch {
	case rt.Rank() != 0:
		return nil
	case err != nil:
		rt.notes.add("the trace is of rank 0 alone: " + err.Error())
		return own
	}
	return trace.Merge(all)
}
