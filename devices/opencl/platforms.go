package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/tandemrt/tandem/internal/loader"
)

// platform is one vendor's implementation of OpenCL.
type platform struct {
	api
	id            handle
	name, version string

	// Sub-devices are shared and never released: PoCL's threads still use one after
	// its last command has ended, and crash if it has been freed.
	mu         sync.Mutex
	subDevices map[partition]handle
}

// partition names a sub-device.
type partition struct {
	device handle
	cores  int
	last   bool
}

// search finds platforms. Its libraries stay loaded for good, since drivers
// start threads and do not survive being unloaded.
type search struct {
	platforms []*platform
	problems  []error // of drivers that are installed but do not work
}

// places says where a search looks.
type places struct {
	// dispatchers are the names of the library that knows all registered drivers.
	dispatchers []string
	// registry is a folder of .icd files, one such file, or a driver's library.
	// It is read where there is no dispatcher.
	registry string
	// unregistered holds, for each driver that containers often have without
	// an .icd file, the names under which it may be found.
	unregistered [][]string
}

func systemPlaces() places {
	switch runtime.GOOS {
	case "darwin":
		return places{dispatchers: []string{"/System/Library/Frameworks/OpenCL.framework/OpenCL"}}
	case "windows":
		return places{dispatchers: []string{"OpenCL.dll"}}
	}
	// The oclgrind command preloads its own OpenCL, which a library that is opened by name bypasses.
	for library := range strings.FieldsFuncSeq(os.Getenv("LD_PRELOAD"), func(r rune) bool { return r == ':' || r == ' ' }) {
		if strings.HasPrefix(filepath.Base(library), "liboclgrind-rt.") {
			return places{dispatchers: []string{library}}
		}
	}
	chosen := os.Getenv("OCL_ICD_VENDORS")
	p := places{dispatchers: []string{"libOpenCL.so.1", "libOpenCL.so"}, registry: cmp.Or(chosen, "/etc/OpenCL/vendors")}
	if chosen == "" {
		const nvidia = "libnvidia-opencl.so.1"
		p.unregistered = [][]string{{nvidia, "/usr/local/nvidia/lib64/" + nvidia, "/usr/local/nvidia/lib/" + nvidia}}
	}
	return p
}

// findPlatforms must run under loader.Guard.
func findPlatforms(where places) search {
	var s search
	if !s.addDispatcher(where.dispatchers) {
		for _, name := range registered(where.registry) {
			library, err := loader.Open(name)
			if err == nil {
				err = s.addVendor(library)
			}
			s.report(name, err)
		}
	}
	for _, names := range where.unregistered {
		for i, name := range names {
			if i > 0 {
				loadSiblings(name)
			}
			if library, err := loader.Open(name); err == nil {
				s.report(name, s.addVendor(library))
				break
			}
		}
	}
	return s
}

func (s *search) report(driver string, err error) {
	if err != nil {
		s.problems = append(s.problems, fmt.Errorf("the OpenCL driver %s does not work: %w", driver, err))
	}
}

// addDispatcher adds the platforms of the first of the libraries that loads, and
// reports whether there was one that works.
func (s *search) addDispatcher(names []string) bool {
	if len(names) == 0 {
		return false
	}
	library, err := loader.Open(names[0], names[1:]...)
	if err != nil {
		return false
	}
	var ids []handle
	var a api
	list, err := library.Func("clGetPlatformIDs")
	if err == nil {
		a, err = exportedAPI(library)
	}
	if err == nil {
		ids, err = platformIDs(list)
	}
	s.report(names[0], err)
	for _, id := range ids {
		s.report(names[0], s.add(a, id))
	}
	return err == nil
}

// addVendor adds the platforms of a vendor's own library.
func (s *search) addVendor(library *loader.Library) error {
	const name = "clIcdGetPlatformIDsKHR"
	list, err := library.Func(name)
	if err != nil {
		extension, err := library.Func("clGetExtensionFunctionAddress")
		if err != nil {
			return err
		}
		if list = loader.Func(extension.Call(uintptr(unsafe.Pointer(loader.CString(name))))); list == 0 {
			return errors.New("it lacks " + name)
		}
	}
	ids, err := platformIDs(list)
	for _, id := range ids {
		err = errors.Join(err, s.add(dispatchAPI(id), id))
	}
	return err
}

func platformIDs(list loader.Func) ([]handle, error) {
	var n uint32
	s := status(list.Call(0, 0, uintptr(unsafe.Pointer(&n))))
	if s == clPlatformNotFoundKHR || s == 0 && n == 0 {
		return nil, nil
	}
	ids := make([]handle, n)
	if s == 0 {
		s = status(list.Call(uintptr(n), uintptr(unsafe.Pointer(&ids[0])), 0))
	}
	if s != 0 {
		return nil, fmt.Errorf("list its platforms: %w", s)
	}
	return ids, nil
}

// add adds a platform, unless it was already found in another way.
func (s *search) add(a api, id handle) error {
	p := &platform{api: a, id: id, subDevices: make(map[partition]handle)}
	var err error
	if p.name, err = queryText(&a, clGetPlatformInfo, id, clPlatformName); err != nil {
		return err
	}
	if p.version, err = queryText(&a, clGetPlatformInfo, id, clPlatformVersion); err != nil {
		return err
	}
	// Handles cannot tell: a dispatcher may wrap them, or load a second copy.
	if slices.ContainsFunc(s.platforms, func(q *platform) bool { return q.name == p.name && q.version == p.version }) {
		return nil
	}
	if p.name == "Oclgrind" {
		p.serial = new(sync.Mutex)
	}
	s.platforms = append(s.platforms, p)
	return nil
}

// registered returns the libraries that a registry names.
func registered(registry string) []string {
	if registry == "" {
		return nil
	}
	files := []string{registry}
	if entries, err := os.ReadDir(registry); err == nil {
		files = nil
		for _, entry := range entries {
			files = append(files, filepath.Join(registry, entry.Name()))
		}
	} else if strings.Contains(filepath.Base(registry), ".so") {
		return files
	}
	var libraries []string
	for _, file := range files {
		if filepath.Ext(file) != ".icd" {
			continue
		}
		content, _ := os.ReadFile(file) // an unreadable file names nothing
		if name := strings.TrimSpace(string(content)); name != "" {
			libraries = append(libraries, name)
		}
	}
	return libraries
}

// loadSiblings loads the libraries that NVIDIA's driver will ask for by name,
// which fails if their folder is not on the search path.
func loadSiblings(driver string) {
	for _, pattern := range []string{"libcuda.so.1", "libnvidia-gpucomp.so.*", "libnvidia-nvvm.so.?", "libnvidia-compiler.so.*", "libnvidia-ptxjitcompiler.so.1"} {
		paths, _ := filepath.Glob(filepath.Join(filepath.Dir(driver), pattern)) // the patterns are valid
		for _, path := range paths {
			_, _ = loader.Open(path) // the driver will say if it misses one
		}
	}
}
