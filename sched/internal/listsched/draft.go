package listsched

import (
	"math/bits"
	"time"
)

// This file makes one plan, by list scheduling: each task in turn takes the place
// that is best for it, in the gaps that the earlier ones have left.

// weight is a factor, in sixteenths.
type weight int64

const one = 16

func (w weight) of(t time.Duration) time.Duration { return t * time.Duration(w) >> 4 }

// location is what a draft has planned for a value.
type location struct {
	hops []hop
	// held has a bit for each memory that is to have it.
	held uint64
}

// arrival is when a value is in a memory, and by which copy, if any.
type arrival struct {
	at   time.Duration
	copy int32
}

// candidate is a possible placement of a task on one device.
type candidate struct {
	Slot
	worker *timeline
	copies []Copy
	// score is the task's end, plus penalties for what it takes from the others.
	score time.Duration
}

// schedule is the draft that is being made.
type schedule struct {
	plan    Plan
	weights weights
	// horizon is the earliest at which the whole can still end.
	horizon time.Duration
	ranks   []time.Duration
	// order has the tasks' numbers as remainders by MaxTasks.
	order, spare []uint64
	workers      [][]timeline // by device
	channels     []timeline
	values       []location
	arrivals     []arrival // by value, then memory
	// starts and floors are, by device, the least start and score of the current task.
	starts, floors []time.Duration
	routes         []route
	candidates     [2]candidate
}

func (p *Planner) draft(s weights) {
	p.weights, p.horizon = s, p.bound
	p.reset()
	p.rank()
	for _, key := range p.order {
		i, ready := int32(key%MaxTasks), time.Duration(0)
		for _, before := range p.graph.Tasks[i].After {
			ready = max(ready, p.plan.Slots[before].End)
		}
		p.commit(i, p.bestCandidate(i, ready))
	}
}

func (p *Planner) reset() {
	p.plan = Plan{Slots: resize(p.plan.Slots, len(p.graph.Tasks)), Copies: p.plan.Copies[:0], Waits: p.plan.Waits[:0]}
	for d, workers := range p.workers {
		for w := range workers {
			workers[w].reset(p.shortest[d])
		}
	}
	for c := range p.channels {
		p.channels[c].reset(p.shortestCopy)
	}
	for v := range p.graph.Values {
		value, w := &p.graph.Values[v], &p.values[v]
		w.held = value.Valid | value.Arriving
		for set := w.held; set != 0; set &= set - 1 {
			m := bits.TrailingZeros64(set)
			a := p.arrival(int32(v), m)
			if *a = (arrival{copy: None}); value.Valid>>m&1 == 0 {
				a.at = w.hops[m*p.machine.Memories+bits.TrailingZeros64(value.Valid)].time
			}
		}
	}
}

func (p *Planner) arrival(value int32, memory int) *arrival {
	return &p.arrivals[int(value)*p.machine.Memories+memory]
}

// bestCandidate plans the copies only for those devices that could win without waiting for any.
func (p *Planner) bestCandidate(i int32, ready time.Duration) *candidate {
	t := &p.graph.Tasks[i]
	for d, cost := range t.Costs {
		if p.floors[d] = Never; cost == Never {
			continue
		}
		memory, start, load := p.machine.Devices[d].Memory, ready, time.Duration(0)
		for _, v := range t.Inputs {
			if w := &p.values[v]; w.held>>memory&1 != 0 {
				start = max(start, p.arrival(v, memory).at)
			} else {
				load += w.hops[memory*p.machine.Memories+memory].load
			}
		}
		if workers := p.workers[d]; len(workers) == 1 {
			start = workers[0].earliest(start, cost)
		}
		p.starts[d], p.floors[d] = start, p.score(i, d, start, load)
	}
	best, next := &p.candidates[0], &p.candidates[1]
	for best.score = Never; ; {
		d := 0
		for other, floor := range p.floors {
			if floor < p.floors[d] {
				d = other
			}
		}
		if p.floors[d] >= best.score {
			return best
		}
		p.floors[d] = Never
		if p.evaluate(next, i, d, best.score); next.score < best.score {
			best, next = next, best
		}
	}
}

// score judges a task's start on a device, for which copies put a load on the links.
func (p *Planner) score(i int32, device int, start, load time.Duration) time.Duration {
	f, cost := &p.tasks[i], p.graph.Tasks[i].Costs[device]
	end, waste := start+cost, p.priced(cost, device)-f.price
	return end + p.weights.traffic.of(load) + p.weights.waste.of(waste) + p.weights.urgency.of(max(0, end+f.tail-p.horizon))
}

// route is the way of a value to a memory, while all links are idle.
type route struct {
	from      int
	value     int32
	viaHost   bool
	end, load time.Duration
}

func (p *Planner) route(v int32, to int) route {
	w, n := &p.values[v], p.machine.Memories
	best, lowest := route{}, Never
	for set := w.held; set != 0; set &= set - 1 {
		from := bits.TrailingZeros64(set)
		h, at := &w.hops[to*n+from], p.arrival(v, from).at
		r := route{from: from, value: v, end: at + h.time, load: h.load}
		if w.held&(1<<Host) == 0 && to != Host {
			// A copy that stays on the host makes the next ones cheaper, which is worth an eighth.
			out, in := &w.hops[Host*n+from], &w.hops[to*n+Host]
			if load := out.load + in.load; !h.exists || load-load/8 < h.load {
				r = route{from, v, true, at + out.time + in.time, load}
			}
		} else if !h.exists {
			continue
		}
		if price := r.end + p.weights.traffic.of(r.load); price < lowest {
			best, lowest = r, price
		}
	}
	return best
}

// evaluate fills in a device's candidate, or gives up once it cannot score below a limit.
func (p *Planner) evaluate(o *candidate, i int32, d int, limit time.Duration) {
	t, memory := &p.graph.Tasks[i], p.machine.Devices[d].Memory
	cost, ready, load := t.Costs[d], p.starts[d], time.Duration(0)
	o.copies, o.score, p.routes = o.copies[:0], Never, p.routes[:0]
	for _, v := range t.Inputs {
		if p.values[v].held>>memory&1 == 0 {
			r := p.route(v, memory)
			p.routes, ready, load = append(p.routes, r), max(ready, r.end), load+r.load
		}
	}
	for _, r := range p.routes {
		if p.score(i, d, ready, load) >= limit {
			return
		}
		from, at := r.from, p.arrival(r.value, r.from).at
		if r.viaHost {
			from, at = Host, p.planCopy(o, r.value, from, Host, at)
		}
		ready = max(ready, p.planCopy(o, r.value, from, memory, at))
	}
	o.Start = Never
	for w := 0; w < len(p.workers[d]) && o.Start > ready; w++ {
		if start := p.workers[d][w].earliest(ready, cost); start < o.Start {
			o.Start, o.worker = start, &p.workers[d][w]
		}
	}
	o.End, o.Device = o.Start+cost, d
	o.score = p.score(i, d, o.Start, load)
}

// planCopy adds a copy to a candidate, without overlapping its other copies, and returns its end.
func (p *Planner) planCopy(o *candidate, v int32, from, to int, start time.Duration) time.Duration {
	h := &p.values[v].hops[to*p.machine.Memories+from]
	for clashed := true; clashed; {
		start, clashed = p.channels[h.channel].earliest(start, h.hold), false
		for c := range o.copies {
			if other := &o.copies[c]; other.Channel == h.channel && other.Start < start+h.hold && start < other.End {
				start, clashed = other.End, true
			}
		}
	}
	o.copies = append(o.copies, Copy{Span: Span{start, start + h.hold}, Value: v, Channel: h.channel, From: uint8(from), To: uint8(to)})
	return start + h.time
}

func (p *Planner) commit(i int32, o *candidate) {
	plan, memory := &p.plan, p.machine.Devices[o.Device].Memory
	for _, c := range o.copies {
		w := &p.values[c.Value]
		c.Reader, c.After = i, p.arrival(c.Value, int(c.From)).copy
		*p.arrival(c.Value, int(c.To)) = arrival{c.Start + w.hops[int(c.To)*p.machine.Memories+int(c.From)].time, int32(len(plan.Copies))}
		w.held |= 1 << c.To
		p.channels[c.Channel].reserve(c.Span)
		plan.Copies = append(plan.Copies, c)
	}
	for _, v := range p.graph.Tasks[i].Inputs {
		if c := p.arrival(v, memory).copy; c != None {
			plan.Waits = append(plan.Waits, Wait{i, c})
		}
	}
	o.worker.reserve(o.Span)
	p.horizon = max(p.horizon, o.End+p.tasks[i].tail)
	plan.Slots[i], plan.End = o.Slot, max(plan.End, o.End)
	for v := p.tasks[i].firstOutput; v != None; v = p.nextOutput[v] {
		p.values[v].held, *p.arrival(v, memory) = 1<<memory, arrival{o.End, None}
	}
}
