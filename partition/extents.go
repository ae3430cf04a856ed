package partition

import (
	"math/bits"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
)

// Extents holds what each accelerator will touch of each array, so that one buffer can serve all calls.
type Extents map[extentKey]extent

type extentKey struct {
	device DeviceSet
	datum  uint64
}

type extent struct {
	// hull is a box around all of it.
	hull      region.Box
	elemBytes int
	// varying is set if a loop's calls have ranges that change.
	varying bool
}

// Include adds a piece. varying is set in a loop whose ranges change from round to round.
func (e Extents) Include(p *Piece, varying bool) {
	for i := 0; i < len(p.Uses) && p.resident; i++ {
		if u := p.Uses[i]; u.Mode != data.Reduce && u.Part != nil {
			key := extentKey{p.Allowed, u.View.Datum.Serial}
			e[key] = extent{e[key].hull.Hull(u.Extent()), u.View.Datum.ElemBytes, e[key].varying || varying}
		}
	}
}

// Bytes returns the size of all that a device will hold.
func (e Extents) Bytes(device int) (bytes int64) {
	for key, extent := range e {
		if key.device.Has(device) {
			bytes += int64(extent.hull.Size()) * int64(extent.elemBytes)
		}
	}
	return bytes
}

// Widen asks for buffers that will also serve the program's other calls, where those
// need little more, such as a halo or the next few rounds of a growing range.
func (e Extents) Widen(p *Piece) {
	for i := 0; i < len(p.Uses) && p.resident && e != nil; i++ {
		if u := p.Uses[i]; u.Mode != data.Reduce && u.Part != nil {
			own := u.Extent().Hull(u.Part.AllocExtent)
			switch all := e[extentKey{p.Allowed, u.View.Datum.Serial}]; {
			case all.hull.Size() <= 2*own.Size() && all.hull.Contains(own):
				u.Part.AllocExtent = u.View.Extent(all.hull)
			case all.varying && !own.Empty():
				u.Part.AllocExtent = u.View.Extent(rounded(own).Intersect(u.View.Datum.Box()))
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
