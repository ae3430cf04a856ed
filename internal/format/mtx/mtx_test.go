package mtx

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const banner = "%%MatrixMarket matrix "

func dense(text string) ([]float64, error) {
	m, err := Read(strings.NewReader(text), 1<<30)
	if err != nil {
		return nil, err
	}
	elements := make([]float64, m.Rows*m.Cols)
	return elements, Dense(m, elements)
}

func csr(m *Matrix) (rowptr, col []int, val []float64, err error) {
	rowptr, col, val = make([]int, m.Rows+1), make([]int, m.Len()), make([]float64, m.Len())
	return rowptr, col, val, errors.Join(RowPointers(m, rowptr), Columns(m, col), Values(m, val))
}

var cases = map[string]string{
	banner + "coordinate real general\n% note\n\n2 3 2\n2 3 -1.5\n1 1 1e1\n":           "[10 0 0 0 0 -1.5]",
	banner + "coordinate real general\n1 2 3\n1 2 1\n 1\t1  2.5D+01 \n% so far\n1 2 2": "[25 3]",
	banner + "coordinate integer symmetric\n2 2 2\n2 1 3\n2 2 4\n":                     "[0 3 3 4]",
	banner + "coordinate real symmetric\n2 2 1\n1 2 3\n":                               "[0 3 3 0]",
	banner + "coordinate real skew-symmetric\n2 2 1\n2 1 3\n":                          "[0 -3 3 0]",
	banner + "coordinate pattern hermitian\n2 2 2\n1 1\n2 1\n":                         "[1 1 1 0]",
	banner + "coordinate real general\n0 0 0\n":                                        "[]",
	banner + "array real general\n2 3\n1\n2\n3\n4\n0\n6\n":                             "[1 3 0 2 4 6]",
	banner + "array real symmetric\n3 3\n1\n2\n3\n4\n5\n6\n":                           "[1 2 3 2 4 5 3 5 6]",
	banner + "array integer skew-symmetric\n3 3\n1\n2\n3\n":                            "[0 -1 -2 1 0 -3 2 3 0]",
	"\n%matrixmarket Matrix COORDINATE Double General\n1 1 1\n1.0 1e0 2\n":             "[2]",
	"%%MatrixMarket vector coordinate real general\n3 1\n2 5\n":                        "[0 5 0]",

	"":               "ends before",
	"2 2 1\n1 1 1\n": "line 1: a Matrix Market file starts with",

	banner + "coordinate real\n":                                                "four words",
	banner + "coordinate real symetric\n":                                       `did you mean "symmetric"?`,
	banner + "coordinate complex general\n":                                     "complex",
	banner + "array pattern general\n":                                          "must be coordinate",
	banner + "coordinate real general\n2 2\n":                                   "line 2: expected the numbers of rows, columns, entries",
	banner + "coordinate real general\n-2 2 0\n":                                "cannot have -2 rows",
	banner + "coordinate real symmetric\n2 3 0\n":                               "must be square",
	banner + "coordinate real general\n2 2 2\n1 1 1\n":                          "claims 2 entries, and has 1",
	banner + "coordinate real general\n2 2 1\n1 1 1\n2 2 1\n":                   "line 4: the file claims 1 entries, and has more",
	banner + "coordinate real general\n2 2 1e12\n":                              "need 2.4e+04 GB",
	banner + "array real general\n1e15 1e15\n":                                  "impossibly many",
	banner + "array real general\n2 2\n1 2\n3 4\n":                              "column by column",
	banner + "coordinate real general\n2 2 1\n0 1 1\n":                          "no row 0; they are numbered from 1 to 2",
	banner + "coordinate real general\n2 2 1\n1 3 1\n":                          "no column 3",
	banner + "coordinate real general\n2 2 1\n1 1 1,5\n":                        `"1,5" is not a number`,
	banner + "coordinate real general\n2 2 1\n1 1\n":                            "a position and a value",
	banner + "coordinate pattern general\n2 2 1\n1 1 5\n":                       "a position alone",
	banner + "coordinate integer general\n2 2 1\n1 1 0.5\n":                     "not an integer",
	banner + "coordinate integer general\n1 1 1\n1 1 9007199254740993\n":        "would be rounded",
	banner + "coordinate integer general\n1 1 2\n1 1 9007199254740991\n1 1 2\n": "would be rounded",
	banner + "coordinate real symmetric\n2 2 2\n2 1 3\n1 2 3\n":                 "both (1, 2) and (2, 1)",
	banner + "coordinate real skew-symmetric\n2 2 1\n1 1 3\n":                   "zeros on its diagonal",
}

func TestMatricesAndRefusals(t *testing.T) {
	for text, want := range cases {
		elements, err := dense(text)
		if got := fmt.Sprint(elements, err); !strings.Contains(got, want) || (err == nil) != (want[0] == '[') {
			t.Errorf("%q:\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestCSRIsSortedAndKeepsExplicitZeros(t *testing.T) {
	m, err := Read(strings.NewReader(banner+"coordinate real symmetric\n4 4 4\n3 3 0\n3 1 2\n1 1 7\n3 1 0.5\n"), 0)
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(csr(m)); got != "[0 2 2 4 4] [0 2 0 2] [7 2.5 2.5 0] <nil>" {
		t.Errorf("got %s", got)
	}
	if err := Values(m, make([]int8, m.Len())); err == nil || !strings.Contains(err.Error(), "entry (1, 3): 2.5 is not a whole number") {
		t.Errorf("got error %v", err)
	}
}

func TestPublicFiles(t *testing.T) {
	paths, _ := filepath.Glob("../../../../shared/data/mtx/*.mtx")
	if len(paths) == 0 {
		t.Skip("there are no sample files beside the checkout")
	}
	matrices := map[string][]float64{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err == nil {
			matrices[strings.TrimSuffix(filepath.Base(path), ".mtx")], err = dense(strings.ReplaceAll(string(text), "\r", "\n"))
		}
		if err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	for name, same := range map[string]string{
		"coordinate_pattern_symmetric_row": "coordinate_pattern_symmetric_row_general",
		"coordinate_skew_symmetric_row":    "coordinate_skew_symmetric_row_general",
		"coordinate_symmetric_row":         "coordinate_symmetric_row_general_zero",
		"eye3_array":                       "eye3",
		"windows_newlines":                 "eye3",
		"eye3_pattern":                     "eye3",
		"nist_ex1_more_freeformat":         "nist_ex1",
	} {
		if got, want := matrices[name], matrices[same]; len(got) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s is %v, and %s is %v", name, got, same, want)
		}
	}
}

// FuzzRead expects no panic, and that the two forms of a matrix agree.
func FuzzRead(f *testing.F) {
	for text := range cases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := Read(strings.NewReader(text), 0)
		if err != nil || m.Rows > 100 || m.Cols > 100 {
			return
		}
		elements := make([]float64, m.Rows*m.Cols)
		rowptr, col, val, err := csr(m)
		if err := errors.Join(err, Dense(m, elements)); err != nil || rowptr[m.Rows] != m.Len() {
			t.Fatalf("got row pointers %v for %d entries, %v", rowptr, m.Len(), err)
		}
		for row := range m.Rows {
			for p := rowptr[row]; p < rowptr[row+1]; p++ {
				if math.Float64bits(elements[row*m.Cols+col[p]]) != math.Float64bits(val[p]) || p > rowptr[row] && col[p] <= col[p-1] {
					t.Fatalf("entry %d of %v %v %v is not that of %v", p, rowptr, col, val, elements)
				}
			}
		}
	})
}
