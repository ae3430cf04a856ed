package cluster_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/testenv"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
	"github.com/tandemrt/tandem/linalg"
)

// submitCholesky submits the tasks of a factorisation. With skip set, it asks for the owners,
// and leaves out the tasks that use no tile of this rank's.
func submitCholesky(b *testing.B, rt *tandem.Runtime, a *array.Array[float64], skip bool) (tasks int) {
	n, ctx := a.Tiles()[0], b.Context()
	mine := Tabulate(n*n, func(i int) bool { return !skip || rt.Owner(a.Tile(i/n, i%n)) == rt.Rank() })
	submit := func(s tandem.Step) {
		tasks++
		rt.Submit(ctx, s)
	}
	for k := range n {
		if mine[k*n+k] {
			submit(linalg.Potrf(a.Tile(k, k)))
		}
		for r := k + 1; r < n; r++ {
			if mine[r*n+k] || mine[k*n+k] {
				submit(linalg.Trsm(a.Tile(r, k), a.Tile(k, k), linalg.Solve{Right: true, Transpose: true}))
			}
		}
		for c := k + 1; c < n; c++ {
			if mine[c*n+c] || mine[c*n+k] {
				submit(linalg.Syrk(a.Tile(c, c), a.Tile(c, k), -1, 1))
			}
			for r := c + 1; r < n; r++ {
				if mine[r*n+c] || mine[r*n+k] || mine[c*n+k] {
					submit(linalg.Gemm(a.Tile(r, c), a.Tile(r, k), a.Tile(c, k), -1, 1, false, true))
				}
			}
		}
	}
	return tasks
}

// timeSubmission starts a job in this process, of which only the last rank submits. Its tasks
// wait for the others' tiles and never run, so the time is that of submission alone.
func timeSubmission(b *testing.B, side int, skip bool) (took time.Duration, tasks int) {
	const tilesEach, tile = 16, 2
	transports := testenv.Loopbacks(b, side*side)
	all := make([]*tandem.Runtime, len(transports))
	var ranks sync.WaitGroup
	for rank, transport := range transports {
		ranks.Go(func() {
			var err error
			all[rank], err = tandem.Open(Transport(transport), tandem.Home(""), tandem.CPUs(1), tandem.Devices("none"), tandem.Throttle(tandem.Limits{}))
			if err != nil {
				b.Error(err)
			}
		})
	}
	if ranks.Wait(); b.Failed() {
		b.FailNow()
	}
	rt, n := all[len(all)-1], side*tilesEach*tile
	a := array.New[float64](n, n).Tiled(tile, tile)
	Must(b, rt.Run(b.Context(), tandem.Distribute(a, tandem.BlockCyclic(0))))
	start := time.Now()
	tasks = submitCholesky(b, rt, a, skip)
	took = time.Since(start)

	enough := errors.New("enough")
	if err := rt.Run(b.Context(), tandem.Fail(enough)); !errors.Is(err, enough) {
		b.Fatal(err)
	}
	for _, rt := range all {
		ranks.Go(func() { WantError(b, rt.Close(), "enough") })
	}
	ranks.Wait()
	return took, tasks
}

func BenchmarkSubmissionOnOneRank(b *testing.B) {
	for _, side := range []int{2, 4, 8, 12} {
		b.Run(fmt.Sprint("nodes=", side*side), func(b *testing.B) {
			var whole, skipping []time.Duration
			var tasks, kept int
			for b.Loop() {
				var all, some time.Duration
				all, tasks = timeSubmission(b, side, false)
				some, kept = timeSubmission(b, side, true)
				whole, skipping = append(whole, all), append(skipping, some)
			}
			median := func(times []time.Duration) float64 {
				return 1e3 * slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(tasks), "tasks")
			b.ReportMetric(median(whole), "all-ms")
			b.ReportMetric(float64(kept), "kept")
			b.ReportMetric(median(skipping), "skipping-ms")
		})
	}
}
