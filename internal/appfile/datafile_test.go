package appfile

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/format/npy"
)

const sparse = "%%MatrixMarket matrix coordinate integer symmetric\n3 3 2\n3 1 7\n2 2 -1\n"

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := io.WriteString(w, text)
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func vector(t *testing.T, elements ...int32) string {
	t.Helper()
	var b bytes.Buffer
	if err := errors.Join(npy.WriteHeader[int32](&b, []int{len(elements)}), npy.WriteElements(&b, elements)); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func zipped(t *testing.T, members map[string]string) string {
	t.Helper()
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for name, content := range members {
		member, err := w.Create(name + ".npy")
		if err == nil {
			_, err = io.WriteString(member, content)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func sciPyMatrix(t *testing.T, format string) string {
	return zipped(t, map[string]string{
		"indptr": vector(t, 0, 1), "indices": vector(t, 2), "data": vector(t, 9), "shape": vector(t, 1, 4),
		"format": "\x93NUMPY\x01\x00\x36\x00{'descr': '|S3', 'fortran_order': False, 'shape': ()}\n" + format,
	})
}

func dataFolder(t *testing.T) string {
	t.Helper()
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("é\ty\r\n1\t2\r\n3\t4\r\n")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for name, content := range map[string]string{
		"excel.CSV":   "\uFEFFx;y\r\n1,0;2\r\n\r\n3;4\r\n",
		"unicode.txt": wide,
		"mac.csv":     "temp\xe9rature,y\r1,2\r3,4\r",
		"packed.csv":  gzipped(t, "1,2\n3,4\n"),
		"cut.csv.gz":  gzipped(t, "1,2\n3,4\n")[:24],
		"row.csv":     "1,2,3\r\n",
		"late.csv":    "1\r\n2\r\n2.5\r\n",
		"book.csv":    zipped(t, map[string]string{"sheet": ""}),
		"s.mtx":       "\uFEFF" + strings.ReplaceAll(sparse, "\n", "\r\n"),
		"s.mtx.gz":    gzipped(t, sparse),
		"huge.mtx":    "%%MatrixMarket matrix coordinate real general\n1e12 1e12 0\n",
		"one.npz":     zipped(t, map[string]string{"arr_0": vector(t, 5)}),
		"named.npz":   zipped(t, map[string]string{"x": vector(t, 6), "y": vector(t, 7, 8)}),
		"two.npz":     zipped(t, map[string]string{"p": vector(t), "q": vector(t)}),
		"csr.npz":     sciPyMatrix(t, "csr"),
		"csc.npz":     sciPyMatrix(t, "csc"),
		"bsr.npz":     sciPyMatrix(t, "bsr"),
		"gaps.csv":    "Title\na,b\n1,\n,4\n5,6\n",
		"sub/v.npy":   vector(t, 1),
	} {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func loadArray(ctx context.Context, dir, keys string) (*App, error) {
	return Load(ctx, filepath.Join(dir, "app.yaml"), []byte("arrays:\n  x: {"+keys+"}\nrun: []"), Options{})
}

func TestSciPySuppliesTheShapeOfAMatrix(t *testing.T) {
	load := func(keys string) (*App, error) {
		return Load(t.Context(), filepath.Join(dataFolder(t), "app.yaml"), []byte("sparse: {A: {file: csr.npz, type: float64"+keys+"}}\nrun: []"), Options{})
	}
	a, err := load("")
	if err != nil {
		t.Fatal(err)
	}
	if rows, cols := a.matrices[0].Shape(); rows != 1 || cols != 4 {
		t.Errorf("got %d by %d", rows, cols)
	}
	if _, err := load(", shape: [1, 3]"); err == nil || !strings.Contains(err.Error(), "its file has [1 4]") {
		t.Errorf("got error %v", err)
	}
}

// SciPy saved [[0 0 1.5 0] [0 0 0 0] [2 3 0 0]] in each format. In COO, the entries are out of order and the 3 is 1 + 2.
func TestSciPysFormatsGiveOneMatrix(t *testing.T) {
	for _, format := range []string{"csr", "csc", "coo"} {
		a, err := Load(t.Context(), "testdata/app.yaml", []byte("sparse: {A: {file: "+format+".npz}}\nrun: []"), Options{})
		if err != nil {
			t.Fatal(err)
		}
		rows, cols := a.matrices[0].Shape()
		parts := a.Arrays()
		if got := fmt.Sprint(rows, cols, elements[int32](t, parts["A_rowptr"]), elements[int32](t, parts["A_col"]), elements[float32](t, parts["A_val"])); got != "3 4 [0 1 1 3] [2 0 1] [1.5 2 3]" {
			t.Errorf("%s: got %s", format, got)
		}
	}
}

func TestArraysFromFiles(t *testing.T) {
	dir := dataFolder(t)
	for keys, want := range map[string]string{
		"file: excel.CSV":                                      "float64[2 2] [1 2 3 4]",
		"file: unicode.txt":                                    "float64[2 2] [1 2 3 4]",
		"file: mac.csv, padded: yes":                           "float64[2 2] [1 2 3 4]",
		"file: packed.csv, type: Int32, shape: [4]":            "int32[4] [1 2 3 4]",
		"file: packed.csv, header: true":                       "float64[2] [3 4]",
		"file: packed.csv, decimal: Comma":                     "float64[2] [1.2 3.4]",
		"File: excel.CSV, part: y":                             "float64[2] [2 4]",
		"file: excel.CSV, part: [y, 0]":                        "float64[2 2] [2 1 4 3]",
		"file: gaps.csv, missing: skip":                        "float64[2] [5 6]",
		"file: gaps.csv, missing: NaN, rows: [0, -1], skip: 1": "float64[2 2] [1 NaN NaN 4]",
		"file: row.csv":                                        "float64[3] [1 2 3]",
		"file: s.mtx":                                          "int64[3 3] [0 0 7 0 -1 0 7 0 0]",
		"file: s.mtx.gz, part: rowptr":                         "int32[4] [0 1 2 3]",
		"file: s.mtx, part: Col":                               "int32[3] [2 1 0]",
		"file: s.mtx, part: val, type: float64":                "float64[3] [7 -1 7]",
		"file: one.npz":                                        "int32[1] [5]",
		"file: named.npz":                                      "int32[1] [6]",
		"file: named.npz, part: y, shape: [2, 1]":              "int32[2 1] [7 8]",
		"file: csr.npz, part: col":                             "int32[1] [2]",
		`file: sub\v.npy`:                                      "int32[1] [1]",
	} {
		a, err := loadArray(t.Context(), dir, keys)
		if err != nil {
			t.Errorf("%s: %v", keys, err)
			continue
		}
		var values any
		switch x := a.Arrays()["x"].(type) {
		case *array.Array[int32]:
			values = elements[int32](t, x)
		case *array.Array[int64]:
			values = elements[int64](t, x)
		default:
			values = elements[float64](t, x)
		}
		if got := fmt.Sprint(a.arrays[0], " ", values); got != "x is "+want {
			t.Errorf("%s: got %s, want %s", keys, got, want)
		}
	}
}

func TestMistakesInDataFiles(t *testing.T) {
	dir := dataFolder(t)
	for keys, want := range map[string]string{
		"file: late.csv, type: int8":    "late.csv: line 3, cell 1: 2.5 is not a whole number",
		"file: row.csv, shape: [2]":     "but the file has 3",
		"file: row.csv, decimal: dot":   "decimal is point or comma",
		"file: row.csv, header: maybe":  "header is true or false",
		"file: rows.csv":                `row.csv"?`,
		"file: cut.csv.gz":              "cut short",
		"file: book.csv":                "this is not text",
		"file: sub":                     "is a folder",
		"file: s.mtx, part: vals":       `did you mean "val"?`,
		"file: s.mtx, header: true":     "only to a .csv file",
		"file: s.mtx, type: uint8":      "s.mtx: entry (2, 2): -1 does not fit",
		"file: huge.mtx":                "overflows",
		"file: two.npz":                 "choose one with part",
		"file: named.npz, part: Y":      `did you mean "y"?`,
		"file: csr.npz":                 "add part: rowptr",
		"file: bsr.npz, part: val":      "tocsr()",
		"file: csc.npz, part: val":      "the matrix is damaged",
		"file: gaps.csv, missing: zero": "missing is nan or skip",
		"file: gaps.csv, rows: 2":       "rows is [from] or [from, to]",
		"file: gaps.csv, part: a, missing: skip}\n  y: {file: gaps.csv, part: b, missing: skip": "would skip other rows",
		"file: sub/v.npy, part: val":       "has no parts",
		"type: int8, shape: [], part: val": "has none",
	} {
		_, err := loadArray(t.Context(), dir, keys)
		if !errors.Is(err, tandem.ErrInvalid) || !strings.Contains(err.Error(), fmt.Sprintf("app.yaml:%d: ", 2+strings.Count(keys, "\n"))) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\ngot  %v\nwant %s", keys, err, want)
		}
	}
}

func TestReadingTextCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := loadArray(ctx, dataFolder(t), "file: s.mtx"); !errors.Is(err, context.Canceled) || errors.Is(err, tandem.ErrInvalid) {
		t.Errorf("got error %v", err)
	}
}

type endlessLine struct{}

func (endlessLine) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{'1'}, len(p))), nil
}

func TestAnEndlessLineIsRefused(t *testing.T) {
	lines := &lineReader{ctx: t.Context(), r: endlessLine{}, column: maxLineBytes - 1<<20}
	if _, err := io.Copy(io.Discard, lines); err == nil || !strings.Contains(err.Error(), "over 32 MiB") {
		t.Errorf("got error %v", err)
	}
}
