package cuda_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/devices/internal/staging"
)

// openCard keeps the context alive while a benchmark opens the card again and again.
func openCard(b *testing.B) *cuda.Device {
	if _, err := cuda.List(); err != nil {
		b.Skip(err)
	}
	return open(b, "cuda:0", cuda.Config{})
}

// BenchmarkCopy is behind staging.Usual. Copies walk through more memory than a cache holds.
func BenchmarkCopy(b *testing.B) {
	const total = 512 << 20
	id, host := openCard(b).Info().ID, make([]byte, total)
	for i := range host {
		host[i] = byte(i)
	}
	for _, sizes := range []staging.Sizes{{}, {SlotBytes: 1 << 20, Lanes: 4}, {SlotBytes: 2 << 20, Lanes: 4}, {SlotBytes: 1 << 20, Lanes: 8}, {SlotBytes: 256 << 10, Lanes: 8}, {SlotBytes: 4 << 20, Lanes: 8}} {
		b.Run(fmt.Sprintf("%dx%dKiB", sizes.Lanes, sizes.SlotBytes>>10), func(b *testing.B) {
			d := open(b, id, cuda.Config{})
			sizes.FromBytes = min(sizes.Lanes, 1)
			d.Stage(sizes)
			onCard := upload(b, d, host)
			for _, size := range []int{8 << 10, 128 << 10, 512 << 10, 2 << 20, 8 << 20, 128 << 20} {
				for i, c := range []devices.Copy{oneRun(onCard, devices.Memory{Host: host}, size), oneRun(devices.Memory{Host: host}, onCard, size)} {
					b.Run(fmt.Sprintf("%dKiB/%s", size>>10, [...]string{"up", "down"}[i]), func(b *testing.B) {
						b.SetBytes(int64(size))
						for at := 0; b.Loop(); at = (at + size) % total {
							c.Dst.Offset, c.Src.Offset = at, at
							must(b, d.Copy(c))
						}
					})
				}
			}
		})
	}
}

// BenchmarkWait is behind spinTime. It reports what a launch takes beyond the kernel's own time.
func BenchmarkWait(b *testing.B) {
	d := openCard(b)
	const source = `__global__ void idle(long long cycles) { for (long long start = clock64(); clock64() - start < cycles;); }`
	idle, err := d.Build(&devices.Program{Name: "idle", Rank: 1, Params: make([]devices.Param, 1), Foreign: &devices.Foreign{
		Dialect: devices.CUDA, Entry: "idle", Verbatim: true, Group: [3]int{1, 1, 1}, Text: func(int) (string, error) { return source, nil },
	}})
	must(b, err)
	for _, cycles := range []int64{0, 1e5, 1e6, 1e7} {
		for _, spin := range []time.Duration{0, time.Hour} {
			b.Run(fmt.Sprintf("%dcycles/polling=%v", cycles, spin > 0), func(b *testing.B) {
				d.Spin(spin)
				l := &devices.Launch{
					Range: devices.Box{Hi: [3]int{1, 1, 1}}, Args: make([]devices.Arg, 1),
					Foreign: &devices.ForeignLaunch{Args: []devices.ForeignArg{{Value: scalar(cycles).Scalar}}},
				}
				var onCard time.Duration
				for b.Loop() {
					took, err := idle.Run(l)
					must(b, err)
					onCard += took
				}
				b.ReportMetric(float64((b.Elapsed()-onCard).Microseconds())/float64(b.N), "us-beyond")
			})
		}
	}
}
