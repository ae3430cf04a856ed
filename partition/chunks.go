package partition

import (
	"cmp"
	"math"
	"slices"

	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/profile"
)

// The CPU's part is cut into chunks, which its workers take as tasks.
const (
	// A chunk must repay the waking of a worker,
	shortestChunk = 20e-6
	// is kept short where that evens out workers of unequal speed,
	balancingChunk, maxChunksPerWorker = 500e-6, 8
	// and cannot be cancelled once it runs.
	longestChunk = 0.1
)

// VectorLanes is the most items that a core runs at once.
const VectorLanes = 16

// workSeconds returns the time of some items on one worker, less the launch, and the
// least of that for which another launch pays.
func (d *division) workSeconds(device int, items region.Box) (seconds, shortest float64) {
	speed, _ := d.Models.Speed(d.Call, device)
	return speed.PerWork * d.Work(items), max(shortestChunk, 4*speed.Fixed)
}

// Chunks cuts some of a call's items for the CPU's workers.
func (m *Machine) Chunks(b *program.Bound, items region.Box) []region.Box {
	return (&division{Machine: m, Scale: m.Scale(b)}).chunks(items)
}

// ChunkCounts returns about how many tasks all of a call makes on the CPU alone, and in a
// dynamic layout on the devices that are able.
func (m *Machine) ChunkCounts(b *program.Bound, able DeviceSet) (onCPU, dynamic int) {
	d := division{Machine: m, Scale: profile.Scale{Call: b}, able: able}
	return d.chunkCount(b.Over), d.dynamicCount(b.Over)
}

func (d *division) chunks(items region.Box) []region.Box {
	return d.withinHost(d.cut(items, d.chunkCount(items)))
}

func (d *division) chunkCount(items region.Box) int {
	workers := d.Devices[cpu].Units
	seconds, shortest := d.workSeconds(cpu, items)
	// For the first few, a chunk saves more than that of the time.
	count := min(float64(workers), max(seconds/shortest, 2*math.Sqrt(seconds/shortest)))
	if each, brief := seconds/float64(workers), max(balancingChunk, 4*shortest); each > 2*brief {
		rounds := math.Ceil(min(each/max(longestChunk, brief), 1024))
		if workers > 1 {
			rounds = max(rounds, min(math.Floor(each/brief), maxChunksPerWorker))
		}
		if d.detail == Thinned {
			// Beside many slices, the size of the chunks decides how much overlaps.
			rounds = min(rounds, max(1, math.Ceil(float64(len(d.pieces)-1)/float64(workers))))
		}
		count = float64(workers) * rounds
	}
	return max(1, int(count))
}

// dynamicCount is the number of chunks for a scheduler. The slowest worker should get
// through a few while all share the call, unless the launches would then cost the
// fastest device more than that worker adds.
func (d *division) dynamicCount(items region.Box) int {
	const each, maxChunks = 4, 1024
	var rates, slowest float64
	fastest, affordable := math.Inf(1), 1.0
	for device := range d.Devices {
		if !d.able.Has(device) {
			continue
		}
		seconds, shortest := d.workSeconds(device, items)
		rates, slowest = rates+float64(d.Workers(device))/max(seconds, 1e-12), max(slowest, seconds)
		if seconds < fastest {
			fastest, affordable = seconds, seconds/shortest
		}
	}
	count := int(min(each*slowest*rates, affordable, maxChunks))
	if d.able == CPUOnly || d.able.Has(cpu) && d.fastest(d.Call, d.able) == cpu {
		count = max(count, d.chunkCount(items))
	}
	return max(1, count)
}

// dynamicChunks cuts a call for a scheduler, into chunks that the devices can hold.
func (d *division) dynamicChunks(items region.Box) []region.Box {
	chunks := d.cut(items, d.dynamicCount(items))
	for device := 1; device < len(d.Devices); device++ {
		if d.able.Has(device) && !d.fits(device, d.Call.Uses(chunks[len(chunks)/2]), 2) {
			if smaller := d.streamed(part{device, items}); len(smaller) > len(chunks) {
				chunks = smaller
			}
			if !d.fits(device, d.Call.Uses(chunks[len(chunks)/2]), 1) && d.able != 1<<device {
				d.able &^= 1 << device
			}
		}
	}
	return d.withinHost(chunks)
}

// cut makes up to count chunks, along the best dimension that has enough to share out.
func (d *division) cut(items region.Box, count int) []region.Box {
	b, shape := d.Call, items.Shape()
	if count <= 1 || len(b.Axes()) == 0 {
		return []region.Box{items}
	}
	enough := min(count, 4*d.Devices[cpu].Units)
	steps := func(axis int) int { return shape[axis] / max(1, b.Group[axis]) }
	axis := slices.MaxFunc(b.Axes(), func(x, y int) int { return cmp.Compare(min(steps(x), enough), min(steps(y), enough)) })
	if axis == b.Axis() || items == b.Over {
		return d.cutAlong(axis, items, count)
	}
	// Cut only across, each chunk would lie beside another device's part, and wait for it.
	strips := d.cutAlong(b.Axis(), items, count)
	if 2*len(strips) > count {
		return strips
	}
	var chunks []region.Box
	for _, strip := range strips {
		chunks = append(chunks, d.cutAlong(axis, strip, count/len(strips))...)
	}
	return chunks
}

// cutAlong makes up to count chunks of equal work.
func (d *division) cutAlong(axis int, items region.Box, count int) []region.Box {
	b, length := d.Call, items.Shape()[axis]
	step := b.Group[axis]
	if step == 0 {
		if step = 1; axis == b.Rank-1 && length >= VectorLanes*min(count, d.Devices[cpu].Units) {
			step = VectorLanes
		}
	}
	if d.Even() || axis != b.Axis() {
		return d.cutEvenly(axis, items, count, step)
	}
	var chunks []region.Box
	for i, from := 1, 0; i <= count; i++ {
		steps := math.Ceil(d.Fraction(items, float64(i)/float64(count)) * float64(length) / float64(step))
		if to := min(length, int(steps)*step); to > from {
			chunks, from = append(chunks, items.With(axis, items.Lo[axis]+from, items.Lo[axis]+to)), to
		}
	}
	return chunks
}

func (*division) cutEvenly(axis int, items region.Box, count, step int) []region.Box {
	steps := (items.Shape()[axis] + step - 1) / step
	count = min(count, steps)
	chunks := make([]region.Box, count)
	edge := func(i int) int { return min(items.Hi[axis], items.Lo[axis]+(steps/count*i+steps%count*i/count)*step) }
	for i := range chunks {
		chunks[i] = items.With(axis, edge(i), edge(i+1))
	}
	return chunks
}
