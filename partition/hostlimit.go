package partition

import (
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
)

// chunksInMemory is for each worker: one that runs, those that are on their way in and
// out, and as much again for what later chunks use.
const chunksInMemory = 8

// withinHost cuts the chunks that would take too much of the host's limit.
func (d *division) withinHost(chunks []region.Box) []region.Box {
	if d.HostBytes == 0 || d.detail != Exact || d.Call.Unsplittable != "" {
		return chunks
	}
	var apart []region.Box
	for _, chunk := range chunks {
		ends, rest := d.separateEnds(chunk)
		apart = append(append(apart, region.SetOf(rest)...), ends...)
	}
	chunks = apart
	smallest := chunks[0]
	for _, axis := range d.Call.Axes() {
		smallest.Hi[axis] = min(smallest.Hi[axis], smallest.Lo[axis]+max(1, d.Call.Group[axis]))
	}
	if d.footprint(smallest) > d.HostBytes {
		return chunks // which fail, and name the sizes
	}
	var smaller []region.Box
	for _, chunk := range chunks {
		smaller = d.halve(smaller, chunk, d.footprint(chunk))
	}
	return smaller
}

func (d *division) footprint(items region.Box) int64 {
	bytes, _ := data.Footprint(d.Call.Uses(items))
	return bytes
}

// halve appends the parts of a chunk. It cuts along whichever axis frees the most, so a
// product of matrices that are each too large becomes one of blocks.
func (d *division) halve(parts []region.Box, chunk region.Box, bytes int64) []region.Box {
	aim := d.HostBytes / int64(chunksInMemory*d.Devices[cpu].Units)
	if bytes <= aim {
		return append(parts, chunk)
	}
	// What every part needs, no cut saves.
	gain := aim / 4
	if bytes > d.HostBytes {
		gain = 0
	}
	var best []region.Box
	var sizes [2]int64
	for _, axis := range d.Call.Axes() {
		halves := d.cutEvenly(axis, chunk, 2, max(1, d.Call.Group[axis]))
		if len(halves) < 2 {
			continue
		}
		these := [...]int64{d.footprint(halves[0]), d.footprint(halves[1])}
		if saved := bytes - max(these[0], these[1]); saved > gain {
			best, sizes, gain = halves, these, saved+saved/4 // earlier axes give longer runs
		}
	}
	if best == nil {
		return append(parts, chunk)
	}
	return d.halve(d.halve(parts, best[0], sizes[0]), best[1], sizes[1])
}
