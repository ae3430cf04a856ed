package cpu_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cpu"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/devices/opencl"
	"github.com/tandemrt/tandem/internal/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mentions(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%q does not mention %q", got, want)
		}
	}
}

// open returns a device for the length of a test, and the notes that it will have made.
func open(t testing.TB, config cpu.Config) (*cpu.Device, *[]string) {
	var notes []string
	config.Note = func(note string) { notes = append(notes, note) }
	d := cpu.Open(config)
	t.Cleanup(func() { must(t, d.Close()) })
	return d, &notes
}

// program returns one whose array out is of int64, and whose C has the given body.
func program(body string) *devices.Program {
	return &devices.Program{
		Name: "example", Params: []devices.Param{{Name: "out", Rank: 1, ElemBytes: 8, Written: true}},
		Source: func(devices.Dialect) string {
			return "#include <stdint.h>\nvoid tandem_kernel(const int64_t *words, int64_t *fault) {\nint64_t *out = (int64_t *)words[12];\n" + body + "\n}\n"
		},
	}
}

func withLoop(p *devices.Program) *devices.Program {
	p.Loop = func(*devices.Launch) error { return nil }
	return p
}

func launchOn(out []int64) *devices.Launch {
	host := unsafe.Slice((*byte)(unsafe.Pointer(&out[0])), 8*len(out))
	return &devices.Launch{Range: devices.Box{Hi: [3]int{1, 1, 1}}, Args: []devices.Arg{{Memory: devices.Memory{Host: host}}}}
}

func build(t testing.TB, d devices.Device, p *devices.Program, via string) devices.Kernel {
	t.Helper()
	k, err := d.Build(p)
	must(t, err)
	if k.Via() != via {
		t.Fatalf("the kernel runs via %s, want %s", k.Via(), via)
	}
	return k
}

// only holds a device to one way of running programs.
type only struct {
	*cpu.Device
	via string
}

func (o only) Build(p *devices.Program) (devices.Kernel, error) {
	stripped := *p
	if o.via != "go" {
		stripped.Loop = nil
	}
	k, err := o.Device.Build(&stripped)
	if err == nil && k.Via() != o.via {
		return nil, fmt.Errorf("%s runs via %s, want %s", p.Name, k.Via(), o.via)
	}
	return k, err
}

func TestConformance(t *testing.T) {
	cache := testenv.CacheDir(t)
	conform := func(t *testing.T, via string, config cpu.Config) {
		devicetest.Conformance(t, func(*testing.T) devices.Device { return only{cpu.Open(config), via} })
	}
	for _, compiler := range []string{"gcc", "clang"} {
		t.Run(compiler, func(t *testing.T) {
			testenv.Program(t, compiler, compiler)
			conform(t, "c", cpu.Config{Compiler: compiler, CacheDir: cache})
		})
	}
	t.Run("go", func(t *testing.T) { conform(t, "go", cpu.Config{Compiler: "none"}) })
	t.Run("opencl", func(t *testing.T) {
		testenv.OpenCLCPU(t)
		conform(t, "opencl", cpu.Config{Compiler: "none", Fallback: func() (devices.Device, error) {
			return opencl.OpenCPU(opencl.Config{CacheDir: cache})
		}})
	})
}

func TestCGetsTheInteriorAndWrapsIntegers(t *testing.T) {
	testenv.Compiler(t)
	d, _ := open(t, cpu.Config{CacheDir: testenv.CacheDir(t)})
	k := build(t, d, program("for (int i = 0; i < 12; i++) out[i] = words[i];\nout[12] = out[12] + 1 > out[12];"), "c")
	out := []int64{12: math.MaxInt64}
	l := launchOn(out)
	l.Range = devices.Box{Lo: [3]int{1, 2, 3}, Hi: [3]int{4, 5, 6}}
	l.Interior = devices.Box{Lo: [3]int{7, 8, 9}, Hi: [3]int{10, 11, 12}}
	_, err := k.Run(l)
	if want := []int64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 0}; err != nil || !slices.Equal(out, want) {
		t.Errorf("got %v, %v; want %v", out, err, want)
	}
}

func TestLaunchAllocatesNothing(t *testing.T) {
	testenv.Compiler(t)
	d, _ := open(t, cpu.Config{CacheDir: testenv.CacheDir(t)})
	k, l := build(t, d, program("out[0]++;"), "c"), launchOn([]int64{0})
	// The race detector empties pools at random, so the best round counts.
	least := math.Inf(1)
	for range 50 {
		least = min(least, testing.AllocsPerRun(1, func() { _, _ = k.Run(l) }))
	}
	if least != 0 {
		t.Errorf("a launch allocates %v times", least)
	}
}

func TestLoopIsUsedSilently(t *testing.T) {
	preferring, notes := open(t, cpu.Config{PreferLoop: true})
	build(t, preferring, withLoop(program("")), "go")
	plain, more := open(t, cpu.Config{Compiler: "none"})
	build(t, plain, withLoop(&devices.Program{}), "go")
	if len(*notes)+len(*more) > 0 {
		t.Errorf("the notes are %q and %q", *notes, *more)
	}
}

func TestWrongProgramIsNotHiddenByItsLoop(t *testing.T) {
	testenv.Compiler(t)
	d, _ := open(t, cpu.Config{})
	_, err := d.Build(withLoop(program("out[0] = mistyped;")))
	mentions(t, fmt.Sprint(err), "example", "kernel.c:4", "mistyped")

	_, err = d.Build(&devices.Program{Source: func(devices.Dialect) string { return "int other;" }})
	mentions(t, fmt.Sprint(err), "no function tandem_kernel")
}

// sharing passes a test device off as one that works in the host's memory.
type sharing struct{ *devicetest.Device }

func (sharing) Info() devices.Info { return devices.Info{SharesHost: true, Driver: "Stand-in 1.0"} }

func (s sharing) Build(p *devices.Program) (devices.Kernel, error) {
	return s.Device.Build(withLoop(&devices.Program{Name: p.Name}))
}

func TestFallbackIsOpenedOnceAndClosed(t *testing.T) {
	fallback, opened := devicetest.New(devicetest.Config{}), 0
	d, notes := open(t, cpu.Config{Compiler: "none", Fallback: func() (devices.Device, error) {
		opened++
		return sharing{fallback}, nil
	}})
	if d.Info(); opened != 0 {
		t.Error("the fallback was opened before it was needed")
	}
	build(t, d, program("out[0] = 1;"), "go")
	build(t, d, program("out[0] = 2;"), "go")
	if opened != 1 || len(*notes) != 1 {
		t.Fatalf("the fallback was opened %d times, with the notes %q", opened, *notes)
	}
	mentions(t, (*notes)[0], "Stand-in 1.0", "TANDEM_CC")
	must(t, d.Close())
	_, err := fallback.Alloc(1)
	mentions(t, fmt.Sprint(err), "closed")
}

func TestNoWayToRun(t *testing.T) {
	giving := func(d devices.Device, err error) func() (devices.Device, error) {
		return func() (devices.Device, error) { return d, err }
	}
	for want, fallback := range map[string]func() (devices.Device, error){
		"pocl-opencl-icd": nil,
		"no driver today": giving(nil, errors.New("no driver today")),
		"host's memory":   giving(devicetest.New(devicetest.Config{}), nil),
	} {
		d, _ := open(t, cpu.Config{Compiler: "none", Fallback: fallback})
		_, err := d.Build(program(""))
		if !errors.Is(err, devices.ErrUnsupported) {
			t.Errorf("got %v, want ErrUnsupported", err)
		}
		mentions(t, fmt.Sprint(err), "kernel example needs a C compiler or an OpenCL driver", "TANDEM_CC", want)
	}
}

func BenchmarkLaunch(b *testing.B) {
	testenv.Compiler(b)
	d, _ := open(b, cpu.Config{CacheDir: testenv.CacheDir(b)})
	k, l := build(b, d, program("out[0]++;"), "c"), launchOn([]int64{0})
	b.ReportAllocs()
	for b.Loop() {
		if _, err := k.Run(l); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkOpenAndWarmBuild(b *testing.B) {
	testenv.Compiler(b)
	config := cpu.Config{CacheDir: testenv.CacheDir(b)}
	for b.Loop() {
		d := cpu.Open(config)
		d.Info()
		build(b, d, program("out[0]++;"), "c")
		must(b, d.Close())
	}
}
