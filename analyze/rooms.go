package analyze

import (
	"math/bits"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
)

// Rooms holds what each accelerator will touch of each array.
type Rooms map[roomKey]room

type roomKey struct {
	device DeviceSet
	datum  uint64
}

type room struct {
	// hull is a box around all of it.
	hull region.Box
	// restless is set if a loop's calls have ranges that change.
	restless bool
}

func (r Rooms) include(p *Piece, restless bool) {
	for i := 0; i < len(p.Uses) && p.stays; i++ {
		if u := p.Uses[i]; u.Mode != data.Reduce && u.Part != nil {
			key := roomKey{p.Allowed, u.View.Datum.Serial}
			r[key] = room{r[key].hull.Hull(u.Room()), r[key].restless || restless}
		}
	}
}

// Widen asks for buffers that will also serve the program's other calls, where those
// need little more, such as a halo or the next few rounds of a growing range.
func (r Rooms) Widen(p *Piece) {
	for i := 0; i < len(p.Uses) && p.stays && r != nil; i++ {
		if u := p.Uses[i]; u.Mode != data.Reduce && u.Part != nil {
			own := u.Room().Hull(u.Part.Room)
			switch all := r[roomKey{p.Allowed, u.View.Datum.Serial}]; {
			case all.hull.Size() <= 2*own.Size() && all.hull.Contains(own):
				u.Part.Room = u.View.Room(all.hull)
			case all.restless && !own.Empty():
				u.Part.Room = u.View.Room(rounded(own).Intersect(u.View.Datum.Box()))
			}
		}
	}
}

// rounded moves each face of a box outwards, by up to a quarter of its length, to where
// those of like boxes go too.
func rounded(b region.Box) region.Box {
	for d, length := range b.Shape() {
		step := 1 << max(0, bits.Len(uint(length))-3)
		b.Lo[d], b.Hi[d] = b.Lo[d]/step*step, (b.Hi[d]+step-1)/step*step
	}
	return b
}
