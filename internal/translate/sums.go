package translate

import (
	"go/token"
	"math"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/cfamily"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

const (
	// maxPlainTerms is how many terms an element of a float32 sum may get by plain additions.
	maxPlainTerms = 256
	// A float64 copy of an array pays if it has up to freeWideBytes, or if the call loads and stores
	// wideTraffic times its size. Sums of columns with more than maxPlainTerms rows do.
	freeWideBytes, wideTraffic = 1 << 10, 2 * maxPlainTerms
)

// summation decides how a call keeps the float32 sums in an array accurate.
func (c *Call) summation(param int, arg Arg, sharing cfamily.Sharing) cfamily.Summation {
	array := c.kernel.code.Params[param]
	if !array.SumsFloat32() || arg.Aliased || c.maxTerms(array, c.kernel.code.Body, nil) <= maxPlainTerms {
		return cfamily.Plain
	}
	bytes := c.bytes(param)
	dense := bytes <= freeWideBytes || bytes <= MaxCopyBytes && c.Traffic() >= wideTraffic*float64(bytes)
	if dense && sharing != cfamily.Anybody && array.Reduction.OnlySums() && !slices.ContainsFunc(array.Elem.Columns(), func(t ir.Type) bool { return t != ir.Float32 }) {
		return cfamily.Widened
	}
	return cfamily.Guarded
}

// maxTerms bounds how often a list, within some loops, updates any one element of an array.
func (c *Call) maxTerms(array *ir.Param, list []ir.Stmt, loops []ir.Stmt) (terms float64) {
	for _, s := range list {
		if u, ok := s.(*ir.Update); ok && u.Array == array {
			terms += c.repeats(u, loops)
		}
		inner := loops
		if ir.IsLoop(s) {
			inner = append(slices.Clip(loops), s)
		}
		for _, body := range ir.Lists(s) {
			terms += c.maxTerms(array, body, inner)
		}
	}
	return terms
}

// repeats bounds how often one statement updates the same element.
func (c *Call) repeats(u *ir.Update, loops []ir.Stmt) float64 {
	k, times := c.kernel.code, 1.0
	varying := ir.Assigned(k.Body)
	for _, index := range k.Indices {
		varying[index] = true
	}
	// selects reports whether each value of a counter gives another element.
	selects := func(counter *ir.Var) bool {
		return slices.ContainsFunc(u.Operands(), func(e ir.Expr) bool {
			sum, ok := e.(*ir.Binary)
			return e == ir.Expr(counter) || ok && (sum.Op == token.ADD || sum.Op == token.SUB) &&
				(sum.X == ir.Expr(counter) && !varying.In(sum.Y) || sum.Y == ir.Expr(counter) && !varying.In(sum.X))
		})
	}
	for d, index := range k.Indices {
		if c.conflicts.Contended[u.Array.Position] && !selects(index) {
			times *= float64(c.whole.Items.Shape()[d])
		}
	}
	for _, s := range loops {
		loop, counted := s.(*ir.Count)
		if !counted {
			return math.Inf(1)
		}
		if _, rounds, known := c.whole.Trips(loop); !selects(loop.Var) && rounds == 0 && !known {
			return math.Inf(1)
		} else if !selects(loop.Var) {
			times *= float64(max(rounds, 1))
		}
	}
	return times
}
