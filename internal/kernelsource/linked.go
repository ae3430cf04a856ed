package kernelsource

import (
	"maps"
	"runtime"
	"strings"
	"sync"
)

var (
	mu     sync.Mutex
	linked = map[string]string{}
)

// Link records the hash of a generated kernel, for tandem.Generated. Tandem's own are left
// out, so that a new release of it is no change to a program.
func Link(name, hash string) {
	const module = "github.com/tandemrt/tandem/"
	pc, _, _, _ := runtime.Caller(2)
	pkg, _, _ := strings.Cut(runtime.FuncForPC(pc).Name(), ".init")
	if strings.HasPrefix(pkg, module+"apps/") || strings.HasPrefix(pkg, module+"linalg") {
		return
	}
	mu.Lock()
	defer mu.Unlock()
	linked[pkg+"."+name] = hash
}

// Linked returns the hashes of the program's generated kernels, by package and name.
func Linked() map[string]string {
	mu.Lock()
	defer mu.Unlock()
	return maps.Clone(linked)
}
