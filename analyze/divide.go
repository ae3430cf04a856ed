package analyze

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/taskrt"
)

// Piece is the work-items of a call that make one task.
type Piece struct {
	Items   region.Box
	Uses    []data.Use
	Allowed DeviceSet
	Lane    taskrt.Lane
	// Shared, if not nil, divides the items among CPU workers within the task.
	Shared []region.Box

	// Border is set if the items lie beside another device's, which may wait for them.
	Border bool

	// stays is set if the piece is one accelerator's, which can hold all of its part.
	stays bool
}

// Bind returns the analysis of a call, turned to the dimension that the user wants cut.
func (m *Machine) Bind(c *program.Call, s program.Settings) (*program.Bound, error) {
	b := c.Bind(m.Serial)
	if s.Placement == nil || s.Along == 0 || !b.Splittable() || b.Kernel.Builtin && s.Along > b.Rank {
		return b, nil
	}
	if axis := s.Along - 1; axis >= b.Rank || b.Uncut[axis] {
		return nil, invalid.Errorf("%s cannot be cut along dimension %d, but only along %v", b.Kernel.Name, axis, b.Axes())
	}
	return b.Along(s.Along - 1), nil
}

// part is the work-items of a call that one device runs.
type part struct {
	device int
	items  region.Box
}

// detail is how closely a simulation follows the CPU's part of a call.
type detail int

const (
	exact   detail = iota
	thinned        // one chunk for each worker, or about as many as the accelerators have pieces
	lumped         // one piece, on one worker that stands for all
)

// division cuts some of a call's items into pieces.
type division struct {
	*Machine
	Scale
	layout *Layout
	able   DeviceSet
	detail detail
	pieces []Piece
}

// Divide appends the pieces of some of a call's items, which are all but for a stretch
// of its axis. The accelerators' come first: they have copies to start.
func (m *Machine) Divide(pieces []Piece, b *program.Bound, items region.Box, s program.Settings, l *Layout) ([]Piece, error) {
	d := division{Machine: m, layout: l, pieces: pieces}
	err := d.divide(b, items, s)
	return d.pieces, err
}

func (d *division) divide(b *program.Bound, items region.Box, s program.Settings) (err error) {
	if items.Empty() {
		return nil
	}
	d.Scale = d.Machine.Scale(b)
	var scratch [4]part
	parts := scratch[:0]
	onCPU := !s.Pinned() && d.layout.sharesOf(b.Kernel.Name) == nil && !d.layout.Strategy.Dynamic() && !b.Kernel.Sketch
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
		case d.layout.Strategy.Dynamic():
			for _, chunk := range d.dynamicChunks(items) {
				d.schedule(chunk, d.able)
			}
		case len(b.Axes()) == 0 || !d.layout.Exact && d.seconds(b, d.quickest(b, d.able), b.Work) < shortestChunk && Trivial(b):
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
			d.markBorders(d.pieces[first:], p.items, items)
		}
	}
	return err
}

func (d *division) add(items region.Box, allowed DeviceSet) *Piece {
	d.pieces = append(d.pieces, Piece{Items: items, Uses: d.call.Uses(items), Allowed: allowed})
	return &d.pieces[len(d.pieces)-1]
}

func (d *division) schedule(items region.Box, allowed DeviceSet) {
	d.add(items, allowed).Lane = d.Schedulers.Lane(d.layout)
}

// pinned returns the parts that the user gave.
func (d *division) pinned(parts []part, s program.Settings) ([]part, error) {
	b, given := d.call, s.Parts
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
			return nil, invalid.Errorf("%s cannot be cut into parts: %s", b.Kernel.Name, cmp.Or(b.Whole, "its range is too short"))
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
	shares := d.layout.sharesOf(d.call.Kernel.Name)
	var sharing DeviceSet
	for i, share := range shares {
		if share > 0 {
			sharing |= 1 << (i + 1)
		}
	}
	if cpuShare(shares) > 0 {
		sharing |= CPUOnly
	}
	among := cmp.Or(sharing&d.able, d.able)
	if d.layout.Exact && among.Has(cpu) {
		return cpu // a forced split takes no model
	}
	return d.quickest(d.call, among)
}

// split gives the first accelerator the first items, and the CPU the last. A part
// that its device does not support goes to one that does.
func (d *division) split(parts []part, items region.Box) []part {
	b := d.call
	axis, shares := b.Axis(), d.layout.sharesOf(b.Kernel.Name)
	if !d.layout.Exact && !d.Even() {
		work, before := 0.0, 0.0
		shares = slices.Clone(shares)
		for i, share := range shares {
			work += share
			upTo := d.fraction(items, work)
			shares[i], before = upTo-before, upTo
		}
	}
	first, from := items.Lo[axis], items.Lo[axis]
	for i, end := range append(partition.Cut(items.Hi[axis]-first, shares, d.groups(len(shares))), items.Hi[axis]-first) {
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
	b := d.call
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
	if d.detail == lumped || d.call.Whole != "" || conflict(d.call.Uses(chunks[0]), d.call.Uses(chunks[1])) {
		d.add(items, CPUOnly).Shared = chunks
		return
	}
	for _, chunk := range chunks {
		d.add(chunk, CPUOnly)
	}
}

// conflict is false of chunks that reduce, since each must have a task's private array.
func conflict(these, those []data.Use) bool {
	return !slices.ContainsFunc(these, func(u data.Use) bool { return u.Mode == data.Reduce }) &&
		slices.ContainsFunc(these, func(u data.Use) bool { return slices.ContainsFunc(those, u.Conflicts) })
}

func (d *division) onAccelerator(p part) {
	whole := d.call.Uses(p.items)
	stays := d.fits(p.device, whole, 1)
	cuts := []region.Box{p.items}
	if !stays {
		cuts = d.streamed(p)
	} else if d.layout.Slices > 1 && len(d.call.Axes()) > 0 {
		cuts = d.cutAlong(d.call.Axis(), p.items, d.layout.Slices)
		// The CPU's items follow the last slice, and may need its results to go on.
		slices.Reverse(cuts)
	}
	if d.Devices[p.device].SharesHost {
		cuts = d.withinHost(cuts)
		stays = stays && d.HostBytes == 0
	}
	if len(cuts) == 1 {
		d.pieces = append(d.pieces, Piece{Items: p.items, Uses: whole, Allowed: 1 << p.device, stays: stays})
		return
	}
	for _, items := range cuts {
		piece := d.add(items, 1<<p.device)
		piece.stays = stays
		for i, u := range piece.Uses {
			if stays && u.Mode != data.Reduce && u.Part != nil {
				u.Part.Room = whole[i].Room() // one buffer for all slices
			}
		}
	}
}

// fits reports whether a device can hold so many sets of uses at once.
func (d *division) fits(device int, uses []data.Use, sets int64) bool {
	info := &d.Devices[device]
	if info.SharesHost {
		return true
	}
	all, largest := data.Footprint(uses)
	return (info.MemoryBytes == 0 || all <= info.MemoryBytes/sets) && (info.MaxBufferBytes == 0 || largest <= info.MaxBufferBytes)
}

// streamed cuts a part that its device cannot hold into slices that pass through it:
// one arrives and one leaves while a third is computed.
func (d *division) streamed(p part) []region.Box {
	b := d.call
	if len(b.Axes()) == 0 {
		return []region.Box{p.items}
	}
	axis := b.Axis()
	if b.Rows != nil && axis == 0 {
		if cuts := d.streamedRows(p); cuts != nil {
			return cuts
		}
	}
	rows, group := p.items.Shape()[axis], max(1, b.Group[axis])
	middle := func(length int) []data.Use {
		from := p.items.Lo[axis] + (rows-length)/2/group*group
		return b.Uses(p.items.With(axis, from, min(from+(length+group-1)/group*group, p.items.Hi[axis])))
	}
	for _, sets := range []int64{3, 1} {
		if !d.fits(p.device, middle(1), sets) {
			continue
		}
		count := 2
		for !d.fits(p.device, middle((rows+count-1)/count), sets) {
			count += 1 + count/4
		}
		return d.cutEvenly(axis, p.items, count, group)
	}
	return []region.Box{p.items} // which fails, and names the sizes
}
