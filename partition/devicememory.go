package partition

import (
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
)

// This file cuts the parts that an accelerator's memory cannot hold.

// fits reports whether a device can hold so many sets of uses at once.
func (d *division) fits(device int, uses []data.Use, sets int64) bool {
	info := &d.Devices[device]
	if info.SharesHost {
		return true
	}
	all, largest := data.Footprint(uses)
	return (info.MemoryBytes == 0 || all <= info.MemoryBytes/sets) && (info.MaxBufferBytes == 0 || largest <= info.MaxBufferBytes)
}

// streamed cuts a part that its device cannot hold into slices that pass through it:
// one arrives and one leaves while a third is computed.
func (d *division) streamed(p part) []region.Box {
	b := d.Call
	if len(b.Axes()) == 0 {
		return []region.Box{p.items}
	}
	axis := b.Axis()
	if b.Rows != nil && axis == 0 {
		if cuts := d.streamedRows(p); cuts != nil {
			return cuts
		}
	}
	rows, group := p.items.Shape()[axis], max(1, b.Group[axis])
	middle := func(length int) []data.Use {
		from := p.items.Lo[axis] + (rows-length)/2/group*group
		return b.Uses(p.items.With(axis, from, min(from+(length+group-1)/group*group, p.items.Hi[axis])))
	}
	for _, sets := range []int64{3, 1} {
		if !d.fits(p.device, middle(1), sets) {
			continue
		}
		count := 2
		for !d.fits(p.device, middle((rows+count-1)/count), sets) {
			count += 1 + count/4
		}
		return d.cutEvenly(axis, p.items, count, group)
	}
	return []region.Box{p.items} // which fails, and names the sizes
}

// streamedRows is streamed for the rows of a sparse matrix, of which no slice stands for
// the others. It returns nil if some rows fit in no way.
func (d *division) streamedRows(p part) []region.Box {
	const maxSlices = 1 << 14
	limit := min(p.items.Shape()[0], maxSlices)
	for _, sets := range []int64{3, 1} {
		for count := 1; count < limit; {
			count = min(limit, count+1+count/4)
			cuts := d.cutAlong(0, p.items, count)
			if !slices.ContainsFunc(cuts, func(cut region.Box) bool { return !d.fits(p.device, d.Call.Uses(cut), sets) }) {
				return cuts
			}
		}
	}
	return nil
}
