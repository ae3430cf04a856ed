package analyze

import (
	"slices"
	"time"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/profile"
)

// Point is the time that is predicted if the accelerators together take the share Beta.
type Point struct {
	Beta      float64
	Predicted time.Duration
}

// onHost is models by which all arrays are on the host, wherever a run has left them.
type onHost struct{ profile.Models }

func (onHost) Valid(d *data.Datum, device int) region.Set {
	if device == cpu {
		return region.SetOf(d.Box())
	}
	return nil
}

// Sweep predicts a program at twenty steps of β and at a plan's own, with the accelerators
// sharing and slicing their work as they do in the plan. It returns nothing if no call can be
// split, and leaves out what cannot run.
func (m *Machine) Sweep(step program.Step, like *Plan) (points []Point) {
	m = m.With(onHost{m.Models})
	r, err := m.Request(step)
	if r.Effort = ExplainedEffort; err != nil || !slices.Contains(m.Fitting(r.Outline), SPUnified) {
		return nil
	}
	p := &planner{Request: r, m: m, hardware: m.Models.Hardware(), items: r.Outline.Items, plan: new(Plan)}
	if p.hardware.Devices = m.Devices; p.prepare() != nil {
		return nil
	}
	const steps = 20
	var betas []float64
	for i := range steps + 1 {
		betas = append(betas, float64(i)/steps)
	}
	shares := slices.Repeat([]float64{1 / float64(m.accelerators())}, m.accelerators())
	if len(like.Shares) == len(m.Devices) && like.Shares[len(shares)].Fraction < 1 {
		for i := range shares {
			shares[i] = like.Shares[i].Fraction
		}
		betas = append(betas, 1-partition.CPUShare(shares))
	}
	slices.Sort(betas)
	s := &search{planner: p, workload: p.whole, around: []*partition.Layout{nil}}
	for _, beta := range slices.Compact(betas) {
		o := s.try(&partition.Layout{Shares: withCPUShare(shares, 1-beta), Slices: like.Slices, Exact: r.Split != nil})
		if o.Predicted > 0 {
			points = append(points, Point{beta, o.Predicted})
		}
	}
	return points
}
