package taskrt_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

func TestAMemoryErrorNamesTheDeviceAndTheTask(t *testing.T) {
	rt := Open(t, FakeGPUs(t, 1), tandem.DeviceMemory(1000))
	add := func() tandem.Step {
		return Add.Call(AddArgs{Sum: tandem.Write(array.New[int32](500)), X: tandem.Read(array.New[int32](500))})
	}
	WantError(t, rt.Run(t.Context(), add().On(gpu)), "add on test:0", "4000 bytes", "holds 1000")
	WantError(t, rt.Run(t.Context(), tandem.Prefetch(gpu, array.New[int32](500).Named("u"))), "array u to test:0", "2000 bytes")
}

// BenchmarkScatteredAccesses times host accesses to random elements of an array that is on a
// device, with the next step there and a final Read. The time per access should not grow with their number.
func BenchmarkScatteredAccesses(b *testing.B) {
	for _, shape := range [][2]int{{1 << 22, 1}, {1 << 11, 1 << 11}} {
		for _, access := range []string{"Set", "At", "Write"} {
			for _, n := range []int{4000, 16000, 64000} {
				b.Run(fmt.Sprint(shape[0], "x", shape[1], "/", access, "/", n), func(b *testing.B) {
					ctx, rt, random := b.Context(), Open(b, FakeGPUs(b, 1)), rand.New(rand.NewPCG(1, 0))
					a := array.New[int32](shape[0], shape[1])
					Must(b, rt.Run(ctx, tandem.Fill(a, 1).On(gpu)))
					for b.Loop() {
						for range n {
							switch i, j := random.IntN(shape[0]-2), random.IntN(shape[1]); access {
							case "Set":
								Must(b, a.Set(ctx, 2, i, j))
							case "At":
								_, err := a.At(ctx, i, j)
								Must(b, err)
							default:
								Must(b, a.Slice(array.Span(i, i+2), array.Index(j)).Write(ctx, []int32{2, 3}))
							}
						}
						if access == "Set" {
							Must(b, rt.Run(ctx, k.Raise(a, 1).Strategy(tandem.OnlyGPU)))
						}
						Read(b, a)
					}
					b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/access")
				})
			}
		}
	}
}
