package opencl_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/opencl"
	"github.com/tandemrt/tandem/internal/testenv"
)

func mentions(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%q does not mention %q", got, want)
		}
	}
}

// increment adds one to each element of a vector of int32.
var increment = &devices.Program{
	Name: "increment", Rank: 1, MayFault: true,
	Params: []devices.Param{{Name: "a", Rank: 1, ElemBytes: 4, Written: true}},
	Source: func(devices.Dialect) string {
		return `__kernel void tandem_kernel(__global long *fault, long lo0, long lo1, long lo2, long hi0, long hi1, long hi2,
	__global int *a, long offset, long length, long stride) {
	long i = lo0 + get_global_id(0);
	if (i < hi0) a[offset + i]++;
}`
	},
}

func over(n int, memory devices.Memory) *devices.Launch {
	return &devices.Launch{Range: devices.Box{Hi: [3]int{n, 1, 1}}, Args: []devices.Arg{{Memory: memory}}}
}

func hostOf(values []int32) devices.Memory {
	return devices.Memory{Host: unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), 4*len(values))}
}

func oneRun(dst, src devices.Memory, bytes int) devices.Copy {
	return devices.Copy{
		Dst:      devices.Layout{Memory: dst, RowPitch: bytes, PlanePitch: bytes},
		Src:      devices.Layout{Memory: src, RowPitch: bytes, PlanePitch: bytes},
		RowBytes: bytes, Rows: 1, Planes: 1,
	}
}

// exercise increments n numbers on a device so many times, and checks them.
func exercise(d devices.Device, n, times int) (err error) {
	k, err := d.Build(increment)
	if err != nil {
		return err
	}
	values := slices.Repeat([]int32{7}, n)
	host := hostOf(values)
	memory := host
	if !d.Info().SharesHost {
		memory = devices.Memory{}
		if memory.Buffer, err = d.Alloc(4 * n); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, memory.Buffer.Free()) }()
		err = d.Copy(oneRun(memory, host, 4*n))
	}
	for i := 0; i < times && err == nil; i++ {
		_, err = k.Run(over(n, memory))
	}
	if err == nil && memory.Buffer != nil {
		err = d.Copy(oneRun(host, memory, 4*n))
	}
	if i := slices.IndexFunc(values, func(v int32) bool { return v != int32(7+times) }); err == nil && i >= 0 {
		return fmt.Errorf("element %d is %d after %d launches", i, values[i], times)
	}
	return err
}

func together(n int, do func(g int) error) error {
	errs := make([]error, n)
	var all sync.WaitGroup
	for g := range n {
		all.Go(func() { errs[g] = do(g) })
	}
	all.Wait()
	return errors.Join(errs...)
}

func TestUnknownIDNamesTheNearest(t *testing.T) {
	testenv.OpenCL(t)
	_, err := opencl.Open("opencl0", opencl.Config{})
	mentions(t, fmt.Sprint(err), `did you mean "opencl:0"`)
}

func TestOpenAndCloseAtOnce(t *testing.T) {
	// In a new process, the goroutines also race to load the driver, and glibc
	// spoils freed memory, so that a late use of it shows.
	if !testenv.Subprocess(t, "MALLOC_PERTURB_=165") {
		return
	}
	_ = together(2, func(int) error { _, err := opencl.List(opencl.Config{}); return err }) // the next line tells
	id, cache := testenv.OpenCL(t), testenv.CacheDir(t)
	rounds := 100
	if open(t, id, opencl.Config{}).Info().Kind == devices.GPU {
		rounds = 5 // a card takes long to make a context
	}
	must(t, together(2, func(int) error {
		for round := range rounds {
			d, err := opencl.Open(id, opencl.Config{CacheDir: cache, CPUCores: min(round%4, 1)})
			if err == nil {
				err = errors.Join(exercise(d, 100, 2), d.Close())
			}
			if err != nil {
				return err
			}
		}
		return nil
	}))
}

func TestClosedDeviceRefusesWork(t *testing.T) {
	d := open(t, testenv.OpenCL(t), opencl.Config{})
	k, err := d.Build(increment)
	must(t, err)
	b, err := d.Alloc(4)
	must(t, errors.Join(err, d.Close()))
	_, runErr := k.Run(over(1, devices.Memory{Buffer: b}))
	_, allocErr := d.Alloc(4)
	_, buildErr := d.Build(increment)
	for _, err := range []error{runErr, allocErr, buildErr, d.Copy(oneRun(devices.Memory{Buffer: b}, hostOf([]int32{1}), 4))} {
		mentions(t, fmt.Sprint(err), "closed")
	}
	must(t, b.Free())
}

func TestCPUIsConfinedAndHasItsOwnBuffers(t *testing.T) {
	note := func(note string) { t.Error(note) }
	d := open(t, testenv.OpenCLCPU(t), opencl.Config{CPUCores: 1, Note: note})
	if info := d.Info(); info.Units != 1 || info.SharesHost {
		t.Errorf("the device is %+v", info)
	}
	must(t, exercise(d, 1000, 1))
}

func TestKernelTimeComesFromTheDevice(t *testing.T) {
	d := open(t, testenv.OpenCL(t), opencl.Config{})
	k, err := d.Build(increment)
	must(t, err)
	const n = 1 << 20
	var memory devices.Memory
	if d.Info().SharesHost {
		memory = hostOf(make([]int32, n))
	} else {
		memory.Buffer, err = d.Alloc(4 * n)
		must(t, err)
	}
	if took, err := k.Run(over(n, memory)); took <= 0 || err != nil {
		t.Errorf("got %v, %v", took, err)
	}
}

// A range with more groups than one launch may have in a slow dimension.
func TestTallRange(t *testing.T) {
	const rows = 20_000_000
	d := open(t, testenv.OpenCL(t), opencl.Config{})
	k, err := d.Build(&devices.Program{Name: "last", Rank: 2, MayFault: true, Source: func(devices.Dialect) string {
		return fmt.Sprintf(`__kernel void tandem_kernel(__global long *fault, long lo0, long lo1, long lo2, long hi0, long hi1, long hi2) {
	long i = lo0 + get_global_id(1), j = lo1 + get_global_id(0);
	if (i < hi0 && j < hi1 && i == %d) { fault[0] = 1; fault[3] += i; }
}`, rows-1)
	}})
	must(t, err)
	_, err = k.Run(&devices.Launch{Range: devices.Box{Hi: [3]int{rows, 1, 1}}})
	if fault, ok := errors.AsType[*devices.Fault](err); !ok || fault.Index != rows-1 {
		t.Errorf("got %v, want the last row to have run once", err)
	}
}

func TestBufferBeyond32Bits(t *testing.T) {
	const n = math.MaxInt32/2 + 100
	d := open(t, testenv.OpenCL(t), opencl.Config{})
	if info := d.Info(); info.SharesHost || info.MaxBufferBytes < 4*n {
		t.Skipf("%s has no buffers that large", info.Name)
	}
	// Only the last page is touched, so a driver for the CPU commits no more.
	b, err := d.Alloc(4 * n)
	if errors.Is(err, devices.ErrOutOfMemory) {
		t.Skip(err)
	}
	must(t, err)
	k, err := d.Build(increment)
	must(t, err)
	values, memory := []int32{1, 2}, devices.Memory{Buffer: b}
	in, out, l := oneRun(memory, hostOf(values), 8), oneRun(hostOf(values), memory, 8), over(n, memory)
	in.Dst.Offset, out.Src.Offset, l.Range.Lo[0] = 4*(n-2), 4*(n-2), n-1
	must(t, d.Copy(in))
	_, err = k.Run(l)
	if must(t, errors.Join(err, d.Copy(out))); !slices.Equal(values, []int32{1, 3}) {
		t.Errorf("got %v", values)
	}
}

func TestDescriptionMustMatchTheSource(t *testing.T) {
	wrong := *increment
	wrong.Params = nil
	_, err := open(t, testenv.OpenCL(t), opencl.Config{}).Build(&wrong)
	mentions(t, fmt.Sprint(err), "has 11 parameters", "gives it 7")
}

func TestDamagedBinaryIsBuiltAgain(t *testing.T) {
	id, notes := testenv.OpenCL(t), 0
	config := opencl.Config{CacheDir: filepath.Join(t.TempDir(), "kernels"), Note: func(string) { notes++ }}
	must(t, exercise(open(t, id, config), 10, 1))
	binaries, err := filepath.Glob(filepath.Join(config.CacheDir, "*.clbin"))
	must(t, err)
	for _, binary := range binaries {
		must(t, os.Truncate(binary, 100))
	}
	for range 2 {
		must(t, exercise(open(t, id, config), 10, 1))
	}
	if notes == 0 || notes != len(binaries) {
		t.Errorf("%d damaged binaries gave %d notes", len(binaries), notes)
	}
}

// In place, a device must leave alone what the host writes in the same pages meanwhile.
func TestSharingBesideAWorker(t *testing.T) {
	const n, rounds = 1001, 200
	k, err := openSharing(t, testenv.OpenCLCPU(t)).Build(increment)
	must(t, err)
	values := make([]int32, 3*n)
	must(t, together(3, func(g int) (err error) {
		part := values[g*n : (g+1)*n]
		for round := 0; round < rounds && err == nil; round++ {
			if g != 1 {
				_, err = k.Run(over(n, hostOf(part)))
				continue
			}
			for i := range part {
				part[i]++
			}
		}
		return err
	}))
	if least, most := slices.Min(values), slices.Max(values); least != rounds || most != rounds {
		t.Errorf("the counts run from %d to %d, want %d", least, most, rounds)
	}
}

func BenchmarkLaunch(b *testing.B) {
	d := open(b, testenv.OpenCL(b), opencl.Config{CPUCores: 1})
	must(b, exercise(d, 1, 1))
	b.ResetTimer()
	must(b, exercise(d, 1, b.N))
}

func BenchmarkCopy(b *testing.B) { testenv.OnCard(b, "opencl", benchmarkCopies) }

func benchmarkCopies(b *testing.B, id string) {
	for _, size := range []int{256 << 10, 1 << 20, 8 << 20, 256 << 20} {
		for _, path := range []string{"direct", "staged"} {
			d := open(b, id, opencl.Config{})
			d.Stage(path == "staged")
			buffer, err := d.Alloc(size)
			must(b, err)
			host, device := hostOf(slices.Repeat([]int32{1}, size/4)), devices.Memory{Buffer: buffer}
			for i, c := range []devices.Copy{oneRun(device, host, size), oneRun(host, device, size)} {
				b.Run(fmt.Sprintf("%dKiB/%s/%s", size>>10, path, [...]string{"up", "down"}[i]), func(b *testing.B) {
					b.SetBytes(int64(size))
					must(b, d.Copy(c))
					for b.Loop() {
						must(b, d.Copy(c))
					}
				})
			}
			must(b, d.Close())
		}
	}
}

func BenchmarkGPUs(b *testing.B) {
	for b.Loop() {
		_, _ = opencl.GPUs(opencl.Config{}) // a machine without a driver is timed too
	}
}
