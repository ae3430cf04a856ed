package listsched

import (
	"math"
	"slices"
	"time"
)

func (p *Planner) priced(cost time.Duration, device int) time.Duration {
	return time.Duration(float64(cost) * p.prices[device])
}

// setPrices finds what a core's time is worth in an accelerator's. If the tasks were
// independent, the cores would take those that gain least from an accelerator, until both
// sides end together. The last that they take sets the price. It returns how long the
// work would take if none of it were wasted.
func (p *Planner) setPrices() (area time.Duration) {
	for d := range p.prices {
		p.prices[d] = 1
	}
	if cpu := slices.IndexFunc(p.machine.Devices, func(d Device) bool { return d.Cores }); cpu >= 0 && len(p.prices) > 1 {
		p.prices[cpu] = p.corePrice(cpu)
	}
	var total time.Duration
	for i := range p.graph.Tasks {
		f := &p.tasks[i]
		f.price = Never
		for d, cost := range p.graph.Tasks[i].Costs {
			if cost != Never && p.priced(cost, d) < f.price {
				f.cheapest, f.price = cost, p.priced(cost, d)
			}
		}
		total += f.price
	}
	capacity := 0.0
	for d, device := range p.machine.Devices {
		capacity += float64(p.prices[d] * float64(device.Workers))
	}
	return time.Duration(float64(total) / capacity)
}

func (p *Planner) corePrice(cpu int) float64 {
	// The bands are speed-ups from 1/64 to 1024, eight to an octave.
	const perOctave, octavesBelow, octaves = 8, 6, 16
	type load struct{ cores, accelerators time.Duration }
	var bands [perOctave * octaves]load
	var all load
	for i := range p.graph.Tasks {
		costs := p.graph.Tasks[i].Costs
		l := load{costs[cpu], Never}
		for d, cost := range costs {
			if d != cpu {
				l.accelerators = min(l.accelerators, cost)
			}
		}
		if l.accelerators == Never {
			all.cores += l.cores
			continue
		}
		if all.accelerators += l.accelerators; l.cores != Never {
			fraction, octave := math.Frexp(float64(l.cores) / float64(l.accelerators))
			b := &bands[max(0, min((octave+octavesBelow)*perOctave+int(2*perOctave*fraction)-perOctave, len(bands)-1))]
			b.cores, b.accelerators = b.cores+l.cores, b.accelerators+l.accelerators
		}
	}
	price, cores, accelerators := 1.0, time.Duration(p.machine.Devices[cpu].Workers), time.Duration(len(p.prices)-1)
	filled := false // the cores take the last band, or three quarters of it, and no more
	for _, b := range bands {
		if b.cores == 0 {
			continue
		}
		next := float64(b.accelerators) / float64(b.cores)
		if filled {
			// At a band's own price its tasks are as well off on either side, and the cores
			// would get too few of them.
			price = math.Sqrt(price * next)
			break
		}
		lead := all.accelerators/accelerators - all.cores/cores
		price, all = next, load{all.cores + b.cores, all.accelerators - b.accelerators}
		if all.cores/cores >= all.accelerators/accelerators {
			if filled = lead >= (b.cores/cores+b.accelerators/accelerators)/4*3; !filled {
				break
			}
		}
	}
	return min(price, 1<<octavesBelow)
}
