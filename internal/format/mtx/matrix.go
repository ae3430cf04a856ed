// Package mtx reads Matrix Market files, and gives their matrices, or ones in COO or CSC, dense or as CSR.
// The caller decodes the text, and ends its lines with \n.
package mtx

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/numeric"
)

// Matrix is a matrix with its symmetry spelled out and its duplicates added up.
type Matrix struct {
	Rows, Cols int
	Type       string  // of the values, as Go names it
	entries    []entry // by row, then by column
}

type entry struct {
	row, col int // from 0
	value    float64
}

func byPosition(a, b entry) int {
	if a.row != b.row {
		return cmp.Compare(a.row, b.row)
	}
	return cmp.Compare(a.col, b.col)
}

func (m *Matrix) integer() bool { return strings.Contains(m.Type, "int") }

// Len returns the number of stored entries.
func (m *Matrix) Len() int { return len(m.entries) }

// Dense fills the Rows × Cols elements of dst. Like the functions below, it
// converts by the rules of numeric.Convert.
func Dense[T numeric.Number](m *Matrix, dst []T) (err error) {
	clear(dst)
	for _, e := range m.entries {
		if dst[e.row*m.Cols+e.col], err = numeric.Convert[T](e.value); err != nil {
			return e.wrap(err)
		}
	}
	return nil
}

// RowPointers fills the Rows + 1 elements of dst with where each row's entries start.
func RowPointers[T numeric.Number](m *Matrix, dst []T) (err error) {
	start := 0
	for row := range dst {
		for start < len(m.entries) && m.entries[start].row < row {
			start++
		}
		if dst[row], err = numeric.Convert[T](start); err != nil {
			return err
		}
	}
	return nil
}

// Columns fills the Len elements of dst with each entry's column, from 0.
func Columns[T numeric.Number](m *Matrix, dst []T) error {
	return eachEntry(m, dst, func(e entry) (T, error) { return numeric.Convert[T](e.col) })
}

// Values fills the Len elements of dst with each entry's value.
func Values[T numeric.Number](m *Matrix, dst []T) error {
	return eachEntry(m, dst, func(e entry) (T, error) { return numeric.Convert[T](e.value) })
}

func eachEntry[T numeric.Number](m *Matrix, dst []T, convert func(entry) (T, error)) (err error) {
	for p, e := range m.entries {
		if dst[p], err = convert(e); err != nil {
			return e.wrap(err)
		}
	}
	return nil
}

func (e entry) wrap(err error) error { return fmt.Errorf("entry (%d, %d): %w", e.row+1, e.col+1, err) }

// sumDuplicates also puts the entries in order.
func (m *Matrix) sumDuplicates() error {
	slices.SortFunc(m.entries, byPosition)
	kept := m.entries[:0]
	for _, e := range m.entries {
		if len(kept) == 0 || byPosition(kept[len(kept)-1], e) != 0 {
			kept = append(kept, e)
			continue
		}
		sum := &kept[len(kept)-1].value
		if *sum += e.value; m.integer() && math.Abs(*sum) > numeric.MostExact {
			return e.wrap(errHugeInteger)
		}
	}
	m.entries = kept
	return nil
}

// mirror adds the other triangle, times sign. The format stores the lower one,
// but some writers store the upper, which is accepted too.
func (m *Matrix) mirror(sign float64) error {
	stored := m.entries
	for _, e := range stored {
		image := entry{e.col, e.row, sign * e.value}
		if e.row < e.col {
			if _, both := slices.BinarySearchFunc(stored, image, byPosition); both {
				return fmt.Errorf("the file has both (%d, %d) and (%[2]d, %[1]d), but says that one stands for the other; write general in its first line", e.row+1, e.col+1)
			}
		}
		if e.row != e.col {
			m.entries = append(m.entries, image)
		}
	}
	slices.SortFunc(m.entries, byPosition)
	return nil
}
