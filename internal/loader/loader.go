// Package loader is the one place that loads foreign libraries and calls them.
// It needs no cgo, and it restores the signal handlers that those libraries replace.
package loader

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
)

// Library is a loaded shared library. Goroutines may share it.
type Library struct {
	name   string
	handle uintptr
}

// Open loads the first of the named libraries that it can, under Guard. A name
// without a folder is looked up as the system's loader does. The library's
// symbols are resolved at once and stay private to it.
func Open(name string, others ...string) (*Library, error) {
	// The reason for a failure is kept by thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var reasons []string
	for _, name := range append([]string{name}, others...) {
		var handle uintptr
		var err error
		Guard(func() { handle, err = open(name) })
		if err == nil {
			return &Library{name, handle}, nil
		}
		reasons = append(reasons, err.Error())
	}
	return nil, errors.New(strings.Join(reasons, "; "))
}

// Func finds a function of the library.
func (l *Library) Func(name string) (Func, error) {
	address, err := lookup(l.handle, name)
	if err != nil {
		return 0, fmt.Errorf("%s has no function %s", l.name, name)
	}
	return Func(address), nil
}

// Close unloads the library, whose functions must not be called again. One
// that starts threads or installs handlers, as drivers do, is best left open.
func (l *Library) Close() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unload(l.handle); err != nil {
		return fmt.Errorf("unload %s: %w", l.name, err)
	}
	return nil
}

// Func is the address of a C function whose parameters and result are integers
// or pointers.
type Func uintptr

// Call calls f. Of a result narrower than a pointer, only the low bits count.
//
// A Go pointer that is converted to uintptr in the call expression itself stays
// valid until the call returns. Memory that C uses for longer needs a
// runtime.Pinner. Passing a slice that already exists allocates nothing.
//
//go:uintptrescapes
func (f Func) Call(args ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(uintptr(f), args...)
	return result
}

// Slice views n values at an address in memory that C owns.
func Slice[T any](address uintptr, n int) []T {
	return unsafe.Slice(*(**T)(unsafe.Pointer(&address)), n)
}

// CString returns the first byte of a copy of s that ends in a zero.
func CString(s string) *byte { return &append([]byte(s), 0)[0] }
