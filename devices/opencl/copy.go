package opencl

import (
	"fmt"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/boxcopy"
	"github.com/tandemrt/tandem/devices/internal/bufferpool"
)

// Copy implements devices.Device.
func (d *Device) Copy(c devices.Copy) error {
	if err := d.copy(c); err != nil {
		return fmt.Errorf("%s: copy %d bytes: %w", d.info.ID, c.Bytes(), d.diagnose(err))
	}
	return nil
}

func (d *Device) copy(c devices.Copy) error {
	c, err := bufferpool.Admit(c, &d.pool, &d.pool)
	if err != nil {
		return err
	}
	defer d.locks.lock(devices.Arg{Memory: c.Dst.Memory}, devices.Arg{Memory: c.Src.Memory})()
	return d.staging.Copy(c, func() error { return d.finish(d.startCopy(c)) })
}

// queueOf returns the queue for a copy's direction.
func (d *Device) queueOf(c devices.Copy) handle {
	const short = 256 << 10 // too brief to hold up a CPU worker whose core it borrows
	switch {
	case d.shortCopies != 0 && c.Bytes() <= short && (c.Src.Buffer == nil || c.Dst.Buffer == nil):
		return d.shortCopies
	case c.Src.Buffer == nil:
		return d.uploads
	case c.Dst.Buffer == nil:
		return d.downloads
	default:
		return d.internal
	}
}

// startCopy enqueues a copy that has been checked and flattened, and whose host
// memory is pinned.
func (d *Device) startCopy(c devices.Copy) (handle, error) {
	for !wellFormed(c, c.Dst) || !wellFormed(c, c.Src) {
		var first devices.Copy
		first, c = boxcopy.Halves(c)
		if err := d.finish(d.startCopy(first)); err != nil {
			return 0, err
		}
	}
	const blocking = 0
	queue, oneRun := d.queueOf(c), c.Rows == 1 && c.Planes == 1
	size := [3]uintptr{uintptr(c.RowBytes), uintptr(c.Rows), uintptr(c.Planes)}
	dst, src := sideOf(c, c.Dst), sideOf(c, c.Src)
	if c.Dst.Buffer != nil && c.Src.Buffer != nil {
		if oneRun {
			return d.enqueue(clEnqueueCopyBuffer, queue, src.memory, dst.memory, src.offset, dst.offset, size[0])
		}
		return d.enqueue(clEnqueueCopyBufferRect, queue, src.memory, dst.memory,
			uintptr(unsafe.Pointer(&src.origin)), uintptr(unsafe.Pointer(&dst.origin)), uintptr(unsafe.Pointer(&size)),
			src.rowPitch, src.planePitch, dst.rowPitch, dst.planePitch)
	}
	run, box, device, host := clEnqueueWriteBuffer, clEnqueueWriteBufferRect, dst, src
	if c.Dst.Buffer == nil {
		run, box, device, host = clEnqueueReadBuffer, clEnqueueReadBufferRect, src, dst
	}
	if oneRun {
		return d.enqueue(run, queue, device.memory, blocking, device.offset, size[0], host.memory)
	}
	return d.enqueue(box, queue, device.memory, blocking,
		uintptr(unsafe.Pointer(&device.origin)), uintptr(unsafe.Pointer(&host.origin)), uintptr(unsafe.Pointer(&size)),
		device.rowPitch, device.planePitch, host.rowPitch, host.planePitch, host.memory)
}

// wellFormed reports whether one side of a copy is a box in an array of whole rows
// and planes that lies inside the buffer. NVIDIA's driver refuses any other, even
// if every byte to copy is inside.
func wellFormed(c devices.Copy, l devices.Layout) bool {
	if l.Buffer == nil || c.Rows == 1 && c.Planes == 1 {
		return true
	}
	x, size := l.Offset%l.RowPitch, l.Buffer.(*bufferpool.Buffer).Bytes()
	if c.Planes == 1 {
		return x+c.RowBytes <= l.RowPitch && l.Offset-x+c.Rows*l.RowPitch <= size
	}
	inPlane := l.Offset % l.PlanePitch
	return x+c.RowBytes <= l.RowPitch && inPlane-x+c.Rows*l.RowPitch <= l.PlanePitch &&
		l.Offset-inPlane+c.Planes*l.PlanePitch <= size
}

// side is one side of a copy, in OpenCL's terms.
type side struct {
	memory                       uintptr // a buffer, or the address of the first byte to copy
	offset, rowPitch, planePitch uintptr
	origin                       [3]uintptr // the offset as a byte, a row and a plane
}

func sideOf(c devices.Copy, l devices.Layout) side {
	s := side{rowPitch: uintptr(l.RowPitch), planePitch: uintptr(l.PlanePitch)}
	if l.Buffer == nil {
		s.memory = uintptr(unsafe.Pointer(&l.Host[l.Offset]))
		return s
	}
	s.memory, s.offset = l.Buffer.(*bufferpool.Buffer).Memory(), uintptr(l.Offset)
	s.origin = [3]uintptr{s.offset % s.rowPitch, s.offset / s.rowPitch, 0}
	if c.Planes > 1 {
		s.origin[1], s.origin[2] = s.offset%s.planePitch/s.rowPitch, s.offset/s.planePitch
	}
	return s
}
