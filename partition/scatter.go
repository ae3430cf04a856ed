package partition

import (
	"math/bits"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate"
)

// This file spares the pieces of a call the private copies that would not pay.
const (
	// copyBeatsLog is the density of updates, for each worker, from which copies cost less than logs.
	copyBeatsLog = 2
	// An accelerator's copy crosses a link twice, so it takes this density to be negligible.
	copyOnAccelerator = 1024
	// maxSpareCopy bounds the cost of a copy that the CPU keeps although it could do without. Its sums start
	// from zero, and so round less; but a loop's later calls may each hold some before the first are folded.
	maxSpareCopy = 1 << 20
)

// updateInPlace revises the pieces of some of a call's items, so that they update large reduced
// arrays in place.
func (m *Machine) updateInPlace(pieces []Piece, b *program.Bound) []Piece {
	scatters := b.Scatters()
	if len(scatters) == 0 || len(pieces) == 0 {
		return pieces
	}
	// A write follows the fold of other devices' copies, so it would have to wait for them.
	allowed := pieces[0].Allowed
	oneDevice := bits.OnesCount64(uint64(allowed)) == 1 && !slices.ContainsFunc(pieces, func(p Piece) bool { return p.Allowed != allowed })
	p := placement{Machine: m, call: b, scatters: scatters, oneDevice: oneDevice}
	if oneDevice && allowed != CPUOnly {
		share := p.share(itemsOf(pieces))
		return p.write(pieces, func(s program.Scatter) bool { return s.Density*share < copyOnAccelerator })
	}
	var revised []Piece
	for len(pieces) > 0 {
		n := adjacentOnCPU(pieces)
		if n == 0 {
			revised, pieces = append(revised, pieces[0]), pieces[1:]
		} else {
			revised, pieces = append(revised, p.onCPU(pieces[:n])...), pieces[n:]
		}
	}
	return revised
}

// placement decides where the pieces of one call put their updates.
type placement struct {
	*Machine
	call      *program.Bound
	scatters  []program.Scatter
	oneDevice bool
}

func itemsOf(pieces []Piece) (hull region.Box) {
	for _, p := range pieces {
		hull = hull.Hull(p.Items)
	}
	return hull
}

// adjacentOnCPU counts the first pieces that are the CPU's alone, as many as fill a box.
func adjacentOnCPU(pieces []Piece) (count int) {
	var hull region.Box
	for i, size := 0, 0; i < len(pieces) && pieces[i].Allowed == CPUOnly; i++ {
		if hull, size = hull.Hull(pieces[i].Items), size+pieces[i].Items.Size(); hull.Size() == size {
			count = i + 1
		}
	}
	return count
}

func (p *placement) share(items region.Box) float64 { return p.call.WorkOf(items) / p.call.Work }

// onCPU revises pieces that fill a box.
func (p *placement) onCPU(pieces []Piece) []Piece {
	var chunks []region.Box
	for _, piece := range pieces {
		if chunks = append(chunks, piece.Shared...); piece.Shared == nil {
			chunks = append(chunks, piece.Items)
		}
	}
	whole := Piece{Items: itemsOf(pieces), Allowed: CPUOnly, Policy: pieces[0].Policy, Shared: chunks}
	whole.Uses = p.call.Uses(whole.Items)
	workers, share := min(len(chunks), p.Devices[cpu].Units), p.share(whole.Items)
	costly := func(s program.Scatter) bool {
		return s.Density*share < translate.DenseTraffic || s.CopyCost > maxSpareCopy
	}
	// Taking turns is better than copies that cost more than all the work.
	exceedsWork := func(s program.Scatter) bool { return p.call.Work*share < s.CopyCost && !p.call.Kernel.OpenEnded }
	footprint, _ := data.Footprint(whole.Uses)
	switch {
	case workers == 1, slices.ContainsFunc(p.scatters, func(s program.Scatter) bool { return !s.Logged && exceedsWork(s) }):
		return p.write(p.apart(pieces), costly)
	case p.HostBytes > 0 && footprint > p.HostBytes/2:
		return p.write(p.apart(pieces), exceedsWork)
	case slices.ContainsFunc(p.scatters, costly):
		return p.write([]Piece{whole}, costly)
	}
	return pieces
}

// Sharing decides how the workers that share a piece update its reduced arrays. They use private
// copies where a use has an operator, and otherwise logs, beside so many others. compiled is
// clear for a Go loop, which has no logs, and takes turns in their stead.
func (m *Machine) Sharing(piece *Piece, b *program.Bound, compiled bool) (operators []*data.Operator, others int) {
	operators = make([]*data.Operator, len(piece.Uses))
	for i, u := range piece.Uses {
		if u.Mode == data.Reduce {
			operators[i] = u.Part.Operator
		}
	}
	// A pool may grow while the piece waits, so even one worker expects another.
	scatters, workers := b.Scatters(), max(2, min(len(piece.Shared), m.Devices[cpu].Units))
	logs := slices.ContainsFunc(scatters, func(s program.Scatter) bool {
		v := piece.Uses[s.Use].View
		copies := s.Density*b.WorkOf(piece.Items)/b.Work >= copyBeatsLog*float64(workers) && v.Len()*v.Datum.ElemBytes <= translate.MaxCopyBytes
		return s.Logged && (s.Operator == nil || compiled && !copies)
	})
	for _, s := range scatters {
		if operators[s.Use] = s.Operator; logs && s.Logged {
			operators[s.Use], others = nil, workers-1
		}
	}
	return operators, others
}

// apart makes a piece of each chunk that workers would have shared.
func (p *placement) apart(pieces []Piece) (all []Piece) {
	for _, piece := range pieces {
		if piece.Shared == nil {
			all = append(all, piece)
		}
		for _, chunk := range piece.Shared {
			all = append(all, Piece{Items: chunk, Uses: p.call.Uses(chunk), Allowed: CPUOnly, Policy: piece.Policy})
		}
	}
	return all
}

// write has pieces write the arrays that inPlace accepts, in the stead of private copies.
func (p *placement) write(pieces []Piece, inPlace func(program.Scatter) bool) []Piece {
	for _, s := range p.scatters {
		for i := 0; i < len(pieces) && p.oneDevice && inPlace(s); i++ {
			if u := &pieces[i].Uses[s.Use]; u.Mode == data.Reduce {
				*u = data.Use{View: u.View, Mode: data.Write}
			}
		}
	}
	return pieces
}
