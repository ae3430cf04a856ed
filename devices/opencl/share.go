package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/launch"
)

// span is a run of whole pages of the host, with the arguments that lie in it.
type span struct {
	start, end uintptr
	args       []int
}

func addressOf(host []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(host))) }

// spansOf covers the arguments' host memory with spans that do not overlap.
// Drivers work in place only on whole pages, and otherwise copy without saying
// so. The extra bytes are mapped, since their pages are, and no kernel touches them.
func spansOf(args []devices.Arg) []span {
	page := uintptr(os.Getpagesize())
	var spans []span
	for i := range args {
		if host := args[i].Host; len(host) > 0 {
			start := addressOf(host)
			spans = append(spans, span{start &^ (page - 1), (start + uintptr(len(host)) + page - 1) &^ (page - 1), []int{i}})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	merged := spans[:0]
	for _, s := range spans {
		if n := len(merged); n > 0 && s.start < merged[n-1].end {
			last := &merged[n-1]
			last.end, last.args = max(last.end, s.end), append(last.args, s.args...)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// overHost creates buffers on the arguments' host memory for the length of a call.
// They are not kept, since the Go heap may put that memory to another use.
func (d *Device) overHost(params []devices.Param, args []devices.Arg, call func([]launch.Place) error) (err error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	for i := range args {
		if args[i].Buffer != nil {
			return fmt.Errorf("%s is a buffer, but the device works in the host's memory", params[i].Name)
		}
		if len(args[i].Host) > 0 {
			pinner.Pin(&args[i].Host[0])
		}
	}
	d.inPlace.Lock()
	defer d.inPlace.Unlock()
	places := make([]launch.Place, len(args))
	for _, s := range spansOf(args) {
		if size := int64(s.end - s.start); size > d.info.MaxBufferBytes {
			return fmt.Errorf("%w: %s spans %d bytes, and the largest buffer has %d", devices.ErrOutOfMemory, params[s.args[0]].Name, size, d.info.MaxBufferBytes)
		}
		memory, failure := d.cl.create(clCreateBuffer, d.context, clMemReadWrite|clMemUseHostPtr, s.end-s.start, s.start)
		if failure != nil {
			return failure
		}
		defer func() {
			if leak := d.cl.release(clReleaseMemObject, memory); leak != nil {
				err = errors.Join(err, leak)
			}
		}()
		for _, i := range s.args {
			before, size := int(addressOf(args[i].Host)-s.start), max(params[i].ElemBytes, 1)
			if before%size != 0 {
				return fmt.Errorf("%w: %s is not aligned to its elements of %d bytes", devices.ErrUnsupported, params[i].Name, size)
			}
			places[i] = launch.Place{Memory: memory, Skip: before / size}
		}
	}
	return call(places)
}

// shareHost makes the device work in the host's memory, if a probe shows that it can.
func (d *Device) shareHost() error {
	d.info.SharesHost = true
	err := d.probeInPlace()
	if err == nil {
		return nil
	}
	d.info.SharesHost = false
	if d.config.ShareHost {
		return fmt.Errorf("sharing the host's memory is %w: %w", devices.ErrUnsupported, err)
	}
	d.config.note(fmt.Sprintf("%s gets copies of arrays, though it claims to share the host's memory: %v", d.info.ID, err))
	return nil
}

var probeProgram = &devices.Program{
	Name:   "probe",
	Params: []devices.Param{{Name: "a", Rank: 1, ElemBytes: 4, Written: true}},
	Source: func(devices.Dialect) string {
		return `__kernel void ` + devices.Entry + `(__global long *fault, long lo0, long lo1, long lo2, long hi0, long hi1, long hi2,
	__global uint *a, long offset, long length, long stride) {
	if (lo0 < hi0) a[offset] += 1;
}`
	},
}

// probeInPlace has a kernel count in one element while the host counts in the next,
// as a CPU worker does beside a cut. A driver that works on a copy, or a cache that
// writes back whole lines, loses counts on one side.
func (d *Device) probeInPlace() error {
	k, err := d.build(probeProgram)
	if err != nil {
		return err
	}
	if err := k.warmUp(k.rule.Preferred()); err != nil {
		return err
	}
	// A driver that fails may write back the whole page, and late, so nothing else
	// may live there. The counts are unaligned, as most arguments are.
	perPage := os.Getpagesize() / 4
	d.probed = make([]uint32, 3*perPage)
	counts := d.probed[perPage+1:]
	once := &devices.Launch{
		Range: devices.Box{Hi: [3]int{1, 1, 1}},
		Args:  []devices.Arg{{Memory: devices.Memory{Host: unsafe.Slice((*byte)(unsafe.Pointer(&counts[0])), 8)}}},
	}
	var done atomic.Bool
	var host sync.WaitGroup
	var hostCount uint32
	host.Go(func() {
		for ; !done.Load(); hostCount++ {
			atomic.AddUint32(&counts[1], 1)
			runtime.Gosched()
		}
	})
	const rounds = 8
	for i := 0; i < rounds && err == nil; i++ {
		_, err = k.run(once, new(bool))
	}
	done.Store(true)
	host.Wait()
	if err == nil && (counts[0] != rounds || counts[1] != hostCount) {
		err = errors.New("the driver does not work in place")
	}
	return err
}
