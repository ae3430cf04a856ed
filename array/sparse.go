package array

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
)

type rowsHandle = data.RowsHandle

// Sparse is a matrix in compressed rows, whose entries are elements (CSR) or blocks of
// them (BCSR). Row i, of elements or of blocks, has the entries from rowptr[i] to
// rowptr[i+1]; col gives their columns, in the same unit, and val their values.
//
// col and val may change. The matrix has its own copy of rowptr, made by NewSparse.
// If rowptr borrows a slice, the copy is brought up to date as each step is submitted.
type Sparse[T any] struct {
	rowsHandle
	rows, cols  int
	rowptr, col *Array[int32]
	val         *Array[T]
}

// AnySparse is a *Sparse of any element type.
type AnySparse interface {
	data.Rowed
	Shape() (rows, cols int)
}

// NewSparse returns a matrix of rows × cols elements over the given arrays, after the work
// that writes rowptr. It is CSR if val is a vector, and BCSR if val has the shape
// [entries, height, width]. Blocks may reach past the last row and column. A column
// that is out of range is an error when a kernel comes to it.
func NewSparse[T any](ctx context.Context, rows, cols int, rowptr, col *Array[int32], val *Array[T]) (*Sparse[T], error) {
	if err := cmp.Or(rowptr.Err(), col.Err(), val.Err()); err != nil {
		return nil, err
	}
	v := val.window()
	switch {
	case rows < 0 || cols < 0:
		return nil, invalid.Errorf("a matrix cannot have %d rows and %d columns", rows, cols)
	case rowptr.Rank() != 1 || col.Rank() != 1:
		return nil, invalid.Errorf("rowptr and col must be vectors, but have the shapes %v and %v", rowptr.Shape(), col.Shape())
	case v.Rank != 1 && v.Rank != 3 || v.Shape[0] != col.Len() || v.Shape[1]*v.Shape[2] == 0:
		return nil, invalid.Errorf("col has %d entries, so val needs the shape [%[1]d], or [%[1]d, height, width] for blocks, but has %v", col.Len(), val.Shape())
	}
	starts, err := rowptr.Read(ctx)
	if err != nil {
		return nil, err
	}
	m := &Sparse[T]{rows: rows, cols: cols, rowptr: rowptr, col: col, val: val}
	structure := data.Rows{Count: rows, Height: v.Shape[1], RowPtr: rowptr.window(), Col: col.window(), Val: v}
	if m.rowsHandle, err = data.NewRows(structure, starts); err != nil {
		return nil, err
	}
	return m, nil
}

// Shape returns the numbers of rows and of columns, in elements.
func (m *Sparse[T]) Shape() (rows, cols int) { return m.rows, m.cols }

// Arrays returns the arrays that the matrix was made of, to pass to a kernel.
func (m *Sparse[T]) Arrays() (rowptr, col *Array[int32], val *Array[T]) {
	return m.rowptr, m.col, m.val
}

// Detach is Array.Detach for all of the matrix's arrays.
func (m *Sparse[T]) Detach(ctx context.Context) error {
	return errors.Join(m.rowptr.Detach(ctx), m.col.Detach(ctx), m.val.Detach(ctx), data.RowsOf(m).Current().Fixed.Datum.Detach(ctx))
}

// Blocked returns a copy of a CSR matrix in blocks of height × width elements, which
// are zero where it has no entry. It refuses a matrix with two entries in one place.
func (m *Sparse[T]) Blocked(ctx context.Context, height, width int) (*Sparse[T], error) {
	if m.val.Rank() != 1 || height < 1 || width < 1 {
		return nil, invalid.Errorf("cannot make blocks of %d×%d from a matrix whose val has the shape %v: it must be CSR, and both sides positive", height, width, m.val.Shape())
	}
	col, err := m.col.Read(ctx)
	if err != nil {
		return nil, err
	}
	data.NewEpoch()
	rows := data.RowsOf(m).Current()
	if err := rows.Fixed.Await(ctx); err != nil {
		return nil, err
	}
	starts, blockCols, err := m.findBlocks(rows, col, height, width)
	if err != nil {
		return nil, err
	}
	val, err := m.val.Read(ctx)
	if err != nil {
		return nil, err
	}
	blocks := New[T](len(blockCols), height, width)
	if err := blocks.Update(ctx, func(elems []T) error {
		for i := range m.rows {
			from, to := starts[i/height], starts[i/height+1]
			for p, end := rows.Entries(i, i+1, 1); p < end; p++ {
				j := int(col[p])
				block, _ := slices.BinarySearch(blockCols[from:to], int32(j/width))
				elems[((int(from)+block)*height+i%height)*width+j%width] = val[p]
			}
		}
		return nil
	}); err != nil {
		return nil, err
	}
	return NewSparse(ctx, m.rows, m.cols, Own(starts), Own(blockCols), blocks)
}

// findBlocks returns the rowptr and the col of the blocks that hold some entry.
func (m *Sparse[T]) findBlocks(rows *data.Rows, col []int32, height, width int) (starts, blockCols []int32, err error) {
	starts = []int32{0}
	for top := 0; top < m.rows; top += min(height, m.rows) {
		var found []int32
		for i := top; i < m.rows && i-top < height; i++ {
			first, end := rows.Entries(i, i+1, 1)
			row := col[first:end]
			if !slices.IsSorted(row) {
				row = slices.Sorted(slices.Values(row))
			}
			for at, j := range row {
				if j < 0 || int(j) >= m.cols {
					return nil, nil, invalid.Errorf("row %d has an entry in column %d, but the matrix has %d", i, j, m.cols)
				} else if at > 0 && row[at-1] == j {
					return nil, nil, invalid.Errorf("row %d has two entries in column %d: add them up first", i, j)
				}
				found = append(found, int32(int(j)/width))
			}
		}
		slices.Sort(found)
		blockCols = append(blockCols, slices.Compact(found)...)
		starts = append(starts, int32(len(blockCols)))
	}
	return starts, blockCols, nil
}
