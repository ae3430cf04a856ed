package cuda

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/loader"
)

// handle is a CUDA object of any type, or an address on a device.
type handle = uintptr

var (
	// startAPI holds the functions that even the oldest driver has.
	startAPI           loader.Table
	cuInit             = startAPI.Declare(1, "cuInit")
	cuDriverGetVersion = startAPI.Declare(1, "cuDriverGetVersion")
	cuGetErrorName     = startAPI.Declare(2, "cuGetErrorName")
	cuGetErrorString   = startAPI.Declare(2, "cuGetErrorString")

	driverAPI                 loader.Table
	cuDeviceGetCount          = driverAPI.Declare(1, "cuDeviceGetCount")
	cuDeviceGet               = driverAPI.Declare(2, "cuDeviceGet")
	cuDeviceGetName           = driverAPI.Declare(3, "cuDeviceGetName")
	cuDeviceGetUUID           = driverAPI.Declare(2, "cuDeviceGetUuid_v2")
	cuDeviceGetAttribute      = driverAPI.Declare(3, "cuDeviceGetAttribute")
	cuDeviceTotalMem          = driverAPI.Declare(2, "cuDeviceTotalMem_v2")
	cuDeviceCanAccessPeer     = driverAPI.Declare(3, "cuDeviceCanAccessPeer")
	cuDevicePrimaryCtxRetain  = driverAPI.Declare(2, "cuDevicePrimaryCtxRetain")
	cuDevicePrimaryCtxRelease = driverAPI.Declare(1, "cuDevicePrimaryCtxRelease_v2")
	cuCtxPushCurrent          = driverAPI.Declare(1, "cuCtxPushCurrent_v2")
	cuCtxPopCurrent           = driverAPI.Declare(1, "cuCtxPopCurrent_v2")
	cuCtxEnablePeerAccess     = driverAPI.Declare(2, "cuCtxEnablePeerAccess")
	cuStreamCreate            = driverAPI.Declare(2, "cuStreamCreate")
	cuStreamSynchronize       = driverAPI.Declare(1, "cuStreamSynchronize")
	cuStreamDestroy           = driverAPI.Declare(1, "cuStreamDestroy_v2")
	cuEventCreate             = driverAPI.Declare(2, "cuEventCreate")
	cuEventRecord             = driverAPI.Declare(2, "cuEventRecord")
	cuEventQuery              = driverAPI.Declare(1, "cuEventQuery")
	cuEventSynchronize        = driverAPI.Declare(1, "cuEventSynchronize")
	cuEventElapsedTime        = driverAPI.Declare(3, "cuEventElapsedTime_v2", "cuEventElapsedTime")
	cuEventDestroy            = driverAPI.Declare(1, "cuEventDestroy_v2")
	cuMemGetInfo              = driverAPI.Declare(2, "cuMemGetInfo_v2")
	cuMemAlloc                = driverAPI.Declare(2, "cuMemAlloc_v2")
	cuMemFree                 = driverAPI.Declare(1, "cuMemFree_v2")
	cuMemHostAlloc            = driverAPI.Declare(3, "cuMemHostAlloc")
	cuMemFreeHost             = driverAPI.Declare(1, "cuMemFreeHost")
	cuMemsetD8Async           = driverAPI.Declare(4, "cuMemsetD8Async")
	cuMemcpyHtoDAsync         = driverAPI.Declare(4, "cuMemcpyHtoDAsync_v2")
	cuMemcpyDtoHAsync         = driverAPI.Declare(4, "cuMemcpyDtoHAsync_v2")
	cuMemcpyDtoDAsync         = driverAPI.Declare(4, "cuMemcpyDtoDAsync_v2")
	cuMemcpyPeerAsync         = driverAPI.Declare(6, "cuMemcpyPeerAsync")
	cuMemcpy3DAsync           = driverAPI.Declare(2, "cuMemcpy3DAsync_v2")
	cuMemcpy3DPeerAsync       = driverAPI.Declare(2, "cuMemcpy3DPeerAsync")
	cuModuleLoadDataEx        = driverAPI.Declare(5, "cuModuleLoadDataEx")
	cuModuleGetFunction       = driverAPI.Declare(3, "cuModuleGetFunction")
	cuModuleUnload            = driverAPI.Declare(1, "cuModuleUnload")
	cuFuncGetAttribute        = driverAPI.Declare(3, "cuFuncGetAttribute")
	cuFuncSetAttribute        = driverAPI.Declare(3, "cuFuncSetAttribute")
	cuLaunchKernel            = driverAPI.Declare(11, "cuLaunchKernel")
)

// copy3D is CUDA_MEMCPY3D and, with the contexts set, CUDA_MEMCPY3D_PEER.
type copy3D struct {
	src, dst                    copySide
	widthInBytes, height, depth uintptr
}

type copySide struct {
	xInBytes, y, z, lod          uintptr
	memoryType                   uint32
	host, device, array, context handle
	pitch, height                uintptr
}

// call makes a call of the driver's.
//
//go:uintptrescapes
func call(f *loader.Symbol, args ...uintptr) error {
	if s := status(f.Call(args...)); s != 0 {
		return fmt.Errorf("%s: %w", f.Names[0], s)
	}
	return nil
}

// get makes a call that stores its result through its first argument, which it supplies.
//
//go:uintptrescapes
func get[T any](f *loader.Symbol, args ...uintptr) (T, error) {
	var result T
	err := callWith(f, uintptr(unsafe.Pointer(&result)), args)
	return result, err
}

//go:uintptrescapes
func callWith(f *loader.Symbol, first uintptr, rest []uintptr) error {
	return call(f, append([]uintptr{first}, rest...)...)
}

// destroy releases an object, if there is one.
func destroy(f *loader.Symbol, object handle) error {
	if object == 0 {
		return nil
	}
	return unlessLost(call(f, object))
}

// unlessLost drops the error of releasing an object of a lost card. The loss was
// reported when it happened.
func unlessLost(err error) error {
	if errors.Is(err, devices.ErrLost) {
		return nil
	}
	return err
}

// status is a CUresult.
type status int32

const updateDriver = "update NVIDIA's driver"

var remedies = map[status]string{
	cudaErrorOutOfMemory:                "end other programs that use the card, or give a smaller --device-memory",
	cudaErrorStubLibrary:                "the toolkit's stub of libcuda was loaded; take its folder out of LD_LIBRARY_PATH",
	cudaErrorDeviceUnavailable:          "another process has the card to itself; see the compute mode in nvidia-smi",
	cudaErrorNoDevice:                   "see that nvidia-smi lists a card; start a container with --gpus all",
	cudaErrorUnsupportedPTXVersion:      "the driver is too old for this PTX; " + updateDriver + ", or compile with an older toolkit",
	cudaErrorSystemNotReady:             "start the driver's daemons, such as nvidia-fabricmanager on a machine with NVSwitch",
	cudaErrorSystemDriverMismatch:       "the driver was updated while its kernel module was loaded; restart the machine",
	cudaErrorCompatNotSupportedOnDevice: updateDriver + ", or remove the cuda-compat package",
}

func (s status) Error() string {
	text := func(f *loader.Symbol) string {
		var address uintptr // it stays 0 for a status that the driver does not know
		f.Call(uintptr(s), uintptr(unsafe.Pointer(&address)))
		return loader.GoString(address)
	}
	message := fmt.Sprintf("CUDA error %d", int32(s))
	if name := text(cuGetErrorName); name != "" {
		message = fmt.Sprintf("%s (%s)", text(cuGetErrorString), name)
	}
	if slices.Contains(crashes, s) {
		return message + ": a kernel has crashed, so this process cannot use the card again; compute-sanitizer finds the line"
	}
	if remedy, ok := remedies[s]; ok {
		return message + ": " + remedy
	}
	return message
}

// After these, every call in the context fails.
var (
	crashes = []status{
		cudaErrorIllegalAddress, cudaErrorLaunchTimeout, cudaErrorAssert, cudaErrorHardwareStackError, cudaErrorIllegalInstruction,
		cudaErrorMisalignedAddress, cudaErrorInvalidAddressSpace, cudaErrorInvalidPC, cudaErrorLaunchFailed, cudaErrorTensorMemoryLeak,
	}
	breakdowns = []status{
		cudaErrorECCUncorrectable, cudaErrorNVLinkUncorrectable, cudaErrorContained, cudaErrorContextIsDestroyed, cudaErrorMPSClientTerminated,
		cudaErrorExternalDevice,
	}
)

func (s status) Is(target error) bool {
	return target == devices.ErrOutOfMemory && s == cudaErrorOutOfMemory ||
		target == devices.ErrLost && (slices.Contains(crashes, s) || slices.Contains(breakdowns, s))
}
