package listsched

import (
	"math/bits"
	"slices"
	"time"
)

// analysis is what all drafts of a graph share.
type analysis struct {
	graph *Graph
	tasks []taskInfo
	// nextOutput links the values that one task makes.
	nextOutput []int32
	// prices says what each device's time is worth, and shortest is its shortest task.
	prices       []float64
	shortest     []time.Duration
	shortestCopy time.Duration
	// bound is about the least that a plan could take.
	bound time.Duration
	// congested is set if one copy for each task would take longer than that.
	congested bool
}

type taskInfo struct {
	fastest time.Duration
	// cheapest is the time on the device where it is worth least, and price that worth.
	cheapest, price time.Duration
	// tail is the longest path that follows, with every task at its fastest.
	tail time.Duration
	// head is the same before it.
	head time.Duration
	// copy is the time of its first input on a typical link.
	copy        time.Duration
	firstOutput int32
}

func (p *Planner) analyze(g *Graph) {
	p.graph, p.tasks = g, resize(p.tasks, len(g.Tasks))
	for d := range p.shortest {
		p.shortest[d] = Never
	}
	for i := range g.Tasks {
		t, f := &g.Tasks[i], &p.tasks[i]
		*f = taskInfo{fastest: slices.Min(t.Costs), firstOutput: None}
		for d := 0; d < len(t.Costs) && !t.Begun; d++ {
			p.shortest[d] = min(p.shortest[d], t.Costs[d])
		}
		for _, before := range t.After {
			f.head = max(f.head, p.tasks[before].head+p.tasks[before].fastest)
		}
	}
	p.analyzeValues()
	p.bound = p.setPrices()
	var copying time.Duration
	for i := len(g.Tasks) - 1; i >= 0; i-- {
		t, f := &g.Tasks[i], &p.tasks[i]
		if n := p.machine.Memories; len(t.Inputs) > 0 && n > 1 {
			f.copy = p.values[t.Inputs[0]].hops[1*n+Host].time
			copying += f.copy
		}
		path := f.fastest + f.tail
		p.bound = max(p.bound, path)
		for _, before := range t.After {
			p.tasks[before].tail = max(p.tasks[before].tail, path)
		}
	}
	p.congested = copying > p.bound
}

func (p *Planner) analyzeValues() {
	values := p.graph.Values
	p.values, p.nextOutput = resize(p.values, len(values)), resize(p.nextOutput, len(values))
	p.arrivals = resize(p.arrivals, len(values)*p.machine.Memories)
	links := linkTable{} // anew, as a live machine's predictions change
	for v, value := range values {
		if v > 0 && value.Bytes == values[v-1].Bytes {
			p.values[v].hops = p.values[v-1].hops
		} else {
			p.values[v].hops = links.hops(&p.machine, value.Bytes)
		}
		if value.Writer != None {
			first := &p.tasks[value.Writer].firstOutput
			p.nextOutput[v], *first = *first, int32(v)
		}
	}
	p.shortestCopy = Never
	for _, hops := range links {
		for _, h := range hops {
			if h.exists {
				p.shortestCopy = min(p.shortestCopy, h.hold)
			}
		}
	}
}

// rank orders the tasks by the longest path from each to the end of the graph, with every
// task near its fastest. The mean over the devices, as in HEFT, would rank by the times of
// devices that are never used. Tasks that have begun come first.
func (p *Planner) rank() {
	tasks, s := p.graph.Tasks, p.weights
	p.ranks, p.order = resize(p.ranks, len(tasks)), resize(p.order, len(tasks))
	clear(p.ranks)
	var highest time.Duration
	for i := len(tasks) - 1; i >= 0; i-- {
		f := &p.tasks[i]
		p.ranks[i] += f.fastest + s.cheapBias.of(f.cheapest-f.fastest) + s.slack.of(f.copy)
		highest = max(highest, p.ranks[i])
		for _, before := range tasks[i].After {
			p.ranks[before] = max(p.ranks[before], p.ranks[i])
		}
	}
	dropped := max(0, bits.Len64(uint64(highest))-keyBits)
	for i := range tasks {
		if p.order[i] = uint64(i); !tasks[i].Begun {
			start := (one - s.earlyBias).of(highest-p.ranks[i]) + s.earlyBias.of(p.tasks[i].head)
			p.order[i] += uint64(1+start>>dropped) * MaxTasks
		}
	}
	p.sortOrder()
}

// keyBits is the precision of ranks. Ties keep the graph's order, which is a valid one.
const keyBits = 20

// sortOrder is a radix sort, which saves a tenth of a draft's time.
func (p *Planner) sortOrder() {
	const digitBits = (keyBits + 1) / 3
	p.spare = resize(p.spare, len(p.order))
	for shift := 0; shift <= keyBits; shift += digitBits {
		var starts [1<<digitBits + 1]int32
		digit := func(key uint64) uint64 { return key / MaxTasks >> shift % (1 << digitBits) }
		for _, key := range p.order {
			starts[digit(key)+1]++
		}
		for d := 1; d < len(starts); d++ {
			starts[d] += starts[d-1]
		}
		for _, key := range p.order {
			p.spare[starts[digit(key)]] = key
			starts[digit(key)]++
		}
		p.order, p.spare = p.spare, p.order
	}
}
