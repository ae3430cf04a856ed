package benchmarks

import (
	"strconv"
	"testing"

	"github.com/tandemrt/tandem"
)

// BenchmarkTorus simulates 100 steps of one stencil with periodic boundaries and with walls.
func BenchmarkTorus(b *testing.B) {
	for _, c := range []struct {
		name, platform string
		n              int
		options        []tandem.Option
	}{
		{"laptop", "laptop", 8192, nil},
		{"workstation", "workstation", 8192, nil},
		{"small-devices", "workstation", 8192, []tandem.Option{tandem.DeviceMemory(400e6)}},
		{"server", "server", 16384, nil},
		{"4-ranks", "cluster", 8192, []tandem.Option{tandem.Nodes(4)}},
		{"16-ranks", "cluster", 32768, []tandem.Option{tandem.Nodes(16)}},
	} {
		b.Run(c.name, func(b *testing.B) {
			ms := func(boundary string) float64 {
				step := shapeOf(b, "testdata/torus/"+boundary+".yaml", map[string]string{"n": strconv.Itoa(c.n)})
				r, err := platform(b, c.platform).Simulate(b.Context(), step, c.options...)
				must(b, err)
				return 1e3 * r.Time.Seconds()
			}
			torus, wall := ms("torus"), ms("wall")
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(torus, "torus-ms")
			b.ReportMetric(wall, "wall-ms")
			b.ReportMetric(torus/wall, "torus/wall")
		})
	}
}
