package sched

import (
	"time"

	"github.com/tandemrt/tandem/sched/internal/listsched"
)

// pace is how much longer than predicted the planned tasks have taken.
type pace struct {
	devices []record
	kinds   map[string][]record // by device index
}

// record is a running mean of ratios.
type record struct{ mean, samples float64 }

const (
	// recordMemory is the number of samples after which a record starts to forget.
	recordMemory = 32
	// priorWeight is the number of samples that an expectation is worth.
	priorWeight = 2
)

// add bounds a ratio, so that one stall does not condemn a device.
func (r *record) add(took, predicted time.Duration) {
	const most = 16
	r.samples = min(r.samples+1, recordMemory)
	r.mean += (max(1.0/most, min(float64(took)/float64(predicted), most)) - r.mean) / r.samples
}

// given blends the mean with what would be expected without it.
func (r *record) given(prior float64) float64 {
	return (float64(r.mean*r.samples) + float64(prior*priorWeight)) / (r.samples + priorWeight)
}

func (p *pace) recordsOf(kind string, devices int) []record {
	if p.kinds == nil {
		p.devices, p.kinds = make([]record, devices), map[string][]record{}
	}
	records := p.kinds[kind]
	if records == nil {
		records = make([]record, devices)
		p.kinds[kind] = records
	}
	return records
}

func (p *pace) observe(n *node, took time.Duration) {
	p.devices[n.device].add(took, n.costs[n.device])
	n.records[n.device].add(took, n.costs[n.device])
}

// correct returns the time to expect of a task. A kind that a device has yet to run is
// taken to be like the others there.
func (p *pace) correct(n *node, device int) time.Duration {
	if p.devices[device].samples == 0 {
		return n.costs[device]
	}
	factor := n.records[device].given(p.devices[device].given(1))
	return min(time.Duration(factor*float64(n.costs[device])), listsched.Longest)
}
