package kernelsource

import (
	"maps"
	"runtime"
	"slices"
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
	Add(pkg+"."+name, hash)
}

// Add records the hash of a kernel. A program may read several under one name, as with different macros.
func Add(name, hash string) {
	mu.Lock()
	defer mu.Unlock()
	const maxVersions = 64
	earlier := slices.DeleteFunc(strings.Fields(linked[name]), func(other string) bool { return other == hash })
	linked[name] = strings.Join(append(earlier[max(0, len(earlier)-maxVersions):], hash), " ")
}

// Linked returns the hashes of the program's kernels, by name.
func Linked() map[string]string {
	mu.Lock()
	defer mu.Unlock()
	return maps.Clone(linked)
}

// Changed reports whether the kernel that was last read under a name is none of those that an
// earlier run had. Both are values of Linked.
func Changed(earlier, now string) bool {
	return !slices.Contains(strings.Fields(earlier), now[strings.LastIndex(now, " ")+1:])
}
