package taskrt

import (
	"iter"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/sched"
)

// schedTask is a Task as a policy sees it.
type schedTask Task

func (t *schedTask) Kind() string                       { return t.job.Name() }
func (t *schedTask) Priority() int                      { return int(t.priority) }
func (t *schedTask) CanRun(device int) bool             { return t.job.CanRun(device) }
func (t *schedTask) Cost(device int) (sched.Cost, bool) { return t.job.Cost(device) }
func (t *schedTask) Ended() bool                        { return t.done.Load() }
func (t *schedTask) Predecessors() int                  { return int(t.preds.Load()) }

func (t *schedTask) Successors() iter.Seq[sched.Task] {
	return func(yield func(sched.Task) bool) {
		var scratch [inlineSuccessors]edge
		for _, e := range (*Task)(t).successors(scratch[:0]) {
			if e.to.kind == workerTask && !yield((*schedTask)(e.to)) {
				return
			}
		}
	}
}

func (t *schedTask) Missing(device int) (m sched.Missing) {
	e := t.scope.engine
	if len(e.devices) == 1 {
		return m
	}
	target := e.devices[device]
	e.directory.Missing(target.memory, t.job.Uses(), func(bytes, source int, arriving bool) {
		m.Bytes += int64(bytes)
		if arriving {
			return
		}
		m.Unrequested += int64(bytes)
		from, to, links := e.holders[source].index, e.holders[target.memory].index, e.config.Links
		if e.linked(source, target.memory) {
			m.Time += links.Predict(from, to, bytes)
		} else {
			m.Time += links.Predict(from, sched.CPU, bytes) + links.Predict(sched.CPU, to, bytes)
		}
	})
	return m
}

func (t *schedTask) Prefetch(device int) {
	e := t.scope.engine
	if len(e.devices) == 1 {
		return
	}
	uses, private := t.job.Uses(), func(u data.Use) bool { return u.Mode.Private() }
	if slices.ContainsFunc(uses, private) {
		uses = slices.DeleteFunc(slices.Clone(uses), private)
	}
	e.prefetch(t.job, device, uses, -data.Rank(t.priority), data.Nearest)
}
