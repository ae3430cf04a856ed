package mtx

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tandemrt/tandem/internal/numeric"
)

// FromCOO gives a matrix that has only its shape and type the entries at rows and cols, from 0.
func FromCOO(m Matrix, rows, cols []int, values []float64) (*Matrix, error) {
	if len(rows) != len(values) || len(cols) != len(values) {
		return nil, fmt.Errorf("the matrix has %d values for %d row and %d column indices", len(values), len(rows), len(cols))
	}
	m.entries = make([]entry, len(values))
	for p, value := range values {
		e := entry{rows[p], cols[p], value}
		if e.row < 0 || e.row >= m.Rows || e.col < 0 || e.col >= m.Cols {
			return nil, e.wrap(fmt.Errorf("it lies outside the matrix of %d by %d", m.Rows, m.Cols))
		} else if m.integer() && math.Abs(value) > numeric.MostExact {
			return nil, e.wrap(errHugeInteger)
		}
		m.entries[p] = e
	}
	return &m, m.sumDuplicates()
}

// FromCSC is FromCOO for entries of which column j has those from colptr[j] to colptr[j+1].
func FromCSC(m Matrix, rows, colptr []int, values []float64) (*Matrix, error) {
	if len(colptr)-1 != m.Cols || colptr[0] != 0 || colptr[m.Cols] != len(values) || !slices.IsSorted(colptr) {
		return nil, errors.New("the matrix is damaged: its column pointers do not rise from 0 to the number of its values")
	}
	cols := make([]int, len(values))
	for col := range m.Cols {
		for p := colptr[col]; p < colptr[col+1]; p++ {
			cols[p] = col
		}
	}
	return FromCOO(m, rows, cols, values)
}
