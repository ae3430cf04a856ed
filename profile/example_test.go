package profile_test

import (
	"fmt"

	"github.com/tandemrt/tandem/profile"
)

// The launches of this device take 20 µs, and 2 ns for each item.
func ExampleSampler() {
	speed, err := profile.Sampler{Min: 1000, Max: 1 << 24, Run: func(items int) (profile.Sample, error) {
		return profile.Sample{Work: float64(items), Seconds: 20e-6 + 2e-9*float64(items)}, nil
	}}.Measure()
	fmt.Printf("%.0f µs and %.0f ns, %v\n", 1e6*speed.Fixed, 1e9*speed.PerWork, err)
	// Output: 20 µs and 2 ns, <nil>
}
