package cluster_test

import (
	"slices"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/testkernels/scatter"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

func TestRanksScatterIntoOneArray(t *testing.T) {
	// The first is cut, with a copy on each rank. The second is too sparse for that.
	for _, size := range [][2]int{{120_000, 20_000}, {10_000, 300_000}} {
		cell, want := make([]int32, size[0]), slices.Repeat([]float32{3}, size[1])
		for i := range cell {
			cell[i] = int32(i * i % size[1])
		}
		scatter.DepositLoop(cell, want)
		scatter.DepositLoop(cell, want)
		OnRanks(t, 3, func(t *testing.T, rt *tandem.Runtime) {
			rho := array.From(slices.Repeat([]float32{3}, size[1]))
			Must(t, rt.Run(t.Context(), tandem.Repeat(2, scatter.Deposit(array.From(slices.Clone(cell)), rho))))
			got, err := rho.Read(t.Context())
			if Must(t, err); !slices.Equal(got, want) {
				t.Errorf("%d items into %d elements differ from the Go loop", size[0], size[1])
			}
		})
	}
}
