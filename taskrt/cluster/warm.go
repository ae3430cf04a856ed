package cluster

import (
	"context"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/taskrt"
)

// Warm gives the host the first values of what this rank is likely to work on in a program.
// One process has them before it starts, but a rank computes or reads them as they are
// needed, which would count as a part of the run. No other rank hears of it.
// shares returns those of a call, or nil if it runs whole.
func (n *Node) Warm(ctx context.Context, o *program.Outline, shares func(*program.Bound, program.Settings) []Share) error {
	if n.engine.Host().Limit > 0 {
		return nil
	}
	w := warming{n, shares, n.engine.NewBatch(ctx), map[*data.Datum]bool{}, map[*program.Call]bool{}}
	var err error
	for i := 0; i < len(o.Items) && err == nil; i++ {
		err = w.item(&o.Items[i])
	}
	return w.batch.Seal(err).Wait(ctx)
}

type warming struct {
	*Node
	shares      func(*program.Bound, program.Settings) []Share
	batch       *taskrt.Batch
	distributed map[*data.Datum]bool
	seen        map[*program.Call]bool
}

func (w *warming) item(item *program.Item) error {
	switch node := item.Node.(type) {
	case *program.Distribute:
		return w.tiles(node)
	case program.Task:
		return w.load(node.Uses(), All)
	case *program.Call:
		if w.seen[node] {
			return nil
		}
		w.seen[node] = true
		b := node.Bind(false)
		shares := w.shares(b, item.Settings)
		if shares == nil {
			return w.load(b.Uses(b.Over), All)
		}
		for _, s := range shares {
			if err := w.load(s.Uses, s.Rank); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *warming) tiles(d *program.Distribute) error {
	tiles, err := Tiles(d, w.ranks)
	if err != nil || w.distributed[d.View.Datum] {
		return err
	}
	w.distributed[d.View.Datum] = true
	w.mu.Lock()
	defer w.mu.Unlock()
	r, err := w.register(d.View, true)
	for _, tile := range tiles.Boxes {
		if err == nil && r.number == 0 && tile.Owner == w.rank {
			w.touch(useOf(r.datum, tile.Box, data.Read))
		}
	}
	return err
}

// load is for a rank's share of a call, or with All for work that runs whole.
func (w *warming) load(uses []data.Use, rank int) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.registerAll(uses); err != nil {
		return err
	}
	for _, u := range uses {
		if w.distributed[u.View.Datum] {
			return nil
		}
	}
	if rank != w.rank && (rank != All || w.ledger.Place(uses) != w.rank) {
		return nil
	}
	for _, u := range uses {
		if u.Empty() || u.Mode == data.Reduce || w.ledger.record(u.View.Datum).number != 0 {
			continue
		}
		read := new(data.Part)
		for _, box := range boxesOf(u) {
			read.Regions = append(read.Regions, data.Region{Box: box})
		}
		if rank != All {
			read.AllocExtent = w.room(u)
		}
		w.touch(data.Use{View: u.View, Part: read})
	}
	return nil
}

func (w *warming) touch(u data.Use) {
	w.engine.Lend(context.Background(), u, w.batch, func(_ []byte, _ *data.Layout, failed error) error { return failed })
}
