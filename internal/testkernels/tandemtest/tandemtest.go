// Package tandemtest has the helpers of the tests that use the public API: runtimes with test
// devices, small codelets, platforms, ranks in one process, and random programs.
package tandemtest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/devices/opencl"
	"github.com/tandemrt/tandem/internal/testenv"
)

// Open returns a runtime that runs Go loops, keeps nothing, and must close cleanly.
func Open(t testing.TB, options ...tandem.Option) *tandem.Runtime {
	t.Helper()
	rt, err := tandem.Open(append([]tandem.Option{tandem.Home(""), tandem.CPUs(2), tandem.Devices("none"), tandem.Compiler("none")}, options...)...)
	Must(t, err)
	t.Cleanup(func() {
		if err := rt.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
	})
	return rt
}

// FakeGPU returns a test device that must have no buffer left when the test ends.
func FakeGPU(t testing.TB, config devicetest.Config) *devicetest.Device {
	d := devicetest.New(config)
	t.Cleanup(func() {
		if n := d.Stats().LiveBuffers; n != 0 {
			t.Errorf("%d buffers were never freed", n)
		}
	})
	return d
}

// FakeGPUs returns the option that uses n test devices.
func FakeGPUs(t testing.TB, n int) tandem.Option {
	all := make([]devices.Device, n)
	for i := range all {
		all[i] = FakeGPU(t, devicetest.Config{ID: fmt.Sprint("test:", i)})
	}
	return tandem.Use(all...)
}

// Compiled makes the CPU run C.
func Compiled(t *testing.T) []tandem.Option {
	testenv.Compiler(t)
	return []tandem.Option{tandem.Compiler(""), tandem.Home(testenv.CacheDir(t))}
}

// Machines are runtimes with one accelerator, one for each way in which a kernel runs.
var Machines = []struct {
	Name string
	Open func(*testing.T) *tandem.Runtime
}{
	{"go+test", func(t *testing.T) *tandem.Runtime { return Open(t, FakeGPUs(t, 1)) }},
	{"c+opencl", func(t *testing.T) *tandem.Runtime {
		return Open(t, append(Compiled(t), tandem.Devices(testenv.OpenCL(t)))...)
	}},
	{"go+opencl-in-place", func(t *testing.T) *tandem.Runtime {
		d, err := opencl.Open(testenv.OpenCLCPU(t), opencl.Config{CacheDir: testenv.CacheDir(t), ShareHost: true})
		Must(t, err)
		return Open(t, tandem.Use(d))
	}},
}

// OnEachMachine runs a subtest on each of Machines.
func OnEachMachine(t *testing.T, test func(*testing.T, *tandem.Runtime)) {
	for _, m := range Machines {
		t.Run(m.Name, func(t *testing.T) { test(t, m.Open(t)) })
	}
}

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantError checks that the message of err contains all the parts.
func WantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

// Read returns an array's elements.
func Read[T any](t testing.TB, a *array.Array[T]) []T {
	t.Helper()
	elems, err := a.Read(t.Context())
	Must(t, err)
	return elems
}

// WantElements checks an array's elements.
func WantElements[T comparable](t testing.TB, a *array.Array[T], want []T) {
	t.Helper()
	if got := Read(t, a); !slices.Equal(got, want) {
		at := 0
		for at < min(len(got), len(want)) && got[at] == want[at] {
			at++
		}
		t.Fatalf("from element %d: got %v, want %v", at, got[at:min(len(got), at+8)], want[at:min(len(want), at+8)])
	}
}

// Tabulate returns f(0) to f(n-1).
func Tabulate[T any](n int, f func(i int) T) []T {
	elems := make([]T, n)
	for i := range elems {
		elems[i] = f(i)
	}
	return elems
}

// UpTo returns 0 to n-1.
func UpTo(n int) []int32 { return Tabulate(n, func(i int) int32 { return int32(i) }) }

// Measure measures a step that must succeed.
func Measure(t testing.TB, rt *tandem.Runtime, s tandem.Step) *tandem.Result {
	t.Helper()
	r, err := rt.Measure(t.Context(), s)
	Must(t, err)
	return r
}

// HasNote reports whether some note contains part.
func HasNote(notes []string, part string) bool {
	return slices.ContainsFunc(notes, func(note string) bool { return strings.Contains(note, part) })
}

// Cases returns how many of n to try: a fifth with -short, which suits the race detector.
func Cases(n int) int {
	if testing.Short() {
		return (n + 4) / 5
	}
	return n
}

// SkipIfShort skips a long test under -short.
func SkipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("this test is long, and not about concurrency")
	}
}
