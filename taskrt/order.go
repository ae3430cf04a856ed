package taskrt

import (
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
)

// This file infers the order of tasks from the regions that they use. It runs
// under the lock of a scope, and neither waits nor starts anything.

// history is what a new use of a piece of an array must be ordered against.
type history struct {
	// writer is the last to write. If it failed, the piece is spoiled.
	writer *Task
	// readers came after writer.
	readers []*Task
	// open holds the commuting or reducing tasks that came after the readers.
	open *group
}

type (
	histories = region.Map[history]
	piece     = region.Piece[history]
)

func newHistories(d *data.Datum) *histories {
	return region.NewMap(d.Box(), history{},
		func(h history) history {
			h.readers = slices.Clone(h.readers)
			return h
		},
		func(a, b *history) bool {
			a.prune()
			b.prune()
			sameWriter := a.writer == b.writer || a.writer != nil && b.writer != nil &&
				a.writer.done.Load() && b.writer.done.Load() && a.writer.failure.Load() == b.writer.failure.Load() &&
				!a.writer.keptForTrace() && !b.writer.keptForTrace()
			return sameWriter && a.open == b.open && slices.Equal(a.readers, b.readers)
		})
}

// prune forgets the tasks that no later task has to follow.
func (h *history) prune() {
	if h.writer.succeeded() && !h.writer.keptForTrace() {
		h.writer = nil
	}
	h.readers = slices.DeleteFunc(h.readers, func(t *Task) bool { return t.done.Load() && !t.keptForTrace() })
}

// orderAll lets t join groups only after its other uses have closed those that
// they must follow. Otherwise it could come to follow a group that it is in.
func (s *scope) orderAll(t *Task, uses []data.Use, maps []*histories) {
	grouped := false
	for i := range uses {
		if mode := uses[i].Mode; mode == data.Commute || mode == data.Reduce {
			grouped = true
		} else {
			s.order(t, maps[i], &uses[i], i)
		}
	}
	if !grouped {
		return
	}
	for _, mode := range [...]data.Mode{data.Commute, data.Reduce} {
		for i := range uses {
			if uses[i].Mode == mode {
				s.order(t, maps[i], &uses[i], i)
			}
		}
	}
}

// order makes t follow the earlier tasks that conflict with its i-th use.
func (s *scope) order(t *Task, m *histories, use *data.Use, i int) {
	v := use.View
	switch use.Mode {
	case data.Reduce:
		s.joinReduction(t, m, use.Part.Operator, v, i)
		return
	case data.Scratch:
		t.usePrivate(i, scratchOf{s.engine, v})
		return
	}
	// Only the root's lock guards hints, so only the root has them.
	hinted := s.parent == nil && use.Part == nil && v.IsBox()
	if hinted {
		if p, ok := v.Hint.(*piece); ok {
			if p.Box == v.Box && p.Value.open == nil {
				if t.planned {
					s.deps.addUse(t, use, p, use.Mode)
				}
				s.record(t, &p.Value, use.Mode, i)
				return
			}
			if p.Box.Empty() || p.Box.Size() > v.Box.Size() {
				m.DeferMerge()
			}
		}
	}
	var scratch [1]data.Region
	for _, r := range use.Regions(scratch[:]) {
		pieces := s.isolate(m, r.Box, r.Mode)
		for _, p := range pieces {
			if t.planned {
				s.deps.addUse(t, use, p, r.Mode)
			}
			s.record(t, &p.Value, r.Mode, i)
		}
		if hinted && len(pieces) == 1 {
			v.Hint = pieces[0]
		}
	}
	m.Tidy()
}

// isolate returns the pieces of a box, once the groups that a use in the given
// mode cannot join are closed. The result is good until the next call.
func (s *scope) isolate(m *histories, box region.Box, mode data.Mode) []*piece {
	for {
		s.pieces = m.Isolate(s.pieces[:0], box)
		i := slices.IndexFunc(s.pieces, func(p *piece) bool { return p.Value.open != nil && p.Value.open.reduction != nil })
		if i < 0 {
			break
		}
		s.closeReduction(s.pieces[i].Value.open) // which may cut pieces
	}
	for _, p := range s.pieces {
		if g := p.Value.open; g != nil && (mode != data.Commute || g.closed) {
			s.closeCommuters(&p.Value)
		}
	}
	return s.pieces
}

func (s *scope) record(t *Task, h *history, mode data.Mode, use int) {
	if mode == data.Read {
		t.followWriter(h.writer, true, useBit(use))
		n := len(h.readers)
		if n > 0 && h.readers[n-1] == t {
			return
		}
		if n == cap(h.readers) && n >= 8 {
			h.prune()
			h.readers = slices.Grow(h.readers, len(h.readers)) // so that pruning stays rare
		}
		h.readers = append(h.readers, t)
		return
	}
	t.followWriter(h.writer, mode != data.Overwrite, useBit(use))
	for _, reader := range h.readers {
		t.follow(reader, false)
	}
	switch mode {
	case data.Await:
	case data.Commute:
		s.joinCommuters(t, h, use)
	default:
		clear(h.readers)
		h.writer, h.readers = t, h.readers[:0]
	}
}

// lastWrites lists who last wrote each region of m, where that still matters.
func lastWrites(m *histories, whole region.Box) (writes []lastWrite) {
	m.Visit(whole, func(p *piece) {
		if !p.Value.writer.succeeded() {
			writes = append(writes, lastWrite{p.Box, p.Value.writer})
		}
	})
	return writes
}

type lastWrite struct {
	box    region.Box
	writer *Task
}
