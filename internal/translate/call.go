package translate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/cache"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/cfamily"
	"github.com/tandemrt/tandem/internal/translate/infer"
)

// Arg describes an argument.
type Arg struct {
	Bits    uint64              // of a scalar, as in devices.Arg; those of a float count only if it is Constant
	Shape   [region.MaxRank]int // of an array, padded with ones
	Strided bool                // the stride of the last dimension may not be 1
	Padded  bool                // the rows may not follow each other directly
	// Columns is set if an accelerator may hold each field of the records apart.
	Columns bool
	// Same is the index of the first parameter that is bound to the identical
	// view: the parameter's own if there is no earlier one.
	Same int
	// Aliased is set if the array shares memory with another argument, and one is written.
	Aliased bool
	// Trusted is set if the caller vouches that writes through it meet nothing.
	Trusted bool
	// Values, if not nil, holds the least and the greatest integer in an array that the call does not change.
	Values *[2]int64
}

// Binding describes a call.
type Binding struct {
	Over region.Box
	Args []Arg // one for each of Kernel.Params
	// Serial is set if the caller has found that the work-items must run in order.
	Serial bool
	// Exact is set if even a relaxed kernel must round every operation.
	Exact bool
}

// Call is a kernel with the shapes and the integer and bool scalars of its
// arguments. It is immutable, and goroutines may share it.
type Call struct {
	kernel    *Kernel
	over      region.Box
	args      []infer.Arg
	whole     *infer.Result
	interior  region.Box
	checked   region.Box // in its place, if any work-item may fault
	conflicts infer.Conflicts
	facts     cfamily.Facts
	program   *devices.Program

	parts cache.Shared[region.Box, *infer.Result] // planners and loops ask about the same parts repeatedly
}

// Bind analyses a call.
func (k *Kernel) Bind(b Binding) *Call {
	if len(b.Args) != len(k.Params) {
		panic(fmt.Sprintf("translate: %d arguments for the %d parameters of %s", len(b.Args), len(k.Params), k.Name))
	}
	if b.Exact && k.exact != nil {
		k = k.exact
	}
	if k.eager != nil {
		if c := k.eager.Bind(b); !c.whole.MayFault && c.Dependence() == "" {
			return c
		}
	}
	c := &Call{kernel: k, over: b.Over, args: inferArgs(b.Args)}
	b.Args = slices.Clone(b.Args)
	for i, arg := range b.Args {
		for j, other := range b.Args {
			same := j != i && other.Same == arg.Same && k.Params[i].Rank > 0 && k.Params[j].Rank > 0
			b.Args[i].Aliased = b.Args[i].Aliased || same && (k.Params[i].Written || k.Params[j].Written)
		}
	}
	c.whole = k.analyzer.Run(c.args, k.code.GroupsOf(b.Over))
	c.conflicts = c.whole.Conflicts()
	for i, p := range k.Params {
		if c.conflicts.Contended[i] && b.Args[i].Aliased && p.Reduction != nil && p.Reduction.Declared {
			c.conflicts.Dependence = cmp.Or(c.conflicts.Dependence, p.Name+" is reduced, but shares memory with another argument")
		}
	}
	if k.rounding != nil {
		return c.interpreted(b)
	}
	interior := k.analyzer.Interior(c.whole)
	if interior != nil && interior.MayFault {
		c.checked = interior.Items
	} else if interior != nil {
		c.interior = interior.Items
	}
	b.Serial = b.Serial || c.conflicts.Dependence != ""
	c.facts = c.findFacts(b, interior)
	for _, site := range k.analyzer.Remainders() {
		c.facts.Anywhere[site] = c.whole.Outcomes[site]
	}
	c.program = k.program(c)
	return c
}

func inferArgs(args []Arg) []infer.Arg {
	out := make([]infer.Arg, len(args))
	for i, arg := range args {
		out[i] = infer.Arg{Bits: arg.Bits, Shape: arg.Shape, Same: arg.Same, Trusted: arg.Trusted, Values: arg.Values}
	}
	return out
}

// Over returns the call's range.
func (c *Call) Over() region.Box { return c.over }

// Dependence returns "" if the work-items are shown to be independent, and
// otherwise a clause that tells the user why not. It takes account of Arg.Same,
// but not of views that overlap in any other way.
func (c *Call) Dependence() string { return c.conflicts.Dependence }

// Private reports whether each part must get a copy of its own of an array, which
// starts at the identity of the parameter's Reduction.
func (c *Call) Private(param int) bool { return c.facts.Params[param].Sharing == cfamily.Launch }

// Access is what some work-items do to one array, in the coordinates of the view.
type Access struct {
	// Read and Write hold every element that may be read or written, and perhaps
	// others. So those of two parts may overlap even in an independent call.
	Read, Write region.Set
	// Overwrite is a part of Write that is certainly written if no work-item faults.
	Overwrite region.Set
}

// Access returns what the work-items in part do through one parameter.
func (c *Call) Access(param int, part region.Box) (a Access) {
	if c.Interpreted() {
		all := region.SetOf(region.Whole(c.args[param].Shape))
		return Access{Read: all, Write: map[bool]region.Set{true: all}[c.kernel.Params[param].Written]}
	}
	a.Read, a.Write, a.Overwrite = c.analyze(part).Regions(param)
	return a
}

// Work returns a rough count of the operations of the work-items in part.
func (c *Call) Work(part region.Box) float64 { return c.analyze(part).Work }

// Interior returns the box for devices.Launch.Interior. No work-item in it, or
// no group, can fault.
func (c *Call) Interior() region.Box { return c.interior }

// Complete gives a launch its boxes of work-items, and marks its long sums.
func (c *Call) Complete(l *devices.Launch) {
	l.Interior, l.Checked = devices.Box(c.interior), devices.Box(c.checked)
	l.CallItems = c.over.Size()
	for i := range l.Args {
		l.Args[i].LongSums = c.facts.Params[i].Summation != cfamily.Plain
	}
}

// Program returns the program for the call, without a Loop. Calls of one Kernel
// for which the same facts were proven get the same pointer.
func (c *Call) Program() *devices.Program { return c.program }

// analyze runs inference again for a part, since its narrower ranges give tighter regions.
func (c *Call) analyze(part region.Box) *infer.Result {
	if part = c.kernel.code.GroupsOf(part).Intersect(c.whole.Items); part == c.whole.Items {
		return c.whole
	}
	return c.parts.Of(part, func() *infer.Result { return c.kernel.analyzer.Run(c.args, part) })
}
