package program

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
)

// Bound is a call and what follows from its shapes, its scalars and the ways in
// which its arrays overlap. It is immutable.
type Bound struct {
	*Call
	Analysis
	// Work counts the operations of all items.
	Work float64
	// HostOnly, if not empty, says why no device with its own memory can run the call.
	HostOnly string

	axes []int
}

// Bind analyses the Current call, once. With serial set, its items run in order even if
// they are independent.
func (c *Call) Bind(serial bool) *Bound {
	c = c.Current()
	kept := &c.parallel
	if serial {
		kept = &c.serial
	}
	b := kept.Load()
	if c.Rows != nil {
		if rows := c.Rows.Current(); b == nil || b.Rows != rows {
			b = c.withCurrent(rows).bind(serial)
			kept.Store(b)
		}
	} else if b == nil {
		b = c.bind(serial)
		kept.Store(b)
	}
	return b
}

func (c *Call) bind(serial bool) *Bound {
	b := &Bound{Call: c, Analysis: c.analyze(serial)}
	if serial && b.Unsplittable == "" {
		b.Unsplittable = "the runtime is serial"
	}
	b.Work, b.HostOnly = max(1, b.Parts.Work(c.Over)), b.hostOnly()
	for d := range c.Rank {
		if b.Order != nil {
			d = b.Order[d]
		}
		if b.Splittable() && !b.Uncut[d] && c.Over.Hi[d] > max(1, c.Group[d]) {
			b.axes = append(b.axes, d)
		}
	}
	return b
}

// Splittable reports whether the call can be cut into parts.
func (b *Bound) Splittable() bool { return b.Unsplittable == "" && b.Rank > 0 }

// Axes lists the dimensions along which the call may be cut, the best first. It may
// be cut along several at once, and always at multiples of Group. The result must
// not be changed.
func (b *Bound) Axes() []int { return b.axes }

// Axis returns the first of Axes, or if there is none the slowest dimension that is
// longer than 1.
func (b *Bound) Axis() int {
	if len(b.axes) > 0 {
		return b.axes[0]
	}
	return max(0, slices.IndexFunc(b.Over.Hi[:], func(n int) bool { return n > 1 }))
}

// Along returns the call with one of its Axes moved to the front. It returns b for
// any other dimension.
func (b *Bound) Along(axis int) *Bound {
	at := slices.Index(b.axes, axis)
	if at <= 0 {
		return b
	}
	turned := *b
	turned.axes = slices.Concat([]int{axis}, b.axes[:at], b.axes[at+1:])
	return &turned
}

// WorkOf counts the operations of some of the items.
func (b *Bound) WorkOf(part region.Box) float64 {
	if part == b.Over {
		return b.Work
	}
	return b.Parts.Work(part)
}

// Uses returns what some of the items do with each array argument, in order.
func (b *Bound) Uses(part region.Box) []data.Use {
	uses := make([]data.Use, 0, len(b.Args))
	for i, a := range b.Args {
		if a.View != nil {
			uses = append(uses, b.Parts.Use(i, part))
		}
	}
	return uses
}

// Launch describes a run of some of the items. array(i) places the i-th of Uses.
func (b *Bound) Launch(part region.Box, array func(use int) devices.Arg) *devices.Launch {
	l := &devices.Launch{Range: devices.Box(part), Args: make([]devices.Arg, len(b.Args))}
	use := 0
	for i, a := range b.Args {
		if a.View == nil {
			l.Args[i].Bits = a.Bits
		} else {
			l.Args[i] = array(use)
			use++
		}
	}
	b.Parts.Complete(l)
	return l
}

// Explain turns a device's error into one that names the kernel, the device and,
// for an index out of range, the array.
func (b *Bound) Explain(device string, err error) error {
	if f, ok := errors.AsType[*devices.Fault](err); ok && (f.Cause == devices.IndexOutOfRange || f.Cause == devices.OutsideRegion) {
		v := b.Args[f.Param].View
		where := fmt.Sprintf("%s, whose length is %d", b.Kernel.Params[f.Param].Name, v.Shape[0])
		if v.Rank > 1 {
			where = fmt.Sprintf("dimension %d of %s, whose shape is %v", f.Dim, b.Kernel.Params[f.Param].Name, v.Shape[:v.Rank])
		}
		err = fmt.Errorf("%w for %s", err, where)
	}
	return fmt.Errorf("kernel %s on %s: %w", b.Kernel.Name, device, err)
}
