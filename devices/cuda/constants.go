package cuda

// A test holds each constant against the one that its comment names.
const (
	cuDeviceAttributeMaxThreadsPerBlock           = 1  // CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK
	cuDeviceAttributeMaxBlockDimX                 = 2  // CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X
	cuDeviceAttributeMaxBlockDimY                 = 3  // CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y
	cuDeviceAttributeMaxBlockDimZ                 = 4  // CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z
	cuDeviceAttributeMaxGridDimX                  = 5  // CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X
	cuDeviceAttributeMaxGridDimY                  = 6  // CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y
	cuDeviceAttributeMaxGridDimZ                  = 7  // CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z
	cuDeviceAttributeMaxSharedMemoryPerBlock      = 8  // CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK
	cuDeviceAttributeMaxPitch                     = 11 // CU_DEVICE_ATTRIBUTE_MAX_PITCH
	cuDeviceAttributeMultiprocessorCount          = 16 // CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
	cuDeviceAttributePCIBusID                     = 33 // CU_DEVICE_ATTRIBUTE_PCI_BUS_ID
	cuDeviceAttributePCIDeviceID                  = 34 // CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID
	cuDeviceAttributePCIDomainID                  = 50 // CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID
	cuDeviceAttributeComputeCapabilityMajor       = 75 // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
	cuDeviceAttributeComputeCapabilityMinor       = 76 // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR
	cuDeviceAttributeMaxSharedMemoryPerBlockOptin = 97 // CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN

	cuFuncAttributeMaxThreadsPerBlock        = 0 // CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK
	cuFuncAttributeSharedSizeBytes           = 1 // CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES
	cuFuncAttributeMaxDynamicSharedSizeBytes = 8 // CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES

	cuStreamNonBlocking          = 0x1  // CU_STREAM_NON_BLOCKING
	cuEventBlockingSync          = 0x1  // CU_EVENT_BLOCKING_SYNC
	cuEventDisableTiming         = 0x2  // CU_EVENT_DISABLE_TIMING
	cuMemorytypeHost             = 0x01 // CU_MEMORYTYPE_HOST
	cuMemorytypeDevice           = 0x02 // CU_MEMORYTYPE_DEVICE
	cuJITErrorLogBuffer          = 5    // CU_JIT_ERROR_LOG_BUFFER
	cuJITErrorLogBufferSizeBytes = 6    // CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES

	cudaErrorInvalidValue               status = 1   // CUDA_ERROR_INVALID_VALUE
	cudaErrorOutOfMemory                status = 2   // CUDA_ERROR_OUT_OF_MEMORY
	cudaErrorStubLibrary                status = 34  // CUDA_ERROR_STUB_LIBRARY
	cudaErrorDeviceUnavailable          status = 46  // CUDA_ERROR_DEVICE_UNAVAILABLE
	cudaErrorNoDevice                   status = 100 // CUDA_ERROR_NO_DEVICE
	cudaErrorECCUncorrectable           status = 214 // CUDA_ERROR_ECC_UNCORRECTABLE
	cudaErrorNVLinkUncorrectable        status = 220 // CUDA_ERROR_NVLINK_UNCORRECTABLE
	cudaErrorUnsupportedPTXVersion      status = 222 // CUDA_ERROR_UNSUPPORTED_PTX_VERSION
	cudaErrorContained                  status = 226 // CUDA_ERROR_CONTAINED
	cudaErrorNotReady                   status = 600 // CUDA_ERROR_NOT_READY
	cudaErrorIllegalAddress             status = 700 // CUDA_ERROR_ILLEGAL_ADDRESS
	cudaErrorLaunchTimeout              status = 702 // CUDA_ERROR_LAUNCH_TIMEOUT
	cudaErrorPeerAccessAlreadyEnabled   status = 704 // CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED
	cudaErrorContextIsDestroyed         status = 709 // CUDA_ERROR_CONTEXT_IS_DESTROYED
	cudaErrorAssert                     status = 710 // CUDA_ERROR_ASSERT
	cudaErrorHardwareStackError         status = 714 // CUDA_ERROR_HARDWARE_STACK_ERROR
	cudaErrorIllegalInstruction         status = 715 // CUDA_ERROR_ILLEGAL_INSTRUCTION
	cudaErrorMisalignedAddress          status = 716 // CUDA_ERROR_MISALIGNED_ADDRESS
	cudaErrorInvalidAddressSpace        status = 717 // CUDA_ERROR_INVALID_ADDRESS_SPACE
	cudaErrorInvalidPC                  status = 718 // CUDA_ERROR_INVALID_PC
	cudaErrorLaunchFailed               status = 719 // CUDA_ERROR_LAUNCH_FAILED
	cudaErrorTensorMemoryLeak           status = 721 // CUDA_ERROR_TENSOR_MEMORY_LEAK
	cudaErrorSystemNotReady             status = 802 // CUDA_ERROR_SYSTEM_NOT_READY
	cudaErrorSystemDriverMismatch       status = 803 // CUDA_ERROR_SYSTEM_DRIVER_MISMATCH
	cudaErrorCompatNotSupportedOnDevice status = 804 // CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE
	cudaErrorMPSClientTerminated        status = 810 // CUDA_ERROR_MPS_CLIENT_TERMINATED
	cudaErrorExternalDevice             status = 911 // CUDA_ERROR_EXTERNAL_DEVICE
	cudaErrorUnknown                    status = 999 // CUDA_ERROR_UNKNOWN
)
