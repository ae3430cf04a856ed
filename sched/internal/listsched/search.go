package listsched

import (
	"math/rand/v2"
	"slices"
	"time"
)

// Planner plans graphs for one machine. It is for one goroutine.
type Planner struct {
	machine Machine
	// bestWeights are the weights of the best plan, and proven is set if they have beaten others. They
	// are then the first to try on the next graph.
	bestWeights weights
	proven      bool
	best        Plan
	analysis
	schedule
}

// weights are the parameters of one draft. A task goes where it has the lowest score:
// its end, and the first three of these as weights on top.
type weights struct {
	// traffic weighs the time of its copies.
	traffic weight
	// waste weighs its priced time there, less that on its cheapest device.
	waste weight
	// urgency weighs how much it would put off the end of the whole.
	urgency weight

	// The rest shape the ranks. slack is how many copies are assumed before each task.
	slack weight
	// cheapBias interpolates between a task's fastest time and that on its cheapest device.
	cheapBias weight
	// earlyBias interpolates between ordering by latest start and by earliest start.
	earlyBias weight
}

// presets come in the order in which each added most to those before it, out of 400 that
// were tried on factorisations and random graphs. The first alone was within 2.2% of the
// best of all on average, and the first five within 0.6%. The second suits a
// congested bus.
var presets = [...]weights{
	{traffic: 64, waste: 96, urgency: 512, slack: 32, cheapBias: 2},
	{traffic: 256, waste: 96, urgency: 512, slack: 32},
	{traffic: 32, waste: 16, urgency: 512},
	{traffic: 32, waste: 96, urgency: 64, slack: 64, earlyBias: 12},
	{traffic: 128, urgency: 64},
	{traffic: 16, waste: 48, urgency: 512, slack: 32},
	{traffic: 32, waste: 16, urgency: 64, slack: 32, cheapBias: 2, earlyBias: 6},
	{traffic: 128, waste: 16, slack: 64, cheapBias: 8},
}

// UsualDrafts is the number after which more seldom repay their time.
const UsualDrafts = len(presets)

// vary changes one of the weights.
func (s weights) vary(rng *rand.Rand) weights {
	switch free := [...]*weight{&s.traffic, &s.waste, &s.urgency, &s.slack}; rng.IntN(len(free) + 2) {
	case 0:
		s.cheapBias = weight(rng.IntN(one + 1))
	case 1:
		s.earlyBias = weight(rng.IntN(one + 1))
	default:
		w := free[rng.IntN(len(free))]
		*w = min(*w/2+weight(rng.Int64N(int64(3**w/2+one))), 64*one)
	}
	return s
}

// New returns a planner.
func New(m Machine) *Planner {
	p := &Planner{machine: m}
	p.channels = make([]timeline, 1+m.Memories*m.Memories)
	p.prices, p.shortest = make([]float64, len(m.Devices)), make([]time.Duration, len(m.Devices))
	p.floors, p.starts = make([]time.Duration, len(m.Devices)), make([]time.Duration, len(m.Devices))
	for _, d := range m.Devices {
		p.workers = append(p.workers, make([]timeline, d.Workers))
	}
	return p
}

// Draft returns a first plan for a graph. It is good until the next call.
func (p *Planner) Draft(g *Graph) *Plan {
	if p.analyze(g); !p.proven {
		if p.bestWeights = presets[0]; p.congested {
			p.bestWeights = presets[1]
		}
	}
	p.draft(p.bestWeights)
	p.best, p.plan = p.plan, p.best
	return &p.best
}

// Improve makes up to so many more drafts of the same graph. It returns the best of all,
// and how many it made.
func (p *Planner) Improve(drafts int) (_ *Plan, made int) {
	// Within this part of the bound, there is less to gain than a draft may cost.
	const closeEnough = 200
	tried, rng := p.bestWeights, rand.New(rand.NewPCG(0, 0))
	for i := 0; made < drafts && p.best.End > p.bound+p.bound/closeEnough; i++ {
		s := p.bestWeights.vary(rng)
		if i < len(presets) {
			s = presets[i]
		}
		if s == tried {
			continue
		}
		made++
		if p.draft(s); p.plan.End < p.best.End {
			p.best, p.plan, p.bestWeights, p.proven = p.plan, p.best, s, true
		}
	}
	return &p.best, made
}

// resize returns a slice of a length, whose elements may be any.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
