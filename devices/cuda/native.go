package cuda

import (
	"errors"
	"fmt"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/bufferpool"
	"github.com/tandemrt/tandem/devices/internal/packing"
	"github.com/tandemrt/tandem/internal/loader"
)

// Mem is where an array is during native work: element (i, j, k) is
// i*Stride[0] + j*Stride[1] + k*Stride[2] elements after an address on the card.
type Mem struct {
	Address uintptr // 0 if the array is empty
	Stride  [3]int
}

// Session gives a library exclusive use of a card's kernel stream, for one call of Native.
type Session struct {
	// Stream is the CUstream on which to put work. It is always the same for a device.
	Stream uintptr

	device  *Device
	scratch []devices.Buffer
}

// library is an object that a library keeps for a device.
type library struct {
	name    string
	handle  uintptr
	destroy func(uintptr) error
}

// Native lets a library, such as cuBLAS, work on arrays. enqueue gets a Mem for each. It
// runs with the card's context current, and never beside another for this device; it
// must not call the device's methods. Native returns when the stream's work has ended,
// and any copies have been written back.
func (d *Device) Native(arrays []devices.Array, enqueue func(*Session, []Mem) error) error {
	if d.closed.Load() {
		return fmt.Errorf("%s: %w", d.info.ID, bufferpool.ErrClosed)
	}
	s := &Session{Stream: d.kernels, device: d}
	err := packing.With(d, arrays, func(places []devices.Arg) (err error) {
		mems := make([]Mem, len(places))
		for i, at := range places {
			mems[i].Stride = at.Stride
			if mems[i].Address, err = d.address(at.Buffer, at.Offset*arrays[i].ElemBytes); err != nil {
				return err
			}
		}
		submit := func() (handle, error) {
			d.submit.Lock()
			defer d.submit.Unlock()
			return d.recordEvent(d.kernels, enqueue(s, mems))
		}
		return d.do(func() error { return d.finish(submit()) })
	})
	for _, b := range s.scratch {
		err = errors.Join(err, b.Free())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", d.info.ID, err)
	}
	return nil
}

// Scratch returns the address of memory on the card that lasts until the session's work has ended.
func (s *Session) Scratch(bytes int) (uintptr, error) {
	b, err := s.device.Alloc(bytes)
	if err != nil {
		return 0, err
	}
	s.scratch = append(s.scratch, b)
	return s.device.address(b, 0)
}

// Handle returns the object, such as a cublasHandle_t, that the device keeps under a
// name. The first call creates it, and closing the device destroys it.
func (s *Session) Handle(name string, create func() (uintptr, error), destroy func(uintptr) error) (object uintptr, err error) {
	d := s.device
	for _, l := range d.libraries {
		if l.name == name {
			return l.handle, nil
		}
	}
	if loader.Guard(func() { object, err = create() }); err == nil {
		d.libraries = append(d.libraries, library{name, object, destroy})
	}
	return object, err
}
