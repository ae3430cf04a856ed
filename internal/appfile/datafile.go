package appfile

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/format/csv"
	"github.com/tandemrt/tandem/internal/format/mtx"
	"github.com/tandemrt/tandem/internal/format/npy"
	"github.com/tandemrt/tandem/internal/format/yamlfile"
	"github.com/tandemrt/tandem/internal/host"
	"github.com/tandemrt/tandem/internal/numeric"
	"github.com/tandemrt/tandem/internal/suggest"
)

// stored is an array in a file. Of file, member, table and matrix, one is set.
type stored struct {
	path   string
	elem   string // the type that the array has unless it asks for another
	shape  []int
	file   *npy.File
	member *npy.Member
	table  *csv.Table
	matrix *mtx.Matrix
	part   string // of the matrix, or "" for all its elements
}

// readStored fills dst, which has as many elements as s.
func readStored[T numeric.Number](ctx context.Context, s stored, dst []T) error {
	switch {
	case s.member != nil:
		return npy.ReadMember(*s.member, dst)
	case s.table != nil:
		return withText(ctx, s.path, func(r io.Reader) error { return csv.Read(s.table, r, dst) })
	case s.matrix == nil:
		return npy.Read(s.path, dst)
	}
	fill := map[string]func(*mtx.Matrix, []T) error{"": mtx.Dense[T], "rowptr": mtx.RowPointers[T], "col": mtx.Columns[T], "val": mtx.Values[T]}
	return inFile(s.path, fill[s.part](s.matrix, dst))
}

// dataFiles finds out what the files of one app hold.
type dataFiles struct {
	app      *App
	matrices map[string]*mtx.Matrix // by path, so that the parts of one are parsed once
	tables   map[string][]*csv.Table
}

func (a *App) dataFiles() dataFiles {
	return dataFiles{a, map[string]*mtx.Matrix{}, map[string][]*csv.Table{}}
}

// describe gives d the type, the shape and the values of its file.
func (f dataFiles) describe(ctx context.Context, d *declaration, fields map[string]*node) error {
	n := fields["file"]
	path, err := f.app.path(n)
	if err != nil {
		return err
	}
	if path, err = findDataFile(path); err != nil {
		return n.Wrap(err)
	}
	s, in := stored{path: path}, f.app.input(path)
	if in.opened == nil {
		in.opened, _ = os.Stat(path) // reading it reports the error
	}
	d.path = path
	switch format := formatOf(path); {
	case format == ".csv":
		err = f.describeTable(ctx, &s, d.name, fields)
	case slices.ContainsFunc(tableKeys, func(key string) bool { return fields[key] != nil }):
		err = n.Errorf("%s apply only to a .csv file", strings.Join(tableKeys, ", "))
	case format == ".mtx":
		err = f.describeMatrix(ctx, &s, fields, readMatrixMarket)
	case needsSorting(path, fields["part"]):
		err = f.describeMatrix(ctx, &s, fields, readSciPy)
	default:
		err = s.describeNumPy(d.name, fields)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return err
	}
	if s.file != nil {
		in.arrays = append(in.arrays, d.name)
	}
	d.elem, d.shape, d.npy = elemTypes[s.elem], s.shape, s.file
	d.fill = func(ctx context.Context) error {
		defer func() { s = stored{} }() // lets go of a parsed matrix
		return n.Wrap(d.buffer.read(ctx, s))
	}
	return nil
}

// findDataFile also takes a path that was written on Windows.
func findDataFile(path string) (string, error) {
	info, err := os.Stat(path)
	if slashed := strings.ReplaceAll(path, `\`, "/"); err != nil && slashed != filepath.ToSlash(path) {
		return findDataFile(slashed)
	}
	switch {
	case err != nil:
		return "", yamlfile.WithNearestFile(err)
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is a folder, a pipe or a device; data must be in a file, which can be read twice", path)
	}
	return path, nil
}

// formatOf tells text formats by the file's extension. NumPy's are told by their content.
func formatOf(path string) string {
	switch filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz")) {
	case ".csv", ".tsv", ".txt", ".dat":
		return ".csv"
	case ".mtx", ".mm":
		return ".mtx"
	default:
		return ".npy"
	}
}

// csrParts holds the parts of a sparse matrix, with their names in SciPy.
var csrParts = map[string]string{"rowptr": "indptr", "col": "indices", "val": "data"}

func partName(fields map[string]*node) (string, error) {
	if fields["part"].Empty() {
		return "", nil
	}
	return fields["part"].Scalar("the name of a part")
}

func readMatrixMarket(ctx context.Context, path string) (m *mtx.Matrix, err error) {
	err = withText(ctx, path, func(r io.Reader) (err error) {
		m, err = mtx.Read(r, host.Memory())
		return err
	})
	return m, err
}

func (f dataFiles) describeMatrix(ctx context.Context, s *stored, fields map[string]*node, read func(context.Context, string) (*mtx.Matrix, error)) error {
	part, err := partName(fields)
	if err != nil {
		return err
	}
	if s.part = strings.ToLower(part); part != "" && csrParts[s.part] == "" {
		return fields["part"].Wrap(suggest.Unknown("part", part, slices.Collect(maps.Keys(csrParts))))
	}
	if f.matrices[s.path] == nil {
		if f.matrices[s.path], err = read(ctx, s.path); err != nil {
			return fields["file"].Wrap(err)
		}
	}
	m := f.matrices[s.path]
	index := "int32"
	if max(m.Len(), m.Cols) > math.MaxInt32 {
		index = "int64"
	}
	switch s.matrix = m; s.part {
	case "":
		s.elem, s.shape = m.Type, []int{m.Rows, m.Cols}
	case "rowptr":
		s.elem, s.shape = index, []int{m.Rows + 1}
	case "col":
		s.elem, s.shape = index, []int{m.Len()}
	default:
		s.elem, s.shape = m.Type, []int{m.Len()}
	}
	return nil
}

func (s *stored) describeNumPy(arrayName string, fields map[string]*node) error {
	part, err := partName(fields)
	if err != nil {
		return err
	}
	var info npy.Info
	if npy.IsArchive(s.path) {
		s.member = &npy.Member{Path: s.path}
		if s.member.Name, err = chooseMember(s.path, part, arrayName); err == nil {
			info, err = s.member.Stat()
		}
	} else if s.file, err = npy.Open(s.path); err == nil && part != "" {
		return fields["part"].Errorf("a .npy file has no parts; part is for .mtx, .npz and .csv files")
	} else {
		info = s.file.Info
	}
	s.elem, s.shape = info.Type, info.Shape
	return fields["file"].Wrap(err)
}

// chooseMember takes, without a part, the only array of an archive or the one with the
// name of the app's array.
func chooseMember(path, part, arrayName string) (string, error) {
	names, err := npy.Names(path)
	sparse := isSciPy(names)
	switch {
	case err != nil:
		return "", err
	case sparse && csrParts[strings.ToLower(part)] != "":
		format, err := npy.Member{Path: path, Name: "format"}.Text()
		if err == nil && format != "csr" {
			err = fmt.Errorf("%s holds a matrix in the format %.10q; save the result of its tocsr()", path, format)
		}
		return csrParts[strings.ToLower(part)], err
	case part != "":
		return part, nil
	case sparse:
		return "", fmt.Errorf("%s holds a sparse matrix; add part: rowptr, col or val", path)
	case len(names) == 1:
		return names[0], nil
	case slices.Contains(names, arrayName):
		return arrayName, nil
	default:
		return "", fmt.Errorf("%s holds %d arrays; choose one with part: %.200s", path, len(names), strings.Join(names, ", "))
	}
}
