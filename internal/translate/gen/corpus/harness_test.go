package corpus

import (
	"cmp"
	"embed"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cpu"
	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/devices/opencl"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/testenv"
	"github.com/tandemrt/tandem/internal/translate"
	"github.com/tandemrt/tandem/internal/translate/interp"
	"github.com/tandemrt/tandem/kernel"
)

//go:embed control.go numbers.go records.go tables.go together.go workloads.go
var sources embed.FS

var load = sync.OnceValues(loadAgain)

func loadAgain() (*translate.Package, error) {
	entries, err := sources.ReadDir(".")
	var files []translate.File
	for _, entry := range entries {
		text, _ := sources.ReadFile(entry.Name()) // it was just listed
		files = append(files, translate.File{Name: entry.Name(), Text: string(text)})
	}
	if err != nil {
		return nil, err
	}
	return translate.Load(files...)
}

// tensor is an array argument: a slice of any number type, and its shape.
type tensor struct {
	elems reflect.Value
	shape []int
}

func shaped[T any](elems []T, shape ...int) tensor {
	if shape == nil {
		shape = []int{len(elems)}
	}
	return tensor{reflect.ValueOf(elems), shape}
}

func (a tensor) elemBytes() int { return int(a.elems.Type().Elem().Size()) }

func (a tensor) bytes() []byte {
	return unsafe.Slice((*byte)(a.elems.UnsafePointer()), a.elems.Len()*a.elemBytes())
}

func (a tensor) clone() tensor {
	return tensor{reflect.AppendSlice(reflect.MakeSlice(a.elems.Type(), 0, a.elems.Len()), a.elems), a.shape}
}

// sample is one call of a kernel.
type sample struct {
	name     string
	original any
	loop     func(*devices.Launch) error
	over     []int
	args     []any // tensors and scalars
	// tolerance is the error allowed, relative to the larger of a result and 1.
	tolerance float64
	// fuses is set if the Go compiler may fuse operations of the original.
	fuses bool
}

func (s sample) copyOfArgs() []any {
	args := slices.Clone(s.args)
	for i, arg := range args {
		if a, ok := arg.(tensor); ok {
			args[i] = a.clone()
		}
	}
	return args
}

func (s sample) box() region.Box { return region.Whole(region.Pad(s.over)) }

func (s sample) group() []int {
	return map[string][]int{"tiled": {side, side}, "dot": {32}, "census": {2, 3, 4}, "prefix": {16}, "groupFault": {8}, "groupTable": {8}}[s.name]
}

// flatArgs puts the fields of a struct in its place.
func flatArgs(args []any) (flat []any) {
	for _, arg := range args {
		if v, ok := arg.(vec[float32]); ok {
			flat = append(flat, v.x, v.y, v.z)
		} else {
			flat = append(flat, arg)
		}
	}
	return flat
}

// runOriginal calls the Go function for each work-item, and returns the arguments.
func (s sample) runOriginal() []any {
	args, fn := s.copyOfArgs(), reflect.ValueOf(s.original)
	in := make([]reflect.Value, fn.Type().NumIn()-len(args))
	for _, arg := range args {
		a, isArray := arg.(tensor)
		switch {
		case !isArray:
			in = append(in, reflect.ValueOf(arg))
		case len(a.shape) == 1:
			in = append(in, a.elems)
		default:
			in = append(in, a.as(fn.Type().In(len(in))))
		}
	}
	if size := s.group(); size != nil {
		for g := range kernel.Groups(s.over, size) {
			in[0] = reflect.ValueOf(g)
			fn.Call(in)
		}
		return args
	}
	shape := s.box().Shape()
	for n := range s.box().Size() {
		for d := range s.over {
			in[d] = reflect.ValueOf(n / region.Strides(shape)[d] % shape[d])
		}
		fn.Call(in)
	}
	return args
}

// as builds an array.Grid or an array.Cube of any type.
func (a tensor) as(t reflect.Type) reflect.Value {
	shape, last := region.Pad(a.shape), len(a.shape)-1
	fields := map[string]any{
		"elems": a.elems.Interface(), "planes": shape[0], "rows": shape[last-1], "cols": shape[last],
		"stride": shape[last], "rowStride": shape[last], "planeStride": shape[1] * shape[2],
	}
	v := reflect.New(t).Elem()
	for field, value := range v.Fields() {
		reflect.NewAt(field.Type, value.Addr().UnsafePointer()).Elem().Set(reflect.ValueOf(fields[field.Name]))
	}
	return v
}

func scalarBits(arg any) (bits uint64) {
	switch v := reflect.ValueOf(arg); {
	case v.CanInt():
		return uint64(v.Int())
	case v.CanUint():
		return v.Uint()
	default: // a bool or a float, on a little-endian host
		reflect.NewAt(v.Type(), unsafe.Pointer(&bits)).Elem().Set(v)
		return bits
	}
}

// target is a way to run programs.
type target struct {
	device  devices.Device
	via     string
	pkg     *translate.Package // nil for this package's own kernels
	variant *devices.Program   // if not nil, it is built in the stead of the usual program
}

func goLoop(t testing.TB) target { return opened(t, cpu.Open(cpu.Config{PreferLoop: true}), "go") }

func interpreter(t testing.TB) target {
	on := goLoop(t)
	pkg, err := loadAgain()
	if err != nil {
		t.Fatal(err)
	}
	pkg.Interpret(new(interp.Rounding))
	on.pkg = pkg
	return on
}

func compiler(t testing.TB, command string) target {
	device := cpu.Open(cpu.Config{Compiler: command, CacheDir: testenv.CacheDir(t)})
	on := opened(t, device, "c")
	if _, err := device.Compiler(); err != nil {
		testenv.Missing(t, "this test needs %s: %v", command, err)
	}
	return on
}

func openCL(t testing.TB, id string) target {
	device, err := opencl.Open(id, opencl.Config{CacheDir: testenv.CacheDir(t)})
	if err != nil {
		t.Fatal(err)
	}
	return opened(t, device, "opencl")
}

func opened(t testing.TB, device devices.Device, via string) target {
	t.Cleanup(func() {
		if err := device.Close(); err != nil {
			t.Error(err)
		}
	})
	return target{device: device, via: via}
}

// onEveryTarget runs a test on the Go loop, the interpreter, two compilers, two OpenCL drivers and CUDA.
func onEveryTarget(t *testing.T, test func(*testing.T, target)) {
	for name, open := range map[string]func(*testing.T) target{
		"go":     func(t *testing.T) target { return goLoop(t) },
		"interp": func(t *testing.T) target { return interpreter(t) },
		"gcc":    func(t *testing.T) target { return compiler(t, "gcc") },
		"clang":  func(t *testing.T) target { return compiler(t, "clang") },
		"opencl": func(t *testing.T) target { return openCL(t, testenv.OpenCL(t)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
	t.Run("CUDA", func(t *testing.T) {
		t.Parallel()
		if id := testenv.CUDA(t); id != "" {
			device, err := cuda.Open(id, cuda.Config{CacheDir: testenv.CacheDir(t)})
			if err != nil {
				t.Fatal(err)
			}
			test(t, opened(t, device, "cuda"))
		}
	})
	t.Run("oclgrind", func(t *testing.T) {
		t.Parallel()
		if id := testenv.Oclgrind(t); id != "" {
			test(t, openCL(t, id))
		}
	})
}

// bind binds a sample, with the given distance between adjacent elements.
func (s sample) bind(t testing.TB, pkg *translate.Package, spacing int) *translate.Call {
	t.Helper()
	own, err := load()
	if err != nil {
		t.Fatal(err)
	}
	name, types, _ := strings.Cut(s.name, " ")
	instances, err := cmp.Or(pkg, own).Kernels(name)
	if err != nil {
		t.Fatal(err)
	}
	k := instances[max(0, slices.IndexFunc(instances, func(k *translate.Kernel) bool { return k.Types == types }))]
	binding := translate.Binding{Over: s.box()}
	for i, arg := range flatArgs(s.args) {
		if a, ok := arg.(tensor); ok {
			binding.Args = append(binding.Args, translate.Arg{Shape: region.Pad(a.shape), Strided: spacing > 1, Same: i})
		} else {
			binding.Args = append(binding.Args, translate.Arg{Bits: scalarBits(arg), Same: i})
		}
	}
	return k.Bind(binding)
}

// prepare binds a sample and builds it.
func (on target) prepare(t testing.TB, s sample, spacing int) (*translate.Call, devices.Kernel) {
	t.Helper()
	call := s.bind(t, on.pkg, spacing)
	program := *cmp.Or(on.variant, call.Program())
	if program.Float64 && !on.device.Info().Float64 {
		t.Skip("the device has no float64")
	}
	if program.Loop == nil {
		program.Loop = s.loop
	}
	built, err := on.device.Build(&program)
	if err != nil {
		t.Fatal(err)
	}
	if built.Via() != on.via {
		t.Fatalf("the kernel runs via %s, not %s", built.Via(), on.via)
	}
	return call, built
}

// run runs a sample in two parts, as a split would, and returns the arguments.
// Each part gets only the elements that inference asks for, and gives back only
// those that it says may be written.
func (on target) run(t *testing.T, s sample, spacing int) ([]any, error) {
	t.Helper()
	call, built := on.prepare(t, s, spacing)
	args, whole := s.copyOfArgs(), s.box()
	cut := whole.Hi[0] * 3 / 7
	for _, part := range []region.Box{whole.With(0, 0, cut), whole.With(0, cut, whole.Hi[0])} {
		if part.Empty() {
			continue
		}
		launch := &devices.Launch{Range: devices.Box(part), Args: make([]devices.Arg, len(flatArgs(args)))}
		call.Complete(launch)
		var collect []func()
		for i, arg := range flatArgs(args) {
			if a, ok := arg.(tensor); ok {
				access := call.Access(i, part)
				if all := region.SetOf(region.Whole(region.Pad(a.shape))); call.Private(i) {
					access = translate.Access{Read: all, Write: all}
				}
				collect = append(collect, on.stage(t, a, access, spacing, &launch.Args[i]))
			} else {
				launch.Args[i].Bits = scalarBits(arg)
			}
		}
		_, err := built.Run(launch)
		for _, f := range collect {
			f()
		}
		if err != nil {
			return nil, err
		}
	}
	return args, nil
}

// stage gives the device what a part needs of an array, amid filler that must
// survive. The function that it returns fetches the results.
func (on target) stage(t *testing.T, a tensor, access translate.Access, spacing int, arg *devices.Arg) (collect func()) {
	const filler, margin = 0xa5, 8
	arg.Shape = region.Pad(a.shape)
	packed, size := region.Strides(arg.Shape), a.elemBytes()
	for d := range a.shape {
		arg.Stride[d] = packed[d] * spacing
	}
	hull := access.Read.Union(access.Write).Hull()
	if hull.Empty() {
		return func() {}
	}
	position := func(p [3]int) int { return p[0]*packed[0] + p[1]*packed[1] + p[2]*packed[2] }
	arg.Offset = margin - position(hull.Lo)*spacing
	memory := slices.Repeat([]byte{filler}, (arg.Offset+(position(hull.Hi)-position([3]int{1, 1, 1}))*spacing+1+margin)*size)
	each := func(set region.Set, visit func(staged, home []byte)) {
		for _, b := range set {
			shape := b.Shape()
			for n := range b.Size() {
				at := position(b.Lo) + position([3]int{n / (shape[1] * shape[2]), n / shape[2] % shape[1], n % shape[2]})
				visit(memory[(arg.Offset+at*spacing)*size:][:size], a.bytes()[at*size:][:size])
			}
		}
	}
	each(access.Read.Union(access.Write.Minus(access.Overwrite)), func(staged, home []byte) { copy(staged, home) })
	before, fetch := slices.Clone(memory), on.send(t, memory, arg)
	return func() {
		fetch()
		each(access.Write, func(staged, home []byte) {
			copy(home, staged)
			clear(staged)
		})
		after := memory
		memory = before
		each(access.Write, func(staged, _ []byte) { clear(staged) })
		if !slices.Equal(before, after) {
			t.Errorf("the kernel wrote outside %v", access.Write)
		}
	}
}

func (on target) send(t *testing.T, memory []byte, arg *devices.Arg) (fetch func()) {
	if on.device.Info().SharesHost {
		arg.Host = memory
		return func() {}
	}
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	n := len(memory)
	buffer, err := on.device.Alloc(n)
	must(err)
	arg.Buffer = buffer
	host := devices.Layout{Memory: devices.Memory{Host: memory}, RowPitch: n, PlanePitch: n}
	device := devices.Layout{Memory: arg.Memory, RowPitch: n, PlanePitch: n}
	must(on.device.Copy(devices.Copy{Dst: device, Src: host, RowBytes: n, Rows: 1, Planes: 1}))
	return func() {
		must(on.device.Copy(devices.Copy{Dst: host, Src: device, RowBytes: n, Rows: 1, Planes: 1}))
		must(buffer.Free())
	}
}
