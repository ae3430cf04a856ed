package sched

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"time"
)

// ranking is the state from which heteroprio orders its buckets. It has a lock
// of its own, so that workers do not wait for statistics.
type ranking struct {
	// mu also guards the buckets' stats.
	mu      sync.Mutex
	buckets []*bucket
	samples int
	// orders is by device index. It is sorted here, and then copied to the device states.
	orders [][]*bucket
	// released is scratch space for sample.
	released []float64
}

// stats are running means over the sampled tasks of a bucket. Times are in
// nanoseconds, and slices are by device index.
type stats struct {
	samples int
	time    []float64
	// nod is Σ 1/predecessors over the successors: how many tasks one releases.
	nod float64
	// nrt is the time of the work that a task releases for each device.
	nrt []float64
	// sum is the time of all its successors, each at its fastest.
	sum float64
	// score is scratch space for sorting.
	score, gain float64
}

const (
	// statsMemory is the number of tasks after which the means start to forget.
	statsMemory = 256
	// unknownTime stands in for a prediction.
	unknownTime = time.Millisecond
)

// sampleDue reports whether to look at the successors of a bucket's n-th task.
// That costs more than the rest of a push, and soon tells nothing new. The stride
// is a prime, so as not to fall in step with a regular graph.
func sampleDue(n int64) bool { return n <= statsMemory || n%61 == 0 }

func (q estimate) nanoseconds() float64 {
	if !q.known {
		return float64(unknownTime)
	}
	return float64(q.Time)
}

// newBucket makes a bucket, and puts it in the orders before it has a task.
func (p *heteroprio) newBucket(key bucketKey) *bucket {
	n := len(p.devices)
	b := &bucket{bucketKey: key, locals: make([]localQueue, n)}
	b.stats = stats{time: slices.Repeat([]float64{float64(unknownTime)}, n), nrt: make([]float64, n)}
	r := &p.ranking
	r.mu.Lock()
	defer r.mu.Unlock()
	r.buckets = append(r.buckets, b)
	for _, d := range key.class.devices {
		r.orders[d.index] = append(r.orders[d.index], b)
	}
	p.reorder()
	return b
}

// sample adds a task and its successors to the stats of its bucket.
func (p *heteroprio) sample(b *bucket, t Task, estimates []estimate) {
	r := &p.ranking
	r.mu.Lock()
	defer r.mu.Unlock()
	r.released = append(r.released[:0], make([]float64, len(p.devices))...)
	var total struct{ nod, sum float64 }
	for s := range t.Successors() {
		part := 1 / float64(max(1, s.Predecessors()))
		total.nod += part
		total.sum += p.release(s, part)
	}

	stats := &b.stats
	stats.samples++
	blend := func(mean *float64, sample float64, memory int) {
		*mean += (sample - *mean) / float64(min(stats.samples, memory))
	}
	blend(&stats.nod, total.nod, statsMemory)
	blend(&stats.sum, total.sum, statsMemory)
	for i, time := range r.released {
		blend(&stats.nrt[i], time, statsMemory)
	}
	for _, q := range estimates {
		// Predictions are means already, and a corrected one should count soon.
		const timeMemory = 4
		blend(&stats.time[q.device.index], q.nanoseconds(), timeMemory)
	}
	const reorderEvery = 16
	if r.samples++; stats.samples <= 2 || r.samples%reorderEvery == 0 {
		p.reorder()
	}
}

// release adds a part of a successor's time to the work released for each device,
// by how likely it is to run there. It returns the successor's fastest time.
func (p *heteroprio) release(s Task, part float64) (fastest float64) {
	if !slices.ContainsFunc(p.devices, func(d *device) bool { return s.CanRun(d.id) }) {
		return 0 // it is for other workers than these
	}
	c := p.classOf(s)
	b := p.buckets.find(bucketKey{s.Kind(), c})
	fastest = math.Inf(1)
	for _, d := range c.devices {
		share := 1 / float64(len(c.devices))
		if b != nil {
			share = b.shareOf(d)
		}
		time := estimateOn(s, d).nanoseconds()
		p.ranking.released[d.index] += float64(part * share * time)
		fastest = min(fastest, time)
	}
	return fastest
}

// shareOf returns the fraction of the bucket's tasks that a device took. Each
// device starts with one, so that the first few tasks do not decide the share.
func (b *bucket) shareOf(d *device) float64 {
	var all int64
	for _, other := range b.class.devices {
		all += 1 + b.locals[other.index].taken.Load()
	}
	return float64(1+b.locals[d.index].taken.Load()) / float64(all)
}

// reorder sorts the buckets for each device. The caller holds ranking.mu.
func (p *heteroprio) reorder() {
	r := &p.ranking
	unit := r.typicalTime()
	for _, d := range p.devices {
		order, listed := r.orders[d.index], p.settings.GPU
		if d.id == CPU {
			listed = p.settings.CPU
		}
		for _, b := range order {
			f := b.features(d, unit)
			b.stats.score, b.stats.gain = p.settings.Heuristic.score(f), f.other/f.own
		}
		place := func(b *bucket) int {
			if at := slices.Index(listed, b.kind); at >= 0 {
				return at
			}
			if len(b.class.devices) == 1 { // no other device will do these
				return len(listed)
			}
			return len(listed) + 1
		}
		slices.SortStableFunc(order, func(a, b *bucket) int {
			return cmp.Or(cmp.Compare(place(a), place(b)), cmp.Compare(b.stats.score, a.stats.score), cmp.Compare(b.stats.gain, a.stats.gain))
		})
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, order := range r.orders {
		p.states[i].order = append(p.states[i].order[:0], order...)
	}
}

// typicalTime returns the mean time of a task on its fastest device.
func (r *ranking) typicalTime() float64 {
	var total, tasks float64
	for _, b := range r.buckets {
		fastest := math.Inf(1)
		for _, d := range b.class.devices {
			fastest = min(fastest, b.stats.time[d.index])
		}
		n := float64(b.pushed.Load())
		total, tasks = total+float64(n*fastest), tasks+n
	}
	if tasks == 0 {
		return float64(unknownTime)
	}
	return total / tasks
}

// features describes the bucket as a device sees it, beside the slowest other one.
func (b *bucket) features(d *device, unit float64) features {
	t, other := &b.stats, d
	for _, candidate := range b.class.devices {
		if candidate != d && (other == d || t.time[candidate.index] > t.time[other.index]) {
			other = candidate
		}
	}
	released := t.nrt[d.index]
	if other != d {
		released += float64(t.nrt[other.index] * (1 - b.shareOf(other)))
	}
	return features{own: t.time[d.index] / unit, other: t.time[other.index] / unit, nod: t.nod, urt: released / unit, sum: t.sum / unit}
}
