package testenv

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tandemrt/tandem/devices/cuda"
)

// toolkit returns a folder with NVIDIA's headers in include, and NVRTC in lib: the one
// that .ci/run installs, or else the system's.
func toolkit(t testing.TB) string {
	t.Helper()
	cache, _ := os.UserCacheDir() // without one, that toolkit is not found
	target := map[string]string{"amd64": "x86_64", "arm64": "sbsa"}[runtime.GOARCH] + "-" + runtime.GOOS
	for _, root := range []string{os.Getenv("CUDA_HOME"), filepath.Join(cache, "tandem-ci", "cuda-13.0"), "/usr/local/cuda"} {
		dir := filepath.Join(root, "targets", target)
		lacks := func(file string) bool {
			_, err := os.Stat(filepath.Join(dir, file))
			return err != nil
		}
		// The toolkit comes in many packages, of which a machine may have some.
		if root != "" && !slices.ContainsFunc(strings.Fields("lib/libnvrtc.so lib/libnvrtc.so.13 include/cccl include/crt include/cuda.h include/nvrtc.h include/cublas_v2.h include/cusolverDn.h"), lacks) {
			return dir
		}
	}
	Missing(t, "this test needs the headers and NVRTC of CUDA 13: run .ci/run once, or set CUDA_HOME")
	return ""
}

// NVRTC makes the process, and those that it starts, use the toolkit's NVRTC, unless
// TANDEM_NVRTC names another. It must come before anything that loads NVRTC.
func NVRTC(t testing.TB) {
	t.Helper()
	if os.Getenv("TANDEM_NVRTC") == "" {
		if err := os.Setenv("TANDEM_NVRTC", filepath.Join(toolkit(t), "lib", "libnvrtc.so")); err != nil {
			t.Fatal(err)
		}
	}
}

func hasCard() bool {
	cards, _ := cuda.List() // whatever is wrong, the stand-in serves
	return len(cards) > 0
}

// CUDA returns the id of a CUDA card. On a machine without one it is StandIn, and so
// returns the id only in a subprocess:
//
//	id := testenv.CUDA(t)
//	if id == "" {
//		return
//	}
func CUDA(t *testing.T) string {
	t.Helper()
	if hasCard() || StandIn(t) {
		return "cuda:0"
	}
	return ""
}

// CUDAEnv returns the settings under which a process has a card "cuda:0": a real one,
// or else the stand-in's.
func CUDAEnv(t *testing.T) []string {
	t.Helper()
	if hasCard() {
		return nil
	}
	return StandInEnv(t)
}

// StandIn is Subprocess with the settings of StandInEnv, and then the given ones.
func StandIn(t *testing.T, env ...string) bool {
	t.Helper()
	return inChild(t) || Subprocess(t, append(StandInEnv(t), env...)...)
}

// StandInEnv returns the settings that replace NVIDIA's driver, cuBLAS and cuSOLVER with
// the library in the folder standin. That has two cards, which run the real NVRTC's PTX
// on the host, as late as they may. The test fails if the API was misused, or if a kernel
// strayed. These settings change the cards:
//
//	STANDIN_CARDS, STANDIN_MEMORY, STANDIN_TAKEN  how many; the bytes of each; those that others use
//	STANDIN_VERSION, STANDIN_CAPABILITY, STANDIN_MAX_PITCH  as the driver reports them
//	STANDIN_INIT   the error of cuInit
//	STANDIN_PEERS  "none", or "lossy" for a link that drops data
//	STANDIN_WHOLE_PITCHES  1 refuses a box unless its last row and plane, with their padding, are in the buffer
//	STANDIN_LOG    where misuse is logged; a test that means it sets this to os.DevNull
func StandInEnv(t *testing.T) []string {
	t.Helper()
	NVRTC(t)
	library, log := standInLibrary(t), filepath.Join(t.TempDir(), "misuse")
	t.Cleanup(func() {
		if misuse, err := os.ReadFile(log); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the stand-in for CUDA reported:\n%s", misuse)
		}
	})
	return []string{
		"TANDEM_CUDA=" + library, "TANDEM_CUBLAS=" + library, "TANDEM_CUSOLVER=" + library, "TANDEM_NVRTC=" + os.Getenv("TANDEM_NVRTC"),
		"TANDEM_NVML=none", "STANDIN_LOG=" + log,
	}
}

var (
	//go:embed standin
	standInSources embed.FS
	building       sync.Mutex
)

// standInLibrary builds the library, unless the cache has it.
func standInLibrary(t testing.TB) string {
	t.Helper()
	building.Lock()
	defer building.Unlock()
	names, _ := fs.Glob(standInSources, "standin/*") // the pattern is valid
	digest, unit := sha256.New(), ""
	for _, name := range names {
		content, _ := standInSources.ReadFile(name) // it was just listed
		digest.Write(content)
		if strings.HasSuffix(name, ".cc") {
			unit += fmt.Sprintf("#include %q\n", name)
		}
	}
	library := filepath.Join(CacheDir(t), fmt.Sprintf("libstandin-%x.so", digest.Sum(nil)[:8]))
	if _, err := os.Stat(library); err == nil {
		return library
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, standInSources); err != nil {
		t.Fatal(err)
	}
	// Other packages' tests may be building it too.
	built := fmt.Sprint(library, ".", os.Getpid())
	compileWithCUDA(t, unit, "-I", dir, "-O1", "-fPIC", "-shared", "-frounding-math", "-ffp-contract=off", "-o", built)
	if err := os.Rename(built, library); err != nil {
		t.Fatal(err)
	}
	return library
}

// compileWithCUDA compiles C++ that includes NVIDIA's headers.
func compileWithCUDA(t testing.TB, source string, flags ...string) {
	t.Helper()
	include := filepath.Join(toolkit(t), "include")
	cmd := exec.CommandContext(t.Context(), Program(t, "g++", "g++"), append(flags, "-std=c++17", "-isystem", include, "-isystem", filepath.Join(include, "cccl"), "-x", "c++", "-")...)
	cmd.Stdin = strings.NewReader(source)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("g++: %v\n%s", err, out)
	}
}
