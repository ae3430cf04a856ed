package partition

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/profile"
	"github.com/tandemrt/tandem/taskrt"
)

// Piece is the work-items of a call that make one task.
type Piece struct {
	Items   region.Box
	Uses    []data.Use
	Allowed DeviceSet
	Policy  taskrt.PolicySlot
	// Shared, if not nil, divides the items among CPU workers within the task.
	Shared []region.Box

	// Halo is set if the items lie beside another device's, which may wait for them.
	Halo bool

	// resident is set if the piece is one accelerator's, which can hold all of its part.
	resident bool
}

// part is the work-items of a call that one device runs.
type part struct {
	device int
	items  region.Box
}

// Detail is how closely a simulation follows the CPU's part of a call.
type Detail int

// The levels of detail.
const (
	Exact   Detail = iota
	Thinned        // one chunk for each worker, or about as many as the accelerators have pieces
	Lumped         // one piece, on one worker that stands for all
)

// division cuts some of a call's items into pieces.
type division struct {
	*Machine
	profile.Scale
	layout *Layout
	able   DeviceSet
	detail Detail
	pieces []Piece
}

// Divide returns the pieces of some of a call's items, which are all but for a stretch
// of its axis. The accelerators' come first: they have copies to start.
func (m *Machine) Divide(b *program.Bound, items region.Box, s program.Settings, l *Layout, detail Detail) ([]Piece, error) {
	d := division{Machine: m, layout: l, detail: detail}
	if err := d.divide(b, items, s); err != nil || detail != Exact {
		return d.pieces, err
	}
	return m.updateInPlace(d.pieces, b), nil
}

// CheckPinned returns what is wrong with the devices and the parts that the user gave a call.
func (m *Machine) CheckPinned(b *program.Bound, s program.Settings) error {
	_, err := (&division{Machine: m, Scale: profile.Scale{Call: b}}).pinned(nil, s)
	return err
}

func (d *division) divide(b *program.Bound, items region.Box, s program.Settings) (err error) {
	if items.Empty() {
		return nil
	}
	d.Scale = d.Machine.Scale(b)
	var scratch [4]part
	parts := scratch[:0]
	onCPU := !s.Pinned() && d.layout.SharesOf(b.Kernel.Name) == nil && !d.layout.Dynamic && !b.Kernel.Sketch
	switch {
	case s.Pinned():
		parts, err = d.pinned(parts, s)
	case onCPU && d.Models.Runs(b, cpu) == nil: // and nothing need be built for the others
		parts = append(parts, part{cpu, items})
	default:
		if d.able, err = d.Able(b); err != nil {
			return err
		}
		switch {
		case b.Kernel.Sketch && !b.Splittable():
			d.schedule(items, d.layout.Allowed(d.able))
		case d.layout.Dynamic:
			for _, chunk := range d.dynamicChunks(items) {
				d.schedule(chunk, d.able)
			}
		case len(b.Axes()) == 0 || !d.layout.Exact && d.seconds(b, d.fastest(b, d.able), b.Work) < shortestChunk && profile.Trivial(b):
			parts = append(parts, part{d.wholeDevice(), items})
		default:
			parts = d.split(parts, items)
		}
	}
	for i, p := range parts {
		if p.device != cpu && !s.Pinned() {
			p.items = d.endsOnCPU(p)
		}
		first := len(d.pieces)
		switch {
		case p.items.Empty():
		case p.device != cpu:
			d.onAccelerator(p)
		case i > 0:
			rest := d.peel(p.items, parts[i-1].items, false)
			if d.wraps(items) && i == len(parts)-1 {
				rest = d.peel(rest, parts[0].items, true)
			}
			d.onCPU(rest)
		default:
			d.onCPU(p.items)
		}
		if len(parts) > 1 {
			d.markHalos(d.pieces[first:], p.items, items)
		}
	}
	return err
}

func (d *division) add(items region.Box, allowed DeviceSet) *Piece {
	d.pieces = append(d.pieces, Piece{Items: items, Uses: d.Call.Uses(items), Allowed: allowed})
	return &d.pieces[len(d.pieces)-1]
}

func (d *division) schedule(items region.Box, allowed DeviceSet) {
	d.add(items, allowed).Policy = d.layout.PolicySlot(d.OnePolicy)
}

// pinned returns the parts that the user gave.
func (d *division) pinned(parts []part, s program.Settings) ([]part, error) {
	b, given := d.Call, s.Parts
	axis := b.Axis()
	n, group := b.Over.Hi[axis], max(1, b.Group[axis])
	if s.Device != "" {
		given = []program.Part{{Device: s.Device, To: n}}
	}
	given = slices.SortedFunc(slices.Values(given), func(a, b program.Part) int { return cmp.Or(a.From-b.From, a.To-b.To) })
	from := 0
	for _, p := range given {
		device, err := d.Find(p.Device)
		switch {
		case err != nil:
			return nil, err
		case p.From != from || p.To < p.From || p.To > n || p.To < n && p.To%group != 0:
			return nil, invalid.Errorf("the parts of %s must cover [0, %d) once, in steps of %d, but after [0, %d) comes [%d, %d)", b.Kernel.Name, n, group, from, p.From, p.To)
		case p.From == p.To:
			continue
		case len(b.Axes()) == 0 && p.To-p.From < n && !d.Serial:
			return nil, invalid.Errorf("%s cannot be cut into parts: %s", b.Kernel.Name, cmp.Or(b.Unsplittable, "its range is too short"))
		}
		if err := d.Models.Runs(b, device); err != nil {
			return nil, err
		}
		parts, from = append(parts, part{device, b.Over.With(axis, p.From, p.To)}), p.To
	}
	if from < n {
		return nil, invalid.Errorf("the parts of %s must cover [0, %d), but they end at %d", b.Kernel.Name, n, from)
	}
	return parts, nil
}

// wholeDevice places a call that cannot be cut, or is too short for that.
func (d *division) wholeDevice() int {
	shares := d.layout.SharesOf(d.Call.Kernel.Name)
	var sharing DeviceSet
	for i, share := range shares {
		if share > 0 {
			sharing |= 1 << (i + 1)
		}
	}
	if CPUShare(shares) > 0 {
		sharing |= CPUOnly
	}
	among := cmp.Or(sharing&d.able, d.able)
	if d.layout.Exact && among.Has(cpu) {
		return cpu // a forced split takes no model
	}
	return d.fastest(d.Call, among)
}

// split gives the first accelerator the first items, and the CPU the last. A part
// that its device does not support goes to one that does.
func (d *division) split(parts []part, items region.Box) []part {
	b := d.Call
	axis, shares := b.Axis(), d.layout.SharesOf(b.Kernel.Name)
	if !d.layout.Exact && !d.Even() {
		work, before := 0.0, 0.0
		shares = slices.Clone(shares)
		for i, share := range shares {
			work += share
			upTo := d.Fraction(items, work)
			shares[i], before = upTo-before, upTo
		}
	}
	first, from := items.Lo[axis], items.Lo[axis]
	for i, end := range append(Cut(items.Hi[axis]-first, shares, d.groups(len(shares))), items.Hi[axis]-first) {
		device, to := (i+1)%(len(shares)+1), first+end
		if !d.able.Has(device) {
			device = bits.TrailingZeros64(uint64(d.able))
		}
		switch last := len(parts) - 1; {
		case to == from:
		case last >= 0 && parts[last].device == device:
			parts[last].items.Hi[axis] = to
		default:
			parts = append(parts, part{device, items.With(axis, from, to)})
		}
		from = to
	}
	return parts
}

// groups returns what each accelerator's cut is a multiple of.
func (d *division) groups(accelerators int) []int {
	b := d.Call
	axis, groups := b.Axis(), make([]int, accelerators)
	for i := range groups {
		switch {
		case b.Group[axis] > 0:
			groups[i] = b.Group[axis]
		case !d.layout.Exact:
			groups[i] = d.Devices[i+1].GroupSize / (b.Over.Size() / b.Over.Hi[axis])
		}
	}
	return groups
}

func (d *division) onCPU(items region.Box) {
	chunks := d.chunks(items)
	if len(chunks) == 1 {
		d.add(items, CPUOnly)
		return
	}
	// Items may be independent although boxes cannot show it, as with the columns of a
	// flat matrix. As tasks of their own, their chunks would take turns.
	if d.detail == Lumped || d.Call.Unsplittable != "" || conflict(d.Call.Uses(chunks[0]), d.Call.Uses(chunks[1])) {
		d.add(items, CPUOnly).Shared = chunks
		return
	}
	for _, chunk := range chunks {
		d.add(chunk, CPUOnly)
	}
}

// conflict is false of chunks that reduce, since each must have a task's private array.
func conflict(these, those []data.Use) bool {
	return !data.Reduces(these) && slices.ContainsFunc(these, func(u data.Use) bool { return slices.ContainsFunc(those, u.Conflicts) })
}

func (d *division) onAccelerator(p part) {
	whole := d.Call.Uses(p.items)
	resident := d.fits(p.device, whole, 1)
	cuts := []region.Box{p.items}
	if !resident {
		cuts = d.streamed(p)
	} else if d.layout.Slices > 1 && len(d.Call.Axes()) > 0 {
		cuts = d.cutAlong(d.Call.Axis(), p.items, d.layout.Slices)
		// The CPU's items follow the last slice, and may need its results to go on.
		slices.Reverse(cuts)
	}
	if d.Devices[p.device].SharesHost {
		cuts = d.withinHost(cuts)
		resident = resident && d.HostBytes == 0
	}
	if len(cuts) == 1 {
		d.pieces = append(d.pieces, Piece{Items: p.items, Uses: whole, Allowed: 1 << p.device, resident: resident})
		return
	}
	for _, items := range cuts {
		piece := d.add(items, 1<<p.device)
		piece.resident = resident
		for i, u := range piece.Uses {
			if resident && u.Mode != data.Reduce && u.Part != nil {
				u.Part.AllocExtent = whole[i].Extent() // one buffer for all slices
			}
		}
	}
}
