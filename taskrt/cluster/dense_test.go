package cluster_test

import (
	"context"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
	"github.com/tandemrt/tandem/linalg"
)

func TestLUIsCheckedAcrossRanks(t *testing.T) {
	factor := func(ctx context.Context, rt *tandem.Runtime, pivot float64) (*array.Array[float64], error) {
		a := array.From([]float64{pivot, 0, 2, 0, 1, 0, 2, 0, 3}, 3, 3).Tiled(1, 1)
		return a, rt.Run(ctx, tandem.Seq(tandem.Distribute(a, tandem.BlockCyclic(1)), linalg.LU(a)))
	}
	OnRanks(t, 3, func(t *testing.T, rt *tandem.Runtime) {
		a, err := factor(t.Context(), rt, 4)
		Must(t, err)
		WantElements(t, a, []float64{4, 0, 2, 0, 1, 0, 0.5, 0, 2})
	})
	wantJobToFail(t, func(ctx context.Context, rt *tandem.Runtime, _ *Ints) { _, _ = factor(ctx, rt, 1e-20) }, false, "without pivoting")
}

func TestLUIsCheckedUnderALimitAndInASimulation(t *testing.T) {
	const n = 96
	a := array.From(Tabulate(n*n, func(i int) float64 { return 1 + n*float64(1-min(1, i%(n+1))) }), n, n).Tiled(16, 16)
	p, err := tandem.LoadPlatform("workstation")
	Must(t, err)
	_, err = p.Simulate(t.Context(), linalg.LU(a))
	Must(t, err)
	Must(t, Open(t, tandem.HostMemory(32<<10), tandem.Spill(t.TempDir())).Run(t.Context(), tandem.Repeat(2, linalg.LU(a))))
}
