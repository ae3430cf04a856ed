// Package cuda runs kernels on NVIDIA's cards, through the driver API and NVRTC.
// Both are loaded at run time, so building needs neither cgo nor a toolkit.
package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/bufferpool"
	"github.com/tandemrt/tandem/devices/internal/kernelcache"
	"github.com/tandemrt/tandem/devices/internal/staging"
	"github.com/tandemrt/tandem/internal/loader"
	"github.com/tandemrt/tandem/internal/suggest"
)

// Config sets up a device. Its zero value works, and keeps nothing on disk.
type Config struct {
	// CacheDir is the folder in which compiled kernels are kept between runs.
	CacheDir string
	// Note is told of whatever costs speed. It may be called from several goroutines.
	Note func(string)
}

// Device is an open card. It works in the card's primary context, which it shares
// with any other CUDA code of the process. Goroutines may share it.
type Device struct {
	hardware
	config Config
	closed atomic.Bool

	context handle
	// Each kind of work has a stream, so that none waits behind another kind.
	kernels, uploads, downloads, internal handle

	cache     *kernelcache.Cache
	functions kernelcache.Memo[*function]
	compiles  func() error
	pool      bufferpool.Pool
	staging   staging.Stager
	events    bufferpool.FreeList[handle]
	timers    bufferpool.FreeList[*launchTimer]
	spin      time.Duration
	peers     sync.Map // for each other *Device, the func() bool that links it

	// submit keeps together what one launch, or one library, puts on the kernels' stream.
	submit    sync.Mutex
	libraries []library // guarded by submit
}

// Open opens a card by the id that List gave it. The caller closes it.
func Open(id string, config Config) (*Device, error) {
	found, err := installed()
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", id, err)
	}
	var ids []string
	for _, h := range found {
		if h.info.ID == id {
			return open(h, config)
		}
		ids = append(ids, h.info.ID)
	}
	return nil, suggest.Unknown("device", id, ids)
}

func open(h hardware, config Config) (*Device, error) {
	d := &Device{hardware: h, config: config, spin: spinTime}
	d.cache = kernelcache.New(config.CacheDir, ".cuda", d.note)
	d.compiles = sync.OnceValue(d.tryCompiler)
	d.pool.Info, d.pool.Allocate, d.pool.Release = &d.info, d.allocate, d.release
	d.prepareStaging()
	var err error
	if loader.Guard(func() { d.context, err = get[handle](cuDevicePrimaryCtxRetain, d.device) }); err == nil {
		err = d.do(d.connect)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s (%s): %w", h.info.ID, h.info.Name, errors.Join(err, d.Close()))
	}
	return d, nil
}

// minFreeShare says that 1/256 of a card's memory must be free. Below that, the
// driver's own needs leave nothing, and a run would fail at its first array.
const minFreeShare = 256

func (d *Device) connect() (err error) {
	var free, total int64
	if err := call(cuMemGetInfo, uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total))); err != nil {
		return err
	}
	if free < total/minFreeShare {
		return fmt.Errorf("%w: %d of its %d bytes are free; end other programs that use the card", devices.ErrOutOfMemory, free, total)
	}
	d.info.MemoryBytes, d.info.MaxBufferBytes = free, free
	for _, stream := range []*handle{&d.kernels, &d.uploads, &d.downloads, &d.internal} {
		if *stream, err = get[handle](cuStreamCreate, cuStreamNonBlocking); err != nil {
			return err
		}
	}
	return nil
}

// do calls f with the context current. The current context belongs to a thread, so the
// goroutine is locked to its thread meanwhile, and restores the earlier context.
func (d *Device) do(f func() error) (err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := call(cuCtxPushCurrent, d.context); err != nil {
		return err
	}
	defer func() {
		if _, failure := get[handle](cuCtxPopCurrent); err == nil {
			err = failure
		}
	}()
	return d.diagnose(f())
}

// diagnose makes CUDA_ERROR_UNKNOWN wrap devices.ErrLost if the driver then also fails to
// synchronise a stream, which a working card always can.
func (d *Device) diagnose(err error) error {
	if errors.Is(err, cudaErrorUnknown) && d.internal != 0 && call(cuStreamSynchronize, d.internal) != nil {
		return fmt.Errorf("%w: %w", devices.ErrLost, err)
	}
	return err
}

func (d *Device) note(text string) {
	if d.config.Note != nil {
		d.config.Note(text)
	}
}

// Info implements devices.Device. MemoryBytes is what was free when the card was opened.
func (d *Device) Info() devices.Info { return d.info }

// Close implements devices.Device. It also releases buffers that were not freed.
func (d *Device) Close() error {
	if d.closed.Swap(true) || d.context == 0 {
		return nil
	}
	err := errors.Join(d.do(d.disconnect), call(cuDevicePrimaryCtxRelease, d.device))
	if err = errors.Join(unlessLost(err), d.cache.Close()); err != nil {
		return fmt.Errorf("close %s: %w", d.info.ID, err)
	}
	return nil
}

func (d *Device) disconnect() error {
	var errs []error
	for _, l := range slices.Backward(d.libraries) {
		errs = append(errs, l.destroy(l.handle))
	}
	errs = append(errs, d.staging.Close(), d.pool.Close())
	for _, f := range d.functions.Drain() {
		errs = append(errs, destroy(cuModuleUnload, f.module))
	}
	for _, t := range d.timers.Drain() {
		errs = append(errs, t.destroy())
	}
	for _, event := range d.events.Drain() {
		errs = append(errs, destroy(cuEventDestroy, event))
	}
	for _, stream := range []handle{d.kernels, d.uploads, d.downloads, d.internal} {
		errs = append(errs, destroy(cuStreamDestroy, stream))
	}
	return errors.Join(errs...)
}
