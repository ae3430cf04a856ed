package listsched

import (
	"cmp"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"
)

const ms = time.Millisecond

// machine has cores and accelerators 1 to 3. A byte takes a microsecond. 1 and 2 have a link
// of their own, 2 and 3 one that crosses the bus twice, and 1 and 3 none.
func machine(cores int) Machine {
	return Machine{
		Devices: []Device{{Workers: cores, Cores: true}, {1, 1, false}, {1, 2, false}, {1, 3, false}}, Memories: 4,
		Link: func(from, to, bytes int) (Link, bool) {
			switch t := time.Duration(bytes) * time.Microsecond; {
			case from == Host || to == Host:
				return Link{t, t}, true
			case from+to == 3:
				return Link{Time: t}, true
			default:
				return Link{2 * t, 2 * t}, from+to == 5
			}
		},
	}
}

// add appends a task, and returns the value that it makes.
func (g *Graph) add(costs []time.Duration, inputs ...int32) int32 {
	t := Task{Costs: costs, Inputs: inputs}
	for _, v := range inputs {
		if w := g.Values[v].Writer; w != None {
			t.After = append(t.After, w)
		}
	}
	g.Tasks, g.Values = append(g.Tasks, t), append(g.Values, Value{Bytes: 1024, Writer: int32(len(g.Tasks))})
	return int32(len(g.Values) - 1)
}

func only(device int, cost time.Duration) []time.Duration {
	costs := []time.Duration{Never, Never, Never, Never}
	costs[device] = cost
	return costs
}

func randomGraph(seed uint64) *Graph {
	rng, g := rand.New(rand.NewPCG(seed, 0)), new(Graph)
	for range 10 {
		g.Values = append(g.Values, Value{Bytes: 128 << rng.IntN(5), Writer: None, Valid: 1 + rng.Uint64N(15)})
	}
	for range 200 {
		costs := only(rng.IntN(4), ms<<rng.IntN(5))
		for range rng.IntN(8) {
			costs[rng.IntN(4)] = time.Duration(1 + rng.Int64N(int64(20*ms)))
		}
		var inputs []int32
		for _, v := range rng.Perm(len(g.Values))[:rng.IntN(4)] {
			inputs = append(inputs, int32(v))
		}
		g.add(costs, inputs...)
	}
	return g
}

// maxAtOnce returns how many of the spans overlap.
func maxAtOnce(spans []Span) (most int) {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	var open []Span
	for _, s := range spans {
		open = append(slices.DeleteFunc(open, func(other Span) bool { return other.End <= s.Start }), s)
		most = max(most, len(open))
	}
	return most
}

func check(t *testing.T, m Machine, g *Graph, plan *Plan) {
	t.Helper()
	holds := func(v int32, memory int, by time.Duration) bool {
		if w := g.Values[v].Writer; w != None && m.Devices[plan.Slots[w].Device].Memory == memory {
			return plan.Slots[w].End <= by
		}
		return g.Values[v].Valid>>memory&1 != 0 ||
			slices.ContainsFunc(plan.Copies, func(c Copy) bool { return c.Value == v && int(c.To) == memory && c.End <= by })
	}
	onDevice, onChannel := map[int][]Span{}, map[int32][]Span{}
	for i, s := range plan.Slots {
		task := g.Tasks[i]
		if s.End-s.Start != task.Costs[s.Device] || s.End > plan.End ||
			slices.ContainsFunc(task.After, func(before int32) bool { return plan.Slots[before].End > s.Start }) ||
			slices.ContainsFunc(task.Inputs, func(v int32) bool { return !holds(v, m.Devices[s.Device].Memory, s.Start) }) {
			t.Fatalf("task %d cannot run at %+v", i, s)
		}
		onDevice[s.Device] = append(onDevice[s.Device], s.Span)
	}
	for _, c := range plan.Copies {
		link, exists := m.Link(int(c.From), int(c.To), g.Values[c.Value].Bytes)
		if !exists || c.End-c.Start != link.Time || (c.Channel == Bus) != (link.Bus > 0) || !holds(c.Value, int(c.From), c.Start) || c.End > plan.Slots[c.Reader].Start {
			t.Fatalf("%+v cannot be made", c)
		}
		onChannel[c.Channel] = append(onChannel[c.Channel], c.Span)
	}
	for d, spans := range onDevice {
		if n := maxAtOnce(spans); n > m.Devices[d].Workers {
			t.Fatalf("device %d runs %d tasks at once", d, n)
		}
	}
	for c, spans := range onChannel {
		if n := maxAtOnce(spans); n > 1 {
			t.Fatalf("channel %d makes %d copies at once", c, n)
		}
	}
}

func TestPlansCanBeCarriedOutAndRepeat(t *testing.T) {
	improved := 0
	for seed := range uint64(20) {
		m, g := machine(3), randomGraph(seed)
		p, twin := New(m), New(m)
		first := p.Draft(g)
		check(t, m, g, first)
		end := first.End
		best, made := p.Improve(12)
		if check(t, m, g, best); best.End > end || made > 12 {
			t.Errorf("seed %d: %d drafts went from %v to %v", seed, made, end, best.End)
		} else if best.End < end {
			improved++
		}
		twin.Draft(g)
		if again, _ := twin.Improve(12); !reflect.DeepEqual(again, best) {
			t.Errorf("seed %d: two plans differ", seed)
		}
	}
	if improved < 10 {
		t.Errorf("more drafts helped %d graphs of 20", improved)
	}
}

func TestTheCriticalPathGoesFirst(t *testing.T) {
	g := new(Graph)
	for range 5 {
		g.add(only(1, ms))
	}
	g.add(only(0, 10*ms), g.add(only(1, ms)))
	if got, want := New(machine(1)).Draft(g).End, 11*ms+1024*time.Microsecond; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestABroadcastCrossesTheBusAsSeldomAsItCan(t *testing.T) {
	g := new(Graph)
	v := g.add(only(3, ms))
	g.add(only(1, 2*ms), v)
	g.add(only(2, ms), v)
	var hops [][2]uint8
	for _, c := range New(machine(1)).Draft(g).Copies {
		hops = append(hops, [2]uint8{c.From, c.To})
	}
	if want := [][2]uint8{{3, Host}, {Host, 1}, {1, 2}}; !slices.Equal(hops, want) {
		t.Errorf("got %v, want %v", hops, want)
	}
}

func TestCoresAreCheapestForWhatGainsLeastFromAnAccelerator(t *testing.T) {
	g := new(Graph)
	for range 120 {
		g.add([]time.Duration{30 * ms, ms, ms, ms})
		g.add([]time.Duration{4 * ms, 2 * ms, 2 * ms, 2 * ms})
	}
	p := New(machine(12))
	if p.Draft(g); (p.bound-40*ms).Abs() > time.Microsecond || p.tasks[0].cheapest != ms || p.tasks[1].cheapest != 4*ms {
		t.Errorf("at the prices %v, the bound is %v and the first tasks are %+v", p.prices, p.bound, p.tasks[:2])
	}
}
