package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/translate/access"
)

// call is the test of one call, in each of its implementations.
type call struct {
	*sandbox
	tested  *kernel
	reduces []*data.Operator // by array
	regions [][]*access.Region
	// first holds what the first implementation made of the arrays.
	first [][]byte
}

func (c *Checker) testCall(ctx context.Context, b *program.Bound, k *kernel) error {
	t := &call{sandbox: &sandbox{ctx: ctx, call: b}, tested: k}
	uses := b.Uses(b.Over)
	for i, arg := range b.Args {
		if arg.View == nil {
			continue
		}
		a, err := newArray(ctx, b.Call, i)
		if err != nil {
			return err
		}
		var op *data.Operator
		var regions []*access.Region
		if use := uses[len(t.arrays)]; use.Mode == data.Reduce {
			op = use.Part.Operator
			op.Identity(a.own(a.start))
		}
		if b.Declared != nil {
			regions = b.Declared[i].Regions
		}
		t.arrays, t.reduces, t.regions = append(t.arrays, a), append(t.reduces, op), append(t.regions, regions)
	}
	return c.WhileOpen(func() error {
		var unable []error
		all := program.Implementations(b.Program)
		for _, impl := range all {
			if err := t.build(c.Devices, impl); errors.Is(err, devices.ErrUnsupported) {
				unable = append(unable, err)
				k.note(fmt.Sprintf("%s is not tested in %s, which no device in use can run", b.Kernel.Name, language(impl.Program)))
				continue
			} else if err != nil {
				return err
			}
			t.test(impl, len(all) > 1)
			if t.free(); t.err != nil {
				return t.err
			}
		}
		if len(unable) == len(all) {
			return fmt.Errorf("kernel %s cannot be tested, as no device in use can run it: %w", b.Kernel.Name, errors.Join(unable...))
		}
		return nil
	})
}

func language(p *devices.Program) string {
	switch {
	case p.Foreign == nil:
		return "Go"
	case p.Foreign.Dialect == devices.OpenCL:
		return "OpenCL C"
	}
	return "CUDA"
}

// build takes the first device that can run an implementation.
func (c *call) build(all []devices.Device, impl program.Implementation) (err error) {
	var errs []error
	for _, c.device = range all {
		if c.kernel, err = impl.Build(c.device); !errors.Is(err, devices.ErrUnsupported) {
			return err
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (c *call) test(impl program.Implementation, several bool) {
	k, b := c.tested, c.call
	t := newTrial(c.sandbox, uint64(k.Tested), c.regions)
	t.testAll(t.grid.families(t.seed))
	if several && t.problems == nil {
		c.compare(t)
	}
	// Zeros, as in an array that nothing has set yet, would hide what they multiply.
	var varied []*array
	for i, a := range c.arrays {
		if elems := slices.Clone(a.own(a.start)); c.reduces[i] == nil && a.values.vary(elems) {
			varied = append(varied, a)
			a.begin(elems)
		}
	}
	if varied != nil {
		t.testAll(t.grid.families(t.seed)[:1])
	}
	for i := range c.arrays {
		if !t.blamed[i] && !t.strayed {
			c.judgeSharing(t, i)
		}
	}
	for i, a := range c.arrays {
		missing := b.Program.Foreign != nil && (!b.Declared[a.param].Narrows() || t.blamed[i])
		if (missing || k.proposed[a.name]) && !t.strayed && !t.erratic && a.view.Len() > 0 {
			c.propose(t, i)
		}
	}
	for _, a := range varied {
		a.begin(make([]byte, len(a.own(a.start))))
	}
	if t.erratic {
		k.note(b.Kernel.Name + " gives different results for the same input, so its reads are not fully tested")
	}
	for _, p := range t.problems {
		if several {
			p.Text = "in " + language(impl.Program) + ", " + p.Text
		}
		k.blame(p)
	}
	k.Parts, k.strayed = k.Parts+t.parts, k.strayed || t.strayed
	if id := c.device.Info().ID; !slices.Contains(k.Devices, id) {
		k.Devices = append(k.Devices, id)
	}
}

// propose makes a proposal at a kernel's first call, and withdraws it if it fails at another.
func (c *call) propose(t *trial, i int) {
	k, name := c.tested, c.arrays[i].name
	all := &k.report.Proposals
	switch at := slices.IndexFunc(*all, func(p Proposal) bool { return p.Kernel == k.Name && p.Param == name }); {
	case !k.proposed[name]:
		if text := t.propose(i); text != "" {
			*all = append(*all, Proposal{k.Name, name, text})
		}
	case at >= 0 && !t.passes(i, (*all)[at].Access):
		k.note(fmt.Sprintf("%s: what it does with %s differs between calls, from %q to %q; a region may use its scalar parameters",
			k.Name, name, (*all)[at].Access, cmp.Or(t.propose(i), "write")))
		*all = slices.Delete(*all, at, at+1)
	}
	k.proposed[name] = true
}

// judgeSharing decides whether it is wrong that several parts write one element.
func (c *call) judgeSharing(t *trial, i int) {
	b, a, s := c.call, c.arrays[i], t.shared[i]
	switch op := c.reduces[i]; {
	case op != nil && b.Declared != nil && b.Declared[a.param].Given:
		if at := t.misfold(i, op); at >= 0 {
			t.report(i, at, fmt.Sprintf("%s is not the %s of what the parts leave in it, as %s promises", a.element(at), op.Name, t.declared(i)))
		} else if s != nil && s.differ && !b.Kernel.Atomic && b.Program.Foreign != nil {
			t.report(i, s.at, t.describeSharing(i)+", with no atomic operation, so they race wherever they share a copy")
		}
	case op != nil || s == nil || b.InOrder:
	case !b.Kernel.Atomic && (s.differ || b.Splittable()):
		t.report(i, s.at, t.describeSharing(i)+", so the result depends on which is last")
	case !b.Splittable():
		c.tested.noteOnce(a.name, fmt.Sprintf("%s: %s, which does no harm while the call is not split", b.Kernel.Name, t.describeSharing(i)))
	}
}

// compare holds an implementation's results against those of the first.
func (c *call) compare(t *trial) {
	if c.call.Kernel.Atomic || t.erratic || !t.runBaseline(c.call.Over) {
		return
	}
	for i, a := range c.arrays {
		if len(c.first) == i {
			c.first = append(c.first, slices.Clone(a.own(a.work)))
		} else if at := a.values.mismatch(c.first[i], a.own(a.work)); at >= 0 {
			t.report(i, at, fmt.Sprintf("%s gets another value than in the first implementation, so a split would change the result", a.element(at)))
		}
	}
}
