package corpus

import (
	"testing"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/region"
)

// BenchmarkPrograms times each way of running some kernels on one core. It shows
// at once when a change to the printer stops a loop from being vectorised.
func BenchmarkPrograms(b *testing.B) {
	const n = 1024
	f32 := func(lo, hi float64) tensor { return uniform[float32](lo, hi, n) }
	grid := func() tensor { return uniform[float32](0, 1, n, n) }
	for _, test := range []struct {
		name  string
		over  []int
		inner int
		args  []any
	}{
		{"saxpy", []int{n}, 1, []any{f32(0, 1), f32(0, 2), float32(1e-6)}},
		{"heat", []int{n, n}, 1, []any{grid(), grid()}},
		{"nbody", []int{n}, n, []any{f32(0, 1), f32(0, 2), f32(0, 3), f32(-1, 1), f32(-2, 2), f32(-3, 3), f32(1, 2), float32(0.01)}},
		{"blackScholes", []int{n}, 1, []any{f32(0, 1), f32(5, 30), f32(1, 100), f32(0.25, 10), float32(0.02), float32(0.3)}},
		{"library32", []int{n}, 1, []any{output[float32](6, n), f32(0, 6)}},
	} {
		for _, way := range []string{"go", "gcc", "clang"} {
			b.Run(test.name+"/"+way, func(b *testing.B) {
				s, on := sampleNamed(test.name), goLoop(b)
				if s.over, s.args = test.over, test.args; way != "go" {
					on = compiler(b, way)
				}
				on.measure(b, s, test.inner)
			})
		}
	}
}

// measure times a sample, each of whose work-items counts as inner items.
func (on target) measure(b *testing.B, s sample, inner int) {
	call, kernel := on.prepare(b, s, 1)
	launch := &devices.Launch{Range: devices.Box(s.box()), Args: make([]devices.Arg, len(s.args))}
	call.Complete(launch)
	for i, arg := range s.args {
		if a, ok := arg.(tensor); ok {
			shape := region.Pad(a.shape)
			launch.Args[i] = devices.Arg{Memory: devices.Memory{Host: a.bytes()}, Shape: shape, Stride: region.Strides(shape)}
		} else {
			launch.Args[i].Bits = scalarBits(arg)
		}
	}
	for b.Loop() {
		if _, err := kernel.Run(launch); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*s.box().Size()*inner), "ns/item")
}
