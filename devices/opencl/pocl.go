package opencl

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/kernelcache"
	"github.com/tandemrt/tandem/internal/loader"
)

// poclLargeGrid is the width from which PoCL compiles a kernel for grids of any
// size. Once it has that, it compiles none for smaller ones.
const poclLargeGrid = 1 << 16

func (h *hardware) isPoCL() bool { return h.platform.name == "Portable Computing Language" }

// withPoCLCache calls start, in which PoCL may start, with a cache that it can use. Otherwise it lists no
// device if its cache is read-only, and aborts the process at the first kernel if that is mounted noexec.
func withPoCLCache(start func()) (noCache error) {
	if runtime.GOOS != "linux" {
		start()
		return nil
	}
	dir := os.Getenv("POCL_CACHE_DIR")
	if home, err := os.UserCacheDir(); dir == "" && err == nil {
		dir = filepath.Join(home, "pocl", "kcache")
	}
	settings := map[string]string{}
	if dir, noCache = kernelcache.DriverFolder(dir, "pocl"); noCache == nil {
		settings["POCL_CACHE_DIR"] = dir
	}
	return errors.Join(noCache, loader.WithEnv(settings, func() error {
		start()
		return nil
	}))
}

// checkPoCL refuses PoCL where it would abort the process at its first kernel.
func (h *hardware) checkPoCL() error {
	if runtime.GOOS != "linux" || !h.isPoCL() || h.info.Kind != devices.CPU {
		return nil
	}
	if h.noPoCLCache != nil {
		return h.noPoCLCache
	}
	if _, err := exec.LookPath("ld"); err == nil {
		return nil
	}
	// Some distributions, such as conda, name the linker after its target.
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if linkers, _ := filepath.Glob(filepath.Join(dir, "*-ld")); len(linkers) > 0 {
			return nil
		}
	}
	return errors.New("PoCL links kernels with ld, which is not on PATH; install it (apt install binutils)")
}
