package cuda

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/tandemrt/tandem/internal/loader"
)

var (
	nvrtcAPI                  loader.Table
	nvrtcVersion              = nvrtcAPI.Declare(2, "nvrtcVersion")
	nvrtcGetNumSupportedArchs = nvrtcAPI.Declare(1, "nvrtcGetNumSupportedArchs")
	nvrtcGetSupportedArchs    = nvrtcAPI.Declare(1, "nvrtcGetSupportedArchs")
	nvrtcCreateProgram        = nvrtcAPI.Declare(6, "nvrtcCreateProgram")
	nvrtcAddNameExpression    = nvrtcAPI.Declare(2, "nvrtcAddNameExpression")
	nvrtcCompileProgram       = nvrtcAPI.Declare(3, "nvrtcCompileProgram")
	nvrtcGetLoweredName       = nvrtcAPI.Declare(3, "nvrtcGetLoweredName")
	nvrtcGetProgramLogSize    = nvrtcAPI.Declare(2, "nvrtcGetProgramLogSize")
	nvrtcGetProgramLog        = nvrtcAPI.Declare(2, "nvrtcGetProgramLog")
	nvrtcGetPTXSize           = nvrtcAPI.Declare(2, "nvrtcGetPTXSize")
	nvrtcGetPTX               = nvrtcAPI.Declare(2, "nvrtcGetPTX")
	nvrtcGetCUBINSize         = nvrtcAPI.Declare(2, "nvrtcGetCUBINSize")
	nvrtcGetCUBIN             = nvrtcAPI.Declare(2, "nvrtcGetCUBIN")
	nvrtcDestroyProgram       = nvrtcAPI.Declare(1, "nvrtcDestroyProgram")
)

// compiler is NVRTC, loaded.
type compiler struct {
	version      version
	capabilities []int32 // ascending
}

// Compiler loads NVRTC and describes it. The error says how to get it.
func Compiler() (string, error) {
	c, err := loadCompiler()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("NVRTC %v", c.version), nil
}

// minCapability is that of the oldest card that a major version of CUDA's libraries supports.
var minCapability = map[int]int{13: 75, 12: 50, 11: 35}

// ToolkitMajors returns the major versions of CUDA's libraries, best first: those
// that suit the driver and all cards, from the newest, and then those that do not.
func ToolkitMajors() []int {
	driver, err := loadDriver()
	cards, _ := installed() // without any, only the driver counts
	var suitable, others []int
	for _, major := range []int{13, 12, 11} {
		tooOld := func(h hardware) bool { return h.capability < minCapability[major] }
		if err == nil && major > driver.major() || slices.ContainsFunc(cards, tooOld) {
			others = append(others, major)
		} else {
			suitable = append(suitable, major)
		}
	}
	return append(suitable, others...)
}

var loadCompiler = sync.OnceValues(func() (*compiler, error) {
	var names []string
	for _, major := range ToolkitMajors() {
		onLinux, onWindows := fmt.Sprint(major), fmt.Sprint(major, "0")
		if major == 11 {
			onLinux, onWindows = "11.2", "112"
		}
		if runtime.GOOS == "windows" {
			names = append(names, "nvrtc64_"+onWindows+"_0.dll")
		} else {
			names = append(names, "libnvrtc.so."+onLinux)
		}
	}
	library, err := loader.Toolkit("TANDEM_NVRTC", names...)
	if err == nil {
		err = nvrtcAPI.Bind(library)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; install NVRTC (conda's cuda-nvrtc, or the CUDA toolkit), or set TANDEM_NVRTC to its path", err)
	}
	c, err := describeCompiler()
	if err == nil && filepath.IsAbs(library.Name()) {
		// NVRTC loads this by name, which fails if its folder is not on the search path.
		builtins := fmt.Sprint("libnvrtc-builtins.so.", c.version)
		if runtime.GOOS == "windows" {
			builtins = "nvrtc-builtins64_" + strings.ReplaceAll(c.version.String(), ".", "") + ".dll"
		}
		_, _ = loader.Open(filepath.Join(filepath.Dir(library.Name()), builtins)) // it will say if it misses it
	}
	return c, err
})

func describeCompiler() (*compiler, error) {
	var major, minor, count int32
	err := errors.Join(
		compilerCall(nvrtcVersion, uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor))),
		compilerCall(nvrtcGetNumSupportedArchs, uintptr(unsafe.Pointer(&count))))
	if err != nil {
		return nil, err
	}
	c := &compiler{version(1000*major + 10*minor), make([]int32, count)}
	return c, compilerCall(nvrtcGetSupportedArchs, uintptr(unsafe.Pointer(unsafe.SliceData(c.capabilities))))
}

//go:uintptrescapes
func compilerCall(f *loader.Symbol, args ...uintptr) error {
	if s := f.Call(args...); s != 0 {
		return fmt.Errorf("%s failed with status %d", f.Names[0], s)
	}
	return nil
}

// target returns what to compile for. Machine code loads at once, and on any driver of
// NVRTC's major version. For a card that NVRTC does not know, the driver compiles PTX.
func (c *compiler) target(capability int) (string, error) {
	at, known := slices.BinarySearch(c.capabilities, int32(capability))
	switch {
	case known:
		return fmt.Sprint("sm_", capability), nil
	case at > 0:
		return fmt.Sprint("compute_", c.capabilities[at-1]), nil
	}
	return "", fmt.Errorf("NVRTC %v does not compile for a card of compute capability %d.%d; install an older one, and set TANDEM_NVRTC to its path if it is not found",
		c.version, capability/10, capability%10)
}

// cStrings returns an array of C strings, or nil for none.
func cStrings(texts []string) **byte {
	pointers := make([]*byte, len(texts), len(texts)+1)
	for i, text := range texts {
		pointers[i] = loader.CString(text)
	}
	return unsafe.SliceData(pointers)
}

// compile must run under loader.Guard.
func (c *compiler) compile(s Source, options []string) (b *Binary, err error) {
	var program handle
	names, contents := standardHeaders()
	err = compilerCall(nvrtcCreateProgram, uintptr(unsafe.Pointer(&program)), uintptr(unsafe.Pointer(loader.CString(s.Text))), 0,
		uintptr(len(names)), uintptr(unsafe.Pointer(cStrings(contents))), uintptr(unsafe.Pointer(cStrings(names))))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, compilerCall(nvrtcDestroyProgram, uintptr(unsafe.Pointer(&program)))) }()
	entry := loader.CString(s.Entry)
	if err := compilerCall(nvrtcAddNameExpression, program, uintptr(unsafe.Pointer(entry))); err != nil {
		return nil, err
	}
	if err := compilerCall(nvrtcCompileProgram, program, uintptr(len(options)), uintptr(unsafe.Pointer(cStrings(options)))); err != nil {
		log, _ := output(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog) // the status says enough without it
		return nil, fmt.Errorf("NVRTC %v: %w\n%s", c.version, err, untilZero(log))
	}
	var symbol uintptr
	if err := compilerCall(nvrtcGetLoweredName, program, uintptr(unsafe.Pointer(entry)), uintptr(unsafe.Pointer(&symbol))); err != nil {
		return nil, err
	}
	ptx, err := output(program, nvrtcGetPTXSize, nvrtcGetPTX)
	if err != nil {
		return nil, err
	}
	if b, err = fromPTX(strings.TrimRight(string(ptx), "\x00"), loader.GoString(symbol)); err != nil {
		return nil, err
	}
	b.Cubin, err = output(program, nvrtcGetCUBINSize, nvrtcGetCUBIN)
	return b, err
}

func output(program handle, size, content *loader.Symbol) ([]byte, error) {
	var n uintptr
	if err := compilerCall(size, program, uintptr(unsafe.Pointer(&n))); err != nil || n == 0 {
		return nil, err
	}
	bytes := make([]byte, n)
	return bytes, compilerCall(content, program, uintptr(unsafe.Pointer(&bytes[0])))
}
