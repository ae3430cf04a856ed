package analyze

import (
	"maps"
	"math"
	"slices"

	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/profile"
)

// This file makes the best of speeds that were measured only once.

// modelError is about how far such a speed is off.
const modelError = 0.05

// pooled returns the machine with one speed for accelerators of one make, where they
// differ by no more than their measurements may.
func (m *Machine) pooled() *Machine {
	models := pooledModels{Models: m.Models, alike: make([][]int, len(m.Devices))}
	for d := 1; d < len(m.Devices); d++ {
		for other := 1; other < len(m.Devices); other++ {
			if a, b := &m.Devices[d], &m.Devices[other]; a.Driver == b.Driver && a.Units == b.Units && a.MemoryBytes == b.MemoryBytes {
				models.alike[d] = append(models.alike[d], other)
			}
		}
	}
	return m.With(models)
}

type pooledModels struct {
	profile.Models
	alike [][]int // by device
}

func (m pooledModels) Speed(b *program.Bound, device int) (profile.Speed, bool) {
	own, known := m.Models.Speed(b, device)
	if len(m.alike[device]) < 2 || !known || b.Kernel.Sketch || m.Converged(b, device) {
		return own, known
	}
	const plausible = 1 + 6*modelError
	sum := profile.Speed{Interference: own.Interference, Jitter: own.Jitter}
	count := 0.0
	for _, d := range m.alike[device] {
		if s, known := m.Models.Speed(b, d); known && s.Seconds(b.Work) < plausible*own.Seconds(b.Work) && own.Seconds(b.Work) < plausible*s.Seconds(b.Work) {
			sum.Fixed, sum.PerWork, count = sum.Fixed+s.Fixed, sum.PerWork+s.PerWork, count+1
		}
	}
	if count == 0 {
		return own, true
	}
	return sum.Times(1 / count), true
}

// hedge moves a little work from the devices with small shares to those with large ones.
// Too much for a small one delays the end by as many percent, and too little by far fewer.
func (s *search) hedge(o *option) *option {
	if o.result == nil || s.m.Objective == Energy || s.largest == nil || !s.affords(1) {
		return o
	}
	converged := true
	for d := range s.m.Devices {
		converged = converged && s.m.Models.Converged(s.largest, d)
	}
	l := *o.layout
	l.Shares, l.Varied = hedged(l.Shares), maps.Clone(l.Varied)
	for kernel, shares := range l.Varied {
		l.Varied[kernel] = hedged(shares)
	}
	if converged || slices.Equal(l.Shares, o.layout.Shares) {
		return o
	}
	if safer := s.try(&l); safer.score < o.score*(1+modelError/2) {
		return safer
	}
	return o
}

// hedged returns the shares with which each device is about as likely to end last as
// its share is large, which gives the least expected time.
func hedged(shares []float64) []float64 {
	all, total := append(slices.Clone(shares), partition.CPUShare(shares)), 0.0
	if slices.Max(all) == 1 {
		return shares
	}
	for i, share := range all {
		if share > 0 {
			all[i] *= math.Exp(-modelError * math.Erfinv(1-2*share))
		}
		total += all[i]
	}
	for i := range all {
		all[i] /= total
	}
	return all[:len(shares)]
}
