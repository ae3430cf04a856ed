package cuda

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/bufferpool"
	"github.com/tandemrt/tandem/devices/internal/kernelcache"
	"github.com/tandemrt/tandem/devices/internal/launch"
	"github.com/tandemrt/tandem/internal/loader"
)

// function is a loaded kernel. It lives until its device is closed, and goroutines may share it.
type function struct {
	device        *Device
	module, entry handle
	paramBytes    []int
	maxThreads    int
	staticBytes   int // of shared memory
	dynamicBytes  int // the most that has been allowed; guarded by Device.submit
}

// Compiles returns nil if NVRTC makes code that this card and driver can load. Otherwise
// only PTX runs, and the error, which wraps devices.ErrUnsupported, has the remedy.
func (d *Device) Compiles() error { return d.compiles() }

func (d *Device) tryCompiler() error {
	_, err := d.function(Source{Text: "__global__ void probe() {}", Entry: "probe"})
	if err == nil || errors.Is(err, devices.ErrUnsupported) {
		return err
	}
	return fmt.Errorf("compiling is %w: %w", devices.ErrUnsupported, err)
}

func (d *Device) function(s Source) (*function, error) {
	if d.closed.Load() {
		return nil, bufferpool.ErrClosed
	}
	return d.functions.Do(kernelcache.Key(append([]string{s.Text, s.Entry, fmt.Sprint(s.PTX)}, s.Options...)...), func() (*function, error) {
		if err := checkVersions(s); err != nil {
			return nil, err
		}
		var keep func(error)
		if d.config.CacheDir != "" {
			keep = func(err error) {
				d.note(fmt.Sprintf("%s: a compiled kernel is not kept for the next run: %v", d.info.ID, err))
			}
		}
		b, err := s.compile(d.capability, d.cache, keep)
		if err != nil {
			return nil, err
		}
		f := &function{device: d, paramBytes: b.ParamBytes}
		loader.Guard(func() { err = d.do(func() error { return f.load(b) }) })
		return f, err
	})
}

// checkVersions says plainly what the driver would call an invalid image.
func checkVersions(s Source) error {
	if s.PTX {
		return nil
	}
	driver, _ := loadDriver() // a card is open
	if c, err := loadCompiler(); err == nil && c.version.major() > driver.major() {
		return fmt.Errorf("compiling is %w: the driver, of CUDA %v, is too old for NVRTC %v; %s, or install NVRTC %d",
			devices.ErrUnsupported, driver, c.version, updateDriver, driver.major())
	}
	return nil
}

func (f *function) load(b *Binary) (err error) {
	image := unsafe.SliceData(b.Cubin)
	if len(b.Cubin) == 0 {
		image = loader.CString(b.PTX)
	}
	log := make([]byte, 8<<10)
	options := [...]int32{cuJITErrorLogBuffer, cuJITErrorLogBufferSizeBytes}
	values := struct {
		log  *byte
		size int
	}{&log[0], len(log)}
	f.module, err = get[handle](cuModuleLoadDataEx, uintptr(unsafe.Pointer(image)), uintptr(len(options)), uintptr(unsafe.Pointer(&options)), uintptr(unsafe.Pointer(&values)))
	if text := untilZero(log); err != nil && text != "" {
		return fmt.Errorf("%w\n%s", err, text)
	} else if err != nil {
		return err
	}
	if err = f.describe(b.Symbol); err != nil {
		return errors.Join(err, destroy(cuModuleUnload, f.module))
	}
	return nil
}

func (f *function) describe(symbol string) (err error) {
	if f.entry, err = get[handle](cuModuleGetFunction, f.module, uintptr(unsafe.Pointer(loader.CString(symbol)))); err != nil {
		return err
	}
	// A kernel that needs many registers allows smaller blocks than the card does.
	threads, err := get[int32](cuFuncGetAttribute, cuFuncAttributeMaxThreadsPerBlock, f.entry)
	if err != nil {
		return err
	}
	static, err := get[int32](cuFuncGetAttribute, cuFuncAttributeSharedSizeBytes, f.entry)
	f.maxThreads, f.staticBytes = int(threads), int(static)
	return err
}

// address returns 0 for no buffer.
func (d *Device) address(buffer devices.Buffer, offset int) (handle, error) {
	if buffer == nil {
		return 0, nil
	}
	b, err := d.pool.Own(buffer)
	if err != nil {
		return 0, err
	}
	return b.Memory() + uintptr(offset), nil
}

// enqueue needs the context current, and Device.submit held. The driver reads the
// parameters before it returns. If it takes the launch, started is set.
func (f *function) enqueue(grid, block launch.Shape, sharedBytes int, params []unsafe.Pointer, started *bool) error {
	if sharedBytes > f.dynamicBytes { // beyond 48 KiB, a kernel must ask
		if err := call(cuFuncSetAttribute, f.entry, cuFuncAttributeMaxDynamicSharedSizeBytes, uintptr(sharedBytes)); err != nil {
			return err
		}
		f.dynamicBytes = sharedBytes
	}
	err := call(cuLaunchKernel, f.entry, uintptr(grid[0]), uintptr(grid[1]), uintptr(grid[2]), uintptr(block[0]), uintptr(block[1]), uintptr(block[2]),
		uintptr(sharedBytes), f.device.kernels, uintptr(unsafe.Pointer(unsafe.SliceData(params))), 0)
	*started = *started || err == nil
	return err
}
