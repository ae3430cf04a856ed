// Package opencl runs kernels on any vendor's OpenCL 1.2 driver. Drivers are
// loaded at run time, so building needs neither cgo nor an SDK.
package opencl

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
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
	// CacheDir is the folder in which compiled programs are kept between runs.
	CacheDir string
	// CPUCores confines a device that is the CPU to so many cores; 0 leaves it all.
	CPUCores int
	// ShareHost makes kernels work in the host's memory, as they do by default
	// only on a GPU that has none of its own. If the driver cannot do that in
	// place, Open fails with devices.ErrUnsupported.
	ShareHost bool
	// Note is told of whatever costs speed or a device. It may be called from several goroutines.
	Note func(string)
}

func (c Config) note(text string) {
	if c.Note != nil {
		c.Note(text)
	}
}

// Device is an open OpenCL device, with a context of its own. Goroutines may
// share it.
type Device struct {
	hardware
	cl     *api
	config Config
	closed atomic.Bool
	lost   atomic.Bool

	context handle
	// Each kind of work has a queue, so that none waits behind another kind.
	kernels, uploads, downloads, internal handle

	cache    *kernelcache.Cache
	compiled kernelcache.Memo[*compiled]
	pool     bufferpool.Pool
	staging  staging.Stager
	// records are zero on the device, so that a launch which meets no fault costs no write.
	records bufferpool.FreeList[record]
	locks   *bufferLocks // nil if queues may share buffers

	// shortCopies, if not 0, is a queue on which short copies to and from the host overtake a
	// running kernel. On the cores of a sub-device, PoCL would start them only after it.
	shortCopies handle

	// submit keeps a launch's arguments, kernel and fault record together.
	submit sync.Mutex
	// inPlace is held while buffers are mapped onto the host's memory, since OpenCL
	// does not allow two such buffers to overlap.
	inPlace sync.Mutex
	// packing is held from the packing of a foreign launch's arrays on the host until they
	// are written back, since the boxes of parts that run at once may overlap.
	packing sync.Mutex
	probed  []uint32 // the memory on which sharing was tried
}

// Open opens a device by the id that List gave it. The caller closes it.
func Open(id string, config Config) (*Device, error) {
	found, err := installed().usable(config)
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

// OpenCPU opens the first device that is the host's processor, to work in the
// host's memory. It serves as the fallback of package cpu.
func OpenCPU(config Config) (*Device, error) {
	found, err := installed().usable(config)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(found, func(h hardware) bool { return h.info.Kind == devices.CPU })
	if i < 0 {
		return nil, errors.New("no OpenCL driver runs on the CPU; install PoCL (apt install pocl-opencl-icd)")
	}
	config.ShareHost = true
	return open(found[i], config)
}

func open(h hardware, config Config) (*Device, error) {
	d := &Device{hardware: h, cl: &h.platform.api, config: config}
	d.cache = kernelcache.New(config.CacheDir, ".clbin", config.note)
	d.pool.Info, d.pool.Allocate, d.pool.Release = &d.info, d.allocate, d.release
	if d.prepareStaging(); h.info.Kind == devices.GPU && !h.unified {
		d.staging.Sizes = staging.Usual()
	}
	if !h.queuesMayShareBuffers() {
		d.locks = newBufferLocks()
	}
	err := h.checkPoCL()
	if err == nil {
		loader.Guard(func() { err = d.connect() })
	}
	if err == nil && (config.ShareHost || h.unified && h.info.Kind == devices.GPU) {
		err = d.shareHost()
	}
	if err != nil {
		return nil, fmt.Errorf("open %s (%s): %w", h.info.ID, h.info.Name, errors.Join(err, d.Close()))
	}
	return d, nil
}

// connect makes the context and its queues.
func (d *Device) connect() (err error) {
	whole := d.id
	if cores := d.config.CPUCores; d.info.Kind == devices.CPU && cores > 0 && cores < d.info.Units {
		if err := d.confine(cores); err != nil {
			d.config.note(fmt.Sprintf("%s uses all %d cores, not %d, and so competes with the CPU workers: %v", d.info.ID, d.info.Units, cores, err))
		}
	}
	settings := [...]uintptr{clContextPlatform, d.platform.id, 0}
	d.context, err = d.cl.create(clCreateContext, uintptr(unsafe.Pointer(&settings)), 1, uintptr(unsafe.Pointer(&d.id)), 0, 0)
	if err != nil {
		return err
	}
	if d.kernels, err = d.cl.create(clCreateCommandQueue, d.context, d.id, clQueueProfilingEnable); err != nil {
		return err
	}
	for _, queue := range []*handle{&d.uploads, &d.downloads, &d.internal} {
		if *queue, err = d.cl.create(clCreateCommandQueue, d.context, d.id, 0); err != nil {
			return err
		}
	}
	if d.isPoCL() && d.id != whole {
		if d.shortCopies, err = d.cl.create(clCreateCommandQueue, d.context, whole, 0); err != nil {
			d.config.note(fmt.Sprintf("short copies of %s wait for its kernels: %v", d.info.ID, err))
		}
	}
	return nil
}

// confine narrows the device to some of its cores. Unlike a driver's environment
// variables, a sub-device leaves the rest of the process alone.
func (d *Device) confine(cores int) error {
	p := d.platform
	p.mu.Lock()
	defer p.mu.Unlock()
	part := partition{d.id, cores, d.config.ShareHost}
	sub, ok := p.subDevices[part]
	if !ok {
		// The CPU's own share takes the last cores, and so leaves the first to an accelerator.
		counts := [...]uintptr{clDevicePartitionByCounts, uintptr(cores), uintptr(d.info.Units - cores), clDevicePartitionByCountsListEnd, 0}
		var both [2]handle
		which := 0
		if part.last {
			counts[1], counts[2], which = counts[2], counts[1], 1
		}
		if err := d.cl.call(clCreateSubDevices, d.id, uintptr(unsafe.Pointer(&counts)), 2, uintptr(unsafe.Pointer(&both)), 0); err != nil {
			return err
		}
		sub = both[which]
		p.subDevices[part] = sub
	}
	d.id, d.info.Units = sub, cores
	return nil
}

// Info implements devices.Device.
func (d *Device) Info() devices.Info { return d.info }

var errClosed = bufferpool.ErrClosed

// Close implements devices.Device. It also releases buffers that were not freed.
func (d *Device) Close() error {
	if d.closed.Swap(true) {
		return nil
	}
	errs := []error{d.staging.Close(), d.pool.Close()}
	for _, r := range d.records.Drain() {
		errs = append(errs, d.releaseRecord(r))
	}
	for _, c := range d.compiled.Drain() {
		errs = append(errs, c.release(d.cl))
	}
	for _, queue := range []handle{d.kernels, d.uploads, d.downloads, d.internal, d.shortCopies} {
		errs = append(errs, d.cl.release(clReleaseCommandQueue, queue))
	}
	errs = append(errs, d.cl.release(clReleaseContext, d.context))
	if err := errors.Join(d.unlessLost(errors.Join(errs...)), d.cache.Close()); err != nil {
		return fmt.Errorf("close %s: %w", d.info.ID, err)
	}
	return nil
}

// enqueue submits a command that depends on no other, and returns its event,
// which the caller releases. It supplies the last three arguments. Host memory
// that the command uses must be pinned until the command has ended.
//
//go:uintptrescapes
func (d *Device) enqueue(f function, args ...uintptr) (handle, error) {
	var event handle
	if err := d.enqueueWithEvent(f, args, uintptr(unsafe.Pointer(&event))); err != nil {
		return 0, err
	}
	return event, nil
}

//go:uintptrescapes
func (d *Device) enqueueWithEvent(f function, args []uintptr, event uintptr) error {
	return d.cl.call(f, append(args, 0, 0, event)...)
}

// finish takes what enqueue returned, waits for the command and releases its
// event. A blocking write would not do: it may return before the data has reached
// the device, and kernels run in another queue.
func (d *Device) finish(event handle, err error) error {
	if err != nil {
		return err
	}
	return errors.Join(d.cl.wait(event), d.cl.release(clReleaseEvent, event))
}
