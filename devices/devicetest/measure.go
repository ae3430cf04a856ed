package devicetest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/boxcopy"
)

// Speeds is what a short benchmark finds of a device. On the CPU, it is of one core.
type Speeds struct {
	// Launch is the time to start a kernel of one item and see it end.
	Launch time.Duration
	// ToDevice and ToHost are in bytes a second, from and to Go's heap. They are 0 if the
	// device shares the host's memory.
	ToDevice, ToHost float64
	// Memory is the bytes a second that a kernel reads and writes.
	Memory float64
	// Flops counts float32 products and sums a second. Since none are fused, it can be half
	// of a card's peak at most.
	Flops float64
}

const (
	// Work grows until it takes enoughTime, or has maxBytes, which no cache holds.
	enoughTime = 20 * time.Millisecond
	maxBytes   = 256 << 20
	repeats    = 5
)

// Measure runs the benchmark, which takes about a second on any device.
func Measure(device devices.Device) (s Speeds, err error) {
	failures := record(func(t reporter) {
		r, info := rig{t, device}, device.Info()
		values := store(r, slices.Repeat([]float32{1}, int(min(maxBytes, info.MaxBufferBytes/4)/4)))
		running := func(p *devices.Program) func(int) time.Duration {
			k := r.build(p)
			return func(items int) time.Duration { return r.run(k, span(0, items), values.vector()) }
		}
		stream, limit := running(polynomialProgram(1)), len(values.values)
		s.Launch = median(41, func() time.Duration { return timed(func() { stream(1) }) })
		s.Memory, s.Flops = 8*rate(limit, stream), 2*terms*rate(limit, running(polynomialProgram(terms)))
		if info.SharesHost {
			return
		}
		copying := func(dst, src devices.Memory) float64 {
			return rate(4*limit, func(bytes int) time.Duration {
				return timed(func() { r.must(device.Copy(boxcopy.OneRun(dst, src, bytes))) })
			})
		}
		host := devices.Memory{Host: bytesOf(values.values)}
		s.ToDevice, s.ToHost = copying(values.memory, host), copying(host, values.memory)
	})
	if len(failures) > 0 {
		return Speeds{}, errors.New(strings.Join(failures, "; "))
	}
	return s, nil
}

func timed(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

// median takes fewer than n measurements of a device that is as slow as a simulator.
func median(n int, measure func() time.Duration) time.Duration {
	var times []time.Duration
	for start := time.Now(); len(times) < n && (len(times) < 3 || time.Since(start) < time.Second/2); {
		times = append(times, measure())
	}
	slices.Sort(times)
	return times[len(times)/2]
}

// rate returns how many units of some work are done in a second.
func rate(limit int, work func(units int) time.Duration) float64 {
	units := min(256, limit)
	for units < limit && min(work(units), work(units)) < enoughTime { // a driver may compile for a new size
		units = min(4*units, limit)
	}
	return float64(units) / max(median(repeats, func() time.Duration { return work(units) }), 1).Seconds()
}

// terms is enough arithmetic to hide a GPU's access to memory.
const terms = 256

// polynomialProgram does n products and n sums on each element, which stays at 1. They
// make up to sixteen chains, so that a processor need not wait for each result.
func polynomialProgram(n int) *devices.Program {
	body := fmt.Sprintf(`
	float y[%[1]d], sum = 0;
	for (int c = 0; c < %[1]d; c++) y[c] = a[a_offset + i];
	for (int round = 0; round < %[2]d; round++)
		for (int c = 0; c < %[1]d; c++) y[c] = y[c]*((c + 1) / 64.0f) + (63 - c) / 64.0f;
	for (int c = 0; c < %[1]d; c++) sum += y[c];
	a[a_offset + i] = sum / %[1]d;`, min(n, 16), max(n/16, 1))
	return program("polynomial", 1, []param{array("a", "float", 4, 1)}, body, func(args []devices.Arg, i, _, _ int) error {
		x := at[float32](&args[0], i, 0, 0)
		for range n {
			*x = float32(*x*0.75) + 0.25
		}
		return nil
	})
}
