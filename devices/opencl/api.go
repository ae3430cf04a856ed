package opencl

import (
	"fmt"
	"strings"
	"sync"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/loader"
)

// handle is an OpenCL object of any type.
type handle = uintptr

// api holds the addresses of one implementation's functions.
type api struct {
	addresses [functionCount]loader.Func
	// serial, if not nil, is held during each call, for a driver that is not
	// thread-safe.
	serial *sync.Mutex
}

// exportedAPI binds the functions that a library exports.
func exportedAPI(library *loader.Library) (api, error) {
	var a api
	for f := range functions {
		var err error
		if a.addresses[f], err = library.Func(functions[f].name); err != nil {
			return api{}, fmt.Errorf("%w: OpenCL 1.2 is needed", err)
		}
	}
	return a, nil
}

// dispatchAPI binds the functions of a vendor's library, which exports none:
// each of its objects starts with a pointer to a table of them.
func dispatchAPI(platform handle) api {
	var a api
	table := loader.Slice[uintptr](platform, 1)[0]
	for f := range functions {
		slot := functions[f].slot
		a.addresses[f] = loader.Slice[loader.Func](table, slot+1)[slot]
	}
	return a
}

// call makes a call that returns a status.
//
//go:uintptrescapes
func (a *api) call(f function, args ...uintptr) error {
	result, err := a.invoke(f, args)
	if err != nil {
		return err
	}
	return status(result).of(f)
}

// create makes a call that returns an object. It supplies the last argument,
// where the status goes.
//
//go:uintptrescapes
func (a *api) create(f function, args ...uintptr) (handle, error) {
	var s status
	object, err := a.invokeWithStatus(f, args, uintptr(unsafe.Pointer(&s)))
	if err != nil {
		return 0, err
	}
	if err := s.of(f); err != nil {
		return 0, err
	}
	return object, nil
}

//go:uintptrescapes
func (a *api) invokeWithStatus(f function, args []uintptr, s uintptr) (uintptr, error) {
	return a.invoke(f, append(args, s))
}

func (a *api) invoke(f function, args []uintptr) (uintptr, error) {
	if len(args) != functions[f].params {
		panic(fmt.Sprintf("opencl: %s called with %d arguments", functions[f].name, len(args)))
	}
	if a.addresses[f] == 0 {
		return 0, fmt.Errorf("the driver lacks %s", functions[f].name)
	}
	if a.serial != nil {
		a.serial.Lock()
		defer a.serial.Unlock()
	}
	return a.addresses[f].Call(args...), nil
}

// release releases an object, if there is one.
func (a *api) release(f function, object handle) error {
	if object == 0 {
		return nil
	}
	return a.call(f, object)
}

// wait blocks until a command has ended.
func (a *api) wait(event handle) error {
	err := a.call(clWaitForEvents, 1, uintptr(unsafe.Pointer(&event)))
	if err == nil {
		return nil
	}
	// The event knows the real cause.
	if s, unknown := query[status](a, clGetEventInfo, event, clEventCommandExecutionStatus); unknown == nil && s < 0 {
		return s.of(clWaitForEvents)
	}
	return err
}

// query asks a clGet…Info function for a value. The keys are the object, then
// for some functions the device, then the property.
func query[T int32 | uint32 | uint64 | uintptr | status](a *api, f function, keys ...uintptr) (T, error) {
	var value T
	err := a.info(f, keys, unsafe.Sizeof(value), uintptr(unsafe.Pointer(&value)), 0)
	return value, err
}

// queryList is query for a property of any length.
func queryList[T byte | uint32 | uintptr](a *api, f function, keys ...uintptr) ([]T, error) {
	var size uintptr
	if err := a.info(f, keys, 0, 0, uintptr(unsafe.Pointer(&size))); err != nil || size == 0 {
		return nil, err
	}
	values := make([]T, size/unsafe.Sizeof(T(0)))
	err := a.info(f, keys, size, uintptr(unsafe.Pointer(&values[0])), 0)
	return values, err
}

func queryText(a *api, f function, keys ...uintptr) (string, error) {
	text, err := queryList[byte](a, f, keys...)
	return strings.Trim(string(text), "\x00 \n"), err
}

//go:uintptrescapes
func (a *api) info(f function, keys []uintptr, size, value, sizeOut uintptr) error {
	return a.call(f, append(keys, size, value, sizeOut)...)
}

// status is what an OpenCL call reports; 0 is success.
type status int32

// of returns the error, if any, of a call that reported s.
func (s status) of(f function) error {
	if s == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", functions[f].name, s)
}

func (s status) Error() string {
	if name, ok := statusNames[s]; ok {
		return name
	}
	return fmt.Sprintf("OpenCL error %d", int32(s))
}

// Is makes the failure of an allocation that the driver had put off, which any
// later call may report, match devices.ErrOutOfMemory.
func (s status) Is(target error) bool {
	return target == devices.ErrOutOfMemory && (s == clMemObjectAllocationFailure || s == clOutOfHostMemory)
}
