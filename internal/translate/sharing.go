package translate

import (
	"slices"

	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/cfamily"
	"github.com/tandemrt/tandem/internal/translate/infer"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// A private copy of a reduced array must be cleared, perhaps moved, and folded. Its cost
// is counted in bytes, and compared with the bytes that the call loads and stores.
const (
	// A copy of up to freeCopyBytes costs about as much as a task.
	freeCopyBytes = 32 << 10
	// Copies of more than MaxCopyBytes lie outside the caches, and would multiply a program's memory.
	MaxCopyBytes = 32 << 20
	// DenseTraffic is how many times a copy's cost a call must load and store, for a copy
	// to add only a few percent to its time on one core.
	DenseTraffic = 32
	// interpretedFold is how many times longer Param.Fold takes than a compiled loop.
	interpretedFold = 256
)

// sharing decides how the work-items update an array in which they may meet.
func (c *Call) sharing(param int, arg Arg) cfamily.Sharing {
	r := c.kernel.Params[param].Reduction
	if r == nil || arg.Aliased {
		return cfamily.Anybody
	}
	fits := c.bytes(param) <= MaxCopyBytes
	if fits && c.Traffic() >= DenseTraffic*c.CopyCost(param) || (fits || r.Declared) && c.accumulates(param) {
		return cfamily.Launch
	}
	return cfamily.Anybody
}

// accumulates reports whether many items update each element, at indices that are
// understood, as in the sums of rows. A launch that has such an array to itself can
// collect their values in registers.
func (c *Call) accumulates(param int) bool {
	irregular := slices.ContainsFunc(c.whole.Uses(), func(u infer.Use) bool {
		return u.Array.Position == param && slices.ContainsFunc(u.Reach, func(r infer.Reach) bool { return r.Irregular && r.Hi > r.Lo })
	})
	_, written, _ := c.whole.Regions(param)
	return !irregular && c.Traffic() >= DenseTraffic*float64(written.Hull().Size()*c.kernel.Params[param].Elem.Size)
}

func (c *Call) bytes(param int) int {
	return region.Whole(c.args[param].Shape).Size() * c.kernel.Params[param].Elem.Size
}

// Traffic returns a rough count of the bytes that the work-items load and store.
func (c *Call) Traffic() float64 { return c.whole.Bytes }

// CopyCost returns the cost of a private copy of a reduced array, or 0 if that is negligible.
func (c *Call) CopyCost(param int) float64 {
	p, cost := c.kernel.Params[param], float64(c.bytes(param))
	if p.Reduction.Op == ir.Own || ir.Type(p.Kind) == ir.Struct || ir.Type(p.Kind) == ir.Fixed {
		cost *= interpretedFold
	}
	if cost <= freeCopyBytes {
		return 0
	}
	return cost
}

// Logged reports whether launches on the CPU may share a reduced array without atomic
// operations, if they are told that they do. A launch may also have it to itself.
func (c *Call) Logged(param int) bool { return c.facts.Logged(c.kernel.code.Params[param]) }

// Copied reports whether parts that run on different devices or ranks should each get a
// private copy of an array, rather than take turns with it.
func (c *Call) Copied(param int) bool {
	if !c.Logged(param) {
		return c.Private(param)
	}
	pays := c.whole.Work >= c.CopyCost(param)
	if c.kernel.Params[param].Reduction.Declared {
		return pays || c.kernel.OpenEnded // whose Work is only a guess
	}
	return pays && c.bytes(param) <= MaxCopyBytes
}
