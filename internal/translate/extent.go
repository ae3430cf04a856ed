package translate

import (
	"go/token"
	"slices"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// Extent is a dimension of an array along which one of a kernel's indices runs.
type Extent struct {
	Param, Dim int
	// Ahead is the most that an access adds to the index there, as 1 for starts[i+1].
	Ahead int
}

// Extents returns, for each index, the dimensions that some access indexes by just that.
func (k *Kernel) Extents() [][]Extent {
	extents := make([][]Extent, k.Rank)
	for d := 0; d < k.Rank && !k.code.Grouped(); d++ {
		var exact []Extent
		ahead := map[Extent]int{}
		ir.Walk(k.code.Body, func(s ir.Stmt) {
			e, _ := ir.Touched(s)
			for dim := 0; e != nil && !e.Array.Local() && dim < len(e.Index); dim++ {
				extent := Extent{Param: e.Array.Position, Dim: dim}
				if offset, ok := offsetFrom(k.code.Indices[d], e.Index[dim]); ok {
					if ahead[extent] = max(ahead[extent], offset); offset == 0 {
						exact = append(exact, extent)
					}
				}
			}
		})
		for _, e := range exact {
			extents[d] = append(extents[d], Extent{e.Param, e.Dim, ahead[e]})
		}
	}
	return extents
}

// IndexTables lists the read-only arrays of integers whose values go into the index of another
// array, as dx does in src.At((i+dx[q]+n)%n, j). Arg.Values of these may narrow regions.
func (k *Kernel) IndexTables() (params []int) {
	indices := ir.Feeding(k.code.Body, func(s ir.Stmt) []ir.Expr {
		if e, _ := ir.Touched(s); e != nil && !e.Array.Local() {
			return e.Index
		}
		return nil
	})
	ir.Walk(k.code.Body, func(s ir.Stmt) {
		load, ok := s.(*ir.Load)
		if !ok || !indices[load.Var] || load.Array.Local() || load.Array.Written {
			return
		}
		if at := load.Array.Position; ir.Type(k.Params[at].Kind).IsInteger() && !slices.Contains(params, at) {
			params = append(params, at)
		}
	})
	return params
}

// offsetFrom returns the constant that an expression adds to a variable, if that is all it does.
func offsetFrom(v *ir.Var, e ir.Expr) (offset int, ok bool) {
	if sum, isBinary := e.(*ir.Binary); isBinary && sum.Op == token.ADD {
		for _, pair := range [][2]ir.Expr{{sum.X, sum.Y}, {sum.Y, sum.X}} {
			if c, constant := pair[1].(*ir.Const); constant && pair[0] == ir.Expr(v) {
				return int(c.Bits), true
			}
		}
	}
	return 0, e == ir.Expr(v)
}
