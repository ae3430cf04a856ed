package appfile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/format/mtx"
	"github.com/tandemrt/tandem/internal/format/npy"
)

// isSciPy reports whether an archive has the members that scipy.sparse.save_npz writes.
func isSciPy(names []string) bool {
	return slices.Contains(names, "format") && slices.Contains(names, "data")
}

// sciPyShape returns the shape of the matrix in an archive, or nil if that does not say.
func sciPyShape(path string) ([]int, error) {
	names, err := npy.Names(path)
	if err != nil || !isSciPy(names) || !slices.Contains(names, "shape") {
		return nil, err
	}
	shape := make([]int, 2)
	return shape, npy.ReadMember(npy.Member{Path: path, Name: "shape"}, shape)
}

// needsSorting reports whether a part of CSR is asked of an archive in SciPy's CSC or COO.
func needsSorting(path string, part *node) bool {
	if part.Empty() || csrParts[strings.ToLower(part.Text)] == "" {
		return false
	}
	format, _ := npy.Member{Path: path, Name: "format"}.Text() // describeNumPy deals with any other file
	return format == "csc" || format == "coo"
}

// readSciPy reads a matrix in CSC or COO.
func readSciPy(ctx context.Context, path string) (*mtx.Matrix, error) {
	format, errFormat := npy.Member{Path: path, Name: "format"}.Text()
	shape, _, errShape := readMember[int](path, "shape")
	values, elem, errValues := readMember[float64](path, "data")
	if err := cmp.Or(errFormat, errShape, errValues, ctx.Err()); err != nil {
		return nil, err
	}
	if len(shape) != 2 || slices.Min(shape) < 0 {
		return nil, inFile(path, errors.New("the array is no matrix; reshape it to two dimensions"))
	}
	names, build := [2]string{"row", "col"}, mtx.FromCOO
	if format == "csc" {
		names, build = [2]string{"indices", "indptr"}, mtx.FromCSC
	}
	rows, _, errRows := readMember[int](path, names[0])
	cols, _, errCols := readMember[int](path, names[1])
	if err := cmp.Or(errRows, errCols, ctx.Err()); err != nil {
		return nil, err
	}
	m, err := build(mtx.Matrix{Rows: shape[0], Cols: shape[1], Type: elem}, rows, cols, values)
	return m, inFile(path, err)
}

// readMember also returns the type that the elements have in the file.
func readMember[T int | float64](path, name string) (elements []T, elem string, err error) {
	member := npy.Member{Path: path, Name: name}
	info, err := member.Stat()
	if err != nil {
		return nil, "", err
	}
	elements = make([]T, info.Len)
	return elements, info.Type, npy.ReadMember(member, elements)
}
