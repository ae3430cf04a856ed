package lower

import (
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/taskrt"
)

// Call is the pieces that one rank runs of a kernel's call.
type Call struct {
	profile.Scale
	Rank   int
	Pieces []partition.Piece
	// Stats, if not nil, has by device what must be told of the launches. An entry may be nil.
	Stats []*profile.LaunchStats
	// Jobs is for the sink to fill in.
	Jobs []taskrt.Job

	prepared bool
}

// callKey is equal for calls that make the same pieces.
type callKey struct {
	call   *program.Call
	layout *partition.Layout
	place  *program.Placement
	pool   program.Pool
	// epoch is that of the ranks' Balance.
	epoch int
}

func (l *Lowering) keyOf(c *program.Call) callKey {
	return callKey{call: c, layout: l.layout(), place: l.set.Placement, pool: l.set.Pool}
}

func (l *Lowering) call(c *program.Call) error {
	if c.RangeErr != nil {
		return c.RangeErr
	}
	if c = c.Current(); l.Cluster != nil {
		return l.callOnRanks(c)
	}
	key := l.keyOf(c)
	if divided, ok := l.calls.Get(key); ok {
		return l.Submit(divided)
	}
	m, b, err := l.Sink.Bind(c, &l.set)
	if err != nil {
		return err
	}
	mapping := l.mapping()
	if l.Planner != nil && l.Mapping.Unsure {
		if ran, err := l.Planner.RunUntimed(b, &l.set, mapping != l.Mapping); ran || err != nil {
			return err
		}
	}
	divided, err := l.Divide(m, b, b.Over, key.layout)
	if err != nil {
		return err
	}
	if divided.widen(mapping.Extents); l.phases.InLoop() {
		l.calls.Put(key, divided)
	}
	return l.Submit(divided)
}

// Divide cuts some of a call's items, under the settings of the present step.
func (l *Lowering) Divide(m *partition.Machine, b *program.Bound, items region.Box, layout *partition.Layout) (*Call, error) {
	pieces, err := m.Divide(b, items, l.set.Settings, layout, l.Detail)
	return &Call{Scale: m.Scale(b), Pieces: pieces}, err
}

func (c *Call) widen(extents partition.Extents) {
	for i := range c.Pieces {
		extents.Widen(&c.Pieces[i])
	}
}

// Submit starts a call's pieces, under the settings of the present step.
func (l *Lowering) Submit(c *Call) error {
	if !c.prepared {
		if c.prepared = true; c.Stats == nil {
			c.Stats = l.watching.statsOf(c)
		}
		if err := l.Sink.Prepare(c, &l.set); err != nil {
			return err
		}
	}
	if err := l.Sink.Submit(c, &l.set); err != nil {
		return err
	}
	for i := range c.Pieces {
		l.dirty.record(&c.Pieces[i])
	}
	if i := slices.IndexFunc(c.Pieces, func(p partition.Piece) bool { return data.Reduces(p.Uses) }); i >= 0 {
		l.Sink.CloseReductions(c.Rank, c.Pieces[i].Uses)
	}
	return nil
}

// Sample is Run for the items of an outline, in one process. It sets the mapping's Extents.
func (l *Lowering) Sample(items []program.Item) error {
	enter := func(item *program.Item) {
		l.set, l.phases = Settings{Settings: item.Settings, Weight: item.Weight}, program.InPhase(item.Phase)
	}
	l.Mapping.Extents = partition.Extents{}
	calls, distinct := make([]*Call, len(items)), map[callKey]*Call{} // rounds often repeat their calls
	for i := range items {
		c, ok := items[i].Node.(*program.Call)
		if !ok {
			continue
		}
		enter(&items[i])
		key := l.keyOf(c)
		if calls[i] = distinct[key]; calls[i] != nil {
			continue
		}
		m, b, err := l.Sink.Bind(c, &l.set)
		if err == nil {
			calls[i], err = l.Divide(m, b, b.Over, key.layout)
		}
		if distinct[key] = calls[i]; err != nil {
			return err
		}
		for p := range calls[i].Pieces {
			l.Mapping.Extents.Include(&calls[i].Pieces[p], items[i].VaryingRange)
		}
	}
	for _, c := range distinct {
		c.widen(l.Mapping.Extents)
	}
	var err error
	for i := 0; i < len(items) && err == nil; i++ {
		if enter(&items[i]); calls[i] != nil {
			err = l.Submit(calls[i])
		} else {
			err = l.walk(items[i].Node)
		}
	}
	return err
}
