package opencl_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/opencl"
	"github.com/tandemrt/tandem/internal/testenv"
)

// The search for drivers happens once a process, so these tests start their own.

func TestPoCLStartsThoughItsCacheCannotBeWritten(t *testing.T) {
	if !testenv.Subprocess(t, "OCL_ICD_VENDORS="+registry(t, poclLibrary(t)), "POCL_CACHE_DIR="+filepath.Join(os.DevNull, "cache"), "TMPDIR="+t.TempDir()) {
		return
	}
	if found, err := opencl.List(opencl.Config{}); len(found) == 0 {
		t.Error(err)
	}
}

// poclLibrary returns the library of a PoCL that can build kernels.
func poclLibrary(t *testing.T) string {
	t.Helper()
	if _, err := exec.LookPath("ld"); err != nil {
		testenv.Missing(t, "PoCL needs ld (apt install binutils)")
	}
	return registeredPoCL(t)
}

func registeredPoCL(t *testing.T) string {
	t.Helper()
	name, err := os.ReadFile("/etc/OpenCL/vendors/pocl.icd")
	if err != nil {
		testenv.Missing(t, "this test needs PoCL (apt install pocl-opencl-icd)")
	}
	return strings.TrimSpace(string(name))
}

// registry returns a folder with an .icd file for each library.
func registry(t *testing.T, libraries ...string) string {
	dir := t.TempDir()
	for i, library := range libraries {
		must(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".icd")), []byte(library+"\n"), 0o600))
	}
	return dir
}

// useAll expects so many devices, uses them at once, and returns the notes.
func useAll(t *testing.T, count int) (notes []string) {
	t.Helper()
	infos, err := opencl.List(opencl.Config{Note: func(note string) { notes = append(notes, note) }})
	if must(t, err); len(infos) != count {
		t.Fatalf("the devices are %+v, want %d", infos, count)
	}
	var all []devices.Device
	for i := range infos {
		all = append(all, open(t, fmt.Sprint("opencl:", i), opencl.Config{CPUCores: 1}))
	}
	must(t, together(count, func(g int) error { return exercise(all[g], 1000, 20) }))
	return notes
}

func TestNoDriver(t *testing.T) {
	if !testenv.Subprocess(t, "OCL_ICD_VENDORS="+registry(t)) {
		return
	}
	_, listErr := opencl.List(opencl.Config{})
	_, openErr := opencl.Open("opencl:0", opencl.Config{})
	_, cpuErr := opencl.OpenCPU(opencl.Config{})
	for _, err := range []error{listErr, openErr, cpuErr} {
		mentions(t, fmt.Sprint(err), "no OpenCL device", "pocl-opencl-icd", "OCL_ICD_VENDORS")
	}
}

func TestSeveralDevices(t *testing.T) {
	if testenv.Subprocess(t, "POCL_DEVICES=pthread pthread", "OCL_ICD_VENDORS="+registry(t, poclLibrary(t))) {
		useAll(t, 2)
	}
}

func TestBrokenDriversHideNoOther(t *testing.T) {
	if testenv.Subprocess(t, "OCL_ICD_VENDORS="+registry(t, "libtandem-absent.so", "libc.so.6", poclLibrary(t))) {
		opencl.SearchWithoutDispatcher()
		mentions(t, strings.Join(useAll(t, 1), "\n"), "libtandem-absent.so does not work", "libc.so.6 does not work")
	}
}

func TestWaysToFindADriver(t *testing.T) {
	pocl := poclLibrary(t)
	for name, search := range map[string]func(t *testing.T){
		"unregistered":      func(*testing.T) { opencl.SearchIn(false, "", pocl) },
		"one .icd file":     func(t *testing.T) { opencl.SearchIn(false, filepath.Join(registry(t, pocl), "0.icd")) },
		"a library":         func(*testing.T) { opencl.SearchIn(false, pocl) },
		"found in two ways": func(*testing.T) { opencl.SearchIn(true, "", pocl) },
	} {
		t.Run(name, func(t *testing.T) {
			if testenv.Subprocess(t, "OCL_ICD_VENDORS="+registry(t, pocl)) {
				search(t)
				if notes := useAll(t, 1); len(notes) > 0 {
					t.Errorf("the notes are %q", notes)
				}
			}
		})
	}
}

func TestGPUsAreTheRealOnes(t *testing.T) {
	if !testenv.Subprocess(t) {
		return
	}
	gpus, err := opencl.GPUs(opencl.Config{})
	maps, readErr := os.ReadFile("/proc/self/maps")
	testenv.OpenCL(t)
	must(t, errors.Join(err, readErr))
	if !opencl.MayHaveGPU() && strings.Contains(string(maps), "libOpenCL") {
		t.Error("OpenCL was loaded on a machine without a GPU")
	}
	want, err := opencl.List(opencl.Config{})
	must(t, err)
	want = slices.DeleteFunc(want, func(info devices.Info) bool { return info.Kind != devices.GPU })
	if len(gpus)+len(want) > 0 && !reflect.DeepEqual(gpus, want) {
		t.Errorf("got %+v, want %+v", gpus, want)
	}
}

func TestPoCLWithoutALinkerIsAnError(t *testing.T) {
	if testenv.Subprocess(t, "OCL_ICD_VENDORS="+registry(t, registeredPoCL(t)), "PATH="+t.TempDir()) {
		_, err := opencl.OpenCPU(opencl.Config{})
		mentions(t, fmt.Sprint(err), "binutils")
	}
}

func TestPoCLCompilesOnceForAllSizes(t *testing.T) {
	if !testenv.Subprocess(t, "OCL_ICD_VENDORS="+registry(t, poclLibrary(t)), "POCL_CACHE_DIR="+t.TempDir()) {
		return
	}
	d, err := opencl.Open("opencl:0", opencl.Config{})
	must(t, err)
	for _, n := range []int{1, 1000, 70000, 500000, 3} {
		must(t, exercise(d, n, 1))
	}
	must(t, d.Close())
	built, err := filepath.Glob(filepath.Join(os.Getenv("POCL_CACHE_DIR"), "*", "*", devices.Entry, "*", "*.so"))
	if must(t, err); len(built) != 1 {
		t.Errorf("PoCL built %q", built)
	}
}
