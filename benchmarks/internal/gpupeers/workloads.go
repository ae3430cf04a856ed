package gpupeers

import (
	"context"
	"fmt"
	"math"
	"path/filepath"

	"github.com/tandemrt/tandem/internal/appfile"
)

// Workload is a bundled app that has peers.
type Workload struct {
	App string
	// These replace its params: Large keeps a card busy, and Small suits the stand-in for CUDA.
	Large, Small map[string]string
	// tolerance allows for fused arithmetic, and for sums in another order.
	tolerance float64
}

// Workloads are bound by memory, launches, waits, arithmetic, the link, and a library.
var Workloads = []Workload{
	{"stream", map[string]string{"n": "32_000_000"}, map[string]string{"n": "300", "steps": "2"}, 1e-5},
	{"heat", map[string]string{"n": "4096", "steps": "200"}, map[string]string{"n": "35", "steps": "9"}, 2e-6},
	{"cg", map[string]string{"n": "2048"}, map[string]string{"n": "9", "shift": "40"}, 1e-6},
	{"nbody", map[string]string{"n": "32768", "steps": "4"}, map[string]string{"n": "260", "steps": "1"}, 2e-5},
	{"blackscholes", map[string]string{"n": "40_000_000"}, map[string]string{"n": "300"}, 2e-4},
	{"cholesky", map[string]string{"n": "8192", "tile": "1024"}, map[string]string{"n": "40", "tile": "16"}, 1e-10},
}

// Load reads the app from the source in root, since package apps does not show an app's inputs.
func (w Workload) Load(ctx context.Context, root string, params map[string]string) (*appfile.App, error) {
	path := filepath.Join(root, "apps", w.App, "app.yaml")
	text, err := appfile.Read(path)
	if err != nil {
		return nil, err
	}
	return appfile.Load(ctx, path, text, appfile.Options{Set: params})
}

// Check returns an error unless a peer computed what a run left in the app's outputs.
func (w Workload) Check(ctx context.Context, peer Result, app *appfile.App) error {
	for _, output := range app.Outputs() {
		want, err := copyOf(ctx, output.Array())
		if got := peer.Outputs[output.Name]; err == nil && want.Type == "float32" {
			err = compare(cast[float32](got), cast[float32](want.Bytes), w.tolerance)
		} else if err == nil {
			err = compare(cast[float64](got), cast[float64](want.Bytes), w.tolerance)
		}
		if err != nil {
			return fmt.Errorf("%s of %s: %w", output.Name, w.App, err)
		}
	}
	return nil
}

func compare[T float32 | float64](got, want []T, tolerance float64) error {
	if len(got) != len(want) {
		return fmt.Errorf("the peer has %d elements, and Tandem %d", len(got), len(want))
	}
	for i, w := range want {
		if !(math.Abs(float64(got[i]-w)) <= tolerance*max(1, math.Abs(float64(w)))) {
			return fmt.Errorf("element %d is %v for the peer, and %v for Tandem", i, got[i], w)
		}
	}
	return nil
}
