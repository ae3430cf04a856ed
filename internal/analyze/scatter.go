package analyze

import (
	"math/bits"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate"
)

// This file spares the pieces of a call the private copies that would not pay. The
// thresholds are the density of updates from which a launch keeps its copy.
const (
	// Beside other workers, the choice is between a copy and logged updates.
	copyBeatsLog = 2
	// An accelerator's copy crosses a link twice, which is far slower than its memory.
	copyOnAccelerator = 1024
)

// InPlace revises the pieces of some of a call's items, so that they update large reduced
// arrays in place. With logs set, the CPU's kernel lets several workers do so at once.
func (m *Machine) InPlace(pieces []Piece, b *program.Bound, logs bool) []Piece {
	scatters := b.Scatters()
	if len(scatters) == 0 || len(pieces) == 0 {
		return pieces
	}
	// A write follows the fold of other devices' copies, so it would have to wait for them.
	allowed := pieces[0].Allowed
	oneDevice := bits.OnesCount64(uint64(allowed)) == 1 && !slices.ContainsFunc(pieces, func(p Piece) bool { return p.Allowed != allowed })
	p := placement{Machine: m, call: b, scatters: scatters, logs: logs, oneDevice: oneDevice}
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
	call            *program.Bound
	scatters        []program.Scatter
	logs, oneDevice bool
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
	whole := Piece{Items: itemsOf(pieces), Allowed: CPUOnly, Lane: pieces[0].Lane, Shared: chunks}
	whole.Uses = p.call.Uses(whole.Items)
	workers, share := min(len(chunks), p.Devices[cpu].Units), p.share(whole.Items)
	sparse := func(s program.Scatter) bool { return s.Density*share < translate.DenseTraffic }
	if workers == 1 {
		return p.write(p.apart(pieces), sparse)
	}
	footprint, _ := data.Footprint(whole.Uses)
	together := p.HostBytes == 0 || footprint <= p.HostBytes/2
	if together && slices.ContainsFunc(p.scatters, func(s program.Scatter) bool {
		copies := s.Density*share >= copyBeatsLog*float64(workers) && whole.Uses[s.Use].View.Len()*whole.Uses[s.Use].View.Datum.ElemBytes <= translate.MaxCopyBytes
		return s.Logged && (whole.Uses[s.Use].Mode != data.Reduce || p.logs && !copies)
	}) {
		return p.write([]Piece{whole}, func(s program.Scatter) bool { return s.Logged })
	}
	if !together {
		pieces = p.apart(pieces)
	}
	// Taking turns is better than copies that cost more than all the work.
	return p.write(pieces, func(s program.Scatter) bool { return p.call.Work*share < s.CopyCost && !p.call.Kernel.OpenEnded })
}

// apart makes a piece of each chunk that workers would have shared.
func (p *placement) apart(pieces []Piece) (all []Piece) {
	for _, piece := range pieces {
		if piece.Shared == nil {
			all = append(all, piece)
		}
		for _, chunk := range piece.Shared {
			all = append(all, Piece{Items: chunk, Uses: p.call.Uses(chunk), Allowed: CPUOnly, Lane: piece.Lane})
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
