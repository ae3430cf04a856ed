package analyze

import (
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
)

// Away holds what the accelerators have written since the last Sync. The zero value is ready to use.
type Away struct {
	boxes map[*data.Datum][]region.Box
}

// Record is told of each piece that is submitted.
func (a *Away) Record(p *Piece) {
	const mostBoxes, mostArrays = 256, 1024
	if p.Lane != StaticLane || p.Allowed == CPUOnly {
		return
	}
	var scratch [1]data.Region
	for _, u := range p.Uses {
		for _, r := range u.Regions(scratch[:]) {
			if d := u.View.Datum; r.Mode.Writes() && r.Mode != data.Reduce {
				if a.boxes == nil || len(a.boxes) > mostArrays {
					a.boxes = map[*data.Datum][]region.Box{}
				}
				if boxes := slices.DeleteFunc(a.boxes[d], r.Box.Overlaps); len(boxes) < mostBoxes {
					a.boxes[d] = append(boxes, r.Box)
				}
			}
		}
	}
}

// Fetch calls f with the uses that bring views to a device. For the host, each
// accelerator's results come first and by themselves, so that they travel while other
// work goes on.
func (a *Away) Fetch(views []*data.View, toHost bool, f func(data.Use)) {
	for _, v := range views {
		for _, box := range a.boxes[v.Datum] {
			if box = box.Intersect(v.Box); !box.Empty() && v.IsBox() && toHost {
				f(data.Use{View: v, Part: &data.Part{Regions: []data.Region{{Box: box}}}})
			}
		}
		delete(a.boxes, v.Datum)
	}
	for _, v := range views {
		f(data.Use{View: v})
	}
}
