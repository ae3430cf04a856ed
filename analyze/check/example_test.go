package check_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/testkernels"
)

func Example() {
	rt, err := tandem.Open(tandem.Devices("none"), tandem.Home(""))
	if err != nil {
		log.Fatal(err)
	}
	report, err := rt.Check(context.Background(), testkernels.Heat(array.New[float32](64, 64), array.New[float32](64, 64)))
	fmt.Println(report.Kernels[0].Name, len(report.Problems), err, rt.Close())
	// Output: heat 0 <nil> <nil>
}
