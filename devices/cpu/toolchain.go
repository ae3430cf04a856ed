package cpu

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/kernelcache"
	"github.com/tandemrt/tandem/internal/loader"
)

// toolchain turns C into functions that can be called.
type toolchain struct {
	compiler func() (*compiler, error)
	// check returns why no C at all can be built. It is asked only after a
	// failure, to tell a broken compiler from a wrong program, so that a first
	// build runs the compiler once and a cached one never does.
	check func() error

	// stop ends ctx, and with it the compilers that are running.
	ctx  context.Context
	stop func()

	noteSlowBuild func()

	cache  *kernelcache.Cache
	loaded kernelcache.Memo[module]

	mu     sync.Mutex
	broken error // what check found, so that later builds fail at once
}

// module is a loaded kernel.
type module struct {
	library *loader.Library
	entry   loader.Func
}

func newToolchain(config Config) *toolchain {
	suffix := ".so"
	if runtime.GOOS == "windows" {
		suffix = ".dll"
	}
	t := &toolchain{
		compiler: sync.OnceValues(func() (*compiler, error) { return findCompiler(config.Compiler) }),
		cache:    kernelcache.New(config.CacheDir, suffix, config.Note),
		noteSlowBuild: sync.OnceFunc(func() {
			config.Note("the C compiler failed to build for this processor, so CPU kernels may be several times slower, and are not kept for the next run")
		}),
	}
	t.ctx, t.stop = context.WithCancel(context.Background())
	t.check = sync.OnceValue(t.buildTrivial)
	return t
}

const trivialSource = "#include <stdint.h>\nvoid " + devices.Entry + "(const int64_t *words, int64_t *fault) { *fault = *words; }\n"

func (t *toolchain) buildTrivial() error {
	cc, err := t.compiler()
	if err != nil {
		return err
	}
	// Bypass the cache, which may hold a binary from when the compiler still worked.
	library, err := t.install(cc, trivialSource)
	if err == nil {
		return library.Close()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.broken = err; errors.Is(err, errChangesResults) {
		t.broken = fmt.Errorf("%s cannot be used: %w; remove that flag, or name another C compiler in TANDEM_CC", cc.command[0], err)
	} else if !errors.Is(err, kernelcache.ErrNoFolder) {
		t.broken = fmt.Errorf("the C compiler cannot build even a trivial kernel: %w; repair it, or name another in TANDEM_CC", err)
	}
	return t.broken
}

// build returns the entry point of a source.
func (t *toolchain) build(source string) (loader.Func, error) {
	m, err := t.loaded.Do(source, func() (module, error) {
		library, err := t.load(source)
		if err != nil {
			return module{}, err
		}
		entry, err := library.Func(devices.Entry)
		if err != nil {
			return module{}, errors.Join(fmt.Errorf("the source defines no function %s", devices.Entry), library.Close())
		}
		return module{library, entry}, nil
	})
	return m.entry, err
}

func (t *toolchain) load(source string) (*loader.Library, error) {
	cc, err := t.compiler()
	if err != nil {
		return nil, err
	}
	if path, binary, ok := t.cache.Get(cc.key(source)); ok {
		// This fails where a library that the kernel was linked with has gone.
		if library, err := t.open(path, binary); err == nil {
			return library, nil
		}
	}
	t.mu.Lock()
	err = t.broken
	t.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return t.install(cc, source)
}

// install compiles a source, keeps the binary and loads it.
func (t *toolchain) install(cc *compiler, source string) (*loader.Library, error) {
	binary, best, err := t.compile(cc, source)
	if err != nil {
		return nil, err
	}
	var path string
	if best {
		path, err = t.cache.Put(cc.key(source), binary)
	} else { // the cause may pass, and the next process should then build a faster one
		t.noteSlowBuild()
		path, err = t.cache.PutPrivate(binary)
	}
	if err != nil {
		return nil, err
	}
	return t.open(path, binary)
}

// open loads a file, or else a temporary copy of it, since home folders on clusters are often mounted noexec.
func (t *toolchain) open(path string, binary []byte) (*loader.Library, error) {
	if flushesSubnormals(binary) {
		return nil, errChangesResults
	}
	library, err := loader.Open(path)
	if err != nil {
		if path, err = t.cache.PutPrivate(binary); err == nil {
			library, err = loader.Open(path)
		}
	}
	if err != nil {
		return nil, err
	}
	return passSelfTest(library)
}

func (t *toolchain) close() error {
	t.stop()
	var err error
	for _, m := range t.loaded.Drain() {
		err = errors.Join(err, m.library.Close())
	}
	return errors.Join(err, t.cache.Close())
}
