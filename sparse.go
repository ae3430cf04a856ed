package tandem

import (
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
)

// ByRows says that a call's first index runs over the rows of a sparse matrix, or its
// rows of blocks. The call is then cut so as to balance the entries.
//
// If a Go kernel is shown to touch col and val only at the entries of an item's own row, a
// device gets those of its rows alone. For OpenCL C and CUDA C, ByRows asserts that.
func (s Step) ByRows(matrix array.AnySparse) Step {
	return s.changeCall("ByRows", func(c *program.Call) (*program.Call, error) {
		if rows := data.RowsOf(matrix); rows != nil {
			return c.WithRows(rows)
		}
		return nil, invalid.Errorf("%s: the sparse matrix is nil or was not made by array.NewSparse", c.Kernel.Name)
	})
}
