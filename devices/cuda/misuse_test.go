package cuda

import (
	"errors"
	"testing"
	"unsafe"
)

// Misuse is for the test of the stand-in, which needs the driver's bare calls. It makes
// each mistake that the documentation forbids, and returns what the driver said.
func (d *Device) Misuse(t *testing.T, s Source) map[string]error {
	f, err := d.function(s)
	if err != nil {
		t.Fatal(err)
	}
	outside := call(cuMemAlloc, uintptr(unsafe.Pointer(new(handle))), 8)
	said := map[string]error{"no context": outside}
	err = d.do(func() error {
		freed, err1 := get[handle](cuMemAlloc, 64)
		live, err2 := get[handle](cuMemAlloc, 64)
		host, err3 := get[handle](cuMemHostAlloc, 128, 0)
		if err := errors.Join(err1, err2, err3, call(cuMemFree, freed)); err != nil {
			return err
		}
		box := func(pitch uintptr) error {
			src := copySide{memoryType: cuMemorytypeHost, host: host, pitch: 16, height: 2}
			dst := copySide{memoryType: cuMemorytypeDevice, device: live, pitch: pitch, height: 2}
			return call(cuMemcpy3DAsync, uintptr(unsafe.Pointer(&copy3D{src, dst, 16, 2, 1})), d.uploads)
		}
		params := []unsafe.Pointer{unsafe.Pointer(&live), unsafe.Pointer(&live)}
		said["a freed pointer"] = call(cuMemcpyHtoDAsync, freed, host, 8, d.uploads)
		said["freeing twice"] = call(cuMemFree, freed)
		said["a copy past the end"] = call(cuMemcpyHtoDAsync, live, host, 65, d.uploads)
		said["a card's address for the host's"] = call(cuMemcpyDtoHAsync, live, live, 8, d.downloads)
		said["a pitch below the width"] = box(15)
		said["a pitch that leaves the buffer"] = box(49)
		said["too many threads"] = f.enqueue([3]int{1, 1, 1}, [3]int{1024, 2, 1}, 0, params, new(bool))
		said["too many blocks"] = f.enqueue([3]int{1, 1 << 16, 1}, [3]int{1, 1, 1}, 0, params, new(bool))

		if err := errors.Join(box(48), call(cuMemsetD8Async, live, 1, 64, d.downloads), call(cuMemcpyDtoHAsync, host, live, 64, d.downloads)); err != nil {
			return err
		}
		first := (*byte)(*(*unsafe.Pointer)(unsafe.Pointer(&host)))
		early := *first
		if err := call(cuStreamSynchronize, d.downloads); err != nil || early == 1 || *first != 1 {
			t.Errorf("a copy gave %d before the wait, and %d after it: %v", early, *first, err)
		}
		said["freeing under a copy"] = errors.Join(call(cuMemFree, live), call(cuStreamSynchronize, d.uploads))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return said
}
