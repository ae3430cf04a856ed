package devicetest

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/region"
)

func checkInfo(r rig) {
	info := r.device.Info()
	if info.ID == "" || info.Name == "" || info.Driver == "" || !slices.Contains([]devices.Kind{devices.CPU, devices.GPU, devices.Other}, info.Kind) {
		r.Errorf("the device is not named in full: %+v", info)
	}
	if info.Units < 1 || info.GroupSize < 1 || info.MaxBufferBytes < 1 || info.MaxBufferBytes > info.MemoryBytes {
		r.Errorf("the device's sizes make no sense: %+v", info)
	}
	if r.build(markProgram(1)).Via() == "" {
		r.Error("a kernel does not say how it runs")
	}
}

// guardElements is how many elements round an array must stay as they were.
const guardElements = 300

// mark runs a markProgram twice on a memory that holds one box of an array, between
// guard values, and compares the whole memory with what the Go loop makes of it.
func mark(device devices.Device, k devices.Kernel, rank int, shape [3]int, held, items devices.Box) (err error) {
	want := make([]int64, held.Size()+2*guardElements)
	for i := range want {
		want[i] = int64(-i)
	}
	s, err := upload(device, want)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.free()) }()

	arg := devices.Arg{Offset: guardElements, Shape: shape, Stride: region.Strides(held.Shape())}
	for d, stride := range arg.Stride {
		arg.Offset -= held.Lo[d] * stride
	}
	onDevice, inGo := arg, arg
	onDevice.Memory, inGo.Host = s.memory, bytesOf(want)
	for range 2 {
		if _, err := k.Run(&devices.Launch{Range: items, Args: []devices.Arg{onDevice}}); err != nil {
			return err
		}
		if err := markProgram(rank).Loop(&devices.Launch{Range: items, Args: []devices.Arg{inGo}}); err != nil {
			return err
		}
	}
	if err := s.holds(want); err != nil {
		return fmt.Errorf("items %s: %w", region.Box(items).Format(rank), err)
	}
	return nil
}

func box(lo, hi [3]int) devices.Box { return devices.Box{Lo: lo, Hi: hi} }

func checkRanges(r rig) {
	for _, c := range []struct {
		rank          int
		shape, lo, hi [3]int
	}{
		{1, [3]int{1000, 1, 1}, [3]int{}, [3]int{1000, 1, 1}},
		{1, [3]int{1000, 1, 1}, [3]int{17}, [3]int{384, 1, 1}},
		{1, [3]int{1000, 1, 1}, [3]int{999}, [3]int{1000, 1, 1}},
		{2, [3]int{13, 90, 1}, [3]int{2, 5}, [3]int{11, 88, 1}},
		{2, [3]int{300, 3, 1}, [3]int{7}, [3]int{299, 3, 1}},
		{2, [3]int{300, 3, 1}, [3]int{0, 1}, [3]int{300, 2, 1}},
		{2, [3]int{2, 700, 1}, [3]int{1, 3}, [3]int{2, 690, 1}},
		{3, [3]int{5, 7, 40}, [3]int{1, 1, 3}, [3]int{4, 6, 38}},
		{3, [3]int{70, 3, 2}, [3]int{1}, [3]int{70, 3, 2}},
	} {
		r.must(mark(r.device, r.build(markProgram(c.rank)), c.rank, c.shape, devices.Box{Hi: c.shape}, box(c.lo, c.hi)))
	}
}

// checkPartOfAnArray gives the device only the elements that it touches, so that
// offsets are negative, and far beyond 32 bits.
func checkPartOfAnArray(r rig) {
	const far = 1 << 33
	for rank, part := range map[int]devices.Box{
		1: span(far+5, far+300),
		2: box([3]int{far, 900}, [3]int{far + 3, 970, 1}),
		3: box([3]int{500, far, 60}, [3]int{503, far + 5, 95}),
	} {
		r.must(mark(r.device, r.build(markProgram(rank)), rank, part.Hi, part, part))
	}
}

// expect runs a program on a vector, and returns what the Go loop makes of it.
func expect[T comparable](r rig, p *devices.Program, items devices.Box, values []T, scalars ...devices.Arg) (*stored[T], []T) {
	r.Helper()
	s := store(r, values)
	args := append([]devices.Arg{s.vector()}, scalars...)
	r.run(r.build(p), items, args...)
	want := slices.Clone(values)
	args[0].Memory = devices.Memory{Host: bytesOf(want)}
	r.must(p.Loop(&devices.Launch{Range: items, Args: args}))
	return s, want
}

func checkSerial(r rig) {
	s, want := expect(r, chainProgram(), box([3]int{3, 1, 2}, [3]int{9, 8, 7}), []int64{1})
	r.must(s.holds(want))
}

func checkScalars(r rig) {
	out, small := store(r, make([]int64, 4)), int8(-7)
	r.run(r.build(scalarsProgram()), span(0, 1),
		devices.Arg{Bits: uint64(small)}, devices.Arg{Bits: 1<<63 | 5}, out.vector(),
		devices.Arg{Bits: 1}, devices.Arg{Bits: uint64(math.Float32bits(-2.25))})
	r.must(out.holds([]int64{-7, math.MinInt64 + 5, 10, -9}))
}

func checkFloat32(r rig) {
	// Fused, the first of these would leave 2^-24 in place of 0.
	values := []float32{1 + 0x1p-12, 1 + 0x1p-12, -(1 + 0x1p-11)}
	if !r.device.Info().ExactFloat32 {
		s, _ := expect(r, arithmeticProgram(), span(0, 1), values)
		if r.must(s.fetch()); s.values[0] != 0 {
			r.Errorf("a product was fused with a sum, which left %g", s.values[0])
		}
		return
	}
	values = append(values, 0x1p-140, 4, 0x1p-145) // subnormal
	random := rand.New(rand.NewPCG(1, 2))
	for range 3 * 500 {
		values = append(values, 0.01+100*random.Float32())
	}
	s, want := expect(r, arithmeticProgram(), span(0, len(values)/3), values)
	r.must(s.holds(want))
}

func checkFloat64(r rig) {
	if !r.device.Info().Float64 {
		if _, err := r.device.Build(scaleProgram()); !errors.Is(err, devices.ErrUnsupported) {
			r.Errorf("Build gave %v, want ErrUnsupported", err)
		}
		return
	}
	s, want := expect(r, scaleProgram(), span(0, 3), []float64{3, 1e300, math.Pi}, devices.Arg{Bits: math.Float64bits(1.0 / 3)})
	r.must(s.holds(want))
}

func checkAliasedAndAbsentArrays(r rig) {
	k := r.build(takeProgram())
	s := store(r, []int32{1, 2, 3, 4, 5, 6, 7, 8})
	even := devices.Arg{Memory: s.memory, Shape: [3]int{4, 1, 1}, Stride: [3]int{2, 1, 1}}
	odd := even
	if odd.Offset = 1; odd.Buffer == nil {
		odd.Host, odd.Offset = odd.Host[4:], 0 // overlapping, not equal
	}
	r.run(k, span(0, 4), even, odd, devices.Arg{Bits: 4})
	r.must(s.holds([]int32{2, 2, 4, 4, 6, 6, 8, 8}))

	r.run(k, span(1, 3), odd, devices.Arg{}, devices.Arg{Bits: 0})
	r.must(s.holds([]int32{2, 2, 4, -1, 6, -1, 8, 8}))
}

// lookUp runs a lookUpProgram in which one item asks for index, and returns an
// error unless the outcome is the wanted fault, or for a zero Fault, success.
func lookUp(device devices.Device, k devices.Kernel, table *stored[int64], index int64, want devices.Fault) (err error) {
	values := make([]int64, 100)
	values[70] = index
	a, err := upload(device, values)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.free()) }()
	_, err = k.Run(&devices.Launch{Range: span(0, len(values)), Args: []devices.Arg{a.vector(), table.vector()}})
	if want == (devices.Fault{}) {
		return errors.Join(err, a.holds(slices.Repeat([]int64{25}, len(values))))
	}
	got, ok := errors.AsType[*devices.Fault](err)
	if !ok {
		return errors.Join(fmt.Errorf("index %d gave no fault", index), err)
	}
	if *got != want {
		return fmt.Errorf("index %d gave %+v, want %+v", index, *got, want)
	}
	return nil
}

func outOfRange(index int) devices.Fault {
	return devices.Fault{Cause: devices.IndexOutOfRange, Param: 1, Index: index}
}

func checkFaults(r rig) {
	k, table := r.build(lookUpProgram()), store(r, []int64{4, 0})
	r.must(lookUp(r.device, k, table, 0, devices.Fault{}))
	r.must(lookUp(r.device, k, table, -1<<40, outOfRange(-1<<40)))
	// No trace of a fault may reach a later launch.
	r.must(lookUp(r.device, k, table, 1, devices.Fault{Cause: devices.DivideByZero}))
	r.must(lookUp(r.device, k, table, 0, devices.Fault{}))
}

func checkWrongLaunch(r rig) {
	k := r.build(markProgram(1))
	if _, err := k.Run(&devices.Launch{Range: span(0, 1)}); err == nil {
		r.Error("a launch without its arguments succeeded")
	}
	if r.device.Info().SharesHost {
		return
	}
	freed, err := upload(r.device, []int64{0})
	r.must(err)
	r.must(freed.free())
	for what, memory := range map[string]devices.Memory{"a freed buffer": freed.memory, "the host's memory": {Host: make([]byte, 8)}} {
		if _, err := k.Run(&devices.Launch{Range: span(0, 1), Args: []devices.Arg{{Memory: memory}}}); err == nil {
			r.Errorf("a launch on %s succeeded", what)
		}
	}
}

func checkBuildFailure(r rig) {
	if _, err := r.device.Build(&devices.Program{Name: "formless", Source: func(devices.Dialect) string { return "" }}); !errors.Is(err, devices.ErrUnsupported) {
		r.Errorf("a program with no form gave %v, want ErrUnsupported", err)
	}
	sound, broken := chainProgram(), program("broken", 1, nil, "fault[0] = no_such_name;", nil)
	sound.Loop, broken.Loop = nil, nil
	_, err := r.device.Build(broken)
	if _, cannotCompile := r.device.Build(sound); errors.Is(cannotCompile, devices.ErrUnsupported) {
		if !errors.Is(err, devices.ErrUnsupported) {
			r.Errorf("a device that cannot compile gave %v, want ErrUnsupported", err)
		}
	} else if err == nil || errors.Is(err, devices.ErrUnsupported) || !strings.Contains(err.Error(), "no_such_name") || !strings.Contains(err.Error(), "broken") {
		r.Errorf("a wrong program gave %v, want its name and the compiler's log", err)
	}
	checkSerial(r)
}

// together runs do on n goroutines.
func together(n int, do func(g int) error) error {
	errs := make([]error, n)
	var all sync.WaitGroup
	for g := range n {
		all.Go(func() { errs[g] = do(g) })
	}
	all.Wait()
	return errors.Join(errs...)
}

// checkManyGoroutines has each goroutine use other arguments and meet another
// fault, so that launches which get mixed up show.
func checkManyGoroutines(r rig) {
	looker, table := r.build(lookUpProgram()), store(r, []int64{4, 0})
	r.must(together(64, func(g int) error {
		marker, err := r.device.Build(markProgram(1))
		if err != nil {
			return err
		}
		part := span(g, 50+2*g)
		return errors.Join(
			mark(r.device, marker, 1, part.Hi, part, part),
			lookUp(r.device, looker, table, int64(2+g), outOfRange(2+g)),
			lookUp(r.device, looker, table, 0, devices.Fault{}))
	}))
}
