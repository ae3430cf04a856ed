package taskrt

import (
	"context"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
)

// group is a run of tasks that commute on a region or reduce into it. They have
// no order among themselves, and later tasks follow the group's last task.
type group struct {
	last      *Task // follows every member
	closed    bool
	reduction *reduction // nil if the members commute
}

func (s *scope) joinCommuters(t *Task, h *history, use int) {
	if h.open == nil {
		h.open = &group{last: s.newTask(context.Background(), joinTask)}
		h.open.last.extras = &extras{datum: t.job.Uses()[use].View.Datum}
	}
	h.open.last.follow(t, true)
	t.set(func(*extras) { t.commutes = true })
}

// closeCommuters makes a group the writer of a piece. Other pieces may still
// refer to the group, and do the same when they are next used.
func (s *scope) closeCommuters(h *history) {
	g := h.open
	if !g.closed {
		g.closed = true
		s.release(g.last)
	}
	*h = history{writer: g.last}
}

// joinReduction adds t to the reduction that is open on v, or opens one. A
// member works on a private copy, so it follows nothing: the fold does.
func (s *scope) joinReduction(t *Task, m *histories, op *data.Operator, v *data.View, use int) {
	if v.Len() == 0 {
		return
	}
	i := slices.IndexFunc(s.reductions[v.Datum], func(g *group) bool { return g.reduction.op == op && g.reduction.view.Same(v) })
	var g *group
	if i >= 0 {
		g = s.reductions[v.Datum][i]
	} else {
		g = &group{last: s.newTask(context.Background(), workerTask), reduction: newReduction(s.engine, op, v, m)}
		g.last.job, g.last.pool, g.last.priority, g.last.policy = g.reduction, t.pool, t.priority, t.policy
		for _, r := range g.reduction.uses[0].Regions(nil) {
			for _, p := range s.isolate(m, r.Box, data.Reduce) {
				p.Value.open = g
			}
		}
		if s.reductions == nil {
			s.reductions = map[*data.Datum][]*group{}
		}
		s.reductions[v.Datum] = append(s.reductions[v.Datum], g)
	}
	g.last.followWriter(t, true, useBit(0))
	t.usePrivate(use, g.reduction)
}

// closeReduction submits a reduction's fold, as a write.
func (s *scope) closeReduction(g *group) {
	r := g.reduction
	d := r.view.Datum
	if s.reductions[d] = slices.DeleteFunc(s.reductions[d], func(other *group) bool { return other == g }); len(s.reductions[d]) == 0 {
		delete(s.reductions, d)
	}
	for _, region := range r.uses[0].Regions(nil) {
		for _, p := range r.histories.Isolate(nil, region.Box) {
			p.Value.open = nil
			s.record(g.last, &p.Value, data.Write, 0)
		}
	}
	g.last.set(func(extra *extras) { extra.then = func(error) { r.discard() } })
	s.count(g.last)
	s.release(g.last)
}

// CloseReductions folds the open reductions into the arrays that uses reduce into, so
// that later tasks get private copies that start at the identity.
func (e *Engine) CloseReductions(ctx context.Context, uses []data.Use) {
	s := e.scopeOf(ctx)
	s.mu.Lock()
	defer s.unlock()
	for _, u := range uses {
		for d := u.View.Datum; u.Mode == data.Reduce && len(s.reductions[d]) > 0; {
			s.closeReduction(s.reductions[d][0])
		}
	}
}

func (s *scope) closeReductions() {
	for d := range s.reductions {
		for len(s.reductions[d]) > 0 {
			s.closeReduction(s.reductions[d][0])
		}
	}
}
