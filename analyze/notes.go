package analyze

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/partition"
	"github.com/tandemrt/tandem/profile"
)

// This file finds what a plan must tell of a program's calls, and what is not known of them.

// Unknown lists the devices on which the speed of a call should be found out.
func (m *Machine) Unknown(b *program.Bound, s program.Settings) (unknown partition.DeviceSet) {
	if b.Kernel.Sketch || b.Over.Empty() || profile.Trivial(b) || s.Pinned() {
		return 0
	}
	able, _ := m.Able(b) // whether that matters is for the planner to say
	for d := range m.Devices {
		if _, known := m.Models.Speed(b, d); able.Has(d) && !known {
			unknown |= 1 << d
		}
	}
	return unknown
}

// NeedsShape reports whether the costs along a call's range should be sampled.
func (m *Machine) NeedsShape(b *program.Bound, s program.Settings) bool {
	if !b.Kernel.OpenEnded || len(b.Axes()) == 0 || profile.Trivial(b) || s.Pinned() || m.accelerators() == 0 {
		return false
	}
	_, known := m.Models.Shape(b)
	return !known
}

// noteCalls notes what no split will apply to, and what is not known.
func (p *planner) noteCalls() {
	syncs := 0.0
	for i, item := range p.Outline.Items {
		switch n := item.Node.(type) {
		case program.Host:
			syncs += item.Weight
		case program.Sync:
			if item.On() == p.m.Devices[cpu].ID && i < len(p.Outline.Items)-1 {
				syncs += item.Weight
			}
		case *program.Call:
			if b, err := p.m.Bind(n, item.Settings); err == nil && !b.Over.Empty() {
				p.noteCall(b, item)
			}
		}
	}
	if p.m.HostBytes > 0 && arrayBytes(p.Outline) > p.m.HostBytes {
		Note(p.plan, "the arrays exceed the limit of the host's memory, and the prediction leaves out the time that they take to and from the disk")
	}
	if p.plan.HostSyncs = int(min(syncs+0.5, 1<<52)); p.Outline.Guessed {
		Note(p.plan, "a loop that may stop early is counted as running to its limit, or %d rounds if that is less", program.GuessedRounds)
	}
}

func arrayBytes(o *program.Outline) (bytes int64) {
	seen := map[*data.Datum]bool{}
	for _, w := range o.Works() {
		for _, u := range w.Uses {
			if d := u.View.Datum; !seen[d] && !d.Borrowed {
				seen[d], bytes = true, bytes+int64(d.Box().Size())*int64(d.ElemBytes)
			}
		}
	}
	return bytes
}

// InOrderNote says why a call's items run one after another.
func InOrderNote(b *program.Bound) string {
	return b.Kernel.Name + " is not split and runs in order on one worker: " + b.Unsplittable
}

func (p *planner) noteCall(b *program.Bound, item program.Item) {
	name := b.Kernel.Name
	if b.Unsplittable != "" && (b.Rank > 0 || !b.InOrder) && !p.m.Serial && !b.Kernel.Sketch && !slices.Contains(p.plan.Unsplit, name) {
		p.plan.Unsplit = append(p.plan.Unsplit, name)
	}
	switch {
	case p.m.Serial || b.Kernel.Sketch:
	case b.Unsplittable != "" && !b.InOrder:
		Note(p.plan, "%s is not split and runs on one device: %s", name, b.Unsplittable)
	case b.Unsplittable != "" && b.Rank > 0:
		Note(p.plan, "%s", InOrderNote(b))
	case !p.m.Scale(b).Even() && p.m.accelerators() > 0 && p.Split == nil && !item.Pinned():
		Note(p.plan, "the items of %s differ in cost, so its shares are of the work, not of the items", name)
	}
	if p.guesser != nil && b.Kernel.OpenEnded && p.guesser.Guesses(b) {
		Note(p.plan, "the loops of %s end on its data, so its cost is a guess: list one under the platform's costs", name)
	}
	if err := p.m.Models.Runs(b, cpu); errors.Is(err, devices.ErrUnsupported) && !item.Pinned() {
		Note(p.plan, "the CPU takes no part: %v", err)
	}
	unknown := p.m.Unknown(b, item.Settings)
	for d := 1; d < len(p.m.Devices); d++ {
		if unknown.Has(d) {
			p.unknown = fmt.Sprintf("the speed of %s on %s is not known", name, p.m.Devices[d].ID)
		}
	}
	p.unsure = p.unsure || unknown != 0 || p.m.NeedsShape(b, item.Settings)
}
