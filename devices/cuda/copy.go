package cuda

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/boxcopy"
	"github.com/tandemrt/tandem/devices/internal/bufferpool"
)

// Copy implements devices.Device.
func (d *Device) Copy(c devices.Copy) error {
	if err := d.copy(c, d); err != nil {
		return fmt.Errorf("%s: copy %d bytes: %w", d.info.ID, c.Bytes(), err)
	}
	return nil
}

// copy is Copy with a source buffer, if there is one, that belongs to source.
func (d *Device) copy(c devices.Copy, source *Device) error {
	c, err := bufferpool.Admit(c, &d.pool, &source.pool)
	if err != nil {
		return err
	}
	return d.staging.Copy(c, func() error {
		return d.do(func() error { return d.finish(d.startCopy(c, source)) })
	})
}

// startCopy begins a copy that bufferpool.Admit has checked, and returns its event.
func (d *Device) startCopy(c devices.Copy, source *Device) (handle, error) {
	stream := d.internal
	if c.Src.Buffer == nil {
		stream = d.uploads
	} else if c.Dst.Buffer == nil {
		stream = d.downloads
	}
	if !isOneRun(c) && max(c.Dst.RowPitch, c.Src.RowPitch) > min(d.maxPitch, source.maxPitch) {
		for _, row := range boxcopy.Cut(c, c.RowBytes) {
			if err := d.enqueueCopy(row, source, stream); err != nil {
				return d.recordEvent(stream, err)
			}
		}
		return d.recordEvent(stream, nil)
	}
	return d.recordEvent(stream, d.enqueueCopy(c, source, stream))
}

func isOneRun(c devices.Copy) bool { return c.Rows == 1 && c.Planes == 1 }

func (d *Device) enqueueCopy(c devices.Copy, source *Device, stream handle) error {
	dst, src, bytes, across := sideOf(c.Dst), sideOf(c.Src), uintptr(c.RowBytes), source.context != d.context
	if !isOneRun(c) {
		box, f := &copy3D{src, dst, bytes, uintptr(c.Rows), uintptr(c.Planes)}, cuMemcpy3DAsync
		if across {
			box.src.context, box.dst.context, f = source.context, d.context, cuMemcpy3DPeerAsync
		}
		err := call(f, uintptr(unsafe.Pointer(box)), stream)
		if !errors.Is(err, cudaErrorInvalidValue) {
			return err
		}
		// The box lies in its buffers, yet NVIDIA's OpenCL refuses one whose last pitch ends
		// outside. If CUDA does too, it has queued nothing, and halving ends in plain runs.
		first, second := boxcopy.Halves(c)
		if err := d.enqueueCopy(first, source, stream); err != nil {
			return err
		}
		return d.enqueueCopy(second, source, stream)
	}
	switch {
	case across:
		return call(cuMemcpyPeerAsync, dst.device, d.context, src.device, source.context, bytes, stream)
	case c.Src.Buffer == nil:
		return call(cuMemcpyHtoDAsync, dst.device, src.host, bytes, stream)
	case c.Dst.Buffer == nil:
		return call(cuMemcpyDtoHAsync, dst.host, src.device, bytes, stream)
	default:
		return call(cuMemcpyDtoDAsync, dst.device, src.device, bytes, stream)
	}
}

// sideOf starts a side at its first byte, so that its rows cannot straddle the pitch.
func sideOf(l devices.Layout) copySide {
	s := copySide{pitch: uintptr(l.RowPitch), height: uintptr(l.PlanePitch / l.RowPitch)}
	if l.Buffer == nil {
		s.memoryType, s.host = cuMemorytypeHost, uintptr(unsafe.Pointer(&l.Host[l.Offset]))
	} else {
		s.memoryType, s.device = cuMemorytypeDevice, l.Buffer.(*bufferpool.Buffer).Memory()+uintptr(l.Offset)
	}
	return s
}
