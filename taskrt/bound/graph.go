// Package bound finds times that no schedule of a graph of tasks can beat. It owns the area bound,
// the critical path and the linear program that combines them. The caller supplies the tasks'
// times. Copies are left out, so a real schedule may be well above the bounds.
package bound

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/tandemrt/tandem/internal/cache"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
)

// Device is a set of identical workers.
type Device struct {
	Name    string
	Workers int
}

// Graph takes tasks in the order of their submission, and keeps only what the bounds
// need: its memory does not grow with their number. It is for one goroutine.
type Graph struct {
	devices []Device
	classes []class
	byKey   map[string]int32
	arrays  map[*data.Datum]*region.Map[history]
	// hints caches the piece of each view that is exactly one piece.
	hints cache.Map[*data.View, *region.Piece[history]]
	// barrier is what all later tasks come after, and longest the longest path so far.
	barrier, longest path
	// pieces are those of the latest task, and split the maps in which it split a piece.
	pieces []access
	split  []*region.Map[history]
}

// class is the tasks whose times on the devices are in the same proportions.
type class struct {
	kind string
	// slowness is by device: the time there over that on the fastest, or +Inf.
	slowness []float64
	// seconds sums the tasks' times on their fastest devices.
	seconds float64
}

// path is a chain of tasks, each at its fastest. It remembers how much of its length
// is of the first few classes that it met.
type path struct {
	seconds float64
	classes [6]int32 // from 1
	amounts [6]float32
}

func (p *path) extend(class int32, seconds float64) {
	p.seconds += seconds
	for i, c := range p.classes {
		if c == 0 || c == class+1 {
			// Rounding down keeps a long sum from overstating the class.
			p.classes[i], p.amounts[i] = class+1, float32((float64(p.amounts[i])+seconds)*(1-1e-7))
			return
		}
	}
}

func (p *path) raise(to *path) {
	if to.seconds > p.seconds {
		*p = *to
	}
}

// history has the longest paths that end in the tasks that used a piece of an array.
type history struct {
	// shared is for those that commute or reduce, which have no order among themselves.
	written, read, shared path
}

type access struct {
	*history
	mode data.Mode
}

// NewGraph returns a graph with no tasks.
func NewGraph(devices []Device) *Graph {
	g := &Graph{devices: devices, byKey: map[string]int32{}, arrays: map[*data.Datum]*region.Map[history]{}}
	g.hints.Max = 1 << 17
	return g
}

// Barrier makes all later tasks follow all earlier ones.
func (g *Graph) Barrier() { g.barrier = g.longest }

// Add appends a task that takes so many seconds on a worker of each device, or +Inf
// where it cannot run.
func (g *Graph) Add(kind string, uses []data.Use, seconds []float64) {
	start := &g.barrier
	after := func(p *path) {
		if p.seconds > start.seconds {
			start = p
		}
	}
	for _, t := range g.touched(uses) {
		if t.mode != data.Reduce { // which works on a private copy
			after(&t.written)
		}
		if t.mode != data.Read && t.mode != data.Reduce {
			after(&t.read)
		}
		if t.mode != data.Commute && t.mode != data.Reduce {
			after(&t.shared)
		}
	}
	end := *start
	if shortest := slices.Min(seconds); shortest > 0 && !math.IsInf(shortest, 1) {
		c := g.classOf(kind, seconds, shortest)
		g.classes[c].seconds += shortest
		end.extend(c, shortest)
	}
	for _, t := range g.pieces {
		switch t.mode {
		case data.Read:
			t.read.raise(&end)
		case data.Commute, data.Reduce:
			t.shared.raise(&end)
		default:
			t.written = end
		}
	}
	g.longest.raise(&end)
	for _, m := range g.split {
		m.Tidy()
	}
	g.split = g.split[:0]
}

func (g *Graph) touched(uses []data.Use) []access {
	var regions [1]data.Region
	var pieces [4]*region.Piece[history]
	// A later use may cut the pieces of an earlier one, so all are cut first.
	for splits := true; splits; {
		g.pieces, splits = g.pieces[:0], false
		for _, u := range uses {
			if p, _ := g.hints.Get(u.View); p != nil && u.Part == nil && p.Box == u.View.Box && u.Mode != data.Scratch {
				g.pieces = append(g.pieces, access{&p.Value, u.Mode})
				continue
			}
			m := g.arrays[u.View.Datum]
			if m == nil {
				m = region.NewMap(u.View.Datum.Box(), history{}, func(p history) history { return p }, func(a, b *history) bool { return *a == *b })
				g.arrays[u.View.Datum] = m
			}
			before := m.Len()
			for _, r := range u.Regions(regions[:]) {
				for _, p := range m.Isolate(pieces[:0], r.Box) {
					if g.pieces = append(g.pieces, access{&p.Value, r.Mode}); u.Part == nil && p.Box == u.View.Box && u.View.IsBox() {
						g.hints.Put(u.View, p)
					}
				}
			}
			if m.Len() != before {
				splits, g.split = true, append(g.split, m)
			}
		}
	}
	return g.pieces
}

// classOf rounds each slowness down, which keeps the bounds valid: finely while
// there are few classes, and ever more coarsely so that the programs stay small.
func (g *Graph) classOf(kind string, seconds []float64, shortest float64) int32 {
	var scratch [128]byte
	for level, bits := range [...]int{20, 3, 0} {
		round := func(s float64) uint64 { return math.Float64bits(s/shortest) >> (52 - bits) << (52 - bits) }
		key := append(scratch[:0], byte(level))
		for _, s := range seconds {
			key = binary.LittleEndian.AppendUint64(key, round(s))
		}
		if c, ok := g.byKey[string(key)]; ok {
			return c
		}
		const classesPerLevel = 16
		if bits == 0 || len(g.classes) < classesPerLevel*(level+1) {
			c := class{kind: kind}
			for _, s := range seconds {
				c.slowness = append(c.slowness, math.Float64frombits(round(s)))
			}
			g.byKey[string(key)], g.classes = int32(len(g.classes)), append(g.classes, c)
			break
		}
	}
	return int32(len(g.classes) - 1)
}
