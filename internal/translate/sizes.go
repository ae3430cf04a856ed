package translate

import (
	"slices"

	"github.com/tandemrt/tandem/internal/host"
	"github.com/tandemrt/tandem/internal/translate/cfamily"
	"github.com/tandemrt/tandem/internal/translate/infer"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// The CPU's code is shaped by the sizes of a call. They are rounded to a few classes,
// since each distinct answer is another compilation.
const (
	// A loop of up to maxUnrolledTrips has its length compiled in, as has a row of up to maxFixedRow
	// work-items or elements.
	maxUnrolledTrips, maxFixedRow = 16, 64
	// Sums of two numbers within these limits fit 16 and 32 bits.
	shortLimit, smallLimit = 1<<14 - 1, 1<<30 - 1
	// minShapedWork is where the shape of the range starts to matter beside the cost of a launch.
	minShapedWork = 1 << 17
)

// tripClasses are the bounds on a loop's length that decide its form, or the width of its sums.
var tripClasses = []ir.Trips{
	{Max: 16, Typical: 12}, {Max: 32, Typical: 24}, {Max: 64, Typical: 48}, {Max: 256, Typical: 128},
	{Max: 4096, Typical: 512}, {Max: 1 << 16, Typical: 512}, {Max: smallLimit, Typical: 512},
}

func classOf(minTrips, maxTrips int64) (class ir.Trips) {
	if at := slices.IndexFunc(tripClasses, func(class ir.Trips) bool { return maxTrips <= int64(class.Max) }); at >= 0 {
		class = tripClasses[at]
	}
	class.Min = int(min(minTrips, 1))
	return class
}

// findSizes describes a call. interior may be nil.
func (c *Call) findSizes(b Binding, interior *infer.Result) cfamily.Sizes {
	k, items := c.kernel.code, c.whole.Items
	s := cfamily.Sizes{Vectors: host.NativeVectors(), Limit: smallLimit, Params: make([]cfamily.ParamSizes, len(b.Args)), Loops: []ir.Trips{}}
	if interior != nil {
		s.IdleRim, items = interior.Items.Contains(c.whole.Active()), interior.Items
	}
	for i, p := range k.Params {
		arg, own := b.Args[i], &s.Params[i]
		if magnitude, ok := magnitudeOf(p, arg); ok && magnitude <= shortLimit && hasShortElements(k) {
			own.Limit = shortLimit
		} else if ok && magnitude <= smallLimit {
			own.Limit = smallLimit
		}
		own.Negative = own.Limit > 0 && p.T.IsSigned() && int64(ir.Wrap(p.T, arg.Bits).Bits) < 0
		if slices.Max(arg.Shape[:]) > smallLimit || slices.Max(b.Over.Hi[:]) > smallLimit {
			s.Limit = 0
		}
		if p.Rank > 1 && arg.Shape[p.Rank-1] <= maxFixedRow && !arg.Strided && !arg.Padded && c.whole.Work >= minShapedWork {
			own.RowStride = arg.Shape[p.Rank-1]
		}
	}
	ir.Walk(k.Body, func(stmt ir.Stmt) {
		if loop, ok := stmt.(*ir.Count); ok {
			s.Loops = append(s.Loops, c.tripsOf(loop, b, &s))
		}
	})
	for d, length := range items.Shape() {
		if d < len(k.Indices) && length <= 64 && c.whole.Work >= minShapedWork {
			s.Range[d] = ir.Trips{Typical: classOf(0, int64(length)).Typical}
		}
	}
	if last := len(k.Indices) - 1; last > 0 && !k.Grouped() && c.whole.Work >= minShapedWork && items.Shape()[last] <= maxFixedRow && items.Size() >= maxFixedRow*items.Shape()[last] {
		s.Row = [2]int{items.Lo[last], items.Hi[last]}
	}
	return s
}

// hasShortElements reports whether a kernel has arrays of integers that 16-bit lanes may hold.
func hasShortElements(k *ir.Kernel) bool {
	return slices.ContainsFunc(k.Params, func(p *ir.Param) bool {
		return p.Rank > 0 && slices.ContainsFunc(p.Elem.Columns(), func(t ir.Type) bool { return t.Bits() <= 16 })
	})
}

func magnitudeOf(p *ir.Param, arg Arg) (magnitude uint64, ok bool) {
	if magnitude = ir.Wrap(p.T, arg.Bits).Bits; p.T.IsSigned() && int64(magnitude) < 0 {
		magnitude = -magnitude
	}
	return magnitude, p.Rank == 0 && p.T.IsInteger()
}

// tripsOf returns the class of a loop. If it is short, the sizes that decide that are compiled in.
func (c *Call) tripsOf(loop *ir.Count, b Binding, s *cfamily.Sizes) ir.Trips {
	minTrips, maxTrips, measured := c.whole.Trips(loop)
	class := classOf(minTrips, maxTrips)
	if maxTrips == 0 {
		class = ir.Trips{}
	}
	if !measured {
		class.Typical = 0
	}
	if !measured || maxTrips > maxFixedRow || maxTrips == 0 {
		return class
	}
	for _, e := range c.kernel.bounds[loop] {
		switch e := e.(type) {
		case *ir.Len:
			if n := b.Args[e.Array.Position].Shape[e.Dim]; n <= maxFixedRow && (minTrips == maxTrips || maxTrips <= maxUnrolledTrips) {
				s.Params[e.Array.Position].Shape[e.Dim] = n
			}
		case *ir.Var:
			at := slices.IndexFunc(c.kernel.code.Params, func(p *ir.Param) bool { return p.Var == e })
			if magnitude, ok := magnitudeOf(c.kernel.code.Params[at], b.Args[at]); ok && max(magnitude, uint64(maxTrips)) <= maxUnrolledTrips {
				s.Params[at].Known, s.Params[at].Value = true, int(b.Args[at].Bits)
			}
		}
	}
	return class
}

// generic leaves of some sizes what few calls differ in.
func generic(s cfamily.Sizes) cfamily.Sizes {
	plain := cfamily.Sizes{Vectors: s.Vectors, Limit: s.Limit, Params: make([]cfamily.ParamSizes, len(s.Params))}
	for i, p := range s.Params {
		if p.Limit > 0 {
			plain.Params[i].Limit, plain.Params[i].Negative = smallLimit, true
		}
	}
	for _, trips := range s.Loops {
		plain.Loops = append(plain.Loops, ir.Trips{Typical: min(trips.Typical, 1) * classOf(0, smallLimit).Typical})
	}
	return plain
}

// findBounds returns, for each counted loop, the scalar parameters and the lengths from which its bounds are computed.
func findBounds(k *ir.Kernel) map[*ir.Count][]ir.Expr {
	bounds := map[*ir.Count][]ir.Expr{}
	ir.Walk(k.Body, func(s ir.Stmt) {
		loop, ok := s.(*ir.Count)
		if !ok {
			return
		}
		feeding := ir.Feeding(k.Body, func(other ir.Stmt) []ir.Expr {
			if other == s {
				return []ir.Expr{loop.Var}
			}
			return nil
		})
		for _, p := range k.Params {
			if feeding[p.Var] {
				bounds[loop] = append(bounds[loop], p.Var)
			}
		}
		ir.Walk(k.Body, func(s ir.Stmt) {
			if feeding[ir.Target(s)] && !ir.IsLoad(s) {
				ir.WalkOperands(s, func(e ir.Expr) {
					if _, ok := e.(*ir.Len); ok {
						bounds[loop] = append(bounds[loop], e)
					}
				})
			}
		})
	})
	return bounds
}
