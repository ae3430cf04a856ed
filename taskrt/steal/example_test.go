package steal_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
)

type countArgs struct {
	Leaves tandem.InOut[int]
	Depth  int
}

// A program reaches this package through Codelet.Stealable. Under mpirun, idle ranks take
// branches of this tree, and the result is that of one process.
func Example() {
	sum := tandem.NewOperator("sum", 0, func(a, b int) int { return a + b })
	var count *tandem.Codelet[countArgs]
	count = tandem.NewCodelet("countLeaves", func(ctx context.Context, a countArgs) error {
		if a.Depth == 0 {
			a.Leaves.Elements()[0]++
			return nil
		}
		child := count.Call(countArgs{tandem.Reduce(a.Leaves.Array(), sum), a.Depth - 1})
		return tandem.RuntimeOf(ctx).Run(ctx, tandem.Seq(child, child))
	})

	rt, err := tandem.Open(tandem.Devices("none"), tandem.Home(""))
	if err != nil {
		log.Fatal(err)
	}
	ctx, leaves := context.Background(), array.New[int](1)
	if err := rt.Run(ctx, tandem.Seq(count.Stealable(), count.Call(countArgs{tandem.Write(leaves), 5}))); err != nil {
		log.Fatal(err)
	}
	fmt.Println(leaves.Read(ctx))
	if err := rt.Close(); err != nil {
		log.Fatal(err)
	}
	// Output: [32] <nil>
}
