package sched

import (
	"time"

	"github.com/tandemrt/tandem/sched/internal/listsched"
)

// correction is how much longer than predicted the planned tasks have taken.
type correction struct {
	devices []meanRatio
	kinds   map[string][]meanRatio // by device index
}

// meanRatio is a running mean of ratios.
type meanRatio struct{ mean, samples float64 }

const (
	// ratioMemory is the number of samples after which a record starts to forget.
	ratioMemory = 32
	// priorWeight is the weight of the prior, in samples.
	priorWeight = 2
)

// add bounds a ratio, so that one stall does not make a device look slow for long.
func (r *meanRatio) add(took, predicted time.Duration) {
	const limit = 16
	r.samples = min(r.samples+1, ratioMemory)
	r.mean += (max(1.0/limit, min(float64(took)/float64(predicted), limit)) - r.mean) / r.samples
}

// withPrior blends the mean with a prior.
func (r *meanRatio) withPrior(prior float64) float64 {
	return (float64(r.mean*r.samples) + float64(prior*priorWeight)) / (r.samples + priorWeight)
}

func (p *correction) ratiosOf(kind string, devices int) []meanRatio {
	if p.kinds == nil {
		p.devices, p.kinds = make([]meanRatio, devices), map[string][]meanRatio{}
	}
	ratios := p.kinds[kind]
	if ratios == nil {
		ratios = make([]meanRatio, devices)
		p.kinds[kind] = ratios
	}
	return ratios
}

func (p *correction) observe(n *node, took time.Duration) {
	p.devices[n.device].add(took, n.costs[n.device])
	n.ratios[n.device].add(took, n.costs[n.device])
}

// correct returns the time to expect of a task. A kind that a device has yet to run is
// taken to be like the others there.
func (p *correction) correct(n *node, device int) time.Duration {
	if p.devices[device].samples == 0 {
		return n.costs[device]
	}
	factor := n.ratios[device].withPrior(p.devices[device].withPrior(1))
	return min(time.Duration(factor*float64(n.costs[device])), listsched.MaxCost)
}
