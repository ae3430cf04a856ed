package gpupeers

import (
	"cmp"
	_ "embed"
	"fmt"
	"math"
	"sync"
	"time"
	"unsafe"

	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/internal/loader"
)

//go:embed kernels.cu
var kernelSource string

var (
	driverAPI            loader.Table
	cuDeviceGet          = driverAPI.Declare(2, "cuDeviceGet")
	cuDeviceGetAttribute = driverAPI.Declare(3, "cuDeviceGetAttribute")
	cuModuleLoadDataEx   = driverAPI.Declare(5, "cuModuleLoadDataEx")
	cuModuleGetFunction  = driverAPI.Declare(3, "cuModuleGetFunction")
	cuModuleUnload       = driverAPI.Declare(1, "cuModuleUnload")
	cuMemHostAlloc       = driverAPI.Declare(3, "cuMemHostAlloc")
	cuMemFreeHost        = driverAPI.Declare(1, "cuMemFreeHost")
	cuMemsetD8Async      = driverAPI.Declare(4, "cuMemsetD8Async")
	cuMemcpyHtoDAsync    = driverAPI.Declare(4, "cuMemcpyHtoDAsync_v2")
	cuMemcpyDtoHAsync    = driverAPI.Declare(4, "cuMemcpyDtoHAsync_v2")
	cuLaunchKernel       = driverAPI.Declare(11, "cuLaunchKernel")
	cuStreamSynchronize  = driverAPI.Declare(1, "cuStreamSynchronize")
)

const (
	capabilityMajor, capabilityMinor = 75, 76 // of CUdevice_attribute
	blockThreads                     = 256
)

// bindDriver finds by its name the library that package cuda has loaded, wherever that was.
var bindDriver = sync.OnceValue(func() error {
	library, err := loader.Choose("TANDEM_CUDA", "libcuda.so.1", "nvcuda.dll")
	if err != nil {
		return err
	}
	return driverAPI.Bind(library)
})

// stream queues work on a card. After the first error, which it keeps, it does nothing.
type stream struct {
	session   *cuda.Session
	module    uintptr
	functions map[string]uintptr
	pinned    []uintptr
	err       error
}

// onFirstCard lends a stream of cuda:0, with the kernels loaded. Of Tandem, it uses only
// what comes before any timing: the context, allocations, and the call of NVRTC.
func onFirstCard(use func(*stream)) (err error) {
	d, err := cuda.Open("cuda:0", cuda.Config{})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, d.Close()) }()
	if err := bindDriver(); err != nil {
		return err
	}
	return d.Native(nil, func(session *cuda.Session, _ []cuda.Mem) error {
		s := &stream{session: session, functions: map[string]uintptr{}}
		if s.load(); s.err == nil {
			use(s)
		}
		// Even after an error, queued work must end before its memory goes.
		cuStreamSynchronize.Call(session.Stream)
		for _, address := range s.pinned {
			cuMemFreeHost.Call(address)
		}
		if s.module != 0 {
			cuModuleUnload.Call(s.module)
		}
		return s.err
	})
}

//go:uintptrescapes
func (s *stream) call(f *loader.Symbol, args ...uintptr) {
	if s.err != nil {
		return
	}
	if status := f.Call(args...); status != 0 {
		s.err = fmt.Errorf("%s failed with status %d", f.Names[0], status)
	}
}

func (s *stream) load() {
	var device, major, minor int32
	s.call(cuDeviceGet, uintptr(unsafe.Pointer(&device)), 0)
	s.call(cuDeviceGetAttribute, uintptr(unsafe.Pointer(&major)), capabilityMajor, uintptr(device))
	s.call(cuDeviceGetAttribute, uintptr(unsafe.Pointer(&minor)), capabilityMinor, uintptr(device))
	binary, err := cuda.Compile(cuda.Source{Text: kernelSource, Entry: "nothing", Options: []string{"--fmad=true"}}, int(10*major+minor))
	if s.err = cmp.Or(s.err, err); s.err != nil {
		return
	}
	image := unsafe.SliceData(binary.Cubin)
	if len(binary.Cubin) == 0 {
		image = loader.CString(binary.PTX)
	}
	loader.Guard(func() {
		s.call(cuModuleLoadDataEx, uintptr(unsafe.Pointer(&s.module)), uintptr(unsafe.Pointer(image)), 0, 0, 0)
	})
}

// buffer is memory on the card, with as much pinned memory on the host.
type buffer struct {
	onCard, onHost uintptr
	bytes          int
}

func (s *stream) allocate(bytes int) buffer {
	b := buffer{bytes: bytes}
	if s.call(cuMemHostAlloc, uintptr(unsafe.Pointer(&b.onHost)), uintptr(bytes), 0); s.err != nil {
		return buffer{}
	}
	s.pinned = append(s.pinned, b.onHost)
	b.onCard, s.err = s.session.Scratch(bytes)
	return b
}

func (b buffer) host() []byte { return loader.Slice[byte](b.onHost, b.bytes) }

func (s *stream) upload(b buffer) {
	s.call(cuMemcpyHtoDAsync, b.onCard, b.onHost, uintptr(b.bytes), s.session.Stream)
}

func (s *stream) download(b buffer) {
	s.call(cuMemcpyDtoHAsync, b.onHost, b.onCard, uintptr(b.bytes), s.session.Stream)
}

func (s *stream) clear(b buffer) {
	s.call(cuMemsetD8Async, b.onCard, 0, uintptr(b.bytes), s.session.Stream)
}

func (s *stream) wait() { s.call(cuStreamSynchronize, s.session.Stream) }

// seconds times what work queues, until it has ended.
func (s *stream) seconds(work func()) float64 {
	start := time.Now()
	work()
	s.wait()
	return time.Since(start).Seconds()
}

// geometry is a launch's blocks and threads, along x and y.
type geometry struct{ grid, block [2]int }

func line(n int) geometry {
	return geometry{[2]int{(n + blockThreads - 1) / blockThreads, 1}, [2]int{blockThreads, 1}}
}

func square(n int) geometry {
	const width, height = 32, blockThreads / 32
	return geometry{[2]int{(n + width - 1) / width, (n + height - 1) / height}, [2]int{width, height}}
}

// launch queues a kernel. An argument is a buffer, an int, a float32 or a float64.
func (s *stream) launch(kernel string, g geometry, args ...any) {
	if s.functions[kernel] == 0 {
		var function uintptr
		s.call(cuModuleGetFunction, uintptr(unsafe.Pointer(&function)), s.module, uintptr(unsafe.Pointer(loader.CString(kernel))))
		s.functions[kernel] = function
	}
	// The driver reads as many bytes as a parameter has, and the low ones come first.
	words, params := make([]uint64, len(args)), make([]*uint64, len(args))
	for i, arg := range args {
		switch params[i] = &words[i]; arg := arg.(type) {
		case buffer:
			words[i] = uint64(arg.onCard)
		case int:
			words[i] = uint64(arg)
		case float32:
			words[i] = uint64(math.Float32bits(arg))
		default:
			words[i] = math.Float64bits(arg.(float64))
		}
	}
	s.call(cuLaunchKernel, s.functions[kernel], uintptr(g.grid[0]), uintptr(g.grid[1]), 1, uintptr(g.block[0]), uintptr(g.block[1]), 1,
		0, s.session.Stream, uintptr(unsafe.Pointer(unsafe.SliceData(params))), 0)
}
