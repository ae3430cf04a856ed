package analyze_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/apps"
)

// A short loop stays on the CPU, and a long one repays its copies to the card.
func ExamplePlan() {
	ctx := context.Background()
	laptop, err := tandem.LoadPlatform("laptop")
	if err != nil {
		log.Fatal(err)
	}
	for _, n := range []string{"128", "8192"} {
		heat, err := apps.Load(ctx, "heat", apps.Options{Set: map[string]string{"n": n, "steps": "20"}, ShapesOnly: true})
		if err != nil {
			log.Fatal(err)
		}
		plan, err := laptop.Plan(ctx, heat.Step())
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(n, plan.Class, plan.Strategy)
	}
	// Output:
	// 128 SK-Loop only-cpu
	// 8192 SK-Loop sp-single
}
