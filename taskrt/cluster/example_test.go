package cluster_test

import (
	"fmt"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// Two ranks each write half of an array. Rank 0 then reads its half and one element more.
func Example() {
	x := array.New[float64](100)
	on := func(rank int, mode data.Mode, from, to int) cluster.Share {
		return cluster.Share{Rank: rank, Uses: []data.Use{{View: data.ViewOf(x.Slice(array.Span(from, to))), Mode: mode}}}
	}
	ledger := cluster.NewLedger(2, cluster.All)
	ledger.Plan(on(0, data.Overwrite, 0, 50), on(1, data.Overwrite, 50, 100))
	for _, m := range ledger.Plan(on(0, data.Read, 0, 51)).Before {
		fmt.Printf("rank %d sends %d bytes to rank %d\n", m.From, m.Bytes(), m.To)
	}
	// Output: rank 1 sends 8 bytes to rank 0
}
