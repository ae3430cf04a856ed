// Package testenv gives tests what they need from the machine. Where that is
// missing the test is skipped, or fails if TANDEM_TEST_STRICT is set, as in CI.
package testenv

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cpu"
	"github.com/tandemrt/tandem/devices/opencl"
	"github.com/tandemrt/tandem/internal/cache"
)

// Missing ends a test that needs something which the machine lacks.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("TANDEM_TEST_STRICT") != "" {
		t.Fatalf("TANDEM_TEST_STRICT is set, and "+format, args...)
	}
	t.Skipf(format, args...)
}

// CacheDir returns a folder for compiled kernels that all of a user's tests
// share. Its entries are named after their sources, so none can be stale.
func CacheDir(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("tandem-test-kernels-%d", os.Getuid()))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	return dir
}

var compilerProblem = sync.OnceValue(func() error {
	device := cpu.Open(cpu.Config{})
	if _, err := device.Compiler(); err != nil {
		_ = device.Close() // the first error is the one to report
		return err
	}
	return device.Close()
})

// Compiler ends the test unless the CPU device finds a C compiler that works.
func Compiler(t testing.TB) {
	t.Helper()
	if err := compilerProblem(); err != nil {
		Missing(t, "this test needs a C compiler: %v", err)
	}
}

// OpenCL returns the id of an OpenCL device: a real GPU, if there is one.
func OpenCL(t testing.TB) string {
	t.Helper()
	infos := list(t)
	if id := firstOf(infos, devices.GPU); id != "" {
		return id
	}
	return infos[0].ID
}

// OpenCLCPU returns the id of an OpenCL device that is the host's processor. On a
// machine that has only GPUs, it skips the test even if TANDEM_TEST_STRICT is set.
func OpenCLCPU(t testing.TB) string {
	t.Helper()
	id := firstOf(list(t), devices.CPU)
	if id == "" {
		t.Skip("this test needs an OpenCL driver for the CPU (apt install pocl-opencl-icd)")
	}
	return id
}

// OpenCLAll returns the ids of all OpenCL devices, of which there is at least one.
func OpenCLAll(t testing.TB) []string {
	t.Helper()
	var ids []string
	for _, info := range list(t) {
		ids = append(ids, info.ID)
	}
	return ids
}

func list(t testing.TB) []devices.Info {
	t.Helper()
	infos, err := opencl.List(opencl.Config{Note: func(note string) { t.Log(note) }})
	if err == nil {
		// A driver may list a device that it cannot run, as PoCL does without a linker.
		infos = slices.DeleteFunc(infos, func(info devices.Info) bool {
			problem := openCLProblem(info.ID)
			err = cmp.Or(problem, err)
			return problem != nil
		})
	}
	if len(infos) == 0 {
		Missing(t, "this test needs OpenCL: %v", err)
	}
	return infos
}

var openCLProblems cache.Shared[string, error]

func openCLProblem(id string) error {
	return openCLProblems.Of(id, func() error {
		device, err := opencl.Open(id, opencl.Config{})
		if err != nil {
			return err
		}
		return device.Close()
	})
}

func firstOf(infos []devices.Info, kind devices.Kind) string {
	for _, info := range infos {
		if info.Kind == kind {
			return info.ID
		}
	}
	return ""
}
