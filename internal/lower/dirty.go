package lower

import (
	"slices"

	"github.com/tandemrt/tandem/internal/cache"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/partition"
)

// dirtyRegions holds what the accelerators have written since the last Sync.
type dirtyRegions struct {
	boxes cache.Map[*data.Datum, []region.Box]
}

// record is told of each piece that is submitted.
func (d *dirtyRegions) record(p *partition.Piece) {
	const maxBoxes = 256
	if p.Policy != partition.StaticPolicy || p.Allowed == partition.CPUOnly {
		return
	}
	var scratch [1]data.Region
	for _, u := range p.Uses {
		for _, r := range u.Regions(scratch[:]) {
			if r.Mode.Writes() && r.Mode != data.Reduce {
				boxes, _ := d.boxes.Get(u.View.Datum)
				if boxes = slices.DeleteFunc(boxes, r.Box.Overlaps); len(boxes) < maxBoxes {
					d.boxes.Put(u.View.Datum, append(boxes, r.Box))
				}
			}
		}
	}
}

// fetch calls f with the uses that bring views to a device. For the host, each
// accelerator's results come first and by themselves, so that they travel while other
// work goes on.
func (d *dirtyRegions) fetch(views []*data.View, toHost bool, f func(data.Use)) {
	for _, v := range views {
		boxes, _ := d.boxes.Get(v.Datum)
		for _, box := range boxes {
			if box = box.Intersect(v.Box); !box.Empty() && v.IsBox() && toHost {
				f(data.Use{View: v, Part: &data.Part{Regions: []data.Region{{Box: box}}}})
			}
		}
		d.boxes.Delete(v.Datum)
	}
	for _, v := range views {
		f(data.Use{View: v})
	}
}
