package bound_test

import (
	"fmt"
	"log"

	"github.com/tandemrt/tandem/taskrt/bound"
)

// Twelve independent tasks each take 4 s on one of two cores, or 1 s on a GPU.
func Example() {
	g := bound.NewGraph([]bound.Device{{Name: "cpu", Workers: 2}, {Name: "gpu", Workers: 1}})
	for range 12 {
		g.Add("gemm", nil, []float64{4, 1})
	}
	b, err := g.Bounds()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("area %.1f s, critical path %v\n", b.Area.Seconds(), b.CriticalPath)
	// Output: area 8.0 s, critical path 1s
}
