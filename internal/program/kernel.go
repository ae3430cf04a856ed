package program

import (
	"reflect"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/access"
)

// Kernel describes a kernel, in whatever language. It is immutable.
type Kernel struct {
	Name   string
	Params []Param
	// Rank is the number of indices, or AnyRank.
	Rank int
	// Indices has their names, if they have any.
	Indices []string
	// Hash digests the source. Timings are kept under it.
	Hash string
	// OpenEnded is set if some loop's length may depend on the content of an array.
	OpenEnded bool
	// Builtin is set for fill and copy. They move bits, so they take any element
	// of the right size, and no compiler is worth starting for them.
	Builtin bool
	// Sketch is set for a kernel with no source, which can be planned but not run.
	Sketch bool
	// Atomic is set if it uses atomic operations, by which parts may rightly write one element.
	Atomic bool
	Code   Code
	// Declared is nil, or has for each parameter what one work-item may do with it, or nil.
	Declared [][]access.Clause

	constants map[string]expr.Value // for regions
}

// AnyRank is the rank of a kernel that has as many indices as its call's range.
const AnyRank = -1

// Param is a parameter of a kernel, other than an index.
type Param struct {
	Name string
	Kind reflect.Kind // of the scalar, or of the elements
	// Rank is 0 for a scalar, 1 for a slice or a pointer, 2 for a Grid and 3 for a Cube.
	Rank          int
	Read, Written bool
	// Local is set for memory that a work-group shares, whose size the call gives.
	Local bool
	// RecordBytes is the size of what a foreign kernel's pointer points to, if that is known.
	RecordBytes int
}

// Code is the part of a kernel that depends on its language. Goroutines may share it.
type Code interface {
	// Fit checks an argument, which is an array if and only if its parameter is
	// one, and may put another view of the same elements in its place.
	Fit(param int, a *Arg) error
	// Bind analyses a call. With serial set, the work-items run in order if the
	// language has such a notion.
	Bind(c *Call, serial bool) Analysis
}

// Analysis is what a kernel's code makes of a call.
type Analysis struct {
	// Unsplittable says why the call cannot be cut, and is empty if it can.
	Unsplittable string
	// InOrder is set if the work-items run one after another, in row-major order,
	// which is work for one CPU worker. A call that is only Unsplittable is one launch, on
	// any device.
	InOrder bool
	// Uncut marks the dimensions along which a call that is not Unsplittable still cannot be cut.
	Uncut [region.MaxRank]bool
	// Order lists the dimensions, the best to cut first. If it is nil, that is the slowest.
	Order []int
	// Program is nil for a sketch. Calls that can share a build have the same pointer.
	Program *devices.Program
	Parts   Parts
}

// Parts answers for any box of a call's work-items. Goroutines may share it.
type Parts interface {
	// Work counts operations, roughly.
	Work(part region.Box) float64
	// Use returns what the items do with an array. Its Part is the caller's own. In
	// the mode Reduce it is the same for all items: see Reduction.
	Use(param int, part region.Box) data.Use
	// Complete adds to a launch what is not its Range or its arguments.
	Complete(*devices.Launch)
}
